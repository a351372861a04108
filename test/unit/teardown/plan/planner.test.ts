import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Policy } from "../../../../provider/contract/request";
import { toRef } from "../../../../provider/objects/object";
import type { Plan } from "../../../../provider/teardown/plan/plan";
import type { Json, KubeObject } from "../../../rig/api";
import { KEEP, NAMESPACES, platforms, type Platform } from "../../../support/planner-platforms";
import { planOf } from "../../../support/planning";
import { idOf, worldOf } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 200), seed: Number(process.env.PROPERTY_SEED ?? 1) };

interface Case extends Platform {
  targets: string[];
  drainNamespaces: boolean;
  policy: Partial<Policy>;
}

const consent = fc.constantFrom("delete", "delete", "wait", "keep");
const cases = fc
  .record({
    platform: platforms,
    picks: fc.oneof(fc.array(fc.nat(), { minLength: 1, maxLength: 4 }), fc.constant("all" as const)),
    drainNamespaces: fc.boolean(),
    policy: fc.record(
      {
        dependents: consent,
        volumes: consent,
        namespaces: fc.option(fc.subarray(NAMESPACES, { minLength: 1 }), { nil: undefined, freq: 2 }),
        outOfScope: fc.constantFrom("refuse", "ignore"),
      },
      { noNullPrototype: true },
    ),
  })
  .map(({ platform, picks, ...rest }): Case => {
    // Nobody declares what Kubernetes makes.
    const ids = platform.objects
      .filter(({ kind }) => !/^(Pod|PersistentVolume|VolumeAttachment)$/.test(kind))
      .map(idOf);
    const targets = picks === "all" ? ids : picks.map((at) => ids[at % ids.length]);
    const shown = `${fc.stringify(platform)} ${JSON.stringify({ targets: picks === "all" ? picks : targets, ...rest })}`;
    return { ...platform, ...rest, targets, [fc.toStringMethod as symbol]: () => shown };
  });

function planOfCase({ objects, targets, drainNamespaces, policy }: Case): Plan {
  const world = worldOf(objects);
  const target = { objects: targets.map((id) => toRef(world.byUid(id)!)), drainNamespaces };
  return planOf(target, policy, world).plan;
}

/** For each member, the object whose DELETE takes it, when that is sent, and whether it is. */
function stepsOf({ groups, depths }: Plan) {
  const entries = groups.flatMap((deletionGroup) => {
    const step = {
      root: deletionGroup.root.object.uid,
      depth: depths.get(deletionGroup)!,
      action: deletionGroup.action,
    };
    return deletionGroup.members.map(({ object }) => [object.uid, step] as const);
  });
  return new Map(entries);
}

const ownersOf = ({ metadata }: KubeObject): string[] => metadata.ownerReferences?.map(({ uid }: Json) => uid) ?? [];

/** Grows the set until `belongs` accepts no further object. */
function closure(objects: KubeObject[], start: string[], belongs: (object: KubeObject, set: Set<string>) => boolean) {
  const set = new Set(start);
  for (let size = -1; size !== set.size;) {
    size = set.size;
    for (const object of objects) if (belongs(object, set)) set.add(idOf(object));
  }
  return set;
}

const isCollected = (object: KubeObject, gone: Set<string>) =>
  ownersOf(object).length > 0 && ownersOf(object).every((owner) => gone.has(owner));

/** What Kubernetes would remove if every DELETE of the plan were sent. */
function lostBy(one: Case): KubeObject[] {
  const roots = planOfCase(one).groups.flatMap(({ action, root }) => (action === "delete" ? root.object.uid : []));
  const lost = closure(one.objects, roots, isCollected);
  return one.objects.filter((object) => lost.has(idOf(object)));
}

/** Checks the property, and that enough of the cases put it to the test. */
function check(isExercisedBy: (one: Case, random: fc.GeneratorValue) => boolean): void {
  let exercised = 0;
  fc.assert(
    fc.property(cases, fc.gen(), (one, random) => void (exercised += Number(isExercisedBy(one, random)))),
    RUNS,
  );
  assert.ok(exercised >= RUNS.numRuns / 20, `only ${exercised} cases exercised the property`);
}

test("no object goes before one that needs it", () => {
  check((one) => {
    const steps = stepsOf(planOfCase(one));
    const pairs = one.needs.filter((pair) => pair.every((id) => steps.has(id)));
    for (const [user, needed] of pairs) {
      const [first, second] = [steps.get(user)!, steps.get(needed)!];
      assert.ok(first.root === second.root || first.depth < second.depth, `${user} needs ${needed}`);
    }
    return pairs.length > 10;
  });
});

test("a namespace, CRD or claim is never deleted under a user that the plan does not wait for", () => {
  check((one) => {
    const steps = stepsOf(planOfCase(one));
    // Accounts are left to their namespace's own deletion.
    const pairs = one.needs.filter(
      ([user, needed]) =>
        !user.startsWith("ServiceAccount ") &&
        /^(Namespace|CustomResourceDefinition|PersistentVolumeClaim) /.test(needed) &&
        steps.get(needed)?.action === "delete",
    );
    for (const [user, needed] of pairs) assert.ok(steps.has(user), `${user} needs ${needed}`);
    return pairs.length > 0;
  });
});

test("the order of the input never matters", () => {
  check((one, random) => {
    const shuffled = <T>(items: T[]) => {
      const order = random(fc.shuffledSubarray, [...items.keys()], { minLength: items.length });
      return order.map((index) => items[index]);
    };
    const steps = stepsOf(planOfCase(one));
    assert.deepEqual(
      stepsOf(planOfCase({ ...one, targets: shuffled(one.targets), objects: shuffled(one.objects) })),
      steps,
    );
    return steps.size > 10;
  });
});

test("nothing outside the selection is deleted", () => {
  check((one) => {
    const { objects, needs, targets, drainNamespaces, policy } = one;
    const own = closure(objects, targets, (object, set) => {
      const isContent = drainNamespaces && targets.includes(`Namespace ${object.metadata.namespace}`);
      return isContent || isCollected(object, set);
    });
    const related = closure(objects, [...own], (object, set) => {
      const id = idOf(object);
      const isDependent = needs.some(([user, needed]) => user === id && set.has(needed));
      const isOwner = objects.some((child) => set.has(idOf(child)) && ownersOf(child).includes(id));
      return isDependent || isOwner || isCollected(object, set);
    });
    const lost = lostBy(one);
    for (const object of lost.filter((object) => !own.has(idOf(object)))) {
      const id = idOf(object);
      assert.ok(related.has(id), `${id} is a bystander`);
      assert.equal(object.kind === "PersistentVolumeClaim" ? policy.volumes : policy.dependents, "delete", id);
      assert.ok(policy.namespaces?.includes(object.metadata.namespace) ?? true, `${id} is outside the bound`);
    }
    return lost.some((object) => !own.has(idOf(object)));
  });
});

test("no kept object is lost, no data without consent, and no volume directly", () => {
  check((one) => {
    const lost = lostBy(one);
    for (const object of lost) {
      const id = idOf(object);
      assert.ok(!Object.keys(KEEP).some((key) => object.metadata.annotations?.[key]), `${id} is kept`);
      assert.ok(object.kind !== "PersistentVolumeClaim" || one.policy.volumes === "delete", `${id} holds data`);
      assert.notEqual(object.kind, "PersistentVolume");
    }
    return lost.length > 10;
  });
});

test("a cascade holds only what the garbage collector would take", () => {
  check((one) => {
    const planned = planOfCase(one);
    if (planned.refusals.length > 0) return false;
    const members = planned.groups.flatMap((deletionGroup) => deletionGroup.members);
    const cascade = members.flatMap(({ role, object }) => (role === "cascade" ? object.uid : []));
    const selected = members.flatMap(({ role, object }) => (role === "cascade" ? [] : object.uid));
    const collected = closure(one.objects, selected, isCollected);
    for (const id of cascade) assert.ok(collected.has(id), `${id} has an owner that stays`);
    return cascade.length > 0;
  });
});
