import { isDeepStrictEqual } from "node:util";
import type { Clock } from "../../cluster/clock";
import type { Reader } from "../../cluster/cluster";
import { isTerminating, kindKey, type LiveObject } from "../../objects/object";
import type { WatchPoint } from "../scan/scope";
import { POLLING } from "./timing";

interface Watch {
  closer: AbortController;
  /** When it may be opened again. Absent while it is open. */
  reopenAt?: number;
}

/** Ends a pause early when a watch shows that a member has moved. Nothing is decided from a watch. */
export class Waker {
  private readonly watches = new Map<string, Watch>();
  private woken = new AbortController();

  constructor(
    private readonly reader: Reader,
    private readonly recall: (uid: string) => LiveObject | undefined,
    private readonly clock: Clock,
  ) {}

  /** Called before a read, which will show all that has happened so far. */
  reset(): void {
    if (this.woken.signal.aborted) this.woken = new AbortController();
  }

  async pause(points: readonly WatchPoint[], ms: number, stop: AbortSignal): Promise<void> {
    const wanted = new Map(points.map((point) => [`${kindKey(point.kind)}/${point.namespace ?? ""}`, point]));
    for (const [key, { closer, reopenAt }] of this.watches) {
      if (wanted.has(key) || reopenAt !== undefined) continue;
      closer.abort();
      this.watches.delete(key);
    }
    for (const [key, point] of wanted) {
      const watch = this.watches.get(key);
      if (watch === undefined || (watch.reopenAt ?? Infinity) <= this.clock.now()) this.open(key, point);
    }
    const signal = AbortSignal.any([stop, this.woken.signal]);
    await this.clock.sleep(ms, signal);
  }

  close(): void {
    for (const { closer } of this.watches.values()) closer.abort();
  }

  private open(key: string, { kind, namespace, resourceVersion }: WatchPoint): void {
    const watch: Watch = { closer: new AbortController() };
    const openedAt = this.clock.now();
    const onChange = (object: LiveObject, isGone: boolean): void => {
      if (this.matters(object, isGone)) this.woken.abort();
    };
    this.watches.set(key, watch);
    void this.reader.watch(kind, { namespace, resourceVersion, signal: watch.closer.signal, onChange }).then((end) => {
      watch.reopenAt = end === "denied" ? Infinity : openedAt + POLLING.reopenWatchMs;
    });
  }

  /** A status that keeps changing must not keep us reading. */
  private matters(object: LiveObject, isGone: boolean): boolean {
    const known = this.recall(object.uid);
    if (known === undefined) return object.owners.some(({ uid }) => this.recall(uid) !== undefined);
    const stateOf = (one: LiveObject): unknown => [isTerminating(one), one.finalizers, one.owners];
    return isGone || !isDeepStrictEqual(stateOf(known), stateOf(object));
  }
}
