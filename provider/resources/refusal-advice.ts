// The ways on that a component offers when its delete has failed.
import type { Outcome, PlanSummary } from "../contract/events";
import type { Policy, Target } from "../contract/request";
import type { State } from "../objects/stored";
import { listed } from "../objects/text";
import { lossGroups } from "../report/outside";
import { plain } from "../report/plain-text";
import { isRefused, liftLines, refusalParagraphs } from "../report/stack-plan";
import { byKind, destroysData, NAMES, wayParagraphs, waysThrough } from "../report/ways-on";
import { counted, indented } from "../report/words";
import type { CommonArgs } from "../policy/common-args";
import type { CallContext } from "./lifecycle";
import { envOf, overridesFor, PREFIX } from "../policy/overrides";
import { policyOf } from "../policy/policy";
import { carried, drainCommand, skipCommand } from "../policy/rerun";

const WHY_NOT_DRAINED = {
  up: "This is an update, which never drains a cluster.",
  destroy: "This is a partial destroy, which never drains a cluster.",
  unknown: "Pulumi's command line could not be read as a whole destroy, so nothing is drained.",
};

/** What a refusal outside a whole destroy leads with. `effects` say what becomes of the objects that stay. */
export function skipAdvice(
  call: CallContext,
  effects = ["- Leaves all that it would delete, which may go on billing"],
): string {
  const { kind } = call.operation;
  const lines = [
    WHY_NOT_DRAINED[kind],
    `To lose nothing, keep ${call.name} in the stack until what is in its way is gone.`,
    `To remove ${call.name} from the stack with no clean-up:`,
    ...indented([...effects, skipCommand(call)]),
  ];
  if (kind === "unknown") lines.push(`If it is a whole destroy, say so with ${PREFIX}DESTROY, set to that name.`);
  return lines.join("\n");
}

/** The ways on from a refusal outside a whole destroy. `planUnder` plans what a whole destroy would do. */
export async function skipOrDrainAdvice(
  call: CallContext,
  { state, target }: { state: State<CommonArgs>; target: Target },
  { left }: Outcome,
  planUnder: (policy: Policy) => Promise<PlanSummary>,
): Promise<{ skip: string; drains: string[][] }> {
  const policy = policyOf(state, overridesFor(call.name, envOf(carried(call))), true);
  const plan = await planUnder(policy).catch(() => undefined);
  const ways = plan ? waysThrough(plan) : [];
  const fullest = ways.at(-1) ?? plan;
  const staying = fullest?.deleted.length ? fullest.deleted : left;
  const effects = [
    ...(staying.length > 0 ? [plain(`- Leaves ${byKind(staying, NAMES.usual)}`)] : []),
    ...lossGroups(fullest).map(({ lines }) => `- Leaves billing: ${listed(lines)}`),
    ...(target.objects ? [] : ["- Nothing cleans up after these once Pulumi has removed the controller"]),
  ];
  const drains = wayParagraphs(
    ways.filter(({ deleted }) => deleted.length > 0),
    (remedy) => drainCommand(call, remedy, policy.releaseFinalizers),
    NAMES.usual,
    (way) => `To drain first, as a whole destroy would${destroysData(way) ? ", and destroy data" : ""}:`,
  );
  return { skip: skipAdvice(call, staying.length > 0 ? effects : undefined), drains };
}

/** The other refusals that await a whole destroy, and the command that lifts them together with this component's. */
export async function laterRefusals(call: CallContext, state: State): Promise<string[][]> {
  const preview = await call.previewRest(state).catch(() => undefined);
  const others = preview?.components.filter((one) => isRefused(one) && one.logUrn !== state.logUrn) ?? [];
  if (!preview || others.length === 0) return [];
  return [
    [`${counted(others.length, "other component")} of this stack would refuse too.`],
    ...refusalParagraphs(others, preview.commands),
    liftLines(preview.components, preview.commands),
  ];
}
