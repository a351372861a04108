import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { assertGone } from "../cluster/engine";
import { deployment, namespace, secret, service, until, useRig } from "../rig";
import { commands } from "./commands";

const rig = useRig();
const { teardown, kubectl, kubectlHangs, why } = commands(rig);
let ray: Awaited<ReturnType<typeof rig.real.kubeRay>>;

/** The entries for a cluster's keys in Redis, or for a job that runs. Both have their namespace's name. */
const leaks = (home: string) =>
  ray.entries().filter(({ about }) => about.includes(` ${home}`) || about.includes(`/${home}`));

/** Redis, and a Ray cluster that keeps its state there. */
async function clusterWithRedis(home: string, passwordSecret?: string) {
  const password = passwordSecret && secret({ name: passwordSecret, namespace: home, data: { password: "secret" } });
  const cluster = ray.cluster({ name: home, namespace: home, redis: "redis", passwordSecret });
  const objects = [
    ...(password ? [password] : []),
    deployment({ name: "store", namespace: home }),
    service({ name: "redis", namespace: home, spec: { selector: { app: "store" } } }),
    cluster,
  ];
  await rig.api.apply(namespace(home), objects);
  await until(async () => (await rig.api.get(cluster))!.status?.state === "ready");
  assert.equal(leaks(home).length, 1);
  return { objects, cluster, password };
}

describe("the real KubeRay operator", { concurrency: true }, () => {
  before(async () => {
    ray = await rig.install(await rig.real.kubeRay());
  });

  test("control: kubectl deletes Redis with the cluster, exits 0, and leaves the cluster's keys", async () => {
    const { objects } = await clusterWithRedis("plain");
    await kubectl("delete", objects);
    await assertGone(rig, objects);
    assert.equal(leaks("plain").length, 1);
  });

  test("Redis and its password outlive the cluster whose clean-up Job calls them", async () => {
    const { objects } = await clusterWithRedis("ordered", "redis-password");
    await teardown("done", "", objects);
    await assertGone(rig, objects);
    assert.deepEqual(leaks("ordered"), []);
  });

  test("control: kubectl hangs on the namespace, which no longer accepts the clean-up Job", async () => {
    await clusterWithRedis("closed");
    await kubectlHangs("delete namespace closed");
    await until(() => /unable to create new content in namespace closed/.test(ray.log()));
    assert.equal(leaks("closed").length, 1);
  });

  test("a namespace is drained while it still accepts the clean-up Job", async () => {
    await clusterWithRedis("drained", "redis-password");
    await teardown("done", "namespace/drained");
    assert.deepEqual(leaks("drained"), []);
  });

  test("kubectl hangs on a clean-up Job whose pod cannot start, and why names the missing Secret", async () => {
    const { cluster, password } = await clusterWithRedis("stuck", "redis-password");
    await rig.api.delete(password);
    await kubectlHangs("delete raycluster/stuck -n stuck");

    const finding = await why("raycluster/stuck -n stuck", /stuck-redis-cleanup[^]*redis-password/);
    assert.doesNotMatch(JSON.stringify(finding), /more time/);

    await rig.api.apply(password);
    await rig.api.gone(cluster);
    assert.deepEqual(leaks("stuck"), []);
  });

  test("a RayJob is stopped through its dashboard before the cluster that it owns goes", async () => {
    await rig.api.apply(namespace("training"), ray.job({ name: "training", namespace: "training" }));
    await until(() => leaks("training").length === 1);
    await teardown("done", "rayjob/training -n training");
    assert.deepEqual(leaks("training"), []);
    assert.deepEqual(await rig.api.list("v1", "Pod", { namespace: "training" }), []);
  });
});
