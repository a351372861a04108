import assert from "node:assert/strict";
import { appShapes } from "../test/support/crowded-namespace";
import type { Measurement } from "./bench";
import { inMemory } from "./in-memory";
import { target, type Row } from "./row";

async function planOf(shape: string, apps: number): Promise<Measurement> {
  const { planned, ...costs } = await inMemory("apps", shape, apps);
  assert.ok(planned >= apps);
  const name = `Planning a whole cluster: ${apps.toLocaleString("en")} apps with ${shape}`;
  return { name, ours: true, requests: 0, ...costs };
}

/** The worst shape decides each target. */
export const appsRow: Row = async () => {
  const pairs: Measurement[][] = [];
  for (const shape of Object.keys(appShapes)) pairs.push([await planOf(shape, 300), await planOf(shape, 3000)]);
  const growth = Math.max(...pairs.map(([small, large]) => large.cpuSeconds / small.cpuSeconds));
  const peak = Math.max(...pairs.map(([, large]) => large.peakMegabytes));
  const targets = [
    ...target("`plan --whole-cluster`: CPU for ten times the apps", growth, "<=", 12),
    ...target("`plan --whole-cluster`: peak MB at 3,000 apps", peak, "<=", 350),
  ];
  return { measurements: pairs.flat(), targets };
};
