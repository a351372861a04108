import type { Clock } from "../../cluster/clock";
import type { Cluster } from "../../cluster/cluster";
import { isFailure } from "../../cluster/errors/cluster-error";
import type { Finding, Leftover, Outcome, TeardownEvent } from "../../contract/events";
import type { TeardownRequest } from "../../contract/request";
import { distinct } from "../../objects/collections";
import { NotRead } from "../../objects/coverage";
import { KIND, parseKindKey } from "../../objects/kinds";
import type { World } from "../../objects/world";
import { diagnoseHook } from "../diagnose/hooks";
import { hooksOf, type Hook } from "../plan/hooks";
import { leftoversOf } from "../plan/leftovers";
import { Planner, type Round } from "../plan/planner";
import { waysOn } from "../plan/ways-on";
import { exceptionsFor } from "../select/target-exceptions";
import { Deadline } from "./deadline";
import { accessLostNotice, decide } from "./decide";
import { Deleter } from "./deleter";
import { EventRecorder } from "./event-recorder";
import { findingsOf, troubleFinding } from "./failure";
import { Blocking } from "./gates/blocking";
import { ShownPlan } from "./gates/shown-plan";
import { Detaching } from "./gates/detaching";
import type { Ending, Gate, Delay } from "./gates/gate";
import { LastBalancer } from "./gates/last-balancer";
import { Provisioning } from "./gates/provisioning";
import { Publishing } from "./gates/publishing";
import { ReleasingParents } from "./gates/releasing-parents";
import { Settling } from "./gates/settling";
import { HookRunner } from "./hook-runner";
import type { Obstacles } from "./obstacles";
import { Poller, type ReadType } from "./poller";
import type { Write } from "./write";

export interface TeardownOptions {
  onEvent?: (event: TeardownEvent) => void;
  signal?: AbortSignal;
  /** Throws if the connection no longer leads to the cluster that is meant. Called after every scan. */
  checkCluster?: () => Promise<void>;
  /** The objects of a plan that the user has agreed to. The teardown stops before it deletes others. */
  shownUids?: readonly string[];
  /** The teardown only waits for its refusals to lift, and is done as soon as they have. */
  endsOnceAllowed?: boolean;
}

const END_ONCE_ALLOWED: Gate = {
  check: ({ plan }) => (plan.refusals.length === 0 ? { end: { result: "done" } } : {}),
};

/** One teardown, which runs the hooks of one event. */
export function runLoop(
  cluster: Cluster,
  request: TeardownRequest,
  options: TeardownOptions,
  clock: Clock,
): Promise<Outcome> {
  return new Teardown(cluster, request, options, clock).run();
}

class Teardown {
  private readonly deadline: Deadline;
  private readonly poller: Poller;
  private readonly planner: Planner;
  private readonly gates: readonly Gate[];
  private readonly deleter: Deleter;
  private readonly recorder: EventRecorder;
  private readonly hookRunner: HookRunner;
  private readonly blocking?: Blocking;
  private readonly releasing?: ReleasingParents;
  private round?: Round;
  private delays: readonly Delay[] = [];
  private obstacles: Obstacles = new Map();
  /** Whether the timeout had passed when the last read began. */
  private isOutOfTime = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly request: TeardownRequest,
    private readonly options: TeardownOptions,
    private readonly clock: Clock,
  ) {
    const { timeoutSeconds, settleSeconds } = request.policy;
    this.deadline = new Deadline(timeoutSeconds, clock, options.signal);
    this.poller = new Poller(cluster.reader, request, clock);
    this.planner = new Planner(request);
    this.deleter = new Deleter(cluster.writer, clock, this.deadline.stop);
    this.recorder = new EventRecorder(request, clock, options.onEvent);
    this.hookRunner = new HookRunner(
      cluster.reader,
      this.deleter,
      this.recorder,
      clock,
      this.deadline.stop,
      request.target.secretHooks,
    );
    const { deleter, recorder } = this;
    const { block } = exceptionsFor(request.target);
    this.blocking =
      block && new Blocking(cluster, deleter, clock, { ...block, timeoutSeconds }, (notice) => recorder.inform(notice));
    this.releasing = block && new ReleasingParents(cluster.reader, deleter, (notice) => recorder.warn(notice));
    this.gates = [
      ...distinct([this.blocking, this.releasing]),
      ...(options.shownUids ? [new ShownPlan(options.shownUids)] : []),
      ...(options.endsOnceAllowed ? [END_ONCE_ALLOWED] : []),
      new Provisioning(cluster.reader),
      new LastBalancer(deleter),
      new Publishing(request),
      new Detaching((timeoutSeconds * 1000) / 2),
      new Settling(settleSeconds, clock.now()),
    ];
  }

  async run(): Promise<Outcome> {
    const { deadline, recorder } = this;
    try {
      const ending = await deadline.within(this.loop());
      if (deadline.interrupted) return await this.finish("interrupted");
      if (ending?.result === "done") return await this.finish("done");
      return await this.finish(
        ending?.result ?? "timeout",
        ending?.findings ?? (await this.diagnose(ending === undefined)),
      );
    } catch (error) {
      if (deadline.interrupted) return await this.finish("interrupted");
      const accessLost = this.round && this.hasDeletedOwnAccount(error) ? accessLostNotice(this.round) : undefined;
      if (accessLost === undefined) {
        const undo = await this.blocking?.close(false);
        this.options.onEvent?.({ type: "disconnected", leftovers: this.leftovers(), undo: undo ?? [] });
        throw error;
      }
      recorder.warn(accessLost);
      return await this.finish("done");
    } finally {
      for (const part of [deadline, this.poller, recorder]) part.close();
    }
  }

  private async loop(): Promise<Ending> {
    for (let next: ReadType | "rest" = "scan"; ;) {
      try {
        const after: Ending | ReadType = await this.step(next);
        if (typeof after !== "string") return after;
        next = after;
      } catch (error) {
        // A rule has looked beyond what was read. Nothing is decided until that has been read too.
        if (!(error instanceof NotRead)) throw error;
        this.poller.widen(error);
        next = "rest";
      }
    }
  }

  /** Reads, decides and acts once. Returns how the teardown ends, or what to read next. */
  private async step(read: ReadType | "rest"): Promise<Ending | ReadType> {
    const { cluster, clock, deadline, poller, planner, gates, deleter, recorder, obstacles } = this;
    const { policy } = this.request;
    const isStopped = deadline.stop.aborted;
    const reading = await poller.read(isStopped && !this.isOutOfTime ? "scan" : read);
    const isOutOfTime = (this.isOutOfTime = isStopped);
    if (reading.isScan) await this.options.checkCluster?.();
    deadline.throwIfOver();

    const round = (this.round = planner.next(reading, clock.now()));
    const delays = await Promise.all(gates.map(async (gate) => gate.check(round, clock.now())));
    const times = { now: clock.now(), clusterNow: cluster.reader.now(), isOutOfTime };
    const { hooks, areOver } = hooksOf(round.plan, this.request, round.tracker);
    const hasHooksToRun = !areOver && !round.tracker.hasRunHooks && !round.tracker.hasDeleted;
    const decision = decide({ round, policy, delays, hasHooksToRun, history: deleter.history, obstacles, ...times });
    this.obstacles = decision.obstacles;
    this.delays = delays;
    recorder.record(round, delays, decision.notices);
    poller.follow(
      round,
      delays.flatMap(({ awaited }) => awaited?.objects ?? []),
    );

    if (decision.type === "finish") return decision;
    if (decision.type === "run-hooks") return (await this.runHooks(round, hooks)) ?? "scan";
    const mayWrite = !deadline.stop.aborted && delays.every(({ end }) => end === undefined);
    for (const { write } of mayWrite ? delays : []) await write?.();
    if (decision.type === "write") await this.send(round, decision.writes);
    return decision.type === "wait" ? poller.wait(decision.until, deadline.stop) : decision.next;
  }

  private async runHooks(round: Round, hooks: readonly Hook[]): Promise<Ending | undefined> {
    const { cluster, deadline } = this;
    const failure = await this.hookRunner.run(round, hooks);
    if (failure === undefined) return undefined;
    deadline.throwIfOver();
    const result = deadline.stop.aborted ? "timeout" : "blocked";
    // The hook's pods are newer than the last scan, and the time may not be enough for another scan.
    this.poller.follow(round, [failure.hook, { ...failure.hook, ...parseKindKey(KIND.pod) }]);
    const { world } = "live" in failure ? await this.poller.read("poll") : round.plan;
    return {
      result,
      findings: [
        await diagnoseHook(cluster.reader, world.withUnreadAsFailures(), failure, this.request.target.hookEvent),
      ],
    };
  }

  private async send({ plan, tracker }: Round, writes: readonly Write[]): Promise<void> {
    const sentAt = this.clock.now();
    const { accepted, error } = await this.deleter.send(plan.world, writes);
    for (const write of accepted) {
      if (write.step === "delete" || write.step === "delete-child") tracker.recordDelete(write.member, sentAt);
      this.recorder.accepted(write, plan);
    }
    if (error !== undefined) throw error;
    this.poller.quicken();
  }

  /** If time ran out in the middle of a request, the last plan may be out of date, and the request is the cause. */
  private async diagnose(wasCutOff: boolean): Promise<Finding[]> {
    const { cluster, deadline } = this;
    const trouble = wasCutOff ? cluster.trouble() : undefined;
    // What was read is enough to report the failure, so a further one only makes the explanation poorer.
    if (!wasCutOff) this.setWorld(await deadline.withGrace(this.poller.readEverything().catch(() => undefined)));
    this.setWorld(this.round?.plan.world.withUnreadAsFailures());
    const seen = await findingsOf(
      deadline.hurried(cluster.reader),
      this.round?.plan,
      this.deleter.history,
      this.delays,
    );
    return trouble === undefined
      ? seen
      : [troubleFinding(trouble), ...seen.filter(({ code }) => code !== "in-progress")];
  }

  /** Keeps the last plan, and has it explained from another World, if there is one. */
  private setWorld(world: World | undefined): void {
    if (this.round && world) this.round = { ...this.round, plan: { ...this.round.plan, world } };
  }

  /** A 401 is no sign of success, unless we deleted the namespace of the account that we sign in as. */
  private hasDeletedOwnAccount(error: unknown): boolean {
    const home = this.round?.plan.world.find(KIND.namespace, this.cluster.accountNamespace());
    const isRefused = isFailure(error, "unauthenticated");
    return isRefused && home !== undefined && this.planner.tracker.wasDeleted(home);
  }

  private async finish(result: Outcome["result"], findings: readonly Finding[] = []): Promise<Outcome> {
    const undo = await this.blocking?.close(result === "done");
    if (result !== "done") this.setWorld(this.round?.plan.world.withUnreadAsFailures());
    const { round } = this;
    const advised = round && findings.length > 0 && waysOn(findings, round.plan, this.request, round.tracker);
    return this.recorder.finish({
      result,
      findings,
      ...advised,
      undo: undo?.length ? undo : undefined,
      written: this.deleter.touched.size + (this.releasing?.written ?? 0),
      hooks: this.hookRunner.started,
      leftovers: this.leftovers(),
    });
  }

  private leftovers(): Leftover[] {
    const { round, request } = this;
    return round
      ? leftoversOf({ ...round.plan, world: round.plan.world.withUnreadAsFailures() }, request, this.deleter.touched)
      : (request.leftovers ?? []).map((ref) => ({ ...ref, isFoundByName: false }));
  }
}
