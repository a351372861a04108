import type { PlainRef, Policy } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct, groupBy } from "../../objects/collections";
import { KIND, parseKindKey, SYSTEM_NAMESPACES } from "../../objects/kinds";
import { isTerminating, nameOf, refKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending, tokensOf } from "../../relations/cascade";
import { claimsFrom } from "../../relations/storage/claim-templates";
import { containersOf, contentsOf } from "../../relations/containment";
import { isData } from "../../relations/data";
import { driversOf } from "../../relations/storage/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { isKeptByHelm } from "../../relations/gitops/helm";
import { keepMarkerOf } from "../../relations/keep-markers";
import { withDescendants } from "../../relations/owners";
import type { Context } from "./context";

/** Enters the target's objects, and the contents of the namespaces that it drains. */
export function addOwn(context: Context): void {
  const { world, builder, earlier, target, policy } = context;
  for (const [object, reason] of keptAmong(world, target.abandonKept ? earlier.targets : [], policy))
    builder.leave(object, reason, true);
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
    !isData(world, object) &&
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

/** A reference with a UID that the cluster does not have is to another cluster's object, or to one that is gone. */
export function objectAt(world: World, ref: PlainRef): LiveObject | undefined {
  const object = world.at(ref);
  if (object === undefined || (ref.uid ?? object.uid) !== object.uid) return undefined;
  const { labelled } = ref.set ?? {};
  return labelled === undefined || labelled.values.includes(object.labels[labelled.key] ?? "") ? object : undefined;
}

/** The objects that get a DELETE when their resources are deleted. Helm and a set each spare some of theirs. */
export function liveObjectsAt(world: World, refs: readonly PlainRef[]): LiveObject[] {
  const kept = new Map(
    [...groupBy(refs, ({ set }) => set)].flatMap(([set, members]) => [
      ...keptAmong(world, distinct(members.map((ref) => objectAt(world, ref))), set),
    ]),
  );
  return distinct(
    refs.map((ref) => {
      const object = objectAt(world, ref);
      return object && (ref.isHelms ? isKeptByHelm(object) : ref.set && kept.has(object)) ? undefined : object;
    }),
  );
}

type Keeping = Pick<Policy, "volumes" | "keepMarkers">;

/** Those of the objects that are to be kept, and those whose deletion would take one along. Each comes with the reason. */
function keptAmong(world: World, objects: readonly LiveObject[], policy: Keeping): Map<LiveObject, string> {
  const own = new Set(objects);
  const reasons = new Map<LiveObject, string>();
  for (const object of own) {
    const reason = whyKept(world, object, policy);
    if (reason === undefined) continue;
    if (!reasons.has(object)) reasons.set(object, reason);
    for (const kept of withDescendants(world, [object])) {
      const accounts = objects.filter((account) => tokensOf(world, account).includes(kept));
      for (const needed of [...containersOf(world, kept).filter((container) => own.has(container)), ...accounts])
        if (!reasons.has(needed)) reasons.set(needed, `${nameOf(object)} is kept, and needs it`);
    }
  }
  return reasons;
}

function whyKept(world: World, object: LiveObject, policy: Keeping): string | undefined {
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
