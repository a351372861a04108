import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../cluster/cluster";
import { nameOf, type ApiKind, type LiveObject } from "../objects/object";
import type { FieldSet } from "../objects/stored";
import { appliedFields, fieldsBeyond, isEditor } from "./managed-fields";
import { ApplyError } from "./session";

const MAX_ATTEMPTS = 8;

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
  let live: LiveObject | undefined = applied;
  for (let attempt = 0; live?.uid === applied.uid; attempt++) {
    const ours = appliedFields(live, fieldManager);
    const managedFields = (live.managedFields ?? []).flatMap((entry) => {
      const { manager = "", subresource, fieldsV1 = {} } = entry;
      if (subresource || !(isEditor(manager) || isPulumiManager(manager) || manager === "helm")) return entry;
      const theirs = fieldsBeyond(fieldsV1 as FieldSet, ours);
      return theirs ? { ...entry, fieldsV1: theirs } : [];
    });
    if (isDeepStrictEqual(managedFields, live.managedFields)) return;
    if (attempt === MAX_ATTEMPTS) throw new ApplyError(`${nameOf(live)} changes too often to be adopted. Try again.`);
    if ((await writer.relabel(kind, live, { managedFields }, fieldManager)) !== "conflict") return;
    live = await reader.get(kind, applied, { verbatim: true });
  }
}
