import assert from "node:assert/strict";
import { test } from "node:test";
import { declared } from "../../../provider/cli/lookup";
import { configMap, namespace } from "../../rig/manifests/basics";
import { job } from "../../rig/manifests/workloads";
import { MemoryCluster } from "../../support/memory-cluster";
import { disk } from "../../support/selecting";

const hook = (event) => job({ name: event, namespace: "shop", annotations: { "helm.sh/hook": event } });
const install = [namespace("shop"), configMap({ name: "settings", namespace: "shop" })];
const hooks = [hook("pre-delete"), hook("post-delete")];

/** `delete -f` of the install and its hooks. The post-delete hook fails while `scene.fails` is set. */
async function sceneWith(...others) {
  const cluster = new MemoryCluster(install, ...others);
  const { target } = declared(await cluster.reader.discover(), [...install, ...hooks], "default");
  const scene = { cluster, fails: false, run: (policy = {}) => cluster.tearDown(target, { hooks: "run", ...policy }) };
  cluster.intercept = (request, manifest) => {
    const type = scene.fails && request.endsWith("post-delete") ? "Failed" : "Complete";
    const status = { conditions: [{ type, status: "True" }] };
    if (request.startsWith("apply Job")) cluster.clock.after(1, () => cluster.patch(manifest, { status }));
  };
  return scene;
}

const stepsIn = ({ writes }: MemoryCluster) => writes.map(({ write }) => write).filter((one) => !/^relabel/.test(one));

test("delete -f runs a post-delete hook between the install and its namespace, under one plan and one outcome", async () => {
  const { cluster, run } = await sceneWith();
  const { result, events, hooks: ran, gone } = await run();
  assert.equal(result, "done");
  assert.deepEqual(
    stepsIn(cluster).filter((step) => !step.startsWith("delete Job")),
    [
      "apply Job shop/pre-delete",
      "delete ConfigMap shop/settings",
      "apply Job shop/post-delete",
      "delete Namespace shop",
    ],
  );
  assert.deepEqual(
    [ran, gone].map((refs) => refs.map(({ name }) => name).sort()),
    [
      ["post-delete", "pre-delete"],
      ["post-delete", "pre-delete", "settings", "shop"],
    ],
  );
  const [planned, ...others] = events.filter(({ type }) => type === "planned" || type === "finished");
  assert.deepEqual(
    [planned.plan.hooks.map(({ isPostDelete }) => isPostDelete), others.map(({ type }) => type)],
    [[undefined, true], ["finished"]],
  );
  const writes = cluster.writes.length;
  assert.deepEqual([(await run()).result, cluster.writes.length], ["done", writes], "a rerun runs no hook");
});

test("a failed post-delete hook keeps its namespace, and a rerun repeats only that hook", async () => {
  const scene = await sceneWith();
  scene.fails = true;
  const { result, findings } = await scene.run();
  assert.deepEqual([result, findings[0].chain[0].text], ["blocked", "is a post-delete hook, and has failed"]);
  scene.fails = false;
  assert.equal((await scene.run()).result, "done");
  assert.deepEqual(
    stepsIn(scene.cluster).filter((step) => step.startsWith("apply")),
    ["apply Job shop/pre-delete", "apply Job shop/post-delete", "apply Job shop/post-delete"],
  );
});

test("a refusal over the hook's namespace comes before the first write, and skipped hooks are named", async () => {
  const { cluster, run } = await sceneWith(disk("data", "disk.io"));
  assert.deepEqual([(await run()).result, cluster.writes], ["refused", []]);
  assert.match(
    (await run({ hooks: "skip" })).warnings,
    /hooks are not run: Job shop\/post-delete, Job shop\/pre-delete/,
  );
});

test("a refusal that lifts by itself does not take the hook's namespace before the hook has run", async () => {
  const data = disk("data", "disk.io");
  const { cluster, run } = await sceneWith(data);
  cluster.clock.after(3, () => data.forEach((object) => cluster.remove(object)));
  assert.equal((await run()).result, "done");
  assert.deepEqual(
    stepsIn(cluster)
      .filter((step) => !step.startsWith("delete Job"))
      .slice(-2),
    ["apply Job shop/post-delete", "delete Namespace shop"],
  );
});
