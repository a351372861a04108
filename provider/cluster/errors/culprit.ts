/** The part of the cluster that the API server blames for a failed request. */
export type Culprit =
  | { type: "policy-denial"; name: string; binding?: string }
  | { type: "webhook-denial"; name: string }
  | { type: "webhook-down"; name: string }
  | { type: "conversion-webhook" }
  /** The API server's cache of the kind is not ready. It stays so while it cannot convert an object. */
  | { type: "initializing" };

/** Reads a message of the API server's, from a reply or from a condition that quotes one. */
export function culpritIn(message: string): Culprit | undefined {
  const [, policy, binding] =
    /ValidatingAdmissionPolicy '([^']+)'(?: with binding '([^']+)')? denied request/.exec(message) ?? [];
  if (policy !== undefined) return { type: "policy-denial", name: policy, binding };
  const down = /failed calling webhook "([^"]+)"/.exec(message)?.[1];
  if (down !== undefined) return { type: "webhook-down", name: down };
  const denying = /admission webhook "([^"]+)" denied the request/.exec(message)?.[1];
  if (denying !== undefined) return { type: "webhook-denial", name: denying };
  if (message.includes("conversion webhook")) return { type: "conversion-webhook" };
  return message.includes("initializing") ? { type: "initializing" } : undefined;
}
