// Objects that pass between a set or namespace and another resource of the same stack.
import { isPulumiManager } from "../../applyset/earlier-tools";
import type { StackMembership } from "../../applyset/owner";
import { idsOf } from "../../applyset/set-record";
import { helmReleaseOf } from "../../contract/request";
import { InputError } from "../../objects/input-error";
import { nameOf, refKey, type LiveObject } from "../../objects/object";
import type { Owner, SetRecord, State } from "../../objects/stored";
import { capped, listed } from "../../objects/text";
import { skipCommand } from "../../policy/rerun";
import type { StackResource } from "../../stack/export-format";
import { readOwnStack } from "../../stack/own-stack";
import { nameInUrn } from "../../stack/urn";
import type { CallContext } from "../lifecycle";

const RETAIN =
  "Keep the old resources in the program with retainOnDelete: true, run `pulumi up`, and only then swap them. A " +
  "ConfigGroup, ConfigFile or Chart needs that option on each of its objects, through `transforms`: see docs/adopting.md.";

/**
 * Refuses to adopt an object that another resource of the stack would delete. Pulumi deletes a removed resource at the
 * end of the update, by the options in its state, and that delete knows nothing of the object's new owner.
 */
export async function assertRetained(objects: readonly LiveObject[], stack: string, call: CallContext): Promise<void> {
  const owners = await providerResourcesOf(objects, stack, call).catch((error: Error) => {
    if (call.overrides.skip) return new Map<LiveObject, StackResource>();
    throw unreadState(objects, "would delete", error, "adopt them unchecked, and risk that deletion", call);
  });
  const lines = [...owners]
    .filter(([, old]) => !old.retainOnDelete)
    .map(
      ([object, old]) =>
        `${nameOf(object)} is not adopted: Pulumi would delete it together with its old resource, ${old.type} "${nameInUrn(old.urn)}".`,
    );
  if (lines.length > 0) throw new InputError([...capped(lines.sort()), RETAIN]);
}

/** Those of a component's objects that a resource of Pulumi's Kubernetes provider has taken over. */
export async function takenOver(objects: readonly LiveObject[], own: State, call: CallContext): Promise<LiveObject[]> {
  const written = objects.filter(({ managers }) => managers.some(isPulumiManager));
  const owners = await providerResourcesOf(written, own, call).catch((error: Error) => {
    throw unreadState(
      written,
      "has taken over",
      error,
      "leave them in the cluster, where they may go on billing",
      call,
    );
  });
  return [...owners.keys()];
}

/** The state is read only if an object has another component's id, as after a rename or a move, and then only once. */
export function membershipIn(stack: string, call: CallContext): StackMembership {
  let ids: Promise<Set<string>> | undefined;
  const read = async (): Promise<Set<string>> => {
    const { components } = await readOwnStack(call, stack).catch((cause: Error) => {
      const problem = `The stack's state cannot be read, so it is unknown whether objects that exist are this stack's: ${cause.message}`;
      throw new InputError([problem, "If they are, take them with adopt: true."], { cause });
    });
    const idsIn = ({ set, owner }: { set?: SetRecord; owner?: Owner }): string[] =>
      set?.formerNamespaces ? idsOf(set) : owner ? [owner.id] : [];
    return new Set(components.flatMap(({ outputs }) => idsIn(outputs)));
  };
  return async (id) => (await (ids ??= read())).has(id);
}

async function providerResourcesOf(
  objects: readonly LiveObject[],
  own: State | string,
  call: CallContext,
): Promise<Map<LiveObject, StackResource>> {
  const entries = objects.length === 0 ? [] : (await readOwnStack(call, own)).objects;
  // The state has no UID for a Release's objects, nor for one whose metadata is a secret.
  const resources = new Map(
    entries.filter(({ isComponents }) => !isComponents).map(({ ref, resource }) => [ref.uid ?? refKey(ref), resource]),
  );
  return new Map(
    objects.flatMap((object) => {
      // A Release's state gives its cluster-scoped objects the release's namespace.
      const namespace = object.namespace ?? helmReleaseOf(object)?.namespace;
      const keys = [object.uid, refKey(object), refKey({ ...object, namespace })];
      const resource = keys.map((key) => resources.get(key)).find(Boolean);
      return resource ? [[object, resource] as const] : [];
    }),
  );
}

function unreadState(
  objects: readonly LiveObject[],
  verb: string,
  cause: Error,
  skipping: string,
  call: CallContext,
): InputError {
  const question = `whether another resource ${verb} ${listed(objects.map(nameOf))}`;
  const problem = `The stack's state cannot be read, so it is unknown ${question}: ${cause.message}`;
  const advice = `Run the command again once it can be read. Or, to ${skipping}: ${skipCommand(call)}`;
  return new InputError([problem, advice], { cause });
}
