// Diagnoses a generated cluster in which many objects are stuck, and prints what that cost. It is a process of its own,
// so that its peak memory is the diagnosis's. Its arguments are a shape and the number of objects.
import { groupBy } from "../provider/objects/collections";
import { kindKey } from "../provider/objects/object";
import { explain } from "../provider/teardown/why";
import { stuckCluster, stuckShapes } from "../test/support/stuck-worlds";

const [shape, count] = process.argv.slice(2);
const size = Math.round(Number(count) / stuckShapes[shape].each(0).length);
const { objects, kinds } = stuckCluster(shape, size);
const byKind = groupBy(objects, kindKey);
const reader = {
  namespace: "default",
  now: () => Date.now(),
  discover: async () => ({ kinds, listFailures: [] }),
  list: async (kind) => ({ objects: byKind.get(kindKey(kind)) ?? [], resourceVersion: "1" }),
  get: async () => undefined,
};

const before = process.cpuUsage();
const started = performance.now();
void explain(reader as never, {}).then(({ findings }) => {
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
