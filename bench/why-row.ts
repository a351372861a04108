import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { checkout } from "../test/rig";
import { stuckShapes } from "../test/support/stuck-worlds";
import type { Measurement } from "./bench";
import { target, type Row, type RowResult } from "./row";

async function diagnosisOf(shape: string, objects: number): Promise<Measurement> {
  const args = ["--import", "tsx", path.join(__dirname, "why-in-memory.ts"), shape, `${objects}`];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: checkout });
  const { explained, expected, ...costs } = JSON.parse(stdout);
  assert.ok(explained >= expected);
  const name = `Diagnosing stuck ${shape} among ${objects.toLocaleString("en")} objects`;
  return { name, ours: true, requests: 0, ...costs };
}

export const whyRow: Row = async () => {
  const { measurements, targets }: RowResult = { measurements: [], targets: [] };
  for (const shape of Object.keys(stuckShapes)) {
    const [small, large] = [await diagnosisOf(shape, 8000), await diagnosisOf(shape, 80_000)];
    measurements.push(small, large);
    targets.push(
      ...target(`Stuck ${shape}: CPU time for ten times the objects`, large.cpuSeconds / small.cpuSeconds, "<=", 12),
      ...target(`Stuck ${shape}: peak MB at 80,000 objects`, large.peakMegabytes, "<=", 350),
    );
  }
  return { measurements, targets };
};
