// A drain never has a GitOps parent prune. This is what becomes of the parents instead.
import type { Notice } from "../../../contract/notices";
import { groupBy } from "../../../objects/collections";
import { nameOf, type LiveObject } from "../../../objects/object";
import { listed } from "../../../objects/text";
import type { World } from "../../../objects/world";
import {
  gitOpsControllersOf,
  gitOpsParentOf,
  GITOPS_KINDS,
  localParents,
  otherClusterOf,
  pruningFinalizersOf,
} from "../../../relations/gitops/gitops";
import type { Shutdown } from "./clearing";
import type { LiveStack } from "./stack-objects";

/**
 * The parents whose finalizer would block the destroy that comes next. Either nothing is left to remove it, or the
 * parent goes with the stack, and might prune its own controller or what the teardown has kept.
 */
export function parentsInTheWay(world: World, stack: LiveStack, shutdown: Shutdown): LiveObject[] {
  const canFinalize = (parent: LiveObject): boolean => {
    const gitOps = gitOpsParentOf(world, parent);
    if (gitOps?.paused && !gitOps.tool.finalizesWhilePaused) return false;
    return !shutdown.stopsAll(gitOpsControllersOf(world, parent));
  };
  return localParents(world).filter(
    (parent) => pruningFinalizersOf(world, parent).length > 0 && (stack.takesAlong(parent) || !canFinalize(parent)),
  );
}

export function releaseWarnings(stack: LiveStack, parents: readonly LiveObject[]): Notice[] {
  const changeOf = (parent: LiveObject): string =>
    stack.takesAlong(parent)
      ? "that go with the stack lose their pruning finalizer and are deleted"
      : "whose controller will not finalize them lose their pruning finalizer";
  return [...groupBy(parents, changeOf)].map(([change, like]) => ({
    code: "will-release-parent",
    text: `At the end, GitOps parents ${change}, so they prune nothing: ${listed(like.map(nameOf))}.`,
  }));
}

export function otherClusterWarnings(world: World, stack: LiveStack): Notice[] {
  const remote = world.all(...GITOPS_KINDS).filter((parent) => otherClusterOf(world, parent) !== undefined);
  const fateOf = (parent: LiveObject): string =>
    stack.takesAlong(parent) && gitOpsParentOf(world, parent)?.prunes
      ? "is pruned when the rest of the destroy deletes them"
      : "stays there";
  return [...groupBy(remote, fateOf)].map(([fate, like]) => {
    const names = like.map((parent) => `${nameOf(parent)} (${otherClusterOf(world, parent)})`);
    return {
      code: "other-cluster",
      text: `What these GitOps parents deployed to another cluster ${fate}: ${listed(names)}.`,
    };
  });
}
