// The target's own objects: which of them are left behind, and which data among them needs no further consent.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import { configMap, manifest, namespace, SNAPSHOT_API, snapshot, type KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { annotated } from "../../../support/gitops-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import { blindTo, terminating } from "../../../support/rounds";
import { custom, disk, SHOP } from "../../../support/selecting";
import { ids } from "../../../support/whole-cluster";
import { idOf, ownedBy, widget, withSpec, worldOf, withMetadata } from "../../../support/worlds";

const [data, volume] = disk("data", "disk.io");
const shop = namespace("shop");

test('a declared claim is left behind under volumes "keep", unless it is being deleted already', () => {
  const planWith = (claim: KubeObject) => planOf(declared(claim), { volumes: "keep" }, claim, volume);
  const { result, left } = planWith(data);
  assert.deepEqual([result, left[idOf(data)]], ["done", 'it is data, and volumes is "keep"']);
  assert.deepEqual(planWith(terminating(data, "a.io/slow")).members, ids(data, volume));
});

describe("a set that prunes", () => {
  const pruning = (...objects: KubeObject[]) => ({ ...named(...objects), labelled: { key: "set", values: ["mine"] } });
  const member = (object: KubeObject) =>
    withMetadata(object, { labels: { set: "mine", "app.kubernetes.io/managed-by": "pulumi" } });
  const byHand = withMetadata(volume, { annotations: {} });

  test("needs only consent for its own claim, and an override for one that a stack manages", () => {
    const refusalsFor = (target) => planOf(target, { volumes: "delete" }, shop, member(data)).refusals;
    assert.deepEqual(refusalsFor(pruning(data)), []);
    assert.deepEqual(refusalsFor(named(data)), [`managed: ${idOf(data)}`]);
    const emptying = planOf({ ...pruning(shop), drainNamespaces: true }, CONSENT, member(shop), member(data));
    assert.deepEqual(emptying.refusals, [`managed: ${idOf(data)}`]);
  });

  test("needs consent for a volume of its own whose disk would be deleted, unless it is being destroyed", () => {
    const unbound = member(withSpec(byHand, { claimRef: undefined }));
    const refusalsFor = (target, one = unbound) => planOf(target, {}, one).refusals;
    assert.deepEqual(refusalsFor(pruning(unbound)), [`data: ${idOf(unbound)}`]);
    assert.deepEqual(refusalsFor(pruning(unbound), withSpec(unbound, { persistentVolumeReclaimPolicy: "Retain" })), []);
    assert.deepEqual([refusalsFor({ ...pruning(unbound), declared: true }), refusalsFor(named(unbound))], [[], []]);
  });
});

test("manifests give no consent for the content of a snapshot that was gone before the teardown began", () => {
  const backup = snapshot({ name: "backup", ...SHOP, claim: "data", snapshotClass: "disk" });
  const spec = { deletionPolicy: "Delete", volumeSnapshotRef: { ...backup.metadata, uid: "gone" } };
  const content = manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: "content" }, { spec });
  assert.deepEqual(planOf(declared(backup), {}, content).refusals, [`data: ${idOf(content)}`]);
});

test("manifests give no consent for the disk of a claim that they declare and leave behind", () => {
  const kept = annotated(data, "helm.sh/resource-policy", "keep");
  const store = custom("Disk.disk.io", "vol-data", { namespace: "storage" });
  assert.ok(planOf(declared(store, kept), {}, store, kept, volume).refusals.includes(`data: ${idOf(store)}`));
});

describe("a namespace", () => {
  const emptying = { ...named(shop), drainNamespaces: true };

  test("leaves a token to its own deletion, and not a ConfigMap with a token's annotation", () => {
    const annotations = { "kubernetes.io/service-account.name": "robot" };
    const [token, note] = ["Secret", "ConfigMap"].map((kind) =>
      manifest("v1", kind, { name: "a", ...SHOP, annotations }),
    );
    assert.deepEqual(planOf(emptying, {}, shop, token, note).members, ids(shop, note));
  });

  test("is refused if the role may not list its snapshots, but not over other namespaces or cluster-wide data", () => {
    const backup = snapshot({ name: "backup", ...SHOP, claim: "data", snapshotClass: "disk" });
    const refusalsIn = (world: World, target = emptying) => planOf(target, {}, world).refusals;
    const blind = blindTo(worldOf(shop, backup), "VolumeSnapshot", { denied: true });
    assert.deepEqual(refusalsIn(blind), ["unreadable: Namespace shop"]);
    const failures = blind.listFailures.map((failure) => ({ ...failure, listedIn: ["shop"] }));
    assert.deepEqual(refusalsIn(new World(blind.objects, blind.kinds, failures)), []);
    const pool = custom("CephCluster.ceph.rook.io", "a", { namespace: undefined });
    assert.deepEqual(refusalsIn(blindTo(worldOf(shop, pool), "CephCluster", { denied: true })), []);
  });
});

test("a database needs only the claims of its own namespace to be readable", () => {
  const database = withSpec(widget("db"), { storage: "1Gi" });
  const backup = snapshot({ name: "backup", ...SHOP, claim: "data", snapshotClass: "disk" });
  const refusalsIn = (world: World) => planOf(named(database), {}, world).refusals;
  const blind = blindTo(worldOf(database, data), "PersistentVolumeClaim", { denied: true });
  assert.deepEqual(refusalsIn(blind), ["unreadable: Widget shop/db"]);
  const failures = blind.listFailures.map((failure) => ({ ...failure, listedIn: ["shop"] }));
  assert.deepEqual(refusalsIn(new World(blind.objects, blind.kinds, failures)), []);
  assert.deepEqual(refusalsIn(blindTo(worldOf(database, backup), "VolumeSnapshot", { denied: true })), []);
});

test("the child of a target that is still there is no orphan of one that has gone", () => {
  const [owner, gone] = ["owner", "gone"].map((name) => configMap({ name, ...SHOP }));
  const child = configMap({ name: "child", ...SHOP, ...ownedBy(owner) });
  const { reasons } = planOf(named(owner, gone), {}, terminating(owner, "a.io/slow"), child);
  assert.equal(reasons[idOf(child)], "goes with ConfigMap shop/owner");
});

test('manifests give no consent against volumes "keep"', () => {
  const { refusals } = planOf({ ...named(data), declared: true }, { volumes: "keep" }, data, volume);
  assert.deepEqual(refusals, [`data: ${idOf(data)}`]);
});
