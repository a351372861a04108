// Kubernetes does not record which controller serves an object or removes a finalizer. This file weighs the evidence.
import { bodyOf } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, nameOf, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { domainOf, isForeign, isNamedAfter } from "./domains";
import {
  Fit,
  fitOf,
  hasWords,
  isDistinctive,
  leasesOf,
  programOf,
  traceOfDeleted,
  writesUnderOwnName,
} from "./field-managers";
import {
  grantsIn,
  grantsOf,
  mayBeServedFromOutside,
  Right,
  rightIn,
  rightOf,
  workloadsGranted,
  writingRules,
  type Grant,
} from "./rbac";
import { settingsOf } from "../workloads";

/** A workload that may act on an object. */
export interface FinalizerController {
  workload: LiveObject;
  right: number;
  /** Whether something besides RBAC ties it to this very object or finalizer. */
  linked: boolean;
  /** Reads after "as" or "because". */
  evidence: string;
}

/** Who serves an object, or one of its finalizers. Whether a workload is running plays no part. */
export interface Attribution {
  /** Every workload that may change the object, likeliest first. */
  candidates: readonly FinalizerController[];
  /** The one to name. Absent if too little speaks for the first candidate, or if the real controller is `deleted`. */
  best?: FinalizerController;
  /** The other candidates for which the evidence is exactly as good. */
  rivals: readonly FinalizerController[];
  /** The first candidate, and all that only a weak sign ranks below it. Empty if nothing speaks for any. */
  contenders: readonly FinalizerController[];
  /** The contenders that could take over from the first one. Which of them leads now plays no part. */
  equals: readonly FinalizerController[];
  /** The candidates below `contenders` that could as well be the controller. Empty if two signs agree. */
  runnersUp: readonly FinalizerController[];
  /** Whether two independent signs agree that the controller is one of `contenders`. */
  isCorroborated: boolean;
  /** `proof`: it is corroborated, and `best` is the only contender. */
  grade: "proof" | "sign" | "none";
  /** What shows that the real controller's workload has been deleted, so that the candidates are its neighbours. */
  deleted?: string;
}

interface Weighed extends FinalizerController {
  /** Both are compared from the left. */
  strongSigns: number[];
  weakSigns: number[];
  /** Whether it has its right from a Role in the object's own namespace. */
  isLocal: boolean;
  /** How many of the kind's words are in its name. */
  likeness: number;
  fit: number;
  isNamesake: boolean;
}

/** The domains of the API groups whose status it writes, and of the classes that its arguments name. */
const domainsOf = perObject((world, workload) => {
  const groups = grantsOf(world, workload)
    .flatMap(writingRules)
    .filter(({ resources = [] }) => resources.some((resource) => /\/(status|finalizers)$/.test(resource)))
    .flatMap(({ apiGroups = [] }) => apiGroups);
  const controllers = settingsOf(workload).map(
    (setting) => bodyOf(world.find(KIND.ingressClass, setting.split("=")[1]), KIND.ingressClass).spec?.controller,
  );
  const domains = distinct([...groups, ...controllers]).map(domainOf);
  // Many controllers write the status of Kubernetes' own kinds.
  return new Set(domains.filter((domain) => domain.includes(".") && !/(^|\.)(k8s|kubernetes)\.io$/.test(domain)));
});

/** Whoever writes the status serves the object, but need not serve a finalizer that another project added. */
function statusManagersFor(object: LiveObject, finalizer: string | undefined): readonly string[] {
  const { statusManagers = [], finalizerManagers } = object;
  return isForeign(object, finalizer)
    ? statusManagers.filter((manager) => manager === finalizerManagers[finalizer])
    : statusManagers;
}

function managersFor(object: LiveObject, finalizer: string | undefined): string[] {
  return distinct([...statusManagersFor(object, finalizer), object.finalizerManagers[finalizer ?? ""]]);
}

/** What ties the workload to the finalizer, apart from its right to remove it. */
function linkTo(world: World, workload: LiveObject, object: LiveObject, finalizer?: string): string | undefined {
  const fits = (manager: string | undefined): boolean => fitOf(world, workload, manager) > Fit.generic;
  const author = object.finalizerManagers[finalizer ?? ""];
  if (fits(author)) return `field manager ${author} set it`;
  const statusManager = statusManagersFor(object, finalizer).find(fits);
  if (statusManager !== undefined) return `field manager ${statusManager} writes its status`;
  const domain = domainOf(finalizer ?? "");
  return domainsOf(world, workload).has(domain) ? `it serves APIs under ${domain}` : undefined;
}

const writerCache = perWorld(() => new Map<string, FinalizerController[]>());

/** Every workload whose account may change the object. */
export function writersOf(world: World, object: LiveObject): readonly FinalizerController[] {
  const kind = world.kindOf(object);
  if (kind === undefined) return [];
  const mayWrite = (grant: Grant): boolean =>
    [undefined, object.namespace].includes(grant.binding.namespace) && rightIn(grant, kind) > Right.none;
  return cached(writerCache(world), `${kindKey(kind)}/${object.namespace ?? ""}`, () =>
    workloadsGranted(world, mayWrite).flatMap((workload) => {
      const right = rightOf(world, workload, kind, object.namespace);
      const what = right === Right.subresource ? "the status or finalizers of " : "";
      const how = right === Right.wildcard ? ", by a wildcard" : "";
      const evidence = `its account may update ${what}${resourceName(kind)}${how}`;
      return right === Right.none ? [] : [{ workload, right, linked: false, evidence }];
    }),
  );
}

/**
 * Whoever creates or applies an object is recorded as the author of the finalizers in its template, and need not be the
 * one to remove them: a GitOps tool, a generator, or a dashboard with a plain right on the kind.
 */
function mayHaveCopied(object: LiveObject, author: string | undefined, right: number, isNamesake: boolean): boolean {
  if (author === undefined) return false;
  if (right === Right.wildcard && !isNamesake && object.contentManagers?.includes(author)) return true;
  return author === object.specManager && (object.owners.length > 0 || (right === Right.named && isCustom(object)));
}

function weigh(world: World, writer: FinalizerController, object: LiveObject, finalizer?: string): Weighed {
  const { workload, right } = writer;
  const kind = world.kindOf(object) as ApiKind;
  const isNamesake = isNamedAfter(workload, kind.group);
  const author = object.finalizerManagers[finalizer ?? ""];
  const isCopied = mayHaveCopied(object, author, right, isNamesake);
  const authorFit = fitOf(world, workload, author);
  const statusFit = Math.max(0, ...statusManagersFor(object, finalizer).map((one) => fitOf(world, workload, one)));
  const fit = Math.max(statusFit, isCopied ? Fit.none : authorFit);
  const telling = (value: number): number => (value > Fit.generic ? value : 0);
  const hasDomain = domainsOf(world, workload).has(domainOf(finalizer ?? ""));
  const grants = grantsIn(world, workload, object.namespace).filter((grant) => rightIn(grant, kind) === right);
  const words = [kind.singular, kind.group.split(".")[0] ?? ""].filter(() => isCustom(kind));
  const lease = leasesOf(world, workload).find(({ name }) => words.some((word) => hasWords(name, word)));
  const link = fit > Fit.generic || hasDomain ? linkTo(world, workload, object, finalizer) : undefined;
  const isLocal = grants.some(({ role }) => role?.namespace !== undefined);
  const likeness = words.filter((word) => hasWords(workload.name, word)).length + Number(isNamesake);
  return {
    ...writer,
    isLocal,
    likeness,
    linked: link !== undefined,
    evidence: distinct([writer.evidence, link, lease && `it holds ${nameOf(lease)}`]).join(", and "),
    fit,
    isNamesake,
    strongSigns: [
      isCopied || author === object.specManager ? 0 : telling(authorFit),
      telling(statusFit),
      telling(fit),
      Number(hasDomain && isForeign(object, finalizer)),
      // An operator and a dashboard may both hold either of these two rights.
      right === Right.group ? Right.named : right,
    ],
    weakSigns: [
      Number(isLocal),
      Number(lease !== undefined),
      Number(grants.some(({ role }) => bodyOf(role, KIND.clusterRole).aggregationRule === undefined)),
      likeness,
      Math.max(fit, authorFit),
      Number(hasDomain),
      Number(leasesOf(world, workload).length > 0),
    ],
  };
}

function compare(a: readonly number[], b: readonly number[]): number {
  return a.map((value, index) => value - (b[index] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

function byEvidence(a: Weighed, b: Weighed): number {
  return compare(b.strongSigns, a.strongSigns) || compare(b.weakSigns, a.weakSigns);
}

/** Two installs of one controller write under the same field manager, whatever their workloads are called. */
function isTwin(a: Weighed, b: Weighed): boolean {
  return a.right === b.right && programOf(a.workload) === programOf(b.workload);
}

/** Whether the other workload could as well be the controller, although `best` ranks above it. */
function isRival(world: World, best: Weighed, other: Weighed, managers: readonly string[]): boolean {
  if (other.right > Right.wildcard)
    return other.right >= Right.group || other.fit > best.fit || (other.isNamesake && !best.isNamesake);
  if (other.isNamesake) return true;
  // Most clusters have some workload with every right. It counts only where the field managers speak against `best`.
  const isDoubted = best.fit === Fit.none && !best.isNamesake && (other.fit > Fit.none || managers.some(isDistinctive));
  return isDoubted && !writesUnderOwnName(world, other.workload);
}

/** RBAC is one sign. The second is a field manager, or a finalizer where only the contenders may write the status. */
function hasSecondSign(
  world: World,
  object: LiveObject,
  finalizer: string | undefined,
  best: Weighed,
  others: Weighed[],
): boolean {
  if (best.right === Right.wildcard) return best.fit >= (best.isNamesake ? Fit.project : Fit.program);
  // A field manager that is named after a project fits that project's dashboard as well as its operator.
  if (best.fit > Fit.generic && others.every(({ fit }) => fit < best.fit)) return true;
  const isExclusive =
    best.right === Right.subresource &&
    !others.some((other) => isRival(world, best, other, managersFor(object, finalizer))) &&
    !mayBeServedFromOutside(world, world.kindOf(object) as ApiKind);
  return isCustom(object) && isExclusive && (finalizer !== undefined || best.fit >= Fit.generic);
}

/** Whether a program of another project has added the finalizer, beside the one that serves the kind. */
function isAddedByAnother(object: LiveObject, finalizer: string | undefined): boolean {
  const { finalizerManagers, statusManagers = [], contentManagers = [] } = object;
  const author = isForeign(object, finalizer) ? finalizerManagers[finalizer] : undefined;
  if (author === undefined || !isDistinctive(author)) return false;
  return statusManagers.length > 0 && ![...statusManagers, ...contentManagers].includes(author);
}

/** An operator's workloads share its project's name, and often its rights. They are not the program that made them. */
function isOperandOf(world: World, workload: LiveObject, managers: readonly string[]): boolean {
  const { specManager, owners } = workload;
  const isMadeByThem = managers.length > 0 && managers.every((manager) => manager === specManager);
  return (
    isMadeByThem &&
    isDistinctive(specManager) &&
    owners.some(isCustom) &&
    fitOf(world, workload, specManager) < Fit.part
  );
}

/** Objects with the same key have the same controllers. */
export function controllerKey(object: LiveObject, finalizer = ""): string {
  const { namespace, finalizerManagers, statusManagers, specManager, contentManagers, owners } = object;
  const author = finalizerManagers[finalizer];
  const copied = [author === specManager, contentManagers?.includes(author ?? ""), owners.length > 0];
  return [kindKey(object), namespace, finalizer, author, statusManagers, copied].join(" ");
}

const attributions = perWorld(() => new Map<string, Attribution>());

/** Who removes that finalizer. Without a finalizer, who reconciles the object. */
export function attributionOf(world: World, object: LiveObject, finalizer?: string): Attribution {
  return cached(attributions(world), controllerKey(object, finalizer), () => {
    const candidates = writersOf(world, object)
      // What an operator runs for one of its objects may report on that object, but is not its controller.
      .filter(({ workload }) => !workload.owners.some((owner) => isCustom(owner) && kindKey(owner) === kindKey(object)))
      .filter(({ workload }) => !isOperandOf(world, workload, managersFor(object, finalizer)))
      .map((writer) => weigh(world, writer, object, finalizer))
      .sort(byEvidence);
    const nobody = {
      candidates,
      rivals: [],
      contenders: [],
      equals: [],
      runnersUp: [],
      isCorroborated: false,
      grade: "none",
    } as const;
    const [best] = candidates;
    if (best === undefined) return nobody;
    // So many workloads may update Kubernetes' own kinds, or every kind, that such a right alone says nothing.
    if (!best.linked && !best.isNamesake && (!isCustom(object) || best.right === Right.wildcard)) return nobody;

    const contenders = candidates.filter(
      (one) => compare(one.strongSigns, best.strongSigns) === 0 || isTwin(one, best),
    );
    const equals = contenders.filter(
      (one) => one.isLocal === best.isLocal && (one.likeness === best.likeness || isTwin(one, best)),
    );
    // A workload that fits the name fairly well is ruled out only by what is left in its own namespace.
    const home = best.fit >= Fit.part ? best.workload.namespace : undefined;
    const deleted = managersFor(object, finalizer)
      .map((manager) => (best.fit === Fit.name ? undefined : traceOfDeleted(world, manager, home)))
      .find((trace) => trace !== undefined);
    // Its right is one that any user of the API may hold, and some other program writes the status.
    const isMereUser =
      best.fit < (best.right === Right.wildcard ? Fit.part : Fit.project) &&
      best.right <= Right.named &&
      statusManagersFor(object, finalizer).some(isDistinctive);
    // The kind's own controller is not blamed for a finalizer that nothing ties it to.
    const isAnothers = !best.linked && isAddedByAnother(object, finalizer);
    if (deleted !== undefined || isMereUser || isAnothers) return { ...nobody, contenders, equals, deleted };
    const others = candidates.filter((one) => !contenders.includes(one));
    const isCorroborated = hasSecondSign(world, object, finalizer, best, others);
    return {
      candidates,
      best,
      rivals: contenders.filter((other) => other !== best && byEvidence(best, other) === 0),
      contenders,
      equals,
      runnersUp: isCorroborated
        ? []
        : others.filter((one) => isRival(world, best, one, managersFor(object, finalizer))),
      isCorroborated,
      grade: isCorroborated && contenders.length === 1 ? "proof" : "sign",
    };
  });
}

/** The workloads that may be the one to remove the finalizer, likeliest first. Ordering can afford to include them all. */
export function controllersOfFinalizer(
  world: World,
  object: LiveObject,
  finalizer: string,
): readonly FinalizerController[] {
  const { candidates } = attributionOf(world, object, finalizer);
  const anyLinked = candidates.some(({ linked }) => linked);
  return candidates.filter(({ linked, right }) => !anyLinked || linked || right === Right.subresource);
}
