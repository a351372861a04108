import assert from "node:assert/strict";
import { test } from "node:test";
import { isTerminating } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { diagnose } from "../../../../provider/teardown/diagnose/diagnose";
import { counted } from "../../../support/counted-world";
import { stuckCluster, stuckShapes } from "../../../support/stuck-worlds";

const reader = { now: () => Date.now(), get: async () => undefined, list: async () => ({ objects: [] }) };

async function operationsFor(shape: string, size: number): Promise<number> {
  const { objects, kinds } = stuckCluster(shape, size);
  const { world, operations } = counted(new World(objects, kinds));
  const stuck = world.objects.filter(isTerminating);
  operations.count = 0;
  const findings = await diagnose(reader as never, world, stuck);
  assert.ok(findings.flatMap((finding) => finding.objects).length >= size);
  return operations.count;
}

for (const shape of Object.keys(stuckShapes)) {
  test(`diagnosing five times as many stuck ${shape} takes at most five and a half times the operations`, async () => {
    const [small, large] = [await operationsFor(shape, 30), await operationsFor(shape, 150)];
    assert.ok(large <= 5.5 * small, `${small}, then ${large}`);
  });
}
