import { kubectlOn, type Verdict } from "../../contract/verdict";
import { bodyOf } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf, qualifiedName, resourceName, type ApiKind, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import type { World } from "../../objects/world";
import type { LostRights } from "../../relations/controllers/lost-rights";
import { seesControllers, suspectsOf } from "../../relations/controllers/suspects";
import { accountOf } from "../../relations/workloads";
import { troubleOf, type Trouble } from "./workload-trouble";

export interface Suspect {
  workload: LiveObject;
  /** Reads after "because". */
  evidence: string;
  isCertain: boolean;
  /** Why it cannot do its work, if it cannot. */
  trouble?: Trouble;
  /** Other workloads for which the evidence is as good. */
  rivals: readonly LiveObject[];
}

/** The likeliest controller of the finalizer, whether or not it runs. */
export function suspectOf(world: World, object: LiveObject, finalizer: string): Suspect | undefined {
  const { named, isCertain, lostRights } = suspectsOf(world, object, finalizer);
  // Among equals, one that has stopped would explain why the finalizer is still there.
  const chosen = named.find((one) => troubleOf(world, one.workload) !== undefined) ?? named[0];
  if (chosen === undefined) return undefined;
  const { workload, evidence } = chosen;
  const trouble =
    troubleOf(world, workload) ??
    (lostRights && seesControllers(world) ? withoutRights(lostRights, world.kindOf(object) as ApiKind) : undefined);
  const rivals = named.map((one) => one.workload).filter((one) => one !== workload);
  return { workload, evidence, isCertain, trouble, rivals };
}

function withoutRights({ workload, role, broken }: LostRights, kind: ApiKind): Trouble {
  const account = qualifiedName({ ...workload, name: accountOf(workload) });
  const roleRef = bodyOf(broken, KIND.roleBinding, KIND.clusterRoleBinding).roleRef;
  const why = role
    ? `: no binding gives ${nameOf(role)} to its account`
    : broken && `: ${nameOf(broken)} names ${roleRef?.kind} ${roleRef?.name}, which does not exist`;
  const text = `Restore the roles and bindings of account ${account}: apply the controller's install again.`;
  return {
    code: "controller-unauthorized",
    state: `may not update ${resourceName(kind)}${why ?? ""}`,
    advice: role ? kubectlOn(`${text} This is the role that needs a binding:`, "describe", role) : { text },
    // A workload that never had a role may sign in with a kubeconfig of its own.
    mayPass: why === undefined,
  };
}

/** Names the controller, and says how sure that is. `state` follows its name. */
export function blame(
  { workload, evidence, isCertain, rivals }: Suspect,
  state: string,
): Pick<Verdict, "cause" | "certainty" | "notes"> {
  const name = nameOf(workload);
  return {
    cause: `The finalizer's controller${isCertain ? `, ${name}, ` : ` is probably ${name}, which `}${state}`,
    certainty: isCertain ? "evidence" : "guess",
    notes: [
      `${name} is taken for the controller because ${evidence}.`,
      ...(rivals.length > 0 ? [`The controller could also be ${listed(rivals.map(nameOf))}.`] : []),
    ],
  };
}
