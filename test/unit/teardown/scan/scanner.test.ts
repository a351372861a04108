import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Reader } from "../../../../provider/cluster/cluster";
import { DEFAULT_POLICY, type Target, type TeardownRequest } from "../../../../provider/contract/request";
import { NotRead } from "../../../../provider/objects/coverage";
import { kindKey, toRef } from "../../../../provider/objects/object";
import type { World } from "../../../../provider/objects/world";
import { planTeardown } from "../../../../provider/teardown/index";
import { Planner } from "../../../../provider/teardown/plan/planner";
import { summarize } from "../../../../provider/teardown/plan/summary";
import { Scanner } from "../../../../provider/teardown/scan/scanner";
import { scanScopeOf, startFor } from "../../../../provider/teardown/scan/scope";
import { configMap, crd, manifest, namespace, secret, serviceAccount } from "../../../rig/manifests/basics";
import { service } from "../../../rig/manifests/networking";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { platforms } from "../../../support/planner-platforms";
import { planOf } from "../../../support/planning";
import { refOf } from "../../../support/rounds";
import { idOf, ownedBy, runningPodOf, widget, worldOf } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 100), seed: Number(process.env.PROPERTY_SEED ?? 1) };

/** Answers lists from a World, as if each kind that `isLarge` picks had too many objects to read at a glance. */
function readerOf(current: () => World, isLarge: (key: string) => boolean = () => true) {
  const lists: string[] = [];
  const reader: Partial<Reader> = {
    discover: async () => ({ kinds: current().kinds, listFailures: [] }),
    get: async (kind, at) => current().at({ ...kind, name: at.name, namespace: at.namespace }),
    async list(kind, { namespace, atMost } = {}) {
      const key = kindKey(kind);
      if (atMost !== undefined && isLarge(key)) return { objects: [], resourceVersion: "", hasTooMany: true };
      lists.push(`${key} in ${namespace ?? "all"}`);
      const all = current().all(key);
      const objects = all.filter((one) => (namespace ?? one.namespace) === one.namespace).map((one) => ({ ...one }));
      return { objects, resourceVersion: "1" };
    },
  };
  return { reader: reader as Reader, lists };
}

const isPartial = (world: World) => world.withUnreadAsFailures() !== world;

const GUARDS: Target[] = [
  { served: { drivers: ["disk0.example.org"] } },
  { served: { drivers: ["idle.example.org"] } },
  { served: { groups: ["operator0.io"] } },
  { served: { finalizers: ["operator1.io/cleanup"] } },
  { served: { classes: "all" } },
];
const consent = fc.constantFrom("delete", "delete", "wait", "keep");
const cases = fc.record({
  platform: platforms,
  picks: fc.array(fc.nat(), { minLength: 1, maxLength: 3 }),
  form: fc.constantFrom("objects", "objects", "objects", "objects", "install", ...GUARDS),
  policy: fc.record({ dependents: consent, volumes: consent }),
  small: fc.subarray(["Pod", "Secret", "ConfigMap", "Service", "Deployment.apps", "PersistentVolumeClaim"]),
});

test("a scoped scan and a full scan give the same plan, at each stage of a teardown", async () => {
  let narrow = 0;
  const property = fc.asyncProperty(cases, async ({ platform, picks, form, policy, small }) => {
    let world = worldOf(platform.objects);
    const refs = picks.map((at) => toRef(world.objects[at % world.objects.length]));
    const target = typeof form === "string" ? { [form]: refs } : form;
    const request = { target, policy: { ...DEFAULT_POLICY, ...policy } } as TeardownRequest;
    const { reader } = readerOf(
      () => world,
      (key) => !small.includes(key),
    );
    const scanner = new Scanner(reader, startFor(request.target));
    const [scoped, full] = [new Planner(request), new Planner(request)];
    for (let stage = 0; stage < 4; stage++) {
      const next = (planner: Planner, seen: World, isRetry = false) => {
        const now = stage * 20_000;
        const round = planner.next({ world: seen, isScan: true, isRetry, startedAt: now }, now + 1);
        return { ...summarize(round.plan, request, round.tracker), gone: round.gone.map(({ uid }) => uid) };
      };
      const expected = next(full, world);
      let tries = 0;
      await scanner.scanFor(scanScopeOf(request), (seen) => {
        assert.deepEqual(next(scoped, seen, tries++ > 0), expected);
        if (stage === 0 && isPartial(seen) && expected.uids.length > 0) narrow++;
      });
      // The roots go, and leave their children for the next scan to find.
      const roots = (expected.stages[0] ?? []).flatMap(({ object }) => world.at(object)?.uid ?? []);
      world = world.without(new Set(roots), []);
    }
  });
  await fc.assert(property, RUNS);
  assert.ok(narrow >= RUNS.numRuns / 10, `only ${narrow} plans came from part of the cluster`);
});

const web = deployment({ name: "web", namespace: "shop" });
const front = service({ name: "web", namespace: "shop", spec: { selector: { app: "web" } } });
const account = serviceAccount({ name: "web", namespace: "shop" });
const neighbours = [
  ...["shop", "other"].map((name) => namespace(name)),
  pod({ name: "a", namespace: "other" }),
  secret({ name: "a", namespace: "other" }),
  configMap({ name: "a", namespace: "other" }),
  crd({ group: "acme.io", kind: "Widget" }),
  widget("a", "other"),
  manifest("cloud.io/v1", "Bucket", { name: "a" }),
];
const requestFor = (target: Target) => ({ target, policy: DEFAULT_POLICY });

test("an app's plan reads no other namespace, and no cluster-scoped custom kind", async () => {
  const world = worldOf(neighbours, web, runningPodOf(web), front, account);
  const { reader, lists } = readerOf(() => world);
  const { uids } = await planTeardown(reader, requestFor({ objects: [web, front, account].map(refOf) }));
  assert.equal(uids.length, 4);
  assert.deepEqual(lists.filter((list) => !list.endsWith(" in shop")).sort(), [
    "CustomResourceDefinition.apiextensions.k8s.io in all",
    "Namespace in all",
  ]);
});

test("a cluster-scoped owner's child is found in any namespace, with its keep marker", async () => {
  const bucket = neighbours.at(-1);
  const annotations = { "helm.sh/resource-policy": "keep" };
  const child = secret({ name: "key", namespace: "other", annotations, ...ownedBy(bucket) });
  const world = worldOf(neighbours, child);
  const request = requestFor({ objects: [refOf(bucket)] });
  const summary = await planTeardown(readerOf(() => world).reader, request);
  assert.deepEqual(summary.refusals[0].objects, [refOf(child)]);
  const { plan, tracker } = planOf(request.target, {}, world).round;
  assert.deepEqual(summary, summarize(plan, request, tracker));
});

test("a World answers nothing about what was not read, and counts it as unknown once no more can be", async () => {
  const world = worldOf(neighbours, web);
  const request = requestFor({ objects: [refOf(web)] });
  const seen = await new Scanner(readerOf(() => world).reader, startFor(request.target)).scan(scanScopeOf(request));
  const elsewhere = refOf(neighbours[2]);
  const questions = [
    () => seen.objects,
    () => seen.all("Pod"),
    () => seen.allIn(["shop", "other"], "Pod"),
    () => seen.inNamespace("other"),
    () => seen.objectsIn([undefined]),
    () => seen.at(elsewhere),
    () => seen.find("Bucket.cloud.io", "a"),
    () => seen.byUid(idOf(neighbours[2])),
    () => seen.ownedBy("Namespace shop"),
    () => seen.listFailureAt(elsewhere),
    () => seen.listFailureFor(elsewhere),
    () => seen.listFailuresIn("other"),
  ];
  for (const question of questions) assert.throws(question, NotRead, String(question));
  assert.deepEqual(seen.allIn(["shop"], "Pod"), []);
  assert.match(seen.withUnreadAsFailures().listFailureAt(elsewhere).reason, /did not list pods/);
  assert.equal(seen.withUnreadAsFailures().listFailureFor(elsewhere, "shop"), undefined);
});

test("a single answer waits for discovery to show a new CRD", async () => {
  const status = { conditions: [{ type: "Established", status: "True" }] };
  const world = worldOf({ ...crd({ group: "acme.io", kind: "Widget" }), status });
  const { reader } = readerOf(() => world);
  let isLagging = true;
  reader.discover = async () => {
    const kinds = world.kinds.filter(({ kind }) => !isLagging || kind !== "Widget");
    isLagging = false;
    return { kinds, listFailures: [] };
  };
  const answer = await new Scanner(reader).scanFor({ namespaces: [], named: [] }, ({ listFailures }) => listFailures);
  assert.deepEqual(answer, []);
});

test("a scan tells the rules through which URL it read the cluster", async () => {
  const reader = { ...readerOf(() => worldOf()).reader, server: "https://api.example.com" };
  const seen = await new Scanner(reader).scan({ namespaces: [], named: [] });
  assert.deepEqual([seen.server, seen.without(new Set(), []).server], [reader.server, reader.server]);
});
