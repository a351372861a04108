import { createHash, randomBytes } from "node:crypto";
import type { Owner, SetRecord } from "../objects/stored";
import { PART_OF } from "../objects/own-marks";

/** Random, so that a renamed or replaced set never shares its predecessor's inventory. */
export function newParentName(setName: string): string {
  const readable = setName
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, " ")
    .slice(0, 40)
    .trim()
    .replaceAll(" ", "-");
  return ["managed-set", readable, randomBytes(5).toString("hex")].filter(Boolean).join("-");
}

/** As Kubernetes' ApplySet convention derives it from a ConfigMap parent. */
export function applySetId(parent: string, namespace: string): string {
  return `applyset-${createHash("sha256").update(`${parent}.${namespace}.ConfigMap.`).digest("base64url")}-v1`;
}

/** Every id that the set's objects may carry, the current one first. */
export function idsOf({ parent, inventoryNamespace, formerNamespaces }: SetRecord): string[] {
  return [inventoryNamespace, ...formerNamespaces].map((namespace) => applySetId(parent, namespace));
}

export function ownerOf({
  name,
  stack,
  fieldManager,
  parent,
  inventoryNamespace,
}: Omit<SetRecord, "formerNamespaces" | "dropped">): Owner {
  const id = applySetId(parent, inventoryNamespace);
  return { label: PART_OF, id, title: `ManagedSet ${name}`, stack, fieldManager };
}
