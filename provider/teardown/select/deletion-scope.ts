import type { Policy } from "../../contract/request";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { matchesSelector, parseSelector } from "../../objects/selector";
import type { World } from "../../objects/world";
import { claimOrSnapshotOf, claimOrSnapshotRefOf, volumeOf } from "../../relations/storage/volumes";
import type { TrackerView } from "./selected-object";

/** What `namespaces` and `labelSelector` let a `delete` policy and a release touch. */
export class DeletionScope {
  private readonly matches: (labels: LiveObject["labels"] | undefined) => boolean;

  constructor(
    private readonly world: World,
    private readonly policy: Policy,
    private readonly earlier: Pick<TrackerView, "recall">,
  ) {
    const { labelSelector } = policy;
    const selector = labelSelector === undefined ? undefined : parseSelector(labelSelector);
    this.matches = (labels) =>
      labelSelector === undefined || (!!selector && !!labels && matchesSelector(selector, labels));
  }

  contains(object: LiveObject): boolean {
    const { namespace, labels } = this.placeOf(object);
    return this.hasNamespace(namespace) && this.matches(labels);
  }

  containsNamespaceOf(object: LiveObject): boolean {
    return this.hasNamespace(this.placeOf(object).namespace);
  }

  /** Whether it is known to be another tenant's, and the policy says to pass those by. */
  ignores(object: LiveObject): boolean {
    if (this.policy.outOfScope !== "ignore") return false;
    const { namespace, labels } = this.placeOf(object);
    return !this.hasNamespace(namespace) || (labels !== undefined && !this.matches(labels));
  }

  /** Such as `namespaces shop, web and labelSelector team=a`. */
  describe(): string {
    const { namespaces, labelSelector } = this.policy;
    return [namespaces && `namespaces ${namespaces.join(", ")}`, labelSelector && `labelSelector ${labelSelector}`]
      .filter(Boolean)
      .join(" and ");
  }

  private hasNamespace(namespace: string | undefined): boolean {
    const { namespaces } = this.policy;
    return namespaces === undefined || (namespace !== undefined && namespaces.includes(namespace));
  }

  /** A volume or attachment is where its claim is. The labels of a claim that we never saw are unknown. */
  private placeOf(object: LiveObject): { namespace?: string; labels?: LiveObject["labels"] } {
    if (isKind(object, KIND.namespace)) return { namespace: object.name, labels: object.labels };
    const backing = volumeOf(this.world, object) ?? object;
    const ref = claimOrSnapshotRefOf(backing);
    if (ref === undefined) return object;
    return claimOrSnapshotOf(this.world, backing) ?? this.earlier.recall(ref.uid ?? "") ?? { namespace: ref.namespace };
  }
}

/** Whether the user has said to remove that finalizer by force if its controller does not. */
export function isReleasedByPolicy({ releaseFinalizers }: Policy, finalizer: string): boolean {
  return releaseFinalizers.some(({ name }) => name === finalizer);
}
