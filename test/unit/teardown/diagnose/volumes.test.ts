// The plan, the run and `why` must agree on whether a volume's disk is deleted, and on what that needs.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { explain } from "../../../../provider/teardown/why";
import * as kit from "../../../rig";
import { named } from "../../../support/audit-objects";
import { deleted, why } from "../../../support/diagnosis";
import { MemoryCluster } from "../../../support/memory-cluster";
import { CONSENT, planOf } from "../../../support/planning";
import { disk, sidecarOf } from "../../../support/selecting";
import { finalized, idOf, withMetadata, withSpec } from "../../../support/worlds";

const DRIVER = "disk.io";
const [data, provisioned] = disk("data", DRIVER);
const byHand = withMetadata(provisioned, { annotations: {} });

describe("a volume made by hand, with the policy Delete", () => {
  const nodePlugin = kit.csiDriverInstall({ name: DRIVER, namespace: "system" }).at(-1);
  const withoutProvisioner = [nodePlugin, withSpec(sidecarOf(DRIVER, "attacher"), { replicas: 0 })];

  test("is not stuck, and needs no driver, if nothing provisions for its driver", async () => {
    const { left, refusals } = planOf(named(data), CONSENT, data, byHand, withoutProvisioner);
    assert.match(left[idOf(byHand)], /^no provisioner deletes it/);
    assert.deepEqual(refusals, []);
    const { findings } = await explain(new MemoryCluster(byHand, withoutProvisioner).reader, {});
    assert.deepEqual(findings, []);
    const { text } = await why(deleted(finalized(data, "a.io/slow")), byHand, withoutProvisioner);
    assert.doesNotMatch(text, /PersistentVolume data/);
  });

  test("draws the warning about an absent driver if the plan counts on its disk being deleted", () => {
    assert.match(planOf(named(data), CONSENT, data, byHand).warnings, /No controller for CSI driver disk.io/);
  });

  test("is detached before its claim is deleted", async () => {
    const spec = { attacher: DRIVER, nodeName: "node-1", source: { persistentVolumeName: "data" } };
    const attachment = kit.manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "csi-1" }, { spec });
    const cluster = new MemoryCluster(data, byHand, attachment);
    cluster.clock.after(8, () => cluster.remove(attachment));
    cluster.onDelete(data, () => cluster.clock.after(1, () => cluster.remove(byHand)));
    assert.equal((await cluster.tearDown(named(data), CONSENT)).result, "done");
    assert.ok(cluster.timeOf(`delete ${idOf(data)}`) >= 8);
  });
});

test("why names the deleted Secret that deletes a disk, and none that only attaches or mounts it", async () => {
  const key = "volume.kubernetes.io/provisioner-deletion-secret-name";
  const textWith = async (name: string) => {
    const annotations = { ...provisioned.metadata.annotations, [key]: name, [`${key}space`]: name && "system" };
    const csi = { ...provisioned.spec.csi, controllerPublishSecretRef: { name: "attach", namespace: "system" } };
    return (await why(deleted(withMetadata(withSpec(provisioned, { csi }), { annotations })))).text;
  };
  assert.match(await textWith("login"), /names Secret system\/login, which does not exist/);
  // The provisioner writes empty annotations for a class with no Secret.
  assert.doesNotMatch(await textWith(""), /Secret/);
});
