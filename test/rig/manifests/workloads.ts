import type { Json, KubeObject } from "../api";
import { manifest, type Metadata } from "./basics";
import { claimSpec } from "./storage";

/** What the stand-in node reads from a pod, and the taint of a node that one test has to itself. */
export const BEHAVIOUR = "rig.test/behaviour";
export const STOP_MS = "rig.test/stop-ms";
export const DEDICATED = "rig.test/dedicated";

/** What a pod's containers do, if they do not simply run. With `missing-secret` they cannot start. */
export type Behaviour = "crash-loop" | "complete" | "fail" | "missing-secret";

export interface PodOptions extends Metadata {
  volumes?: Json[];
  node?: string;
  account?: string;
  behaviour?: Behaviour;
  /** How long its containers take to stop. */
  stopMs?: number;
  podSpec?: Json;
}

export function toleration(node: string): Json {
  return { key: DEDICATED, value: node };
}

function template(options: PodOptions, claimTemplates: string[] = []): Json {
  const { name, labels, volumes, node, account, behaviour, stopMs, podSpec } = options;
  const mounted = [...claimTemplates, ...(volumes ?? []).map((volume) => volume.name)];
  const volumeMounts = mounted.length ? mounted.map((name) => ({ name, mountPath: `/mnt/${name}` })) : undefined;
  const scripted = behaviour !== undefined || stopMs !== undefined;
  return {
    metadata: {
      labels: { app: name, ...labels },
      annotations: scripted ? { [BEHAVIOUR]: behaviour, [STOP_MS]: stopMs?.toString() } : undefined,
    },
    spec: {
      serviceAccountName: account,
      containers: [{ name: "main", image: `registry.example.com/${name}:1.0`, volumeMounts }],
      volumes,
      ...(node && { nodeSelector: { "kubernetes.io/hostname": node }, tolerations: [toleration(node)] }),
      ...((behaviour === "complete" || behaviour === "fail") && { restartPolicy: "Never" }),
      ...podSpec,
    },
  };
}

function workload(kind: string, options: PodOptions, spec: Json = {}): KubeObject {
  const selector = { matchLabels: { app: options.labels?.app ?? options.name } };
  return manifest("apps/v1", kind, options, { spec: { selector, template: template(options), ...spec } });
}

export function pod(options: PodOptions): KubeObject {
  const { metadata, spec } = template(options);
  const annotations = { ...metadata.annotations, ...options.annotations };
  return manifest("v1", "Pod", { ...options, labels: metadata.labels, annotations }, { spec });
}

export function deployment(options: PodOptions & { replicas?: number }): KubeObject {
  return workload("Deployment", options, { replicas: options.replicas ?? 1 });
}

export function daemonSet(options: PodOptions): KubeObject {
  return workload("DaemonSet", options);
}

export function job(options: PodOptions): KubeObject {
  const podSpec = { restartPolicy: "Never", ...options.podSpec };
  return manifest("batch/v1", "Job", options, { spec: { template: template({ ...options, podSpec }) } });
}

export function statefulSet(
  options: PodOptions & { replicas?: number; storageClass?: string; whenDeleted?: "Retain" | "Delete" },
): KubeObject {
  const { name, replicas = 1, storageClass, whenDeleted } = options;
  return workload("StatefulSet", options, {
    replicas,
    serviceName: name,
    podManagementPolicy: "Parallel",
    persistentVolumeClaimRetentionPolicy: whenDeleted && { whenDeleted },
    ...(storageClass && {
      template: template(options, ["data"]),
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claimSpec(storageClass) }],
    }),
  });
}
