import { bodyOf } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject, ObjectRef } from "../objects/object";
import { controllerFinalizers } from "./finalizers";

/** What a GitOps parent tracks. No owner reference shows it. */
export interface Tracking {
  objects: ObjectRef[];
  /** Whether its controller will delete them with it. */
  cascades: boolean;
  /** The other cluster that it deploys to, if any. */
  remote?: string;
  /** The start of the keep marker that this controller honours itself. */
  ownMarker: string;
}

const LOCAL_SERVER = /^https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?$/;

export function trackingOf(parent: LiveObject): Tracking | undefined {
  if (parent.kind === "Application" && parent.group === "argoproj.io") return argoTracking(parent);
  if (parent.kind === "Kustomization" && parent.group === "kustomize.toolkit.fluxcd.io") return fluxTracking(parent);
  return undefined;
}

function argoTracking(application: LiveObject): Tracking {
  const { spec, status } = bodyOf(application, KIND.argoApplication);
  const { server, name } = spec?.destination ?? {};
  const local = server ? LOCAL_SERVER.test(server) : !name || name === "in-cluster";
  return {
    objects: (status?.resources ?? []).map(({ group = "", kind = "", namespace, name = "" }) => ({
      group,
      kind,
      namespace: namespace || undefined,
      name,
    })),
    cascades: application.finalizers.some((finalizer) => finalizer.startsWith("resources-finalizer.")),
    remote: local ? undefined : server || name,
    ownMarker: "argocd.argoproj.io/",
  };
}

function fluxTracking(kustomization: LiveObject): Tracking {
  const { spec, status } = bodyOf(kustomization, KIND.fluxKustomization);
  const { deletionPolicy = "MirrorPrune", prune, suspend, kubeConfig } = spec ?? {};
  const prunes = deletionPolicy === "MirrorPrune" ? prune === true : deletionPolicy !== "Orphan";
  return {
    objects: (status?.inventory?.entries ?? []).map(({ id = "" }) => {
      // NAMESPACE_NAME_GROUP_KIND, where a colon in the name is written as two underscores.
      const [, namespace, name = "", group = "", kind = ""] = /^([^_]*)_(.*)_([^_]*)_([^_]+)$/.exec(id) ?? [];
      return { group, kind, namespace: namespace || undefined, name: name.replaceAll("__", ":") };
    }),
    cascades: prunes && suspend !== true && controllerFinalizers(kustomization).length > 0,
    remote: kubeConfig ? "the one in its spec.kubeConfig" : undefined,
    ownMarker: "kustomize.toolkit.fluxcd.io/",
  };
}
