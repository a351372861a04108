import assert from "node:assert/strict";
import { test } from "node:test";
import { isData } from "../../../provider/relations/data";
import { crd } from "../../rig/manifests/basics";
import { withMetadata } from "../../support/diagnosis";
import { custom } from "../../support/selecting";
import { finalized, idOf, worldOf } from "../../support/worlds";

function counts(object, ...others) {
  const world = worldOf(object, ...others);
  return isData(world, world.byUid(idOf(object)));
}
const finalizedKind = (kind: string, finalizer = "acme.io/cleanup") =>
  finalized(custom(`${kind}.acme.io`, "nightly"), finalizer);

test("a backup or a snapshot of any operator is data", () => {
  for (const kind of ["DBClusterSnapshot", "PerconaServerMongoDBBackup", "BackupVault", "RestorePointContent"])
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
