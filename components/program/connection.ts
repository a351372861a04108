import * as pulumi from "@pulumi/pulumi";
import type { TeardownArgs } from "../args";
import {
  asText,
  isDefaultProviderDisabled,
  kubernetesProviderOf,
  providerSource,
  stackSource,
  type ProviderSettings,
  type Source,
} from "./provider-settings";
import { isDefaultProvider, nameInUrn, providerUrnIn } from "../../provider/stack/urn";
import { membersOf } from "../sdk/chart-members";
import {
  childrenOf,
  declaredBeside,
  isKubernetesResource,
  isOutput,
  lineageOf,
  logicalNameOf,
  peek,
  toOutput,
  typeOf,
  urnOf,
} from "../sdk/internals";
import { engineRecordOf, programHasTransforms, registeredOptionsOf } from "../sdk/registrations";

export interface ResolvedConnection extends Source {
  problems: pulumi.Input<string[]>;
}

interface ConnectionRequest {
  args: Pick<TeardownArgs, "kubeconfig" | "context" | "deleteUnreachable">;
  /** Resources, in any nesting of lists, promises and outputs, whose cluster the component shares. */
  related: unknown;
  /** Whether the connection's default namespace matters to the component. */
  usesNamespace: boolean;
  /** For a `ClusterGuard`, which takes nothing from what it depends on. It gives the cluster's own kubeconfig. */
  clusterKubeconfig?: () => Promise<ProviderSettings["kubeconfig"]>;
}

const NO_DEFAULT =
  "pulumi:disable-default-providers forbids the default Kubernetes cluster, and nothing names another. " +
  "Give this component the provider option or the kubeconfig argument";

const UNCLEAR_PROVIDER =
  "This program has a Kubernetes provider and a resource transform or hook, and it cannot be told whether a transform " +
  "hands that provider out. Name this component's cluster with the provider option, or the kubeconfig or context argument";

const resolved = new WeakMap<pulumi.Resource, Promise<Source>>();

/** Finds a component's cluster: from its arguments, its provider, what it depends on, or the stack's configuration. */
export function connectionOf(component: pulumi.Resource, request: ConnectionRequest): Promise<ResolvedConnection> {
  const connection = resolve(component, request);
  resolved.set(component, connection);
  return connection;
}

async function resolve(component: pulumi.Resource, request: ConnectionRequest): Promise<ResolvedConnection> {
  const { deleteUnreachable } = request.args;
  const [kubeconfig, context] = [request.args.kubeconfig, request.args.context].map(givenText);
  if (kubeconfig !== undefined) {
    // Nothing is inherited: another kubeconfig's context would mean nothing in this one.
    const settings = { kubeconfig, context, deleteUnreachable };
    return { label: "a kubeconfig argument", settings, providers: [], problems: [] };
  }
  const provider = (await providerGivenTo(component)) ?? kubernetesProviderOf(component);
  const { clusterKubeconfig } = request;
  if (clusterKubeconfig && !provider && context === undefined) {
    const settings = { kubeconfig: await clusterKubeconfig(), deleteUnreachable };
    return { label: "the cluster's kubeconfig", settings, providers: [], problems: [] };
  }
  const related = clusterKubeconfig ? [] : request.related;
  const found = provider ? [await providerSource(provider)] : await sourcesIn(related, component, false);
  const [first = stackSource(), ...others] = found;
  const { label, settings } = first;
  const sources = [first, ...others];
  const unusable = [...new Set(sources.flatMap(({ problem }) => problem ?? []))];
  if (found.length === 0 && context === undefined && isDefaultProviderDisabled()) unusable.push(NO_DEFAULT);
  const isAssumed = found.length === 0 || found.some(({ assumed }) => assumed);
  if (isAssumed && context === undefined && (await transformsMayChoose(component))) unusable.push(UNCLEAR_PROVIDER);
  for (const warning of new Set(sources.flatMap(({ warning }) => warning ?? [])))
    await pulumi.log.warn(warning, component);
  const own = { ...settings, ...(context === undefined ? {} : { context, cluster: undefined }) };
  const problems = clusterKubeconfig ? ambientProblems(label, own) : disagreement(sources, request.usesNamespace);
  return {
    label,
    settings: { ...own, deleteUnreachable: deleteUnreachable ?? settings.deleteUnreachable },
    providers: sources.flatMap(({ providers }) => providers),
    problems: unusable.length > 0 ? unusable : problems,
  };
}

/** A provider that is given no kubeconfig copies the variable KUBECONFIG. With neither, the guard's check refuses. */
function ambientProblems(label: string, { kubeconfig, context }: ProviderSettings): pulumi.Input<string[]> {
  const problem = `The kubeconfig of ${label} is the ambient one, whose current context may be any cluster. Give that provider a context`;
  return toOutput(kubeconfig).apply((text) =>
    text !== undefined && context === undefined && text === process.env.KUBECONFIG ? [problem] : [],
  );
}

/** An output with no value becomes empty text, which is refused, so that it cannot mean the ambient cluster. */
function givenText(argument: unknown): pulumi.Input<string> | undefined {
  return argument === undefined ? undefined : toOutput(argument).apply((value) => asText(value ?? ""));
}

/** `indirect`: the value came out of an output. */
async function sourcesIn(value: unknown, self: pulumi.Resource, indirect: boolean): Promise<Source[]> {
  const within = async (values: unknown[], nested: boolean): Promise<Source[]> =>
    (await Promise.all(values.map((each) => sourcesIn(each, self, nested)))).flat();

  if (Array.isArray(value)) return within(value, indirect);
  if (value instanceof Promise) return sourcesIn(await value, self, indirect);
  if (isOutput(value)) {
    // A resource from `chart.resources` does not know its provider, but the chart that it came from does.
    const origins = [...(await peek(value).allResources())].filter(isKubernetesResource);
    const sources = await within([await peek(value).promise(), ...origins], true);
    return sources.length > 0 || (await peek(value).isKnown) ? sources : [unknownSource(value)];
  }
  if (!pulumi.Resource.isInstance(value) || lineageOf(self).includes(value)) return [];
  const ours = resolved.get(value);
  if (ours) return [await ours];
  if (isKubernetesProvider(value)) return [await providerSource(value)];
  if (!isKubernetesResource(value)) {
    if (!pulumi.ComponentResource.isInstance(value)) return [];
    const inside = await within(childrenOf(value), indirect);
    // Children that are made later, or in another language, cannot be seen. They get the component's provider.
    const handedDown = inside.length === 0 && kubernetesProviderOf(value);
    return handedDown ? [await providerSource(handedDown)] : inside;
  }
  const provider = (await providerUsedBy(value, self)) ?? kubernetesProviderOf(value);
  if (provider === "default") return [stackSource()];
  if (provider) return [await providerSource(provider)];
  return indirect ? [] : [{ ...stackSource(), assumed: true }];
}

/** A preview cannot see what this output will hold, nor therefore which cluster that is in. */
function unknownSource(output: pulumi.OutputInstance<unknown>): Source {
  return { label: "an unknown resource", settings: { kubeconfig: output.apply(asText) }, providers: [] };
}

function disagreement(sources: readonly Source[], usesNamespace: boolean): pulumi.Input<string[]> {
  if (sources.length < 2) return [];
  // An explicit provider copies KUBECONFIG, which the default one reads for itself.
  const essence = ({
    kubeconfig = process.env.KUBECONFIG,
    context,
    cluster,
    namespace,
  }: ProviderSettings): unknown[] => [kubeconfig, context, cluster, usesNamespace ? namespace : undefined];
  const problems = pulumi.output(sources.map(({ settings }) => essence(settings))).apply((all) => {
    const other = sources[all.findIndex((each) => asText(each) !== asText(all[0]))];
    if (!other) return [];
    return [
      `What this component depends on is connected in different ways (${sources[0]?.label} and ${other.label}). ` +
        "Choose one with the provider option or the kubeconfig argument",
    ];
  });
  return pulumi.unsecret(problems);
}

function isKubernetesProvider(resource: pulumi.Resource): boolean {
  return typeOf(resource) === "pulumi:providers:kubernetes";
}

/**
 * The Kubernetes provider that a transform gave to one of our components or to a parent of it, if any did. Transforms
 * run in the engine, after the SDK has chosen a provider.
 */
async function providerGivenTo(component: pulumi.Resource): Promise<pulumi.Resource | undefined> {
  await urnOf(component);
  if (!(await transformsMayChoose(component))) return undefined;
  for (const resource of lineageOf(component)) {
    const { provider, providers } = await registeredOptionsOf(resource);
    const given = [provider, ...Object.values(providers ?? {})].find((each) => each && isKubernetesProvider(each));
    if (given) return declaredProvider(await urnOf(given), component);
  }
  return undefined;
}

/**
 * The provider with which the engine created a Kubernetes resource, or the members of a Kubernetes component. It is
 * undefined if no transform can have chosen one, or if the engine does not say.
 */
async function providerUsedBy(
  resource: pulumi.Resource,
  self: pulumi.Resource,
): Promise<pulumi.Resource | "default" | undefined> {
  const own = await urnOf(resource);
  if (!(await transformsMayChoose(self))) return undefined;
  const [urn] = pulumi.ComponentResource.isInstance(resource) ? await membersOf(resource) : [own];
  const reference = urn && (await engineRecordOf(urn)).provider;
  if (!reference) return undefined;
  const provider = providerUrnIn(reference);
  return isDefaultProvider(provider) ? "default" : declaredProvider(provider, self);
}

/** Whether the program has both a transform and an explicit Kubernetes provider that the transform could hand out. */
async function transformsMayChoose(component: pulumi.Resource): Promise<boolean> {
  return (await programHasTransforms()) && declaredBeside(component).some(isKubernetesProvider);
}

/** Only the provider's object in the program has its settings. A bare reference makes the connection fail. */
async function declaredProvider(urn: string, self: pulumi.Resource): Promise<pulumi.Resource> {
  const namesakes = declaredBeside(self).filter(
    (each) => isKubernetesProvider(each) && nameInUrn(urn) === logicalNameOf(each),
  );
  for (const provider of namesakes) if ((await urnOf(provider)) === urn) return provider;
  return new pulumi.DependencyResource(urn);
}
