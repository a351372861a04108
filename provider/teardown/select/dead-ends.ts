// Deletions that the plan can see will never finish. Each is refused before the first write.
import type { Advice } from "../../contract/events";
import { DEFAULT_RELEASE_SECONDS } from "../../contract/policy-text";
import { kubectlOn } from "../../contract/verdict";
import { bodyOf, isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { isDeletionPending } from "../../relations/cascade";
import { isCsiPlugin } from "../../relations/storage/csi-plugins";
import { isBystanderFinalizer } from "../../relations/facts";
import { attributionOf } from "../../relations/controllers/finalizer-controllers";
import { controllerFinalizers } from "../../relations/finalizers";
import { leakOf } from "../../relations/known-finalizers";
import { needsLostWith, provenControllersOf } from "../../relations/needs";
import { grantOf, RBAC_KINDS, Right, rightIn, subjectsOf } from "../../relations/controllers/rbac";
import { outageOf } from "../../relations/admission/webhooks";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import type { Context } from "./context";
import { isReleasedByPolicy } from "./deletion-scope";
import { consentFor } from "./dependents";
import { pinnedClaims, prunesWhatIsNeeded, putBack, wouldNotPrune } from "./gitops-checks";
import { isOwn, type SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";

/** `members` are the root and all that goes with it. */
export function* deadEndsOf(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { world, policy } = context;
  yield* putBack(context, root);
  yield* prunesWhatIsNeeded(context, members);
  yield* pinnedClaims(context, members);
  yield* takesDriverAlong(context, root, members);
  for (const { object } of members.filter((member) => !isTerminating(member.object))) {
    yield* wouldNotPrune(context, object);
    if (isKind(object, KIND.namespace)) yield* heldByApiService(context, object);
    const finalizers = controllerFinalizers(object).filter((finalizer) => !isReleasedByPolicy(policy, finalizer));
    if (finalizers.length > 0) yield* deletionProtection(object);
    for (const finalizer of finalizers) {
      if (isKind(object, KIND.namespace)) yield* finalizedFromInside(world, object, finalizer);
      if (isCustom(object)) yield* controllerUninstalled(world, object, finalizer);
    }
  }
}

function release(finalizer: string, text: string): Advice {
  const leak = leakOf(finalizer) ?? "whatever its controller would have cleaned up";
  const remedy = { releaseFinalizers: [{ name: finalizer, afterSeconds: DEFAULT_RELEASE_SECONDS }] };
  return { text: `${text} release finalizer ${finalizer}, which may leak ${leak}:`, remedy };
}

/** A dependent may run a CSI driver. The consent to delete it does not reach that driver's users, which it would strand. */
function* takesDriverAlong(
  context: Context,
  root: SelectedObject,
  members: readonly SelectedObject[],
): Iterable<RefusalReason> {
  const { world, builder, exceptions } = context;
  // The finders select the users of the target's own drivers, and a GitOps parent has a check of its own.
  if (exceptions.coversAllUsers || isOwn(root) || members.some(({ prunedBy }) => prunedBy !== undefined)) return;
  const plugins = members
    .map(({ object }) => object)
    .filter((one) => isKind(one, ...WORKLOAD_KINDS) && isCsiPlugin(one));
  for (const { user, role, finalizer } of plugins.length === 0 ? [] : needsLostWith(world, new Set(plugins))) {
    const isAccountedFor = builder.has(user) || builder.left.has(user.uid) || builder.ignored.has(user.uid);
    if (finalizer !== undefined || isAccountedFor || isDeletionPending(world, user)) continue;
    if (consentFor(context, user) === "keep") continue;
    const cause = `${nameOf(root.object)} runs that driver, and would be deleted first`;
    const advice = [
      { text: "Delete the driver's users first, with a CsiDriverGuard or with --csi-driver, then retry." },
    ];
    yield { code: "in-use", object: user, text: `needs ${role}`, cause, advice };
  }
}

/** The setting is an annotation or label of its own, or one item in an annotation's list of attributes. */
const PROTECTION =
  /(^|[\s,/._-])(?<!(disable|skip|ignore|bypass|override|no)[-_.])(delet(e|ion)[-_.]?protect(ion|ed)|prevent[-_.]?(delet(e|ion)|destroy))([-_.]?enabled)?\s*=\s*(true|enabled|always)\s*(,|$)/i;

function* deletionProtection(object: LiveObject): Iterable<RefusalReason> {
  for (const [key, value] of Object.entries({ ...object.labels, ...object.annotations })) {
    if (!PROTECTION.test(`${key}=${value}`) && !PROTECTION.test(value)) continue;
    const cause = `Its controller will not finalize it while ${key in object.annotations ? "annotation" : "label"} ${key} says ${value}`;
    const advice = [
      kubectlOn("Turn the protection off, wait for its controller to apply that, then retry:", "edit", object),
    ];
    yield { code: "protected", object, text: "has deletion protection", cause, advice };
  }
}

/** Kubernetes empties a namespace before anything can act on its finalizer. */
function* finalizedFromInside(world: World, namespace: LiveObject, finalizer: string): Iterable<RefusalReason> {
  const controllers = isBystanderFinalizer(world, finalizer) ? [] : provenControllersOf(world, namespace, finalizer);
  const [controller] = controllers;
  if (controller === undefined || controllers.some((one) => one.namespace !== namespace.name)) return;
  const cause = `${nameOf(controller)} removes that finalizer, and would be deleted with the namespace first`;
  const advice = [release(finalizer, "To")];
  yield { code: "dead-end", object: namespace, text: `has finalizer ${finalizer}`, cause, advice };
}

/** Kubernetes finishes no namespace while it cannot discover every API group. */
function* heldByApiService({ world, builder }: Context, namespace: LiveObject): Iterable<RefusalReason> {
  for (const apiService of world.all(KIND.apiService)) {
    const outage = outageOf(apiService);
    if (outage === undefined || builder.has(apiService) || isDeletionPending(world, apiService)) continue;
    const { group } = bodyOf(apiService, KIND.apiService).spec ?? {};
    // A group that may hold objects stops the teardown already, as a list that failed.
    if (world.listFailuresIn(namespace.name).some((listFailure) => listFailure.group === group)) continue;
    const cause = `APIService ${apiService.name} is not available: ${outage}`;
    const advice = [
      kubectlOn("Bring its backend back. If that was uninstalled, delete the APIService:", "delete", apiService),
    ];
    yield { code: "api-service-down", object: namespace, text: "would stay Terminating", cause, advice };
  }
}

/** A controller that is merely not visible may run outside the cluster, so this asks for the RBAC that it left behind. */
function* controllerUninstalled(world: World, object: LiveObject, finalizer: string): Iterable<RefusalReason> {
  const kind = world.kindOf(object);
  const { candidates } = attributionOf(world, object, finalizer);
  if (kind === undefined || candidates.some(({ linked, right }) => linked || right > Right.wildcard)) return;
  const evidenceKinds = [...WORKLOAD_KINDS, ...RBAC_KINDS];
  if (world.listFailures.some(({ group, kind = "" }) => isKind({ group, kind }, ...evidenceKinds))) return;
  const subjects = world
    .all(KIND.clusterRoleBinding, KIND.roleBinding)
    .filter(({ namespace }) => namespace === undefined || namespace === object.namespace)
    .filter((binding) => rightIn(grantOf(world, binding), kind) === Right.subresource)
    .flatMap(subjectsOf);
  const accounts = subjects.map((subject) => /^system:serviceaccount:(.+):(.+)$/.exec(subject) ?? []);
  // A managed control plane runs controllers as users, or as ServiceAccounts in kube-system that no pod uses.
  const mayRunOutside = ([, namespace, name]: string[]): boolean =>
    name === undefined || (namespace === "kube-system" && world.find(KIND.account, name, namespace) !== undefined);
  if (accounts.length === 0 || accounts.some(mayRunOutside)) return;
  const account = accounts[0]?.slice(1).join("/");
  const cause = `Its controller was uninstalled: no workload runs as ${account}, the ServiceAccount that may finalize it`;
  const advice = [{ text: "Install the controller again, then retry." }, release(finalizer, "Or")];
  yield { code: "controller-missing", object, text: `has finalizer ${finalizer}`, cause, advice };
}
