// What a resource's outputs say about Kubernetes API servers. The shapes differ by cloud, so all strings are searched.
import { createHash, X509Certificate } from "node:crypto";
import { distinct } from "../objects/collections";

/** Addresses are `host`, which stands for any port, or `host:port` with the URL's path if it has one. */
export interface Mentions {
  /** The addresses that the resource gives as its own API server's: in an endpoint, or in a kubeconfig that it made. */
  endpoints: string[];
  /** Its other addresses, such as a machine's. */
  addresses: string[];
  /** The SHA-256 fingerprints of its certificates. */
  authorities: string[];
}

const ENDPOINT_KEY =
  /^((api|public|private|azurePortal)_?)?(endpoints?|fqdn)$|^api_?server_?(url|internet|intranet)?$|^master_?ip$/i;
/** A command that makes a cluster may print its kubeconfig. */
export const KUBECONFIG_KEY = /^kube.*config|^stdout$/i;
/** Databases, DNS records and Talos's own API have endpoints too. They have these outputs as well, and no cluster does. */
const NOT_A_CLUSTERS_KEYS = ["port", "engine", "ttl", "zoneId", "clientConfiguration"];
/** Linode's kubeconfig is in base64, and so is the authority within it. */
const MOST_ENCODINGS = 2;

export function mentionsIn(outputs: Record<string, unknown>): Mentions {
  const mayBeCluster = NOT_A_CLUSTERS_KEYS.every((key) => (outputs[key] ?? "") === "");
  const found = stringsIn(outputs, []).flatMap(({ text, keys }) => {
    const isEndpoint = mayBeCluster && keys.some((key) => ENDPOINT_KEY.test(key));
    const isKubeconfig = KUBECONFIG_KEY.test(keys[0] ?? "");
    return withDecoded(text, MOST_ENCODINGS).map((each) => {
      const addresses = [each, ...(each.match(/https:\/\/[^\s"'\\,]+/g) ?? [])];
      const servers = keys.at(-1) === "server" ? [each] : serversInKubeconfig(each);
      const endpoints = isEndpoint ? [each] : isKubeconfig ? servers : [];
      return { endpoints, addresses, authorities: authoritiesIn(each) };
    });
  });
  return {
    endpoints: distinct(found.flatMap(({ endpoints }) => endpoints.map(addressIn))),
    addresses: distinct(found.flatMap(({ addresses }) => addresses.map(addressIn))),
    authorities: distinct(found.flatMap(({ authorities }) => authorities)),
  };
}

/** The text of the kubeconfig that a resource has among its outputs, if it has one. */
export function kubeconfigIn(outputs: Record<string, unknown>): string | undefined {
  const given = Object.entries(outputs).filter(([key]) => KUBECONFIG_KEY.test(key));
  const texts = given.flatMap(([, value]) =>
    // An `eks.Cluster` gives its kubeconfig as an object, and DigitalOcean as one field of a list's entry.
    Object.hasOwn(Object(value) as object, "clusters")
      ? [JSON.stringify(value)]
      : stringsIn(value, []).flatMap(({ text }) => withDecoded(text, 1)),
  );
  return texts.find((text) => serversInKubeconfig(text).length > 0 && /\bcontexts\b/.test(text));
}

/** The address in a URL, a host's name or an IP address, in the form that `Mentions` has. */
export function addressIn(given: string): string | undefined {
  const text = given.trim();
  const isUrl = /^https?:\/\//.test(text);
  const url = isUrl ? text : `https://${/^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(text) ? `[${text}]` : text}`;
  if (!(isUrl || /^(?=.*[.:])[\w.:[\]-]{1,260}$/.test(text)) || !URL.canParse(url)) return undefined;
  const { hostname, port, pathname, protocol } = new URL(url);
  if (!isUrl && !/^([^:]*|\[.*\]):\d+$/.test(text)) return hostname;
  return `${hostname}:${port || (protocol === "http:" ? 80 : 443)}${pathname.replace(/\/+$/, "")}`;
}

/** The fingerprints of the certificates in a text, apart from those that vouch for many clusters. */
export function authoritiesIn(text: string): string[] {
  const certificates = [...text.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)/g)];
  return certificates
    .map(([, base64 = ""]) => Buffer.from(base64.replaceAll("\\n", ""), "base64"))
    .filter(isOneClusters)
    .map((der) => createHash("sha256").update(der).digest("hex"));
}

/** A public or a company's authority names its country. Minikube gives one authority to all clusters of a machine. */
function isOneClusters(der: Buffer): boolean {
  try {
    return !/^(C=|CN=minikubeCA$)/m.test(new X509Certificate(der).subject);
  } catch {
    return false;
  }
}

function serversInKubeconfig(text: string): string[] {
  return [...text.matchAll(/\bserver["']?:\s*["']?(https?:\/\/[^\s"',}]+)/g)].map(([, url = ""]) => url);
}

/** Keys that start with `__` are Pulumi's own. One of them holds a dynamic provider's code. */
function stringsIn(value: unknown, keys: readonly string[]): { text: string; keys: readonly string[] }[] {
  if (typeof value === "string") return [{ text: value, keys }];
  if (Array.isArray(value)) return value.flatMap((each) => stringsIn(each, keys));
  // In a program, outputs may hold other resources, which refer back to each other.
  if (typeof value !== "object" || value === null || Object.getPrototypeOf(value) !== Object.prototype) return [];
  return Object.entries(value).flatMap(([key, each]) => (key.startsWith("__") ? [] : stringsIn(each, [...keys, key])));
}

/** The text, and each text that it holds in base64. */
function withDecoded(text: string, depth: number): string[] {
  if (depth === 0 || text.includes("-----BEGIN")) return [text];
  const encoded = text.match(/[A-Za-z0-9+/]{64,}={0,2}/g) ?? [];
  return [text, ...encoded.flatMap((each) => withDecoded(Buffer.from(each, "base64").toString(), depth - 1))];
}
