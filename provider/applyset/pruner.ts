import pLimit from "p-limit";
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
  const removal = new Pruner(session, pruneRequest);
  if (options.peers) await removal.handOver(options.peers());
  if (options.action === "orphan") return removal.orphan();
  if (options.takenOver) await removal.leaveToPulumi(options.takenOver);
  if (options.action === "refuse") await removal.refuse();
  return removal.delete(options);
}

class Pruner {
  private readonly ids: string[];
  private refs: ObjectRef[];
  private hooks: readonly Manifest[];

  constructor(
    private readonly session: Session,
    private readonly pruneRequest: PruneRequest,
  ) {
    this.ids = idsOf(pruneRequest.record);
    this.refs = Object.keys(pruneRequest.entries).map(parseRefKey);
    this.hooks = pruneRequest.hooks ?? [];
  }

  async handOver(peers: readonly NextOwner[]): Promise<void> {
    const { record, kinds } = this.pruneRequest;
    const search = { fieldManager: record.fieldManager, ids: this.ids, peers, namespaces: [record.inventoryNamespace] };
    const nextOwners = await findNextOwners(this.session.cluster.reader, kinds, search);
    const handed = await this.readOwn(this.refs.filter((ref) => nextOwners.has(refKey(ref))));
    await this.relabel(handed, nextOwners);
    const lines = handed.map((object) => `${nameOf(object)}, to ${nextOwners.get(refKey(object))?.title}`);
    if (lines.length > 0) this.session.log.info(listing("Handed over:", lines));
    this.forget(new Set(nextOwners.keys()));
  }

  async leaveToPulumi(takenOver: NonNullable<PruneOptions["takenOver"]>): Promise<void> {
    const taken = await this.abandon(await takenOver(await this.readOwn(this.refs)));
    if (taken.length > 0) this.session.log.info(listing(LEFT_TO_PULUMI, taken.map(nameOf).sort()));
    this.forget(new Set(taken.map(refKey)));
  }

  /** These objects have a new owner, so nothing is uninstalled, and no hook may run. */
  private forget(keys: ReadonlySet<string>): void {
    const others = this.refs.filter((ref) => !keys.has(refKey(ref)));
    if (this.hooks.length > 0 && others.length < this.refs.length) {
      this.session.log.info("The hooks are not run, because another component takes over objects of this set.");
      this.hooks = [];
    }
    this.refs = others;
    for (const key of keys) delete this.pruneRequest.claims[key];
  }

  /** An object that is terminating already cannot be saved, so it is no reason to refuse. */
  async refuse(): Promise<void> {
    const standing = (await this.readOwn(this.refs)).filter((object) => !isTerminating(object));
    if (standing.length > 0) throw new DeletionRefusedError(standing.map(nameOf).sort());
  }

  async orphan(): Promise<void> {
    const { claims } = this.pruneRequest;
    const own = await this.abandon(this.refs);
    for (const key of Object.keys(claims)) delete claims[key];
    if (own.length > 0) this.session.log.info(listing("Left in the cluster:", own.map(nameOf).sort()));
  }

  async delete(rules: DeletionRules): Promise<void> {
    await this.leaveSystemNamespaces();
    const leaving = { ...this.pruneRequest, hooks: this.hooks };
    const target = await deletionTarget(this.session.cluster.reader, leaving, this.refs, rules);
    if (!target) return;
    await this.pruneRequest.beforeDeleting();
    await this.tearDown(target);
  }

  private async tearDown(target: SetTarget): Promise<void> {
    const { parent } = this.pruneRequest;
    const termination = reconciling("Termination", `Deleting ${this.refs.length} objects`);
    let reported = parent.reportWith(parent.leftovers, termination);
    const onFinished = (finished: Outcome): void => {
      if (finished.result === "done") return;
      reported = parent.reportWith(leftoversToKeep(finished), termination, blockerOf(finished));
    };
    const outcome = await this.session.tearDown(target, onFinished, parent.leftovers).finally(() => reported);
    await this.abandon(outcome.kept.filter(({ abandoned }) => abandoned).map(({ object }) => object));
    await this.warnOfSurvivors(target.objects, outcome).catch(ignoreClusterError);
  }

  private async leaveSystemNamespaces(): Promise<void> {
    const own = await this.abandon(this.refs.filter(isSystemNamespace));
    for (const object of own) this.session.log.info(`${nameOf(object)} stays: it is one of Kubernetes' own.`);
    this.refs = this.refs.filter((ref) => !isSystemNamespace(ref));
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
    const own = await this.readOwn(refs);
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

  private async readOwn(refs: readonly ObjectRef[]): Promise<LiveObject[]> {
    const objects = await readObjects(this.session.cluster.reader, this.pruneRequest.kinds, refs);
    return [...objects.values()].filter((object) => isSetsOwn(object, this.pruneRequest.entries, this.ids));
  }
}

function blockerOf({ result, findings, left }: Outcome): SetCondition {
  const lines = findings.map(({ objects: [first], cause }) => (first ? `${nameOf(first)}: ${cause}` : cause));
  return stalled(
    result.replace(/^./, (first) => first.toUpperCase()),
    capped(lines.length > 0 ? lines : left.map(nameOf)).join("; "),
  );
}
