import { coreKind } from "../objects/kind-table";
import { type LiveObject, nameOf } from "../objects/object";
import type { ClusterIdentity, Landmark } from "../objects/stored";
import type { Reader } from "./cluster";
import { ClusterError, isFailure } from "./errors/cluster-error";

type Place = Omit<Landmark, "uid">;

class WrongClusterError extends Error {
  override readonly name = "WrongClusterError";

  constructor(
    readonly recorded: ClusterIdentity,
    readonly found: ClusterIdentity,
  ) {
    const decisive = recorded.landmarks.find((old) => found.landmarks.some((now) => label(now) === label(old)));
    super(
      "The connection leads to another cluster than the one this was created in.\n" +
        `  created in:   ${describe(recorded, decisive)}\n` +
        `  connected to: ${describe(found, decisive)}`,
    );
  }
}

const KUBE_SYSTEM: Place = { kind: "Namespace", name: "kube-system" };
/** Allows for API servers whose clocks differ, and for a proxy that stamps answers by its own. */
const CLOCK_SLACK_MS = 60_000;
const MOST_AUTHORITIES = 8;

/** Recorded for a cluster that did not answer yet. Every cluster matches it, so more proof must precede a write. */
export const UNIDENTIFIED: ClusterIdentity = { server: "unknown", landmarks: [], authorities: [], recordedAt: 0 };

/** Identities that each connection has matched, by their JSON. */
const verified = new WeakMap<Reader, Set<string>>();

export async function identify(reader: Reader): Promise<ClusterIdentity> {
  const identity = await observe(reader, placesFor(reader.namespace));
  if (identity.landmarks.length > 0 || identity.authorities.length > 0) return identity;
  throw new ClusterError(
    "forbidden",
    `cannot tell which cluster ${reader.server} is: the kubeconfig names no certificate authority, ` +
      `and its user may not get namespaces "kube-system" or "${reader.namespace}"`,
  );
}

/** Throws a `forbidden` ClusterError if nothing that this role can read settles it. */
export async function sameCluster(reader: Reader, recorded: ClusterIdentity): Promise<boolean> {
  const key = JSON.stringify(recorded);
  const matched = verified.get(reader) ?? new Set<string>();
  verified.set(reader, matched);
  // A teardown may itself remove the only landmark, or the right to read it.
  const verdict = (await compare(reader, recorded)) ?? (matched.has(key) || undefined);
  if (verdict === undefined) {
    const needed = recorded.landmarks[0] ? `cannot get ${label(recorded.landmarks[0])}` : "recorded no object of it";
    throw new ClusterError(
      "forbidden",
      `cannot verify that ${reader.server} is the cluster this was created in, ${describe(recorded)}: ` +
        `the address or the certificate authority is not the same, and this connection ${needed}`,
    );
  }
  if (verdict) matched.add(key);
  return verdict;
}

export async function assertSameCluster(reader: Reader, recorded: ClusterIdentity): Promise<void> {
  if (await sameCluster(reader, recorded)) return;
  throw new WrongClusterError(recorded, await observe(reader, [KUBE_SYSTEM, ...recorded.landmarks]));
}

async function compare(reader: Reader, recorded: ClusterIdentity): Promise<boolean | undefined> {
  if (recorded.server === UNIDENTIFIED.server) return true;
  for (const landmark of recorded.landmarks) {
    const live = await look(reader, landmark);
    if (live) return live.uid === landmark.uid;
  }
  // Some tools give every cluster on a machine the same authority and address, so check that it is old enough too.
  const system = await look(reader, KUBE_SYSTEM);
  if (system && system.createdAt > recorded.recordedAt + CLOCK_SLACK_MS) return false;
  const sharesAuthority = recorded.authorities.some((authority) => reader.authorities.includes(authority));
  return sharesAuthority && reader.server === recorded.server ? true : undefined;
}

function placesFor(namespace: string): Place[] {
  const namespaces = [...new Set([KUBE_SYSTEM.name, "default", namespace])];
  return [
    ...namespaces.map((name): Place => ({ kind: "Namespace", name })),
    { kind: "ServiceAccount", namespace, name: "default" },
  ];
}

async function observe(reader: Reader, places: readonly Place[]): Promise<ClusterIdentity> {
  const found = await Promise.all(
    places.map(async (place) => {
      const live = await look(reader, place);
      return live ? [{ ...place, uid: live.uid }] : [];
    }),
  );
  // A long bundle is a list of public roots, which vouch for anyone.
  const authorities = reader.authorities.length > MOST_AUTHORITIES ? [] : [...reader.authorities];
  return { server: reader.server, landmarks: found.flat(), authorities, recordedAt: reader.now() };
}

/** Undefined if it is absent or this role may not read it. Any other failure is no evidence, and is thrown. */
async function look(reader: Reader, { kind, namespace, name }: Place): Promise<LiveObject | undefined> {
  try {
    return await reader.get(coreKind(kind, kind !== "Namespace"), { namespace, name }, { vital: true });
  } catch (error) {
    if (isFailure(error, "forbidden")) return undefined;
    throw error;
  }
}

function label(place: Place): string {
  return nameOf({ group: "", ...place });
}

function describe({ server, landmarks, authorities }: ClusterIdentity, preferred?: Place): string {
  const landmark = landmarks.find((candidate) => preferred && label(candidate) === label(preferred)) ?? landmarks[0];
  if (landmark) return `${server} (${label(landmark)} has UID ${landmark.uid})`;
  return authorities[0] ? `${server} (certificate authority ${authorities[0].slice(0, 16)})` : server;
}
