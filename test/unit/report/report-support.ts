import type { Finding, Outcome, PlannedStep, PlanSummary } from "../../../provider/contract/events";

export const ref = (kind, name, namespace = "shop") => ({ group: "", kind, namespace, name });
export const step = (object, more = {}): PlannedStep => ({
  object,
  action: "delete",
  reason: "named",
  cascade: [],
  ...more,
});
export const rerun = (remedy) => `again ${JSON.stringify(remedy ?? {})}`;

export function finding(more: Partial<Finding> = {}): Finding {
  const pod = ref("Pod", "db-0");
  return {
    chain: [
      { subject: { group: "", kind: "Namespace", name: "shop" }, others: 0, text: "has been terminating for 14m" },
      { subject: pod, others: 2, text: "cannot unmount claim data-db-0" },
    ],
    objects: [pod, ref("Pod", "db-1"), ref("Pod", "db-2")],
    code: "driver-missing",
    cause: "CSI driver disk.example.com has no running pod on node a",
    certainty: "evidence",
    notes: [],
    advice: [],
    ...more,
  };
}

export function outcome(more: Partial<Outcome> = {}): Outcome {
  return { result: "refused", gone: [], written: 0, left: [], kept: [], stages: [], seconds: 3, findings: [], ...more };
}

export function plan(more: Partial<PlanSummary> = {}): PlanSummary {
  const deleted = more.stages?.flat().map(({ object }) => object) ?? [];
  return {
    deleted,
    stages: [],
    edges: [],
    uids: [],
    disks: [],
    balancers: [],
    kept: [],
    refusals: [],
    warnings: [],
    ...more,
  };
}
