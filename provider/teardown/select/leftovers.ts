// What a deleted object can leave behind with no owner reference to show it.
import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../../objects/object";
import { generatedFor, isLoadBalancer, LOAD_BALANCER_KINDS } from "../../relations/network/load-balancers";
import type { Context } from "./context";

/** A controller deletes what it generated for a Gateway, an Ingress or a Service. A label is reason only to wait for that. */
export function addGenerated(context: Context): void {
  const { world, builder, earlier, target } = context;
  const named = new Set(target.objects?.map(refKey));
  for (const object of possiblyGenerated(context)) {
    const ref = generatedFor(object);
    if (ref === undefined || builder.has(object) || builder.left.has(object.uid)) continue;
    const parent = world.at(ref);
    const isGoing = parent ? builder.has(parent) : earlier.departed.has(refKey(ref)) || named.has(refKey(ref));
    if (isGoing) builder.add(object, { role: "reclaimed", reason: `was generated for ${nameOf(ref)}` });
  }
}

/** What is made for a load balancer can be in any namespace. For a plain Service, only its own is searched. */
function possiblyGenerated({ world, builder, earlier, target }: Context): readonly LiveObject[] {
  const isParent = (ref: ObjectRef): boolean => isKind(ref, ...Object.values(LOAD_BALANCER_KINDS));
  const parents = [...[...builder.members.values()].map(({ object }) => object), ...earlier.gone].filter(isParent);
  const seen = new Set(parents.map(refKey));
  const isUnseen = (ref: ObjectRef): boolean => isParent(ref) && !seen.has(refKey(ref)) && !world.at(ref);
  return parents.some(isLoadBalancer) || target.objects?.some(isUnseen)
    ? world.all(KIND.service, ...world.kinds.filter(isCustom).map(kindKey))
    : world.objectsIn(parents.map(({ namespace }) => namespace));
}

/** A namespace that was finalized by force is gone, but its contents are still stored. */
export function addStranded({ world, builder, earlier, target }: Context): void {
  for (const ref of target.objects ?? []) {
    if (!isKind(ref, KIND.namespace) || world.at(ref) || world.listFailureAt(ref)) continue;
    // Kinds are listed at different moments, so a scan can show the contents of a namespace that has just gone.
    const wentJustNow = earlier.departed.has(refKey(world.scoped(ref)));
    for (const object of world.inNamespace(ref.name)) {
      if (builder.has(object) || (wentJustNow && !isTerminating(object))) continue;
      builder.add(object, { role: "dependent", reason: `was left in namespace ${ref.name}`, missingProof: "stranded" });
    }
  }
}
