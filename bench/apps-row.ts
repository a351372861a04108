import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { checkout } from "../test/rig";
import { appShapes } from "../test/support/crowded-namespace";
import type { Measurement } from "./bench";
import { target, type Row, type RowResult } from "./row";

async function planOf(shape: string, apps: number): Promise<Measurement> {
  const args = ["--import", "tsx", path.join(__dirname, "apps-in-memory.ts"), shape, `${apps}`];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: checkout });
  const { planned, ...costs } = JSON.parse(stdout);
  assert.ok(planned >= apps);
  const name = `Planning a whole cluster: ${apps.toLocaleString("en")} apps with ${shape}`;
  return { name, ours: true, requests: 0, ...costs };
}

export const appsRow: Row = async () => {
  const { measurements, targets }: RowResult = { measurements: [], targets: [] };
  for (const shape of Object.keys(appShapes)) {
    const [small, large] = [await planOf(shape, 300), await planOf(shape, 3000)];
    measurements.push(small, large);
    targets.push(
      ...target(`Apps with ${shape}: CPU time for ten times the apps`, large.cpuSeconds / small.cpuSeconds, "<=", 12),
      ...target(`Apps with ${shape}: peak MB at 3,000 apps`, large.peakMegabytes, "<=", 350),
    );
  }
  return { measurements, targets };
};
