// A storage operator keeps its pools and its CSI driver as custom resources, which no volume's handle names.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claimVolume, manifest, pod, type KubeObject } from "../../../rig";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { boundClaim, named } from "../../../support/audit-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import { refOf, terminating } from "../../../support/rounds";
import { finalized, idOf, ownedBy, withSpec, withMetadata } from "../../../support/worlds";

const KEEP = { dependents: "delete", volumes: "keep" } as const;
const CLAIM = "data: PersistentVolumeClaim shop/data";
const DRIVER = "csi.disks.io";
const custom = (kind: string, name: string, namespace = "storage") => manifest("acme.io/v1", kind, { name, namespace });
const install = csiDriverInstall({ name: DRIVER, namespace: "storage" });
const [bound, plain] = boundClaim("data");
const volume = withSpec(plain, {
  csi: { driver: DRIVER, volumeHandle: "0001", volumeAttributes: { pool: "fast", clusterID: "main" } },
});

describe("a custom resource that a volume's attributes name", () => {
  const planWith = (object: KubeObject, policy = {}) => planOf(named(object), policy, object, install, volume, bound);

  test("is data, even if the manifests declare it", () => {
    const [pool, cluster] = [custom("BlockPool", "fast"), custom("DiskCluster", "main")];
    assert.deepEqual(planWith(pool, KEEP).refusals, ["data: BlockPool storage/fast", CLAIM]);
    const { said } = planOf(declared(cluster), { dependents: "delete" }, cluster, install, volume, bound);
    assert.match(said, /holds the data of PersistentVolumeClaim shop\/data/);
  });

  test("does not select the claim", () => {
    assert.deepEqual(planWith(custom("BlockPool", "fast"), CONSENT).writes, ["delete BlockPool storage/fast"]);
  });

  test("is not data if its kind does not fit, or if it has nothing to do with the driver", () => {
    for (const object of [custom("Dashboard", "fast"), custom("NodePool", "fast", "shop")])
      assert.deepEqual(planWith(object, KEEP).refusals, []);
  });
});

describe("a pool of a kind that is known to be data", () => {
  const ceph = (kind, name, fields?) => manifest("ceph.rook.io/v1", kind, { name, namespace: "ceph" }, fields);
  const placed = (volumeAttributes, spec = {}) =>
    withSpec(plain, { csi: { driver: "rbd.csi.ceph.com", volumeHandle: "0001", volumeAttributes }, ...spec });
  const inPool = placed({ pool: "fast", clusterID: "ceph" });
  const guard = { served: { groups: ["ceph.rook.io"] } };
  const claimsIn = (...objects) => planOf(guard, KEEP, bound, ...objects).refusals.filter((one) => one === CLAIM);

  test("names its claims, although no driver runs beside it", () => {
    assert.deepEqual(claimsIn(ceph("CephBlockPool", "fast"), inPool), [CLAIM]);
    assert.deepEqual(claimsIn(ceph("CephBlockPool", "other", { spec: { name: "fast" } }), inPool), [CLAIM]);
    assert.deepEqual(claimsIn(ceph("CephCluster", "main"), inPool), [CLAIM]);
    assert.deepEqual(claimsIn(ceph("CephFilesystem", "files"), placed({ fsName: "files", clusterID: "ceph" })), [
      CLAIM,
    ]);
    const parameters = { pool: "fast", clusterID: "ceph" };
    const storageClass = manifest("storage.k8s.io/v1", "StorageClass", { name: "block" }, { parameters });
    const classed = placed({}, { storageClassName: "block" });
    assert.deepEqual(claimsIn(ceph("CephBlockPool", "fast"), storageClass, classed), [CLAIM]);
  });

  test("does not name the claims of another pool, or of its namesake in another storage cluster", () => {
    assert.deepEqual(claimsIn(ceph("CephBlockPool", "slow"), inPool), []);
    assert.deepEqual(claimsIn(ceph("CephBlockPool", "fast"), placed({ pool: "fast", clusterID: "other" })), []);
  });

  test("honours their keep markers under consent, and otherwise says that they are at risk", () => {
    const marked = withMetadata(bound, { annotations: { "helm.sh/resource-policy": "keep" } });
    const planWith = (claim) => planOf(guard, CONSENT, ceph("CephBlockPool", "fast"), inPool, claim);
    assert.deepEqual(planWith(marked).refusals, ["kept: PersistentVolumeClaim shop/data"]);
    assert.match(planWith(bound).warnings, /at risk.*shop\/data/);
  });

  test("is not deleted while its finalizer would wait for claims that stay", () => {
    const pool = finalized(ceph("CephBlockPool", "fast"), "cephblockpool.ceph.rook.io");
    const { refusals, writes } = planOf(guard, CONSENT, pool, inPool, bound);
    assert.deepEqual([refusals, writes], [["in-use: PersistentVolumeClaim shop/data"], []]);
    const both = { served: { ...guard.served, drivers: ["rbd.csi.ceph.com"] } };
    assert.deepEqual(planOf(both, CONSENT, pool, inPool, bound).writes, ["delete PersistentVolumeClaim shop/data"]);
    assert.deepEqual(planOf(guard, CONSENT, pool).writes, ["delete CephBlockPool ceph/fast"]);
  });
});

describe("a custom resource that is a volume's disk", () => {
  const slice = (name) => finalized(manifest("lvm.io/v1", "Slice", { name }), "lvm.io/slice");
  const refusalsOf = (object, csi) => planOf(named(object), KEEP, object, bound, withSpec(plain, { csi })).refusals;

  test("is known by its UID in the handle, whatever its project", () => {
    const object = slice("a");
    assert.deepEqual(refusalsOf(object, { driver: "other.io", volumeHandle: idOf(object) }), ["data: Slice a"]);
    assert.deepEqual(refusalsOf(object, { driver: "other.io", volumeHandle: "0001" }), []);
  });

  test("is known by the volume's generated name, in the driver's own project", () => {
    const object = slice(plain.metadata.name);
    assert.deepEqual(refusalsOf(object, { driver: "csi.lvm.io", volumeHandle: "0001" }), [`data: ${idOf(object)}`]);
    assert.deepEqual(refusalsOf(object, { driver: "other.io", volumeHandle: "0001" }), []);
  });
});

describe("a dependent that runs a CSI driver", () => {
  const owner = custom("Driver", "disks");
  const owned = install.map((one) => (/Deployment|DaemonSet/.test(one.kind) ? withMetadata(one, ownedBy(owner)) : one));
  const groups = ["acme.io"];

  const objects = [owner, owned, volume, bound];

  test("goes after the driver's users if the target serves it, and those need their own consent", () => {
    assert.deepEqual(planOf({ served: { groups } }, CONSENT, ...objects).writes, [
      "delete PersistentVolumeClaim shop/data",
    ]);
    const { writes, refusals } = planOf({ served: { groups } }, { dependents: "delete" }, ...objects);
    assert.deepEqual([writes, refusals], [[], ["data: PersistentVolumeClaim shop/data"]]);
  });

  test("is refused while the driver has users, if it only goes with a dependent", () => {
    const plugin = install.find(({ kind }) => kind === "DaemonSet");
    const held = install.map((one) => (one === plugin ? withMetadata(one, { finalizers: ["acme.io/hold"] }) : one));
    const { writes, refusals, said } = planOf(
      { served: { finalizers: ["acme.io/hold"] } },
      CONSENT,
      held,
      volume,
      bound,
      pod({ name: "app", namespace: "shop", volumes: [claimVolume("data")] }),
    );
    assert.deepEqual([writes, refusals], [[], ["in-use: Pod shop/app"]]);
    assert.match(said, /DaemonSet .* runs that driver/);
  });

  test("is refused too over a claim that would otherwise be left in place, such as one of the guarded install", () => {
    const held = install.map((one) => (one.kind === "Deployment" ? finalized(one, "acme.io/hold") : one));
    const target = { served: { finalizers: ["acme.io/hold"] }, install: [refOf(bound)] };
    const { writes, refusals } = planOf(target, CONSENT, held, volume, bound);
    assert.deepEqual([writes, refusals], [[], ["in-use: PersistentVolumeClaim shop/data"]]);
  });

  test("waits for a user that is being deleted, if it only goes with a dependent", () => {
    const held = install.map((one) => (one.kind === "Deployment" ? finalized(one, "acme.io/hold") : one));
    const planWith = (...users) => planOf({ served: { finalizers: ["acme.io/hold"] } }, CONSENT, held, ...users);
    const { writes, refusals, members } = planWith(volume, terminating(bound));
    assert.deepEqual([writes, refusals], [[], []]);
    assert.ok(members.includes(idOf(volume)));
    assert.match(planWith().writes.join(), /^delete Deployment/);
  });

  test("goes if the driver has no users, or if its claims are to be kept", () => {
    const expected = ["delete Driver storage/disks"];
    assert.deepEqual(planOf({ served: { groups } }, CONSENT, owner, owned).writes, expected);
    assert.deepEqual(planOf({ served: { groups } }, KEEP, owner, owned, volume, bound).writes, expected);
  });
});
