import { json } from "node:stream/consumers";
import type { Json } from "./api";
import type { Authority } from "./certificates";
import { serveTls } from "./tls-server";

export type Webhook = { clientConfig: { url: string; caBundle: string }; stop(): void };

/** `answer` maps the `request` of an AdmissionReview or a ConversionReview to its `response`. */
export async function startWebhook(authority: Authority, answer: (request: Json) => Json): Promise<Webhook> {
  const { url, stop } = await serveTls(authority, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = (await json(incoming)) as Json;
    const response = { uid: request.uid, ...(await answer(request)) };
    outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  });
  return { clientConfig: { url, caBundle: Buffer.from(authority.root.cert).toString("base64") }, stop };
}
