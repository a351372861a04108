import type { ClusterError } from "../../cluster/errors/cluster-error";
import { culpritIn, type Culprit } from "../../cluster/errors/culprit";
import { kubectlOn, type Verdict } from "../../contract/verdict";
import { KIND, parseKindKey } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { capitalized } from "../../objects/text";
import type { World } from "../../objects/world";
import { registrations } from "../../relations/admission/admission";
import { judgeDeadWebhook } from "./admission";
import { rooted, type Blocker } from "./blocker";
import type { Report } from "./reports";

export function judgePolicy(
  policy: string,
  binding: string | undefined,
  certainty: Verdict["certainty"] = "evidence",
): Verdict {
  const advice = [
    kubectlOn("Meet the policy's rule, or have its owner make an exception:", "describe", {
      ...parseKindKey(KIND.admissionPolicy),
      name: policy,
    }),
  ];
  if (binding !== undefined) {
    const text = "If the policy is obsolete, delete its binding. Its checks then stop for the whole cluster:";
    advice.push(kubectlOn(text, "delete", { ...parseKindKey(KIND.admissionPolicyBinding), name: binding }));
  }
  const cause = `ValidatingAdmissionPolicy ${policy} ${certainty === "guess" ? "probably " : ""}denies the request`;
  return { code: "admission-policy", cause, certainty, advice };
}

/** The admission failure that the first of these reports to quote one passes on from the API server. */
export function quotedRefusal(world: World, reports: readonly Report[]): Verdict | undefined {
  return reports.map(({ message }) => judgeCulprit(world, culpritIn(message))).find((verdict) => verdict);
}

function judgeCulprit(world: World, culprit: Culprit | undefined): Verdict | undefined {
  if (culprit === undefined || !("name" in culprit)) return undefined;
  const { name } = culprit;
  if (culprit.type === "policy-denial") return judgePolicy(name, culprit.binding);
  const registration = registrations(world).find(({ webhook }) => webhook.name === name);
  if (culprit.type === "webhook-denial") {
    const source = registration ? [`The webhook is registered by ${nameOf(registration.configuration)}.`] : [];
    const advice = [{ text: "Do what the webhook's message asks, or have its owner make an exception." }];
    return { code: "admission-denied", cause: `Admission webhook ${name} denies the request`, notes: source, advice };
  }
  if (registration !== undefined) return judgeDeadWebhook(world, registration);
  const advice = [{ text: "Bring the webhook's backend back or, if it was uninstalled, delete its configuration." }];
  return { code: "webhook-down", cause: `Admission webhook ${name} does not answer`, advice };
}

/** A DELETE or patch of ours that failed. */
export function failedWrite(world: World, object: LiveObject, error: ClusterError): Blocker {
  const { failure, message, culprit } = error;
  const text = object.deletedAt === undefined ? "cannot be deleted" : "cannot be changed";
  return rooted(text, `write ${failure} ${JSON.stringify(culprit)}`, () => {
    const verdict = judgeCulprit(world, culprit);
    if (verdict) return { ...verdict, notes: [capitalized(message), ...(verdict.notes ?? [])] };
    return { ...failedRequest(failure), cause: capitalized(message) };
  });
}

/** What to do about a failed request whose answer names no webhook or policy. */
export function failedRequest(failure: ClusterError["failure"]): Pick<Verdict, "code" | "advice"> {
  switch (failure) {
    case "forbidden":
    case "unauthenticated":
      return { code: "access-denied", advice: [{ text: "Get that right, or use credentials that have it." }] };
    case "denied":
      return { code: "admission-denied", advice: [{ text: "Do what the API server's message asks." }] };
    case "webhook":
      return { code: "webhook-down", advice: [{ text: "Bring the webhook's backend back." }] };
    default:
      return { code: "request-failed", advice: [{ text: "Check the API server's health, then try again." }] };
  }
}
