import type { LiveObject } from "../objects/object";

/** The stack or set in whose state the object is, where it may be protected. */
export function stateHolderOf({ labels, annotations, managers }: LiveObject): string | undefined {
  if ("applyset.kubernetes.io/part-of" in labels || "applyset.kubernetes.io/id" in labels) return "a set";
  const byPulumi =
    labels["app.kubernetes.io/managed-by"] === "pulumi" ||
    "pulumi.com/autonamed" in annotations ||
    "pulumi-kubernetes-teardown/namespace-id" in labels ||
    // What a set has let go of keeps that set's field manager.
    managers.some((manager) => manager.startsWith("pulumi") && !manager.startsWith("pulumi-teardown-"));
  return byPulumi ? "a Pulumi stack" : undefined;
}

/** Whatever seems to put the object back after it is deleted. */
export function recreatorOf({ labels, annotations, managers, owners }: LiveObject): string | undefined {
  const application =
    annotations["argocd.argoproj.io/tracking-id"]?.split(":")[0] ?? labels["argocd.argoproj.io/instance"];
  if (application !== undefined) return `Argo CD Application ${application}`;
  for (const [tool, kind] of Object.entries({ kustomize: "Kustomization", helm: "HelmRelease" })) {
    const prefix = `${tool}.toolkit.fluxcd.io`;
    const name = labels[`${prefix}/name`];
    if (name !== undefined) return `Flux ${kind} ${labels[`${prefix}/namespace`] ?? "?"}/${name}`;
  }
  const [owner] = owners;
  if (owner !== undefined) return `${owner.kind} ${owner.name}`;
  return managers.length > 0 ? `field manager ${managers.join(", ")}` : undefined;
}
