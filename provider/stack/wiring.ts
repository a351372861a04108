// Faults in how a program orders a guard, its controller and the controller's users.
import type { Target, TeardownRequest } from "../contract/request";
import { distinct, reach } from "../objects/collections";
import { nameOf } from "../objects/object";
import { listed } from "../objects/text";
import type { World } from "../objects/world";
import { controllersAmong, usersAmong } from "../teardown/index";
import { INSTALL_KINDS, unheldNodeGroups } from "./node-groups";
import { type ProgramView } from "./program-view";
import { type Stack } from "./stack";
import { keyOf, nameInUrn } from "./urn";
import type { StackResource } from "./export-format";
import type { StackObject } from "./stack-objects";

/** The warnings about a guard's place in its program. The request must allow every deletion. */
export type WiringCheck = (world: World, request: TeardownRequest) => string[];

/** During an update, when the state does not yet show what the guard and the resources after it depend on. */
export function wiringWarnings(world: World, request: TeardownRequest, stack: Stack, view: ProgramView): string[] {
  // A ClusterGuard holds all that comes before it, and may delete what its own stack manages.
  if (request.target.wholeCluster) return [];
  const declared = new Map(view.resources.map((each) => [each.key, each]));
  const held = dependenciesInView(stack, view);
  const isEarlier = ({ urn, parent = "" }: StackResource): boolean => {
    const entry = declared.get(keyOf(urn));
    const chart = stack.get(parent);
    // A chart's members come some time after the chart.
    const isMember = chart !== undefined && declared.get(keyOf(parent))?.members !== undefined;
    return entry !== undefined && (isMember ? isEarlier(chart) : entry.isEarlier === true);
  };
  const earlier = stack.objects.filter(({ resource, fate }) => fate === "deleted" && isEarlier(resource));
  const unheld = earlier.filter(({ resource }) => !held.has(resource));
  return [...unheldControllerWarnings(world, request.target, unheld), ...earlyUserWarnings(world, request, earlier)];
}

/** What the guard depends on once this update has run. */
function dependenciesInView(stack: Stack, view: ProgramView): Set<StackResource> {
  const declared = new Map(view.resources.map((each) => [each.key, each]));
  const direct = stack.resources.filter(({ urn }) => declared.get(keyOf(urn))?.isHeld);
  const members = direct.flatMap((each) => (declared.get(keyOf(each.urn))?.members ? stack.descendantsOf(each) : []));
  return new Set([...members, ...reach(direct, (each) => stack.dependenciesOf(each))]);
}

/** For a `ClusterGuard` of the plugin, which depends only on what its program lists. */
export function clusterWiringWarnings(stack: Stack, cluster: StackResource, view: ProgramView): string[] {
  const held = dependenciesInView(stack, view);
  const installs = stack.objects
    .filter(({ ref, fate, resource }) => fate === "deleted" && INSTALL_KINDS.test(ref.kind) && !held.has(resource))
    .map(({ resource }) => resource);
  const unheld = [
    ...unheldNodeGroups(stack, cluster, held),
    ...distinct(installs).filter((each) => stack.heldBy(each).has(cluster)),
  ];
  if (unheld.length === 0) return [];
  return [
    `This guard does not depend on ${listed(unheld.map(({ urn }) => nameInUrn(urn)))}. A destroy may remove that ` +
      "before the cluster is drained, which stops the controllers. Add it to the guard's dependsOn.",
  ];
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
    `The stack holds ${listed(controllers.map(nameOf))}, which seems to be the controller, but this guard does not ` +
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
    `The stack holds ${listed(users.map(nameOf))}, which needs the controller but is declared before this guard, ` +
      "so Pulumi does not delete it first. A destroy may be refused over it. Declare it after the guard, and call " +
      "coverStack() or give it a dependsOn on the guard.",
  ];
}
