import { createHash } from "node:crypto";
import type { Cluster } from "./cluster";
import { clientCertificate } from "./login/credentials";
import { type Ambient, type LoadedConnection, type ConnectionSpec, loadConnection } from "./login/kubeconfig";
import { LiveReader } from "./reader";
import { Transport, type TransportOptions } from "./transport";
import { LiveWriter } from "./writer";

export type { Cluster, Reader } from "./cluster";
export { ClusterError } from "./errors/cluster-error";
export type { ConnectionSpec };

/** Reads the kubeconfig and sends nothing yet. One that cannot be used is an InputError. */
export function openCluster(spec: ConnectionSpec, options: TransportOptions = {}, ambient?: Ambient): Promise<Cluster> {
  return new Promise((resolve) => resolve(connect(spec, options, ambient)));
}

function connect(spec: ConnectionSpec, options: TransportOptions, ambient?: Ambient): Cluster {
  const connection = loadConnection(spec, ambient);
  // Read now, so that a missing file is bad input and not a failed request.
  clientCertificate(connection.account);
  // The kubeconfig is read again to renew a credential, and by then someone may have switched its current context.
  const pinned = { ...spec, context: connection.context };
  return clusterOn(connection, () => loadConnection(pinned, ambient), options);
}

function clusterOn(connection: LoadedConnection, reload: () => LoadedConnection, options: TransportOptions): Cluster {
  const transport = new Transport(connection, reload, options);
  return {
    reader: new LiveReader(transport, connection.namespace, fingerprints(connection.endpoint.ca)),
    writer: new LiveWriter(transport.send, connection.namespace),
    context: connection.context,
    trouble: () => transport.openCalls.trouble(),
    accountNamespace: () => transport.credentials.accountNamespace,
    reopen: () => clusterOn(connection, reload, { ...options, signal: undefined }),
    close: () => transport.close(),
  };
}

function fingerprints(bundle: Buffer | undefined): string[] {
  const certificates = bundle?.toString().matchAll(/-----BEGIN CERTIFICATE-----([^-]+)/g) ?? [];
  return [...certificates].map(([, base64 = ""]) => createHash("sha256").update(base64, "base64").digest("hex"));
}
