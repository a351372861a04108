// The only code that takes a Pulumi URN apart. A URN is `urn:pulumi:STACK::PROJECT::PARENT_TYPE$TYPE::NAME`.

/** The type of the stack's own resource. */
export const ROOT_TYPE = "pulumi:pulumi:Stack";

export interface Urn {
  stack: string;
  project: string;
  /** The types of the resource's ancestors and then its own. The stack's own resource is not listed as an ancestor. */
  types: string[];
  type: string;
  /** The name that the program gave the resource. */
  name: string;
}

/** The parts that the text lacks are empty. */
export function parseUrn(urn: string): Urn {
  const [prefix = "", project = ""] = urn.split("::", 2);
  return { stack: prefix.replace(/^urn:pulumi:/, ""), project, ...parseKey(keyOf(urn)) };
}

/** The URN without its stack and project, which `pulumi stack rename` changes. */
export function keyOf(urn: string): string {
  return urn.split("::").slice(2).join("::");
}

/** Takes apart what `keyOf` returns. */
export function parseKey(key: string): Pick<Urn, "types" | "type" | "name"> {
  const [chain = "", ...name] = key.split("::");
  const types = chain.split("$");
  return { types, type: types.at(-1) ?? "", name: name.join("::") };
}

export function nameInUrn(urn: string): string {
  return parseUrn(urn).name;
}

export function childUrn(parent: string, type: string, name: string): string {
  const { stack, project, types } = parseUrn(parent);
  const ancestors = types.filter((each) => each !== ROOT_TYPE);
  return `urn:pulumi:${stack}::${project}::${[...ancestors, type].join("$")}::${name}`;
}

/** A resource refers to its provider as `URN::ID`. */
export function providerUrnIn(reference: string): string {
  return reference.slice(0, reference.lastIndexOf("::"));
}

/** Whether Pulumi made this provider itself, from the stack's configuration. */
export function isDefaultProvider(urn: string): boolean {
  return /^default(_\d[^:]*)?$/.test(nameInUrn(urn));
}
