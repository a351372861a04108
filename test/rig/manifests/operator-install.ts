import type { Json, KubeObject } from "../api";
import { accountWithRights, crd, pluralOf, READ, rule, secret, WRITE, type KindOptions } from "./basics";
import { deployment } from "./workloads";

export interface OperatorInstallOptions {
  name: string;
  namespace?: string;
  group?: string;
  kinds?: KindOptions[];
  /** Objects of other kinds that get the finalizer if they have these labels. */
  alsoFinalizes?: { apiVersion: string; kind: string; labels: Record<string, string> }[];
  /** More RBAC. Rights on children that are ConfigMaps, Services or its own kinds are built in. */
  rules?: Json[];
  /** What it makes for each object, in that object's namespace unless they name one. */
  children?: (parent: KubeObject) => KubeObject[];
  /** The operator must create a ConfigMap beside an object before it can finalize it. */
  createsToFinalize?: boolean;
  /** The install has a Secret, without which the operator cannot finalize. */
  needsSecret?: boolean;
  /** The operator runs outside the cluster, as an administrator. Its manifests are only the CRDs. */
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
