import { isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { csiPlugins, isCsiPlugin } from "../../../relations/storage/csi-plugins";
import { driversOf, needsSettling } from "../../../relations/storage/drivers";
import { controllerFinalizers } from "../../../relations/finalizers";
import { grantsOf } from "../../../relations/controllers/rbac";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { liveMembers } from "../../select/selected-object";
import { DELAY } from "../timing";
import type { Gate, Delay } from "./gate";

/** The extra wait for clean-up that the API does not show. It delays the deletion of controllers, and the end. */
export class Settling implements Gate {
  private waitMs: number;
  /** The UIDs of the objects whose going starts the wait again. */
  private readonly users = new Set<string>();

  constructor(
    private readonly asked: number | undefined,
    /** The wait begins with the teardown, since users may have gone just before. */
    private since: number,
  ) {
    this.waitMs = (asked ?? 0) * 1000;
  }

  check({ plan, gone, startedAt }: Round, now: number): Delay {
    this.observe(plan, gone, now);
    const until = this.since + this.waitMs;
    if (this.waitMs === 0 || startedAt >= until) return {};
    const delayed = plan.groups.filter(({ members }) =>
      members.some(({ object }) => this.isController(plan.world, object)),
    );
    return { groups: new Set(delayed), delaysEnd: true, until };
  }

  private observe({ world, groups, specs }: Plan, gone: readonly LiveObject[], now: number): void {
    if (gone.some(({ uid }) => this.users.has(uid))) this.since = now;
    if (this.asked !== undefined) {
      for (const { object, role } of this.asked === 0 ? [] : groups.flatMap(liveMembers)) {
        if (role === "dependent" || isServed(world, object)) this.users.add(object.uid);
      }
      return;
    }
    const settles = (drivers: readonly string[]): boolean => drivers.some((driver) => needsSettling(world, driver));
    for (const { object } of groups.flatMap(liveMembers)) {
      if (isKind(object, KIND.pod) && settles(driversOf(world, object))) this.users.add(object.uid);
    }
    if (this.users.size > 0 || settles(specs.flatMap(({ drivers = [] }) => drivers))) {
      this.waitMs = DELAY.unstagingMs;
    }
  }

  private isController(world: World, object: LiveObject): boolean {
    // A node takes the controllers on it along.
    if (isKind(object, KIND.csiDriver) || (this.asked !== undefined && isKind(object, KIND.node))) return true;
    if (!isKind(object, ...WORKLOAD_KINDS) || driversOf(world, object).length > 0) return false;
    const isPlugin = isCsiPlugin(object) && csiPlugins(world).some(({ workload }) => workload === object);
    return isPlugin || (this.asked !== undefined && grantsOf(world, object).length > 0);
  }
}

function isServed(world: World, object: LiveObject): boolean {
  return isCustom(object) || controllerFinalizers(object).length > 0 || driversOf(world, object).length > 0;
}
