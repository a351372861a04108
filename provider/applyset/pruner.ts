import pLimit from "p-limit";
import type { Outcome } from "../contract/events";
import type { Policy } from "../contract/request";
import { KIND } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../objects/object";
import type { Owner } from "../objects/stored";
import { deletionTarget, isSetsOwn, isSystemNamespace, type Leaving } from "./deletion-target";
import { leftoversToKeep } from "./leftovers";
import { inParallel, readObjects } from "./live-objects";
import { findNextOwners, type NextOwner } from "./next-owners";
import { describeOwner, transfer } from "./owner";
import { ignoreClusterError, reconciling, stalled, type ApplySetParent, type Condition } from "./parent";
import { isDefinition, parseRefKey } from "./refs";
import { abridge, listing, SuccessorUnseenError, type Session } from "./session";
import { idsOf } from "./set-record";

export interface PruneOptions {
  /** `orphan`: unlabel the objects and leave them. `refuse`: a successor may have gone unseen, so start no deletion. */
  action: "delete" | "orphan" | "refuse";
  keepMarkers: Policy["keepMarkers"];
  /** Absent in a whole destroy, where nothing is handed over. */
  peers?: () => readonly NextOwner[];
}

export interface PruneRequest extends Leaving {
  parent: ApplySetParent;
  /** Called once `claims` is settled, before anything is deleted. */
  beforeDeleting: () => Promise<void>;
}

/** Two components that both let go of an object must not each leave it to the other. */
export const oneAtATime: <T>(work: () => Promise<T>) => Promise<T> = pLimit(1);

/** Hands over, abandons or deletes those of the entries that are still the set's own. */
export async function removeObjects(
  session: Session,
  pruneRequest: PruneRequest,
  options: PruneOptions,
): Promise<void> {
  const removal = new Pruner(session, pruneRequest);
  if (options.peers) await removal.handOver(options.peers());
  if (options.action === "refuse") await removal.refuse();
  return options.action === "orphan" ? removal.orphan() : removal.delete(options.keepMarkers);
}

class Pruner {
  private readonly ids: string[];
  private refs: ObjectRef[];
  private hooks?: readonly Manifest[];

  constructor(
    private readonly session: Session,
    private readonly pruneRequest: PruneRequest,
  ) {
    this.ids = idsOf(pruneRequest.record);
    this.refs = Object.keys(pruneRequest.entries).map(parseRefKey);
    this.hooks = pruneRequest.hooks?.length ? pruneRequest.hooks : undefined;
  }

  async handOver(peers: readonly NextOwner[]): Promise<void> {
    const { record, kinds, claims } = this.pruneRequest;
    const search = { fieldManager: record.fieldManager, ids: this.ids, peers, namespaces: [record.inventoryNamespace] };
    const nextOwners = await findNextOwners(this.session.cluster.reader, kinds, search);
    const handed = await this.readOwn(this.refs.filter((ref) => nextOwners.has(refKey(ref))));
    await this.giveAway(handed, nextOwners);
    const lines = handed.map((object) => `${nameOf(object)}, to ${nextOwners.get(refKey(object))?.title}`);
    if (lines.length > 0) this.session.log.info(listing("Handed over:", lines));
    if (this.hooks && this.refs.some((ref) => nextOwners.has(refKey(ref)))) {
      this.session.log.info(
        "The pre-delete hooks are not run, because another component takes over objects of this set.",
      );
      this.hooks = undefined;
    }
    this.refs = this.refs.filter((ref) => !nextOwners.has(refKey(ref)));
    for (const key of nextOwners.keys()) delete claims[key];
  }

  /** What is terminating already is past saving, and is waited for. */
  async refuse(): Promise<void> {
    const standing = (await this.readOwn(this.refs)).filter((object) => !isTerminating(object));
    if (standing.length > 0) throw new SuccessorUnseenError(standing.map(nameOf).sort());
  }

  async orphan(): Promise<void> {
    const { claims } = this.pruneRequest;
    const own = await this.abandon(this.refs);
    for (const key of Object.keys(claims)) delete claims[key];
    if (own.length > 0) this.session.log.info(listing("Left in the cluster:", own.map(nameOf).sort()));
  }

  async delete(keepMarkers: Policy["keepMarkers"]): Promise<void> {
    const { parent, beforeDeleting } = this.pruneRequest;
    await this.leaveSystemNamespaces();
    const leaving = { ...this.pruneRequest, hooks: this.hooks };
    const target = await deletionTarget(this.session.cluster.reader, leaving, this.refs, keepMarkers);
    if (!target) return;
    await beforeDeleting();

    const termination = reconciling("Termination", `Deleting ${this.refs.length} objects`);
    let reported = parent.reportWith(parent.leftovers, termination);
    const onFinished = (finished: Outcome): void => {
      if (finished.result === "done") return;
      reported = parent.reportWith(leftoversToKeep(finished), termination, blockerOf(finished));
    };
    const outcome = await this.session.tearDown(target, onFinished, parent.leftovers).finally(() => reported);
    await this.abandon(outcome.kept.filter(({ abandoned }) => abandoned).map(({ object }) => object));
    await this.warnOfSurvivors(outcome).catch(ignoreClusterError);
  }

  private async leaveSystemNamespaces(): Promise<void> {
    const own = await this.abandon(this.refs.filter(isSystemNamespace));
    for (const object of own) this.session.log.info(`${nameOf(object)} stays: it is one of Kubernetes' own.`);
    this.refs = this.refs.filter((ref) => !isSystemNamespace(ref));
  }

  private async warnOfSurvivors({ gone, kept }: Outcome): Promise<void> {
    const { kinds, entries } = this.pruneRequest;
    const accountedFor = new Set([...gone, ...kept.map(({ object }) => object)].map(refKey));
    const unseen = this.refs.filter((ref) => entries[refKey(ref)] && !accountedFor.has(refKey(ref)));
    const survivors = [...(await readObjects(this.session.cluster.reader, kinds, unseen)).values()];
    const lines = survivors.map((object) => {
      const replaced = object.uid !== entries[refKey(object)];
      return `${nameOf(object)} ${replaced ? "was replaced since it was applied" : describeOwner(object, "has lost the set's label")}`;
    });
    if (lines.length > 0) this.session.log.warn(listing("Not deleted, as no longer this set's own:", lines.sort()));
  }

  /** Should this be cut short, a rerun must not find a namespace or definition of its own around a stranger's object. */
  private async abandon(refs: readonly ObjectRef[]): Promise<LiveObject[]> {
    const own = await this.readOwn(refs);
    const isContainer = (object: LiveObject): boolean => kindKey(object) === KIND.namespace || isDefinition(object);
    await this.giveAway(own.filter(isContainer));
    await this.giveAway(own.filter((object) => !isContainer(object)));
    return own;
  }

  private giveAway(objects: readonly LiveObject[], nextOwners?: ReadonlyMap<string, Owner>): Promise<void> {
    const { kinds, record } = this.pruneRequest;
    return inParallel(objects, (object) => {
      const change = { to: nextOwners?.get(refKey(object)), fieldManager: record.fieldManager };
      return transfer(this.session.cluster, kinds.served(object)!, object, change);
    });
  }

  private async readOwn(refs: readonly ObjectRef[]): Promise<LiveObject[]> {
    const objects = await readObjects(this.session.cluster.reader, this.pruneRequest.kinds, refs);
    return [...objects.values()].filter((object) => isSetsOwn(object, this.pruneRequest.entries, this.ids));
  }
}

function blockerOf({ result, findings, left }: Outcome): Condition {
  const lines = findings.map(({ objects: [first], cause }) => (first ? `${nameOf(first)}: ${cause}` : cause));
  return stalled(
    result.replace(/^./, (first) => first.toUpperCase()),
    abridge(lines.length > 0 ? lines : left.map(nameOf)).join("; "),
  );
}
