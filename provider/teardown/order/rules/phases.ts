import type { Phase } from "../../select/exceptions";
import { Strength, type Relation } from "../relation";

/** Each phase waits for those before it, unless firmer evidence asks for another order. */
export function phaseOrder(phases: readonly Phase[]): Relation[] {
  return phases.slice(1).map(({ roots, evidence }, index) => {
    const users = phases.slice(0, index + 1).flatMap((earlier) => earlier.roots);
    return { users, needed: roots, evidence, strength: Strength.reference };
  });
}
