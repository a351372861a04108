import { attempt } from "../../../cluster/errors/attempt";
import type { Writer, WriteResult } from "../../../cluster/cluster";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import type { Advice, Finding } from "../../../contract/events";
import { kubectlOn } from "../../../contract/verdict";
import { groupBy } from "../../../objects/collections";
import { isTerminating, kindKey, nameOf, toRef, type ApiKind, type LiveObject } from "../../../objects/object";
import type { World } from "../../../objects/world";
import { holdsNothingOutside } from "../../../relations/facts";
import { domainOf } from "../../../relations/controllers/domains";
import { controllerFinalizers } from "../../../relations/finalizers";
import { gitOpsControllersOf, gitOpsParentOf, localParents, type GitOpsParent } from "../../../relations/gitops/gitops";
import { nodesUnder } from "../../../relations/nodes";
import type { Plan } from "../../plan/plan";
import type { ClusterSelection } from "../../select/whole-cluster/whole-cluster";
import type { Round } from "../../plan/planner";
import type { Clock } from "../../../cluster/clock";
import type { Gate, Hold } from "./gate";

/** Tells a rerun which parents an earlier run has paused. */
const PAUSED = "pulumi-kubernetes-teardown/paused";
const FIELD_MANAGER = "k8s-teardown";
/** A reconciliation that began before the pause still applies its objects. This is the least and the most to wait for it. */
const QUIET_MS = 2000;
const APPLYING_MS = 15_000;
/** Whatever made a parent may keep undoing its pause. An object that it then puts back is a refusal. */
const MOST_TRIES = 3;

interface Tries {
  parent: LiveObject;
  count: number;
  lastAt: number;
  error?: ClusterError;
}

/**
 * Pauses a whole cluster's GitOps parents before the first deletion, so that they put nothing back. At the very end it
 * makes sure that Pulumi can delete those which go with the stack.
 */
export class Pausing implements Gate {
  private readonly pauses = new Map<string, Tries>();
  private readonly generators = new Map<string, Tries>();
  private readonly releases = new Map<string, Tries>();

  constructor(
    private readonly writer: Writer,
    private readonly clock: Clock,
  ) {}

  /** How many objects this run has changed. */
  get written(): number {
    const tried = [...this.generators, ...this.pauses, ...this.releases].filter(
      ([, { error }]) => !error || error.failure === "failed",
    );
    return new Set(tried.map(([uid]) => uid)).size;
  }

  check(round: Round, now: number): Hold {
    const { plan } = round;
    const parents = localParents(plan.world);
    const inTheWay = parents.filter((parent) => wouldHoldPulumi(plan, parent));
    if (plan.groups.length === 0 && inTheWay.length === 0) return {};

    const all = [...this.generators.values(), ...this.pauses.values(), ...this.releases.values()];
    const failed = all.filter(({ error, count }) => error && count >= MOST_TRIES);
    const held: Hold = { groups: new Set(plan.groups), holdsEnd: true };
    if (failed.length > 0) return { ...held, end: { result: "blocked", findings: failed.map(findingOf) } };
    if (plan.refusals.length > 0 || plan.blockingListFailures.length > 0) return {};

    const patches = generatorPatches(plan, parents);
    // One accepted patch is all that can be done. An older generator may not know these fields.
    const strict = [...patches.keys()].filter(
      ({ uid }) => !this.generators.has(uid) || this.generators.get(uid)?.error,
    );
    if (strict.length > 0) {
      const patch = (one: LiveObject, kind: ApiKind): Promise<WriteResult> =>
        this.writer.patch(kind, one, patches.get(one) ?? {}, FIELD_MANAGER);
      return { ...held, until: now, write: this.writing(round, this.generators, strict, patch) };
    }
    const running = parents.filter((one) => !read(plan.world, one).paused && !isTerminating(one));
    const unpaused = running.filter((one) => (this.pauses.get(one.uid)?.count ?? 0) < MOST_TRIES);
    const awaited = { objects: parents, reason: "to be paused" };
    if (unpaused.length > 0) {
      const pause = (parent: LiveObject, kind: ApiKind): Promise<WriteResult> =>
        this.writer.patch(kind, parent, marked(read(plan.world, parent).tool.patches.pause, "true"), FIELD_MANAGER);
      return { ...held, awaited, until: now, write: this.writing(round, this.pauses, unpaused, pause) };
    }
    const ends = parents.map((one) => {
      const pausedAt = this.pauses.get(one.uid)?.lastAt ?? -Infinity;
      return pausedAt + (read(plan.world, one).isApplying ? APPLYING_MS : QUIET_MS);
    });
    const until = Math.min(...ends.filter((end) => end > now));
    if (until !== Infinity)
      return { ...held, awaited: { ...awaited, reason: "paused, but may still be applying" }, until };

    const blocking = plan.groups.length > 0 ? [] : inTheWay.filter((one) => !running.includes(one));
    if (blocking.length === 0) return {};
    const due = blocking.filter((one) => !isTerminating(one) || !canFinalize(plan.world, one));
    const write = this.writing(round, this.releases, due, (parent, kind) =>
      canFinalize(plan.world, parent)
        ? this.writer.delete(kind, parent, { policy: "Background", ifUnchanged: true })
        : this.writer.removeFinalizer(kind, parent, toolFinalizersOf(plan.world, parent)[0] ?? ""),
    );
    return { holdsEnd: true, awaited: { objects: blocking, reason: "to let go of its finalizer" }, write };
  }

  /** How to resume the parents that this run or an earlier one has paused. */
  undo(world: World): Advice[] {
    const isPaused = ({ uid, annotations }: LiveObject): boolean =>
      PAUSED in annotations || (this.pauses.has(uid) && !this.pauses.get(uid)?.error);
    return localParents(world)
      .filter(isPaused)
      .map((parent) => {
        const patch = JSON.stringify(marked(read(world, parent).tool.patches.resume, null));
        const text = "GitOps is paused. If the cluster is to stay after all, resume it:";
        return kubectlOn(text, "patch", parent, "--type=merge", `--patch=${patch}`);
      });
  }

  /** Writes to each parent that has been read since its last write. */
  private writing(
    { plan: { world }, startedAt, isScan }: Round,
    record: Map<string, Tries>,
    parents: readonly LiveObject[],
    send: (parent: LiveObject, kind: ApiKind) => Promise<WriteResult>,
  ): Hold["write"] {
    const isStale = ({ uid, resourceVersion }: LiveObject): boolean => {
      const last = record.get(uid);
      return (
        last !== undefined &&
        (last.lastAt > startedAt || (!isScan && !last.error && last.parent.resourceVersion === resourceVersion))
      );
    };
    const due = parents.filter((parent) => !isStale(parent));
    return async () => {
      const sendOne = async (parent: LiveObject): Promise<void> => {
        const result = await attempt(send(parent, world.kindOf(parent) as ApiKind));
        const count = (record.get(parent.uid)?.count ?? 0) + 1;
        const error = result instanceof ClusterError ? result : undefined;
        record.set(parent.uid, { parent, count, lastAt: this.clock.now(), error });
      };
      await Promise.all(due.map(sendOne));
    };
  }
}

function read(world: World, parent: LiveObject): GitOpsParent {
  return gitOpsParentOf(world, parent) as GitOpsParent;
}

function marked(patch: { metadata?: { annotations?: object } }, value: string | null): object {
  return { ...patch, metadata: { annotations: { ...patch.metadata?.annotations, [PAUSED]: value } } };
}

/** For each owner that would undo a parent's pause or put its finalizer back, the patch that stops it. */
function generatorPatches(plan: Plan, parents: readonly LiveObject[]): Map<LiveObject, object> {
  const { world } = plan;
  const cluster = plan.exceptions as ClusterSelection;
  const patches = new Map<LiveObject, object>();
  for (const [uid, made] of groupBy(parents, ({ owners }) => owners[0]?.uid ?? "")) {
    const owner = world.byUid(uid);
    const { generator } = read(world, made[0] as LiveObject).tool;
    if (owner === undefined || kindKey(owner) !== generator?.kind) continue;
    const going = made.filter((one) => cluster.stack.takesAlong(one)).map(({ name }) => name);
    const patch = generator.tolerating(owner, [PAUSED], going);
    if (patch !== undefined) patches.set(owner, patch);
  }
  return patches;
}

/** Another controller's finalizer on the parent is that controller's to remove. */
function toolFinalizersOf(world: World, parent: LiveObject): string[] {
  return controllerFinalizers(parent).filter(
    (one) => holdsNothingOutside(world, parent, one) || domainOf(one) === domainOf(parent.group),
  );
}

/** Whether its controller would remove its finalizer. It does so without pruning, since the parent is paused. */
function canFinalize(world: World, parent: LiveObject): boolean {
  const controllers = gitOpsControllersOf(world, parent);
  const runs = controllers.length === 0 || controllers.some((one) => nodesUnder(world, one).length > 0);
  return runs && read(world, parent).tool.finalizesWhilePaused;
}

/**
 * Pulumi is about to delete the parent, and would wait for its finalizer in vain. Either the controller will not remove
 * that, or the parent only goes with a namespace or CRD, and Pulumi does not know to keep the controller until then.
 */
function wouldHoldPulumi({ world, exceptions }: Plan, parent: LiveObject): boolean {
  const cluster = exceptions as ClusterSelection;
  if (toolFinalizersOf(world, parent).length === 0 || !cluster.stack.takesAlong(parent)) return false;
  return !cluster.stack.deleted.has(parent) || !canFinalize(world, parent);
}

function findingOf({ parent, error }: Tries): Finding {
  const subject = toRef(parent);
  return {
    chain: [{ subject, others: 0, text: "could not be changed" }],
    objects: [subject],
    code: error?.failure === "forbidden" ? "access-denied" : "request-failed",
    cause: error?.message ?? "",
    certainty: "evidence",
    notes: [],
    advice: [{ text: `Allow that request, or pause ${nameOf(parent)} yourself. Then retry.` }],
  };
}
