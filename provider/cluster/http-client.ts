import http from "node:http";
import https from "node:https";
import type { Readable } from "node:stream";
import { createSecureContext } from "node:tls";
import { createGunzip } from "node:zlib";
import { ClusterError } from "./cluster-error";
import type { Credential } from "./credentials";
import type { Endpoint } from "./kubeconfig";
import { hostOf } from "./proxy";
import { codeOf } from "./unknown-values";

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

/** Single HTTP exchanges over kept-alive connections. It rejects with the socket's error, and never retries. */
export class HttpClient {
  private readonly url: URL;
  /** One for each client certificate, since a connection keeps the one that it was opened with. */
  private readonly agents = new Map<string | undefined, Promise<http.Agent>>();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly closed: AbortSignal,
  ) {
    this.url = new URL(endpoint.server);
  }

  async exchange(message: Message, credential: Credential, options: ExchangeOptions): Promise<Reply> {
    const agent = await this.agentFor(credential);
    const { signal, silenceMs, onText } = options;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const request = this.open(message, credential, agent, onText === undefined);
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
        });
        body.on("end", () => {
          release();
          resolve({ status, headers: response.headers, text });
        });
      });
      request.end(message.body);
    });
  }

  private open(message: Message, credential: Credential, agent: http.Agent, mayZip: boolean): http.ClientRequest {
    const { url, endpoint } = this;
    return (url.protocol === "https:" ? https : http).request({
      agent,
      protocol: url.protocol,
      host: hostOf(url),
      port: url.port,
      method: message.method,
      path: url.pathname.replace(/\/$/, "") + message.path,
      headers: {
        "User-Agent": "k8s-teardown",
        ...(mayZip && endpoint.compress && { "Accept-Encoding": "gzip" }),
        // Node does not frame a DELETE's body by itself, and the preconditions are in it.
        ...(message.body !== undefined && { "Content-Length": Buffer.byteLength(message.body) }),
        ...message.headers,
        ...credential.headers,
      },
    });
  }

  private agentFor(credential: Credential): Promise<http.Agent> {
    const agent = this.agents.get(credential.cert) ?? createAgent(this.endpoint, credential, this.closed);
    this.agents.set(credential.cert, agent);
    return agent;
  }
}

async function createAgent(endpoint: Endpoint, credential: Credential, closed: AbortSignal): Promise<http.Agent> {
  const isSecure = endpoint.server.startsWith("https:");
  const options = { keepAlive: true, ...(isSecure && tlsOptions(endpoint, credential)) };
  const { proxy } = endpoint;
  let agent: http.Agent;
  if (!proxy) {
    agent = isSecure ? new https.Agent(options) : new http.Agent(options);
  } else if (proxy.protocol.startsWith("socks")) {
    const { SocksProxyAgent } = await import("socks-proxy-agent");
    agent = new SocksProxyAgent(proxy, options);
  } else {
    const { HttpProxyAgent, HttpsProxyAgent } = await import("hpagent");
    // The signal ends a CONNECT that is still waiting, which no request owns yet.
    const proxyRequestOptions = { headers: {}, signal: closed };
    agent = new (isSecure ? HttpsProxyAgent : HttpProxyAgent)({ ...options, proxy, proxyRequestOptions });
  }
  closed.addEventListener("abort", () => agent.destroy());
  return agent;
}

function tlsOptions({ ca, insecure, serverName }: Endpoint, { cert, key }: Credential): https.AgentOptions {
  try {
    return {
      secureContext: createSecureContext({ ca, cert, key }),
      rejectUnauthorized: !insecure,
      ...(serverName && { servername: serverName }),
    };
  } catch (error) {
    throw new ClusterError("unauthenticated", `the client certificate and key cannot be used (${codeOf(error)})`);
  }
}
