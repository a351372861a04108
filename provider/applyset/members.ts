import type { Reader } from "../cluster/cluster";
import { DISCOVERY_LAG_MS, poll } from "../cluster/polling";
import { groupBy } from "../objects/collections";
import { DEPENDS_ON } from "../objects/depends-on";
import { InputError } from "../objects/input-error";
import type { Manifest } from "../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject, type ObjectRef } from "../objects/object";
import type { Entries, SetRecord } from "../objects/stored";
import { capped } from "../objects/text";
import type { DeclaredObject } from "./apply-order";
import { KindTable } from "../objects/kind-table";
import { belongsToStack, describeOwner, hasOwnerLabel, NAMESAKE, namesStack, type StackMembership } from "./owner";
import { declaredRef, kindDefinedBy, isDefinition, namespaceRef } from "./refs";
import { hiddenIn, secretKeysIn, withSecretsHidden, type SecretFields } from "./secrets";
import { idsOf } from "./set-record";

/** Gives each manifest its place in this cluster. Throws an InputError for unknown kinds and duplicates. */
export async function resolveMembers(
  reader: Reader,
  manifests: readonly Manifest[],
  defaultNamespace: string,
  secretFields: SecretFields,
): Promise<{ members: DeclaredObject[]; kinds: KindTable }> {
  const declared = manifests.map((manifest) => ({ manifest, ref: declaredRef(manifest, defaultNamespace) }));
  const promised = declared.filter(({ ref }) => isDefinition(ref)).map(({ manifest }) => kindDefinedBy(manifest));
  const promisedKinds = new Set(promised.map(kindKey));
  const aggregatedGroups = new Set(
    manifests
      .filter(({ kind }) => kind === "APIService")
      .map(({ spec }) => (spec as { group?: string } | undefined)?.group),
  );
  // With depends-on, the author says that something in the set installs the kind.
  const mustExist = declared.filter(
    ({ ref, manifest }) =>
      !promisedKinds.has(kindKey(ref)) &&
      !aggregatedGroups.has(ref.group) &&
      !manifest.metadata.annotations?.[DEPENDS_ON],
  );

  const kinds = await poll(
    async () => new KindTable(await reader.discover(), promised),
    (table) => mustExist.every(({ ref }) => table.served(ref)),
    { forMs: DISCOVERY_LAG_MS },
  );

  const problems = new Set<string>();
  for (const { ref } of mustExist.filter(({ ref }) => !kinds.served(ref))) {
    const unknown = `The cluster serves no kind ${kindKey(ref)}, and this set does not define it. Check its spelling, or add a dependsOn on what installs it.`;
    const listFailure = kinds.listFailure(ref);
    problems.add(listFailure ? `Cannot apply ${kindKey(ref)} objects: ${listFailure.reason}` : unknown);
  }
  const refs = declared.map(({ ref }) => ref);
  const found = [...problems, ...duplicatesAmong(refs, kinds)];
  if (found.length > 0) throw new InputError(capped(found));
  const members = declared.map(({ manifest, ref }) => declaredObject(manifest, kinds.scoped(ref), secretFields));
  return { members, kinds };
}

export function declaredObject(manifest: Manifest, ref: ObjectRef, secretFields: SecretFields): DeclaredObject {
  const hidden = withSecretsHidden(manifest, secretFields);
  return { key: refKey(ref), ref, manifest, sensitive: hiddenIn(hidden).length > 0, secretKeys: secretKeysIn(hidden) };
}

/** Finds the duplicates that show only once the kinds' scopes and the connection's namespace are known. */
export function duplicatesAmong(refs: readonly ObjectRef[], kinds: KindTable): string[] {
  const twins = [...groupBy(refs, (ref) => refKey(kinds.scoped(ref))).values()].filter(({ length }) => length > 1);
  return twins.map(([first]) => {
    const ref = kinds.scoped(first!);
    const why =
      ref.namespace === undefined
        ? "its kind is cluster-scoped, so metadata.namespace makes no difference"
        : "once with that namespace, and once with none";
    return `${nameOf(ref)} is declared twice: ${why}.`;
  });
}

/** Returns a check that throws an InputError naming the owners of the objects that the set may not take. */
export function ownershipCheck(
  record: SetRecord,
  members: readonly DeclaredObject[],
  known: Entries,
  isInStack: StackMembership,
): (objects: Iterable<LiveObject>) => Promise<void> {
  const ids = idsOf(record);
  const keys = new Set(members.map(({ key }) => key));
  const mayTake = async (object: LiveObject): Promise<boolean> => {
    if (isTerminating(object)) return true;
    if (hasOwnerLabel(object)) return belongsToStack(object, { stack: record.stack, ids }, isInStack);
    // Kubernetes makes this account in every namespace, the set's own included.
    const isDefaultAccount = kindKey(object) === "ServiceAccount" && object.name === "default";
    return (
      (isDefaultAccount && keys.has(refKey(namespaceRef(object.namespace ?? "")))) ||
      known[refKey(object)] === object.uid
    );
  };
  return async (objects) => {
    const taken: LiveObject[] = [];
    for (const object of objects) if (!(await mayTake(object))) taken.push(object);
    if (taken.length === 0) return;
    throw new InputError([
      ...capped(taken.map((object) => `${nameOf(object)} ${describeOwner(object)}.`).sort()),
      ...(taken.some((object) => namesStack(object, record.stack)) ? [NAMESAKE] : []),
      "Set adopt: true to take over what exists, which this set will then delete with the rest.",
    ]);
  };
}
