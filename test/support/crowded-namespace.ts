// Whole clusters with many applications in one namespace, whose plans would grow with their square if a rule were careless.
import type { KubeObject } from "../rig/api";
import { claimVolume, deployment, loadBalancerService, manifest, service, statefulSet } from "../rig";
import { custom, disk, SHOP } from "./selecting";
import { autoscaled, database, operatorOn, type Options } from "./whole-cluster";
import { finalized, ownedBy, runningPodOf, withMetadata } from "./worlds";

function budgeted(name: string, nodeName: string): KubeObject[] {
  const app = deployment({ name, ...SHOP });
  const fields = { spec: { selector: { matchLabels: { app: name } } }, status: { desiredHealthy: 1 } };
  return [
    app,
    withMetadata(runningPodOf(app, nodeName), { labels: { app: name } }),
    manifest("policy/v1", "PodDisruptionBudget", { name, ...SHOP }, fields),
  ];
}

function served(name: string): KubeObject[] {
  const backend = service({ name, ...SHOP });
  const spec = { defaultBackend: { service: { name } } };
  return [
    backend,
    finalized(manifest("networking.k8s.io/v1", "Ingress", { name, ...SHOP }, { spec }), "edge.io/balancer"),
    finalized(custom("Group.edge.io", name, ownedBy(backend)), "edge.io/group"),
  ];
}

function stateful(name: string): KubeObject[] {
  const server = statefulSet({ name, ...SHOP, volumes: [claimVolume(name)], ...ownedBy(database(name)) });
  const balancer = loadBalancerService({ name, ...SHOP, ...ownedBy(database(name)) });
  return [database(name), server, runningPodOf(server, "fixed"), ...disk(name, "disk.example.com"), balancer];
}

/** The objects of one application, and the policies. The plan has at least one member for each application. */
export const appShapes: Record<string, { each: (name: string) => KubeObject[]; options: Options }> = {
  "budgets on a launched node": { each: (name) => budgeted(name, "launched"), options: {} },
  "budgets on a fixed node": { each: (name) => budgeted(name, "fixed"), options: {} },
  "endpoint groups": { each: served, options: {} },
  "databases that go": { each: stateful, options: { volumes: "delete", external: "delete" } },
  "databases that are kept": { each: stateful, options: { volumes: "keep", external: "delete" } },
};

export function clusterOfApps(shape: string, size: number): KubeObject[] {
  const apps = Array.from({ length: size }, (_, index) => appShapes[shape].each(`app-${index}`));
  return [...autoscaled().all, ...operatorOn("fixed"), ...apps.flat()];
}
