import { type ApiKind, type GroupKind, kindKey, type LiveObject } from "../objects/object";
import type { Address, Discovery, GetOptions, Listing, ListOptions, Reader, WatchOptions } from "./cluster";
import { ClusterError, isFailure } from "./errors/cluster-error";
import { isObject, toLiveObject } from "./decode";
import { Discoverer } from "./discovery";
import { acceptFor, actionOf, pathOf } from "./paths";
import type { Call, Transport } from "./transport";
import { isRecord, parseJson } from "../objects/unknown-values";

interface Page extends Listing {
  next?: string;
}

export const PAGE_SIZE = 500;
/** One CRD can carry a megabyte of schema. */
const CRD_PAGE_SIZE = 100;
/** Kubernetes supports 150,000 pods. A list that goes on past either limit is taken for one that never ends. */
const MOST_OBJECTS = 300_000;
const MOST_PAGES = 3000;
const MOST_RESTARTS = 3;
const WATCH_SECONDS = 120;

export class LiveReader implements Reader {
  readonly server: string;
  private readonly discoverer: Discoverer;

  constructor(
    private readonly transport: Transport,
    readonly namespace: string,
    readonly authorities: readonly string[],
  ) {
    this.server = transport.server;
    this.discoverer = new Discoverer(transport);
  }

  now(): number {
    return this.transport.now();
  }

  discover(expected?: readonly GroupKind[]): Promise<Discovery> {
    return this.discoverer.discover(expected);
  }

  async list(kind: ApiKind, options: ListOptions = {}): Promise<Listing> {
    for (let restarts = 0; restarts <= MOST_RESTARTS; restarts++) {
      const listing = await this.readPages(kind, options);
      if (listing) return listing;
    }
    throw new ClusterError(
      "failed",
      `cannot ${actionOf("list", kind, options)}: the list keeps expiring between pages`,
    );
  }

  async get(kind: ApiKind, at: Address, { full, verbatim, vital }: GetOptions = {}): Promise<LiveObject | undefined> {
    try {
      const address = { name: at.name, namespace: at.namespace ?? this.namespace };
      return (await this.transport.send({ ...getCall(kind, address, full, verbatim), vital })) ?? undefined;
    } catch (error) {
      // The path is not served. That proves nothing about the object unless its kind is gone at every version.
      if (isFailure(error, "missing") && (await this.isRetired(kind))) return undefined;
      throw error;
    }
  }

  async tryDelete(kind: ApiKind, object: LiveObject): Promise<void> {
    // The server reads the options from the body if there is one, and a proxy may drop either of the two.
    await this.transport.send({
      method: "DELETE",
      path: pathOf(kind, object, { dryRun: "All" }),
      headers: { Accept: acceptFor(kind, "object"), "Content-Type": "application/json" },
      body: JSON.stringify({ apiVersion: "v1", kind: "DeleteOptions", dryRun: ["All"] }),
      action: actionOf("delete", kind, object),
      isDryRun: true,
      read: () => true,
    });
  }

  async watch(kind: ApiKind, options: WatchOptions): Promise<"ended" | "denied"> {
    const { namespace, resourceVersion, signal, onChange } = options;
    const broken = new AbortController();
    let partial = "";
    const onText = (text: string): void => {
      const lines = (partial + text).split("\n");
      partial = lines.pop() ?? "";
      for (const event of lines.filter(Boolean).map(parseJson)) {
        // An ERROR event, such as 410 Gone, holds a Status and no object.
        if (!isRecord(event) || !isObject(event.object)) return broken.abort();
        if (!signal.aborted) onChange(toLiveObject(kind, event.object), event.type === "DELETED");
      }
    };
    try {
      const path = pathOf(kind, { namespace }, { watch: "true", resourceVersion, timeoutSeconds: `${WATCH_SECONDS}` });
      const { status } = await this.transport.stream(
        { method: "GET", path, headers: { Accept: acceptFor(kind, "object") } },
        { onText, signal: AbortSignal.any([signal, broken.signal]), silenceMs: (WATCH_SECONDS + 5) * 1000 },
      );
      return status === 403 || status === 405 ? "denied" : "ended";
    } catch {
      // A watch only triggers the next read, so its errors are left for that read to report.
      return "ended";
    }
  }

  /** Undefined if the continue token expired on the way. */
  private async readPages(kind: ApiKind, options: ListOptions): Promise<Listing | undefined> {
    const objects: LiveObject[] = [];
    let token: string | undefined;
    for (let pages = 0; pages < MOST_PAGES && objects.length < MOST_OBJECTS; pages++) {
      const page = await this.transport.send(pageCall(kind, options, token));
      if (page === "expired") return undefined;
      if (page.next && options.atMost !== undefined) return { objects: [], resourceVersion: "", hasTooMany: true };
      for (const object of page.objects) objects.push(object);
      if (!page.next) return { objects, resourceVersion: page.resourceVersion };
      token = page.next;
    }
    const limit = `the limit of ${MOST_OBJECTS} objects or ${MOST_PAGES} pages`;
    throw new ClusterError("failed", `cannot ${actionOf("list", kind, options)}: the list passes ${limit}`);
  }

  private async isRetired(kind: ApiKind): Promise<boolean> {
    const { kinds, listFailures } = await this.discover();
    return (
      !kinds.some((served) => kindKey(served) === kindKey(kind)) &&
      !listFailures.some((listFailure) => listFailure.group === kind.group)
    );
  }
}

/** Its result is null if the API server says that this very object is not found. */
export function getCall(kind: ApiKind, at: Address, full?: boolean, verbatim?: boolean): Call<LiveObject | null> {
  return {
    method: "GET",
    path: pathOf(kind, at),
    headers: { Accept: acceptFor(kind, "object", full) },
    action: actionOf("get", kind, at),
    read: (body) =>
      isObject(body) && body.metadata.name === at.name ? toLiveObject(kind, body, full, verbatim) : undefined,
    expect: ({ status, subject }) => (status === 404 && subject === at.name ? null : undefined),
  };
}

function pageCall(kind: ApiKind, options: ListOptions, token: string | undefined): Call<Page | "expired"> {
  const { namespace, labelSelector, fieldSelector, full, impatient, atMost } = options;
  const limit = `${atMost ?? (full && kind.kind === "CustomResourceDefinition" ? CRD_PAGE_SIZE : PAGE_SIZE)}`;
  return {
    method: "GET",
    path: pathOf(kind, { namespace }, { limit, labelSelector, fieldSelector, continue: token }),
    headers: { Accept: acceptFor(kind, "list", full) },
    action: actionOf("list", kind, { namespace }),
    impatient: impatient && token === undefined,
    read: (body) => {
      const page = toPage(kind, body, options);
      // A proxy that drops the query would send the first page for ever.
      return token !== undefined && page?.next === token ? undefined : page;
    },
    expect: ({ status }) => (status === 410 && token !== undefined ? "expired" : undefined),
  };
}

function toPage(kind: ApiKind, body: unknown, { full, verbatim }: ListOptions): Page | undefined {
  if (!isRecord(body) || typeof body.kind !== "string" || !isRecord(body.metadata)) return undefined;
  // An empty metadata-only list has null for its items.
  const items = body.items === null ? [] : body.items;
  if (!Array.isArray(items) || !items.every(isObject)) return undefined;
  const { resourceVersion = "", continue: next } = body.metadata as { resourceVersion?: string; continue?: string };
  return { objects: items.map((item) => toLiveObject(kind, item, full, verbatim)), resourceVersion, next };
}
