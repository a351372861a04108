// The program runs at every update, unlike the provider, so it is what tells of a ClusterGuard that will not do its job.
import * as pulumi from "@pulumi/pulumi";
import { parseUrn } from "../../provider/stack/urn";
import { membersOf } from "../sdk/chart-members";
import { isKubernetesResource, isOutput, lineageOf, peek, typeOf } from "../sdk/internals";
import { transformLaterResources } from "../sdk/later-resources";
import { declaredOptionsOf } from "../sdk/registrations";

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
    // A child's option overrules its parent's.
    const retains = [opts, ...lineageOf(resource).map(declaredOptionsOf)].map((options) => options?.retainOnDelete);
    const isRetained = isKubernetes && retains.find((value) => value !== undefined);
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
