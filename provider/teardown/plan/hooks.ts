// A teardown stores nothing between runs, so whether a hook has run is read from the cluster.
import { createHash } from "node:crypto";
import type { PlannedHook } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { Manifest } from "../../objects/manifest";
import { groupOf, isTerminating, refKey, toRef, type LiveObject, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { resultOf, runsToCompletion } from "../../relations/workloads";
import { isDeleteHook, weightOf, type DeleteEvent } from "../../relations/gitops/hooks";
import type { Order } from "../order/order";
import type { Selection } from "../select/select";
import type { DeletionGroup, TrackerView } from "../select/selected-object";

/** Tells a hook that a teardown created from one that was applied with the install, and so ran at the wrong time. */
export const HOOK_STARTED = "pulumi-kubernetes-teardown/hook-started";
/** The hooks are deleted with the rest, so the objects that go last carry the record of their success. */
export const HOOKS_DONE = "pulumi-kubernetes-teardown/hooks-done";

export interface Hook extends PlannedHook {
  manifest: Manifest;
  /** The object that has the hook's name now. */
  live?: LiveObject;
}

/** The hooks in their order. `areOver` says that none is left to run, and that their success needs no recording. */
export function hooksOf(
  { world, left }: Selection & { world: World },
  request: TeardownRequest,
  { targets }: TrackerView,
): { hooks: Hook[]; areOver: boolean } {
  const { objects = [], hookEvent = "pre-delete" } = request.target;
  const hooks = inOrder(world, hooksToRun(request, hookEvent));
  if (hooks.length === 0) return { hooks: [], areOver: true };
  // What outlasts the install for the sake of the post-delete hooks does not show that the pre-delete ones are due.
  const later = hookEvent === "pre-delete" ? postDeleteOf(world, request).later : [];
  const keys = new Set([...hooks.map(({ object }) => object), ...later].map(refKey));
  // An object with a keep marker outlasts the uninstall, so it does not show that anything is left to uninstall.
  const kept = new Set(left.map(({ object }) => object));
  const installed = targets.filter((one) => !keys.has(refKey(one)) && !kept.has(one));
  const isUninstalled = installed.length === 0 && objects.some((ref) => !keys.has(refKey(world.scoped(ref))));
  // What ran before the newest of the objects was created ran for an earlier install.
  const installedAt = newestOf(installed);
  const digest = hooksDigestOf(hooks);
  const isRecorded = targets.some(({ annotations }) => {
    const [at = "", recorded] = annotations[HOOKS_DONE]?.split(" ") ?? [];
    return recorded === digest && Date.parse(at) >= installedAt;
  });
  const stateOf = (live: LiveObject | undefined): Hook["state"] => {
    if (isRecorded) return "succeeded";
    if (isUninstalled) return "unneeded";
    if (live === undefined || !(HOOK_STARTED in live.annotations) || isTerminating(live)) return "due";
    const result = resultOf(live);
    return result === "failed" || (runsToCompletion(live) && live.createdAt < installedAt) ? "due" : result;
  };
  return {
    hooks: hooks.map((hook) => ({ ...hook, live: world.at(hook.object), state: stateOf(world.at(hook.object)) })),
    areOver: isRecorded || isUninstalled,
  };
}

export function hooksToRun({ target, policy }: TeardownRequest, event: DeleteEvent): Manifest[] {
  return policy.hooks === "run" ? (target.hooks ?? []).filter((hook) => isDeleteHook(hook, event)) : [];
}

/** The post-delete hooks that are to run, and the target's objects that stay until they have: those hooks and their namespaces. */
export function postDeleteOf(world: World, request: TeardownRequest): { hooks: PlannedHook[]; later: ObjectRef[] } {
  const all = inOrder(world, hooksToRun(request, "post-delete"));
  const homes = (request.target.objects ?? []).filter(
    (ref) => isKind(ref, KIND.namespace) && all.some(({ object }) => object.namespace === ref.name),
  );
  // A namespace that an earlier run has deleted shows that its hooks have run.
  const haveRun = homes.map((ref) => world.at(ref)).some((home) => home === undefined || isTerminating(home));
  return {
    hooks: haveRun ? [] : all.map(({ object, weight }) => ({ object, weight, state: "due", isPostDelete: true })),
    later: [...homes, ...all.flatMap(({ manifest, object }) => (isDeleteHook(manifest, "pre-delete") ? [] : object))],
  };
}

/** Among hooks of one weight, Jobs and Pods come last, because they may need the others. */
export function inOrder(world: World, manifests: readonly Manifest[]): Omit<Hook, "state">[] {
  const rank = (ref: ObjectRef): number => (isKind(ref, KIND.namespace) ? 0 : runsToCompletion(ref) ? 2 : 1);
  return manifests
    .map((manifest) => {
      const { apiVersion, kind, metadata } = manifest;
      const object = toRef(world.scoped({ ...metadata, group: groupOf(apiVersion), kind }));
      return { manifest, object, weight: weightOf(manifest) };
    })
    .sort((a, b) => a.weight - b.weight || rank(a.object) - rank(b.object) || (a.object.name < b.object.name ? -1 : 1));
}

/** The value of `HOOKS_DONE`, and the targets to put it on: one of them is there for as long as any target is. */
export function successRecordOf(
  { groups, edges }: Selection & Order,
  hooks: readonly Hook[],
  clusterNow: number,
): { value: string; carriers: LiveObject[] } {
  const isTarget = ({ root }: DeletionGroup): boolean => root.role === "target" && root.tombstone === undefined;
  const earlier = new Set(edges.flatMap(({ before, after }) => (after.some(isTarget) ? before : [])));
  const targets = groups.filter(isTarget);
  const at = new Date(Math.max(clusterNow, newestOf(targets.map(({ root }) => root.object)))).toISOString();
  const carriers = targets.filter((group) => !earlier.has(group)).map(({ root }) => root.object);
  return { value: `${at} ${hooksDigestOf(hooks)}`, carriers };
}

function newestOf(objects: readonly LiveObject[]): number {
  return objects.reduce((newest, { createdAt }) => Math.max(newest, createdAt), 0);
}

/** Only names go into it, since a digest of the manifests would confirm a guess at a secret. */
function hooksDigestOf(hooks: readonly Pick<Hook, "object">[]): string {
  const keys = hooks.map(({ object }) => refKey(object)).sort();
  return createHash("sha256").update(keys.join("\n")).digest("hex").slice(0, 16);
}
