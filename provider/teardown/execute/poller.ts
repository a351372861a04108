import type { Reader } from "../../cluster/cluster";
import type { TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import type { ObjectRef } from "../../objects/object";
import type { Round } from "../plan/planner";
import type { Reading } from "../plan/tracker";
import { boundRefOf } from "../plan/unread";
import type { KindsToPoll, Scanner } from "../scan/scanner";
import { scanScopeOf } from "../scan/scope";
import { liveMembers } from "../select/selected-object";
import { kindsToPollOf } from "./awaited";
import { POLLING, type Clock } from "./timing";
import { Waker } from "./waker";

/** A scan lists every kind. A poll lists only the kinds that are being waited for. */
export type ReadType = "scan" | "poll";

/** Decides when and what to read: often while things move, and ever less often while they do not. */
export class Poller {
  private readonly waker: Waker;
  private last?: { round: Round; kindsToPoll: KindsToPoll };
  private pauseMs: number = POLLING.firstPauseMs;
  private readAt = 0;
  private scannedAt = 0;

  constructor(
    private readonly scanner: Scanner,
    reader: Reader,
    private readonly request: TeardownRequest,
    private readonly clock: Clock,
  ) {
    this.waker = new Waker(reader, (uid) => this.last?.round.tracker.recall(uid), clock);
  }

  async read(type: ReadType): Promise<Reading> {
    const { scanner, last } = this;
    const members = last?.round.plan.groups.flatMap(liveMembers).map(({ object }) => object) ?? [];
    // A role that may not list volumes may still be allowed to read one by name.
    const volumes = distinct([...members, ...(last?.round.tracker.data ?? [])].map(boundRefOf));
    const scope = scanScopeOf(this.request, [...members, ...volumes]);
    const isScan = type === "scan" || last === undefined;
    this.waker.reset();
    const startedAt = (this.readAt = this.clock.now());
    if (isScan) this.scannedAt = startedAt;
    return {
      world: await (isScan ? scanner.scan(scope) : scanner.refresh(last.kindsToPoll, scope)),
      isScan,
      startedAt,
    };
  }

  /** Says what the next poll is for: the plan, and the objects that gates wait for. */
  follow(round: Round, alsoAwaited: readonly ObjectRef[]): void {
    this.last = { round, kindsToPoll: kindsToPollOf(round.plan, alsoAwaited) };
    if (round.gone.length > 0) this.quicken();
  }

  quicken(): void {
    this.pauseMs = POLLING.firstPauseMs;
  }

  /** Pauses, but not past any of those times. Returns what to read next. */
  async wait(until: readonly number[], stop: AbortSignal): Promise<ReadType> {
    const { scanner, clock, readAt, last } = this;
    if (last === undefined) return "scan";
    const { kindsToPoll, round } = last;
    const due = until.filter((time) => time > readAt).map((time) => time - clock.now());
    const ms = Math.min(this.pauseMs, ...due);
    const longest = Math.max(POLLING.longestPauseMs, scanner.costOf(kindsToPoll) * POLLING.pausePerRequestMs);
    this.pauseMs = Math.min(this.pauseMs * 1.5, longest);
    await this.waker.pause(scanner.watchPoints(kindsToPoll), ms, stop);
    await clock.sleep(readAt + POLLING.leastGapMs - clock.now());
    // What is awaited may depend on a kind that is not polled.
    const isStale = clock.now() - this.scannedAt > round.plan.world.kinds.length * POLLING.rescanPerKindMs;
    const hasNothingToPoll = kindsToPoll.size === 0 && due.length === 0;
    return isStale || hasNothingToPoll || round.plan.blockingListFailures.length > 0 ? "scan" : "poll";
  }

  close(): void {
    this.waker.close();
  }
}
