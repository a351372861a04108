import { dump } from "js-yaml";
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, test } from "node:test";
import { inspect } from "node:util";
import { loadConnection } from "../../../../provider/cluster/login/kubeconfig";
import { proxyFor } from "../../../../provider/cluster/login/proxy";

const root = mkdtempSync(join(tmpdir(), "kubeconfig-"));
after(() => rmSync(root, { recursive: true }));

const PEM = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
const TOKEN = "s3cr3t-t0ken-of-the-admin";

function save(path, content) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
  return join(root, path);
}

function config(name, { cluster = {}, user = { token: TOKEN } as object, context = {} } = {}) {
  return {
    "current-context": name,
    clusters: [{ name, cluster: { server: `https://${name}.test`, ...cluster } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
  };
}

const load = (spec, env = {}, home = "empty") =>
  loadConnection(spec, { env, home: join(root, home), serviceAccountFolder: join(root, "account") });

function refusal(spec, env = {}) {
  try {
    load(spec, env);
  } catch (error) {
    assert.equal(error.name, "InputError");
    assert.doesNotMatch(inspect(error), /s3cr3t/);
    return error.message;
  }
  return assert.fail("it was accepted");
}

test("in a KUBECONFIG list, the first file to set a name wins, and missing or empty files are passed over", () => {
  const first = save("first", dump(config("a")));
  const clash = config("a", { cluster: { server: "https://other.test" } });
  const second = save("second", dump({ ...config("b"), clusters: [...config("b").clusters, ...clash.clusters] }));
  const KUBECONFIG = [join(root, "absent"), save("blank", ""), "", first, second, first].join(delimiter);
  assert.equal(load({}, { KUBECONFIG }).endpoint.server, "https://a.test");
  assert.equal(load({ context: "b" }, { KUBECONFIG }).endpoint.server, "https://b.test");
  assert.equal(load({ context: "b", cluster: "a" }, { KUBECONFIG }).endpoint.server, "https://a.test");
});

test("a given kubeconfig beats KUBECONFIG, which beats the home folder's", () => {
  save("home/.kube/config", dump(config("home")));
  const KUBECONFIG = save("variable", dump(config("variable")));
  assert.equal(load({}, {}, "home").context, "home");
  assert.equal(load({}, { KUBECONFIG }, "home").context, "variable");
  assert.equal(load({ kubeconfig: "~/.kube/config" }, { KUBECONFIG }, "home").context, "home");
});

test("relative paths start at the file that holds them", () => {
  save("team/ca.pem", PEM);
  const entries = config("a", { cluster: { "certificate-authority": "ca.pem" }, user: { tokenFile: "../token" } });
  const { endpoint, account } = load({ kubeconfig: save("team/config", dump(entries)) });
  assert.equal(endpoint.ca.toString(), PEM);
  assert.equal(account.tokenFile, join(root, "token"));
});

test("a BOM, CRLF, UTF-16 and JSON read like clean YAML, as a file or as text", () => {
  const entries = config("a", { context: { namespace: "shop" } });
  const windows = `\uFEFF${dump(entries).replaceAll("\n", "\r\n")}`;
  const json = JSON.stringify(entries);
  const files = [windows, json, Buffer.from(windows, "utf16le"), Buffer.from(windows, "utf16le").swap16()];
  for (const kubeconfig of [windows, json, `\uFEFF${json}`, ...files.map((content, n) => save(`saved${n}`, content))]) {
    const { endpoint, account, namespace } = load({ kubeconfig });
    assert.deepEqual([endpoint.server, account.token, namespace], ["https://a.test", TOKEN, "shop"]);
  }
});

test("an unquoted name stays as it was written, whatever else YAML could read it as", () => {
  for (const name of ["007", "1e3", "2024", "2024-01-02", "no", "0x10"]) {
    const kubeconfig = dump(config("NAME", { context: { namespace: "NAME" } })).replaceAll("NAME", name);
    assert.equal(load({ kubeconfig, context: name }).namespace, name);
  }
});

test("the server keeps its path prefix, and loses its credentials and trailing slash", () => {
  const kubeconfig = dump(config("a", { cluster: { server: "https://me:s3cr3t@a.test:8443/k8s/c-1/" } }));
  assert.equal(load({ kubeconfig }).endpoint.server, "https://a.test:8443/k8s/c-1");
});

test("inside a pod, its account stands in for an empty or missing kubeconfig, but never for one that names a cluster", () => {
  assert.match(refusal({}), /^No kubeconfig/);
  save("account/token", TOKEN);
  save("account/ca.crt", PEM);
  const pod = { KUBERNETES_SERVICE_HOST: "::1", KUBERNETES_SERVICE_PORT: "6443" };
  assert.equal(load({}, pod).endpoint.server, "https://[::1]:6443");
  save("account/namespace", "ci\n");
  const [empty, bare] = [save("none", ""), save("bare/.kube/config", "kind: Config\nclusters: null\n")];
  const place = (...args: Parameters<typeof load>) => `${load(...args).endpoint.server} ${load(...args).namespace}`;
  for (const KUBECONFIG of ["/no/such/file", empty, bare]) {
    assert.equal(place({}, { ...pod, KUBECONFIG }), "https://[::1]:6443 ci");
    assert.match(refusal({ kubeconfig: KUBECONFIG }, pod), /no kubeconfig at|selects no context/);
    assert.match(refusal({ context: "prod" }, { ...pod, KUBECONFIG }), /no context named "prod"/);
  }
  assert.equal(place({}, pod, "bare"), "https://[::1]:6443 ci");
  assert.equal(place({ kubeconfig: empty, podFillsIn: true }, pod), "https://[::1]:6443 ci");
  assert.match(refusal({ kubeconfig: "/no/such/file", podFillsIn: true }, pod), /no kubeconfig at \/no\/such\/file/);
  const unselected = save("unselected", dump({ ...config("a"), "current-context": "" }));
  assert.match(refusal({}, { ...pod, KUBECONFIG: unselected }), /selects no context/);
  assert.equal(place({ kubeconfig: unselected, context: "a", podFillsIn: true }, pod), "https://a.test ci");
  assert.equal(place({ kubeconfig: unselected, context: "a" }, pod), "https://a.test default");
  assert.match(refusal({ context: "prod" }, pod), /^No kubeconfig/);
});

test("an unknown or unset context is an error that names those that exist", () => {
  const kubeconfig = [save("a", dump(config("a"))), save("b", dump(config("b")))].join(delimiter);
  assert.match(refusal({ kubeconfig, context: "prod" }), /no context named "prod"\. Its contexts: a, b\./);
  assert.match(refusal({ kubeconfig: dump({ ...config("a"), "current-context": "" }) }), /selects no context/);
});

test("a broken kubeconfig is refused by its cause, and nothing in it is quoted", () => {
  const twice = { ...config("a"), clusters: [...config("a").clusters, ...config("a").clusters] };
  const cases = [
    [`users:\n- user: {token: ${TOKEN}\n  - x`, /line 3: is not valid YAML or JSON/],
    [`users:\n\t- token: ${TOKEN}\n`, /line 2: .*tab characters/],
    [`\`\`\`yaml\n${dump(config("a"))}\`\`\`\n`, /line 1: .*Markdown fence/],
    [`kind:\u00A0Config\n${dump(config("a"))}`, /no-break space/],
    [`// mine\n${JSON.stringify(config("a"), null, 2)}`, /JSON cannot hold comments/],
    [`users:\n- user:\n    token: *${TOKEN}\n`, /line \d: an alias has no anchor/],
    [TOKEN, /neither YAML, JSON nor the path/],
    [Buffer.from(dump(config("a"))).toString("base64"), /decode it first/],
    [dump(twice), /two clusters named "a"/],
    [dump(config("a", { cluster: { server: "" } })), /needs a server/],
    [dump(config("a", { context: { user: "nobody" } })), /no user named "nobody"/],
    [dump(config("a", { user: { token: [TOKEN] } })), /token must be text/],
    [dump(config("a", { cluster: { "certificate-authority": "/no/ca.pem" } })), /\/no\/ca.pem cannot be read/],
    [dump(config("a", { cluster: { "certificate-authority-data": PEM } })), /not base64-encoded PEM/],
    [dump(config("a", { cluster: { "proxy-url": "ftp://me:s3cr3t@proxy.test" } })), /proxy-url must be/],
  ];
  for (const [kubeconfig, expected] of cases) assert.match(refusal({ kubeconfig }), expected as RegExp);
});

test("HTTPS_PROXY applies as in kubectl: not to loopback or NO_PROXY, and never over proxy-url", () => {
  const env = { HTTPS_PROXY: "proxy.test:3128", no_proxy: "corp.test, .inner.test,10.0.0.0/8,one.test:6443" };
  const via = (host, proxyUrl?) => proxyFor(new URL(`https://${host}`), proxyUrl, env)?.host;
  const direct = [
    "127.0.0.1",
    "localhost",
    "[::1]",
    "corp.test",
    "a.corp.test",
    "a.inner.test",
    "10.1.2.3",
    "one.test:6443",
  ];
  for (const host of direct) assert.equal(via(host), undefined, host);
  for (const host of ["notcorp.test", "inner.test", "11.1.2.3", "one.test"])
    assert.equal(via(host), "proxy.test:3128", host);
  assert.equal(via("corp.test", "socks5://own.test:1080"), "own.test:1080");
});

test("a kubeconfig or certificate that never ends is refused at the limit", () => {
  const ambient = { env: {}, home: root, serviceAccountFolder: root };
  const endlessAuthority = JSON.stringify(config("a", { cluster: { "certificate-authority": "/dev/zero" } }));
  for (const kubeconfig of ["/dev/zero", endlessAuthority])
    assert.throws(() => loadConnection({ kubeconfig }, ambient), /\/dev\/zero cannot be read .*limit of 16 MiB/);
});
