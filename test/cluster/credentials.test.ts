import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { assertSameCluster, identify, sameCluster } from "../../provider/cluster/identity";
import { openCluster } from "../../provider/cluster/index";
import { DEFAULT_POLICY } from "../../provider/contract/request";
import { tearDown } from "../../provider/teardown/index";
import { configMap, namespace, rule, startRig, until, useRig, type Operator } from "../rig";
import { kubeconfigOf } from "../support/connections";
import { assertAlive, named, runEngine, type RunOptions } from "./engine";
import { httpConnect, socks5, startRelay } from "./tunnels";

const rig = useRig();
const EVERYTHING = [rule("*", "*", "*")];
const HELD = "example.com/held";
let installing: Promise<Operator>;

/** A widget with an entry in the ledger, and a bystander beside it. */
async function setUp(name: string) {
  const operator = await (installing ??= rig.install(rig.operator({ name: "widgets", namespace: "widgets" })));
  const widget = operator.resource({ name, namespace: name });
  const [, bystander] = await rig.api.apply(namespace(name), configMap({ name, namespace: name }), widget);
  const isInLedger = () => JSON.stringify(operator.entries()).includes(name);
  await until(isInLedger);
  const folder = fs.mkdtempSync(path.join(rig.dir, name));
  return {
    widget,
    target: named(widget),
    save(file: string, content: string) {
      fs.writeFileSync(path.join(folder, file), content, { mode: 0o700 });
      return path.join(folder, file);
    },
    read: (file: string) => fs.readFileSync(path.join(folder, file), "utf8"),
    async assertGone(outcome) {
      assert.equal(outcome.result, "done", JSON.stringify(outcome.findings));
      assert.equal(isInLedger(), false);
      await assertAlive(rig, bystander);
    },
  };
}

const runWith = (kubeconfig: string, target, options?: RunOptions) => runEngine({ kubeconfig }, target, options);

const exec = (command: string, more = {}) => ({
  exec: { apiVersion: "client.authentication.k8s.io/v1", command, ...more },
});
const credential = (status) => JSON.stringify({ kind: "ExecCredential", status });
/** Prints the file `credential` beside it, and logs each run. */
const PLUGIN = '#!/bin/sh\ncd "$(dirname "$0")"\necho "$1 $GREETING $KUBERNETES_EXEC_INFO" >> runs\ncat credential\n';

describe("a teardown connects", { concurrency: 4 }, () => {
  test("with an exec plugin beside the kubeconfig, which runs once for all requests", async () => {
    const { target, save, read, assertGone } = await setUp("exec-token");
    save("plugin", PLUGIN);
    save("credential", credential({ token: rig.token }));
    const user = exec("./plugin", {
      args: ["a $b"],
      env: [{ name: "GREETING", value: "hi" }],
      provideClusterInfo: true,
    });
    await assertGone(await runWith(save("config", kubeconfigOf(rig, { user })), target));
    const [, info] = /^a \$b hi (.*)\n$/.exec(read("runs"));
    assert.deepEqual([JSON.parse(info).spec.interactive, JSON.parse(info).spec.cluster.server], [false, rig.server]);
  });

  for (const source of ["data", "files", "plugin"]) {
    test(`with a client certificate from ${source}`, async () => {
      const { target, save, assertGone } = await setUp(`certificate-${source}`);
      const access = await rig.user({ name: `from-${source}`, rules: EVERYTHING, certificate: true });
      const { cert, key } = access.certificate;
      save("cert", cert);
      save("key", key);
      save("credential", credential({ clientCertificateData: cert, clientKeyData: key }));
      const user = {
        files: { "client-certificate": "cert", "client-key": "key" },
        plugin: exec(save("plugin", PLUGIN)),
      }[source];
      await assertGone(await runWith(save("config", kubeconfigOf(access, { user })), target));
    });
  }

  for (const source of ["plugin", "file", "kubeconfig"]) {
    test(`again when the token from a ${source} expires during the wait`, async () => {
      const { widget, target, save, assertGone } = await setUp(`expiring-${source}`);
      const { metadata } = await rig.api.get(widget);
      await rig.api.patch(widget, { metadata: { finalizers: [...metadata.finalizers, HELD] } });
      const proxy = await rig.proxy();
      const issue = (token: string) => {
        // The server knows neither token. The proxy swaps the one that is valid for the administrator's.
        proxy.hook = ({ headers }) => {
          if (headers.authorization === `Bearer ${token}`) headers.authorization = `Bearer ${rig.token}`;
        };
        save("credential", credential({ token }));
        save("token", `${token}\r\n`);
        const user = { plugin: exec(plugin), file: { tokenFile: "token" }, kubeconfig: { token } }[source];
        return save("config", kubeconfigOf(proxy, { user }));
      };
      const plugin = save("plugin", PLUGIN);
      const running = runWith(issue("first"), target);
      await until(async () => (await rig.api.get(widget)).metadata.finalizers.join() === HELD);
      issue("second");
      await rig.api.patch(widget, { metadata: { finalizers: [] } });
      await assertGone(await running);
      assert.ok(proxy.requests.some(({ status }) => status === 401));
    });
  }

  test("with a legacy OIDC auth-provider", async () => {
    const { target, assertGone } = await setUp("oidc");
    const access = await rig.user({ name: "oidc", rules: EVERYTHING });
    const user = { "auth-provider": { name: "oidc", config: { "id-token": access.token } } };
    await assertGone(await runWith(kubeconfigOf(access, { user }), target));
  });

  test("from inside a pod, with its account and namespace", async (t) => {
    const { target, save, assertGone } = await setUp("in-cluster");
    const folder = path.dirname(save("token", (await rig.user({ name: "in-cluster", rules: EVERYTHING })).token));
    save("ca.crt", rig.ca);
    save("namespace", "in-cluster\n");
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: new URL(rig.server).port };
    const cluster = await openCluster({}, {}, { env, home: folder, serviceAccountFolder: folder });
    t.after(cluster.close);
    assert.equal(cluster.reader.namespace, "in-cluster");
    await assertGone(await tearDown(cluster, { target, policy: DEFAULT_POLICY }));
  });

  test("as the user and groups that the kubeconfig impersonates", async () => {
    const { target, assertGone } = await setUp("impersonated");
    const as = (groups) => kubeconfigOf(rig, { user: { token: rig.token, as: "zoë", "as-groups": groups } });
    assert.match((await runWith(as(["nobody"]), target)).message, /User "zoë" cannot/);
    await assertGone(await runWith(as(["nobody", "system:masters"]), target));
  });

  for (const [scheme, handshake] of [
    ["http", httpConnect],
    ["socks5", socks5],
  ] as const) {
    test(`through a proxy-url of scheme ${scheme}, with a tls-server-name and a path prefix`, async (t) => {
      const { target, assertGone } = await setUp(`tunnel-${scheme}`);
      const gateway = await rig.proxy({ prefix: "/k8s/clusters/c-1" });
      const tunnel = await startRelay(t, gateway.server, handshake);
      const serverNamed = (name) =>
        kubeconfigOf(gateway, { cluster: { "proxy-url": `${scheme}://${tunnel.address}`, "tls-server-name": name } });
      await assert.rejects(runWith(serverNamed("other.test"), target), {
        failure: "untrusted",
        message: /for another name/,
      });
      await assertGone(await runWith(serverNamed("kubernetes.test"), target));
      assert.ok(tunnel.connections > 0 && tunnel.connections < gateway.requests.length, "connections are kept alive");
    });
  }

  test("or fails by the cause, with no write, and quotes no credential", async () => {
    const { widget, target, save } = await setUp("refused");
    const live = await rig.api.get(widget);
    const script = (name, body) => exec(save(name, `#!/bin/sh\n${body}\n`), { args: ["--client-secret=s3cr3t"] });
    const pem = Buffer.from("-----BEGIN PRIVATE KEY-----\ns3cr3t\n-----END PRIVATE KEY-----\n").toString("base64");
    const cases: [user: object, message: RegExp, loginSeconds?: number][] = [
      [{ token: "s3cr3t" }, /does not accept the credentials/],
      [{ token: "s3cr3t\nmore" }, /line break/],
      [{ tokenFile: "/no/token" }, /token file \/no\/token cannot be read/],
      [{ "client-certificate-data": pem, "client-key-data": pem }, /client certificate and key cannot be used/],
      [
        exec("no-such-plugin", { installHint: "Install it\nwith brew." }),
        /no-such-plugin is not installed.*Install it with brew/,
      ],
      [script("fails", "echo s3cr3t; exit 7"), /fails failed \(exit code 7\)/],
      [script("babbles", "echo '{\"token\": s3cr3t'"), /did not print an ExecCredential/],
      [script("hangs", "echo s3cr3t; exec sleep 600"), /gave no answer within 1s/, 1],
    ];
    const refusals = cases.map(([user, message, loginSeconds]) =>
      assert.rejects(runWith(kubeconfigOf(rig, { user }), target, { loginSeconds }), (error: Error) => {
        assert.equal(error["failure"], "unauthenticated", error.message);
        assert.match(error.message, message);
        assert.doesNotMatch(inspect(error), /s3cr3t/);
        return true;
      }),
    );
    await Promise.all(refusals);
    await assertAlive(rig, live);
  });
});

test("another cluster, even at the old address, gets no write, and both identities are shown", async (t) => {
  const other = await startRig({ node: false });
  t.after(() => other.stop());
  const address = await startRelay(t, rig.server);
  const place = { cluster: { server: `https://${address.address}` }, context: { namespace: "tenant" } };
  const readerOf = async (kubeconfig: string) => {
    const { reader, close } = await openCluster({ kubeconfig });
    t.after(close);
    return reader;
  };
  const namesake = configMap({ name: "namesake", namespace: "tenant" });
  const [first, second] = await Promise.all(
    [rig, other].map(async (plane) => {
      const [{ metadata }, object] = await plane.api.apply(namespace("tenant"), namesake);
      const tenant = await plane.user({ name: "tenant", namespaceRules: { tenant: EVERYTHING } });
      const blind = await plane.user({ name: "blind" });
      const [admin, ...limited] = [plane, tenant, blind].map((access) => kubeconfigOf(access, place));
      return { object, namespaceUid: metadata.uid, admin, tenant: limited[0], blind: limited[1] };
    }),
  );
  const roles = ["admin", "tenant", "blind"];
  const recorded = {};
  for (const role of roles) recorded[role] = JSON.parse(JSON.stringify(await identify(await readerOf(first[role]))));
  for (const creator of roles) {
    for (const role of roles)
      assert.ok(await sameCluster(await readerOf(first[role]), recorded[creator]), `${creator}, ${role}`);
  }
  assert.ok(
    await sameCluster(await readerOf(rig.kubeconfig), recorded["tenant"]),
    "the same cluster at another address",
  );

  address.server = other.server;
  const remove = (kubeconfig: string, creator: string) =>
    runWith(kubeconfig, named(namesake), {
      checkCluster: (reader) => assertSameCluster(reader, recorded[creator]),
    });
  const systemUid = async ({ api }) => (await api.get(namespace("kube-system"))).metadata.uid;
  const showing = (...uids) => ({ name: "WrongClusterError", message: new RegExp(uids.join("[^]*")) });
  await assert.rejects(remove(second.admin, "admin"), showing(await systemUid(rig), await systemUid(other)));
  await assert.rejects(remove(second.tenant, "admin"), showing(first.namespaceUid, second.namespaceUid));
  await assert.rejects(remove(second.admin, "tenant"), showing(first.namespaceUid, second.namespaceUid));
  await assert.rejects(remove(second.admin, "blind"), /cannot verify|another cluster/);
  await assert.rejects(sameCluster(await readerOf(second.blind), recorded["admin"]), /cannot verify.*kube-system/);
  await assert.rejects(remove(first.admin, "admin"), {
    failure: "untrusted",
    message: /does not trust its certificate/,
  });
  await assertAlive(other, second.object);
});
