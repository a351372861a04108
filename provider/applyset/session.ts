import type { Cluster } from "../cluster/cluster";
import type { Outcome } from "../contract/events";
import type { PinnedRef, Target } from "../contract/request";
import { capped } from "../objects/text";

/** An open connection to the right cluster, and who listens to what is done there. */
export interface Session {
  cluster: Cluster;
  /** `status` says what an apply is waiting for. */
  log: Record<"status" | "info" | "warn", (text: string) => void>;
  /** Runs the engine under the component's policy. Anything short of done is thrown, after `onFinished` has seen it. */
  tearDown: (
    target: Target,
    onFinished?: (outcome: Outcome) => void,
    leftovers?: readonly PinnedRef[],
  ) => Promise<Outcome>;
}

/** An apply or a change of ownership that did not succeed. The message is fit to show. */
export class ApplyError extends Error {
  override readonly name: string = "ApplyError";
}

/** The set may delete nothing on this occasion. Whoever catches this adds the reason. */
export class DeletionRefusedError extends Error {
  override readonly name = "DeletionRefusedError";

  constructor(objects: readonly string[]) {
    super(listing("Refused to delete:", objects));
  }
}

export function listing(heading: string, lines: readonly string[]): string {
  return [heading, ...capped(lines)].join("\n  ");
}
