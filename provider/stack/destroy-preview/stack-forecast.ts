// What `pulumi destroy` of a stack would do, found by reading its state and its clusters.
import { ClusterError } from "../../cluster/index";
import type { PlanSummary } from "../../contract/events";
import type { ComponentForecast, PlainRef, StackForecast } from "../../contract/forecast";
import type { TeardownRequest } from "../../contract/request";
import { distinct, groupBy } from "../../objects/collections";
import { InputError } from "../../objects/input-error";
import type { State } from "../../objects/stored";
import type { StackPreview } from "../../report/stack-plan";
import { Forecast } from "../../teardown/index";
import type { CommonArgs } from "../../policy/common-args";
import type { Operation } from "../operation";
import { overridesFor, PREFIX } from "../../policy/overrides";
import { policyOf } from "../../policy/policy";
import { stackCommands, type Planned } from "../../policy/stack-commands";
import { type Stack } from "../stack";
import { unheldControllerWarnings } from "../wiring";
import { nameInUrn } from "../urn";
import { hasEncrypted, type StackResource } from "../export-format";
import { readState } from "../stored-state";
import { withCluster, forgetsUnreachable } from "../connect";
import type { DestroyView, PlannedDelete } from "./planned-delete";

export interface ForecastOptions {
  planDelete: (state: State, view: DestroyView) => Promise<PlannedDelete>;
  /** The destroy that printed commands repeat. */
  operation: Operation;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** A resource's state, with a connection that can be used. The export may have its secrets encrypted. */
  complete: (exported: State) => State;
}

/** Someone is waiting for a preview, and would rather hear at once that a cluster does not answer. */
const PATIENCE_SECONDS = 5;

type Result = ComponentForecast["result"];

/** One of the package's resources, on its way to a `ComponentForecast`. */
interface Part {
  resource: StackResource;
  title: string;
  state?: State<CommonArgs>;
  request?: TeardownRequest;
  alsoDeletes?: readonly PlainRef[];
  /** The scan that was made with its connection. */
  forecast?: Forecast;
  result?: Result;
  planned?: Planned;
  warnings: string[];
}

/** Whether a preview needs a part of this state that is encrypted. */
export function lacksSecrets({ args, connection, hookManifests }: Partial<State & { hookManifests: string }>): boolean {
  return hasEncrypted([args, connection, args?.hooks === "run" && hookManifests]);
}

/** It writes nothing. A component that cannot be previewed gets an error as its result, and the others go on. */
export async function forecastStack(stack: Stack, options: ForecastOptions): Promise<StackPreview> {
  const parts = stack.components.map((resource) => partOf(resource, stack, options));
  const connected = groupBy(parts, ({ state }) => state && accessKey(state, options.env));
  await Promise.all([...connected.values()].map((group) => scan(group, stack, options)));
  for (const part of parts) {
    const { resource, request, forecast } = part;
    if (!request || !forecast) continue;
    const held = stack.heldBy(resource);
    const others = stack.objects.filter((object) => object.fate === "deleted" && !held.has(object.resource));
    part.warnings = unheldControllerWarnings(forecast, request.target, others);
  }
  const byPulumi = walk(stack, parts);
  const depths = distinct(parts.map(({ resource }) => stack.depthOf(resource))).sort((a, b) => b - a);
  const components = parts.map(({ resource: { urn, type }, resource, title, result, warnings }) => ({
    ...{ urn, name: nameInUrn(urn), type: type.slice(type.lastIndexOf(":") + 1), title, warnings },
    logUrn: String(resource.outputs.logUrn),
    step: depths.indexOf(stack.depthOf(resource)) + 1,
    result: result as Result,
  }));
  return {
    components: components.sort((a, b) => a.step - b.step || a.name.localeCompare(b.name, "en")),
    byPulumi,
    protectedUrns: stack.resources.filter(({ protect }) => protect).map(({ urn }) => urn),
    commands: stackCommands(distinct(parts.map(({ planned }) => planned)), options.operation, options.env),
  };
}

function partOf(resource: StackResource, stack: Stack, { env, complete }: ForecastOptions): Part {
  const part = { resource, title: nameInUrn(resource.urn), warnings: [] };
  const idle = (reason: string): Part => ({ ...part, result: { type: "idle", reason } });
  if (overridesFor(part.title, env).skip) return idle(`${PREFIX}SKIP forgets it without touching the cluster`);
  if (stack.fateOf(resource) === "retained") return idle("it has retainOnDelete, so Pulumi skips its delete");
  if (stack.fateOf(resource) === "deleted-with") return idle("it has deletedWith, so Pulumi skips its delete");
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

/** Components with other credentials may see other objects, so only those with equal ones share a scan. */
function accessKey({ name, connection, identity }: State, env: NodeJS.ProcessEnv): string {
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

async function scan(group: readonly Part[], stack: Stack, { env, signal, planDelete }: ForecastOptions): Promise<void> {
  const first = group[0]?.state as State;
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
      const findIntent = async (part: Part): Promise<void> => {
        const state = part.state as State<CommonArgs>;
        const policy = { ...policyOf(state, overridesFor(state.name, env), true), uidsInState: stack.uids };
        const intent = await planDelete(state, { reader, stack, policy });
        if ("request" in intent) Object.assign(part, intent);
        else Object.assign(part, { title: intent.title, result: { type: "idle", reason: intent.idleBecause } });
      };
      await Promise.all(group.map((part) => findIntent(part).catch((error) => (part.result = failed(error)))));
      const forecast = await Forecast.scan(reader, distinct(group.map(({ request }) => request)));
      for (const part of group) part.forecast = forecast;
    });
  } catch (error) {
    if (signal.aborted) throw error;
    const isUnreachable = !isReached && error instanceof ClusterError && error.failure === "unreachable";
    for (const part of group) {
      part.result ??=
        isUnreachable && forgetsUnreachable(part.state?.connection ?? {}, env)
          ? { type: "idle", reason: "the cluster is unreachable, and deleteUnreachable forgets it" }
          : failed(error);
    }
  }
}

function failed(error: unknown): Result {
  return { type: "error", error: error instanceof Error ? error : new Error(String(error)) };
}

/** Gives each part its plan, on the cluster as the steps before it will have left it. */
function walk(stack: Stack, parts: readonly Part[]): StackForecast["byPulumi"] {
  const forecasts = distinct(parts.map(({ forecast }) => forecast));
  const markGone = (uids: readonly string[]): void => forecasts.forEach((forecast) => forecast.remove(uids));
  const deletePlainly = (refs: readonly PlainRef[]): StackForecast["byPulumi"][] =>
    forecasts.map((forecast) => {
      const gone = forecast.goneWith(refs);
      markGone(gone.uids);
      return gone;
    });
  const objectsAt = groupBy(stack.objects, ({ resource, fate, isComponents }) =>
    fate === "deleted" && !isComponents ? stack.depthOf(resource) : undefined,
  );
  const partsAt = groupBy(parts, ({ resource, result }) => (result ? undefined : stack.depthOf(resource)));

  const gone = distinct([...objectsAt.keys(), ...partsAt.keys()])
    .sort((a, b) => b - a)
    .flatMap((depth) => {
      // A component waits for what Pulumi is deleting at the same time, so that comes first.
      const byPulumi = deletePlainly((objectsAt.get(depth) ?? []).map(({ ref }) => ref));
      const waiting = new Set(partsAt.get(depth));
      while (waiting.size > 0) {
        const { part, plan, planned } = nextOf([...waiting]);
        Object.assign(part, { result: { type: "plan", plan }, planned });
        markGone(plan.uids);
        deletePlainly(part.alsoDeletes ?? []);
        waiting.delete(part);
      }
      return byPulumi;
    });
  return {
    objects: gone.flatMap(({ objects }) => objects),
    disks: gone.flatMap(({ disks }) => disks),
    balancers: gone.flatMap(({ balancers }) => balancers),
  };
}

/** Of components that are deleted together, one that may not delete an object waits for another that may. */
function nextOf(parts: readonly Part[]): { part: Part; plan: PlanSummary; planned: Planned } {
  let first: ReturnType<typeof nextOf> | undefined;
  for (const part of parts) {
    const { resource, state, request, forecast } = part as Required<Part>;
    const now = forecast.copy();
    const { uidsInState } = request.policy;
    const planUnder: Planned["planUnder"] = (policy) => now.plan({ ...request, policy: { ...policy, uidsInState } });
    const next = { part, plan: now.plan(request), planned: { urn: resource.urn, state, planUnder } };
    if (next.plan.refusals.length === 0) return next;
    first ??= next;
  }
  return first as ReturnType<typeof nextOf>;
}
