import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { commandLine } from "../cluster/command-line";
import { assertAlive, assertGone } from "../cluster/engine";
import * as kit from "../rig";
import { claim, manifest, namespace, SNAPSHOT_API, until, useRig, type KubeObject, type RealCsiDriver } from "../rig";
import { commands, diskOf, heldFor, mounted } from "./commands";

const rig = useRig();
const { teardown, kubectl, kubectlHangs, why } = commands(rig);
const { cli } = commandLine(rig);
let driver: RealCsiDriver;

async function boundClaim(home: string) {
  const data = claim({ name: "data", namespace: home, storageClass: driver.storageClass });
  await rig.api.apply(namespace(home), data);
  return { data, ...(await diskOf(rig, data)) };
}

async function mountedClaim(home: string) {
  const disk = await boundClaim(home);
  const app = kit.deployment({ name: "app", namespace: home, volumes: [kit.claimVolume("data")] });
  await rig.api.apply(app);
  await mounted(rig, disk.id);
  return { ...disk, objects: [app, disk.data] };
}

async function failedDeletes(volume: KubeObject): Promise<string[]> {
  const events = await rig.api.list("v1", "Event", { namespace: "default" });
  return events
    .filter(
      ({ reason, involvedObject }) => reason === "VolumeFailedDelete" && involvedObject.uid === volume.metadata.uid,
    )
    .map(({ message }) => message);
}

/** A disk that was imported by hand, with reclaim policy Delete, and its claim. */
async function staticVolume(name: string, annotations?: Record<string, string>) {
  rig.ledger.add({ kind: "disk", owner: driver.name, id: name, about: name });
  const spec = {
    csi: { driver: driver.name, volumeHandle: name },
    accessModes: ["ReadWriteOnce"],
    capacity: { storage: "1Gi" },
    storageClassName: name,
    persistentVolumeReclaimPolicy: "Delete",
  };
  const data = claim({ name: "data", namespace: name, storageClass: name });
  await rig.api.apply(namespace(name), manifest("v1", "PersistentVolume", { name, annotations }, { spec }), data);
  return { data, ...(await diskOf(rig, data)) };
}

/** A snapshot of a new claim, once the storage system has begun to cut it. */
async function snapshotOfClaim(home: string, snapshotClass = driver.snapshotClass) {
  const disk = await boundClaim(home);
  const [backup] = await rig.api.apply(kit.snapshot({ name: "backup", namespace: home, claim: "data", snapshotClass }));
  const content = kit.ref(SNAPSHOT_API, "VolumeSnapshotContent", `snapcontent-${backup.metadata.uid}`);
  const snapshotId = await until(async () => (await rig.api.get(content))?.status?.snapshotHandle);
  return { ...disk, backup, snapshotId };
}

/** What a snapshot leaves behind when its finalizers are removed by force. Only the content's driver is involved. */
async function orphanedContent(name: string, owner: RealCsiDriver) {
  const uid = crypto.randomUUID();
  const spec = {
    driver: owner.name,
    deletionPolicy: "Delete",
    volumeSnapshotClassName: owner.snapshotClass,
    source: { volumeHandle: "vol-gone" },
    volumeSnapshotRef: { apiVersion: SNAPSHOT_API, kind: "VolumeSnapshot", name, namespace: "default", uid },
  };
  const content = await rig.api.create(manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name }, { spec }));
  const snapshotId = await until(async () => {
    const { metadata, status } = (await rig.api.get(content))!;
    return metadata.finalizers && status?.snapshotHandle;
  });
  return { content, snapshotId };
}

describe("the real CSI sidecars and snapshot controller", { concurrency: true }, () => {
  before(async () => {
    await rig.install(await rig.real.snapshotController());
    const options = { name: "disk.example.com", namespace: "storage", snapshots: true, detachMs: 2000, deleteMs: 1000 };
    driver = await rig.install(await rig.real.csiDriver(options));
  });

  test("control: kubectl deletes a claim that is still attached, so the provisioner fails and backs off", async () => {
    const { objects, volume } = await mountedClaim("hasty");
    // The attachment is held, so that it is still there however late the provisioner looks.
    const attachments = await rig.api.list("storage.k8s.io/v1", "VolumeAttachment");
    const attachment = attachments.find(({ spec }) => spec.source.persistentVolumeName === volume.metadata.name);
    await rig.api.patch(attachment, [{ op: "add", path: "/metadata/finalizers/-", value: "example.com/slow" }]);
    await kubectl("delete", objects);
    assert.match(await until(async () => (await failedDeletes(volume))[0]), /still attached/);
  });

  test("a claim is deleted only after its detach, so the provisioner succeeds at once", async () => {
    const { objects, volume, id } = await mountedClaim("patient");
    await teardown("done", "--volumes delete", objects);
    assert.deepEqual(heldFor(rig, id), []);
    assert.deepEqual(await failedDeletes(volume), []);
  });

  test("a static volume with reclaim policy Delete is shown as destroyed, and is waited for", async () => {
    const { volume, id } = await staticVolume("imported");
    const { plan, kept } = await teardown("done", "pvc/data -n imported --volumes delete");
    assert.deepEqual(heldFor(rig, id), []);
    await assertGone(rig, volume);
    assert.deepEqual([plan.disks.map(({ handle }) => handle), kept], [[id], []]);
  });

  test("a keep marker on a static volume protects its disk, which kubectl destroys", async () => {
    const { data, volume, id } = await staticVolume("marked", { "helm.sh/resource-policy": "keep" });
    const { findings } = await teardown("refused", "pvc/data -n marked --volumes delete");
    assert.equal(findings[0].code, "kept");
    await assertAlive(rig, data, volume);

    await kubectl("delete", [data]);
    await until(() => heldFor(rig, id).length === 0);
  });

  test("a Pending claim pins the snapshot that it restores: kubectl hangs, and why names the claim", async () => {
    const { backup, snapshotId } = await snapshotOfClaim("restore");
    const lazy = kit.storageClass({
      name: "lazy",
      provisioner: driver.name,
      volumeBindingMode: "WaitForFirstConsumer",
    });
    const copy = claim({ name: "copy", namespace: "restore", storageClass: "lazy", fromSnapshot: "backup" });
    await rig.api.apply(lazy, copy);
    await until(async () => (await rig.api.get(backup))!.status?.readyToUse);

    await kubectlHangs("delete volumesnapshot/backup -n restore");
    const { chain } = await why("volumesnapshot/backup -n restore", /"name":"copy"/);
    assert.equal(chain.at(-1).object.kind, "PersistentVolumeClaim");

    await teardown("done", "volumesnapshot/backup pvc/copy -n restore --volumes delete");
    assert.deepEqual(heldFor(rig, snapshotId), []);
  });

  test("a snapshot that is not ready pins its source claim: kubectl hangs, and why names the snapshot", async () => {
    const slow = { driver: driver.name, deletionPolicy: "Delete", parameters: { neverReady: "true" } };
    await rig.api.apply(manifest(SNAPSHOT_API, "VolumeSnapshotClass", { name: "slow" }, slow));
    const { id, snapshotId } = await snapshotOfClaim("source", "slow");

    await kubectlHangs("delete pvc/data -n source");
    const { chain } = await why("pvc/data -n source", /"name":"backup"/);
    assert.ok(chain.some(({ object }) => object.kind === "VolumeSnapshot"));

    await teardown("done", "pvc/data volumesnapshot/backup -n source --volumes delete");
    assert.deepEqual([...heldFor(rig, id), ...heldFor(rig, snapshotId)], []);
  });

  test("the snapshot controller's address finds the snapshots that it serves", async () => {
    const { backup } = await snapshotOfClaim("guarded");
    await until(async () => (await rig.api.get(backup))!.status?.readyToUse);
    const controller = "--controller deployment/snapshot-system/snapshot-controller";
    const { output } = await cli(`plan ${controller} --dependents delete --volumes delete`);
    assert.match(output, /VolumeSnapshot guarded\/backup/);
    assert.doesNotMatch(output, /PersistentVolumeClaim guarded\/data/);
  });

  test("a content whose snapshot is gone is deleted with consent, also after kubectl has hung on it", async () => {
    const options = { name: "orphans.example.com", namespace: "orphans", snapshots: true, attachRequired: false };
    const owner = await rig.install(await rig.real.csiDriver(options));
    const { content } = await orphanedContent("untouched", owner);
    const { findings } = await teardown("refused", `--csi-driver ${owner.name} --dependents delete`);
    assert.equal(findings[0].code, "data");
    await assertAlive(rig, content);

    await orphanedContent("hung", owner);
    await kubectlHangs("delete volumesnapshotcontent/hung");
    await why("volumesnapshotcontent/hung", /volumesnapshot-being-deleted/);
    assert.equal(owner.entries("snapshot").length, 2);

    await teardown("done", `--csi-driver ${owner.name} --volumes delete`);
    assert.deepEqual(owner.entries(), []);
  });
});
