import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { toRef } from "../../../../provider/objects/object";
import { warningsOf } from "../../../../provider/teardown/plan/warnings";
import type { Json, KubeObject } from "../../../rig/api";
import { manifest, READ, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { loadBalancerService, service } from "../../../rig/manifests/networking";
import { claim, claimVolume, storageClass } from "../../../rig/manifests/storage";
import { deployment } from "../../../rig/manifests/workloads";
import { CONSENT, planOf } from "../../../support/planning";
import { relationsOf } from "../../../support/relations";
import { controller, finalized, idOf, ownedBy, runningPodOf, worldOf, type Objects } from "../../../support/worlds";

const at = { namespace: "shop" };
const custom = (kind: string, name: string, spec: Json = {}, metadata: Json = at) =>
  manifest("acme.io/v1", kind, { name, ...metadata }, { spec });
const held = (object: KubeObject, finalizer = "acme.io/cleanup") => finalized(object, finalizer, "acme");
const acme = controller("acme", [rule("acme.io", "*", WRITE)]);
const served = (name: string, namespace = "shop", spec: Json = {}) => [
  service({ name, namespace, spec: { selector: { app: name }, ...spec } }),
  deployment({ name, namespace }),
];

/** Plans the deletion of `going` in a cluster that also holds `staying`. */
function orderOf(going: Objects, staying: Objects = acme, policy = {}) {
  const world = worldOf(...going, ...staying);
  const objects = going.flat().map((object) => toRef(world.byUid(idOf(object))));
  const { plan: planned, request } = planOf({ objects, declared: true }, { ...CONSENT, ...policy }, world);
  const stageOf = (object: KubeObject) =>
    planned.depths.get(planned.groups.find(({ members }) => members.some((one) => one.object.uid === idOf(object))));
  return { stages: (...of: KubeObject[]) => of.map(stageOf), warnings: warningsOf(planned, request) };
}

describe("a finalized object", () => {
  test("needs what it names by kind, and the Secret that this names in a third namespace", () => {
    const [token, other] = ["token", "other"].map((name) => secret({ name, namespace: "logins" }));
    const store = custom("ClusterStore", "vault", { auth: { tokenSecretRef: token.metadata } }, {});
    const namesake = custom("Issuer", "vault");
    const push = held(custom("Push", "key", { stores: [{ kind: "ClusterStore", name: "vault" }] }));
    const { needs, ignores } = relationsOf(acme, push, store, token, other, namesake);
    needs(push, [store, token], /its spec leads/);
    ignores(push, [other, namesake]);
  });

  test("needs what a field's name implies, in its own namespace only", () => {
    const [project, backup, unrelated] = ["AppProject", "Backup", "Report"].map((kind) => custom(kind, "team"));
    const elsewhere = custom("AppProject", "team", {}, { namespace: "blog" });
    const user = held(custom("App", "web", { project: "team", backupName: "team", mode: "team" }));
    const { needs, ignores } = relationsOf(acme, user, project, backup, unrelated, elsewhere);
    needs(user, [project, backup]);
    ignores(user, [unrelated, elsewhere]);
  });

  for (const spec of [
    { peers: ["cache.data:6379"] },
    { env: [{ name: "URL", value: "redis://user@cache.data.svc.cluster.local" }] },
    { connect: "other:2181,cache-0.cache.data.svc:2181/root" },
    { host: "cache.data" },
    { server: "127.96.0.9" },
  ]) {
    test(`needs the Service and the workload at ${JSON.stringify(spec)}`, () => {
      const cache = served("cache", "data", { clusterIP: "127.96.0.9" });
      const user = held(custom("Cluster", "main", { ...spec, image: "web" }));
      const { needs, ignores } = relationsOf(acme, user, cache, served("web"));
      needs(user, cache);
      ignores(user, served("web"));
    });
  }

  test("needs the StorageClass that it names, and the store in that class's parameters", () => {
    const [store, other] = ["Store", "Report"].map((kind) => custom(kind, "main", {}, { namespace: "storage" }));
    const buckets = {
      ...storageClass({ name: "buckets", provisioner: "acme.io/b" }),
      parameters: { storeName: "main" },
    };
    const user = held(custom("BucketClaim", "photos", { storageClassName: "buckets" }));
    const { needs, ignores } = relationsOf(acme, user, buckets, store, other);
    needs(user, [buckets, store], /its spec leads/);
    ignores(user, [other]);
  });

  test("does not hold up an operator's object that only owns other users of its controller", () => {
    const [addOn, bundle] = [held(custom("AddOn", "runner")), held(custom("Bundle", "b"))];
    const guests = (kind: string, metadata: Json, spec: Json = {}) =>
      finalized(
        manifest("guests.io/v1", kind, { ...at, name: "g", ...metadata }, { spec }),
        "guests.io/stop",
        "runner",
      );
    const [guest, login] = [guests("Guest", ownedBy(bundle), { loginRef: { name: "g" } }), guests("Login", {})];
    const runner = controller("runner", [rule("guests.io", "*", WRITE)], {
      labels: { "app.kubernetes.io/managed-by": "acme" },
      ...ownedBy(addOn),
    });
    assert.deepEqual(orderOf([addOn, bundle, login], [acme, runner, guest]).stages(bundle, login, addOn), [0, 1, 2]);
  });

  test("does not go before the object that made it and would make it again", () => {
    const maker = held(custom("Claim", "db", { resourceRef: { kind: "Database", name: "db-1" } }));
    const made = held(custom("Database", "db-1", { claimRef: { kind: "Claim", name: "db" } }));
    assert.deepEqual(orderOf([maker, made]).stages(maker, made), [0, 1]);
  });

  test("goes with another that names it in turn, and nothing is said of a cycle", () => {
    const [left, right] = [
      held(custom("Left", "a", { rightRef: { name: "b" } })),
      held(custom("Right", "b", { leftRef: { name: "a" } })),
    ];
    const { stages, warnings } = orderOf([left, right]);
    assert.deepEqual([stages(left, right), warnings], [[0, 0], []]);
  });

  test("goes before what it does not name, but not before another finalized object or what that owns", () => {
    const [first, second] = [held(custom("Topic", "a")), held(custom("Bucket", "b"))];
    const child = deployment({ ...at, name: "child", ...ownedBy(second) });
    const others = [custom("Broker", "main"), ...served("coordinator", "data")];
    assert.deepEqual(orderOf([first, second, others], [acme, child]).stages(first, second, ...others), [0, 0, 1, 1, 1]);
  });

  test("holds up a workload with a claim, for which it may be waiting, only if that is a neighbour that it can reach", () => {
    const pool = held(custom("Pool", "disks"));
    const [near, far] = ["shop", "blog"].map((namespace) =>
      deployment({ name: "db", namespace, volumes: [claimVolume("data")] }),
    );
    const claims = ["shop", "blog"].map((namespace) => claim({ name: "data", namespace }));
    const stagesBeside = (...more) => orderOf([pool, near, far], [claims, ...more]).stages(pool, far, near);
    const front = service({ name: "db", namespace: "shop", spec: { selector: { app: "db" } } });
    const seesPods = controller("acme", [rule("acme.io", "*", WRITE), rule("", "pods", "list")]);
    for (const more of [[acme, front], [seesPods]]) assert.deepEqual(stagesBeside(...more), [0, 0, 1]);
    assert.deepEqual(stagesBeside(acme), [0, 0, 0]);
  });

  test("goes after an object that names it, and still before the rest", () => {
    const [network, rest] = [held(custom("Network", "lan")), custom("Setting", "s")];
    const user = custom("Port", "p", { networkRef: { name: "lan" } });
    assert.deepEqual(orderOf([network, user, rest]).stages(user, network, rest), [0, 1, 2]);
  });

  test("holds nothing up if its finalizer only waits for its users", () => {
    const [flavor, user] = [held(custom("Flavor", "f"), "acme.io/resource-in-use"), custom("Queue", "q")];
    assert.deepEqual(orderOf([flavor, user]).stages(flavor, user), [0, 0]);
  });

  test("that is a node class goes after its pool, although an all-powerful workload runs on the pool's node", () => {
    const spec = { nodeClassRef: { kind: "NodeClass", name: "default" } };
    const [nodeClass, pool] = [held(custom("NodeClass", "default", {}, {})), custom("NodePool", "default", spec, {})];
    const nodeClaim = held(custom("NodeClaim", "x", spec, ownedBy(pool)));
    const node = manifest("v1", "Node", { name: "x", ...ownedBy(nodeClaim) });
    const deployer = controller("deployer", [rule("*", "*", "*")]);
    const staying = [acme, deployer, runningPodOf(deployer[0], "x"), nodeClaim, node];
    assert.deepEqual(orderOf([nodeClass, pool], staying).stages(pool, nodeClass), [0, 1]);
  });

  test("goes before the object of the operator that made its controller", () => {
    const platform = held(custom("Platform", "main"));
    const guest = finalized(manifest("guests.io/v1", "Guest", { ...at, name: "g" }), "guests.io/stop", "runner");
    const runner = (labels: Json) => controller("runner", [rule("guests.io", "*", WRITE)], { labels });
    const stagesWith = (labels: Json) => orderOf([platform, guest], [acme, runner(labels)]).stages(guest, platform);
    assert.deepEqual(stagesWith({ "app.kubernetes.io/managed-by": "acme" }), [0, 1]);
    assert.deepEqual(stagesWith({ "app.kubernetes.io/managed-by": "Helm" }), [0, 0]);
  });
});

describe("a pod", () => {
  const app = deployment({ ...at, name: "app" });

  test("goes before the network plugin, unless it is on the host's network", () => {
    const volumes = [{ name: "conf", hostPath: { path: "/var/lib/k3s/etc/cni/net.d" } }];
    const podSpec = { hostNetwork: true };
    const plugin = { ...deployment({ name: "net", namespace: "system", volumes, podSpec }), kind: "DaemonSet" };
    const onHost = deployment({ ...at, name: "proxy", podSpec });
    assert.deepEqual(orderOf([plugin, app, onHost]).stages(app, onHost, plugin), [0, 0, 1]);
  });

  test("goes before the network policies of its own namespace", () => {
    const [near, far] = ["shop", "blog"].map((namespace) =>
      manifest("networking.k8s.io/v1", "NetworkPolicy", { name: "deny", namespace }),
    );
    assert.deepEqual(orderOf([near, far, app]).stages(app, far, near), [0, 0, 1]);
  });

  test("goes before the server of a volume that it mounts, inline or through a claim", () => {
    const files = served("files", "storage", { clusterIP: "127.96.0.7" });
    const inline = deployment({ ...at, name: "inline", volumes: [{ name: "v", nfs: { server: "127.96.0.7" } }] });
    const data = claim({ ...at, name: "data" });
    data.spec.volumeName = "pv";
    const csi = { driver: "nfs.acme.io", volumeAttributes: { server: "files.storage.svc.cluster.local" } };
    const claimRef = { ...at, name: "data", uid: idOf(data) };
    const volume = manifest("v1", "PersistentVolume", { name: "pv" }, { spec: { csi, claimRef } });
    const mounting = deployment({ ...at, name: "mounting", volumes: [claimVolume("data")] });
    const { needs, ignores } = relationsOf(files, inline, data, volume, mounting, app);
    for (const user of [inline, mounting, volume]) needs(user, files, /server of its volume/);
    ignores(app, files);
  });
});

describe("a publisher with no finalizer", () => {
  const annotations = { "records.example.com/hostname": "www.example.test" };
  const web = loadBalancerService({ ...at, name: "web", annotations });
  const watching = [rule("", "services", READ)];

  for (const publisher of [
    controller("dns", watching, { args: ["--source=service"] }),
    controller("records", watching),
  ]) {
    test(`goes after what it publishes, and the plan says so unless a long settle time is given: ${idOf(publisher[0])}`, () => {
      const { stages, warnings } = orderOf([web, publisher]);
      assert.deepEqual([stages(web, publisher[0]), warnings.map(({ code }) => code)], [[0, 1], ["publisher"]]);
      assert.deepEqual(orderOf([web, publisher], [], { settleSeconds: 70 }).warnings, []);
      assert.deepEqual(orderOf([web], publisher).warnings, []);
    });
  }

  test("is not any workload that watches Services", () => {
    const monitor = controller("monitor", watching, { args: ["--resources=services"] });
    const { stages, warnings } = orderOf([web, monitor]);
    assert.deepEqual([stages(web, monitor[0]), warnings], [[0, 0], []]);
  });
});

test("an object goes before one of its API group whose finalizer is named after its kind", () => {
  const main = (finalizer: string) => finalized(custom("Installation", "default"), finalizer);
  const console = custom("WebConsole", "default");
  const stagesWith = (finalizer: string) => orderOf([main(finalizer), console]).stages(console, main(finalizer));
  assert.deepEqual(stagesWith("acme.io/webconsole-controller"), [0, 1]);
  assert.deepEqual(stagesWith("acme.io/installation-controller"), [1, 0]);
});
