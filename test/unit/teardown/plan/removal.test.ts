// Pulumi's own deletes drain nothing first. These are the rules of the planner that only they use.
import assert from "node:assert/strict";
import { test } from "node:test";
import { nameOf } from "../../../../provider/objects/object";
import { planRemoval } from "../../../../provider/teardown/plan/removal";
import { claimVolume, configMap, gateway, loadBalancerService, namespace, pod, type KubeObject } from "../../../rig";
import { crd, manifest } from "../../../rig/manifests/basics";
import { planOf } from "../../../support/planning";
import { refOf } from "../../../support/rounds";
import { disk, held, serving, SHOP } from "../../../support/selecting";
import { ids } from "../../../support/whole-cluster";
import { ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";

function removalOf(removed: KubeObject[], ...others: Objects) {
  const { objects, casualties } = planRemoval(worldOf(removed, ...others), removed.map(refOf), { declared: false });
  return {
    gone: objects.map(nameOf).sort(),
    harmed: casualties.map(({ harm, object }) => `${harm}: ${nameOf(object)}`),
  };
}

const shop = namespace("shop");
const operator = serving("gizmo", "widgets.acme.io");

test("a namespace takes its contents along, and its data is harmed", () => {
  const contents = [configMap({ name: "settings", ...SHOP }), ...disk("data", "disk.io")];
  assert.deepEqual(removalOf([shop], contents), {
    gone: ids(shop, contents),
    harmed: ["data: PersistentVolumeClaim shop/data"],
  });
});

test("a controller strands its users, whether it is removed by name or with its namespace", () => {
  const user = held(widget("a"));
  const system = namespace("system");
  assert.deepEqual(removalOf(operator, user), { gone: ids(operator), harmed: ["stranded: Widget shop/a"] });
  assert.deepEqual(removalOf([system], operator, user).harmed, ["stranded: Widget shop/a"]);
});

test("a claim does not take the pod that mounts it, or what that pod owns", () => {
  const [data] = disk("data", "disk.io");
  const reader = pod({ name: "reader", ...SHOP, volumes: [claimVolume("data")] });
  const [scratch] = disk("scratch", "disk.io", ownedBy(reader));
  assert.deepEqual(removalOf([data], reader, scratch).gone, ids(data));
});

test("a Gateway takes the balancer that was generated for it", () => {
  const edge = gateway({ name: "edge", ...SHOP });
  const labels = { "gateway.networking.k8s.io/gateway-name": "edge" };
  const proxy = loadBalancerService({ name: "proxy", ...SHOP, labels });
  assert.deepEqual(removalOf([edge], proxy).gone, ids(edge, proxy));
});

test("a database that goes only because its namespace does is data, and one that is named is meant to go", () => {
  const finalizers = ["finalizers.rds.services.k8s.aws/DBInstance"];
  const database = manifest("rds.services.k8s.aws/v1alpha1", "DBInstance", { name: "orders", ...SHOP, finalizers });
  const definition = crd({ group: "rds.services.k8s.aws", kind: "DBInstance" });
  assert.deepEqual(removalOf([shop], database, definition).harmed, ["data: DBInstance shop/orders"]);
  assert.deepEqual(removalOf([shop, database], definition).harmed, []);
  const refusedUnder = (policy) =>
    planOf({ objects: [refOf(shop)], drainNamespaces: true }, policy, shop, database, definition).refusals;
  assert.deepEqual([refusedUnder({}), refusedUnder({ volumes: "delete" })], [["data: DBInstance shop/orders"], []]);
});
