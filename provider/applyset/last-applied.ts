import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { isRecord } from "../cluster/unknown-values";
import type { LiveObject } from "../objects/object";
import { isForced } from "./apply-object";
import type { ApplyStep, DeclaredObject } from "./apply-order";
import { appliedFields, type FieldSet } from "./managed-fields";

/** What a set remembers of one object's last apply. */
export interface LastAppliedObject {
  digest: string;
  /** What the set owned straight afterwards. A field that is missing from the live object's list has been edited. */
  fields: FieldSet;
  /** It has `pulumi.com/patchForce`. */
  forced: boolean;
  /** It is a Job that Kubernetes deletes some time after it has finished. */
  expires: boolean;
  /** It has `pulumi.com/waitFor`. */
  awaited: boolean;
  /** It holds a secret output, which may be the name of a field. */
  sensitive: boolean;
}

/** Stored as a secret, because a digest would confirm a guess at a secret value. */
export interface LastApplied {
  objects: Record<string, LastAppliedObject>;
  /** For a refresh, which must keep a status secret if it repeats one of these. Empty if no object is `awaited`. */
  secrets: readonly string[];
}

/** It depends neither on the order of keys, nor on whether the manifest spells out its namespace. */
export function digestOf({ manifest, ref }: DeclaredObject): string {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const text = JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, namespace: ref.namespace } }, sorted);
  return createHash("sha256").update(text).digest("base64url");
}

export function remember(step: ApplyStep, applied: LiveObject, fieldManager: string): LastAppliedObject {
  const { manifest, ref, sensitive = false, waitFor } = step;
  const spec = isRecord(manifest.spec) ? manifest.spec : {};
  return {
    digest: digestOf(step),
    fields: appliedFields(applied, fieldManager),
    forced: isForced(manifest),
    expires: ref.kind === "Job" && typeof spec.ttlSecondsAfterFinished === "number",
    awaited: waitFor.length > 0,
    sensitive: sensitive && ref.kind !== "Secret",
  };
}

export function encodeLastApplied(last: LastApplied): string {
  return gzipSync(JSON.stringify(last)).toString("base64");
}

export function decodeLastApplied(text: string | undefined): LastApplied | undefined {
  return text ? (JSON.parse(gunzipSync(Buffer.from(text, "base64")).toString()) as LastApplied) : undefined;
}
