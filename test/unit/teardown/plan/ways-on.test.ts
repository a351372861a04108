import assert from "node:assert/strict";
import { test } from "node:test";
import { DEFAULT_POLICY } from "../../../../provider/contract/request";
import { planTeardown } from "../../../../provider/teardown/index";
import { crd, namespace } from "../../../rig/manifests/basics";
import { clusterOf, GROUPS, WHOLE } from "../../../support/generated-clusters";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refusalOf } from "../../../support/printed-commands";
import { refOf } from "../../../support/rounds";
import { disk } from "../../../support/selecting";
import { finalized, ownedBy, widget } from "../../../support/worlds";

const mounted = { widgets: [], balancers: [], claims: [{ mark: "none" as const, owner: null, isMounted: true }] };
const commandsOf = async (target, blueprint = mounted) =>
  (await refusalOf(target, clusterOf(blueprint))).ways.map(({ command }) => command.split(target)[1].trim());

test("keeping the data is offered before destroying it, where that goes through", async () => {
  assert.deepEqual(await commandsOf(WHOLE), ["--volumes keep", "--volumes delete"]);
  assert.deepEqual(await commandsOf("namespace/shop"), ["--volumes delete"]);
});

test("one keep stands for every group, and a delete names each", async () => {
  const widgets = GROUPS.map((group) => ({ group, mark: "none" }));
  const blueprint = { ...mounted, claims: [], widgets };
  assert.deepEqual(await commandsOf(WHOLE, blueprint), [
    "--external keep",
    "--external acme.io=delete --external bolt.io=delete",
  ]);
  assert.deepEqual(await commandsOf(`${WHOLE} --external acme.io=delete`, blueprint), [
    "--external bolt.io=keep",
    "--external bolt.io=delete",
  ]);
});

test("a program that says delete is not offered keep for the claims that a stack manages", async () => {
  const cluster = clusterOf({ ...mounted, claims: [{ mark: "managed", owner: null, isMounted: false }] });
  const policy = { ...DEFAULT_POLICY, volumes: "delete" as const };
  const { ways } = await planTeardown(cluster.reader, { target: { served: { drivers: ["disk.io"] } }, policy });
  assert.deepEqual(
    ways.map(({ remedy }) => remedy),
    [{ volumes: "delete" }],
  );
});

test("a consent is left out of a command that goes through without it", async () => {
  const unmounted = { ...mounted, claims: [{ ...mounted.claims[0], isMounted: false }] };
  assert.deepEqual(await commandsOf("--csi-driver disk.io", unmounted), ["--volumes keep", "--volumes delete"]);
  assert.equal((await commandsOf("--csi-driver disk.io")).at(-1), "--dependents delete --volumes delete");
});

test("nothing is offered while a refusal remains that no policy lifts", async () => {
  const cluster = clusterOf(mounted);
  cluster.put(namespace("kube-system"));
  const { ways, json } = await refusalOf("namespace/shop namespace/kube-system", cluster);
  assert.match(json, /"code":"data"/);
  assert.deepEqual([ways, json.match(/k8s-teardown delete/)], [[], null]);
});

test("a release is not offered if it would be withheld, and the plan of one says so", async () => {
  const adviceFor = async (claims, policy = {}) => {
    const stuck = finalized(widget("stuck"), "nobody.example.org/hold");
    const cluster = new MemoryCluster(namespace("shop"), crd({ group: "acme.io", kind: "Widget" }), stuck);
    if (claims) cluster.put(disk("data", "disk.io", ownedBy(stuck)));
    cluster.delete(stuck);
    const outcome = await cluster.tearDown({ objects: [refOf(stuck)] }, { timeoutSeconds: 200, ...policy });
    const { plan } = outcome.events.find((event) => event.type === "planned");
    const last = outcome.findings.flatMap(({ advice }) => advice).at(-1);
    return { isOffered: last?.remedy?.releaseFinalizers !== undefined, text: last?.text, warnings: plan.warnings };
  };
  assert.equal((await adviceFor(false)).isOffered, true);
  const owner = await adviceFor(true);
  assert.equal(owner.isOffered, false);
  assert.match(owner.text, /is not released from Widget shop\/stuck\. PersistentVolumeClaim shop\/data would go/);
  const { warnings } = await adviceFor(true, {
    releaseFinalizers: [{ name: "nobody.example.org/hold", afterSeconds: 0 }],
  });
  assert.ok(warnings.some(({ text }) => text === owner.text));
});

test("the planner itself knows that keep withdraws the consent of a manifest, so a trial is what the command does", async () => {
  const [claim, volume] = disk("declared", "disk.io");
  const cluster = clusterOf(mounted);
  cluster.put(claim, volume);
  const target = { objects: [claim, namespace("shop")].map(refOf), declared: true };
  const refusedUnder = async (volumes) =>
    (await planTeardown(cluster.reader, { target, policy: { ...DEFAULT_POLICY, volumes } })).refusals.flatMap(
      ({ objects }) => objects.map(({ name }) => name),
    );
  assert.ok(!(await refusedUnder("wait")).includes("declared"));
  assert.ok((await refusedUnder("keep")).includes("declared"));
});
