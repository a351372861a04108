// Refusals as the planner and the report make them together.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commandsFor } from "../../../provider/cli/rerun";
import { renderRefusedPlan } from "../../../provider/report/plan";
import { wrapped } from "../../../provider/report/layout";
import { planOn } from "../../../provider/teardown/index";
import { manifest, rule } from "../../rig/manifests/basics";
import { ingress, loadBalancerService } from "../../rig/manifests/networking";
import { claimVolume } from "../../rig/manifests/storage";
import { statefulSet } from "../../rig/manifests/workloads";
import { boundClaim } from "../../support/audit-objects";
import { MemoryCluster } from "../../support/memory-cluster";
import { blindTo } from "../../support/rounds";
import { database, operatorOn, requestOf } from "../../support/whole-cluster";
import { controller, finalized, runningPodOf, worldOf } from "../../support/worlds";

const here = { namespace: "shop" };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();
const server = "https://4F2A9C1D7E3B4F2A9C1D7E3B4F2A9C1D.gr7.us-east-1.eks.amazonaws.com";

function reportOn(world, more = {}) {
  const invocation = { program: ["k8s-teardown"], selection: { type: "cluster" }, flags: { context: "nightly" } };
  const plan = planOn(world, { ...requestOf({}), ...more });
  return renderRefusedPlan(plan, "the cluster's cloud resources", commandsFor(invocation as never), { server });
}

test("a refusal of two decisions fits 24 rows of 80 columns, with both of its commands", () => {
  const disks = times(14, (index) => {
    const db = statefulSet({ name: `db-${index}`, ...here, volumes: [claimVolume(`data-db-${index}`)] });
    return [db, runningPodOf(db), ...boundClaim(`data-db-${index}`)];
  });
  const databases = times(2, (index) => ({
    ...finalized(manifest("rds.services.k8s.aws/v1", "DBInstance", { name: `orders-${index}`, ...here }), "rds.io/db"),
    status: { arn: `arn:aws:rds:us-east-1:111122223333:db:orders-${index}` },
  }));
  const balancers = times(3, (index) => loadBalancerService({ name: `web-${index}`, ...here }));
  const widgets = times(3, (index) => database(`main-${index}`));
  const report = reportOn(worldOf(disks, databases, balancers, widgets, operatorOn("fixed")));
  const rows = report.split("\n").flatMap((line) => wrapped(line, 80));
  assert.match(report, /There are 2 decisions[^]*--volumes keep --external keep\n[^]*--volumes delete --external/);
  assert.ok(rows.length <= 24, rows.join("\n"));
});

test("a dump that lacks a kind gets the ways on that a live cluster with that kind unread does not", () => {
  const world = blindTo(worldOf(boundClaim("data"), operatorOn("fixed"), database()), "Widget", { denied: true });
  assert.doesNotMatch(reportOn(world), /To go on/);
  assert.match(reportOn(world, { isRecorded: true }), /To go on and keep[^]*--volumes keep\n[^]*--volumes delete$/);
});

const [edge, ...rights] = controller("edge", [
  rule(["", "networking.k8s.io"], ["services", "services/status", "ingresses", "ingresses/status"], "*"),
]);
const stopped = [
  { ...edge, spec: { ...edge.spec, replicas: 0 } },
  ...rights,
  finalized(loadBalancerService({ name: "web", ...here }), "service.edge.io/resources", "edge"),
  finalized(ingress({ name: "front", ...here }), "ingress.edge.io/resources", "edge"),
];

test("a stopped controller of two kinds is one cause with one fix", () => {
  const report = reportOn(worldOf(stopped));
  assert.deepEqual([report.match(/scaled to zero/g).length, report.match(/kubectl.* scale /g).length], [1, 1]);
  assert.match(report, /Service shop\/web has finalizer service\.edge/);
  assert.match(report, /Ingress shop\/front has finalizer ingress\.edge/);
});

test("a run that is refused at once reports no wait", async () => {
  for (const objects of [stopped, boundClaim("data")]) {
    const events = [];
    const { target, policy } = requestOf({});
    const onEvent = ({ type }) => events.push(type);
    const { result } = await new MemoryCluster(objects).tearDown(target, policy, { onEvent });
    assert.deepEqual([result, events.includes("planned"), events.includes("progress")], ["refused", true, false]);
  }
});
