import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { distinct, reach } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, refKey, type LiveObject } from "../../objects/object";
import type { ClaimTemplate } from "../../objects/stored";
import type { World } from "../../objects/world";
import { describeGitOpsParentOf } from "../../relations/gitops/gitops";
import { losesAllOwners } from "../../relations/cascade";
import { askedPropagation, sparesChildren } from "../../relations/owners";
import { isReclaimedKind } from "../../relations/storage/reclaim";
import { isClaimOrSnapshot, isProvisioning } from "../../relations/storage/volumes";
import { isUnsettled } from "../../relations/workloads";
import {
  isTakenByController,
  type DeletionGroup,
  type Left,
  type Membership,
  type SelectedObject,
  type Tombstone,
  type TrackerView,
} from "../select/selected-object";
import { TargetUids } from "./target-uids";

/** One read. Times are by our own clock. */
export interface Reading {
  world: World;
  /** Whether all of it was read afresh. */
  isScan: boolean;
  /** The read before this one lacked something, so nothing was decided from it. */
  isRetry?: boolean;
  startedAt: number;
}

/** An object that an earlier read selected, and that still exists. */
export interface Survivor extends Pick<SelectedObject, "object" | "reason"> {
  /** The GitOps parent that should delete it, and which parent its own labels named at that time. */
  pruning?: { parent: LiveObject; tracking: string | undefined };
  /** The run that this one resumes was waiting for it. */
  isLeftover?: boolean;
}

/** A selected object, as it was last seen. */
interface Trace extends Tombstone, Survivor {
  firstSeenAt: number;
  /** For how long after it has gone something may still appear for it. */
  lingerMs: number;
  /** In how many reads it had a new child although it was going. */
  lateReads: number;
  lastLateAt?: number;
  goneAt?: number;
}

/** An owner that is still scaling up makes children for a while after it is gone. */
const LATE_CHILDREN_MS = 1000;
/** The volume of a claim that is being provisioned can appear after the claim is gone. */
const LATE_VOLUME_MS = 10_000;
const MOST_REFILLS = 2;

/** What one teardown remembers between reads. An object counts as gone only with all that it owned, so it is remembered after that. */
export class Tracker implements TrackerView {
  tombstones: Tombstone[] = [];
  readonly goneKeys = new Set<string>();
  readonly targetUids: TargetUids;
  /** When a selected object was last seen to have gone. */
  lastGoneAt = -Infinity;
  /** Whether this run has seen the pre-delete hooks through. */
  hasRunHooks = false;
  cannotBlock = false;
  /** When the next tombstone has lingered for long enough. */
  lingerUntil?: number;
  private readonly traces = new Map<string, Trace>();
  private readonly living = new Set<Trace>();
  /** Gone, with no clean scan since. */
  private readonly unverified = new Set<Trace>();
  /** For each name, the last object that went under it. */
  private readonly lastGone = new Map<string, Trace>();
  private readonly firstUids = new Map<string, string>();
  private readonly deletedUids = new Map<string, Set<string>>();
  /** For each namespace, when we deleted contents that had appeared anew. */
  private readonly refills = new Map<string | undefined, number[]>();
  private readonly needed = new Map<string, string>();
  private reading?: Reading;
  private newlyGone: LiveObject[] = [];
  private firstDeleteAt = Infinity;

  constructor(private readonly request: TeardownRequest) {
    this.targetUids = new TargetUids(request.target);
  }

  static first(world: World, request: TeardownRequest): Tracker {
    const tracker = new Tracker(request);
    tracker.observe({ world, isScan: true, startedAt: 0 }, 0);
    return tracker;
  }

  get targets(): LiveObject[] {
    return this.targetUids.live;
  }

  get claimTemplates(): ClaimTemplate[] {
    return this.targetUids.claimTemplates;
  }

  get hasDeleted(): boolean {
    return this.firstDeleteAt !== Infinity;
  }

  get gone(): LiveObject[] {
    return [...this.lastGone.values()].map(({ object }) => object);
  }

  get former(): Trace[] {
    return [...this.living];
  }

  get survivors(): Survivor[] {
    return [...this.traces.values()].flatMap((trace) => {
      const object = this.reading?.world.byUid(trace.object.uid);
      return object === undefined ? [] : [{ ...trace, object }];
    });
  }

  get leftovers(): LiveObject[] {
    return (this.request.leftovers ?? []).flatMap(({ uid }) => this.reading?.world.byUid(uid) ?? []);
  }

  /** Other objects under the names of those that are gone. `wasOurs` says that we deleted the old one for its own sake. */
  get returned(): { object: LiveObject; role: Membership; wasOurs: boolean }[] {
    return [...this.lastGone.values()].flatMap(({ object: old, role }) => {
      const object = this.reading?.world.at(old);
      return object ? [{ object, role, wasOurs: role !== "cascade" && this.wasDeleted(old) }] : [];
    });
  }

  /** The selected claims and snapshots that are going or gone. */
  get data(): LiveObject[] {
    const isOwed = ({ object, goneAt }: Trace): boolean =>
      isClaimOrSnapshot(object) && (goneAt !== undefined || isTerminating(object));
    return [...this.traces.values()].filter(isOwed).map(({ object }) => object);
  }

  /** Takes in a read before it is planned from. Returns the members that it shows to have gone. */
  observe(reading: Reading, now: number): LiveObject[] {
    const { world } = (this.reading = reading);
    this.targetUids.observe(world);
    for (const object of this.leftovers.filter(({ uid }) => !this.traces.has(uid))) {
      const role = isReclaimedKind(object) ? "reclaimed" : "cascade";
      const trace = this.meet({ object, role, reason: "was left by an earlier run", children: [] }, now);
      this.living.add(Object.assign(trace, { isLeftover: true, isOnlyAwaited: true }));
    }
    const gone = (this.newlyGone = reading.isRetry ? [...this.newlyGone] : []);
    for (const trace of this.living) {
      const object = world.byUid(trace.object.uid);
      if (object !== undefined) {
        trace.object = object;
        continue;
      }
      trace.goneAt = this.lastGoneAt = now;
      this.living.delete(trace);
      this.unverified.add(trace);
      this.goneKeys.add(refKey(trace.object));
      this.lastGone.set(refKey(trace.object), trace);
      gone.push(trace.object);
    }
    this.findTombstones(reading, now);
    return gone;
  }

  /** Takes in the members that the last read led to. */
  record(groups: readonly DeletionGroup[], now: number): void {
    const { world, isScan } = this.reading as Reading;
    // The World is asked before anything changes here, since it throws if it lacks something.
    const provisioning = new Set(
      groups.flatMap(({ members }) => members).filter(({ object }) => isProvisioning(world, object)),
    );
    for (const trace of this.living) {
      // Until its deletion begins, a GitOps parent may change its list. It is then read again below.
      const parent = trace.pruning && world.byUid(trace.pruning.parent.uid);
      if (parent !== undefined && !isTerminating(parent)) trace.pruning = undefined;
    }
    if (isScan) this.living.clear();
    for (const { root, members, ...deletionGroup } of groups) {
      // A root that asks for a propagation leaves all of its descendants to the collector.
      const ours = deletionGroup.ours && askedPropagation(root.object) === undefined;
      for (const member of members) {
        if (member.tombstone) continue;
        const { object, role, reason } = member;
        const trace = this.traces.get(object.uid) ?? this.meet(member, now);
        this.living.add(
          Object.assign(trace, { object, role, reason, ours, isOnlyAwaited: this.isOnlyAwaited(member) }),
        );
        if (member.prunedBy) trace.pruning = { parent: member.prunedBy, tracking: describeGitOpsParentOf(object) };
        if (provisioning.has(member)) trace.lingerMs = LATE_VOLUME_MS;
        // Deleting an object raises its generation, so that only a sight before that says whether it had settled.
        else if (!isTerminating(object) && !trace.lastLateAt)
          trace.lingerMs = isUnsettled(object) ? LATE_CHILDREN_MS : 0;
      }
    }
  }

  recordNeeded(left: readonly Pick<Left, "object" | "reason">[]): void {
    for (const { object, reason } of left) this.needed.set(object.uid, reason);
  }

  whyNeeded({ uid }: LiveObject): string | undefined {
    return this.needed.get(uid);
  }

  /** Deletes that follow from one read share their time. */
  recordDelete({ object, parent }: SelectedObject, now: number): void {
    const key = refKey(object);
    this.deletedUids.set(key, (this.deletedUids.get(key) ?? new Set<string>()).add(object.uid));
    this.firstDeleteAt = Math.min(this.firstDeleteAt, now);
    const { namespace } = object;
    if (parent !== undefined || !this.isNewcomer(object)) return;
    this.refills.set(namespace, distinct([...(this.refills.get(namespace) ?? []), now]));
  }

  wasDeleted(object: LiveObject): boolean {
    return this.deletedUids.get(refKey(object))?.has(object.uid) ?? false;
  }

  recall(uid: string): LiveObject | undefined {
    return this.traces.get(uid)?.object;
  }

  firstSeenAt({ uid }: LiveObject): number {
    return this.traces.get(uid)?.firstSeenAt ?? Infinity;
  }

  lateReads({ uid }: LiveObject): number {
    return this.traces.get(uid)?.lateReads ?? 0;
  }

  timesChased(object: LiveObject): number | undefined {
    const key = refKey(object);
    if ((this.firstUids.get(key) ?? object.uid) === object.uid) return undefined;
    return [...(this.deletedUids.get(key) ?? [])].filter((uid) => uid !== object.uid).length;
  }

  isNewcomer(object: LiveObject): boolean {
    return this.firstSeenAt(object) > this.firstDeleteAt;
  }

  isRefill(object: LiveObject): boolean {
    return this.firstSeenAt(object) > (this.refills.get(object.namespace)?.[MOST_REFILLS - 1] ?? Infinity);
  }

  /** A cascade takes after its parent, which is recorded first. One that has lost its parent stays what it was. */
  private isOnlyAwaited(member: SelectedObject): boolean {
    const { object, role, missingProof, parent } = member;
    if (role !== "cascade") return role === "reclaimed" || missingProof !== undefined;
    if (isTakenByController(member)) return true;
    return this.traces.get((parent?.object ?? object).uid)?.isOnlyAwaited ?? false;
  }

  private meet({ object, role, reason, parent }: SelectedObject, now: number): Trace {
    const trace: Trace = {
      object,
      role,
      reason,
      ours: false,
      isOnlyAwaited: false,
      firstSeenAt: now,
      lingerMs: 0,
      lateReads: 0,
    };
    this.traces.set(object.uid, trace);
    if (!this.firstUids.has(refKey(object))) this.firstUids.set(refKey(object), object.uid);
    const owner = this.traces.get(parent?.object.uid ?? "");
    if (owner === undefined || owner.firstSeenAt === now) return trace;
    if (owner.goneAt === undefined && !isTerminating(owner.object)) return trace;
    // A StatefulSet often writes one more revision as it goes. That is no livelock.
    if (owner.lastLateAt !== now && !isKind(object, KIND.revision)) owner.lateReads++;
    for (const late of [owner, trace]) Object.assign(late, { lastLateAt: now, lingerMs: LATE_CHILDREN_MS });
    return trace;
  }

  /** A member that is gone stays in the plan, with its owners, until a scan that began later finds nothing of it. */
  private findTombstones({ world, isScan, startedAt }: Reading, now: number): void {
    const dueAt = ({ goneAt = 0, lingerMs }: Trace): number => goneAt + lingerMs;
    const hasOrphans = ({ object }: Trace): boolean =>
      !sparesChildren(object) &&
      world.ownedBy(object.uid).some((child) => losesAllOwners(world, child, new Set([object.uid])));
    const pending = [...this.unverified].filter(
      (trace) => (isScan ? dueAt(trace) > startedAt : dueAt(trace) > now) || hasOrphans(trace),
    );
    const tombstones = reach(pending, ({ object }) =>
      distinct(object.owners.map(({ uid }) => this.traces.get(uid))).filter((owner) => this.unverified.has(owner)),
    );
    if (isScan) for (const trace of this.unverified) if (!tombstones.has(trace)) this.unverified.delete(trace);
    this.tombstones = [...tombstones];
    const next = pending.map(dueAt).reduce((first, due) => (due >= now ? Math.min(first, due) : first), Infinity);
    this.lingerUntil = next === Infinity ? undefined : next;
  }
}
