import * as pulumi from "@pulumi/pulumi";
import type { Alias } from "@pulumi/pulumi/proto/alias_pb";
import { ConstructResponse, type ConstructRequest } from "@pulumi/pulumi/proto/provider_pb";
import { declareForPlugin } from "../../components/component";
import { unknownOutput, urnOf } from "../../components/sdk/internals";
import { noteDeclared } from "../../components/sdk/registrations";
import { resourceHooksOf, inCallersProgram } from "../../components/sdk/remote-call";
import * as components from "../../index";
import { isRecord } from "../objects/unknown-values";
import type { Properties } from "../resources/provider";
import { SECRET, SIGNATURE } from "../stack/export-format";
import type { Host } from "../stack/host";
import { parseUrn } from "../stack/urn";
import { argumentFor, clusterComponentFor, providerFor, remember, resourceFor } from "./references";
import schema from "./schema.json";
import { RESOURCE, toStruct } from "./wire";

type Component = new (name: string, args: unknown, opts: pulumi.ComponentResourceOptions) => pulumi.Resource;

declareForPlugin();

/** The SDK reports a failed registration as an unhandled rejection, and the call that caused it would wait for ever. */
const running = new Set<(error: unknown) => void>();
process.on("unhandledRejection", (error) => running.forEach((fail) => fail(error)));

/** Makes the same component as a Node.js program would, from a request in any language. */
export function construct(request: ConstructRequest, host: Host): Promise<ConstructResponse> {
  return new Promise((resolve, reject) => {
    running.add(reject);
    inCallersProgram(request, process.argv.at(-1) ?? "", () => declare(request, host))
      .then(resolve, reject)
      .finally(() => running.delete(reject));
  });
}

async function declare(request: ConstructRequest, host: Host): Promise<ConstructResponse> {
  const token = request.getType();
  const described = (schema.resources as Record<string, { properties: object } | undefined>)[token];
  if (!described) throw new Error(`The installed pulumi-kubernetes-teardown has no ${token}. Upgrade the package.`);
  const Class = Reflect.get(components, token.split(":")[2] ?? "") as Component;

  const args = await inputOf(request.getInputs()?.toJavaScript() ?? {}, host);
  const component = new Class(request.getName(), args, await optionsOf(request, host));
  const urn = await urnOf(component);
  remember(urn, component);

  const outputs = Object.keys(described.properties).map((name) => [name, Reflect.get(component, name)] as const);
  const [state, dependencies] = await pulumi.runtime.serializeResourceProperties(urn, Object.fromEntries(outputs));
  const response = new ConstructResponse().setUrn(urn).setState(toStruct(state));
  for (const [name, resources] of dependencies) {
    const urns = await Promise.all([...resources].map(urnOf));
    response.getStatedependenciesMap().set(name, new ConstructResponse.PropertyDependencies().setUrnsList(urns));
  }
  return response;
}

/** The value as a Node.js program would have written it: with outputs, secrets and resources in their places. */
async function inputOf(value: unknown, host: Host): Promise<unknown> {
  if (value === pulumi.runtime.unknownValue) return unknownOutput();
  if (Array.isArray(value)) return Promise.all(value.map((each) => inputOf(each, host)));
  if (!isRecord(value)) return value;
  switch (value[SIGNATURE]) {
    case RESOURCE:
      return resourceArgumentFor(value, host);
    case SECRET:
      return pulumi.secret(await inputOf(value.value, host));
    case pulumi.runtime.specialOutputValueSig: {
      const inner = await inputOf(value.value, host);
      // The SDK builds the output with its secrecy and its dependencies, but it must not see what the output holds.
      const empty = { ...value, value: value.value === undefined ? undefined : true };
      return (pulumi.runtime.deserializeProperty(empty) as pulumi.Output<true>).apply(() => pulumi.output(inner));
    }
    default: {
      const entries = Object.entries(value).map(async ([key, each]) => [key, await inputOf(each, host)] as const);
      return Object.fromEntries(await Promise.all(entries));
    }
  }
}

/** A reference to a component has no id. Only a `ClusterGuard` takes a component that is not Kubernetes' or ours. */
function resourceArgumentFor({ urn, id }: Properties, host: Host): Promise<unknown> {
  const isOtherComponent = id === undefined && !/^kubernetes(-teardown)?:/.test(parseUrn(String(urn)).type);
  return (isOtherComponent ? clusterComponentFor : argumentFor)(String(urn), host);
}

async function optionsOf(request: ConstructRequest, host: Host): Promise<pulumi.ComponentResourceOptions> {
  const byUrn = (urn: string): pulumi.Resource | undefined => (urn ? new pulumi.DependencyResource(urn) : undefined);
  const references = request.getProvidersMap().toArray();
  const timeouts = request.getCustomtimeouts();
  return {
    parent: byUrn(request.getParent()),
    dependsOn: await Promise.all(request.getDependenciesList().map((urn) => resourceFor(urn, host))),
    providers: await Promise.all(references.map(([, reference]) => providerFor(reference, host))),
    aliases: request.getAliasesList().map(aliasOf),
    protect: request.hasProtect() ? request.getProtect() : undefined,
    retainOnDelete: request.hasRetainondelete() ? request.getRetainondelete() : undefined,
    deletedWith: byUrn(request.getDeletedwith()),
    ignoreChanges: request.getIgnorechangesList(),
    hooks: resourceHooksOf(request),
    transformations: [noteDeclared],
    customTimeouts: {
      create: timeouts?.getCreate() || undefined,
      update: timeouts?.getUpdate() || undefined,
      delete: timeouts?.getDelete() || undefined,
    },
  };
}

function aliasOf(alias: Alias): string | pulumi.Alias {
  const spec = alias.getSpec();
  if (!spec) return alias.getUrn();
  const parts = { name: spec.getName(), type: spec.getType(), stack: spec.getStack(), project: spec.getProject() };
  const given = Object.entries({ ...parts, parent: spec.getParenturn() }).filter(([, part]) => part !== "");
  return { ...Object.fromEntries(given), ...(spec.getNoparent() ? { parent: pulumi.rootStackResource } : {}) };
}
