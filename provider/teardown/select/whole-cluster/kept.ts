// An object that is kept keeps what would destroy it, and what lives in it.
import { append, distinct, reach } from "../../../objects/collections";
import { isCustom } from "../../../objects/kinds";
import { kindKey, nameOf, type LiveObject } from "../../../objects/object";
import { perWorld, type World } from "../../../objects/world";
import { cascadeOf } from "../../../relations/cascade";
import { containersOf } from "../../../relations/containment";
import { claimsAtRiskWith } from "../../../relations/finalizer-deletes";
import { installedBy } from "../../../relations/gitops/installers";
import { namesInLabels, Naming, namingOf } from "../../../relations/labels";
import { livingOwners } from "../../../relations/owners";
import { claimantsOf, objectsNamedBy } from "../../../relations/references";
import { isClaimOrSnapshot, workloadsUsing } from "../../../relations/storage/volumes";
import { claimsStoredIn } from "../data-checks";
import { roleOf } from "./roles";

/**
 * What must stay for the sake of these objects, each with a clause that says why. `isMeantToGo` is true where the user
 * has set an object's own `Kind.group` to "delete". Such an object goes even if it lives in a kept one, unless that
 * one is kept for the sake of a claim.
 */
export function keptForTheSakeOf(
  world: World,
  kept: readonly LiveObject[],
  isMeantToGo: (object: LiveObject) => boolean,
): Map<LiveObject, string> {
  const reasons = new Map<LiveObject, string>();
  const follow = (
    starts: Iterable<LiveObject>,
    next: (object: LiveObject) => LiveObject[],
    verb: string,
  ): LiveObject[] => [
    ...reach(starts, (object) => {
      const others = next(object);
      for (const other of others) if (!reasons.has(other)) reasons.set(other, `${verb} ${nameOf(object)}, which stays`);
      return others;
    }),
  ];
  const above = (object: LiveObject): LiveObject[] => destroyersOf(world, object);
  const inside = (home: LiveObject): LiveObject[] => links(world).residents.get(home) ?? [];
  // Many projects name each other's objects without living in them, as a database does its network.
  const insideOfSameGroup = (home: LiveObject): LiveObject[] =>
    inside(home).filter((one) => one.group === home.group && !isMeantToGo(one));

  const databases = follow(kept.filter(isClaimOrSnapshot), above, "it is needed for").filter(isCustom);
  const residents = [...follow(databases, inside, "it lives in"), ...follow(kept, insideOfSameGroup, "it lives in")];
  follow(residents, (object) => [...above(object), ...objectsNamedBy(world, object)], "it is needed for");
  return reasons;
}

function destroyersOf(world: World, object: LiveObject): LiveObject[] {
  const above = [object, ...containersOf(world, object)];
  return [
    ...above.flatMap((one) => livingOwners(world, one)),
    ...claimantsOf(world, object),
    ...workloadsUsing(world, object),
    ...above.flatMap((one) => links(world).destroyers.get(one) ?? []),
  ];
}

/** For the objects that a finalizer may make us delete: what each takes along, and the objects that it names. */
const links = perWorld((world) => {
  const destroyers = new Map<LiveObject, LiveObject[]>();
  const residents = new Map<LiveObject, LiveObject[]>();
  const byName = new Map<string, LiveObject[]>();
  const customs = world.objects.filter(isCustom);
  for (const object of customs) append(byName, `${object.namespace}/${object.name}`, object);
  for (const object of customs.filter((one) => roleOf(world, one) !== undefined)) {
    const taken = [...cascadeOf(world, object, ["prune", "controller"]), ...claimsAtRiskWith(world, object)];
    const claims = [...taken.map((one) => one.object), ...claimsStoredIn(world, object)];
    for (const one of [...claims, ...installedBy(world, object)]) append(destroyers, one, object);
    // Some operators use a label of their own, such as `example.io/cluster`, in place of a field.
    const labelled = namesInLabels(world, object)
      .flatMap((name) => byName.get(`${object.namespace}/${name}`) ?? [])
      .filter((home) => home.group === object.group && kindKey(home) !== kindKey(object))
      .filter((home) => namingOf(world, object, home) >= Naming.project);
    for (const home of distinct([...objectsNamedBy(world, object), ...labelled])) append(residents, home, object);
  }
  return { destroyers, residents };
});
