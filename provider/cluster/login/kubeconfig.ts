import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
// The package's entry point would also load its whole generated API.
import { newClusters, newUsers, type User } from "@kubernetes/client-node/dist/config_types.js";
import { InputError } from "../../objects/input-error";
import { type Entry, isTrue, type Kubeconfig, nameFrom, readKubeconfig, readLoginFile } from "./kubeconfig-files";
import { proxyFor } from "./proxy";
import { codeOf, isRecord } from "../../objects/unknown-values";

export interface ConnectionSpec {
  /** Its text, a path, or a list of paths as in KUBECONFIG. Absent: the ambient one. */
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  namespace?: string;
  /**
   * Inside a pod, kubectl lets the pod's account and namespace fill in even for a kubeconfig that was given by name.
   * Pulumi's provider does not, so only the command sets this.
   */
  podFillsIn?: boolean;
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
  /** The kubeconfig file that holds it. */
  file?: string;
  tokenFile?: string;
  impersonation: Record<string, string | string[]>;
}

interface Entries {
  cluster: Entry;
  user: Entry;
}

export interface LoadedConnection {
  context?: string;
  endpoint: Endpoint;
  account: Account;
  namespace: string;
}

/**
 * Chooses the server, the user and the namespace as kubectl does, but never falls back on localhost.
 *
 * client-node's `KubeConfig` is not used, because it could pick another cluster than kubectl: it takes the last file's
 * `current-context`, where kubectl takes the first's. It also throws on a missing file or on a name that two files
 * share, and it ignores `as-groups` and `tokenFile`.
 */
export function loadConnection(spec: ConnectionSpec, ambient: Ambient = thisProcess()): LoadedConnection {
  const standard = join(ambient.home, ".kube", "config");
  const pod = !spec.kubeconfig || spec.podFillsIn ? podOf(ambient) : undefined;
  const source = spec.kubeconfig || ambient.env.KUBECONFIG;
  if (!source && !existsSync(standard) && (!pod || spec.context || spec.cluster)) {
    throw new InputError([`No kubeconfig: none was given, KUBECONFIG is not set, and ${standard} does not exist.`]);
  }
  const config = readKubeconfig(source || standard, ambient.home, pod !== undefined && !spec.kubeconfig);
  const contextName = spec.context || config.currentContext;
  // A kubeconfig that has any cluster is meant for that one, so the pod's own cluster never replaces it.
  const usesPod = pod !== undefined && config.cluster.size === 0 && !spec.cluster;
  const needsNoContext = contextName === undefined && (usesPod || spec.cluster);
  const context = needsNoContext ? {} : find(config, "context", contextName).fields;
  const fallback = (usesPod || spec.podFillsIn ? pod?.namespace : undefined) ?? "default";
  const { cluster, user } = usesPod && !context.cluster ? pod : entriesOf(config, context, spec);
  const endpoint = endpointOf(cluster, user, ambient.env);
  return {
    context: contextName,
    endpoint,
    // Like kubectl, send no credential over plain HTTP, which is how `kubectl proxy` listens.
    account: userEntryOf(user, endpoint.server.startsWith("https:")),
    namespace: spec.namespace || (nameFrom(context.namespace) ?? fallback),
  };
}

function thisProcess(): Ambient {
  return { env: process.env, home: homedir(), serviceAccountFolder: "/var/run/secrets/kubernetes.io/serviceaccount" };
}

function entriesOf(config: Kubeconfig, context: Entry["fields"], spec: ConnectionSpec): Entries {
  const cluster = find(config, "cluster", spec.cluster || nameFrom(context.cluster));
  const userName = nameFrom(context.user);
  const isPlainHttp = String(cluster.fields.server).startsWith("http:");
  const isAnonymous = !config.user.has(userName ?? "") && (userName === undefined || isPlainHttp);
  return { cluster, user: isAnonymous ? { ...cluster, fields: {} } : find(config, "user", userName) };
}

function find(config: Kubeconfig, section: "cluster" | "user" | "context", name: string | undefined): Entry {
  const entry = config[section].get(name ?? "");
  if (entry) return entry;
  const problem = name === undefined ? `selects no ${section}` : `has no ${section} named "${name}"`;
  const names = [...config[section].keys()].sort().join(", ");
  throw new InputError([`The kubeconfig ${problem}. ${names ? `Its ${section}s: ${names}` : "It has none"}.`]);
}

/** The cluster, ServiceAccount and namespace of the pod that this process runs in, if it runs in one. */
function podOf({ env, serviceAccountFolder: folder }: Ambient): (Entries & { namespace: string }) | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port || !existsSync(join(folder, "token"))) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const namespaceFile = join(folder, "namespace");
  const own = env.POD_NAMESPACE || (existsSync(namespaceFile) && readFileSync(namespaceFile, "utf8").trim());
  return {
    cluster: { name: "in-cluster", folder, fields: { server, "certificate-authority": "ca.crt" } },
    user: { name: "in-cluster", folder, fields: { tokenFile: "token" } },
    namespace: own || "default",
  };
}

function endpointOf({ name, fields, folder }: Entry, user: Entry, env: NodeJS.ProcessEnv): Endpoint {
  requireText(fields, `cluster "${name}"`, /^(server|certificate-authority.*|tls-server-name|proxy-url)$/);
  const [cluster] = newClusters([{ name: "cluster", cluster: fields }], { onInvalidEntry: "filter" });
  const insecure = isTrue(fields["insecure-skip-tls-verify"]);
  // kubectl takes a bare host:port for plain HTTP. That cannot be meant where there is a certificate or a credential.
  const scheme =
    cluster?.caData || cluster?.caFile || insecure || Object.keys(user.fields).length > 0 ? "https" : "http";
  const url = cluster && URL.parse(cluster.server.includes("://") ? cluster.server : `${scheme}://${cluster.server}`);
  if (!cluster || !url || !/^https?:$/.test(url.protocol)) {
    throw new InputError([`The kubeconfig's cluster "${name}" needs a server such as https://host:6443.`]);
  }
  const ca =
    url.protocol === "https:" ? readPem(cluster.caData, cluster.caFile, folder, "certificate-authority") : undefined;
  if (ca && insecure) {
    throw new InputError([`The kubeconfig's cluster "${name}" sets both an authority and insecure-skip-tls-verify.`]);
  }
  const extensions = Array.isArray(fields.extensions) ? fields.extensions.filter(isRecord) : [];
  return {
    server: url.origin + url.pathname.replace(/\/+$/, ""),
    ca,
    insecure,
    serverName: cluster.tlsServerName || undefined,
    proxy: proxyFor(url, cluster.proxyUrl, env),
    compress: !isTrue(fields["disable-compression"]),
    pluginConfig: extensions.find((item) => item.name === "client.authentication.k8s.io/exec")?.extension,
  };
}

function userEntryOf({ name, fields, folder, file }: Entry, isSecure: boolean): Account {
  if (!isSecure) return { name, folder, impersonation: impersonation(fields) };
  requireText(fields, `user "${name}"`, /^(token|tokenFile|client-.*|username|password|as|as-uid)$/);
  const [user] = newUsers([{ name: name || "unnamed", user: fields }], { onInvalidEntry: "filter" });
  if (!user) throw new InputError([`The kubeconfig's user "${name}" cannot be read.`]);
  const tokenFile = nameFrom(fields.tokenFile);
  return {
    ...user,
    folder,
    file,
    tokenFile: tokenFile && resolve(folder, tokenFile),
    impersonation: impersonation(fields),
  };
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
    else if (file) pem = readLoginFile(resolve(folder, file));
    else return undefined;
  } catch (error) {
    // People paste the key itself where its path belongs.
    const path = file && file.length < 150 && !file.includes("\n") ? ` ${resolve(folder, file)}` : "";
    throw new InputError([`The kubeconfig's ${field} file${path} cannot be read (${codeOf(error)}).`]);
  }
  if (pem.includes("-----BEGIN ")) return pem;
  throw new InputError([`The kubeconfig's ${field}${data ? "-data is not base64-encoded" : " file is not"} PEM.`]);
}
