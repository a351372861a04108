import { attempt } from "../../cluster/attempt";
import type { Discovery, Reader } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/cluster-error";
import { PAGE_SIZE } from "../../cluster/reader";
import { bodyOf, isKind } from "../../objects/bodies";
import { cached, groupBy } from "../../objects/collections";
import { holdsObjects, isCustom, KIND } from "../../objects/kinds";
import {
  groupOfCrd,
  kindKey,
  resourceName,
  type ApiKind,
  type ListFailure,
  type LiveObject,
} from "../../objects/object";
import { World } from "../../objects/world";
import { isEstablished } from "../../relations/containment";
import { domainOf } from "../../relations/finalizer-controllers";
import { controllerFinalizers } from "../../relations/finalizers";
import { KindReader } from "./kind-reader";
import { type ScanScope } from "./scope";

/** Kinds to read again, each in one namespace or in all. */
export type KindsToPoll = ReadonlyMap<string, string | undefined>;

export interface WatchPoint {
  kind: ApiKind;
  namespace?: string;
  resourceVersion: string;
}

/** The custom kinds of each project that uses finalizers. The order of their objects depends on what each spec names. */
function withFinalizers(kindReaders: readonly KindReader[]): KindReader[] {
  const custom = kindReaders.filter(({ kind }) => isCustom(kind));
  return [...groupBy(custom, ({ kind }) => domainOf(kind.group)).values()]
    .filter((project) => project.some(({ objects }) => objects.some((one) => controllerFinalizers(one).length > 0)))
    .flat();
}

/** Reads a cluster into Worlds. */
export class Scanner {
  private readonly kindReaders = new Map<string, KindReader>();
  /** CRDs that were read whole, by name. */
  private readonly definitions = new Map<string, LiveObject>();
  private discovery: Discovery = { kinds: [], listFailures: [] };

  constructor(private readonly reader: Reader) {}

  /** Reads every kind. The CRDs that are in focus, or that have an instance there, are read whole. */
  async scan(scope: ScanScope): Promise<World> {
    await this.discover(scope.named);
    const named = groupBy(scope.named, kindKey);
    const kindReaders = this.discovery.kinds
      .filter((kind) => holdsObjects(kind) || named.has(kindKey(kind)))
      .map((kind) =>
        Object.assign(
          cached(this.kindReaders, kindKey(kind), () => new KindReader(this.reader, kind)),
          { kind },
        ),
      );
    const scopeOf = ({ kind }: KindReader): ScanScope => ({ ...scope, named: named.get(kindKey(kind)) ?? [] });
    await Promise.all(kindReaders.map((kindReader) => kindReader.read(scopeOf(kindReader))));
    await Promise.all(withFinalizers(kindReaders).map((kindReader) => kindReader.readWhole(scopeOf(kindReader))));
    await this.forgetRetired();
    const isInScope = ({ kind, objects }: KindReader): boolean =>
      named.has(kindKey(kind)) || objects.some(({ namespace = "" }) => scope.namespaces.includes(namespace));
    const crds = (named.get(KIND.crd) ?? []).map(({ name }) => name);
    await this.readDefinitions(
      new Set([...crds, ...kindReaders.filter(isInScope).map(({ kind }) => resourceName(kind))]),
    );
    return this.world();
  }

  /** Reads only these kinds again. The rest of the World is as the last scan left it. */
  async refresh(kindsToPoll: KindsToPoll, scope: ScanScope): Promise<World> {
    const named = groupBy(scope.named, kindKey);
    const reread = async ([key, namespace]: [string, string | undefined]): Promise<void> =>
      this.kindReaders.get(key)?.reread({ ...scope, named: named.get(key) ?? [] }, namespace);
    await Promise.all([...kindsToPoll].map(reread));
    await this.forgetRetired();
    return this.world();
  }

  /** About how many requests a refresh takes. */
  costOf(kindsToPoll: KindsToPoll): number {
    return [...kindsToPoll].reduce((sum, [key, namespace]) => {
      const kindReader = this.kindReaders.get(key);
      const count =
        kindReader?.objects.filter((one) => namespace === undefined || one.namespace === namespace).length ?? 0;
      return (
        sum +
        (kindReader?.error ? kindReader.versions.size + kindReader.fetched.length : 1 + Math.floor(count / PAGE_SIZE))
      );
    }, 0);
  }

  /** Where watches can take over from the last reads of these kinds. */
  watchPoints(kindsToPoll: KindsToPoll): WatchPoint[] {
    return [...kindsToPoll].flatMap(([key, namespace]): WatchPoint[] => {
      const kindReader = this.kindReaders.get(key);
      if (!kindReader?.kind.verbs.includes("watch")) return [];
      const { kind, versions } = kindReader;
      if (kindReader.error)
        return [...versions].map(([listed, resourceVersion]) => ({ kind, namespace: listed, resourceVersion }));
      const resourceVersion = versions.get(namespace) ?? versions.get(undefined);
      return resourceVersion === undefined ? [] : [{ kind, namespace, resourceVersion }];
    });
  }

  private async discover(expected?: ScanScope["named"]): Promise<void> {
    const { kinds, listFailures } = (this.discovery = await this.reader.discover(expected));
    const served = new Set(kinds.map(kindKey));
    for (const [key, { kind }] of this.kindReaders) {
      if (!served.has(key) && !listFailures.some(({ group }) => group === kind.group)) this.kindReaders.delete(key);
    }
  }

  /** A list that is not found is empty only if its kind has gone since it was discovered. */
  private async forgetRetired(): Promise<void> {
    if ([...this.kindReaders.values()].some(({ error }) => error?.failure === "missing")) await this.discover();
  }

  private async readDefinitions(named: ReadonlySet<string>): Promise<void> {
    const kindReader = this.kindReaders.get(KIND.crd);
    if (kindReader === undefined) return;
    const read = this.namesRead();
    const wanted = kindReader.objects.filter(
      ({ name, resourceVersion }) =>
        (named.has(name) || !read.has(name)) && this.definitions.get(name)?.resourceVersion !== resourceVersion,
    );
    await Promise.all(
      wanted.map(async (crd) => {
        const whole = await attempt(this.reader.get(kindReader.kind, crd, { full: true }));
        if (whole !== undefined && !(whole instanceof ClusterError)) this.definitions.set(crd.name, whole);
      }),
    );
  }

  private namesRead(): Set<string> {
    return new Set([...this.kindReaders.values()].map(({ kind }) => resourceName(kind)));
  }

  private world(): World {
    const kindReaders = [...this.kindReaders.values()];
    const crds = (this.kindReaders.get(KIND.crd)?.objects ?? []).map((crd) => {
      const whole = this.definitions.get(crd.name);
      return whole?.uid === crd.uid ? { ...crd, body: whole.body } : crd;
    });
    const read = this.namesRead();
    return new World(
      kindReaders.flatMap(({ kind, objects }) => (isKind(kind, KIND.crd) ? crds : objects)),
      this.discovery.kinds,
      [
        ...this.discovery.listFailures,
        ...kindReaders.flatMap(({ listFailure }) => listFailure ?? []),
        ...crds.filter(({ name }) => !read.has(name)).flatMap(undiscovered),
      ],
      new Set(kindReaders.flatMap(({ fetched }) => fetched)),
      new Set(this.kindReaders.keys()),
    );
  }
}

/** Discovery lags behind a new CRD, whose instances may exist already. */
function undiscovered(crd: LiveObject): ListFailure[] {
  const { spec } = bodyOf(crd, KIND.crd);
  if (!isEstablished(crd) || !spec?.versions?.some(({ served }) => served)) return [];
  const group = groupOfCrd(crd.name);
  const reason = `cannot list ${crd.name}: discovery does not show it yet`;
  return [{ group, kind: spec.names?.kind, listedIn: [], denied: false, cause: { type: "not-served" }, reason }];
}
