import type { z } from "zod";
import { InputError } from "../objects/input-error";
import { choices } from "../objects/text";

/** What Pulumi sends in place of a value that a preview cannot know. */
const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** Whether the value is unknown, or holds something that is. */
export function hasUnknown(value: unknown): boolean {
  return value === UNKNOWN || (typeof value === "object" && value !== null && Object.values(value).some(hasUnknown));
}

/** Every problem with the value, each naming its property. Unknown parts pass. No value is echoed. */
export function problemsOf(schema: z.ZodType, value: unknown): string[] {
  const issues = schema.safeParse(value, { error: describe }).error?.issues ?? [];
  return issues
    .filter((issue) => !isUnknownAt(value, issue.path))
    .map(({ path, message }) => (path.length === 0 ? message : `${propertyName(path)} ${message}`));
}

export function parseWith<T>(schema: z.ZodType<T>, value: unknown): T {
  const { success, data } = schema.safeParse(value);
  if (!success) throw new InputError(problemsOf(schema, value));
  return data;
}

function isUnknownAt(value: unknown, [key, ...rest]: readonly PropertyKey[]): boolean {
  if (value === UNKNOWN) return true;
  if (key === undefined || typeof value !== "object" || value === null) return false;
  return isUnknownAt((value as Record<PropertyKey, unknown>)[key], rest);
}

function propertyName(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index ? "." : ""}${String(key)}`))
    .join("");
}

const TYPE_NAMES: Record<string, string> = { array: "a list", object: "an object", boolean: "true or false" };

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined
        ? "is required"
        : `must be ${TYPE_NAMES[issue.expected] ?? `a ${issue.expected}`}`;
    case "invalid_value":
      return `must be ${choices(issue.values.map(String))}`;
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape).join(", ");
      const keys = issue.keys.map((key) => JSON.stringify(key)).join(", ");
      return `${issue.path?.length ? "has an unknown key" : "Unknown argument"} ${keys}. Valid ones: ${known}`;
    }
    default:
      return undefined;
  }
}
