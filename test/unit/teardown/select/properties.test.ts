// Random clusters in which the generator knows who serves what, and asks no rule of the product.
import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import type { KubeObject } from "../../../rig/api";
import { crd, grant, rule, serviceAccount, WRITE } from "../../../rig/manifests/basics";
import { ingress, service } from "../../../rig/manifests/networking";
import { deployment } from "../../../rig/manifests/workloads";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { idOf, ownedBy } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 200), seed: Number(process.env.PROPERTY_SEED ?? 1) };
const PROJECTS = ["acme", "bolt", "cask"];
const RULES = {
  status: (group: string) => rule(group, ["widgets", "widgets/status"], WRITE),
  group: (group: string) => rule(group, "*", "*"),
  named: (group: string) => rule(group, "widgets", WRITE),
  all: () => rule("*", "*", "*"),
};

const project = fc.nat(PROJECTS.length - 1);
const right = fc.constantFrom(...(Object.keys(RULES) as (keyof typeof RULES)[]));
const blueprints = fc.record({
  operators: fc.tuple(
    ...PROJECTS.map(() =>
      fc.record({
        right,
        manager: fc.constantFrom("own name", "project", "manager", "kopf"),
        isNamesake: fc.boolean(),
      }),
    ),
  ),
  /** Dashboards, backup tools and the like, which hold rights and serve nothing. */
  onlookers: fc.array(fc.record({ right, of: project, isNamesake: fc.boolean() }), { maxLength: 3 }),
  widgets: fc.array(
    fc.record({
      of: project,
      isFinalized: fc.boolean(),
      hasStatus: fc.boolean(),
      owner: fc.option(fc.oneof(fc.constantFrom("Service", "Ingress"), fc.nat()), { freq: 2 }),
      isTracked: fc.boolean(),
    }),
    { minLength: 1, maxLength: 8 },
  ),
  pick: fc.nat(),
  form: fc.constantFrom("guard", "set"),
  withCrd: fc.boolean(),
});

type Blueprint = typeof blueprints extends fc.Arbitrary<infer Value> ? Value : never;

function install(name: string, rules, container: string): KubeObject[] {
  const at = { name, namespace: "system" };
  const podSpec = { containers: [{ name: container, image: `registry.example.com/${name}:1` }] };
  return [
    deployment({ ...at, account: name, podSpec }),
    serviceAccount(at),
    ...grant({ name }, [rules], { kind: "ServiceAccount", ...at }),
  ];
}

function build({ operators: given, onlookers: watching, widgets: wanted }: Blueprint) {
  const operators = given.map(({ right, manager, isNamesake }, index) => {
    const group = `${PROJECTS[index]}.io`;
    const name = isNamesake || manager === "project" ? `${PROJECTS[index]}-operator` : `op${index}`;
    const fieldManager = { "own name": name, project: PROJECTS[index] }[manager] ?? manager;
    // An operator that shows no sign at all cannot be told from an onlooker with a better right.
    const isFaceless = manager === "kopf" && (right === "named" || right === "all");
    const objects = install(
      name,
      RULES[isFaceless ? "status" : right](group),
      manager === "manager" ? "manager" : "app",
    );
    return { group, fieldManager, objects, definition: crd({ group, kind: "Widget" }) };
  });
  const onlookers = watching.map(({ right, of, isNamesake }, index) =>
    install(
      `${isNamesake && right !== "status" && right !== "group" ? `${PROJECTS[of]}-` : ""}ui${index}`,
      RULES[right](operators[of].group),
      "web",
    ),
  );
  const others: KubeObject[] = [];
  const widgets: { object: KubeObject; of: number; isFinalized: boolean; isTracked: boolean }[] = [];
  for (const [index, { of, isFinalized, hasStatus, owner, isTracked }] of wanted.entries()) {
    const { group, fieldManager } = operators[of];
    const at = { name: `w${index}`, ...SHOP };
    const builtIn = { Service: service(at), Ingress: ingress(at) }[owner as string];
    if (builtIn) others.push(builtIn);
    const parent = builtIn ?? (owner === null ? undefined : widgets[(owner as number) % (index + 1)]?.object);
    const labels = isTracked
      ? { "kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "shop" }
      : {};
    const object = written(custom(`Widget.${group}`, at.name, { labels, ...(parent && ownedBy(parent)) }), {
      finalizers: isFinalized ? { [`${group}/cleanup`]: fieldManager } : {},
      status: hasStatus ? fieldManager : undefined,
      spec: isTracked ? "kustomize-controller" : "kubectl",
    });
    widgets.push({ object, of, isFinalized, isTracked });
  }
  const entries = widgets
    .filter(({ isTracked }) => isTracked)
    .map(({ object, of }) => ({ id: `shop_${object.metadata.name}_${operators[of].group}_Widget`, v: "v1" }));
  const parent = written(
    custom(
      "Kustomization.kustomize.toolkit.fluxcd.io",
      "apps",
      {},
      { spec: { prune: true }, status: { inventory: { entries } } },
    ),
    {
      finalizers: { "finalizers.fluxcd.io": "kustomize-controller" },
    },
  );
  const flux = install("kustomize-controller", RULES.all(), "manager");
  const objects = [
    ...operators.flatMap((one) => [one.definition, ...one.objects]),
    ...onlookers.flat(),
    ...others,
    ...widgets.map(({ object }) => object),
    parent,
    ...flux,
  ];
  return { operators, onlookers, widgets, parent, flux, objects };
}

/** With every consent given: what the plan would send a DELETE for if nothing else were refused, and all that it answers for. */
function outcome(target: Target, objects: KubeObject[]) {
  const { groups, left, refusals } = planOf(target, CONSENT, objects).plan;
  return {
    deleted: groups
      .filter(({ action, root }) => action === "delete" && root.role !== "target")
      .map(({ root }) => root.object.uid),
    known: [...groups.flatMap(({ members }) => members), ...left].map(({ object }) => object.uid),
    refusals,
  };
}

/** Checks the property, and that enough of the cases put it to the test. */
function check(isExercisedBy: (cluster: ReturnType<typeof build>, blueprint: Blueprint) => boolean): void {
  let exercised = 0;
  fc.assert(
    fc.property(blueprints, (one) => void (exercised += Number(isExercisedBy(build(one), one)))),
    RUNS,
  );
  assert.ok(exercised >= RUNS.numRuns / 10, `only ${exercised} cases exercised the property`);
}

const targetOf = ({ form }: Blueprint, objects: KubeObject[]) => (form === "guard" ? guardOf(objects) : setOf(objects));

test("a workload that holds rights and serves nothing never causes a deletion", () => {
  check(({ onlookers, objects }, one) => {
    if (onlookers.length === 0) return false;
    const { deleted, known } = outcome(targetOf(one, onlookers[one.pick % onlookers.length]), objects);
    assert.deepEqual(deleted, []);
    return known.length > 0;
  });
});

test("an operator's teardown deletes none but its own kind: no foreign owner, and no GitOps parent", () => {
  check(({ operators, widgets, objects }, one) => {
    const index = one.pick % operators.length;
    const { definition, objects: workload } = operators[index];
    const { deleted } = outcome(targetOf(one, one.withCrd ? [definition, ...workload] : workload), objects);
    const served = widgets.filter(({ of }) => of === index).map(({ object }) => idOf(object));
    for (const id of deleted) assert.ok(served.includes(id), `${id} is not the operator's`);
    return deleted.length > 0;
  });
});

test("an operator never goes in silence while an object holds its finalizer", () => {
  check(({ operators, widgets, objects }, one) => {
    const index = one.pick % operators.length;
    const { known } = outcome(targetOf(one, operators[index].objects), objects);
    const held = widgets.filter(({ of, isFinalized }) => of === index && isFinalized);
    for (const { object } of held) assert.ok(known.includes(idOf(object)), `${idOf(object)} would be stranded`);
    return held.length > 0;
  });
});

test("what a GitOps parent lists is waited for, and never deleted in the parent's place", () => {
  check(({ widgets, parent, flux, objects }, one) => {
    const { deleted, known } = outcome(one.withCrd ? setOf(parent) : targetOf(one, flux), objects);
    assert.deepEqual(deleted, one.withCrd ? [] : [idOf(parent)]);
    const listed = widgets.filter(({ isTracked }) => isTracked);
    for (const { object } of listed) assert.ok(known.includes(idOf(object)), `${idOf(object)} is not waited for`);
    return listed.length > 0;
  });
});
