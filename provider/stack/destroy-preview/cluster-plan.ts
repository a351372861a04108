// What a destroy does to one cluster, apart from the plans of the stack's components.
import type { PlanSummary } from "../../contract/events";
import type { Casualty } from "../../contract/removal";
import type { TeardownRequest } from "../../contract/request";
import type { ClusterPlan, Leaks } from "../../contract/stack-plan";
import { refKey, type ObjectRef } from "../../objects/object";
import { planOn } from "../../teardown/index";
import type { StackCluster } from "../find-clusters";
import type { Stack } from "../stack";
import { nameInUrn } from "../urn";
import type { Scan, Walk } from "./walk";
import { BACKSTOP } from "../stub";
import { suspended } from "../../contract/policy-table";
import { nodeGroupFaults } from "../node-groups";
import { absentControllersIn, toDrainIn } from "../guarded-cluster";

/** `drain` is what `delete --stack` would ask for. Its policy also says what the user wants to keep. */
export function planCluster(
  stack: Stack,
  cluster: StackCluster,
  drain: TeardownRequest,
  scan: Scan,
  walk: Walk,
): ClusterPlan {
  const { identity, made, guard } = cluster;
  const stays =
    made === undefined ? "the stack only connects to it" : made.fate.is === "stays" ? made.fate.reason : undefined;
  const stranded = strandedIn(stack, cluster, drain, scan, walk, stays !== undefined);
  const common = {
    server: identity.server,
    urn: made?.resource.urn,
    isGuess: made?.isProved === false,
    stays,
    stranded,
    problems: [],
    warnings: [],
  };
  if (made === undefined || stays !== undefined) return common;

  const isSkipped = guard !== undefined && ["retained", "deleted-with"].includes(stack.fateOf(guard));
  const isBackstop = guard?.outputs.type === BACKSTOP && !isSkipped;
  if (guard !== undefined && !isSkipped && !isBackstop) {
    const own = walk.plans.get(guard)?.plan;
    if (own === undefined || toDrainIn(own).length === 0) return common;
    const faults = nodeGroupFaults(stack, made.resource, nameInUrn(guard.urn), stack.heldBy(guard));
    return { ...common, ...faults, problems: [...faults.problems, ...absentControllersIn(own)] };
  }
  const plan = planOn(scan.world, drain);
  const { fate } = made;
  return {
    ...common,
    undrained: {
      plan,
      leaks: leaksOf(withoutConsent(scan, drain) ?? plan, scan, walk, stranded),
      isRefused: isBackstop && toDrainIn(plan).length + plan.refusals.length > 0,
    },
    problems: fate.is === "cannot-go" ? [`The destroy cannot finish, because ${fate.reason}. ${fate.cure}`] : [],
  };
}

function strandedIn(
  stack: Stack,
  cluster: StackCluster,
  { policy }: TeardownRequest,
  scan: Scan,
  walk: Walk,
  stays: boolean,
): Casualty[] {
  const kept = [...walk.plans.values()].flatMap(({ plan }) => plan.kept.map(({ object }) => object));
  const chosen = new Set([...kept, ...stack.objectsByFate(cluster).retained].map((ref) => scan.world.at(ref)));
  const casualties = new Map(walk.stranded.get(scan)?.map((each) => [scan.world.at(each.object), each]));
  return [...casualties].flatMap(([object, casualty]) => {
    if (object === undefined || chosen.has(object)) return [];
    // With no finalizer, an object that is deleted later needs nothing of its controller.
    if (walk.gone.has(object.uid)) return object.finalizers.length > 0 ? casualty : [];
    // What is left in a cluster that goes is a leak, or goes with the cluster.
    return stays && policy.dependents !== "keep" ? casualty : [];
  });
}

/** Only a refusal lists the objects whose finalizer is not known, and consent to delete them does not stop them leaking. */
function withoutConsent({ world }: Scan, { target, policy }: TeardownRequest): PlanSummary | undefined {
  if (![policy.external, ...Object.values(policy.externalKinds ?? {})].includes("delete")) return undefined;
  const { external = "wait", externalKinds } = suspended(policy);
  return planOn(world, { target, policy: { ...policy, external, externalKinds } });
}

/** What a drain would remove, less what the destroy removes anyway and what the platform deletes with its cluster. */
function leaksOf(plan: PlanSummary, { world }: Scan, { gone }: Walk, stranded: readonly Casualty[]): Leaks {
  const cleaned = new Set(plan.platform?.deletedWithCluster.map(refKey));
  const stuck = new Set(stranded.map(({ object }) => refKey(object)));
  const leaks = ({ object, claim = object }: { object: ObjectRef; claim?: ObjectRef }): boolean =>
    !cleaned.has(refKey(object)) && (!gone.has(world.at(object)?.uid ?? "") || stuck.has(refKey(claim)));
  const undecided = plan.refusals.filter(({ code }) => code === "external").flatMap(({ objects }) => objects);
  const outside = [...undecided.map((object) => ({ object })), ...(plan.outside ?? [])];
  return {
    disks: plan.disks.filter(leaks),
    balancers: plan.balancers.filter(leaks),
    outside: [...new Map(outside.map((each) => [refKey(each.object), each])).values()].filter(leaks),
    nodes: plan.deleted.filter((object) => object.group === "" && object.kind === "Node" && leaks({ object })),
  };
}
