import assert from "node:assert/strict";
import type { Measurement } from "./bench";
import { inMemory } from "./in-memory";
import { target, type Row } from "./row";

async function planOf(name: string, shape: string, size: number): Promise<Measurement & { jsonMegabytes: number }> {
  const { planned, expected, ...costs } = await inMemory("plan", shape, size);
  assert.equal(planned, expected);
  return { name: `Planning ${name}`, ours: true, requests: 0, ...costs };
}

export const planRow: Row = async () => {
  const wide = [
    await planOf("1,000 load balancers of a cloud", "balancers", 1000),
    await planOf("1,000 load balancers and their controller", "served-balancers", 1000),
  ];
  const short = await planOf("an owner chain of 1,000", "chain", 1000);
  const long = await planOf("an owner chain of 10,000", "chain", 10_000);
  const most = (key: "peakMegabytes" | "jsonMegabytes") => Math.max(...wide.map((one) => one[key]));
  const targets = [
    ...target("1,000 load balancers: peak MB", most("peakMegabytes"), "<", 300),
    ...target("1,000 load balancers: MB of JSON", most("jsonMegabytes"), "<", 10),
    ...target("A chain of 10,000: CPU time over that of 1,000", long.cpuSeconds / short.cpuSeconds, "<=", 12),
  ];
  return { measurements: [...wide, short, long], targets };
};
