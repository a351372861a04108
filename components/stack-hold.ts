import * as pulumi from "@pulumi/pulumi";
import { setTimeout as sleep } from "node:timers/promises";
import { declaredBeside, isAwaitingEngine, isRemote, lineageOf, logicalNameOf, urnOf } from "./sdk/internals";
import { transformLaterResources } from "./sdk/later-resources";
import { registeredBelow } from "./sdk/registrations";

const STEP_MS = 25;
/**
 * For how many steps the program must have asked nothing of the engine before the guard stops waiting. A resource that
 * is still not registered by then is taken to be waiting for the guard. That is rare for one declared before it.
 */
const IDLE_STEPS = { forNothing: 4, forLater: 80, forEarlier: 1200 };
/** Once all is registered, an `apply()` may still be waiting for a function call. So may anything else, for much longer. */
const MOST_BUSY_STEPS = 1200;

/**
 * Makes a guard depend on what was declared before it, and on what that code declares later in an `apply()`.
 *
 * The guard depends only on resources that Pulumi has registered already, by their URNs. None of those can depend on the
 * guard, so there is no cycle. A local component is left out, since to depend on it is to wait for its later children too.
 */
export class StackHold {
  /** For the guard's resource. It stays empty unless `start` is called before the program next yields. */
  readonly dependsOn: Promise<pulumi.Resource[]>;
  private readonly earlier: ReadonlySet<pulumi.Resource>;
  private readonly following = new WeakSet<pulumi.Resource>();
  private readonly urns = new Map<pulumi.Resource, string | undefined>();
  private state: "off" | "never" | "collecting" | "closed" = "off";

  constructor(private readonly guard: pulumi.Resource) {
    this.earlier = new Set(declaredBeside(guard));
    this.dependsOn = Promise.resolve().then(() => {
      if (this.state === "collecting") return this.collect();
      this.state = "never";
      return [];
    });
  }

  get isOn(): boolean {
    return this.state === "collecting" || this.state === "closed";
  }

  start(): void {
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
      if (isAfterCall) this.following.add(resource);
      else if (this.state === "closed" && pulumi.CustomResource.isInstance(resource) && !opts.urn) this.warn(name);
    });
  }

  private async collect(): Promise<pulumi.Resource[]> {
    for (let idle = 0, busy = 0; ; await sleep(STEP_MS)) {
      const before = this.urns.size;
      const pending = this.pending();
      const isBusy = this.urns.size > before || isAwaitingEngine();
      idle = isBusy ? 0 : idle + 1;
      busy = pending.length > 0 ? 0 : busy + 1;
      const wait = pending.some((each) => this.earlier.has(each))
        ? "forEarlier"
        : pending.length > 0
          ? "forLater"
          : "forNothing";
      if (idle < IDLE_STEPS[wait] && busy < MOST_BUSY_STEPS) continue;

      this.state = "closed";
      for (const each of pending.filter((one) => this.earlier.has(one))) this.warn(logicalNameOf(each));
      // The children of a remote component have no object in this program.
      const urns = [...this.urns].flatMap(([each, urn]) =>
        urn ? [urn, ...(isRemote(each) ? registeredBelow(urn) : [])] : [],
      );
      return [...new Set(urns)].map((urn) => new pulumi.DependencyResource(urn));
    }
  }

  /** Takes note of new resources, and returns all that are not registered yet. */
  private pending(): pulumi.Resource[] {
    for (const each of declaredBeside(this.guard)) {
      if (this.urns.has(each) || !(pulumi.CustomResource.isInstance(each) || isRemote(each))) continue;
      if (lineageOf(each).some((one) => one === this.guard || this.following.has(one))) continue;
      this.urns.set(each, undefined);
      // Pulumi itself reports a resource that has failed.
      urnOf(each).then(
        (urn) => this.urns.set(each, urn),
        () => this.urns.set(each, ""),
      );
    }
    return [...this.urns].filter(([, urn]) => urn === undefined).map(([each]) => each);
  }

  private warn(name: string | undefined): void {
    void pulumi.log.warn(
      `Resource ${name} was not ready when this guard took hold of the stack, so a destroy may delete it before the ` +
        "guard has finished. If it must outlive the guard, name it in the guard's dependsOn.",
      this.guard,
    );
  }
}
