import type { TeardownRequest } from "../../contract/request";
import { groupBy } from "../../objects/collections";
import { isTerminating,nameOf } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerFinalizers } from "../../relations/finalizers";
import { order,type Order } from "../order/order";
import { Strength,type Relation } from "../order/relation";
import { relate } from "../order/rules/index";
import { unknownsOf,type Unknown } from "../select/list-failures";
import { select,type Selection } from "../select/select";
import type { Member,Memory } from "../select/selected-object";
import { History } from "./tracker";

/** What is left of a teardown and in which order, as one World shows it. */
export interface Plan extends Selection, Order {
  world: World;
  unknowns: Unknown[];
}

/** Pure. Without a memory, it is the plan of a teardown that begins with this World. */
export function plan(world: World, request: TeardownRequest, memory: Memory = History.first(world, request)): Plan {
  const selection = select(world, request, memory);
  const members = selection.units.flatMap((unit) => unit.members);
  const relations = [
    ...relate(
      world,
      members.map(({ object }) => object),
    ),
    ...selection.earlyGoers.map(beforeOwner),
    ...finalizersBeforeNewcomers(members, memory),
  ];
  return {
    ...selection,
    ...order(selection.units, relations),
    world,
    unknowns: unknownsOf(world, request, selection, memory),
  };
}

function beforeOwner([child, owner]: [Member, Member]): Relation {
  const evidence = `its owner ${nameOf(owner.object)} would take it along too early`;
  return { users: [child.object], needed: [owner.object], evidence, strength: Strength.structure };
}

/** What appears in a namespace while a controller finalizes there may be its clean-up job. */
function finalizersBeforeNewcomers(members: readonly Member[], memory: Memory): Relation[] {
  const newcomers = members.filter(
    ({ role, parent, object }) => role === "content" && !parent && memory.isNewcomer(object),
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
