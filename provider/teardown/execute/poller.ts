import type { Clock } from "../../cluster/clock";
import type { Reader } from "../../cluster/cluster";
import type { TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import type { NotRead } from "../../objects/coverage";
import type { ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import type { Round } from "../plan/planner";
import type { Reading } from "../plan/tracker";
import { boundRefOf } from "../plan/required-lists";
import { Scanner } from "../scan/scanner";
import { scanScopeOf, startFor, type KindsToPoll, type ScanScope } from "../scan/scope";
import { liveMembers } from "../select/selected-object";
import { kindsToPollOf } from "./awaited";
import { POLLING } from "./timing";
import { Waker } from "./waker";

/** A scan reads all that the plan rests on. A poll reads only what is being waited for. */
export type ReadType = "scan" | "poll";

/** Decides when and what to read: often while things move, and ever less often while they do not. */
export class Poller {
  private readonly scanner: Scanner;
  private readonly waker: Waker;
  /** The last read, until a decision has been made from it. */
  private undecided?: Reading;
  private last?: { round: Round; kindsToPoll: KindsToPoll };
  private pauseMs: number = POLLING.firstPauseMs;
  private readAt = 0;
  private scannedAt = 0;

  constructor(
    reader: Reader,
    private readonly request: TeardownRequest,
    private readonly clock: Clock,
  ) {
    this.scanner = new Scanner(reader, startFor(request.target));
    this.waker = new Waker(reader, (uid) => this.last?.round.tracker.recall(uid), clock);
  }

  /** `rest` completes the last read with what a rule has found missing from it. */
  async read(type: ReadType | "rest"): Promise<Reading> {
    const { scanner, last, undecided } = this;
    const scope = this.scope();
    const isRetry = undecided !== undefined;
    if (type === "rest" && isRetry)
      return (this.undecided = { ...undecided, isRetry, world: await scanner.readRest(scope) });
    const isScan = type !== "poll" || last === undefined;
    this.waker.reset();
    const startedAt = (this.readAt = this.clock.now());
    if (isScan) this.scannedAt = startedAt;
    const world = await (isScan ? scanner.scan(scope) : scanner.refresh(last.kindsToPoll, scope));
    return (this.undecided = { world, isScan, startedAt, isRetry });
  }

  /** Every later read takes in what was missing. */
  widen(missing: NotRead): void {
    this.scanner.widen(missing);
  }

  /** The last World together with the rest of the cluster, where the cause of a failure may lie. */
  readEverything(): Promise<World> {
    this.scanner.widen();
    return this.scanner.readRest(this.scope());
  }

  /** Says what the next poll is for: the plan, and the objects that gates wait for. */
  follow(round: Round, alsoAwaited: readonly ObjectRef[]): void {
    this.last = { round, kindsToPoll: kindsToPollOf(round.plan, alsoAwaited) };
    this.undecided = undefined;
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

  private scope(): ScanScope {
    const round = this.last?.round;
    const members = round?.plan.groups.flatMap(liveMembers).map(({ object }) => object) ?? [];
    // A role that may not list volumes may still be allowed to read one by name.
    const volumes = distinct([...members, ...(round?.tracker.data ?? [])].map(boundRefOf));
    return scanScopeOf(this.request, [...members, ...volumes]);
  }
}
