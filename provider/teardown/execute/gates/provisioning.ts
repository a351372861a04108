import { attempt } from "../../../cluster/errors/attempt";
import type { Reader } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import { bodyOf } from "../../../objects/bodies";
import { KIND, parseKindKey } from "../../../objects/kinds";
import type { LiveObject } from "../../../objects/object";
import { driversOf } from "../../../relations/storage/drivers";
import { isProvisioning } from "../../../relations/storage/volumes";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { readyGroups } from "../awaited";
import { HOLD } from "../timing";
import type { Gate, Hold } from "./gate";

/** A provisioner reports its own timeouts as failures, although the disk is still being made. */
const STILL_WORKING = /DeadlineExceeded|deadline exceeded|in progress|already exists/i;

/**
 * Holds back the deletion of claims whose disks are being made: once such a claim is gone, nothing in the API shows that
 * the driver has work left. One that never binds must still go.
 */
export class Provisioning implements Gate {
  private readonly holds = new Map<string, { since: number; until: number }>();

  constructor(
    private readonly reader: Reader,
    private readonly longestMs: number,
  ) {}

  async check({ plan, startedAt }: Round): Promise<Hold> {
    const unbound = readyGroups(plan).filter(
      ({ action, root }) => action === "delete" && isProvisioning(plan.world, root.object),
    );
    const verdicts = await Promise.all(unbound.map(({ root }) => this.mustWait(plan, root.object, startedAt)));
    const held = unbound.filter((_, index) => verdicts[index]);
    const objects = held.map(({ root }) => root.object);
    return { groups: new Set(held), awaited: { objects, reason: "its volume is being provisioned" } };
  }

  private async mustWait(plan: Plan, claim: LiveObject, now: number): Promise<boolean> {
    const { since, until } = this.holds.get(claim.uid) ?? { since: now, until: now + HOLD.provisioningMs };
    const extend = now >= until && now - since < this.longestMs && (await this.mayStillBind(plan, claim));
    this.holds.set(claim.uid, { since, until: extend ? now + HOLD.provisioningMs : until });
    return extend || now < until;
  }

  private async mayStillBind({ world, specs }: Plan, claim: LiveObject): Promise<boolean> {
    const leaving = specs.flatMap(({ drivers = [] }) => drivers);
    // A driver that stays cleans up by itself.
    if (!driversOf(world, claim).some((driver) => leaving.includes(driver))) return false;
    if (this.reader.now() - claim.createdAt > HOLD.hopelessClaimMs) return false;
    const kind = world.kindOf(parseKindKey(KIND.event));
    const fieldSelector = `involvedObject.uid=${claim.uid},type=Warning`;
    const events =
      kind && (await attempt(this.reader.list(kind, { namespace: claim.namespace, fieldSelector, full: true })));
    if (events === undefined || events instanceof ClusterError) return true;
    return events.objects.every((event) => STILL_WORKING.test(bodyOf(event, KIND.event).message ?? ""));
  }
}
