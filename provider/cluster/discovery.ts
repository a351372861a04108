import { type ApiKind, type GroupKind, type ListFailure, kindKey } from "../objects/object";
import type { Discovery } from "./cluster";
import { ClusterError, endsConnection, listFailureOf } from "./errors/cluster-error";
import { versionPath } from "./paths";
import type { Transport } from "./transport";
import { isRecord } from "../objects/unknown-values";

interface AggregatedResource {
  resource: string;
  responseKind?: { kind?: string };
  scope: string;
  singularResource?: string;
  shortNames?: string[];
  verbs?: string[];
}

interface AggregatedGroup {
  metadata?: { name?: string };
  /** The preferred one comes first. */
  versions?: { version: string; freshness?: string; resources?: AggregatedResource[] }[];
}

interface LegacyGroup {
  name: string;
  versions: { version: string }[];
  preferredVersion?: { version: string };
}

interface LegacyResource {
  name: string;
  kind: string;
  namespaced: boolean;
  singularName?: string;
  shortNames?: string[];
  verbs?: string[];
}

type Root = { etag?: string; found: Discovery } | { legacy: LegacyGroup[] };

const ACCEPT = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat("application/json")
  .join(",");

/** Finds the kinds that the cluster serves now. While they stay the same, that costs two empty answers. */
export class Discoverer {
  private readonly roots = new Map<string, Root>();
  /** Kinds that were looked for again once the server was ready. */
  private readonly missed = new Set<string>();
  private last?: Discovery;

  constructor(private readonly transport: Transport) {}

  async discover(expected: readonly GroupKind[] = []): Promise<Discovery> {
    const before = this.last;
    let found = await this.read();
    const served = new Set(found.kinds.map(kindKey));
    const missing = [
      ...(before?.kinds ?? []).map(kindKey),
      ...expected.map(kindKey).filter((key) => !this.missed.has(key)),
    ].filter((key) => !served.has(key));
    if (missing.length > 0) {
      // A kind that is gone counts as drained, but a server that is still starting also leaves kinds out.
      await this.transport.whenReady();
      for (const key of missing) this.missed.add(key);
      found = await this.read();
    }
    return (this.last = found);
  }

  private async read(): Promise<Discovery> {
    return combine(await Promise.all([this.readRoot("/api"), this.readRoot("/apis")]));
  }

  private async readRoot(path: string): Promise<Discovery> {
    const known = this.roots.get(path);
    const etag = known && "found" in known ? known.etag : undefined;
    const root = await this.transport.send<Root>({
      method: "GET",
      path,
      headers: { Accept: ACCEPT, ...(etag && { "If-None-Match": etag }) },
      action: `discover the cluster's kinds (get ${path})`,
      vital: true,
      read: (body, { status, headers }) => (status === 304 ? known : toRoot(body, headers.etag)),
    });
    this.roots.set(path, root);
    if ("found" in root) return root.found;
    const versions = root.legacy.flatMap(({ name, versions, preferredVersion }) => {
      const ordered = new Set([preferredVersion ?? [], versions].flat().map(({ version }) => version));
      return [...ordered].map((version) => this.readLegacy(name, version));
    });
    return combine(await Promise.all(versions));
  }

  private async readLegacy(group: string, version: string): Promise<Discovery> {
    try {
      const resources = await this.transport.send({
        method: "GET",
        path: versionPath(group, version),
        headers: { Accept: "application/json" },
        action: `discover ${group || "core"}/${version}`,
        impatient: this.last?.listFailures.some((listFailure) => listFailure.group === group),
        read: (body) =>
          isRecord(body) && body.kind === "APIResourceList" ? ((body.resources ?? []) as LegacyResource[]) : undefined,
      });
      return { kinds: resources.flatMap((resource) => toKinds(group, version, resource)), listFailures: [] };
    } catch (error) {
      if (!(error instanceof ClusterError) || endsConnection(error) || group === "") throw error;
      return {
        kinds: [],
        listFailures: [{ group, listedIn: [], ...listFailureOf(error) }],
      };
    }
  }
}

function toRoot(body: unknown, etag: string | undefined): Root | undefined {
  if (!isRecord(body)) return undefined;
  if (body.kind === "APIGroupDiscoveryList" && Array.isArray(body.items) && body.items.length > 0) {
    return { etag, found: combine((body.items as AggregatedGroup[]).flatMap(fromAggregated)) };
  }
  if (body.kind === "APIVersions") return { legacy: [{ name: "", versions: [{ version: "v1" }] }] };
  if (body.kind === "APIGroupList" && Array.isArray(body.groups)) return { legacy: body.groups as LegacyGroup[] };
  return undefined;
}

function fromAggregated({ metadata, versions }: AggregatedGroup): Discovery[] {
  const group = metadata?.name ?? "";
  return (versions ?? []).map(({ version, freshness, resources }) => {
    if (freshness === "Stale") {
      const cause = { type: "api-service", name: `${version}.${group}` } as const;
      const reason = `cannot discover ${group}/${version}: its APIService ${cause.name} is not available`;
      return { kinds: [], listFailures: [{ group, listedIn: [], denied: false, cause, reason }] };
    }
    const kinds = (resources ?? []).flatMap(
      ({ resource, responseKind, scope, singularResource, shortNames, verbs }) => {
        const names = { name: resource, kind: responseKind?.kind ?? "", singularName: singularResource, shortNames };
        return toKinds(group, version, { ...names, namespaced: scope === "Namespaced", verbs });
      },
    );
    return { kinds, listFailures: [] };
  });
}

/** None for a subresource, or for the empty parent that stands in for one. */
function toKinds(group: string, version: string, resource: LegacyResource): ApiKind[] {
  const { name: plural, kind, namespaced, singularName, shortNames, verbs } = resource;
  if (plural.includes("/") || !kind) return [];
  const singular = singularName || kind.toLowerCase();
  return [{ group, version, kind, plural, singular, shortNames: shortNames ?? [], namespaced, verbs: verbs ?? [] }];
}

/** The first version to serve a kind wins, unless only a later one can list it. */
function combine(parts: readonly Discovery[]): Discovery {
  const kinds = new Map<string, ApiKind>();
  for (const kind of parts.flatMap((part) => part.kinds)) {
    const earlier = kinds.get(kindKey(kind));
    if (!earlier || (!earlier.verbs.includes("list") && kind.verbs.includes("list"))) kinds.set(kindKey(kind), kind);
  }
  const listFailures = new Map<string, ListFailure>(
    parts.flatMap((part) => part.listFailures).map((listFailure) => [listFailure.group, listFailure]),
  );
  return { kinds: [...kinds.values()], listFailures: [...listFailures.values()] };
}
