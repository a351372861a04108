import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { delimiter, join } from "node:path";
import { unescape } from "node:querystring";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import { ClusterError } from "../errors/cluster-error";
import type { Endpoint } from "./kubeconfig";
import { hostOf } from "./proxy";
import { codeOf } from "../../objects/unknown-values";

type KeyPair = { cert?: string; key?: string };
type Destination = { host: string; port: number };

/** The proxy could not be reached, or answered `status` instead of opening a tunnel. */
export class ProxyError extends Error {
  constructor(
    readonly status: number | undefined,
    options?: ErrorOptions,
  ) {
    super("the proxy opened no tunnel", options);
  }
}

/**
 * An agent that keeps its connections to the server alive, directly or through the proxy. The proxy agents on npm
 * check the wrong name for an IP address, cannot ask for an IPv6 address, or cannot trust the cluster's authority.
 */
export function createAgent(endpoint: Endpoint, keyPair: KeyPair, closed: AbortSignal): http.Agent {
  const { proxy, ca, serverName } = endpoint;
  const secure = endpoint.server.startsWith("https:")
    ? {
        ...tlsOptions(endpoint, keyPair, ca ? [ca] : systemAuthorities()),
        ...(serverName && { servername: serverName }),
      }
    : undefined;
  const agent = secure ? new https.Agent({ keepAlive: true, ...secure }) : new http.Agent({ keepAlive: true });
  closed.addEventListener("abort", () => agent.destroy());
  if (!proxy) return agent;

  const proxyTls =
    proxy.protocol === "https:"
      ? tlsOptions(endpoint, keyPair, [...(ca ? [ca] : []), ...systemAuthorities()])
      : undefined;
  const open = async (options: tls.ConnectionOptions): Promise<Duplex> => {
    const destination = { host: String(options.host), port: Number(options.port) };
    const socket = await dial(proxy, proxyTls, serverName, closed);
    try {
      if (proxy.protocol.startsWith("socks")) await askSocks(socket, proxy, destination);
      else if (secure) await askConnect(socket, proxy, destination);
    } catch (error) {
      socket.destroy();
      throw error;
    }
    return secure ? tls.connect({ ...options, path: undefined, socket }) : socket;
  };
  return Object.assign(agent, {
    createConnection(options: tls.ConnectionOptions, done: (error: Error | null, socket?: Duplex) => void): void {
      open(options).then(
        (socket) => done(null, socket),
        (cause: unknown) => done(cause instanceof ProxyError ? cause : new ProxyError(undefined, { cause })),
      );
    },
  });
}

/** The proxy, if it is sent whole requests. As in kubectl, plain HTTP goes through an HTTP proxy without a tunnel. */
export function forwardingProxy({ server, proxy }: Endpoint): URL | undefined {
  return server.startsWith("http:") && proxy?.protocol.startsWith("http") ? proxy : undefined;
}

export function proxyAuthorization({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString("base64");
  return username || password ? { "Proxy-Authorization": `Basic ${pair}` } : {};
}

function tlsOptions({ insecure }: Endpoint, { cert, key }: KeyPair, ca: (string | Buffer)[]): tls.ConnectionOptions {
  try {
    // Like kubectl, trust each listed certificate even if it is an intermediate authority's or the server's own.
    const secureContext = tls.createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    return { secureContext, rejectUnauthorized: !insecure };
  } catch (error) {
    throw new ClusterError("unauthenticated", `the client certificate and key cannot be used (${codeOf(error)})`);
  }
}

/** Connects to the proxy. `closed` ends a handshake that is still waiting, which no request owns yet. */
async function dial(
  proxy: URL,
  secure: tls.ConnectionOptions | undefined,
  serverName: string | undefined,
  closed: AbortSignal,
): Promise<net.Socket> {
  const host = hostOf(proxy);
  const port = Number(proxy.port) || (secure ? 443 : proxy.protocol === "http:" ? 80 : 1080);
  // kubectl expects `tls-server-name` in the proxy's certificate too, so either name will do.
  const checkServerIdentity: typeof tls.checkServerIdentity = (_, certificate) =>
    tls.checkServerIdentity(host, certificate) && tls.checkServerIdentity(serverName ?? host, certificate);
  const socket = secure
    ? tls.connect({ ...secure, host, port, servername: net.isIP(host) ? undefined : host, checkServerIdentity })
    : net.connect({ host, port });
  const end = (): void => void socket.destroy(new Error("closed"));
  closed.addEventListener("abort", end);
  // Whoever is using the socket reports its errors. This listener covers the moments between two users.
  socket.on("error", () => undefined).on("close", () => closed.removeEventListener("abort", end));
  await once(socket.setNoDelay(), secure ? "secureConnect" : "connect");
  return socket;
}

async function askConnect(socket: net.Socket, proxy: URL, { host, port }: Destination): Promise<void> {
  const path = `${net.isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { Host: path, Connection: "keep-alive", ...proxyAuthorization(proxy) };
  const request = http.request({ method: "CONNECT", path, headers, createConnection: () => socket }).end();
  const [{ statusCode }] = (await once(request, "connect")) as [http.IncomingMessage];
  if (statusCode !== 200) throw new ProxyError(statusCode);
}

/** Like kubectl, this lets the proxy resolve the name, since a private cluster's may exist only on its side. */
async function askSocks(socket: net.Socket, proxy: URL, destination: Destination): Promise<void> {
  const { SocksClient } = await import("socks");
  const account = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  await SocksClient.createConnection({
    command: "connect",
    destination,
    existing_socket: socket,
    proxy: { type: 5, host: hostOf(proxy), port: socket.remotePort ?? 0, ...account },
  }).catch((error: Error) => {
    // The library's error holds the proxy's password, so it is not kept as a cause.
    const isRefusal = /authentication|NotAllowed/i.test(error.message);
    throw new ProxyError(undefined, { cause: { code: isRefusal ? "SOCKS_REFUSED" : "SOCKS_FAILED" } });
  });
}

/** Where Linux distributions keep their bundle of certificate authorities. */
const BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/cacert.pem",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const FOLDERS = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/**
 * The certificate authorities for a server whose kubeconfig names none: those that Node.js trusts, and the system's,
 * which kubectl trusts. Node.js reads the macOS and Windows stores only from version 22.15.
 */
function systemAuthorities(env: NodeJS.ProcessEnv = process.env): string[] {
  const bundles = env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : BUNDLES;
  const folders = env.SSL_CERT_DIR ? env.SSL_CERT_DIR.split(delimiter) : FOLDERS;
  const files = [
    ...bundles,
    ...folders.flatMap((folder) => ifReadable(() => readdirSync(folder).map((name) => join(folder, name)))),
    ...(env.NODE_EXTRA_CA_CERTS ? [env.NODE_EXTRA_CA_CERTS] : []),
  ];
  const fromFiles = files.flatMap((file) =>
    ifReadable(
      () => readFileSync(file, "latin1").match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [],
    ),
  );
  const fromStore = (tls as { getCACertificates?: (type: string) => string[] }).getCACertificates?.("system") ?? [];
  return [...new Set([...tls.rootCertificates, ...fromStore, ...fromFiles])];
}

/** Most of these places do not exist on any one system. */
function ifReadable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
