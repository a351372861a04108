import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { describe, test } from "node:test";
import * as kit from "../rig";
import { ref, until, useRig, type CsiDriver, type CsiDriverOptions, type KubeObject } from "../rig";

const rig = useRig();

const kinds = (standIn: { entries(): { kind: string }[] }) =>
  standIn
    .entries()
    .map(({ kind }) => kind)
    .sort();
const emptied = (standIn: { entries(): unknown[] }) => until(() => standIn.entries().length === 0);
const part = (standIn: { manifests: KubeObject[] }, kind: string) =>
  standIn.manifests.find((one) => one.kind === kind)!;
const phase = async (pod: KubeObject) => (await rig.api.get(pod))?.status.phase;
const registered = async (driver: CsiDriver) =>
  JSON.stringify((await rig.api.get(ref("storage.k8s.io/v1", "CSINode", "node-1")))!.spec).includes(driver.name);

/** Outlasts a pod's stop and unmount, so that whatever was going to happen to an earlier pod has happened. */
async function aPodComesAndGoes(namespace: string) {
  const pod = await rig.api.create(kit.pod({ name: "clock", namespace, stopMs: 1500 }));
  await until(async () => (await phase(pod)) === "Running");
  await rig.api.delete(pod);
  await rig.api.gone(pod);
}

async function mountedClaim(namespace: string, options: Partial<CsiDriverOptions> = {}, node?: string) {
  const driver = await rig.install(rig.csiDriver({ name: `${namespace}.example.com`, namespace, ...options }));
  const claim = kit.claim({ name: "data", namespace, storageClass: driver.storageClass });
  const pod = kit.pod({ name: "app", namespace, node, volumes: [kit.claimVolume("data")] });
  await rig.api.apply(claim, pod);
  await until(async () => (await phase(pod)) === "Running");
  return { driver, claim, pod };
}

describe("the rig", { concurrency: true }, () => {
  test("a volume is released in order, the pod going between the unmount and the unstage", async () => {
    const { driver, claim, pod } = await mountedClaim("order", { unstageMs: Infinity });
    await rig.api.delete(pod);
    await rig.api.gone(pod);
    assert.deepEqual(kinds(driver), ["attachment", "disk", "staged"]);
    assert.match(String((await rig.api.get(ref("v1", "Node", "node-1")))!.status.volumesInUse), /order\.example\.com/);

    driver.options.unstageMs = 0;
    await rig.api.delete(claim);
    await emptied(driver);
    const removed = driver.history().filter(({ action }) => action === "remove");
    assert.deepEqual(
      removed.map(({ kind }) => kind),
      ["mount", "staged", "attachment", "disk"],
    );
  });

  test("without its driver a pod stays, finished and with no finalizer, until the driver returns anywhere", async () => {
    const { driver, pod } = await mountedClaim("absent");
    assert.ok(await registered(driver));
    await rig.api.delete(part(driver, "DaemonSet"));
    await until(async () => !(await registered(driver)));
    await rig.api.delete(pod);
    await aPodComesAndGoes("absent");
    const stuck = await rig.api.get(pod);
    assert.equal(stuck?.status.phase, "Succeeded");
    assert.equal(stuck.metadata.finalizers, undefined);

    await rig.api.apply(
      kit.namespace("elsewhere"),
      kit.csiDriverInstall({ name: driver.name, namespace: "elsewhere" }),
    );
    await rig.api.gone(pod);
  });

  test("a killed driver that does not attach stays registered, and leaks a staged mount unseen", async () => {
    const { driver, pod } = await mountedClaim("killed", { attachRequired: false, killed: true, unstageMs: Infinity });
    await rig.api.delete(pod);
    await rig.api.gone(pod);
    await rig.api.delete(part(driver, "DaemonSet"));
    await until(() => driver.nodePods().length === 0);
    driver.options.unstageMs = 0;
    await aPodComesAndGoes("killed");
    assert.deepEqual(kinds(driver), ["disk", "staged"]);
    assert.ok(await registered(driver));
    assert.doesNotMatch(String((await rig.api.get(ref("v1", "Node", "node-1")))!.status.volumesInUse), /killed/);
  });

  test("a namespace that holds a driver and its app gets stuck, even with an instant unmount", async () => {
    const { driver, pod } = await mountedClaim("together", { unmountMs: 0 });
    // A namespace's pods are deleted one by one, so the app takes until the driver's turn to stop.
    const stopsIn = (ms: string | null) => rig.api.patch(pod, { metadata: { annotations: { [kit.STOP_MS]: ms } } });
    await stopsIn("Infinity");
    await rig.api.delete(kit.namespace("together"));
    await until(() => driver.nodePods().length === 0);
    await stopsIn(null);
    await until(async () => (await phase(pod)) !== "Running");
    await aPodComesAndGoes("default");
    assert.equal(await phase(pod), "Succeeded");
    assert.equal(driver.entries("mount").length, 1);
  });

  test("inline, ephemeral and migrated volumes and snapshots come and go; a Retain disk stays", async () => {
    const namespace = "kinds";
    await rig.api.apply(kit.snapshotCrds());
    const driver = await rig.install(rig.csiDriver({ name: "ebs.csi.aws.com", namespace, snapshots: true }));
    const volumes = [kit.inlineVolume(driver.name), kit.ephemeralVolume(driver.storageClass), kit.claimVolume("old")];
    await rig.api.apply(
      kit.storageClass({ name: "gp2", provisioner: "kubernetes.io/aws-ebs" }),
      kit.storageClass({ name: "retain", provisioner: driver.name, reclaimPolicy: "Retain" }),
    );
    const users = await rig.api.apply(
      kit.claim({ name: "old", namespace, storageClass: "gp2" }),
      kit.claim({ name: "kept", namespace, storageClass: "retain" }),
      kit.pod({ name: "app", namespace, volumes }),
      kit.snapshot({ name: "backup", namespace, claim: "old", snapshotClass: driver.snapshotClass }),
    );
    await until(() => driver.entries("mount").length === 3 && driver.entries("snapshot").length === 1);
    // No pod waits for the Retain disk, and a claim that is deleted too early never gets one.
    await until(() => driver.entries("disk").length === 3);
    assert.equal(driver.entries("attachment").length, 2);
    const { volumeName } = (await rig.api.get(users[0]!))!.spec;
    assert.ok((await rig.api.get(ref("v1", "PersistentVolume", volumeName)))!.spec.awsElasticBlockStore);

    // In the foreground, the pod is held by its own ephemeral claim.
    for (const user of users)
      await rig.api.delete(user, user.kind === "Pod" ? { propagationPolicy: "Foreground" } : {});
    await rig.api.gone(...users, ref("v1", "PersistentVolume", volumeName));
    await until(() => driver.entries().length === 1);
    assert.match(driver.entries("disk")[0]!.about, /kinds\/kept/);
  });

  test("a pod on a dead node stays, and a detach error shows on the attachment", async () => {
    const node = await rig.addNode("doomed");
    const { driver, pod } = await mountedClaim("dead", { nodes: ["doomed"], detachError: "disk is busy" }, "doomed");
    await node.kill();
    await rig.api.delete(pod);
    await aPodComesAndGoes("dead");
    assert.equal(await phase(pod), "Running");

    await node.revive();
    const attachments = () => rig.api.list("storage.k8s.io/v1", "VolumeAttachment");
    await until(async () => (await attachments()).some(({ status }) => status.detachError?.message === "disk is busy"));
    driver.options.detachError = undefined;
    await until(() => driver.entries("attachment").length === 0);
  });

  for (const loss of ["Deployment", "ServiceAccount", "ClusterRoleBinding", "Secret", "health"]) {
    test(`an operator finalizes nothing without its ${loss}`, async () => {
      const name = `no-${loss.toLowerCase()}`;
      const operator = await rig.install(rig.operator({ name, namespace: name, needsSecret: true }));
      const widget = await rig.api.create(operator.resource({ name: "one", namespace: name }));
      await until(() => operator.entries().length === 1);
      assert.ok((await rig.api.get(widget))!.metadata.managedFields.some(({ manager }: kit.Json) => manager === name));

      if (loss === "health") rig.crashLoop(operator.workload);
      else await rig.api.delete(part(operator, loss));
      if (loss === "ClusterRoleBinding") {
        const account = rig.api.as({ user: `system:serviceaccount:${name}:${name}` });
        await until(() =>
          account.get(widget).then(
            () => false,
            () => true,
          ),
        );
      } else if (loss !== "Secret") {
        await until(() => !operator.running());
      }
      await rig.api.delete(widget);
      await aPodComesAndGoes(name);
      assert.deepEqual(kinds(operator), ["external"]);
      const events = await rig.api.list("v1", "Event", { namespace: name });
      assert.equal(
        events.some(({ reason }) => reason === "FinalizeFailed"),
        loss === "Secret",
      );

      rig.crashLoop(operator.workload, false);
      await rig.install(operator);
      await rig.api.gone(widget);
      assert.deepEqual(operator.entries(), []);
    });
  }

  test("an operator recreates a child, which goes with its parent", async () => {
    const child = kit.configMap({ name: "child", namespace: "parent" });
    const options = { name: "parent", namespace: "parent", recreate: "while-alive", children: () => [child] } as const;
    const operator = await rig.install(rig.operator({ ...options, childOwner: "none", needsChildren: true }));
    const widget = await rig.api.create(operator.resource({ name: "one", namespace: "parent" }));
    await rig.api.delete(await until(() => rig.api.get(child)));
    await until(() => rig.api.get(child));
    await rig.api.delete(widget);
    await rig.api.gone(widget, child);
    assert.deepEqual(operator.entries(), []);
  });

  test("Services, Ingresses and Gateways get load balancers, and give them back", async () => {
    const namespace = "edge";
    await rig.api.apply(kit.gatewayCrds());
    const controller = await rig.install(
      rig.loadBalancerController({ name: "edge", namespace, gateways: true, gatewayOwner: "none" }),
    );
    const users = await rig.api.apply(
      kit.loadBalancerService({ name: "web", namespace, className: controller.loadBalancerClass }),
      kit.loadBalancerService({ name: "foreign", namespace, className: "other.example.com/nlb" }),
      kit.ingress({ name: "web", namespace, className: controller.ingressClass }),
      kit.gateway({ name: "web", namespace, className: controller.gatewayClass }),
    );
    await until(() => controller.entries("target-group").length === 1 && controller.entries().length >= 4);
    assert.deepEqual(
      controller
        .entries("load-balancer")
        .map(({ about }) => about)
        .sort(),
      ["Ingress edge/web", "Service edge/web", "Service edge/web-gateway"],
    );
    for (const user of users) await rig.api.delete(user);
    await emptied(controller);
  });

  for (const certificate of [false, true]) {
    test(`the proxy records, faults and streams for a limited ${certificate ? "certificate user" : "account"}`, async () => {
      const name = `proxied-${certificate}`;
      const user = await rig.user({
        name,
        certificate,
        namespaceRules: { default: [kit.rule("", "configmaps", "*")] },
      });
      const proxy = await rig.proxy({ as: user, prefix: "/behind" });
      const kubectl = await rig.run("kubectl", ["get", "secrets"], { env: { KUBECONFIG: proxy.kubeconfigPath } });
      assert.match(kubectl.stderr, new RegExp(`${name}" cannot list resource "secrets"`));

      const path = "/api/v1/namespaces/default/configmaps";
      const { resourceVersion } = (await proxy.api.request("GET", path)).metadata;
      let events = "";
      const watch = await proxy.api.open("GET", `${path}?watch=1&resourceVersion=${resourceVersion}`);
      watch.on("data", (chunk) => (events += chunk)).on("error", () => {});

      proxy.hook = ({ method }) => (method === "POST" ? "lose-answer" : { status: 429 });
      await assert.rejects(proxy.api.request("POST", path, kit.configMap({ name })), { code: "ECONNRESET" });
      await assert.rejects(proxy.api.request("GET", path), { status: 429 });
      await until(() => events.includes(name));
      assert.deepEqual(
        proxy.writes().map((write) => [write.path, write.status, write.body.metadata.name]),
        [[path, 201, name]],
      );
      proxy.dropWatches();
      await until(() => watch.destroyed);
    });
  }

  test("the API server calls a webhook", async () => {
    const { clientConfig } = await rig.webhook(() => ({ allowed: false, status: { message: "not today" } }));
    const labels = { webhook: "deny" };
    const webhook = {
      name: "deny.example.com",
      clientConfig,
      objectSelector: { matchLabels: labels },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    };
    await rig.api.apply({
      ...ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "deny"),
      webhooks: [webhook],
    });
    const attempt = () =>
      rig.api.create({ apiVersion: "v1", kind: "ConfigMap", metadata: { generateName: "try-", labels } });
    assert.match(await until(() => attempt().then(() => "", String)), /not today/);
  });

  test("a killed test process leaves no process or folder behind", async () => {
    const script = `
      const { Sandbox } = require("./test/rig/sandbox.ts");
      const sandbox = new Sandbox([]);
      const server = 'require("net").createServer().listen(process.argv[1], () => console.log("up"))';
      sandbox.run("node", ["-e", server, sandbox.dir + "/s"]).waitFor(/up/).then(() => console.log(sandbox.dir));`;
    const owner = rig.run("node", ["--import", "tsx", "-e", script], { cwd: kit.checkout, env: { TMPDIR: undefined } });
    await owner.waitFor(/teardown-rig-.*\n/);
    const dir = owner.output().trim();
    const connection = net
      .connect(`${dir}/s`)
      .on("error", () => {})
      .resume();
    await once(connection, "connect");
    owner.kill("SIGKILL");
    await until(() => connection.destroyed && !fs.existsSync(dir));
  });
});

test("the stand-ins carry on after the API server restarts", async () => {
  await rig.stopApiServer();
  await assert.rejects(rig.api.list("v1", "Pod"), { code: /ECONN/ });
  await rig.startApiServer();
  const pod = await rig.api.create(kit.pod({ name: "after", namespace: "default", podSpec: { nodeName: "node-1" } }));
  await until(async () => (await phase(pod)) === "Running");
});
