// Which workload a message may name as a finalizer's controller. Ordering can afford to include every workload that might
// be the controller, but blaming a healthy neighbour sends the reader the wrong way.
import { cached } from "../../objects/collections";
import { isCustom, KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { listed } from "../../objects/text";
import { perWorld, type World } from "../../objects/world";
import { attributionOf, controllerKey } from "../../relations/finalizer-controllers";
import { grantOf, RBAC_KINDS, Right, rightIn, subjectsOf } from "../../relations/rbac";
import { accountOf, topWorkloads, WORKLOAD_KINDS } from "../../relations/workloads";
import type { Verdict } from "./blocker";
import { controllerWithoutRights } from "./lost-rights";
import { canSee, troubleOf, type Trouble } from "./workload-trouble";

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

const known = perWorld(() => new Map<string, Suspect | undefined>());

/** The likeliest controller of the finalizer, whether or not it runs. */
export function suspectOf(world: World, object: LiveObject, finalizer: string): Suspect | undefined {
  return cached(known(world), controllerKey(object, finalizer), () => {
    const { best, rivals, grade, deleted } = attributionOf(world, object, finalizer);
    const isUninstalled = traceOfUninstall(world, object, finalizer) !== undefined;
    const powerless = deleted === undefined && controllerWithoutRights(world, object, finalizer, best?.workload, isUninstalled);
    if (powerless) return { ...powerless, rivals: [] };
    if (best === undefined) return undefined;
    // Among equals, one that has stopped would explain why the finalizer is still there.
    const equals = [best, ...rivals];
    const { workload, evidence } = equals.find((one) => troubleOf(world, one.workload) !== undefined) ?? best;
    const others = equals.map((one) => one.workload).filter((one) => one !== workload);
    return { workload, evidence, isCertain: grade === "proof", trouble: troubleOf(world, workload), rivals: others };
  });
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

/** Whether all was read that could show a controller, so that finding none means something. */
export const seesControllers: (world: World) => boolean = perWorld((world) =>
  canSee(world, [...WORKLOAD_KINDS, ...RBAC_KINDS]),
);

const traces = perWorld(() => new Map<string, string | undefined>());

/** What the finalizer's controller left behind when its workload was deleted, as a clause. */
export function traceOfUninstall(world: World, object: LiveObject, finalizer: string): string | undefined {
  if (!seesControllers(world)) return undefined;
  return cached(traces(world), controllerKey(object, finalizer), () => {
    const account = idleAccountFor(world, object);
    return account === undefined
      ? attributionOf(world, object, finalizer).deleted
      : `no workload runs as ${account}, the account that may remove the finalizer`;
  });
}

/** An account that has a controller's rights on the object, and that no workload uses. */
function idleAccountFor(world: World, object: LiveObject): string | undefined {
  const kind = world.kindOf(object);
  const inUse = new Set(topWorkloads(world).map((one) => `${one.namespace}/${accountOf(one)}`));
  return (kind && isCustom(object) ? world.all(KIND.clusterRoleBinding, KIND.roleBinding) : [])
    .filter(({ namespace }) => namespace === undefined || namespace === object.namespace)
    .filter((binding) => kind && rightIn(grantOf(world, binding), kind) >= Right.group)
    .flatMap(subjectsOf)
    .map((subject) => /^system:serviceaccount:(.+):(.+)$/.exec(subject)?.slice(1).join("/"))
    .find((name) => name !== undefined && !inUse.has(name));
}
