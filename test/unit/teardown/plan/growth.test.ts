import assert from "node:assert/strict";
import { test } from "node:test";
import { counted } from "../../../support/counted-world";
import { appShapes, clusterOfApps } from "../../../support/crowded-namespace";
import { shapes } from "../../../support/large-worlds";
import { planOf } from "../../../support/planning";
import { refOf } from "../../../support/rounds";
import { planOfDrain } from "../../../support/whole-cluster";
import { worldOf } from "../../../support/worlds";

function planOfShape(shape: string, size: number) {
  const { objects, targets } = shapes[shape](size);
  return planOf({ objects: targets.map(refOf) }, {}, objects).plan;
}

for (const shape of ["balancers", "served-balancers"]) {
  test(`the edges of a plan of ${shape} grow in step with its namespaces, and still put each balancer first`, () => {
    const [small, large] = [20, 60].map((size) => planOfShape(shape, size));
    const ends = ({ edges }) => edges.reduce((sum, { before, after }) => sum + before.length + after.length, 0);
    assert.ok(ends(large) <= 3 * ends(small), `${ends(small)}, then ${ends(large)}`);
    const depthsOf = (kind: string) =>
      large.groups.filter(({ root }) => root.object.kind === kind).map((group) => large.depths.get(group));
    assert.ok(Math.max(...depthsOf("Service")) < Math.min(...depthsOf("Secret")));
  });
}

test("an owner chain that is deeper than the call stack is one deletion", () => {
  const { groups } = planOfShape("chain", 15_000);
  assert.deepEqual(
    groups.map(({ action, members }) => [action, members.length]),
    [["delete", 15_000]],
  );
});

for (const [shape, { options }] of Object.entries(appShapes)) {
  test(`a whole cluster with five times as many apps with ${shape} takes at most 5.5 times the operations`, () => {
    const [small, large] = [30, 150].map((size) => {
      const { world, operations } = counted(worldOf(clusterOfApps(shape, size)));
      const { groups, refusals } = planOfDrain(options, world).plan;
      assert.deepEqual([refusals, groups.length >= size], [[], true]);
      return operations.count;
    });
    assert.ok(large <= 5.5 * small, `${small}, then ${large}`);
  });
}
