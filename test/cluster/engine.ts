import assert from "node:assert/strict";
import { openCluster, type Reader } from "../../provider/cluster/index";
import type { Outcome, PlanSummary, TeardownEvent } from "../../provider/contract/events";
import { DEFAULT_POLICY, type Policy, type Target, type TargetRef } from "../../provider/contract/request";
import { groupOf, nameOf } from "../../provider/objects/object";
import { renderFailure, renderSuccess } from "../../provider/report/outcome";
import { PATIENCE } from "../../provider/teardown/execute/timing";
import { tearDown } from "../../provider/teardown/index";
import { SYSTEM_CLOCK } from "../../provider/cluster/clock";
import type { FaultProxy, KubeObject } from "../rig";

type Api = { get(object: KubeObject): Promise<KubeObject | undefined> };

export interface RunOptions extends Partial<Policy> {
  onEvent?: (event: TeardownEvent) => void;
  signal?: AbortSignal;
  /** The timeout passes as soon as this resolves, however fast or slow the machine is. */
  timeoutAt?: Promise<unknown>;
  /** A refused plan is taken to have stood for as long as the loop waits for others to delete what it refuses. */
  skipsPatience?: boolean;
  patienceSeconds?: number;
  loginSeconds?: number;
  checkCluster?: (reader: Reader) => Promise<void>;
}

export interface Run extends Outcome {
  timeoutSeconds: number;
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

/** One teardown on a connection of its own, to the rig, one of its users or a proxy. */
export async function runEngine(
  access: { kubeconfig: string },
  target: Target,
  options: RunOptions = {},
): Promise<Run> {
  const {
    onEvent,
    signal,
    timeoutAt,
    skipsPatience,
    patienceSeconds,
    loginSeconds,
    checkCluster,
    timeoutSeconds = 90,
    ...policy
  } = options;
  const cluster = await openCluster({ kubeconfig: access.kubeconfig }, { patienceSeconds, loginSeconds });
  const events: TeardownEvent[] = [];
  const texts = (type: string) =>
    events.flatMap((event) => (event.type === type && "notice" in event ? event.notice.text : []));
  const sleep = async (ms: number, closed?: AbortSignal) => {
    const early = ms === timeoutSeconds * 1000 && timeoutAt ? [timeoutAt] : [];
    await Promise.race([SYSTEM_CLOCK.sleep(ms, closed), ...early]);
  };
  let skippedMs = 0;
  try {
    const outcome = await tearDown(
      cluster,
      { target, policy: { ...DEFAULT_POLICY, timeoutSeconds, ...policy } },
      {
        signal,
        checkCluster: checkCluster && (() => checkCluster(cluster.reader)),
        onEvent(event) {
          events.push(event);
          if (skipsPatience && event.type === "planned" && event.plan.refusals.length > 0)
            skippedMs = PATIENCE.refusalMs;
          onEvent?.(event);
        },
      },
      { now: () => SYSTEM_CLOCK.now() + skippedMs, sleep },
    );
    const rerun = (remedy?: object) => `rerun ${JSON.stringify(remedy ?? {})}`;
    return {
      ...outcome,
      timeoutSeconds,
      events,
      plan: events.find((event) => event.type === "planned")?.plan,
      warnings: texts("warning").join("\n"),
      infos: texts("info").join("\n"),
      message: outcome.result === "done" ? renderSuccess(outcome) : renderFailure(outcome, { title: "it", rerun }),
    };
  } finally {
    cluster.close();
  }
}

export function assertResult(run: Run, result: Outcome["result"], code?: Outcome["findings"][number]["code"]): void {
  const told = `${run.result} ${run.findings.map(({ code }) => code).join()}\n${run.message}\n${run.warnings}`;
  assert.equal(run.result, result, told);
  if (result === "done") assert.ok(run.seconds < run.timeoutSeconds, "It was done only at the timeout");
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
