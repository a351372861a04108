import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claim, loadBalancerService, startRig, until, useRig, type Rig } from "../rig";
import { fails, standing, succeeds, UP } from "./declared";
import { program } from "./guard-support";
import { pythonProject } from "./plugin-support";
import { assertHides, assertSays, inProject } from "./preview-support";
import { exportOf, resource } from "../support/stacks";

const rig = useRig();

/** A disk and a load balancer that no stack knows of. */
async function usersIn(cluster: Rig) {
  const driver = await cluster.install(cluster.csiDriver({ name: "disk.example.com", namespace: "storage" }));
  const balancers = await cluster.install(cluster.loadBalancerController({ name: "lb", namespace: "lb" }));
  const users = await cluster.api.apply(
    claim({ name: "data", namespace: "default", storageClass: driver.storageClass }),
    loadBalancerService({ name: "web", namespace: "default", className: balancers.loadBalancerClass }),
  );
  await until(async () => (await cluster.api.get(users[0])).status.phase === "Bound" && balancers.entries().length > 0);
  return users;
}

const deleteCommandIn = (output: string, pattern: RegExp) => {
  const command = output.match(/k8s-teardown delete --stack .*/g)?.find((line) => pattern.test(line));
  assert.ok(command, output);
  return command;
};

describe("the command on a stack, with no kubeconfig but those in its state", () => {
  test("[main] of two clusters, each is drained only when it is named, and a guard's advice works", async (t) => {
    const [east, west] = [rig, await startRig()];
    t.after(() => west.stop());
    const source = (names) =>
      program(`
        const __provider = "exports.handler = () => ({ create: async ({ kubeconfig }) => ({ id: 'id', outs: { kubeconfig } }) })";
        for (const name of ${JSON.stringify(names)}) {
          const kubeconfig = pulumi.secret(process.env[name]);
          const cluster = new pulumi.CustomResource("pulumi-nodejs:dynamic/cloud:Cluster", name, { __provider, kubeconfig });
          const provider = new k8s.Provider(name, { kubeconfig: cluster.kubeconfig });
          new k8s.core.v1.ConfigMap(name, {}, { provider });
          if (name === "east") new teardown.ClusterGuard(name, { cluster }, { provider });
        }`);
    const env = { KUBECONFIG: "/nonexistent", east: east.kubeconfig, west: west.kubeconfig };
    const project = await rig.project({ program: source(["west", "east"]), env });
    await project.up();
    const [eastStays, westStays] = await Promise.all(
      [east, west].map(async (one) => standing(one, await usersIn(one))),
    );

    const plan = await fails(inProject(project, "k8s-teardown plan --stack dev"));
    assertSays(
      plan,
      /ClusterGuard east would refuse/,
      /This destroy would leak 1 disk and 1 load balancer of cluster west\./,
      /new teardown\.ClusterGuard\("west", \{ cluster \}, \{ provider \}\);/,
    );
    assert.doesNotMatch(plan, /leak .* of cluster east/);
    const why = await succeeds(inProject(project, "k8s-teardown why --stack dev"));
    assertSays(why, new RegExp(east.server), new RegExp(west.server));
    const unproved = await fails(inProject(project, "k8s-teardown delete --stack dev --volumes delete --yes"));
    assertSays(unproved, /Nothing proves that resource west is the cluster/);
    // Of two clusters that are both proved, the first has consent and the second has not.
    const proved = Object.entries({ east, west }).map(([name, { kubeconfig }]) =>
      resource("aws:eks/cluster:Cluster", name, { outputs: { kubeconfig } }),
    );
    project.write({ "proved.json": exportOf(proved) });
    const onlyEast = { K8S_TEARDOWN_ONLY: "east", K8S_TEARDOWN_VOLUMES: "delete" };
    const half = await fails(inProject(project, "k8s-teardown delete --stack-file proved.json --yes", onlyEast));
    assertSays(half, /--cluster west --volumes delete/, /also deletes east/);
    await Promise.all([eastStays(), westStays()]);

    project.setProgram(source(["west"]));
    const refusal = await fails(project.pulumi(UP));
    await eastStays();
    const drained = await succeeds(inProject(project, `${deleteCommandIn(refusal, /--volumes delete/)} --yes`));
    assert.equal(east.ledger.format(), "(empty)");
    assertSays(drained, /also deletes west, which this run has not drained/);
    await westStays();
    await project.up();

    await succeeds(inProject(project, `${deleteCommandIn(plan, /--cluster west .*--volumes delete/)} --yes`));
    await succeeds(project.destroy());
    assert.deepEqual([west.ledger.format(), project.resources()], ["(empty)", []]);
    assertHides([plan, why, unproved, drained].join(), [east.token, west.token]);
  });

  test("a Python program that knows nothing of this package is planned and drained", async (t) => {
    const own = await startRig();
    t.after(() => own.stop());
    const project = await pythonProject(own, {
      env: { KUBECONFIG: "/nonexistent", KUBECONFIG_TEXT: own.kubeconfig },
      source: `
        class Cloud(pulumi.dynamic.ResourceProvider):
            def create(self, props):
                return pulumi.dynamic.CreateResult("id", {"kubeconfig": props["kubeconfig"]})

        class Cluster(pulumi.dynamic.Resource):
            def __init__(self, name):
                super().__init__(Cloud(), name, {"kubeconfig": pulumi.Output.secret(os.environ["KUBECONFIG_TEXT"])})

        provider = k8s.Provider("main", kubeconfig=Cluster("main").kubeconfig)
        k8s.core.v1.ConfigMap("settings", opts=ResourceOptions(provider=provider))`,
    });
    await project.up();
    await usersIn(own);

    assertSays(
      await fails(inProject(project, "k8s-teardown plan --stack dev")),
      /would leak 1 disk and 1 load balancer of cluster main/,
      /teardown\.ClusterGuard\("main", cluster=cluster, opts=pulumi\.ResourceOptions\(providers=\[provider\]/,
    );
    assertSays(await succeeds(inProject(project, "k8s-teardown why --stack dev")), new RegExp(own.server));
    const line = "k8s-teardown delete --stack dev --cluster main --volumes delete --yes && pulumi destroy --yes";
    await succeeds(inProject(project, line));
    assert.deepEqual([own.ledger.format(), project.resources()], ["(empty)", []]);
  });
});
