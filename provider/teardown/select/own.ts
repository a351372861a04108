import { isKind } from "../../objects/bodies";
import { KIND,parseKindKey,SYSTEM_NAMESPACES } from "../../objects/kinds";
import { nameOf,refKey,type LiveObject } from "../../objects/object";
import { isOnItsWayOut } from "../../relations/cascade";
import { claimsFrom } from "../../relations/claim-templates";
import { containersOf,contentsOf } from "../../relations/containment";
import { driversOf } from "../../relations/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { keepMarkerOf } from "../../relations/keep-markers";
import { withDescendants } from "../../relations/owners";
import { isData } from "../../relations/volumes";
import type { Context } from "./context";

/** Enters the target's objects, and the contents of the namespaces that it drains. */
export function addOwn(context: Context): void {
  const { roster, memory, target } = context;
  abandonKept(context);
  const targets = memory.targets.filter(({ uid }) => !roster.left.has(uid));
  for (const object of targets) roster.add(object, { role: "target", reason: "is a target" });
  for (const namespace of target.drainNamespaces ? targets.filter((one) => isKind(one, KIND.namespace)) : []) {
    for (const object of contentsToDrain(context, namespace)) {
      roster.add(object, { role: "content", reason: `is in namespace ${namespace.name}` });
    }
  }
  addOrphans(context);
}

/**
 * Two things are left to the namespace's own deletion, unless they need a controller or hold data: what keeps coming
 * back, and the accounts and roles that the teardown itself may be running under.
 */
export function contentsToDrain({ world, memory, target }: Context, container: LiveObject): LiveObject[] {
  if (!isKind(container, KIND.namespace)) return contentsOf(world, container);
  if (SYSTEM_NAMESPACES.includes(container.name)) return [];
  const isPlain = (object: LiveObject): boolean =>
    !isData(object) &&
    keepMarkerOf(object) === undefined &&
    controllerFinalizers(object).length === 0 &&
    driversOf(world, object).length === 0;
  const isDrained = target.drainNamespaces === true && memory.targets.includes(container);
  const mayWait = (object: LiveObject): boolean => memory.isRefill(object) || (isDrained && grantsAccess(object));
  return contentsOf(world, container).filter((object) => !mayWait(object) || !isPlain(object));
}

function grantsAccess(object: LiveObject): boolean {
  const isToken = isKind(object, KIND.secret) && "kubernetes.io/service-account.name" in object.annotations;
  return isToken || isKind(object, KIND.account, KIND.role, KIND.roleBinding);
}

function abandonKept({ world, roster, memory, target, policy }: Context): void {
  if (!target.abandonKept || policy.keepMarkers === "ignore") return;
  const own = new Set(memory.targets);
  for (const object of own) {
    const marker = keepMarkerOf(object);
    if (marker === undefined) continue;
    roster.leave(object, `it is marked ${marker}`, true);
    for (const kept of withDescendants(world, [object])) {
      const needed = containersOf(world, kept).filter((container) => own.has(container));
      for (const container of needed) roster.leave(container, `${nameOf(object)} is kept, and needs it`, true);
    }
  }
}

/** Children of targets that went before the teardown began. */
function addOrphans({ world, roster, target, memory }: Context): void {
  if (target.objects === undefined || target.objects.length === memory.targets.length) return;
  const uids = new Map(target.objects.map((ref) => [refKey(world.scoped(ref)), ref.uid]));
  for (const object of world.objects) {
    const owner = object.owners.find((ref) => {
      if (world.byUid(ref.uid) !== undefined) return false;
      const key = refKey(world.scoped({ ...ref, namespace: object.namespace }));
      return uids.has(key) && (uids.get(key) ?? ref.uid) === ref.uid;
    });
    if (owner === undefined || roster.has(object) || !isOnItsWayOut(world, object)) continue;
    roster.add(object, { role: "dependent", reason: `belonged to ${owner.kind} ${owner.name}` });
  }
}

/** The claims of the target's StatefulSets, with the name of each one's StatefulSet. */
export function* claimsOfTarget({ world, roster, memory }: Context): Iterable<[LiveObject, string]> {
  for (const template of memory.claimTemplates) {
    const ref = { ...parseKindKey(KIND.statefulSet), namespace: template.namespace, name: template.statefulSet };
    const statefulSet = world.at(ref);
    // Another StatefulSet has taken the name, and the claims with it.
    if (statefulSet !== undefined && !roster.has(statefulSet)) continue;
    for (const claim of claimsFrom(world, template)) yield [claim, nameOf(ref)];
  }
}
