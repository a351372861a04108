import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { managingStackOf } from "../../../../provider/relations/gitops/managers";
import { configMap } from "../../../rig/manifests/basics";
import { job } from "../../../rig/manifests/workloads";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refOf } from "../../../support/rounds";
import { worldOf } from "../../../support/worlds";

const settings = configMap({ name: "settings", namespace: "shop" });
const hook = job({ name: "uninstall", namespace: "shop", annotations: { "helm.sh/hook": "pre-delete" } });
const target = { objects: [settings, hook].map(refOf), hooks: [hook], declared: true };

test("nothing is deleted until a hook's Job is complete, and its success is recorded first", async () => {
  const cluster = new MemoryCluster(settings);
  cluster.clock.after(90, () =>
    cluster.patch(hook, { status: { conditions: [{ type: "Complete", status: "True" }] } }),
  );
  const run = await cluster.tearDown(target, { hooks: "run" });
  assert.deepEqual([run.result, run.hooks], ["done", [refOf(hook)]]);
  const [recorded, deleted] = ["relabel", "delete"].map((verb) => cluster.timeOf(`${verb} ConfigMap shop/settings`));
  assert.ok(90 <= recorded && recorded < deleted && deleted < 93, `${recorded} ${deleted}`);
});

test("neither a hook nor the record of its success makes an object pass for a Pulumi stack's", async ({ mock }) => {
  const cluster = new MemoryCluster(settings);
  const [apply, relabel] = [mock.method(cluster.writer, "apply"), mock.method(cluster.writer, "relabel")];
  cluster.clock.after(9, () => cluster.patch(hook, { status: { conditions: [{ type: "Complete", status: "True" }] } }));
  await cluster.tearDown(target, { hooks: "run" });
  const managers = [apply.mock.calls[0].arguments[2].fieldManager, relabel.mock.calls[0].arguments[3]];
  const world = worldOf(settings);
  assert.equal(managingStackOf(world, { ...world.objects[0], managers }), undefined);
});

test("a hook counts as started after a server error, which may have applied it, and not after a denial", async () => {
  for (const [failure, started] of [
    ["failed", 1],
    ["denied", 0],
  ] as const) {
    const cluster = new MemoryCluster(settings);
    cluster.intercept = (request) => request.startsWith("apply") && Promise.reject(new ClusterError(failure, "no"));
    const run = await cluster.tearDown(target, { hooks: "run" });
    assert.deepEqual([run.result, run.hooks.length, cluster.writes], ["blocked", started, []]);
  }
});
