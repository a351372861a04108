// The Pulumi SDK has long had these private fields, but does not declare them. Without them a guard would hold nothing
// and still succeed, so their absence is an error.
import * as pulumi from "@pulumi/pulumi";
import * as state from "@pulumi/pulumi/runtime/state";

interface ResourceInternals {
  __pulumiType: string;
  /** Absent on a resource that is known only by its URN. */
  __name?: string;
  __remote?: boolean;
  __parentResource?: pulumi.Resource;
  __childResources?: Set<pulumi.Resource>;
  __transformations?: pulumi.ResourceTransformation[];
}

interface OutputInternals {
  isKnown: Promise<boolean>;
  promise(withUnknowns?: boolean): Promise<unknown>;
  allResources(): Promise<Set<pulumi.Resource>>;
}

function missing(field: string): Error {
  return new Error(
    `This version of @pulumi/pulumi has no ${field}, which pulumi-kubernetes-teardown needs in order to hold ` +
      "resources. Upgrade pulumi-kubernetes-teardown, or go back to the earlier @pulumi/pulumi.",
  );
}

export function withFields<Fields>(value: object, owner: string, fields: readonly (keyof Fields & string)[]): Fields {
  const absent = fields.find((field) => Reflect.get(value, field) === undefined);
  if (absent !== undefined) throw missing(`${owner}.${absent}`);
  return value as Fields;
}

function internalsOf(resource: pulumi.Resource): ResourceInternals {
  return withFields<ResourceInternals>(resource, "Resource", ["__pulumiType"]);
}

/** Most resources may lack some of the fields, so they are checked on a new component, which must have them all. */
export function assertInternals(component: pulumi.Resource, parent: pulumi.Resource | undefined): void {
  withFields<ResourceInternals>(component, "Resource", ["__pulumiType", "__name", "__transformations"]);
  if (parent === undefined) return;
  withFields<ResourceInternals>(component, "Resource", ["__parentResource"]);
  withFields<ResourceInternals>(parent, "Resource", ["__childResources"]);
}

export function peek(output: pulumi.OutputInstance<unknown>): OutputInternals {
  return withFields<OutputInternals>(output, "Output", ["isKnown", "promise", "allResources"]);
}

/** Resolves once Pulumi has registered the resource. */
export function urnOf(resource: pulumi.Resource): Promise<string> {
  return peek(resource.urn).promise() as Promise<string>;
}

export function typeOf(resource: pulumi.Resource): string {
  return internalsOf(resource).__pulumiType;
}

export function logicalNameOf(resource: pulumi.Resource): string | undefined {
  return internalsOf(resource).__name;
}

export function childrenOf(resource: pulumi.Resource): pulumi.Resource[] {
  return [...(internalsOf(resource).__childResources ?? [])];
}

export function descendantsOf(resource: pulumi.Resource): pulumi.Resource[] {
  return childrenOf(resource).flatMap((child) => [child, ...descendantsOf(child)]);
}

/** The resource, its parent, and so on up to the stack. */
export function lineageOf(resource: pulumi.Resource): pulumi.Resource[] {
  const parent = internalsOf(resource).__parentResource;
  return parent ? [resource, ...lineageOf(parent)] : [resource];
}

/** Every resource that the program has declared so far, in the stack of this one. */
export function declaredBeside(resource: pulumi.Resource): pulumi.Resource[] {
  return lineageOf(resource).slice(-1).flatMap(descendantsOf);
}

/** Resolves once the component's `initialize` has declared its children. */
export function whenInitialized(component: pulumi.ComponentResource): Promise<unknown> {
  return withFields<{ getData(): Promise<unknown> }>(component, "ComponentResource", ["getData"]).getData();
}

/** Applies the transformation to the children that this resource gets from now on. No public API does that. */
export function transformLaterChildren(parent: pulumi.Resource, transformation: pulumi.ResourceTransformation): void {
  const internals = internalsOf(parent);
  internals.__transformations = [...(internals.__transformations ?? []), transformation];
}

/** How many transforms and hooks the program has registered. The SDK starts its server for them with the first. */
export function callbackCount(): number {
  const { callbacks } = withFields<{ getStore(): { callbacks?: object } }>(state, "state", ["getStore"]).getStore();
  if (callbacks === undefined) return 0;
  return withFields<{ _callbacks: Map<string, unknown> }>(callbacks, "CallbackServer", ["_callbacks"])._callbacks.size;
}

/** Whether a provider, and not this program, runs the component's code. */
export function isRemote(resource: pulumi.Resource): boolean {
  return internalsOf(resource).__remote === true;
}

/** Whether the program is waiting for the engine to register a resource or to call a function. A mock has no channel. */
export function isAwaitingEngine(): boolean {
  const monitor = pulumi.runtime.getMonitor() as { getChannel?(): object } | undefined;
  const channel = monitor?.getChannel?.();
  if (channel === undefined) return false;
  const { internalChannel } = withFields<{ internalChannel: object }>(channel, "Channel", ["internalChannel"]);
  return withFields<{ callCount: number }>(internalChannel, "InternalChannel", ["callCount"]).callCount > 0;
}

export function isKubernetesResource(resource: pulumi.Resource): boolean {
  return typeOf(resource).startsWith("kubernetes:");
}

export function isOutput(value: unknown): value is pulumi.OutputInstance<unknown> {
  return pulumi.Output.isInstance(value);
}

/** `pulumi.output` for a value of any shape, which its own types reduce to `never`. */
export function toOutput(value: unknown): pulumi.OutputInstance<unknown> {
  return pulumi.output(value as object);
}

/** Whether the value comes later. One that then holds nothing is more often a mistake than a wish for the default. */
export function isDeferred(value: unknown): boolean {
  return isOutput(value) || value instanceof Promise;
}

/** A value that a preview cannot know. */
export function unknownOutput<T>(dependencies: string[] = []): pulumi.Output<T> {
  const { specialSigKey, specialOutputValueSig, deserializeProperty } = pulumi.runtime;
  return deserializeProperty({ [specialSigKey]: specialOutputValueSig, dependencies }) as pulumi.Output<T>;
}
