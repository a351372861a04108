// A disk's custom resource need not be named after its volume.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, setOf } from "../../../support/selecting";
import { planOfDrain } from "../../../support/whole-cluster";
import { finalized, ownedBy } from "../../../support/worlds";

const objectOf = (kind: string, metadata = {}, fields = {}) =>
  finalized(custom(`${kind}.acme.io`, "other-name", metadata, fields), "acme.io/cleanup");
const deletedUnderKeep = (object) =>
  planOfDrain({ volumes: "keep", external: "delete" }, disk("pvc-1", "disk.io"), object).members;

test("it is kept with its claim if a field, a label or an annotation shows the volume's handle or name", () => {
  for (const object of [
    objectOf("Disk", {}, { status: { id: "vol-pvc-1" } }),
    objectOf("EBSVolume", { annotations: { "crossplane.io/external-name": "vol-pvc-1" } }),
    objectOf("LocalVolumeReplica", {}, { spec: { volumeName: "pvc-1" } }),
    objectOf("CStorVolumeReplica", { labels: { "openebs.io/persistent-volume": "pvc-1" } }),
  ])
    assert.deepEqual(deletedUnderKeep(object), [], object.kind);
});

test("what only attaches the volume, or was copied from it, does not hold its data", () => {
  for (const object of [
    objectOf("VolumePublication", {}, { spec: { volumeName: "pvc-1" } }),
    objectOf("Disk", {}, { spec: { sourceVolume: "pvc-1" } }),
  ])
    assert.deepEqual(deletedUnderKeep(object), [`${object.kind} shop/other-name`]);
});

test("one that owns its claim is deleted first all the same", () => {
  const owner = objectOf("DataVolume", {}, { status: { volumeName: "pvc-1" } });
  const { writes } = planOf(setOf(owner), CONSENT, owner, disk("pvc-1", "disk.io", ownedBy(owner)));
  assert.deepEqual(writes, ["delete DataVolume shop/other-name"]);
});
