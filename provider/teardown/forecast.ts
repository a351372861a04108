import type { Reader } from "../cluster/cluster";
import type { PlanSummary } from "../contract/events";
import type { PlainRef, Removal } from "../contract/removal";
import type { Target, TeardownRequest } from "../contract/request";
import type { World } from "../objects/world";
import { planOn, scanAll, scanFor, worldWithout } from "./dry-run";
import { planRemoval } from "./plan/removal";
import { describeTarget, type TargetNotes } from "./plan/target-notes";

/** One scan of a cluster, on which deletions are tried out one after another. It never writes. */
export class Forecast {
  constructor(public world: World) {}

  static async scan(reader: Reader, requests: readonly TeardownRequest[]): Promise<Forecast> {
    return new Forecast(await scanAll(reader, requests));
  }

  static answer<T>(reader: Reader, request: TeardownRequest, ask: (forecast: Forecast) => T): Promise<T> {
    return scanFor(reader, request, (world) => ask(new Forecast(world)));
  }

  plan(request: TeardownRequest): PlanSummary {
    return planOn(this.world, request);
  }

  copy(): Forecast {
    return new Forecast(this.world);
  }

  goneWith(refs: readonly PlainRef[]): Removal {
    return planRemoval(this.world, refs, { declared: true });
  }

  describe(target: Target): TargetNotes {
    return describeTarget(this.world, target);
  }

  remove(gone: readonly string[]): void {
    this.world = worldWithout(this.world, gone);
  }
}
