import http from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { Endpoint } from "./login/kubeconfig";
import { hostOf } from "./login/proxy";
import { createAgent, forwardingProxy, proxyAuthorization } from "./login/tunnel";

export interface Credential {
  headers: Record<string, string | string[]>;
  /** What follows the scheme in the Authorization header. */
  secret?: string;
  cert?: string;
  key?: string;
  /** When to fetch it again, in milliseconds since the epoch. */
  renewAt: number;
}

export interface Message {
  method: "GET" | "DELETE" | "PATCH" | "POST";
  /** From the API's root, with the query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export interface Reply {
  status: number;
  headers: http.IncomingHttpHeaders;
  text: string;
}

export interface ExchangeOptions {
  /** How long the server may say nothing. */
  silenceMs: number;
  signal: AbortSignal;
  /** Receives a 200's body as it arrives, in place of `text`. */
  onText?: (text: string) => void;
}

/** However steadily an answer trickles in, its deadline is not extended past this. */
const LONGEST_ANSWER_MS = 120_000;
const LONGEST_ANSWER_BYTES = 256 * 1024 * 1024;
const MOST_REDIRECTS = 10;

/** Single HTTP exchanges over kept-alive connections. It rejects with the socket's error, and never retries. */
export class HttpClient {
  private readonly url: URL;
  /** One for each client certificate, since a connection keeps the one that it was opened with. */
  private readonly agents = new Map<string | undefined, http.Agent>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly closed: AbortSignal,
  ) {
    this.url = new URL(endpoint.server);
  }

  async exchange(message: Message, credential: Credential, options: ExchangeOptions): Promise<Reply> {
    let origin = this.url;
    let path = origin.pathname.replace(/\/$/, "") + message.path;
    for (let redirects = 0; ; redirects++) {
      const reply = await this.send(origin, { ...message, path }, credential, options);
      const next = redirectOf(reply, new URL(origin.origin + path), message.method);
      if (!next || redirects === MOST_REDIRECTS) return reply;
      [origin, path] = [next, next.pathname + next.search];
    }
  }

  private send(origin: URL, message: Message, credential: Credential, options: ExchangeOptions): Promise<Reply> {
    const { signal, silenceMs, onText } = options;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const request = this.open(origin, message, credential, onText === undefined);
      const startedAt = performance.now();
      const release = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", abort);
      };
      const fail = (error: Error): void => {
        release();
        request.destroy();
        reject(error);
      };
      const abort = (): void => fail(new Error("aborted"));
      const timer = setTimeout(() => fail(Object.assign(new Error("no answer"), { code: "ETIMEDOUT" })), silenceMs);
      signal.addEventListener("abort", abort);
      request.on("error", fail).on("response", (response) => {
        const status = response.statusCode ?? 0;
        const isZipped = response.headers["content-encoding"] === "gzip";
        const body: Readable = isZipped ? response.on("error", fail).pipe(createGunzip()) : response;
        let text = "";
        body.setEncoding("utf8").on("error", fail);
        body.on("data", (chunk: string) => {
          if (performance.now() - startedAt < LONGEST_ANSWER_MS) timer.refresh();
          if (onText && status === 200) onText(chunk);
          else text += chunk;
          if (text.length > LONGEST_ANSWER_BYTES) fail(Object.assign(new Error("too long"), { code: "EMSGSIZE" }));
        });
        body.on("end", () => {
          release();
          resolve({ status, headers: response.headers, text });
        });
      });
      request.end(message.body);
    });
  }

  private open(url: URL, message: Message, credential: Credential, mayZip: boolean): http.ClientRequest {
    const { endpoint } = this;
    const forwarder = forwardingProxy(endpoint);
    return (url.protocol === "https:" ? https : http).request({
      agent: this.agentFor(credential),
      protocol: url.protocol,
      host: hostOf(url),
      port: url.port,
      method: message.method,
      path: (forwarder ? url.origin : "") + message.path,
      headers: {
        "User-Agent": "k8s-teardown",
        ...(mayZip && endpoint.compress && { "Accept-Encoding": "gzip" }),
        // Node does not frame a DELETE's body by itself, and the preconditions are in it.
        ...(message.body !== undefined && { "Content-Length": Buffer.byteLength(message.body) }),
        ...(forwarder && proxyAuthorization(forwarder)),
        ...message.headers,
        ...credential.headers,
      },
    });
  }

  private agentFor(credential: Credential): http.Agent {
    const agent = this.agents.get(credential.cert) ?? createAgent(this.endpoint, credential, this.closed);
    this.agents.set(credential.cert, agent);
    return agent;
  }
}

/**
 * Where a reply redirects to, if it is safe to follow. Go repeats a redirected write as a GET unless the status is
 * 307 or 308, which would pass for a deletion, and only a login page is likely to be behind a 302 to another host.
 */
function redirectOf({ status, headers }: Reply, from: URL, method: string): URL | undefined {
  const to = headers.location === undefined ? null : URL.parse(headers.location, from.href);
  if (to?.protocol !== from.protocol) return undefined;
  if (status === 307 || status === 308) return to;
  return [301, 302, 303].includes(status) && method === "GET" && to.hostname === from.hostname ? to : undefined;
}
