import type { ApplyOptions, Cluster, MetadataChange } from "../cluster/cluster";
import { retryOnConflict } from "../cluster/polling";
import type { Manifest } from "../objects/manifest";
import { nameOf, type ApiKind, type LiveObject } from "../objects/object";
import { NAMESPACE_ID, OWNER, ownerNamedIn, PART_OF, STACK } from "../objects/own-marks";
import type { Owner } from "../objects/stored";
import { helmReleaseOf } from "../relations/gitops/helm";
import { ApplyError } from "./session";

export function ownerAnnotations({ title, stack }: Pick<Owner, "title" | "stack">): Record<string, string> {
  return { [OWNER]: title, [STACK]: stack };
}

export function hasOwnerLabel({ labels }: LiveObject): boolean {
  return PART_OF in labels || NAMESPACE_ID in labels;
}

/** Whether a component of a stack with this name has marked the object. A stack in another backend may share the name. */
export function namesStack(object: LiveObject, stack: string): boolean {
  return hasOwnerLabel(object) && ownerNamedIn(object)?.stack === stack;
}

/** Whether the running stack's state has the set or namespace component with this id. Ids are random, unlike names. */
export type StackMembership = (id: string) => Promise<boolean>;

/** Whether the object belongs to the component with these ids, or to another of the same stack. */
export async function belongsToStack(
  object: LiveObject,
  { stack, ids }: { stack: string; ids: readonly string[] },
  isInStack: StackMembership,
): Promise<boolean> {
  const id = object.labels[PART_OF] ?? object.labels[NAMESPACE_ID] ?? "";
  return ids.includes(id) || (namesStack(object, stack) && isInStack(id));
}

/** Follows a refusal to take an object that names this very stack. */
export const NAMESAKE =
  "This stack's state has no such component. It is of a stack with the same name in another backend, or was forgotten.";

/** Ends the sentence "The object ...". */
export function describeOwner(object: LiveObject, ifNone?: string): string {
  const { labels, owners, managers } = object;
  const named = hasOwnerLabel(object) ? ownerNamedIn(object) : undefined;
  const release = helmReleaseOf(object)?.name;
  if (named) return `belongs to ${named.title} of stack ${named.stack}`;
  if (labels[PART_OF]) return `belongs to ApplySet ${labels[PART_OF]}`;
  if (release) return `belongs to Helm release ${release}`;
  if (owners[0]) return `belongs to ${owners[0].kind} ${owners[0].name}`;
  return ifNone ?? (managers.length > 0 ? `exists already, written by ${managers.join(", ")}` : "exists already");
}

function markOf(owner: Owner | undefined): MetadataChange {
  return {
    labels: { [PART_OF]: null, [NAMESPACE_ID]: null, ...(owner && { [owner.label]: owner.id }) },
    annotations: owner ? ownerAnnotations(owner) : { [OWNER]: null, [STACK]: null },
  };
}

/** Gives an object to `to`, or to nobody, unless it has meanwhile been replaced or taken by someone else. */
export async function transfer(
  { reader, writer }: Cluster,
  kind: ApiKind,
  object: LiveObject,
  { to, fieldManager }: { to: Owner | undefined; fieldManager: string },
): Promise<void> {
  const isUnmoved = ({ labels }: LiveObject): boolean =>
    [PART_OF, NAMESPACE_ID].every((key) => labels[key] === object.labels[key]);
  const result = await retryOnConflict(
    object,
    () => reader.get(kind, object),
    (live) => (isUnmoved(live) ? writer.relabel(kind, live, markOf(to), fieldManager) : "gone"),
  );
  if (result === "conflict") throw new ApplyError(`${nameOf(object)} changes too often to be relabelled. Try again.`);
}

export function withMark(manifest: Manifest, owner: Owner): Manifest {
  const { metadata } = manifest;
  const labels = { ...metadata.labels, [owner.label]: owner.id };
  delete labels[otherLabel(owner)];
  const annotations = { ...metadata.annotations, ...ownerAnnotations(owner) };
  return { ...manifest, metadata: { ...metadata, labels, annotations } };
}

/** Server-side apply with the owner's mark, in place of any other. The caller has checked that it may take the object. */
export async function applyAsOwner(
  cluster: Cluster,
  kind: ApiKind,
  manifest: Manifest,
  { owner, ...options }: { owner: Owner } & Omit<ApplyOptions, "fieldManager">,
): Promise<LiveObject> {
  const { fieldManager } = owner;
  const applied = await cluster.writer.apply(kind, withMark(manifest, owner), { ...options, fieldManager });
  if (otherLabel(owner) in applied.labels && !options.dryRun)
    await transfer(cluster, kind, applied, { to: owner, fieldManager });
  return applied;
}

function otherLabel({ label }: Owner): Owner["label"] {
  return label === PART_OF ? NAMESPACE_ID : PART_OF;
}
