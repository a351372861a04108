import type { Reader } from "../cluster/index";
import type { Finding } from "../contract/events";
import { nextSteps, type NextStep } from "../report/advice";
import { renderExplanation } from "../report/explanation";
import { explanationFields, renderJson } from "../report/json";
import { noticeText } from "../report/notices";
import { elapsed, groupsOf } from "../report/words";
import { explain } from "../teardown/index";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Invocation } from "./invocation";
import type { Job } from "./job";
import { commandsForObjects } from "./rerun";
import { print, printExactly, tell, warningLine } from "./terminal";

const DEFAULT_AGE_SECONDS = 60;
const MAX_NAMED = 5;

export async function runWhy(job: Job, reader: Reader): Promise<ExitCode> {
  const { invocation, target } = job;
  const { namespace, output, olderThan = DEFAULT_AGE_SECONDS } = invocation.flags;
  const explanation = await explain(reader, {
    objects: target.objects,
    driver: target.served?.drivers?.[0],
    namespace,
    olderThanSeconds: olderThan,
  });
  const warnings = [...job.warnings, ...explanation.warnings.map(noticeText)];
  const stepsOf = (finding: Finding): NextStep[] => stepsFor(finding, invocation);
  if (output === "json") {
    printExactly(renderJson("Explanation", { ...explanationFields(explanation, stepsOf), warnings }));
  } else {
    for (const warning of warnings) tell(warningLine(warning));
    const where = namespace === undefined ? "" : ` in namespace ${namespace}`;
    const verdict =
      invocation.selection.type === "none"
        ? `Nothing${where} has been terminating for over ${elapsed(olderThan)}`
        : "Nothing is stuck";
    const caveat = explanation.warnings.length > 0 ? ", as far as could be read" : "";
    print(renderExplanation(explanation, stepsOf, `${verdict}${caveat}.`));
  }
  return explanation.findings.length === 0 ? EXIT.done : failureCode(explanation.findings);
}

/** A printed `delete` names only the stuck objects: the target of a `why` may hold healthy ones too. */
function stepsFor({ advice, chain, objects }: Finding, invocation: Invocation): NextStep[] {
  const [top] = chain;
  // Whatever is under a chain's top is on its way out too, so one name can stand for hundreds.
  const targets = objects.length > MAX_NAMED && top?.others === 0 ? [top.subject] : objects;
  const byNamespace = groupsOf(targets, ({ namespace }) => namespace ?? "");
  return advice.flatMap((each) =>
    (each.remedy ? byNamespace : [objects]).flatMap((refs) => nextSteps([each], commandsForObjects(invocation, refs))),
  );
}
