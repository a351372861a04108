import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { type DeclaredResource, type ProgramView } from "../../../../provider/stack/program-view";
import { mayRemoveObjects, recordOf } from "../../../../provider/stack/updates/removals";
import type { UrnFlags } from "../../../../provider/stack/operation";
import { namespace } from "../../../rig/manifests/basics";
import { controller } from "../../../support/worlds";
import {
  chart,
  DATA,
  DESTROYED,
  entry,
  harm,
  install,
  managed,
  members,
  operator,
  ROOT,
  RULES,
  storedCrd,
  storedShop,
  STRANDED,
  whole,
  withClaim,
} from "./update-support";

test("a chart that stays loses members only if all of them are known", () => {
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "all" })]), STRANDED);
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "unknown" })]), []);
});

test("a resource that is retained, renamed by an alias or moved to another API version removes nothing", () => {
  assert.deepEqual(harm(whole, { held: [{ ...storedCrd, retainOnDelete: true }, install, ...members] }), []);
  assert.deepEqual(harm([entry(storedCrd), entry(chart("renamed"), { isAliased: true, members: "unknown" })]), []);
  assert.deepEqual(harm([entry({ ...storedCrd, urn: storedCrd.urn.replace("/v1:", "/v2:") }), ...whole]), []);
});

test("a new resource that only shares the name and the kind does not take a dropped one's place", () => {
  const namesake = (from, to, more = {}) => entry({ ...storedCrd, urn: storedCrd.urn.replace(from, to) }, more);
  assert.deepEqual(harm([namesake("kubernetes:apiextensions.k8s.io/v1", "aws:rds/cluster"), ...whole]), DESTROYED);
  assert.deepEqual(harm([namesake("apiextensions.k8s.io", "other.io", { id: storedCrd.id }), ...whole]), DESTROYED);
  assert.deepEqual(harm([namesake("/v1:", "/v2:", { id: "" }), ...whole], { isPreview: true }), DESTROYED);
});

test("a namespace that moves into a component is deleted, unless it has an alias", () => {
  const moved = { ...storedShop, urn: storedShop.urn.replace("::kubernetes:", "::acme:index:App$kubernetes:") };
  for (const id of [undefined, "shop"]) {
    assert.deepEqual(harm([entry(moved, { id })], withClaim), DATA);
    assert.deepEqual(harm([entry(moved, { id, isAliased: true })], withClaim), []);
  }
});

test("an alias on a resource that waits for the guard excuses only the object of its name", () => {
  const named = [entry(storedShop, { objectName: "/shop" })];
  const aliased = (objectName) => [
    entry({ ...storedShop, urn: `${storedShop.urn}-2` }, { isAliased: true, objectName }),
  ];
  assert.deepEqual(harm(aliased("/other"), { ...withClaim, named }), DATA);
  assert.deepEqual(harm(aliased("/shop"), { ...withClaim, named }), []);
});

test("a Release's objects are not taken for removed while a Release for another cluster has the same ones", () => {
  const type = "kubernetes:helm.sh/v3:Release";
  const resourceNames = {
    "CustomResourceDefinition.apiextensions.k8s.io/apiextensions.k8s.io/v1": ["widgets.acme.io"],
  };
  const [here, there] = ["here", "there"].map((name) => ({
    ...{ urn: `urn:pulumi:dev::p::${type}::${name}`, type, custom: true, parent: ROOT.urn },
    outputs: { resourceNames },
  }));
  const scene = { held: [here], others: [there], target: { served: { groups: ["acme.io"] } } };
  assert.deepEqual(harm([entry(here)], scene), []);
  assert.deepEqual(harm([entry(there)], scene), DESTROYED);
});

test("deletedWith spares a namespace only if the resource that it names goes too", () => {
  const other = managed(namespace("other"));
  const scene = { ...withClaim, held: [other, { ...storedShop, deletedWith: other.urn }] };
  assert.deepEqual(harm([entry(other)], scene), DATA);
  assert.deepEqual(harm([], scene), []);
});

describe("a replacement", () => {
  test("of a namespace or a CRD deletes the old one, in a preview and in the update", () => {
    assert.deepEqual(harm([entry(storedShop, { id: "" })], { ...withClaim, isPreview: true }), DATA);
    assert.deepEqual(harm([entry(storedShop, { id: "shop-dev" })], withClaim), DATA);
    assert.deepEqual(harm([entry(storedShop, { id: "shop" })], withClaim), []);
    assert.deepEqual(harm([entry(storedCrd, { id: "" }), ...whole], { isPreview: true }), DESTROYED);
  });

  test("that an earlier update has made still deletes the old object", () => {
    const others = [{ ...storedShop, delete: true }];
    const held = [{ ...storedShop, id: "shop-dev", outputs: {} }];
    const scene = { ...withClaim, held, others };
    assert.deepEqual(harm([entry(storedShop, { id: "shop-dev" })], scene), DATA);
  });

  test("that lifts the option protect deletes the old object, unless that is retained", () => {
    const replacing = (more) =>
      harm([entry(storedShop, { id: "shop-dev" })], { ...withClaim, held: [{ ...storedShop, ...more }] });
    assert.deepEqual(replacing({ protect: true }), DATA);
    assert.deepEqual(replacing({ protect: true, retainOnDelete: true }), []);
  });

  test("is left to the update if a preview does not know the name", () => {
    const declared = [entry(storedShop, { id: "", objectName: null })];
    assert.deepEqual(harm(declared, { ...withClaim, isPreview: true }), ["suspected: PersistentVolumeClaim shop/data"]);
  });

  test("of a resource that waits for the guard shows in its name, or in --replace", () => {
    const named = (objectName: string) => [entry(storedShop, { objectName })];
    assert.deepEqual(harm(named("/shop-dev"), { ...withClaim, named: named("/shop") }), DATA);
    // A transform gives the object another name than the program states.
    assert.deepEqual(harm(named("/app"), { ...withClaim, named: named("/app") }), []);
    assert.deepEqual(harm(named("/shop"), { ...withClaim, named: named("/app") }), []);
    assert.deepEqual(harm(named("/shop"), { ...withClaim, urns: { replace: [storedShop.urn] } }), DATA);
  });

  test("of a controller is refused unless the new one can take over", () => {
    const held = operator.map((object) => managed(object));
    const declared = held.map((each, index) => entry(each, index === 0 ? { id: "system/v2" } : {}));
    const [next] = controller("v2", RULES, { account: "acme-operator" });
    assert.deepEqual(harm(declared, { held, live: [controller("v2", [])[0]] }), STRANDED);
    assert.doesNotMatch(harm(declared, { held, live: [next] }).join(), /stranded/);
  });

  test("is not hidden by an alias", () => {
    const renamed = (id: string) => [entry({ ...storedShop, urn: `${storedShop.urn}-2` }, { isAliased: true, id })];
    assert.deepEqual(harm(renamed("shop"), withClaim), []);
    assert.deepEqual(harm(renamed("shop-dev"), withClaim), DATA);
  });
});

test("--target and --exclude excuse only the removals that they leave out", () => {
  const under = (urns: UrnFlags) => harm([], { ...withClaim, urns });
  assert.deepEqual(under({ exclude: ["**::other"] }), DATA);
  assert.deepEqual(under({ target: ["**:Namespace::*"] }), DATA);
  assert.deepEqual(under({ exclude: [storedShop.urn] }), []);
  assert.deepEqual(under({ target: ["*::shop"] }), []);
  const app = managed(namespace("app"));
  const scene = { live: withClaim.live, held: [app, { ...storedShop, dependencies: [app.urn] }] };
  assert.deepEqual(harm([entry(app)], { ...scene, urns: { target: [app.urn], targetDependents: true } }), DATA);
});

test("without the state, the last run's record tells whether an update removes or replaces an object", () => {
  const viewOf = (...resources: DeclaredResource[]) => ({ resources }) as ProgramView;
  const space = entry(storedShop, { objectName: "/shop" });
  const member = entry(members[0], { isMember: true });
  const harmless = ["aws:s3:Bucket::logs", "kubernetes:core/v1:ConfigMap::a"].map((key) => ({ key, isCertain: true }));
  const record = recordOf(viewOf(space, member, ...harmless));
  const removes = (...resources: DeclaredResource[]) => mayRemoveObjects(viewOf(...resources), record);
  assert.equal(removes(space, member, entry(storedCrd, { id: "" })), false);
  for (const changed of [[space], [member], [{ ...space, id: "" }, member], [{ ...space, objectName: "/x" }, member]])
    assert.equal(removes(...changed), true);
  // Release 0.2.0 recorded neither kinds nor names.
  const old = record.filter((digest) => !digest.includes("."));
  assert.equal(mayRemoveObjects(viewOf(space, ...harmless), old), false);
  assert.equal(mayRemoveObjects(viewOf(...harmless), old), true);
});
