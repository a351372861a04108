import type { ClusterError } from "../../cluster/cluster-error";
import { KIND, parseKindKey } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { capitalized } from "../../objects/text";
import type { World } from "../../objects/world";
import { judgeDeadWebhook, registrations } from "./admission";
import { rooted, type Blocker, type Verdict } from "./blocker";
import { kubectlOn } from "./wording";

const WEBHOOK_DOWN = /failed calling webhook "([^"]+)"/;
const WEBHOOK_DENIAL = /admission webhook "([^"]+)" denied the request/;
const POLICY_DENIAL = /ValidatingAdmissionPolicy '([^']+)'(?: with binding '([^']+)')? denied request/;

export function judgePolicy(policy: string, binding: string | undefined): Verdict {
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
  return { code: "admission-policy", cause: `ValidatingAdmissionPolicy ${policy} denies it`, advice };
}

/** The admission failure that one of these messages of the API server's describes, if any does. */
export function quotedRefusal(world: World, messages: readonly string[]): Verdict | undefined {
  const text = messages.join("\n");
  const [, policy, binding] = POLICY_DENIAL.exec(text) ?? [];
  if (policy !== undefined) return judgePolicy(policy, binding);
  const down = WEBHOOK_DOWN.exec(text)?.[1];
  const name = down ?? WEBHOOK_DENIAL.exec(text)?.[1];
  if (name === undefined) return undefined;
  const registration = registrations(world).find(({ webhook }) => webhook.name === name);
  if (down === undefined) {
    const source = registration ? [`It is registered by ${nameOf(registration.configuration)}.`] : [];
    const advice = [{ text: "Do what the webhook's message asks, or have its owner make an exception." }];
    return { code: "admission-denied", cause: `Admission webhook ${name} denies it`, notes: source, advice };
  }
  if (registration !== undefined) return judgeDeadWebhook(world, registration);
  const advice = [{ text: "Bring the webhook's backend back or, if it was uninstalled, delete its configuration." }];
  return { code: "webhook-down", cause: `Admission webhook ${name} does not answer`, advice };
}

/** A DELETE or patch of ours that failed. */
export function failedWrite(world: World, object: LiveObject, error: ClusterError): Blocker {
  const { failure, message } = error;
  const culprit = [POLICY_DENIAL, WEBHOOK_DOWN, WEBHOOK_DENIAL].map((pattern) => pattern.exec(message)?.[1]).join();
  const text = object.deletedAt === undefined ? "cannot be deleted" : "cannot be changed";
  return rooted(text, `write ${failure} ${culprit}`, () => {
    const verdict = quotedRefusal(world, [message]);
    if (verdict) return { ...verdict, notes: [capitalized(message), ...(verdict.notes ?? [])] };
    return { ...unquotedFailure(error), cause: capitalized(message) };
  });
}

function unquotedFailure({ failure }: ClusterError): Pick<Verdict, "code" | "advice"> {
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
