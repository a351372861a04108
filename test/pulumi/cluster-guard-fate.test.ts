import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { until, useRig } from "../rig";
import { balancersIn, standInProject, untilBackstopIn } from "../support/stand-in-cluster";
import { assertGone, fails, printedCommand, standing, succeeds, UP } from "./declared";
import { byName, inProject, namesOf, objectsIn, previewDestroy, receiptIn } from "./preview-support";

const [rig, second] = [useRig(), useRig()];
const guard = (more = "") => `new teardown.ClusterGuard("g", { cluster, ${more} });`;
const projectOf = (body, more = {}) => standInProject(rig, { a: rig, b: second, ...more }, body);
const DELETE_STACK = /k8s-teardown delete --stack dev --cluster main/;

let balancerInA, balancerInB;
before(async () => {
  await until(() => rig.real && second.real);
  [balancerInA, balancerInB] = await Promise.all([balancersIn(rig), balancersIn(second)]);
});

describe("a ClusterGuard drains nothing", () => {
  let untouched;
  before(async () => (untouched = await standing(rig, [await balancerInA()])));

  test("[main] if its connection leads to another cluster, and fails the update with both addresses", async () => {
    const project = await projectOf(`const cluster = cloud("main", at.b); ${guard("kubeconfig: at.a.kubeconfig")}`);
    const output = await fails(project.pulumi(UP));
    for (const text of ["does not lead to cluster main", rig.server, new URL(second.server).host])
      assert.ok(output.includes(text), output);
    assert.match(await fails(project.destroy()), /does not lead to cluster main[^]*delete --whole-cluster/);
    assert.deepEqual(project.deleted(), []);
    await untouched();
  });

  test("[main] if the cloud abandons the cluster, although a database with a cluster's type goes beside it", async () => {
    const project = await projectOf(`
      const cluster = new pulumi.ComponentResource("acme:index:Platform", "platform");
      const { kubeconfig } = cloud("main", { ...at.a, deletionPolicy: "ABANDON" }, { parent: cluster });
      cloud("db", {}, { parent: cluster }, "DatabaseCluster");
      ${guard("kubeconfig")}`);
    assert.match((await project.up()).output, /will delete nothing: cluster main has deletionPolicy "ABANDON"/);
    assert.match(await succeeds(project.destroy()), /Nothing was deleted: cluster main has deletionPolicy/);
    assert.ok(project.deleted().includes("db"));
    await untouched();
  });

  test("[main] in a rename, nor when Pulumi would delete the cluster first or the guard is targeted", async () => {
    const body = (name, options, version = 1) => `
      const cluster = cloud("${name}", { ...at.a, name: "main", version: ${version}, deletesFirst: true }, ${options});
      cloud("app");
      new teardown.ClusterGuard("${name}-guard", { cluster });`;
    const renamed = '{ aliases: [{ name: "old" }] }';
    const project = await projectOf(body("old", "{}"));
    await project.up();
    project.declare(body("main", renamed));
    await project.up();

    const vouching = { K8S_TEARDOWN_DESTROY: "main-guard" };
    project.declare(body("main", renamed, 2));
    assert.match(await fails(project.pulumi(UP, vouching)), DELETE_STACK);

    const targeted = await fails(project.destroy(["--target", project.urnOf("app"), "--target-dependents"], vouching));
    assert.match(targeted, DELETE_STACK);
    await succeeds(project.shell(printedCommand(targeted, "SKIP")));
    // Only the backstop is left.
    assert.match(await fails(project.destroy()), DELETE_STACK);
    assert.deepEqual(project.deleted(), ["app"]);
    await untouched();
  });

  test("during an outage, whatever the provider says, and lets go once a refresh finds the cluster gone", async () => {
    const proxy = await rig.proxy();
    const project = await projectOf(`const cluster = cloud("main", at.proxy); ${guard("timeoutSeconds: 5")}`, {
      proxy: { server: rig.server, kubeconfig: proxy.kubeconfig },
    });
    await project.up();
    proxy.stop();
    const refusal = await fails(project.destroy([], { PULUMI_K8S_DELETE_UNREACHABLE: "true" }));
    assert.deepEqual(project.deleted(), []);
    project.write({ gone: "" });
    const refreshing = refusal.split("\n").find((line) => line.includes("--refresh"));
    assert.match(await succeeds(project.shell(refreshing)), /taken to be gone/);
    await untouched();
  });
});

test("[main] an update that replaces the cluster is refused, and on request drains only the old one", async () => {
  const [old, fresh] = await Promise.all([balancerInA(), balancerInB()]);
  const body = (inputs) => `
    const platform = new pulumi.ComponentResource("acme:index:Platform", "platform");
    const inner = cloud("main", ${inputs}, { parent: platform });
    cloud("db", { endpoint: "db.example.com", port: 5432 }, { parent: platform, retainOnDelete: true }, "DatabaseCluster");
    new teardown.ClusterGuard("g", { cluster: platform, kubeconfig: inner.kubeconfig });`;
  const project = await projectOf(body("{ ...at.a, version: 1 }"));
  await project.up();
  await project.up(["--expect-no-changes"]);
  const [oldStands, freshStands] = await Promise.all([standing(rig, [old]), standing(second, [fresh])]);

  project.declare(body("{ ...at.b, version: 2 }"));
  const refusal = await fails(project.pulumi(["up", "--yes"]));
  assert.match(refusal, /refuses to let the old one go[^]*Updating[^]*main has been replaced/);
  assert.deepEqual(project.deleted(), []);
  await oldStands();

  await succeeds(project.shell(printedCommand(refusal, "DESTROY")));
  assert.deepEqual(project.deleted(), ["main1"]);
  await assertGone(rig, [old]);
  await freshStands();
});

test("[main] --exclude-protected drains the cluster that goes, after its rename, and not the one that is spared", async () => {
  const [going, spared] = await Promise.all([balancerInA(), balancerInB()]);
  const project = await projectOf(`
    const [one, two] = [cloud("one", at.a), cloud("two", at.b)];
    cloud("key", {}, { protect: true, dependsOn: [two] });
    new teardown.ClusterGuard("first", { cluster: one });
    new teardown.ClusterGuard("second", { cluster: two });`);
  await project.up();
  const sparedStands = await standing(second, [spared]);
  assert.match(await fails(project.destroy()), /the stack protects key[^]*--exclude-protected/);

  await succeeds(project.pulumi(["state", "rename", "--yes", project.urnOf("one"), "uno"]));
  const output = await succeeds(project.destroy(["--exclude-protected"]));
  assert.match(output, /Nothing was deleted: cluster two is needed by a protected resource/);
  assert.deepEqual(project.deleted(), ["one"]);
  await assertGone(rig, [going]);
  await sparedStands();

  await assert.rejects(rig.api.apply(going), /test\/dev/);
  project.declare(
    `const cluster = cloud("one", at.a); cloud("key", {}, { dependsOn: [cloud("two", at.b)] }); ${guard()}`,
  );
  assert.match((await project.up()).output, /Lifted the block on creation/);
  await until(() =>
    rig.api.apply(going).then(
      () => true,
      () => false,
    ),
  );
});

test("after the cluster's resource is renamed, both previews show the drain that the destroy then does", async () => {
  const service = await balancerInA();
  const project = await projectOf(`const cluster = cloud("main", at.a); ${guard()}`);
  await project.up();
  await succeeds(project.pulumi(["state", "rename", "--yes", project.urnOf("main"), "renamed"]));

  const plan = await inProject(project, "k8s-teardown plan --stack dev -o json");
  const preview = await succeeds(previewDestroy(project));
  const destroy = await project.destroy([], { K8S_TEARDOWN_RECEIPT: "receipt.json" });
  assert.deepEqual([plan.code, destroy.code], [0, 0], plan.output + destroy.output);
  const planned = namesOf(objectsIn(byName(JSON.parse(plan.stdout).components).g.plan));
  assert.ok(planned.includes("Service default/web"), plan.output);
  assert.deepEqual(namesOf(receiptIn(project, "receipt.json").components.flatMap(({ gone }) => gone)), planned);
  assert.match(preview, /cloud resources of cluster renamed[^]*Service default\/web/);
  assert.deepEqual(project.deleted(), ["main"]);
  await assertGone(rig, [service]);
});

test("[main] one of two clusters is targeted or dropped only once the printed command has drained it", async () => {
  const [going, staying] = await Promise.all([balancerInA(), balancerInB()]);
  const other = 'new teardown.ClusterGuard("other", { cluster: cloud("two", at.b) });';
  const project = await projectOf(`${other} const cluster = cloud("main", at.a); ${guard()}`);
  await project.up();
  const [goingStands, stayingStands] = await Promise.all([standing(rig, [going]), standing(second, [staying])]);

  assert.match(await fails(project.destroy(["--target", project.urnOf("main"), "--target-dependents"])), DELETE_STACK);
  project.declare(other);
  const refusal = await fails(project.pulumi(UP));
  assert.deepEqual(project.deleted(), []);
  await goingStands();

  await succeeds(inProject(project, `${refusal.split("\n").find((line) => DELETE_STACK.test(line))} --yes`));
  await assertGone(rig, [going]);
  await project.up();
  assert.deepEqual(project.deleted(), ["main"]);
  await stayingStands();
});

test("--ignore-protect drains a protected cluster, as Pulumi then deletes it", async () => {
  const service = await balancerInA();
  const project = await projectOf(`const cluster = cloud("main", at.a, { protect: true }); ${guard()}`);
  await project.up();
  await succeeds(project.destroy(["--ignore-protect"]));
  assert.deepEqual(project.deleted(), ["main"]);
  await assertGone(rig, [service]);
});

test("[main] a first update that fails leaves a guard that keeps the cluster until it has been drained", async () => {
  const service = await balancerInA();
  const project = await projectOf(`
    const cluster = cloud("main", at.a);
    const database = cloud("database", { fails: true }, { dependsOn: [cluster] });
    new teardown.ClusterGuard("g", { cluster }, { dependsOn: [database] });`);
  const update = project.pulumi(UP);
  await untilBackstopIn(project, update);
  project.write({ "fail-now": "" });
  assert.match(await fails(update), /no capacity/);

  const untouched = await standing(rig, [service]);
  const refusal = await fails(project.destroy());
  assert.deepEqual(project.deleted(), []);
  await untouched();

  const command = refusal.split("\n").find((line) => DELETE_STACK.test(line));
  await succeeds(inProject(project, `${command} --yes`));
  await assertGone(rig, [service]);
  assert.match(await succeeds(project.pulumi(["preview"])), /a policy denies new load balancers/);
  await succeeds(project.destroy());
  assert.deepEqual(project.deleted(), ["main"]);
});
