import type { Cluster } from "../../cluster/cluster";
import type { TeardownEvent } from "../events";

/** An open connection to the right cluster, and who listens to what is done there. */
export interface Session {
  cluster: Cluster;
  onEvent: (event: TeardownEvent) => void;
  /** What an apply is waiting for. */
  onStatus: (text: string) => void;
  checkCluster?: () => Promise<void>;
}

/** An apply or a change of ownership that did not succeed. The message is fit to show. */
export class ApplyError extends Error {
  override readonly name = "ApplyError";
}

const MAX_LISTED = 10;

/** The first few lines, and how many more there are. */
export function abridge(lines: readonly string[]): string[] {
  const more = lines.length - MAX_LISTED;
  return more > 0 ? [...lines.slice(0, MAX_LISTED), `and ${more} more`] : [...lines];
}
