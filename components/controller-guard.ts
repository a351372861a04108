import * as pulumi from "@pulumi/pulumi";
import { parseUrn } from "../provider/stack/urn";
import type { TeardownArgs } from "./args";
import { Guard } from "./guard";
import { membersOf } from "./sdk/chart-members";
import { isKubernetesResource, isOutput, toOutput, typeOf, urnOf } from "./sdk/internals";
import { engineRecordOf, type EngineRecord } from "./sdk/registrations";

/** A controller that the program does not declare, such as a cloud's add-on. */
export interface WorkloadArgs {
  /** The workload's namespace. */
  namespace: pulumi.Input<string>;
  /** `Deployment`, `DaemonSet` or `StatefulSet`, in any of kubectl's spellings. */
  kind: pulumi.Input<string>;
  /** The workload's name. */
  name: pulumi.Input<string>;
}

/** The arguments of a `ControllerGuard`. */
export interface ControllerGuardArgs extends TeardownArgs {
  /**
   * The controller's install: a Helm `Chart` or `Release`, a `ConfigGroup` or `ConfigFile`, a `ManagedSet`, a workload,
   * a workload's address, or a list of them. The guard depends on them by itself.
   */
  controller: pulumi.Input<pulumi.Resource | WorkloadArgs | pulumi.Input<pulumi.Resource | WorkloadArgs>[]>;
}

/**
 * Holds a controller until nothing needs it, with nothing to name: the live cluster shows which CSI drivers, CRDs,
 * finalizers and load balancer classes it serves.
 */
export class ControllerGuard extends Guard {
  /** @internal */
  protected readonly resource: pulumi.CustomResource;

  /**
   * @param name - The component's name, by which overrides address it.
   * @param args - What to guard, and what a destroy may do.
   * @param opts - List in `dependsOn` all else that must outlive the wait.
   */
  constructor(name: string, args: ControllerGuardArgs, opts?: pulumi.ComponentResourceOptions) {
    const given = (args as ControllerGuardArgs | undefined)?.controller;
    super("ControllerGuard", name, args, opts, { related: given });
    const controllers = toOutput(given ?? []).apply((value): unknown[] => [value].flat());
    const dependsOn = controllers.apply((all) => all.filter((each) => pulumi.Resource.isInstance(each)));
    const controller = controllers.apply((all) => pulumi.all(all.map(installObjects))).apply((lists) => lists.flat());
    // Names are not secret, but Pulumi marks a whole list as secret if one of the objects in it is a Secret.
    this.resource = this.declareGuard(
      "ControllerGuard",
      { ...args, controller: pulumi.unsecret(controller) },
      { options: { dependsOn } },
    );
    this.registerOutputs();
  }
}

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
function installObjects(controller: unknown): pulumi.Output<unknown[]> {
  if (!pulumi.Resource.isInstance(controller)) return pulumi.output([controller]);
  const { resources, resourceNames, namespace, apiVersion, kind, metadata } = controller as KubernetesOutputs;
  if (isOutput(resources)) return controllerEntriesOf(controller, resources);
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
function controllerEntriesOf(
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
      await pulumi.log.warn([`${LOST_KINDS}:`, ...lost].join("\n  "), component);
    }
    return [...whole.map(installObjects), members.flatMap(objectOf)];
  });
  return lists.apply((all) => pulumi.all<unknown[]>(all)).apply((all) => all.flat());
}

/**
 * The URN's last type is `kubernetes:APIVERSION:KIND`.
 * @internal
 */
export function objectOf({ urn, id }: EngineRecord): InstallObject[] {
  const [, apiVersion, kind] = /^kubernetes:([^:]+):([^:]+)$/.exec(parseUrn(urn).type) ?? [];
  return apiVersion && kind && id ? [{ apiVersion: apiVersion.replace(/^core\//, ""), kind, ...address(id) }] : [];
}

/**
 * A Release lists `[namespace/]name` under `Kind[.group]/apiVersion`, with a namespace only where the template wrote
 * one. It leaves out hooks and the CRDs in `crds/`.
 * @internal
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
