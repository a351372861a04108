import { createHash } from "node:crypto";
import { declaredRef } from "../applyset/refs";
import { readManifests, type ManifestSources } from "../manifests/read";
import { InputError } from "../objects/input-error";
import type { Manifest } from "../objects/manifest";
import { refKey } from "../objects/object";

/** A set's manifests as its resources take them. With problems, nothing else is set, so that it cannot pass for empty. */
export interface PackedManifests {
  problems: string[];
  /** One JSON text, which Pulumi passes on untouched: no key is special in it, and no null is dropped. */
  text?: string;
  digest?: string;
  /** Object keys, with a namespace only where the manifest names one. */
  keys?: string[];
  holdsSecret?: boolean;
}

/** Runs in the program, so that no file's path reaches the state. The order of listing leaves no trace either. */
export function packManifests(sources: ManifestSources): PackedManifests {
  let manifests: Manifest[];
  try {
    manifests = readManifests({
      ...sources,
      emptyHint: "A ManagedSet that is meant to be empty takes only `objects: []`.",
    });
  } catch (error) {
    if (error instanceof InputError) return { problems: [...error.problems] };
    throw error;
  }
  const entries = manifests
    .map((manifest) => [refKey(declaredRef(manifest)), manifest] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const text = JSON.stringify(Object.fromEntries(entries));
  return {
    problems: [],
    text,
    digest: createHash("sha256").update(text).digest("hex"),
    keys: entries.map(([key]) => key),
    // A Secret may also sit inside another object, as in a template.
    holdsSecret: text.includes('"kind":"Secret"'),
  };
}

export function unpackManifests(text: string): Manifest[] {
  return Object.values(JSON.parse(text) as Record<string, Manifest>);
}
