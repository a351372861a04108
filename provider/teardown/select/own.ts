import { isKind } from "../../objects/bodies";
import { KIND, parseKindKey, SYSTEM_NAMESPACES } from "../../objects/kinds";
import { isTerminating, nameOf, refKey, type LiveObject } from "../../objects/object";
import { isDeletionPending, tokensOf } from "../../relations/cascade";
import { claimsFrom } from "../../relations/storage/claim-templates";
import { containersOf, contentsOf } from "../../relations/containment";
import { isData } from "../../relations/data";
import { driversOf } from "../../relations/storage/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { keepMarkerOf } from "../../relations/keep-markers";
import { withDescendants } from "../../relations/owners";
import { isClaimOrSnapshot } from "../../relations/storage/volumes";
import type { Context } from "./context";

/** Enters the target's objects, and the contents of the namespaces that it drains. */
export function addOwn(context: Context): void {
  const { builder, earlier, target } = context;
  abandonKept(context);
  const targets = earlier.targets.filter(({ uid }) => !builder.left.has(uid));
  for (const object of targets) builder.add(object, { role: "target", reason: "is a target" });
  for (const namespace of target.drainNamespaces ? targets.filter((one) => isKind(one, KIND.namespace)) : []) {
    for (const object of contentsToDrain(context, namespace)) {
      builder.add(object, { role: "content", reason: `is in namespace ${namespace.name}` });
    }
  }
  addOrphans(context);
}

/**
 * Two things are left to the namespace's own deletion, unless they need a controller or hold data: what keeps coming
 * back, and the accounts and roles that the teardown itself may be running under.
 */
export function contentsToDrain({ world, earlier, target }: Context, container: LiveObject): LiveObject[] {
  if (!isKind(container, KIND.namespace)) return contentsOf(world, container);
  if (SYSTEM_NAMESPACES.includes(container.name)) return [];
  const isPlain = (object: LiveObject): boolean =>
    !isClaimOrSnapshot(object) &&
    keepMarkerOf(object) === undefined &&
    controllerFinalizers(object).length === 0 &&
    driversOf(world, object).length === 0;
  const isDrained = target.drainNamespaces === true && earlier.targets.includes(container);
  const mayWait = (object: LiveObject): boolean => earlier.isRefill(object) || (isDrained && grantsAccess(object));
  return contentsOf(world, container).filter((object) => !mayWait(object) || !isPlain(object));
}

function grantsAccess(object: LiveObject): boolean {
  const isToken = isKind(object, KIND.secret) && "kubernetes.io/service-account.name" in object.annotations;
  return isToken || isKind(object, KIND.account, KIND.role, KIND.roleBinding);
}

/** Leaves behind each target that is to be kept, and the targets whose deletion would take it along. */
function abandonKept(context: Context): void {
  const { world, builder, earlier, target } = context;
  const own = new Set(target.abandonKept ? earlier.targets : []);
  for (const object of own) {
    const reason = whyKept(context, object);
    if (reason === undefined) continue;
    builder.leave(object, reason, true);
    for (const kept of withDescendants(world, [object])) {
      const accounts = [...own].filter((account) => tokensOf(world, account).includes(kept));
      const needed = [...containersOf(world, kept).filter((container) => own.has(container)), ...accounts];
      for (const container of needed) builder.leave(container, `${nameOf(object)} is kept, and needs it`, true);
    }
  }
}

function whyKept({ world, policy }: Context, object: LiveObject): string | undefined {
  const marker = policy.keepMarkers === "ignore" ? undefined : keepMarkerOf(object);
  if (marker !== undefined) return `it is marked ${marker.key}: ${marker.value}`;
  const isKeptData = policy.volumes === "keep" && !isTerminating(object) && isData(world, object);
  return isKeptData ? 'it is data, and volumes is "keep"' : undefined;
}

/** Children of targets that went before the teardown began. */
function addOrphans({ world, builder, target, earlier }: Context): void {
  if (target.objects === undefined || target.objects.length === earlier.targets.length) return;
  const uids = new Map(target.objects.map((ref) => [refKey(world.scoped(ref)), ref.uid]));
  const namespaces = new Set(target.objects.map((ref) => world.scoped(ref).namespace));
  for (const object of namespaces.has(undefined) ? world.objects : world.objectsIn(namespaces)) {
    const owner = object.owners.find((ref) => {
      if (world.byUid(ref.uid) !== undefined) return false;
      const key = refKey(world.scoped({ ...ref, namespace: object.namespace }));
      return uids.has(key) && (uids.get(key) ?? ref.uid) === ref.uid;
    });
    if (owner === undefined || builder.has(object) || !isDeletionPending(world, object)) continue;
    builder.add(object, { role: "dependent", reason: `belonged to ${owner.kind} ${owner.name}` });
  }
}

/** The claims of the target's StatefulSets, with the name of each one's StatefulSet. */
export function* claimsOfTarget({ world, builder, earlier }: Context): Iterable<[LiveObject, string]> {
  for (const template of earlier.claimTemplates) {
    const ref = { ...parseKindKey(KIND.statefulSet), namespace: template.namespace, name: template.statefulSet };
    const statefulSet = world.at(ref);
    // Another StatefulSet has taken the name, and the claims with it.
    if (statefulSet !== undefined && !builder.has(statefulSet)) continue;
    for (const claim of claimsFrom(world, template)) yield [claim, nameOf(ref)];
  }
}

/** A namespace that was finalized by force is gone, but its contents are still stored. */
export function addStranded({ world, builder, earlier, target }: Context): void {
  for (const ref of target.objects ?? []) {
    if (!isKind(ref, KIND.namespace) || world.at(ref) || world.listFailureAt(ref)) continue;
    // Kinds are listed at different moments, so a scan can show the contents of a namespace that has just gone.
    const wentJustNow = earlier.goneKeys.has(refKey(world.scoped(ref)));
    for (const object of world.inNamespace(ref.name)) {
      if (builder.has(object) || (wentJustNow && !isTerminating(object))) continue;
      builder.add(object, { role: "dependent", reason: `was left in namespace ${ref.name}`, missingProof: "stranded" });
    }
  }
}
