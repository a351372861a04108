import { backOff } from "./backoff";
import type { Clock } from "./clock";
import { ClusterError, type Failure } from "./errors/cluster-error";
import type { Reply } from "./http-client";
import { judgeError, statusText } from "./errors/status-errors";

/** A server that answers but never says that it is ready is used all the same after this long. */
const STARTUP_MS = 15_000;

/**
 * Tells a server that is down from one request that fails, and delays requests during an outage. A restarted
 * server listens before it is ready, and meanwhile denies what RBAC allows and leaves kinds out of discovery.
 */
export class Health {
  private checking?: Promise<boolean>;
  private unreadySince?: number;

  constructor(
    private readonly server: string,
    private readonly askReadiness: () => Promise<Reply>,
    private readonly patienceMs: number,
    private readonly signal: AbortSignal,
    private readonly clock: Clock,
  ) {}

  /** The check in progress, if any. */
  get pending(): Promise<unknown> | undefined {
    return this.checking;
  }

  /** Waits until the server is up, and tells whether it was down. The time limit counts from `since`. */
  whenUp(since: number): Promise<boolean> {
    return (this.checking ??= this.poll(since).finally(() => (this.checking = undefined)));
  }

  private async poll(since: number): Promise<boolean> {
    for (let attempt = 1; ; attempt++) {
      const state = await this.probe();
      if (state === "up") return attempt > 1;
      if (this.clock.now() - since >= this.patienceMs) {
        if (state === "starting") return false;
        const seconds = Math.round((this.clock.now() - since) / 1000);
        throw new ClusterError(state.failure, `cannot reach ${this.server}: ${state.down} (tried for ${seconds}s)`);
      }
      await backOff(this.clock, attempt, this.signal);
    }
  }

  private async probe(): Promise<"up" | "starting" | { down: string; failure: Failure }> {
    let down: string;
    let failure: Failure = "unreachable";
    try {
      const { status } = await this.askReadiness();
      if (status === 200) this.unreadySince = undefined;
      if (status === 500 || status === 403) {
        this.unreadySince ??= this.clock.now();
        return this.clock.now() - this.unreadySince < STARTUP_MS ? "starting" : "up";
      }
      if (status < 500) return "up";
      down = `it answers ${statusText(status)}`;
    } catch (error) {
      if (error instanceof ClusterError || this.signal.aborted) throw error;
      const attemptFailure = judgeError(error);
      if (!attemptFailure.retry)
        throw new ClusterError(attemptFailure.failure, `cannot reach ${this.server}: ${attemptFailure.reason}`);
      down = attemptFailure.reason;
      if (attemptFailure.failure === "untrusted") failure = "untrusted";
    }
    this.unreadySince = undefined;
    return { down, failure };
  }
}
