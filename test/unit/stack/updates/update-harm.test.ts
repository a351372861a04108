import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ingress } from "../../../rig/manifests/networking";
import { accountWithRights, claimVolume, configMap, pod } from "../../../rig";
import { kustomization } from "../../../support/gitops-objects";
import { controller, finalized, ownedBy, widget, withMetadata } from "../../../support/worlds";
import { custom } from "../../../support/selecting";
import { component } from "../../../support/stacks";
import {
  claim,
  DATA,
  DESTROYED,
  entry,
  harm,
  inShop,
  install,
  instance,
  managed,
  members,
  ROOT,
  RULES,
  storedCrd,
  STRANDED,
  SUSPECTED,
  volume,
  whole,
  withClaim,
} from "./update-support";

test("an update that removes nothing harms nothing", () => {
  assert.deepEqual(harm([entry(storedCrd), ...whole]), []);
});

test("a removed chart strands what its controller finalizes, and a removed CRD destroys its instances", () => {
  assert.deepEqual(harm([entry(storedCrd)]), STRANDED);
  assert.deepEqual(harm([entry(storedCrd)], { isPreview: true }), STRANDED);
  assert.deepEqual(harm(whole), DESTROYED);
});

test("a removed CRD whose instances cannot be listed is refused, whatever the cause", () => {
  const name = "CustomResourceDefinition widgets.acme.io";
  assert.deepEqual(harm(whole, { failure: { denied: false } }), [`unreadable: ${name}`]);
  assert.deepEqual(harm(whole, { failure: { denied: true } }), [`unreadable: ${name}`]);
  assert.deepEqual(harm([entry(storedCrd), ...whole], { failure: { denied: false } }), []);
});

test("an object that the update removes too is no casualty, and one that it may remove is left to the update", () => {
  const others = [managed(instance)];
  assert.deepEqual(harm([], { others }), []);
  assert.deepEqual(harm([entry(others[0])], { others }), DESTROYED);
  assert.deepEqual(harm([], { others, late: others, isPreview: true }), SUSPECTED);
  assert.deepEqual(harm([], { others, late: others }), DESTROYED);
});

test("what an apply() declared and the guard held is only suspected in a preview, and the update refuses to destroy", () => {
  assert.deepEqual(harm(whole, { late: [storedCrd], isPreview: true }), SUSPECTED);
  assert.deepEqual(harm(whole, { late: [storedCrd] }), DESTROYED);
  const late = [install, ...members];
  assert.deepEqual(harm([entry(storedCrd)], { late }), SUSPECTED);
  assert.deepEqual(harm([entry(storedCrd)], { late, hasAllHeld: true }), STRANDED);
  assert.deepEqual(harm(whole, { held: [install, ...members], others: [storedCrd], late: [storedCrd] }), []);
});

test("a plugin, which does not see the program, refuses to destroy with a resource that the guard no longer depends on", () => {
  assert.deepEqual(harm(whole, { isWholeProgram: false, isPreview: true }), SUSPECTED);
  assert.deepEqual(harm(whole, { isWholeProgram: false }), DESTROYED);
  assert.deepEqual(harm([entry(storedCrd)], { isWholeProgram: false }), SUSPECTED);
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "all" })], { isWholeProgram: false }), STRANDED);
});

test("a controller that is replaced is never refused: not in a preview, and not once its successor runs", () => {
  const next = controller("acme-operator-v2", RULES);
  const declared = [
    entry(storedCrd),
    entry(install, { members: "all" }),
    ...next.map((one) => entry(managed(one, install))),
  ];
  assert.deepEqual(harm(declared, { isPreview: true }), SUSPECTED);
  assert.doesNotMatch(harm(declared, { live: next }).join(), /stranded|destroyed/);
});

test("what the leaving controller made for itself is a warning, and what it generated for a removed object is nothing", () => {
  const others = [managed(instance)];
  const managedFields = [{ manager: "acme-operator", fieldsV1: { "f:spec": {} } }];
  const own = { ...widget("default"), metadata: { name: "default", namespace: "system", managedFields } };
  assert.deepEqual(harm([], { others, live: [own] }), ["suspected: Widget system/default"]);

  const site = ingress({ name: "site", namespace: "shop", className: "acme" });
  const labels = { "ingress.k8s.aws/stack-name": "site", "ingress.k8s.aws/stack-namespace": "shop" };
  const live = [site, widget("binding", "shop", "acme.io", { labels })];
  assert.deepEqual(harm([], { others: [...others, managed(site)], live }), []);
  assert.deepEqual(harm([], { others, live }), ["destroyed: Widget shop/binding"]);
});

test("a CRD that is dropped together with a set destroys the instances that the set orphans", () => {
  const set = (deletionPolicy) =>
    component(
      "ManagedSet",
      "s",
      { args: { deletionPolicy }, declared: ["Widget.acme.io/shop/production"] },
      { parent: ROOT.urn },
    );
  assert.deepEqual(harm(whole, { others: [set("delete")] }), []);
  assert.deepEqual(harm(whole, { others: [set("orphan")] }), DESTROYED);
});

test("an object that a dropped set keeps does not count as going with it", () => {
  const kept = withMetadata(instance, { name: "kept", annotations: { "helm.sh/resource-policy": "keep" } });
  const declared = ["production", "kept"].map((name) => `Widget.acme.io/shop/${name}`);
  const harmUnder = (args) =>
    harm([entry(storedCrd)], {
      others: [component("ManagedSet", "s", { args, declared }, { parent: ROOT.urn })],
      live: [kept],
    });
  assert.deepEqual([harmUnder({}), harmUnder({ keepMarkers: "ignore" })], [["stranded: Widget shop/kept"], []]);
});

test("an unrelated new workload does not excuse the update itself", () => {
  const [app] = controller("shop", []);
  assert.deepEqual(harm([entry(storedCrd), entry(managed(app))], { live: [app] }), STRANDED);
});

test("of what it did not hold, a guard protects only its own users, unless it guards the whole cluster", () => {
  const scene = { held: [install, ...members], others: [storedCrd] };
  assert.deepEqual(harm(whole, { ...scene, target: { served: { groups: ["other.io"] } } }), []);
  assert.deepEqual(harm(whole, { ...scene, target: { served: { groups: ["acme.io"] } } }), DESTROYED);
  assert.deepEqual(harm(whole, { ...scene, target: { wholeCluster: {} } }), DESTROYED);
});

test("a workload with the controller's rights excuses its removal only if the update adds one", () => {
  assert.deepEqual(harm([entry(storedCrd)], { live: controller("dashboard", RULES) }), STRANDED);
});

describe("data", () => {
  test("in a removed namespace is refused, whatever its kind", () => {
    assert.deepEqual(harm([], withClaim), DATA);
    assert.deepEqual(harm([], inShop(custom("KafkaTopic.kafka.strimzi.io", "orders"))), [
      "data: KafkaTopic shop/orders",
    ]);
    assert.deepEqual(harm([], inShop()), []);
  });

  test("that an operator deletes with a removed object is refused, and not reported as staying", () => {
    const database = finalized(custom("Database.db.io", "db"), "db.io/delete-pvc");
    const mounting = pod({ name: "db-0", namespace: "shop", volumes: [claimVolume("data")], ...ownedBy(database) });
    assert.deepEqual(harm([], { held: [managed(database)], live: [database, mounting, claim, volume] }), DATA);
  });

  test("that the stack declares goes only if the guard's arguments say so, and those reach no other data", () => {
    const own = { held: [managed(claim)], live: [claim, volume] };
    assert.deepEqual(harm([], own), DATA);
    assert.deepEqual(harm([], { ...own, deletesOwnData: true }), []);
    assert.deepEqual(harm([], { ...withClaim, deletesOwnData: true }), DATA);
  });

  test("is refused although the stack may remove it too", () => {
    const others = [managed(claim)];
    assert.deepEqual(harm([], { ...withClaim, others, late: others }), DATA);
  });

  test("that the role may not list is refused", () => {
    const failure = { kind: "PersistentVolumeClaim", denied: true };
    assert.deepEqual(harm([], { ...withClaim, failure }), ["unreadable: Namespace shop"]);
  });
});

test("a keep marker protects what goes with a removed namespace, but not what the program itself removes", () => {
  const marked = withMetadata(custom("Note.notes.io", "a"), { annotations: { "helm.sh/resource-policy": "keep" } });
  assert.deepEqual(harm([], inShop(marked)), ["marked: Note shop/a"]);
  assert.deepEqual(harm([], { held: [managed(marked)], live: [marked] }), []);
});

test("what the stack retains must not go with a removed namespace", () => {
  const note = custom("Note.notes.io", "a");
  for (const option of [{ retainOnDelete: true }, { protect: true }]) {
    const others = [managed(note, ROOT, option)];
    assert.deepEqual(harm([], { ...inShop(note), others }), ["destroyed: Note shop/a"]);
  }
});

test("a GitOps parent of the stack may move to a ServiceAccount that the update adds, and another's may not", () => {
  const [[old], [next]] = ["tenant", "deployer"].map((name) => accountWithRights(name, "shop", []));
  const settings = configMap({ name: "settings", namespace: "blog" });
  const parent = kustomization([settings], { spec: { serviceAccountName: "tenant" } });
  const scene = { held: [managed(old)], live: [old, parent, settings] };
  const [declared, added] = [entry(managed(parent)), entry(managed(next))];
  const ours = { ...scene, others: [managed(parent)] };
  assert.deepEqual(harm([declared, added], ours), ["suspected: Kustomization shop/apps"]);
  assert.deepEqual(harm([declared], ours), ["stranded: Kustomization shop/apps"]);
  assert.deepEqual(harm([added], scene), ["stranded: Kustomization shop/apps"]);
});
