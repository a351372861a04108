import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { HELM } from "../../profiles/helm";

/** One revision of a Helm release. */
export interface ReleaseRecord {
  /** The Secret or ConfigMap that stores it. */
  object: LiveObject;
  name: string;
  isUninstalling: boolean;
  modifiedAt: number;
}

/** The Helm release that installed the object, as its annotations say. */
export function helmReleaseOf({ annotations }: LiveObject): { name: string; namespace?: string } | undefined {
  const name = annotations[HELM.releaseName];
  return name ? { name, namespace: annotations[HELM.releaseNamespace] } : undefined;
}

export function asReleaseRecord(object: LiveObject): ReleaseRecord | undefined {
  const { labels, createdAt } = object;
  const { owner, name, status, modifiedAt } = HELM.record;
  if (labels[owner[0]] !== owner[1] || !isKind(object, KIND.secret, KIND.configMap)) return undefined;
  const modified = Number(labels[modifiedAt]) * 1000 || createdAt;
  return {
    object,
    name: labels[name] ?? "",
    isUninstalling: labels[status] === HELM.uninstalling,
    modifiedAt: modified,
  };
}

export const releaseRecordsIn: (world: World) => ReleaseRecord[] = perWorld((world) =>
  world.all(KIND.secret, KIND.configMap).flatMap((object) => asReleaseRecord(object) ?? []),
);

/** Whether `helm uninstall` leaves the object. */
export function isKeptByHelm({ annotations }: LiveObject): boolean {
  return annotations[HELM.keepMarker.key]?.trim().toLowerCase() === HELM.keepMarker.value;
}

export function isHelmManager(fieldManager: string): boolean {
  return fieldManager === HELM.fieldManager;
}

export function isHelmHook({ annotations }: LiveObject): boolean {
  return HELM.hook in annotations;
}

/** Whether the hook may be the release's: its labels name that release, or name none and it is in the same namespace. */
export function mayBeHookOf(hook: LiveObject, { name, object }: ReleaseRecord): boolean {
  const named = HELM.releaseLabels.map((key) => hook.labels[key]).find(Boolean);
  const isOurs = named === undefined ? (hook.namespace ?? object.namespace) === object.namespace : named === name;
  return isOurs && isHelmHook(hook);
}
