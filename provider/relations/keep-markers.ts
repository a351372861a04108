interface Marked {
  annotations?: Readonly<Record<string, string>>;
  labels?: Readonly<Record<string, string>>;
}

export interface KeepMarker {
  key: string;
  value: string;
}

const MARKERS: readonly KeepMarker[] = [
  { key: "helm.sh/resource-policy", value: "keep" },
  { key: "kapp.k14s.io/delete-strategy", value: "orphan" },
  { key: "client.lifecycle.config.k8s.io/deletion", value: "detach" },
  { key: "cli-utils.sigs.k8s.io/on-remove", value: "keep" },
  { key: "argocd.argoproj.io/sync-options", value: "Delete=false" },
  { key: "argocd.argoproj.io/sync-options", value: "Delete=confirm" },
  { key: "kustomize.toolkit.fluxcd.io/prune", value: "disabled" },
];

/** The annotation or label by which some tool was told not to delete this object. */
export function keepMarkerOf({ annotations, labels }: Marked): KeepMarker | undefined {
  const lists = (list: string | undefined, value: string): boolean =>
    list?.split(",").some((item) => item.trim().toLowerCase() === value.toLowerCase()) ?? false;
  return MARKERS.find(({ key, value }) => lists(annotations?.[key], value) || lists(labels?.[key], value));
}
