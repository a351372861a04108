// What holds nothing outside the cluster, and goes only because it would block the nodes or the rest of the destroy.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../../rig";
import { manifest } from "../../../../rig";
import { webhookFor } from "../../../../support/audit-objects";
import { SHOP } from "../../../../support/selecting";
import { autoscaled, EVERYTHING, planOfDrain } from "../../../../support/whole-cluster";
import { idOf, ownedBy, runningPodOf, type Objects } from "../../../../support/worlds";
import { claim, held, volume } from "./roles-support";

describe("the pod of a disk that is kept", () => {
  const { all: cluster } = autoscaled();
  const driver = kit.csiDriverInstall({ name: "disk.example.com", namespace: "csi" });
  const [controller, plugin] = driver.filter(({ apiVersion }) => apiVersion === "apps/v1");
  const app = kit.statefulSet({ name: "app", ...SHOP, volumes: [kit.claimVolume("data")] });

  /** Why the pod goes, if it and the CSI controller run on these nodes. The node plugin runs on the fixed one too. */
  function reasonOf(podOn: string, controllerOn: string, data: Objects = [claim, volume], volumes = "keep") {
    const spec = { attacher: "disk.example.com", nodeName: podOn, source: { persistentVolumeName: "data" } };
    const attachment = manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "data" }, { spec });
    const pods = [runningPodOf(app, podOn), runningPodOf(controller, controllerOn), runningPodOf(plugin, "fixed")];
    return planOfDrain({ volumes } as never, cluster, driver, app, pods, attachment, ...data).reasons[idOf(pods[0])];
  }

  test("goes if both it and the controller that detaches the disk are on launched nodes", () => {
    assert.match(reasonOf("launched", "launched"), /keeps claim data attached/);
    assert.deepEqual([reasonOf("launched", "fixed"), reasonOf("fixed", "launched")], [undefined, undefined]);
  });

  test("stays if the attachment has no claim or no volume, and goes for the claim's own sake if that goes", () => {
    assert.deepEqual(
      [reasonOf("launched", "launched", [volume]), reasonOf("launched", "launched", [])],
      [undefined, undefined],
    );
    assert.equal(reasonOf("launched", "launched", [claim, volume], "delete"), "mounts claim data");
  });
});

test("a webhook waits for the other users if its backend's Service goes with an owner", () => {
  const owner = held("Bucket.store.io", "logs");
  const backend = kit.service({ name: "hook", ...SHOP, ...ownedBy(owner) });
  const webhook = webhookFor("hook", backend);
  assert.match(planOfDrain(EVERYTHING, owner, backend, webhook).reasons[idOf(webhook)], /^is left with no backend/);
});
