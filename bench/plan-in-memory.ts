// Plans the teardown of a generated cluster, and prints what that cost. It is a process of its own, so that its peak
// memory is the plan's. Its arguments are a shape and a size.
import { DEFAULT_POLICY } from "../provider/contract/request";
import { toRef } from "../provider/objects/object";
import { planFields, renderJson } from "../provider/report/json";
import { planOn } from "../provider/teardown/index";
import { shapes } from "../test/support/large-worlds";
import { idOf, worldOf } from "../test/support/worlds";

const [shape, size] = process.argv.slice(2);
const { objects, targets } = shapes[shape](Number(size));

const before = process.cpuUsage();
const started = performance.now();
const world = worldOf(objects);
const target = { objects: targets.map((one) => toRef(world.byUid(idOf(one)))) };
const plan = planOn(world, { target, policy: DEFAULT_POLICY });
const json = renderJson("Plan", planFields(plan, { rerun: () => "", kubectlFlags: [] }));
const { user, system } = process.cpuUsage(before);

console.log(
  JSON.stringify({
    planned: plan.uids.length,
    expected: objects.length,
    seconds: (performance.now() - started) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
    jsonMegabytes: Buffer.byteLength(json) / 1e6,
  }),
);
