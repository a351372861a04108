import { createHash } from "node:crypto";
import type { Declaration } from "../../applyset/changes";
import { manifestKey } from "../../applyset/refs";
import type { SecretFields } from "../../applyset/secrets";
import { isDeleteHook, isPartOfInstall } from "../../contract/request";
import { readManifests, type ManifestSources } from "../../manifests/read";
import { InputError } from "../../objects/input-error";
import type { Manifest } from "../../objects/manifest";
import { listed } from "../../objects/text";
import type { ObjectsInputs } from "../state";

/** A set's manifests as its resources take them. With problems, nothing else is set, so that it cannot pass for empty. */
export interface PackedManifests {
  problems: string[];
  /** One JSON text, which Pulumi passes on untouched: no key is special in it, and no null is dropped. */
  text?: string;
  digest?: string;
  /** Object keys, with a namespace only where the manifest names one. */
  keys?: string[];
  containsSecret?: boolean;
  /** `SecretFields`, as JSON. */
  secretFields?: string;
  /** The manifests of the hooks that a delete runs or checks, as JSON. It is unset if nothing speaks of hooks. */
  hooks?: string;
  warning?: string;
}

/**
 * Runs in the program, so that no file's path reaches the state. The order of listing leaves no trace either.
 * `secretPaths` lead from `sources` to the secret outputs in them.
 */
export function packManifests(
  { hooks, ...sources }: ManifestSources & { hooks?: unknown },
  secretPaths: readonly string[][],
): PackedManifests {
  let manifests: Manifest[];
  try {
    manifests = readManifests({
      ...sources,
      containsSecret: secretPaths.length > 0,
      emptyHint: "A ManagedSet that is meant to be empty takes only `objects: []`.",
    });
  } catch (error) {
    if (error instanceof InputError) return { problems: [...error.problems] };
    throw error;
  }
  const all = manifests
    .map((manifest) => [manifestKey(manifest), manifest] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const entries = all.filter(([, manifest]) => isPartOfInstall(manifest));
  const deleteHooks = all.map(([, manifest]) => manifest).filter((manifest) => isDeleteHook(manifest));
  const names = listed(deleteHooks.map(({ kind, metadata }) => `${kind} ${metadata.name}`));
  const text = JSON.stringify(Object.fromEntries(entries));
  return {
    problems: [],
    text,
    digest: createHash("sha256").update(text).digest("hex"),
    keys: entries.map(([key]) => key),
    // A Secret may also sit inside another object, as in a template.
    containsSecret: text.includes('"kind":"Secret"'),
    hooks: hooks == null && !names ? undefined : JSON.stringify(hooks === "skip" ? [] : deleteHooks),
    warning:
      hooks == null && names
        ? `These hooks will not run when the set is deleted, so what they clean up may be left: ${names}. Set hooks: "run", or "skip" to silence this.`
        : undefined,
    secretFields: JSON.stringify(secretFieldsOf(sources, secretPaths)),
  };
}

/** Reads each source that holds a secret again on its own, to learn which manifests came from it. */
function secretFieldsOf(sources: ManifestSources, secretPaths: readonly string[][]): SecretFields {
  const fields: Record<string, string[][]> = {};
  for (const [source = "", index, ...path] of secretPaths) {
    const whole: unknown = Reflect.get(sources, source);
    const part: unknown = index === undefined ? whole : [(whole as unknown[])[Number(index)]];
    if (source === "defaultNamespace" || part == null) continue;
    const item = (part as { kind?: unknown }[])[0];
    for (const manifest of readPart({ [source]: part })) {
      // Within a list of objects, a path does not say which of them it leads to.
      (fields[manifestKey(manifest)] ??= []).push(item?.kind === manifest.kind ? path : []);
    }
  }
  return fields;
}

/** The sources have been read together already, so the only possible problem is that this part is empty. */
function readPart(part: ManifestSources): Manifest[] {
  try {
    return readManifests(part);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Before a create there are no inputs, and so no manifests. */
export function declarationIn({ manifests = "{}", secretFields }: Partial<ObjectsInputs>): Declaration {
  return {
    manifests: Object.values(JSON.parse(manifests) as Record<string, Manifest>),
    secretFields: secretFields === undefined ? undefined : (JSON.parse(secretFields) as SecretFields),
  };
}
