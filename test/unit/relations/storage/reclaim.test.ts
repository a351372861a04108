import assert from "node:assert/strict";
import { test } from "node:test";
import type { LiveObject } from "../../../../provider/objects/object";
import type { World } from "../../../../provider/objects/world";
import {
  isDestroyedWithClaim,
  isOrphanedContent,
  lacksDeletionMark,
  leaksItsDisk,
} from "../../../../provider/relations/storage/reclaim";
import * as kit from "../../../rig";
import type { KubeObject } from "../../../rig";
import { boundClaim } from "../../../support/audit-objects";
import { terminating } from "../../../support/rounds";
import { idOf, worldOf, type Objects, withSpec } from "../../../support/worlds";

function holds(fact: (world: World, object: LiveObject) => boolean, object: KubeObject, ...others: Objects): boolean {
  const world = worldOf(object, ...others);
  return fact(world, world.byUid(idOf(object)));
}

const DRIVER = "disk.example.com";
const [data, volume] = boundClaim("data");
const byHand = { ...volume, metadata: { name: "pv-data", finalizers: ["kubernetes.io/pv-protection"] } };
const nodePluginOf = (name: string) =>
  kit.csiDriverInstall({ name, namespace: "csi" }).filter(({ kind }) => kind === "DaemonSet");
const classOf = (provisioner: string) => kit.storageClass({ name: "fast", provisioner });

const snapshot = kit.snapshot({ name: "nightly", namespace: "shop", claim: "data", snapshotClass: "disk" });
const volumeSnapshotRef = { namespace: "shop", name: "nightly", uid: idOf(snapshot) };
const spec = { driver: DRIVER, deletionPolicy: "Delete", volumeSnapshotRef };
const content = kit.manifest(kit.SNAPSHOT_API, "VolumeSnapshotContent", { name: "content" }, { spec });

test("a volume made by hand is destroyed with its claim unless its CSI driver is seen to have no provisioner", () => {
  assert.equal(holds(isDestroyedWithClaim, byHand, nodePluginOf(DRIVER), classOf("other.example.com")), false);
  assert.equal(holds(isDestroyedWithClaim, byHand, nodePluginOf(DRIVER), classOf(DRIVER)), true);
  assert.equal(holds(isDestroyedWithClaim, byHand, nodePluginOf("other.example.com")), true);
  assert.equal(holds(isDestroyedWithClaim, volume, nodePluginOf(DRIVER)), true);
  assert.equal(holds(isDestroyedWithClaim, withSpec(byHand, { csi: undefined, nfs: { server: "files" } })), false);
});

test("only a bound volume that was meant to be destroyed leaks its disk by being deleted first", () => {
  const retained = withSpec(volume, { persistentVolumeReclaimPolicy: "Retain" });
  assert.equal(holds(leaksItsDisk, terminating(volume, "kubernetes.io/pv-protection"), data), true);
  assert.equal(holds(leaksItsDisk, terminating(retained), data), false);
  assert.equal(holds(leaksItsDisk, terminating(volume)), false);
  assert.equal(holds(leaksItsDisk, terminating(content), snapshot), false);
});

test("a snapshot content is ours to delete, and to mark, only once its snapshot is gone", () => {
  for (const fact of [isOrphanedContent, lacksDeletionMark]) {
    assert.deepEqual([holds(fact, content), holds(fact, content, snapshot), holds(fact, volume)], [true, false, false]);
  }
  const deleted = terminating(content);
  assert.deepEqual([holds(isOrphanedContent, deleted), holds(lacksDeletionMark, deleted)], [false, true]);
});
