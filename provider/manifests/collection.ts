import type { Manifest } from "../objects/manifest";
import { groupOf, NAMESPACE_NAME } from "../objects/object";
import type { Document } from "./documents";
import { MAX_DEPTH, SizeBudget, TOO_DEEP } from "./limits";
import { copyPlainData, isMapping, type Locate, type Mapping } from "./plain-data";
import { Problem, type Problems } from "./problems";
import { clusterScopedKinds, kindKeyOf } from "./scope";
import { dropServerFields } from "./server-fields";

type ItemType = { apiVersion?: unknown; kind?: unknown };

/** Turns documents into manifests: it opens lists, checks each object, and refuses duplicates. */
export class Collection {
  private readonly places = new Map<Manifest, string>();
  private readonly budget = new SizeBudget();

  constructor(
    private readonly problems: Problems,
    private readonly defaultNamespace: string | undefined,
  ) {}

  add({ value, locate }: Document): void {
    this.problems.collect(() => this.addValue(value, locate, {}, 0));
  }

  /** Duplicates are found last, because the CRD that makes a kind cluster-scoped may follow its objects. */
  finish(): Manifest[] {
    const manifests = [...this.places.keys()];
    const clusterScoped = clusterScopedKinds(manifests);
    const seen = new Map<string, string>();
    for (const [manifest, place] of this.places) {
      const kind = kindKeyOf(manifest);
      if (clusterScoped.has(kind)) delete manifest.metadata.namespace;
      const { name, namespace = this.defaultNamespace } = manifest.metadata;
      const identity = [kind, namespace, name].join("/");
      const earlier = seen.get(identity);
      const same = clusterScoped.has(kind) ? "cluster-scoped kind and name" : "group, kind, namespace and name";
      if (earlier) this.problems.add(`${place}: duplicates the object at ${earlier}: same ${same}.`);
      else seen.set(identity, place);
    }
    return manifests;
  }

  private addValue(value: unknown, locate: Locate, itemType: ItemType, depth: number): void {
    if (depth > MAX_DEPTH) throw new Problem(locate(value), TOO_DEEP);
    if (Array.isArray(value)) {
      for (const item of value) this.addValue(item, locate, itemType, depth + 1);
    } else if (!isMapping(value)) {
      this.problems.add(`${locate()}: expected a Kubernetes object, with apiVersion, kind and metadata.`);
    } else if (!isList(value)) {
      this.problems.collect(() => this.addObject(value, locate, itemType));
    } else if (value.items === null || Array.isArray(value.items)) {
      const kind = String(value.kind).slice(0, -"List".length);
      this.addValue(value.items ?? [], locate, kind ? { apiVersion: value.apiVersion, kind } : {}, depth + 1);
    } else {
      this.problems.add(`${locate(value)}: a list needs an array named items.`);
    }
  }

  private addObject(source: Mapping, locate: Locate, itemType: ItemType): void {
    const object = copyPlainData(source, locate);
    object.apiVersion ??= itemType.apiVersion;
    object.kind ??= itemType.kind;
    const faults = shapeProblems(object, source, locate);
    for (const fault of faults) this.problems.add(fault);
    if (faults.length > 0) return;

    const manifest = object as Manifest;
    dropServerFields(manifest);
    const place = locate(source);
    this.budget.count("objects", () => place);
    this.places.set(manifest, place);
  }
}

/** A custom resource's kind may end in "List" too. Unlike a list, it has a name, and its group has a dot. */
function isList({ apiVersion, kind, metadata, items }: Mapping): boolean {
  if (typeof kind !== "string" || !kind.endsWith("List")) return false;
  const isCustom = typeof apiVersion === "string" && groupOf(apiVersion).includes(".");
  return !isCustom || (items !== undefined && !(isMapping(metadata) && metadata.name));
}

/** These fields become parts of a URL, so they may hold nothing that would change its path. */
const API_VERSION = /^(?:[a-z\d][a-z\d.-]*\/)?[a-z][a-z\d-]*$/;
const KIND_NAME = /^[a-z][a-z\d-]*$/i;
const NAME = /^(?!\.\.?$|\s)[^/%\p{Cc}\p{Cs}]+(?<!\s)$/u;
const NAME_RULE = 'cannot be "." or "..", start or end with a space, or contain "/", "%" or a control character';

/** The reasons why `object` is not a valid manifest. It is a copy of `source`, whose lines `locate` knows. */
function shapeProblems(object: Mapping, source: Mapping, locate: Locate): string[] {
  const problems: string[] = [];
  const check = (field: string, value: unknown, pattern: RegExp, rule: string): void => {
    if (typeof value === "string" && pattern.test(value)) return;
    const [key, nestedKey] = field.split(".");
    const place = nestedKey ? locate(source.metadata, nestedKey) : locate(source, key);
    if (isBlank(value)) problems.push(`${locate(source)}: ${field} is missing.`);
    else problems.push(`${place}: ${field} ${typeof value === "string" ? rule : "must be a string. Quote it"}.`);
  };

  check("apiVersion", object.apiVersion, API_VERSION, "must look like v1 or apps/v1");
  check("kind", object.kind, KIND_NAME, "must be ASCII letters, digits and dashes only, like ConfigMap");
  const metadata = isMapping(object.metadata) ? object.metadata : {};
  if (isBlank(metadata.name) && metadata.generateName) {
    const place = locate(source.metadata, "generateName");
    problems.push(`${place}: an object with only a generateName cannot be found again. Give it a metadata.name.`);
  } else if (isBlank(metadata.name) && Array.isArray(object.items)) {
    problems.push(`${locate(source, "kind")}: this has items and no metadata.name. A list's kind must end in "List".`);
  } else {
    check("metadata.name", metadata.name, NAME, NAME_RULE);
  }
  if (!isBlank(metadata.namespace)) {
    check(
      "metadata.namespace",
      metadata.namespace,
      NAMESPACE_NAME,
      "must be up to 63 lowercase letters, digits and dashes",
    );
  }

  for (const field of ["labels", "annotations"]) {
    const entries = metadata[field] ?? {};
    if (!isMapping(entries)) {
      problems.push(`${locate(source.metadata, field)}: metadata.${field} must be a mapping of keys to strings.`);
      continue;
    }
    for (const [key, value] of Object.entries(entries)) {
      if (typeof value === "string") continue;
      const place = locate((source.metadata as Mapping)[field], key);
      problems.push(`${place}: a value in metadata.${field} must be a string. Quote it.`);
    }
  }
  return problems;
}

function isBlank(value: unknown): boolean {
  return value == null || value === "";
}
