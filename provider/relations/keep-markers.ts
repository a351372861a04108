interface Marked {
  annotations?: Readonly<Record<string, string>>;
  labels?: Readonly<Record<string, string>>;
}

const MARKERS: Readonly<Record<string, string>> = {
  "helm.sh/resource-policy": "keep",
  "kapp.k14s.io/delete-strategy": "orphan",
  "client.lifecycle.config.k8s.io/deletion": "detach",
  "cli-utils.sigs.k8s.io/on-remove": "keep",
  "argocd.argoproj.io/sync-options": "Delete=false",
  "kustomize.toolkit.fluxcd.io/prune": "disabled",
};

/** The marker by which some tool was told never to delete this object, as `key: value`. */
export function keepMarkerOf({ annotations, labels }: Marked): string | undefined {
  for (const [key, wanted] of Object.entries(MARKERS)) {
    const values = (annotations?.[key] ?? labels?.[key])?.split(",");
    if (values?.some((value) => value.trim().toLowerCase() === wanted.toLowerCase())) return `${key}: ${wanted}`;
  }
  return undefined;
}
