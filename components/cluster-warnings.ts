// The program runs at every update, unlike the provider, so it is what tells of a ClusterGuard that will not do its job.
import * as pulumi from "@pulumi/pulumi";
import { whyClusterStays } from "../provider/stack/cluster-fate";
import type { Fate } from "../provider/stack/stack-objects";
import { membersOf } from "./sdk/chart-members";
import {
  descendantsOf,
  isKubernetesResource,
  isOutput,
  isRemote,
  lineageOf,
  logicalNameOf,
  peek,
  typeOf,
  urnOf,
} from "./sdk/internals";
import { transformLaterResources } from "./sdk/later-resources";
import { declaredOptionsOf, registeredBelow, registeredOptionsAt } from "./sdk/registrations";
import { parseUrn } from "../provider/stack/urn";

export async function warnIfClusterStays(cluster: pulumi.Resource, guard: pulumi.Resource): Promise<void> {
  // In the plugin, a resource of the program is known only by its URN.
  const name = logicalNameOf(cluster);
  if (name === undefined) return;
  const local = [cluster, ...descendantsOf(cluster)].filter((each) => pulumi.CustomResource.isInstance(each));
  const remote = isRemote(cluster) ? registeredBelow(await urnOf(cluster)) : [];
  // A part that is declared after the guard may wait for it, so nothing here waits for a part other than the cluster.
  const parts = [
    ...(await Promise.all(local.map(async (each) => partOf(each, each === cluster ? await urnOf(each) : undefined)))),
    ...remote.map((urn) => ({
      type: parseUrn(urn).type,
      fate: fateBy([registeredOptionsAt(urn)]),
    })),
  ];
  const why = parts.length > 0 && whyClusterStays(parts);
  if (why) await pulumi.log.warn(`This guard will delete nothing: cluster ${name} stays, because ${why}.`, guard);
}

function partOf(resource: pulumi.Resource, urn: string | undefined): { type: string; fate: Fate } {
  const declared = lineageOf(resource).map(declaredOptionsOf);
  const isRead = declared[0]?.id !== undefined;
  return {
    type: typeOf(resource),
    fate: isRead ? "read" : fateBy([urn ? registeredOptionsAt(urn) : undefined, ...declared]),
  };
}

/** The first that sets an option decides, as a child's option overrules its parent's. */
function fateBy(options: readonly (pulumi.ResourceOptions | undefined)[]): Fate {
  const has = (key: "protect" | "retainOnDelete"): boolean | undefined =>
    options.map((each) => each?.[key]).find((value) => value !== undefined);
  return has("protect") ? "protected" : has("retainOnDelete") ? "retained" : "deleted";
}

/** Kinds that come with a controller, and hardly ever with a mere user of one. */
const INSTALL_KINDS =
  /\b(CustomResourceDefinition|CSIDriver|IngressClass|GatewayClass|APIService|ClusterRoleBinding|(Validating|Mutating)WebhookConfiguration)\b/;
/** The types by which clouds add controllers and nodes to a cluster. */
const CLOUD_PARTS = /(addon|extension|nodegroup(v\d)?|nodepool|agentpool|fargateprofile)$/i;

/** Pulumi deletes what is declared below the guard before it, or at the same time. */
export function warnOfLaterResources(guard: pulumi.Resource): void {
  const warned = new WeakSet<pulumi.Resource>();
  const check = async (resource: pulumi.Resource, { name, opts }: pulumi.ResourceTransformationArgs): Promise<void> => {
    const isKubernetes = isKubernetesResource(resource) || typeOf(resource) === "kubernetes-teardown:index:ManagedSet";
    const isNeeded = isKubernetes ? INSTALL_KINDS.test(await kindsIn(resource)) : CLOUD_PARTS.test(typeOf(resource));
    const isRetained = isKubernetes && fateBy([opts, ...lineageOf(resource).map(declaredOptionsOf)]) === "retained";
    if (opts.id !== undefined || (!isNeeded && !isRetained) || lineageOf(resource).some((each) => warned.has(each)))
      return;
    warned.add(resource);
    const problem = isNeeded
      ? "seems to be a controller, or something that controllers run on. A destroy removes it before the guard can use it"
      : "is retained. A destroy forgets it before the guard can learn that it must stay";
    await pulumi.log.warn(
      `${name} is declared after this guard, and ${problem}. Move the guard down, below it.`,
      guard,
    );
  };
  transformLaterResources(guard, (args, isAfterCall) => {
    // The resource's outputs exist only once its constructor has returned.
    if (isAfterCall) queueMicrotask(() => void args.resource.urn.apply(() => check(args.resource, args)));
  });
}

/** Text that names the kind of every object that the resource installs. */
async function kindsIn(resource: pulumi.Resource): Promise<string> {
  const { resourceNames, resources } = resource as { resourceNames?: unknown; resources?: unknown };
  if (isOutput(resourceNames)) return Object.keys((await peek(resourceNames).promise()) ?? {}).join(" ");
  if (pulumi.CustomResource.isInstance(resource)) return typeOf(resource);
  if (isKubernetesResource(resource)) return (await membersOf(resource)).map((urn) => parseUrn(urn).type).join(" ");
  const objects = isOutput(resources) ? await peek(resources).promise() : undefined;
  return Array.isArray(objects) ? objects.map(({ kind }: { kind: string }) => kind).join(" ") : "";
}
