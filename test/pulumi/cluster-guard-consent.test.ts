import assert from "node:assert/strict";
import { test } from "node:test";
import { loadBalancerService, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { standInProject } from "../support/stand-in-cluster";
import { fails, standing, succeeds } from "./declared";

const rig = useRig();
const here = { namespace: "default" };

const guarding = (args: string) => `
  const cluster = cloud("main", at.main);
  new teardown.ClusterGuard("main", { cluster, ${args} });`;

test("a ClusterGuard takes consent by kind from its arguments and the variable, and says at up what is open", async () => {
  const operatorOf = (name: string, kinds: string[]) =>
    rig.install(rig.operator({ name, namespace: "kube-system", kinds: kinds.map((kind) => ({ kind })) }));
  const [sql, store] = await Promise.all([
    operatorOf("sql", ["Database", "Login"]),
    operatorOf("store", ["Bucket", "Queue"]),
  ]);
  const kept = [sql.resource({ name: "orders", ...here }), store.resource({ name: "uploads", ...here })];
  await rig.api.apply(
    kept,
    sql.resource({ kind: "Login", name: "app", ...here }),
    store.resource({ kind: "Queue", name: "mail", ...here }),
  );
  await untilLedgerHas(rig, { external: 4 });
  const untouched = await standing(rig, kept);

  const externalKinds = { "sql.example.com": "delete", "Database.sql.example.com": "keep" };
  const project = await standInProject(rig, { main: rig }, guarding(`externalKinds: ${JSON.stringify(externalKinds)}`));
  const { output } = await project.up();
  assert.match(output, /A destroy would now stop and ask[^]*store\.example\.com/);
  const refusal = await fails(project.destroy());
  assert.match(refusal, /store\.example\.com/);
  for (const text of [output, refusal]) assert.doesNotMatch(text, /sql\.example\.com/);
  assert.match(refusal, /Leaves Database default\/orders\s+- Deletes Bucket default\/uploads, Login default\/app/);
  assert.equal(rig.ledger.entries().length, 4);

  const env = { K8S_TEARDOWN_EXTERNAL: "Bucket.store.example.com=keep,Queue.store.example.com=delete" };
  await succeeds(project.destroy([], env));
  await untouched();
  const left = rig.ledger.entries().map(({ about }) => about);
  assert.deepEqual([left.sort(), project.deleted()], [["Bucket default/uploads", "Database default/orders"], ["main"]]);

  // Only the stack that has left the block knows that the cluster is to stay after all.
  const other = await standInProject(rig, { main: rig }, guarding('external: "keep"'), { name: "other" });
  assert.match((await other.up()).output, /being torn down by stack \S*test\/dev/);
  await assert.rejects(rig.api.apply(loadBalancerService({ name: "web", ...here })), /being torn down/);
});
