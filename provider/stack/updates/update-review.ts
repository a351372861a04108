// A guard's check of an update. Pulumi checks every declared resource before it deletes any that the program dropped.
import { DEFAULT_POLICY, type Target } from "../../contract/request";
import { distinct } from "../../objects/collections";
import type { Inputs } from "../../objects/stored";
import { harmWarnings, renderRefusedUpdate, upgradeWarning } from "../../report/harm";
import { Forecast } from "../../teardown/index";
import type { Host, Log } from "../host";
import { overridesFor } from "../../policy/overrides";
import type { ProgramView } from "../program-view";
import { Removals } from "./removals";
import { kubectlFlags, replayWith, type Circumstances } from "../../policy/rerun";
import { type Stack } from "../stack";
import { harmOf, objectsLeaving, type Update } from "./update-harm";
import { hasUnknown } from "../../policy/validation";
import { wiringWarnings, type WiringCheck } from "../wiring";
import { nameInUrn } from "../urn";
import type { StackResource } from "../export-format";
import { RELEASE } from "../stack-objects";
import { readState } from "../stored-state";
import { withCluster } from "../connect";
import { readOwnStack } from "../own-stack";

const PATIENCE_SECONDS = 15;

type ReviewCall = Circumstances &
  Pick<Host, "signal" | "mayWrite"> & { log: Log; wiringCheck: () => Promise<WiringCheck> };

/** A guard that is in the stack's state, and that the program still declares. */
export interface Reviewed {
  inputs: Inputs;
  /** The URN in its earlier inputs, which differs after an alias. */
  formerUrn: string;
  /** What it guarded before this update. */
  target: Target;
  view: ProgramView;
  /** What `recordOf` gave at the last update. */
  record: readonly string[];
}

/** One serves a whole operation, so that its guards share an export of the state and do not repeat each other. */
export class UpdateReview {
  private before?: Promise<Stack>;
  private readonly wired = new Set<string>();
  private readonly said = new Set<string>();

  constructor(private readonly host: Pick<Host, "exportStack" | "operation">) {}

  /** The reason to refuse the update, if there is one. A check that cannot be made refuses nothing. */
  async problemsOf(guard: Reviewed, call: ReviewCall): Promise<string[]> {
    const { inputs, view } = guard;
    if (
      call.overrides.skip ||
      call.operation.kind === "destroy" ||
      call.operation.isRefresh ||
      hasUnknown(inputs.connection)
    )
      return [];
    try {
      const stack = await (this.before ??= readOwnStack(this.host, view.stack));
      const own = stack.components.find(({ outputs }) =>
        [guard.formerUrn, inputs.logUrn].includes(String(outputs.logUrn)),
      );
      return own ? await this.review(guard, stack, own, call) : [];
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      this.warnOnce(call, `Could not check what this update removes: ${reason}`);
      return [];
    }
  }

  /** Each guard is checked once, though both its check and its update may ask. Without the state, nothing is found. */
  async wiringCheck(urn: string, view: ProgramView | undefined): Promise<WiringCheck> {
    const hasEarlier = view?.resources.some(
      ({ key, isEarlier }) => isEarlier && /kubernetes(-teardown:index:ManagedSet)?:/.test(key),
    );
    if (!view?.isWholeProgram || !hasEarlier || this.wired.has(urn)) return () => [];
    this.wired.add(urn);
    // What this update has made so far is only in a new export.
    const stack = await readOwnStack(this.host, view.stack).catch(() => undefined);
    return (forecast, request) => (stack ? wiringWarnings(forecast, request, stack, view) : []);
  }

  private async review(guard: Reviewed, stack: Stack, own: StackResource, call: ReviewCall): Promise<string[]> {
    const { inputs, target, view, record } = guard;
    const held = stack.heldBy(own);
    const removals = new Removals(stack, view, new Set(record), held);
    const update: Update = { stack, removals, held, isPreview: view.isPreview };
    const releases = [...held].filter((each) => each.type === RELEASE && removals.entryOf(each)?.isUpgrading);
    const letsGo = (own.dependencies ?? []).some((urn) => {
      const before = stack.get(urn);
      const now = before?.type.startsWith("kubernetes:") ? removals.entryOf(before) : undefined;
      return (
        now !== undefined &&
        !now.isHeld &&
        !Object.values(own.propertyDependencies ?? {})
          .flat()
          .includes(urn)
      );
    });
    const isRewired =
      !view.isPreview && view.isWholeProgram && (letsGo || removals.additions.some(({ isEarlier }) => isEarlier));
    if (objectsLeaving(update).length === 0 && releases.length === 0 && !isRewired) return [];

    const recorded = { connection: inputs.connection, identity: readState(own.outputs).identity };
    const request = { target, policy: { ...DEFAULT_POLICY, dependents: "delete", volumes: "delete" } } as const;
    const access = { ...call, patienceSeconds: PATIENCE_SECONDS };
    const forecast = await withCluster(recorded, access, ({ reader }) => Forecast.scan(reader, [request]));
    const unread = forecast.notVerified();
    if (unread) this.warnOnce(call, `Could not check all that this update removes. ${unread.text}`);
    for (const release of releases) this.warnOfUpgrade(forecast, release, stack, call);

    const harm = harmOf(forecast, target, update);
    const isRefused = harm.destroyed.length + harm.stranded.length > 0 && !isWaived(inputs, update, call);
    for (const text of harmWarnings(harm, { isRefused })) this.warnOnce(call, text);
    if (isRefused) {
      const connectionFlags = kubectlFlags(inputs.connection, call);
      return [renderRefusedUpdate(harm, { connectionFlags, goAhead: goAheadCommand(stack, view, call) })];
    }
    if (isRewired) for (const text of (await call.wiringCheck())(forecast, request)) call.log.warn(text);
    return [];
  }

  private warnOfUpgrade(forecast: Forecast, release: StackResource, stack: Stack, call: ReviewCall): void {
    const crds = stack.objects.filter(
      ({ resource, ref }) => resource === release && ref.kind === "CustomResourceDefinition",
    );
    const change = { leaving: crds.map(({ ref }) => ref), alsoLeaving: [], staying: [] };
    const { destroyed } = forecast.departure({}, change, { onlyUsers: false });
    if (destroyed.length > 0) this.warnOnce(call, upgradeWarning(nameInUrn(release.urn), destroyed));
  }

  private warnOnce({ log }: ReviewCall, text: string): void {
    if (this.said.size < this.said.add(text).size) log.warn(text);
  }
}

/** Whether the user has agreed to the harm, or it may not happen after all. */
function isWaived({ args }: Inputs, { stack, removals }: Update, { overrides, operation, env }: ReviewCall): boolean {
  // A component that goes in this update too has been told to drain, or to leave its objects.
  const isOverruled = stack.components.some((each) => {
    const { skip, destroy } = overridesFor(nameInUrn(each.urn), env);
    return removals.of(each) !== "stays" && (skip || destroy);
  });
  return (overrides.dependents ?? args.dependents) === "keep" || operation.isNarrowed === true || isOverruled;
}

/** It names every guard, since each would refuse in its turn. */
function goAheadCommand(stack: Stack, view: ProgramView, call: ReviewCall): string {
  const guards = stack.components.filter(({ type }) => type.endsWith("Guard"));
  const ONLY = distinct([call.name, ...guards.map(({ urn }) => nameInUrn(urn))])
    .sort()
    .join(",");
  const { SKIP, DESTROY, KUBECONFIG } = call.overrides.variables;
  const operation = { ...call.operation, replay: call.operation.replay ?? ["pulumi", "up", `--stack=${view.stack}`] };
  return replayWith({ ...call, operation }, { ONLY, DEPENDENTS: "keep", KUBECONFIG, SKIP, DESTROY });
}
