import { attempt } from "../../cluster/attempt";
import type { Reader } from "../../cluster/cluster";
import { ClusterError, listFailureOf } from "../../cluster/cluster-error";
import { isCustom, WHOLE } from "../../objects/kinds";
import { kindKey, refKey, type ApiKind, type ListFailure, type LiveObject, type ObjectRef } from "../../objects/object";
import { GITOPS_KINDS } from "../../relations/gitops";
import { type ScanScope } from "./scope";

const WHOLE_KINDS = new Set<string>([...Object.values(WHOLE), ...GITOPS_KINDS]);

/** What is known of one kind. A read that fails leaves the objects as they were, and counts as a list failure. */
export class KindReader {
  objects: readonly LiveObject[] = [];
  /** Why the kind could not be listed across the cluster. */
  error?: ClusterError;
  /** Names that the last read fetched one by one. */
  fetched: string[] = [];
  /** The resourceVersion of the last list of each namespace, or of the cluster. */
  readonly versions = new Map<string | undefined, string>();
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

  /** Reads all of the kind, or as much as the role allows. */
  async read(scope: ScanScope): Promise<void> {
    if (!this.kind.verbs.includes("list")) return this.fetch(scope.named);
    this.error = await this.list(undefined);
    await this.readAroundError(scope);
  }

  /** Reads whole objects from now on, and at once if there are any. */
  async readWhole(scope: ScanScope): Promise<void> {
    if (this.full || this.objects.length === 0) return;
    this.full = true;
    await this.read(scope);
  }

  /** Reads it again in the way that worked before; in one namespace, if that is given. */
  async reread(scope: ScanScope, namespace: string | undefined): Promise<void> {
    if (this.error?.failure === "forbidden") return this.readAroundError(scope);
    if (this.error !== undefined || namespace === undefined || (await this.list(namespace))) return this.read(scope);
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

  private async list(namespace: string | undefined): Promise<ClusterError | undefined> {
    const impatient = this.error !== undefined && this.error.failure !== "forbidden";
    const listing = await attempt(this.reader.list(this.kind, { namespace, full: this.full, impatient }));
    if (listing instanceof ClusterError) return listing;
    const elsewhere = namespace === undefined ? [] : this.objects.filter((one) => one.namespace !== namespace);
    this.objects = elsewhere.concat(listing.objects);
    if (namespace === undefined) this.versions.clear();
    this.versions.set(namespace, listing.resourceVersion);
    return undefined;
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
