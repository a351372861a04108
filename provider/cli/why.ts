import { attempt } from "../cluster/errors/attempt";
import { ClusterError } from "../cluster/errors/cluster-error";
import type { Reader } from "../cluster/index";
import type { Finding, Remedy } from "../contract/events";
import { elapsed } from "../contract/policy-text";
import { DEFAULT_POLICY, overridden } from "../contract/request";
import { InputError } from "../objects/input-error";
import { NAMESPACE_NAME, type ObjectRef } from "../objects/object";
import { nearest } from "../objects/text";
import { nextSteps, noticeText, type NextStep } from "../report/advice";
import { renderExplanation } from "../report/explanation";
import { explanationFields, renderJson } from "../report/json";
import { counted, groupsOf } from "../report/words";
import { explain, planTeardown } from "../teardown/index";
import { EXIT, failureCode, type ExitCode } from "./exit-codes";
import type { Invocation } from "./invocation";
import type { Job } from "./job";
import { kindsNamed, similarKinds } from "./kind-names";
import { commandsFor, commandsForObjects } from "./rerun";
import { print, printExactly, tell, warningLine } from "./terminal";
import { withoutAdviceOnRights } from "./unrecorded";

const DEFAULT_AGE_SECONDS = 60;
const MAX_NAMED = 5;

/** `why shop` means the namespace, unless the cluster serves a kind of that name. */
export async function withBareName(invocation: Invocation, reader: Reader): Promise<Invocation> {
  const { selection, flags } = invocation;
  const [name = "", ...others] = selection.type === "listed" ? selection.kinds : [];
  const isListing = flags.all || flags.allNamespaces || flags.selector !== undefined || flags.namespace !== undefined;
  if (isListing || others.length > 0 || !NAMESPACE_NAME.test(name)) return invocation;
  const { kinds, listFailures } = await reader.discover();
  const [namespaces] = kindsNamed(kinds, "namespaces");
  if (namespaces === undefined || kindsNamed(kinds, name).length > 0) return invocation;
  const found = await attempt(reader.get(namespaces, { name }));
  if (found instanceof ClusterError) return invocation;
  if (found) return { ...invocation, selection: { type: "named", objects: [{ kind: "namespace", name }] } };
  const listing = await attempt(reader.list(namespaces));
  const near = listing instanceof ClusterError ? [] : nearest(name, listing.objects, (one) => one.name);
  // The lookup of kinds says more about a category, and about a group that cannot be read.
  if (near.length === 0 && (name === "all" || listFailures.length > 0)) return invocation;
  const meant = [...near.map((one) => `namespace/${one.name}`), ...similarKinds(kinds, name)];
  const hint = meant.length > 0 ? ` Did you mean ${meant.join(" or ")}?` : "";
  throw new InputError([`The cluster has no namespace and no kind named "${name}".${hint}`]);
}

export async function runWhy(job: Job, reader: Reader): Promise<ExitCode> {
  const { invocation, target } = job;
  const { namespace, output, olderThan = DEFAULT_AGE_SECONDS } = invocation.flags;
  const explained = await explain(reader, {
    objects: target.objects,
    users: target.served && target,
    namespace,
    olderThanSeconds: olderThan,
  });
  const explanation = invocation.flags.from === undefined ? explained : withoutAdviceOnRights(explained);
  const { kubectlFlags } = commandsFor(invocation);
  const warnings = [...job.warnings, ...explanation.warnings.map((one) => noticeText(one, kubectlFlags))];
  const steps = new Map<Finding, NextStep[]>();
  for (const finding of explanation.findings) steps.set(finding, await stepsFor(finding, invocation, reader));
  const stepsOf = (finding: Finding): NextStep[] => steps.get(finding) ?? [];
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
    const { younger = 0 } = explanation;
    const recent = `${counted(younger, "object")} began to terminate more recently`;
    const hint =
      younger > 0 ? ` ${recent}. To ask about ${younger === 1 ? "it" : "them"} too, add --older-than 0s.` : "";
    print(renderExplanation(explanation, stepsOf, `${verdict}${caveat}.${hint}`));
  }
  return explanation.findings.length === 0 ? EXIT.done : failureCode(explanation.findings);
}

/** A printed `delete` names only the stuck objects: the target of a `why` may hold healthy ones too. */
async function stepsFor(
  { advice, chain, objects }: Finding,
  invocation: Invocation,
  reader: Reader,
): Promise<NextStep[]> {
  const [top] = chain;
  // Everything under the top of a chain is being deleted with it, so its name can stand for hundreds.
  const targets = objects.length > MAX_NAMED && top?.others === 0 ? [top.subject] : objects;
  const byNamespace = groupsOf(targets, ({ namespace }) => namespace ?? "");
  const steps: NextStep[] = [];
  for (const each of advice) {
    const objection = each.remedy && (await objectionTo(each.remedy, targets, reader));
    if (objection) steps.push({ text: objection });
    else
      for (const refs of each.remedy ? byNamespace : [objects])
        steps.push(...nextSteps([each], commandsForObjects(invocation, refs)));
  }
  return steps;
}

/** Why a `delete` of these objects with that change of policy would not go through, if its plan shows a reason. */
async function objectionTo(remedy: Remedy, objects: readonly ObjectRef[], reader: Reader): Promise<string | undefined> {
  const plan = await planTeardown(reader, { target: { objects }, policy: overridden(DEFAULT_POLICY, remedy) });
  // The delete may be run with more rights than this question was asked with.
  const refusal = plan.refusals.find(({ code }) => code !== "access-denied");
  if (refusal) return `A delete would be refused, which k8s-teardown plan shows in full. ${refusal.cause}.`;
  return plan.warnings.find(({ code }) => code === "release-withheld")?.text;
}
