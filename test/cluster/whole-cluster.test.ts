import assert from "node:assert/strict";
import { test } from "node:test";
import { assertGone, standing } from "../pulumi/declared";
import {
  configMap,
  deployment,
  ingress,
  loadBalancerService,
  manifest,
  namespace,
  ref,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { application, APPLICATIONS, untilLedgerHas } from "../support/cluster-scene";
import { commandLine, printedCommand } from "./command-line";

const rig = useRig();
const { cli, json, terminal, shell } = commandLine(rig);
const here = { namespace: "shop" };
const deleting = (flags = "") => `delete --whole-cluster --context rig ${flags}`;

test("--whole-cluster refuses a command line that leaves the cluster or the target in doubt", async () => {
  for (const [args, error] of [
    ["delete --whole-cluster --yes", /needs --context/],
    ["plan --whole-cluster -n shop", /takes no other target/],
    ["plan --whole-cluster ns/shop", /takes no other target/],
    ["plan ns/shop --external delete", /only with --whole-cluster/],
  ] as const) {
    const { code, output } = await cli(args);
    assert.equal(code, 2, output);
    assert.match(output, error);
  }
});

test("--whole-cluster refuses by default, asks for the context, and resumes after Ctrl-C and a kill", async () => {
  const system = { namespace: "kube-system" };
  const autoscaler = await rig.install(rig.autoscaler({ name: "scaler", ...system, terminateMs: Infinity }));
  const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", ...system, nodes: ["launched"] }));
  const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", ...system }));
  let isForgetful = true;
  const operator = await rig.install(rig.operator({ name: "buckets", ...system, forgets: () => isForgetful }));
  const [local, remote] = [application("local"), application("remote", "https://other.example.com")];
  const web = deployment({ name: "web", ...here, node: "launched" });
  const budget = manifest(
    "policy/v1",
    "PodDisruptionBudget",
    { name: "web", ...here },
    { spec: { selector: { matchLabels: { app: "web" } }, minAvailable: 1 } },
  );
  const bystanders = [namespace("shop"), web, configMap({ name: "settings", ...here }), local, remote];
  const users = [
    autoscaler.pool("launched"),
    budget,
    statefulSet({ name: "db", ...here, node: "launched", storageClass: driver.storageClass }),
    loadBalancerService({ name: "web", ...here, className: balancers.loadBalancerClass }),
    ingress({ name: "front", ...here, className: balancers.ingressClass }),
    operator.resource({ name: "uploads", ...here }),
  ];
  await rig.api.apply(APPLICATIONS, bystanders, users);
  await untilLedgerHas(rig, { machine: 1, mount: 1, "load-balancer": 2, "target-group": 1, external: 1 });
  const untouched = await standing(rig, [
    ...bystanders,
    ...[autoscaler, driver, balancers, operator].flatMap(({ manifests }) => manifests),
  ]);
  const unrefused = await standing(rig, users);
  const isBlocked = () =>
    rig.api.exists(ref("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "k8s-teardown-block"));

  const refusal = await cli("plan --whole-cluster");
  assert.equal(refusal.code, 1, refusal.output);
  assert.match(
    refusal.output,
    /PersistentVolumeClaim shop\/data-db-0[^]*Widget shop\/uploads|Widget shop\/uploads[^]*PersistentVolumeClaim shop\/data-db-0/,
  );
  const command = printedCommand(refusal.output, /--whole-cluster.* --volumes delete --external \S*delete/);

  const declined = terminal(command);
  declined.type("y\n");
  assert.match((await declined).output, /type the context's name/);
  await unrefused();
  assert.equal(await isBlocked(), false);

  const agreed = terminal(command);
  agreed.type("rig\n");
  await until(async () => (await rig.api.get(users.at(-1))).metadata.deletionTimestamp);
  assert.equal(await isBlocked(), true);
  agreed.type("\x03");
  const failure = await agreed;
  assert.notEqual(failure.code, 0, failure.output);
  assert.equal(await isBlocked(), false);
  assert.equal(autoscaler.entries().length, 1, "the nodes wait for the operator");

  // A run that loses its credentials has no outcome to report, and says how to lift its block.
  const proxy = await rig.proxy();
  const expiring = cli(deleting(`--volumes delete --external delete --yes --kubeconfig ${proxy.kubeconfigPath}`));
  // The first run may have left nothing to delete, so this waits for the denied dry run that shows the block in force.
  await until(() =>
    proxy.requests.some(({ method, query, status }) => method === "PATCH" && query.dryRun && status >= 400),
  );
  proxy.hook = () => ({ status: 401 });
  const lift = printedCommand((await expiring).output, /^ *kubectl.* delete validatingadmissionpolicy/);
  proxy.hook = undefined;
  assert.equal((await shell(lift)).code, 0);
  assert.equal(await isBlocked(), false);

  isForgetful = false;
  const killed = cli(deleting("--volumes delete --external delete --yes"));
  const isDraining = async () => (await rig.api.get(ref("v1", "Node", "launched")))?.metadata.deletionTimestamp;
  await until(isDraining).catch(() => assert.fail(killed.output()));
  killed.kill();
  await killed;
  autoscaler.options.terminateMs = 1500;
  const { exitCode, result } = await json(deleting("--volumes delete --external delete --yes"));
  assert.deepEqual([exitCode, result, rig.ledger.format()], [0, "done", "(empty)"]);
  await assertGone(rig, users);
  await untouched();
  assert.equal(autoscaler.history().length, 2, "no node is launched in place of the first");
});
