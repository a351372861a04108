import { setTimeout as sleep } from "node:timers/promises";
import type { Reader } from "../../cluster/cluster";
import { DEPENDS_ON } from "../../objects/depends-on";
import { InputError } from "../../objects/input-error";
import type { Manifest } from "../../objects/manifest";
import { isTerminating, kindKey, nameOf, refKey, type LiveObject } from "../../objects/object";
import type { Member } from "./apply-order";
import type { Entries } from "./inventory";
import { definedKind, KindTable } from "./kind-table";
import { belongsToStack, describeOwner, hasOwnerLabel, PART_OF } from "./owner";
import { declaredRef, isDefinition, namespaceRef } from "./refs";
import { abridge } from "./session";
import { idsOf, type SetRecord } from "./set-record";

/** Discovery trails a definition that another resource has only just created. */
const DISCOVERY_PAUSES_MS = [250, 750, 2000];

/** Gives each manifest its place in this cluster. Throws an InputError for unknown kinds and duplicates. */
export async function resolveMembers(
  reader: Reader,
  manifests: readonly Manifest[],
  defaultNamespace: string,
): Promise<{ members: Member[]; kinds: KindTable }> {
  const declared = manifests.map((manifest) => ({ manifest, ref: declaredRef(manifest, defaultNamespace) }));
  const promised = declared.filter(({ ref }) => isDefinition(ref)).map(({ manifest }) => definedKind(manifest));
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

  let kinds = new KindTable(await reader.discover(), promised);
  for (const pause of DISCOVERY_PAUSES_MS) {
    if (mustExist.every(({ ref }) => kinds.served(ref))) break;
    await sleep(pause);
    kinds = new KindTable(await reader.discover(), promised);
  }

  const problems = new Set<string>();
  for (const { ref } of mustExist.filter(({ ref }) => !kinds.served(ref))) {
    const unknown = `The cluster serves no kind ${kindKey(ref)}, and this set does not define it. Check its spelling, or add a dependsOn on what installs it.`;
    const gap = kinds.gap(ref);
    problems.add(gap ? `Cannot apply ${kindKey(ref)} objects: ${gap.reason}` : unknown);
  }
  const members = new Map<string, Member>();
  for (const { manifest, ref: assumed } of declared) {
    const ref = kinds.scoped(assumed);
    const key = refKey(ref);
    if (members.has(key)) problems.add(`${nameOf(ref)} is declared twice.`);
    members.set(key, { key, ref, manifest });
  }
  if (problems.size > 0) throw new InputError(abridge([...problems]));
  return { members: [...members.values()], kinds };
}

/** Returns a check that throws an InputError naming the owners of the objects that the set may not take. */
export function ownershipCheck(
  record: SetRecord,
  members: readonly Member[],
  known: Entries,
): (objects: Iterable<LiveObject>) => void {
  const ids = idsOf(record);
  const keys = new Set(members.map(({ key }) => key));
  const mayTake = (object: LiveObject): boolean => {
    if (isTerminating(object)) return true;
    if (hasOwnerLabel(object))
      return ids.includes(object.labels[PART_OF] ?? "") || belongsToStack(object, record.stack);
    // Kubernetes makes this account in every namespace, the set's own included.
    const isDefaultAccount = kindKey(object) === "ServiceAccount" && object.name === "default";
    return (
      (isDefaultAccount && keys.has(refKey(namespaceRef(object.namespace ?? "")))) ||
      known[refKey(object)] === object.uid
    );
  };
  return (objects) => {
    const taken = [...objects].filter((object) => !mayTake(object));
    if (taken.length === 0) return;
    throw new InputError([
      ...abridge(taken.map((object) => `${nameOf(object)} ${describeOwner(object)}.`).sort()),
      "Set adopt: true to take over what exists, which this set will then delete with the rest.",
    ]);
  };
}
