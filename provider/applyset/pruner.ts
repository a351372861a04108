import pLimit from "p-limit";
import type { Reader } from "../cluster/cluster";
import type { Outcome } from "../contract/events";
import { KIND } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../objects/object";
import type { Owner } from "../objects/stored";
import { capped } from "../objects/text";
import {
  deletionTarget,
  isSetsOwn,
  isSystemNamespace,
  type DeletionRules,
  type Leaving,
  type SetTarget,
} from "./deletion-target";
import { leftoversToKeep } from "./leftovers";
import { inParallel, readObjects } from "./live-objects";
import { findNextOwners, type NextOwner } from "./next-owners";
import { describeOwner, transfer } from "./owner";
import { ignoreClusterError, reconciling, stalled, type ApplySetParent, type SetCondition } from "./parent";
import { isDefinition, parseRefKey } from "./refs";
import { DeletionRefusedError, listing, type Session } from "./session";
import { idsOf } from "./set-record";

export interface PruneOptions extends DeletionRules {
  /** `orphan` unlabels the objects and leaves them. `refuse` starts no deletion, and throws a DeletionRefusedError. */
  action: "delete" | "orphan" | "refuse";
  /** Absent in a whole destroy, where nothing is handed over. */
  peers?: () => readonly NextOwner[];
  /** Picks the objects that a resource of Pulumi's own has taken over. Absent in a whole destroy too. */
  takenOver?: (objects: readonly LiveObject[]) => Promise<LiveObject[]>;
}

export interface PruneRequest extends Leaving {
  parent: ApplySetParent;
  /** Called once `claims` is settled, before anything is deleted. */
  beforeDeleting: () => Promise<void>;
}

const LEFT_TO_PULUMI = "Left to the Pulumi resources that have taken them over:";

/** Removals run in turn. If two components dropped one object at once, each would hand it over to the other. */
export const oneAtATime: <T>(work: () => Promise<T>) => Promise<T> = pLimit(1);

/** Hands over, abandons or deletes those of the entries that are still the set's own. */
export async function removeObjects(
  session: Session,
  pruneRequest: PruneRequest,
  options: PruneOptions,
): Promise<void> {
  const { reader } = session.cluster;
  const { nextOwners, taken, refs } = await findSuccessors(reader, pruneRequest, options);
  const removal = new Pruner(session, pruneRequest, refs);
  await removal.handOver(nextOwners);
  await removal.leaveToPulumi(taken);
  if (options.action === "orphan") return removal.orphan();
  if (options.action === "refuse") await refuseDeletion(reader, pruneRequest, refs);
  return removal.delete(options);
}

/** What `removeObjects` would ask of the engine, if anything. It only reads, and refuses as that does. */
export async function removalTarget(
  reader: Reader,
  leaving: Leaving,
  options: PruneOptions,
): Promise<SetTarget | undefined> {
  if (options.action === "orphan") return undefined;
  const { refs } = await findSuccessors(reader, leaving, options);
  if (options.action === "refuse") await refuseDeletion(reader, leaving, refs);
  return deletionTarget(reader, leaving, refs, options);
}

interface Succession {
  /** The components that take objects over, by each object's key. */
  nextOwners: Map<string, Owner>;
  /** The objects that Pulumi's own resources have taken over. */
  taken: LiveObject[];
  /** The objects that nothing takes over. */
  refs: ObjectRef[];
}

/** It only reads the cluster. A StatefulSet that has a successor is removed from `claims`. */
async function findSuccessors(
  reader: Reader,
  leaving: Leaving,
  { action, peers, takenOver }: PruneOptions,
): Promise<Succession> {
  const { record, kinds, entries, claims } = leaving;
  const search = { fieldManager: record.fieldManager, ids: idsOf(record), namespaces: [record.inventoryNamespace] };
  const nextOwners = peers
    ? await findNextOwners(reader, kinds, { ...search, peers: peers() })
    : new Map<string, Owner>();
  const rest = Object.keys(entries)
    .filter((key) => !nextOwners.has(key))
    .map(parseRefKey);
  const taken = takenOver && action !== "orphan" ? await takenOver(await readOwn(reader, leaving, rest)) : [];
  const takenKeys = new Set(taken.map(refKey));
  for (const key of [...nextOwners.keys(), ...takenKeys]) delete claims[key];
  return { nextOwners, taken, refs: rest.filter((ref) => !takenKeys.has(refKey(ref))) };
}

/** An object that is terminating already cannot be saved, so it is no reason to refuse. */
async function refuseDeletion(reader: Reader, leaving: Leaving, refs: readonly ObjectRef[]): Promise<void> {
  const standing = (await readOwn(reader, leaving, refs)).filter((object) => !isTerminating(object));
  if (standing.length > 0) throw new DeletionRefusedError(standing.map(nameOf).sort());
}

async function readOwn(
  reader: Reader,
  { record, kinds, entries }: Leaving,
  refs: readonly ObjectRef[],
): Promise<LiveObject[]> {
  const ids = idsOf(record);
  return [...(await readObjects(reader, kinds, refs)).values()].filter((object) => isSetsOwn(object, entries, ids));
}

class Pruner {
  constructor(
    private readonly session: Session,
    private readonly pruneRequest: PruneRequest,
    /** The objects that nothing takes over. */
    private readonly refs: readonly ObjectRef[],
  ) {}

  async handOver(nextOwners: ReadonlyMap<string, Owner>): Promise<void> {
    const refs = Object.keys(this.pruneRequest.entries)
      .filter((key) => nextOwners.has(key))
      .map(parseRefKey);
    const handed = await readOwn(this.session.cluster.reader, this.pruneRequest, refs);
    await this.relabel(handed, nextOwners);
    const lines = handed.map((object) => `${nameOf(object)}, to ${nextOwners.get(refKey(object))?.title}`);
    if (lines.length > 0) this.session.log.info(listing("Handed over:", lines));
  }

  async leaveToPulumi(objects: readonly LiveObject[]): Promise<void> {
    const taken = await this.abandon(objects);
    if (taken.length > 0) this.session.log.info(listing(LEFT_TO_PULUMI, taken.map(nameOf).sort()));
  }

  async orphan(): Promise<void> {
    const { claims } = this.pruneRequest;
    const own = await this.abandon(this.refs);
    for (const key of Object.keys(claims)) delete claims[key];
    if (own.length > 0) this.session.log.info(listing("Left in the cluster:", own.map(nameOf).sort()));
  }

  async delete(rules: DeletionRules): Promise<void> {
    const { cluster, log } = this.session;
    for (const object of await this.abandon(this.refs.filter(isSystemNamespace)))
      log.info(`${nameOf(object)} stays: it is one of Kubernetes' own.`);
    const leaving = { ...this.pruneRequest, hooks: this.hooksToRun() };
    const target = await deletionTarget(cluster.reader, leaving, this.refs, rules);
    if (!target) return;
    await this.pruneRequest.beforeDeleting();
    await this.tearDown(target);
  }

  /** If objects have a new owner, nothing is uninstalled, and no hook may run. */
  private hooksToRun(): readonly Manifest[] {
    const { entries, hooks = [] } = this.pruneRequest;
    if (hooks.length === 0 || this.refs.length === Object.keys(entries).length) return hooks;
    this.session.log.info("The hooks are not run, because another component takes over objects of this set.");
    return [];
  }

  private async tearDown(target: SetTarget): Promise<void> {
    const { parent } = this.pruneRequest;
    const termination = reconciling("Termination", `Deleting ${target.objects.length} objects`);
    let reported = parent.reportWith(parent.leftovers, termination);
    const onFinished = (finished: Outcome): void => {
      if (finished.result === "done") return;
      reported = parent.reportWith(leftoversToKeep(finished), termination, blockerOf(finished));
    };
    const outcome = await this.session.tearDown(target, onFinished, parent.leftovers).finally(() => reported);
    await this.abandon(outcome.kept.filter(({ abandoned }) => abandoned).map(({ object }) => object));
    await this.warnOfSurvivors(target.objects, outcome).catch(ignoreClusterError);
  }

  private async warnOfSurvivors(refs: readonly ObjectRef[], { gone, kept }: Outcome): Promise<void> {
    const { kinds, entries } = this.pruneRequest;
    const accountedFor = new Set([...gone, ...kept.map(({ object }) => object)].map(refKey));
    const unseen = refs.filter((ref) => entries[refKey(ref)] && !accountedFor.has(refKey(ref)));
    const survivors = [...(await readObjects(this.session.cluster.reader, kinds, unseen)).values()];
    const lines = survivors.map((object) => {
      const replaced = object.uid !== entries[refKey(object)];
      return `${nameOf(object)} ${replaced ? "was replaced since it was applied" : describeOwner(object, "has lost the set's label")}`;
    });
    if (lines.length > 0) this.session.log.warn(listing("Not deleted, as no longer this set's own:", lines.sort()));
  }

  /** Namespaces and CRDs are unlabelled first. Otherwise a rerun could delete one, with the unlabelled objects in it. */
  private async abandon(refs: readonly ObjectRef[]): Promise<LiveObject[]> {
    const own = await readOwn(this.session.cluster.reader, this.pruneRequest, refs);
    const isContainer = (object: LiveObject): boolean => kindKey(object) === KIND.namespace || isDefinition(object);
    await this.relabel(own.filter(isContainer));
    await this.relabel(own.filter((object) => !isContainer(object)));
    return own;
  }

  private relabel(objects: readonly LiveObject[], nextOwners?: ReadonlyMap<string, Owner>): Promise<void> {
    const { kinds, record } = this.pruneRequest;
    return inParallel(objects, (object) => {
      const change = { to: nextOwners?.get(refKey(object)), fieldManager: record.fieldManager };
      return transfer(this.session.cluster, kinds.served(object)!, object, change);
    });
  }
}

function blockerOf({ result, findings, left }: Outcome): SetCondition {
  const lines = findings.map(({ objects: [first], cause }) => (first ? `${nameOf(first)}: ${cause}` : cause));
  return stalled(
    result.replace(/^./, (first) => first.toUpperCase()),
    capped(lines.length > 0 ? lines : left.map(nameOf)).join("; "),
  );
}
