// Kubernetes does not record which controller serves an object or removes a finalizer. This file decides it from the evidence.
import { cached } from "../../objects/collections";
import { isCustom } from "../../objects/kinds";
import { kindKey, type ApiKind, type GroupKind, type LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { gitOpsControllersOf } from "../gitops/gitops";
import { isLoadBalancer } from "../network/load-balancers";
import {
  byEvidence,
  candidatesFor,
  compare,
  isTwin,
  managersFor,
  statusManagersFor,
  writersOf,
  type Candidate,
  type Weighed,
} from "./candidates";
import { domainOf, isForeign, isNamedAfter } from "./domains";
import { Fit, fitOf, isDistinctive, traceOfDeleted, writesUnderOwnName } from "./field-managers";
import { mayBeServedFromOutside, Right } from "./rbac";

/** Who serves an object, or one of its finalizers. Whether a workload is running plays no part. */
export interface Controller {
  /** The controller is probably one of these, likeliest first. Empty if nothing speaks for any workload. */
  workloads: readonly LiveObject[];
  /** `proof`: two independent signs agree that it is one of `workloads`. `none`: too little speaks for any to name it. */
  grade: "proof" | "sign" | "none";
  /** Every workload that could be the controller, likeliest first. */
  candidates: readonly Weighed[];
  /** The candidates behind `workloads`: the first one, and all that only a weak sign ranks below it. */
  contenders: readonly Weighed[];
  /** The one to name. Absent if the grade is `none`. */
  best?: Weighed;
  /** The other candidates for which the evidence is exactly as good. */
  ties: readonly Weighed[];
  /** The candidates below the contenders that could be the controller all the same. Empty if there is proof. */
  runnersUp: readonly Weighed[];
  /** What shows that the real controller's workload has been deleted, so that the candidates are its neighbours. */
  deleted?: string;
}

/** Whether the other workload could as well be the controller, although `best` ranks above it. */
function isRival(world: World, best: Weighed, other: Weighed, managers: readonly string[]): boolean {
  if (other.right > Right.wildcard)
    return other.right >= Right.group || other.fit > best.fit || (other.isNamesake && !best.isNamesake);
  if (other.isNamesake) return true;
  // Most clusters have some workload with every right. It counts only where the field managers speak against `best`.
  const isBestUnlikely =
    best.fit === Fit.none && !best.isNamesake && (other.fit > Fit.none || managers.some(isDistinctive));
  return isBestUnlikely && !writesUnderOwnName(world, other.workload);
}

/** RBAC is one sign. The second is a field manager, a name, or a right that no other workload has. */
function hasSecondSign(
  world: World,
  object: LiveObject,
  finalizer: string | undefined,
  best: Weighed,
  others: readonly Weighed[],
): boolean {
  // A load balancer's kind has many writers, so the link to its finalizer is what tells them apart.
  if (finalizer !== undefined && isLoadBalancer(object) && best.linked) return true;
  if (best.right === Right.wildcard) return best.fit >= (best.isNamesake ? Fit.project : Fit.program);
  // A field manager that is named after a project fits that project's dashboard as well as its operator.
  if (best.fit > Fit.generic && others.every(({ fit }) => fit < best.fit)) return true;
  if (!isCustom(object) || mayBeServedFromOutside(world, world.kindOf(object) as ApiKind)) return false;
  if (best.right === Right.group) return finalizer !== undefined && isSoleWriter(world, object, finalizer, best);
  return (
    best.right === Right.subresource &&
    !others.some((other) => isRival(world, best, other, managersFor(object, finalizer))) &&
    (finalizer !== undefined || best.fit >= Fit.generic)
  );
}

/** Whether it alone has a right on the object's API group, and its name or the finalizer's author agrees with that. */
function isSoleWriter(world: World, object: LiveObject, finalizer: string, best: Weighed): boolean {
  const author = object.finalizerManagers[finalizer];
  const isAlone = writersOf(world, object).every(
    ({ workload, right }) =>
      workload === best.workload || (right === Right.wildcard && !isNamedAfter(workload, object.group)),
  );
  return isAlone && ((best.isNamesake && !isDistinctive(author)) || fitOf(world, best.workload, author) > Fit.none);
}

/** Whether a program of another project has added the finalizer, beside the one that serves the kind. */
function isAddedByAnother(object: LiveObject, finalizer: string | undefined): boolean {
  const { finalizerManagers, statusManagers = [], contentManagers = [] } = object;
  const author = isForeign(object, finalizer) ? finalizerManagers[finalizer] : undefined;
  if (author === undefined || !isDistinctive(author)) return false;
  return statusManagers.length > 0 && ![...statusManagers, ...contentManagers].includes(author);
}

/** Objects with the same key have the same controllers. */
export function controllerKey(object: LiveObject, finalizer = ""): string {
  const { namespace, finalizerManagers, statusManagers, specManager, contentManagers, owners } = object;
  const author = finalizerManagers[finalizer];
  const copied = [author === specManager, contentManagers?.includes(author ?? ""), owners.length > 0];
  return [kindKey(object), namespace, finalizer, author, statusManagers, copied, isLoadBalancer(object)].join(" ");
}

const controllers = perWorld(() => new Map<string, Controller>());

/** Who removes that finalizer. Without a finalizer, who reconciles the object. */
export function controllerOf(world: World, object: LiveObject, finalizer?: string): Controller {
  return cached(controllers(world), controllerKey(object, finalizer), () => {
    const candidates = candidatesFor(world, object, finalizer);
    const among = (contenders: readonly Weighed[], grade: Controller["grade"]): Controller => {
      const [best, ...rest] = grade === "none" ? [] : contenders;
      const ties = rest.filter((other) => best && byEvidence(best, other) === 0);
      const workloads = contenders.map(({ workload }) => workload);
      return { workloads, grade, candidates, contenders, best, ties, runnersUp: [] };
    };
    // A GitOps tool has a wildcard, so its second sign is the name that its profile gives its controller.
    const isOwnFinalizer = finalizer !== undefined && !isForeign(object, finalizer);
    const named = candidates.filter(
      ({ workload }) => isOwnFinalizer && gitOpsControllersOf(world, object).includes(workload),
    );
    if (named.length > 0) return among(named, "proof");
    const [best] = candidates;
    if (best === undefined) return among([], "none");
    // So many workloads may update Kubernetes' own kinds, or every kind, that such a right alone says nothing.
    if (!best.linked && !best.isNamesake && (!isCustom(object) || best.right === Right.wildcard))
      return among([], "none");

    const contenders = candidates.filter(
      (one) => compare(one.strongSigns, best.strongSigns) === 0 || isTwin(one, best),
    );
    // A workload that fits the name fairly well is ruled out only by what is left in its own namespace.
    const home = best.fit >= Fit.part ? best.workload.namespace : undefined;
    const deleted = managersFor(object, finalizer)
      .map((manager) => (best.fit === Fit.name ? undefined : traceOfDeleted(world, manager, home)))
      .find((trace) => trace !== undefined);
    // Its right is one that any user of the API may have, and some other program writes the status.
    const isMereUser =
      best.fit < (best.right === Right.wildcard ? Fit.part : Fit.project) &&
      best.right <= Right.named &&
      statusManagersFor(object, finalizer).some(isDistinctive);
    // The kind's own controller is not blamed for a finalizer that nothing ties it to.
    const isAnothers = !best.linked && isAddedByAnother(object, finalizer);
    if (deleted !== undefined || isMereUser || isAnothers) return { ...among(contenders, "none"), deleted };
    const others = candidates.filter((one) => !contenders.includes(one));
    if (hasSecondSign(world, object, finalizer, best, others)) return among(contenders, "proof");
    const runnersUp = others.filter((one) => isRival(world, best, one, managersFor(object, finalizer)));
    return { ...among(contenders, "sign"), runnersUp };
  });
}

/** Every workload for which there is a sign that it removes the finalizer, or else those that nothing rules out. */
export function possibleControllersOf(world: World, object: LiveObject, finalizer: string): readonly Candidate[] {
  const { contenders, runnersUp } = controllerOf(world, object, finalizer);
  if (contenders.length > 0) return [...contenders, ...runnersUp];
  // A cloud's own controllers have no workload.
  if (!isCustom(object) && /(^|\.)(kubernetes|k8s)\.io$/.test(domainOf(finalizer))) return [];
  const author = object.finalizerManagers[finalizer];
  const fits = ({ workload }: Candidate): boolean => fitOf(world, workload, author) > Fit.none;
  // A field manager such as `manager` identifies no program, but it rules out those that go by another name.
  const writers = writersOf(world, object).filter(({ workload }) => !writesUnderOwnName(world, workload));
  if (!isCustom(object)) return writers.filter((writer) => writer.right > Right.wildcard && fits(writer));
  if (writers.length === 0 || mayBeServedFromOutside(world, world.kindOf(object) as ApiKind)) return [];
  const fitting = writers.filter(fits);
  return fitting.length > 0 || isDistinctive(author) ? fitting : writers;
}

/** The workloads whose name or whose right on a whole API group suggests that the object is theirs, likeliest first. */
export function controllersOfGroup(world: World, object: LiveObject): LiveObject[] {
  const { best, contenders } = controllerOf(world, object);
  if (best === undefined || (best.right < Right.group && !best.isNamesake)) return [];
  // Every GitOps tool has a wildcard too, which makes it no rival of a workload that is named after the project.
  return contenders
    .filter(({ right, isNamesake }) => right > Right.wildcard || isNamesake)
    .map(({ workload }) => workload);
}

/** The same for a new object of this kind in this namespace, to which nothing has written yet. */
export function controllersOfKind(world: World, { group, kind }: GroupKind, namespace: string): LiveObject[] {
  const identity = {
    ...world.scoped({ group, kind, namespace, name: "" }),
    uid: "",
    resourceVersion: "",
    createdAt: 0,
  };
  const metadata = { labels: {}, annotations: {}, finalizers: [], owners: [], managers: [], finalizerManagers: {} };
  return controllersOfGroup(world, { ...identity, ...metadata });
}

/** A workload that must keep running until an object is gone. */
export interface NeededWorkload extends Pick<Candidate, "workload" | "evidence" | "linked"> {
  /** Whether it is among the likelier ones. The others are kept running only because a link can mislead. */
  isLikely: boolean;
  /** Whether it is likely, and more than a wildcard speaks for it. */
  isSure: boolean;
  /** Whether its right or a link sets it apart from the many workloads that may update the kind. */
  standsOut: boolean;
  mayWriteStatus: boolean;
}

/**
 * The workloads that may be needed to remove the finalizer, likeliest first. Ordering can afford to include them all.
 * Without a finalizer, they are those that may add one at any moment.
 */
export function workloadsNeededBy(world: World, object: LiveObject, finalizer?: string): NeededWorkload[] {
  const needed = ({ workload, evidence, linked, right }: Candidate, isLikely: boolean): NeededWorkload => {
    const isSure = isLikely && (linked || right > Right.wildcard);
    const standsOut = isSure && (linked || isCustom(object));
    return { workload, evidence, linked, isLikely, isSure, standsOut, mayWriteStatus: right === Right.subresource };
  };
  const writers = writersOf(world, object);
  if (finalizer === undefined) return writers.map((one) => needed(one, true)).filter((one) => one.mayWriteStatus);
  const { candidates } = controllerOf(world, object, finalizer);
  const anyLinked = candidates.some(({ linked }) => linked);
  const likely = candidates.filter(({ linked, right }) => !anyLinked || linked || right === Right.subresource);
  // Whoever applies a manifest is recorded as the author of its finalizers, and a project's controllers share a domain.
  const isSettled = !isCustom(object) && likely.some(({ linked, right }) => linked && right > Right.wildcard);
  const others = isSettled ? [] : writers.filter(({ workload }) => !likely.some((one) => one.workload === workload));
  return [...likely.map((one) => needed(one, true)), ...others.map((one) => needed(one, false))];
}
