import type { Cluster, Reader, WatchOptions, Writer, WriteResult } from "../../provider/cluster/cluster";
import { toLiveObject } from "../../provider/cluster/decode";
import type { TeardownEvent } from "../../provider/contract/events";
import { DEFAULT_POLICY, type Policy, type Target } from "../../provider/contract/request";
import { KIND, parseKindKey } from "../../provider/objects/kinds";
import { groupOf, kindKey, nameOf, type ApiKind, type LiveObject } from "../../provider/objects/object";
import { matchesSelector, parseSelector } from "../../provider/objects/selector";
import { tearDown, type TeardownOptions } from "../../provider/teardown/index";
import type { Json, KubeObject } from "../rig/api";
import { pluralOf } from "../rig/manifests/basics";
import { FakeClock } from "./fake-clock";
import { idOf, type Objects } from "./worlds";

const EPOCH = Date.parse("2030-01-01T00:00:00Z");
const REQUEST_MS = 5;
const VERBS = ["get", "list", "watch", "create", "patch", "delete"];

/**
 * A store of objects with UIDs, resource versions, finalizers and watches, for tests of timing. It has no garbage
 * collector and no controller, so a test of what Kubernetes itself does belongs on the real control plane.
 * An object is named by its id, such as `Pod shop/db-0`, which is also the UID of the first object under that name.
 */
export class MemoryCluster implements Cluster {
  readonly clock = new FakeClock();
  /** The writes that were accepted, such as `delete Pod shop/db-0`, each with its time in seconds. */
  readonly writes: { write: string; at: number }[] = [];
  /** When each object went, in seconds. */
  readonly goneAt = new Map<string, number>();
  /** Called before each request, such as `list Pod` or `dry-run Service shop/web`. Throw a ClusterError to fail it. */
  intercept: (request: string, manifest?: KubeObject) => unknown = () => undefined;
  private readonly objects = new Map<string, KubeObject>();
  private readonly kinds = new Map<string, ApiKind>();
  private readonly watches = new Set<WatchOptions & { kind: ApiKind }>();
  private readonly reactions: { id: string; action: () => unknown }[] = [];
  private version = 0;

  constructor(...objects: Objects) {
    for (const key of [KIND.namespace, KIND.volume, KIND.node]) this.serve(key, false);
    for (const key of [KIND.pod, KIND.service, KIND.claim, KIND.job, KIND.event]) this.serve(key, true);
    this.put(...objects);
  }

  serve(key: string, namespaced: boolean): void {
    const { group, kind } = parseKindKey(key);
    const names = { plural: pluralOf({ kind }), singular: kind.toLowerCase(), shortNames: [] };
    this.kinds.set(key, { group, kind, version: "v1", namespaced, verbs: VERBS, ...names });
  }

  get(object: KubeObject | string): KubeObject | undefined {
    return this.objects.get(typeof object === "string" ? object : idOf(object));
  }

  /** Creates each object, or merges it into the one that exists, as another client would. */
  put(...objects: Objects): void {
    for (const object of objects.flat()) {
      const { apiVersion, kind, metadata, spec } = object;
      const id = idOf(object);
      this.serve(kindKey({ group: groupOf(apiVersion), kind }), metadata.namespace !== undefined);
      if (kind === "CustomResourceDefinition") this.serve(`${spec.names.kind}.${spec.group}`, spec.scope !== "Cluster");
      const uid = this.goneAt.has(id) ? `${id} #${this.version}` : id;
      this.store(merged(this.get(id) ?? { metadata: { uid, creationTimestamp: this.timestamp() } }, object));
    }
  }

  /** Merges the patch into the object, if that exists. */
  patch(object: KubeObject | string, patch: Json): void {
    if (this.get(object)) this.store(merged(this.get(object), patch));
  }

  /** Deletes it as another client would. It stays for as long as it has finalizers. */
  delete(object: KubeObject | string): void {
    this.patch(object, { metadata: { deletionTimestamp: this.timestamp() } });
  }

  /** Takes it away, whatever finalizers it has. */
  remove(object: KubeObject | string): void {
    this.patch(object, { metadata: { deletionTimestamp: this.timestamp(), finalizers: [] } });
  }

  /** Runs the action whenever an object of this name begins to be deleted. */
  onDelete(object: KubeObject | string, action: () => unknown): void {
    this.reactions.push({ id: typeof object === "string" ? object : idOf(object), action });
  }

  /** Stands in for a controller that needs this long to finalize the object. */
  finalizeAfter(seconds: number, object: KubeObject, then?: () => unknown): void {
    this.onDelete(object, () => this.clock.after(seconds, () => (this.remove(object), then?.())));
  }

  /** When the first such write was accepted, in seconds. */
  timeOf(write: string): number | undefined {
    return this.writes.find((one) => one.write === write)?.at;
  }

  /** One teardown on the fake clock: its outcome, its events, and the texts of its warnings. */
  async tearDown(target: Target, policy: Partial<Policy> = {}, options: TeardownOptions = {}) {
    const events: TeardownEvent[] = [];
    const onEvent = (event: TeardownEvent) => (events.push(event), options.onEvent?.(event));
    const request = { target, policy: { ...DEFAULT_POLICY, ...policy } };
    const outcome = await tearDown(this, request, { ...options, onEvent }, this.clock);
    const warnings = events.flatMap((event) => (event.type === "warning" ? event.notice.text : []));
    return { ...outcome, events, warnings: warnings.join("\n") };
  }

  readonly reader: Reader = {
    server: "https://cluster.example.com",
    authorities: [],
    namespace: "default",
    now: () => EPOCH + this.clock.now(),
    discover: async () => (await this.request("discover"), { kinds: [...this.kinds.values()], listFailures: [] }),
    list: async (kind, { namespace, labelSelector, full, verbatim } = {}) => {
      await this.request(`list ${kind.kind}`);
      const objects = [...this.objects.values()]
        .filter((one) => isIn(one, kind, namespace))
        .map((one) => toLiveObject(kind, one, full, verbatim))
        .filter(({ labels }) => !labelSelector || matchesSelector(parseSelector(labelSelector), labels));
      return { objects, resourceVersion: `${this.version}` };
    },
    get: async (kind, { name, namespace }, { full, verbatim } = {}) => {
      const id = nameOf({ ...kind, name, namespace: kind.namespaced ? namespace : undefined });
      await this.request(`get ${id}`);
      return this.get(id) && toLiveObject(kind, this.get(id), full, verbatim);
    },
    watch: (kind, options) => {
      const watch = { ...options, kind };
      this.watches.add(watch);
      return new Promise((resolve) =>
        options.signal.addEventListener("abort", () => (this.watches.delete(watch), resolve("ended"))),
      );
    },
  };

  readonly writer: Writer = {
    delete: (_, object, { policy, ifUnchanged }) => {
      const others = object.finalizers.filter((one) => one !== "foregroundDeletion");
      const hasChildren = [...this.objects.values()].some(({ metadata }) =>
        metadata.ownerReferences?.some(({ uid }) => uid === object.uid),
      );
      const finalizers = policy === "Foreground" && hasChildren ? [...others, "foregroundDeletion"] : others;
      return this.change("delete", object, ifUnchanged, {
        metadata: { deletionTimestamp: this.timestamp(), finalizers },
      });
    },
    removeFinalizer: (_, object, finalizer) =>
      this.change("release", object, true, {
        metadata: { finalizers: object.finalizers.filter((one) => one !== finalizer) },
      }),
    relabel: (_, object, metadata) => this.change("relabel", object, true, { metadata }),
    apply: async (kind, manifest: KubeObject, { dryRun }) => {
      await this.request(`${dryRun ? "dry-run" : "apply"} ${idOf(manifest)}`, manifest);
      if (dryRun) return toLiveObject(kind, manifest);
      this.writes.push({ write: `apply ${idOf(manifest)}`, at: this.clock.now() / 1000 });
      this.put(manifest);
      return toLiveObject(kind, this.get(manifest), false, true);
    },
  };

  trouble = () => undefined;
  accountNamespace = () => undefined;
  reopen = () => this;
  close = () => undefined;

  private async request(request: string, manifest?: KubeObject): Promise<void> {
    await this.clock.sleep(REQUEST_MS);
    await this.intercept(request, manifest);
  }

  private async change(verb: string, object: LiveObject, ifUnchanged: boolean, patch: Json): Promise<WriteResult> {
    const write = `${verb} ${nameOf(object)}`;
    await this.request(write);
    const { uid, resourceVersion } = this.get(nameOf(object))?.metadata ?? {};
    if (uid === undefined) return "gone";
    if (uid !== object.uid || (ifUnchanged && resourceVersion !== object.resourceVersion)) return "conflict";
    this.writes.push({ write, at: this.clock.now() / 1000 });
    this.patch(nameOf(object), patch);
    return "accepted";
  }

  private store(object: KubeObject): void {
    const id = idOf(object);
    const { metadata } = object;
    const deletedAt = this.get(id)?.metadata.deletionTimestamp;
    metadata.resourceVersion = `${++this.version}`;
    if (deletedAt) metadata.deletionTimestamp = deletedAt;
    const isGone = metadata.deletionTimestamp !== undefined && !metadata.finalizers?.length;
    this.objects.set(id, object);
    if (isGone) this.objects.delete(id);
    if (isGone) this.goneAt.set(id, this.clock.now() / 1000);
    for (const { kind, namespace, onChange } of this.watches)
      if (isIn(object, kind, namespace)) onChange(toLiveObject(kind, object), isGone);
    if (metadata.deletionTimestamp && !deletedAt) for (const one of this.reactions) if (one.id === id) one.action();
  }

  private timestamp(): string {
    return new Date(this.reader.now()).toISOString();
  }
}

function isIn({ apiVersion, kind, metadata }: KubeObject, wanted: ApiKind, namespace?: string): boolean {
  const isOfKind = kind === wanted.kind && groupOf(apiVersion) === wanted.group;
  return isOfKind && (namespace === undefined || metadata.namespace === namespace);
}

/** A JSON merge patch. */
function merged(old: Json, patch: Json): Json {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const result = { ...old };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}
