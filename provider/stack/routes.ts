// The ways to reach a cluster that a stack's state contains.
import { groupBy } from "../objects/collections";
import type { Connection, ClusterGuardState } from "../objects/stored";
import { isKnownCluster } from "../profiles/pulumi-types";
import { mayBeClusterPart } from "./cluster-fate";
import { kubeconfigIn } from "./cluster-outputs";
import { hasEncrypted, type StackResource } from "./export-format";
import type { Stack } from "./stack";
import { nameInUrn, ROOT_TYPE } from "./urn";
import { BACKSTOP } from "./stub";
import { readState } from "./stored-state";

export interface Route {
  /** Such as "provider eks". */
  label: string;
  connection: Connection;
  /** The provider, component or cluster that stores the connection. It is absent for the user's own kubeconfig. */
  resource?: StackResource;
  /** The stored connection is encrypted or has been overridden, so this one may lead to another cluster. */
  isSubstitute?: boolean;
}

const PROVIDER = "pulumi:providers:kubernetes";

export function isClusterGuard({ outputs }: StackResource): boolean {
  return outputs.type === "ClusterGuard" || outputs.type === BACKSTOP;
}

export function guardStateOf({ outputs }: StackResource): ClusterGuardState<{ cluster: string }> {
  return readState(outputs) as ClusterGuardState<{ cluster: string }>;
}

/** The connections of the stack's guards, providers and other components, in that order. `given` replaces them all. */
export function routesOf(stack: Stack, given: Connection | undefined): Route[] {
  const used = groupBy(stack.resources, ({ provider }) => provider);
  const providers = stack.resources.filter(
    ({ type, urn, id, inputs }) =>
      type === PROVIDER && !inputs.renderYamlToDirectory && (used.has(`${urn}::${id}`) || inputs.kubeconfig),
  );
  const [guards, others] = [true, false].map((wanted) =>
    stack.components.filter((each) => isClusterGuard(each) === wanted),
  );
  return [guards, providers, others].flatMap((resources = []) =>
    resources.map((resource) => {
      const label = `${resource.type === PROVIDER ? "provider" : String(resource.outputs.type)} ${nameInUrn(resource.urn)}`;
      const stored = storedConnectionOf(resource);
      if (given === undefined && !hasEncrypted(stored)) return { label, resource, connection: stored };
      return { label, resource, connection: { ...given, deleteUnreachable: false }, isSubstitute: true };
    }),
  );
}

/** The kubeconfigs that the stack's clusters, their components and the stack itself have as outputs. */
export function routesInOutputs(stack: Stack): Route[] {
  return stack.resources.filter(mayOutputKubeconfig).flatMap((resource) => {
    const kubeconfig = kubeconfigIn(resource.outputs);
    const label = `the kubeconfig of ${nameInUrn(resource.urn)}`;
    return kubeconfig === undefined ? [] : { label, resource, connection: { kubeconfig } };
  });
}

/** Whether finding the stack's clusters takes a secret that this export does not show. */
export function hidesRoutes(stack: Stack): boolean {
  const hidesKubeconfig = ({ outputs }: StackResource): boolean =>
    Object.entries(outputs).some(([key, value]) => /^kube.*config/i.test(key) && hasEncrypted(value));
  return (
    routesOf(stack, undefined).some(({ isSubstitute }) => isSubstitute) ||
    stack.resources.some((each) => mayOutputKubeconfig(each) && hidesKubeconfig(each)) ||
    stack.resources.some((each) => isKnownCluster(each) && hasEncrypted(each.outputs))
  );
}

function mayOutputKubeconfig({ type }: StackResource): boolean {
  return mayBeClusterPart(type) || type === ROOT_TYPE;
}

function storedConnectionOf({ type, inputs, outputs }: StackResource): Connection {
  if (type !== PROVIDER) return Object(outputs.connection) as Connection;
  // A provider stores its settings as text, and an empty one counts as unset.
  const [kubeconfig, context, cluster, namespace] = ["kubeconfig", "context", "cluster", "namespace"].map(
    (key) => (inputs[key] || undefined) as string | undefined,
  );
  const forgets =
    inputs.deleteUnreachable === undefined ? undefined : [true, "true"].includes(inputs.deleteUnreachable as string);
  const isObject = typeof kubeconfig === "object" && !hasEncrypted(kubeconfig);
  return {
    kubeconfig: isObject ? JSON.stringify(kubeconfig) : kubeconfig,
    context,
    cluster,
    namespace,
    deleteUnreachable: forgets,
  };
}
