// Which Kubernetes objects a resource of a stack stands for.
import { z } from "zod";
import { namespaceRef, parseRefKey } from "../applyset/refs";
import type { PlainRef } from "../contract/removal";
import { groupOf, toRef, type ObjectRef } from "../objects/object";
import type { ClusterIdentity } from "../objects/stored";
import { hasEncrypted, type StackResource } from "./export-format";
import { isTeardownResource } from "./stub";

export const RELEASE = "kubernetes:helm.sh/v3:Release";

/** What a whole destroy does with a resource. Only `deleted` reaches its provider. */
export type Fate = "deleted" | "read" | "protected" | "retained" | "deleted-with";

export interface StackObject {
  resource: StackResource;
  /** It has no UID for a member of a Helm `Release` or a set, nor where the object's metadata is an encrypted secret. */
  ref: PlainRef;
  /**
   * What becomes of the object when Pulumi removes its resource. A `forgotten` one has the option `deletedWith`. A
   * `retained` one has `retainOnDelete` or `protect`, or belongs to a component that orphans its objects.
   */
  fate: "deleted" | "forgotten" | "retained";
  /** It belongs to a `ManagedSet` or a `Namespace`. Otherwise Pulumi's Kubernetes provider sends its DELETE. */
  isComponents: boolean;
  /** The cluster that its component has recorded. */
  identity?: ClusterIdentity;
}

const releaseOutputs = z.object({
  namespace: z.string().optional().catch(undefined),
  resourceNames: z.record(z.string(), z.array(z.string())).catch({}),
});

export function objectsOf(resource: StackResource, resourceFate: Fate): StackObject[] {
  if (!resource.custom || resource.external) return [];
  const fate = resourceFate === "deleted" ? "deleted" : resourceFate === "deleted-with" ? "forgotten" : "retained";
  if (!isTeardownResource(resource.type))
    return providerRefsOf(resource).map((ref) => ({ resource, ref, fate, isComponents: false }));

  const { args, identity } = resource.outputs;
  // A policy that is an encrypted secret may be "orphan".
  const { deletionPolicy = "delete" } = Object(args) as { deletionPolicy?: unknown };
  return componentRefsOf(resource).map((ref) => ({
    resource,
    ref,
    fate: deletionPolicy === "delete" ? fate : "retained",
    isComponents: true,
    identity: hasEncrypted(identity) ? undefined : (identity as ClusterIdentity),
  }));
}

function providerRefsOf({ type, id, outputs }: StackResource): PlainRef[] {
  if (type === RELEASE) {
    // A Release lists `[namespace/]name` under `Kind[.group]/apiVersion`.
    const { namespace, resourceNames } = releaseOutputs.parse(outputs);
    return Object.entries(resourceNames).flatMap(([key, ids]) => {
      const [, kind = "", apiVersion = ""] = /^([^./]*)[^/]*\/(.*)$/.exec(key) ?? [];
      return ids.filter(Boolean).map((each) => ({ ...refOf(apiVersion, kind, each, namespace), isHelms: true }));
    });
  }
  const [, apiVersion, kind] = /^kubernetes:([^:]+):(\w+)(?<!Patch)$/.exec(type) ?? [];
  if (!apiVersion || !kind || !id) return [];
  const { uid } = Object(outputs.metadata) as { uid?: unknown };
  return [{ ...refOf(apiVersion.replace(/^core\//, ""), kind, id), uid: textOf(uid) }];
}

function componentRefsOf({ outputs: { type, args, declared, uid } }: StackResource): PlainRef[] {
  if (type === "ManagedSet" && Array.isArray(declared))
    return declared.filter((key) => typeof key === "string").map(parseRefKey);
  const name = textOf((args as { metadata?: { name?: unknown } } | undefined)?.metadata?.name);
  return type === "Namespace" && name !== undefined ? [{ ...namespaceRef(name), uid: textOf(uid) }] : [];
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function refOf(apiVersion: string, kind: string, id: string, home?: string): ObjectRef {
  const slash = id.indexOf("/");
  const namespace = slash < 0 ? home || undefined : id.slice(0, slash);
  return toRef({ group: groupOf(apiVersion), kind, namespace, name: id.slice(slash + 1) });
}
