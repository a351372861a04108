// What a whole cluster's teardown promises on any platform.
import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { assertGone, standing } from "../pulumi/declared";
import {
  crd,
  deployment,
  grant,
  loadBalancerService,
  manifest,
  namespace,
  startRig,
  statefulSet,
  until,
  type KubeObject,
} from "../rig";
import { application, APPLICATIONS, untilLedgerHas } from "../support/cluster-scene";
import { CLEANUP, SYSTEM } from "../support/platforms/platform";
import { SHOP } from "../support/selecting";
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

test("consent is by kind: a refusal fits one screen, and a plan names the database and the cluster that go", async (t) => {
  const { rig, cli } = await cluster(t);
  const operatorOf = (kind: string, group: string, finalizer = `finalizers.${group}/${kind}`) =>
    rig.install(rig.operator({ name: kind.toLowerCase(), ...SYSTEM, group, kinds: [{ kind }], finalizer }));
  const [databases, clusters, buckets, widgets, secrets] = await Promise.all([
    operatorOf("DBInstance", "rds.services.k8s.aws"),
    operatorOf("Cluster", "eks.services.k8s.aws"),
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

  const { stdout } = await cli("plan --whole-cluster --external delete");
  assert.match(stdout, /^Databases.*\n +DBInstance shop\/orders/m);
  assert.match(stdout, /^Other clusters.*\n +Cluster shop\/edge/m);

  const untouched = await standing(rig, [orders, edge, password]);
  const consent = "--external delete --external rds.services.k8s.aws=keep --external Cluster.eks.services.k8s.aws=keep";
  const { code, output } = await cli(`${DRAIN} ${consent}`);
  assert.equal(code, 0, output);
  await untouched();
  assert.deepEqual(
    rig.ledger
      .entries()
      .map(({ about }) => about)
      .sort(),
    ["Cluster shop/edge", "DBInstance shop/orders", "ExternalSecret shop/password"],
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
