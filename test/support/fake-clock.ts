import type { Clock } from "../../provider/cluster/clock";

/** A clock that jumps to the next timer whenever the code under test has nothing else to do. */
export class FakeClock implements Clock {
  private time = 0;
  private timers: { at: number; wake: () => void }[] = [];
  private isAdvancing = false;

  now(): number {
    return this.time;
  }

  sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const wake = () => {
        this.timers = this.timers.filter((other) => other !== timer);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const timer = { at: this.time + Math.max(0, Math.ceil(ms)), wake };
      this.timers.push(timer);
      signal?.addEventListener("abort", wake);
      this.advanceSoon();
    });
  }

  /** Runs the action after that many seconds. */
  after(seconds: number, action: () => unknown): void {
    void this.sleep(seconds * 1000).then(action);
  }

  private advanceSoon(): void {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    setImmediate(() => {
      this.isAdvancing = false;
      if (this.timers.length === 0) return;
      this.time = Math.min(...this.timers.map(({ at }) => at));
      for (const { wake } of this.timers.filter(({ at }) => at === this.time)) wake();
      this.advanceSoon();
    });
  }
}
