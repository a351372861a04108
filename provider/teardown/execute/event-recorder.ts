import type { Clock } from "../../cluster/clock";
import {
  allLosses,
  type Kept,
  type Losses,
  type Outcome,
  type TeardownEvent,
  type Waiting,
} from "../../contract/events";
import type { Notice } from "../../contract/notices";
import type { TeardownRequest } from "../../contract/request";
import { groupBy } from "../../objects/collections";
import { isTerminating, kindKey, nameOf, toRef, type LiveObject, type ObjectRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { recreatorOf } from "../../relations/gitops/managers";
import { isProvisioning } from "../../relations/storage/volumes";
import { waitingFor } from "../diagnose/waiting";
import { lossesOf, toKept } from "../plan/outside";
import type { Plan } from "../plan/plan";
import type { Round } from "../plan/planner";
import { summarize } from "../plan/summary";
import { describeTarget } from "../plan/target-notes";
import { notVerified, unreadVolumesWarning } from "../plan/required-lists";
import { cycleWarnings } from "../plan/warnings";
import { liveMembers, type Refusal } from "../select/selected-object";
import { awaitedObjects } from "./awaited";
import type { Delay } from "./gates/gate";
import { releaseWarning } from "./releases";
import { POLLING } from "./timing";
import type { Write } from "./write";

const MOST_KEPT_WARNINGS = 20;

/** Turns what a teardown sees and does into events, and at last into its outcome. */
export class EventRecorder {
  private readonly startedAt: number;
  private readonly closed = new AbortController();
  private readonly gone: ObjectRef[] = [];
  private readonly warned = new Set<string>();
  private readonly kept = new Map<string, Kept>();
  private readonly lossRecorder = new LossRecorder();
  private readonly stageOf = new Map<string, number>();
  private readonly stages: { objects: number; endedAt: number }[] = [];
  private last?: Round;
  /** What the last usable scan could not list. It is said at the end, when it is known to have lasted. */
  private unverified?: Notice;
  private left: LiveObject[] = [];
  private waiting: Waiting[] = [];

  constructor(
    private readonly request: TeardownRequest,
    private readonly clock: Clock,
    private readonly emit: (event: TeardownEvent) => void = () => undefined,
  ) {
    this.startedAt = clock.now();
  }

  warn(notice: Notice | undefined): void {
    const key = JSON.stringify(notice);
    if (notice === undefined || this.warned.has(key)) return;
    this.warned.add(key);
    this.emit({ type: "warning", notice });
  }

  inform(notice: Notice): void {
    this.emit({ type: "info", notice });
  }

  record(round: Round, delays: readonly Delay[], notices: readonly Notice[]): void {
    const { plan, gone, isScan } = round;
    if (this.last === undefined) this.begin(round);
    this.last = round;
    this.left = [];
    for (const deletionGroup of plan.groups) {
      for (const { object } of liveMembers(deletionGroup)) {
        this.left.push(object);
        this.kept.delete(object.uid);
        if (!this.stageOf.has(object.uid)) this.stageOf.set(object.uid, plan.depths.get(deletionGroup) ?? 0);
      }
    }
    this.lossRecorder.record(plan.world, this.left, gone);
    if (isScan) this.scanned(plan);
    this.waiting = [
      ...staying(plan.refusals),
      ...delays.flatMap(delayedFor),
      ...waitingFor(plan.world, awaitedObjects(plan)),
    ];
    // This comes last. If the World lacks something that is asked of it above, the same objects are recorded again.
    for (const object of gone) {
      const stage = (this.stages[this.stageOf.get(object.uid) ?? 0] ??= { objects: 0, endedAt: 0 });
      stage.objects++;
      stage.endedAt = this.clock.now();
      this.gone.push(toRef(object));
      this.emit({ type: "gone", object: toRef(object) });
    }
    this.progress();
    for (const notice of notices) this.warn(notice);
  }

  awaitHook(hook: ObjectRef): void {
    const { hookEvent = "pre-delete" } = this.request.target;
    this.emit({ type: "info", notice: { code: "hook-started", text: `Running ${hookEvent} hook ${nameOf(hook)}.` } });
    this.waiting = [{ example: hook, count: 1, reason: `a ${hookEvent} hook` }];
    this.progress();
  }

  accepted(write: Write, { world }: Plan): void {
    const { object } = write.member;
    if (write.step === "mark-content") return;
    if (write.step === "release") return this.warn(releaseWarning(write));
    this.emit({ type: "deleted", object: toRef(object), policy: write.policy });
    if (isProvisioning(world, object)) {
      this.warn({
        code: "deleted-unbound",
        text: `${nameOf(object)} was deleted before it had a volume. A disk that was being made for it may be left.`,
      });
    }
    if (write.step === "finish-foreground" && write.livelock)
      this.warn({
        code: "children-recreated",
        text: `The children of ${nameOf(object)} kept being recreated, so it was deleted in the background before them.`,
      });
  }

  private progress(): void {
    const { gone, left, waiting } = this;
    // The run is about to end with that refusal, so it waits for nothing.
    if (gone.length === 0 && this.last?.plan.refusals.some(({ patient }) => !patient)) return;
    this.emit({
      type: "progress",
      gone: gone.length,
      total: gone.length + left.length,
      seconds: this.seconds,
      waiting,
      ...this.lossRecorder.summary,
    });
  }

  finish(
    ending: Pick<Outcome, "result" | "findings" | "remedy" | "ways" | "written" | "hooks" | "leftovers" | "undo">,
  ): Outcome {
    for (const object of this.last?.tracker.targetUids.replaced ?? []) {
      const manager = recreatorOf(object);
      this.warn({
        code: "replaced",
        text: `${nameOf(object)} is a new object under a target's name, and stays.${manager ? ` It is managed by ${manager}.` : ""}`,
      });
    }
    const kept = [...this.kept.values()];
    if (ending.result === "done") {
      this.warn(this.last && unreadVolumesWarning(this.last.plan.world, this.last.tracker.data));
      this.warn(this.unverified);
      for (const { object, reason } of kept.slice(0, MOST_KEPT_WARNINGS))
        this.warn({ code: "kept", text: `Kept ${nameOf(object)}: ${reason}.` });
      if (kept.length > MOST_KEPT_WARNINGS)
        this.warn({ code: "kept", text: `Kept ${kept.length - MOST_KEPT_WARNINGS} more objects.` });
    }
    let { startedAt } = this;
    const stages = this.stages.flat().map(({ objects, endedAt }) => {
      const seconds = Math.max(0, endedAt - startedAt) / 1000;
      startedAt = Math.max(startedAt, endedAt);
      return { objects, seconds };
    });
    const { gone, seconds } = this;
    const left = this.left.map(toRef);
    const outcome = { ...ending, gone, left, kept, stages, seconds, ...this.lossRecorder.summary };
    this.emit({ type: "finished", outcome });
    return outcome;
  }

  private get seconds(): number {
    return (this.clock.now() - this.startedAt) / 1000;
  }

  close(): void {
    this.closed.abort();
  }

  private begin({ plan, tracker }: Round): void {
    const summary = summarize(plan, this.request, tracker);
    this.emit({ type: "planned", plan: summary });
    for (const notice of describeTarget(plan.world, this.request.target).info) this.inform(notice);
    for (const notice of summary.warnings)
      if (notice.code !== "not-verified" && notice.code !== "volumes-not-verified") this.warn(notice);
    const text = `Objects outside the given namespaces and labels are ignored: ${plan.ignored}.`;
    if (plan.ignored > 0) this.emit({ type: "info", notice: { code: "out-of-scope", text } });
    void this.tick();
  }

  private async tick(): Promise<void> {
    for (const { signal } = this.closed; ; this.progress()) {
      await this.clock.sleep(POLLING.progressMs, signal);
      if (signal.aborted) return;
    }
  }

  private scanned(plan: Plan): void {
    if (plan.blockingListFailures.length === 0) this.unverified = notVerified(plan.world);
    for (const left of plan.left)
      if (!this.kept.has(left.object.uid)) this.kept.set(left.object.uid, toKept(plan.world, left));
    for (const uid of this.kept.keys()) if (plan.world.byUid(uid) === undefined) this.kept.delete(uid);
    for (const notice of cycleWarnings(plan)) this.warn(notice);
  }
}

function staying(refusals: readonly Refusal[]): Waiting[] {
  return [...groupBy(refusals, ({ object }) => kindKey(object)).values()].map((group) => {
    const { object, text } = group[0] as Refusal;
    const count = new Set(group.map((one) => one.object)).size;
    return { example: toRef(object), count, reason: `${text}, and is not being deleted` };
  });
}

function delayedFor({ awaited }: Delay): Waiting[] {
  const [example] = awaited?.objects ?? [];
  return awaited && example ? [{ example: toRef(example), count: awaited.objects.length, reason: awaited.reason }] : [];
}

/** Remembers the handles and addresses of what is being deleted, because they cannot be read once it is gone. */
class LossRecorder {
  /** `losses` have gone. `remaining` are still to go, and bill until they have. */
  summary = { losses: allLosses([]), remaining: allLosses([]) };
  private readonly known = new Map<string, Losses>();
  private readonly gone = new Set<string>();

  record(world: World, left: readonly LiveObject[], gone: readonly LiveObject[]): void {
    for (const { uid } of gone) this.gone.add(uid);
    const going = new Set(left);
    for (const object of left) {
      const losses = lossesOf(world, [object], going);
      // What shows an object to be data, such as its finalizer or its volume, may go before the object does.
      if (isTerminating(object)) losses.outside = this.known.get(object.uid)?.outside ?? losses.outside;
      // A controller clears a load balancer's addresses before it removes its finalizer.
      if (losses.balancers[0]?.addresses.length !== 0 || !this.known.has(object.uid))
        this.known.set(object.uid, losses);
    }
    const of = (uids: Iterable<string>): Losses => allLosses([...uids].flatMap((uid) => this.known.get(uid) ?? []));
    this.summary = { losses: of(this.gone), remaining: of(left.map(({ uid }) => uid)) };
  }
}
