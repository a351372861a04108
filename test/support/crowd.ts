import pLimit from "p-limit";
import { namespace, pod, secret, type FaultProxy, type KubeObject, type Rig } from "../rig";

/** Fills a namespace with Secrets, and with pods that no scheduler takes up. They have nothing to do with any teardown. */
export async function addCrowd({ api }: Rig, name: string, counts: { pods: number; secrets: number }): Promise<void> {
  await api.apply(namespace(name));
  const many = (count: number, make: (place: { name: string; namespace: string }) => KubeObject) =>
    Array.from({ length: count }, (_, n) => make({ name: `other-${n}`, namespace: name }));
  const objects = [
    ...many(counts.pods, (place) => pod({ ...place, podSpec: UNSCHEDULED })),
    ...many(counts.secrets, secret),
  ];
  const limit = pLimit(32);
  await Promise.all(objects.map((object) => limit(() => api.create(object))));
}

export const UNSCHEDULED = { schedulerName: "nobody" };

/** How often pods were listed from the first page to the last, in that namespace or in all. */
export function listsOfPods({ requests }: FaultProxy, crowded: string): number {
  const paths = ["/api/v1/pods", `/api/v1/namespaces/${crowded}/pods`];
  return requests.filter(
    ({ path, query, watch }) => paths.includes(path) && !watch && !query.continue && query.limit === "500",
  ).length;
}
