import type { RequestOptions } from "node:https";
import type { Clock } from "../clock";
import { ClusterError } from "../errors/cluster-error";
import { type PluginLimits, runPlugin } from "./exec-plugin";
import type { Credential } from "../http-client";
import { type Account, type LoadedConnection, readPem } from "./kubeconfig";
import { readLoginFile } from "./kubeconfig-files";
import { tokenClaimsOf, oidcToken } from "./oidc";
import { codeOf, isRecord } from "../../objects/unknown-values";

const REREAD_MS = 60_000;
const RENEW_EARLY_MS = 10_000;
const FIRST_RETRY_MS = 1000;

/** The connection's credential. However many requests ask at once, it is fetched once. */
export class Credentials {
  /** The namespace of the ServiceAccount whose token was last fetched, if it was one. */
  accountNamespace?: string;
  private hasSignedIn = false;
  private cached?: Credential;
  private fetching?: Promise<Credential>;

  constructor(
    private connection: LoadedConnection,
    private readonly reload: () => LoadedConnection,
    private readonly limits: PluginLimits,
    /** How long to keep trying to replace a credential that the server no longer accepts. */
    private readonly retryMs: number,
    private readonly clock: Clock,
  ) {}

  async current(): Promise<Credential> {
    if (this.cached && Date.now() < this.cached.renewAt) return this.cached;
    this.fetching ??= this.fetch()
      .then((credential) => {
        this.accountNamespace = /^system:serviceaccount:([^:]+):/.exec(
          String(tokenClaimsOf(credential.secret).sub),
        )?.[1];
        this.hasSignedIn = true;
        return (this.cached = credential);
      })
      .finally(() => (this.fetching = undefined));
    return this.fetching;
  }

  /** The server refused it, so the next request fetches another, from the kubeconfig as it is by now. */
  discard(credential: Credential): void {
    if (this.cached !== credential) return;
    this.cached = undefined;
    this.reread();
  }

  /** A first login that fails is reported at once. A failed renewal is tried again, so that it does not end a teardown. */
  private async fetch(): Promise<Credential> {
    const giveUpAt = this.clock.now() + this.retryMs;
    for (let waitMs = FIRST_RETRY_MS; ; waitMs *= 2) {
      try {
        return await fetchCredential(this.connection, this.limits);
      } catch (error) {
        if (this.cached) return { ...this.cached, renewAt: Date.now() + RENEW_EARLY_MS };
        if (!this.hasSignedIn || this.clock.now() + waitMs > giveUpAt) throw error;
      }
      await this.clock.sleep(waitMs, this.limits.signal);
      this.limits.signal.throwIfAborted();
      this.reread();
    }
  }

  private reread(): void {
    try {
      const fresh = this.reload();
      if (fresh.endpoint.server === this.connection.endpoint.server) this.connection = fresh;
    } catch {
      // A login may be rewriting the file at this moment. The account that was read earlier still stands.
    }
  }
}

async function fetchCredential({ account, endpoint }: LoadedConnection, limits: PluginLimits): Promise<Credential> {
  const base: Credential = { headers: account.impersonation, ...clientCertificate(account), renewAt: Infinity };
  const soon = Date.now() + REREAD_MS;
  if (account.tokenFile)
    return authorize({ ...base, renewAt: soon }, "Bearer", tokenFromFile(account.tokenFile, account));
  if (account.token) return authorize(base, "Bearer", account.token);
  if (account.username) {
    return authorize(base, "Basic", Buffer.from(`${account.username}:${account.password ?? ""}`).toString("base64"));
  }
  if (isRecord(account.authProvider) && account.authProvider.name === "oidc") {
    const { token, renewAt } = await oidcToken(account, limits);
    return authorize({ ...base, renewAt }, "Bearer", token);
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
  // Like kubectl, ignore a key that has no certificate.
  if (!account.certData && !account.certFile) return {};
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
    return readLoginFile(path).toString().trim() || (token ?? "");
  } catch (error) {
    if (token) return token;
    const shown = path.length < 250 ? ` ${path}` : "";
    throw new ClusterError("unauthenticated", `the token file${shown} cannot be read (${codeOf(error)})`);
  }
}

/** The `gcp` and `azure` providers, which predate exec plugins. The library is slow to load, so only they load it. */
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
