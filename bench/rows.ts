import { appsRow } from "./apps-row";
import { clusterRow } from "./cluster-row";
import { planRow } from "./plan-row";
import { commandRow, helmRow, kubectlRow, scaleRow } from "./removal-rows";
import type { Row } from "./row";
import { installRow, pluginRow, setRow } from "./set-rows";
import { crdsRow, guardsRow, neighboursRow, stuckRow } from "./size-rows";
import { slowCloudRow } from "./slow-cloud-row";
import { stackRow } from "./stack-rows";
import { unchangedRow } from "./unchanged-row";
import { crowdRow, guardRow, idleRow, wakeRow } from "./waiting-rows";
import { whyRow } from "./why-row";

/**
 * In running order. One that runs `aside` takes minutes, and comes before rows with a long set-up. Rows that name the
 * same `plane` share a fresh control plane, and the others share the first.
 */
export const ROWS: Record<string, { run: Row; aside?: boolean; slowPeer?: boolean; plane?: string }> = {
  plan: { run: planRow },
  apps: { run: appsRow },
  why: { run: whyRow },
  stack: { run: stackRow, plane: "deep stack" },
  unchanged: { run: unchangedRow, plane: "unchanged stack" },
  guard: { run: guardRow },
  wake: { run: wakeRow },
  command: { run: commandRow },
  idle: { run: idleRow, aside: true },
  kubectl: { run: kubectlRow, aside: true, slowPeer: true },
  set: { run: setRow },
  plugin: { run: pluginRow },
  install: { run: installRow },
  helm: { run: helmRow, slowPeer: true },
  scale: { run: scaleRow },
  crowd: { run: crowdRow },
  cluster: { run: clusterRow },
  "slow-cloud": { run: slowCloudRow },
  neighbours: { run: neighboursRow, plane: "crowded" },
  guards: { run: guardsRow, plane: "crowded" },
  stuck: { run: stuckRow, plane: "crowded" },
  crds: { run: crdsRow("Cluster"), plane: "cluster-scoped kinds" },
  "namespaced-crds": { run: crdsRow("Namespaced"), plane: "namespaced kinds" },
};
