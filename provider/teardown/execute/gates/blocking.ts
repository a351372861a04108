import type { Clock } from "../../../cluster/clock";
import type { Cluster } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import { poll, within } from "../../../cluster/polling";
import type { Advice } from "../../../contract/events";
import type { Notice } from "../../../contract/notices";
import { findingAbout } from "../../../contract/verdict";
import { isKind } from "../../../objects/bodies";
import { distinct } from "../../../objects/collections";
import { coreKind } from "../../../objects/kind-table";
import { isCustom, KIND } from "../../../objects/kinds";
import type { Manifest } from "../../../objects/manifest";
import { kindKey, refKey, type ApiKind, type LiveObject } from "../../../objects/object";
import { TEARDOWN_MANAGER } from "../../../objects/own-marks";
import type { World } from "../../../objects/world";
import { BLOCK_BINDING, BLOCK_NAME, BLOCK_POLICY, servesBlock } from "../../../relations/admission/block";
import { isKnownNodeMaker } from "../../../relations/facts";
import { controllerFinalizers } from "../../../relations/finalizers";
import { recreatorOf } from "../../../relations/gitops/managers";
import { isLoadBalancer } from "../../../relations/network/load-balancers";
import { isAutoscaled } from "../../../relations/nodes";
import { isReclaimedKind } from "../../../relations/storage/reclaim";
import type { Plan } from "../../plan/plan";
import type { Round } from "../../plan/planner";
import { parentsToDelete } from "../../select/exceptions";
import { liveMembers } from "../../select/selected-object";
import { cameBack } from "../../select/wording";
import { blockNotice, liftBlock } from "../block/lifting";
import { BLOCK_EXPIRES, deniedBy, LIFT, manifestsOf, type Denied } from "../block/manifests";
import type { Deleter } from "../deleter";
import { BLOCK } from "../timing";
import type { Gate, Delay } from "./gate";

const POLICY_REF = { ...BLOCK_POLICY, name: BLOCK_NAME };

/**
 * Puts an admission policy in force before a whole cluster's first deletion, so that nothing comes back. Where that
 * cannot be done, it delays the end for a quiet time, and fails the teardown if something comes back meanwhile.
 */
export class Blocking implements Gate {
  /** It is set at the first read, which shows the cluster's clock. */
  private expires = "";
  /** What the policy denies, and since when, once this run has applied it. */
  private placed?: Denied & { at: number };
  /** Why the policy cannot be relied on. */
  private trouble?: string;
  private quietSince?: number;

  constructor(
    private readonly cluster: Cluster,
    private readonly deleter: Deleter,
    private readonly clock: Clock,
    private readonly run: { timeoutSeconds: number; stackName?: string },
    private readonly inform: (notice: Notice) => void,
  ) {}

  check(round: Round, now: number): Delay {
    const { plan, tracker, isScan, startedAt } = round;
    const { world } = plan;
    const lastsMs = Math.min(this.run.timeoutSeconds * 1000 + BLOCK.afterDeadlineMs, BLOCK.longestMs);
    this.expires ||= new Date(this.cluster.reader.now() + lastsMs).toISOString();
    const isMissing = (kind: ApiKind): boolean =>
      !world.at({ ...kind, name: BLOCK_NAME }) && !world.listFailureAt({ ...kind, name: BLOCK_NAME });
    if (!servesBlock(world.kinds)) this.giveUp(round, "the API server has no ValidatingAdmissionPolicy");
    if (isScan && startedAt >= (this.placed?.at ?? Infinity) && [BLOCK_POLICY, BLOCK_BINDING].some(isMissing))
      this.giveUp(round, "someone has lifted the block");
    const quiet = this.trouble === undefined ? {} : this.watch(round, now);
    if (tracker.cannotBlock) return quiet;

    const earlier = this.placed ?? deniedBy(world.at(POLICY_REF));
    const wanted = toDeny(plan, earlier);
    const lists = ["names", "poolKinds", "claimOwners"] as const;
    if (this.placed && lists.every((list) => wanted[list].length === earlier[list].length)) return quiet;
    const delayed = { ...quiet, groups: new Set(plan.groups), delaysEnd: true };
    if (plan.refusals.length > 0 || plan.blockingListFailures.length > 0) return delayed;
    return { ...delayed, until: now, write: () => this.place(round, wanted) };
  }

  /** Removes what this run has applied, unless it has succeeded with a whole block. Returns how to do that by hand, if it could not. */
  async close(hasSucceeded: boolean): Promise<Advice[]> {
    if (!this.deleter.hasChanged(POLICY_REF) || (hasSucceeded && this.placed)) return [];
    // An interrupt has closed the teardown's own connection.
    const cluster = this.cluster.reopen();
    const lifting = liftBlock(cluster, BLOCK_EXPIRES, this.expires).then(() => true);
    const isLifted = await within(BLOCK.liftingMs, lifting, this.clock).catch(() => false);
    cluster.close();
    const text = `Creation is still blocked, until ${this.expires}. If the cluster is to stay, lift that:`;
    return isLifted ? [] : [{ text, kubectl: LIFT }];
  }

  private async place(round: Round, denied: Denied): Promise<void> {
    const { expires, clock } = this;
    const stack = this.run.stackName;
    const { policy, binding, probe } = manifestsOf({ ...denied, stack, expires }, round.plan.world.kinds);
    const options = { fieldManager: TEARDOWN_MANAGER, force: true };
    const apply = (kind: ApiKind, manifest: Manifest): Promise<LiveObject | ClusterError> =>
      this.deleter.sendFor({ ...kind, name: BLOCK_NAME }, (writer) => writer.apply(kind, manifest, options));
    let answer = await apply(BLOCK_POLICY, policy);
    if (!(answer instanceof ClusterError) && !this.placed) answer = await apply(BLOCK_BINDING, binding);
    if (answer instanceof ClusterError) return this.giveUp(round, answer.message);
    if (!this.placed) this.inform(blockNotice(stack, expires));
    this.placed = { ...denied, at: clock.now() };

    // The API server takes up to a second to load a policy, and only a denial shows that it has.
    const isDenied = (): Promise<boolean> =>
      this.cluster.writer.apply(coreKind(KIND.configMap, true), probe, { ...options, dryRun: "apply" }).then(
        () => false,
        (error: unknown) => error instanceof ClusterError && error.message.includes(`Policy '${BLOCK_NAME}'`),
      );
    if (!(await poll(isDenied, Boolean, { forMs: BLOCK.inForceMs, stop: this.deleter.stop, clock })))
      this.trouble ??= `a dry run of ConfigMap default/${BLOCK_NAME} did not show that the policy is in force`;
  }

  /** From the next read on, a GitOps parent that would put something back is a refusal. */
  private giveUp({ tracker }: Round, trouble: string): void {
    if (!tracker.cannotBlock) this.trouble = trouble;
    tracker.cannotBlock = true;
  }

  private watch({ plan, tracker, startedAt }: Round, now: number): Delay {
    const text = `Creation may not be blocked, because ${this.trouble}. The teardown watches for ${BLOCK.quietMs / 1000} quiet seconds instead, and cannot see what comes back later.`;
    const notices = [{ code: "not-blocked", text }];
    const wasQuiet = this.quietSince !== undefined;
    if (plan.groups.length === 0) {
      const until = (this.quietSince ??= now) + BLOCK.quietMs;
      return { notices, delaysEnd: startedAt < until, until };
    }
    const findings = plan.groups
      .flatMap(liveMembers)
      .filter(({ object }) => wasQuiet && tracker.timesChased(object) !== undefined && mayOwnSomethingOutside(object))
      .map(({ object }) => findingAbout([object], "was deleted", cameBack(object, "", recreatorOf(object))));
    if (findings.length > 0) return { notices, end: { result: "refused", findings } };
    this.quietSince = undefined;
    return { notices };
  }
}

function mayOwnSomethingOutside(object: LiveObject): boolean {
  return isLoadBalancer(object) || isKind(object, KIND.claim) || isCustom(object);
}

/** What the policy must deny for this plan, together with what it has denied so far. */
function toDeny(plan: Plan, earlier: Denied): Denied {
  const { world, groups } = plan;
  const isAlwaysAllowed = (object: LiveObject): boolean =>
    isKind(object, KIND.pod, KIND.job) || isReclaimedKind(object) || isAutoscaled(world, object);
  const deleted = groups.flatMap(({ root }) =>
    root.role === "reclaimed" || isAlwaysAllowed(root.object) ? [] : root.object,
  );
  const parents = parentsToDelete(plan.exceptions);
  const claimOwners = groups.flatMap((group) => {
    const objects = liveMembers(group).map(({ object }) => object);
    const isAtWork = (one: LiveObject): boolean =>
      controllerFinalizers(one).length > 0 && !isLoadBalancer(one) && !isAlwaysAllowed(one);
    return objects.some(isAtWork) ? objects.filter((one) => isAtWork(one) || isCustom(one)) : [];
  });
  return {
    names: distinct([...earlier.names, ...[...deleted, ...parents].map(refKey)]),
    poolKinds: distinct([...earlier.poolKinds, ...world.kinds.filter((kind) => isPoolKind(world, kind)).map(kindKey)]),
    // Once no finalizer is left to do its work, no new claim would ever be deleted.
    claimOwners:
      claimOwners.length === 0 ? [] : distinct([...earlier.claimOwners, ...claimOwners.map(({ uid }) => uid)]),
  };
}

function isPoolKind(world: World, kind: ApiKind): boolean {
  const [example] = isCustom(kind) ? world.all(kindKey(kind)) : [];
  return example ? isAutoscaled(world, example) : isCustom(kind) && isKnownNodeMaker(world, kind);
}
