import { BlockList, isIP } from "node:net";
import { InputError } from "../../objects/input-error";

/** The cluster's `proxy-url`, or else the proxy that kubectl would take from the environment. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: NodeJS.ProcessEnv): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, "The kubeconfig's proxy-url");
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const value = env[variable] || env[variable.toLowerCase()];
  const exceptions = `localhost,127.0.0.0/8,::1,${env.NO_PROXY || env.no_proxy || ""}`.toLowerCase().split(",");
  if (!value || exceptions.some((exception) => matches(server, exception.trim()))) return undefined;
  return parseProxy(value.includes("://") ? value : `http://${value}`, variable);
}

function parseProxy(text: string, title: string): URL {
  const url = URL.parse(text);
  // The text may hold a password, so it is not quoted.
  if (!url || !/^(https?|socks5h?):$/.test(url.protocol)) {
    throw new InputError([`${title} must be an http://, https:// or socks5:// URL.`]);
  }
  return url;
}

/** An exception is `*`, an address, a CIDR range, or a domain, which covers its subdomains; each may have a port. */
function matches(server: URL, exception: string): boolean {
  const host = hostOf(server);
  if (exception === "*" || exception === host) return true;
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(exception) ?? [];
  if (bits !== undefined) return isInRange(host, network, Number(bits));
  const port = server.port || (server.protocol === "https:" ? "443" : "80");
  const domain = exception.replace(new RegExp(`:${port}$`), "").replace(/^\*\./, ".");
  if (domain === "") return false;
  return server.hostname === domain || (!isIP(host) && host.endsWith(domain.startsWith(".") ? domain : `.${domain}`));
}

function isInRange(host: string, network: string, bits: number): boolean {
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(network, bits, family);
  return range.check(host, family);
}

/** Without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}
