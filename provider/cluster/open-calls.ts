/** A request that has begun, and has neither succeeded nor been given up. */
export interface OpenCall {
  readonly action: string;
  readonly begunAt: number;
  /** Why its latest attempt failed. */
  reason?: string;
}

const SLOW_MS = 3000;

/** Lets a caller whose own time runs out before the retries do say what it was waiting for. */
export class OpenCalls {
  private readonly calls = new Set<OpenCall>();

  async during<T>(action: string, work: (open: OpenCall) => Promise<T>): Promise<T> {
    const open = { action, begunAt: performance.now() };
    this.calls.add(open);
    try {
      return await work(open);
    } finally {
      this.calls.delete(open);
    }
  }

  trouble(): string | undefined {
    const calls = [...this.calls];
    const failing = calls.find(({ reason }) => reason !== undefined);
    const worst = failing ?? calls.find(({ begunAt }) => performance.now() - begunAt >= SLOW_MS);
    return worst && `cannot ${worst.action}: ${worst.reason ?? "no answer came in time"}`;
  }
}
