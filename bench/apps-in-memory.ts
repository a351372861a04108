// Plans the teardown of a whole cluster with many applications in one namespace, and prints what that cost. It is a
// process of its own, so that its peak memory is the plan's. Its arguments are a shape and the number of applications.
import { plan } from "../provider/teardown/plan/plan";
import { summarize } from "../provider/teardown/plan/summary";
import { Tracker } from "../provider/teardown/plan/tracker";
import { appShapes, clusterOfApps } from "../test/support/crowded-namespace";
import { requestOf } from "../test/support/whole-cluster";
import { worldOf } from "../test/support/worlds";

const [shape, size] = process.argv.slice(2);
const objects = clusterOfApps(shape, Number(size));
const request = requestOf(appShapes[shape].options);

const before = process.cpuUsage();
const started = performance.now();
const world = worldOf(objects);
const tracker = Tracker.first(world, request);
const { uids, refusals } = summarize(plan(world, request, tracker), request, tracker);
const { user, system } = process.cpuUsage(before);

console.log(
  JSON.stringify({
    planned: refusals.length === 0 ? uids.length : 0,
    seconds: (performance.now() - started) / 1000,
    cpuSeconds: (user + system) / 1e6,
    peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
  }),
);
