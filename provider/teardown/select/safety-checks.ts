import { isKind } from "../../objects/bodies";
import { KIND, SYSTEM_NAMESPACES } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import { cascadeOf, tokensOf } from "../../relations/cascade";
import { contentsOf } from "../../relations/containment";
import type { AtRisk } from "../../relations/finalizer-deletes";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { backingsStoredIn } from "../../relations/storage/stores";
import { keepMarkerOf } from "../../relations/keep-markers";
import { isClaimOrSnapshot, lastingUsersOf, podsUsing } from "../../relations/storage/volumes";
import type { Context } from "./context";
import { claimsStoredIn, dataChecksOf, unselectedAtRisk } from "./data-checks";
import type { SelectedObject } from "./selected-object";
import type { RefusalReason } from "./wording";
import * as say from "./wording";

/** What would be lost against the policy if this member went, whatever selected it. */
export function* safetyChecksOf(context: Context, member: SelectedObject): Iterable<RefusalReason> {
  const { world, policy, guarded } = context;
  const { object } = member;
  for (const bearer of policy.keepMarkers === "respect" ? markerBearersOf(context, member) : []) {
    const marker = keepMarkerOf(bearer.object);
    if (marker !== undefined) yield say.marked(bearer.object, bearer.reason, marker);
  }
  if (isKind(object, KIND.namespace) && SYSTEM_NAMESPACES.includes(object.name)) yield say.systemNamespace(object);
  if (guarded.workloads.has(object)) yield say.isController(object);
  yield* dataChecksOf(context, member);
  const gitOps = gitOpsParentOf(world, object);
  if (gitOps?.prunes && gitOps.remote !== undefined) yield say.otherCluster(object, gitOps.remote);
  if (gitOps?.prunes && gitOps.confirmation !== undefined && policy.keepMarkers === "respect")
    yield say.marked(object, "asks a person before it deletes its objects", gitOps.confirmation);
  yield* keptObjectsInTheWayOf(context, object);
  yield* context.exceptions.refusalsFor(member);
}

/** The objects whose keep marker protects the member. One on a claim's volume or workload is meant for the data too. */
function* markerBearersOf(context: Context, member: SelectedObject): Iterable<AtRisk> {
  const { world } = context;
  const { object, role } = member;
  yield member;
  const reason = `goes with ${nameOf(object)}`;
  for (const backing of cascadeOf(world, object, ["reclaim"])) yield { object: backing.object, reason };
  for (const token of tokensOf(world, object)) yield { object: token, reason };
  const atRisk = unselectedAtRisk(context, object);
  const named = new Set(atRisk.map((claim) => claim.object));
  const claims = claimsStoredIn(world, object).filter((claim) => !named.has(claim));
  for (const stored of [...backingsStoredIn(world, object), ...claims])
    yield { object: stored, reason: `is stored in ${nameOf(object)}` };
  yield* atRisk;
  for (const user of role === "target" ? [] : lastingUsersOf(world, object)) {
    if (!isTerminating(user)) yield { object: user, reason: `uses claim ${object.name}` };
  }
}

/** Objects that must stay, although this one would take them along or cannot go while they exist. */
function* keptObjectsInTheWayOf(
  { world, builder, deletionScope, guarded }: Context,
  object: LiveObject,
): Iterable<RefusalReason> {
  const text = isClaimOrSnapshot(object) ? `mounts claim ${object.name}` : "would be deleted with it";
  for (const kept of [...contentsOf(world, object), ...podsUsing(world, object)]) {
    if (builder.has(kept)) continue;
    const left = builder.left.get(kept.uid);
    if (guarded.install.has(kept) || guarded.workloads.has(kept)) yield say.isController(kept);
    else if (left !== undefined) yield say.kept(kept, text, left.reason);
    else if (builder.ignored.has(kept.uid)) yield say.outOfScope(kept, text, deletionScope.describe());
  }
}
