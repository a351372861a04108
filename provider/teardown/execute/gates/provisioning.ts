import { attempt } from "../../../cluster/errors/attempt";
import type { Reader } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import { findingAbout } from "../../../contract/verdict";
import { bodyOf } from "../../../objects/bodies";
import { KIND } from "../../../objects/kinds";
import { isTerminating, type LiveObject } from "../../../objects/object";
import { driversOf } from "../../../relations/storage/drivers";
import { isProvisioning } from "../../../relations/storage/volumes";
import { eventsAbout } from "../../diagnose/evidence";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { liveMembers } from "../../select/selected-object";
import { readyGroups } from "../awaited";
import { DELAY } from "../timing";
import type { Gate, Delay } from "./gate";

/** A provisioner reports its own timeouts as failures, although the disk is still being made. */
const STILL_WORKING = /DeadlineExceeded|deadline exceeded|in progress|already exists/i;

/**
 * Delays the deletion of claims whose disks are being made, until the timeout if need be. Once such a claim is gone,
 * nothing in the API shows that the driver has work left. A claim that will never bind must still go.
 */
export class Provisioning implements Gate {
  /** For each claim, when it is judged again. */
  private readonly judgeAt = new Map<string, number>();

  constructor(private readonly reader: Reader) {}

  async check({ plan, startedAt }: Round): Promise<Delay> {
    const unbound = readyGroups(plan).flatMap((group) =>
      (group.action === "delete" ? liveMembers(group) : [])
        .filter(({ object }) => !isTerminating(object) && isProvisioning(plan.world, object))
        .map(({ object }) => ({ group, claim: object })),
    );
    const verdicts = await Promise.all(unbound.map(({ claim }) => this.mustWait(plan, claim, startedAt)));
    const delayed = unbound.filter((_, index) => verdicts[index]);
    const objects = delayed.map(({ claim }) => claim);
    if (delayed.length === 0) return {};
    return {
      groups: new Set(delayed.map(({ group }) => group)),
      awaited: { objects, reason: "its volume is being provisioned" },
      finding: findingAbout(objects, "was not deleted", {
        code: "in-progress",
        cause: "Its disk may still be being made, and would be left behind",
        advice: [{ text: "Resume once the claim is bound, or once an Event on it says that provisioning has failed." }],
      }),
    };
  }

  private async mustWait(plan: Plan, claim: LiveObject, now: number): Promise<boolean> {
    const judgeAt = this.judgeAt.get(claim.uid);
    if (judgeAt !== undefined && now < judgeAt) return true;
    if (judgeAt !== undefined && !(await this.mayStillBind(plan, claim))) return false;
    this.judgeAt.set(claim.uid, now + DELAY.provisioningMs);
    return true;
  }

  private async mayStillBind({ world, specs, exceptions }: Plan, claim: LiveObject): Promise<boolean> {
    const read = await attempt(eventsAbout(this.reader, world, claim));
    const events = read instanceof ClusterError ? [] : read.map((one) => bodyOf(one, KIND.event));
    const warning = events.findLast(({ type }) => type === "Warning");
    if (warning !== undefined) return STILL_WORKING.test(warning.message ?? "");
    if (events.some(({ reason }) => reason === "Provisioning")) return true;
    // No Event shows that a provisioner has begun. One that is about to go would get no second chance, if it has.
    const goes = (driver: string): boolean =>
      specs.some(({ drivers }) => drivers?.includes(driver)) ||
      (exceptions.coversAllUsers && world.find(KIND.csiDriver, driver) !== undefined);
    return driversOf(world, claim).some(goes) && this.reader.now() - claim.createdAt <= DELAY.hopelessClaimMs;
  }
}
