import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { isRecord } from "../objects/unknown-values";
import type { LiveObject } from "../objects/object";
import type { LastApplied, LastAppliedObject } from "../objects/stored";
import { isForced } from "./apply-object";
import type { ApplyStep, DeclaredObject } from "./apply-order";
import { appliedFields } from "./managed-fields";

/** It depends neither on the order of keys, nor on whether the manifest spells out its namespace. */
export function digestOf({ manifest, ref }: DeclaredObject): string {
  const sorted = (_: string, value: unknown): unknown =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const text = JSON.stringify({ ...manifest, metadata: { ...manifest.metadata, namespace: ref.namespace } }, sorted);
  return createHash("sha256").update(text).digest("base64url");
}

export function lastAppliedOf(step: ApplyStep, applied: LiveObject, fieldManager: string): LastAppliedObject {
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
