import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
// The package's own entry point also loads its generated API, which takes about a second and 60 MB.
import { newClusters, newUsers, type User } from "@kubernetes/client-node/dist/config_types.js";
import { InputError } from "../objects/input-error";
import { type Entry, type Kubeconfig, nameFrom, readKubeconfig } from "./kubeconfig-files";
import { proxyFor } from "./proxy";
import { codeOf, isRecord } from "./unknown-values";

export interface ConnectionSpec {
  /** Its text, a path, or a list of paths as in KUBECONFIG. Absent: the ambient one. */
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  namespace?: string;
}

/** Where the ambient connection comes from. */
export interface Ambient {
  env: NodeJS.ProcessEnv;
  home: string;
  serviceAccountFolder: string;
}

export interface Endpoint {
  /** With any path prefix, and without credentials or a trailing slash. */
  server: string;
  ca?: Buffer;
  insecure: boolean;
  serverName?: string;
  proxy?: URL;
  compress: boolean;
  /** What the cluster's entry holds for exec plugins. */
  pluginConfig?: unknown;
}

export interface Account extends User {
  /** Where its relative paths start. */
  folder: string;
  tokenFile?: string;
  impersonation: Record<string, string | string[]>;
}

export interface Connection {
  context?: string;
  endpoint: Endpoint;
  account: Account;
  namespace: string;
}

/** Chooses the server, the user and the namespace as kubectl does, but never falls back on localhost. */
export function loadConnection(spec: ConnectionSpec, ambient: Ambient = thisProcess()): Connection {
  const standard = join(ambient.home, ".kube", "config");
  const source = spec.kubeconfig || ambient.env.KUBECONFIG || (existsSync(standard) ? standard : undefined);
  if (source !== undefined) return choose(readKubeconfig(source, ambient.home), spec, ambient);
  const own = spec.context || spec.cluster ? undefined : inCluster(spec, ambient);
  if (own) return own;
  throw new InputError([`No kubeconfig: none was given, KUBECONFIG is not set, and ${standard} does not exist.`]);
}

function thisProcess(): Ambient {
  return { env: process.env, home: homedir(), serviceAccountFolder: "/var/run/secrets/kubernetes.io/serviceaccount" };
}

function choose(config: Kubeconfig, spec: ConnectionSpec, { env }: Ambient): Connection {
  const contextName = spec.context || config.currentContext;
  const context = contextName === undefined && spec.cluster ? undefined : find(config, "context", contextName);
  const cluster = find(config, "cluster", spec.cluster || nameFrom(context?.fields.cluster));
  const userName = nameFrom(context?.fields.user);
  const user = userName === undefined ? { ...cluster, fields: {} } : find(config, "user", userName);
  return {
    context: contextName,
    endpoint: endpointOf(cluster, env),
    account: accountOf(user),
    namespace: spec.namespace || (nameFrom(context?.fields.namespace) ?? "default"),
  };
}

function find(config: Kubeconfig, section: "cluster" | "user" | "context", name: string | undefined): Entry {
  const entry = name === undefined ? undefined : config[section].get(name);
  if (entry) return entry;
  const problem = name === undefined ? `selects no ${section}` : `has no ${section} named "${name}"`;
  const names = [...config[section].keys()].sort().join(", ");
  throw new InputError([`The kubeconfig ${problem}. ${names ? `Its ${section}s: ${names}` : "It has none"}.`]);
}

function inCluster(spec: ConnectionSpec, { env, serviceAccountFolder: folder }: Ambient): Connection | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(folder, "token"))) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = join(folder, "namespace");
  const own = env.POD_NAMESPACE || (existsSync(namespaceFile) && readFileSync(namespaceFile, "utf8").trim());
  return {
    endpoint: endpointOf({ name: "in-cluster", folder, fields: { server, "certificate-authority": "ca.crt" } }, env),
    account: accountOf({ name: "in-cluster", folder, fields: { tokenFile: "token" } }),
    namespace: spec.namespace || own || "default",
  };
}

function endpointOf({ name, fields, folder }: Entry, env: NodeJS.ProcessEnv): Endpoint {
  requireText(fields, `cluster "${name}"`, /^(server|certificate-authority.*|tls-server-name|proxy-url)$/);
  const [cluster] = newClusters([{ name, cluster: fields }], { onInvalidEntry: "filter" });
  const url = cluster && URL.parse(cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`);
  if (!cluster || !url || !/^https?:$/.test(url.protocol)) {
    throw new InputError([`The kubeconfig's cluster "${name}" needs a server such as https://host:6443.`]);
  }
  const ca = readPem(cluster.caData, cluster.caFile, folder, "certificate-authority");
  if (ca && cluster.skipTLSVerify) {
    throw new InputError([`The kubeconfig's cluster "${name}" sets both an authority and insecure-skip-tls-verify.`]);
  }
  const extensions = Array.isArray(fields.extensions) ? fields.extensions.filter(isRecord) : [];
  return {
    server: url.origin + url.pathname.replace(/\/+$/, ""),
    ca: url.protocol === "https:" ? ca : undefined,
    insecure: cluster.skipTLSVerify,
    serverName: cluster.tlsServerName || undefined,
    proxy: proxyFor(url, cluster.proxyUrl, env),
    compress: fields["disable-compression"] !== true,
    pluginConfig: extensions.find((item) => item.name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function accountOf({ name, fields, folder }: Entry): Account {
  requireText(fields, `user "${name}"`, /^(token|tokenFile|client-.*|username|password|as|as-uid)$/);
  const [user] = newUsers([{ name, user: fields }], { onInvalidEntry: "filter" });
  if (!user) throw new InputError([`The kubeconfig's user "${name}" cannot be read.`]);
  const tokenFile = nameFrom(fields.tokenFile);
  return { ...user, folder, tokenFile: tokenFile && resolve(folder, tokenFile), impersonation: impersonation(fields) };
}

/** The library knows only `as`. Leaving out the groups would act with other rights than kubectl does. */
function impersonation(fields: Record<string, unknown>): Account["impersonation"] {
  const extras = Object.entries(isRecord(fields["as-user-extra"]) ? fields["as-user-extra"] : {});
  const headers: [string, unknown][] = [
    ["Impersonate-User", fields.as],
    ["Impersonate-Uid", fields["as-uid"]],
    ["Impersonate-Group", fields["as-groups"]],
    ...extras.map(([key, values]): [string, unknown] => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
  ];
  // Node writes headers as Latin-1, and the server reads them as UTF-8.
  const toBytes = (value: unknown): string => Buffer.from(String(value)).toString("latin1");
  return Object.fromEntries(
    headers.filter(([, value]) => value).map(([key, value]) => [key, [value].flat().map(toBytes)]),
  );
}

function requireText(fields: Record<string, unknown>, title: string, keys: RegExp): void {
  const wrong = Object.keys(fields).filter((key) => keys.test(key) && typeof (fields[key] ?? "") !== "string");
  if (wrong.length > 0) throw new InputError(wrong.map((key) => `In the kubeconfig's ${title}, ${key} must be text.`));
}

/** A certificate or key, given as base64 or else as a file. */
export function readPem(
  data: string | undefined,
  file: string | undefined,
  folder: string,
  field: string,
): Buffer | undefined {
  let pem: Buffer;
  try {
    if (data) pem = Buffer.from(data, "base64");
    else if (file) pem = readFileSync(resolve(folder, file));
    else return undefined;
  } catch (error) {
    // People paste the key itself where its path belongs.
    const path = file && file.length < 150 && !file.includes("\n") ? ` ${resolve(folder, file)}` : "";
    throw new InputError([`The kubeconfig's ${field} file${path} cannot be read (${codeOf(error)}).`]);
  }
  if (pem.includes("-----BEGIN ")) return pem;
  throw new InputError([`The kubeconfig's ${field}${data ? "-data is not base64-encoded" : " file is not"} PEM.`]);
}
