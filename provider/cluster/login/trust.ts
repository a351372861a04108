import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import tls from "node:tls";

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
export function systemAuthorities(env: NodeJS.ProcessEnv = process.env): string[] {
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
