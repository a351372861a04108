import assert from "node:assert/strict";
import { test } from "node:test";
import type { World } from "../../../../provider/objects/world";
import { overridesFor } from "../../../../provider/policy/overrides";
import { policyOf } from "../../../../provider/policy/policy";
import { warnOfLosses } from "../../../../provider/resources/sets/set-losses";
import { planOn } from "../../../../provider/teardown/index";
import { pod } from "../../../rig/manifests/workloads";
import { boundClaim } from "../../../support/audit-objects";
import { declared } from "../../../support/planning";
import { blindTo } from "../../../support/rounds";
import { worldOf } from "../../../support/worlds";

const [data, volume] = boundClaim("data");
const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
const user = pod({ name: "reader", namespace: "shop", node: "node-1", volumes });

/** What the preview says when a set with these arguments drops the claim. */
async function previewOf(world: World, args: object): Promise<string> {
  const said = [];
  const overrides = overridesFor("app", {});
  const call = { overrides, env: {}, log: { warn: (text) => said.push(text) } };
  await warnOfLosses({ args, connection: {} } as never, call as never, async (inputs) => {
    const target = { ...declared(data), declared: inputs.args.volumes === "delete" };
    return [planOn(world, { target, policy: policyOf(inputs, overrides, false) })];
  });
  return said.join("\n");
}

test("a refused update is offered keep before delete, each with what becomes of the disk", async () => {
  const said = await previewOf(worldOf(data, volume), {});
  assert.match(said, /Leaves billing: .*vol-data[^]*volumes: "keep"[^]*Destroys 1 disk: vol-data[^]*volumes: "delete"/);
  assert.equal(await previewOf(worldOf(data, volume), { volumes: "keep" }), "");
});

test("a consent under which the update would still be refused is not offered", async () => {
  const said = await previewOf(worldOf(data, volume, user), {});
  assert.match(said, /will be refused[^]*Pod shop\/reader[^]*volumes: "keep"/);
  assert.doesNotMatch(said, /volumes: "delete"/);
});

test("the disk is named even if the update is refused now, since the update may first stop its user", async () => {
  const said = await previewOf(worldOf(data, volume, user), { volumes: "delete" });
  assert.match(said, /will be refused[^]*If it is not refused, this update destroys the data of:\s+vol-data/);
});

test("a role that cannot read volumes is told the claim in place of the disk", async () => {
  const world = blindTo(worldOf(data, volume), "PersistentVolume", { denied: true });
  assert.match(
    await previewOf(world, { volumes: "delete" }),
    /destroys the data of:\s+PersistentVolumeClaim shop\/data/,
  );
});
