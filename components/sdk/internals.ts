import * as pulumi from "@pulumi/pulumi";

/** The parts of a resource that the SDK has long had but does not declare. */
interface ResourceInternals {
  __pulumiType?: string;
  __name?: string;
  __parentResource?: pulumi.Resource;
  __childResources?: Set<pulumi.Resource>;
  __transformations?: pulumi.ResourceTransformation[];
}

interface OutputInternals {
  isKnown: Promise<boolean>;
  promise(withUnknowns?: boolean): Promise<unknown>;
  allResources(): Promise<Set<pulumi.Resource>>;
}

export function internalsOf(resource: pulumi.Resource): ResourceInternals {
  return resource as ResourceInternals;
}

export function peek(output: pulumi.OutputInstance<unknown>): OutputInternals {
  return output as unknown as OutputInternals;
}

export function typeOf(resource: pulumi.Resource): string {
  return internalsOf(resource).__pulumiType ?? "";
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

export function isKubernetesResource(resource: pulumi.Resource): boolean {
  return typeOf(resource).startsWith("kubernetes:");
}

export function isOutput(value: unknown): value is pulumi.OutputInstance<unknown> {
  return pulumi.Output.isInstance(value);
}

/** `pulumi.output` for a value of any shape, which its own types reduce to `never`. */
export function outputOf(value: unknown): pulumi.OutputInstance<unknown> {
  return pulumi.output(value as object);
}

/** Whether the value comes later. One that then holds nothing is more often a mistake than a wish for the default. */
export function isDeferred(value: unknown): boolean {
  return isOutput(value) || value instanceof Promise;
}
