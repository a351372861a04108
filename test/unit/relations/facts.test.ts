import assert from "node:assert/strict";
import { test } from "node:test";
import { PROFILES } from "../../../provider/profiles/index";
import {
  leavesNothingOutside,
  isBystanderFinalizer,
  isDataKind,
  isKnownToDeleteClaims,
  isUndeletable,
} from "../../../provider/relations/facts";
import { crd } from "../../rig";
import { withoutProfiles } from "../../support/no-profiles";
import { worldOf } from "../../support/worlds";

const WIDGET = { group: "acme.io", kind: "Widget" };
const stating = (fact: string, value: string, kind = WIDGET) =>
  worldOf(crd({ ...kind, annotations: { [`pulumi-kubernetes-teardown/${fact}`]: value } }));

test("every fact in a profile links to a fixed commit of its upstream source", () => {
  const facts = PROFILES.filter(({ platform }) => !platform).flatMap((profile) => Object.values(profile).flat());
  // A managed platform has no public source, and its manual stands in for that.
  for (const { platform } of PROFILES) if (platform) assert.match(platform.sources[0], /^https:\/\//);
  assert.ok(facts.length > 10);
  for (const { sources } of facts) {
    assert.notEqual(sources.length, 0);
    for (const source of sources)
      assert.match(source, /^https:\/\/github\.com\/[^/]+\/[^/]+\/blob\/[0-9a-f]{40}\/\S+$/);
  }
});

test("each annotation on a CRD states its own fact about that kind, and no other", () => {
  const facts = { data: isDataKind, undeletable: isUndeletable, "deletes-claims": isKnownToDeleteClaims };
  for (const annotation of Object.keys(facts)) {
    const world = stating(annotation, "true");
    const held = Object.keys(facts).filter((name) => facts[name](world, WIDGET));
    assert.deepEqual(held, [annotation]);
    assert.equal(facts[annotation](world, { ...WIDGET, kind: "Gadget" }), false);
  }
});

test('the annotation "false" takes back what a profile says', () => {
  const volume = { group: "longhorn.io", kind: "Volume" };
  assert.equal(isDataKind(worldOf(crd(volume)), volume), true);
  assert.equal(isDataKind(stating("data", " False", volume), volume), false);
});

test("a CRD can list finalizers by name or by prefix", () => {
  const names = ["acme.io/mark", "acme.io/copy-1", "acme.io/other"];
  const [marks, inner] = ["bystander", "in-cluster"].map((fact) =>
    stating(`${fact}-finalizers`, "acme.io/mark, acme.io/copy-*"),
  );
  const listed = (fact, world) => names.filter((name) => fact(world, name));
  const isInside = (world, name) => leavesNothingOutside(world, WIDGET, name);
  assert.deepEqual(listed(isBystanderFinalizer, marks), names.slice(0, 2));
  assert.deepEqual(listed(isInside, marks), names.slice(0, 2));
  assert.deepEqual(listed(isInside, inner), names.slice(0, 2));
  assert.deepEqual(listed(isBystanderFinalizer, inner), []);
});

test("with the profiles switched off, nothing is known of a kind or a finalizer", () => {
  const volume = { group: "longhorn.io", kind: "Volume" };
  const scaled = { group: "keda.sh", kind: "ScaledObject" };
  const known = () => [isDataKind(worldOf(), volume), leavesNothingOutside(worldOf(), scaled, "finalizer.keda.sh")];
  assert.deepEqual(withoutProfiles(known), [false, false]);
  assert.deepEqual(known(), [true, true]);
});
