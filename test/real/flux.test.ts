import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { assertAlive, assertGone } from "../cluster/engine";
import * as kit from "../rig";
import { claim, deployment, namespace, statefulSet, until, useRig } from "../rig";
import type { Flux, KubeObject, RealCsiDriver } from "../rig";
import { commands, diskOf, heldFor, mounted } from "./commands";

const rig = useRig();
const { teardown, kubectl, kubectlHangs } = commands(rig);
const EVERYTHING = "--dependents delete --volumes delete";
let flux: Flux;
let driver: RealCsiDriver;

async function deploy(name: string, objects: KubeObject[], spec = {}) {
  const app = flux.app({ name, objects, spec });
  await rig.api.apply(namespace(name), app.manifests);
  await app.applied();
  return { ...app, target: `kustomization/${name} -n flux-system` };
}

/** The mounted disk of a StatefulSet's only replica. */
async function diskOfSet({ metadata: { name, namespace } }: KubeObject) {
  const data = kit.ref("v1", "PersistentVolumeClaim", `data-${name}-0`, namespace);
  const { id } = await diskOf(rig, data);
  await mounted(rig, id);
  return { data, id };
}

/** A Kustomization that lists one Deployment that Flux will prune, and three objects that it will spare. */
async function partlySpared(home: string, stopMs: number) {
  const here = { namespace: home, storageClass: driver.storageClass };
  const pruned = deployment({ name: "pruned", ...here, stopMs });
  const disabled = statefulSet({ name: "disabled", ...here });
  const [ignored, moved] = ["ignored", "moved"].map((name) => claim({ name, ...here }));
  const app = await deploy(home, [pruned, disabled, ignored, moved], { interval: "1h" });
  const mark = (object: KubeObject, field: string, key: string, value: string) =>
    rig.api.patch(object, { metadata: { [field]: { [`kustomize.toolkit.fluxcd.io/${key}`]: value } } });
  const reader = kit.pod({ name: "reader", ...here, volumes: ["ignored", "moved"].map(kit.claimVolume) });
  const spared = [
    await mark(disabled, "annotations", "reconcile", "disabled"),
    await mark(ignored, "annotations", "ssa", "Ignore"),
    await mark(moved, "labels", "name", "another"),
    await rig.api.create(reader),
    (await diskOfSet(disabled)).data,
  ];
  const pods = () => rig.api.list("v1", "Pod", { namespace: home, labelSelector: "app=pruned" });
  await until(async () => (await pods())[0]?.status.phase === "Running");
  return { ...app, spared, pods };
}

/** A tenant's account, its rights in a second namespace, and a Kustomization that deploys there with that account. */
async function tenant(name: string) {
  const web = deployment({ name: "web", namespace: `${name}-apps` });
  const account = kit.serviceAccount({ name, namespace: name });
  const subject = { kind: "ServiceAccount", name, namespace: name };
  const rights = kit.grant({ name, namespace: `${name}-apps` }, [kit.rule("*", "*", "*")], subject);
  const app = flux.app({ name, namespace: name, objects: [web], spec: { serviceAccountName: name } });
  const objects = [account, ...rights, ...app.manifests];
  await rig.api.apply(namespace(name), namespace(`${name}-apps`), objects);
  await app.applied();
  return { ...app, web, account, objects, target: `kustomization/${name} -n ${name}` };
}

describe("the real kustomize-controller", () => {
  before(async () => {
    [flux, driver] = await Promise.all([
      rig.install(await rig.real.flux()),
      rig.install(await rig.real.csiDriver({ name: "disk.example.com", namespace: "storage" })),
    ]);
  });

  describe("with its apps", { concurrency: true }, () => {
    test("control: Flux spares three kinds of object, and kubectl returns before the rest has stopped", async () => {
      const { target, spared, pods } = await partlySpared("plain", 0);
      const slow = await rig.api.patch((await pods())[0], { metadata: { finalizers: ["example.com/slow"] } });
      await kubectl(`delete ${target}`);
      assert.equal((await pods()).length, 1);
      await rig.api.patch(slow, { metadata: { finalizers: null } });
      await assertAlive(rig, spared);
    });

    test("what Flux spares is neither deleted nor waited for, and nor are its users and disks", async () => {
      const { target, spared, pods } = await partlySpared("sparing", 2000);
      await teardown("done", `${target} ${EVERYTHING}`);
      assert.deepEqual(await pods(), []);
      await assertAlive(rig, spared);
    });

    test("a StatefulSet that Flux would put back is refused untouched, where kubectl trades its disk for a new one", async () => {
      const db = statefulSet({ name: "db", namespace: "healing", storageClass: driver.storageClass });
      await deploy("healing", [db], { interval: "2s" });
      const { data, id } = await diskOfSet(db);
      const live = [await rig.api.get(db), await rig.api.get(data)];

      const { findings } = await teardown("refused", `statefulset/db -n healing ${EVERYTHING}`);
      assert.match(JSON.stringify(findings), /Kustomization/);
      await assertAlive(rig, live);

      await kubectl("delete --wait=false", [data, db]);
      await until(() => heldFor(rig, id).length === 0);
      assert.notEqual((await diskOfSet(db)).id, id);
    });

    test("control: kubectl deletes a tenant's account first and exits 0, so Flux prunes nothing", async () => {
      const { objects, web } = await tenant("hasty");
      await kubectl("delete", objects);
      await assertAlive(rig, web);
    });

    test("a tenant's account and rights outlive its Kustomization, so Flux prunes", async () => {
      const { objects, web } = await tenant("flat");
      await teardown("done", "", objects);
      await assertGone(rig, web, objects);
    });

    test("so they do when the tenant's namespace is the target", async () => {
      const { web } = await tenant("housed");
      await teardown("done", "namespace/housed");
      await assertGone(rig, web);
    });

    test("a tenant's account is not deleted while its Kustomization stays, by name or with a dependent", async () => {
      const { account, kustomization } = await tenant("staying");
      const finalizers = ["example.com/team"];
      const [team] = await rig.api.apply(kit.configMap({ name: "team", namespace: "staying", finalizers }));
      await rig.api.patch(account, { metadata: { ownerReferences: [kit.ownedBy(team)] } });
      for (const target of ["serviceaccount/staying -n staying", `--finalizer ${finalizers[0]}`]) {
        const { findings } = await teardown("refused", `${target} ${EVERYTHING}`);
        assert.match(JSON.stringify(findings), /needs the ServiceAccount that it prunes with/);
      }
      await assertAlive(rig, team, account, kustomization);
    });

    test("a Kustomization whose account is gone is refused, since Flux would prune nothing", async () => {
      const { account, kustomization, target, web } = await tenant("orphaned");
      await rig.api.delete(account);
      const { findings } = await teardown("refused", target);
      assert.match(JSON.stringify(findings), /account/i);
      await assertAlive(rig, kustomization, web);
    });

    test("a suspended Kustomization is refused, where kubectl exits 0 and leaves its Deployment", async () => {
      const { kustomization, target, web } = await tenant("paused");
      await rig.api.patch(kustomization, { spec: { suspend: true } });
      const { findings } = await teardown("refused", target);
      assert.match(JSON.stringify(findings), /suspend/);
      await assertAlive(rig, kustomization);

      await kubectl(`delete ${target}`);
      await assertAlive(rig, web);
    });

    test("a Kustomization that holds a driver and its users is refused, where kubectl exits 0 and leaks", async () => {
      // The garbage collector may reach the user's pod before the driver's, so the unmount must outlast the driver.
      const own = await rig.real.csiDriver({ name: "together.example.com", namespace: "together", unmountMs: 600_000 });
      const db = statefulSet({ name: "db", namespace: "together", storageClass: own.storageClass });
      const { target, kustomization } = await deploy("together", [...own.manifests, db]);
      const { data, id } = await diskOfSet(db);

      const { findings } = await teardown("refused", `${target} ${EVERYTHING}`);
      assert.match(JSON.stringify(findings), /together[.-]example[.-]com/);
      await assertAlive(rig, kustomization, db, data);

      await kubectl(`delete ${target}`);
      await until(() => !own.running());
      assert.deepEqual(heldFor(rig, id), ["attachment", "disk", "mount", "staged"]);
    });
  });

  // This one is last because its control ends Flux.
  test("the bootstrap Kustomization is refused, where kubectl has Flux prune itself and hangs", async () => {
    const bootstrap = flux.app({ name: "flux-system", objects: [] });
    bootstrap.push([namespace("flux-system"), ...flux.manifests, ...bootstrap.manifests]);
    await rig.api.apply(bootstrap.manifests);
    await bootstrap.applied();
    const target = "kustomization/flux-system -n flux-system";

    const { findings } = await teardown("refused", `${target} ${EVERYTHING}`);
    assert.match(JSON.stringify(findings), /kustomize-controller/);
    await assertAlive(rig, flux.manifests, bootstrap.manifests);

    await kubectlHangs(`delete ${target}`);
    await until(() => !flux.running());
    assert.ok(await rig.api.exists(bootstrap.kustomization));
  });
});
