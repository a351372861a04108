import { setTimeout as sleep } from "node:timers/promises";
import type { Plan } from "../plan/plan";
import type { Scanner } from "../scan/scanner";
import { kindsToPollOf } from "./awaited";
import type { Waker } from "./waker";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** Watch events that come in a burst are read together. */
const READ_GAP_MS = 50;
// Together these two keep a long wait under two requests a second, however many a read takes.
const PAUSE_FOR_A_REQUEST_MS = 700;
const RESCAN_FOR_A_KIND_MS = 2000;

/** Spaces the reads of a wait: closely while things move, and ever further apart while they do not. */
export class Poller {
  private pauseMs = FIRST_PAUSE_MS;
  private readAt = 0;
  private scannedAt = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly waker: Waker,
    private readonly stop: AbortSignal,
  ) {}

  /** Returns the time at which the read starts. */
  beforeRead(isScan: boolean): number {
    this.waker.reset();
    this.readAt = performance.now();
    if (isScan) this.scannedAt = this.readAt;
    return this.readAt;
  }

  quicken(): void {
    this.pauseMs = FIRST_PAUSE_MS;
  }

  /** Waits, but not past any of the alarms. Returns whether the next read should be a scan. */
  async pause(plan: Plan, alarms: readonly number[]): Promise<boolean> {
    const { scanner, readAt } = this;
    const kindsToPoll = kindsToPollOf(plan);
    const due = alarms.filter((time) => time > readAt).map((time) => time - performance.now());
    const ms = Math.min(this.pauseMs, ...due);
    const longest = Math.max(LONGEST_PAUSE_MS, scanner.costOf(kindsToPoll) * PAUSE_FOR_A_REQUEST_MS);
    this.pauseMs = Math.min(this.pauseMs * 1.5, longest);
    await this.waker.pause(scanner.watchPoints(kindsToPoll), ms, this.stop);
    await sleep(Math.max(0, readAt + READ_GAP_MS - performance.now()));
    // What the front waits for may depend on a kind outside it.
    const isStale = performance.now() - this.scannedAt > plan.world.kinds.length * RESCAN_FOR_A_KIND_MS;
    return isStale || plan.blockingListFailures.length > 0 || (kindsToPoll.size === 0 && due.length === 0);
  }
}
