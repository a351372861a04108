import { tolerate, type Api, type Json, type KubeObject } from "../api";
import type { Change, Entry, EntryKind } from "./ledger";
import type { World } from "./world";

/** With no namespace, the workload of that name in any. */
export type Workload = { namespace?: string; name: string };

export function belongsTo({ metadata }: KubeObject, workload: Workload): boolean {
  if (workload.namespace && workload.namespace !== metadata.namespace) return false;
  const hash = metadata.labels?.["pod-template-hash"];
  return metadata.name === workload.name || metadata.generateName === `${workload.name}-${hash ? `${hash}-` : ""}`;
}

/** A controller stops working as soon as it is told to stop. */
export function isServing(world: World, pod: KubeObject): boolean {
  const ready = pod.status.containerStatuses?.every((container: Json) => container.ready);
  return Boolean(ready) && !isTerminating(pod) && !world.deadNodes.has(pod.spec.nodeName);
}

export function isTerminating(object: KubeObject): boolean {
  return Boolean(object.metadata.deletionTimestamp);
}

export function holds(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

export async function setFinalizer(api: Api, object: KubeObject, finalizer: string, present: boolean) {
  if (holds(object, finalizer) === present) return;
  const { finalizers = [], resourceVersion } = object.metadata;
  const next = present ? [...finalizers, finalizer] : finalizers.filter((other: string) => other !== finalizer);
  await api.patch(object, { metadata: { resourceVersion, finalizers: next } });
}

export function describe({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** How a controller ties an object to something outside the cluster. */
export interface Duty {
  finalizer: string;
  /** Without one, the finalizer stands for nothing that could leak. */
  entry?: EntryKind;
  status?: Json;
  finalizeMs?: number;
  /** Runs first when it finalizes. If it throws, the object stays. */
  cleanUp?: () => Promise<void>;
}

/** A stand-in or a real controller. It is tied to a workload, and owns the ledger entries under its name. */
export abstract class AddOn {
  constructor(
    protected readonly world: World,
    readonly name: string,
    readonly workload: Workload,
  ) {}

  entries(kind?: EntryKind): Entry[] {
    return this.world.ledger.entries(this.name, kind);
  }

  history(): Change[] {
    return this.world.ledger.history(this.name);
  }

  /** The newest, since a second install takes over the first one's cluster-wide binding. */
  protected pod(): KubeObject | undefined {
    const pods = this.world.mirror.list("v1", "Pod");
    return pods.findLast((pod) => belongsTo(pod, this.workload) && isServing(this.world, pod));
  }
}

/**
 * Works only while a pod of its workload runs, and with the rights of that pod's account. A `podless` one runs outside
 * the cluster, as an administrator.
 */
export abstract class Controller extends AddOn {
  private readonly settled = new Set<string>();

  constructor(
    world: World,
    name: string,
    workload: Workload,
    private readonly podless = false,
  ) {
    super(world, name, workload);
    world.add(() => {
      const api = this.client();
      if (api) this.reconcile(api);
      else this.lostMemory?.();
    });
  }

  running(): boolean {
    return Boolean(this.world.look(() => this.client()));
  }

  protected abstract reconcile(api: Api): void;

  /** Called while it is not running. */
  protected lostMemory?(): void;

  protected client(): Api | undefined {
    if (this.podless) return this.world.api.as({ fieldManager: this.workload.name });
    const pod = this.pod();
    if (!pod) return undefined;
    const [namespace, account] = [pod.metadata.namespace, pod.spec.serviceAccountName];
    // Impersonation works without the account; a real pod's token would not.
    if (!this.world.mirror.get("v1", "ServiceAccount", account, namespace)) return undefined;
    return this.world.api.as({
      user: `system:serviceaccount:${namespace}:${account}`,
      fieldManager: this.workload.name,
    });
  }

  /** Adds the finalizer and then the ledger entry to a living object, and takes both from a terminating one. */
  protected serve(
    api: Api,
    object: KubeObject,
    { finalizer, entry: kind, status, finalizeMs = 0, cleanUp }: Duty,
  ): void {
    const { world } = this;
    const entry = { kind, owner: this.name, id: object.metadata.uid, about: describe(object) };
    const key = `${this.name} ${entry.about} ${entry.id}`;
    if (!isTerminating(object)) {
      if (holds(object, finalizer) && this.settled.has(key)) return;
      world.work(key, async () => {
        await setFinalizer(api, object, finalizer, true);
        if (kind) world.ledger.add(entry);
        if (status) await api.patch(object, { status }, "status").catch(tolerate(422)); // a real CRD may refuse it
        this.settled.add(key);
      });
    } else if (holds(object, finalizer) && world.elapsed(key, finalizeMs)) {
      world.work(key, async () => {
        const live = await api.get(object); // the mirror is an administrator's: this proves its own right to look
        if (!live || live.metadata.uid !== entry.id || !holds(live, finalizer)) return;
        await cleanUp?.();
        world.ledger.remove(entry);
        await setFinalizer(api, live, finalizer, false);
      });
    }
  }
}
