import { isCustom } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { CLOUD_ID, OWN_ID_FIELD } from "../profiles/cloud-ids";
import { referencesOf } from "./references";

/** The id that a cloud gave to what the custom resource stands for, if the resource shows one. */
export function cloudIdOf(object: LiveObject): string | undefined {
  if (!isCustom(object)) return undefined;
  const machine = (object.body as { spec?: { providerID?: unknown } } | undefined)?.spec?.providerID;
  if (typeof machine === "string") return machine;
  const ids = referencesOf(object, "status").filter(({ name }) => CLOUD_ID.test(name));
  return (ids.find(({ field }) => OWN_ID_FIELD.test(field)) ?? ids[0])?.name;
}
