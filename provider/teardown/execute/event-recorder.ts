import type { Notice } from "../../contract/notices";
import type { Finding, Outcome, Remedy, TeardownEvent, Waiting } from "../../contract/events";
import { groupBy } from "../../objects/collections";
import { kindKey, toRef, type LiveObject, type ObjectRef } from "../../objects/object";
import { recreatorOf } from "../../relations/managers";
import { isProvisioning } from "../../relations/volumes";
import { waitingFor } from "../diagnose/waiting";
import type { Plan } from "../plan/plan";
import { toKept } from "../plan/summary";
import { cycleWarnings } from "../plan/warnings";
import { liveMembers, type Left, type Refusal } from "../select/selected-object";
import { awaitedObjects, unboundClaims } from "./awaited";
import type { Write } from "./move";
import { releaseWarning } from "./releases";

const MOST_KEPT_WARNINGS = 20;

/** Turns what a teardown sees and does into events, and at last into its outcome. */
export class EventRecorder {
  private readonly startedAt = performance.now();
  private readonly gone: ObjectRef[] = [];
  private readonly written = new Set<string>();
  private readonly warned = new Set<string>();
  private readonly kept = new Map<string, Left>();
  private readonly stageOf = new Map<string, number>();
  private readonly stages: { objects: number; endedAt: number }[] = [];
  private left: LiveObject[] = [];
  private waiting: Waiting[] = [];

  constructor(readonly emit: (event: TeardownEvent) => void) {}

  warn(notice: Notice | undefined): void {
    const key = JSON.stringify(notice);
    if (notice === undefined || this.warned.has(key)) return;
    this.warned.add(key);
    this.emit({ type: "warning", notice });
  }

  read(plan: Plan, gone: readonly LiveObject[], isScan: boolean): void {
    for (const object of gone) {
      const stage = (this.stages[this.stageOf.get(object.uid) ?? 0] ??= { objects: 0, endedAt: 0 });
      stage.objects++;
      stage.endedAt = performance.now();
      this.gone.push(toRef(object));
      this.emit({ type: "gone", object: toRef(object) });
    }
    this.left = [];
    for (const deletionGroup of plan.groups) {
      for (const { object } of liveMembers(deletionGroup)) {
        this.left.push(object);
        this.kept.delete(object.uid);
        if (!this.stageOf.has(object.uid)) this.stageOf.set(object.uid, plan.depths.get(deletionGroup) ?? 0);
      }
    }
    if (isScan) this.scanned(plan);
    this.waiting = [...staying(plan.refusals), ...unbound(plan), ...waitingFor(plan.world, awaitedObjects(plan))];
    this.progress();
  }

  accepted(write: Write, { world }: Plan): void {
    const { object } = write.member;
    this.written.add(object.uid);
    if (write.step === "release") return this.warn(releaseWarning(write));
    this.emit({ type: "deleted", object: toRef(object), policy: write.policy });
    if (isProvisioning(world, object)) {
      this.warn({ type: "deleted-unbound", claim: toRef(object) });
    }
    if (write.step === "finish-foreground" && write.livelock)
      this.warn({ type: "children-recreated", owner: toRef(object) });
  }

  progress(): void {
    const { gone, left, waiting } = this;
    this.emit({
      type: "progress",
      gone: gone.length,
      total: gone.length + left.length,
      seconds: this.seconds,
      waiting,
    });
  }

  replaced(objects: readonly LiveObject[]): void {
    for (const object of objects) {
      this.warn({ type: "replaced", object: toRef(object), manager: recreatorOf(object) });
    }
  }

  finish(result: Outcome["result"], findings: readonly Finding[] = [], remedy?: Remedy): Outcome {
    const kept = [...this.kept.values()].map(toKept);
    if (result === "done") {
      for (const { object, reason } of kept.slice(0, MOST_KEPT_WARNINGS)) this.warn({ type: "kept", object, reason });
      if (kept.length > MOST_KEPT_WARNINGS) this.warn({ type: "kept-more", count: kept.length - MOST_KEPT_WARNINGS });
    }
    let { startedAt } = this;
    const stages = this.stages.flat().map(({ objects, endedAt }) => {
      const seconds = Math.max(0, endedAt - startedAt) / 1000;
      startedAt = Math.max(startedAt, endedAt);
      return { objects, seconds };
    });
    const { gone, seconds } = this;
    const left = this.left.map(toRef);
    const outcome = { result, gone, written: this.written.size, left, kept, stages, seconds, findings, remedy };
    this.emit({ type: "finished", outcome });
    return outcome;
  }

  private get seconds(): number {
    return (performance.now() - this.startedAt) / 1000;
  }

  private scanned(plan: Plan): void {
    for (const left of plan.left) if (!this.kept.has(left.object.uid)) this.kept.set(left.object.uid, left);
    for (const uid of this.kept.keys()) if (plan.world.byUid(uid) === undefined) this.kept.delete(uid);
    for (const text of cycleWarnings(plan)) this.warn(text);
  }
}

function staying(refusals: readonly Refusal[]): Waiting[] {
  return [...groupBy(refusals, ({ object }) => kindKey(object)).values()].map((group) => {
    const { object, text } = group[0] as Refusal;
    const count = new Set(group.map((one) => one.object)).size;
    return { example: toRef(object), count, reason: `${text}, and is not being deleted` };
  });
}

function unbound(plan: Plan): Waiting[] {
  const claims = unboundClaims(plan);
  const [example] = claims;
  return example ? [{ example: toRef(example), count: claims.length, reason: "its volume is being provisioned" }] : [];
}
