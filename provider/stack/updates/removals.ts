// Which of a stack's resources an update removes, from the state before it and from what the program has declared so far.
import { createHash } from "node:crypto";
import { cached } from "../../objects/collections";
import { type DeclaredResource, type ProgramView } from "../program-view";
import type { Stack } from "../stack";
import { keyOf, parseKey } from "../urn";
import type { StackResource } from "../export-format";

/**
 * A guard is checked while the program is still running, so not every resource's fate is known.
 * `doubtful`: the guard held it, and it has not been declared so far. `unknown`: nothing suggests that it goes.
 */
export type Removal = "stays" | "removed" | "doubtful" | "unknown";

/** The last part of the types of resources that run pods, or that may hold one that does. */
const MAY_RUN_PODS = /^(Deployment|DaemonSet|StatefulSet|Release|Chart|ConfigGroup|ConfigFile|Directory|ManagedSet)$/;

/** What a guard stores of this run of the program, to compare the next run with. */
export function recordOf({ resources }: ProgramView): string[] {
  return resources
    .filter(({ isCertain }) => isCertain)
    .map(({ key }) => digestOf(key))
    .sort();
}

export class Removals {
  private readonly declared: Map<string, DeclaredResource>;
  /** What the program declares, and the state does not have. */
  private readonly arrivals: DeclaredResource[];
  private readonly known = new Map<StackResource, Removal>();

  /** `earlier` is the record of the last run, and is empty after release 0.1.0. `held` is what the guard depended on. */
  constructor(
    private readonly stack: Stack,
    private readonly view: ProgramView,
    private readonly earlier: ReadonlySet<string>,
    private readonly held: ReadonlySet<StackResource>,
  ) {
    this.declared = new Map(view.resources.map((each) => [each.key, each]));
    const stored = new Set(stack.resources.map(({ urn }) => keyOf(urn)));
    this.arrivals = view.resources.filter(({ key }) => !stored.has(key));
  }

  of(resource: StackResource): Removal {
    return cached(this.known, resource, () => this.judge(resource));
  }

  entryOf({ urn }: StackResource): DeclaredResource | undefined {
    return this.declared.get(keyOf(urn));
  }

  /** What the program declares for the first time. During an update, the state may have some of that already. */
  get additions(): DeclaredResource[] {
    const isNew = ({ key, isCertain }: DeclaredResource): boolean =>
      isCertain === true && this.earlier.size > 0 && !this.earlier.has(digestOf(key));
    return [...this.arrivals, ...this.view.resources.filter(isNew)];
  }

  /** Whether the update adds something that could be a new controller. */
  get addsWorkload(): boolean {
    return this.additions.some(({ key }) => MAY_RUN_PODS.test(partsOf(key).kind));
  }

  private judge(resource: StackResource): Removal {
    // The stack's own resource has no parent, and a replaced resource is not the program's to declare.
    if (!resource.parent || resource.delete || this.entryOf(resource) || this.isRenamed(resource)) return "stays";
    for (let parent = this.stack.get(resource.parent); parent?.parent; parent = this.stack.get(parent.parent)) {
      const members = this.entryOf(parent)?.members;
      if (members) return members === "all" ? "removed" : "stays";
      if (this.entryOf(parent)) continue;
      // A child has no URN without its parent, and follows it to a new name.
      if (this.of(parent) !== "unknown") return this.of(parent);
    }
    const { isWholeProgram, hasAllHeld } = this.view;
    if (this.earlier.has(digestOf(keyOf(resource.urn)))) return isWholeProgram ? "removed" : "doubtful";
    if (!isWholeProgram || !this.held.has(resource)) return "unknown";
    return hasAllHeld ? "removed" : "doubtful";
  }

  /** An alias, a new API version or another kind of chart gives an object a new URN, and deletes nothing. */
  private isRenamed({ urn }: StackResource): boolean {
    const old = partsOf(keyOf(urn));
    return this.arrivals.some(({ key, isAliased }) => {
      const { kind, name } = partsOf(key);
      return kind === old.kind && (isAliased === true || name === old.name);
    });
  }
}

/** A chart's members are named `[chart:][namespace/]name`. */
function partsOf(key: string): { kind: string; name: string } {
  const { type, name } = parseKey(key);
  const last = (text: string): string => text.slice(text.lastIndexOf(":") + 1);
  return { kind: last(type), name: last(name) };
}

function digestOf(key: string): string {
  return createHash("sha256").update(key).digest("base64url").slice(0, 10);
}
