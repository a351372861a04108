// What a whole cluster's teardown promises on any platform.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { assertGone, standing, succeeds } from "../pulumi/declared";
import {
  claim,
  crd,
  deployment,
  grant,
  job,
  loadBalancerService,
  manifest,
  namespace,
  ownedBy,
  READ,
  rule,
  startRig,
  statefulSet,
  until,
  type KubeObject,
} from "../rig";
import { application, APPLICATIONS, untilLedgerHas } from "../support/cluster-scene";
import { CLEANUP, SYSTEM } from "../support/platforms/platform";
import { custom, SHOP } from "../support/selecting";
import { commandLine, printedCommand } from "./command-line";
import { DRAIN } from "./platform-scene";

/** A drain takes the whole cluster, so each test has its own. */
async function cluster(t: TestContext) {
  const rig = await startRig();
  t.after(() => rig.stop());
  await rig.api.apply(namespace("shop"));
  const { cli, json } = commandLine(rig);
  const release = (object: KubeObject) => rig.api.patch(object, { metadata: { finalizers: null } });
  return { rig, cli, json, release };
}

test("a disk goes while a load balancer and an operator's object are stuck, and the operator's node waits", async (t) => {
  const { rig, cli, release } = await cluster(t);
  const autoscaler = await rig.install(rig.autoscaler({ name: "scaler", ...SYSTEM }));
  const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", ...SYSTEM }));
  let isStuck = true;
  const operator = rig.operator({ name: "buckets", namespace: "buckets", forgets: () => isStuck });
  const onLaunchedNode = deployment({ name: "buckets", namespace: "buckets", account: "buckets", node: "launched" });
  const rights = operator.manifests.filter(({ kind }) => kind !== "Deployment");
  await rig.api.apply(autoscaler.pool("launched"), namespace("buckets"), rights, onLaunchedNode);
  const balancer = loadBalancerService({ name: "web", ...SHOP, finalizers: [CLEANUP] });
  const bucket = operator.resource({ name: "uploads", ...SHOP });
  await rig.api.apply(balancer, bucket, statefulSet({ name: "db", ...SHOP, storageClass: driver.storageClass }));
  await untilLedgerHas(rig, { machine: 1, external: 1, mount: 1 });
  const nodeStands = await standing(rig, [autoscaler.pool("launched")]);

  const drain = cli(`${DRAIN} --volumes delete --external delete`);
  await untilLedgerHas(rig, { disk: 0 });
  for (const stuck of [balancer, bucket]) assert.ok((await rig.api.get(stuck)).metadata.deletionTimestamp);
  await nodeStands();
  // An order that rests on a guess gives way at a standstill, but the disk must not have had to wait for that.
  assert.doesNotMatch(drain.output(), /Nothing was moving/);

  isStuck = false;
  await release(balancer);
  const { code, output } = await drain;
  assert.deepEqual([code, rig.ledger.format()], [0, "(empty)"], output);
});

test("consent is by kind: a refusal fits one screen, and a plan names the database, backup and cluster that go", async (t) => {
  const { rig, cli } = await cluster(t);
  const operatorOf = (kind: string, group: string, finalizer = `finalizers.${group}/${kind}`) =>
    rig.install(rig.operator({ name: kind.toLowerCase(), ...SYSTEM, group, kinds: [{ kind }], finalizer }));
  const [databases, clusters, backups, buckets, widgets, secrets] = await Promise.all([
    operatorOf("DBInstance", "rds.services.k8s.aws"),
    operatorOf("Cluster", "eks.services.k8s.aws"),
    operatorOf("Repository", "stash.appscode.com", "stash"),
    operatorOf("Bucket", "s3.services.k8s.aws"),
    operatorOf("Widget", "example.com"),
    operatorOf("ExternalSecret", "external-secrets.io", "externalsecrets.external-secrets.io/externalsecret-cleanup"),
  ]);
  const [orders, edge, password] = [
    databases.resource({ name: "orders", ...SHOP }),
    clusters.resource({ name: "edge", ...SHOP }),
    secrets.resource({ name: "password", ...SHOP }),
  ];
  const many = (operator) => Array.from({ length: 15 }, (_, n) => operator.resource({ name: `n${n}`, ...SHOP }));
  await rig.api.apply(orders, edge, password, many(buckets), many(widgets));
  await untilLedgerHas(rig, { external: 33 });

  const refusal = await cli(DRAIN);
  assert.equal(refusal.code, 1, refusal.output);
  assert.ok(refusal.output.split("\n").length <= 24, refusal.output);
  assert.match(refusal.output, /example\.com +15 Widgets.*unknown finalizer/);
  assert.doesNotMatch(refusal.output, /ExternalSecret/, "the catalogue says that it holds nothing outside");
  printedCommand(refusal.output, /--external keep/);

  const [backup] = await rig.api.apply(backups.resource({ name: "nightly", ...SHOP }));
  await untilLedgerHas(rig, { external: 34 });
  const { stdout } = await cli("plan --whole-cluster --external delete --volumes delete");
  assert.match(stdout, /^Backups.*\n +Repository shop\/nightly/m);
  assert.match(stdout, /^Databases.*\n +DBInstance shop\/orders/m);
  assert.match(stdout, /^Other clusters.*\n +Cluster shop\/edge/m);

  const untouched = await standing(rig, [orders, edge, password, backup]);
  const consent = "--external delete --external rds.services.k8s.aws=keep --external Cluster.eks.services.k8s.aws=keep";
  const { code, output } = await cli(`${DRAIN} ${consent} --volumes keep`);
  assert.equal(code, 0, output);
  await untouched();
  assert.deepEqual(
    rig.ledger
      .entries()
      .map(({ about }) => about)
      .sort(),
    ["Cluster shop/edge", "DBInstance shop/orders", "ExternalSecret shop/password", "Repository shop/nightly"],
  );
});

test("an Argo CD that runs elsewhere cannot put a balancer back, and a paused Application blocks no later destroy", async (t) => {
  const { rig, cli } = await cluster(t);
  const managed = application("managed", "arn:aws:eks:us-east-1:111122223333:cluster/nightly");
  managed.metadata.namespace = "default";
  const paused = application("paused");
  paused.metadata.annotations = { "argocd.argoproj.io/skip-reconcile": "true" };
  const annotations = { "argocd.argoproj.io/tracking-id": "managed:/Service:shop/web" };
  const balancer = loadBalancerService({ name: "web", ...SHOP, annotations });
  const argo = rig.api.as({ fieldManager: "argocd-controller" });
  await rig.api.apply(APPLICATIONS, managed, paused);
  await argo.apply(balancer);
  const untouched = await standing(rig, [managed, paused]);

  const { code, output } = await cli(DRAIN);
  assert.equal(code, 0, output);
  await untouched();
  await assertGone(rig, [balancer]);
  await assert.rejects(argo.apply(balancer), /being torn down/);

  // Terraform deletes the Application next, and waits for it to go.
  await rig.api.delete(paused);
  await assertGone(rig, [paused]);
});

test("a budget on a fixed node blocks no later drain of that node", async (t) => {
  const { rig, cli } = await cluster(t);
  const app = deployment({ name: "app", ...SHOP });
  const spec = { selector: { matchLabels: { app: "app" } }, minAvailable: 1 };
  const [, budget] = await rig.api.apply(app, manifest("policy/v1", "PodDisruptionBudget", app.metadata, { spec }));
  await until(async () => (await rig.api.get(budget)).status?.currentHealthy === 1);
  const [{ metadata }] = await rig.api.list("v1", "Pod");
  const eviction = manifest("policy/v1", "Eviction", { name: metadata.name, ...SHOP });
  const evict = () => rig.api.request("POST", `/api/v1/namespaces/shop/pods/${metadata.name}/eviction`, eviction);
  await assert.rejects(evict(), /disruption budget/);

  await succeeds(cli(DRAIN));
  // eksctl evicts each pod before it deletes a node group.
  await evict();
});

test("a block lasts until two hours after the deadline, and lets a finalizer make its last backup", async (t) => {
  const { rig, cli, release } = await cluster(t);
  const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", ...SYSTEM }));
  await rig.api.apply(crd({ group: "example.com", kind: "Widget" }));
  const [widget] = await rig.api.apply(custom("Widget.example.com", "main", { finalizers: ["example.com/backup"] }));

  const startedAt = Date.now();
  const drain = cli(`${DRAIN} --volumes delete --external delete --timeout 30m`);
  await until(async () => drain.ended() || (await rig.api.get(widget)).metadata.deletionTimestamp);
  const disk = (metadata = {}) => claim({ name: "backup", ...SHOP, storageClass: driver.storageClass, ...metadata });
  const denial = await rig.api.apply(disk()).then(() => assert.fail(drain.output()), String);
  const deadline = Date.parse(/until (\S+Z)/.exec(denial)[1]) - 2 * 3_600_000;
  // The API server tells its time in whole seconds.
  assert.ok(deadline > startedAt + 1_798_000 && deadline < Date.now() + 1_802_000, denial);

  const made = { ownerReferences: [ownedBy(widget, false)] };
  const backup = await rig.api.apply(disk(made), job({ name: "backup", ...SHOP, ...made }));
  await untilLedgerHas(rig, { disk: 1 });
  await release(widget);
  await succeeds(drain);
  assert.equal(rig.ledger.format(), "(empty)");
  await assertGone(rig, backup);
});

test("with no right to block creation, a drain watches for what comes back instead", async (t) => {
  const { rig, cli } = await cluster(t);
  const user = await rig.user({ name: "narrow", rules: [rule("*", "*", [...READ, "delete"])] });
  const balancer = loadBalancerService({ name: "web", ...SHOP });
  await rig.api.apply(balancer);

  const proxy = await rig.proxy({ as: user });
  assert.match(await succeeds(cli(`${DRAIN} --kubeconfig ${proxy.kubeconfigPath}`)), /watches for 10 quiet seconds/);
  await assertGone(rig, [balancer]);
});

test("Kubernetes' role admin, which reads neither nodes nor volumes, is one cause and writes nothing", async (t) => {
  const { rig, json } = await cluster(t);
  const user = await rig.user({ name: "team", certificate: true });
  const [, binding] = grant({ name: "admin" }, [], { kind: "User", name: "team" });
  const balancer = loadBalancerService({ name: "web", ...SHOP });
  await rig.api.apply(binding, balancer, crd({ group: "example.com", kind: "Widget" }));
  await rig.api.apply(manifest("example.com/v1", "Widget", { name: "main", ...SHOP }));
  await until(() => user.api.get(balancer).catch(() => false));

  const proxy = await rig.proxy({ as: user });
  const { result, findings } = await json(`${DRAIN} --kubeconfig ${proxy.kubeconfigPath}`);
  assert.deepEqual([result, findings.map(({ code }) => code), proxy.writes()], ["blocked", ["access-denied"], []]);
  assert.match(findings[0].cause, /^These credentials may not list \d+ kinds/);
  assert.match(findings[0].notes.join(), /nodes.*persistentvolumes|persistentvolumes.*nodes/);
});
