import * as pulumi from "@pulumi/pulumi";
import { isKubernetesResource, isOutput, peek, typeOf } from "./internals";

/** All that is stored of an object of a controller's install. */
export interface InstallObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

interface KubernetesOutputs {
  resources?: pulumi.Output<object | undefined>;
  resourceNames?: pulumi.Output<Record<string, string[]> | undefined>;
  namespace?: pulumi.Output<string | undefined>;
  apiVersion?: pulumi.Output<string>;
  kind?: pulumi.Output<string>;
  metadata?: pulumi.Output<{ name: string; namespace?: string }>;
}

/** The objects behind one `controller` input. What is not understood is passed on, for the provider to refuse. */
export function installObjects(controller: unknown): pulumi.Output<unknown[]> {
  if (!pulumi.Resource.isInstance(controller)) return pulumi.output([controller]);
  const { resources, resourceNames, namespace, apiVersion, kind, metadata } = controller as KubernetesOutputs;
  if (isOutput(resources)) return membersOf(resources);
  if (isOutput(resourceNames)) {
    return pulumi.all([resourceNames, namespace]).apply(([names, home]) => releaseObjects(names ?? {}, home));
  }
  if (!isKubernetesResource(controller) || !isOutput(metadata)) return pulumi.output([typeOf(controller)]);
  return pulumi
    .all([apiVersion, kind, metadata])
    .apply(([apiVersion, kind, { namespace, name }]) => [
      { apiVersion, kind, namespace: namespace || undefined, name },
    ]);
}

/** A member whose type the SDK has no class for arrives as its bare id. Its URN is among the list's dependencies. */
function membersOf(resources: pulumi.Output<object | undefined>): pulumi.Output<unknown[]> {
  const urns = peek(resources)
    .allResources()
    .then((all) => pulumi.all([...all].map(({ urn }) => urn)));
  return pulumi
    .all([resources, pulumi.output(urns)])
    .apply(([members, urns]) =>
      pulumi.all(
        Object.values(members ?? {}).map((member: unknown) =>
          typeof member === "string" ? pulumi.output<unknown[]>(objectsWithId(member, urns)) : installObjects(member),
        ),
      ),
    )
    .apply((lists) => lists.flat());
}

/** The id is `namespace/name` or `name`, and ends the URN. */
export function objectsWithId(id: string, urns: readonly string[]): InstallObject[] {
  return urns.flatMap((urn) => {
    const [, apiVersion, kind, name = ""] = /[$:]kubernetes:([^:$]+):([^:$]+)::(.*)$/.exec(urn) ?? [];
    // Pulumi names a member before its namespace is defaulted.
    const named = [id, address(id).name].some((ending) => `:${name}`.endsWith(`:${ending}`));
    return apiVersion && kind && named ? [{ apiVersion: apiVersion.replace(/^core\//, ""), kind, ...address(id) }] : [];
  });
}

/**
 * A Release lists `[namespace/]name` under `Kind[.group]/apiVersion`, with a namespace only where the template wrote
 * one. It leaves out hooks and the CRDs in `crds/`.
 */
export function releaseObjects(names: Record<string, string[]>, home: string | undefined): InstallObject[] {
  return Object.entries(names).flatMap(([key, ids]) => {
    const [, kind = "", apiVersion = ""] = /^([^./]*)[^/]*\/(.*)$/.exec(key) ?? [];
    return ids.filter(Boolean).map((id) => ({ apiVersion, kind, namespace: home || undefined, ...address(id) }));
  });
}

function address(id: string): { namespace?: string; name: string } {
  const slash = id.indexOf("/");
  return slash < 0 ? { name: id } : { namespace: id.slice(0, slash), name: id.slice(slash + 1) };
}
