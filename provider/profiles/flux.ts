import { isKind } from "../objects/bodies";
import { KIND } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import type { GitOpsTool, Profile, Tracking } from "./profile";

const KUSTOMIZE_SOURCE = "https://github.com/fluxcd/kustomize-controller/blob/186fb3b29138ce82ff61ba1a9370b96a3dd598fe";
const HELM_SOURCE = "https://github.com/fluxcd/helm-controller/blob/0f61a8607a62be64638f2f912d9487e653960a6e";
const KUSTOMIZE = "kustomize.toolkit.fluxcd.io";
const HELM = "helm.toolkit.fluxcd.io";
const FINALIZER = "finalizers.fluxcd.io";

interface Parent {
  spec?: {
    suspend?: boolean;
    serviceAccountName?: string;
    kubeConfig?: object;
    prune?: boolean;
    deletionPolicy?: string;
    driftDetection?: { mode?: string };
  };
  status?: { inventory?: { entries?: { id?: string }[] } };
}

function readShared({ spec, status }: Parent): Omit<Tracking, "prunes" | "heals"> {
  return {
    listed: (status?.inventory?.entries ?? []).map(({ id = "" }) => {
      // The ID is NAMESPACE_NAME_GROUP_KIND, where a colon in the name is written as two underscores.
      const [, namespace, name = "", group = "", kind = ""] = /^([^_]*)_(.*)_([^_]*)_([^_]+)$/.exec(id) ?? [];
      return { group, kind, namespace: namespace || undefined, name: name.replaceAll("__", ":") };
    }),
    paused: spec?.suspend === true,
    account: spec?.serviceAccountName || undefined,
    remote: spec?.kubeConfig ? "the one in its spec.kubeConfig" : undefined,
  };
}

function parentIn(group: string): GitOpsTool["parentNamedBy"] {
  return ({ labels }) => {
    const name = labels[`${group}/name`];
    return name === undefined ? undefined : { namespace: labels[`${group}/namespace`], name };
  };
}

/** Flux reads its switches from labels and annotations alike. */
function says({ labels, annotations }: LiveObject, key: string, value: string): boolean {
  return [labels[key], annotations[key]].some((given) => given?.toLowerCase() === value);
}

function isExcluded(object: LiveObject): boolean {
  return says(object, `${KUSTOMIZE}/reconcile`, "disabled") || says(object, `${KUSTOMIZE}/ssa`, "ignore");
}

const pause = { spec: { suspend: true } };
const resume = { spec: { suspend: false } };

const kustomization: GitOpsTool = {
  name: "Flux",
  kind: `Kustomization.${KUSTOMIZE}`,
  controller: "kustomize-controller",
  defaultAccountFlag: "--default-service-account",
  finalizesWhilePaused: true,
  read(parent) {
    const body: Parent = parent.body ?? {};
    const { deletionPolicy = "MirrorPrune", prune } = body.spec ?? {};
    const prunes = deletionPolicy === "MirrorPrune" ? prune === true : deletionPolicy !== "Orphan";
    return { ...readShared(body), prunes: prunes && parent.finalizers.includes(FINALIZER), heals: true };
  },
  parentNamedBy: parentIn(KUSTOMIZE),
  prunesUnlisted: () => false,
  skips: (object) => isExcluded(object) || says(object, `${KUSTOMIZE}/prune`, "disabled"),
  ignores: isExcluded,
  // One that manages itself would turn its pruning on again, unless it is suspended too.
  patches: { pause, resume, orphan: { spec: { suspend: true, prune: false, deletionPolicy: null } } },
  sources: [
    `${KUSTOMIZE_SOURCE}/internal/controller/kustomization_controller.go#L183-L187`, // How it is paused.
    `${KUSTOMIZE_SOURCE}/internal/controller/kustomization_controller.go#L860-L863`, // What it does not apply.
    `${KUSTOMIZE_SOURCE}/internal/controller/kustomization_controller.go#L1157-L1257`, // When it prunes.
    `${KUSTOMIZE_SOURCE}/internal/controller/kustomization_controller.go#L1401-L1417`, // What it skips.
  ],
};

/** Helm puts this on what it renders from a chart's templates, and not on the files in its `crds` folder. */
const isTemplated = ({ annotations }: LiveObject): boolean => "meta.helm.sh/release-name" in annotations;

const helmRelease: GitOpsTool = {
  name: "Flux",
  kind: `HelmRelease.${HELM}`,
  controller: "helm-controller",
  defaultAccountFlag: "--default-service-account",
  finalizesWhilePaused: true,
  read(parent) {
    const body: Parent = parent.body ?? {};
    const heals = body.spec?.driftDetection?.mode === "enabled";
    return { ...readShared(body), prunes: parent.finalizers.includes(FINALIZER), heals };
  },
  parentNamedBy: parentIn(HELM),
  prunesUnlisted: isTemplated,
  skips: (object) =>
    object.annotations["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep" ||
    "helm.sh/hook" in object.annotations ||
    (isKind(object, KIND.crd) && !isTemplated(object)),
  ignores: (object) => says(object, `${HELM}/driftDetection`, "disabled") || "helm.sh/hook" in object.annotations,
  // The controller puts a removed finalizer back, so only a suspended release can go without an uninstall.
  patches: { pause, resume, orphan: pause },
  sources: [
    `${HELM_SOURCE}/internal/controller/helmrelease_controller.go#L188-L200`, // How it is paused.
    `${HELM_SOURCE}/internal/controller/helmrelease_controller.go#L452-L570`, // When it uninstalls.
    `${HELM_SOURCE}/internal/inventory/inventory.go`, // What it lists.
    `${HELM_SOURCE}/internal/postrender/common_renderer.go#L78-L83`, // Its labels.
    `${HELM_SOURCE}/api/v2/helmrelease_types.go#L275-L298`, // When it puts objects back.
  ],
};

export const flux: Profile = {
  gitOps: [kustomization, helmRelease],
};
