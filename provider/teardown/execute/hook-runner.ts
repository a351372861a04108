import type { Clock } from "../../cluster/clock";
import { attempt } from "../../cluster/errors/attempt";
import type { Reader } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/errors/cluster-error";
import { poll, retryOnConflict } from "../../cluster/polling";
import { withoutTimeToLive, type Manifest } from "../../objects/manifest";
import { isTerminating, nameOf, type ApiKind, type LiveObject, type ObjectRef } from "../../objects/object";
import { TEARDOWN_MANAGER } from "../../objects/own-marks";
import { resultOf, runsToCompletion } from "../../relations/workloads";
import type { HookFailure } from "../diagnose/hooks";
import { HOOK_STARTED, HOOKS_DONE, successRecordOf, type Hook } from "../plan/hooks";
import type { Round } from "../plan/planner";
import type { Deleter } from "./deleter";
import type { EventRecorder } from "./event-recorder";

/**
 * Runs hooks one after the other. It ignores their deletion policies: a hook stays until the teardown deletes
 * it with the target's other objects, so that a failed one's log can be read, and a successful one is not repeated.
 */
export class HookRunner {
  private readonly tried: ObjectRef[] = [];

  constructor(
    private readonly reader: Reader,
    private readonly deleter: Deleter,
    private readonly recorder: EventRecorder,
    private readonly clock: Clock,
    private readonly stop: AbortSignal,
    private readonly areSecret = false,
  ) {}

  /** The hooks that this run has sent a write for. */
  get started(): ObjectRef[] {
    return this.tried.filter((hook) => this.deleter.hasChanged(hook));
  }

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
    this.tried.push(object);
    const at = { hook: object };
    if (live !== undefined && (!tracker.targets.includes(live) || plan.left.some((left) => left.object === live))) {
      // A stranger's account or role may serve the hook as well as its own would.
      return runsToCompletion(live) ? { ...at, type: "name-taken" } : live;
    }
    // A Job or Pod runs only once, so an earlier one must make way.
    if (live !== undefined && (runsToCompletion(live) || isTerminating(live))) {
      if (!isTerminating(live) && !this.stop.aborted) {
        const error = await this.deleter.sendFor(object, (writer) =>
          writer.delete(kind, live, { policy: "Foreground" }),
        );
        if (error instanceof ClusterError) return { ...at, type: "request", error };
      }
      if (await this.until(kind, live, () => false)) return { ...at, type: "not-replaced" };
    }
    if (this.stop.aborted) return { ...at, type: "out-of-time" };
    const options = { fieldManager: TEARDOWN_MANAGER, force: true, sensitive: this.areSecret };
    const created = await this.deleter.sendFor(object, (writer) =>
      writer.apply(kind, prepared(manifest, object), options),
    );
    if (created instanceof ClusterError) return { ...at, type: "request", error: created };
    tracker.targetUids.pin(created);
    return created;
  }

  /** Reads the object until it passes the test or time is up. Returns its last state, or nothing if it is gone. */
  private until(
    kind: ApiKind,
    object: LiveObject,
    test: (live: LiveObject) => boolean,
  ): Promise<LiveObject | undefined> {
    let last: LiveObject | undefined = object;
    const read = async (): Promise<LiveObject | undefined> => {
      const live = await attempt(this.reader.get(kind, object, { full: true }));
      if (!(live instanceof ClusterError)) last = live?.uid === object.uid ? live : undefined;
      return last;
    };
    return poll(read, (live) => live === undefined || test(live), { stop: this.stop, clock: this.clock });
  }

  private async recordSuccess({ plan }: Round, hooks: readonly Hook[]): Promise<void> {
    const { value, carriers } = successRecordOf(plan, hooks, this.reader.now());
    const annotate = async (object: LiveObject): Promise<ClusterError | undefined> => {
      const kind = plan.world.kindOf(object) as ApiKind;
      const result = await this.deleter.sendFor(object, (writer) =>
        retryOnConflict(
          object,
          () => this.reader.get(kind, object),
          (live) => writer.relabel(kind, live, { annotations: { [HOOKS_DONE]: value } }, TEARDOWN_MANAGER),
        ),
      );
      if (result === "conflict") return new ClusterError("failed", "it keeps changing");
      return result instanceof ClusterError ? result : undefined;
    };

    const results = this.stop.aborted ? [] : await Promise.all(carriers.map(annotate));
    const index = results.findIndex((result) => result instanceof ClusterError);
    const [object, error] = [carriers[index], results[index]];
    if (object && error)
      this.recorder.warn({
        code: "hooks-not-recorded",
        text: `The hooks have succeeded, but that could not be recorded on ${nameOf(object)} (${error.message}). If this run does not finish, skip the hooks in the next one.`,
      });
  }
}

function prepared(manifest: Manifest, { namespace }: ObjectRef): Manifest {
  const annotations = { ...manifest.metadata.annotations, [HOOK_STARTED]: "true" };
  return { ...withoutTimeToLive(manifest), metadata: { ...manifest.metadata, namespace, annotations } };
}
