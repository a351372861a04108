// What `pulumi destroy` of a stack would do, found by reading its state and its clusters.
import pLimit, { type LimitFunction } from "p-limit";
import { isFailure } from "../../cluster/errors/cluster-error";
import { ClusterError, type Reader } from "../../cluster/index";
import type { TeardownRequest } from "../../contract/request";
import type { ComponentPlan, StackPlan } from "../../contract/stack-plan";
import { cached, distinct, groupBy } from "../../objects/collections";
import { InputError } from "../../objects/input-error";
import type { State } from "../../objects/stored";
import type { CommonArgs } from "../../policy/common-args";
import { overridesFor, PREFIX } from "../../policy/overrides";
import { policyOf } from "../../policy/policy";
import { stackCommands } from "../../policy/stack-commands";
import { kubectlFlags } from "../../policy/rerun";
import { noticeText } from "../../report/advice";
import type { StackPreview } from "../../report/stack-plan";
import { blockWarnings, scanAll } from "../../teardown/index";
import { forgetsUnreachable, withCluster } from "../connect";
import { hasEncrypted, type StackResource } from "../export-format";
import { drainOf, type StackCluster } from "../find-clusters";
import { connectionForDelete, storedClusterOf } from "../guarded-cluster";
import type { Operation } from "../operation";
import { isClusterGuard, guardStateOf } from "../routes";
import type { Stack } from "../stack";
import type { StackObject } from "../stack-objects";
import { readState } from "../stored-state";
import { inSameCluster } from "../successors";
import { nameInUrn, providerUrnIn } from "../urn";
import { unheldControllerWarnings } from "../wiring";
import { planCluster } from "./cluster-plan";
import type { DestroyView, PlannedDelete } from "./planned-delete";
import { Walk, type Scan, type Teardown } from "./walk";
import { BACKSTOP } from "../stub";

export interface DestroyOptions {
  planDelete: (state: State, view: DestroyView) => Promise<PlannedDelete>;
  /** The destroy that printed commands repeat. */
  operation: Operation;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** A resource's state, with a connection that can be used. The export may have its secrets encrypted. */
  complete: (exported: State) => State;
  /** The clusters to report on, beyond what the components do in them. */
  clusters?: readonly StackCluster[];
}

/** Someone is waiting for a preview, and would rather hear at once that a cluster does not answer. */
const PATIENCE_SECONDS = 5;

/**
 * The scans of one server take turns, since together they would send it many times the limit of requests. Pulumi asks
 * for several previews at once, so the queues belong to the process.
 */
const queues = new Map<string, LimitFunction>();

type Result = ComponentPlan["result"];

/** What needs a scan: one of the package's resources, or a cluster. The scan fills in the rest. */
interface Subject {
  state?: Pick<State, "name" | "connection" | "identity">;
  request?: TeardownRequest;
  scan?: Scan;
  /** Set once it is known that it will get no plan. */
  result?: Result;
}

interface Part extends Subject, Partial<Omit<Teardown, "resource" | "state">> {
  resource: StackResource;
  state?: State<CommonArgs>;
  title: string;
}

interface Site extends Subject {
  cluster: StackCluster;
  request: TeardownRequest;
  warnings: string[];
}

/** Whether a preview needs a part of this state that is encrypted. */
export function lacksSecrets({ args, connection, hookManifests }: Partial<State & { hookManifests: string }>): boolean {
  return hasEncrypted([args, connection, args?.hooks !== "skip" && hookManifests]);
}

/** It writes nothing. A component or a cluster that cannot be previewed gets an error, and the others go on. */
export async function planDestroy(stack: Stack, options: DestroyOptions): Promise<StackPreview> {
  const { env, operation, clusters = [] } = options;
  const parts = stack.components.map((resource) => partOf(resource, stack, options));
  const sites = clusters.map((cluster): Site => {
    return { cluster, state: { ...cluster, name: "" }, request: drainOf(stack, cluster, env), warnings: [] };
  });
  const groups = groupBy([...parts, ...sites], ({ state }) => state && accessKey(state, env));
  await Promise.all([...groups.values()].map((group) => scan(group, stack, options)));

  const teardowns = parts.filter((part): part is Part & Teardown => part.result === undefined);
  const walk = new Walk(stack, distinct([...parts, ...sites].map(({ scan }) => scan)), teardowns);
  const depths = distinct(parts.map(({ resource }) => stack.depthOf(resource))).sort((a, b) => b - a);
  const components = parts.map((part): ComponentPlan => {
    const { resource, title, result } = part;
    const { urn, type, outputs } = resource;
    return {
      ...{
        urn,
        logUrn: String(outputs.logUrn),
        name: nameInUrn(urn),
        type: type.slice(type.lastIndexOf(":") + 1),
        title,
      },
      server: part.state?.identity.server,
      step: depths.indexOf(stack.depthOf(resource)) + 1,
      result: result ?? { type: "plan", plan: walk.plans.get(resource)!.plan },
      warnings: wiringWarningsOf(part, stack),
    };
  });
  return {
    components: components.sort((a, b) => a.step - b.step || a.name.localeCompare(b.name, "en")),
    clusters: sites.flatMap(({ cluster, request, scan, warnings }) => {
      const plan = scan && planCluster(stack, cluster, request, scan, walk);
      return plan ? { ...plan, warnings: [...plan.warnings, ...warnings] } : [];
    }),
    unchecked: sites.flatMap((site) => uncheckedIn(site)),
    byPulumi: walk.byPulumi,
    protectedUrns: operation.protection ? [] : stack.resources.filter(({ protect }) => protect).map(({ urn }) => urn),
    commands: stackCommands(
      [...walk.plans.values()].map(({ planned }) => planned),
      operation,
      env,
    ),
  };
}

function partOf(resource: StackResource, stack: Stack, { env, complete }: DestroyOptions): Part {
  const part = { resource, title: nameInUrn(resource.urn) };
  const idle = (reason: string): Part => ({ ...part, result: { type: "idle", reason } });
  if (overridesFor(part.title, env).skip) return idle(`${PREFIX}SKIP forgets it without touching the cluster`);
  if (stack.fateOf(resource) === "retained") return idle("it has retainOnDelete, so Pulumi skips its delete");
  if (stack.fateOf(resource) === "deleted-with") return idle("it has deletedWith, so Pulumi skips its delete");
  if (resource.outputs.type === BACKSTOP)
    return idle("its guard is missing, so it only refuses while the cluster is not drained");
  try {
    const state = complete(readState(resource.outputs));
    if (lacksSecrets(state)) {
      throw new InputError(["Its settings are encrypted in the stack's state. Export that with --show-secrets."]);
    }
    return { ...part, state };
  } catch (error) {
    return { ...part, result: failed(error) };
  }
}

/** Other credentials may see other objects, so only those with equal ones share a scan. */
function accessKey({ name, connection, identity }: NonNullable<Subject["state"]>, env: NodeJS.ProcessEnv): string {
  const { kubeconfig, context, cluster } = connection;
  const landmarks = identity.landmarks.map(({ uid }) => uid);
  return JSON.stringify([
    overridesFor(name, env).kubeconfig ?? kubeconfig,
    context,
    cluster,
    identity.server,
    landmarks,
  ]);
}

async function scan(group: readonly (Part | Site)[], stack: Stack, options: DestroyOptions): Promise<void> {
  const { env, signal } = options;
  const first = group[0]!.state!;
  const access = {
    overrides: overridesFor(first.name, env),
    signal,
    mayWrite: () => false,
    patienceSeconds: PATIENCE_SECONDS,
  };
  let isReached = false;
  try {
    await withCluster(first, access, async ({ reader }) => {
      isReached = true;
      await Promise.all(
        group.map((each) => prepare(each, reader, stack, options).catch((error) => (each.result = failed(error)))),
      );
      const inTurn = cached(queues, reader.server, () => pLimit(1));
      const world = await inTurn(scanAll, reader, distinct(group.map(({ request }) => request)));
      const scan = { world, objects: objectsIn(stack, first, options.clusters ?? []) };
      for (const each of group) each.scan = scan;
    });
  } catch (error) {
    if (signal.aborted) throw error;
    const isUnreachable = !isReached && isFailure(error, "unreachable");
    for (const each of group)
      each.result ??= (isUnreachable && "resource" in each && whyForgotten(each, stack, env)) || failed(error);
  }
}

async function prepare(subject: Part | Site, reader: Reader, stack: Stack, options: DestroyOptions): Promise<void> {
  if ("cluster" in subject) {
    const flags = kubectlFlags(subject.cluster.connection, { overrides: {}, env: options.env });
    subject.warnings = (await blockWarnings(reader)).map((block) => noticeText(block, flags));
    return;
  }
  const { env, operation, planDelete } = options;
  const state = subject.state!;
  const policy = { ...policyOf(state, overridesFor(state.name, env), true), uidsInState: stack.uids };
  const planned = await planDelete(state, { reader, stack, policy, env, operation });
  subject.title = planned.title;
  if ("request" in planned) Object.assign(subject, { request: planned.request, alsoDeletes: planned.alsoDeletes });
  else subject.result = { type: "idle", reason: planned.idleBecause };
}

/** Why the delete would let go of a cluster that does not answer, if it would. */
function whyForgotten({ resource, state }: Part, stack: Stack, env: NodeJS.ProcessEnv): Result | undefined {
  const guard = isClusterGuard(resource) ? guardStateOf(resource) : undefined;
  if (guard && storedClusterOf(stack, guard) === undefined)
    return { type: "idle", reason: "the cluster is unreachable, and the stack no longer has it" };
  const { connection = {} } = state ?? {};
  const reason = "the cluster is unreachable, and deleteUnreachable forgets it";
  return forgetsUnreachable(guard ? connectionForDelete({ ...guard, connection }) : connection, env)
    ? { type: "idle", reason }
    : undefined;
}

/** A Helm release's objects have no UID in the state, so only their provider tells them from namesakes in another cluster. */
function objectsIn(stack: Stack, here: Pick<State, "identity">, clusters: readonly StackCluster[]): StackObject[] {
  const routes = clusters.filter((each) => !inSameCluster(each, here)).flatMap(({ routes }) => routes);
  const elsewhere = new Set(routes.map(({ resource }) => resource?.urn));
  return stack.objects.filter(
    ({ resource, fate, isComponents }) =>
      fate === "deleted" && !isComponents && !elsewhere.has(providerUrnIn(resource.provider ?? "")),
  );
}

/** A connection that stands in for a provider's own leads to the right cluster only if that has some of the provider's objects. */
function uncheckedIn({ cluster, scan, result }: Site): StackPlan["unchecked"] {
  if (result?.type === "error") return [{ label: cluster.identity.server, error: result.error }];
  const byProvider = groupBy(scan?.objects ?? [], ({ resource }) => providerUrnIn(resource.provider ?? ""));
  return cluster.routes.flatMap(({ label, resource, isSubstitute }) => {
    const objects = (isSubstitute && byProvider.get(resource?.urn ?? "")) || [];
    const isHere = ({ ref }: StackObject): boolean =>
      (ref.uid ? scan?.world.byUid(ref.uid) : scan?.world.at(ref)) !== undefined;
    if (objects.length === 0 || objects.some(isHere)) return [];
    return { label, error: new ClusterError("unreachable", `${cluster.identity.server} has none of its objects.`) };
  });
}

function wiringWarningsOf({ resource, request, scan }: Part, stack: Stack): string[] {
  if (!request || !scan) return [];
  const held = stack.heldBy(resource);
  const others = stack.objects.filter((object) => object.fate === "deleted" && !held.has(object.resource));
  return unheldControllerWarnings(scan.world, request.target, others);
}

function failed(error: unknown): Result {
  return { type: "error", error: error instanceof Error ? error : new Error(String(error)) };
}
