import { test } from "node:test";
import { claim, until, useRig } from "../rig";
import { assertAlive, assertResult, runEngine, waitsIn } from "./engine";
import { DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();

test("a claim whose disk is still being made outlasts the timeout of a whole cluster's drain, which fails", async () => {
  const { driver, here } = await driverScene(rig, "slow", { provisionMs: 600_000 });
  const [pending] = await rig.api.apply(claim({ name: "data", ...here }));
  await until(() => driver.entries("disk").length === 1);
  const timeoutWhen = (events) => waitsIn(events).filter((all) => /being provisioned/.test(all[0]?.reason)).length >= 3;
  const run = await runEngine(rig, { wholeCluster: {} }, { ...DELETE_ALL, skipsPatience: true, timeoutWhen });
  assertResult(run, "timeout", "in-progress");
  await assertAlive(rig, pending);
});
