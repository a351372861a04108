// Tells a guard's provider what the program declares now, so that it can see what an update removes.
import * as pulumi from "@pulumi/pulumi";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { type DeclaredResource, type ProgramView } from "../../provider/stack/program-view";
import { isTeardownResource } from "../../provider/stack/stub";
import { stackName } from "../owning";
import { membersOf } from "../sdk/chart-members";
import {
  childrenOf,
  descendantsOf,
  isAwaitingEngine,
  isKubernetesResource,
  isOutput,
  isRemote,
  lineageOf,
  logicalNameOf,
  peek,
  toOutput,
  typeOf,
  urnOf,
} from "../sdk/internals";
import {
  declaredOptionsOf,
  declaredPropsOf,
  observedUrns,
  registeredBelow,
  registeredOptionsAt,
} from "../sdk/registrations";
import { keyOf } from "../../provider/stack/urn";
import type { EarlierResources } from "./earlier-resources";

const STEP_MS = 25;
/** A program that has asked nothing of the engine for this many steps may be waiting for the guard itself. */
const IDLE_STEPS = 4;
/** How long the guard waits for the next earlier resource to finish. */
const MOST_WAIT_MS = 60_000;

/** By component, the guards whose `coverStack()` has made its resources depend on them. */
const covers = new WeakMap<pulumi.Resource, pulumi.Resource[]>();

export function noteCover(component: pulumi.Resource, guard: pulumi.Resource): void {
  covers.set(component, [...(covers.get(component) ?? []), guard]);
}

/** Call it in the guard's constructor. The answer comes once all that the guard depends on has been registered. */
export async function viewOfProgram(
  guard: pulumi.Resource,
  { dependsOn, args }: { dependsOn: unknown; args: unknown },
  stackBefore: EarlierResources,
): Promise<ProgramView> {
  const stack = pulumi.runtime.getStackResource();
  const declared = (): pulumi.Resource[] =>
    (stack ? descendantsOf(stack) : []).filter((each) => declaredOptionsOf(each)?.urn === undefined);
  const around = lineageOf(guard);
  const earlier = new Set(declared().filter((each) => !around.includes(each)));
  await Promise.resolve();
  const certain = new Set(declared());

  const [named, inArgs] = await Promise.all([peek(toOutput(dependsOn)).promise(), peek(toOutput(args)).allResources()]);
  const given = [named, await stackBefore.dependsOn, [...inArgs], covers.get(guard)]
    .flat(2)
    .filter((each) => pulumi.Resource.isInstance(each));
  const held = given.flatMap((each) => (around.includes(each) ? [] : awaitedWith(each)));
  // A guard also holds whatever its parents depend on.
  const heldKeys = new Set((await Promise.all([...held, ...around].map(urnOf))).map(keyOf));
  await letFinish([...earlier]);

  const entries = new Map<string, DeclaredResource>();
  const add = (entry: DeclaredResource): void => void entries.set(entry.key, { ...entries.get(entry.key), ...entry });
  const turn = nextTurn();
  const describeOne = async (resource: pulumi.Resource): Promise<void> => {
    const { urn, members, ...facts } = await factsOf(resource, turn);
    const key = urn === undefined ? expectedKeyOf(resource) : keyOf(urn);
    const isCertain = stack ? certain.has(resource) : true;
    add({ key, ...facts, members: members?.state, isCertain, isEarlier: !stack || earlier.has(resource) });
    for (const member of members?.urns ?? [])
      add({ key: keyOf(member), id: members?.ids?.get(member), isMember: true });
  };
  await Promise.all((stack ? declared() : held).map(describeOne));
  for (const urn of observedUrns()) {
    add({ key: keyOf(urn), ...(hasOwnAlias(registeredOptionsAt(urn)) && { isAliased: true }) });
  }
  for (const key of heldKeys) add({ key, isHeld: true });

  const isPreview = pulumi.runtime.isDryRun();
  return {
    stack: stackName(),
    isPreview,
    isWholeProgram: stack !== undefined,
    hasAllHeld: stack !== undefined && !isPreview && !stackBefore.areHeld,
    resources: [...entries.values()],
  };
}

/** As the SDK has it: to depend on a local component is to wait for its children. */
function awaitedWith(resource: pulumi.Resource): pulumi.Resource[] {
  const isLocal = pulumi.ComponentResource.isInstance(resource) && !isRemote(resource);
  return [resource, ...(isLocal ? childrenOf(resource).flatMap(awaitedWith) : [])];
}

/** The guard can tell whether it should depend on an earlier resource only once that is in the cluster. */
async function letFinish(earlier: readonly pulumi.Resource[]): Promise<void> {
  const relevant = earlier.filter((each) => isKubernetesResource(each) || isTeardownResource(typeOf(each)));
  let isFinished = relevant.length === 0;
  const finishing = relevant.map((each) => knownOutputOf(each, "resources")?.promise() ?? urnOf(each));
  void Promise.allSettled(finishing).then(() => (isFinished = true));
  let deadline = performance.now() + MOST_WAIT_MS;
  for (const each of finishing)
    void Promise.allSettled([each]).then(() => (deadline = performance.now() + MOST_WAIT_MS));
  for (let idle = 0; !isFinished && idle < IDLE_STEPS && performance.now() < deadline;) {
    await sleep(STEP_MS);
    idle = isAwaitingEngine() ? 0 : idle + 1;
  }
}

interface Facts extends Pick<DeclaredResource, "isAliased" | "isUpgrading" | "id" | "objectName"> {
  /** Absent until Pulumi has registered the resource. */
  urn?: string;
  members?: { state: DeclaredResource["members"]; urns: string[]; ids?: Map<string, string | undefined> };
}

/** It waits for nothing, since the resource may be waiting for the guard. */
async function factsOf(resource: pulumi.Resource, turn: Promise<void>): Promise<Facts> {
  const soFar = <T>(promise: Promise<T> | undefined): Promise<T | void> =>
    Promise.race([promise?.catch(() => undefined), turn]);
  const isKubernetes = isKubernetesResource(resource);
  const registered = soFar(urnOf(resource));
  const [listed, hasNames, id, objectName] = !isKubernetes
    ? []
    : await Promise.all([
        soFar(knownOutputOf(resource, "resources")?.promise()),
        soFar(knownOutputOf(resource, "resourceNames")?.isKnown),
        soFar(idOf(resource)),
        soFar(objectNameOf(resource)),
      ]);
  const urn = await registered;
  const facts = {
    urn: urn ?? undefined,
    isAliased: lineageOf(resource).some((each) => hasOwnAlias(declaredOptionsOf(each))),
    isUpgrading: hasNames === false,
    id: id ?? undefined,
    objectName: objectName as Facts["objectName"],
  };
  if (!pulumi.ComponentResource.isInstance(resource) || !(isKubernetes || isRemote(resource))) return facts;
  // Another provider's component may declare children in an apply() of its own, so they are never all known.
  if (!isKubernetes || !urn) return { ...facts, members: { state: "unknown", urns: [] } };
  const urns = listed
    ? await membersOf(resource)
    : isRemote(resource) && registeredOptionsAt(urn)
      ? registeredBelow(urn)
      : [];
  // A preview gives a chart with an unknown value no members.
  const isKnown = urns.length > 0 || (Boolean(listed) && !pulumi.runtime.isDryRun());
  const objects = Object.values(listed ?? {}).filter((each) => pulumi.Resource.isInstance(each));
  const ids = new Map(await Promise.all(objects.map((each) => Promise.all([urnOf(each), idOf(each)]))));
  return { ...facts, members: { state: isKnown ? "all" : "unknown", urns, ids } };
}

/** A preview does not know the ID of a resource that it creates or replaces. */
async function idOf(resource: pulumi.Resource): Promise<string | undefined> {
  const id = knownOutputOf(resource, "id");
  if (id === undefined) return undefined;
  return (await id.isKnown) ? String(await id.promise()) : pulumi.runtime.isDryRun() ? "" : undefined;
}

async function objectNameOf(resource: pulumi.Resource): Promise<Facts["objectName"]> {
  const isObject = isKubernetesResource(resource) && pulumi.CustomResource.isInstance(resource);
  const props = isObject ? declaredPropsOf(resource) : undefined;
  if (props === undefined) return undefined;
  // A Helm Release has its name among its own inputs. Other unknown metadata must not hide a name that is known.
  const metadata = (props.metadata ?? props) as Record<string, unknown>;
  const isLater = isOutput(metadata) || metadata instanceof Promise;
  const stated = peek(toOutput(isLater ? metadata : { name: metadata.name, namespace: metadata.namespace }));
  if (!(await stated.isKnown)) return null;
  const { name = "", namespace = "" } = Object(await stated.promise()) as { name?: string; namespace?: string };
  return `${namespace}/${name}`;
}

function knownOutputOf(resource: pulumi.Resource, name: string): ReturnType<typeof peek> | undefined {
  const value: unknown = isKubernetesResource(resource) ? Reflect.get(resource, name) : undefined;
  return isOutput(value) ? peek(value) : undefined;
}

/** A URN lists the types of the resource's ancestors, apart from the stack's. */
function expectedKeyOf(resource: pulumi.Resource): string {
  return `${lineageOf(resource).slice(0, -1).map(typeOf).reverse().join("$")}::${logicalNameOf(resource)}`;
}

/** The Kubernetes SDK gives many resources aliases for their other API versions. Those do not count. */
function hasOwnAlias({ aliases = [] }: pulumi.ResourceOptions = {}): boolean {
  return aliases.some((alias) => {
    const { type, name, parent } = Object(alias) as pulumi.Alias;
    return isOutput(alias) || typeof type !== "string" || !type.startsWith("kubernetes:") || Boolean(name ?? parent);
  });
}
