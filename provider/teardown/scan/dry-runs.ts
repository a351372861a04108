import type { Reader } from "../../cluster/cluster";
import { attempt } from "../../cluster/errors/attempt";
import { ClusterError } from "../../cluster/errors/cluster-error";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { isTerminating, type ApiKind, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isAdmissionOver } from "../../relations/admission/admission";
import { isLoadBalancer, LOAD_BALANCER_KINDS } from "../../relations/network/load-balancers";
import { isPlatformsDenial, isPlatformsOwn } from "../../relations/platform";

/** Finds the load balancers and disruption budgets that admission would not let us delete, before anything is deleted. */
export class DryRuns {
  private readonly allowed = new Set<string>();
  private denials = new Map<string, string>();

  constructor(private readonly reader: Reader) {}

  /** A denial can end, so each is asked about again. Returns whether there is any, or was one. */
  async run(world: World): Promise<boolean> {
    const candidates = world
      .all(...Object.values(LOAD_BALANCER_KINDS), KIND.disruptionBudget)
      .filter((one) => isLoadBalancer(one) || isKind(one, KIND.disruptionBudget))
      .filter((one) => !this.allowed.has(one.uid) && !isTerminating(one) && mayBeProtected(world, one));
    const denials = new Map<string, string>();
    await Promise.all(
      candidates.map(async (object) => {
        const answer = await attempt(
          this.reader.tryDelete?.(world.kindOf(object) as ApiKind, object) ?? Promise.resolve(),
        );
        // Any other error, such as a role that may only read, says nothing. The real deletion would report it.
        const isDenied =
          answer instanceof ClusterError && (answer.failure === "denied" || isPlatformsDenial(answer.message));
        if (isDenied) denials.set(object.uid, answer.message);
        else this.allowed.add(object.uid);
      }),
    );
    const matters = denials.size + this.denials.size > 0;
    this.denials = denials;
    return matters;
  }

  withDenial(object: LiveObject): LiveObject {
    const deletionDenial = this.denials.get(object.uid);
    return deletionDenial === undefined ? object : { ...object, deletionDenial };
  }
}

/** A platform may protect its own objects with rules that the API does not show. */
function mayBeProtected(world: World, object: LiveObject): boolean {
  return object.namespace === "kube-system" || isPlatformsOwn(object) || isAdmissionOver(world, object, "DELETE");
}
