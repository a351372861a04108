import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { ClusterError } from "./cluster-error";
import { type PluginLimits, runPlugin } from "./exec-plugin";
import { type Account, type Connection, readPem } from "./kubeconfig";
import { codeOf, isRecord, parseJson } from "./unknown-values";

export interface Credential {
  headers: Record<string, string | string[]>;
  /** What follows the scheme in the Authorization header. */
  secret?: string;
  cert?: string;
  key?: string;
  /** When to fetch it again, in milliseconds since the epoch. */
  renewAt: number;
}

const REREAD_MS = 60_000;
const RENEW_EARLY_MS = 10_000;

/** The connection's credential. However many requests ask at once, it is fetched once. */
export class Credentials {
  /** The namespace of the ServiceAccount whose token was last fetched, if it was one. */
  accountNamespace?: string;
  private held?: Credential;
  private fetching?: Promise<Credential>;

  constructor(
    private connection: Connection,
    private readonly reload: () => Connection,
    private readonly limits: PluginLimits,
  ) {}

  async current(): Promise<Credential> {
    if (this.held && Date.now() < this.held.renewAt) return this.held;
    this.fetching ??= fetchCredential(this.connection, this.limits)
      .then((credential) => {
        this.accountNamespace = accountNamespaceOf(credential);
        return (this.held = credential);
      })
      .finally(() => (this.fetching = undefined));
    return this.fetching;
  }

  /** The server refused it, so the next request fetches another, from the kubeconfig as it is by now. */
  discard(credential: Credential): void {
    if (this.held !== credential) return;
    this.held = undefined;
    try {
      const fresh = this.reload();
      if (fresh.endpoint.server === this.connection.endpoint.server) this.connection = fresh;
    } catch {
      // A login may be rewriting the file at this moment. The account that was read earlier still stands.
    }
  }
}

function accountNamespaceOf({ secret = "" }: Credential): string | undefined {
  const claims = parseJson(Buffer.from(secret.split(".")[1] ?? "", "base64url").toString());
  return isRecord(claims) ? /^system:serviceaccount:([^:]+):/.exec(String(claims.sub))?.[1] : undefined;
}

async function fetchCredential({ account, endpoint }: Connection, limits: PluginLimits): Promise<Credential> {
  // Like kubectl, send nothing secret over plain HTTP, which is how `kubectl proxy` listens.
  if (endpoint.server.startsWith("http:")) return { headers: account.impersonation, renewAt: Infinity };
  const base: Credential = { headers: account.impersonation, ...clientCertificate(account), renewAt: Infinity };
  const soon = Date.now() + REREAD_MS;
  if (account.tokenFile)
    return authorize({ ...base, renewAt: soon }, "Bearer", tokenFromFile(account.tokenFile, account));
  if (account.token) return authorize(base, "Bearer", account.token);
  if (account.username) {
    return authorize(base, "Basic", Buffer.from(`${account.username}:${account.password ?? ""}`).toString("base64"));
  }
  if (account.authProvider)
    return authorize({ ...base, renewAt: soon }, "Bearer", await providerToken(account, limits));
  if (!account.exec || base.cert) return base;
  const { token, cert, key, expiresAt = Infinity } = await runPlugin(account, endpoint, limits);
  const renewAt = Math.max(expiresAt - RENEW_EARLY_MS, Date.now() + RENEW_EARLY_MS);
  const issued = { ...base, cert, key, renewAt };
  return token ? authorize(issued, "Bearer", token) : issued;
}

export function clientCertificate(account: Account): Pick<Credential, "cert" | "key"> {
  return {
    cert: readPem(account.certData, account.certFile, account.folder, "client-certificate")?.toString(),
    key: readPem(account.keyData, account.keyFile, account.folder, "client-key")?.toString(),
  };
}

function authorize(credential: Credential, scheme: string, value: string): Credential {
  const secret = value.trim();
  if (!/^[ -~]+$/.test(secret)) {
    throw new ClusterError("unauthenticated", "the token is empty, or holds a line break or another stray character");
  }
  return { ...credential, secret, headers: { ...credential.headers, Authorization: `${scheme} ${secret}` } };
}

function tokenFromFile(path: string, { token }: Account): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (token) return token;
    const shown = path.length < 250 ? ` ${path}` : "";
    throw new ClusterError("unauthenticated", `the token file${shown} cannot be read (${codeOf(error)})`);
  }
}

/** The `auth-provider` entries that predate exec plugins. Only they pay for loading the whole library. */
async function providerToken(account: Account, { signal, timeoutMs }: PluginLimits): Promise<string> {
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  const user = { name: account.name, authProvider: account.authProvider as unknown };
  config.loadFromClusterAndUser({ name: "cluster", server: "https://cluster", skipTLSVerify: false }, user);
  const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
  const limit = AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]);
  await Promise.race([
    // Its errors can quote a helper's output, so they all become the one below.
    config.applyToHTTPSOptions(options).catch(() => undefined),
    new Promise((resolve) => limit.addEventListener("abort", resolve)),
  ]);
  const token = options.headers.Authorization?.replace(/^Bearer /, "");
  if (token) return token;
  throw new ClusterError(
    "unauthenticated",
    `the auth-provider of the kubeconfig's user "${account.name}" gave no token; log in again`,
  );
}
