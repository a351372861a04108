import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import * as kit from "../rig";
import { claim, configMap, crd, manifest, namespace, rule, until, useRig, type KubeObject } from "../rig";
import * as gitOps from "../support/gitops-objects";
import { assertAlive, assertGone, assertResult, named, refsOf, runEngine, writesOf, type RunOptions } from "./engine";
import { boundVolume, DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();
const KEEP = { "helm.sh/resource-policy": "keep" };

/** Creates a GitOps parent with the status that its controller would write. */
async function applyParent({ status, ...parent }: KubeObject): Promise<KubeObject> {
  await rig.api.apply({ ...parent, metadata: { ...parent.metadata, managedFields: undefined } });
  return rig.api.patch(parent, { status }, "status");
}

/** Plays the parent's controller: once the parent is terminating, it deletes these objects and lets the parent go. */
async function finalize(parent: KubeObject, pruned: KubeObject[], check?: () => Promise<void>) {
  await until(async () => (await rig.api.get(parent))?.metadata.deletionTimestamp);
  for (const object of pruned) await rig.api.delete(object);
  await check?.();
  await rig.api.patch(parent, { metadata: { finalizers: null } });
}

async function assertRefused(code, access, target, options: RunOptions = {}) {
  const run = await runEngine(access, target, { ...options, skipsPatience: true });
  assertResult(run, "refused", code);
  assert.equal(run.written, 0);
  return run;
}

describe("data", { concurrency: true }, () => {
  before(() => rig.api.apply(kit.snapshotCrds()));

  test("a driver's own record of a disk is refused under keep, and otherwise outlives the claim and the disk", async () => {
    const { driver, here } = await driverScene(rig, "stored");
    const group = "disks.csi.example.com";
    const [, data] = await rig.api.apply(crd({ group, kind: "Disk" }), claim({ name: "data", ...here }));
    const volume = await boundVolume(rig, data);
    const [disk] = await rig.api.apply(
      manifest(`${group}/v1`, "Disk", { name: volume.spec.csi.volumeHandle, ...here }),
    );

    const refused = await assertRefused("data", rig, named(disk), { dependents: "delete", volumes: "keep" });
    assert.match(refused.message, /holds the data of PersistentVolumeClaim stored\/data/);

    const disksAtDelete: number[] = [];
    const proxy = await rig.proxy({
      hook: ({ method, path }) => {
        if (method === "DELETE" && path.includes(group)) disksAtDelete.push(driver.entries("disk").length);
      },
    });
    assertResult(await runEngine(proxy, named(disk), DELETE_ALL), "done");
    assert.deepEqual(disksAtDelete, [0]);
    await assertGone(rig, disk, data, volume);
  });

  test("the claims that a database's finalizer deletes need consent, and are then left to that finalizer", async () => {
    const here = { namespace: "database" };
    const metadata = { name: "db", ...here, finalizers: ["db.example.com/delete-pvc"] };
    await rig.api.apply(namespace("database"), crd({ group: "db.example.com", kind: "Database" }));
    const [database] = await rig.api.apply(manifest("db.example.com/v1", "Database", metadata));
    const ownerReferences = [kit.ownedBy(database)];
    const [, data] = await rig.api.apply(
      kit.statefulSet({ name: "db", ...here, replicas: 0, storageClass: "none", ownerReferences }),
      claim({ name: "data-db-0", ...here, storageClass: "none", labels: { app: "db" } }),
    );
    await assertRefused("data", rig, named(database), { dependents: "delete", volumes: "keep" });

    const proxy = await rig.proxy();
    const [run] = await Promise.all([runEngine(proxy, named(database), DELETE_ALL), finalize(database, [data])]);
    assertResult(run, "done");
    assert.doesNotMatch(writesOf(proxy).join(), /persistentvolumeclaims/);
    await assertGone(rig, database, data);
  });

  test("a kept child whose list fails for a while still protects its owner", async () => {
    const [, owner] = await rig.api.apply(namespace("flaky"), configMap({ name: "owner", namespace: "flaky" }));
    const ownerReferences = [kit.ownedBy(owner)];
    const [kept] = await rig.api.apply(
      kit.secret({ name: "key", namespace: "flaky", annotations: KEEP, ownerReferences }),
    );
    const proxy = await rig.proxy({ hook: ({ path }) => (path.endsWith("/secrets") ? { status: 500 } : undefined) });
    // The list works again once the run has made a decision without it.
    const onEvent = ({ type }) => type === "progress" && (proxy.hook = undefined);
    const run = await runEngine(proxy, named(owner), { onEvent, skipsBackoff: true });
    assert.ok(proxy.requests.some(({ status }) => status === 500));
    assertResult(run, "refused", "kept");
    assert.equal(run.written, 0);
    await assertAlive(rig, owner, kept);
  });

  test("a snapshot content whose snapshot is gone is deleted only with consent, and its snapshot does not leak", async () => {
    const { driver, here, drain } = await driverScene(rig, "orphan", { snapshots: true });
    const spec = {
      driver: driver.options.name,
      deletionPolicy: "Delete",
      volumeSnapshotRef: { ...here, name: "gone", uid: "3f1c9a52-0000-4000-8000-000000000000" },
    };
    const [content] = await rig.api.apply(
      manifest(kit.SNAPSHOT_API, "VolumeSnapshotContent", { name: "orphan" }, { spec }),
    );
    await until(() => driver.entries().length === 1);

    assertResult(await drain({ volumes: "keep" }), "done");
    await assertAlive(rig, content);
    assertResult(await drain({ volumes: "delete" }), "done");
    await assertGone(rig, content);
    assert.deepEqual(driver.entries(), []);
  });
});

describe("GitOps", { concurrency: true }, () => {
  before(() =>
    rig.api.apply(
      crd({ group: gitOps.KUSTOMIZE, kind: "Kustomization" }),
      crd({ group: "argoproj.io", kind: "Application", version: "v1alpha1" }),
    ),
  );

  test("an Application's CRD is left with its instances, and only the Application gets a DELETE", async () => {
    const here = { namespace: "argo" };
    const definition = crd({ group: "spared.example.com", kind: "Widget" });
    const settings = configMap({ name: "settings", ...here });
    const instance = manifest("spared.example.com/v1", "Widget", { name: "w", ...here });
    await rig.api.apply(namespace("argo"), definition, settings, instance);
    const parent = await applyParent(gitOps.application([definition, settings], here));

    const proxy = await rig.proxy();
    const [run] = await Promise.all([runEngine(proxy, named(parent), DELETE_ALL), finalize(parent, [settings])]);
    assertResult(run, "done");
    assert.deepEqual(writesOf(proxy), ["DELETE applications/apps Background"]);
    assert.match(run.warnings, /widgets\.spared\.example\.com.*does not prune it/);
    await assertAlive(rig, definition, instance);
  });

  test("a StatefulSet that Flux would put back is not deleted once", async () => {
    const { driver, here, mount } = await driverScene(rig, "healed");
    const [db] = await mount(1, kit.statefulSet({ name: "db", ...here }));
    await applyParent(gitOps.kustomization([db], here));
    const run = await assertRefused("came-back", rig, { served: { drivers: [driver.options.name] } }, DELETE_ALL);
    assert.match(run.message, /Kustomization healed\/apps manages it/);
  });

  test("a tenant's account and rights outlive its Kustomization, which is refused while it is suspended", async () => {
    const here = { namespace: "tenant" };
    const subject = { kind: "ServiceAccount", name: "tenant", ...here };
    const access = [
      kit.serviceAccount(subject),
      ...kit.grant({ name: "tenant", ...here }, [rule("*", "*", "*")], subject),
    ];
    const settings = configMap({ name: "settings", ...here });
    await rig.api.apply(namespace("tenant"), access, settings);
    const parent = await applyParent(
      gitOps.kustomization([settings], { ...here, spec: { serviceAccountName: "tenant", suspend: true } }),
    );
    const target = { objects: refsOf(access, parent), declared: true };
    await assertRefused("dead-end", rig, target);

    await rig.api.patch(parent, { spec: { suspend: false } });
    const [run] = await Promise.all([
      runEngine(rig, target),
      finalize(parent, [settings], () => assertAlive(rig, access)),
    ]);
    assertResult(run, "done");
    await assertGone(rig, parent, settings, access);
  });
});

// An APIService that is down holds every namespace, so no other test runs beside this one.
test("a namespace that an unavailable APIService would hold is refused with its contents in place", async () => {
  const service = { namespace: "default", name: "uninstalled" };
  const spec = {
    group: "metrics.k8s.io",
    version: "v1beta1",
    groupPriorityMinimum: 100,
    versionPriority: 100,
    service,
  };
  const [apiService, space, content] = await rig.api.apply(
    manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1beta1.metrics.k8s.io" }, { spec }),
    namespace("held"),
    configMap({ name: "settings", namespace: "held" }),
  );
  await until(async () => (await rig.api.get(apiService))!.status?.conditions?.[0]?.status === "False");
  await assertRefused("api-service-down", rig, named(space), DELETE_ALL);
  await assertAlive(rig, space, content);
});
