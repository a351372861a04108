import { groupOf } from "../../provider/objects/object";
import type { Json, KubeObject } from "../rig/api";
import { manifest, rule, type Metadata } from "../rig/manifests/basics";
import { controller, finalized } from "./worlds";

export const KUSTOMIZE = "kustomize.toolkit.fluxcd.io";
export const HELM = "helm.toolkit.fluxcd.io";
export const FLUX_FINALIZER = "finalizers.fluxcd.io";
export const ARGO_FINALIZER = "resources-finalizer.argocd.argoproj.io";

type ParentOptions = Partial<Metadata> & { spec?: Json };

/** The object with more labels or annotations. */
function marked(object: KubeObject, { labels, annotations }: Partial<Metadata>): KubeObject {
  const { metadata } = object;
  const more = { labels: { ...metadata.labels, ...labels }, annotations: { ...metadata.annotations, ...annotations } };
  return { ...object, metadata: { ...metadata, ...more } };
}

export const annotated = (object: KubeObject, key: string, value: string) =>
  marked(object, { annotations: { [key]: value } });
export const labelled = (object: KubeObject, key: string, value: string) =>
  marked(object, { labels: { [key]: value } });

function fluxParent(group: string, kind: string, objects: KubeObject[], options: ParentOptions, manager: string) {
  const entries = objects.map(({ apiVersion, kind, metadata: { namespace = "", name } }) => ({
    id: [namespace, name.replaceAll(":", "__"), groupOf(apiVersion), kind].join("_"),
  }));
  const fields = { spec: options.spec, status: { inventory: { entries } } };
  const parent = manifest(`${group}/v1`, kind, { name: "apps", namespace: "shop", ...options }, fields);
  return options.finalizers ? parent : finalized(parent, FLUX_FINALIZER, manager);
}

/** By default it is shop/apps, and prunes. */
export function kustomization(objects: KubeObject[], options: ParentOptions = {}): KubeObject {
  const spec = { prune: true, ...options.spec };
  return fluxParent(KUSTOMIZE, "Kustomization", objects, { ...options, spec }, "gotk-kustomize-controller");
}

export function helmRelease(objects: KubeObject[], options: ParentOptions = {}): KubeObject {
  return fluxParent(HELM, "HelmRelease", objects, options, "helm-controller");
}

/** The object with the labels that Flux gives to what a parent of that group applies. */
export function appliedBy(group: string, object: KubeObject, name = "apps", namespace = "shop"): KubeObject {
  return marked(object, { labels: { [`${group}/name`]: name, [`${group}/namespace`]: namespace } });
}

/** The object as a HelmRelease renders it from a chart's template. */
export function templated(object: KubeObject, release = "apps"): KubeObject {
  return annotated(appliedBy(HELM, object, release), "meta.helm.sh/release-name", release);
}

/** By default it is argocd/apps, and prunes. */
export function application(objects: KubeObject[], options: ParentOptions & { obsolete?: KubeObject[] } = {}) {
  const resources = objects.map((object) => ({
    group: groupOf(object.apiVersion),
    kind: object.kind,
    namespace: object.metadata.namespace,
    name: object.metadata.name,
    requiresPruning: options.obsolete?.includes(object),
  }));
  const metadata = { name: "apps", namespace: "argocd", finalizers: [ARGO_FINALIZER], ...options };
  const spec = { destination: { server: "https://kubernetes.default.svc" }, ...options.spec };
  return manifest("argoproj.io/v1alpha1", "Application", metadata, { spec, status: { resources } });
}

export function trackedBy(applicationName: string, object: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = object;
  const id = `${applicationName}:${groupOf(apiVersion)}/${kind}:${metadata.namespace}/${metadata.name}`;
  return annotated(object, "argocd.argoproj.io/tracking-id", id);
}

export const SELF_HEALING = { syncPolicy: { automated: { selfHeal: true } } };

/** Its Deployment, account, role and binding. Like the real one, it has only wildcard rights. */
export function kustomizeController(options: { args?: string[]; replicas?: number } = {}): KubeObject[] {
  return controller("kustomize-controller", [rule("*", "*", "*")], { namespace: "flux-system", ...options });
}
