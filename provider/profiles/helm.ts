const SOURCE = "https://github.com/helm/helm/blob/e9b85e4de16ad45805843fb121748018cf89094b";

/** What Helm writes into a cluster. It has no controller, so these marks are all that shows a release. */
export const HELM = {
  /** The annotations on each object of a release, apart from its hooks and the files in its `crds` folder. */
  releaseName: "meta.helm.sh/release-name",
  releaseNamespace: "meta.helm.sh/release-namespace",
  /** The annotation that lists the events at which a hook is created. */
  hook: "helm.sh/hook",
  /** Helm does not mark a hook with its release. By convention, charts put its name in one of these labels. */
  releaseLabels: ["app.kubernetes.io/instance", "release"],
  /** An uninstall leaves an object that has this annotation. */
  keepMarker: { key: "helm.sh/resource-policy", value: "keep" },
  /** The field manager of its writes. */
  fieldManager: "helm",
  /** Helm names its field manager after the program that runs it, which for a `Release` is Pulumi's provider. */
  pulumisFieldManager: /^pulumi-resource-kubernetes(\.exe)?$/,
  /** A release's status from the start of its uninstall until the end. */
  uninstalling: "uninstalling",
  /** Each revision of a release is kept in a Secret or a ConfigMap with these labels. */
  record: { owner: ["owner", "helm"], name: "name", status: "status", modifiedAt: "modifiedAt" },
  /** By convention, a kind whose controller runs Helm has such a group and name, as Flux's and k3s's do. */
  runnerKind: /(Release|Chart)\w*\.helm\./,
  /** A kind, finalizer or field with this word surely speaks of Helm. */
  ownWord: /helm/i,
  /** One with this word may, although a dashboard has charts too. */
  likelyWord: /chart/i,
  sources: [`${SOURCE}/pkg/action/validate.go`, `${SOURCE}/pkg/storage/driver/secrets.go`],
} as const;
