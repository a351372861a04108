// What the removals of an update do to live objects, and how sure that is.
import type { Casualty, Removal } from "../../contract/removal";
import type { PlainRef, Target } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { refKey, toRef, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { exceptionsFor, planRemoval, usersOf } from "../../teardown/index";
import type { Stack } from "../stack";
import type { StackObject } from "../stack-objects";
import { isHarmless, type Change, type Removals } from "./removals";

export interface Update {
  stack: Stack;
  removals: Removals;
  /** The URNs that the guard depended on before the update. A replaced resource shares its URN with its replacement. */
  held: ReadonlySet<string>;
  isPreview: boolean;
  /** The guard's own arguments consent to losing data. That covers only data that the stack itself declares. */
  deletesOwnData: boolean;
}

const isWorkload = ({ ref }: StackObject): boolean => isKind(ref, KIND.deployment, KIND.daemonSet, KIND.statefulSet);
const refsOf = (objects: readonly StackObject[]): PlainRef[] => objects.map(({ ref }) => ref);

/** The objects that may go with a plain DELETE request. A set's own delete and prune check what they harm. */
export function objectsLeaving(update: Update): StackObject[] {
  const { stack, removals, held } = update;
  const plain = stack.objects.filter(({ isComponents, ref }) => !isComponents && !isHarmless(ref.kind));
  const staying = groupBy(plain, ({ resource, ref }) => (removals.of(resource) === "stays" ? refKey(ref) : undefined));
  // The state has no UIDs for a Release, and the same chart may be installed in another cluster of the stack.
  const isAmbiguous = ({ resource, ref }: StackObject): boolean =>
    ref.uid === undefined &&
    (staying.get(refKey(ref)) ?? []).some(
      (other) => other.resource.urn !== resource.urn && (held.has(other.resource.urn) || !held.has(resource.urn)),
    );
  return deletedAmong(plain, update, "removed", "likely").filter((object) => !isAmbiguous(object));
}

/** Those whose resource changes in one of these ways, and that Pulumi deletes with their resource. */
function deletedAmong(
  objects: readonly StackObject[],
  { stack, removals }: Update,
  ...changes: Change[]
): StackObject[] {
  return objects.filter(({ resource, fate, isComponents }) => {
    // An update that lifts the option protect may replace the resource at once, while the state still shows the option.
    const isDeclared = resource.delete === true || removals.entryOf(resource) !== undefined;
    const isUnprotected = isDeclared && !isComponents && !resource.retainOnDelete;
    if ((fate === "retained" && !isUnprotected) || !changes.includes(removals.of(resource))) return false;
    // The option deletedWith skips the delete only if the resource that it names goes too.
    const other = stack.get(resource.deletedWith ?? "");
    return other === undefined || removals.of(other) !== "removed";
  });
}

export function harmOf(world: World, target: Target, update: Update): Pick<Removal, "casualties" | "kept"> {
  const { stack, removals, isPreview } = update;
  const goingWith = (objects: readonly StackObject[]): ((object: ObjectRef) => boolean) => {
    const refs = refsOf(
      objects.filter(({ ref, isComponents }) => isComponents || !isKind(ref, KIND.namespace, KIND.crd)),
    );
    const keys = new Set(refs.length === 0 ? [] : planRemoval(world, refs, { declared: true }).objects.map(refKey));
    return (object) => keys.has(refKey(object));
  };
  const leaving = objectsLeaving(update);
  const sure = removalOf(world, target, update, deletedAmong(leaving, update, "removed"));
  const likely =
    deletedAmong(leaving, update, "likely").length > 0 ? removalOf(world, target, update, leaving).casualties : [];
  // What is destroyed cannot be put back, so the update refuses even if it is unsure. A preview knows less, and warns.
  const isFinal = ({ harm }: Casualty): boolean => !isPreview && harm !== "stranded";
  const found = [...sure.casualties, ...likely.map((each) => (isFinal(each) ? each : suspected(each)))];
  if (found.length + sure.kept.length === 0) return sure;

  const goesWithSet = goingWith(
    deletedAmong(stack.objects, update, "removed").filter(({ isComponents }) => isComponents),
  );
  const mayGoToo = goingWith(deletedAmong(stack.objects, update, "unknown", "likely"));
  // The stack's own objects are updated after the guard, and may move to a controller or an account that it adds.
  // That goes for those that Helm or a set would spare too.
  const { mayAddController, addsAccount } = removals;
  const declared = stack.objects.map((each) => ({ ...each, ref: { ...toRef(each.ref), uid: each.ref.uid } }));
  const mayGetSuccessor = ({ losesOnlyAccount }: Casualty): boolean =>
    mayAddController || (losesOnlyAccount === true && addsAccount);
  const isDeclared = goingWith(found.some(mayGetSuccessor) ? declared : []);
  const hasUnseenSuccessor = isPreview && (mayAddController || keepsPartOfChart(update));
  const casualties = found.flatMap((casualty) => {
    const { object, harm, mayBeTakenOver } = casualty;
    // Data is lost whoever else deletes it too.
    if (harm === "data" || harm === "marked" || harm === "unreadable") return casualty;
    if (goesWithSet(object)) return [];
    const mayMove = mayGetSuccessor(casualty) && isDeclared(object);
    const mayBeServed = hasUnseenSuccessor || (mayAddController && mayBeTakenOver === true) || mayMove;
    const isExcused = mayGoToo(object) || (harm === "stranded" && mayBeServed);
    return isExcused && !isFinal(casualty) ? suspected(casualty) : casualty;
  });
  return { casualties: onceEach(casualties), kept: sure.kept.filter(({ object }) => !mayGoToo(object)) };
}

/** A guard answers for all that it held. Beyond that, it answers only for its controller's users. */
function removalOf(world: World, target: Target, update: Update, leaving: readonly StackObject[]): Removal {
  const { stack, removals, held, deletesOwnData } = update;
  const planned = planRemoval(world, refsOf(leaving), { declared: deletesOwnData });
  const taken = new Set(planned.objects.map(refKey));
  for (const { ref } of leaving) taken.delete(refKey(world.scoped(ref)));
  const retained = stack.objects
    .filter(({ fate, ref }) => fate === "retained" && taken.has(refKey(world.scoped(ref))))
    .filter(({ ref }) => ref.uid === undefined || world.byUid(ref.uid) !== undefined)
    .map(({ ref }): Casualty => ({
      object: toRef(world.scoped(ref)),
      harm: "destroyed",
      reason: "goes too, although the stack retains or protects it",
    }));
  const removal = { ...planned, casualties: [...planned.casualties, ...retained] };
  if (exceptionsFor(target).coversCluster) return removal;
  const heldLeaving = leaving.filter(({ resource }) => held.has(resource.urn));
  if (heldLeaving.length === 0) {
    const users = new Set(usersOf(world, target).map(refKey));
    // A narrow role is not meant to read what the guard does not answer for.
    const hasOutage = world.listFailuresIn().some(({ denied }) => !denied);
    const isOurs = ({ object, harm }: Casualty): boolean =>
      harm === "unreadable" ? hasOutage : users.has(refKey(object));
    return { ...removal, casualties: removal.casualties.filter(isOurs) };
  }
  // The guard's arguments say that it stands before a controller, which is probably the last workload that it held.
  const staying = stack.objects.filter(({ resource }) => held.has(resource.urn) && removals.of(resource) === "stays");
  if (!target.served || !heldLeaving.some(isWorkload) || staying.some(isWorkload)) return removal;
  const going = new Set(removal.uids);
  const named = usersOf(world, { served: target.served })
    .filter((user) => !going.has(user.uid) && !isKind(user, KIND.pod, KIND.volume, KIND.attachment))
    .map((user): Casualty => ({ object: toRef(user), harm: "suspected", reason: "is one of this guard's users" }));
  return { ...removal, casualties: [...removal.casualties, ...named] };
}

function suspected(casualty: Casualty): Casualty {
  return { ...casualty, harm: "suspected" };
}

/** Lists each harm to an object once. A suspicion gives way to any other harm, and a lost controller to a lost CRD. */
function onceEach(casualties: readonly Casualty[]): Casualty[] {
  return [...groupBy(casualties, ({ object }) => refKey(object)).values()].flatMap((all) => {
    const byHarm = groupBy(all, ({ harm }) => harm);
    if (byHarm.size > 1) byHarm.delete("suspected");
    if (byHarm.has("destroyed")) byHarm.delete("stranded");
    return [...byHarm.values()].flatMap((like) => like.slice(0, 1));
  });
}

/** A workload that stays in the same chart may get the rights of the one that goes, which a preview cannot see. */
function keepsPartOfChart({ stack, removals }: Update): boolean {
  const chartsWith = (change: Change): (string | undefined)[] =>
    stack.objects
      .filter((object) => isWorkload(object) && removals.of(object.resource) === change)
      .map(({ resource }) => resource.parent)
      .filter((parent = "") => /(::|\$)kubernetes:(yaml|kustomize|helm\.sh)[/:]/.test(parent));
  const staying = chartsWith("stays");
  return chartsWith("removed").some((chart) => staying.includes(chart));
}
