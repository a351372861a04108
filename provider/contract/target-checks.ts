// How the things that a guard can name are spelled. The components and the command accept the same.

type Check = (text: string) => string | undefined;

function like(shape: RegExp, meaning: string): Check {
  return (text) => (shape.test(text) ? undefined : `must be ${meaning}`);
}

function pattern(shape: RegExp, example: string): Check {
  const check = like(shape, `a name such as ${example}, or a prefix with a trailing "*"`);
  return (text) =>
    text === "*" ? 'must not be a bare "*", which would select what every other controller serves' : check(text);
}

/** Each says what is wrong with a name, in words that read after "It". */
export const NAME_PROBLEMS: Readonly<Record<"driver" | "group" | "crd" | "finalizer" | "class", Check>> = {
  driver: like(/^[a-z0-9]([-\w.]*[a-z0-9])?$/i, "a CSI driver's name, such as ebs.csi.aws.com"),
  group: pattern(/^[a-z0-9][-a-z0-9.]*\*?$/, "cert-manager.io"),
  crd: pattern(/^[a-z0-9][-a-z0-9]*(\*|\.[-a-z0-9.]*\*|\.[-a-z0-9.]+)$/, "certificates.cert-manager.io"),
  finalizer: pattern(/^[^\s*]+\*?$/, "example.com/cleanup"),
  class: like(/^[^\s*]+$/, "a class's exact name"),
};

/** The kinds by which a controller can be addressed, with their short names. */
export const CONTROLLER_KINDS = { Deployment: "deploy", DaemonSet: "ds", StatefulSet: "sts" } as const;

/** Accepts what kubectl does: any case, the plural, the short name, and the group. */
export function controllerKindOf(text: string): string | undefined {
  const name = text.toLowerCase().replace(/\.apps$/, "");
  const spellings = (kind: string, short: string): string[] => [kind.toLowerCase(), `${kind.toLowerCase()}s`, short];
  return Object.entries(CONTROLLER_KINDS).find(([kind, short]) => spellings(kind, short).includes(name))?.[0];
}
