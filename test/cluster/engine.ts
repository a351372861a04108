import assert from "node:assert/strict";
import { openCluster, type Cluster, type Reader } from "../../provider/cluster/index";
import type { Outcome, PlanSummary, TeardownEvent, Waiting } from "../../provider/contract/events";
import {
  DEFAULT_POLICY,
  type Policy,
  type Target,
  type TargetRef,
  type TeardownRequest,
} from "../../provider/contract/request";
import { groupOf, nameOf } from "../../provider/objects/object";
import { renderFailure, renderSuccess } from "../../provider/report/outcome";
import { PATIENCE } from "../../provider/teardown/execute/timing";
import { tearDown } from "../../provider/teardown/index";
import { SYSTEM_CLOCK } from "../../provider/cluster/clock";
import { until, type FaultProxy, type KubeObject } from "../rig";

type Api = { get(object: KubeObject): Promise<KubeObject | undefined> };

/** A run that lasts this long has hung, and fails its test. */
const LIMIT_SECONDS = 240;

export interface RunOptions extends Partial<Omit<Policy, "timeoutSeconds">> {
  onEvent?: (event: TeardownEvent) => void;
  signal?: AbortSignal;
  /** The timeout passes once this holds, and never otherwise, however fast or slow the machine is. */
  timeoutWhen?: (events: TeardownEvent[]) => unknown;
  /** Requests that are open after the timeout are given up, as in a real run. Otherwise they may take their time. */
  cutsOff?: boolean;
  /** Whatever the run waits for is taken to have stood still for long. It suits a cluster in which nothing will move. */
  skipsPatience?: boolean;
  /** A request that has failed is sent again twenty times as soon. */
  skipsBackoff?: boolean;
  /** The connection's clock stands still, so a request is given up only by its count of failures, however slow the machine is. */
  countsFailures?: boolean;
  patienceSeconds?: number;
  loginSeconds?: number;
  checkCluster?: (reader: Reader) => Promise<void>;
}

export interface Run extends Outcome {
  events: TeardownEvent[];
  plan?: PlanSummary;
  /** One text a line. */
  warnings: string;
  infos: string;
  /** The final message, as a user would read it. */
  message: string;
}

export function refsOf(...objects: (KubeObject | KubeObject[])[]): TargetRef[] {
  return objects.flat().map(({ apiVersion, kind, metadata: { name, namespace } }) => {
    return { group: groupOf(apiVersion), kind, name, namespace };
  });
}

/** These objects, as the command names them. */
export function named(...objects: (KubeObject | KubeObject[])[]): Target {
  return { objects: refsOf(...objects) };
}

/** What the run waited for after each read. A report between two reads repeats the last one's very list. */
export function waitsIn(events: TeardownEvent[]): Waiting[][] {
  return [...new Set(events.flatMap((event) => (event.type === "progress" ? [event.waiting] : [])))];
}

/** For `timeoutWhen`: six reads have found something to wait for. */
export function hasWaited(events: TeardownEvent[]): boolean {
  return waitsIn(events).filter((waiting) => waiting.length > 0).length >= 6;
}

/** One teardown on a connection of its own, to the rig, one of its users or a proxy. */
export async function runEngine(
  { kubeconfig }: { kubeconfig: string },
  target: Target,
  { skipsBackoff, countsFailures, patienceSeconds, loginSeconds, ...options }: RunOptions = {},
): Promise<Run> {
  const sleep = (ms: number, closed?: AbortSignal) => SYSTEM_CLOCK.sleep(skipsBackoff ? ms / 20 : ms, closed);
  const clock = { now: countsFailures ? () => 0 : SYSTEM_CLOCK.now, sleep };
  const cluster = await openCluster({ kubeconfig }, { patienceSeconds, loginSeconds, clock });
  return runEngineOn(cluster, { target }, options).finally(() => cluster.close());
}

export async function runEngineOn(
  cluster: Cluster,
  request: Omit<TeardownRequest, "policy">,
  { onEvent, signal, timeoutWhen, cutsOff, skipsPatience, checkCluster, ...policy }: RunOptions,
): Promise<Run> {
  const events: TeardownEvent[] = [];
  const texts = (type: string) =>
    events.flatMap((event) => (event.type === type && "notice" in event ? event.notice.text : []));
  const limitMs = LIMIT_SECONDS * 1000;
  const startedAt = SYSTEM_CLOCK.now();
  let skippedMs = 0;
  let hasEnded = false;
  const isOver = () => hasEnded || SYSTEM_CLOCK.now() - startedAt >= limitMs;
  const timeout = until(() => isOver() || timeoutWhen?.(events), { timeoutMs: Infinity });
  // The run's deadline is three timers, which are known by their lengths.
  const sleep = async (ms: number, closed?: AbortSignal) => {
    if (ms === limitMs) return void (await timeout);
    if (ms === limitMs + PATIENCE.overtimeMs && cutsOff) return timeout.then(() => sleep(PATIENCE.overtimeMs, closed));
    return SYSTEM_CLOCK.sleep(ms === PATIENCE.overtimeMs && !cutsOff ? limitMs : ms, closed);
  };
  const outcome = await tearDown(
    cluster,
    { ...request, policy: { ...DEFAULT_POLICY, ...policy, timeoutSeconds: LIMIT_SECONDS } },
    {
      signal,
      checkCluster: checkCluster && (() => checkCluster(cluster.reader)),
      onEvent(event) {
        events.push(event);
        if (skipsPatience && event.type === "progress") skippedMs += PATIENCE.registeredDriverMs;
        onEvent?.(event);
      },
    },
    { now: () => SYSTEM_CLOCK.now() + skippedMs, sleep },
  ).finally(() => (hasEnded = true));
  const rerun = (remedy?: object) => `rerun ${JSON.stringify(remedy ?? {})}`;
  const message = outcome.result === "done" ? renderSuccess(outcome) : renderFailure(outcome, { title: "it", rerun });
  assert.ok(SYSTEM_CLOCK.now() - startedAt < limitMs, `The run hung: ${message}`);
  return {
    ...outcome,
    events,
    plan: events.find((event) => event.type === "planned")?.plan,
    warnings: texts("warning").join("\n"),
    infos: texts("info").join("\n"),
    message,
  };
}

export function assertResult(run: Run, result: Outcome["result"], code?: Outcome["findings"][number]["code"]): void {
  const told = `${run.result} ${run.findings.map(({ code }) => code).join()}\n${run.message}\n${run.warnings}`;
  assert.equal(run.result, result, told);
  if (code) assert.ok(run.findings.map(({ code }) => code).includes(code), `no finding is ${code}: ${told}`);
}

/** Each of these live objects is still there, under its UID, and is not terminating. */
export async function assertAlive({ api }: { api: Api }, ...objects: (KubeObject | KubeObject[])[]): Promise<void> {
  for (const object of objects.flat()) {
    const { uid, deletionTimestamp } = (await api.get(object))?.metadata ?? {};
    const name = nameOf(refsOf(object)[0]);
    assert.ok(uid, `${name} is gone`);
    assert.equal(uid, object.metadata.uid ?? uid, `${name} was replaced`);
    assert.equal(deletionTimestamp, undefined, `${name} is terminating`);
  }
}

/** Gone now, with no waiting. */
export async function assertGone({ api }: { api: Api }, ...objects: (KubeObject | KubeObject[])[]): Promise<void> {
  const found = await Promise.all(objects.flat().map((object) => api.get(object)));
  const left = found.flatMap((object) => (object ? refsOf(object).map(nameOf) : []));
  assert.deepEqual(left, []);
}

/** The writes that a proxy saw, in order, such as `DELETE deployments/web Foreground`. */
export function writesOf(proxy: FaultProxy): string[] {
  return proxy.writes().map(({ method, path, body }) => {
    return [method, path.split("/").slice(-2).join("/"), body?.propagationPolicy].filter(Boolean).join(" ");
  });
}
