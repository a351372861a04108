import assert from "node:assert/strict";
import { stuckShapes } from "../test/support/stuck-worlds";
import type { Measurement } from "./bench";
import { inMemory } from "./in-memory";
import { target, type Row } from "./row";

async function diagnosisOf(shape: string, objects: number): Promise<Measurement> {
  const { explained, expected, ...costs } = await inMemory("why", shape, objects);
  assert.ok(explained >= expected);
  const name = `Diagnosing stuck ${shape} among ${objects.toLocaleString("en")} objects`;
  return { name, ours: true, requests: 0, ...costs };
}

/** The worst shape decides each target. */
export const whyRow: Row = async () => {
  const pairs: Measurement[][] = [];
  for (const shape of Object.keys(stuckShapes))
    pairs.push([await diagnosisOf(shape, 8000), await diagnosisOf(shape, 80_000)]);
  const growth = Math.max(...pairs.map(([small, large]) => large.cpuSeconds / small.cpuSeconds));
  const peak = Math.max(...pairs.map(([, large]) => large.peakMegabytes));
  const targets = [
    ...target("`why`: CPU for ten times the objects", growth, "<=", 12),
    ...target("`why`: peak MB at 80,000 objects", peak, "<=", 350),
  ];
  return { measurements: pairs.flat(), targets };
};
