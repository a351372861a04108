// An operator may install its product's CRDs for one object, and delete them when it finalizes that object.
import assert from "node:assert/strict";
import { test } from "node:test";
import { crd, rule } from "../../../rig/manifests/basics";
import { named } from "../../../support/audit-objects";
import { MemoryCluster } from "../../../support/memory-cluster";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, written } from "../../../support/selecting";
import { controller, finalized, idOf, ownedBy, runningPodOf, withMetadata } from "../../../support/worlds";

const platformOf = (name) => finalized(custom("Platform.virt.io", name), "virt.io/uninstall", "virt-operator");
const platform = platformOf("main");
const SERVES = rule("virt.io", ["platforms", "platforms/status"], "*");
const operator = controller("virt-operator", [SERVES, rule("apiextensions.k8s.io", "customresourcedefinitions", "*")]);
const installed = (object, labels = {}) =>
  withMetadata(object, { labels: { "app.kubernetes.io/managed-by": "virt-operator", ...labels } });
const [platforms, machines] = ["Platform", "Machine"].map((kind) => crd({ group: "virt.io", kind }));
const machine = custom("Machine.virt.io", "db");
const contents = [machine, ...disk("root", "disk.io", ownedBy(machine))];
const planWith = (policy, ...objects) => planOf(named(platform), policy, platform, ...objects);
const REFUSED = ["data: PersistentVolumeClaim shop/root", "in-use: Machine shop/db"];

test("the instances of those CRDs, and their data, need consent", () => {
  for (const definition of [installed(machines), written(machines, { spec: "virt-operator" })])
    assert.deepEqual(planWith({}, operator, platforms, definition, contents).refusals, REFUSED);
});

test("with consent the plan lists them, and leaves their deletion to the operator", () => {
  const { members, writes } = planWith(CONSENT, operator, platforms, installed(machines), contents);
  assert.ok(members.includes("PersistentVolume root"));
  assert.deepEqual(writes, ["delete Platform shop/main"]);
});

test("a keep marker on an instance is honoured", () => {
  const marked = withMetadata(machine, { annotations: { "helm.sh/resource-policy": "keep" } });
  const { refusals } = planWith(CONSENT, operator, platforms, installed(machines), marked);
  assert.deepEqual(refusals, ["kept: Machine shop/db"]);
});

test("CRDs stay if another installed them, if the operator may not delete them, or if it installs them when it starts", () => {
  for (const objects of [
    [operator, platforms, machines],
    [controller("virt-operator", [SERVES]), platforms, installed(machines)],
    [operator, installed(platforms), installed(machines)],
  ])
    assert.deepEqual(planWith({}, ...objects, contents).members, ["Platform shop/main"]);
});

test("a CRD goes with the object that a label of its project names, although nothing shows who installed it", () => {
  const refusalsWith = (labels, own = platforms, install = operator) =>
    planWith({}, install, own, platformOf("second"), withMetadata(machines, { labels }), contents).refusals;
  for (const key of ["virt.io/platform", "operator.virt.io/install"]) {
    assert.deepEqual(refusalsWith({ [key]: "main" }), REFUSED, key);
    assert.deepEqual(refusalsWith({ [key]: "second" }), [], key);
    assert.deepEqual(refusalsWith({ [key]: "main" }, platforms, controller("virt-operator", [SERVES])), [], key);
  }
  assert.deepEqual(refusalsWith({ "other.io/platform": "main" }), []);
  const channel = { "virt.io/channel": "main" };
  assert.deepEqual(refusalsWith(channel, withMetadata(platforms, { labels: channel })), []);
});

test("a project's own label may name the operator that installed a CRD", () => {
  const labelled = withMetadata(machines, { labels: { "virt.io/created-by": "virt-operator" } });
  assert.deepEqual(planWith({}, operator, platforms, labelled, contents).refusals, REFUSED);
});

test("a CRD that outlives the object is neither deleted nor waited for", async () => {
  const labelled = withMetadata(machines, { labels: { "virt.io/channel": "main" } });
  const cluster = new MemoryCluster(operator, runningPodOf(operator[0]), platforms, platform, labelled, contents);
  cluster.onDelete(platform, () => cluster.clock.after(2, () => cluster.remove(platform)));
  const { result } = await cluster.tearDown(named(platform), CONSENT);
  const deleted = [labelled, ...contents].filter((one) => cluster.timeOf(`delete ${idOf(one)}`) !== undefined);
  assert.deepEqual([result, deleted], ["done", []]);
});

test("of several such objects, only the one that a CRD's label names takes it along", () => {
  const withLabel = (name) => installed(machines, { "virt.io/platform": name });
  const refusalsWith = (name) =>
    planWith({}, operator, platforms, platformOf("second"), withLabel(name), contents).refusals;
  assert.deepEqual([refusalsWith("main"), refusalsWith("second")], [REFUSED, []]);
});
