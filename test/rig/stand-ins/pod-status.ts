import type { Json, KubeObject } from "../api";

/** Once a pod has been reported as `fail`, it reads as `finished`. */
export type PodState = "running" | "crash-loop" | "missing-secret" | "finished" | "fail";

export function stateOf({ status }: KubeObject): PodState | undefined {
  if (status.phase === "Succeeded" || status.phase === "Failed") return "finished";
  const waiting = status.containerStatuses?.[0]?.state.waiting;
  if (status.phase !== "Running")
    return waiting?.reason === "CreateContainerConfigError" ? "missing-secret" : undefined;
  return waiting ? "crash-loop" : "running";
}

/** The status that a kubelet reports for a pod in this state. */
export function podStatus(pod: KubeObject, state: PodState): Json {
  const now = new Date().toISOString();
  const ready = state === "running";
  const ended = state === "finished" || state === "fail";
  const failed = state !== "finished" || (stateOf(pod) !== "running" && pod.metadata.deletionTimestamp);
  const secret = pod.spec.containers[0].env?.map(({ valueFrom }: Json) => valueFrom?.secretKeyRef?.name).find(Boolean);
  const terminated = {
    exitCode: failed ? 1 : 0,
    reason: failed ? "Error" : "Completed",
    startedAt: now,
    finishedAt: now,
  };
  const containerState = {
    running: { running: { startedAt: now } },
    "crash-loop": { waiting: { reason: "CrashLoopBackOff", message: "back-off 40s restarting failed container" } },
    "missing-secret": { waiting: { reason: "CreateContainerConfigError", message: `secret "${secret}" not found` } },
    finished: { terminated },
    fail: { terminated },
  }[state];
  const reason = ready ? undefined : ended ? "PodCompleted" : "ContainersNotReady";
  const readiness = { status: ready ? "True" : "False", reason };
  return {
    phase: ended ? (failed ? "Failed" : "Succeeded") : state === "missing-secret" ? "Pending" : "Running",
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
