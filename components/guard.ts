import * as pulumi from "@pulumi/pulumi";
import { AsyncLocalStorage } from "node:async_hooks";
import { RESOURCE_TYPE_PREFIX, TeardownComponent } from "./component";
import { descendantsOf, internalsOf, lineageOf } from "./sdk/internals";

/** Sits between a controller and its users. It writes nothing at create; its delete returns once nothing needs the controller. */
export abstract class Guard extends TeardownComponent {
  /** @internal */
  protected abstract readonly resource: pulumi.CustomResource;

  /**
   * Makes every Kubernetes resource and every component of this package that is declared after this call depend on
   * the guard. No URN changes. Call it where the program goes on to declare them, not inside an `apply()` or an async
   * helper. Children of a component that exists already are covered only if the guard is inside it too.
   * @returns the guard
   */
  coverStack(): this {
    // Code that was scheduled before this call may be making the controller, which the guard waits for.
    const afterCall = new AsyncLocalStorage<true>();
    afterCall.enterWith(true);
    const cover: pulumi.ResourceTransformation = ({ type, props, opts }) => {
      if (!afterCall.getStore() || !(type.startsWith("kubernetes:") || type.startsWith(RESOURCE_TYPE_PREFIX)))
        return undefined;
      const { dependsOn } = pulumi.mergeOptions({ dependsOn: opts.dependsOn }, { dependsOn: [this.resource] });
      return { props, opts: { ...opts, dependsOn } };
    };
    // A resource copies its parent's transformations, so those that exist already need this one too. Other components
    // are left out: the guard may depend on one, and so on its later children.
    const lineage = lineageOf(this);
    const existing = lineage.slice(-1).flatMap(descendantsOf);
    for (const parent of [
      ...lineage,
      ...existing.filter((each) => pulumi.CustomResource.isInstance(each) && !lineage.includes(each)),
    ]) {
      const internals = internalsOf(parent);
      internals.__transformations = [...(internals.__transformations ?? []), cover];
    }
    return this;
  }
}
