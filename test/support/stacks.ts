// Builds the exported state of a stack.
import { Stack } from "../../provider/stack/stack";
import { TYPE_PREFIXES } from "../../provider/stack/stub";

export const urn = (type, name, stack = "dev") => `urn:pulumi:${stack}::shop::${type}::${name}`;

export const resource = (type, name, more = {}) => ({ urn: urn(type, name), type, custom: true, id: name, ...more });

export const identityOf = (cluster) => ({
  server: `https://${cluster}.example.com`,
  authorities: [],
  landmarks: [{ kind: "Namespace" as const, name: "kube-system", uid: cluster }],
  recordedAt: 1,
});

/** The resource of one of the package's components, in cluster `main` unless the outputs say otherwise. */
export function component(type, name, outputs = {}, more = {}) {
  const own = resource(`${TYPE_PREFIXES.dynamic}${type}`, name, more);
  const common = { format: 1, type, name, logUrn: own.urn, args: {}, connection: {}, identity: identityOf("main") };
  return { ...own, outputs: { ...common, ...outputs } };
}

export const exportOf = (resources) => JSON.stringify({ version: 3, deployment: { resources } });

export const stackOf = (...resources) => Stack.parse(exportOf(resources));
