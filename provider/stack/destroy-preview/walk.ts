// Plays a destroy through on one scan of each cluster, in the order in which Pulumi deletes.
import { allLosses, type PlanSummary } from "../../contract/events";
import type { Casualty, Removal } from "../../contract/removal";
import type { PlainRef, TeardownRequest } from "../../contract/request";
import type { StackPlan } from "../../contract/stack-plan";
import { distinct, groupBy } from "../../objects/collections";
import type { World } from "../../objects/world";
import type { Planned } from "../../policy/stack-commands";
import { planOn, planRemoval, worldWithout } from "../../teardown/index";
import type { StackResource } from "../export-format";
import type { Stack } from "../stack";
import type { StackObject } from "../stack-objects";

/** One cluster, as one connection sees it. */
export interface Scan {
  world: World;
  /** The objects that Pulumi itself deletes, less those that are known to be in another cluster. */
  objects: readonly StackObject[];
}

/** A component whose delete would run a teardown. */
export interface Teardown {
  resource: StackResource;
  state: Planned["state"];
  request: TeardownRequest;
  alsoDeletes?: readonly PlainRef[];
  scan: Scan;
}

/** Deleting one of these may remove a controller. */
const CONTROLLER_CARRYING_KINDS = ["Deployment", "DaemonSet", "StatefulSet", "Namespace"];

export class Walk {
  readonly plans = new Map<StackResource, { plan: PlanSummary; planned: Planned }>();
  /** By scan, the objects that are still there when Pulumi deletes a controller that they need. */
  readonly stranded = new Map<Scan, Casualty[]>();
  /** The UIDs of all that Pulumi and the components delete. */
  readonly gone = new Set<string>();
  private readonly removals: Removal[] = [];
  /** Each cluster as the steps so far have left it. */
  private readonly worlds: Map<Scan, World>;
  private readonly refsAt: Map<Scan, Map<number, StackObject[]>>;

  constructor(stack: Stack, scans: readonly Scan[], teardowns: readonly Teardown[]) {
    const depthOf = ({ resource }: { resource: StackResource }): number => stack.depthOf(resource);
    this.worlds = new Map(scans.map((scan) => [scan, scan.world]));
    this.refsAt = new Map(scans.map((scan) => [scan, groupBy(scan.objects, depthOf)]));
    const teardownsAt = groupBy(teardowns, depthOf);
    const depths = distinct([...teardowns, ...scans.flatMap(({ objects }) => objects)].map(depthOf));

    let run: number[] = [];
    for (const depth of depths.sort((a, b) => b - a)) {
      // A component waits for what Pulumi is deleting at the same time, so that comes first.
      run.push(depth);
      if (!teardownsAt.has(depth)) continue;
      for (const scan of scans) this.deletePlainly(scan, run);
      this.tearDown(new Set(teardownsAt.get(depth)));
      run = [];
    }
    for (const scan of scans) this.deletePlainly(scan, run);
  }

  get byPulumi(): StackPlan["byPulumi"] {
    return { ...allLosses(this.removals), objects: this.removals.flatMap(({ objects }) => objects) };
  }

  /**
   * Each plan costs a pass over the cluster, and a stack may be thousands of resources deep. So a run of depths is
   * planned at once, and is halved only while it removes a controller that has users, for whom the order matters.
   */
  private deletePlainly(scan: Scan, depths: readonly number[]): void {
    const refs = depths.flatMap((depth) => this.refsAt.get(scan)?.get(depth) ?? []).map(({ ref }) => ref);
    if (refs.length === 0) return;
    const removalOf = (some: readonly PlainRef[]): Removal => planRemoval(this.worldOf(scan), some, { declared: true });
    const removal = removalOf(refs);
    // Nothing orders the deletes of one depth, so a user that goes together with its controller is stranded too.
    const installParts = refs.filter(({ kind }) => CONTROLLER_CARRYING_KINDS.includes(kind));
    const alone =
      installParts.length > 0 && installParts.length < refs.length ? removalOf(installParts).casualties : [];
    const stranded = [...removal.casualties, ...alone].filter(({ harm }) => harm === "stranded");
    if (stranded.length > 0 && depths.length > 1) {
      const half = Math.ceil(depths.length / 2);
      for (const part of [depths.slice(0, half), depths.slice(half)]) this.deletePlainly(scan, part);
      return;
    }
    this.stranded.set(scan, [...(this.stranded.get(scan) ?? []), ...stranded]);
    this.removals.push(removal);
    this.markGone(removal.uids);
  }

  /** Of components that are deleted together, one that may not delete an object waits for another that may. */
  private tearDown(waiting: Set<Teardown>): void {
    while (waiting.size > 0) {
      let next: { teardown: Teardown; plan: PlanSummary } | undefined;
      for (const teardown of waiting) {
        const plan = planOn(this.worldOf(teardown.scan), teardown.request);
        if (next === undefined || plan.refusals.length === 0) next = { teardown, plan };
        if (plan.refusals.length === 0) break;
      }
      const { teardown, plan } = next!;
      const { resource, state, request, scan, alsoDeletes = [] } = teardown;
      const world = this.worldOf(scan);
      const planUnder: Planned["planUnder"] = (policy) =>
        planOn(world, { ...request, policy: { ...policy, uidsInState: request.policy.uidsInState } });
      this.plans.set(resource, { plan, planned: { urn: resource.urn, state, planUnder } });
      this.markGone([...plan.uids, ...distinct(alsoDeletes.map((ref) => world.at(ref)?.uid))]);
      waiting.delete(teardown);
    }
  }

  private worldOf(scan: Scan): World {
    return this.worlds.get(scan) ?? scan.world;
  }

  /** Several scans may be of one cluster. */
  private markGone(uids: readonly string[]): void {
    for (const uid of uids) this.gone.add(uid);
    for (const [scan, world] of this.worlds) this.worlds.set(scan, worldWithout(world, uids));
  }
}
