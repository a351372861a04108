import * as pulumi from "@pulumi/pulumi";
import { internalsOf, isOutput, peek } from "./sdk/internals";

/** A connection, as a Kubernetes provider is configured with it. */
export interface Settings {
  kubeconfig?: pulumi.Input<string>;
  context?: pulumi.Input<string>;
  cluster?: pulumi.Input<string>;
  namespace?: pulumi.Input<string>;
  deleteUnreachable?: pulumi.Input<boolean>;
}

type Key = keyof Settings | "renderYamlToDirectory";

/** Where settings come from. */
export interface Source {
  /** For messages. */
  label: string;
  settings: Settings;
  /** What must outlive a resource that uses them. */
  providers: pulumi.Resource[];
  problem?: string;
}

export function kubernetesProviderOf(resource: pulumi.Resource): pulumi.ProviderResource | undefined {
  return resource.getProvider("kubernetes:core/v1:Namespace");
}

/** A `k8s.Provider` gives its inputs back as outputs, although its type does not declare them. */
export async function providerSource(provider: pulumi.Resource): Promise<Source> {
  const label = `provider ${internalsOf(provider).__name ?? "given by reference"}`;
  const outputs = provider as unknown as Record<string, unknown>;
  if (!isOutput(outputs.kubeconfig)) {
    return {
      label,
      settings: {},
      providers: [provider],
      problem: `kubeconfig cannot be read from the ${label}; pass it`,
    };
  }
  const read = async (key: Key): Promise<pulumi.Output<string> | undefined> => {
    const output = outputs[key];
    // A preview calls every unset output unknown. Only the raw value tells those from the truly unknown.
    const raw = isOutput(output) ? await peek(output).promise(true) : undefined;
    return !isOutput(output) || raw === undefined || raw === "" ? undefined : output.apply(asText);
  };
  const settings: Settings = {
    kubeconfig: await read("kubeconfig"),
    context: await read("context"),
    cluster: await read("cluster"),
    namespace: await read("namespace"),
    deleteUnreachable: (await read("deleteUnreachable"))?.apply((text) => text === "true"),
  };
  const problem = (await read("renderYamlToDirectory")) && hasNoCluster(label);
  return { label, settings, providers: [provider], problem };
}

/** The default provider's settings. */
export function stackSource(): Source {
  const read = (key: Key): string | undefined => pulumi.runtime.getConfig(`kubernetes:${key}`) || undefined;
  const deleteUnreachable = read("deleteUnreachable");
  const settings: Settings = {
    kubeconfig: read("kubeconfig"),
    context: read("context"),
    cluster: read("cluster"),
    namespace: read("namespace"),
    deleteUnreachable: deleteUnreachable === undefined ? undefined : deleteUnreachable === "true",
  };
  const label = "the default provider";
  return { label, settings, providers: [], problem: read("renderYamlToDirectory") && hasNoCluster(label) };
}

/** A stack that says so must not fall back on whichever cluster is the current one. */
export function isDefaultProviderDisabled(): boolean {
  return /"(kubernetes|\*)"/.test(pulumi.runtime.getConfig("pulumi:disable-default-providers") ?? "");
}

/** Such a provider never touches the cluster that its settings lead to, so neither may we. */
function hasNoCluster(label: string): string {
  return `renderYamlToDirectory is set on ${label}, which therefore has no cluster. Leave this component out, or pass kubeconfig`;
}

/** Cluster components often hand their kubeconfig over as an object. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
