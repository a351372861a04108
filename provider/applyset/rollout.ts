import { setTimeout as sleep } from "node:timers/promises";
import { ClusterError, endsConnection } from "../cluster/cluster-error";
import { isTerminating, nameOf, refKey, type ApiKind, type LiveObject } from "../objects/object";
import { EXTENSION_STAGE, type ApplyStep } from "./apply-order";
import { KindTable } from "../objects/kind-table";
import { inParallel, isFailure, readObjects } from "./live-objects";
import { duplicatesAmong } from "./members";
import { applyAsOwner, type Owner } from "./owner";
import { hasReadiness, readinessOf, type Readiness } from "./readiness";
import { isDefinition } from "./refs";
import { withEncodedData } from "./secrets";
import { ApplyError, listing, type Session } from "./session";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 2000;
const START_PATIENCE_MS = 5000;

export interface RolloutOptions {
  owner: Owner;
  force: boolean;
  skipAwait: boolean;
  timeoutSeconds: number;
  kinds: KindTable;
  /** Keys of the objects that could not be read beforehand, or were terminating. */
  unchecked: ReadonlySet<string>;
  /** Throws if the set may not take these. */
  checkOwners: (objects: Iterable<LiveObject>) => void;
  /** Called after each round that leaves something to wait for. */
  onWait: (waiting: { applied: boolean; name: string; message: string; others: number }) => Promise<void>;
}

/**
 * Applies in rounds. An object that cannot be applied yet holds back only what names it, and readiness is awaited
 * last, so that whatever it waits for, a webhook's backend say, gets its turn.
 */
export class Rollout {
  /** By the step's key. */
  readonly applied = new Map<string, LiveObject>();
  private readonly unready = new Map<ApplyStep, Exclude<Readiness, { state: "ready" }>>();
  private readonly ready = new Set<string>();
  private readonly postponed = new Map<ApplyStep, string>();
  private readonly failures: string[] = [];
  private readonly unchecked: Set<string>;
  private kinds: KindTable;

  constructor(
    private readonly session: Session,
    private readonly steps: readonly ApplyStep[],
    private readonly options: RolloutOptions,
  ) {
    this.kinds = options.kinds;
    this.unchecked = new Set(options.unchecked);
  }

  async run(): Promise<void> {
    const { timeoutSeconds, onWait } = this.options;
    const deadline = Date.now() + timeoutSeconds * 1000;
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      const readyBefore = this.ready.size;
      await this.applyRound();
      await this.readReadiness();
      const waits = this.waits();
      const [first] = waits;
      if (this.ready.size === this.steps.length) return;
      // What became ready may have been holding others back.
      if (this.ready.size > readyBefore || !first) {
        pause = FIRST_PAUSE_MS;
        continue;
      }
      if (Date.now() >= deadline) {
        const lines = waits.map(({ name, message }) => `${name}: ${message}`);
        throw new ApplyError(listing(`Not ready after ${timeoutSeconds}s:`, lines));
      }
      await onWait({ ...first, others: waits.length - 1 });
      await sleep(pause);
    }
  }

  private waits(): { applied: boolean; name: string; message: string }[] {
    return [
      ...Array.from(this.unready, ([{ ref }, { message }]) => ({ applied: true, name: nameOf(ref), message })),
      ...Array.from(this.postponed, ([{ ref }, message]) => ({ applied: false, name: nameOf(ref), message })),
    ];
  }

  private async applyRound(): Promise<void> {
    for (const stage of new Set(this.steps.map(({ stage }) => stage))) {
      const due = this.steps.filter(
        (step) => step.stage === stage && !this.applied.has(step.key) && step.after.every((key) => this.ready.has(key)),
      );
      if (due.length === 0) continue;
      // A fail-closed webhook that is registered before its own pods are made would refuse them.
      if (stage === EXTENSION_STAGE && !due.every((step) => this.postponed.has(step))) await this.awaitStart();
      await inParallel(await this.admit(due), ([step, kind]) => this.apply(step, kind));
      this.throwFailures();
      if (due.some(({ ref }) => isDefinition(ref))) await this.awaitStart();
    }
  }

  /** Those of the steps whose kind is served and whose name is free or ours. */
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
    this.options.checkOwners(existing.values());
    return steps.flatMap((step): [ApplyStep, ApiKind][] => {
      const kind = this.kinds.served(step.ref);
      const live = existing.get(refKey(this.kinds.scoped(step.ref)));
      if (!kind) this.postponed.set(step, this.kinds.listFailure(step.ref)?.reason ?? "Its kind is not served yet");
      else if (live && isTerminating(live)) this.awaitDeparture(step, live);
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
    const { namespace } = this.kinds.scoped(step.ref);
    const manifest = { ...withEncodedData(step.manifest), metadata: { ...step.manifest.metadata, namespace } };
    try {
      const live = await applyAsOwner(this.session.cluster, kind, manifest, this.options);
      if (isTerminating(live)) return this.awaitDeparture(step, live);
      this.applied.set(step.key, live);
      this.postponed.delete(step);
      if (this.isAwaited(step)) this.unready.set(step, { state: "starting", message: "Applied" });
      else this.ready.add(step.key);
    } catch (error) {
      if (!(error instanceof ClusterError) || endsConnection(error)) throw error;
      const advice = error.failure === "conflict" ? " Drop those fields, or set adopt: true to take them." : "";
      if (this.mayPass(step, error)) this.postponed.set(step, error.message);
      else this.failures.push(`${nameOf(step.ref)}: ${error.message}${advice}`);
    }
  }

  private mayPass(step: ApplyStep, { failure, message }: ClusterError): boolean {
    // A definition's new version is served a moment after it is stored.
    if (failure === "missing") return step.after.some((key) => isDefinition(this.applied.get(key) ?? step.ref));
    return failure === "webhook" || /serviceaccount "default" not found/.test(message);
  }

  private awaitDeparture(step: ApplyStep, { finalizers }: LiveObject): void {
    const held = finalizers.length > 0 ? `, held by ${finalizers.join(", ")}` : "";
    this.unchecked.add(step.key);
    this.postponed.set(step, `It is terminating${held}, and cannot be applied until it is gone`);
  }

  private isAwaited({ ref, manifest }: ApplyStep): boolean {
    const skipped = this.options.skipAwait || manifest.metadata.annotations?.["pulumi.com/skipAwait"] === "true";
    return isDefinition(ref) || (hasReadiness(ref) && !skipped);
  }

  private async awaitStart(): Promise<void> {
    const deadline = Date.now() + START_PATIENCE_MS;
    for (let pause = FIRST_PAUSE_MS; ; pause *= 1.5) {
      await this.readReadiness();
      if (Date.now() >= deadline || ![...this.unready.values()].some(({ state }) => state === "starting")) return;
      await sleep(pause);
    }
  }

  private async readReadiness(): Promise<void> {
    const steps = [...this.unready.keys()];
    const refs = steps.map(({ ref }) => ref);
    const objects = await readObjects(this.session.cluster.reader, this.kinds, refs, { full: true });
    for (const step of steps) {
      const object = objects.get(step.key);
      // A Job's time to live may remove it the moment that it ends.
      const vanished: Readiness =
        step.ref.kind === "Job" ? { state: "ready" } : { state: "failed", message: "Deleted while it was starting" };
      const readiness = object ? readinessOf(object) : vanished;
      if (readiness.state === "failed") this.failures.push(`${nameOf(step.ref)}: ${readiness.message}`);
      if (readiness.state !== "ready") this.unready.set(step, readiness);
      else if (this.unready.delete(step)) this.ready.add(step.key);
    }
    this.throwFailures();
  }

  private throwFailures(): void {
    if (this.failures.length > 0) throw new ApplyError(listing("The apply failed:", this.failures.sort()));
  }
}
