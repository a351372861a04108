import { attempt } from "../../../cluster/attempt";
import type { Reader } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/cluster-error";
import { bodyOf } from "../../../objects/bodies";
import { KIND, parseKindKey } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { driversOf } from "../../../relations/drivers";
import type { Plan } from "../../plan/plan";
import { unboundClaims } from "../awaited";

const SHORT_HOLD_MS = 15_000;
/** A claim that has been pending for this long will not bind. */
const HOPELESS_MS = 30 * 60_000;
/** A provisioner reports its own timeouts as failures, although the disk is still being made. */
const STILL_WORKING = /DeadlineExceeded|deadline exceeded|in progress|already exists/i;

/**
 * Holds back the deletion of claims whose disks are being made: once such a claim is gone, nothing in the API shows that
 * the driver has work left. One that never binds must still go.
 */
export class Provisioning {
  private readonly holds = new Map<string, { since: number; until: number }>();

  constructor(
    private readonly reader: Reader,
    private readonly longestMs: number,
  ) {}

  /** The claims that are next to go, and that must wait. */
  async held(plan: Plan, now: number): Promise<Set<LiveObject>> {
    const claims = unboundClaims(plan);
    const verdicts = await Promise.all(claims.map((claim) => this.mustWait(plan, claim, now)));
    return new Set(claims.filter((_, index) => verdicts[index]));
  }

  private async mustWait(plan: Plan, claim: LiveObject, now: number): Promise<boolean> {
    const { since, until } = this.holds.get(claim.uid) ?? { since: now, until: now + SHORT_HOLD_MS };
    const extend = now >= until && now - since < this.longestMs && (await this.mayStillBind(plan, claim));
    this.holds.set(claim.uid, { since, until: extend ? now + SHORT_HOLD_MS : until });
    return extend || now < until;
  }

  private async mayStillBind({ world, served }: Plan, claim: LiveObject): Promise<boolean> {
    const leaving = [...served.guarded.drivers, ...served.own.drivers];
    // A driver that stays cleans up by itself.
    if (!driversOf(world, claim).some((driver) => leaving.includes(driver))) return false;
    if (this.reader.now() - claim.createdAt > HOPELESS_MS) return false;
    const kind = world.kindOf(parseKindKey(KIND.event));
    const fieldSelector = `involvedObject.uid=${claim.uid},type=Warning`;
    const events =
      kind && (await attempt(this.reader.list(kind, { namespace: claim.namespace, fieldSelector, full: true })));
    if (events === undefined || events instanceof ClusterError) return true;
    return events.objects.every((event) => STILL_WORKING.test(bodyOf(event, KIND.event).message ?? ""));
  }
}
