// The line that gives a cluster its guard, in the language of the project in the current folder.
import { load } from "js-yaml";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { indented } from "../report/words";
import type { StackCluster } from "../stack/find-clusters";
import { isDefaultProvider, nameInUrn, ROOT_TYPE } from "../stack/urn";

/** `name` is a quoted string. The program's own variables are not known, so they are `cluster` and `provider`. */
type Spelling = (name: string, hasProvider: boolean) => string[];

const SPELLINGS: Readonly<Record<string, Spelling>> = {
  nodejs: (name, hasProvider) => [
    `new teardown.ClusterGuard(${name}, { cluster }${hasProvider ? ", { provider }" : ""});`,
  ],
  python: (name, hasProvider) => [
    `teardown.ClusterGuard(${name}, cluster=cluster, opts=pulumi.ResourceOptions(${hasProvider ? "providers=[provider], " : ""}depends_on=add_ons))`,
  ],
  go: (name, hasProvider) => [
    `teardown.NewClusterGuard(ctx, ${name}, &teardown.ClusterGuardArgs{Cluster: pulumi.Any(cluster)}, ${hasProvider ? "pulumi.Providers(provider), " : ""}pulumi.DependsOn(addOns))`,
  ],
  dotnet: (name, hasProvider) => [
    `new ClusterGuard(${name}, new() { Cluster = cluster }, new() { ${hasProvider ? "Providers = { provider }, " : ""}DependsOn = addOns });`,
  ],
  java: (name, hasProvider) => [
    `new ClusterGuard(${name}, ClusterGuardArgs.builder().cluster(cluster).build(), ComponentResourceOptions.builder()${hasProvider ? ".providers(provider)" : ""}.dependsOn(addOns).build());`,
  ],
  yaml: (_, hasProvider) => [
    "guard:",
    "  type: kubernetes-teardown:ClusterGuard",
    '  properties: { cluster: "${cluster}" }',
    `  options: { ${hasProvider ? 'providers: ["${provider}"], ' : ""}dependsOn: ["\${addOn}"] }`,
  ],
};

/** What to add to the program, and the sentences that explain it. */
export function guardAdvice(
  { made, routes }: StackCluster,
  runtime: string = runtimeIn(process.cwd()),
): { code: string; lines: string[] } {
  const cluster = nameInUrn(made?.resource.urn ?? "");
  const provider = routes.find(
    ({ resource }) => resource?.type.startsWith("pulumi:providers:") && !isDefaultProvider(resource.urn),
  );
  const language = Object.hasOwn(SPELLINGS, runtime) ? runtime : "nodejs";
  const code = SPELLINGS[language]!(JSON.stringify(cluster), provider !== undefined);
  const meanings = [
    `cluster is the resource ${cluster}`,
    ...(provider ? [`provider is its Kubernetes ${provider.label}`] : []),
  ];
  const hasConnection =
    provider !== undefined ||
    routes.some(
      ({ resource }) =>
        resource !== undefined && resource.type !== ROOT_TYPE && !resource.type.startsWith("pulumi:providers:"),
    );
  const lines = [
    "To have every destroy drain it, add this at the end of the program, and run `pulumi up`:",
    ...indented(code),
    `Here ${meanings.join(", and ")}.${hasConnection ? "" : " Give it the argument kubeconfig or context too."}`,
    ...(language === "nodejs"
      ? []
      : [
          "It must depend on the cluster's node groups and add-ons. In case a first update fails, declare a " +
            "ClusterGuardBackstop too, without those dependencies. See docs/languages.md in the repository.",
        ]),
  ];
  return { code: code.join("\n"), lines };
}

/** Pulumi takes the nearest project file in this folder or above it. */
function runtimeIn(folder: string): string {
  const file = ["Pulumi.yaml", "Pulumi.yml"].map((name) => join(folder, name)).find((path) => existsSync(path));
  if (file === undefined) return dirname(folder) === folder ? "nodejs" : runtimeIn(dirname(folder));
  try {
    const { runtime } = load(readFileSync(file, "utf8")) as { runtime: string | { name: string } };
    return typeof runtime === "string" ? runtime : runtime.name;
  } catch {
    return "nodejs";
  }
}
