import { attempt } from "../../cluster/errors/attempt";
import type { Reader } from "../../cluster/cluster";
import { ClusterError, listFailureOf } from "../../cluster/errors/cluster-error";
import { PAGE_SIZE } from "../../cluster/reader";
import { distinct } from "../../objects/collections";
import { isCustom, WHOLE } from "../../objects/kinds";
import {
  kindKey,
  NAMESPACE_NAME,
  refKey,
  type ApiKind,
  type ListFailure,
  type LiveObject,
  type ObjectRef,
} from "../../objects/object";
import { GITOPS_KINDS } from "../../relations/gitops/gitops";
import { ROUTE_KINDS } from "../../relations/network/publishers";
import type { AwaitedNames, ScanScope, WatchPoint } from "./scope";

const WHOLE_KINDS = new Set<string>([...Object.values(WHOLE), ...GITOPS_KINDS, ...ROUTE_KINDS]);

/** A kind with no more objects than this is read throughout the cluster, which takes one request, as a namespace does. */
const FEW_OBJECTS = 100;
/** Beyond this, one list of the cluster is likely to be cheaper than one for each namespace. */
const MOST_NAMESPACES = 16;

/** One request of a poll, or one list's pages: the cluster, a namespace, or a single object. */
type Place = Partial<Pick<ObjectRef, "namespace" | "name">>;

/** What is known of one kind. A read that fails leaves the objects as they were, and counts as a list failure. */
export class KindReader {
  objects: readonly LiveObject[] = [];
  /** Why the kind could not be listed across the cluster. */
  error?: ClusterError;
  /** Names that the last read fetched one by one. */
  fetched: string[] = [];
  /** The resourceVersion of the last list of each namespace, or of the cluster. */
  readonly versions = new Map<string | undefined, string>();
  /** Where it has been read, or has failed to be. */
  covered: ReadonlySet<string> | "all" = new Set();
  private wanted?: ReadonlySet<string> | "all";
  private hasMany = false;
  private listedIn: string[] = [];
  private full: boolean;

  constructor(
    private readonly reader: Reader,
    public kind: ApiKind,
  ) {
    this.full = WHOLE_KINDS.has(kindKey(kind));
  }

  get listFailure(): ListFailure | undefined {
    const { error, kind, listedIn } = this;
    return error && { group: kind.group, kind: kind.kind, listedIn, ...listFailureOf(error) };
  }

  /** From now on, reads it in these namespaces too, or everywhere. With none, it is read only if it has few objects. */
  want(namespaces?: readonly string[]): void {
    if (this.wanted === "all") return;
    const all = new Set([...(this.wanted ?? []), ...(namespaces ?? [])]);
    const isEverywhere = namespaces === undefined || all.size > (this.kind.namespaced ? MOST_NAMESPACES : 0);
    this.wanted = isEverywhere ? "all" : all;
  }

  /** Reads all that is wanted of the kind, or as much as the role allows. */
  read(scope: ScanScope): Promise<void> {
    return this.readWanted(scope, new Set());
  }

  /** Reads only what is wanted and has not been read. The objects that were known stay as they are. */
  async readRest(scope: ScanScope): Promise<void> {
    if (this.covered !== "all") await this.readWanted(scope, this.covered);
  }

  /** Reads whole objects from now on, and at once if there are any. */
  async readWhole(scope: ScanScope): Promise<void> {
    if (this.full || this.objects.length === 0) return;
    this.full = true;
    await this.read(scope);
  }

  /** Reads what is awaited again, in the way that worked before. */
  async poll(scope: ScanScope, awaited: AwaitedNames): Promise<void> {
    if (this.error?.failure === "forbidden") return this.readAroundError(scope);
    const places = this.placesToPoll(awaited);
    if (this.error !== undefined || places === undefined) return this.read(scope);
    const errors = await Promise.all(
      places.map(({ namespace, name }) => (name === undefined ? this.list(namespace) : this.get({ namespace, name }))),
    );
    if (errors.some(Boolean)) await this.read(scope);
  }

  /** About how many requests a poll takes. */
  costOf(awaited: AwaitedNames): number {
    if (this.error) return this.versions.size + this.fetched.length;
    const places: Place[] = this.placesToPoll(awaited) ?? [{}];
    return places.reduce((sum, { namespace, name }) => sum + (name === undefined ? this.pagesIn(namespace) : 1), 0);
  }

  /** Where watches can take over from the last reads of what is awaited. */
  watchPoints(awaited: AwaitedNames): WatchPoint[] {
    const { kind, versions } = this;
    const polled = distinct(this.placesToPoll(awaited)?.map(({ namespace }) => namespace) ?? []);
    const namespaces = this.error ? [...versions.keys()] : polled.length > 0 ? polled : [undefined];
    return (kind.verbs.includes("watch") ? namespaces : []).flatMap((namespace) => {
      const resourceVersion = versions.get(namespace) ?? versions.get(undefined);
      return resourceVersion === undefined ? [] : [{ kind, namespace, resourceVersion }];
    });
  }

  /** The cheapest way to see what is awaited. Undefined if that is to list the whole cluster. */
  private placesToPoll(awaited: AwaitedNames): Place[] | undefined {
    const { covered } = this;
    if (covered === "all" && awaited.size > this.pagesIn(undefined)) return undefined;
    const places = [...awaited].flatMap(([namespace, names]): Place[] => {
      if (covered !== "all" && !covered.has(namespace ?? "")) return [];
      const isCrowded = names !== "all" && names.size < this.pagesIn(namespace) && this.kind.verbs.includes("get");
      return isCrowded ? [...names].map((name) => ({ namespace, name })) : [{ namespace }];
    });
    return places.some(({ namespace, name }) => (namespace ?? name) === undefined) ? undefined : places;
  }

  private pagesIn(namespace: string | undefined): number {
    const objects = namespace === undefined ? this.objects : this.objects.filter((one) => one.namespace === namespace);
    return 1 + Math.floor(objects.length / PAGE_SIZE);
  }

  private async readWanted(scope: ScanScope, known: ReadonlySet<string>): Promise<void> {
    const { wanted } = this;
    if (wanted === undefined) return;
    if (!this.kind.verbs.includes("list")) {
      this.covered = "all";
      return this.fetch(scope.named);
    }
    if (wanted === "all" || !this.hasMany) {
      const kept = this.objects.filter(({ namespace = "" }) => known.has(namespace));
      const result = await this.list(undefined, wanted === "all" ? undefined : FEW_OBJECTS);
      if (result !== "too-many") {
        this.error = result;
        this.wanted = this.covered = "all";
        if (known.size > 0)
          this.objects = this.objects.filter(({ namespace = "" }) => !known.has(namespace)).concat(kept);
        return this.readAroundError(scope);
      }
      this.hasMany = true;
    }
    // A rule may take any word of a spec for a namespace. Nothing can be in one whose name is invalid.
    const namespaces = [...(wanted as ReadonlySet<string>)].filter(
      (one) => !known.has(one) && NAMESPACE_NAME.test(one),
    );
    const errors = await Promise.all(namespaces.map((namespace) => this.list(namespace)));
    if (!errors.some(Boolean)) return void (this.covered = wanted);
    // A failure is recorded for the whole cluster, with the namespaces that it spares.
    this.want();
    await this.readWanted(scope, known);
  }

  private async readAroundError({ namespaces, named }: ScanScope): Promise<void> {
    this.listedIn = [];
    this.fetched = [];
    const isDenied = this.error?.failure === "forbidden";
    // One object that cannot be converted fails a list of the whole cluster, but not that of another namespace.
    if (!isDenied && (this.error === undefined || this.error.failure === "missing" || !isCustom(this.kind))) return;
    const tried = this.kind.namespaced ? namespaces : [];
    const errors = await Promise.all(tried.map((namespace) => this.list(namespace)));
    this.listedIn = tried.filter((_, index) => errors[index] === undefined);
    if (isDenied) await this.fetch(named.filter(({ namespace = "" }) => !this.listedIn.includes(namespace)));
  }

  private async list(namespace?: string, atMost?: number): Promise<ClusterError | "too-many" | undefined> {
    const impatient = this.error !== undefined && this.error.failure !== "forbidden";
    const listing = await attempt(this.reader.list(this.kind, { namespace, full: this.full, impatient, atMost }));
    if (listing instanceof ClusterError) return listing;
    if (listing.hasTooMany) return "too-many";
    this.replace((one) => namespace === undefined || one.namespace === namespace, listing.objects);
    if (namespace === undefined) this.versions.clear();
    this.versions.set(namespace, listing.resourceVersion);
    return listing.gap;
  }

  private async get(at: Pick<ObjectRef, "namespace" | "name">): Promise<ClusterError | undefined> {
    const answer = await attempt(this.reader.get(this.kind, at, { full: this.full }));
    if (answer instanceof ClusterError) return answer;
    this.replace(({ namespace, name }) => name === at.name && namespace === at.namespace, answer ? [answer] : []);
    return undefined;
  }

  /** `objects` stays the same array if nothing has changed, so that the World need not be indexed again. */
  private replace(isReplaced: (object: LiveObject) => boolean, fresh: readonly LiveObject[]): void {
    const old = this.objects.filter(isReplaced);
    const isSame = ({ uid, resourceVersion, body }: LiveObject, index: number): boolean => {
      const before = old[index] as LiveObject;
      return (
        !!resourceVersion && before.resourceVersion === resourceVersion && before.uid === uid && !before.body === !body
      );
    };
    if (old.length === fresh.length && fresh.every(isSame)) return;
    this.objects = this.objects.filter((one) => !isReplaced(one)).concat(fresh);
  }

  private async fetch(named: readonly ObjectRef[]): Promise<void> {
    const scoped = named.map((ref) => (this.kind.namespaced ? ref : { ...ref, namespace: undefined }));
    const answers = await Promise.all(
      [...new Map(scoped.map((ref) => [refKey(ref), ref]))].map(async ([key, ref]) => ({
        key,
        answer: await attempt(this.reader.get(this.kind, ref, { full: this.full })),
      })),
    );
    const objects = new Map(this.objects.map((object) => [refKey(object), object]));
    this.fetched = [];
    if (!this.kind.verbs.includes("list")) this.error = undefined;
    for (const { key, answer } of answers) {
      if (answer instanceof ClusterError) {
        this.error ??= answer;
        continue;
      }
      this.fetched.push(key);
      if (answer === undefined) objects.delete(key);
      else objects.set(key, answer);
    }
    this.objects = [...objects.values()];
  }
}
