// The ways on that a component offers when its delete has failed.
import type { Reader } from "../cluster/index";
import type { Outcome } from "../contract/events";
import type { Target } from "../contract/request";
import type { State } from "../objects/stored";
import { listed } from "../objects/text";
import { lossGroups } from "../report/outside";
import { plain } from "../report/plain-text";
import { isRefused, liftLines, refusalParagraphs } from "../report/stack-plan";
import { byKind, effectLines, NAMES } from "../report/ways-on";
import { counted, indented } from "../report/words";
import { planTeardown } from "../teardown/index";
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
    `To remove ${call.name} from the stack with no clean-up:`,
    ...indented([...effects, skipCommand(call)]),
  ];
  if (kind === "unknown") lines.push(`If it is a whole destroy, say so with ${PREFIX}DESTROY, set to that name.`);
  return lines.join("\n");
}

/** Both ways on from a refusal outside a whole destroy. `target` is what a whole destroy would ask of the engine. */
export async function skipOrDrainAdvice(
  reader: Reader,
  call: CallContext,
  { state, target }: { state: State<CommonArgs>; target: Target },
  { left }: Outcome,
): Promise<string> {
  const policy = policyOf(state, overridesFor(call.name, envOf(carried(call))), true);
  const plan = await planTeardown(reader, { target, policy }).catch(() => undefined);
  const way = plan && (plan.ways?.find(({ remedy }) => remedy === plan.remedy) ?? { ...plan, remedy: {} });
  const staying = way?.deleted.length ? way.deleted : left;
  const effects = [
    ...(staying.length > 0 ? [plain(`- Leaves ${byKind(staying, NAMES.usual)}`)] : []),
    ...lossGroups(way).map(({ lines }) => `- Leaves billing: ${listed(lines)}`),
    ...(target.objects ? [] : ["- Nothing cleans up after these once Pulumi has removed the controller"]),
  ];
  const skip = skipAdvice(call, staying.length > 0 ? effects : undefined);
  if (!way || way.deleted.length === 0 || (plan.refusals.length > 0 && !plan.remedy)) return skip;
  // The command that deletes nothing comes first, since a hurried reader runs the first one.
  return [
    skip,
    "To drain first, as a whole destroy would:",
    ...indented([...effectLines(way, NAMES.usual), drainCommand(call, plan.remedy, policy.releaseFinalizers)]),
  ].join("\n");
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
