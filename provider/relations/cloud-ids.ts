import { isCustom } from "../objects/kinds";
import type { LiveObject } from "../objects/object";
import { referencesOf } from "./references";

/** The forms of AWS, Google Cloud, Azure, Oracle Cloud and IBM Cloud. */
const CLOUD_ID = new RegExp(
  [
    "^arn:[a-z-]+:",
    "^(https:)?//[a-z.-]+\\.googleapis\\.com/.*projects/",
    "^projects/[^/]+/[a-zA-Z]+/",
    "^/subscriptions/[^/]+/",
    "^ocid1\\.",
    "^crn:v1:",
  ].join("|"),
);

/** A field with such a name holds the object's own id. Other ids may be those of a role or a network that it uses. */
const OWN_ID_FIELD = /^(arn|id|selfLink|externalRef)$/i;

/** The id that a cloud gave to what the custom resource stands for, if the resource shows one. */
export function cloudIdOf(object: LiveObject): string | undefined {
  if (!isCustom(object)) return undefined;
  const machine = (object.body as { spec?: { providerID?: unknown } } | undefined)?.spec?.providerID;
  if (typeof machine === "string") return machine;
  const ids = referencesOf(object, "status").filter(({ name }) => CLOUD_ID.test(name));
  return (ids.find(({ field }) => OWN_ID_FIELD.test(field)) ?? ids[0])?.name;
}
