import * as pulumi from "@pulumi/pulumi";
import { ResourceMonitorClient } from "@pulumi/pulumi/proto/resource_grpc_pb";
import type { RegisterResourceRequest, RegisterResourceResponse } from "@pulumi/pulumi/proto/resource_pb";
import { descendantsOf, isKubernetesResource, lineageOf, outputOf } from "./internals";

/** An object that a Chart, ConfigGroup or ConfigFile declares inside the Kubernetes provider. */
export interface ChartMember {
  urn: string;
  /** `namespace/name` or `name`. A preview may not know it. */
  id?: string;
}

type Answered = (error: unknown, response?: RegisterResourceResponse) => void;
type Register = (request: RegisterResourceRequest, ...rest: unknown[]) => unknown;

const membersByUrn = new Map<string, ChartMember[]>();

// Pulumi's answer to such a component names each member by its URN, but the SDK keeps only the id of one that it has no
// class for: the kind of every custom resource is lost, and no call gives it back. So read the answers as they pass.
// Nothing in them is changed.
const client = ResourceMonitorClient.prototype as unknown as { registerResource: Register };
const register = client.registerResource;
client.registerResource = function (request, ...rest) {
  const answered = rest.at(-1);
  if (typeof answered !== "function" || !request.getRemote() || !request.getType().startsWith("kubernetes:")) {
    return register.call(this, request, ...rest);
  }
  const noting: Answered = (error, response) => {
    if (response) membersByUrn.set(response.getUrn(), referencesIn(response.getObject()?.toJavaScript()));
    (answered as Answered)(error, response);
  };
  return register.call(this, request, ...rest.slice(0, -1), noting);
};

function referencesIn(value: unknown): ChartMember[] {
  if (typeof value !== "object" || value === null) return [];
  const isReference = Reflect.get(value, pulumi.runtime.specialSigKey) === pulumi.runtime.specialResourceSig;
  return isReference ? [value as ChartMember] : Object.values(value).flatMap(referencesIn);
}

/** None for any other kind of resource. */
export function membersOf(component: pulumi.Resource): pulumi.Output<ChartMember[]> {
  return component.urn.apply((urn) => membersByUrn.get(urn) ?? []);
}

/**
 * The members of all that `dependsOn` holds. Pulumi orders deletes by the component alone, but after a failure
 * `destroy --continue-on-error` spares only what is named, and would remove the controller that a guard refused to let go.
 */
export function membersWithin(dependsOn: unknown, self: pulumi.Resource): pulumi.Output<pulumi.Resource[]> {
  const members = outputOf(dependsOn).apply((value) =>
    pulumi.all(
      [value]
        .flat()
        .filter((each) => pulumi.Resource.isInstance(each))
        .filter((resource) => !lineageOf(self).includes(resource))
        .flatMap((resource) => [resource, ...descendantsOf(resource)])
        .filter((resource) => isKubernetesResource(resource) && pulumi.ComponentResource.isInstance(resource))
        .map(membersOf),
    ),
  );
  return members.apply((lists) => lists.flat().map(({ urn }) => new pulumi.DependencyResource(urn)));
}
