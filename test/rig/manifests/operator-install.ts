import type { Json, KubeObject } from "../api";
import { accountWithRights, crd, pluralOf, READ, rule, secret, WRITE, type KindOptions } from "./basics";
import { deployment } from "./workloads";

export interface OperatorInstallOptions {
  name: string;
  namespace?: string;
  group?: string;
  kinds?: KindOptions[];
  alsoFinalizes?: { apiVersion: string; kind: string; labels: Record<string, string> }[];
  rules?: Json[];
  children?: (parent: KubeObject) => KubeObject[];
  createsToFinalize?: boolean;
  needsSecret?: boolean;
  podless?: boolean;
}

export function operatorNames({ name, group = `${name}.example.com`, kinds }: OperatorInstallOptions) {
  return { group, kinds: kinds ?? [{ kind: "Widget" }], credentials: `${name}-credentials` };
}

export function operatorInstall(options: OperatorInstallOptions): KubeObject[] {
  const { name, namespace = "default", alsoFinalizes = [], rules = [], needsSecret } = options;
  const { group, kinds, credentials } = operatorNames(options);
  const crds = kinds.map((kind) => crd({ group, ...kind }));
  if (options.podless) return crds;

  const ownRules = kinds
    .map(pluralOf)
    .flatMap((plural) => [
      rule(group, plural, WRITE),
      rule(group, [`${plural}/status`, `${plural}/finalizers`], ["update", "patch"]),
    ]);
  const otherRules = alsoFinalizes.map((other) =>
    rule(other.apiVersion.split("/").at(-2) ?? "", pluralOf(other), [...READ, "update", "patch"]),
  );
  const makesObjects = options.children || options.createsToFinalize;
  return [
    ...crds,
    ...accountWithRights(name, namespace, [
      ...ownRules,
      ...otherRules,
      rule("", "events", ["create", "patch"]),
      ...(makesObjects ? [rule("", ["configmaps", "services"], WRITE)] : []),
      ...rules,
    ]),
    ...(needsSecret ? [secret({ name: credentials, namespace, data: { key: "not-a-real-key" } })] : []),
    deployment({
      name,
      namespace,
      account: name,
      volumes: needsSecret ? [{ name: "credentials", secret: { secretName: credentials } }] : undefined,
    }),
  ];
}
