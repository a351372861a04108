// Data that an operator keeps in its own objects, or deletes with them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claim, crd, manifest, namespace, ownedBy, rule, statefulSet, until, useRig, type KubeObject } from "../rig";
import { assertResult, named, runEngine } from "./engine";
import { DELETE_ALL } from "./volumes-scene";

const rig = useRig();
const KEEP = { "helm.sh/resource-policy": "keep" };

/** The message of a refusal with this code, before any write. */
async function refusalOf(target, code, policy = {}) {
  const run = await runEngine(rig, target, { dependents: "delete", ...policy, skipsPatience: true });
  assertResult(run, "refused", code);
  assert.equal(run.written, 0);
  return run.message;
}

/** A claim in that namespace, once it is bound to a volume with this source. */
async function claimOn(home: string, csi: object): Promise<KubeObject> {
  const [data] = await rig.api.apply(claim({ name: "data", namespace: home, storageClass: home }));
  const spec = {
    ...{ csi, storageClassName: home, capacity: { storage: "1Ti" }, accessModes: data.spec.accessModes },
    ...{ claimRef: { name: "data", namespace: home, uid: data.metadata.uid }, persistentVolumeReclaimPolicy: "Delete" },
  };
  await rig.api.apply(manifest("v1", "PersistentVolume", { name: home }, { spec }));
  await until(async () => (await rig.api.get(data)).status.phase === "Bound");
  return data;
}

describe("consent to delete dependents does not reach", { concurrency: true }, () => {
  test("an object whose UID is a volume's handle", async () => {
    await rig.api.apply(namespace("lvm"), crd({ group: "lvm.example.com", kind: "Slice" }));
    const [slice] = await rig.api.apply(manifest("lvm.example.com/v1", "Slice", { name: "a", namespace: "lvm" }));
    await claimOn("lvm", { driver: "disk.example.net", volumeHandle: slice.metadata.uid });
    assert.match(await refusalOf(named(slice), "data"), /holds the data of PersistentVolumeClaim lvm\/data/);
  });

  test("an operator's backup, which goes once volumes may", async () => {
    const operator = await rig.install(rig.operator({ name: "vault", kinds: [{ kind: "DatabaseBackup" }] }));
    await rig.api.apply(operator.resource({ name: "nightly", namespace: "default" }));
    await until(() => operator.entries().length === 1);
    const guard = { served: { groups: [operator.group] } };
    assert.match(await refusalOf(guard, "data"), /DatabaseBackup default\/nightly/);
    assertResult(await runEngine(rig, guard, DELETE_ALL), "done");
    assert.deepEqual(operator.entries(), []);
  });

  test("the claims in the CRDs that an operator removes with its own object", async () => {
    const rules = [rule("apiextensions.k8s.io", "customresourcedefinitions", "*")];
    const operator = await rig.install(rig.operator({ name: "virt-operator", kinds: [{ kind: "Platform" }], rules }));
    const labels = { "app.kubernetes.io/managed-by": "virt-operator" };
    const here = { name: "guest", namespace: "default" };
    const [platform] = await rig.api.apply(
      operator.resource(here),
      crd({ group: "vm.example.com", kind: "Guest", labels }),
    );
    const [guest] = await rig.api.apply(manifest("vm.example.com/v1", "Guest", here));
    await rig.api.apply(claim({ ...here, storageClass: "none", ownerReferences: [ownedBy(guest)] }));
    await until(() => operator.entries().length === 1);
    assert.match(await refusalOf(named(platform), "data"), /PersistentVolumeClaim default\/guest/);
  });

  test("the claims in a storage pool, whose keep markers outlast even consent to lose data", async () => {
    await rig.api.apply(namespace("ceph"), crd({ group: "ceph.rook.io", kind: "CephBlockPool" }));
    await rig.api.apply(manifest("ceph.rook.io/v1", "CephBlockPool", { name: "fast", namespace: "ceph" }));
    const volumeAttributes = { pool: "fast", clusterID: "ceph" };
    const data = await claimOn("ceph", { driver: "rbd.csi.ceph.com", volumeHandle: "0001", volumeAttributes });
    const guard = { served: { groups: ["ceph.rook.io"] } };
    assert.match(await refusalOf(guard, "data"), /PersistentVolumeClaim ceph\/data/);
    await rig.api.patch(data, { metadata: { annotations: KEEP } });
    assert.match(await refusalOf(guard, "kept", DELETE_ALL), /PersistentVolumeClaim ceph\/data/);
  });

  test("the claims of a database that only labels tie to the object", async () => {
    const group = "db.example.com";
    const rules = [rule(group, "databases", "delete")];
    const operator = await rig.install(rig.operator({ name: "rings", kinds: [{ kind: "Ring" }], rules }));
    const here = { name: "db", namespace: "rings" };
    await rig.api.apply(namespace("rings"), crd({ group, kind: "Database" }));
    const marks = { labels: { [`${operator.group}/ring`]: "db" }, finalizers: [`${group}/delete-pvc`] };
    const [ring, database] = await rig.api.apply(
      operator.resource(here),
      manifest(`${group}/v1`, "Database", { ...here, ...marks }),
    );
    await rig.api.apply(
      statefulSet({ ...here, replicas: 0, storageClass: "none", ownerReferences: [ownedBy(database)] }),
      claim({ ...here, name: "data-db-0", storageClass: "none", labels: { app: "db" } }),
    );
    await until(() => operator.entries().length === 1);
    assert.match(await refusalOf(named(ring), "data"), /rings\/data-db-0 goes with Database rings\/db/);
  });

  test("the claims of a Helm release that an operator bundles with its object", async () => {
    const rules = [rule("", "persistentvolumeclaims", "delete")];
    const operator = await rig.install(rig.operator({ name: "vectors", kinds: [{ kind: "Index" }], rules }));
    const claimOf = (release: string) =>
      claim({ name: release, namespace: "vectors", storageClass: "none", labels: { release } });
    await rig.api.apply(namespace("vectors"), claimOf("db-etcd"), claimOf("other-etcd"));
    const [index] = await rig.api.apply(operator.resource({ name: "db", namespace: "vectors" }));
    await until(() => operator.entries().length === 1);
    const message = await refusalOf(named(index), "data");
    assert.match(message, /vectors\/db-etcd belongs to Helm release db-etcd/);
    assert.doesNotMatch(message, /other-etcd/);
  });
});
