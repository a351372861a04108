import { isPulumiManager } from "../../applyset/earlier-tools";
import { abridge } from "../../applyset/session";
import { InputError } from "../../objects/input-error";
import { nameOf, refKey, type LiveObject } from "../../objects/object";
import type { CallContext } from "../lifecycle";
import { nameInUrn } from "../../stack/urn";
import type { StackResource } from "../../stack/export-format";
import { readOwnStack } from "../../stack/own-stack";

const RETAIN =
  "Keep the old resources in the program with retainOnDelete: true, run `pulumi up`, and only then swap them. A " +
  "ConfigGroup, ConfigFile or Chart needs that option on each of its objects, through `transforms`: see docs/adopting.md.";

/**
 * Refuses to adopt an object that another resource of the stack would delete. Pulumi deletes a removed resource at the
 * end of the update, by the options in its state, and that delete knows nothing of the object's new owner.
 */
export async function assertRetained(objects: readonly LiveObject[], stack: string, call: CallContext): Promise<void> {
  if (objects.length === 0) return;
  const state = await readOwnStack(call, stack).catch(() => undefined);
  if (!state) {
    const suspects = objects.filter(({ managers }) => managers.some(isPulumiManager));
    const heading =
      "`pulumi stack export` failed, so it is unknown whether Pulumi will delete these with their old resources:";
    if (suspects.length > 0) call.log.warn([heading, ...abridge(suspects.map(nameOf)), RETAIN].join("\n"));
    return;
  }
  const held = state.objects.filter(({ resource, isComponents }) => !isComponents && !resource.retainOnDelete);
  const byUid = new Map(held.map(({ ref, resource }) => [ref.uid, resource]));
  const byName = new Map(held.filter(({ ref }) => !ref.uid).map(({ ref, resource }) => [refKey(ref), resource]));
  // The state has no UID for a Release's objects, nor for one whose metadata is a secret.
  const namesakeOf = (object: LiveObject): StackResource | undefined => {
    // A Release's state gives its cluster-scoped objects the release's namespace.
    const namespace = object.namespace ?? object.annotations["meta.helm.sh/release-namespace"];
    return byName.get(refKey(object)) ?? byName.get(refKey({ ...object, namespace }));
  };
  const lines = objects.flatMap((object) => {
    const old = byUid.get(object.uid) ?? namesakeOf(object);
    if (!old) return [];
    return `${nameOf(object)} is not adopted: Pulumi would delete it together with its old resource, ${old.type} "${nameInUrn(old.urn)}".`;
  });
  if (lines.length > 0) throw new InputError([...abridge(lines.sort()), RETAIN]);
}
