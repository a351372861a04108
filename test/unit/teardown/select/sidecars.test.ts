// Some CSI drivers run each sidecar in a Deployment of its own. One of those is then no substitute for another.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import type { KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { deleted, why } from "../../../support/diagnosis";
import { CONSENT, planOf } from "../../../support/planning";
import { disk, sidecarOf } from "../../../support/selecting";
import { runningPodOf, withMetadata, withSpec } from "../../../support/worlds";

const DRIVER = "disk.io";
const sidecars = ["provisioner", "attacher", "snapshotter", "resizer"].map((name) => sidecarOf(DRIVER, name));
const [provisioner, attacher, snapshotter, resizer] = sidecars;
const rest = [
  kit.manifest("v1", "Node", { name: "node-1" }),
  kit.manifest("v1", "ServiceAccount", { name: "default", namespace: "system" }),
  ...kit.csiDriverInstall({ name: DRIVER, namespace: "system", hosted: true }),
];
/** The driver, in which these sidecars are scaled to zero. */
const driverWithout = (...stopped: KubeObject[]) => [
  ...rest,
  ...sidecars.flatMap((one) => (stopped.includes(one) ? withSpec(one, { replicas: 0 }) : [one, runningPodOf(one)])),
];

const [data, volume] = disk("data", DRIVER);
const onceAttached = withMetadata(volume, { finalizers: ["external-attacher/disk-io"] });

describe("a sidecar that is stopped", () => {
  const causesOf = (backing: KubeObject, ...stopped: KubeObject[]) =>
    planOf(named(data), CONSENT, data, backing, driverWithout(...stopped)).causes;

  test("is a refusal over the claims that need it", () => {
    assert.equal(
      causesOf(volume, provisioner),
      "The driver's controller, Deployment system/csi-provisioner, is scaled to zero",
    );
    assert.match(causesOf(onceAttached, attacher), /csi-attacher, is scaled to zero$/);
  });

  test("is no refusal over a claim that does not need it", () => {
    assert.equal(causesOf(volume, attacher, snapshotter, resizer), "");
  });

  test("is the one that why names", async () => {
    for (const stopped of [provisioner, attacher]) {
      const { text } = await why(deleted(onceAttached), driverWithout(stopped).slice(1));
      assert.match(text, new RegExp(`${stopped.metadata.name}, is scaled to zero`));
    }
  });
});
