// Follows the commands that a refusal prints, from their text, through the command's own parser and the real loop.
import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseArguments } from "../../../../provider/cli/arguments";
import { prepareJob } from "../../../../provider/cli/job";
import { commandsFor } from "../../../../provider/cli/rerun";
import { DEFAULT_POLICY } from "../../../../provider/contract/request";
import { planFields } from "../../../../provider/report/json";
import { renderRefusedPlan } from "../../../../provider/report/plan";
import { planTeardown } from "../../../../provider/teardown/index";
import type { KubeObject } from "../../../rig/api";
import { crd, manifest, namespace, rule } from "../../../rig/manifests/basics";
import { loadBalancerService } from "../../../rig/manifests/networking";
import { MemoryCluster } from "../../../support/memory-cluster";
import { refOf } from "../../../support/rounds";
import { disk } from "../../../support/selecting";
import { controller, finalized, ownedBy, runningPodOf, widget } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 40), seed: Number(process.env.PROPERTY_SEED ?? 1) };
const GROUPS = ["acme.io", "bolt.io"];
const WHOLE = "--whole-cluster --context c";
const MARKS = {
  none: {},
  kept: { annotations: { "helm.sh/resource-policy": "keep" } },
  managed: { labels: { "app.kubernetes.io/managed-by": "pulumi" } },
};

const mark = fc.constantFrom<keyof typeof MARKS>("none", "none", "none", "kept", "managed");
const blueprints = fc.record({
  target: fc.constantFrom(
    ...[
      "namespace/shop",
      "customresourcedefinition/widgets.acme.io",
      "--api-group acme.io",
      "--csi-driver disk.io",
      "--load-balancers",
    ],
    ...[WHOLE, WHOLE, `${WHOLE} --external Widget.acme.io=delete`, `${WHOLE} --volumes keep`],
  ),
  widgets: fc.array(fc.record({ group: fc.constantFrom(...GROUPS), mark }), { maxLength: 5 }),
  claims: fc.array(fc.record({ mark, owner: fc.option(fc.nat(), { freq: 2 }), isMounted: fc.boolean() }), {
    maxLength: 4,
  }),
  balancers: fc.array(mark, { maxLength: 2 }),
});

type Blueprint = typeof blueprints extends fc.Arbitrary<infer Value> ? Value : never;

/** A cluster whose controllers finalize everything, and delete the volume of a deleted claim. */
function clusterOf(blueprint: Omit<Blueprint, "target">): MemoryCluster {
  const widgets = blueprint.widgets.map(({ group, mark }, index) =>
    finalized(widget(`w${index}`, "shop", group, MARKS[mark]), `${group}/cleanup`, group.split(".")[0]),
  );
  const balancers = blueprint.balancers.map((mark, index) =>
    finalized(
      loadBalancerService({ name: `web${index}`, namespace: "shop", ...MARKS[mark] }),
      "service.kubernetes.io/load-balancer-cleanup",
    ),
  );
  const operators = GROUPS.flatMap((group) => {
    const install = controller(group.split(".")[0], [rule(group, ["widgets", "widgets/status"], "*")]);
    return [...install, runningPodOf(install[0]), crd({ group, kind: "Widget" })];
  });
  const cluster = new MemoryCluster(namespace("shop"), operators, widgets, balancers);
  for (const object of [...widgets, ...balancers]) cluster.finalizeAfter(1, object);
  for (const [index, { mark, owner, isMounted }] of blueprint.claims.entries()) {
    const parent: KubeObject | undefined = owner === null ? undefined : widgets[owner % widgets.length];
    const [claim, volume] = disk(`data${index}`, "disk.io", { ...MARKS[mark], ...(parent && ownedBy(parent)) });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: claim.metadata.name } }];
    const pod = manifest("v1", "Pod", { name: `app${index}`, namespace: "shop" }, { spec: { volumes } });
    cluster.put(claim, volume, isMounted ? pod : []);
    cluster.onDelete(claim, () => cluster.clock.after(1, () => cluster.remove(volume)));
  }
  return cluster;
}

async function jobOf(line: string, cluster: MemoryCluster) {
  const invocation = parseArguments(line.split(" ").slice(1), ["k8s-teardown"]);
  return prepareJob(invocation, cluster.reader, new AbortController().signal);
}

/** Each way on that the refusal of this command line prints: its command, and the words above it. */
async function refusalOf(target: string, cluster: MemoryCluster) {
  const job = await jobOf(`k8s-teardown plan ${target}`, cluster);
  const plan = await planTeardown(cluster.reader, job);
  const commands = commandsFor(job.invocation);
  const waysIn = (verbose: boolean) =>
    renderRefusedPlan(plan, job.title, commands, { verbose })
      .split("\n\n")
      .filter((paragraph) => /^ +k8s-teardown /m.test(paragraph));
  const [short, full] = [waysIn(false), waysIn(true)];
  const ways = short.map((text, index) => ({ text, full: full[index], command: /k8s-teardown .*/.exec(text)[0] }));
  return { ways, json: JSON.stringify(planFields(plan, commands)) };
}

test("every printed command goes through, and deletes nothing that its text did not name", async () => {
  let followed = 0;
  const property = fc.asyncProperty(blueprints, async (blueprint) => {
    const { ways, json } = await refusalOf(blueprint.target, clusterOf(blueprint));
    const inJson = json.match(/k8s-teardown delete [^"]*/g) ?? [];
    assert.deepEqual(new Set(inJson), new Set(ways.map(({ command }) => command)));
    let lostBefore = 0;
    for (const { text, full, command } of ways) {
      const cluster = clusterOf(blueprint);
      const job = await jobOf(command, cluster);
      const outcome = await cluster.tearDown(job.target, job.policy);
      assert.equal(outcome.result, "done", `${text}\n${outcome.findings[0]?.cause}`);
      const deletes = (words: string) => words.match(/^ +- Deletes .*/gm)?.join() ?? "";
      for (const id of cluster.goneAt.keys()) {
        const [kind, name] = id.split(" ");
        assert.match(deletes(text), new RegExp(`\\b${kind}`), `${id} went`);
        assert.match(deletes(full), new RegExp(`\\b${kind} [^;]*${name}\\b`), `${id} went`);
      }
      const { disks } = outcome.losses;
      for (const { handle } of disks)
        assert.match(full, new RegExp(`^To go on and destroy data[^]*Destroys .*${handle}`));
      for (const { handle } of outcome.kept) if (handle) assert.match(full, new RegExp(`Leaves billing: .*${handle}`));
      const managed = blueprint.widgets.flatMap(({ mark }, index) =>
        mark === "managed" ? `Widget shop/w${index}` : [],
      );
      for (const id of managed) if (cluster.goneAt.has(id)) assert.match(full, new RegExp(`Managed by .*${id}`));
      assert.ok(disks.length >= lostBefore, "the way that loses least comes first");
      lostBefore = disks.length;
      followed++;
    }
  });
  await fc.assert(property, RUNS);
  assert.ok(followed >= RUNS.numRuns / 2, `only ${followed} commands were followed`);
});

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
