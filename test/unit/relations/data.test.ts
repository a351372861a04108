import assert from "node:assert/strict";
import { test } from "node:test";
import { isData, mayDestroyOthersBackups } from "../../../provider/relations/data";
import { configMap, crd } from "../../rig/manifests/basics";
import { custom, SHOP } from "../../support/selecting";
import { ask, finalized, withMetadata } from "../../support/worlds";

const counts = (object, ...others) => ask(isData, object, ...others);
const finalizedKind = (kind: string, finalizer = "acme.io/cleanup") =>
  finalized(custom(`${kind}.acme.io`, "nightly"), finalizer);

test("a backup or a snapshot of any operator is data", () => {
  for (const kind of ["DBClusterSnapshot", "PerconaServerMongoDBBackup", "BackupVault", "RestorePointContent"])
    assert.equal(counts(finalizedKind(kind)), true, kind);
});

test("a word before the one for a copy says what was copied", () => {
  for (const kind of ["ControlPlaneBackup", "ConfigServerBackup", "ClassicSnapshot", "VolumeSnap", "PostgresDump"])
    assert.equal(counts(finalizedKind(kind)), true, kind);
});

test("what only schedules, configures or restores backups is not data", () => {
  for (const kind of ["ScheduledBackup", "BackupPolicy", "SnapshotClass", "BackupStorageLocation", "SnapshotRestore"])
    assert.equal(counts(finalizedKind(kind)), false, kind);
});

test("an object is data if its finalizer says that it deletes backups", () => {
  assert.equal(counts(finalizedKind("Cluster", "acme.io/delete-s3-backups")), true);
  assert.equal(counts(finalizedKind("Cluster", "backup.acme.io/cleanup")), false);
});

test("the record of a backup is not data if no finalizer could delete the copy, or if its CRD says so", () => {
  assert.equal(counts(custom("Backup.acme.io", "nightly")), false);
  const annotations = { "pulumi-kubernetes-teardown/data": "false" };
  const definition = withMetadata(crd({ group: "acme.io", kind: "Backup" }), { annotations });
  assert.equal(counts(finalizedKind("Backup"), definition), false);
});

test("one of Kubernetes' own kinds is no backup, whatever its finalizer is called", () => {
  assert.equal(counts(finalized(configMap({ name: "nightly", ...SHOP }), "acme.io/delete-backups")), false);
});

test("an object is data if the catalogue says so of its finalizer", () => {
  const topic = custom("Topic.example.com", "orders");
  assert.deepEqual([counts(finalized(topic, "strimzi.io/topic-operator")), counts(topic)], [true, false]);
});

test("a CRD may say that a backup's finalizer only works in the cluster, but not against the catalogue", () => {
  const countsDespite = (group: string, finalizer: string) => {
    const annotations = { "pulumi-kubernetes-teardown/in-cluster-finalizers": finalizer };
    const backup = finalized(custom(`SystemBackup.${group}`, "nightly"), finalizer);
    return counts(backup, crd({ group, kind: "SystemBackup", annotations }));
  };
  assert.deepEqual(
    [countsDespite("acme.io", "acme.io/cleanup"), countsDespite("longhorn.io", "longhorn.io")],
    [false, true],
  );
});

test("a catalogued backup may be another cluster's only if its store is shared", () => {
  const isShared = (kind: string, finalizer: string) =>
    ask((world, backup) => mayDestroyOthersBackups(world, backup, finalizer), custom(kind, "nightly"));
  assert.equal(isShared("Backup.longhorn.io", "longhorn.io"), true);
  assert.equal(isShared("Backup.dataprotection.kubeblocks.io", "dataprotection.kubeblocks.io/finalizer"), false);
});
