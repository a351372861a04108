// Pulumi hands a plugin its secrets in a wrapper, and stores in the clear whatever comes back without one.
import type { DiffRequest } from "@pulumi/pulumi/proto/provider_pb";
import { requireFromSdk } from "../host/grpc";
import { isRecord } from "../objects/unknown-values";
import { SECRET, SIGNATURE } from "../stack/export-format";

export type Struct = NonNullable<ReturnType<DiffRequest["getNews"]>>;

/** The value of `SIGNATURE` for a reference to a resource. */
export const RESOURCE = "5cf8f73096256a8f31e491e813e4eb8e";

export function toStruct(value: unknown): Struct {
  const module = requireFromSdk("google-protobuf/google/protobuf/struct_pb");
  const { Struct } = module as { Struct: { fromJavaScript(value: unknown): Struct } };
  // The protocol cannot encode `undefined`.
  return Struct.fromJavaScript(JSON.parse(JSON.stringify(value)));
}

/** The value as a dynamic provider would get it: with its secrets bare. */
export function withoutWrappers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutWrappers);
  if (!isRecord(value)) return value;
  if (isSecret(value)) return withoutWrappers(value.value);
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withoutWrappers(each)]));
}

/** Makes secret whatever sits where `source` has a secret. It is the rule that Pulumi applies for a dynamic provider. */
export function withSecretsOf(source: unknown, value: unknown): unknown {
  if (isRecord(source) && !isSecret(source) && isRecord(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withSecretsOf(source[key], each)]));
  }
  return value !== undefined && containsSecret(source) ? { [SIGNATURE]: SECRET, value } : value;
}

function isSecret(value: unknown): boolean {
  return isRecord(value) && value[SIGNATURE] === SECRET;
}

function containsSecret(value: unknown): boolean {
  return isSecret(value) || (typeof value === "object" && value !== null && Object.values(value).some(containsSecret));
}
