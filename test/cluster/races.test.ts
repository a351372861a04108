import fc from "fast-check";
import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import {
  checkout,
  claim,
  configMap,
  deployment,
  ephemeralVolume,
  inlineVolume,
  manifest,
  namespace,
  ownedBy,
  pod,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine } from "./engine";
import { boundVolume, DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();
const SEED = Number(process.env.FAULT_SEED ?? 1);

/** A proxy that changes the cluster just before the first matching DELETE reaches it. */
async function beforeDelete<T>(pattern: RegExp, change: () => Promise<T>) {
  let changed: Promise<T>;
  const proxy = await rig.proxy({
    async hook({ method, path }) {
      if (method === "DELETE" && pattern.test(path)) await (changed ??= change());
    },
  });
  return { proxy, changed: () => changed ?? assert.fail(`No DELETE matched ${pattern}`) };
}

/** Makes ConfigMaps in a new namespace. */
async function maker(name: string) {
  await rig.api.apply(namespace(name));
  return async (own: string, owners = [], metadata = {}) => {
    const ownerReferences = owners.map((owner) => ownedBy(owner));
    return (await rig.api.apply(configMap({ name: own, namespace: name, ownerReferences, ...metadata })))[0];
  };
}

describe("a cluster that changes during a teardown", { concurrency: 6 }, () => {
  test("[main] an object that is replaced under its name survives, with its children", async () => {
    const make = await maker("replaced");
    const old = await make("app");
    const { proxy, changed } = await beforeDelete(/\/app$/, async () => {
      await rig.api.delete(old);
      const fresh = await make("app");
      return [fresh, await make("child", [fresh])];
    });
    assertResult(await runEngine(proxy, named(old)), "done");
    await assertAlive(rig, await changed());
  });

  test("a claim that is made anew under its name survives the wait for the old disk", async () => {
    const { driver, here } = await driverScene(rig, "reborn", { deleteMs: Infinity });
    const [old] = await rig.api.apply(claim({ name: "data", ...here }));
    const volume = await boundVolume(rig, old);
    const running = runEngine(rig, named(old), { volumes: "delete" });
    await rig.api.gone(old);
    const fresh = await rig.api.apply(claim({ name: "data", ...here }));
    await boundVolume(rig, fresh[0]);
    driver.options.deleteMs = 0;
    assertResult(await running, "done");
    await assertGone(rig, volume);
    await assertAlive(rig, fresh);
    assert.equal(driver.entries("disk").length, 1);
  });

  test("a child that is made after the plan is waited for", async () => {
    const make = await maker("late-child");
    const owner = await make("owner");
    const { proxy, changed } = await beforeDelete(/\/owner$/, async () => {
      const ownerReferences = [ownedBy(owner, false)];
      const late = await rig.api.create(pod({ name: "late", namespace: "late-child", stopMs: 3000, ownerReferences }));
      await until(async () => (await rig.api.get(late)).status.phase === "Running");
      return late;
    });
    assertResult(await runEngine(proxy, named(owner)), "done");
    await assertGone(rig, owner, await changed());
  });

  test("a user that appears meanwhile is drained too", async () => {
    const { here, mount, drain, assertDrained } = await driverScene(rig, "late-user");
    await mount(1, statefulSet({ name: "db", ...here }));
    const { proxy, changed } = await beforeDelete(/\/data-db-0$/, async () => {
      const late = await rig.api.apply(namespace("later"), statefulSet({ ...here, name: "late", namespace: "later" }));
      await boundVolume(rig, claim({ ...here, name: "data-late-0", namespace: "later" }));
      return late[1];
    });
    assertResult(await drain(DELETE_ALL, proxy), "done");
    await assertDrained();
    await assertGone(rig, await changed());
  });

  test("a user that appears meanwhile, and may not be deleted, keeps its driver", async () => {
    const { driver, here, mount } = await driverScene(rig, "intruder");
    const users = await mount(1, statefulSet({ name: "db", ...here }));
    const { proxy, changed } = await beforeDelete(/\/data-db-0$/, () =>
      rig.api.apply(pod({ name: "late", ...here, volumes: [inlineVolume(driver.options.name)] })),
    );
    const run = await runEngine(proxy, named(driver.manifests, users), { volumes: "delete" });
    assertResult(run, "refused", "in-use");
    assert.match(run.message, /intruder\/late/);
    await assertAlive(rig, await changed());
    assert.ok(driver.running());
  });

  test("a keep marker that is added while an object waits its turn is respected", async () => {
    const { here, mount, drain, claims } = await driverScene(rig, "late-marker");
    await mount(1, statefulSet({ name: "db", ...here, stopMs: 3000 }));
    const [data] = await claims();
    const { proxy, changed } = await beforeDelete(/\/statefulsets\/db$/, () =>
      rig.api.patch(data, { metadata: { annotations: { "helm.sh/resource-policy": "keep" } } }),
    );
    assertResult(await drain(DELETE_ALL, proxy), "refused", "kept");
    await assertAlive(rig, await changed());
  });

  test("a child with a second, living owner survives, and goes when both owners do", async () => {
    const make = await maker("shared");
    const [first, second, third] = [await make("first"), await make("second"), await make("third")];
    const child = await make("child", [first, second, third]);
    const leaf = await make("leaf", [child]);
    const own = await make("own", [first]);
    assertResult(await runEngine(rig, named(first)), "done");
    await assertGone(rig, first, own);
    await assertAlive(rig, second, child, leaf);
    assertResult(await runEngine(rig, named(second, third)), "done");
    await assertGone(rig, child, leaf);
  });

  test("a child that gains a second owner after the plan survives", async () => {
    const make = await maker("adopted");
    const [owner, adopter] = [await make("owner"), await make("adopter")];
    await make("child", [owner]);
    const { proxy, changed } = await beforeDelete(/\/owner$/, () => make("child", [owner, adopter]));
    assertResult(await runEngine(proxy, named(owner)), "done");
    await assertAlive(rig, adopter, await changed());
  });

  test("children survive when the orphan finalizer is added after the plan", async () => {
    const make = await maker("late-orphan");
    const owner = await make("owner");
    const child = await make("child", [owner]);
    const { proxy, changed } = await beforeDelete(/\/owner$/, () => make("owner", [], { finalizers: ["orphan"] }));
    assertResult(await runEngine(proxy, named(owner)), "done");
    await assertGone(rig, await changed());
    await assertAlive(rig, child);
  });

  test("a cluster-scoped object that names a namespaced owner stays, as the collector would leave it", async () => {
    const owner = await (await maker("invalid"))("owner");
    const metadata = { name: "invalid", ownerReferences: [ownedBy(owner, false)] };
    const role = await rig.api.apply(manifest("rbac.authorization.k8s.io/v1", "ClusterRole", metadata));
    assertResult(await runEngine(rig, named(owner)), "done");
    await assertAlive(rig, role);
  });

  test("a child stays while its second owner is being finalized", async () => {
    const make = await maker("finalizing");
    const [first, second] = [await make("first"), await make("second", [], { finalizers: ["example.com/slow"] })];
    const child = await make("child", [first, second]);
    await rig.api.delete(second);
    assertResult(await runEngine(rig, named(first)), "done");
    await assertAlive(rig, child);
  });

  test("a child stays when its second owner is of a kind that is not served", async () => {
    const make = await maker("unknown");
    const owner = await make("owner");
    const stranger = { apiVersion: "example.com/v1", kind: "Absent", metadata: { name: "a", uid: "0a1b2c" } };
    const child = await make("child", [owner, stranger]);
    assertResult(await runEngine(rig, named(owner)), "done");
    await assertAlive(rig, child);
  });

  for (const propagation of ["auto", "foreground"] as const) {
    test(`owner cycles end under ${propagation}`, async () => {
      const make = await maker(`cycle-${propagation}`);
      const [a, selfish, bystander] = [await make("a"), await make("selfish"), await make("bystander")];
      const b = await make("b", [a]);
      const c = await make("c", [b]);
      await make("a", [c]);
      await make("selfish", [selfish]);
      assertResult(await runEngine(rig, named(a, selfish), { propagation }), "done");
      await assertGone(rig, a, b, c, selfish);
      await assertAlive(rig, bystander);
    });
  }

  test("a climb through an owner cycle ends", async () => {
    const { driver, here, mount, drain, assertDrained } = await driverScene(rig, "climb");
    const make = await maker("climb");
    const a = await make("a");
    const b = await make("b", [a]);
    await make("a", [b]);
    const volumes = [inlineVolume(driver.options.name)];
    await mount(1, pod({ name: "user", ...here, volumes, ownerReferences: [{ ...ownedBy(b), controller: true }] }));
    assertResult(await drain({ dependents: "delete" }), "done");
    await assertDrained();
  });

  async function busyDriver(name: string) {
    const scene = await driverScene(rig, name, { deleteMs: 500 });
    const { driver, here } = scene;
    const users = await scene.mount(
      5,
      statefulSet({ name: "db", ...here, replicas: 2 }),
      deployment({ name: "web", ...here, replicas: 2, volumes: [inlineVolume(driver.options.name)] }),
      deployment({ name: "cache", ...here, volumes: [ephemeralVolume(driver.storageClass)] }),
    );
    return { ...scene, users };
  }

  test("two drains of one driver at once both return only when it is drained", async () => {
    const { drain, users, assertDrained } = await busyDriver("twice");
    const run = async () => {
      assertResult(await drain(DELETE_ALL), "done");
      await assertDrained();
      await assertGone(rig, users);
    };
    await Promise.all([run(), run()]);
  });

  test("a drain that is killed at seeded points, and run again, leaves an empty ledger", async () => {
    const { driver, users, assertDrained } = await busyDriver("killed");
    const proxy = await rig.proxy();
    const flags = ["--csi-driver", driver.options.name, "--dependents=delete", "--volumes=delete", "--yes"];
    const args = [path.join(checkout, "dist/provider/cli/main.js"), "delete", ...flags];
    const start = () => rig.run(process.execPath, args, { env: { KUBECONFIG: proxy.kubeconfigPath } });
    for (const point of fc.sample(fc.noBias(fc.integer({ min: 1, max: 2 })), { seed: SEED, numRuns: 2 })) {
      const command = start();
      let writes = 0;
      // That write still reaches the cluster, and those behind it do not.
      proxy.hook = ({ method }) => {
        if (method !== "GET" && ++writes === point) command.kill("SIGKILL");
        return writes > point ? "reset" : undefined;
      };
      const { signal, output } = await command;
      assert.equal(signal, "SIGKILL", output);
    }
    proxy.hook = undefined;
    const { code, output } = await start();
    assert.equal(code, 0, `seed ${SEED}: ${output}`);
    await assertDrained();
    await assertGone(rig, users);
  });
});
