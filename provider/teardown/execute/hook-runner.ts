import pLimit from "p-limit";
import { attempt } from "../../cluster/errors/attempt";
import type { Cluster } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/errors/cluster-error";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { Manifest } from "../../objects/manifest";
import { isTerminating, nameOf, type ApiKind, type LiveObject, type ObjectRef } from "../../objects/object";
import type { HookFailure } from "../diagnose/hooks";
import { HOOK_STARTED, HOOKS_DONE, resultOf, runsToCompletion, successRecordOf, type Hook } from "../plan/hooks";
import type { Round } from "../plan/planner";
import type { EventRecorder } from "./event-recorder";
import { POLLING, type Clock } from "./timing";

const FIELD_MANAGER = "pulumi-kubernetes-teardown-hooks";
const CONCURRENCY = 16;
const MOST_CONFLICTS = 3;

/**
 * Runs pre-delete hooks one after the other. It ignores their deletion policies: a hook stays until the teardown deletes
 * it with the target's other objects, so that a failed one's log can be read, and a successful one is not repeated.
 */
export class HookRunner {
  /** The hooks that this run has sent a write for. */
  readonly started: Set<ObjectRef> = new Set();

  constructor(
    private readonly cluster: Cluster,
    private readonly recorder: EventRecorder,
    private readonly clock: Clock,
    private readonly stop: AbortSignal,
    private readonly areSecret = false,
  ) {}

  async run(round: Round, hooks: readonly Hook[]): Promise<HookFailure | undefined> {
    for (const hook of hooks.filter(({ state }) => state !== "succeeded")) {
      this.recorder.awaitHook(hook.object);
      const failure = await this.runOne(round, hook);
      if (failure !== undefined) return failure;
    }
    await this.recordSuccess(round, hooks);
    round.tracker.hasRunHooks = true;
    return undefined;
  }

  private async runOne(round: Round, hook: Hook): Promise<HookFailure | undefined> {
    const at = { hook: hook.object };
    const kind = round.plan.world.kindOf(hook.object);
    if (kind === undefined) return { ...at, type: "not-served" };
    const started = hook.state === "running" && hook.live ? hook.live : await this.start(round, kind, hook);
    if ("hook" in started) return started;
    if (!runsToCompletion(started)) return undefined;
    const live = await this.until(kind, started, (one) => resultOf(one) !== "running");
    if (live === undefined) return { ...at, type: "vanished" };
    const result = resultOf(live);
    return result === "succeeded" ? undefined : { ...at, type: result === "failed" ? "failed" : "unfinished", live };
  }

  private async start(
    { plan, tracker }: Round,
    kind: ApiKind,
    { object, live, manifest }: Hook,
  ): Promise<LiveObject | HookFailure> {
    const { writer } = this.cluster;
    const at = { hook: object };
    if (live !== undefined && (!tracker.targets.includes(live) || plan.left.some((left) => left.object === live))) {
      // A stranger's account or role may serve the hook as well as its own would.
      return runsToCompletion(live) ? { ...at, type: "name-taken" } : live;
    }
    // A Job or Pod runs only once, so an earlier one must make way.
    if (live !== undefined && (runsToCompletion(live) || isTerminating(live))) {
      if (!isTerminating(live) && !this.stop.aborted) {
        const error = await this.write(object, writer.delete(kind, live, { policy: "Foreground" }));
        if (error instanceof ClusterError) return { ...at, type: "request", error };
      }
      if (await this.until(kind, live, () => false)) return { ...at, type: "not-replaced" };
    }
    if (this.stop.aborted) return { ...at, type: "out-of-time" };
    const options = { fieldManager: FIELD_MANAGER, force: true, sensitive: this.areSecret };
    const created = await this.write(object, writer.apply(kind, prepared(manifest, object), options));
    if (created instanceof ClusterError) return { ...at, type: "request", error: created };
    tracker.targetUids.pin(created);
    return created;
  }

  private async write<Answer>(hook: ObjectRef, request: Promise<Answer>): Promise<Answer | ClusterError> {
    const wasStarted = this.started.has(hook);
    this.started.add(hook);
    const answer = await attempt(request);
    // A server error leaves open whether the write was applied. Any other error says that it was not.
    if (answer instanceof ClusterError && answer.failure !== "failed" && !wasStarted) this.started.delete(hook);
    return answer;
  }

  /** Reads the object until it passes the test or time is up. Returns its last state, or nothing if it is gone. */
  private async until(
    kind: ApiKind,
    object: LiveObject,
    test: (live: LiveObject) => boolean,
  ): Promise<LiveObject | undefined> {
    let last = object;
    for (let pauseMs: number = POLLING.firstPauseMs; !this.stop.aborted; pauseMs *= 1.5) {
      await this.clock.sleep(Math.min(pauseMs, POLLING.longestPauseMs), this.stop);
      const live = await attempt(this.cluster.reader.get(kind, object, { full: true }));
      if (live instanceof ClusterError) continue;
      if (live?.uid !== object.uid) return undefined;
      if (test((last = live))) break;
    }
    return last;
  }

  private async recordSuccess({ plan }: Round, hooks: readonly Hook[]): Promise<void> {
    const { reader, writer } = this.cluster;
    const { value, carriers } = successRecordOf(plan, hooks, reader.now());
    const annotate = async (object: LiveObject): Promise<void> => {
      const kind = plan.world.kindOf(object) as ApiKind;
      let live: LiveObject | undefined = object;
      for (let tries = 0; tries < MOST_CONFLICTS && live?.uid === object.uid && !this.stop.aborted; tries++) {
        if ((await writer.relabel(kind, live, { annotations: { [HOOKS_DONE]: value } }, FIELD_MANAGER)) !== "conflict")
          return;
        live = await reader.get(kind, object);
      }
      if (live?.uid === object.uid && !this.stop.aborted) throw new ClusterError("failed", "it keeps changing");
    };

    const limit = pLimit(CONCURRENCY);
    const results = await Promise.all(carriers.map((object) => limit(() => attempt(annotate(object)))));
    const index = results.findIndex((result) => result instanceof ClusterError);
    const [object, error] = [carriers[index], results[index]];
    if (object && error)
      this.recorder.warn({
        code: "hooks-not-recorded",
        text: `The hooks have succeeded, but that could not be recorded on ${nameOf(object)} (${error.message}). If this run does not finish, skip the hooks in the next one.`,
      });
  }
}

/** A finished Job must stay until it has been read, so its time to live is left out. */
function prepared(manifest: Manifest, ref: ObjectRef): Manifest {
  const annotations = { ...manifest.metadata.annotations, [HOOK_STARTED]: "true" };
  const metadata = { ...manifest.metadata, namespace: ref.namespace, annotations };
  if (!isKind(ref, KIND.job)) return { ...manifest, metadata };
  return { ...manifest, metadata, spec: { ...(manifest.spec as object), ttlSecondsAfterFinished: undefined } };
}
