import { attempt } from "../../cluster/errors/attempt";
import type { Discovery, Reader } from "../../cluster/cluster";
import { ClusterError } from "../../cluster/errors/cluster-error";
import { DISCOVERY_LAG_MS, poll } from "../../cluster/polling";
import { bodyOf, isKind } from "../../objects/bodies";
import { cached, distinct, groupBy } from "../../objects/collections";
import { NotRead } from "../../objects/coverage";
import { hasStoredObjects, isCustom, KIND } from "../../objects/kinds";
import {
  kindKey,
  notServed,
  resourceName,
  type ApiKind,
  type ListFailure,
  type LiveObject,
} from "../../objects/object";
import { World } from "../../objects/world";
import { isEstablished } from "../../relations/containment";
import { domainOf } from "../../relations/controllers/domains";
import { controllerFinalizers } from "../../relations/finalizers";
import { parametersRefOf } from "../../relations/network/load-balancers";
import { DryRuns } from "./dry-runs";
import { KindReader } from "./kind-reader";
import type { KindsToPoll, ScanScope, Start, WatchPoint } from "./scope";

/** Each costs a round trip and a new plan, so after this many in a row the whole cluster is read. */
const MOST_WIDENINGS = 12;

/** The custom kinds of each project that uses finalizers. The order of their objects depends on what each spec names. */
function withFinalizers(kindReaders: readonly KindReader[]): KindReader[] {
  const custom = kindReaders.filter(({ kind }) => isCustom(kind));
  return [...groupBy(custom, ({ kind }) => domainOf(kind.group)).values()]
    .filter((project) => project.some(({ objects }) => objects.some((one) => controllerFinalizers(one).length > 0)))
    .flat();
}

/** The custom kinds that hold the settings of a class or a Gateway, such as its deletion protection. */
function withParameters(kindReaders: readonly KindReader[]): KindReader[] {
  const users = kindReaders.filter(({ kind }) => isKind(kind, KIND.ingressClass, KIND.gatewayClass, KIND.gateway));
  const keys = new Set(distinct(users.flatMap(({ objects }) => objects.map(parametersRefOf))).map(kindKey));
  return kindReaders.filter(({ kind }) => isCustom(kind) && keys.has(kindKey(kind)));
}

/** Every custom kind, if claims cannot be listed. Only an object's spec then shows that it may own some. */
function withUnseenClaims(kindReaders: readonly KindReader[]): KindReader[] {
  const isBlind = kindReaders.some(({ kind, listFailure }) => isKind(kind, KIND.claim) && listFailure?.denied);
  return isBlind ? kindReaders.filter(({ kind }) => isCustom(kind)) : [];
}

function stateOf({ objects, error, covered, listFailure, fetched }: KindReader): unknown[] {
  return [objects, error, covered, listFailure?.listedIn.join(), fetched.join()];
}

/** Reads a cluster into Worlds. What it has once been asked for, every later scan reads too. */
export class Scanner {
  private readonly kindReaders = new Map<string, KindReader>();
  /** CRDs that were read whole, by name. */
  private readonly definitions = new Map<string, LiveObject>();
  private readonly withBodies = new WeakMap<LiveObject, LiveObject>();
  private readonly seen = new Map<string, string | undefined>();
  private discovery: Discovery = { kinds: [], listFailures: [] };
  private last?: { world: World; parts: readonly unknown[] };
  private widenings = 0;
  private readonly dryRuns: DryRuns;

  constructor(
    private readonly reader: Reader,
    private start: Start = () => "cluster",
  ) {
    this.dryRuns = new DryRuns(reader);
  }

  /** Reads all that is wanted afresh. The CRDs that are in scope, or that have an instance there, are read whole. */
  async scan(scope: ScanScope): Promise<World> {
    this.widenings = 0;
    await this.discover(scope.named);
    const named = groupBy(scope.named, kindKey);
    const kindReaders = this.discovery.kinds
      .filter((kind) => hasStoredObjects(kind) || named.has(kindKey(kind)))
      .map((kind) =>
        Object.assign(
          cached(this.kindReaders, kindKey(kind), () => this.readerOf(kind, scope)),
          { kind },
        ),
      );
    for (const [key, refs] of named)
      this.kindReaders.get(key)?.want(distinct(refs.map(({ namespace = "" }) => namespace)));
    return this.readEach(kindReaders, scope, (kindReader, own) => kindReader.read(own));
  }

  /** Notes that a rule has asked for something that was not read. Without that, everything is wanted from now on. */
  widen(missing?: NotRead): void {
    if (missing !== undefined && ++this.widenings <= MOST_WIDENINGS) {
      for (const key of missing.kindKeys) this.kindReaders.get(key)?.want(missing.namespaces);
      return;
    }
    // Only a World that has been superseded can still lack something.
    if (missing !== undefined && this.widenings > MOST_WIDENINGS + 1) throw missing;
    this.start = () => "cluster";
    for (const kindReader of this.kindReaders.values()) kindReader.want();
  }

  /** The last World, together with what has been wanted since. */
  readRest(scope: ScanScope): Promise<World> {
    return this.readEach([...this.kindReaders.values()], scope, (kindReader, own) => kindReader.readRest(own));
  }

  /** Scans, and reads more for as long as `use` asks for something that was not read. */
  async scanFor<Result>(scope: ScanScope, use: (world: World) => Result): Promise<Result> {
    const first = await poll(
      () => this.scan(scope),
      ({ listFailures }) => !listFailures.some(({ cause }) => cause.type === "not-served"),
      { forMs: DISCOVERY_LAG_MS },
    );
    for (let world = first; ; world = await this.readRest(scope)) {
      try {
        return use(world);
      } catch (error) {
        if (!(error instanceof NotRead)) throw error;
        this.widen(error);
      }
    }
  }

  /** Reads only what is awaited again. The rest of the World is as the last scan left it. */
  async refresh(kindsToPoll: KindsToPoll, scope: ScanScope): Promise<World> {
    this.widenings = 0;
    const named = groupBy(scope.named, kindKey);
    await Promise.all(
      [...kindsToPoll].map(async ([key, awaited]) =>
        this.kindReaders.get(key)?.poll({ ...scope, named: named.get(key) ?? [] }, awaited),
      ),
    );
    await this.forgetRetired();
    return this.world();
  }

  /** About how many requests a refresh takes. */
  costOf(kindsToPoll: KindsToPoll): number {
    return [...kindsToPoll].reduce((sum, [key, awaited]) => sum + (this.kindReaders.get(key)?.costOf(awaited) ?? 0), 0);
  }

  watchPoints(kindsToPoll: KindsToPoll): WatchPoint[] {
    return [...kindsToPoll].flatMap(([key, awaited]) => this.kindReaders.get(key)?.watchPoints(awaited) ?? []);
  }

  private readerOf(kind: ApiKind, { namespaces }: ScanScope): KindReader {
    const kindReader = new KindReader(this.reader, kind);
    // The CRDs show which kinds discovery has yet to list.
    const start = isKind(kind, KIND.crd) ? "cluster" : this.start(kind);
    if (start === "cluster") kindReader.want();
    if (start === "scope") kindReader.want(kind.namespaced ? namespaces : []);
    return kindReader;
  }

  private async readEach(
    kindReaders: readonly KindReader[],
    scope: ScanScope,
    read: (kindReader: KindReader, scope: ScanScope) => Promise<void>,
  ): Promise<World> {
    const named = groupBy(scope.named, kindKey);
    const scopeOf = ({ kind }: KindReader): ScanScope => ({ ...scope, named: named.get(kindKey(kind)) ?? [] });
    await Promise.all(kindReaders.map((kindReader) => read(kindReader, scopeOf(kindReader))));
    const whole = [...withFinalizers(kindReaders), ...withParameters(kindReaders), ...withUnseenClaims(kindReaders)];
    await Promise.all(whole.map((kindReader) => kindReader.readWhole(scopeOf(kindReader))));
    await this.forgetRetired();
    const namespaces = new Set(scope.namespaces);
    const isInScope = ({ kind, objects }: KindReader): boolean =>
      named.has(kindKey(kind)) || objects.some(({ namespace = "" }) => namespaces.has(namespace));
    const crds = (named.get(KIND.crd) ?? []).map(({ name }) => name);
    await this.readDefinitions(
      new Set([...crds, ...kindReaders.filter(isInScope).map(({ kind }) => resourceName(kind))]),
    );
    this.last = undefined;
    if (scope.triesDeletions && (await this.dryRuns.run(this.world()))) this.last = undefined;
    return this.world();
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

  /** After a poll that shows no change this is the same World, so nothing is derived from it again. */
  private world(): World {
    const { last } = this;
    const parts = [this.discovery, ...[...this.kindReaders.values()].flatMap(stateOf)];
    if (last?.parts.length === parts.length && parts.every((part, index) => part === last.parts[index]))
      return last.world;
    this.last = { parts, world: this.assemble() };
    return this.last.world;
  }

  private assemble(): World {
    const kindReaders = [...this.kindReaders.values()];
    const crds = (this.kindReaders.get(KIND.crd)?.objects ?? []).map((crd) => this.withBody(crd));
    const objects = kindReaders
      .flatMap(({ kind, objects }) => (isKind(kind, KIND.crd) ? crds : objects))
      .map((object) => this.dryRuns.withDenial(object));
    const partial = new Map(
      kindReaders.flatMap(({ kind, covered }) => (covered === "all" ? [] : [[kindKey(kind), covered] as const])),
    );
    for (const { uid, namespace } of objects) this.seen.set(uid, namespace);
    const read = this.namesRead();
    return new World(
      objects,
      this.discovery.kinds,
      [
        ...this.discovery.listFailures,
        ...kindReaders.flatMap(({ listFailure }) => listFailure ?? []),
        ...crds.filter(({ name }) => !read.has(name)).flatMap(undiscovered),
      ],
      new Set(kindReaders.flatMap(({ fetched }) => fetched)),
      { partial, seen: this.seen },
      this.reader.server,
    );
  }

  private withBody(crd: LiveObject): LiveObject {
    const whole = this.definitions.get(crd.name);
    if (whole?.uid !== crd.uid) return crd;
    if (this.withBodies.get(crd)?.body !== whole.body) this.withBodies.set(crd, { ...crd, body: whole.body });
    return this.withBodies.get(crd) as LiveObject;
  }
}

/** Discovery lags behind a new CRD, whose instances may exist already. */
function undiscovered(crd: LiveObject): ListFailure[] {
  const { spec } = bodyOf(crd, KIND.crd);
  if (!isEstablished(crd) || !spec?.versions?.some(({ served }) => served)) return [];
  return [notServed(crd.name, spec.names?.kind, "discovery does not show it yet")];
}
