import { readFileSync, realpathSync } from "node:fs";
import { ClusterError } from "../errors/cluster-error";
import type { PluginLimits } from "./exec-plugin";
import { HttpClient, type Message } from "../http-client";
import { type Account, readPem } from "./kubeconfig";
import { nameFrom } from "./kubeconfig-files";
import { proxyFor } from "./proxy";
import { judgeError, statusText } from "../errors/status-errors";
import { replaceFile } from "../../objects/replace-file";
import { isRecord, parseJson } from "../../objects/unknown-values";

type Tokens = Record<"id-token" | "refresh-token", string>;
type Session = { tokens: Tokens; refreshing?: Promise<void> };
type Answer = { status: number; body: Record<string, unknown> };

const EXPIRY_MARGIN_MS = 10_000;
const SILENCE_MS = 30_000;

/** A refresh token may work only once, so all connections of this process that started from one share its successors. */
const sessions = new Map<string, Session>();

/** The claims of a JSON Web Token, unverified. Any other token has none. */
export function tokenClaimsOf(token = ""): Record<string, unknown> {
  const claims = parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  return isRecord(claims) ? claims : {};
}

/**
 * The ID token of `auth-provider: oidc`, refreshed if it has expired. client-node 1.4 throws when it tries that, and
 * knows neither the client secret nor the identity provider's certificate authority.
 */
export async function oidcToken(account: Account, limits: PluginLimits): Promise<{ token: string; renewAt: number }> {
  const tokens = { "id-token": setting(account, "id-token"), "refresh-token": setting(account, "refresh-token") };
  if (Date.now() < renewalTime(tokens)) return { token: tokens["id-token"], renewAt: renewalTime(tokens) };
  if (!tokens["refresh-token"]) throw failure(account, "there is no refresh-token");
  const keyOf = (pair: Tokens): string => `${setting(account, "idp-issuer-url")} ${pair["refresh-token"]}`;
  const session = sessions.get(keyOf(tokens)) ?? { tokens };
  sessions.set(keyOf(tokens), session);
  if (Date.now() >= renewalTime(session.tokens)) {
    session.refreshing ??= refresh(account, session.tokens, limits)
      .then((fresh) => {
        if (account.file) save(account.file, session.tokens, fresh);
        session.tokens = fresh;
        sessions.set(keyOf(fresh), session);
      })
      .finally(() => (session.refreshing = undefined));
    await session.refreshing;
  }
  const renewAt = Math.max(renewalTime(session.tokens), Date.now() + EXPIRY_MARGIN_MS);
  return { token: session.tokens["id-token"], renewAt };
}

function setting({ authProvider }: Account, name: string): string {
  const { config } = authProvider as { config?: unknown };
  return (isRecord(config) ? nameFrom(config[name]) : undefined) ?? "";
}

function renewalTime({ "id-token": token }: Tokens): number {
  const { exp = Infinity } = tokenClaimsOf(token);
  return token ? Number(exp) * 1000 - EXPIRY_MARGIN_MS : 0;
}

async function refresh(account: Account, old: Tokens, limits: PluginLimits): Promise<Tokens> {
  const issuer = setting(account, "idp-issuer-url").replace(/\/$/, "");
  const discovery = await ask(
    account,
    `${issuer}/.well-known/openid-configuration`,
    { method: "GET", headers: {} },
    limits,
  );
  const address = discovery.body.token_endpoint;
  if (typeof address !== "string")
    throw failure(account, `the issuer names no token endpoint (${statusText(discovery.status)})`);
  const post = (fields: Record<string, string>, headers = {}): Promise<Answer> => {
    const form = new URLSearchParams({ grant_type: "refresh_token", refresh_token: old["refresh-token"], ...fields });
    const type = { "Content-Type": "application/x-www-form-urlencoded" };
    return ask(account, address, { method: "POST", headers: { ...type, ...headers }, body: form.toString() }, limits);
  };
  // Issuers differ in where they want the client's name and secret. Like kubectl, try the header and then the form.
  const [id, secret] = [setting(account, "client-id"), setting(account, "client-secret")];
  let answer = await post(
    {},
    { Authorization: `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)}` },
  );
  if (answer.status !== 200) answer = await post({ client_id: id, ...(secret && { client_secret: secret }) });
  const { id_token: idToken, refresh_token: refreshToken, error } = answer.body;
  if (typeof idToken !== "string") {
    const code = typeof error === "string" && /^[a-z_]{1,40}$/.test(error) ? error : statusText(answer.status);
    throw failure(account, `the issuer gave no new one (${code})`);
  }
  return { "id-token": idToken, "refresh-token": nameFrom(refreshToken) ?? old["refresh-token"] };
}

async function ask(
  account: Account,
  address: string,
  message: Omit<Message, "path">,
  limits: PluginLimits,
): Promise<Answer> {
  const url = URL.parse(address);
  if (!url || !/^https?:$/.test(url.protocol)) throw failure(account, "the issuer's address is not a URL");
  const field = "idp-certificate-authority";
  const ca = readPem(setting(account, `${field}-data`), setting(account, field), account.folder, field);
  const endpoint = {
    server: url.origin,
    ca,
    insecure: false,
    compress: false,
    proxy: proxyFor(url, undefined, process.env),
  };
  const done = new AbortController();
  try {
    const { status, text } = await new HttpClient(endpoint, done.signal).exchange(
      { ...message, path: url.pathname + url.search },
      { headers: { Accept: "application/json" }, renewAt: Infinity },
      { signal: limits.signal, silenceMs: Math.min(SILENCE_MS, limits.timeoutMs) },
    );
    const body = parseJson(text);
    return { status, body: isRecord(body) ? body : {} };
  } catch (error) {
    throw failure(account, `${url.origin} cannot be reached: ${judgeError(error).reason}`);
  } finally {
    done.abort();
  }
}

/**
 * Stores the new tokens in the kubeconfig, as kubectl does. The issuer may have revoked the old refresh token, and the
 * user would otherwise have to log in again. The rest of the file stays as it was written.
 */
function save(file: string, old: Tokens, fresh: Tokens): void {
  try {
    const path = realpathSync(file);
    const text = readFileSync(path, "latin1").replace(
      /((id-token|refresh-token)["']?\s*:\s*)(["']?)([^\s"',}]+)\3/g,
      (whole, key: string, name: keyof Tokens, _, value) =>
        value === old[name] ? key + JSON.stringify(fresh[name]) : whole,
    );
    // kubectl takes this name as its lock.
    replaceFile(path, Buffer.from(text, "latin1"), `${path}.lock`);
  } catch {
    // The kubeconfig may be read-only. The new tokens still serve this run.
  }
}

function failure({ name }: Account, problem: string): ClusterError {
  const message = `the OIDC token of the kubeconfig's user "${name}" has expired, and ${problem}; log in again`;
  return new ClusterError("unauthenticated", message);
}
