import { LONGEST_TIMER_MS } from "../cluster/clock";
import { type Cluster, ClusterError } from "../cluster/index";

/** A very short timeout still leaves time to connect, so that the run can say what it waits for. */
const SHORTEST_SECONDS = 5;

/** Limits the reads that come before a teardown to `--timeout`. The teardown keeps its own deadline. */
export async function withinTimeout<T>(work: Promise<T>, cluster: Cluster, seconds: number | undefined): Promise<T> {
  if (seconds === undefined) return work;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const giveUp = (): void => {
      const trouble = cluster.trouble() ?? "the target has not been read yet";
      reject(
        new ClusterError("unreachable", `--timeout ran out while connecting to ${cluster.reader.server}: ${trouble}`),
      );
    };
    timer = setTimeout(giveUp, Math.min(Math.max(seconds, SHORTEST_SECONDS) * 1000, LONGEST_TIMER_MS));
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}
