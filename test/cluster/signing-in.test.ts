import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { identify } from "../../provider/cluster/identity";
import { openCluster } from "../../provider/cluster/index";
import { coreKind } from "../../provider/objects/kind-table";
import { configMap, rule, until, useRig } from "../rig";
import { kubeconfigOf, oidcIssuer, selfSigned, serve } from "../support/connections";
import { commandLine } from "./command-line";
import { assertAlive } from "./engine";

const rig = useRig({ node: false });
const { cli } = commandLine(rig);

function save(name: string, content: string) {
  fs.writeFileSync(path.join(rig.dir, name), content, { mode: 0o600 });
  return path.join(rig.dir, name);
}

/** A user whose plugin runs the script and then prints the token. */
function plugin(script: string, token: string) {
  const args = ["-c", `${script}; echo "$0"`, JSON.stringify({ kind: "ExecCredential", status: { token } })];
  return { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args } };
}

async function readerOf(t, kubeconfig: string, options?) {
  const { reader, close } = await openCluster({ kubeconfig }, options);
  t.after(close);
  return reader;
}

describe("connecting", { concurrency: true }, () => {
  test("why waits for a slow plugin, and shows its prompt without a terminal", async () => {
    const user = plugin("echo Enter the code WDJB-MJHT >&2; sleep 8", rig.token);
    const { code, output } = await cli(`why --kubeconfig ${save("slow", kubeconfigOf(rig, { user }))}`);
    assert.equal(code, 0, output);
    assert.match(output, /Enter the code WDJB-MJHT/);
  });

  test("a renewal that fails twice is tried again", async (t) => {
    const runs = save("runs", "");
    const user = plugin(`printf x >> ${runs}; case $(cat ${runs}) in xx|xxx) exit 1;; esac`, rig.token);
    const gateway = await rig.proxy();
    const reader = await readerOf(t, kubeconfigOf(gateway, { user }));
    const { landmarks } = await identify(reader);
    gateway.hook = () => (fs.readFileSync(runs, "utf8") === "x" ? { status: 401 } : undefined);
    assert.deepEqual((await identify(reader)).landmarks, landmarks);
    assert.equal(fs.readFileSync(runs, "utf8"), "xxxx");
  });

  test("connections share one OIDC refresh, and the file changes only in its tokens", async (t) => {
    const { token } = await rig.user({ name: "oidc", rules: [rule("*", "*", "*")] });
    const { issued, user } = await oidcIssuer(t, selfSigned(rig, "issuer"), token);
    const file = save("oidc", `# Mine, é\n${kubeconfigOf(rig, { user: user() })}`);
    const readers = await Promise.all([1, 2, 3].map(() => readerOf(t, file)));
    await Promise.all(readers.map(identify));
    assert.equal(issued.count, 1);
    const fresh = user({ "id-token": token, "refresh-token": "refresh-1" });
    assert.equal(fs.readFileSync(file, "utf8"), `# Mine, é\n${kubeconfigOf(rig, { user: fresh })}`);
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  });

  test("a refresh whose kubeconfig cannot be replaced leaves no copy of it behind", async (t) => {
    const { token } = await rig.user({ name: "mounted", rules: [rule("*", "*", "*")] });
    const { user } = await oidcIssuer(t, selfSigned(rig, "other-issuer"), token);
    const file = save("mounted", kubeconfigOf(rig, { user: user() }));
    const { renameSync } = fs;
    t.mock.method(fs, "renameSync", (from, to) => {
      if (path.basename(to) === "mounted") throw new Error("EBUSY");
      renameSync(from, to);
    });
    await identify(await readerOf(t, file));
    assert.match(fs.readFileSync(file, "utf8"), /refresh-0/);
    assert.equal(fs.existsSync(`${file}.lock`), false);
  });

  test("a list whose pages never end is given up at the limit", async (t) => {
    let pages = 0;
    const page = () => ({ kind: "PodList", metadata: { continue: `page-${++pages}` }, items: [] });
    const { url } = await serve(t, (_, response) => response.end(JSON.stringify(page())), selfSigned(rig, "endless"));
    const cluster = { server: url, "insecure-skip-tls-verify": true, "certificate-authority-data": undefined };
    const reader = await readerOf(t, kubeconfigOf(rig, { cluster }));
    await assert.rejects(reader.list(coreKind("Pod", true)), { failure: "failed", message: /limit of .* 3000 pages/ });
  });

  test("--timeout ends a delete whose server never answers", async () => {
    const gateway = await rig.proxy({ hook: () => "hang" });
    const { code, output } = await cli(`delete configmap/a --yes --timeout 5s --kubeconfig ${gateway.kubeconfigPath}`);
    assert.equal(code, 3, output);
    assert.match(output, /--timeout ran out while connecting/);
  });

  test("a delete follows a 307 with its preconditions, and never a 302", async () => {
    const [object] = await rig.api.apply(configMap({ name: "moved", namespace: "default" }));
    const [front, back] = [await rig.proxy(), await rig.proxy()];
    const remove = (status) => {
      front.hook = (request) =>
        request.method === "DELETE" ? { status, headers: { location: back.server + request.path } } : undefined;
      return cli(`delete configmap/moved --yes --kubeconfig ${front.kubeconfigPath}`);
    };
    const redirected = remove(302);
    await until(() => front.writes().length > 1 || back.requests.length > 0);
    redirected.kill("SIGINT");
    assert.notEqual((await redirected).code, 0);
    assert.deepEqual(back.requests, []);
    await assertAlive(rig, object);
    await remove(307);
    assert.equal(back.writes()[0].body.preconditions.uid, object.metadata.uid);
    assert.equal(back.writes()[0].status, 200);
  });

  test("a server that answers without TLS does not count as unreachable", async (t) => {
    const server = `https://127.0.0.1:${(await serve(t, () => {})).port}`;
    const reader = await readerOf(t, kubeconfigOf(rig, { cluster: { server } }), { patienceSeconds: 1 });
    await assert.rejects(identify(reader), { failure: "untrusted", message: /TLS handshake failed/ });
  });
});
