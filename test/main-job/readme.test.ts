import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { fails, standing, succeeds } from "../pulumi/declared";
import { assertHides } from "../pulumi/preview-support";
import { checkout, statefulSet, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { balancersIn, standInProject } from "../support/stand-in-cluster";
import { read } from "../unit/docs/markdown";

const rig = useRig();

const [LINE] = /^new teardown\.ClusterGuard\(.*/m.exec(read("README.md"))!;

/** The real Kubernetes provider needs a compiler. The guard only reads its settings, so one that does nothing will do. */
const IDLE_PROVIDER = `require(${JSON.stringify(path.join(checkout, "node_modules/@pulumi/pulumi"))})
  .provider.main({ version: "" }, process.argv.slice(1));`;

test("[main] the README's line drains the cluster, but not while the cloud protects that", async () => {
  const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" }));
  const db = statefulSet({ name: "db", namespace: "default", storageClass: driver.storageClass, replicas: 1 });
  const users = [...(await rig.api.apply(db)), await (await balancersIn(rig))()];
  const body = (deletionProtection) => `
    const cluster = cloud("main", { ...at.main, deletionProtection: ${deletionProtection} });
    cloud("nodes", {}, { dependsOn: [cluster] });
    const k8s = require("@pulumi/kubernetes");
    const provider = new k8s.Provider("main", { kubeconfig: cluster.kubeconfig, deleteUnreachable: true });
    ${LINE}`;
  const project = await standInProject(rig, { main: rig }, body(true), { cli: "3.125" });
  const { version } = JSON.parse(read("node_modules/@pulumi/kubernetes/package.json"));
  project.installPlugin("resource-kubernetes", version, process.execPath, "-e", IDLE_PROVIDER, "--");
  assert.ok((await project.up()).output.includes(`Guards cluster main at ${rig.server}`));
  const ours = project.resources().filter(({ type }) => type.includes("teardown:ClusterGuard"));
  assertHides(JSON.stringify(ours), [rig.token]);
  // With the provider's setting, an outage would let the cluster go undrained.
  assert.deepEqual(
    ours.map(({ inputs }) => inputs.connection.deleteUnreachable),
    [false, false],
  );
  await untilLedgerHas(rig, { mount: 1, "load-balancer": 1 });

  const untouched = await standing(rig, users);
  const refusal = await fails(project.destroy([], { K8S_TEARDOWN_DESTROY: "eks" }));
  assert.match(refusal, /cluster main has deletionProtection[^]*deletionProtection: false/);
  assert.doesNotMatch(refusal, /SKIP/);
  await untouched();

  project.declare(body(false));
  await project.up();
  await succeeds(project.destroy());
  assert.deepEqual([rig.ledger.format(), project.deleted(), project.resources()], ["(empty)", ["nodes", "main"], []]);
});
