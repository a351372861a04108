import type { Json, KubeObject } from "../api";

export type PodState = "running" | "crash-loop" | "finished";

export function stateOf({ status }: KubeObject): PodState | undefined {
  if (status.phase === "Succeeded" || status.phase === "Failed") return "finished";
  if (status.phase !== "Running") return undefined;
  return status.containerStatuses?.[0]?.state.waiting ? "crash-loop" : "running";
}

/** The status that a kubelet reports for a pod in this state. */
export function podStatus(pod: KubeObject, state: PodState): Json {
  const now = new Date().toISOString();
  const ready = state === "running";
  const failed =
    state === "crash-loop" || (state === "finished" && stateOf(pod) !== "running" && pod.metadata.deletionTimestamp);
  const terminated = {
    exitCode: failed ? 1 : 0,
    reason: failed ? "Error" : "Completed",
    startedAt: now,
    finishedAt: now,
  };
  const containerState = {
    running: { running: { startedAt: now } },
    "crash-loop": { waiting: { reason: "CrashLoopBackOff", message: "back-off 40s restarting failed container" } },
    finished: { terminated },
  }[state];
  const reason = { running: undefined, "crash-loop": "ContainersNotReady", finished: "PodCompleted" }[state];
  const readiness = { status: ready ? "True" : "False", reason };
  return {
    phase: state !== "finished" ? "Running" : failed ? "Failed" : "Succeeded",
    startTime: pod.status.startTime ?? now,
    conditions: [
      { type: "PodScheduled", status: "True" },
      { type: "Initialized", status: "True" },
      { type: "ContainersReady", ...readiness },
      { type: "Ready", ...readiness },
    ].map((condition) => ({ ...condition, lastTransitionTime: now })),
    containerStatuses: pod.spec.containers.map(({ name, image }: Json) => ({
      name,
      image,
      imageID: "",
      ready,
      started: ready,
      restartCount: state === "crash-loop" ? 3 : 0,
      state: containerState,
      lastState: state === "crash-loop" ? { terminated } : {},
    })),
  };
}
