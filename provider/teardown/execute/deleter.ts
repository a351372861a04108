import pLimit from "p-limit";
import type { Clock } from "../../cluster/clock";
import { attempt } from "../../cluster/errors/attempt";
import type { Writer, WriteResult } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/errors/cluster-error";
import { cached } from "../../objects/collections";
import { refKey, type ApiKind, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { BEING_DELETED } from "../../relations/storage/reclaim";
import type { Tries, WriteHistory } from "./retries";
import type { Write } from "./write";

const CONCURRENCY = 32;
/** A root whose status keeps changing is deleted by its UID alone after this many conflicts. */
const MOST_CONFLICTS = 2;

/** Sends all of a teardown's writes, and keeps the history of their results. */
export class Deleter {
  private readonly tries = new Map<string, Map<Write["step"], Tries>>();
  private readonly written = new Set<string>();
  private readonly changed = new Set<string>();
  private readonly limit = pLimit(CONCURRENCY);

  constructor(
    private readonly writer: Writer,
    private readonly clock: Clock,
    readonly stop: AbortSignal,
  ) {}

  get history(): WriteHistory {
    return this.tries;
  }

  /** The UIDs of the objects that `send` has changed, or may have changed because an answer never came. */
  get touched(): ReadonlySet<string> {
    return this.written;
  }

  /** Returns the writes that were accepted, and the error if the connection failed. Starts none once `stop` has fired. */
  async send(world: World, writes: readonly Write[]): Promise<{ accepted: Write[]; error?: Error }> {
    const sent: { accepted: Write[]; error?: Error } = { accepted: [] };
    const sendOne = async (write: Write): Promise<void> => {
      if (this.stop.aborted || sent.error !== undefined) return;
      try {
        if (await this.sendOne(world.kindOf(write.member.object) as ApiKind, write)) sent.accepted.push(write);
      } catch (error) {
        sent.error ??= error as Error;
      }
    };
    await Promise.all(writes.map((write) => this.limit(sendOne, write)));
    return sent;
  }

  /** Sends a write that is not one of the plan's, such as that of a hook. */
  sendFor<Answer>(ref: ObjectRef, write: (writer: Writer) => Promise<Answer>): Promise<Answer | ClusterError> {
    return this.limit(() => recorded(this.changed, refKey(ref), write(this.writer)));
  }

  /** Whether `sendFor` has changed an object of this name, or may have. */
  hasChanged(ref: ObjectRef): boolean {
    return this.changed.has(refKey(ref));
  }

  private async sendOne(kind: ApiKind, write: Write): Promise<boolean> {
    const { uid } = write.member.object;
    const steps = cached(this.tries, uid, () => new Map<Write["step"], Tries>());
    const tries = cached(steps, write.step, (): Tries => ({ count: 0, conflicts: 0, lastAt: 0 }));
    const result = await recorded(this.written, uid, this.write(kind, write, tries));
    tries.count++;
    tries.lastAt = this.clock.now();
    tries.failure =
      result instanceof ClusterError ? { error: result, since: tries.failure?.since ?? tries.lastAt } : undefined;
    if (result === "conflict") tries.conflicts++;
    return result === "accepted";
  }

  private write(kind: ApiKind, write: Write, { conflicts }: Tries): Promise<WriteResult> {
    const { object } = write.member;
    if (write.step === "release") return this.writer.removeFinalizer(kind, object, write.finalizer);
    if (write.step === "mark-content")
      return this.writer.relabel(kind, object, { annotations: { [BEING_DELETED]: "yes" } }, "k8s-teardown");
    // An owner with no child and no other finalizer left can take nothing along, so its UID is enough. With a
    // resourceVersion, the API server answers 409 to the DELETE that drops the last finalizer, and it costs two.
    const isLastStep =
      write.step === "finish-foreground" && write.member.children.length === 0 && object.finalizers.length === 1;
    // Any other decision rests on the object as it was read: its owners, keep markers and finalizers.
    const ifUnchanged = write.step === "delete" ? conflicts < MOST_CONFLICTS : !isLastStep;
    return this.writer.delete(kind, object, { policy: write.policy, ifUnchanged });
  }
}

/** The answer to a write. Adds `key` to `changed`, unless the answer shows that the write had no effect. */
async function recorded<Answer>(
  changed: Set<string>,
  key: string,
  write: Promise<Answer>,
): Promise<Answer | ClusterError> {
  const wasChanged = changed.has(key);
  changed.add(key);
  const answer = await attempt(write);
  // A server error leaves open whether the write was applied. Any other answer but success says that it was not.
  const hadNoEffect = answer instanceof ClusterError ? answer.failure !== "failed" : answer === "conflict";
  if (hadNoEffect && !wasChanged) changed.delete(key);
  return answer;
}
