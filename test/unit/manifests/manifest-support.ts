import assert from "node:assert/strict";
import { type ManifestSources, readManifests } from "../../../provider/manifests/read";
import { InputError } from "../../../provider/objects/input-error";

export const object = (name: string, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
});
/** Four lines long. */
export const text = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
export const names = (sources: ManifestSources) => readManifests(sources).map(({ metadata }) => metadata.name);
export const spec = (yaml: string) => readManifests({ yaml: `${text("a")}spec: ${yaml}` })[0].spec;

export function refusal(sources: ManifestSources): InputError {
  try {
    readManifests(sources);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
  assert.fail("the input was accepted");
}

export const refuses = (sources: ManifestSources, message: RegExp) => assert.match(refusal(sources).message, message);
