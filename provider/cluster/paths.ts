import { type ApiKind, type GroupKind, resourceName } from "../objects/object";
import { ClusterError } from "./errors/cluster-error";

export interface Place {
  namespace?: string;
  name?: string;
}

type Query = Record<string, string | undefined>;

export function versionPath(group: string, version: string): string {
  return group === "" ? `/api/${segment(version)}` : `/apis/${segment(group)}/${segment(version)}`;
}

export function pathOf(kind: ApiKind, { namespace, name }: Place, query: Query = {}): string {
  const scope = kind.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : "";
  const object = name === undefined ? "" : `/${segment(name)}`;
  const pairs = Object.entries(query).flatMap(([key, value]) => (value ? [`${key}=${encodeURIComponent(value)}`] : []));
  const search = pairs.length > 0 ? `?${pairs.join("&")}` : "";
  return `${versionPath(kind.group, kind.version)}${scope}/${segment(kind.plural)}${object}${search}`;
}

/** The server decodes a path before it routes it, so that escaping cannot make these names safe. */
function segment(name: string): string {
  if (/^\.{0,2}$|[/%]|\p{Surrogate}/u.test(name)) {
    throw new ClusterError("rejected", `${JSON.stringify(name)} cannot be the name of anything in Kubernetes`);
  }
  return encodeURIComponent(name);
}

/** `list pods in namespace shop`, in the words that a Role would use. */
export function actionOf(verb: string, kind: ApiKind, { namespace, name }: Place): string {
  const everywhere = kind.namespaced ? " in all namespaces" : "";
  const where = kind.namespaced && namespace !== undefined ? ` in namespace ${namespace}` : everywhere;
  return `${verb} ${resourceName(kind)}${name === undefined ? "" : ` "${name}"`}${where}`;
}

export function isSecret({ group, kind }: GroupKind): boolean {
  return group === "" && kind === "Secret";
}

/** Asks for metadata only, unless `full`. Some aggregated APIs can only send whole objects, which is accepted except for Secrets. */
export function acceptFor(kind: GroupKind, shape: "object" | "list", full = false): string {
  const metadata = `application/json;as=PartialObjectMetadata${shape === "list" ? "List" : ""};g=meta.k8s.io;v=v1`;
  if (isSecret(kind)) return metadata;
  return full ? "application/json" : `${metadata},application/json`;
}
