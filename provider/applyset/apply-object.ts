import type { Cluster } from "../cluster/cluster";
import { isFailure, type ClusterError } from "../cluster/errors/cluster-error";
import { groupBy } from "../objects/collections";
import { KIND } from "../objects/kinds";
import type { Manifest } from "../objects/manifest";
import { kindKey, type ApiKind, type LiveObject } from "../objects/object";
import type { FieldSet, Owner } from "../objects/stored";
import { listed } from "../objects/text";
import type { DeclaredObject } from "./apply-order";
import { appliedFields, fieldName, isEditor, isListed, pathsIn, withoutFields } from "./managed-fields";
import { DOMAIN } from "../objects/own-marks";
import { applyAsOwner, withMark } from "./owner";
import { redacted, withEncodedData } from "./secrets";
import { ApplyError } from "./session";

const REPLACE = `${DOMAIN}/replace-if-immutable`;
/** Deleting one of these deletes data, or everything in it or of its kind. */
const NEVER_REPLACED: readonly string[] = [
  KIND.claim,
  KIND.volume,
  KIND.snapshot,
  KIND.snapshotContent,
  KIND.namespace,
  KIND.crd,
];

/** What decides who gets a field that both the set and another manager write. */
export interface FieldRules {
  adopt: boolean;
  ignoreFields?: readonly string[];
}

export interface ApplyObjectOptions extends FieldRules {
  owner: Owner;
  /** The manifest is as it was last applied, so a controller may keep what it has taken since. */
  unchanged?: boolean;
  dryRun?: "apply";
  /** Told of the edits that the apply undoes in an object that the set had applied before. */
  onRevert?: (edits: readonly FieldEdit[]) => void;
}

/** A field of the manifest that someone else has changed or removed. */
export interface FieldEdit {
  field: string;
  /** Absent if the field was removed. */
  manager?: string;
}

/** The new manifest changes a field that Kubernetes does not let anyone change. */
export class ImmutableError extends ApplyError {}

export function isForced({ metadata }: Manifest): boolean {
  return metadata.annotations?.["pulumi.com/patchForce"] === "true";
}

/** Applies one object server-side, and settles its field conflicts. Those that it may not settle are an ApplyError. */
export async function applyObject(
  cluster: Cluster,
  kind: ApiKind,
  object: DeclaredObject,
  options: ApplyObjectOptions,
): Promise<LiveObject> {
  try {
    return await applyOverConflicts(cluster, kind, object, options);
  } catch (error) {
    // The server names a field by its path, in which a secret may stand as a key.
    const steps = (object.secretKeys ?? []).map((key) => `.${key}`).sort((a, b) => b.length - a.length);
    if (error instanceof Error) error.message = redacted(error.message, steps);
    throw error;
  }
}

async function applyOverConflicts(
  cluster: Cluster,
  kind: ApiKind,
  { manifest: declared, ref, sensitive }: DeclaredObject,
  options: ApplyObjectOptions,
): Promise<LiveObject> {
  const { owner, dryRun, adopt, ignoreFields = [] } = options;
  const manifest = placed(declared, kind, ref.namespace);
  const send = (body: Manifest, force: boolean): Promise<LiveObject> =>
    applyAsOwner(cluster, kind, body, { owner, force, dryRun, sensitive }).catch(explainImmutable);
  // A set that still says `adopt` must not fight an autoscaler each time that it restores something else.
  const forced = isForced(manifest) || (adopt && !options.unchanged);
  try {
    return await send(manifest, false);
  } catch (error) {
    if (!isFailure(error, "conflict")) throw error;
    const conflicts = error.fields.flatMap((each) =>
      each.type === "conflict" ? [{ field: each.field.slice(1), manager: each.manager }] : [],
    );
    const live = conflicts.length > 0 && (await cluster.reader.get(kind, manifest.metadata, { verbatim: true }));
    if (!live) throw error;

    // A field that the set still owns has not been changed by anyone. The other manager, such as the tool from which
    // the object was adopted, only wrote the same value.
    const stillOurs = new Set(pathsIn(appliedFields(live, owner.fieldManager)).map(fieldName));
    const taken = conflicts.filter(({ field, manager }) => !stillOurs.has(field) && manager !== owner.fieldManager);
    const ignored = taken.filter(({ field }) => isListed(field, ignoreFields));
    const contested = taken.filter((each) => !ignored.includes(each));
    const controlled = forced ? [] : contested.filter(({ manager }) => !isEditor(manager));
    if (controlled.length > 0 && !options.unchanged)
      throw new ApplyError(describeConflict(controlled), { cause: error });

    const left = new Set([...ignored, ...controlled].map(({ field }) => field));
    const paths = (live.managedFields ?? [])
      .flatMap(({ fieldsV1 = {} }) => pathsIn(fieldsV1 as FieldSet))
      .filter((path) => left.has(fieldName(path)));
    if (new Set(paths.map(fieldName)).size < left.size) throw error;
    const applied = await send(withoutFields(manifest, paths), true);
    const reverted = contested.filter(({ field }) => !left.has(field));
    if (reverted.length > 0 && stillOurs.size > 0) options.onRevert?.(reverted);
    return applied;
  }
}

function placed(manifest: Manifest, { namespaced }: ApiKind, namespace: string | undefined): Manifest {
  return {
    ...withEncodedData(manifest),
    metadata: { ...manifest.metadata, namespace: namespaced ? namespace : undefined },
  };
}

/** `spec.replicas was changed by kube-controller-manager`. */
export function describeEdits(edits: readonly FieldEdit[]): string {
  return Array.from(
    groupBy(edits, ({ manager }) => (manager === undefined ? "removed" : `changed by ${manager}`)),
    ([how, group]) => `${listed(group.map(({ field }) => field))} ${group.length > 1 ? "were" : "was"} ${how}`,
  ).join("; ");
}

export function describeConflict(edits: readonly FieldEdit[]): string {
  const fields = JSON.stringify([...new Set(edits.map(({ field }) => field))].slice(0, 3));
  return (
    `${describeEdits(edits)}, which conflicts with the manifest. To leave that alone, drop it from the manifest or ` +
    `give the set ignoreFields: ${fields}. To take it back, annotate the object pulumi.com/patchForce: "true".`
  );
}

function explainImmutable(error: unknown): never {
  const fields = isFailure(error, "rejected") ? error.fields.filter(({ type }) => type === "immutable") : [];
  if (fields.length === 0) throw error;
  const message = `${listed(fields.map(({ field }) => field))} is immutable, so the object cannot be changed in place.`;
  throw new ImmutableError(message, { cause: error });
}

/** Why the set may not delete the object and create it again, if it may not. */
export function whyNotReplace({ ref, manifest }: DeclaredObject, mayDelete: boolean): string | undefined {
  if (NEVER_REPLACED.includes(kindKey(ref)))
    return `A ${ref.kind} is never replaced, since that could delete data. Undo the change, or declare one with a new name.`;
  if (manifest.metadata.annotations?.[REPLACE] !== "true")
    return `Give it a new name, or annotate it ${REPLACE}: "true" to have it deleted and created again.`;
  return mayDelete
    ? undefined
    : "This set is protected, or leaves its objects instead of deleting them, so it cannot replace one.";
}

/** Throws unless the server would create the object, so that a faulty manifest never costs the old one. */
export async function assertCreatable(
  cluster: Cluster,
  kind: ApiKind,
  object: DeclaredObject,
  owner: Owner,
): Promise<void> {
  const { manifest, ref, sensitive } = object;
  const options = { fieldManager: owner.fieldManager, force: false, dryRun: "create", sensitive } as const;
  // The old object still has its name, its ports and addresses, and its share of the quota.
  const isInOwnWay = ({ failure, message }: ClusterError): boolean =>
    failure === "conflict" || /already allocated|exceeded quota/.test(message);
  await cluster.writer
    .apply(kind, withMark(placed(manifest, kind, ref.namespace), owner), options)
    .catch((error: unknown) => {
      if (!isFailure(error, "conflict", "rejected", "denied") || !isInOwnWay(error)) throw error;
    });
}
