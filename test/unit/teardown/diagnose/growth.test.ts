import assert from "node:assert/strict";
import { test } from "node:test";
import { isTerminating } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { diagnose } from "../../../../provider/teardown/diagnose/diagnose";
import { stuckShapes, stuckWorld } from "../../../support/stuck-worlds";

const reader = { now: () => Date.now(), get: async () => undefined, list: async () => ({ objects: [] }) };

/** Counts every read of an object's field, and every object in a list that the World hands out. */
async function operationsFor(shape: string, size: number): Promise<number> {
  const { objects, kinds } = stuckWorld(shape, size);
  let count = 0;
  const counted = (object) => new Proxy(object, { get: (target, field) => (count++, target[field]) });
  const world = new World(objects.map(counted), kinds);
  for (const method of ["all", "allIn", "objectsIn"]) {
    const original = world[method].bind(world);
    world[method] = (...given) => {
      const found = original(...given);
      count += found.length;
      return found;
    };
  }
  const stuck = world.objects.filter(isTerminating);
  count = 0;
  const findings = await diagnose(reader as never, world, stuck);
  assert.ok(findings.flatMap((finding) => finding.objects).length >= size);
  return count;
}

for (const shape of Object.keys(stuckShapes)) {
  test(`diagnosing five times as many stuck ${shape} takes at most five and a half times the operations`, async () => {
    const [small, large] = [await operationsFor(shape, 30), await operationsFor(shape, 150)];
    assert.ok(large <= 5.5 * small, `${small}, then ${large}`);
  });
}
