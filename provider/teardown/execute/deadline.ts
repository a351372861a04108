import { LONGEST_TIMER_MS, type Clock } from "../../cluster/clock";
import { ClusterError } from "../../cluster/errors/cluster-error";
import type { EvidenceSource } from "../diagnose/evidence";
import { PATIENCE } from "./timing";

/** A teardown's deadline, which is kept even if the cluster stops answering. */
export class Deadline {
  /** Fires when no further write may start. */
  readonly stop: AbortSignal;
  private readonly over: AbortSignal;
  private readonly closed = new AbortController();

  constructor(
    timeoutSeconds: number,
    private readonly clock: Clock,
    private readonly signal: AbortSignal = new AbortController().signal,
  ) {
    const ms = Math.min(timeoutSeconds * 1000, LONGEST_TIMER_MS - PATIENCE.overtimeMs);
    this.stop = AbortSignal.any([signal, this.after(ms)]);
    this.over = AbortSignal.any([signal, this.after(ms + PATIENCE.overtimeMs)]);
  }

  get interrupted(): boolean {
    return this.signal.aborted;
  }

  /** The work's result, or undefined once overtime is spent or the caller has interrupted. */
  within<Result>(work: Promise<Result>): Promise<Result | undefined> {
    return until(this.over, work);
  }

  /** The same, but the work gets a short time even if overtime is spent. */
  async withGrace<Result>(work: Promise<Result>): Promise<Result | undefined> {
    const late = AbortSignal.any([this.signal, this.after(PATIENCE.overtimeMs)]);
    return (await this.within(work)) ?? until(late, work);
  }

  /** Ends work that `within` has given up on. */
  throwIfOver(): void {
    this.over.throwIfAborted();
  }

  /** A reader whose `get` and `list` fail once a short time has passed. */
  hurried(reader: EvidenceSource): EvidenceSource {
    const late = this.after(PATIENCE.overtimeMs);
    const inTime = async <Answer>(request: Promise<Answer>): Promise<Answer> => {
      const settled = await until(
        late,
        request.then((answer) => ({ answer })),
      );
      if (settled === undefined) throw new ClusterError("failed", "no answer came in time");
      return settled.answer;
    };
    return {
      now: () => reader.now(),
      get: (...args) => inTime(reader.get(...args)),
      list: (...args) => inTime(reader.list(...args)),
    };
  }

  close(): void {
    this.closed.abort();
  }

  private after(ms: number): AbortSignal {
    const controller = new AbortController();
    void this.clock.sleep(ms, this.closed.signal).then(() => controller.abort());
    return controller.signal;
  }
}

function until<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
