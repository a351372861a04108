import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating,kindKey,type LiveObject } from "../../objects/object";
import { driversOf } from "../../relations/drivers";
import { FOREGROUND } from "../../relations/finalizers";
import { dataRefOf,isProvisioning,volumeOf } from "../../relations/volumes";
import type { Plan } from "../plan/plan";
import type { Places } from "../scan/scanner";
import { liveMembers,type Member,type Unit } from "../select/selected-object";

// The front is the part of a plan that can change without a further write of ours.

export function readyUnits({ units, depths }: Plan): Unit[] {
  return units.filter((unit) => depths.get(unit) === 0);
}

/** The claims that are next to go, and whose volumes may be in the making. */
export function unboundClaims(plan: Plan): LiveObject[] {
  return readyUnits(plan)
    .filter(({ action, root }) => action === "delete" && isProvisioning(plan.world, root.object))
    .map(({ root }) => root.object);
}

/** The kinds that must be read to see the front move. */
export function placesOf({ world, units, depths }: Plan): Places {
  const places = new Map<string, string | undefined>();
  const add = (key: string, namespace: string | undefined): void => {
    places.set(key, places.has(key) && places.get(key) !== namespace ? undefined : namespace);
  };
  for (const unit of units.filter((one) => depths.get(one) === 0 || one.action !== "delete")) {
    for (const { object } of liveMembers(unit)) {
      // Whether a pod can unmount depends on the driver's pods, wherever those are.
      const isMounting = isKind(object, KIND.pod) && driversOf(world, object).length > 0;
      add(kindKey(object), isMounting ? undefined : object.namespace);
      // A new pod can take up a volume while it is waited for.
      const volume = volumeOf(world, object);
      const claim = isKind(object, KIND.claim) ? object : volume && dataRefOf(volume);
      if (claim !== undefined) add(KIND.pod, claim.namespace);
    }
  }
  return places;
}

/** The objects that should be going now. */
export function awaitedObjects({ units, depths }: Plan): LiveObject[] {
  const isDue = ({ parent }: Member): boolean =>
    parent === undefined || parent.ghost !== undefined || parent.object.finalizers.includes(FOREGROUND);
  return units.flatMap((unit) => {
    const isUnderWay = unit.action === "wait" && depths.get(unit) === 0;
    return liveMembers(unit)
      .filter((member) => isTerminating(member.object) || (isUnderWay && isDue(member)))
      .map(({ object }) => object);
  });
}
