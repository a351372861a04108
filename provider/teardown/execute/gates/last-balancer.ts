import { append, distinct } from "../../../objects/collections";
import { isTerminating, type LiveObject } from "../../../objects/object";
import { domainOf } from "../../../relations/controllers/domains";
import { controllerFinalizers } from "../../../relations/finalizers";
import { isLoadBalancer, LOAD_BALANCER_KINDS } from "../../../relations/network/load-balancers";
import type { Round } from "../../plan/planner";
import { liveMembers, type DeletionGroup } from "../../select/selected-object";
import type { Deleter } from "../deleter";
import { failureOf } from "../retries";
import { startFilter } from "../writes";
import type { Gate, Delay } from "./gate";

/** Kubernetes' own service controller hands the cloud one Service, and does not look at the finalizers of others. */
const SERVICE_CLEANUP = "service.kubernetes.io/load-balancer-cleanup";

/**
 * Deletes a controller's last load balancer only once its others are gone. A controller removes what its balancers
 * share, such as a security group, when it finalizes one and sees no other. Two that go together each see the other.
 */
export class LastBalancer implements Gate {
  constructor(private readonly deleter: Deleter) {}

  check({ plan }: Round): Delay {
    const { world, groups, depths } = plan;
    const mayStart = startFilter(plan);
    const groupOf = new Map<LiveObject, DeletionGroup>();
    for (const group of groups) {
      if ((depths.get(group) !== 0 || !mayStart(group)) && group.action !== "wait") continue;
      for (const { object, role } of liveMembers(group)) {
        // A balancer that was generated for another begins to go only after that one.
        const isDueLater = role === "reclaimed" && !isTerminating(object);
        if (projectsOf(object).length > 0 && !isDueLater) groupOf.set(object, group);
      }
    }
    if (groupOf.size < 2) return {};

    const byProject = new Map<string, LiveObject[]>();
    for (const balancer of world.all(...Object.values(LOAD_BALANCER_KINDS)))
      for (const project of projectsOf(balancer)) append(byProject, project, balancer);
    const willGo = (one: LiveObject): boolean => groupOf.has(one) && !failureOf(this.deleter.history, one);
    const objects = [...byProject.values()].flatMap((balancers) => {
      // While another balancer stays, or is due later, none of these is the last.
      if (!balancers.every((one) => isTerminating(one) || willGo(one))) return [];
      const last = balancers.findLast((one) => groupOf.get(one)?.action === "delete");
      return last && balancers.some((one) => willGo(one) && groupOf.get(one) !== groupOf.get(last)) ? last : [];
    });
    const reason = "it goes after its controller's other load balancers";
    return { groups: new Set(distinct(objects.map((one) => groupOf.get(one)))), awaited: { objects, reason } };
  }
}

/** One controller may use several finalizers, such as one for Services and one for Ingresses, all under one domain. */
function projectsOf(object: LiveObject): string[] {
  const finalizers = isLoadBalancer(object) ? controllerFinalizers(object) : [];
  return distinct(finalizers.filter((finalizer) => finalizer !== SERVICE_CLEANUP).map(domainOf));
}
