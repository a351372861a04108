import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { succeeds } from "../pulumi/declared";
import { startRig } from "../rig";
import { inNetworkNamespace } from "../rig/aws/network-namespace";
import { cloudProgram, cloudProject } from "../support/cluster-scene";
import { awsCluster, RIG_OPTIONS } from "./scene";

const ADD_ONS = `
  // Without the guard, a node pool waits for disks that nobody is left to detach.
  const transforms = [({ props, opts }) => ({ props, opts: { ...opts, customTimeouts: { delete: DELETE_TIMEOUT } } })];
  let before = nodes;
  for (const [index, objs] of data.entries()) {
    before = new k8s.yaml.v2.ConfigGroup("add-ons-" + index, { objs }, { provider, dependsOn: [before], transforms });
  }`;

async function stack(t: TestContext, lastLine: string, deleteTimeout: string) {
  const rig = await startRig(RIG_OPTIONS);
  t.after(() => rig.stop());
  const program = cloudProgram(`const DELETE_TIMEOUT = "${deleteTimeout}"; ${ADD_ONS}\n${lastLine}`);
  const { project } = await cloudProject(rig, program);
  const { cloud } = await awsCluster(rig, (steps) => {
    project.write({ "data.json": JSON.stringify(steps) });
    return project.up();
  });
  return { project, cloud };
}

inNetworkNamespace(() => {
  test("with the README's line, a destroy leaves nothing in the cloud, and the VPC deletes", async (t) => {
    const line = 'new teardown.ClusterGuard("eks", { cluster, volumes: "delete" }, { provider });';
    const { project, cloud } = await stack(t, line, "5m");
    const output = await succeeds(project.destroy());
    assert.deepEqual(await cloud.holdings(), {}, output);
    assert.deepEqual([await cloud.deleteNetwork(), project.resources()], [[], []]);
  });

  test("control: the same program without the line leaks, and the VPC does not delete", async (t) => {
    const { project, cloud } = await stack(t, "", "15s");
    await project.destroy();
    const { balancers, targetGroups, disks, records } = await cloud.holdings();
    assert.deepEqual(
      [balancers, targetGroups, disks, records].map((left) => left?.length),
      [4, 4, 2, 4],
    );
    assert.ok((await cloud.deleteNetwork()).includes("vpc"));
  });
});
