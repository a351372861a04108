import { ClusterError, endsConnection, isFailure } from "../cluster/errors/cluster-error";
import { SYSTEM_CLOCK } from "../cluster/clock";
import { poll } from "../cluster/polling";
import { DEFAULT_POLICY } from "../contract/request";
import { KindTable } from "../objects/kind-table";
import { withoutTimeToLive } from "../objects/manifest";
import { isTerminating, nameOf, refKey, type ApiKind, type LiveObject } from "../objects/object";
import { EXTENSION_STAGE, type ApplyStep } from "./apply-order";
import { inParallel, readAsDeclared, readObjects } from "./live-objects";
import { duplicatesAmong } from "./members";
import { hasReadiness, podProblemOf, readinessOf, type Readiness } from "./readiness";
import { isDefinition } from "./refs";
import { redacted } from "./secrets";
import { ApplyError, listing, type Session } from "./session";
import { readinessBy } from "./wait-for";

const START_PATIENCE_MS = 5000;
/** A timeout lists the pods of only as many workloads as its message has room for. */
const MAX_EXPLAINED = 10;

type Unready = Exclude<Readiness, { state: "ready" }> & { object?: LiveObject };

export interface RolloutOptions {
  skipAwait: boolean;
  /** For the whole rollout. Without it, each object has its own limit, counted from its first try. */
  timeoutSeconds?: number;
  kinds: KindTable;
  /** The objects that need no apply, by key. A Job that has run and gone is there as undefined. */
  current: ReadonlyMap<string, LiveObject | undefined>;
  /** Values that must not appear in a message. */
  secrets: readonly string[];
  apply: (step: ApplyStep, kind: ApiKind) => Promise<LiveObject>;
  /** Keys of the objects that could not be read beforehand, or were terminating. */
  unchecked: ReadonlySet<string>;
  /** Throws if the set may not take these. */
  checkOwners: (objects: Iterable<LiveObject>) => Promise<void>;
  /** Called after each round that leaves something to wait for. */
  onWait: (waiting: { applied: boolean; name: string; message: string; others: number }) => Promise<void>;
}

export function skipsAwait({ manifest }: ApplyStep, { skipAwait }: { skipAwait: boolean }): boolean {
  return skipAwait || manifest.metadata.annotations?.["pulumi.com/skipAwait"] === "true";
}

/**
 * Applies in rounds. An object that cannot be applied yet delays only the objects that depend on it. Readiness is
 * awaited last, because an object may need a later one to become ready, such as a webhook's backend.
 */
export class Rollout {
  /** By the step's key. */
  readonly applied = new Map<string, LiveObject>();
  private readonly unready = new Map<ApplyStep, Unready>();
  private readonly ready = new Set<string>();
  private readonly postponed = new Map<ApplyStep, string>();
  private readonly firstTried = new Map<ApplyStep, number>();
  private readonly failures: string[] = [];
  private readonly unchecked: Set<string>;
  /** Jobs that get their time to live only once their result has been read. */
  private readonly lacksTimeToLive = new Set<ApplyStep>();
  /** It is read again when a kind is missing, so by the end it has the kinds of the set's own CRDs. */
  kinds: KindTable;

  constructor(
    private readonly session: Session,
    private readonly steps: readonly ApplyStep[],
    private readonly options: RolloutOptions,
  ) {
    this.kinds = options.kinds;
    this.unchecked = new Set(options.unchecked);
    const needed = new Set(steps.flatMap(({ key, after }) => (options.current.has(key) ? [] : after)));
    for (const step of steps.filter(({ key }) => options.current.has(key))) {
      const live = options.current.get(step.key);
      if (live) this.applied.set(step.key, live);
      // An unchanged object that is unhealthy must not delay a change that does not depend on it.
      if (live && needed.has(step.key)) this.startWaiting(step);
      else this.ready.add(step.key);
    }
  }

  async run(): Promise<void> {
    const { timeoutSeconds, onWait } = this.options;
    const start = SYSTEM_CLOCK.now();
    const limitOf = (step: ApplyStep): number => timeoutSeconds ?? step.timeoutSeconds ?? DEFAULT_POLICY.timeoutSeconds;
    const isLate = (step: ApplyStep): boolean =>
      SYSTEM_CLOCK.now() - (timeoutSeconds === undefined ? (this.firstTried.get(step) ?? start) : start) >=
      limitOf(step) * 1000;
    const advance = async (): Promise<"ready" | "moved" | "waiting"> => {
      const readyBefore = this.ready.size;
      await this.applyRound();
      await this.readReadiness();
      const waits = [...this.unready.keys(), ...this.postponed.keys()];
      const [first] = waits;
      if (this.ready.size === this.steps.length) return "ready";
      // What became ready may be what others were waiting for.
      if (this.ready.size > readyBefore || !first) return "moved";
      const late = waits.filter(isLate);
      if (late[0]) {
        const describe = async (step: ApplyStep, index: number): Promise<string> =>
          `${nameOf(step.ref)}: ${await this.whyWaiting(step, index < MAX_EXPLAINED)}`;
        throw new ApplyError(listing(`Not ready after ${limitOf(late[0])}s:`, await Promise.all(late.map(describe))));
      }
      const message = await this.whyWaiting(first, true);
      await onWait({ applied: this.unready.has(first), name: nameOf(first.ref), message, others: waits.length - 1 });
      return "waiting";
    };
    for (let state = "moved"; state === "moved";) state = await poll(advance, (one) => one !== "waiting");
  }

  private async whyWaiting(step: ApplyStep, readsPods: boolean): Promise<string> {
    const { message = this.postponed.get(step), object } = this.unready.get(step) ?? {};
    const problem = object && readsPods ? await podProblemOf(this.session.cluster.reader, object) : undefined;
    return redacted([message, problem].filter(Boolean).join(". "), this.options.secrets);
  }

  private async applyRound(): Promise<void> {
    for (const stage of new Set(this.steps.map(({ stage }) => stage))) {
      const due = this.steps
        .filter((step) => step.stage === stage && !this.applied.has(step.key) && !this.ready.has(step.key))
        .filter(({ after }) => after.every((key) => this.ready.has(key)));
      if (due.length === 0) continue;
      for (const step of due) if (!this.firstTried.has(step)) this.firstTried.set(step, SYSTEM_CLOCK.now());
      // A fail-closed webhook that is registered before its own pods are made would refuse them.
      if (stage === EXTENSION_STAGE && !due.every((step) => this.postponed.has(step))) await this.awaitStart();
      await inParallel(await this.admit(due), ([step, kind]) => this.apply(step, kind));
      this.throwFailures();
      if (due.some(({ ref }) => isDefinition(ref))) await this.awaitStart();
    }
  }

  /** The steps that can be applied now: their kind is served, and their name is free or belongs to the set. */
  private async admit(steps: readonly ApplyStep[]): Promise<[ApplyStep, ApiKind][]> {
    const { reader } = this.session.cluster;
    if (steps.some(({ ref }) => !this.kinds.served(ref))) await this.rediscover();
    const unchecked = steps.filter(({ key, ref }) => this.unchecked.has(key) && this.kinds.served(ref));
    let existing: Map<string, LiveObject>;
    try {
      existing = await readObjects(
        reader,
        this.kinds,
        unchecked.map(({ ref }) => ref),
      );
    } catch (error) {
      if (!isFailure(error, "webhook", "failed")) throw error;
      for (const step of unchecked) this.postponed.set(step, error.message);
      return this.admit(steps.filter((step) => !unchecked.includes(step)));
    }
    await this.options.checkOwners(existing.values());
    return steps.flatMap((step): [ApplyStep, ApiKind][] => {
      const kind = this.kinds.served(step.ref);
      const live = existing.get(refKey(this.kinds.scoped(step.ref)));
      if (!kind) this.postponed.set(step, this.kinds.listFailure(step.ref)?.reason ?? "Its kind is not served yet");
      else if (live && isTerminating(live)) this.postponeUntilGone(step, live);
      else return [[step, kind]];
      return [];
    });
  }

  private async rediscover(): Promise<void> {
    this.kinds = new KindTable(await this.session.cluster.reader.discover());
    const refs = this.steps.map(({ ref }) => ref);
    this.failures.push(...duplicatesAmong(refs, this.kinds));
    this.throwFailures();
  }

  private async apply(step: ApplyStep, kind: ApiKind): Promise<void> {
    try {
      const manifest = this.isAwaited(step) ? withoutTimeToLive(step.manifest) : step.manifest;
      const live = await this.options.apply({ ...step, manifest }, kind);
      if (manifest !== step.manifest) this.lacksTimeToLive.add(step);
      if (isTerminating(live)) return this.postponeUntilGone(step, live);
      this.applied.set(step.key, live);
      this.postponed.delete(step);
      this.startWaiting(step);
    } catch (error) {
      const concernsObject = error instanceof ApplyError || (error instanceof ClusterError && !endsConnection(error));
      if (!concernsObject) throw error;
      if (error instanceof ClusterError && this.mayPass(step, error)) this.postponed.set(step, error.message);
      else this.fail(step, error.message);
    }
  }

  private isAwaited(step: ApplyStep): boolean {
    return !skipsAwait(step, this.options) && (hasReadiness(step.ref) || step.waitFor.length > 0);
  }

  private startWaiting(step: ApplyStep): void {
    if (!this.isAwaited(step) && !isDefinition(step.ref)) return void this.ready.add(step.key);
    this.firstTried.set(step, SYSTEM_CLOCK.now());
    this.unready.set(step, { state: "starting", message: "Applied" });
  }

  private mayPass(step: ApplyStep, { failure, message }: ClusterError): boolean {
    // A definition's new version is served a moment after it is stored.
    if (failure === "missing") return step.after.some((key) => isDefinition(this.applied.get(key) ?? step.ref));
    return failure === "webhook" || /serviceaccount "default" not found/.test(message);
  }

  private postponeUntilGone(step: ApplyStep, { finalizers }: LiveObject): void {
    const blockers = finalizers.length > 0 ? `, blocked by ${finalizers.join(", ")}` : "";
    this.unchecked.add(step.key);
    this.postponed.set(step, `It is terminating${blockers}, and cannot be applied until it is gone`);
  }

  private async awaitStart(): Promise<void> {
    const hasStarted = (): boolean => ![...this.unready.values()].some(({ state }) => state === "starting");
    await poll(() => this.readReadiness(), hasStarted, { forMs: START_PATIENCE_MS });
  }

  private async readReadiness(): Promise<void> {
    const steps = [...this.unready.keys()];
    const objects = await readAsDeclared(this.session.cluster.reader, this.kinds, steps);
    for (const step of steps) {
      const object = objects.get(refKey(this.kinds.scoped(step.ref)));
      // An unchanged Job has succeeded in an earlier update, and may have expired since.
      const hasExpired = step.ref.kind === "Job" && this.options.current.has(step.key);
      const vanished: Readiness = hasExpired
        ? { state: "ready" }
        : { state: "failed", message: "Deleted before it was seen to be ready" };
      const readiness = object ? this.readinessOf(step, object) : vanished;
      const hasEnded = readiness.state === "ready" || readiness.state === "failed";
      if (object && hasEnded && this.lacksTimeToLive.delete(step))
        this.applied.set(step.key, await this.options.apply(step, this.kinds.served(step.ref)!));
      if (readiness.state === "failed") this.fail(step, readiness.message);
      if (readiness.state !== "ready") this.unready.set(step, { ...readiness, object });
      else if (this.unready.delete(step)) this.ready.add(step.key);
    }
    this.throwFailures();
  }

  private readinessOf(step: ApplyStep, object: LiveObject): Readiness {
    const own = readinessOf(object);
    // A CRD's instances cannot be applied until it is established, whatever its annotations say.
    const usesOwn =
      step.waitFor.length === 0 || skipsAwait(step, this.options) || (isDefinition(object) && own.state !== "ready");
    return usesOwn ? own : readinessBy(step.waitFor, object);
  }

  private fail({ ref }: ApplyStep, message: string): void {
    this.failures.push(`${nameOf(ref)}: ${redacted(message, this.options.secrets)}`);
  }

  private throwFailures(): void {
    if (this.failures.length > 0) throw new ApplyError(listing("The apply failed:", this.failures.sort()));
  }
}
