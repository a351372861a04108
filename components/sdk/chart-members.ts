import * as pulumi from "@pulumi/pulumi";
import {
  childrenOf,
  isKubernetesResource,
  isOutput,
  lineageOf,
  peek,
  toOutput,
  urnOf,
  whenInitialized,
} from "./internals";
import { registeredBelow } from "./registrations";
import { parseUrn } from "../../provider/stack/urn";

/**
 * The URNs of the objects that a Chart, ConfigGroup, ConfigFile or Directory holds. Its `resources` output alone does
 * not give them: the SDK keeps only the id of a member that it has no class for, such as any custom resource.
 */
export async function membersOf(component: pulumi.Resource): Promise<string[]> {
  const { resources } = component as { resources?: unknown };
  // The older components declare their members some time after their constructor, and then resolve this output.
  const listed = isOutput(resources) ? await peek(resources).promise() : undefined;
  const known = Object.values(listed ?? {}).filter((each) => pulumi.Resource.isInstance(each));
  const urns = await Promise.all(known.map(urnOf));
  return [...new Set([...urns, ...registeredBelow(await urnOf(component)).filter(isObjectUrn)])];
}

/** The type of an object's resource ends in `:GROUP/VERSION:KIND`. The components' own groups are `yaml` and `helm.sh`. */
function isObjectUrn(urn: string): boolean {
  return /^kubernetes:(?!yaml[/:]|helm\.sh\/)[^:]+\/[^:]+:[^:]+$/.test(parseUrn(urn).type);
}

/**
 * The members of the Kubernetes components in `dependsOn`, at any depth. The SDK does not wait for members that are
 * declared late, and would hold none of them. It holds a newer component as a whole, but after a failure
 * `destroy --continue-on-error` spares only what is named, and would remove the controller that a guard refused to let go.
 */
export function membersWithin(dependsOn: unknown, self: pulumi.Resource): pulumi.Output<pulumi.Resource[]> {
  const within = async (value: unknown): Promise<string[]> => {
    if (!pulumi.ComponentResource.isInstance(value) || lineageOf(self).includes(value)) return [];
    if (isKubernetesResource(value)) return membersOf(value);
    await whenInitialized(value);
    return (await Promise.all(childrenOf(value).map(within))).flat();
  };
  return toOutput(dependsOn).apply(async (value): Promise<pulumi.Resource[]> => {
    const urns = await Promise.all([value].flat().map(within));
    return urns.flat().map((urn) => new pulumi.DependencyResource(urn));
  });
}
