import { type Cluster, ClusterError } from "../cluster/index";
import { within } from "../cluster/polling";

/** A very short timeout still leaves time to connect, so that the run can say what it waits for. */
const SHORTEST_SECONDS = 5;

/** Limits the reads that come before a teardown to `--timeout`. The teardown keeps its own deadline. */
export async function withinTimeout<T extends object>(
  work: Promise<T>,
  cluster: Cluster,
  seconds: number | undefined,
): Promise<T> {
  if (seconds === undefined) return work;
  const result = await within(Math.max(seconds, SHORTEST_SECONDS) * 1000, work);
  if (result) return result;
  const trouble = cluster.trouble() ?? "the target has not been read yet";
  throw new ClusterError("unreachable", `--timeout ran out while connecting to ${cluster.reader.server}: ${trouble}`);
}
