import type { Reader, Writer, WriteResult } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import type { Notice } from "../../../contract/notices";
import { findingAbout } from "../../../contract/verdict";
import { isTerminating, nameOf, refKey, type ApiKind, type LiveObject } from "../../../objects/object";
import { prunableBy, pruningFinalizersOf } from "../../../relations/gitops/gitops";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { isEmpty } from "../awaited";
import type { Deleter } from "../deleter";
import type { Gate, Delay } from "./gate";

/** After this many tries, whatever made the parent is evidently putting its finalizer back. */
const QUICK_TRIES = 3;
const MOST_TRIES = 8;

/** Once a whole cluster is drained, removes the pruning finalizers that would block the destroy that comes next. */
export class ReleasingParents implements Gate {
  private readonly tries = new Map<string, { count: number; error?: ClusterError }>();

  constructor(
    private readonly reader: Reader,
    private readonly deleter: Deleter,
    private readonly warn: (notice: Notice) => void,
  ) {}

  /** How many parents it has changed. */
  get written(): number {
    return [...this.tries.values()].filter(({ error }) => error === undefined).length;
  }

  check({ plan, isScan }: Round, now: number): Delay {
    const parents = isEmpty(plan) ? plan.exceptions.parentsToRelease() : [];
    if (parents.length === 0) return {};
    const findings = parents.flatMap((parent) => {
      const { count = 0, error } = this.tries.get(refKey(parent)) ?? {};
      if (count < MOST_TRIES && error?.failure !== "forbidden") return [];
      const advice = [{ text: `Delete ${nameOf(parent)} yourself, or remove its finalizer. Then retry.` }];
      const code = error?.failure === "forbidden" ? "access-denied" : "request-failed";
      const cause = error?.message ?? "Its finalizer keeps being put back";
      return findingAbout([parent], "would block the cluster's destroy", { code, cause, advice });
    });
    if (findings.length > 0) return { delaysEnd: true, ...(isScan && { end: { result: "blocked", findings } }) };
    const write = async (): Promise<void> => void (await Promise.all(parents.map((one) => this.release(plan, one))));
    return {
      delaysEnd: true,
      until: now,
      awaited: { objects: parents, reason: "its finalizer is being removed" },
      write,
    };
  }

  private async release({ world, exceptions, left, ignored }: Plan, parent: LiveObject): Promise<void> {
    const kind = world.kindOf(parent) as ApiKind;
    const count = this.tries.get(refKey(parent))?.count ?? 0;
    const [finalizer = ""] = pruningFinalizersOf(world, parent);
    const isToGo = exceptions.goesWithStack(parent) && !isTerminating(parent);
    // A terminating parent can get no new finalizer, but its controller may begin to prune.
    const mayPrune = left.length + ignored === 0 || prunableBy(world, parent).length === 0;
    const goesFirst = isToGo && count >= QUICK_TRIES && mayPrune;
    const send = async (writer: Writer): Promise<WriteResult> => {
      if (goesFirst) return writer.delete(kind, parent, { policy: "Background" });
      const result = await writer.removeFinalizer(kind, parent, finalizer);
      if (result !== "accepted") return result;
      this.warn({
        code: "parent-released",
        text: `Removed finalizer ${finalizer} from ${nameOf(parent)}, so that the cluster's destroy can finish. It prunes nothing when it is deleted.`,
      });
      // A running controller would put the finalizer back before Pulumi gets to the parent.
      const live = isToGo ? await this.reader.get(kind, parent) : undefined;
      if (live?.uid !== parent.uid || pruningFinalizersOf(world, live).length > 0) return result;
      return writer.delete(kind, live, { policy: "Background", ifUnchanged: true });
    };
    const answer = await this.deleter.sendFor(parent, send);
    this.tries.set(refKey(parent), { count: count + 1, error: answer instanceof ClusterError ? answer : undefined });
  }
}
