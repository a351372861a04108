// A guard's check of an update. Pulumi checks every declared resource before it deletes any that the program dropped.
import { isDeepStrictEqual } from "node:util";
import type { Effects } from "../../contract/events";
import { merged, type Settings } from "../../contract/policy-table";
import type { Casualty, Harm } from "../../contract/removal";
import { DEFAULT_POLICY, type Target, type TeardownRequest } from "../../contract/request";
import { distinct, groupBy } from "../../objects/collections";
import type { Inputs } from "../../objects/stored";
import { messageOf } from "../../objects/unknown-values";
import type { World } from "../../objects/world";
import { overridesFor } from "../../policy/overrides";
import { commandFlags, replayWith, variablesOf, type Circumstances } from "../../policy/rerun";
import { hasUnknown } from "../../policy/validation";
import { harmWarnings, renderRefusedUpdate, renderUncheckedUpdate, upgradeWarning } from "../../report/harm";
import { exceptionsFor, notVerified, planOn, planRemoval, scanAll } from "../../teardown/index";
import { withCluster } from "../connect";
import type { StackResource } from "../export-format";
import type { Host, Log } from "../host";
import { readOwnStack } from "../own-stack";
import type { ProgramView } from "../program-view";
import type { Stack } from "../stack";
import { RELEASE } from "../stack-objects";
import { readState } from "../stored-state";
import { isTeardownResource } from "../stub";
import { keyOf, nameInUrn, parseKey } from "../urn";
import { wiringWarnings, type WiringCheck } from "../wiring";
import { mayRemoveObjects, recordOf, Removals } from "./removals";
import { harmOf, objectsLeaving, type Update } from "./update-harm";

const PATIENCE_SECONDS = 15;
const MOST_COMMANDS = 5;
const MOST_ARGUMENTS = 20;

/** The policies that consent to each harm. What could not be read may be any of them. */
const CONSENT: Record<Harm, Settings> = {
  data: { volumes: "delete" },
  marked: { keepMarkers: "ignore" },
  destroyed: { dependents: "keep" },
  stranded: { dependents: "keep" },
  unreadable: { dependents: "keep", volumes: "delete" },
  suspected: {},
};

type ReviewCall = Circumstances &
  Pick<Host, "signal" | "mayWrite"> & { log: Log; wiringCheck: () => Promise<WiringCheck> };

/** A guard that is in the stack's state, and that the program still declares. */
interface Reviewed {
  inputs: Inputs;
  /** The URN in its earlier inputs, which differs after an alias. */
  formerUrn: string;
  formerConnection: Inputs["connection"];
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

  /** The reason to refuse the update, if there is one. A check that cannot run refuses an update that removes objects. */
  async problemsOf(guard: Reviewed, call: ReviewCall): Promise<string[]> {
    const { inputs, view, record } = guard;
    const { overrides, operation } = call;
    if (overrides.skip || operation.kind === "destroy" || operation.isRefresh || hasUnknown(inputs.connection))
      return [];
    // Only the state shows a delete that an earlier update left pending, so the update itself always reads that.
    if (view.isPreview && isUnchanged(guard, call)) return [];
    let update: Update | undefined;
    try {
      const stack = await this.stackBefore(view);
      const own = resourceOf(guard, stack);
      const held = new Set([...stack.heldBy(own)].map(({ urn }) => urn));
      const removals = new Removals(stack, view, { record, held }, operation.urns);
      update = { stack, removals, held, isPreview: view.isPreview, deletesOwnData: inputs.args.volumes === "delete" };
      return await this.review(guard, own, update, call);
    } catch (error) {
      const reason = messageOf(error);
      const removes = update ? objectsLeaving(update).length > 0 : mayRemoveObjects(view, record, operation.urns);
      // With deleteUnreachable too, the cluster may be back by the time that Pulumi sends its deletes.
      if (removes && !isConsentedTo("unreadable", inputs, call))
        return [renderUncheckedUpdate(reason, goAheadCommand(["unreadable"], view, update, call))];
      this.warnOnce(call, `Could not check this update: ${reason}`);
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
    return (world, request) => (stack ? wiringWarnings(world, request, stack, view) : []);
  }

  /** A plugin learns of a replacement only from the state, so during an update each of its guards reads that afresh. */
  private stackBefore({ stack, isWholeProgram, isPreview }: ProgramView): Promise<Stack> {
    const read = (): Promise<Stack> => readOwnStack(this.host, stack);
    return isWholeProgram || isPreview ? (this.before ??= read()) : read();
  }

  private async review(guard: Reviewed, own: StackResource, update: Update, call: ReviewCall): Promise<string[]> {
    const { inputs, target, view } = guard;
    const { stack, removals, held } = update;
    const releases = stack.resources.filter(
      (each) => each.type === RELEASE && held.has(each.urn) && removals.entryOf(each)?.isUpgrading,
    );
    const isRewired = !view.isPreview && view.isWholeProgram && changesOrder(own, update);
    if (objectsLeaving(update).length === 0 && releases.length === 0 && !isRewired) return [];

    const request = { target, policy: { ...DEFAULT_POLICY, dependents: "delete", volumes: "delete" } } as const;
    const world = await scanRecordedCluster(guard, own, request, call);
    if (world === undefined) return [];
    const unread = notVerified(world);
    if (unread) this.warnOnce(call, `Could not check all that this update removes. ${unread.text}`);
    for (const release of releases.filter((each) => removals.of(each) === "stays"))
      this.warnOfUpgrade(world, release, stack, call);

    const { casualties, kept } = harmOf(world, target, update);
    const isAllowed = ({ harm }: Casualty): boolean =>
      isConsentedTo(harm, inputs, call) || (["destroyed", "stranded"].includes(harm) && isOverruled(update, call));
    for (const text of harmWarnings(casualties.filter(isAllowed), kept)) this.warnOnce(call, text);
    const refused = casualties.filter((casualty) => !isAllowed(casualty));
    if (refused.length > 0) {
      const goAhead = goAheadCommand(distinct(refused.map(({ harm }) => harm)), view, update, call);
      const connectionFlags = commandFlags(inputs.connection, call);
      const replaced = replacedAlready(update);
      return [
        renderRefusedUpdate(refused, { deletions: deletionsOf(world, refused), connectionFlags, goAhead, replaced }),
      ];
    }
    if (isRewired) for (const text of (await call.wiringCheck())(world, request)) call.log.warn(text);
    return [];
  }

  private warnOfUpgrade(world: World, release: StackResource, stack: Stack, call: ReviewCall): void {
    const crds = stack.objects
      .filter(({ resource, ref }) => resource === release && ref.kind === "CustomResourceDefinition")
      .map(({ ref }) => ref);
    const { casualties } = planRemoval(world, crds, { declared: false });
    const atRisk = casualties.filter(({ harm }) => harm === "destroyed" || harm === "data");
    if (atRisk.length > 0) this.warnOnce(call, upgradeWarning(nameInUrn(release.urn), atRisk));
  }

  private warnOnce({ log }: ReviewCall, text: string): void {
    if (this.said.has(text)) return;
    this.said.add(text);
    log.warn(text);
  }
}

function isUnchanged({ view, record }: Reviewed, { operation }: ReviewCall): boolean {
  if (mayRemoveObjects(view, record, operation.urns) || view.resources.some(({ isUpgrading }) => isUpgrading))
    return false;
  return isDeepStrictEqual(new Set(recordOf(view)), new Set(record));
}

function resourceOf({ inputs, formerUrn }: Reviewed, stack: Stack): StackResource {
  const keys = [formerUrn, inputs.logUrn].map(keyOf);
  const own = stack.components.findLast(({ urn, outputs }) =>
    [urn, String(outputs.logUrn)].some((one) => keys.includes(keyOf(one))),
  );
  if (own === undefined) throw new Error(`\`pulumi stack export\` shows a stack without ${inputs.name}.`);
  return own;
}

/**
 * If the update moves the guard, the objects that it removes are in the cluster of the earlier connection. There is no
 * World if it moves a ClusterGuard, whose own delete answers for the old cluster.
 */
async function scanRecordedCluster(
  { inputs, formerConnection, target }: Reviewed,
  own: StackResource,
  request: TeardownRequest,
  call: ReviewCall,
): Promise<World | undefined> {
  const { identity } = readState(own.outputs);
  const access = { ...call, patienceSeconds: PATIENCE_SECONDS };
  const scan = (connection: Inputs["connection"]): Promise<World> =>
    withCluster({ connection, identity }, access, ({ reader }) => scanAll(reader, [request]));
  return scan(inputs.connection).catch((error: Error) => {
    if (error.name !== "WrongClusterError" || isDeepStrictEqual(inputs.connection, formerConnection)) throw error;
    return exceptionsFor(target).coversCluster ? undefined : scan(formerConnection);
  });
}

/** Whether the guard lets go of a Kubernetes resource, or the program declares a new resource before it. */
function changesOrder(own: StackResource, { stack, removals }: Update): boolean {
  const inArguments = Object.values(own.propertyDependencies ?? {}).flat();
  const letsGo = (own.dependencies ?? []).some((urn) => {
    const before = stack.get(urn);
    const now = before?.type.startsWith("kubernetes:") ? removals.entryOf(before) : undefined;
    return now !== undefined && !now.isHeld && !inArguments.includes(urn);
  });
  return letsGo || removals.additions.some(({ isEarlier }) => isEarlier);
}

function replacedAlready(update: Update): string[] {
  const resources = objectsLeaving(update).map(({ resource }) => resource);
  return distinct(resources.filter((each) => each.delete || update.removals.entryOf(each)?.id).map(({ urn }) => urn));
}

/** The argument `volumes: "delete"` is given for a destroy, so in an update only its variable consents to all data. */
function isConsentedTo(harm: Harm, { args }: Inputs, { overrides }: ReviewCall): boolean {
  const given = merged({ ...args, volumes: undefined }, overrides);
  return isDeepStrictEqual(merged(given, CONSENT[harm]), given);
}

/** Whether a component that goes in this update too has been told to drain, or to leave its objects. */
function isOverruled({ stack, removals }: Update, { env }: ReviewCall): boolean {
  return stack.components.some((each) => {
    const { skip, destroy } = overridesFor(nameInUrn(each.urn), env);
    return removals.of(each) !== "stays" && (skip || destroy);
  });
}

/** The objects that could be deleted first, by namespace, with what that does if it needs no further consent. */
function deletionsOf(
  world: World,
  refused: readonly Casualty[],
): { objects: Casualty["object"][]; effects?: Effects }[] {
  const inTheWay = refused
    .filter(({ harm }) => harm === "destroyed" || harm === "stranded")
    .map(({ object }) => object);
  return [...groupBy(inTheWay, ({ namespace = "" }) => namespace).values()].slice(0, MOST_COMMANDS).map((like) => {
    const objects = like.slice(0, MOST_ARGUMENTS);
    const plan = planOn(world, { target: { objects }, policy: DEFAULT_POLICY });
    return { objects, effects: plan.refusals.length === 0 ? plan : undefined };
  });
}

/**
 * The command names every guard that stays, since each would refuse in its turn. It leaves out a guard that the update
 * removes, because there the same variables would also consent to what that guard's delete destroys.
 */
function goAheadCommand(
  harms: readonly Harm[],
  view: ProgramView,
  update: Update | undefined,
  call: ReviewCall,
): string {
  const stored = (update?.stack.components ?? []).filter((each) => update?.removals.of(each) === "stays");
  const guards = [...stored.map(({ urn }) => keyOf(urn)), ...view.resources.map(({ key }) => key)].flatMap((key) => {
    const { type, name } = parseKey(key);
    return type.endsWith("Guard") && isTeardownResource(type) ? name : [];
  });
  const ONLY = distinct([call.name, ...guards])
    .sort()
    .join(",");
  const consents = variablesOf(merged(...harms.map((harm) => CONSENT[harm])), {});
  const { replay = ["pulumi", "up", `--stack=${view.stack}`], urns } = call.operation;
  const replaces = (view.isPreview && urns?.replace?.map((urn) => `--replace=${urn}`)) || [];
  const operation = { ...call.operation, replay: [...replay, ...replaces] };
  return replayWith({ ...call, operation }, { ...call.overrides.variables, ONLY, ...consents });
}
