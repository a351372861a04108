import type { StackObjects, TargetRef } from "../contract/request";
import { cached, distinct, groupBy, reach } from "../objects/collections";
import type { State } from "../objects/stored";
import { overridesFor, type Overrides } from "../policy/overrides";
import { parseExport, type StackResource } from "./export-format";
import { objectsOf, type StackObject, type Fate } from "./stack-objects";
import { BACKSTOP, isTeardownResource } from "./stub";
import { inSameCluster, isGuardOf } from "./successors";
import { nameInUrn, providerUrnIn } from "./urn";

/** A stack's state, and what follows from it for a destroy. */
export class Stack {
  /** The Kubernetes objects that the stack owns, in any cluster. It does not own what it only reads or patches. */
  readonly objects: readonly StackObject[];
  /** The UIDs of the objects that Pulumi's Kubernetes provider manages. An imported one bears no other mark. */
  readonly uids: ReadonlySet<string>;
  /**
   * The resources whose delete does the work of one of this package's components. A set's second resource only applies,
   * and a `ClusterGuard`'s backstop counts only where the guard itself is missing.
   */
  readonly components: readonly StackResource[];
  private readonly byUrn: Map<string, StackResource>;
  private readonly children: Map<string, StackResource[]>;
  private readonly positions: Map<StackResource, number>;
  private readonly depths = new Map<StackResource, number>();

  /** A resource comes after all that it depends on. */
  private constructor(
    readonly resources: readonly StackResource[],
    readonly writtenAt: number,
  ) {
    const replacedFirst = resources.toSorted((a, b) => Number(b.delete ?? false) - Number(a.delete ?? false));
    this.byUrn = new Map(replacedFirst.map((each) => [each.urn, each]));
    this.children = groupBy(resources, ({ parent }) => parent);
    this.positions = new Map(resources.map((each, index) => [each, index]));
    for (const each of resources) this.depthOf(each);
    this.objects = resources.flatMap((each) => objectsOf(each, this.fateOf(each)));
    this.uids = new Set(distinct(this.objects.map(({ ref, isComponents }) => (isComponents ? undefined : ref.uid))));
    const ours = resources.filter(({ type }) => isTeardownResource(type) && !type.endsWith(":ManagedSetObjects"));
    const stateOf = ({ outputs }: StackResource): State => outputs as unknown as State;
    this.components = ours.filter(
      (each) => each.outputs.type !== BACKSTOP || !ours.some((other) => isGuardOf(stateOf(each), stateOf(other))),
    );
  }

  static parse(text: string): Stack {
    const { resources, writtenAt } = parseExport(text);
    return new Stack(resources, writtenAt);
  }

  /** The stack as a destroy with `--ignore-protect` treats it. */
  unprotected(): Stack {
    return new Stack(
      this.resources.map((each) => ({ ...each, protect: false })),
      this.writtenAt,
    );
  }

  get(urn: string): StackResource | undefined {
    return this.byUrn.get(urn);
  }

  /** Everything below a resource, at any depth. */
  descendantsOf({ urn }: StackResource): StackResource[] {
    return [...reach(this.children.get(urn) ?? [], (child) => this.children.get(child.urn) ?? [])];
  }

  /** What Pulumi deletes only after this resource, directly or through others. */
  heldBy(holder: StackResource): Set<StackResource> {
    return reach(this.dependenciesOf(holder), (each) => this.dependenciesOf(each));
  }

  /**
   * The length of the longest chain of dependencies below the resource. A destroy deletes all resources of one depth
   * together, the greatest depth first, and finishes them before it starts on the next.
   */
  depthOf(each: StackResource): number {
    return cached(this.depths, each, () =>
      this.dependenciesOf(each).reduce((depth, other) => Math.max(depth, this.depthOf(other) + 1), 0),
    );
  }

  fateOf({ external, protect, retainOnDelete, deletedWith }: StackResource): Fate {
    if (protect) return "protected";
    if (external) return "read";
    if (retainOnDelete) return "retained";
    return deletedWith !== undefined && this.byUrn.has(deletedWith) ? "deleted-with" : "deleted";
  }

  /** The stack's objects as a teardown of that cluster needs them. `env` is that of the destroy, with its overrides. */
  objectsByFate(cluster: Pick<State, "identity">, env: NodeJS.ProcessEnv = {}): StackObjects {
    const components = new Set(this.components);
    const overridesOf = (each: StackResource): Overrides | undefined =>
      components.has(each) ? overridesFor(nameInUrn(each.urn), env) : undefined;
    const here = this.resources
      .flatMap((each) => objectsOf(each, this.fateOf(each), overridesOf(each)))
      .filter(({ identity }) => identity === undefined || inSameCluster({ identity }, cluster));
    const having = (wanted: StackObject["fate"]): TargetRef[] =>
      here.filter(({ fate }) => fate === wanted).map(({ ref }) => ref);
    return { deleted: having("deleted"), forgotten: having("forgotten"), retained: having("retained") };
  }

  /** As Pulumi's own graph has them: to depend on a component is to depend on its children that were declared earlier. */
  dependenciesOf(each: StackResource): StackResource[] {
    const isEarlier = (other: StackResource): boolean => this.positions.get(other)! < this.positions.get(each)!;
    const lookUp = (names: readonly (string | undefined)[]): StackResource[] =>
      distinct(names).flatMap((urn) => this.byUrn.get(urn) ?? []);
    const named = lookUp([
      ...(each.dependencies ?? []),
      ...Object.values(each.propertyDependencies ?? {}).flatMap((names) => names ?? []),
      each.deletedWith,
      each.provider && providerUrnIn(each.provider),
    ]);
    const implied = named.flatMap((other) => (other.custom ? [] : this.descendantsOf(other)));
    return [...named, ...implied, ...lookUp([each.parent])].filter(isEarlier);
  }
}
