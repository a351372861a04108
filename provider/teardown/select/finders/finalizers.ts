import { isKind } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { contentsOf } from "../../../relations/containment";
import { isBystanderFinalizer } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { matchesPattern } from "../../../relations/controllers/served";
import type { DependentFinder } from "./finder";

/** Every object, of any kind, that has a finalizer which matches. One shows only while it is in use, so none is a typo. */
export const finalizers: DependentFinder<readonly string[]> = {
  // Which finalizers an install serves is weighed object by object, in the `controllers` finder.
  inferFrom: () => [],

  needs: (_world, patterns) => () => patterns.length > 0,

  *find(world, patterns) {
    const targetFinalizersOf = (object: LiveObject): string[] =>
      controllerFinalizers(object).filter((name) => matchesPattern(patterns, name));
    const isMarkedFor = (other: LiveObject): boolean => targetFinalizersOf(other).length > 0;
    for (const object of patterns.length > 0 ? world.objects : []) {
      const finalizers = targetFinalizersOf(object);
      if (finalizers.length === 0) continue;
      // Naming a finalizer is no consent to delete other people's objects along with their namespace.
      const isOccupied = isKind(object, KIND.namespace) && contentsOf(world, object).length > 0;
      const own = isOccupied ? undefined : finalizers.find((one) => !isBystanderFinalizer(world, one));
      const reason = `has finalizer ${own ?? finalizers[0]}`;
      yield own === undefined ? { object, reason, weak: "refuse", isMarkedFor } : { object, reason };
    }
  },

  describe: (_world, patterns) => patterns.map((pattern) => `finalizer ${pattern}`),
};
