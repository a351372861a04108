import pLimit from "p-limit";
import { attempt } from "../../cluster/attempt";
import type { Writer, WriteResult } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/cluster-error";
import { cached } from "../../objects/collections";
import type { ApiKind, LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import type { Write } from "./move";

interface Tries {
  count: number;
  conflicts: number;
  lastAt: number;
  failure?: { error: ClusterError; since: number; graceMs: number };
}

const CONCURRENCY = 32;
/** After this many tries of one write, the next waits for `RETRY_MS`. */
const QUICK_TRIES = 4;
const RETRY_MS = 2000;
/** A root whose status never rests is deleted by its UID alone after this many conflicts. */
const MOST_CONFLICTS = 2;

/** For how long a failing write is tried again before its branch fails. */
function graceMs({ step }: Write, { failure }: ClusterError): number {
  // The collector has its own rights, and finishes what we may not.
  if (step === "finish-foreground" || (step === "delete-child" && failure === "forbidden")) return Infinity;
  if (failure === "denied" || failure === "forbidden") return step === "delete-child" ? 5000 : 0;
  return failure === "failed" ? 60_000 : 15_000;
}

/** Sends moves, and keeps count of those that do not succeed. */
export class Deleter {
  private readonly tries = new Map<string, Map<Write["step"], Tries>>();
  private readonly limit = pLimit(CONCURRENCY);

  constructor(
    private readonly writer: Writer,
    private readonly onAccepted: (write: Write) => void,
  ) {}

  isDue(world: World, write: Write, now: number): boolean {
    const { object } = write.member;
    if (world.listFailureAt(object) !== undefined) return false;
    const tries = this.tries.get(object.uid)?.get(write.step);
    if (tries === undefined) return true;
    const { count, lastAt, failure } = tries;
    if (failure === undefined) return count < QUICK_TRIES || now - lastAt >= RETRY_MS;
    const isFinal = failure.error.failure === "denied" || failure.error.failure === "forbidden";
    return !isFinal && lastAt - failure.since < failure.graceMs && now - lastAt >= RETRY_MS;
  }

  /** Starts no further write once `stop` has fired. */
  async send(world: World, writes: readonly Write[], stop: AbortSignal): Promise<void> {
    const failed = new AbortController();
    const sendOne = async (write: Write): Promise<void> => {
      if (stop.aborted || failed.signal.aborted) return;
      await this.sendOne(world.kindOf(write.member.object) as ApiKind, write).catch((error) => failed.abort(error));
    };
    await Promise.all(writes.map((write) => this.limit(sendOne, write)));
    failed.signal.throwIfAborted();
  }

  /** The error that keeps the object from going, if one of ours does. */
  failureOf({ uid }: LiveObject): ClusterError | undefined {
    return this.failures(uid)[0]?.error;
  }

  hasFailedForGood({ uid }: LiveObject, now: number): boolean {
    return this.failures(uid).some(({ since, graceMs }) => now - since >= graceMs);
  }

  private failures(uid: string): NonNullable<Tries["failure"]>[] {
    const all = [...(this.tries.get(uid)?.values() ?? [])];
    return all.flatMap(({ failure }) => (failure === undefined || failure.graceMs === Infinity ? [] : [failure]));
  }

  /** A delete that failed matters no more once someone else has done it. */
  forgetDeleteOf({ uid }: LiveObject): void {
    for (const [step, tries] of this.tries.get(uid) ?? []) {
      if (step === "delete" || step === "delete-child") tries.failure = undefined;
    }
  }

  private async sendOne(kind: ApiKind, write: Write): Promise<void> {
    const steps = cached(this.tries, write.member.object.uid, () => new Map<Write["step"], Tries>());
    const tries = cached(steps, write.step, (): Tries => ({ count: 0, conflicts: 0, lastAt: 0 }));
    const result = await attempt(this.write(kind, write, tries));
    tries.count++;
    tries.lastAt = performance.now();
    if (result instanceof ClusterError) {
      tries.failure = { error: result, since: tries.failure?.since ?? tries.lastAt, graceMs: graceMs(write, result) };
      return;
    }
    tries.failure = undefined;
    if (result === "conflict") tries.conflicts++;
    if (result === "accepted") this.onAccepted(write);
  }

  private write(kind: ApiKind, write: Write, { conflicts }: Tries): Promise<WriteResult> {
    const { object } = write.member;
    if (write.step === "release") return this.writer.removeFinalizer(kind, object, write.finalizer);
    // The verdict rests on the object as it was read: its owners, markers and finalizers.
    const ifUnchanged = write.step !== "delete" || conflicts < MOST_CONFLICTS;
    return this.writer.delete(kind, object, { policy: write.policy, ifUnchanged });
  }
}
