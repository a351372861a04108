import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine } from "../cluster/command-line";
import { succeeds } from "../pulumi/declared";
import { useRig } from "../rig";
import { inNetworkNamespace } from "../rig/aws/network-namespace";
import { awsCluster, RIG_OPTIONS } from "./scene";

inNetworkNamespace(() => {
  const rig = useRig(RIG_OPTIONS);

  test("kept disks are detached before their node goes, and records that are never deleted are named", async () => {
    const { cloud } = await awsCluster(rig, (steps) => rig.api.apply(...steps), { policy: "upsert-only" });
    const { disks, records } = await cloud.holdings();

    const output = await succeeds(commandLine(rig).cli("delete --whole-cluster --context rig --volumes keep --yes"));
    assert.deepEqual(await cloud.holdings(), { disks, records }, output);
    for (const name of [...disks, ...records.map((record) => record.replace(/\.$/, ""))]) {
      assert.ok(output.includes(name), `${name} is not in:\n${output}`);
    }
    assert.deepEqual(await cloud.deleteNetwork(), []);
  });
});
