// Some CSI drivers run each sidecar in a Deployment of its own. One of those is then no substitute for another.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { nameOf } from "../../../../provider/objects/object";
import { isCsiPlugin } from "../../../../provider/relations/storage/csi-plugins";
import { planRemoval } from "../../../../provider/teardown/plan/removal";
import * as kit from "../../../rig";
import type { KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { deleted, why } from "../../../support/diagnosis";
import { CONSENT, planOf } from "../../../support/planning";
import { refOf } from "../../../support/rounds";
import { disk, guardOf, SHOP, sidecarOf } from "../../../support/selecting";
import { controller, runningPodOf, withMetadata, withSpec, worldOf, type Objects } from "../../../support/worlds";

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
const snapshot = kit.snapshot({ name: "nightly", ...SHOP, claim: "data", snapshotClass: "disk" });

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

describe("a sidecar that is removed alone", () => {
  const [CLAIM, SNAPSHOT] = ["PersistentVolumeClaim shop/data", "VolumeSnapshot shop/nightly"];
  /** What `delete` refuses over. An update must find the same objects stranded. */
  function usersOf(sidecar: KubeObject, ...more: Objects): string[] {
    const world = worldOf(driverWithout(), data, onceAttached, snapshot, ...more);
    const { refusals } = planOf(named(sidecar), {}, world).plan;
    const refused = [...new Set(refusals.map(({ object }) => nameOf(object)))];
    const { casualties } = planRemoval(world, [refOf(sidecar)], { declared: false });
    assert.deepEqual(
      casualties.map(({ harm, object }) => `${harm}: ${nameOf(object)}`).sort(),
      refused.map((one) => `stranded: ${one}`).sort(),
    );
    return refused.sort();
  }

  test("takes the driver from all its users if it provisions or attaches", () => {
    assert.deepEqual(usersOf(provisioner), [CLAIM, SNAPSHOT]);
    assert.deepEqual(usersOf(attacher), [CLAIM, SNAPSHOT]);
    assert.equal(planOf(guardOf(provisioner), {}, driverWithout(), data, volume).refusals.length, 1);
  });

  test("strands only snapshots if it is the snapshotter, and no consent then deletes a claim", () => {
    assert.deepEqual(usersOf(snapshotter), [SNAPSHOT]);
    const { members } = planOf(named(snapshotter), CONSENT, driverWithout(), data, volume, snapshot);
    assert.equal(members.includes(CLAIM), false);
    assert.deepEqual(
      planOf(named(snapshotter, snapshot), CONSENT, driverWithout(), data, volume, snapshot).refusals,
      [],
    );
  });

  test("strands a snapshot that the same update removes, whose content goes later", () => {
    const content = kit.manifest(
      "snapshot.storage.k8s.io/v1",
      "VolumeSnapshotContent",
      { name: "content" },
      { spec: { driver: DRIVER, deletionPolicy: "Delete", volumeSnapshotRef: { name: "nightly", ...SHOP } } },
    );
    const bound = { ...snapshot, status: { boundVolumeSnapshotContentName: "content" } };
    const world = worldOf(driverWithout(), data, volume, bound, content);
    const { casualties } = planRemoval(world, [snapshotter, bound].map(refOf), { declared: true });
    assert.deepEqual(
      casualties.map(({ harm, object }) => `${harm}: ${nameOf(object)}`),
      [`stranded: ${SNAPSHOT}`],
    );
  });

  test("is needed as much if a guard stands before it, or if it goes as a dependent", () => {
    const world = [driverWithout(), data, volume, snapshot];
    const refusedBy = (target, ...more: Objects) =>
      planOf(target, CONSENT, ...more).plan.refusals.map(({ object }) => nameOf(object));
    assert.deepEqual(refusedBy(guardOf(snapshotter), ...world), [SNAPSHOT]);
    assert.deepEqual(refusedBy(guardOf(resizer), ...world), []);

    const [scratch, other] = disk("scratch", "other.io", { namespace: "system" });
    const mounting = { ...structuredClone(snapshotter), kind: "StatefulSet" };
    mounting.spec.template.spec.volumes.push(kit.claimVolume("scratch"));
    const others = [...rest, provisioner, runningPodOf(provisioner), data, volume, snapshot];
    assert.deepEqual(refusedBy(named(scratch), others, scratch, other, mounting, runningPodOf(mounting)), [SNAPSHOT]);
  });

  test("strands nothing if it is the resizer, or if another workload runs the same sidecar", () => {
    assert.deepEqual(usersOf(resizer), []);
    const second = withMetadata(provisioner, { name: "second" });
    assert.deepEqual(usersOf(provisioner, second, runningPodOf(second)), []);
  });

  test("has no successor in one whose only pod is on a node that is gone", () => {
    const second = { ...withMetadata(provisioner, { name: "second" }), status: { observedGeneration: 1 } };
    assert.deepEqual(usersOf(provisioner, second, runningPodOf(second, "lost")), [CLAIM, SNAPSHOT]);
  });
});

test("a provisioner that only has a sidecar's name is no part of a CSI driver", () => {
  const rights = [kit.rule("", "persistentvolumes", "*"), kit.rule("", "persistentvolumeclaims", "*")];
  const isPlugin = (name: string, args?: string[]) => {
    const install = controller(name, rights, { args });
    return isCsiPlugin(worldOf(install).at(refOf(install[0])));
  };
  assert.equal(isPlugin("nfs-subdir-external-provisioner"), false);
  assert.equal(isPlugin("ose-csi-external-provisioner"), true);
  assert.equal(isPlugin("external-provisioner", ["--csi-address=/run/driver.sock"]), true);
});
