import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  claim,
  claimVolume,
  deployment,
  ephemeralVolume,
  inlineVolume,
  pod,
  snapshot,
  snapshotCrds,
  statefulSet,
  storageClass,
  until,
  useRig,
} from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine, writesOf } from "./engine";
import { boundVolume, DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();

describe("draining a CSI driver", { concurrency: 6 }, () => {
  test("[main] waits out inline, ephemeral and scaled-down volumes, and spares another driver's", async () => {
    const { driver, here, drain, mount, claims, assertDrained } = await driverScene(rig, "kinds", { deleteMs: 500 });
    const other = await driverScene(rig, "kinds-other");
    const foreign = { ...here, storageClass: other.driver.storageClass };
    const bystanders = await other.mount(
      2,
      statefulSet({ name: "db-1", ...foreign }),
      claim({ name: "data-db-7", labels: { app: "db" }, ...foreign }),
      pod({ name: "foreign", ...foreign, volumes: [inlineVolume(other.driver.options.name)] }),
    );
    const users = await mount(
      4,
      statefulSet({ name: "db", ...here, replicas: 2 }),
      deployment({ name: "inline", ...here, volumes: [inlineVolume(driver.options.name)] }),
      pod({ name: "ephemeral", ...here, volumes: [ephemeralVolume(driver.storageClass)] }),
    );
    await rig.api.patch(users[0], { spec: { replicas: 1 } });
    await until(() => driver.entries("mount").length === 3 && other.driver.entries("disk").length === 2);
    const foreignLedger = other.driver.entries();
    const proxy = await rig.proxy();

    const run = await drain(DELETE_ALL, proxy);
    assertResult(run, "done");
    await assertDrained();
    await assertGone(rig, users);
    await assertAlive(rig, bystanders);
    assert.deepEqual(other.driver.entries(), foreignLedger);
    assert.deepEqual((await claims()).map(({ metadata }) => metadata.name).sort(), ["data-db-1-0", "data-db-7"]);
    assert.doesNotMatch(writesOf(proxy).join("\n"), /persistentvolumes\/|volumeattachments\//);
    assert.equal(run.plan.disks.length, 3);
  });

  test("by default deletes nothing, and waits for all that is on its way out", async () => {
    const { driver, here, drain, mount, assertDrained } = await driverScene(rig, "leaving", { deleteMs: 500 });
    const users = await mount(
      3,
      claim({ name: "data", ...here }),
      deployment({ name: "web", ...here, volumes: [claimVolume("data")], stopMs: 2000 }),
      pod({ name: "inline", ...here, volumes: [inlineVolume(driver.options.name)], stopMs: 2000 }),
      pod({ name: "ephemeral", ...here, volumes: [ephemeralVolume(driver.storageClass)], stopMs: 2000 }),
    );
    for (const user of users) await rig.api.delete(user, { propagationPolicy: "Background" });
    const proxy = await rig.proxy();

    assertResult(await drain({}, proxy), "done");
    await assertDrained();
    assert.deepEqual(writesOf(proxy), []);
  });

  test("deletes a generic ephemeral claim with its pod, without consent to lose data", async () => {
    const { driver, here, drain, mount, assertDrained } = await driverScene(rig, "ephemeral", { deleteMs: 500 });
    await mount(1, deployment({ name: "web", ...here, volumes: [ephemeralVolume(driver.storageClass)] }));
    assertResult(await drain({ dependents: "delete" }), "done");
    await assertDrained();
  });

  test("deletes a StatefulSet's claims, scaled-down ones too, and none with a similar name", async () => {
    const { driver, here, mount, claims } = await driverScene(rig, "similar", { deleteMs: 500 });
    const lookalikes = [
      claim({ name: "data-db-5", ...here }),
      claim({ name: "data-db-01", labels: { app: "db" }, ...here }),
      claim({ name: "data-db-backup", labels: { app: "db" }, ...here }),
    ];
    const [db, ...bystanders] = await mount(
      3,
      statefulSet({ name: "db", ...here, replicas: 2 }),
      statefulSet({ name: "db-1", ...here }),
      ...lookalikes,
    );
    await rig.api.patch(db, { spec: { replicas: 1 } });
    await until(() => driver.entries("mount").length === 2 && driver.entries("disk").length === 6);

    assertResult(await runEngine(rig, named(db), { volumes: "delete" }), "done");
    assert.equal(driver.entries("disk").length, 4);
    await assertAlive(rig, bystanders);
    const left = (await claims()).map(({ metadata }) => metadata.name).sort();
    assert.deepEqual(left, ["data-db-01", "data-db-1-0", "data-db-5", "data-db-backup"]);
  });

  test("takes snapshots for data, and waits until the driver has deleted them", async () => {
    await rig.api.apply(snapshotCrds());
    const { driver, here, drain, assertDrained } = await driverScene(rig, "snaps", { snapshots: true, deleteMs: 1000 });
    const other = await driverScene(rig, "snaps-other", { snapshots: true });
    const [ours, foreign] = await rig.api.apply(
      snapshot({ name: "ours", ...here, claim: "gone", snapshotClass: driver.snapshotClass }),
      snapshot({ name: "foreign", ...here, claim: "gone", snapshotClass: other.driver.snapshotClass }),
    );
    await until(() => driver.entries("snapshot").length + other.driver.entries("snapshot").length === 2);

    const refused = await drain({ dependents: "delete" });
    assertResult(refused, "refused", "data");
    assert.match(refused.message, /VolumeSnapshot snaps\/ours/);
    await assertAlive(rig, ours);

    assertResult(await drain({ volumes: "delete" }), "done");
    await assertDrained();
    await assertAlive(rig, foreign);
  });

  test("does not leak the disk of a claim that is still being provisioned", async () => {
    const { driver, here, drain, assertDrained } = await driverScene(rig, "pending", { provisionMs: 600_000 });
    const [pending] = await rig.api.apply(claim({ name: "data", ...here }));
    await until(() => driver.entries("disk").length === 1);
    const onEvent = (event) => {
      if (event.waiting?.some(({ reason }) => /being provisioned/.test(reason))) driver.options.provisionMs = 0;
    };
    assertResult(await drain({ volumes: "delete", onEvent }), "done");
    await assertDrained();
    await assertGone(rig, pending);
  });

  test("does not wait for a disk behind a claim that no pod has asked for", async () => {
    const { driver, here, drain, assertDrained } = await driverScene(rig, "unbound");
    const lazy = { name: "unbound", provisioner: driver.options.name, volumeBindingMode: "WaitForFirstConsumer" };
    const [, unbound] = await rig.api.apply(storageClass(lazy), claim({ ...here, name: "a", storageClass: "unbound" }));
    assertResult(await drain({ volumes: "delete" }), "done");
    await assertDrained();
    await assertGone(rig, unbound);
  });

  test("counts in-tree volumes that are migrated to the driver", async () => {
    const scene = await driverScene(rig, "migrated", { name: "ebs.csi.aws.com", deleteMs: 500 });
    const [, db] = await scene.mount(
      1,
      storageClass({ name: "gp2", provisioner: "kubernetes.io/aws-ebs" }),
      statefulSet({ name: "db", ...scene.here, storageClass: "gp2" }),
    );
    const volume = await boundVolume(rig, (await scene.claims())[0]);
    assert.equal(volume.spec.csi, undefined);
    assertResult(await scene.drain(DELETE_ALL), "done");
    await scene.assertDrained();
    await assertGone(rig, db, volume);
  });

  test("reports a Retain volume with its handle, and waits only until it is detached", async () => {
    const { driver, here, drain, mount, claims } = await driverScene(rig, "retained", { detachMs: 1500 });
    await mount(
      1,
      storageClass({ name: "retained", provisioner: driver.options.name, reclaimPolicy: "Retain" }),
      statefulSet({ name: "db", ...here, storageClass: "retained" }),
    );
    const volume = await boundVolume(rig, (await claims())[0]);

    // The second run meets it already Released.
    for (const run of [await drain(DELETE_ALL), await drain()]) {
      assertResult(run, "done");
      assert.deepEqual(run.plan.disks, []);
      assert.ok(run.warnings.includes(volume.spec.csi.volumeHandle), run.warnings);
    }
    assert.deepEqual(
      driver.entries().map(({ kind }) => kind),
      ["disk"],
    );
    await assertAlive(rig, volume);
  });

  test("at the timeout names what is left and why, and the next run resumes", async () => {
    const detachError = "the volume is busy";
    const { driver, here, drain, mount, claims, assertDrained } = await driverScene(rig, "stuck", { detachError });
    await mount(1, statefulSet({ name: "db", ...here }));

    const timeoutWhen = async () => {
      const attachments = await rig.api.list("storage.k8s.io/v1", "VolumeAttachment");
      return attachments.some(({ status }) => status.detachError) && (await claims()).length === 0;
    };
    // The claim is held back for half the timeout while its volume is attached.
    const run = await drain({ ...DELETE_ALL, timeoutWhen, skipsPatience: true });
    assertResult(run, "timeout", "detach-error");
    assert.match(run.message, /VolumeAttachment[^]*the volume is busy/);
    assert.deepEqual(run.left.map(({ kind }) => kind).sort(), ["PersistentVolume", "VolumeAttachment"]);
    assert.ok(driver.running());

    driver.options.detachError = undefined;
    assertResult(await drain(), "done");
    await assertDrained();
  });

  for (const killed of [false, true]) {
    test(`names pod, node and driver at once when the driver ${killed ? "was killed" : "is gone"}`, async () => {
      const name = killed ? "killed" : "gone";
      const { driver, here, drain, mount, assertDrained } = await driverScene(rig, name, { killed });
      const [db] = await mount(1, statefulSet({ name: "db", ...here }));
      for (const object of driver.manifests) await rig.api.delete(object);
      await until(async () => (await rig.api.list("v1", "Pod", { namespace: `${name}-system` })).length === 0);
      await rig.api.delete(db);

      const run = await drain({ ...DELETE_ALL, skipsPatience: true });
      assertResult(run, "blocked", "driver-missing");
      for (const word of [`${name}/db-0`, "node-1", driver.options.name]) assert.match(run.message, RegExp(word));
      assert.equal(driver.entries("mount").length, 1);

      await rig.install(driver);
      assertResult(await drain(DELETE_ALL), "done");
      await assertDrained();
    });
  }

  test("warns of a misspelled driver with the names that exist, and not of an idle one", async () => {
    const { drain } = await driverScene(rig, "spelled");
    const run = await runEngine(rig, { served: { drivers: ["speled.csi.example.com"] } }, DELETE_ALL);
    assertResult(run, "done");
    assert.match(run.warnings, /speled\.csi\.example\.com.*spelled\.csi\.example\.com/);
    assert.equal(run.written, 0);
    assert.equal((await drain()).warnings, "");
  });
});
