// Which Kubernetes objects a resource of a stack stands for.
import { z } from "zod";
import { namespaceRef, parseRefKey } from "../applyset/refs";
import { idsOf } from "../applyset/set-record";
import type { DeclaringSet, PlainRef } from "../contract/request";
import { groupOf, toRef, type ObjectRef } from "../objects/object";
import { PART_OF } from "../objects/own-marks";
import type { ClusterIdentity, SetRecord } from "../objects/stored";
import type { Overrides } from "../policy/overrides";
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
  name: z.string().optional().catch(undefined),
  namespace: z.string().optional().catch(undefined),
  resourceNames: z.record(z.string(), z.array(z.string())).catch({}),
});

/** What the environment asks of a component, as far as that changes which objects it deletes. */
type Overridden = Partial<Pick<Overrides, "skip" | "volumes" | "keepMarkers">>;

export function objectsOf(resource: StackResource, resourceFate: Fate, overrides: Overridden = {}): StackObject[] {
  if (!resource.custom || resource.external) return [];
  const fate = resourceFate === "deleted" ? "deleted" : resourceFate === "deleted-with" ? "forgotten" : "retained";
  if (!isTeardownResource(resource.type))
    return providerRefsOf(resource).map((ref) => ({ resource, ref, fate, isComponents: false }));

  const { args, identity } = resource.outputs;
  // A policy that is an encrypted secret may be "orphan".
  const { deletionPolicy = "delete" } = Object(args) as { deletionPolicy?: unknown };
  return componentRefsOf(resource, overrides).map((ref) => ({
    resource,
    ref,
    fate: deletionPolicy !== "delete" ? "retained" : overrides.skip && fate === "deleted" ? "forgotten" : fate,
    isComponents: true,
    identity: hasEncrypted(identity) ? undefined : (identity as ClusterIdentity),
  }));
}

function providerRefsOf({ type, id, outputs }: StackResource): PlainRef[] {
  if (type === RELEASE) {
    // A Release lists `[namespace/]name` under `Kind[.group]/apiVersion`.
    const { name: release, namespace, resourceNames } = releaseOutputs.parse(outputs);
    return Object.entries(resourceNames).flatMap(([key, ids]) => {
      const [, kind = "", apiVersion = ""] = /^([^./]*)[^/]*\/(.*)$/.exec(key) ?? [];
      return ids
        .filter(Boolean)
        .map((each) => ({ ...refFromId(apiVersion, kind, each, namespace), isHelms: true, release }));
    });
  }
  const [, apiVersion, kind] = /^kubernetes:([^:]+):(\w+)(?<!Patch)$/.exec(type) ?? [];
  if (!apiVersion || !kind || !id) return [];
  const { uid } = Object(outputs.metadata) as { uid?: unknown };
  return [{ ...refFromId(apiVersion.replace(/^core\//, ""), kind, id), uid: textOf(uid) }];
}

function componentRefsOf({ outputs }: StackResource, overrides: Overridden): PlainRef[] {
  const { type, args, declared, uid } = outputs;
  if (type === "ManagedSet" && Array.isArray(declared)) {
    const set = declaringSetOf(outputs, overrides);
    return declared.filter((key) => typeof key === "string").map((key) => ({ ...parseRefKey(key), set }));
  }
  const name = textOf((args as { metadata?: { name?: unknown } } | undefined)?.metadata?.name);
  return type === "Namespace" && name !== undefined ? [{ ...namespaceRef(name), uid: textOf(uid) }] : [];
}

/** A policy that is an encrypted secret may be the one that keeps. */
function declaringSetOf({ args, set }: { args?: unknown; set?: SetRecord }, overrides: Overridden): DeclaringSet {
  const { volumes, keepMarkers } = Object(args) as Partial<DeclaringSet>;
  return {
    volumes: overrides.volumes ?? (hasEncrypted(volumes) ? "keep" : (volumes ?? "wait")),
    keepMarkers: overrides.keepMarkers ?? (keepMarkers === "ignore" ? "ignore" : "respect"),
    labelled: set === undefined || hasEncrypted(set) ? undefined : { key: PART_OF, values: idsOf(set) },
  };
}

function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

function refFromId(apiVersion: string, kind: string, id: string, home?: string): ObjectRef {
  const slash = id.indexOf("/");
  const namespace = slash < 0 ? home || undefined : id.slice(0, slash);
  return toRef({ group: groupOf(apiVersion), kind, namespace, name: id.slice(slash + 1) });
}
