import pLimit from "p-limit";
import type { Reader } from "../cluster/cluster";
import { ClusterError, isFailure } from "../cluster/errors/cluster-error";
import { groupBy } from "../objects/collections";
import { kindKey, refKey, type ApiKind, type LiveObject, type ObjectRef } from "../objects/object";
import { KindTable } from "../objects/kind-table";
import { isDefinition } from "./refs";

const CONCURRENCY = 32;
/** Up to this many objects of one kind and namespace are read one by one; more are listed. */
const FEW = 4;

/** Runs `work` on a bounded number of items at a time. It fails only once none is still running. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
  const limit = pLimit(CONCURRENCY);
  const errors: unknown[] = [];
  const attempt = async (item: T): Promise<void> => {
    if (errors.length === 0) await work(item).catch((error: unknown) => errors.push(error));
  };
  await Promise.all(Array.from(items, (item) => limit(attempt, item)));
  if (errors.length > 0) throw errors[0];
}

/** Those of `refs` that exist, by key. A kind that is not served has none; one that cannot be read is an error. */
export async function readObjects(
  reader: Reader,
  kinds: KindTable,
  refs: Iterable<ObjectRef>,
  options: { full?: boolean; verbatim?: boolean } = {},
): Promise<Map<string, LiveObject>> {
  const batches = new Map<string, { kind: ApiKind; namespace?: string; names: Set<string> }>();
  for (const ref of refs) {
    const listFailure = kinds.listFailure(ref);
    if (listFailure)
      throw new ClusterError("failed", `Cannot tell which ${kindKey(ref)} objects exist: ${listFailure.reason}`);
    const kind = kinds.served(ref);
    if (!kind) continue;
    const { namespace } = kinds.scoped(ref);
    const key = `${kindKey(kind)}/${namespace}`;
    const batch = batches.get(key) ?? { kind, namespace, names: new Set() };
    batches.set(key, batch);
    batch.names.add(ref.name);
  }

  const found = new Map<string, LiveObject>();
  const singles: [ApiKind, { namespace?: string; name: string }][] = [];
  await inParallel(batches.values(), async ({ kind, namespace, names }) => {
    // A cluster's definitions, read whole, can run to a hundred megabytes.
    const isWorthListing = names.size > FEW && !(options.full && isDefinition(kind));
    const listed = isWorthListing ? await listIfAllowed(reader, kind, { namespace, ...options }) : undefined;
    if (!listed) for (const name of names) singles.push([kind, { namespace, name }]);
    for (const object of listed ?? []) if (names.has(object.name)) found.set(refKey(object), object);
  });
  await inParallel(singles, async ([kind, address]) => {
    const object = await reader.get(kind, address, options);
    if (object) found.set(refKey(object), object);
  });
  return found;
}

/** Whole objects by key, each at its manifest's own version, whose fields may differ from the preferred version's. */
export async function readAsDeclared(
  reader: Reader,
  kinds: KindTable,
  objects: readonly { ref: ObjectRef; manifest: { apiVersion: string } }[],
): Promise<Map<string, LiveObject>> {
  const groups = groupBy(objects, ({ ref, manifest }) => `${ref.kind} ${manifest.apiVersion}`);
  const reads = Array.from(groups.values(), async (group) => {
    const { ref, manifest } = group[0]!;
    const kind = kinds.served(ref);
    const version = manifest.apiVersion.split("/").at(-1)!;
    const table = kind ? new KindTable({ kinds: [{ ...kind, version }], listFailures: [] }) : kinds;
    const refs = group.map((each) => each.ref);
    return [...(await readObjects(reader, table, refs, { full: true, verbatim: true }))];
  });
  return new Map((await Promise.all(reads)).flat());
}

export async function listIfAllowed(
  reader: Reader,
  ...request: Parameters<Reader["list"]>
): Promise<LiveObject[] | undefined> {
  try {
    return (await reader.list(...request)).objects;
  } catch (error) {
    if (isFailure(error, "forbidden", "missing")) return undefined;
    throw error;
  }
}
