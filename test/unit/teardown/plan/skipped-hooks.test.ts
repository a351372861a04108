import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { declared } from "../../../../provider/cli/lookup";
import { ClusterError } from "../../../../provider/cluster/index";
import { configMap, namespace, serviceAccount } from "../../../rig/manifests/basics";
import { job } from "../../../rig/manifests/workloads";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refusalOf, run } from "../../../support/printed-commands";

const settings = configMap({ name: "settings", namespace: "shop" });
const HOOK = { "helm.sh/hook": "pre-delete" };
const hookWith = (podSpec, annotations = HOOK) => job({ name: "wipe", namespace: "shop", annotations, podSpec });
const container = (fields) => ({ containers: [{ name: "main", image: "none", ...fields }] });
const account = (annotations) => serviceAccount({ name: "wiper", namespace: "shop", annotations });
const withToken = hookWith(container({ env: [{ name: "T", valueFrom: { secretKeyRef: { name: "keys" } } }] }));
const withAccount = hookWith({ serviceAccountName: "wiper" });

/** `delete -f` of a ConfigMap and these hooks, in a cluster that also has the others. */
async function outcomeOf(hooks, others = [], cluster = new MemoryCluster(namespace("shop"), settings, others)) {
  const { target } = declared(await cluster.reader.discover(), [settings, ...hooks], "default");
  const { result, findings } = await cluster.tearDown(target);
  assert.equal(cluster.writes.length > 0, result === "done" && cluster.goneAt.size > 0);
  return `${result} ${findings.map(({ cause }) => cause)}`.trim();
}

test("a hook with credentials of its own is refused before the first write, unless the user has chosen", async () => {
  const token = { projected: { sources: [{ serviceAccountToken: { audience: "vault" } }] } };
  const cases = {
    "field secretKeyRef": [[withToken]],
    "field secretRef": [[hookWith(container({ envFrom: [{ secretRef: { name: "keys" } }] }))]],
    "field secret ": [[hookWith({ volumes: [{ secret: { secretName: "keys" } }] }, { "helm.sh/hook": "post-delete" })]],
    "field audience": [[hookWith({ volumes: [token] })]],
    "eks.amazonaws.com/role-arn": [[withAccount], [account({ "eks.amazonaws.com/role-arn": "arn" })]],
    "iam.gke.io": [[withAccount, account({ ...HOOK, "iam.gke.io/gcp-service-account": "a" })]],
    "azure.workload.identity": [[withAccount], [account({ "azure.workload.identity/client-id": "1" })]],
  };
  for (const [sign, [hooks, others]] of Object.entries(cases))
    assert.match(await outcomeOf(hooks, others), new RegExp(`^refused Delete hook Job shop/wipe .*${sign}`));

  const narrow = new MemoryCluster(namespace("shop"), settings, account({}));
  narrow.intercept = (request) => {
    if (request.includes("ServiceAccount")) throw new ClusterError("forbidden", "no right");
  };
  assert.match(await outcomeOf([withAccount], [], narrow), /^refused .*ServiceAccount shop\/wiper cannot be read/);
});

test("a hook that can only call the API server is passed over, as is any once the install is gone", async () => {
  assert.equal(await outcomeOf([withAccount], [account({ "meta.helm.sh/release-name": "shop" })]), "done");
  assert.equal(await outcomeOf([hookWith({ imagePullSecrets: [{ name: "registry" }] })]), "done");
  assert.equal(await outcomeOf([hookWith({ ...container({ env: null }), volumes: {} })]), "done");
  assert.equal(await outcomeOf([withToken], [], new MemoryCluster(namespace("shop"))), "done");
});

test("the refusal prints one command that skips the hooks and one that runs them, and both go through", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "hooks-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "shop.json");
  writeFileSync(file, JSON.stringify([settings, withToken]));
  const { ways } = await refusalOf(`-f ${file}`, new MemoryCluster(namespace("shop"), settings));
  const followed = [];
  for (const { text, command } of ways) {
    const cluster = new MemoryCluster(namespace("shop"), settings);
    const status = { conditions: [{ type: "Complete", status: "True" }] };
    cluster.intercept = (request) =>
      request.startsWith("apply Job") && cluster.clock.after(1, () => cluster.patch(withToken, { status }));
    const { result, hooks } = await run(command, cluster as never);
    followed.push([/- (Runs .*),/.exec(text)[1], result, hooks.length]);
  }
  assert.deepEqual(followed, [
    ["Runs no delete hook", "done", 0],
    ["Runs the delete hooks", "done", 1],
  ]);
});
