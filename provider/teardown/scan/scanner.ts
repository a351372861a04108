import { attempt } from "../../cluster/attempt";
import type { Discovery,Reader } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/cluster-error";
import { PAGE_SIZE } from "../../cluster/reader";
import { bodyOf,isKind } from "../../objects/bodies";
import { cached,groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { groupOfCrd,kindKey,resourceName,type ApiKind,type Gap,type LiveObject } from "../../objects/object";
import { World } from "../../objects/world";
import { isEstablished } from "../../relations/containment";
import { Shelf } from "./kind-reader";
import { type Focus } from "./scope";


/** Kinds to read again, each in one namespace or in all. */
export type Places = ReadonlyMap<string, string | undefined>;

export interface WatchPoint {
  kind: ApiKind;
  namespace?: string;
  resourceVersion: string;
}

/** Events are many and hold nothing up. What cannot be deleted is not stored, such as metrics. */
function isScanned(kind: ApiKind): boolean {
  return (
    kind.verbs.includes("list") && kind.verbs.includes("delete") && !isKind(kind, KIND.event, "Event.events.k8s.io")
  );
}

/** Reads a cluster into Worlds. */
export class Survey {
  private readonly shelves = new Map<string, Shelf>();
  /** CRDs that were read whole, by name. */
  private readonly definitions = new Map<string, LiveObject>();
  private discovery: Discovery = { kinds: [], gaps: [] };

  constructor(private readonly reader: Reader) {}

  /** Reads every kind. The CRDs that are in focus, or that have an instance there, are read whole. */
  async scan(focus: Focus): Promise<World> {
    await this.discover();
    const named = groupBy(focus.named, kindKey);
    const shelves = this.discovery.kinds
      .filter((kind) => isScanned(kind) || named.has(kindKey(kind)))
      .map((kind) =>
        Object.assign(
          cached(this.shelves, kindKey(kind), () => new Shelf(this.reader, kind)),
          { kind },
        ),
      );
    await Promise.all(shelves.map((shelf) => shelf.read({ ...focus, named: named.get(kindKey(shelf.kind)) ?? [] })));
    await this.forgetRetired();
    const inFocus = ({ kind, objects }: Shelf): boolean =>
      named.has(kindKey(kind)) || objects.some(({ namespace = "" }) => focus.namespaces.includes(namespace));
    const crds = (named.get(KIND.crd) ?? []).map(({ name }) => name);
    await this.readDefinitions(new Set([...crds, ...shelves.filter(inFocus).map(({ kind }) => resourceName(kind))]));
    return this.world();
  }

  /** Reads only these kinds again. The rest of the World is as the last scan left it. */
  async refresh(places: Places, focus: Focus): Promise<World> {
    const named = groupBy(focus.named, kindKey);
    const reread = async ([key, namespace]: [string, string | undefined]): Promise<void> =>
      this.shelves.get(key)?.reread({ ...focus, named: named.get(key) ?? [] }, namespace);
    await Promise.all([...places].map(reread));
    await this.forgetRetired();
    return this.world();
  }

  /** About how many requests a refresh takes. */
  costOf(places: Places): number {
    return [...places].reduce((sum, [key, namespace]) => {
      const shelf = this.shelves.get(key);
      const count = shelf?.objects.filter((one) => namespace === undefined || one.namespace === namespace).length ?? 0;
      return sum + (shelf?.error ? shelf.versions.size + shelf.fetched.length : 1 + Math.floor(count / PAGE_SIZE));
    }, 0);
  }

  /** Where watches can take over from the last reads of these kinds. */
  watchPoints(places: Places): WatchPoint[] {
    return [...places].flatMap(([key, namespace]): WatchPoint[] => {
      const shelf = this.shelves.get(key);
      if (!shelf?.kind.verbs.includes("watch")) return [];
      const { kind, versions } = shelf;
      if (shelf.error)
        return [...versions].map(([listed, resourceVersion]) => ({ kind, namespace: listed, resourceVersion }));
      const resourceVersion = versions.get(namespace) ?? versions.get(undefined);
      return resourceVersion === undefined ? [] : [{ kind, namespace, resourceVersion }];
    });
  }

  private async discover(): Promise<void> {
    const { kinds, gaps } = (this.discovery = await this.reader.discover());
    const served = new Set(kinds.map(kindKey));
    for (const [key, { kind }] of this.shelves) {
      if (!served.has(key) && !gaps.some(({ group }) => group === kind.group)) this.shelves.delete(key);
    }
  }

  /** A list that is not found is empty only if its kind has gone since it was discovered. */
  private async forgetRetired(): Promise<void> {
    if ([...this.shelves.values()].some(({ error }) => error?.failure === "missing")) await this.discover();
  }

  private async readDefinitions(named: ReadonlySet<string>): Promise<void> {
    const shelf = this.shelves.get(KIND.crd);
    if (shelf === undefined) return;
    const read = this.namesRead();
    const wanted = shelf.objects.filter(
      ({ name, resourceVersion }) =>
        (named.has(name) || !read.has(name)) && this.definitions.get(name)?.resourceVersion !== resourceVersion,
    );
    await Promise.all(
      wanted.map(async (crd) => {
        const whole = await attempt(this.reader.get(shelf.kind, crd, { full: true }));
        if (whole !== undefined && !(whole instanceof ClusterError)) this.definitions.set(crd.name, whole);
      }),
    );
  }

  private namesRead(): Set<string> {
    return new Set([...this.shelves.values()].map(({ kind }) => resourceName(kind)));
  }

  private world(): World {
    const shelves = [...this.shelves.values()];
    const crds = (this.shelves.get(KIND.crd)?.objects ?? []).map((crd) => {
      const whole = this.definitions.get(crd.name);
      return whole?.uid === crd.uid ? { ...crd, body: whole.body } : crd;
    });
    const read = this.namesRead();
    return new World(
      shelves.flatMap(({ kind, objects }) => (isKind(kind, KIND.crd) ? crds : objects)),
      this.discovery.kinds,
      [
        ...this.discovery.gaps,
        ...shelves.flatMap(({ gap }) => gap ?? []),
        ...crds.filter(({ name }) => !read.has(name)).flatMap(undiscovered),
      ],
      new Set(shelves.flatMap(({ fetched }) => fetched)),
    );
  }
}

/** Discovery lags behind a new CRD, whose instances may exist already. */
function undiscovered(crd: LiveObject): Gap[] {
  const { spec } = bodyOf(crd, KIND.crd);
  if (!isEstablished(crd) || !spec?.versions?.some(({ served }) => served)) return [];
  const group = groupOfCrd(crd.name);
  const reason = `cannot list ${crd.name}: discovery does not show it yet`;
  return [{ group, kind: spec.names?.kind, listedIn: [], denied: false, reason }];
}
