import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import { claimVolume, manifest, namespace, SNAPSHOT_API, type KubeObject } from "../../../rig";
import { boundClaim, named, reborn } from "../../../support/audit-objects";
import { CONSENT, declared, planOf, plansOf, teardownOf } from "../../../support/planning";
import { annotated } from "../../../support/gitops-objects";
import { terminating } from "../../../support/rounds";
import { idOf, worldOf, type Objects, withSpec } from "../../../support/worlds";

const DRIVER = "disk.example.com";
const guard = { served: { drivers: [DRIVER] } };
const [data, volume] = boundClaim("data");
const [CLAIM, VOLUME] = [idOf(data), idOf(volume)];
const PROVISIONER = "external-provisioner.volume.kubernetes.io/finalizer";
const deleteClaim = (...others: Objects) => planOf(named(data), CONSENT, data, ...others);
const keep = (object: KubeObject) => annotated(object, "helm.sh/resource-policy", "keep");
const byHand = { ...volume, metadata: { name: "pv-data" } };
const bounded = { ...CONSENT, namespaces: ["other"], outOfScope: "ignore" } as const;

describe("a claim's volume", () => {
  test("is awaited, and not deleted", () => {
    const { writes, members, plan } = deleteClaim(volume, boundClaim("other"));
    assert.deepEqual([writes, members], [[`delete ${CLAIM}`], [VOLUME, CLAIM]]);
    assert.ok(plan.groups.some(({ root }) => root.reason === `goes after ${CLAIM}`));
  });

  test("stays with its handle if it is retained, whatever its keep marker says", () => {
    const { left, writes } = deleteClaim(keep(withSpec(volume, { persistentVolumeReclaimPolicy: "Retain" })));
    assert.deepEqual([left, writes], [{ [VOLUME]: "its policy is Retain, so vol-data stays" }, [`delete ${CLAIM}`]]);
  });

  test("is no concern while the claim stays", () => {
    const { members, left } = planOf(guard, { volumes: "keep" }, data, volume);
    assert.deepEqual([members, Object.keys(left)], [[], [CLAIM]]);
  });

  test("is still awaited after the claim has gone, in this run or an earlier one", () => {
    const rounds = plansOf(named(data), CONSENT, worldOf(data, volume), worldOf(volume), worldOf(volume));
    assert.equal(rounds.at(-1).isDone, false);
    assert.deepEqual(planOf(named(data), CONSENT, volume).members, [VOLUME]);
    assert.deepEqual(planOf(named(namespace("shop")), CONSENT, volume).members, [VOLUME]);
    assert.deepEqual(planOf(named(namespace("other")), CONSENT, volume).members, []);
  });

  test("is found from a StatefulSet's template only if its claims were to go", () => {
    const [, left] = boundClaim("data-db-0");
    const claimTemplates = [{ namespace: "shop", statefulSet: "db", template: "data", labels: {} }];
    const membersUnder = (policy) => planOf({ objects: [], claimTemplates }, policy, left).members;
    assert.deepEqual([membersUnder(CONSENT), membersUnder({})], [[idOf(left)], []]);
  });

  test("that is only reserved for a name is not awaited", () => {
    const reserved = withSpec(volume, { claimRef: { namespace: "shop", name: "data" } });
    const { members, left } = planOf(named(data), CONSENT, reserved);
    assert.deepEqual([members, left], [[], {}]);
  });

  test("that was deleted first is refused, since its disk would leak, unless the provisioner's finalizer holds it", () => {
    const { said, warnings, writes } = deleteClaim(terminating(volume));
    for (const text of [said, warnings]) assert.match(text, /will never delete vol-data/);
    assert.deepEqual(writes, []);
    const driver = kit.csiDriverInstall({ name: DRIVER, namespace: "csi" });
    // The refusal's command retains the volume.
    const retained = withSpec(terminating(volume), { persistentVolumeReclaimPolicy: "Retain" });
    for (const other of [terminating(volume, PROVISIONER), volume, retained])
      assert.deepEqual([deleteClaim(other, driver).warnings, deleteClaim(other, driver).refusals], ["", []]);
  });
});

describe("a CSI volume that was made by hand, with reclaim policy Delete", () => {
  const install = kit.csiDriverInstall({ name: DRIVER, namespace: "csi" });
  const nodeOnly = install.filter(({ kind }) => kind !== "Deployment" && kind !== "StorageClass");

  test("goes with its claim, so that its keep marker counts", () => {
    for (const driver of [install, [], install.filter(({ kind }) => kind !== "StorageClass")]) {
      assert.deepEqual(deleteClaim(byHand, driver).members, [VOLUME, CLAIM]);
      const { refusals, writes } = deleteClaim(keep(byHand), driver);
      assert.deepEqual([new Set(refusals), writes], [new Set([`kept: ${VOLUME}`]), []]);
    }
  });

  test("stays if its driver runs without a provisioner", () => {
    const { left, writes } = deleteClaim(keep(byHand), nodeOnly);
    assert.deepEqual(
      [left, writes],
      [{ [VOLUME]: "no provisioner deletes it, so vol-data stays" }, [`delete ${CLAIM}`]],
    );
    const held = { ...byHand, metadata: { ...byHand.metadata, finalizers: [PROVISIONER] } };
    assert.deepEqual(deleteClaim(held, nodeOnly).members, [VOLUME, CLAIM]);
  });
});

describe("a driver's volume with no claim", () => {
  const unbound = withSpec(byHand, { claimRef: undefined });

  test("is left, or awaited if someone has deleted it", () => {
    assert.deepEqual(planOf(guard, CONSENT, unbound).left, { [VOLUME]: "it has no claim, so vol-data stays" });
    const { members, plan } = planOf(guard, CONSENT, terminating(unbound));
    assert.deepEqual([members, plan.groups[0].root.reason], [[VOLUME], "is terminating"]);
  });

  test("is passed by if its claim was in another tenant's namespace", () => {
    const { members, plan } = planOf(guard, bounded, volume);
    assert.deepEqual([members, plan.ignored], [[], 1]);
  });
});

describe("an attachment", () => {
  const spec = { attacher: DRIVER, nodeName: "node-1", source: { persistentVolumeName: "pv-data" } };
  const attachment = manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "attached" }, { spec });
  const reader = kit.pod({
    name: "reader",
    namespace: "shop",
    volumes: [claimVolume("data")],
    podSpec: { nodeName: "node-1" },
  });
  const all = [data, volume, attachment, reader];

  test("is awaited with its volume, unless a pod that stays needs it", () => {
    assert.ok(deleteClaim(volume, attachment).members.includes(idOf(attachment)));
    assert.ok(planOf(guard, { dependents: "delete", volumes: "keep" }, all).members.includes(idOf(attachment)));
    assert.deepEqual(planOf(guard, { dependents: "keep", volumes: "keep" }, all).members, []);
  });

  test("of a target is awaited outside the policy's namespaces too, and another tenant's is not", () => {
    const { members } = planOf(declared(data, reader), bounded, all);
    assert.deepEqual(members, [VOLUME, CLAIM, idOf(reader), idOf(attachment)]);
    const passed = planOf(guard, bounded, all);
    assert.deepEqual([passed.members, passed.plan.ignored], [[], 4]);
    const rest = worldOf(volume, attachment);
    const read = teardownOf(declared(data, reader), bounded);
    const [, , last] = [worldOf(all), rest, rest].map((world, index) => read(5 + 5 * index, world));
    assert.deepEqual(last.round.plan.groups.map(({ root }) => root.object.uid).sort(), [VOLUME, idOf(attachment)]);
  });
});

describe("a VolumeSnapshotContent whose snapshot is gone", () => {
  const snapshot = kit.snapshot({ name: "nightly", namespace: "shop", claim: "data", snapshotClass: "disk" });
  const volumeSnapshotRef = { namespace: "shop", name: "nightly", uid: idOf(snapshot) };
  const fields = {
    spec: { driver: DRIVER, deletionPolicy: "Delete", volumeSnapshotRef },
    status: { snapshotHandle: "snap-1" },
  };
  const content = manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: "content" }, fields);
  const CONTENT = idOf(content);

  test("is marked for its driver and then deleted, with consent", () => {
    const marked = annotated(content, "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted", "yes");
    const rounds = plansOf(guard, { volumes: "delete" }, worldOf(content), worldOf(marked));
    assert.deepEqual(
      rounds.map(({ writes }) => writes),
      [[`mark-content ${CONTENT}`], [`delete ${CONTENT}`]],
    );
    assert.deepEqual(
      planOf(guard, { volumes: "delete" }, content, keep(reborn(snapshot))).members.includes(CONTENT),
      true,
    );
  });

  test('is refused without consent, and left under volumes "keep" or with policy Retain', () => {
    const { refusals, writes } = planOf(guard, { dependents: "delete" }, content);
    assert.deepEqual([refusals, writes], [[`data: ${CONTENT}`], []]);
    assert.match(
      planOf(guard, { volumes: "keep" }, content).left[CONTENT],
      /nightly, which is gone, but volumes is "keep"/,
    );
    const retained = planOf(guard, CONSENT, withSpec(content, { deletionPolicy: "Retain" }));
    assert.deepEqual([retained.writes, retained.left], [[], { [CONTENT]: "its policy is Retain, so snap-1 stays" }]);
  });

  test("is covered by the manifests that declare it or its snapshot, but not by somebody else's deletion", () => {
    const after = (target) =>
      plansOf(target, {}, worldOf(snapshot, content), worldOf(content), worldOf(content)).at(-1);
    assert.deepEqual(after(declared(snapshot)).writes, [`mark-content ${CONTENT}`]);
    assert.deepEqual(planOf(declared(content), {}, content).writes, [`mark-content ${CONTENT}`]);
    for (const target of [guard, named(snapshot), declared(namespace("shop"))]) {
      const worlds = [[snapshot, content], [content], [content]].map((objects) => worldOf(namespace("shop"), objects));
      const { writes, refusals } = plansOf(target, {}, ...worlds).at(-1);
      assert.deepEqual([writes, refusals], [[], [`data: ${CONTENT}`]]);
    }
  });
});
