import * as pulumi from "@pulumi/pulumi";
import { setTimeout as sleep } from "node:timers/promises";
import { descendantsOf, isAwaitingEngine, isRemote, lineageOf, logicalNameOf, urnOf } from "../sdk/internals";
import { transformLaterResources } from "../sdk/later-resources";
import { registeredBelow } from "../sdk/registrations";

const STEP_MS = 25;
/**
 * For how many steps the program must have asked nothing of the engine before the guard stops waiting. A resource that
 * is still not registered by then is taken to be waiting for the guard. That is rare for one declared before it.
 */
const IDLE_STEPS = { forNothing: 4, forLater: 80, forEarlier: 1200 };
/** Once all is registered, an `apply()` may still be waiting for a function call. So may anything else, for much longer. */
const MOST_BUSY_STEPS = 1200;

/**
 * What was declared before a guard, and what that code declares later in an `apply()`.
 *
 * The guard depends only on resources that Pulumi has registered already. None of those can depend on the
 * guard, so there is no cycle. A local component is left out, since to depend on it is to wait for its later children too.
 */
export class EarlierResources {
  /** For the guard's resource. It stays empty unless `hold` is called before the program next yields. */
  readonly dependsOn: Promise<pulumi.Resource[]>;
  private readonly beforeGuard: ReadonlySet<pulumi.Resource>;
  private readonly afterGuard = new WeakSet<pulumi.Resource>();
  private state: "off" | "never" | "collecting" | "closed" = "off";

  constructor(private readonly guard: pulumi.Resource) {
    const root = lineageOf(guard).at(-1) ?? guard;
    this.beforeGuard = new Set(descendantsOf(root));
    this.dependsOn = Promise.resolve().then(async () => {
      if (this.state !== "collecting") {
        this.state = "never";
        return [];
      }
      const { resources, pending } = await this.collect(root, MOST_BUSY_STEPS);
      this.state = "closed";
      for (const each of pending) if (this.beforeGuard.has(each)) this.warn(logicalNameOf(each));
      return resources;
    });
  }

  get areHeld(): boolean {
    return this.state === "collecting" || this.state === "closed";
  }

  /** Makes the guard depend on them. */
  hold(): void {
    if (this.state === "never") {
      throw new pulumi.ResourceError(
        "Call holdStack() right after the guard's constructor, before any await or apply().",
        this.guard,
        true,
      );
    }
    if (this.state !== "off") return;
    this.state = "collecting";
    transformLaterResources(this.guard, ({ resource, name, opts }, isAfterCall) => {
      if (isAfterCall) this.afterGuard.add(resource);
      else if (this.state === "closed" && pulumi.CustomResource.isInstance(resource) && !opts.urn) this.warn(name);
    });
  }

  /** The URNs of those within a component. It does not wait for the rest of the stack. */
  async within(component: pulumi.Resource): Promise<string[]> {
    const { resources } = await this.collect(component, IDLE_STEPS.forNothing);
    return [...new Set(await Promise.all(resources.map(urnOf)))];
  }

  /** Waits until all below `root` is registered, apart from the `pending` resources, which seem to wait for the guard. */
  private async collect(
    root: pulumi.Resource,
    mostBusySteps: number,
  ): Promise<{ resources: pulumi.Resource[]; pending: Set<pulumi.Resource> }> {
    const urns = new Map<pulumi.Resource, string | undefined>();
    const pending = new Set<pulumi.Resource>();
    const watch = async (resource: pulumi.Resource): Promise<void> => {
      urns.set(resource, undefined);
      pending.add(resource);
      // Pulumi itself reports a resource that has failed.
      urns.set(resource, await urnOf(resource).catch(() => undefined));
      pending.delete(resource);
    };
    const isNew = (each: pulumi.Resource): boolean =>
      !urns.has(each) &&
      (pulumi.CustomResource.isInstance(each) || isRemote(each)) &&
      !lineageOf(each).some((one) => one === this.guard || this.afterGuard.has(one));

    for (let idle = 0, busy = 0; ; await sleep(STEP_MS)) {
      idle = isAwaitingEngine() ? 0 : idle + 1;
      busy = pending.size > 0 ? 0 : busy + 1;
      const isEarlyPending = idle > 0 && [...pending].some((each) => this.beforeGuard.has(each));
      const mostIdle = IDLE_STEPS[isEarlyPending ? "forEarlier" : pending.size > 0 ? "forLater" : "forNothing"];
      const isOver = idle >= mostIdle || busy >= mostBusySteps;
      // A stack may have thousands of resources, so they are listed at the start and before the end, and not at each step.
      if (urns.size > 0 && !isOver) continue;
      const found = descendantsOf(root).filter(isNew);
      if (found.length === 0 && isOver) break;
      for (const each of found) void watch(each);
      if (found.length > 0) idle = busy = 0;
    }
    // The children of a remote component have no object in this program.
    const byUrn = (urn: string): pulumi.Resource[] =>
      [urn, ...registeredBelow(urn)].map((each) => new pulumi.DependencyResource(each));
    return { resources: [...urns].flatMap(([each, urn]) => (!urn ? [] : isRemote(each) ? byUrn(urn) : each)), pending };
  }

  private warn(name: string | undefined): void {
    void pulumi.log.warn(
      `Resource ${name} was not ready when this guard collected its dependencies, so a destroy may delete it before ` +
        "the guard has finished. If it must outlive the guard, name it in the guard's dependsOn.",
      this.guard,
    );
  }
}
