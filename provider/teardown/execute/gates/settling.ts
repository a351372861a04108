import { isKind } from "../../../objects/bodies";
import { isCustom, KIND } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { csiPlugins } from "../../../relations/csi-plugins";
import { driversOf, needsSettling } from "../../../relations/drivers";
import { controllerFinalizers } from "../../../relations/finalizers";
import { grantsOf } from "../../../relations/rbac";
import { WORKLOAD_KINDS } from "../../../relations/workloads";
import type { Plan } from "../../plan/plan";
import { liveMembers, type DeletionGroup } from "../../select/selected-object";

const UNSTAGING_SECONDS = 10;

/** The extra wait for clean-up that the API does not show. It holds controllers back, and the end. */
export class Settling {
  private seconds: number;
  /** The UIDs of members whose going starts the wait again. */
  private readonly users = new Set<string>();

  constructor(
    private readonly asked: number | undefined,
    /** Users may have gone just before the teardown began. */
    private since: number,
  ) {
    this.seconds = asked ?? 0;
  }

  get until(): number {
    return this.seconds === 0 ? 0 : this.since + this.seconds * 1000;
  }

  observe({ world, groups, served }: Plan, gone: readonly LiveObject[], now: number): void {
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
    if (this.users.size > 0 || settles([...served.guarded.drivers, ...served.own.drivers])) {
      this.seconds = UNSTAGING_SECONDS;
    }
  }

  holdsBack(world: World, deletionGroup: DeletionGroup, startedAt: number): boolean {
    return startedAt < this.until && deletionGroup.members.some(({ object }) => this.isController(world, object));
  }

  private isController(world: World, object: LiveObject): boolean {
    if (isKind(object, KIND.csiDriver)) return true;
    if (!isKind(object, ...WORKLOAD_KINDS) || driversOf(world, object).length > 0) return false;
    const isPlugin = csiPlugins(world).some(({ workload }) => workload === object);
    return isPlugin || (this.asked !== undefined && grantsOf(world, object).length > 0);
  }
}

function isServed(world: World, object: LiveObject): boolean {
  return isCustom(object) || controllerFinalizers(object).length > 0 || driversOf(world, object).length > 0;
}
