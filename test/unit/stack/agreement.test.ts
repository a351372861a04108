// `plan`, `plan --stack`, the check of an update and `why` answer the same questions about one generated cluster.
// The generator knows the right answers by itself, and asks no rule of the product.
import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { distinct, reach } from "../../../provider/objects/collections";
import { nameOf } from "../../../provider/objects/object";
import { Walk } from "../../../provider/stack/destroy-preview/walk";
import { Removals } from "../../../provider/stack/updates/removals";
import { harmOf } from "../../../provider/stack/updates/update-harm";
import { claimVolume, configMap, crd, namespace, pod, rule, statefulSet, type KubeObject } from "../../rig";
import { csiDriverInstall } from "../../rig/manifests/csi-driver-install";
import { deleted, why } from "../../support/diagnosis";
import { kustomization, kustomizeController } from "../../support/gitops-objects";
import { planOf } from "../../support/planning";
import { refOf } from "../../support/rounds";
import { custom, disk } from "../../support/selecting";
import { resource, stackOf } from "../../support/stacks";
import { requestOf } from "../../support/whole-cluster";
import {
  controller,
  finalized,
  idOf,
  ownedBy,
  runningPodOf,
  withSpec,
  worldOf,
  withMetadata,
} from "../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 200), seed: Number(process.env.PROPERTY_SEED ?? 1) };
const DRIVER = "disk.io";

const apps = fc.array(
  fc.record({
    home: fc.constantFrom("shop", "blog"),
    group: fc.constantFrom("alpha.io", "beta.io"),
    /** What ties the app's claim to it. */
    tie: fc.constantFrom("owner", "finalizer", "retention", "prune", "pruned owner", "none"),
    isRetained: fc.boolean(),
    hasBackup: fc.boolean(),
    isRemoved: fc.boolean(),
  }),
  { minLength: 1, maxLength: 4 },
);
const blueprints = fc.record({ apps, alsoRemoved: fc.constantFrom("nothing", "namespace", "crd") });
type Blueprint = typeof blueprints extends fc.Arbitrary<infer One> ? One : never;

const managerOf = (group: string) => `${group.split(".")[0]}-operator`;
const operatorOf = (group: string) =>
  controller(managerOf(group), [rule(group, ["databases", "databases/status", "backups", "backups/status"], "*")]);
const ids = (objects: Iterable<KubeObject>) => [...objects].map(idOf).sort();

function build({ apps, alsoRemoved }: Blueprint) {
  const groups = ["alpha.io", "beta.io"];
  const spaces = ["shop", "blog", "system"].map((name) => namespace(name));
  const crds = groups.flatMap((group) => ["Database", "Backup"].map((kind) => crd({ group, kind })));
  const takes = new Map<KubeObject, KubeObject[]>();
  const [removed, parts] = [[], []] as KubeObject[][];
  for (const [index, { home, group, tie, isRetained, hasBackup, isRemoved }] of apps.entries()) {
    const [name, here] = [`app${index}`, { namespace: home }];
    const served = (kind: string, finalizer: string, more = {}) =>
      finalized(custom(`${kind}.${group}`, name, { ...here, ...more }), `${group}/${finalizer}`, managerOf(group));
    const database = served("Database", tie === "finalizer" ? "delete-pvc" : "cleanup");
    const below = ownedBy(database);
    const set = statefulSet({ name, ...here, storageClass: "disk", whenDeleted: "Delete", ...below });
    const holder = configMap({ name, ...here });
    const owner = { owner: below, "pruned owner": ownedBy(holder) }[tie];
    const metadata = { ...here, labels: set.spec.selector.matchLabels, ...owner };
    const [claim, deletable] = disk(`data-${name}-0`, DRIVER, metadata);
    const volume = isRetained ? withSpec(deletable, { persistentVolumeReclaimPolicy: "Retain" }) : deletable;
    const mounting = pod({ name, ...here, volumes: [claimVolume(claim.metadata.name)], ...below });
    const pruning = (object: KubeObject) => kustomization([object], { name, ...here, ...below });
    const child = { retention: set, prune: pruning(claim), "pruned owner": pruning(holder) }[tie] ?? mounting;
    const holders = tie === "pruned owner" ? [holder] : [];
    const backups = hasBackup ? [served("Backup", "cleanup", below)] : [];
    takes.set(database, [child, ...holders, ...backups, ...(tie === "none" ? [] : [claim])]);
    takes.set(claim, isRetained ? [] : [volume]);
    parts.push(database, child, claim, volume, ...holders, ...backups);
    if (isRemoved) removed.push(database);
  }
  takes.set(
    spaces[0],
    parts.filter(({ metadata }) => metadata.namespace === "shop"),
  );
  takes.set(
    crds[0],
    parts.filter(({ kind, apiVersion }) => kind === "Database" && apiVersion === "alpha.io/v1"),
  );
  removed.push(...{ nothing: [], namespace: [spaces[0]], crd: [crds[0]] }[alsoRemoved]);
  const operators = groups.map(operatorOf);
  const rest = [...spaces, ...crds, ...operators.flat(), ...operators.map(([workload]) => runningPodOf(workload))];
  const goneWith = (objects: KubeObject[]) => [...reach(objects, (one) => takes.get(one) ?? [])];
  return { parts, rest, removed, operators, goneWith };
}

const isData = ({ kind }: KubeObject) => kind === "PersistentVolumeClaim" || kind === "Backup";
const isVolume = ({ kind }: KubeObject) => kind === "PersistentVolume";

/** What the destroy of a stack of these objects does, and what an update does that drops them all. */
function inStack(objects: KubeObject[], world) {
  const root = resource("pulumi:pulumi:Stack", "root", { custom: false });
  const resources = objects.map((object) => {
    const { apiVersion, kind, metadata } = object;
    const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
    const type = `kubernetes:${apiVersion.replace(/^v1$/, "core/v1")}:${kind}`;
    return resource(type, id, { parent: root.urn, outputs: { metadata: { uid: idOf(object) } } });
  });
  const stack = stackOf(root, ...resources);
  const held = new Set(stack.resources.map(({ urn }) => urn));
  const view = { stack: "dev", isPreview: false, isWholeProgram: true, hasAllHeld: true, resources: [] };
  const removals = new Removals(stack, view, { record: [], held });
  const update = harmOf(world, {}, { stack, removals, held, isPreview: false, deletesOwnData: false });
  const scan = { world, objects: stack.objects };
  const walk = new Walk(stack, [scan], []);
  const harmed = (harm) => update.casualties.filter((one) => one.harm === harm);
  return { destroy: walk.byPulumi, strandedByDestroy: walk.stranded.get(scan) ?? [], harmed, kept: update.kept };
}

const namesOf = (items) => distinct<string>(items.map((item) => nameOf(item.object ?? item))).sort();

test("they agree on what goes with a deletion, and on which of it is data", async () => {
  let withData = 0;
  const property = fc.asyncProperty(blueprints, async (blueprint) => {
    const { parts, rest, removed, goneWith } = build(blueprint);
    fc.pre(removed.length > 0);
    const world = worldOf(parts, rest);
    const gone = goneWith(removed);
    const data = ids(gone.filter(isData));
    withData += Number(data.length > 0);

    const plan = planOf({ objects: removed.map(refOf), drainNamespaces: true }, { dependents: "delete" }, world);
    assert.deepEqual(plan.members, ids(gone));
    assert.deepEqual(namesOf(plan.plan.refusals.filter(({ code }) => code === "data")), data);

    const { destroy, harmed, kept } = inStack(removed, world);
    assert.deepEqual(namesOf(destroy.objects), ids(gone));
    assert.deepEqual(namesOf(destroy.disks), ids(gone.filter(isVolume)));
    assert.deepEqual(namesOf(harmed("data")), data);
    assert.deepEqual(
      namesOf(kept).filter((name) => ids(gone).includes(name)),
      [],
    );

    // With the driver stopped, `why` names each disk that the deletion is still to get stuck on.
    const [first] = removed;
    const driver = csiDriverInstall({ name: DRIVER, namespace: "system" }).map((one) =>
      one.kind === "Deployment" ? withSpec(one, { replicas: 0 }) : one,
    );
    const others = [...parts, ...rest].filter((one) => one !== first);
    const { findings } = await why(
      deleted(withMetadata(first, { finalizers: first.metadata.finalizers ?? ["a.io/b"] })),
      others,
      driver,
    );
    const named = namesOf(findings.flatMap(({ objects }) => objects.filter(isVolume)));
    assert.deepEqual(named, ids(goneWith([first]).filter(isVolume)));
  });
  await fc.assert(property, RUNS);
  assert.ok(withData >= RUNS.numRuns / 4, `only ${withData} cases lost data`);
});

test("they agree on which objects need a controller", async () => {
  let withUsers = 0;
  const property = fc.asyncProperty(blueprints, async (blueprint) => {
    const { parts, rest, operators } = build(blueprint);
    const [workload] = operators[0];
    const world = worldOf(parts, rest);
    const users = ids(parts.filter(({ apiVersion }) => apiVersion === "alpha.io/v1"));
    withUsers += Number(users.length > 0);

    const { dependents } = planOf({ install: operators[0].map(refOf) }, {}, world).plan;
    assert.deepEqual(namesOf(dependents), users);
    const { strandedByDestroy, harmed } = inStack([workload], world);
    assert.deepEqual(namesOf(strandedByDestroy), users);
    assert.deepEqual(namesOf(harmed("stranded")), users);

    const stopped = rest
      .filter((one) => one.metadata.ownerReferences?.[0].uid !== idOf(workload))
      .map((one) => (one === workload ? withSpec(one, { replicas: 0 }) : one));
    for (const object of parts.filter(({ kind }) => kind === "Database")) {
      const { text } = await why(
        deleted(object),
        parts.filter((one) => one !== object),
        stopped,
      );
      assert.equal(text.includes(idOf(workload)), users.includes(idOf(object)), text);
    }
  });
  await fc.assert(property, RUNS);
  assert.ok(withUsers >= RUNS.numRuns / 4, `only ${withUsers} cases had users`);
});

test("what a drain keeps from a GitOps parent's pruning is not among what Pulumi deletes next", () => {
  const [claim, volume] = disk("data", DRIVER);
  const [parent, flux] = [kustomization([claim]), kustomizeController()];
  const world = worldOf(parent, claim, volume, flux, runningPodOf(flux[0]), namespace("shop"));
  const outputs = { metadata: { uid: idOf(parent) } };
  const declared = resource("kubernetes:kustomize.toolkit.fluxcd.io/v1:Kustomization", "shop/apps", { outputs });
  const guard = resource("test:index:Guard", "guard", { dependencies: [declared.urn] });
  const stack = stackOf(declared, guard);
  const scan = { world, objects: stack.objects };
  const request = requestOf({ volumes: "keep", stack: { deleted: [parent] } });
  assert.deepEqual(namesOf(new Walk(stack, [scan], []).byPulumi.disks), ids([volume]));

  const walk = new Walk(stack, [scan], [{ resource: stack.get(guard.urn), state: {} as never, request, scan }]);
  assert.deepEqual(namesOf(walk.plans.get(stack.get(guard.urn)).plan.kept), ids([claim]));
  assert.deepEqual(walk.byPulumi.disks, []);
});

test("under volumes: keep, a whole cluster's drain leaves a backup, and a guard refuses, since the CRD goes next", () => {
  const operator = operatorOf("alpha.io");
  const definition = crd({ group: "alpha.io", kind: "Backup" });
  const backup = finalized(custom("Backup.alpha.io", "nightly"), "alpha.io/cleanup", managerOf("alpha.io"));
  const world = worldOf(operator, runningPodOf(operator[0]), backup, definition, namespace("shop"));
  const policy = { dependents: "delete", volumes: "keep" } as const;
  const { refusals, left, writes } = planOf({ wholeCluster: {} }, policy, world);
  assert.deepEqual([refusals, Object.keys(left), writes], [[], ids([backup]), []]);

  const containers = [definition, namespace("shop")].map((one) => ({ objects: [refOf(one)], drainNamespaces: true }));
  for (const target of [{ served: { groups: ["alpha.io"] } }, ...containers]) {
    const { refusals, writes } = planOf(target, policy, world);
    assert.deepEqual([refusals, writes], [[`data: ${idOf(backup)}`], []]);
  }
});
