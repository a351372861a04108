import { distance } from "fastest-levenshtein";
import { resourceName, type ApiKind } from "../objects/object";

/**
 * The kinds that a name on a command line can mean, with kubectl's choice first: full names before short ones, then the
 * server's order. It reads `deploy`, `Deployment`, `deployments.apps` and `deployments.v1.apps`, in any letter case.
 */
export function kindsNamed(kinds: readonly ApiKind[], text: string): ApiKind[] {
  const [name = "", ...parts] = text.toLowerCase().split(".");
  const named = [
    ...kinds.filter((kind) => fullNames(kind).includes(name)),
    ...kinds.filter((kind) => kind.shortNames.includes(name) && !fullNames(kind).includes(name)),
  ];
  if (parts.length === 0) return named;
  const groups = groupsNamed(text);
  const exact = named.filter(({ group }) => groups.includes(group));
  return exact.length > 0 ? exact : named.filter(({ group }) => group.startsWith(`${parts.join(".")}.`));
}

/** The groups that a name such as `widgets.v1.example.com` can be in. An object is the same at every version. */
export function groupsNamed(text: string): string[] {
  const [, ...parts] = text.toLowerCase().split(".");
  if (parts.length === 0) return [];
  const hasVersion = /^v\d+((alpha|beta)\d+)?$/.test(parts[0] ?? "");
  return hasVersion ? [parts.join("."), parts.slice(1).join(".")] : [parts.join(".")];
}

/** The served kinds that a misspelled name is nearest to, if any is near. */
export function similarKinds(kinds: readonly ApiKind[], text: string): string[] {
  const typed = text.toLowerCase();
  const scored = kinds.map((kind) => {
    const names = [...fullNames(kind), ...kind.shortNames];
    const spellings = [...names, ...names.map((name) => `${name}.${kind.group}`)];
    return { kind, edits: Math.min(...spellings.map((spelling) => distance(typed, spelling))) };
  });
  const fewest = Math.min(typed.length < 5 ? 1 : 2, ...scored.map(({ edits }) => edits));
  return scored.flatMap(({ kind, edits }) => (edits === fewest ? resourceName(kind) : [])).slice(0, 3);
}

function fullNames({ plural, singular, kind }: ApiKind): string[] {
  return [plural, singular, kind.toLowerCase()].filter((name) => name !== "");
}
