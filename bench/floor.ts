// The least work that removes the standard workload with the full guarantee. No tool can be faster than this.
import fs from "node:fs";
import { load, loadAll } from "js-yaml";
import type { Json } from "../test/rig";
import { until } from "../test/rig/until";
import { inParallel, RawClient } from "./raw-client";

export const OWNERS = ["/apis/apps/v1/deployments", "/api/v1/services"];
export const PLAIN = ["/api/v1/serviceaccounts", "/api/v1/configmaps"];
export const CHILDREN = ["/apis/apps/v1/replicasets", "/apis/discovery.k8s.io/v1/endpointslices"];
export const PATIENCE = { timeoutMs: 600_000 };

type Listed = { path: string; uid: string };

/** The workload's objects in those collections. */
export async function listApps(client: RawClient, namespace: string, collections: string[]): Promise<Listed[]> {
  const lists = await inParallel(collections, async (collection) => {
    const path = collection.replace(/\w+$/, `namespaces/${namespace}/$&`);
    const items = await client.listMetadata(path);
    return items
      .filter(({ name }) => name.startsWith("app-"))
      .map(({ name, uid }) => ({ path: `${path}/${name}`, uid }));
  });
  return lists.flat();
}

/** Keeps the owners until their children are deleted, lets them go, and looks again. */
export async function removeApps(client: RawClient, namespace: string): Promise<void> {
  const live = (collections: string[]) => listApps(client, namespace, collections);
  const remove = (objects: Listed[], policy: string) =>
    inParallel(objects, ({ path, uid }) => client.delete(path, uid, policy));
  const [owners, plain] = await Promise.all([live(OWNERS), live(PLAIN)]);
  await remove(owners, "Foreground");
  await remove([...plain, ...(await live(CHILDREN))], "Background");
  await until(async () => (await live(CHILDREN)).length === 0, PATIENCE);
  await remove(owners, "Background");
  await until(async () => (await live([...OWNERS, ...PLAIN, ...CHILDREN])).length === 0, PATIENCE);
}

/** The same for a process that has only just started: it must connect, and read what to delete. It checks nothing. */
export async function removeDeclaredIn(file: string): Promise<void> {
  const { clusters, users }: Json = load(fs.readFileSync(process.env.KUBECONFIG, "utf8"));
  const { server, "certificate-authority-data": ca } = clusters[0].cluster;
  const [first]: Json[] = loadAll(fs.readFileSync(file, "utf8"));
  const client = new RawClient({ server, token: users[0].user.token }, atob(ca));
  await removeApps(client, first.metadata.namespace);
}
