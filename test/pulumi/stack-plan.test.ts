// The steps share one cluster and one disk, and each begins where the one before it has ended.
import assert from "node:assert/strict";
import { test } from "node:test";
import { claim, useRig, type Project } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { standInProject } from "../support/stand-in-cluster";
import { assertGone, standing, succeeds } from "./declared";
import { program } from "./guard-support";
import { pythonProject } from "./plugin-support";
import { assertSays, inProject } from "./preview-support";

const rig = useRig();

const PLAN = "k8s-teardown plan --stack dev";
const DELETE = "k8s-teardown delete --stack dev --volumes delete --yes";

async function assertExits(project: Project, line: string, expected: number, ...patterns: RegExp[]) {
  const { code, output } = await inProject(project, line);
  assert.equal(code, expected, output);
  assertSays(output, ...patterns);
}

test("the --stack commands on the stacks of a cluster, its add-on and a disk that no stack knows of", async (t) => {
  const driver = rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" });
  const [data, kept] = ["data", "kept"].map((name) =>
    claim({ name, namespace: "default", storageClass: driver.storageClass }),
  );
  const CLUSTER = `
    const k8s = require("@pulumi/kubernetes");
    const cluster = cloud("main", at.main);
    const provider = new k8s.Provider("main", { kubeconfig: cluster.kubeconfig });`;
  const GUARD = `new teardown.ClusterGuard("main", { cluster, volumes: "delete" }, { provider });`;
  const DRIVER = `const driver = new k8s.yaml.v2.ConfigGroup("driver", { objs: ${JSON.stringify(driver.manifests)} }, { provider });`;
  const cluster = await standInProject(rig, { main: rig }, CLUSTER + GUARD, { kubernetesProvider: true });
  const platform = await rig.project({
    name: "platform",
    program: program(`const provider = new k8s.Provider("main", { kubeconfig: process.env.TEXT }); ${DRIVER}`),
    env: { TEXT: rig.kubeconfig },
  });
  await platform.up();
  await rig.api.apply(data);
  await untilLedgerHas(rig, { disk: 1 });
  const untouched = await standing(rig, [data]);

  await t.test("a cluster that is only connected to is not drained, and its add-on's users are shown", async () => {
    await assertExits(platform, DELETE, 2, /only connects to https:/, /Nothing was deleted/);
    await untouched();
    await assertExits(platform, PLAN, 1, /stays, because the stack only connects/, /hang or leak:\n.*default\/data/);
    await assertExits(platform, `${PLAN} --dependents keep`, 0, /destroy of stack dev/);
  });

  await t.test("a Python guard that does not depend on the node group fails the plan", async () => {
    const python = await pythonProject(rig, {
      name: "python",
      kubernetesProvider: false,
      env: { TEXT: rig.kubeconfig },
      source: `
        class Cloud(pulumi.dynamic.ResourceProvider):
            def create(self, props):
                return pulumi.dynamic.CreateResult("id", props)

        class CloudResource(pulumi.dynamic.Resource):
            def __init__(self, name, props, **options):
                super().__init__(Cloud(), name, props, ResourceOptions(**options))

        cluster = CloudResource("main", {"kubeconfig": pulumi.Output.secret(os.environ["TEXT"])})
        CloudResource("spare-nodes", {}, depends_on=[cluster])
        CloudResource("nodes", {}, depends_on=[CloudResource("template", {}, depends_on=[cluster])])
        teardown.ClusterGuard("main", cluster=cluster, volumes="delete")`,
    });
    await python.up();
    const verdicts = [/would delete nodes before ClusterGuard main/, /does not depend on spare-nodes/];
    assertSays((await python.up()).output, ...verdicts);
    await assertExits(python, PLAN, 1, ...verdicts);
  });

  await t.test("a controller that another stack has removed fails the plan, and an update says so", async () => {
    assert.doesNotMatch((await cluster.up()).output, /could not finish/);
    await assertExits(cluster, PLAN, 0);
    await succeeds(platform.destroy());
    const absent = /No controller for CSI driver disk\.example\.com is visible/;
    await assertExits(cluster, PLAN, 1, absent);
    assertSays((await cluster.up(["--expect-no-changes"])).output, /A destroy could not finish now/, absent);
  });

  await t.test("a guard above the add-on fails the plan, and an update says so", async () => {
    cluster.declare(CLUSTER + GUARD + DRIVER);
    assertSays((await cluster.up()).output, /driver is declared after this guard.* Move the guard down/);
    await assertExits(cluster, PLAN, 1, /hang or leak:\n.*default\/data/, /by declaring it after them/);
  });

  await t.test("a drain spares what the stack protects or retains", async () => {
    const options = "{ provider, dependsOn: [driver], protect: true, retainOnDelete: true }";
    const KEPT = `new k8s.core.v1.PersistentVolumeClaim("kept", ${JSON.stringify(kept)}, ${options});`;
    cluster.declare(CLUSTER + DRIVER + KEPT + GUARD);
    await cluster.up();
    const spared = await standing(rig, [kept]);
    // Pulumi cannot delete a cluster that a protected resource depends on.
    await assertExits(cluster, DELETE, 0, /is left alone, because .*protected/);
    await Promise.all([untouched(), spared()]);

    await succeeds(cluster.pulumi(["state", "unprotect", "--yes", cluster.urnOf("kept")]));
    await assertExits(cluster, DELETE, 0);
    await assertGone(rig, [data]);
    await spared();
    assert.equal(driver.entries("disk").length, 1);
  });
});
