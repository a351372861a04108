import * as pulumi from "@pulumi/pulumi";
import { AsyncLocalStorage } from "node:async_hooks";
import { declaredBeside, lineageOf, transformLaterChildren } from "./internals";

/** The calls that the running code comes after. They share one store, since each store slows every promise. */
const callsBefore = new AsyncLocalStorage<readonly unknown[]>();

/**
 * Applies the transformation to the resources that the program goes on to declare after this call. Code that was
 * scheduled before the call, such as an earlier `apply()`, is passed with `isAfterCall` false.
 */
export function transformLaterResources(
  beside: pulumi.Resource,
  transform: (
    args: pulumi.ResourceTransformationArgs,
    isAfterCall: boolean,
  ) => pulumi.ResourceTransformationResult | void,
): void {
  callsBefore.enterWith([...(callsBefore.getStore() ?? []), transform]);
  const transformation: pulumi.ResourceTransformation = (args) =>
    transform(args, callsBefore.getStore()?.includes(transform) === true) ?? undefined;
  // A resource copies its parent's transformations, so those that exist already need this one too. Other components
  // are left out: a guard may depend on one, and so on its later children.
  const customResources = declaredBeside(beside).filter((each) => pulumi.CustomResource.isInstance(each));
  for (const parent of new Set([...lineageOf(beside), ...customResources]))
    transformLaterChildren(parent, transformation);
}
