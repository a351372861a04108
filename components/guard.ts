import * as pulumi from "@pulumi/pulumi";
import type { ProgramView } from "../provider/stack/program-view";
import { BACKSTOP } from "../provider/stack/stub";
import { RESOURCE_TYPE_PREFIX, TeardownComponent, type ResourceSetup } from "./component";
import { noteCover, viewOfProgram } from "./program/program-view";
import { lineageOf } from "./sdk/internals";
import { transformLaterResources } from "./sdk/later-resources";
import { declaredOptionsOf, isRetainedBy, registeredOptionsOf } from "./sdk/registrations";
import { EarlierResources } from "./program/earlier-resources";

/** Sits between a controller and its users. It writes nothing at create; its delete returns once nothing needs the controller. */
export abstract class Guard extends TeardownComponent {
  /** @internal */
  protected abstract readonly resource: pulumi.CustomResource;
  /** @internal */
  protected readonly earlier = new EarlierResources(this);

  /** @internal */
  protected declareGuard(
    type: string,
    args: object | undefined,
    { cluster, ...setup }: ResourceSetup & { cluster?: Promise<ProgramView["cluster"]> } = {},
  ): pulumi.CustomResource {
    const program = async (dependsOn: unknown): Promise<string> => {
      const view = await viewOfProgram(this, { dependsOn, args }, this.earlier);
      return JSON.stringify({ ...view, cluster: await cluster });
    };
    const resource = this.declareResource(type, args, { ...setup, held: this.earlier.dependsOn, program });
    // The program runs at every update, unlike the provider, so this warning is repeated until the option is gone.
    resource.urn.apply(() => warnIfDeleteIsSkipped(resource, this));
    return resource;
  }

  /**
   * Makes every Kubernetes resource and every component of this package that is declared after this call depend on
   * the guard. No URN changes. Call it where the program goes on to declare them, not inside an `apply()` or an async
   * helper. Children of a component that exists already are covered only if the guard is inside it too.
   * @returns the guard
   */
  coverStack(): this {
    transformLaterResources(this, ({ type, props, opts }, isAfterCall) => {
      // Code that was scheduled before this call may be making the controller, which the guard waits for.
      if (!isAfterCall || !(type.startsWith("kubernetes:") || type.startsWith(RESOURCE_TYPE_PREFIX))) return undefined;
      if (type === RESOURCE_TYPE_PREFIX + BACKSTOP) return undefined;
      if (opts.parent instanceof Guard && type.startsWith(RESOURCE_TYPE_PREFIX)) noteCover(opts.parent, this.resource);
      const { dependsOn } = pulumi.mergeOptions({ dependsOn: opts.dependsOn }, { dependsOn: [this.resource] });
      return { props, opts: { ...opts, dependsOn } };
    });
    return this;
  }

  /**
   * Makes the guard depend on every resource that was declared before it, of any provider, so that node groups, roles
   * and add-ons outlive its wait. That includes what an earlier `apply()` declares. No URN changes. Call it right after
   * the constructor, and declare the controller's users below it.
   * @returns the guard
   */
  holdStack(): this {
    this.earlier.hold();
    return this;
  }
}

/** With either of these options Pulumi forgets the guard without calling its delete. Both pass down from a parent. */
async function warnIfDeleteIsSkipped(resource: pulumi.Resource, guard: pulumi.Resource): Promise<void> {
  const optionsOf = async (each: pulumi.Resource): Promise<pulumi.ResourceOptions[]> => [
    await registeredOptionsOf(each),
    declaredOptionsOf(each) ?? {},
  ];
  const options = (await Promise.all(lineageOf(resource).map(optionsOf))).flat();
  if (options.some(({ deletedWith }) => deletedWith)) {
    await pulumi.log.warn(
      "This guard or one of its parents has the option deletedWith. When the resource that it names is deleted too, " +
        "Pulumi skips the guard's delete, and nothing will be drained. Remove the option. A child cannot clear its " +
        "parent's, so move the guard out of such a parent.",
      guard,
    );
  }
  if (isRetainedBy(options)) {
    await pulumi.log.warn(
      "This guard or one of its parents has the option retainOnDelete. Pulumi skips the guard's delete, and nothing " +
        "will be drained. To drain, give the guard retainOnDelete: false.",
      guard,
    );
  }
}
