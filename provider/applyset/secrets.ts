import type { Manifest } from "../objects/manifest";

/**
 * Moves a Secret's `stringData` into `data`. The server records no owner for what it converts itself, so a key dropped
 * from `stringData` would stay in the Secret for ever. What is malformed is left for the server to reject.
 */
export function withEncodedData(manifest: Manifest): Manifest {
  const { stringData, ...rest } = manifest;
  const data = manifest.data ?? {};
  if (manifest.apiVersion !== "v1" || manifest.kind !== "Secret" || !isTexts(stringData) || !isTexts(data)) {
    return manifest;
  }
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(text).toString("base64")] as const);
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}

function isTexts(value: unknown): value is Record<string, string> {
  const isMapping = typeof value === "object" && value !== null && !Array.isArray(value);
  return isMapping && Object.values(value).every((each) => typeof each === "string");
}
