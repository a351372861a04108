import type { TeardownRequest } from "../../contract/request";
import { groupBy } from "../../objects/collections";
import { isTerminating, nameOf } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerFinalizers } from "../../relations/finalizers";
import { order, type Order } from "../order/order";
import { Strength, type Relation } from "../order/relation";
import { relate } from "../order/rules/index";
import { blockingListFailuresOf, type BlockingListFailure } from "../select/list-failures";
import { select, type Selection } from "../select/select";
import type { SelectedObject, TrackerView } from "../select/selected-object";
import { Tracker } from "./tracker";

/** What is left of a teardown and in which order, as one World shows it. */
export interface Plan extends Selection, Order {
  world: World;
  blockingListFailures: BlockingListFailure[];
}

/** Pure. Without a memory, it is the plan of a teardown that begins with this World. */
export function plan(
  world: World,
  request: TeardownRequest,
  earlier: TrackerView = Tracker.first(world, request),
): Plan {
  const selection = select(world, request, earlier);
  const members = selection.groups.flatMap((deletionGroup) => deletionGroup.members);
  const relations = [
    ...relate(
      world,
      selection.groups.map((group) => group.members.map(({ object }) => object)),
    ),
    ...selection.deletedBeforeOwner.map(beforeOwner),
    ...finalizersBeforeNewcomers(members, earlier),
  ];
  return {
    ...selection,
    ...order(selection.groups, relations),
    world,
    blockingListFailures: blockingListFailuresOf(world, request, selection, earlier),
  };
}

function beforeOwner([child, owner]: [SelectedObject, SelectedObject]): Relation {
  const evidence = `its owner ${nameOf(owner.object)} would take it along too early`;
  return { users: [child.object], needed: [owner.object], evidence, strength: Strength.structure };
}

/** What appears in a namespace while a controller finalizes there may be its clean-up job. */
function finalizersBeforeNewcomers(members: readonly SelectedObject[], earlier: TrackerView): Relation[] {
  const newcomers = members.filter(
    ({ role, parent, object }) => role === "content" && !parent && earlier.isNewcomer(object),
  );
  return [...groupBy(newcomers, ({ object }) => object.namespace)].map(([namespace, group]) => ({
    users: members
      .map(({ object }) => object)
      .filter((one) => one.namespace === namespace && isTerminating(one) && controllerFinalizers(one).length > 0),
    needed: group.map(({ object }) => object).filter((one) => controllerFinalizers(one).length === 0),
    evidence: "it appeared while the other was being finalized",
    strength: Strength.guess,
  }));
}
