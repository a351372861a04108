import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  claim,
  claimSpec,
  claimVolume,
  configMap,
  deployment,
  inlineVolume,
  manifest,
  ownedBy,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine, writesOf } from "./engine";
import { boundVolume, DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();

describe("what lies next to a volume", { concurrency: 6 }, () => {
  test("a claim whose provisioning has failed goes, with a warning", async () => {
    const { driver, here, drain } = await driverScene(rig, "never", { provisionMs: 600_000 });
    const [data] = await rig.api.apply(claim({ name: "data", ...here }));
    await until(() => driver.entries("disk").length === 1);
    const involvedObject = { kind: data.kind, name: "data", namespace: "never", uid: data.metadata.uid };
    const failure = { involvedObject, type: "Warning", reason: "ProvisioningFailed", message: "quota exceeded" };
    await rig.api.create(manifest("v1", "Event", { name: "failure", ...here }, failure));
    const run = await drain({ volumes: "delete", skipsPatience: true });
    assertResult(run, "done");
    assert.match(run.warnings, /never\/data was deleted before it had a volume/);
    await assertGone(rig, data);
  });

  test("a kept workload's claims survive while it has no pod", async () => {
    const { driver, here, mount, drain, claims } = await driverScene(rig, "idle");
    const annotations = { "helm.sh/resource-policy": "keep" };
    const [db] = await mount(1, statefulSet({ name: "db", ...here, annotations }));
    await rig.api.patch(db, { spec: { replicas: 0 } });
    await until(() => driver.entries().length === 1);
    const marked = await claims();
    const first = await drain(DELETE_ALL);
    assert.match(first.message, /idle\/data-db-0/);
    await assertAlive(rig, db, marked);

    const web = deployment({ name: "web", ...here, replicas: 0, volumes: [claimVolume("data")] });
    const [data] = await rig.api.apply(claim({ name: "data", ...here }), web);
    await boundVolume(rig, data);
    assertResult(await drain({ dependents: "keep", volumes: "delete" }), "done");
    await assertAlive(rig, data, marked);
  });

  test("a deleted StatefulSet's claims that lack the selector's labels are named as kept", async () => {
    const { here, mount, drain, claims } = await driverScene(rig, "unlabelled");
    const [db] = await mount(1, statefulSet({ name: "db", ...here, labels: { team: "a" } }));
    const data = await claims();
    const run = await drain({ ...DELETE_ALL, labelSelector: "team=a", outOfScope: "ignore" });
    assertResult(run, "done");
    assert.match(run.warnings, /unlabelled\/data-db-0/);
    await assertGone(rig, db);
    await assertAlive(rig, data);
  });

  for (const propagation of ["foreground", "background"] as const) {
    test(`under ${propagation}, a driver outlives the attachments of claims that are kept`, async () => {
      const { driver, here, mount, claims } = await driverScene(rig, propagation, { unstageMs: 1500, detachMs: 1500 });
      const users = await mount(1, statefulSet({ name: "db", ...here, stopMs: 1500 }));
      const data = await claims();
      assertResult(await runEngine(rig, named(driver.manifests, users), { propagation, volumes: "keep" }), "done");
      assert.deepEqual(
        driver.entries().map(({ kind }) => kind),
        ["disk"],
      );
      await assertGone(rig, driver.manifests);
      await assertAlive(rig, data);
    });
  }

  test("another driver's claim of the same StatefulSet survives a drain", async () => {
    const { here, mount, drain, assertDrained } = await driverScene(rig, "mixed");
    const other = await driverScene(rig, "mixed-other");
    const db = statefulSet({ name: "db", ...here });
    db.spec.volumeClaimTemplates.push({ metadata: { name: "archive" }, spec: claimSpec(other.driver.storageClass) });
    await mount(1, db);
    await until(() => other.driver.entries("mount").length === 1);
    assertResult(await drain(DELETE_ALL), "done");
    await assertDrained();
    await assertAlive(rig, claim({ name: "archive-db-0", ...here }));
  });

  test("the driver survives a drain when one object owns both it and a user", async () => {
    const { driver, mount, drain, assertDrained } = await driverScene(rig, "bundle");
    const home = { namespace: "bundle-system" };
    const [bundle] = await rig.api.apply(configMap({ name: "bundle", ...home }));
    const ownerReferences = [{ ...ownedBy(bundle), controller: true }];
    for (const part of driver.manifests.filter(({ metadata }) => metadata.namespace))
      await rig.api.patch(part, { metadata: { ownerReferences } });
    const volumes = [inlineVolume(driver.options.name)];
    await mount(1, deployment({ name: "dashboard", ...home, volumes, ownerReferences }));
    assertResult(await drain(DELETE_ALL), "done");
    await assertDrained();
    await assertAlive(rig, bundle);
  });

  test("a keep marker on a volume protects the claim that would take it", async () => {
    const { here, drain } = await driverScene(rig, "kept-volume");
    const [data] = await rig.api.apply(claim({ name: "data", ...here }));
    const volume = await boundVolume(rig, data);
    await rig.api.patch(volume, { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } });
    assertResult(await drain(DELETE_ALL), "refused", "kept");
    await assertAlive(rig, data, volume);
  });

  test("a named volume is not deleted from under its claim", async () => {
    const { here, assertDrained } = await driverScene(rig, "by-volume");
    const [data] = await rig.api.apply(claim({ name: "data", ...here }));
    const volume = await boundVolume(rig, data);
    const proxy = await rig.proxy();
    assertResult(await runEngine(proxy, named(volume)), "refused");
    await assertAlive(rig, data, volume);
    assertResult(await runEngine(proxy, named(volume), DELETE_ALL), "done");
    assert.deepEqual(writesOf(proxy), ["DELETE persistentvolumeclaims/data Background"]);
    await assertDrained();
  });

  test("of the volumes that were made by hand, a bound one goes, and spare ones neither go nor hold up a drain", async () => {
    const { driver, here, drain } = await driverScene(rig, "by-hand");
    const byHand = (name, persistentVolumeReclaimPolicy, storageClassName) => {
      const csi = { driver: driver.options.name, volumeHandle: name };
      const spec = { csi, accessModes: ["ReadWriteOnce"], capacity: { storage: "1Gi" }, storageClassName };
      return manifest("v1", "PersistentVolume", { name }, { spec: { ...spec, persistentVolumeReclaimPolicy } });
    };
    const [data, bound, ...spares] = await rig.api.apply(
      claim({ name: "data", ...here, storageClass: "by-hand" }),
      byHand("bound", "Delete", "by-hand"),
      byHand("spare", "Delete", "unasked"),
      byHand("spare-retained", "Retain", "unasked"),
    );
    await boundVolume(rig, data);
    assertResult(await drain(DELETE_ALL), "done");
    await assertGone(rig, data);
    await rig.api.gone(bound);
    await assertAlive(rig, spares);
  });

  test("a StatefulSet's claim that another workload mounts is refused before either is touched", async () => {
    const { here, mount } = await driverScene(rig, "borrowed");
    const [db] = await mount(1, statefulSet({ name: "db", ...here }));
    const backup = await mount(2, deployment({ name: "backup", ...here, volumes: [claimVolume("data-db-0")] }));
    assertResult(await runEngine(rig, named(db), { volumes: "delete", skipsPatience: true }), "refused", "in-use");
    await assertAlive(rig, db, backup, claim({ name: "data-db-0", ...here }));
  });

  test("a StatefulSet that is made anew meanwhile keeps the claims of the old one", async () => {
    const { here, mount, claims } = await driverScene(rig, "redeployed");
    const [old] = await mount(1, statefulSet({ name: "db", ...here }));
    const data = await claims();
    let fresh;
    const proxy = await rig.proxy({
      async hook({ method }) {
        if (method !== "DELETE" || fresh) return;
        await rig.api.delete(old);
        fresh = await rig.api.apply(statefulSet({ name: "db", ...here }));
      },
    });
    assertResult(await runEngine(proxy, named(old), { volumes: "delete" }), "done");
    await assertAlive(rig, fresh, data);
  });

  test("a named StatefulSet goes without its claims by default", async () => {
    const { driver, here, mount, claims } = await driverScene(rig, "plain");
    const [db] = await mount(1, statefulSet({ name: "db", ...here }));
    const data = await claims();
    assertResult(await runEngine(rig, named(db)), "done");
    assert.deepEqual(driver.entries("mount"), []);
    await assertAlive(rig, data);
  });

  test("a second run for a claim that is gone still waits for its disk", async () => {
    const { driver, here, assertDrained } = await driverScene(rig, "again", { deleteMs: 600_000 });
    const [data] = await rig.api.apply(claim({ name: "data", ...here }));
    await boundVolume(rig, data);
    await rig.api.delete(data);
    await rig.api.gone(data);
    const onEvent = ({ waiting }) => waiting?.length > 0 && (driver.options.deleteMs = 0);
    assertResult(await runEngine(rig, named(data), { volumes: "delete", onEvent }), "done");
    await assertDrained();
  });

  test("a second run for a StatefulSet that is gone names the claims that it leaves", async () => {
    const { here, mount, claims } = await driverScene(rig, "resumed");
    const [db] = await mount(1, statefulSet({ name: "db", ...here }));
    const stop = new AbortController();
    const proxy = await rig.proxy({
      hook({ method, path }) {
        if (method !== "DELETE" || !path.includes("persistentvolumeclaims")) return undefined;
        stop.abort();
        return "reset";
      },
    });
    assertResult(await runEngine(proxy, named(db), { volumes: "delete", signal: stop.signal }), "interrupted");
    const run = await runEngine(rig, named(db), { volumes: "delete" });
    assertResult(run, "done");
    assert.match(run.warnings, /data-db-0/);
    assert.equal((await claims()).length, 1);
  });
});
