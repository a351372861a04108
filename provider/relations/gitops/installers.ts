// A custom resource can install objects that it does not own. Its finalizer then uninstalls them.
import { isKind } from "../../objects/bodies";
import { distinct, groupBy, indexBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { kindKey, type LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { HELM } from "../../profiles/helm";
import { crdOf } from "../containment";
import { domainOf } from "../controllers/domains";
import { hasWords } from "../controllers/field-managers";
import { isData } from "../data";
import { isFinalizedCustom } from "../finalizers";
import { labelValuesFor, namesInLabels, Naming, namingOf, segmentsOf } from "../labels";
import { referencesOf, type Reference } from "../references";
import { helmReleaseOf } from "./helm";

export const SERVER_KINDS = [KIND.deployment, KIND.statefulSet, KIND.daemonSet];

/** Under any other field, a status may name a claim or a custom resource that its object only uses. */
const INVENTORY_FIELD = /(resource|object)(Ref)?s$|inventory|^(entries|items|id|metadata)$/i;

/** What can be installed, by each kind of link. Installers may install each other. */
const installable = perWorld((world) => {
  const all = [...world.all(...SERVER_KINDS, KIND.crd), ...world.objects.filter(isFinalizedCustom)];
  return {
    byMark: indexBy(all, (one) => namesInLabels(world, one, { project: true })),
    byInstance: indexBy(all, ({ labels }) => distinct([labels["app.kubernetes.io/instance"]])),
    byRelease: indexBy(all, (one) => distinct([helmReleaseOf(one)?.name])),
    byName: indexBy([...all, ...world.all(KIND.claim)], ({ name }) => [name]),
  };
});

/** A link that is not sure may be a coincidence of names. */
type Link = [installed: LiveObject, isSure: boolean];

const linksOf = perObject((world, object): Link[] => {
  if (!isFinalizedCustom(object)) return [];
  const listed = listedBy(world, object, installable(world).byName).map((one): Link => [one, true]);
  const released = helmReleasesOf(object).flatMap(({ name, isSure }) =>
    (installable(world).byRelease.get(name) ?? []).map((one): Link => [one, isSure]),
  );
  const links = [...markedBy(world, object), ...released, ...listed];
  // An installer whose spec names a cluster may have installed its objects there.
  const isRemote = ({ field }: Reference): boolean => /^(cluster(Refs?|Namespace)$|kubeconfig)/i.test(field);
  return links.length > 0 && referencesOf(object).some(isRemote) ? links.map(([one]) => [one, false]) : links;
});

/** The workloads, CRDs, claims and finalized custom resources that the object's finalizer may uninstall. */
export function installedBy(world: World, object: LiveObject, { surely = false } = {}): LiveObject[] {
  return distinct(linksOf(world, object).flatMap(([one, isSure]) => (isSure || !surely ? one : [])));
}

/** A name counts only in a label or an annotation of the object's own project. */
function markedBy(world: World, object: LiveObject): Link[] {
  const { group, name, uid } = object;
  const { byMark, byInstance } = installable(world);
  const project = domainOf(group);
  const isManagedByProject = ({ labels }: LiveObject): boolean =>
    hasWords(labels["app.kubernetes.io/managed-by"] ?? "", project.split(".")[0] ?? "");
  const keys = [uid, ...labelValuesFor(object).map((value) => `${project} ${value}`)];
  const marked = distinct(keys.flatMap((key) => byMark.get(key) ?? [])).filter(
    (one) => one !== object && namingOf(world, one, object) >= Naming.project,
  );
  // The object's own CRD was there first. A mark that it shares with other CRDs says something else, such as "beta".
  const own = crdOf(world, object);
  const isOnOwnCrd = marked.some((one) => one === own);
  // If that CRD has a flag such as `example.io/system: "true"`, the flag names no object called "system" anywhere.
  const flags = Object.keys(own?.labels ?? {}).filter((key) => key.endsWith(`/${name}`));
  const isConstant = (one: LiveObject): boolean =>
    isKind(one, KIND.crd) || flags.some((key) => one.labels[key] === "true");
  const labelled = marked.filter((one) => !(isOnOwnCrd && isConstant(one)));
  return [
    ...labelled.map((one): Link => [one, namingOf(world, one, object) >= Naming.likely]),
    ...(byInstance.get(name) ?? []).filter(isManagedByProject).map((one): Link => [one, true]),
  ];
}

/** The Helm releases that the object may stand for. One is named in its spec or status, or after it. */
export function helmReleasesOf(object: LiveObject): { name: string; isSure: boolean }[] {
  const references = [...referencesOf(object), ...referencesOf(object, "status")];
  const words = [kindKey(object), ...object.finalizers, ...references.map(({ field }) => field)].join();
  if (!HELM.ownWord.test(words) && !HELM.likelyWord.test(words)) return [];
  const valuesOf = (pattern: RegExp): string[] =>
    references.flatMap(({ field, name }) => (pattern.test(field) ? name : []));
  const prefixed = distinct([object.namespace, ...valuesOf(/namespace$/i)]).map((one) => `${one}-${object.name}`);
  // A dashboard has charts too. So a namesake must also speak of Helm, or be named after its chart.
  const isSure =
    HELM.ownWord.test(words) ||
    valuesOf(/^chart(Name|Ref)?$/i)
      .flatMap(segmentsOf)
      .includes(object.name);
  return [
    ...[object.name, ...prefixed].map((name) => ({ name, isSure })),
    ...valuesOf(/release(Name)?$/i).map((name) => ({ name, isSure: true })),
  ];
}

const claimsByName = perWorld((world) => groupBy(world.all(KIND.claim), ({ name }) => name));

/** The claims among `installedBy`, for which the rest of the cluster need not be read. */
export function claimsListedBy(world: World, object: LiveObject): LiveObject[] {
  return isFinalizedCustom(object) ? listedBy(world, object, claimsByName(world)) : [];
}

/** The status lists them, or the spec holds their manifests. A mere reference in the spec installs nothing. */
function listedBy(world: World, object: LiveObject, byName: ReadonlyMap<string, LiveObject[]>): LiveObject[] {
  const spec = referencesOf(object);
  const kinds = spec.flatMap(({ field, name }) => (field === "kind" ? name : []));
  const entries = [
    ...referencesOf(object, "status"),
    ...spec.flatMap(({ field, namespace = object.namespace, name }) =>
      field === "metadata" ? kinds.map((kind) => ({ field, kind, namespace, name })) : [],
    ),
  ];
  const listed = entries.flatMap(({ field, kind, namespace, name }) => {
    const parts = distinct([kind, namespace, ...segmentsOf(name)]);
    return parts
      .flatMap((part) => byName.get(part) ?? [])
      .filter((one) => parts.includes(one.kind) && (one.namespace === undefined || parts.includes(one.namespace)))
      .filter((one) => INVENTORY_FIELD.test(field) || isKind(one, ...SERVER_KINDS, KIND.crd));
  });
  // A backup lists what it has copied.
  return listed.length > 0 && isData(world, object) ? [] : listed;
}
