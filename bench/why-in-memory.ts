// Diagnoses a generated cluster in which many objects are stuck, and prints what that cost. It is a process of its own,
// so that its peak memory is the diagnosis's. Its arguments are a shape and the number of objects.
import { isTerminating } from "../provider/objects/object";
import { diagnose } from "../provider/teardown/diagnose/diagnose";
import { stuckShapes, stuckWorld } from "../test/support/stuck-worlds";

const [shape, count] = process.argv.slice(2);
const size = Math.round(Number(count) / stuckShapes[shape].each(0).length);
const world = stuckWorld(shape, size);
const reader = { now: () => Date.now(), get: async () => undefined, list: async () => ({ objects: [] }) };

const before = process.cpuUsage();
const started = performance.now();
void diagnose(reader as never, world, world.objects.filter(isTerminating)).then((findings) => {
  const { user, system } = process.cpuUsage(before);
  console.log(
    JSON.stringify({
      explained: findings.flatMap(({ objects }) => objects).length,
      expected: size,
      seconds: (performance.now() - started) / 1000,
      cpuSeconds: (user + system) / 1e6,
      peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
    }),
  );
});
