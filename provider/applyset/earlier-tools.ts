import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../cluster/cluster";
import { retryOnConflict } from "../cluster/polling";
import { nameOf, type ApiKind, type LiveObject } from "../objects/object";
import type { FieldSet } from "../objects/stored";
import { isHelmManager } from "../relations/gitops/helm";
import { appliedFields, fieldsBeyond, isEditor } from "./managed-fields";
import { ApplyError } from "./session";

/** pulumi-kubernetes adds a random suffix to its field manager, and older releases used the name of their executable. */
export function isPulumiManager(manager: string): boolean {
  return /^pulumi-(resource-)?kubernetes/.test(manager);
}

/**
 * Takes the fields that the set has applied out of the record of the tool that deployed the object before. No value
 * changes. While that tool shares a field, dropping the field from the manifest would leave it in the object.
 */
export async function endSharedOwnership(
  { reader, writer }: Cluster,
  kind: ApiKind,
  applied: LiveObject,
  fieldManager: string,
): Promise<void> {
  const readAgain = (): Promise<LiveObject | undefined> => reader.get(kind, applied, { verbatim: true });
  const result = await retryOnConflict(applied, readAgain, (live) => {
    const ours = appliedFields(live, fieldManager);
    const managedFields = (live.managedFields ?? []).flatMap((entry) => {
      const { manager = "", subresource, fieldsV1 = {} } = entry;
      if (subresource || !(isEditor(manager) || isPulumiManager(manager) || isHelmManager(manager))) return entry;
      const theirs = fieldsBeyond(fieldsV1 as FieldSet, ours);
      return theirs ? { ...entry, fieldsV1: theirs } : [];
    });
    if (isDeepStrictEqual(managedFields, live.managedFields)) return "accepted";
    return writer.relabel(kind, live, { managedFields }, fieldManager);
  });
  if (result === "conflict") throw new ApplyError(`${nameOf(applied)} changes too often to be adopted. Try again.`);
}
