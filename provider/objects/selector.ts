import type { SelectorBody } from "./bodies";

type Labels = Readonly<Record<string, string>>;
type Requirement = NonNullable<SelectorBody["matchExpressions"]>[number];

const WORD = "[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?";
const KEY = `((?:[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?/)?${WORD})`;
const PRESENCE = new RegExp(`^(!?)\\s*${KEY}$`);
const EQUALITY = new RegExp(`^${KEY}\\s*(==?|!=)\\s*(${WORD})?$`);
const MEMBERSHIP = new RegExp(`^${KEY}\\s+(in|notin)\\s*\\(\\s*(${WORD}(?:\\s*,\\s*${WORD})*)\\s*\\)$`);

/** Reads kubectl's selector syntax. Undefined if it is malformed or empty: a typo must not select everything. */
export function parseSelector(text: string): SelectorBody | undefined {
  const matchExpressions = text.split(/,(?![^(]*\))/).map((term) => parseRequirement(term.trim()));
  return matchExpressions.every((term) => term !== undefined) ? { matchExpressions } : undefined;
}

function parseRequirement(term: string): Requirement | undefined {
  const presence = PRESENCE.exec(term);
  if (presence) return { key: presence[2] ?? "", operator: presence[1] ? "DoesNotExist" : "Exists" };
  const [, key, operator, values = ""] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key === undefined) return undefined;
  return { key, operator: operator === "!=" || operator === "notin" ? "NotIn" : "In", values: values.split(/\s*,\s*/) };
}

export function matchesSelector({ matchLabels = {}, matchExpressions = [] }: SelectorBody, labels: Labels): boolean {
  const valueOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => valueOf(key) === value) &&
    matchExpressions.every(({ key = "", operator, values }) => {
      const value = valueOf(key);
      const found = value !== undefined && (values?.includes(value) ?? true);
      return operator === "In" || operator === "Exists" ? found : !found;
    })
  );
}
