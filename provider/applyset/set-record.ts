import { createHash, randomBytes } from "node:crypto";
import { PART_OF, type Owner } from "./owner";

/** What Pulumi's state says about a set. With the declared objects' keys, it is enough to delete the set if its ConfigMap is lost. */
export interface SetRecord {
  name: string;
  stack: string;
  fieldManager: string;
  /** The name of the ApplySet parent. */
  parent: string;
  inventoryNamespace: string;
  /** Where the parent was before. Objects may still carry the id that it had there. */
  formerNamespaces: readonly string[];
  /** The keys of objects that earlier manifests declared, and that may not have been pruned. */
  dropped: readonly string[];
}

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
