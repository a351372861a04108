import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../rig";
import { namespace, until, useRig, type KubeObject } from "../rig";
import { sidecarOf } from "../support/selecting";
import { commandLine } from "./command-line";
import { assertAlive, assertGone, assertResult, named, runEngine, writesOf } from "./engine";
import { DELETE_ALL } from "./volumes-scene";

const rig = useRig();
const { json } = commandLine(rig);

/** Tears down both groups in one run. Returns what was left of `first` when the DELETE of any of `last` was sent. */
async function leftAtDelete(first: KubeObject[], last: KubeObject[], targets = [...last, ...first]) {
  const left: string[] = [];
  const proxy = await rig.proxy({
    hook: async ({ method, path }) => {
      if (method !== "DELETE" || !last.some(({ metadata }) => path.endsWith(`/${metadata.name}`))) return;
      for (const object of first) if (await rig.api.exists(object)) left.push(object.metadata.name);
    },
  });
  assertResult(await runEngine(proxy, named(targets)), "done");
  await assertGone(rig, first, last);
  return left;
}

describe("needs that no owner reference shows", { concurrency: true }, () => {
  test("a finalized object goes before the store that it names, that store's Secret, and a neighbour", async () => {
    const kinds = [{ kind: "Export" }];
    const operator = await rig.install(rig.operator({ name: "exports", kinds, finalizeMs: 1500 }));
    const spec = { auth: { secretRef: { name: "token", namespace: "logins" } } };
    const needed = [
      kit.manifest("stores.example.com/v1", "Store", { name: "vault" }, { spec }),
      kit.secret({ name: "token", namespace: "logins" }),
      kit.deployment({ name: "coordinator", namespace: "app" }),
    ];
    const user = operator.resource({
      name: "key",
      namespace: "app",
      spec: { storeRef: { kind: "Store", name: "vault" } },
    });
    const stores = kit.crd({ group: "stores.example.com", kind: "Store", scope: "Cluster" });
    await rig.api.apply(stores, namespace("logins"), namespace("app"), needed, user);
    await until(async () => (await rig.api.get(user))!.metadata.finalizers);

    assert.deepEqual(await leftAtDelete([user], needed), []);
  });

  test("a pod is gone before the network plugin, its network policy and its file server are deleted", async () => {
    const here = { namespace: "net" };
    const cni = { name: "config", hostPath: { path: "/etc/cni/net.d" } };
    const needed = [
      kit.daemonSet({ name: "plugin", ...here, volumes: [cni], podSpec: { hostNetwork: true } }),
      kit.manifest("networking.k8s.io/v1", "NetworkPolicy", { name: "deny", ...here }, { spec: { podSelector: {} } }),
      kit.deployment({ name: "server", ...here }),
      kit.service({ name: "files", ...here, spec: { selector: { app: "server" } } }),
    ];
    const share = { name: "share", nfs: { server: "files.net.svc.cluster.local", path: "/" } };
    const user = kit.pod({ name: "reader", ...here, volumes: [share], stopMs: 1500 });
    await rig.api.apply(namespace("net"), needed, user);
    await until(async () => (await rig.api.get(user))!.status.phase === "Running");

    assert.deepEqual(await leftAtDelete([user], needed), []);
  });

  test("a publisher goes after the Service that it publishes, with a warning if the settle time is short", async () => {
    const here = { namespace: "zone" };
    const web = kit.service({ name: "web", ...here, annotations: { "dns.example.com/hostname": "www.example.com" } });
    const rights = kit.accountWithRights("dns", "zone", [kit.rule("", "services", kit.READ)]);
    const publisher = kit.deployment({ name: "dns", ...here, account: "dns" });
    await rig.api.apply(namespace("zone"), rights, publisher, web);
    // Of a publisher with no running pod, the plan says that it leaves its records.
    await until(async () => (await rig.api.get(publisher))!.status.availableReplicas === 1);
    const proxy = await rig.proxy();
    const target = `svc/web deploy/dns -n zone --kubeconfig ${proxy.kubeconfigPath}`;
    assert.match(
      (await json(`plan ${target}`)).warnings.join(),
      /Deployment zone\/dns publishes the DNS records of www.example.com/,
    );

    const { result, warnings } = await json(`delete ${target} --settle 1s --yes`);
    assert.equal(result, "done");
    assert.match(warnings.join(), /They may stay/);
    assert.match(writesOf(proxy).join(), /^DELETE services\/web[^,]*,DELETE deployments\/dns/);
  });

  test("a denied delete is sent again until the object that caused the denial has gone", async (t) => {
    const here = { namespace: "usage" };
    const used = kit.configMap({ name: "used", ...here });
    const usage = kit.pod({ name: "usage", ...here, finalizers: ["example.com/slow"] });
    const webhook = await rig.webhook(async () => ({ allowed: !(await rig.api.exists(usage)) }));
    t.after(webhook.stop);
    const guard = {
      name: "usage.example.com",
      clientConfig: webhook.clientConfig,
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["DELETE"] }],
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "usage" } },
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    };
    const configuration = kit.ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "usage");
    await rig.api.apply(namespace("usage"), used, usage, { ...configuration, webhooks: [guard] });
    await until(() => rig.api.delete(used, { dryRun: ["All"] }).then(() => false, Boolean));
    assertResult(await runEngine(rig, named(used)), "blocked", "admission-denied");

    const proxy = await rig.proxy();
    await until(async () => (await rig.api.get(usage))!.status.phase === "Running");
    const running = runEngine(proxy, named(used, usage));
    assert.equal(await until(() => proxy.writes().find(({ path }) => path.endsWith("/used"))?.status), 400);
    await rig.api.patch(usage, { metadata: { finalizers: null } });
    assertResult(await running, "done");
    await assertGone(rig, used, usage);
  });
});

test("a driver's snapshotter is not deleted while a snapshot needs it, though its resizer is", async () => {
  const driver = "split.example.com";
  const sidecars = ["provisioner", "snapshotter", "resizer"].map((name) => sidecarOf(driver, name));
  const [, snapshotter, resizer] = sidecars;
  const install = kit.csiDriverInstall({ name: driver, namespace: "system", hosted: true });
  const policy = { driver, deletionPolicy: "Delete" };
  const snapshot = kit.snapshot({ name: "nightly", namespace: "default", claim: "data", snapshotClass: "split" });
  await rig.api.apply(namespace("system"), kit.snapshotCrds(), install, sidecars);
  await rig.api.apply(kit.manifest(kit.SNAPSHOT_API, "VolumeSnapshotClass", { name: "split" }, policy), snapshot);

  const refused = await runEngine(rig, named(snapshotter), { ...DELETE_ALL, skipsPatience: true });
  assertResult(refused, "refused", "in-use");
  assert.match(refused.message, /VolumeSnapshot default\/nightly needs its CSI driver split\.example\.com/);
  assertResult(await runEngine(rig, named(resizer)), "done");
  await assertAlive(rig, snapshotter, snapshot);

  assertResult(await runEngine(rig, named(snapshotter, snapshot), DELETE_ALL), "done");
  await assertGone(rig, snapshotter, snapshot);
});
