// The one place in the engine that asks whether a target is a whole cluster.
import type { Target } from "../../contract/request";
import { NO_EXCEPTIONS, type Exceptions } from "./exceptions";
import type { Parts } from "./whole-cluster/fates";
import { ClusterSelection } from "./whole-cluster/whole-cluster";

/** Every way in which a target differs from the usual rules. */
interface TargetExceptions {
  /** Whether its guard answers for every object of one cluster, and for no other cluster. */
  coversCluster?: boolean;
  /** Whether a scan finds out by dry runs what admission protects. That needs the whole cluster read. */
  triesDeletions?: boolean;
  /** Set if the run blocks creation and releases GitOps parents. The block carries the stack's name. */
  block?: { stackName?: string };
  /** The exceptions that depend on what one read shows. */
  on(parts: Parts): Exceptions;
}

export function exceptionsFor({ wholeCluster }: Target): TargetExceptions {
  if (wholeCluster === undefined) return { on: () => NO_EXCEPTIONS };
  return {
    coversCluster: true,
    triesDeletions: true,
    block: wholeCluster,
    on: (parts) => new ClusterSelection(parts, wholeCluster),
  };
}
