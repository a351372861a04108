// A custom resource can install objects that it does not own. Its finalizer then uninstalls them.
import { isKind } from "../../objects/bodies";
import { distinct, indexBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { kindKey, type LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { crdOf } from "../containment";
import { domainOf } from "../controllers/domains";
import { hasWords } from "../controllers/field-managers";
import { isData } from "../data";
import { isFinalizedCustom } from "../finalizers";
import { isPlatformsMark } from "../platform";
import { referencesOf } from "../references";
import { helmReleaseOf } from "./helm";

export const SERVER_KINDS = [KIND.deployment, KIND.statefulSet, KIND.daemonSet];

/** Under any other field, a status may name a claim or a custom resource that its object only uses. */
const INVENTORY_FIELD = /(resource|object)(Ref)?s$|inventory|^(entries|items|id|metadata)$/i;

/** Tools join a kind, a namespace and a name with all sorts of separators. */
const partsOf = (text: string): string[] => text.split(/[:/_,]/);

/** What the object's labels and annotations may call its installer. Each name comes after its key's project. */
function namesInMarks(marked: LiveObject): string[] {
  return Object.entries({ ...marked.labels, ...marked.annotations }).flatMap(([key, value]) => {
    if (/\s|^[{[]/.test(value) || /namespace$/i.test(key) || isPlatformsMark(key, value)) return [];
    // A tracking id also holds the name of the marked object itself.
    const parts = partsOf(value).filter((one, index) => index === 0 || ![marked.name, marked.namespace].includes(one));
    // A label's value cannot hold a slash, so a dot may end the namespace. With no value, the key has the name.
    const names = ["", "true"].includes(value)
      ? partsOf(key).slice(1)
      : [value, value.replace(/^[^.]*\./, ""), ...parts];
    return names.map((name) => `${domainOf(key)} ${name}`);
  });
}

/** What can be installed, by each kind of link. Installers may install each other. */
const installable = perWorld((world) => {
  const all = [...world.all(...SERVER_KINDS, KIND.crd), ...world.objects.filter(isFinalizedCustom)];
  return {
    byMark: indexBy(all, namesInMarks),
    byInstance: indexBy(all, ({ labels }) => distinct([labels["app.kubernetes.io/instance"]])),
    byRelease: indexBy(all, (one) => distinct([helmReleaseOf(one)?.name])),
    byName: indexBy([...all, ...world.all(KIND.claim)], ({ name }) => [name]),
  };
});

/** The workloads, CRDs, claims and finalized custom resources that the object's finalizer may uninstall. */
export const installedBy: (world: World, object: LiveObject) => readonly LiveObject[] = perObject((world, object) =>
  isFinalizedCustom(object)
    ? distinct([...markedBy(world, object), ...releasedBy(world, object), ...listedBy(world, object)])
    : [],
);

/** Whether the installer's spec names a cluster, so that its links to this one may be a coincidence of names. */
export function mayInstallElsewhere(world: World, object: LiveObject): boolean {
  const namesCluster = referencesOf(object).some(({ field }) => /^(cluster(Refs?|Namespace)$|kubeconfig)/i.test(field));
  return namesCluster && installedBy(world, object).length > 0;
}

/** A mark counts only if it is from the object's own project. */
function markedBy(world: World, object: LiveObject): LiveObject[] {
  const { group, name, uid } = object;
  const { byMark, byInstance } = installable(world);
  const project = domainOf(group);
  const isManagedByProject = ({ labels }: LiveObject): boolean =>
    hasWords(labels["app.kubernetes.io/managed-by"] ?? "", project.split(".")[0] ?? "");
  const marked = [name, uid].flatMap((one) => byMark.get(`${project} ${one}`) ?? []);
  // The object's own CRD was there first. A mark that it shares with other CRDs says something else, such as "beta".
  const own = crdOf(world, object);
  const isOnOwnCrd = marked.some((one) => one === own);
  // So does a flag that the CRD has, such as `example.io/system: "true"`, wherever it is.
  const flags = Object.keys(own?.labels ?? {}).filter((key) => key.endsWith(`/${name}`));
  const isConstant = (one: LiveObject): boolean =>
    isKind(one, KIND.crd) || flags.some((key) => one.labels[key] === "true");
  return [
    ...marked.filter((one) => !(isOnOwnCrd && isConstant(one))),
    ...(byInstance.get(name) ?? []).filter(isManagedByProject),
  ];
}

/** A release is named in the spec or the status, or after the object, which may have a namespace put in front. */
function releasedBy(world: World, object: LiveObject): LiveObject[] {
  const references = [...referencesOf(object), ...referencesOf(object, "status")];
  const words = [kindKey(object), ...object.finalizers, ...references.map(({ field }) => field)];
  if (!words.some((word) => /helm|chart/i.test(word))) return [];
  const valuesOf = (pattern: RegExp): string[] =>
    references.flatMap(({ field, name }) => (pattern.test(field) ? name : []));
  const prefixed = distinct([object.namespace, ...valuesOf(/namespace$/i)]).map((one) => `${one}-${object.name}`);
  return [object.name, ...prefixed, ...valuesOf(/release(Name)?$/i)].flatMap(
    (name) => installable(world).byRelease.get(name) ?? [],
  );
}

/** The status lists them, or the spec holds their manifests. A mere reference in the spec installs nothing. */
function listedBy(world: World, object: LiveObject): LiveObject[] {
  // A backup lists what it has copied.
  if (isData(world, object)) return [];
  const spec = referencesOf(object);
  const kinds = spec.flatMap(({ field, name }) => (field === "kind" ? name : []));
  const entries = [
    ...referencesOf(object, "status"),
    ...spec.flatMap(({ field, namespace = object.namespace, name }) =>
      field === "metadata" ? kinds.map((kind) => ({ field, kind, namespace, name })) : [],
    ),
  ];
  return entries.flatMap(({ field, kind, namespace, name }) => {
    const parts = distinct([kind, namespace, ...partsOf(name)]);
    return parts
      .flatMap((part) => installable(world).byName.get(part) ?? [])
      .filter((one) => parts.includes(one.kind) && (one.namespace === undefined || parts.includes(one.namespace)))
      .filter((one) => INVENTORY_FIELD.test(field) || isKind(one, ...SERVER_KINDS, KIND.crd));
  });
}
