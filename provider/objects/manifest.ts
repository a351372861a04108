/** An object as its author declared it, ready to be applied. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    [field: string]: unknown;
  };
  [field: string]: unknown;
}

/** A Job's time to live can remove it the moment that it ends, before its result is read. Any other manifest is returned as it is. */
export function withoutTimeToLive(manifest: Manifest): Manifest {
  const { ttlSecondsAfterFinished, ...spec } = Object(manifest.spec) as Record<string, unknown>;
  const expires = manifest.apiVersion.startsWith("batch/") && ttlSecondsAfterFinished != null;
  return expires ? { ...manifest, spec } : manifest;
}
