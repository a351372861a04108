// Which of a stack's resources an update removes, from the state before it and from what the program has declared so far.
import { createHash } from "node:crypto";
import { cached, groupBy } from "../../objects/collections";
import type { StackResource } from "../export-format";
import type { UrnFlags } from "../operation";
import type { DeclaredResource, ProgramView } from "../program-view";
import type { Stack } from "../stack";
import { keyOf, parseKey } from "../urn";

/**
 * What an update does to a resource's objects. A guard is checked while the program is still running, so that is not
 * always known. A replacement counts as `removed`. `likely`: the resource was there at the last update and has not been
 * declared so far. `unknown`: nothing suggests that it goes.
 */
export type Change = "stays" | "removed" | "likely" | "unknown";

/** The last part of the types of resources that run pods, or that may hold one that does. */
const MAY_RUN_PODS = /^(Deployment|DaemonSet|StatefulSet|Release|Chart|ConfigGroup|ConfigFile|Directory|ManagedSet)$/;
/** The replacement of one of these may take over from it. */
const SERVES_OTHERS = /^(Deployment|DaemonSet|StatefulSet|Release|\w+Class|CSIDriver|Service(Account)?)$/;

/** Pulumi replaces these at every change of their data, and their deletion harms nothing that a guard answers for. */
export function isHarmless(kind: string): boolean {
  return kind === "ConfigMap" || kind === "Secret";
}

/**
 * What a guard stores of this run of the program, to compare the next run with. A plain digest stands for a resource
 * that the program is sure to declare again. `KEY.NAME` stands for a Kubernetes resource, and the name of its object.
 */
export function recordOf({ resources }: ProgramView): string[] {
  const objects = resources.filter(
    ({ key, isCertain, isHeld, isMember }) =>
      (isCertain || isHeld || isMember) &&
      parseKey(key).type.startsWith("kubernetes:") &&
      !isHarmless(identityIn(key).kind),
  );
  return [
    // This tells a program with no Kubernetes resources from a record of release 0.2.0, which has only plain digests.
    ".",
    ...resources.filter(({ isCertain }) => isCertain).map(({ key }) => keyDigestOf(key)),
    ...objects.map(({ key, objectName }) => `${keyDigestOf(key)}.${objectName ? keyDigestOf(objectName) : ""}`),
  ].sort();
}

/** The digests of the names that the record has for each Kubernetes resource, by the digest of its key. */
function nameDigestsIn(record: readonly string[]): Map<string, string[]> {
  const pairs = record.map((entry) => entry.split(".")).filter(([key, name]) => key && name !== undefined);
  return new Map(
    [...groupBy(pairs, ([key]) => key)].map(([key, like]) => [key, like.flatMap(([, name]) => name || [])]),
  );
}

function hasNewName({ key, objectName }: DeclaredResource, names: ReadonlyMap<string, string[]>): boolean {
  return Boolean(objectName && names.get(keyDigestOf(key))?.some((name) => name !== keyDigestOf(objectName)));
}

/** Whether the update may remove or replace a Kubernetes resource. It is for when the state cannot be read. */
export function mayRemoveObjects(view: ProgramView, record: readonly string[], flags: UrnFlags = {}): boolean {
  if (record.length === 0 || flags.replace !== undefined) return true;
  const declared = new Map(view.resources.map((each) => [keyDigestOf(each.key), each]));
  const names = nameDigestsIn(record);
  return [...(record.includes(".") ? names.keys() : record)].some((digest) => {
    const entry = declared.get(digest);
    return entry === undefined || (names.has(digest) && (entry.id === "" || hasNewName(entry, names)));
  });
}

interface Earlier {
  /** What `recordOf` gave at the last update. It is empty after release 0.1.0. */
  record: readonly string[];
  /** The URNs that the guard depended on. */
  held: ReadonlySet<string>;
}

export class Removals {
  private readonly declared: Map<string, DeclaredResource>;
  /** What the program declares, and the state does not have. */
  private readonly arrivals: DeclaredResource[];
  private readonly recorded: ReadonlySet<string>;
  private readonly names: ReadonlyMap<string, string[]>;
  private readonly known = new Map<StackResource, Change>();

  constructor(
    private readonly stack: Stack,
    private readonly view: ProgramView,
    private readonly earlier: Earlier,
    private readonly flags: UrnFlags = {},
  ) {
    this.declared = new Map(view.resources.map((each) => [each.key, each]));
    this.recorded = new Set(earlier.record);
    this.names = nameDigestsIn(earlier.record);
    const stored = new Set(stack.resources.map(({ urn }) => keyOf(urn)));
    this.arrivals = view.resources.filter(({ key }) => !stored.has(key));
  }

  of(resource: StackResource): Change {
    const change = this.inProgram(resource);
    return change === "stays" || this.isReached(resource) ? change : "stays";
  }

  entryOf({ urn }: StackResource): DeclaredResource | undefined {
    return this.declared.get(keyOf(urn));
  }

  /** What the program declares for the first time. During an update, the state may have some of that already. */
  get additions(): DeclaredResource[] {
    const isNew = ({ key, isCertain }: DeclaredResource): boolean =>
      isCertain === true && this.recorded.size > 0 && !this.recorded.has(keyDigestOf(key));
    return [...this.arrivals, ...this.view.resources.filter(isNew)];
  }

  /** Whether the update adds or replaces something that could take over from a controller that goes. */
  get mayAddController(): boolean {
    const isReplaced = (resource: StackResource): boolean =>
      this.entryOf(resource) !== undefined && this.of(resource) !== "stays";
    return (
      this.additions.some(({ key }) => MAY_RUN_PODS.test(identityIn(key).kind)) ||
      this.stack.resources.some((each) => SERVES_OTHERS.test(identityIn(keyOf(each.urn)).kind) && isReplaced(each))
    );
  }

  get addsAccount(): boolean {
    return this.additions.some(({ key }) => identityIn(key).kind === "ServiceAccount");
  }

  private inProgram(resource: StackResource): Change {
    return cached(this.known, resource, () => {
      const entry = this.entryOf(resource);
      if (resource.delete) return "removed";
      if (entry) return this.replacementOf(resource, entry);
      // Only the stack's own resource has no parent.
      return !resource.parent || this.isRenamed(resource) ? "stays" : this.absenceOf(resource);
    });
  }

  private replacementOf({ urn, id, type, custom }: StackResource, entry: DeclaredResource): Change {
    if (!custom || id === undefined || !type.startsWith("kubernetes:")) return "stays";
    // A preview replaces an object whose name is not known yet, although the update may find that name unchanged.
    if (entry.id === "") return entry.objectName === null ? "likely" : "removed";
    if (entry.id !== undefined) return entry.id === id ? "stays" : "removed";
    // Pulumi has not got to this resource yet. A transform may change the name, so the state alone is too little.
    const stated = entry.objectName?.split("/").reverse() ?? [];
    const isOther = id
      .split("/")
      .reverse()
      .some((part, index) => part !== (stated[index] || part));
    return (isOther && hasNewName(entry, this.names)) || matches(this.flags.replace, urn) ? "removed" : "stays";
  }

  private absenceOf(resource: StackResource): Change {
    for (let parent = this.stack.get(resource.parent ?? ""); parent?.parent; parent = this.stack.get(parent.parent)) {
      const members = this.entryOf(parent)?.members;
      if (members) return members === "all" ? "removed" : "stays";
      if (this.entryOf(parent)) continue;
      // A child has no URN without its parent, and follows it to a new name.
      if (this.inProgram(parent) !== "unknown") return this.inProgram(parent);
    }
    const { isWholeProgram, hasAllHeld } = this.view;
    if (this.recorded.has(keyDigestOf(keyOf(resource.urn)))) return isWholeProgram ? "removed" : "likely";
    if (!isWholeProgram || !this.earlier.held.has(resource.urn)) return "unknown";
    return hasAllHeld ? "removed" : "likely";
  }

  /** Whether `--target` and `--exclude` let the update touch the resource. */
  private isReached(resource: StackResource): boolean {
    const { target, exclude, targetDependents, excludeDependents } = this.flags;
    const isNamed = (patterns: UrnFlags["target"], withDependents = false): boolean =>
      [resource, ...(withDependents ? this.stack.heldBy(resource) : [])].some(({ urn }) => matches(patterns, urn));
    return (target === undefined || isNamed(target, targetDependents)) && !isNamed(exclude, excludeDependents);
  }

  /** An alias, a new API version or another kind of chart gives an object a new URN, and deletes nothing. */
  private isRenamed(resource: StackResource): boolean {
    const key = keyOf(resource.urn);
    const old = identityIn(key);
    return this.arrivals.some((arrival) => {
      const { components, group, kind, name } = identityIn(arrival.key);
      // Without an alias, a resource that moves to another component is a new one, and Pulumi deletes the old one.
      const isNamesake = components === old.components && group === old.group && name === old.name;
      if (kind !== old.kind || !(arrival.isAliased === true || isNamesake)) return false;
      // An arrival that has another object, or that a preview creates, has not taken this one's place.
      return this.replacementOf(resource, { ...arrival, key }) === "stays";
    });
  }
}

/** As in Pulumi's flags, `*` stands for any text without a colon, and `**` for any text. */
function matches(patterns: readonly string[] | undefined, urn: string): boolean {
  const source = (part: string): string =>
    part === "**" ? ".*" : part === "*" ? "[^:]*" : part.replace(/\W/g, "\\$&");
  return (patterns ?? []).some((pattern) =>
    new RegExp(
      `^${pattern
        .split(/(\*\*?)/)
        .map(source)
        .join("")}$`,
    ).test(urn),
  );
}

/** A type is `package:group[/version]:Kind`, and a chart's members are named `[chart:][namespace/]name`. */
function identityIn(key: string): { components: string; group: string; kind: string; name: string } {
  const { types, type, name } = parseKey(key);
  const components = types
    .slice(0, -1)
    .filter((each) => !each.startsWith("kubernetes:"))
    .join("$");
  const last = (text: string): string => text.slice(text.lastIndexOf(":") + 1);
  return { components, group: type.replace(/(\/[^:]*)?:[^:]*$/, ""), kind: last(type), name: last(name) };
}

function keyDigestOf(key: string): string {
  return createHash("sha256").update(key).digest("base64url").slice(0, 10);
}
