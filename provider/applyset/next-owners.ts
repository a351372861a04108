import type { Reader } from "../cluster/cluster";
import type { LiveObject } from "../objects/object";
import type { KindTable } from "../objects/kind-table";
import type { Owner } from "../objects/stored";
import { listIfAllowed } from "./live-objects";
import { APPLY_SET_ID, ownerNamedIn, PART_OF } from "../objects/own-marks";
import { CONFIG_MAP, FIELD_MANAGER, inventoryIn } from "./parent";
import { scopedKey } from "./refs";

/** A component that declares objects, and so keeps them alive when another lets go. */
export interface NextOwner {
  owner: Owner;
  /** Object keys. */
  declared: readonly string[];
  inventoryNamespace?: string;
}

export interface NextOwnerSearch {
  fieldManager: string;
  /** The components that this operation has seen in the program, on the same cluster. */
  peers: readonly NextOwner[];
  /** The ids of the component that is letting go. */
  ids: readonly string[];
  /** Where to look for inventories, with those of the peers, if the whole cluster cannot be listed. */
  namespaces: readonly string[];
}

/** For each object that another component of the stack declares, that component. */
export async function findNextOwners(
  reader: Reader,
  kinds: KindTable,
  search: NextOwnerSearch,
): Promise<Map<string, Owner>> {
  const { fieldManager, peers, ids } = search;
  const seen = new Set([...ids, ...peers.map(({ owner }) => owner.id)]);
  const stored = (await listParents(reader, search)).flatMap((parent): NextOwner[] => {
    const [named, id] = [ownerNamedIn(parent), parent.labels[APPLY_SET_ID]];
    // What a peer declares now is newer than its inventory.
    if (!named || !id || seen.has(id)) return [];
    return [
      { owner: { label: PART_OF, id, fieldManager, ...named }, declared: Object.keys(inventoryIn(parent).objects) },
    ];
  });
  // The later entry wins: a peer is known to be staying.
  const nextOwners = [...stored, ...peers].filter(({ owner }) => !ids.includes(owner.id));
  return new Map(
    nextOwners.flatMap(({ owner, declared }) => declared.map((key) => [scopedKey(kinds, key), owner] as const)),
  );
}

async function listParents(
  reader: Reader,
  { fieldManager, peers, namespaces }: NextOwnerSearch,
): Promise<LiveObject[]> {
  const options = { labelSelector: `${FIELD_MANAGER}=${fieldManager}`, full: true };
  const everywhere = await listIfAllowed(reader, CONFIG_MAP, options);
  if (everywhere) return everywhere;
  const known = new Set([...namespaces, ...peers.flatMap(({ inventoryNamespace }) => inventoryNamespace ?? [])]);
  const listings = await Promise.all(
    Array.from(known, (namespace) => reader.list(CONFIG_MAP, { ...options, namespace })),
  );
  return listings.flatMap(({ objects }) => objects);
}
