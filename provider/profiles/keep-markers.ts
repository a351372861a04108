import { HELM } from "./helm";

/** The annotations and labels by which Helm, kapp, kpt, Argo CD and Flux are told not to delete an object. */
export const KEEP_MARKERS: readonly { key: string; value: string }[] = [
  HELM.keepMarker,
  { key: "kapp.k14s.io/delete-strategy", value: "orphan" },
  { key: "client.lifecycle.config.k8s.io/deletion", value: "detach" },
  { key: "cli-utils.sigs.k8s.io/on-remove", value: "keep" },
  { key: "argocd.argoproj.io/sync-options", value: "Delete=false" },
  { key: "argocd.argoproj.io/sync-options", value: "Delete=confirm" },
  { key: "kustomize.toolkit.fluxcd.io/prune", value: "disabled" },
];
