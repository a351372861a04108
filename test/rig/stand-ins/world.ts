import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, type Api, type KubeObject } from "../api";
import type { Workload } from "./controller";
import type { Ledger } from "./ledger";
import { Mirror, NotSynced } from "./mirror";
import type { NodePlugin } from "./node-plugin";
import type { Behaviour } from "../manifests/workloads";

/**
 * What the stand-ins share. After every change, and a few times a second, each takes a synchronous look at the mirror
 * and starts whatever work is due.
 */
export class World {
  readonly mirror: Mirror;
  readonly drivers = new Map<string, NodePlugin>();
  /** Each says what the containers of the pods that it knows do. */
  readonly containers: ((pod: KubeObject) => Behaviour | undefined)[] = [];
  readonly deadNodes = new Set<string>();
  crashing: Workload[] = [];
  private readonly reconcilers: (() => void)[] = [];
  private readonly busy = new Set<string>();
  private timers = new Map<string, number>();
  private previousTimers = new Map<string, number>();
  private readonly ticker = setInterval(() => this.wake(), 250);
  private waking = false;
  private stopped = false;

  constructor(
    readonly api: Api,
    readonly ledger: Ledger,
  ) {
    this.mirror = new Mirror(api, () => this.wake());
  }

  add(reconcile: () => void): void {
    this.reconcilers.push(reconcile);
    this.wake();
  }

  /** Whether every look for this long has asked with this key. A look that does not ask resets the clock. */
  elapsed(key: string, ms: number): boolean {
    const since = this.timers.get(key) ?? this.previousTimers.get(key);
    if (since === undefined && ms > 0 && ms < 60_000) setTimeout(() => this.wake(), ms).unref();
    this.timers.set(key, since ?? Date.now());
    return Date.now() - (since ?? Date.now()) >= ms;
  }

  /** Starts the job unless one with this key is under way. After a failure, a later look starts it again. */
  work(key: string, job: () => Promise<unknown>): void {
    if (this.busy.has(key)) return;
    this.busy.add(key);
    const pauseMs = job().then(
      () => 20, // lets the mirror see the write
      (error) => {
        if (process.env.RIG_DEBUG) console.error(`stand-in: ${key}: ${error}`);
        return error instanceof ApiError && error.status === 409 ? 20 : 500;
      },
    );
    void pauseMs.then(sleep).then(() => {
      this.busy.delete(key);
      this.wake();
    });
  }

  /** Runs a read of the mirror, giving `undefined` if it is too early to tell. */
  look<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (error instanceof NotSynced) return undefined;
      throw error;
    }
  }

  stop(): void {
    this.stopped = true;
    clearInterval(this.ticker);
  }

  private wake(): void {
    if (this.waking) return;
    this.waking = true;
    setTimeout(() => {
      this.waking = false;
      if (this.stopped) return;
      [this.previousTimers, this.timers] = [this.timers, new Map()];
      for (const reconcile of this.reconcilers) this.look(reconcile);
    }, 15);
  }
}
