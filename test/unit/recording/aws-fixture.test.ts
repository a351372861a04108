// The fixture is a recording of the five real AWS controllers, as test/aws/command.test.ts leaves them. Never edit it.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { DEFAULT_POLICY, overridden } from "../../../provider/contract/request";
import { openRecording } from "../../../provider/recording/files";
import { RecordedReader } from "../../../provider/recording/recorded-reader";
import { planTeardown } from "../../../provider/teardown/index";

const file = path.join(__dirname, "../../fixtures/recording-1/aws-controllers.json");
const reader = new RecordedReader(openRecording(file).recording);
const plan = (settings) =>
  planTeardown(reader, {
    target: { wholeCluster: {} },
    policy: overridden(DEFAULT_POLICY, { dependents: "delete", ...settings }),
  });

test("a cluster on the real AWS controllers asks about its claims, and about nothing else", async () => {
  const { refusals } = await plan({});
  assert.deepEqual(
    refusals.flatMap(({ objects }) => objects.map(({ name }) => name)),
    ["data-db-0", "data-db-1"],
  );
});

test("its balancers and disks go before the node that runs their controllers, and none is taken for a database", async () => {
  const { refusals, stages, balancers, disks, outside } = await plan({ volumes: "delete" });
  assert.deepEqual([refusals, balancers.length, disks.length, outside], [[], 7, 2, []]);
  const lastStageOf = (kind) => stages.findLastIndex((steps) => steps.some(({ object }) => object.kind === kind));
  for (const kind of ["Service", "Ingress", "Gateway", "TargetGroupBinding", "PersistentVolume"])
    assert.ok(lastStageOf(kind) >= 0 && lastStageOf(kind) < lastStageOf("NodePool"), kind);
  assert.ok(lastStageOf("NodePool") < lastStageOf("EC2NodeClass"));
});
