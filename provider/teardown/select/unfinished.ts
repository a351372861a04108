import type { Target } from "../../contract/request";
import { bodyOf, type ServiceRef } from "../../objects/bodies";
import { KIND, parseKindKey } from "../../objects/kinds";
import { refKey, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { describeGitOpsParentOf } from "../../relations/gitops/gitops";
import { isClaimOrSnapshot } from "../../relations/storage/volumes";
import { backendsOf, findService, WEBHOOK_KINDS, webhooksOf } from "../../relations/admission/webhooks";
import type { Context } from "./context";
import type { TrackerView } from "./selected-object";

/** Dependents whose link to the target has been deleted already, by this run or by the one that it resumes. */
export function unfinishedDependents({ world, target, earlier }: Context): { object: LiveObject; reason: string }[] {
  const callers = callersLosingBackends(world, target, earlier, new Set()).filter(({ losesAll }) => losesAll);
  // What a GitOps tool applied is that tool's to delete.
  const claims = earlier.leftovers.filter((one) => isClaimOrSnapshot(one) && !describeGitOpsParentOf(one));
  return [
    ...callers.map(({ caller }) => ({ object: caller, reason: "is left with no backend, and blocks requests" })),
    ...claims.map((object) => ({ object, reason: "was left by an earlier run" })),
  ];
}

/**
 * The APIServices, and the configurations with a fail-closed webhook, whose backend the teardown has deleted or is
 * about to. `losesAll` says that no other webhook of the configuration would still work.
 */
export function callersLosingBackends(
  world: World,
  target: Target,
  { departed }: TrackerView,
  doomed: ReadonlySet<LiveObject>,
): { caller: LiveObject; losesAll: boolean }[] {
  const named = new Set(target.objects?.map((ref) => refKey(world.scoped(ref))));
  const namespaces = new Set([...doomed].map(({ namespace }) => namespace));
  const isDoomed = (object: LiveObject): boolean => doomed.has(object);
  const isLost = (caller: LiveObject, ref: ServiceRef | null | undefined): boolean => {
    if (ref?.name === undefined) return false;
    const name = { ...parseKindKey(KIND.service), namespace: ref.namespace, name: ref.name };
    const isTargeted = departed.has(refKey(name)) || named.has(refKey(name));
    if (!isTargeted && !namespaces.has(ref.namespace) && !departed.has(refKey(caller))) return false;
    const service = findService(world, ref);
    if (service === undefined) return isTargeted && world.listFailureAt(name) === undefined;
    const backends = backendsOf(world, service);
    if (isDoomed(service) || backends.length > 0) return isDoomed(service) || backends.every(isDoomed);
    // It was deleted for the sake of its backend, has been put back, and the backend has gone since.
    return departed.has(refKey(caller)) && bodyOf(service, KIND.service).spec?.selector !== undefined;
  };
  const configurations = world.all(...WEBHOOK_KINDS).flatMap((caller) => {
    const webhooks = webhooksOf(caller);
    const lost = webhooks.filter(({ clientConfig }) => isLost(caller, clientConfig?.service));
    const blocks = lost.some(({ failurePolicy }) => failurePolicy !== "Ignore");
    return blocks ? [{ caller, losesAll: lost.length === webhooks.length }] : [];
  });
  const apiServices = world
    .all(KIND.apiService)
    .filter((one) => isLost(one, bodyOf(one, KIND.apiService).spec?.service));
  return [...configurations, ...apiServices.map((caller) => ({ caller, losesAll: true }))];
}
