import type { Advice } from "../../contract/events";
import { kubectlOn, type Verdict } from "../../contract/verdict";
import type { ServiceRef } from "../../objects/bodies";
import { nameOf } from "../../objects/object";
import type { World } from "../../objects/world";
import { backendOutage, type Registration } from "../../relations/admission/admission";
import { backendsOf, findService } from "../../relations/admission/webhooks";
import { rooted, type RootBlocker } from "./blocker";
import { troubleOf } from "./workload-trouble";

/** How to bring back what stands behind the Service. */
export function backendAdvice(world: World, ref: ServiceRef | null | undefined): Advice {
  const service = findService(world, ref);
  const [backend] = service ? backendsOf(world, service) : [];
  const trouble = backend && troubleOf(world, backend);
  if (!backend || !trouble) return { text: "If the software behind the Service is still wanted, bring it back." };
  return { ...trouble.advice, text: `The backend, ${nameOf(backend)}, ${trouble.state}. ${trouble.advice.text}` };
}

export function judgeDeadWebhook(world: World, { configuration, webhook }: Registration): Verdict {
  const service = webhook.clientConfig?.service;
  const outage = backendOutage(world, service);
  const removal =
    "If the webhook was uninstalled, delete its configuration. Its checks then stop for the whole cluster:";
  return {
    code: "webhook-down",
    cause: `Admission webhook ${webhook.name} ${outage ? `has no backend: ${outage}` : "does not answer"}`,
    advice: [backendAdvice(world, service), kubectlOn(removal, "delete", configuration)],
  };
}

export function deadWebhookBlocker(world: World, text: string, registration: Registration): RootBlocker {
  return rooted(text, `webhook ${registration.configuration.uid}`, () => judgeDeadWebhook(world, registration));
}
