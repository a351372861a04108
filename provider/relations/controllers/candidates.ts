// Which workloads could be an object's controller, and how much speaks for each.
import { bodyOf } from "../../objects/bodies";
import { cached, distinct } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { kindKey, nameOf, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { settingsOf } from "../workloads";
import { domainOf, isForeign, isNamedAfter } from "./domains";
import { Fit, fitOf, hasWords, isDistinctive, leasesOf, programOf } from "./field-managers";
import {
  grantsIn,
  grantsOf,
  grantsToWrite,
  mayWatch,
  Right,
  rightIn,
  rightOf,
  workloadsWith,
  writingRules,
} from "./rbac";

/** A workload that may change an object. */
export interface Candidate {
  workload: LiveObject;
  right: number;
  /** Whether something besides RBAC ties it to this very object or finalizer. */
  linked: boolean;
  /** Reads after "as" or "because". */
  evidence: string;
}

export interface Weighed extends Candidate {
  /** Both lists are compared from the left, and the weak signs only decide a tie of the strong ones. */
  strongSigns: number[];
  weakSigns: number[];
  /** Whether it has its right from a Role in the object's own namespace. */
  isLocal: boolean;
  /** How well the field managers of the object's finalizer and status fit it. */
  fit: number;
  /** Whether it is named after the project of the object's API group. */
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
export function statusManagersFor(object: LiveObject, finalizer: string | undefined): readonly string[] {
  const { statusManagers = [], finalizerManagers } = object;
  return isForeign(object, finalizer)
    ? statusManagers.filter((manager) => manager === finalizerManagers[finalizer])
    : statusManagers;
}

/** The field managers under which the controller may have written to the object. */
export function managersFor(object: LiveObject, finalizer: string | undefined): string[] {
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

const writerCache = perWorld(() => new Map<string, Candidate[]>());

/** Every workload whose account may change the object. */
export function writersOf(world: World, object: LiveObject): readonly Candidate[] {
  const kind = world.kindOf(object);
  if (kind === undefined) return [];
  return cached(writerCache(world), `${kindKey(kind)}/${object.namespace ?? ""}`, () =>
    workloadsWith(world, grantsToWrite(world, kind, object.namespace)).map((workload) => {
      const right = rightOf(world, workload, kind, object.namespace);
      const what = right === Right.subresource ? "the status or finalizers of " : "";
      const how = right === Right.wildcard ? ", by a wildcard" : "";
      return { workload, right, linked: false, evidence: `its account may update ${what}${resourceName(kind)}${how}` };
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
  if (author !== object.specManager) return false;
  if (object.owners.length > 0) return true;
  // A program that leaves the status to an unnamed one is a client of that one, whatever rights it has.
  const isClient = isDistinctive(author) && object.statusManagers?.some(isDistinctive) === false;
  return isCustom(object) && (right === Right.named || (right > Right.named && isClient && !isNamesake));
}

function weigh(world: World, writer: Candidate, object: LiveObject, finalizer?: string): Weighed {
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
    linked: link !== undefined,
    evidence: distinct([writer.evidence, link, lease && `it holds ${nameOf(lease)}`]).join(", and "),
    fit,
    isNamesake,
    strongSigns: [
      isCopied || author === object.specManager ? 0 : telling(authorFit),
      telling(statusFit),
      telling(fit),
      Number(hasDomain && isForeign(object, finalizer)),
      // An operator and a dashboard may both have either of these two rights.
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

export function compare(a: readonly number[], b: readonly number[]): number {
  return a.map((value, index) => value - (b[index] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

export function byEvidence(a: Weighed, b: Weighed): number {
  return compare(b.strongSigns, a.strongSigns) || compare(b.weakSigns, a.weakSigns);
}

/** Two installs of one controller write under the same field manager, whatever their workloads are called. */
export function isTwin(a: Candidate, b: Candidate): boolean {
  return a.right === b.right && programOf(a.workload) === programOf(b.workload);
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

/** The writers that could be the controller, likeliest first. Without a finalizer, it is about who reconciles the object. */
export function candidatesFor(world: World, object: LiveObject, finalizer?: string): Weighed[] {
  const writers = writersOf(world, object)
    // What an operator runs for one of its objects may report on that object, but is not its controller.
    .filter(({ workload }) => !workload.owners.some((owner) => isCustom(owner) && kindKey(owner) === kindKey(object)))
    .filter(({ workload }) => !isOperandOf(world, workload, managersFor(object, finalizer)));
  const watches = ({ workload }: Candidate): boolean =>
    mayWatch(world, workload, world.kindOf(object) as ApiKind, object.namespace);
  // A helper that may only patch never learns of a deletion, so it gives way to any controller that does.
  const hasWatcher = writers.some(
    (writer) => (writer.right > Right.wildcard || isNamedAfter(writer.workload, object.group)) && watches(writer),
  );
  return (hasWatcher ? writers.filter(watches) : writers)
    .map((writer) => weigh(world, writer, object, finalizer))
    .sort(byEvidence);
}
