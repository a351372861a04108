import pLimit from "p-limit";
import type { Reader } from "../cluster/cluster";
import { attempt } from "../cluster/errors/attempt";
import { ClusterError } from "../cluster/errors/cluster-error";
import { isKind } from "../objects/bodies";
import { distinct, sortedBy, sortedByName } from "../objects/collections";
import { hasStoredObjects, isCustom, KIND, WHOLE } from "../objects/kinds";
import { kindKey, type ApiKind, type LiveObject } from "../objects/object";
import { World } from "../objects/world";
import { DryRuns } from "../teardown/index";
import type { RecordedKind, Recording } from "./recorded-reader";
import { Redactor } from "./redactor";

const CONCURRENCY = 8;

type Listed = Pick<RecordedKind, "gap"> & { objects: LiveObject[] };

/** Reads all that `plan` and `why` can ask for, and leaves out whatever may be a secret. */
export async function record(reader: Reader, context?: string): Promise<Recording> {
  const { kinds, listFailures } = await reader.discover();
  const isRead = (kind: ApiKind): boolean => hasStoredObjects(kind) || isKind(kind, KIND.event);
  const namespaceKind = kinds.find((kind) => isKind(kind, KIND.namespace));
  const namespaces = namespaceKind ? (await listKind(reader, namespaceKind, [])).objects : [];
  const places = distinct([reader.namespace, ...namespaces.map(({ name }) => name)]);
  const limit = pLimit(CONCURRENCY);
  const listings = await Promise.all(
    sortedBy(kinds, kindKey).map(async (kind) => ({
      ...kind,
      ...(isRead(kind) ? await limit(listKind, reader, kind, places) : { objects: [] }),
    })),
  );
  const recordedAt = new Date(reader.now()).toISOString();
  const world = new World(
    listings.flatMap(({ objects }) => objects),
    kinds,
  );
  const redactor = new Redactor(world);
  const dryRuns = new DryRuns(reader);
  await dryRuns.run(world);
  const denials = world.objects.flatMap((object) => {
    const { deletionDenial } = dryRuns.withDenial(object);
    return deletionDenial === undefined ? [] : [[object.uid, redactor.message(deletionDenial)] as const];
  });
  return {
    server: withoutPaths(reader.server),
    context,
    namespace: reader.namespace,
    recordedAt,
    undiscovered: listFailures.map((one) => ({ ...one, reason: withoutPaths(one.reason) })),
    deletionDenials: Object.fromEntries(denials),
    kinds: listings.map(({ objects, ...kind }) => ({
      ...kind,
      objects: sortedByName(objects).map((object) => redactor.redact(object)),
    })),
  };
}

/** A kind that cannot be listed across the cluster is tried in each of the namespaces. */
async function listKind(reader: Reader, kind: ApiKind, namespaces: readonly string[]): Promise<Listed> {
  const full = isCustom(kind) || isKind(kind, ...Object.values(WHOLE), KIND.namespace, KIND.crd, KIND.event);
  const all = await attempt(reader.list(kind, { full, verbatim: true }));
  if (!(all instanceof ClusterError)) return { objects: all.objects };
  const failure = all.failure === "forbidden" || all.failure === "webhook" ? all.failure : "failed";
  const [objects, listedIn]: [LiveObject[][], string[]] = [[], []];
  for (const namespace of kind.namespaced && failure === "forbidden" ? namespaces : []) {
    const listing = await attempt(reader.list(kind, { namespace, full, verbatim: true }));
    if (listing instanceof ClusterError) continue;
    objects.push(listing.objects);
    listedIn.push(namespace);
  }
  return { objects: objects.flat(), gap: { failure, message: withoutPaths(all.message), listedIn } };
}

/** A URL can carry a token in its path, its query or its user. */
function withoutPaths(text: string): string {
  return text.replace(/(https?:\/\/)(?:[^\s"/]*@)?([^\s"/?#]+)[^\s"]*/g, "$1$2");
}
