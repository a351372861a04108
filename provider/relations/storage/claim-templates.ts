import { bodyOf, isKind, type WorkloadBody } from "../../objects/bodies";
import { groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { Manifest } from "../../objects/manifest";
import { groupOf, type LiveObject } from "../../objects/object";
import { matchesSelector } from "../../objects/selector";
import type { ClaimTemplate } from "../../objects/stored";
import { perNamespace, type World } from "../../objects/world";
import { ORPHAN } from "../finalizers";

function templatesIn(namespace: string, statefulSet: string, { spec }: WorkloadBody): ClaimTemplate[] {
  const templates = spec?.volumeClaimTemplates;
  return (Array.isArray(templates) ? templates : []).map((template) => ({
    namespace,
    statefulSet,
    template: template?.metadata?.name ?? "",
    labels: spec?.selector?.matchLabels ?? {},
  }));
}

export function claimTemplatesOf(manifest: Manifest): ClaimTemplate[] {
  if (!isKind({ group: groupOf(manifest.apiVersion), kind: manifest.kind }, KIND.statefulSet)) return [];
  return templatesIn(manifest.metadata.namespace ?? "", manifest.metadata.name, manifest as WorkloadBody);
}

export function liveClaimTemplates(object: LiveObject): ClaimTemplate[] {
  return templatesIn(object.namespace ?? "", object.name, bodyOf(object, KIND.statefulSet));
}

/** A claim's namespace and name without its ordinal, if it has one. */
export function claimStem({ namespace, name }: { namespace?: string; name?: string }): string | undefined {
  const stem = /^(.*)-(0|[1-9]\d*)$/.exec(name ?? "")?.[1];
  return stem && `${namespace ?? ""}/${stem}`;
}

export function templateStem({ namespace, statefulSet, template }: ClaimTemplate): string {
  return `${namespace}/${template}-${statefulSet}`;
}

const claimsByStem = perNamespace((world, namespace) => groupBy(world.allIn([namespace], KIND.claim), claimStem));

/** The claims made from the template, including those of replicas that were scaled down. */
export function claimsFrom(world: World, template: ClaimTemplate): LiveObject[] {
  const named = claimsByStem(world, template.namespace).get(templateStem(template)) ?? [];
  return named.filter(({ labels }) => matchesSelector({ matchLabels: template.labels }, labels));
}

export function claimsOfStatefulSet(world: World, object: LiveObject): LiveObject[] {
  return liveClaimTemplates(object).flatMap((template) => claimsFrom(world, template));
}

/** The claims that Kubernetes destroys with the StatefulSet, whether or not they name it as their owner yet. */
export function claimsDestroyedWith(world: World, object: LiveObject): LiveObject[] {
  const policy = bodyOf(object, KIND.statefulSet).spec?.persistentVolumeClaimRetentionPolicy;
  return policy?.whenDeleted === "Delete" && !object.finalizers.includes(ORPHAN)
    ? claimsOfStatefulSet(world, object)
    : [];
}
