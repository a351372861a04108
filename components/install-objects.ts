import * as pulumi from "@pulumi/pulumi";
import { membersOf } from "./sdk/chart-members";
import { isKubernetesResource, isOutput, typeOf, urnOf } from "./sdk/internals";
import { engineRecordOf, type EngineRecord } from "./sdk/registrations";
import { parseUrn } from "../provider/stack/urn";

/** All that is stored of an object of a controller's install. */
interface InstallObject {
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

const LOST_KINDS =
  "ControllerGuard cannot tell the kinds of these objects, and will not count them as the controller's own. " +
  "Import pulumi-kubernetes-teardown first. In an inline program, declare the guard right after its controller";

/** The objects behind one `controller` input. What is not understood is passed on, for the provider to refuse. */
export function installObjects(controller: unknown): pulumi.Output<unknown[]> {
  if (!pulumi.Resource.isInstance(controller)) return pulumi.output([controller]);
  const { resources, resourceNames, namespace, apiVersion, kind, metadata } = controller as KubernetesOutputs;
  if (isOutput(resources)) return contentsOf(controller, resources);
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

/** A member whose type the SDK has no class for arrives as its bare id. */
function contentsOf(
  component: pulumi.Resource,
  resources: pulumi.Output<object | undefined>,
): pulumi.Output<unknown[]> {
  const lists = resources.apply(async (listed) => {
    const entries: unknown[] = Object.values(listed ?? {});
    const whole = entries.filter((entry) => typeof entry !== "string");
    const known = await Promise.all(whole.filter((entry) => pulumi.Resource.isInstance(entry)).map(urnOf));
    const ids = entries.filter((entry) => typeof entry === "string");
    const others = ids.length === 0 ? [] : (await membersOf(component)).filter((urn) => !known.includes(urn));
    const members = await Promise.all(others.map(engineRecordOf));
    if (members.length < ids.length) {
      const lost = ids.filter((id) => !members.some((member) => member.id === id));
      await pulumi.log.warn(`${LOST_KINDS}: ${lost.join(", ")}`, component);
    }
    return [...whole.map(installObjects), members.flatMap(objectOf)];
  });
  return lists.apply((all) => pulumi.all<unknown[]>(all)).apply((all) => all.flat());
}

/** The URN's last type is `kubernetes:APIVERSION:KIND`. */
export function objectOf({ urn, id }: EngineRecord): InstallObject[] {
  const [, apiVersion, kind] = /^kubernetes:([^:]+):([^:]+)$/.exec(parseUrn(urn).type) ?? [];
  return apiVersion && kind && id ? [{ apiVersion: apiVersion.replace(/^core\//, ""), kind, ...address(id) }] : [];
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
