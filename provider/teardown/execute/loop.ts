import type { Notice } from "../../contract/notices";
import type { Cluster } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/cluster-error";
import type { Outcome, TeardownEvent } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { KIND } from "../../objects/kinds";
import { isTerminating } from "../../objects/object";
import { plan, type Plan } from "../plan/plan";
import { remedyFor } from "../plan/refusals";
import { summarize } from "../plan/summary";
import { describeTarget } from "../plan/target-notes";
import { Tracker, type Reading } from "../plan/tracker";
import { Scanner } from "../scan/scanner";
import { scanScopeOf } from "../scan/scope";
import { notVerified } from "../select/list-failures";
import { liveMembers, type DeletionGroup } from "../select/selected-object";
import { kindsToPollOf } from "./awaited";
import { Deadline } from "./deadline";
import { Deleter } from "./deleter";
import { EventRecorder } from "./event-recorder";
import { findingsOf, troubleFinding } from "./failure";
import { Provisioning } from "./gates/provisioning";
import { Settling } from "./gates/settling";
import { lostAccessWarning } from "./lost-access";
import type { Write } from "./move";
import { ObstacleTimer } from "./obstacle-timer";
import { Poller } from "./poller";
import { Waker } from "./waker";
import { writesOf } from "./writes";

export interface TeardownOptions {
  onEvent?: (event: TeardownEvent) => void;
  signal?: AbortSignal;
  /** Throws if the connection no longer leads to the cluster that is meant. Called after every scan. */
  checkCluster?: () => Promise<void>;
}

/** Reads, plans and deletes until nothing is left. Only an error of the whole connection is thrown. */
export async function tearDown(
  cluster: Cluster,
  request: TeardownRequest,
  options: TeardownOptions = {},
): Promise<Outcome> {
  const teardown = new Teardown(cluster, request, options);
  try {
    return await teardown.run();
  } finally {
    teardown.close();
  }
}

class Teardown {
  private readonly deadline: Deadline;
  private readonly scanner: Scanner;
  private readonly tracker: Tracker;
  private readonly recorder: EventRecorder;
  private readonly deleter: Deleter;
  private readonly obstacleTimer: ObstacleTimer;
  private readonly settling: Settling;
  private readonly provisioning: Provisioning;
  private readonly waker: Waker;
  private readonly poller: Poller;
  private readonly ticker: NodeJS.Timeout;
  private plan?: Plan;
  /** What the last usable scan could not see. */
  private unverified?: Notice;
  private sentAt = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly request: TeardownRequest,
    private readonly options: TeardownOptions,
  ) {
    this.deadline = new Deadline(request.policy.timeoutSeconds, options.signal);
    this.scanner = new Scanner(cluster.reader);
    this.tracker = new Tracker(request);
    this.recorder = new EventRecorder(options.onEvent ?? (() => undefined));
    this.deleter = new Deleter(cluster.writer, (write) => this.onAccepted(write));
    this.obstacleTimer = new ObstacleTimer(this.deleter);
    this.settling = new Settling(request.policy.settleSeconds, performance.now());
    this.provisioning = new Provisioning(cluster.reader, (request.policy.timeoutSeconds * 1000) / 2);
    this.waker = new Waker(cluster.reader, (uid) => this.tracker.recall(uid));
    this.poller = new Poller(this.scanner, this.waker, this.deadline.stop);
    this.ticker = setInterval(() => this.plan && this.recorder.progress(), 1000);
  }

  async run(): Promise<Outcome> {
    const { deadline, recorder } = this;
    try {
      const result = await deadline.within(this.loop());
      if (deadline.interrupted) return recorder.finish("interrupted");
      if (result === "done") return recorder.finish(result);
      const trouble = result === undefined ? this.cluster.trouble() : undefined;
      const seen = await findingsOf(deadline.hurried(this.cluster.reader), this.plan, this.deleter);
      const findings =
        trouble === undefined ? seen : [troubleFinding(trouble), ...seen.filter(({ code }) => code !== "in-progress")];
      return recorder.finish(
        result ?? "timeout",
        findings,
        this.plan && remedyFor(this.plan, this.request, this.tracker),
      );
    } catch (error) {
      if (deadline.interrupted) return recorder.finish("interrupted");
      // A 401 is no sign of success, unless the account itself was in the namespace.
      const home = this.plan?.world.find(KIND.namespace, this.cluster.accountNamespace());
      const isRefused = error instanceof ClusterError && error.failure === "unauthenticated";
      const isLockedOut = isRefused && home !== undefined && this.tracker.wasDeleted(home);
      if (isLockedOut && this.plan && this.endsWithAccess(this.plan)) return recorder.finish("done");
      throw error;
    }
  }

  close(): void {
    clearInterval(this.ticker);
    this.deadline.close();
    this.waker.close();
  }

  /** Between scans only the front is read. That may finish what is under way, but never starts or ends anything. */
  private async loop(): Promise<Outcome["result"]> {
    for (let isScan = true; ;) {
      const isLast = this.deadline.stop.aborted;
      const { reading, current } = await this.read(isScan || isLast);
      const isLockedOut = current.blockingListFailures.some(
        ({ listFailure, subject }) => listFailure.denied && subject?.kind === "Namespace",
      );
      if (isLockedOut && this.endsWithAccess(current)) return "done";
      const isEmpty = current.groups.length === 0 && current.blockingListFailures.length === 0;
      const isDone = isEmpty && reading.startedAt >= this.settling.until;
      const end = isDone ? "done" : this.obstacleTimer.verdict(current, performance.now());
      if (reading.isScan && (end !== undefined || isLast)) return this.conclude(end ?? "timeout");
      // What is new in a read of the front was judged against kinds that are out of date.
      const isNew = ({ root }: DeletionGroup): boolean => this.tracker.firstSeenAt(root.object) >= reading.startedAt;
      isScan =
        end !== undefined || (!reading.isScan && current.groups.some(isNew)) || (await this.advance(reading, current));
    }
  }

  /** Sends what the plan calls for, or else waits. Returns whether the next read must be a scan. */
  private async advance(reading: Reading, current: Plan): Promise<boolean> {
    const { tracker, settling, deleter, poller } = this;
    const { world, isScan, startedAt } = reading;
    const unbound = await this.provisioning.held(current, startedAt);
    const isHeldBack = (deletionGroup: DeletionGroup): boolean =>
      unbound.has(deletionGroup.root.object) || settling.holdsBack(world, deletionGroup, startedAt);
    const clusterNow = this.cluster.reader.now();
    const called = writesOf(current, { policy: this.request.policy, tracker, isHeldBack, clusterNow });
    for (const text of called.withheld) this.recorder.warn(text);
    this.sentAt = performance.now();
    const writes = called.writes.filter((write) => deleter.isDue(world, write, this.sentAt));
    if (writes.length > 0) {
      const allowed = isScan
        ? writes
        : writes.filter(({ step }) => step === "delete-child" || step === "finish-foreground");
      await deleter.send(world, allowed, this.deadline.stop);
      poller.quicken();
      return allowed.length < writes.length;
    }
    // A scan that saw an object go proves nothing about it yet. A read of the front says if the next one would.
    if (isScan && tracker.tombstones.length > 0 && current.blockingListFailures.length === 0) return false;
    return poller.pause(current, [tracker.lingerUntil ?? 0, settling.until]);
  }

  private async read(isScan: boolean): Promise<{ reading: Reading; current: Plan }> {
    const { scanner, tracker, recorder, request } = this;
    const before = this.plan;
    const scope = scanScopeOf(
      request,
      before?.groups.flatMap(liveMembers).map(({ object }) => object),
    );
    const startedAt = this.poller.beforeRead(isScan);
    const world = await (isScan || !before ? scanner.scan(scope) : scanner.refresh(kindsToPollOf(before), scope));
    if (isScan) await this.options.checkCluster?.();
    this.deadline.throwIfOver();

    const now = performance.now();
    const reading = { world, isScan, startedAt };
    const gone = tracker.observe(reading, now);
    const current = (this.plan = plan(world, request, tracker));
    tracker.record(current.groups, now);
    this.settling.observe(current, gone, now);
    for (const { object } of tracker.former) if (isTerminating(object)) this.deleter.forgetDeleteOf(object);
    if (gone.length > 0) this.poller.quicken();
    if (isScan && current.blockingListFailures.length === 0) this.unverified = notVerified(world);
    if (before === undefined) this.announce(current);
    recorder.read(current, gone, isScan);
    return { reading, current };
  }

  private announce(first: Plan): void {
    const { recorder, request } = this;
    const summary = summarize(first, request, this.tracker);
    recorder.emit({ type: "planned", plan: summary });
    for (const notice of describeTarget(first.world, request.target).info) recorder.emit({ type: "info", notice });
    // What could not be read is said at the end, when it is known to have lasted.
    for (const notice of summary.warnings) if (notice.type !== "not-verified") recorder.warn(notice);
    if (first.ignored > 0) recorder.emit({ type: "info", notice: { type: "out-of-scope", count: first.ignored } });
  }

  private conclude(result: Outcome["result"]): Outcome["result"] {
    this.recorder.replaced(this.tracker.targetUids.replaced);
    if (result === "done") this.recorder.warn(this.unverified);
    return result;
  }

  private endsWithAccess(last: Plan): boolean {
    const warning = lostAccessWarning(last, this.tracker);
    if (warning === undefined) return false;
    this.recorder.warn(this.unverified);
    this.recorder.warn(warning);
    return true;
  }

  private onAccepted(write: Write): void {
    if (write.step === "delete" || write.step === "delete-child") this.tracker.recordDelete(write.member, this.sentAt);
    this.recorder.accepted(write, this.plan as Plan);
  }
}
