// What a preview says of the deletions that a set's update will make. The planner is asked what the update will ask it.
import { allLosses, type Effects, type PlanSummary, type Remedy, type WayOn } from "../../contract/events";
import { isKind } from "../../objects/bodies";
import { KIND } from "../../objects/kinds";
import { nameOf } from "../../objects/object";
import { kubectlFlags } from "../../policy/rerun";
import { failureParagraphs } from "../../report/finding";
import { lossGroups, section } from "../../report/outside";
import { paragraphs } from "../../report/words";
import type { CallContext } from "../lifecycle";
import type { ObjectsInputs } from "../state";
import { updateDeletesData } from "./owning";

/** The way that loses nothing comes first. */
const CONSENTS = ["keep", "delete"] as const;

/** `plansOf` plans each teardown that an update with these inputs would run. */
export async function warnOfLosses(
  news: ObjectsInputs,
  call: CallContext,
  plansOf: (inputs: ObjectsInputs) => Promise<PlanSummary[]>,
): Promise<void> {
  const plans = await plansOf(news);
  const findings = plans.flatMap(({ refusals }) => refusals);
  const isRefused = findings.length > 0;
  if (isRefused) {
    const ways = await waysThroughUpdate(news, plansOf);
    const rerun = (remedy?: Remedy): string | undefined =>
      ways.some((way) => way.remedy === remedy) ? `Give the set volumes: "${remedy?.volumes}".` : undefined;
    const commands = { rerun, kubectlFlags: kubectlFlags(news.connection, call) };
    const heading = ["As the cluster is now, this update will be refused."];
    const damage = "The update may itself lift that, as when another set takes the objects over first.";
    call.log.warn(paragraphs(failureParagraphs({ findings, ways }, commands, { heading, damage })));
    if (!updateDeletesData(news.args, call)) return;
  }
  const data = plans.flatMap(dataLostIn);
  const condition = isRefused ? "If it is not refused" : "Unless another set takes them over first";
  if (data.length > 0) call.log.warn(section(`${condition}, this update destroys the data of:`, data).join("\n"));
}

function dataLostIn(plan: PlanSummary): string[] {
  // A role that cannot read volumes gets a plan without disks, which must not pass for one that loses nothing.
  const isBlind = plan.warnings.some(({ code }) => code === "volumes-not-verified");
  const claims = isBlind ? plan.deleted.filter((object) => isKind(object, KIND.claim, KIND.snapshot)) : [];
  return [...lossGroups(plan).flatMap(({ isData, lines }) => (isData ? lines : [])), ...claims.map(nameOf)];
}

/**
 * A plan's own ways are overrides, whose `delete` has no effect in an update. There only the set's argument consents,
 * and only for the data that the set has declared, so each of its values is planned.
 */
async function waysThroughUpdate(
  news: ObjectsInputs,
  plansOf: (inputs: ObjectsInputs) => Promise<PlanSummary[]>,
): Promise<WayOn[]> {
  const ways: WayOn[] = [];
  for (const volumes of CONSENTS.filter((consent) => consent !== news.args.volumes)) {
    const plans = await plansOf({ ...news, args: { ...news.args, volumes } });
    if (plans.every(({ refusals }) => refusals.length === 0)) ways.push({ remedy: { volumes }, ...allEffects(plans) });
  }
  return ways;
}

function allEffects(each: readonly Effects[]): Effects {
  return {
    ...allLosses(each),
    deleted: each.flatMap(({ deleted }) => deleted),
    kept: each.flatMap(({ kept }) => kept),
  };
}
