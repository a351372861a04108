import type { Cluster } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/cluster-error";
import type { Outcome,TeardownEvent } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { KIND } from "../../objects/kinds";
import { isTerminating } from "../../objects/object";
import { plan,type Plan } from "../plan/plan";
import { remedyFor } from "../plan/refusals";
import { summarize } from "../plan/summary";
import { describeTarget } from "../plan/target-notes";
import { History,type Reading } from "../plan/tracker";
import { Survey } from "../scan/scanner";
import { focusOf } from "../scan/scope";
import { notVerified } from "../select/list-failures";
import { liveMembers,type Unit } from "../select/selected-object";
import { placesOf } from "./awaited";
import { Clock } from "./deadline";
import { Sender } from "./deleter";
import { Journal } from "./event-recorder";
import { findingsOf,troubleFinding } from "./failure";
import { Provisioning } from "./gates/provisioning";
import { Settling } from "./gates/settling";
import { lostAccessWarning } from "./lost-access";
import type { Move } from "./move";
import { Patience } from "./obstacle-timer";
import { Pace } from "./poller";
import { Waker } from "./waker";
import { movesOf } from "./writes";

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
  private readonly clock: Clock;
  private readonly survey: Survey;
  private readonly history: History;
  private readonly journal: Journal;
  private readonly sender: Sender;
  private readonly patience: Patience;
  private readonly settling: Settling;
  private readonly provisioning: Provisioning;
  private readonly waker: Waker;
  private readonly pace: Pace;
  private readonly ticker: NodeJS.Timeout;
  private plan?: Plan;
  /** What the last usable scan could not see. */
  private unverified?: string;
  private sentAt = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly request: TeardownRequest,
    private readonly options: TeardownOptions,
  ) {
    this.clock = new Clock(request.policy.timeoutSeconds, options.signal);
    this.survey = new Survey(cluster.reader);
    this.history = new History(request);
    this.journal = new Journal(options.onEvent ?? (() => undefined));
    this.sender = new Sender(cluster.writer, (move) => this.onAccepted(move));
    this.patience = new Patience(this.sender);
    this.settling = new Settling(request.policy.settleSeconds, performance.now());
    this.provisioning = new Provisioning(cluster.reader, (request.policy.timeoutSeconds * 1000) / 2);
    this.waker = new Waker(cluster.reader, (uid) => this.history.recall(uid));
    this.pace = new Pace(this.survey, this.waker, this.clock.stop);
    this.ticker = setInterval(() => this.plan && this.journal.progress(), 1000);
  }

  async run(): Promise<Outcome> {
    const { clock, journal } = this;
    try {
      const result = await clock.within(this.loop());
      if (clock.interrupted) return journal.finish("interrupted");
      if (result === "done") return journal.finish(result);
      const trouble = result === undefined ? this.cluster.trouble() : undefined;
      const seen = await findingsOf(clock.hurried(this.cluster.reader), this.plan, this.sender);
      const findings =
        trouble === undefined ? seen : [troubleFinding(trouble), ...seen.filter(({ code }) => code !== "in-progress")];
      return journal.finish(
        result ?? "timeout",
        findings,
        this.plan && remedyFor(this.plan, this.request, this.history),
      );
    } catch (error) {
      if (clock.interrupted) return journal.finish("interrupted");
      // A 401 is no sign of success, unless the account itself was in the namespace.
      const home = this.plan?.world.find(KIND.namespace, this.cluster.accountNamespace());
      const isRefused = error instanceof ClusterError && error.failure === "unauthenticated";
      const isLockedOut = isRefused && home !== undefined && this.history.wasDeleted(home);
      if (isLockedOut && this.plan && this.endsWithAccess(this.plan)) return journal.finish("done");
      throw error;
    }
  }

  close(): void {
    clearInterval(this.ticker);
    this.clock.close();
    this.waker.close();
  }

  /** Between scans only the front is read. That may finish what is under way, but never starts or ends anything. */
  private async loop(): Promise<Outcome["result"]> {
    for (let isScan = true; ;) {
      const isLast = this.clock.stop.aborted;
      const { reading, current } = await this.read(isScan || isLast);
      const isLockedOut = current.unknowns.some(({ gap, subject }) => gap.denied && subject?.kind === "Namespace");
      if (isLockedOut && this.endsWithAccess(current)) return "done";
      const isEmpty = current.units.length === 0 && current.unknowns.length === 0;
      const isDone = isEmpty && reading.startedAt >= this.settling.until;
      const end = isDone ? "done" : this.patience.verdict(current, performance.now());
      if (reading.isScan && (end !== undefined || isLast)) return this.conclude(end ?? "timeout");
      // What is new in a read of the front was judged against kinds that are out of date.
      const isNew = ({ root }: Unit): boolean => this.history.firstSeenAt(root.object) >= reading.startedAt;
      isScan =
        end !== undefined || (!reading.isScan && current.units.some(isNew)) || (await this.advance(reading, current));
    }
  }

  /** Sends what the plan calls for, or else waits. Returns whether the next read must be a scan. */
  private async advance(reading: Reading, current: Plan): Promise<boolean> {
    const { history, settling, sender, pace } = this;
    const { world, isScan, startedAt } = reading;
    const unbound = await this.provisioning.held(current, startedAt);
    const isHeldBack = (unit: Unit): boolean =>
      unbound.has(unit.root.object) || settling.holdsBack(world, unit, startedAt);
    const clusterNow = this.cluster.reader.now();
    const called = movesOf(current, { policy: this.request.policy, history, isHeldBack, clusterNow });
    for (const text of called.withheld) this.journal.warn(text);
    this.sentAt = performance.now();
    const moves = called.moves.filter((move) => sender.isDue(world, move, this.sentAt));
    if (moves.length > 0) {
      const allowed = isScan ? moves : moves.filter(({ step }) => step === "collect" || step === "let-go");
      await sender.send(world, allowed, this.clock.stop);
      pace.quicken();
      return allowed.length < moves.length;
    }
    // A scan that saw an object go proves nothing about it yet. A read of the front says if the next one would.
    if (isScan && history.ghosts.length > 0 && current.unknowns.length === 0) return false;
    return pace.pause(current, [history.lingerUntil ?? 0, settling.until]);
  }

  private async read(isScan: boolean): Promise<{ reading: Reading; current: Plan }> {
    const { survey, history, journal, request } = this;
    const before = this.plan;
    const focus = focusOf(
      request,
      before?.units.flatMap(liveMembers).map(({ object }) => object),
    );
    const startedAt = this.pace.beforeRead(isScan);
    const world = await (isScan || !before ? survey.scan(focus) : survey.refresh(placesOf(before), focus));
    if (isScan) await this.options.checkCluster?.();
    this.clock.throwIfOver();

    const now = performance.now();
    const reading = { world, isScan, startedAt };
    const gone = history.observe(reading, now);
    const current = (this.plan = plan(world, request, history));
    history.record(current.units, now);
    this.settling.observe(current, gone, now);
    for (const { object } of history.former) if (isTerminating(object)) this.sender.forgetDeleteOf(object);
    if (gone.length > 0) this.pace.quicken();
    if (isScan && current.unknowns.length === 0) this.unverified = notVerified(world);
    if (before === undefined) this.announce(current);
    journal.read(current, gone, isScan);
    return { reading, current };
  }

  private announce(first: Plan): void {
    const { journal, request } = this;
    const summary = summarize(first, request, this.history);
    journal.emit({ type: "planned", plan: summary });
    for (const text of describeTarget(first.world, request.target).info) journal.emit({ type: "info", text });
    // What could not be read is said at the end, when it is known to have lasted.
    for (const text of summary.warnings) if (text !== notVerified(first.world)) journal.warn(text);
    if (first.ignored > 0)
      journal.emit({ type: "info", text: `Objects outside the bound are ignored: ${first.ignored}.` });
  }

  private conclude(result: Outcome["result"]): Outcome["result"] {
    this.journal.replaced(this.history.pins.replaced);
    if (result === "done") this.journal.warn(this.unverified);
    return result;
  }

  private endsWithAccess(last: Plan): boolean {
    const warning = lostAccessWarning(last, this.history);
    if (warning === undefined) return false;
    this.journal.warn(this.unverified);
    this.journal.warn(warning);
    return true;
  }

  private onAccepted(move: Move): void {
    if (move.step === "delete" || move.step === "collect") this.history.recordDelete(move.member, this.sentAt);
    this.journal.accepted(move, this.plan as Plan);
  }
}
