// No dump says what it left out. So a kind counts as known only where the dump holds a whole list of it.
import { toLiveObject, type RawObject } from "../cluster/decode";
import { isBuiltInClusterScoped } from "../manifests/scope";
import { bodyOf } from "../objects/bodies";
import { cached, distinct } from "../objects/collections";
import { isCustom, KIND, parseKindKey } from "../objects/kinds";
import { groupOf, groupOfCrd, kindKey, resourceName, type ApiKind, type GroupKind } from "../objects/object";
import type { RecordedKind, Recording } from "./recorded-reader";

/** One document of a dump. */
interface Part {
  /** Its path within the dump's folder. */
  file: string;
  /** Absent for a single object. */
  list?: { apiVersion?: unknown; kind?: unknown };
  objects: readonly RawObject[];
}

interface Found {
  kind: GroupKind;
  objects: Map<string, RawObject>;
  /** The namespaces of which a list was seen. "" stands for the whole cluster. */
  listedIn: Set<string>;
}

const SHORT_NAMES: Record<string, string | undefined> = {
  [KIND.namespace]: "ns",
  [KIND.node]: "no",
  [KIND.pod]: "po",
  [KIND.service]: "svc",
  [KIND.configMap]: "cm",
  [KIND.account]: "sa",
  [KIND.claim]: "pvc",
  [KIND.volume]: "pv",
  [KIND.storageClass]: "sc",
  [KIND.deployment]: "deploy",
  [KIND.statefulSet]: "sts",
  [KIND.daemonSet]: "ds",
  [KIND.replicaSet]: "rs",
  [KIND.cronJob]: "cj",
  [KIND.ingress]: "ing",
  [KIND.crd]: "crd",
};

const BUILT_IN: readonly ApiKind[] = Object.values(KIND)
  .map(parseKindKey)
  .filter((kind) => !isCustom(kind))
  .map((kind) => guessKind(kind, !isBuiltInClusterScoped(kind)));

/** Gathers the objects of a dump, and works out which kinds the cluster served and which of them the dump has in full. */
export class Dump {
  private readonly found = new Map<string, Found>();

  get isEmpty(): boolean {
    return [...this.found.values()].every(({ objects }) => objects.size === 0);
  }

  add({ file, list, objects }: Part): void {
    const steps = file.replace(/\.\w+$/, "").split("/");
    const listKind = list && (kindIn({ ...list, kind: String(list.kind).replace(/List$/, "") }) ?? kindNamedIn(steps));
    // What has no UID is a manifest, and may never have been applied.
    const live = objects.filter(({ metadata }) => metadata.uid);
    const namespaces = distinct(live.map(({ metadata }) => metadata.namespace));
    const place = namespaces.length > 1 ? "" : namespaces[0];
    for (const object of live) {
      const kind = kindIn(object) ?? listKind;
      if (kind === undefined) continue;
      const { namespace = "", name } = object.metadata;
      const found = this.entryOf(kind);
      const isData = kindKey(kind) === KIND.secret || kindKey(kind) === KIND.configMap;
      found.objects.set(`${namespace}/${name}`, isData ? { metadata: object.metadata } : object);
      if (list) found.listedIn.add(namespace && (place ?? ""));
    }
    // Only its path says which namespace an empty list is of: `pods/shop.json`, `shop/pods.json` or `shop/core/pods.yaml`.
    if (listKind && objects.length === 0) {
      const mustGather = steps.lastIndexOf("namespaces", -3);
      const own = kindNamedIn(steps.slice(-1)) || kindNamedIn(steps.slice(-2, -1)) === undefined ? -2 : -1;
      const namespace = isBuiltInClusterScoped(listKind) ? "" : steps.at(mustGather < 0 ? own : mustGather + 1);
      if (namespace !== undefined) this.entryOf(listKind).listedIn.add(namespace);
    }
  }

  toRecording(name: string): Recording {
    const objects = [...this.found.values()].flatMap((found) => [...found.objects.values()]);
    const namespaces = distinct([
      ...objects.map(({ metadata }) => metadata.namespace),
      ...this.objectsOf(KIND.namespace).map(({ metadata }) => metadata.name),
    ]);
    const partial = this.kindsWithAbsentObjects(objects);
    const hasAllNamespaces = this.found.get(KIND.namespace)?.listedIn.has("") && !partial.has(KIND.namespace);
    const kinds = this.kinds().map((kind): RecordedKind => {
      const { listedIn } = this.entryOf(kind);
      const lists = partial.has(kindKey(kind)) ? [] : [...listedIn];
      const isWhole =
        lists.includes("") || (hasAllNamespaces && lists.length > 0 && namespaces.every((one) => listedIn.has(one)));
      const own = this.objectsOf(kindKey(kind));
      const message = `the dump ${own.length + lists.length > 0 ? "may not hold all" : "holds no"} ${resourceName(kind)}`;
      return { ...kind, objects: own, gap: isWhole ? undefined : { failure: "forbidden", message, listedIn: lists } };
    });
    const newest = objects
      .flatMap(({ metadata, lastTimestamp }) => [metadata.creationTimestamp, metadata.deletionTimestamp, lastTimestamp])
      .reduce<number>((latest, time) => Math.max(latest, Date.parse(String(time)) || 0), 0);
    return { server: name, namespace: "default", recordedAt: new Date(newest).toISOString(), undiscovered: [], kinds };
  }

  /** A namespace or an owner that a living object names, and that the dump lacks, shows that its kind was filtered. */
  private kindsWithAbsentObjects(objects: readonly RawObject[]): Set<string> {
    const uids = new Set(objects.map(({ metadata }) => metadata.uid));
    const namespaces = this.found.get(KIND.namespace)?.objects;
    return new Set(
      objects.flatMap(({ metadata: { namespace, ownerReferences = [], deletionTimestamp } }) => [
        ...(namespace && !namespaces?.has(`/${namespace}`) ? [KIND.namespace] : []),
        ...ownerReferences.flatMap((owner) =>
          deletionTimestamp || uids.has(owner.uid) ? [] : kindKey({ ...owner, group: groupOf(owner.apiVersion) }),
        ),
      ]),
    );
  }

  /** Kubernetes' own kinds, those that the dump's objects are of or are owned by, and those that its CRDs define. */
  private kinds(): ApiKind[] {
    const seen = [...this.found.values()].map(({ kind, objects, listedIn }) => {
      const [first] = objects.values();
      return guessKind(kind, first ? Boolean(first.metadata.namespace) : !listedIn.has(""));
    });
    const owners = [...this.found.values()]
      .flatMap(({ objects }) => [...objects.values()])
      .flatMap(({ metadata }) =>
        (metadata.ownerReferences ?? []).map(({ apiVersion, kind }) =>
          guessKind({ group: groupOf(apiVersion), kind }, Boolean(metadata.namespace)),
        ),
      );
    const defined = this.objectsOf(KIND.crd).flatMap((crd) => {
      const { names, scope } = bodyOf(toLiveObject(parseKindKey(KIND.crd), crd, true), KIND.crd).spec ?? {};
      if (!names?.kind || !names.plural) return [];
      const kind = guessKind({ group: groupOfCrd(crd.metadata.name), kind: names.kind }, scope !== "Cluster");
      return { ...kind, plural: names.plural, shortNames: names.shortNames ?? [] };
    });
    return [...new Map([...owners, ...seen, ...BUILT_IN, ...defined].map((kind) => [kindKey(kind), kind])).values()];
  }

  private objectsOf(key: string): RawObject[] {
    return [...(this.found.get(key)?.objects.values() ?? [])];
  }

  private entryOf({ group, kind }: GroupKind): Found {
    const empty = (): Found => ({ kind: { group, kind }, objects: new Map(), listedIn: new Set() });
    return cached(this.found, kindKey({ group, kind }), empty);
  }
}

function kindIn({
  apiVersion,
  kind,
}: {
  apiVersion?: unknown;
  kind?: unknown;
  metadata?: unknown;
}): GroupKind | undefined {
  const isTyped = typeof apiVersion === "string" && typeof kind === "string" && kind !== "";
  return isTyped ? { group: groupOf(apiVersion), kind } : undefined;
}

/** Older support bundles give the kind only in the path, as in `pvcs/shop.json` or `storage-classes.json`. */
function kindNamedIn(steps: readonly string[]): GroupKind | undefined {
  const words = steps.slice(-2).map((step) => step.replaceAll("-", ""));
  const spellings = ({ plural, singular, shortNames: [short = plural] }: ApiKind): string[] => [
    plural,
    singular,
    `${short}s`,
  ];
  return words.map((word) => BUILT_IN.find((kind) => spellings(kind).includes(word))).find(Boolean);
}

function guessKind({ group, kind }: GroupKind, namespaced: boolean): ApiKind {
  const singular = kind.toLowerCase();
  const plural =
    kind === KIND.endpoints ? singular : `${singular.replace(/(s|x|ch)$/, "$1e").replace(/([^aeiou])y$/, "$1ie")}s`;
  const shortNames = distinct([SHORT_NAMES[kindKey({ group, kind })]]);
  return { group, kind, version: "v1", plural, singular, shortNames, namespaced, verbs: ["get", "list", "delete"] };
}
