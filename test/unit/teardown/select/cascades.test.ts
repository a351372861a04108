// What one DELETE takes along, and which consent that needs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy, Target } from "../../../../provider/contract/request";
import { configMap, crd, namespace } from "../../../rig/manifests/basics";
import { claim } from "../../../rig/manifests/storage";
import { annotated, appliedBy, kustomization, KUSTOMIZE } from "../../../support/gitops-objects";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, fatesOf, setOf, SHOP } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { finalized, ownedBy, widget, type Objects } from "../../../support/worlds";

const note = (name: string, metadata = {}) => configMap({ name, ...SHOP, ...metadata });
const groupsOf = (target: Target, objects: Objects, policy = CONSENT) =>
  planOf(target, policy, ...objects).plan.groups.map(
    ({ action, members }) => `${action} ${members.map(({ object }) => object.name).join(", ")}`,
  );
const definition = crd({ group: "acme.io", kind: "Widget" });
const WIDGETS = { served: { groups: ["acme.io"] } };

describe("a child", () => {
  test("of two targets goes once, with one of them", () => {
    const [a, b] = [note("a"), note("b")];
    const groups = groupsOf(setOf(a, b), [terminating(a, "x"), terminating(b, "x"), note("child", ownedBy(a, b))]);
    assert.deepEqual(groups, ["wait a, child", "wait b"]);
  });

  test("that owns itself is still deleted", () => {
    assert.deepEqual(groupsOf(setOf(note("a")), [note("a", ownedBy(note("a")))]), ["delete a"]);
  });

  test("that is a target too goes with its owner, along with its own children", () => {
    const objects = [note("z"), note("b", ownedBy(note("z"))), note("c", ownedBy(note("b")))];
    assert.deepEqual(groupsOf(setOf(note("z"), note("b")), objects), ["delete z, b, c"]);
  });
});

describe("what a GitOps parent prunes", () => {
  const applied = appliedBy(KUSTOMIZE, note("applied"));
  const marked = annotated(note("child", ownedBy(applied)), "helm.sh/resource-policy", "keep");

  test("takes its own children along, so a keep marker on one refuses the parent", () => {
    const parent = kustomization([applied]);
    for (const one of [parent, annotated(parent, "pulumi.com/deletionPropagationPolicy", "orphan")])
      assert.deepEqual(groupsOf(setOf(one), [one, applied, marked]), ["stay apps, applied, child"]);
  });
});

describe("the contents of a namespace that a GitOps parent prunes", () => {
  const blog = appliedBy(KUSTOMIZE, namespace("blog"));
  const there = { namespace: "blog" };
  const refusalsOf = (content, policy: Partial<Policy> = { volumes: "delete" }) => {
    const parent = kustomization([blog]);
    return planOf(setOf(parent), policy, parent, blog, content).plan.refusals.map(({ code }) => code);
  };

  test("need the consent for dependents, unless they are already being deleted", () => {
    assert.deepEqual(refusalsOf(note("post", there)), ["in-use"]);
    assert.deepEqual(refusalsOf(terminating(note("post", there), "x")), []);
  });

  test("need only the consent for volumes if they are claims", () => {
    const data = claim({ name: "data", ...there, storageClass: "disk" });
    assert.deepEqual(refusalsOf(data, { volumes: "delete", dependents: "keep" }), []);
  });
});

describe("a user that is already being deleted", () => {
  test("is awaited with its terminating owner", () => {
    const owner = terminating(custom("App.apps.io", "owner"), "foregroundDeletion");
    const user = widget("a", "shop", "acme.io", ownedBy(owner));
    assert.deepEqual(groupsOf(WIDGETS, [definition, owner, user]), ["wait owner, a"]);
  });
});

describe("a served object that an unserved one owns", () => {
  const owner = custom("App.apps.io", "owner");
  const user = widget("a", "shop", "acme.io", ownedBy(owner));

  test("is left to go with its CRD, unless it or a served child has a finalizer", () => {
    const held = finalized(widget("b", "shop", "acme.io", ownedBy(user)), "acme.io/cleanup");
    assert.deepEqual(fatesOf(WIDGETS, [definition, owner, user]), ["leave Widget shop/a"]);
    assert.deepEqual(fatesOf(WIDGETS, [definition, owner, user, held]), ["delete Widget shop/a"]);
  });
});

test("the children of a target that went before the run are awaited, and not those of one that remains", () => {
  const [gone, staying] = [note("gone"), note("staying")];
  const objects = [note("orphan", ownedBy(gone)), staying, note("child", ownedBy(staying))];
  assert.deepEqual(groupsOf(setOf(gone, staying), objects), ["delete staying, child", "wait orphan"]);
});
