// Faults in how a program orders a guard, its controller and the controller's users.
import type { Target, TeardownRequest } from "../contract/request";
import { distinct, reach } from "../objects/collections";
import { nameOf } from "../objects/object";
import type { State } from "../objects/stored";
import { listed } from "../objects/text";
import type { World } from "../objects/world";
import { controllersAmong, exceptionsFor, usersAmong } from "../teardown/index";
import { INSTALL_KINDS, nodeGroupFaults } from "./node-groups";
import { type ProgramView } from "./program-view";
import { type Stack } from "./stack";
import { BACKSTOP, TYPE_PREFIXES } from "./stub";
import { keyOf, nameInUrn, parseUrn } from "./urn";
import type { StackResource } from "./export-format";
import type { StackObject } from "./stack-objects";

/** The warnings about a guard's place in its program. The request must allow every deletion. */
export type WiringCheck = (world: World, request: TeardownRequest) => string[];

/** During an update, when the state does not yet show what the guard and the resources after it depend on. */
export function wiringWarnings(world: World, request: TeardownRequest, stack: Stack, view: ProgramView): string[] {
  // A ClusterGuard holds all that comes before it, and may delete what its own stack manages.
  if (exceptionsFor(request.target).coversCluster) return [];
  const declared = new Map(view.resources.map((each) => [each.key, each]));
  const hasMembers = (urn: string): boolean => declared.get(keyOf(urn))?.members !== undefined;
  const held = dependenciesInView(stack, view, ({ urn }) => hasMembers(urn));
  const isEarlier = ({ urn, parent = "" }: StackResource): boolean => {
    const entry = declared.get(keyOf(urn));
    const chart = stack.get(parent);
    // A chart's members come some time after the chart.
    const isMember = chart !== undefined && hasMembers(parent);
    return entry !== undefined && (isMember ? isEarlier(chart) : entry.isEarlier === true);
  };
  const earlier = stack.objects.filter(({ resource, fate }) => fate === "deleted" && isEarlier(resource));
  const unheld = earlier.filter(({ resource }) => !held.has(resource));
  return [...unheldControllerWarnings(world, request.target, unheld), ...earlyUserWarnings(world, request, earlier)];
}

/** What the guard depends on once this update has run. `includesChildren` picks components whose children count too. */
function dependenciesInView(
  stack: Stack,
  view: ProgramView,
  includesChildren: (component: StackResource) => boolean,
): Set<StackResource> {
  const held = new Set(view.resources.filter(({ isHeld }) => isHeld).map(({ key }) => key));
  const direct = stack.resources.filter(({ urn }) => held.has(keyOf(urn)));
  const children = direct.flatMap((each) => (includesChildren(each) ? stack.descendantsOf(each) : []));
  return reach([...direct, ...children], (each) => stack.dependenciesOf(each));
}

/** For a `ClusterGuard` that does not see the whole program, and so depends only on what that lists. */
export function clusterWiringWarnings(
  stack: Stack,
  cluster: StackResource,
  { name, logUrn }: Pick<State, "name" | "logUrn">,
  view: ProgramView,
): string[] {
  const own = parseUrn(logUrn);
  // The view lists the guard's own parents too, whose other children it does not depend on.
  const isParent = ({ urn, parent }: StackResource): boolean =>
    parent === undefined || parseUrn(urn).types.every((type, index) => type === own.types[index]);
  const held = dependenciesInView(stack, view, (each) => !each.custom && !isParent(each));
  const isOnCluster = (each: StackResource): boolean => stack.heldBy(each).has(cluster);
  const { problems, warnings } = nodeGroupFaults(stack, cluster, name, held);
  const installs = stack.objects
    .filter(({ ref, fate, resource }) => fate === "deleted" && INSTALL_KINDS.test(ref.kind) && !held.has(resource))
    .map(({ resource }) => resource);
  const unheld = distinct(installs).filter(isOnCluster);
  if (unheld.length > 0) {
    warnings.push(
      `This guard does not depend on ${listed(unheld.map(({ urn }) => nameInUrn(urn)))}. A destroy may remove that ` +
        "before the cluster is drained, which stops the controllers. Add it to the guard's dependsOn.",
    );
  }
  const isAwaited = ({ type, custom }: StackResource): boolean =>
    custom === true && !type.startsWith("pulumi:") && !type.endsWith(BACKSTOP);
  const isInBackstop = ({ urn }: StackResource): boolean => parseUrn(urn).types.at(-2)?.endsWith(BACKSTOP) === true;
  const isLate = own.type.startsWith(TYPE_PREFIXES.plugin) && [...held].filter(isAwaited).some(isOnCluster);
  if (isLate && !stack.resources.filter(isInBackstop).some(isOnCluster)) {
    warnings.push(
      "This guard exists only once all that it depends on does, so a first update that fails would leave the cluster " +
        `unguarded. Declare a ${BACKSTOP} too, with the same name and arguments and no dependsOn.`,
    );
  }
  return [...problems, ...warnings];
}

/** `unheld` are the stack's objects that the guard does not depend on. */
export function unheldControllerWarnings(world: World, target: Target, unheld: readonly StackObject[]): string[] {
  if (unheld.length === 0) return [];
  const controllers = controllersAmong(
    world,
    unheld.map(({ ref }) => ref),
    target,
  );
  if (controllers.length === 0) return [];
  return [
    `The stack has ${listed(controllers.map(nameOf))}, which seems to be the controller, but this guard does not ` +
      "depend on it. A destroy may remove it while the guard still needs it. Put it in the guard's dependsOn, or " +
      "declare it first and call holdStack().",
  ];
}

function earlyUserWarnings(world: World, request: TeardownRequest, earlier: readonly StackObject[]): string[] {
  const users = usersAmong(
    world,
    earlier.map(({ ref }) => ref),
    request,
  );
  if (users.length === 0) return [];
  return [
    `The stack has ${listed(users.map(nameOf))}, which needs the controller but is declared before this guard, ` +
      "so Pulumi does not delete it first. A destroy may be refused over it. Declare it after the guard, and call " +
      "coverStack() or give it a dependsOn on the guard.",
  ];
}
