import type { Reader } from "../cluster/cluster";
import type { Losses, PlanSummary } from "../contract/events";
import type { Harm, PlainRef } from "../contract/forecast";
import type { Notice } from "../contract/notices";
import type { Target, TeardownRequest } from "../contract/request";
import { distinct } from "../objects/collections";
import { resourceName, toRef, type ObjectRef } from "../objects/object";
import type { World } from "../objects/world";
import { crdOf } from "../relations/containment";
import { departureOf, likelyControllersOf, type Change } from "./plan/departure";
import { balancerOf, diskOf } from "./plan/outside";
import { goneWith, liveObjectsAt } from "./plan/plain-deletion";
import { plan } from "./plan/plan";
import { summarize } from "./plan/summary";
import { describeTarget, type TargetNotes } from "./plan/target-notes";
import { Tracker } from "./plan/tracker";
import { Scanner } from "./scan/scanner";
import { scanScopeOf, startFor } from "./scan/scope";
import { notVerified } from "./select/list-failures";

/** One scan of a cluster, on which deletions are tried out one after another. It never writes. */
export class Forecast {
  constructor(private world: World) {}

  static async scan(reader: Reader, requests: readonly TeardownRequest[]): Promise<Forecast> {
    const scopes = requests.map((request) => scanScopeOf(request));
    const named = scopes.flatMap((scope) => scope.named);
    const namespaces = distinct(scopes.flatMap((scope) => scope.namespaces));
    return new Forecast(await new Scanner(reader).scan({ named, namespaces }));
  }

  /** Reads no more of the cluster than `ask` needs, and may call it several times. */
  static answer<Answer>(
    reader: Reader,
    request: TeardownRequest,
    ask: (forecast: Forecast) => Answer,
  ): Promise<Answer> {
    return new Scanner(reader, startFor(request.target)).scanFor(scanScopeOf(request), (world) =>
      ask(new Forecast(world)),
    );
  }

  plan(request: TeardownRequest): PlanSummary {
    const tracker = Tracker.first(this.world, request);
    return summarize(plan(this.world, request, tracker), request, tracker);
  }

  /** Later deletions on either of the two do not show on the other. */
  copy(): Forecast {
    return new Forecast(this.world);
  }

  /** These objects, and all that follows when they get a plain DELETE request. */
  goneWith(refs: readonly PlainRef[]): Losses & { objects: ObjectRef[]; uids: string[] } {
    const { world } = this;
    const gone = [...goneWith(world, liveObjectsAt(world, refs), { withContents: true })];
    return {
      uids: gone.map(({ uid }) => uid),
      objects: gone.map(toRef),
      disks: distinct(gone.map((object) => diskOf(world, object))),
      balancers: distinct(gone.map(balancerOf)),
    };
  }

  /** These objects, and what they own. */
  ownedWith(refs: readonly PlainRef[]): ObjectRef[] {
    return [...goneWith(this.world, liveObjectsAt(this.world, refs), { withContents: false })].map(toRef);
  }

  /** What a guard with this target answers for, or that it matches nothing. */
  describe(target: Target): TargetNotes {
    return describeTarget(this.world, target);
  }

  /** What the scan could not see. An aggregated API that is down stores nothing that an update could strand. */
  notVerified(): Notice | undefined {
    const { world } = this;
    return world.listFailures.some(({ cause }) => cause.type !== "api-service") ? notVerified(world) : undefined;
  }

  departure(
    target: Target,
    change: Record<keyof Change, readonly PlainRef[]>,
    { onlyUsers }: { onlyUsers: boolean },
  ): Harm {
    const { world } = this;
    return departureOf(
      world,
      target,
      {
        leaving: liveObjectsAt(world, change.leaving),
        alsoLeaving: liveObjectsAt(world, change.alsoLeaving),
        staying: liveObjectsAt(world, change.staying),
      },
      onlyUsers,
    );
  }

  /** Those of the objects that seem to be controllers of what the target names. */
  controllersAmong(refs: readonly PlainRef[], target: Target): ObjectRef[] {
    return likelyControllersOf(this.world, target, liveObjectsAt(this.world, refs)).map(toRef);
  }

  /** Those of the objects that the teardown would have to delete. */
  usersAmong(refs: readonly PlainRef[], request: TeardownRequest): ObjectRef[] {
    const { groups } = plan(this.world, request);
    const members = groups.filter(({ action }) => action !== "wait").flatMap((group) => group.members);
    const users = new Set(members.filter(({ role }) => role !== "target").map(({ object }) => object));
    const install = new Set(liveObjectsAt(this.world, request.target.install ?? []));
    return liveObjectsAt(this.world, refs)
      .filter((object) => users.has(object) && !install.has(object))
      .map(toRef);
  }

  /** From now on, these objects count as gone. */
  remove(gone: readonly string[]): void {
    const uids = new Set(gone);
    if (uids.size === 0) return;
    const { world } = this;
    const retired = world.kinds.filter((kind) => uids.has(crdOf(world, kind)?.uid ?? "")).map(resourceName);
    this.world = world.without(uids, retired);
  }
}
