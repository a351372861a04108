import type { Policy } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, nameOf } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerFinalizers } from "../../relations/finalizers";
import { callsOf, WEBHOOK_KINDS } from "../../relations/admission/webhooks";
import { lacksDeletionMark } from "../../relations/storage/reclaim";
import { hasDeletePolicy } from "../../relations/storage/volumes";
import { WORKLOAD_KINDS } from "../../relations/workloads";
import { order, type Order } from "../order/order";
import { Strength, type Relation } from "../order/relation";
import { relate } from "../order/rules/index";
import { phaseOrder } from "../order/rules/phases";
import type { SelectionRequest } from "../select/context";
import { select, type Selection } from "../select/select";
import type { DeletionGroup, SelectedObject, TrackerView } from "../select/selected-object";
import { audited } from "./audit";
import { latePublishers } from "./records";
import { blockingListFailuresOf, type BlockingListFailure } from "./required-lists";
import { undecidedHooks } from "./skipped-hooks";
import { Tracker } from "./tracker";

/** What is left of a teardown and in which order, as one World shows it. */
export interface Plan extends Selection, Order {
  world: World;
  blockingListFailures: BlockingListFailure[];
}

/** Without a Tracker, this is the plan of a teardown that begins with this World. */
export function plan(world: World, request: SelectionRequest, earlier: Tracker = Tracker.first(world, request)): Plan {
  const selection = audited(world, request, select(world, request, earlier), earlier);
  const members = selection.groups.flatMap((deletionGroup) => deletionGroup.members);
  const relations = [
    ...relate(
      world,
      selection.groups.map((group) => group.members.map(({ object }) => object)),
    ),
    ...selection.deletedBeforeOwner.map(beforeOwner),
    ...finalizersBeforeNewcomers(members, earlier),
    ...phaseOrder(world, selection.exceptions.phasesOf(selection.groups), selection.groups),
  ];
  const atStart =
    earlier.hasDeleted || request.isPlain
      ? []
      : [...latePublishers({ ...selection, world }, request), ...undecidedHooks(world, request, selection)];
  return {
    ...selection,
    refusals: [...selection.refusals, ...atStart],
    ...order(selection.groups, withReturningCallersLast(relations, members, earlier)),
    world,
    blockingListFailures: blockingListFailuresOf(world, request, selection, earlier),
  };
}

/** If someone else has deleted the content already, the mark is what destroys the snapshot, so it needs consent. */
export function isDueToBeMarked(
  { world, deletionScope }: Plan,
  { root, action, hazards }: DeletionGroup,
  policy: Policy,
): boolean {
  const { object, tombstone } = root;
  if (tombstone || !lacksDeletionMark(world, object)) return false;
  if (!isTerminating(object)) return action === "delete";
  return (
    hazards.length === 0 && deletionScope.contains(object) && (policy.volumes === "delete" || !hasDeletePolicy(object))
  );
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

/**
 * A webhook configuration or APIService normally goes before its backend. One that has come back twice is kept alive
 * by that backend, so the order is reversed: the backend's pods stop first.
 */
function withReturningCallersLast(
  relations: Relation[],
  members: readonly SelectedObject[],
  earlier: TrackerView,
): Relation[] {
  const objects = members.map(({ object }) => object);
  const returning = objects.filter(
    (one) => isKind(one, ...WEBHOOK_KINDS, KIND.apiService) && (earlier.timesChased(one) ?? 0) >= 2,
  );
  if (returning.length === 0) return relations;
  const reversed = returning.map((caller): Relation => {
    const homes = callsOf(caller).map(({ clientConfig }) => clientConfig?.service?.namespace);
    const users = objects.filter((one) => isKind(one, ...WORKLOAD_KINDS) && homes.includes(one.namespace));
    return { users, needed: [caller], evidence: "its backend keeps putting it back", strength: Strength.guess };
  });
  const kept = relations.map((relation) =>
    relation.strength === Strength.service
      ? { ...relation, users: relation.users.filter((user) => !returning.includes(user)) }
      : relation,
  );
  return [...kept, ...reversed];
}
