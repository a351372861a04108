import { gunzipSync, gzipSync } from "node:zlib";
import { z } from "zod";
import type { ConfigMapContent } from "../objects/bodies";
import { InputError } from "../objects/input-error";
import type { KindTable } from "../objects/kind-table";
import type { ClaimTemplate, Entries, Inventory } from "../objects/stored";
import { scopedKey } from "./refs";

const FORMAT = "1";
const PLAIN_BYTES = 64 * 1024;
/** A ConfigMap holds 1 MiB; the rest is for the conditions. */
const MAX_STORED_BYTES = 1000 * 1024;
const MAX_UNPACKED_BYTES = 64 * 1024 * 1024;

const entries = z.record(z.string(), z.string());
const schema = z.object({
  objects: entries,
  leaving: entries,
  claims: z.record(
    z.string(),
    z.array(z.custom<ClaimTemplate>((value) => typeof value === "object" && value !== null)),
  ),
});

/** The same text for the same inventory, in whatever order it was put together. */
export function inventoryText({ objects, leaving, claims }: Inventory): string {
  const sorted = (map: object): object => Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.stringify({ objects: sorted(objects), leaving: sorted(leaving), claims: sorted(claims) }, null, 1);
}

export function encodeInventory(inventory: Inventory): ConfigMapContent {
  const text = inventoryText(inventory);
  if (Buffer.byteLength(text) <= PLAIN_BYTES) return { data: { format: FORMAT, "inventory.json": text } };
  const packed = gzipSync(text);
  if (packed.length > MAX_STORED_BYTES) {
    const count = Object.keys(inventory.objects).length + Object.keys(inventory.leaving).length;
    throw new InputError([`The inventory of ${count} objects does not fit in a ConfigMap's 1 MiB. Split the set.`]);
  }
  return { data: { format: FORMAT }, binaryData: { "inventory.json.gz": packed.toString("base64") } };
}

/** `where` names the ConfigMap in errors. */
export function decodeInventory({ data, binaryData }: ConfigMapContent, where: string): Inventory {
  if (Number(data?.format) > Number(FORMAT)) {
    throw new InputError([`${where} was written by a newer pulumi-kubernetes-teardown. Upgrade the package.`]);
  }
  try {
    const packed = Buffer.from(binaryData?.["inventory.json.gz"] ?? "", "base64");
    const text = data?.["inventory.json"] ?? gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
    return schema.parse(JSON.parse(text));
  } catch (cause) {
    const problem = `${where} holds a damaged inventory. Delete it: the stack's state lists the set's objects too.`;
    throw new InputError([problem], { cause });
  }
}

/** Everything that a set may have applied. The first inventory that lists an object decides its UID. */
export function recall(kinds: KindTable, inventories: readonly Inventory[], keysInState: readonly string[]): Entries {
  const known: Entries = {};
  for (const { objects, leaving } of inventories) {
    for (const [key, uid] of Object.entries({ ...leaving, ...objects })) known[scopedKey(kinds, key)] ??= uid;
  }
  for (const key of keysInState) known[scopedKey(kinds, key)] ??= "";
  return known;
}

export function recallClaims(inventories: readonly Inventory[]): Inventory["claims"] {
  return Object.fromEntries(inventories.toReversed().flatMap(({ claims }) => Object.entries(claims)));
}

/** Keeps the templates of earlier versions of the StatefulSet, whose claims may still exist. */
export function addClaims(claims: Inventory["claims"], key: string, templates: readonly ClaimTemplate[]): void {
  const byText = new Map([...(claims[key] ?? []), ...templates].map((each) => [JSON.stringify(each), each]));
  if (byText.size > 0) claims[key] = [...byText.values()];
}
