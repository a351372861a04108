import * as pulumi from "@pulumi/pulumi";
import { AsyncLocalStorage } from "node:async_hooks";
import { declaredBeside, lineageOf, transformLaterChildren } from "./internals";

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
  const afterCall = new AsyncLocalStorage<true>();
  afterCall.enterWith(true);
  const transformation: pulumi.ResourceTransformation = (args) =>
    transform(args, afterCall.getStore() === true) ?? undefined;
  // A resource copies its parent's transformations, so those that exist already need this one too. Other components
  // are left out: a guard may depend on one, and so on its later children.
  const customResources = declaredBeside(beside).filter((each) => pulumi.CustomResource.isInstance(each));
  for (const parent of new Set([...lineageOf(beside), ...customResources]))
    transformLaterChildren(parent, transformation);
}
