import { dump } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { checkout, configMap, namespace, rule, useRig } from "../rig";
import {
  certificate,
  connectProxy,
  forwardTo,
  oidcIssuer,
  selfSigned,
  serve,
  socksProxy,
} from "../support/connections";

const rig = useRig({ node: false });
const EVERYTHING = [rule("*", "*", "*")];
const AUTHORITY = "basicConstraints=critical,CA:TRUE\nkeyUsage=keyCertSign";

async function prepare() {
  await rig.api.apply(
    namespace("shop"),
    configMap({ name: "marker", namespace: "default" }),
    configMap({ name: "marker", namespace: "shop" }),
  );
  const root = certificate(rig, "root", undefined, AUTHORITY);
  const intermediate = certificate(rig, "intermediate", root, AUTHORITY);
  const leaf = certificate(rig, "leaf", intermediate);
  return {
    root,
    intermediate,
    leaf,
    chain: { cert: leaf.cert + intermediate.cert, key: leaf.key },
    stranger: selfSigned(rig, "stranger"),
    client: (await rig.user({ name: "client", rules: EVERYTHING, certificate: true })).certificate,
    jwt: (await rig.user({ name: "jwt", rules: EVERYTHING })).token,
  };
}
let preparing: ReturnType<typeof prepare>;

/** What one form is built from. Its files are in a folder of its own. */
async function kit(t) {
  const shared = await (preparing ??= prepare());
  const folder = fs.mkdtempSync(path.join(rig.dir, "form-"));
  const save = (name, content) => {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content, { mode: 0o700 });
    return path.join(folder, name);
  };
  const entries = ({ cluster = {}, user = { token: rig.token } as object, context = {}, name = "main" } = {}) => ({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server: rig.server, "certificate-authority-data": btoa(rig.ca), ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
  });
  const yaml = (changes?) => dump(entries(changes), { skipInvalid: true, lineWidth: -1 });
  /** A kubeconfig for a gateway whose certificate comes from an intermediate authority. */
  const gateway = async (ca?: { cert: string }, more = {}, host = "127.0.0.1") => {
    const { port } = await serve(t, forwardTo(rig), shared.chain);
    const server = `https://${host}:${port}`;
    return yaml({ cluster: { server, "certificate-authority-data": ca && btoa(ca.cert), ...more } });
  };
  const plugin = (status, { version = "v1", script = "", ...more } = {} as Record<string, unknown>) => {
    const apiVersion = `client.authentication.k8s.io/${version}`;
    save("credential", JSON.stringify({ apiVersion, kind: "ExecCredential", status }));
    save("plugin", `#!/bin/sh\n${script}\ncat "$(dirname "$0")/credential"\n`);
    return yaml({ user: { exec: { apiVersion, command: "./plugin", interactiveMode: "IfAvailable", ...more } } });
  };
  const via = (proxy: string, cluster = {}) => yaml({ cluster: { "proxy-url": proxy, ...cluster } });
  const redirect = async (status) => {
    const { url } = await serve(
      t,
      (request, response) => response.writeHead(status, { location: rig.server + request.url }).end(),
      shared.chain,
    );
    return yaml({ cluster: { server: url, "certificate-authority-data": btoa(shared.root.cert + rig.ca) } });
  };
  const plainHttp = () => serve(t, forwardTo(rig, { authorization: `Bearer ${rig.token}` }));
  return { ...shared, t, folder, save, entries, yaml, gateway, plugin, via, redirect, plainHttp };
}

type Setting = { config?: string | Buffer; env?: Record<string, string>; args?: string[] };
type Form = (k: Awaited<ReturnType<typeof kit>>) => string | Setting | Promise<string | Setting>;

const NO_CA = { "certificate-authority-data": undefined };
const SHOP = { context: { namespace: "shop" } };
const withLogin = (url, login) => url.replace("://", `://${login}@`);
const named = (host) => ({ server: rig.server.replace("127.0.0.1", host) });

/** By the answer that both programs must give: the namespace in which they find the marker, or a failure. */
const FORMS: Record<"default" | "shop" | "fails", Record<string, Form>> = {
  default: {
    "a token": (k) => k.yaml(),
    JSON: (k) => JSON.stringify(k.entries()),
    "a byte order mark and CRLF": (k) => `\uFEFF${k.yaml().replaceAll("\n", "\r\n")}`,
    "UTF-16": (k) => ({ config: Buffer.from(`\uFEFF${k.yaml()}`, "utf16le") }),
    "a leading and a trailing ---": (k) => `---\n${k.yaml()}---\n`,
    "a second document": (k) => `${k.yaml()}---\n${k.yaml(SHOP)}`,
    "an unquoted date as a name": (k) => k.yaml().replaceAll(": main", ": 2024-01-02"),
    "an unquoted date as a token file": (k) => (
      k.save("2024-01-02", rig.token),
      k.yaml({ user: { tokenFile: "DAY" } }).replace("DAY", "2024-01-02")
    ),
    "insecure-skip-tls-verify: yes": (k) =>
      k.yaml({ cluster: { ...NO_CA, "insecure-skip-tls-verify": true } }).replace(": true", ": yes"),
    "a relative certificate-authority": (k) => (
      k.save("ca.pem", rig.ca),
      k.yaml({ cluster: { ...NO_CA, "certificate-authority": "ca.pem" } })
    ),
    "a root authority": (k) => k.gateway(k.root),
    "an intermediate authority": (k) => k.gateway(k.intermediate),
    "a pinned server certificate": (k) => k.gateway(k.leaf),
    "an authority in SSL_CERT_FILE": async (k) => ({
      config: await k.gateway(),
      env: { SSL_CERT_FILE: k.root.certPath },
    }),
    "an authority in SSL_CERT_DIR": async (k) => ({
      config: await k.gateway(),
      env: { SSL_CERT_DIR: path.dirname(k.save("certs/ours.pem", k.root.cert)) },
    }),
    "tls-server-name": (k) => k.yaml({ cluster: { "tls-server-name": "kubernetes.test" } }),
    "a path prefix": async (k) =>
      k.yaml({ cluster: { server: `${(await rig.proxy({ prefix: "/k8s/c-1" })).server}/` } }),
    "a 307 redirect": (k) => k.redirect(307),
    "a 301 redirect": (k) => k.redirect(301),
    "plain HTTP, and a user that is missing": async (k) =>
      k.yaml({ cluster: { server: (await k.plainHttp()).url }, context: { user: "gone" } }),
    "a bare host and port": async (k) =>
      k.yaml({ cluster: { ...NO_CA, server: `127.0.0.1:${(await k.plainHttp()).port}` }, user: {} }),
    "a client certificate": (k) =>
      k.yaml({ user: { "client-certificate-data": btoa(k.client.cert), "client-key-data": btoa(k.client.key) } }),
    "a token file beside a stale token": (k) =>
      k.yaml({ user: { token: "stale", tokenFile: k.save("token", `${rig.token}\n`) } }),
    "impersonated groups": (k) => k.yaml({ user: { token: rig.token, as: "zoe", "as-groups": ["system:masters"] } }),
    "an exec plugin": (k) => k.plugin({ token: rig.token }),
    "a v1beta1 plugin that gives a certificate": (k) =>
      k.plugin({ clientCertificateData: k.client.cert, clientKeyData: k.client.key }, { version: "v1beta1" }),
    "provideClusterInfo: yes": (k) =>
      k
        .plugin(
          { token: rig.token },
          { provideClusterInfo: true, script: 'echo "$KUBERNETES_EXEC_INFO" | grep -q server || exit 1' },
        )
        .replace(": true", ": yes"),
    "an expired OIDC token": async (k) => k.yaml({ user: (await oidcIssuer(k.t, k.stranger, k.jwt)).user() }),
    "no OIDC token yet, and an issuer that wants a form": async (k) =>
      k.yaml({ user: (await oidcIssuer(k.t, k.stranger, k.jwt, "form")).user({ "id-token": undefined }) }),
    "an HTTP proxy with a password": async (k) =>
      k.via(withLogin((await connectProxy(k.t, { login: "me:p@ss" })).url, "me:p%40ss")),
    "an HTTPS proxy by address, signed by the cluster's authority": async (k) =>
      k.gateway(k.root, { "proxy-url": (await connectProxy(k.t, { keyPair: k.chain })).url }),
    "an IPv6 server through an HTTP proxy": async (k) =>
      k.gateway(k.root, { "proxy-url": (await connectProxy(k.t)).url }, "[::1]"),
    "an IPv6 server through SOCKS": async (k) =>
      k.gateway(k.root, { "proxy-url": (await socksProxy(k.t)).url }, "[::1]"),
    "SOCKS to an address that is the certificate's only name": async (k) =>
      k.gateway(k.root, { "proxy-url": (await socksProxy(k.t)).url }),
    "SOCKS with a password, to a name that only it knows": async (k) =>
      k.via(withLogin((await socksProxy(k.t, "me:pass")).url, "me:pass"), named("kubernetes.test")),
    HTTPS_PROXY: async (k) => ({
      config: k.yaml({ cluster: named("kubernetes.test") }),
      env: { HTTPS_PROXY: (await connectProxy(k.t)).url },
    }),
    "plain HTTP through a proxy that opens no tunnels": async (k) =>
      k.via((await k.plainHttp()).url, { server: "http://127.0.0.1:1" }),
  },
  shop: {
    "a merge key": (k) =>
      `extra: &shop { namespace: shop }\n${k.yaml({ context: { MERGE: 1 } }).replace("MERGE: 1", "<<: *shop")}`,
    "the home folder's": (k) => (
      k.save(".kube/config", k.yaml(SHOP)),
      { env: { KUBECONFIG: undefined, HOME: k.folder } }
    ),
    "a list, whose first file wins": (k) => ({
      env: {
        KUBECONFIG: ["/no/such/file", k.save("empty", ""), k.save("a", k.yaml(SHOP)), k.save("b", k.yaml())].join(
          path.delimiter,
        ),
      },
    }),
    "--context, from a later file": (k) => ({
      env: { KUBECONFIG: [k.save("a", k.yaml()), k.save("b", k.yaml({ ...SHOP, name: "b" }))].join(path.delimiter) },
      args: ["--context", "b"],
    }),
    "--kubeconfig over KUBECONFIG": (k) => ({
      config: k.yaml(),
      args: ["--kubeconfig", k.save("given", k.yaml(SHOP))],
    }),
  },
  fails: {
    "a wrong token": (k) => k.yaml({ user: { token: "wrong" } }),
    "another authority": (k) => k.gateway(k.stranger),
    "an authority that the system does not know": (k) => k.gateway(),
    "another authority, though the system knows the right one": async (k) => ({
      config: await k.gateway(k.stranger),
      env: { SSL_CERT_FILE: k.root.certPath },
    }),
    "a certificate for another name": (k) => k.gateway(k.leaf, { "tls-server-name": "other.test" }),
    "a certificate for another name, through SOCKS": async (k) =>
      k.via((await socksProxy(k.t)).url, named("127.0.0.2")),
    "insecure-skip-tls-verify: no": (k) =>
      k.yaml({ cluster: { ...NO_CA, "insecure-skip-tls-verify": false } }).replace(": false", ": no"),
    "an authority beside insecure-skip-tls-verify": (k) => k.yaml({ cluster: { "insecure-skip-tls-verify": true } }),
    "an untrusted HTTPS proxy": async (k) => k.via((await connectProxy(k.t, { keyPair: k.stranger })).url),
    "a wrong proxy password": async (k) =>
      k.via(withLogin((await connectProxy(k.t, { login: "me:pass" })).url, "me:no")),
    "a wrong SOCKS password": async (k) => k.via(withLogin((await socksProxy(k.t, "me:pass")).url, "me:no")),
    "a plugin that fails": (k) => k.plugin({ token: rig.token }, { script: "exit 1" }),
    "a revoked OIDC refresh token": async (k) =>
      k.yaml({ user: (await oidcIssuer(k.t, k.stranger, k.jwt)).user({ "refresh-token": "revoked" }) }),
    "an unknown context": (k) => ({ config: k.yaml(), args: ["--context", "other"] }),
  },
};

describe("kubectl and the command give the same answer for", { concurrency: 4 }, () => {
  for (const [expected, forms] of Object.entries(FORMS)) {
    for (const [name, form] of Object.entries(forms)) {
      test(name, async (t) => {
        const k = await kit(t);
        const made = await form(k);
        const { config, env: more, args = [] }: Setting = typeof made === "string" ? { config: made } : made;
        const env = { KUBECONFIG: config && k.save("config", config), ...more };
        // The command goes first, so that kubectl has to work with any token that it stored.
        const main = path.join(checkout, "dist/provider/cli/main.js");
        const ours = await rig.run(process.execPath, [main, "plan", "configmap/marker", "-o", "json", ...args], {
          env,
        });
        const place = "/api/v1/namespaces/default/configmaps/marker";
        const read = expected === "fails" ? ["--raw", place] : ["configmap/marker", "-o", "json"];
        const theirs = await rig.run("kubectl", ["get", ...read, ...args], { env });
        const answerOf = ({ code, stdout }) => (code === 0 ? /"namespace": ?"(\w+)"/.exec(stdout)?.[1] : "fails");
        assert.equal(answerOf(theirs), expected, theirs.output);
        assert.equal(answerOf(ours), expected, ours.output);
        if (expected === "fails") assert.ok([2, 3].includes(ours.code), ours.output);
        assert.doesNotMatch(ours.output, /s3cr3t|me:no/);
      });
    }
  }
});
