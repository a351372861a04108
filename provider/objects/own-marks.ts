// The labels, annotations and field managers that this package writes. Clusters hold them, so none may be renamed.
import { createHash } from "node:crypto";
import type { LiveObject } from "./object";
import type { Owner } from "./stored";

export const DOMAIN = "pulumi-kubernetes-teardown";
export const PART_OF = "applyset.kubernetes.io/part-of";
export const APPLY_SET_ID = "applyset.kubernetes.io/id";
export const NAMESPACE_ID = `${DOMAIN}/namespace-id`;
export const OWNER = `${DOMAIN}/owner`;
export const STACK = `${DOMAIN}/stack`;

/** A teardown writes under this name. One that began with "pulumi" would make the object pass for a stack's. */
export const TEARDOWN_MANAGER = "k8s-teardown";
export const SET_MANAGER_PREFIX = "pulumi-teardown-";

/** One for each stack, so that its components take objects from each other without a conflict. */
export function fieldManagerOf(stack: string): string {
  return SET_MANAGER_PREFIX + createHash("sha256").update(stack).digest("hex").slice(0, 12);
}

export function ownerNamedIn({ annotations }: LiveObject): Pick<Owner, "title" | "stack"> | undefined {
  const [title, stack] = [annotations[OWNER], annotations[STACK]];
  return title && stack ? { title, stack } : undefined;
}
