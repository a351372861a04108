import { NAMESPACE_NAME } from "../objects/object";
import { isMapping, type Locate, type Mapping } from "./plain-data";

/** These fields become parts of a URL, so they may hold nothing that would change its path. */
const API_VERSION = /^(?:[a-z\d][a-z\d.-]*\/)?[a-z][a-z\d-]*$/;
const KIND = /^[a-z][a-z\d-]*$/i;
const NAME = /^(?!\.\.?$|\s)[^/%\p{Cc}\p{Cs}]+(?<!\s)$/u;
const NAME_RULE = 'cannot be "." or "..", start or end with a space, or contain "/", "%" or a control character';

/** The reasons why `object` is not a valid manifest. It is a copy of `source`, whose lines `locate` knows. */
export function shapeProblems(object: Mapping, source: Mapping, locate: Locate): string[] {
  const problems: string[] = [];
  const check = (field: string, value: unknown, pattern: RegExp, rule: string): void => {
    if (typeof value === "string" && pattern.test(value)) return;
    const [key, nestedKey] = field.split(".");
    const place = nestedKey ? locate(source.metadata, nestedKey) : locate(source, key);
    if (isBlank(value)) problems.push(`${locate(source)}: ${field} is missing.`);
    else problems.push(`${place}: ${field} ${typeof value === "string" ? rule : "must be a string. Quote it"}.`);
  };

  check("apiVersion", object.apiVersion, API_VERSION, "must look like v1 or apps/v1");
  check("kind", object.kind, KIND, "must be ASCII letters, digits and dashes only, like ConfigMap");
  const metadata = isMapping(object.metadata) ? object.metadata : {};
  if (isBlank(metadata.name) && metadata.generateName) {
    const place = locate(source.metadata, "generateName");
    problems.push(`${place}: an object with only a generateName cannot be found again. Give it a metadata.name.`);
  } else if (isBlank(metadata.name) && Array.isArray(object.items)) {
    problems.push(`${locate(source, "kind")}: this has items and no metadata.name. A list's kind must end in "List".`);
  } else {
    check("metadata.name", metadata.name, NAME, NAME_RULE);
  }
  if (!isBlank(metadata.namespace)) {
    check(
      "metadata.namespace",
      metadata.namespace,
      NAMESPACE_NAME,
      "must be up to 63 lowercase letters, digits and dashes",
    );
  }

  for (const field of ["labels", "annotations"]) {
    const entries = metadata[field] ?? {};
    if (!isMapping(entries)) {
      problems.push(`${locate(source.metadata, field)}: metadata.${field} must be a mapping of keys to strings.`);
      continue;
    }
    for (const [key, value] of Object.entries(entries)) {
      if (typeof value === "string") continue;
      const place = locate((source.metadata as Mapping)[field], key);
      problems.push(`${place}: a value in metadata.${field} must be a string. Quote it.`);
    }
  }
  return problems;
}

function isBlank(value: unknown): boolean {
  return value == null || value === "";
}
