import { isCustom } from "../objects/kinds";
import type { LiveObject } from "../objects/object";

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

function* textsIn(value: unknown, field: string): Iterable<[field: string, text: string]> {
  if (typeof value === "string") yield [field, value];
  if (typeof value !== "object" || value === null || field === "conditions") return;
  for (const [key, inner] of Object.entries(value)) yield* textsIn(inner, key);
}

/** The id that a cloud gave to what the custom resource stands for, if the resource shows one. */
export function cloudIdOf(object: LiveObject): string | undefined {
  if (!isCustom(object)) return undefined;
  const { spec, status } = (object.body ?? {}) as { spec?: { providerID?: unknown }; status?: unknown };
  if (typeof spec?.providerID === "string") return spec.providerID;
  const ids = [...textsIn(status, "status")].filter(([, text]) => CLOUD_ID.test(text));
  return (ids.find(([field]) => OWN_ID_FIELD.test(field)) ?? ids[0])?.[1];
}
