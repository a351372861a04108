// The `--stack` commands on states that are written by hand. test/pulumi/stack-commands.test.ts has those of real stacks.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { standing, succeeds } from "../pulumi/declared";
import { assertHides, assertSays } from "../pulumi/preview-support";
import { claim, loadBalancerService, namespace, until, useRig } from "../rig";
import { exportOf, resource, urn, component } from "../support/stacks";
import { liftBlock } from "../support/stand-in-cluster";
import { commandLine, printedCommand } from "./command-line";
import { UNIDENTIFIED } from "../../provider/cluster/identity";

const rig = useRig();
const { cli, json, held, shell, terminal } = commandLine(rig);

const EKS = "aws:eks/cluster:Cluster";
const ENCRYPTED = { "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", ciphertext: "v1:x" };
const NO_KUBECONFIG = { env: { KUBECONFIG: "/nonexistent" } };

const eks = (more = {}) =>
  resource(EKS, "main", { outputs: { endpoint: rig.server, certificateAuthority: { data: btoa(rig.ca) } }, ...more });
const provider = (source?, kubeconfig: unknown = rig.kubeconfig) =>
  resource("pulumi:providers:kubernetes", "k8s", {
    inputs: { kubeconfig },
    dependencies: source && [source.urn],
    propertyDependencies: source && { kubeconfig: [source.urn] },
  });

/** A live object as a resource of the stack. */
async function managed(object, dependencies = []) {
  const { apiVersion, kind, metadata } = await rig.api.get(object);
  const type = `kubernetes:${apiVersion.includes("/") ? apiVersion : `core/${apiVersion}`}:${kind}`;
  const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
  const outputs = { metadata: { uid: metadata.uid } };
  return resource(type, id, {
    outputs,
    provider: `${provider().urn}::k8s`,
    dependencies: dependencies.map(({ urn }) => urn),
  });
}

let files = 0;
function stack(...resources): string {
  const file = path.join(rig.dir, `stack-${++files}.json`);
  fs.writeFileSync(file, exportOf(resources.flat()));
  return `--stack-file ${file}`;
}

const here = { namespace: "shop" };
let driver, balancers, data, web, own;

test("a cluster has a disk and two load balancers", async () => {
  await rig.api.apply(namespace("shop"));
  driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "storage" }));
  balancers = await rig.install(rig.loadBalancerController({ name: "lb", namespace: "lb" }));
  data = claim({ name: "data", ...here, storageClass: driver.storageClass });
  [web, own] = ["web", "own"].map((name) =>
    loadBalancerService({ name, ...here, className: balancers.loadBalancerClass }),
  );
  await rig.api.apply(data, web, own);
  await until(async () => (await rig.api.get(data)).status.phase === "Bound");
  await until(() => balancers.entries("load-balancer").length === 2);
});

test("delete --stack never touches a cluster that the stack only connects to, or that its destroy leaves", async () => {
  const untouched = await standing(rig, [data, web, own]);
  const bucket = resource("aws:s3/bucket:Bucket", "logs");
  const secret = resource("aws:ssm/parameter:Parameter", "stored", { outputs: { value: rig.kubeconfig } });
  const fetched = resource("talos:cluster/kubeconfig:Kubeconfig", "fetched", {
    outputs: { kubeconfigRaw: rig.kubeconfig },
  });
  const other = eks({ outputs: { endpoint: "https://127.0.0.1:1" } });
  const silent = resource("kind:index:Cluster", "main");
  const gke = eks({ urn: urn("gcp:container/cluster:Cluster", "main"), type: "gcp:container/cluster:Cluster" });
  const cases: [string, number, RegExp][] = [
    [stack(provider()), 2, /only connects to https:.*--cluster/],
    [stack(secret, provider(secret)), 2, /only connects to/],
    [stack(fetched, provider(fetched)), 2, /Nothing proves that resource fetched is the cluster/],
    [stack(silent, provider(silent)), 2, /Nothing proves that resource main/],
    [stack(eks({ importID: "main" }), provider()), 2, /Nothing proves that resource main/],
    [stack(other, provider(other)), 3, /does not lead to cluster main/],
    [`${stack(other, provider(other))} --cluster main`, 3, /does not lead to cluster main/],
    [`${stack(bucket, provider())} --cluster logs`, 3, /Nothing shows that https:\S+ is cluster logs/],
    [`${stack(eks({ external: true }), bucket, provider(bucket))} --cluster logs`, 3, /it is cluster main/],
    [`${stack(eks(), provider())} --cluster k8s`, 2, /no resource named k8s that could create a cluster/],
    [stack(eks({ external: true }), provider()), 0, /left alone, because cluster main is only read/],
    [`${stack(eks({ retainOnDelete: true }), provider())} --cluster main`, 0, /has the option retainOnDelete/],
    [`${stack(eks({ protect: true }), provider())} --cluster main`, 0, /cluster main is protected/],
    [stack(eks(), { ...bucket, protect: true }, provider()), 1, /the stack protects logs/],
    [`${stack(gke, provider())} --cluster main`, 1, /cluster main has deletionProtection/],
  ];
  for (const [args, expected, pattern] of cases) {
    const { code, output } = await cli(`delete ${args} --volumes delete --external delete --yes`);
    assert.equal(code, expected, `${pattern}\n${output}`);
    assert.match(output, pattern);
  }
  await untouched();
});

test("plan --stack shows what a cluster with no guard would leak, less what Pulumi deletes in time", async () => {
  const cluster = eks();
  const file = stack(cluster, provider(cluster), await managed(own));
  const { code, output } = await cli(`plan ${file}`, NO_KUBECONFIG);
  assert.equal(code, 1, output);
  assertSays(
    output,
    /This destroy would leak 1 disk and 1 load balancer of cluster main\./,
    new RegExp(`go on billing:\n.*${driver.entries("disk")[0].id}`),
    /go on billing:\n +Service shop\/web \(.*\n\n/,
    /new teardown\.ClusterGuard\("main", \{ cluster \}, \{ provider \}\);/,
  );
  assertHides(output, [rig.token]);

  const kept = await json(`plan ${file} --volumes keep --dependents keep`);
  assert.deepEqual([kept.exitCode, kept.clusters[0].leaks], [0, { disks: [], balancers: [], outside: [], nodes: [] }]);
  // With no provider, the cluster's own kubeconfig serves, or else the user's if the cluster's outputs prove it.
  const withOutput = eks({ outputs: { kubeconfig: rig.kubeconfig } });
  assert.equal((await json(`plan ${stack(withOutput)}`, NO_KUBECONFIG)).clusters[0].leaks.balancers.length, 2);
  assert.equal((await json(`plan ${stack(cluster, provider(cluster, ENCRYPTED))}`)).clusters[0].leaks.disks.length, 1);
  // A type that the package does not know is found by the address that it gives.
  const machine = resource("hcloud:index/server:Server", "master", { outputs: { ipv4Address: "127.0.0.1" } });
  const guessed = await cli(`plan ${stack(machine, provider(machine))}`);
  assertSays(guessed.output, /Resource master seems to create it/, /would leak 1 disk and 2 load balancers/);
  const blind = await cli(`plan ${stack(cluster)}`, NO_KUBECONFIG);
  assert.equal(blind.code, 3);
  assertSays(blind.output, /No connection leads to cluster main/);
});

test("after a failed first update, plan --stack says that the destroy would be refused, and how to drain", async () => {
  const cluster = resource("example:index:Cluster", "main", { outputs: { endpoint: rig.server } });
  const backstop = component("ClusterGuardBackstop", "guard", {
    args: { cluster: cluster.urn, dependents: "delete", volumes: "delete" },
    connection: { kubeconfig: rig.kubeconfig },
    identity: { ...UNIDENTIFIED, recordedAt: Date.now() },
  });
  const created = { ...cluster, created: new Date().toISOString() };
  const { code, output } = await cli(`plan ${stack(created, backstop)}`, NO_KUBECONFIG);
  assert.equal(code, 1, output);
  assertSays(
    output,
    /would be refused: the update that made cluster main failed/,
    /destroy data:\n.*1 disk[^]*--cluster main\n/,
  );
  assert.doesNotMatch(output, /would leak|add this at the end|could not be/);
});

test("plan --stack shows the add-ons that a destroy would remove from under their users", async () => {
  const controller = await managed(balancers.manifests.find(({ kind }) => kind === "Deployment"));
  const strandedBy = async (...resources) => {
    const { exitCode, clusters } = await json(`plan ${stack(provider(), resources)}`);
    return [exitCode, ...clusters[0].stranded.map(({ object }) => object.name).sort()];
  };
  const after = await Promise.all([web, own].map((each) => managed(each, [controller])));
  assert.deepEqual(await strandedBy(controller, after[1]), [1, "web"]);
  assert.deepEqual(await strandedBy(controller, after[0], await managed(own)), [1, "own"]);
  assert.deepEqual(await strandedBy(controller, ...after), [0]);
});

test("why --stack uses the stack's connection, and prints no command that would reach the current context", async () => {
  const { object, release } = await held("stuck");
  await rig.api.delete(object);
  const { code, output } = await cli(`why cm/held -n stuck ${stack(provider())}`, NO_KUBECONFIG);
  await release();
  assert.equal(code, 1, output);
  assertSays(output, /of provider k8s:/, /test\.example\.com\/hold/);
  const commands = output.match(/(?<=^ +)(kubectl|k8s-teardown) .*/gm);
  assert.ok(
    commands.length > 0 && commands.every((line) => /--kubeconfig KUBECONFIG_OF_THIS_CLUSTER/.test(line)),
    output,
  );
});

test("delete --stack does not report a disk as kept when Pulumi deletes its namespace next", async () => {
  const cluster = eks();
  const shop = await managed(namespace("shop"));
  const keeping = (owned) =>
    cli(`delete ${stack(cluster, provider(cluster), owned)} --volumes keep --dependents keep --yes`, NO_KUBECONFIG);
  const { code, output } = await keeping(shop);
  assert.equal(code, 1, output);
  assertSays(output, /shop\/data\b[^]*Pulumi\s+deletes\s+Namespace\s+shop\s+next[^]*retainOnDelete/);
  assert.match(await succeeds(keeping({ ...shop, retainOnDelete: true })), /Kept PersistentVolumeClaim shop\/data/);
  await liftBlock(rig);
  assert.equal(driver.entries("disk").length, 1);
});

test("delete --stack refuses data, asks for the cluster's name, and spares what the stack retains", async () => {
  const cluster = eks();
  const file = stack(cluster, provider(cluster), { ...(await managed(own)), retainOnDelete: true });
  const untouched = await standing(rig, [data, web]);
  const spared = await standing(rig, [own]);
  const refusal = await cli(`delete ${file} --yes`, NO_KUBECONFIG);
  assert.equal(refusal.code, 1, refusal.output);
  const asked = terminal(`k8s-teardown delete ${file} --volumes delete`);
  asked.type("y\n");
  assertSays((await asked).output, /type\s+the\s+cluster's\s+name,\s+main/);
  await untouched();

  const receipt = path.join(rig.dir, "receipt.json");
  const command = `${printedCommand(refusal.output, /--cluster main .*--volumes delete/)} --receipt ${receipt}`;
  await succeeds(shell(command));
  const [{ name, result, disks }] = JSON.parse(fs.readFileSync(receipt, "utf8")).components;
  assert.deepEqual([name, result, disks.length], ["main", "done", 1]);
  assert.deepEqual([driver.entries(), balancers.entries("load-balancer").length], [[], 1]);
  await spared();
});
