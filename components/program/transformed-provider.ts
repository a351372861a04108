// A resource transform can give a resource another provider. That happens in the engine, after the SDK has chosen one.
import * as pulumi from "@pulumi/pulumi";
import { membersOf } from "../sdk/chart-members";
import { declaredBeside, lineageOf, logicalNameOf, typeOf, urnOf } from "../sdk/internals";
import { engineRecordOf, programHasTransforms, registeredOptionsOf } from "../sdk/registrations";
import { isDefaultProvider, providerUrnIn } from "../../provider/stack/urn";

export function isKubernetesProvider(resource: pulumi.Resource): boolean {
  return typeOf(resource) === "pulumi:providers:kubernetes";
}

/** The Kubernetes provider that a transform gave to one of our components or to a parent of it, if any did. */
export async function providerGivenTo(component: pulumi.Resource): Promise<pulumi.Resource | undefined> {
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
export async function providerUsedBy(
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
export async function transformsMayChoose(component: pulumi.Resource): Promise<boolean> {
  return (await programHasTransforms()) && declaredBeside(component).some(isKubernetesProvider);
}

/** Only the provider's object in the program has its settings. A bare reference makes the connection fail. */
async function declaredProvider(urn: string, self: pulumi.Resource): Promise<pulumi.Resource> {
  const namesakes = declaredBeside(self).filter(
    (each) => isKubernetesProvider(each) && urn.endsWith(`::${logicalNameOf(each)}`),
  );
  for (const provider of namesakes) if ((await urnOf(provider)) === urn) return provider;
  return new pulumi.DependencyResource(urn);
}
