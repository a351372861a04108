// The shapes of well-known platforms, whose teardown must not be refused and must come in a workable order.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, namespace, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { deployment } from "../../../rig/manifests/workloads";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { controller, idOf, ownedBy, runningPodOf, withMetadata, type Objects } from "../../../support/worlds";

const GLOBAL = { namespace: undefined };
const served = (object: KubeObject, finalizer: string, manager = "manager") =>
  written(object, { finalizers: { [finalizer]: manager }, status: manager });
const rights = (group: string, ...plurals: string[]) =>
  rule(
    group,
    plurals.flatMap((one) => [one, `${one}/status`]),
    WRITE,
  );
const definitionsOf = (...objects: KubeObject[]) =>
  objects.map(({ apiVersion, kind, metadata }) =>
    crd({ group: apiVersion.split("/")[0], kind, scope: metadata.namespace ? "Namespaced" : "Cluster" }),
  );
/** Most clusters have one. */
const gitOps = controller("sync", [rule("*", "*", "*")], { namespace: "sync" });

/** Nothing is refused, each object goes in a later stage than the one before it, and `spared` are not in the plan. */
function assertOrder(target: Target, objects: Objects, order: KubeObject[], spared: KubeObject[] = []): void {
  const { groups, depths, refusals } = planOf(target, CONSENT, ...objects, gitOps).plan;
  assert.deepEqual(
    refusals.map(({ object, cause }) => `${object.uid}: ${cause}`),
    [],
  );
  const stageOf = (one: KubeObject) =>
    depths.get(groups.find(({ members }) => members.some(({ object }) => object.uid === idOf(one)))!);
  for (const [index, one] of order.entries())
    assert.ok(stageOf(one)! > (index === 0 ? -1 : stageOf(order[index - 1])!), idOf(one));
  for (const one of spared) assert.equal(stageOf(one), undefined, idOf(one));
}

test("a storage operator that runs a driver, and protects its cluster's Secret with a finalizer", () => {
  const at = { namespace: "system" };
  const cluster = served(custom("Cluster.store.io", "main", at), "cluster.store.io", "store");
  const pool = served(custom("Pool.store.io", "fast", at), "pool.store.io", "store");
  const keys = written(secret({ name: "keys", ...at, ...ownedBy(cluster) }), {
    finalizers: { "store.io/protection": "store" },
  });
  const operator = controller("store-operator", [rights("store.io", "clusters", "pools"), rule("", "secrets", WRITE)]);
  const driver = csiDriverInstall({ name: "block.example.org", ...at }).map((one) =>
    one.spec?.template ? withMetadata(one, ownedBy(operator[0])) : one,
  );
  const [data, volume] = disk("data", "block.example.org");
  const install = [...definitionsOf(cluster, pool), ...operator];
  const objects = [install, cluster, pool, keys, driver, data, volume];
  for (const storage of [pool, cluster]) {
    assertOrder(guardOf(install), objects, [data, volume, storage]);
    assertOrder(setOf(install, cluster, pool), objects, [data, volume, storage, operator[0]]);
  }
});

test("a node autoscaler, with a GitOps tool on its nodes", () => {
  const spec = { nodeClassRef: { group: "cloud.scaler.io", kind: "NodeClass", name: "default" } };
  const nodeClass = served(
    custom("NodeClass.cloud.scaler.io", "default", GLOBAL),
    "cloud.scaler.io/termination",
    "scaler",
  );
  const pool = written(custom("NodePool.scaler.io", "default", GLOBAL, { spec: { template: { spec } } }), {
    status: "scaler",
  });
  const request = served(
    custom("NodeClaim.scaler.io", "n", { ...GLOBAL, ...ownedBy(pool) }, { spec }),
    "scaler.io/termination",
    "scaler",
  );
  const node = written(manifest("v1", "Node", { name: "node-1", ...ownedBy(request) }), {
    finalizers: { "scaler.io/termination": "scaler" },
  });
  const operator = controller("scaler", [
    rights("scaler.io", "nodepools", "nodeclaims"),
    rights("cloud.scaler.io", "nodeclasses"),
    rule("", "nodes", WRITE),
  ]);
  const objects = [
    operator,
    definitionsOf(nodeClass, pool, request),
    nodeClass,
    pool,
    request,
    node,
    runningPodOf(gitOps[0]),
  ];
  assertOrder(guardOf(operator), objects, [node, nodeClass], [gitOps[0]]);
  assertOrder(setOf(operator, gitOps, nodeClass, pool), objects, [node, nodeClass, operator[0]]);
});

test("a workload autoscaler, whose targets stay", () => {
  const app = deployment({ name: "app", ...SHOP });
  const scaled = served(
    custom("ScaledObject.events.io", "app", {}, { spec: { scaleTargetRef: { name: "app" } } }),
    "finalizer.events.io",
    "events",
  );
  const generated = manifest("autoscaling/v2", "HorizontalPodAutoscaler", { name: "app", ...SHOP, ...ownedBy(scaled) });
  const operator = controller("events-operator", [rights("events.io", "scaledobjects")]);
  const adapter = controller("events-metrics", [rule("events.io", "scaledobjects", WRITE)]);
  const objects = [operator, adapter, app, scaled, generated];
  assertOrder(guardOf(operator), objects, [scaled], [app]);
  assertOrder(setOf(operator, adapter), objects, [scaled, operator[0]], [app]);
  assertOrder(setOf(adapter), objects, [adapter[0]], [scaled]);
});

test("a package manager whose provider brings a controller and CRDs of its own", () => {
  const provider = served(custom("Provider.pkg.plane.io", "cloud", GLOBAL), "pkg.plane.io", "plane");
  const settings = served(custom("ProviderConfig.cloud.io", "default", GLOBAL), "in-use.plane.io", "provider");
  const bucket = served(
    custom("Bucket.cloud.io", "logs", GLOBAL, { spec: { providerConfigRef: { name: "default" } } }),
    "managed.plane.io",
    "provider",
  );
  const cloud = rights("cloud.io", "buckets", "providerconfigs");
  const brought = [...definitionsOf(settings, bucket), ...controller("cloud-abc", [cloud])].map((one) =>
    withMetadata(one, ownedBy(provider)),
  );
  const install = [...definitionsOf(provider), ...controller("plane", [rights("pkg.plane.io", "providers"), cloud])];
  const objects = [install, provider, brought, settings, bucket];
  assertOrder(guardOf(install), objects, [bucket, settings, provider]);
  assertOrder(setOf(install, provider), objects, [bucket, settings, provider, install[1]]);
});

test("a cluster manager, whose objects own those of its infrastructure provider", () => {
  const cluster = served(custom("Cluster.cluster.x-k8s.io", "edge"), "cluster.cluster.x-k8s.io");
  const machine = served(custom("Machine.cluster.x-k8s.io", "m", ownedBy(cluster)), "machine.cluster.x-k8s.io");
  const instance = served(
    custom("CloudMachine.infrastructure.cluster.x-k8s.io", "m", ownedBy(machine)),
    "cloudmachine.infrastructure.cluster.x-k8s.io",
  );
  const core = controller("capi", [
    rights("cluster.x-k8s.io", "clusters", "machines"),
    rule("infrastructure.cluster.x-k8s.io", "*", WRITE),
  ]);
  const cloud = controller("cloud", [rights("infrastructure.cluster.x-k8s.io", "cloudmachines")]);
  const definitions = definitionsOf(cluster, machine, instance);
  const objects = [core, cloud, definitions, cluster, machine, instance];
  assertOrder(guardOf(core), objects, [cluster], [cloud[0]]);
  assertOrder(guardOf(core, cloud), objects, [instance]);
  for (const [workload] of [core, cloud]) assertOrder(setOf(core, cloud, definitions), objects, [instance, workload]);
});

test("an operator in one namespace with its objects", () => {
  const operator = controller("gizmo", [rule("acme.io", "*", "*"), rule("", "configmaps", WRITE)], SHOP);
  const object = served(custom("Widget.acme.io", "a"), "acme.io/cleanup", "kopf");
  const marked = written(configMap({ name: "c", ...SHOP }), { finalizers: { "acme.io/mark": "gizmo" } });
  const shop = namespace("shop");
  const target = { objects: setOf(shop).objects!, drainNamespaces: true };
  for (const one of [object, marked]) assertOrder(target, [shop, operator, object, marked], [one, operator[0], shop]);
});
