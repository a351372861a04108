import * as pulumi from "@pulumi/pulumi";
import { isOutput, logicalNameOf, peek } from "../sdk/internals";
import { declaredOptionsOf, isObserving } from "../sdk/registrations";

/** A connection, as a Kubernetes provider is configured with it. */
export interface ProviderSettings {
  kubeconfig?: pulumi.Input<string>;
  context?: pulumi.Input<string>;
  cluster?: pulumi.Input<string>;
  namespace?: pulumi.Input<string>;
  deleteUnreachable?: pulumi.Input<boolean>;
}

type Key = keyof ProviderSettings | "renderYamlToDirectory";

/** A connection, and the provider, configuration or argument that it comes from. */
export interface Source {
  /** For messages. */
  label: string;
  settings: ProviderSettings;
  /** What must outlive a resource that uses them. */
  providers: pulumi.Resource[];
  problem?: string;
  warning?: string;
  /** The program names no provider, and the engine has not confirmed that the default one is used. */
  assumed?: boolean;
}

export function kubernetesProviderOf(resource: pulumi.Resource): pulumi.ProviderResource | undefined {
  return resource.getProvider("kubernetes:core/v1:Namespace");
}

/** A `k8s.Provider` gives its inputs back as outputs, although its type does not declare them. */
export async function providerSource(provider: pulumi.Resource): Promise<Source> {
  const label = `provider ${logicalNameOf(provider) ?? "given by reference"}`;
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
  const settings: ProviderSettings = {
    kubeconfig: await read("kubeconfig"),
    context: await read("context"),
    cluster: await read("cluster"),
    namespace: await read("namespace"),
    deleteUnreachable: (await read("deleteUnreachable"))?.apply((text) => text === "true"),
  };
  const problem = (await read("renderYamlToDirectory")) && hasNoCluster(label);
  const source = { label, settings, providers: [provider], problem };
  return settings.kubeconfig === undefined && !problem ? withMappedVariables(source, provider) : source;
}

/** Without a kubeconfig, these decide which cluster client-go connects to. */
const CHOOSES_CLUSTER = /^(HOME|HOMEDRIVE|HOMEPATH|USERPROFILE|KUBERNETES_(MASTER|SERVICE_HOST|SERVICE_PORT))$/;

/** The option `envVarMappings` gives a provider other variables than ours, and so perhaps another ambient cluster. */
function withMappedVariables(source: Source, provider: pulumi.Resource): Source {
  const options = declaredOptionsOf(provider);
  if (options === undefined && isObserving()) {
    const warning =
      `The options of ${source.label} cannot be read, because it was declared before pulumi-kubernetes-teardown ` +
      "could see it. If it has envVarMappings, they are not followed. Give it a kubeconfig to be sure of the cluster.";
    return { ...source, warning };
  }
  const mapped = Object.entries(options?.envVarMappings ?? {}).filter(([from]) => process.env[from] !== undefined);
  const [kubeconfig, ...others] = mapped.filter(([, to]) => to === "KUBECONFIG").map(([from]) => process.env[from]);
  // With two sources for one variable, the engine picks either.
  const unclear =
    others.length > 0 ? "KUBECONFIG" : mapped.map(([, to]) => to).find((to) => !kubeconfig && CHOOSES_CLUSTER.test(to));
  if (unclear === undefined)
    return { ...source, settings: { ...source.settings, kubeconfig: kubeconfig || undefined } };
  const problem = `envVarMappings sets ${unclear} for ${source.label}, so its cluster cannot be told. Give that provider a kubeconfig`;
  return { ...source, problem };
}

/** The default provider's settings. */
export function stackSource(): Source {
  const read = (key: Key): string | undefined => pulumi.runtime.getConfig(`kubernetes:${key}`) || undefined;
  const deleteUnreachable = read("deleteUnreachable");
  const settings: ProviderSettings = {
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
