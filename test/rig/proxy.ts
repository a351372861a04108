import { STATUS_CODES, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import https from "node:https";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import type { Json } from "./api";
import type { Access, ControlPlane, Credentials } from "./control-plane";
import { serveTls } from "./tls-server";

export interface ProxiedRequest {
  method: string;
  /** Without the proxy's prefix and the query. */
  path: string;
  query: Record<string, string>;
  accept: string;
  headers: IncomingHttpHeaders;
  /** Parsed, if it is JSON. */
  body: Json;
  watch: boolean;
  time: number;
  /** Unset until there is an answer. */
  status?: number;
}

type Answer = { status: number; body?: Json; headers?: Record<string, string> };
/**
 * What a hook does to a request. With nothing, the request is forwarded. "reset" resets the connection, "hang" never
 * answers, "silent" sends only the headers of a 200, and "lose-answer" forwards the request and then resets.
 */
export type Fault = Answer | "reset" | "hang" | "silent" | "lose-answer" | undefined | void;
/** It is awaited before the request is forwarded, so it can delay the request or change the cluster first. */
export type Hook = (request: ProxiedRequest) => Fault | Promise<Fault>;
export type ProxyOptions = { as?: Credentials; prefix?: string; hook?: Hook };

export interface FaultProxy extends Access {
  hook?: Hook;
  requests: ProxiedRequest[];
  /** A dry run is no write. */
  writes(): ProxiedRequest[];
  dropWatches(): void;
  /** How many connections clients have open. */
  connections(): Promise<number>;
  stop(): void;
}

export async function startProxy(plane: ControlPlane, options: ProxyOptions): Promise<FaultProxy> {
  const { as = plane.admin, prefix = "", hook } = options;
  const ca = plane.authority.root.cert;
  const plainAgent = new https.Agent({ keepAlive: true, ca });
  const certificateAgent = new https.Agent({
    keepAlive: true,
    ca,
    cert: as.certificate?.cert,
    key: as.certificate?.key,
  });
  const watches = new Set<ServerResponse>();

  const server = await serveTls(plane.authority, async (incoming, outgoing) => {
    if (!incoming.url!.startsWith(`${prefix}/`)) return answer(outgoing, { status: 404 });
    const target = plane.admin.server + incoming.url!.slice(prefix.length);
    const { pathname, searchParams } = new URL(target);
    const payload = await buffer(incoming);
    const request: ProxiedRequest = {
      method: incoming.method!,
      path: pathname,
      query: Object.fromEntries(searchParams),
      accept: incoming.headers.accept ?? "",
      headers: incoming.headers,
      body: parse(payload.toString()),
      watch: ["1", "true"].includes(searchParams.get("watch") ?? ""),
      time: Date.now(),
    };
    proxy.requests.push(request);
    if (request.watch) watches.add(outgoing.on("close", () => watches.delete(outgoing)));

    const fault = await proxy.hook?.(request);
    if (fault === "hang") return;
    if (fault === "reset") return void outgoing.destroy();
    if (fault === "silent") return outgoing.writeHead(200, { "content-type": "application/json" }).flushHeaders();
    if (typeof fault === "object") {
      request.status = fault.status;
      return answer(outgoing, fault);
    }

    // A client certificate cannot be passed on, so the proxy presents it for a client that did.
    const agent = (incoming.socket as TLSSocket).authorized ? certificateAgent : plainAgent;
    const headers = { ...request.headers, host: new URL(target).host };
    const upstream = https.request(target, { method: request.method, headers, agent }, (response) => {
      request.status = response.statusCode;
      if (fault === "lose-answer") return void response.resume().on("end", () => outgoing.destroy());
      outgoing.writeHead(response.statusCode!, response.headers);
      if (request.watch) outgoing.flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    upstream.on("error", () => outgoing.destroy()).end(payload);
  });

  const proxy: FaultProxy = {
    ...plane.access(server.url + prefix, as),
    hook,
    requests: [],
    writes: () => proxy.requests.filter(({ method, query }) => method !== "GET" && !query.dryRun),
    dropWatches: () => watches.forEach((watch) => watch.destroy()),
    connections: server.connections,
    stop() {
      server.stop();
      plainAgent.destroy();
      certificateAgent.destroy();
    },
  };
  return proxy;
}

function answer(outgoing: ServerResponse, { status, body, headers }: Answer): void {
  const message = STATUS_CODES[status] ?? "";
  const reason = message.replaceAll(" ", "");
  const content = body ?? { apiVersion: "v1", kind: "Status", status: "Failure", code: status, reason, message };
  const isText = typeof content === "string";
  outgoing.writeHead(status, { "content-type": isText ? "text/html" : "application/json", ...headers });
  outgoing.end(isText ? content : JSON.stringify(content));
}

function parse(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}
