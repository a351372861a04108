// Objects that something other than the teardown deletes. The teardown checks them and waits for them.
import { isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { cascadeOf } from "../../relations/cascade";
import { isDataKind, isUndeletable } from "../../relations/facts";
import { gitOpsParentOf } from "../../relations/gitops/gitops";
import { backingsNamedAfter, isOfDriversProject } from "../../relations/storage/stores";
import { dataOf } from "../../relations/storage/volumes";
import type { Context } from "./context";
import { isLeftToController, type SelectedObject } from "./selected-object";

/** The claims that must go before this member, because it is their disk. A matching name alone is too little. */
export function claimsInTheWayOf(world: World, { object }: SelectedObject): { object: LiveObject; reason: string }[] {
  // A driver may keep helper objects under the disk's name. The disk owns them.
  const isHelper = object.owners.some(({ name }) => name === object.name);
  return distinct(backingsNamedAfter(world, object).map((backing) => dataOf(world, backing)))
    .filter((claim) => isDataKind(world, object) || (!isHelper && isOfDriversProject(world, object, claim)))
    .map((claim) => ({ object: claim, reason: `is stored in ${nameOf(object)}` }));
}

/** Adds the contents of each Namespace or CRD that is not drained first, and the instances that only go with their CRD. */
export function addContainerContents({ world, builder, deletionScope, isPlain }: Context): void {
  for (const member of builder.members.values()) {
    if (member.tombstone) continue;
    for (const { object: content } of cascadeOf(world, member.object, ["container"])) {
      const isNew = !builder.has(content);
      if (isKind(member.object, KIND.crd) && isUndeletable(world, content))
        builder.addUnder(member, content).isForeignContent ||= isNew;
      else if (!(isPlain || isLeftToController(member)) || !isNew || builder.left.has(content.uid)) continue;
      else if (deletionScope.ignores(content)) builder.ignored.add(content.uid);
      else builder.addUnder(member, content).isForeignContent = content.owners.length === 0;
    }
  }
}

/** Reports what a pruning GitOps parent will leave behind. */
export function leaveUnpruned({ world, builder }: Context): void {
  for (const { object: parent, tombstone } of builder.members.values()) {
    const gitOps = tombstone ? undefined : gitOpsParentOf(world, parent);
    if (!gitOps?.prunes) continue;
    for (const object of gitOps.managed) {
      if (!builder.covers(object)) builder.leave(object, `${nameOf(parent)} does not prune it`);
    }
  }
}
