import assert from "node:assert/strict";
import { test } from "node:test";
import { nameOf } from "../../../provider/objects/object";
import { needsLostWith } from "../../../provider/relations/needs";
import * as kit from "../../rig";
import { rule, type KubeObject } from "../../rig";
import { boundClaim } from "../../support/audit-objects";
import { kustomization, kustomizeController } from "../../support/gitops-objects";
import { controller, finalized, idOf, ownedBy, widget, worldOf, type Objects } from "../../support/worlds";

/** Who needs what, among the needs that end with the objects in `lost`. */
function needsWithout(lost: KubeObject[], ...others: Objects): string[] {
  const world = worldOf(lost, ...others);
  const objects = new Set(lost.map((object) => world.byUid(idOf(object))));
  return needsLostWith(world, objects)
    .filter(({ grade }) => grade === "proof")
    .map(({ user, role }) => `${nameOf(user)}: ${role}`);
}

const rights = [rule("acme.io", ["widgets", "widgets/status"], "update")];
const served = finalized(widget("w"), "acme.io/cleanup");
const [workload, account, ...bindings] = controller("manager", rights);

test("a finalized object needs its controller and that controller's account", () => {
  assert.deepEqual(needsWithout([workload], account, bindings, served), ["Widget shop/w: its controller"]);
  const needs = needsWithout([account], workload, bindings, served);
  assert.deepEqual(needs, ["Widget shop/w: its controller's ServiceAccount"]);
});

test("it does not need one that has a twin, that an operator made, or that only a sign points at", () => {
  const [twin] = controller("manager", rights);
  const standby = { ...twin, metadata: { ...twin.metadata, name: "manager-standby" } };
  assert.deepEqual(needsWithout([workload], standby, account, bindings, served), []);
  const made = { ...workload, metadata: { ...workload.metadata, ...ownedBy(widget("suite", "system")) } };
  assert.deepEqual(needsWithout([made], account, bindings, served), []);
  const [dashboard, ...access] = controller("dashboard", [rule("acme.io", "widgets", "update")]);
  assert.deepEqual(needsWithout([dashboard], access, finalized(widget("w"), "acme.io/cleanup", "unknown")), []);
});

test("a GitOps parent needs the workload of that name only if it may finalize the parent", () => {
  const [flux, ...access] = kustomizeController();
  const admin = controller("backup", [rule("*", "*", "*")]);
  assert.deepEqual(needsWithout([flux], access, admin, kustomization([])), ["Kustomization shop/apps: its controller"]);
  assert.deepEqual(needsWithout([flux], admin, kustomization([])), []);
  assert.deepEqual(needsWithout([admin[0]], admin.slice(1), flux, access, kustomization([])), []);
});

test("a tenant needs the bindings of its account or of that account's group, and no others", () => {
  const settings = kit.configMap({ name: "settings", namespace: "shop" });
  const tenant = [kustomization([settings], { spec: { serviceAccountName: "tenant" } }), settings];
  const robot = kit.serviceAccount({ name: "tenant", namespace: "shop" });
  const needsOf = (name: string) =>
    needsWithout(kit.grant({ name: "rights" }, [], { kind: "Group", name }), tenant, robot);
  assert.deepEqual(needsOf("system:serviceaccounts:shop"), ["Kustomization shop/apps: the binding that lets it prune"]);
  assert.deepEqual(needsOf("system:serviceaccounts:other"), []);
});

test("a pod needs its own driver's node plugin, and a claim that driver's controller", () => {
  const drivers = ["disk.example.com", "other.example.com"].flatMap((name) =>
    kit.csiDriverInstall({ name, namespace: "csi" }),
  );
  const users = [
    ...boundClaim("data"),
    kit.pod({ name: "reader", namespace: "shop", volumes: [kit.claimVolume("data")] }),
  ];
  const [diskController, diskNode, ...other] = drivers.filter(({ apiVersion }) => apiVersion === "apps/v1");
  const role = "its CSI driver disk.example.com";
  assert.deepEqual(needsWithout([diskNode], drivers, users), [`Pod shop/reader: ${role}`]);
  assert.deepEqual(needsWithout([diskController], drivers, users), [`PersistentVolumeClaim shop/data: ${role}`]);
  assert.deepEqual(needsWithout(other, drivers, users), []);
});
