// A program in another language sends its resources as URNs. The components read a provider's settings, an object's
// name and a chart's members from resource objects, so this file rebuilds those from what the engine has recorded.
import * as pulumi from "@pulumi/pulumi";
import { stackName } from "../../components/owning";
import { peek, unknownOutput } from "../../components/sdk/internals";
import { engineRecordOf, noteChildren, noteDeclared, type EngineRecord } from "../../components/sdk/registrations";
import { cached } from "../objects/collections";
import type { Host } from "../stack/host";
import { type Stack } from "../stack/stack";
import { nameInUrn, isDefaultProvider, parseUrn, providerUrnIn } from "../stack/urn";
import { readOwnStack } from "../stack/own-stack";
import { RELEASE } from "../stack/stack-objects";

const PROVIDER_SETTINGS = [
  "kubeconfig",
  "context",
  "cluster",
  "namespace",
  "deleteUnreachable",
  "renderYamlToDirectory",
];
const COMPONENTS = /^kubernetes:(yaml|kustomize|helm\.sh)[/:]/;
/** The older components declare their members at some later time, so the state may hold only a part of them. */
const COMPLETE_WHEN_REGISTERED = /^kubernetes:(yaml\/v2|kustomize\/v2|helm\.sh\/v4):/;

/** An output, where a preview cannot know what the resource holds. */
export type Rebuilt = pulumi.Resource | pulumi.Output<pulumi.Resource>;

/** One process serves one run of a program. */
const known = new Map<string, Promise<Rebuilt>>();

export function remember(urn: string, component: pulumi.Resource): void {
  known.set(urn, Promise.resolve(component));
}

export function resourceFor(urn: string, host: Host): Promise<Rebuilt> {
  return cached(known, urn, () => rebuild(urn, host));
}

/** A guard on a component whose members are not known would hold nothing, and still succeed. */
export async function argumentFor(urn: string, host: Host): Promise<Rebuilt> {
  const resource = await resourceFor(urn, host);
  if (!(resource instanceof Component) || resource.resources) return resource;
  throw new Error(
    `The plugin cannot tell which objects ${nameInUrn(urn)} (${parseUrn(urn).type}) holds. ` +
      "Pass the objects themselves, or a helm.v4, yaml.v2 or kustomize.v2 component that has some.",
  );
}

/** A component that holds a cluster. Only the state shows its children. */
export async function clusterComponentFor(urn: string, host: Host): Promise<pulumi.Resource> {
  noteChildren(urn, await childrenInState(urn, host));
  return new Component(urn, undefined);
}

/** `reference` is `URN::ID`. */
export async function providerFor(reference: string, host: Host): Promise<pulumi.ProviderResource> {
  if (parseUrn(reference).type !== "pulumi:providers:kubernetes")
    return new pulumi.DependencyProviderResource(reference);
  return (await resourceFor(providerUrnIn(reference), host)) as pulumi.ProviderResource;
}

async function rebuild(urn: string, host: Host): Promise<Rebuilt> {
  const type = parseUrn(urn).type;
  if (type === "pulumi:providers:kubernetes") return kubernetesProviderFor(urn, host);
  // Another process has made this component of ours, and only that one knows its cluster.
  if (type.startsWith("kubernetes-teardown:index:")) return new Component(urn, unreadable(urn));
  if (!type.startsWith("kubernetes:")) return new pulumi.DependencyResource(urn);
  if (type === RELEASE || !COMPONENTS.test(type)) return objectFor(await engineRecordOf(urn), host);
  if (!COMPLETE_WHEN_REGISTERED.test(type)) return new Component(urn, unreadable(urn));

  const members = await Promise.all((await membersOf(urn, host)).map((member) => objectFor(member, host)));
  if (members[0]) return new Component(urn, members[0].getProvider(type), members);
  return pulumi.runtime.isDryRun() ? unknownOutput([urn]) : new Component(urn, unreadable(urn));
}

/** The engine does not say what a component holds, but its children are in the state by the time that it is registered. */
async function childrenInState(urn: string, host: Host): Promise<string[]> {
  const state = await stateToShow(`what ${nameInUrn(urn)} holds`, host);
  const component = state.get(urn);
  const stored = component ? state.descendantsOf(component).filter((each) => each.custom && !each.delete) : [];
  // The state's order changes from run to run, which would show as a change of the guard.
  return stored.map((child) => child.urn).sort();
}

async function membersOf(urn: string, host: Host): Promise<EngineRecord[]> {
  const records = (await childrenInState(urn, host)).map((member) =>
    engineRecordOf(member).catch((error: Error) => {
      // The state still has the members that this update is going to remove.
      if (error.message.includes("unknown resource")) return undefined;
      throw error;
    }),
  );
  return (await Promise.all(records)).filter((record) => record !== undefined);
}

/** Without a kubeconfig, the option `envVarMappings` may choose the provider's cluster. Only the state has that option. */
async function kubernetesProviderFor(urn: string, host: Host): Promise<pulumi.Resource> {
  const resource = new KubernetesProvider(urn);
  if (await peek(resource.kubeconfig).promise(true)) return resource;
  const state = await stateToShow(`which cluster provider ${nameInUrn(urn)} uses`, host);
  const { envVarMappings } = Object(state.get(urn)?.inputs.__internal) as pulumi.ResourceOptions;
  noteDeclared({ resource, opts: { envVarMappings } });
  return resource;
}

function stateToShow(what: string, host: Host): Promise<Stack> {
  return readOwnStack(host, stackName()).catch((cause: Error) => {
    throw new Error(`The stack's state shows ${what}, but it cannot be read: ${cause.message}`, { cause });
  });
}

async function objectFor({ urn, provider }: EngineRecord, host: Host): Promise<pulumi.Resource> {
  if (!provider) return new KubernetesObject(urn, unreadable(urn));
  const isDefault = isDefaultProvider(providerUrnIn(provider));
  return new KubernetesObject(urn, isDefault ? undefined : await providerFor(provider, host));
}

/** A provider without settings. A component that would inherit its cluster from it asks for one instead of guessing. */
function unreadable(urn: string): pulumi.ProviderResource {
  return new pulumi.DependencyResource(urn);
}

function outputs(names: readonly string[]): pulumi.Inputs {
  return Object.fromEntries(names.map((name) => [name, undefined]));
}

class KubernetesProvider extends pulumi.ProviderResource {
  declare readonly kubeconfig: pulumi.Output<string | undefined>;

  constructor(urn: string) {
    super("kubernetes", nameInUrn(urn), outputs(PROVIDER_SETTINGS), { urn });
  }
}

class KubernetesObject extends pulumi.CustomResource {
  constructor(
    urn: string,
    private readonly chosen: pulumi.ProviderResource | undefined,
  ) {
    const type = parseUrn(urn).type;
    const names = type === RELEASE ? ["resourceNames", "namespace"] : ["apiVersion", "kind", "metadata"];
    super(type, nameInUrn(urn), outputs(names), { urn });
  }

  override getProvider(): pulumi.ProviderResource | undefined {
    return this.chosen;
  }
}

class Component extends pulumi.ComponentResource {
  readonly resources?: pulumi.Output<pulumi.Resource[]>;

  constructor(
    urn: string,
    private readonly chosen: pulumi.ProviderResource | undefined,
    members?: pulumi.Resource[],
  ) {
    super(parseUrn(urn).type, nameInUrn(urn), {}, { urn }, true);
    this.resources = members && pulumi.output(members);
  }

  override getProvider(): pulumi.ProviderResource | undefined {
    return this.chosen;
  }
}
