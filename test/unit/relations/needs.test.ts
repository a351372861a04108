import assert from "node:assert/strict";
import { test } from "node:test";
import { nameOf } from "../../../provider/objects/object";
import { bindingsOfPruningAccount, needsLostWith, needsOf } from "../../../provider/relations/needs";
import * as kit from "../../rig";
import { rule, type KubeObject } from "../../rig";
import { boundClaim } from "../../support/audit-objects";
import { kustomization, kustomizeController } from "../../support/gitops-objects";
import {
  ask,
  controller,
  finalized,
  idOf,
  ownedBy,
  widget,
  withSpec,
  worldOf,
  type Objects,
} from "../../support/worlds";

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
  const needsAs = (name: string) =>
    needsWithout(kit.grant({ name: "rights" }, [], { kind: "Group", name }), tenant, robot);
  assert.deepEqual(needsAs("system:serviceaccounts:shop"), ["Kustomization shop/apps: the binding that lets it prune"]);
  assert.deepEqual(needsAs("system:serviceaccounts:other"), []);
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

const rolesNeededBy = (user: KubeObject, ...others: Objects) => ask(needsOf, user, ...others).map(({ role }) => role);

test("a need without a provider is none, nor is one on a controller that an operator made", () => {
  assert.deepEqual(rolesNeededBy(served, workload, bindings), ["its controller"]);
  const suite = widget("suite", "system", "suites.io");
  const made = { ...workload, metadata: { ...workload.metadata, ...ownedBy(suite) } };
  assert.deepEqual(rolesNeededBy(served, made, suite, account, bindings), []);
});

test("an Ingress needs its class, unless the class has a finalizer that waits for it", () => {
  const edge = kit.manifest("networking.k8s.io/v1", "IngressClass", { name: "edge" });
  const web = finalized(kit.ingress({ name: "web", namespace: "shop", className: "edge" }), "acme.io/cleanup");
  assert.deepEqual(
    [rolesNeededBy(web, edge), rolesNeededBy(web, finalized(edge, "acme.io/in-use"))],
    [["its class"], []],
  );
});

test("a volume has no need of its own on its class or its driver, whose finalizer it has", () => {
  const driver = kit.csiDriverInstall({ name: "disk.example.com", namespace: "csi" });
  const volume = withSpec(boundClaim("data")[1], { storageClassName: "disk-example-com" });
  const attached = finalized(volume, "external-attacher/disk-example-com", "csi-attacher");
  assert.deepEqual(rolesNeededBy(attached, driver), []);
  assert.equal(rolesNeededBy(finalized(volume, "acme.io/cleanup"), driver).includes("its class"), false);
});

test("a tenant needs its account only while a finalizer makes it prune, and not if it prunes that account itself", () => {
  const settings = kit.configMap({ name: "settings", namespace: "shop" });
  const robot = kit.serviceAccount({ name: "tenant", namespace: "shop" });
  const rolesOf = (listed: KubeObject[], options = {}) =>
    rolesNeededBy(kustomization(listed, { spec: { serviceAccountName: "tenant" }, ...options }), settings, robot);
  assert.deepEqual(rolesOf([settings]), ["the ServiceAccount that it prunes with"]);
  assert.deepEqual([rolesOf([settings], { finalizers: [] }), rolesOf([settings, robot])], [[], []]);
  assert.deepEqual(ask(bindingsOfPruningAccount, kustomization([settings]), settings, bindings), []);
});

test("only the needs that are asked for are given", () => {
  const world = worldOf(workload, account, bindings, served);
  const going = new Set([world.byUid(idOf(workload))]);
  const counts = (["finalizer", "class"] as const).map((via) => needsLostWith(world, going, { via: [via] }).length);
  assert.deepEqual(counts, [1, 0]);
});
