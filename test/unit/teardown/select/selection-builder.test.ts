// What one DELETE takes along, and what the teardown may then do to those objects itself.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as kit from "../../../rig";
import { configMap } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { annotated } from "../../../support/gitops-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import { terminating } from "../../../support/rounds";
import { custom, disk, guardOf, SHOP } from "../../../support/selecting";
import { ids } from "../../../support/whole-cluster";
import { controller, finalized, idOf, ownedBy, runningPodOf, widget } from "../../../support/worlds";

const map = (name: string, metadata = {}) => configMap({ name, ...SHOP, ...metadata });

test("a child of two owners stays if one of them goes with the orphan finalizer", () => {
  const top = map("top");
  const [sparing, plain] = [map("a", { ...ownedBy(top), finalizers: ["orphan"] }), map("b", ownedBy(top))];
  const child = map("child", ownedBy(sparing, plain));
  assert.deepEqual(planOf(named(top), {}, top, sparing, plain, child).members, ids(top, sparing, plain));
});

test("a claim that a StatefulSet's retention policy deletes draws in its other users", () => {
  const db = kit.statefulSet({ name: "db", ...SHOP, storageClass: "disk", whenDeleted: "Delete" });
  const data = disk("data-db-0", "disk.io", { labels: { app: "db" } });
  const reader = kit.pod({ name: "reader", ...SHOP, volumes: [kit.claimVolume("data-db-0")] });
  const { refusals, members } = planOf(named(db), CONSENT, db, data, reader);
  assert.deepEqual([refusals, members], [[], ids(db, data, reader)]);
});

test("the child of a target that is left behind is not taken for the orphan of one that has gone", () => {
  const kept = terminating(annotated(map("kept"), "helm.sh/resource-policy", "keep"), "a.io/slow");
  assert.deepEqual(planOf(declared(kept, map("gone")), {}, kept, map("child", ownedBy(kept))).members, []);
});

test("in a namespace that goes, a child goes with its owner, whatever projects they are of", () => {
  const [shop, site] = [kit.namespace("shop"), custom("Site.sites.io", "site")];
  const child = custom("Alias.dns.io", "www", ownedBy(site));
  const { reasons } = planOf(named(shop), CONSENT, shop, site, child);
  assert.deepEqual([reasons[idOf(site)], reasons[idOf(child)]], ["is in namespace shop", "is in namespace shop"]);
});

test("a workload that the guarded controller owns is a user like any other", () => {
  const [operator, ...rights] = controller("gizmo", []);
  const volumes = [kit.inlineVolume("disk.io")];
  const made = kit.statefulSet({ name: "cache", namespace: "system", volumes, ...ownedBy(operator) });
  const guard = { ...guardOf(operator, rights), served: { drivers: ["disk.io"] } };
  const { writes } = planOf(guard, CONSENT, operator, rights, made, runningPodOf(made));
  assert.deepEqual(writes, ["delete StatefulSet system/cache"]);
});

test("a ConfigMap with a named finalizer does not take its custom owner along, although one controller serves both", () => {
  const rights = [kit.rule("acme.io", ["widgets", "widgets/status"], "*"), kit.rule("", "configmaps", "*")];
  const owner = finalized(widget("a"), "acme.io/cleanup", "gizmo");
  const child = finalized(map("state", ownedBy(owner)), "acme.io/state", "gizmo");
  const guard = { served: { finalizers: ["acme.io/state"] } };
  assert.deepEqual(planOf(guard, CONSENT, controller("gizmo", rights), owner, child).members, ids(child));
});

test("a named finalizer selects a CRD that has instances, and they go first", () => {
  const definition = finalized(kit.crd({ group: "acme.io", kind: "Widget" }), "acme.io/schema");
  const { stages } = planOf({ served: { finalizers: ["acme.io/schema"] } }, CONSENT, definition, widget("a"));
  assert.deepEqual(stages, [["Widget shop/a"], ids(definition)]);
});

test("a Service of another class is none of a guard's business, whatever finalizer it has", () => {
  const guard = { served: { classes: { loadBalancer: ["edge.io/a"], ingress: [], gateway: [] } } };
  const other = finalized(kit.loadBalancerService({ name: "web", ...SHOP, className: "edge.io/b" }), "edge.io/cleanup");
  assert.equal(planOf(guard, CONSENT, other).result, "done");
});

test("a dead end is refused at once, since nobody else is about to lift it", () => {
  const [data, volume] = disk("data", "disk.io");
  const doomed = terminating(volume, "kubernetes.io/pv-protection");
  const { plan } = planOf({ served: { drivers: ["disk.io"] } }, {}, data, doomed);
  assert.equal(plan.refusals.find(({ code }) => code === "dead-end").patient, false);
});
