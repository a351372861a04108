import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { configMap, deployment, namespace, service, serviceAccount, until, type KubeObject } from "../test/rig";
import type { Bench } from "./bench";
import { CHILDREN, listApps, OWNERS, PATIENCE, PLAIN, removeApps } from "./floor";
import { inParallel } from "./raw-client";

export const STANDARD_SIZE = 1000;
const OBJECTS_PER_APP = 20;
const GENERATED = [...CHILDREN, "/api/v1/endpoints"];

let namespaces = 0;

export async function freshNamespace({ rig }: Bench): Promise<string> {
  const name = `bench-${++namespaces}`;
  await rig.api.apply(namespace(name), configMap({ name: "bystander", namespace: name }));
  return name;
}

/** Apps of one Deployment with no replicas, a Service, an account and 17 ConfigMaps, in a namespace of their own. */
export class Workload {
  readonly objects: KubeObject[];

  static async of(bench: Bench, size: number): Promise<Workload> {
    return new Workload(bench, await freshNamespace(bench), size / OBJECTS_PER_APP);
  }

  private constructor(
    private readonly bench: Bench,
    readonly namespace: string,
    private readonly apps: number,
  ) {
    this.objects = Array.from({ length: apps }, (_, app) => {
      const name = `app-${app}`;
      const settings = Array.from({ length: OBJECTS_PER_APP - 3 }, (_, n) => `${name}-${n}`);
      return [
        deployment({ name, namespace, replicas: 0 }),
        service({ name, namespace, spec: { selector: { app: name }, ports: [{ port: 80 }] } }),
        serviceAccount({ name, namespace }),
        ...settings.map((name) => configMap({ name, namespace, data: { key: "value" } })),
      ];
    }).flat();
  }

  async create(): Promise<void> {
    await inParallel(this.objects, (object) => this.bench.user.api.create(object));
  }

  /** Until the controllers have made each app's ReplicaSet and endpoints, and have nothing more to write. */
  async settled(): Promise<void> {
    await until(async () => (await this.live(GENERATED)).length === this.apps * GENERATED.length, PATIENCE);
    const isObserved = ({ status }: KubeObject) => status?.observedGeneration && status.conditions?.length === 2;
    const deployments = () => this.bench.rig.api.list("apps/v1", "Deployment", { namespace: this.namespace });
    await until(async () => (await deployments()).every(isObserved), PATIENCE);
  }

  async verifyCreated(): Promise<void> {
    assert.equal((await this.live([...OWNERS, ...PLAIN])).length, this.objects.length);
    await this.settled();
  }

  /** A time counts only if the work was done. Afterwards, the next contender finds the controllers idle. */
  async verifyRemoved(withChildren: boolean): Promise<void> {
    assert.deepEqual(await this.live([...OWNERS, ...PLAIN, ...(withChildren ? CHILDREN : [])]), []);
    assert.ok(await this.bench.rig.api.exists(configMap({ name: "bystander", namespace: this.namespace })));
    await until(async () => (await this.live(GENERATED)).length === 0, PATIENCE);
  }

  /** Until nothing of it is left. It looks seldom, so as not to slow whoever is removing it. */
  async emptied(signal: AbortSignal): Promise<void> {
    while ((await this.live([...OWNERS, ...PLAIN, ...GENERATED])).length > 0) await sleep(3000, undefined, { signal });
  }

  removeByRawRequests(): Promise<void> {
    return removeApps(this.bench.raw, this.namespace);
  }

  private live(collections: string[]) {
    return listApps(this.bench.uncounted, this.namespace, collections);
  }
}
