import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  claim,
  claimVolume,
  configMap,
  crd,
  csiDriverInstall,
  manifest,
  namespace,
  pod,
  rule,
  statefulSet,
  until,
  useRig,
  type CsiDriverOptions,
} from "../rig";
import { whyScenario } from "./why-scenario";

const rig = useRig();
const { cli, json, why, take, served, podsGone } = whyScenario(rig);
const ADMISSION = "admissionregistration.k8s.io/v1";

/** A driver, and a claim that a pod has mounted. */
async function mounted(name: string, options: Partial<CsiDriverOptions> = {}, behaviour?: "complete") {
  const driver = await rig.install(
    rig.csiDriver({ name: `${name}.example.com`, namespace: `${name}-system`, ...options }),
  );
  const data = claim({ name: "data", namespace: name, storageClass: driver.storageClass });
  const user = pod({ name: "user", namespace: name, volumes: [claimVolume("data")], behaviour });
  await rig.api.apply(namespace(name), data, user);
  await until(() => driver.history().some(({ kind }) => kind === "mount"));
  const part = (kind) => driver.manifests.find((each) => each.kind === kind);
  return { driver, data, user, part, volume: (await rig.api.get(data)).spec.volumeName };
}

const drained = (driver) => until(() => driver.entries().length === 0);
const inNamespace = (name) => ({ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": name } } });
const onEvery = (group, resource, operation) => ({
  apiGroups: [group],
  apiVersions: ["*"],
  resources: [resource],
  operations: [operation],
});

function webhookConfiguration(name, clientConfig, rule) {
  const webhook = { name: `${name}.example.com`, clientConfig, rules: [rule], ...inNamespace(name) };
  const webhooks = [{ ...webhook, sideEffects: "None", admissionReviewVersions: ["v1"] }];
  return manifest(ADMISSION, "ValidatingWebhookConfiguration", { name }, { webhooks });
}

/** The API server takes up a new webhook or policy a moment after it is written. */
const refuses = (write) => until(() => write().then(() => false, Boolean));

describe("why names the cause, and its advice clears it", { concurrency: 5 }, () => {
  test("a namespace that took its CSI driver with it [main]", async () => {
    const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "shop" }));
    await rig.api.apply(statefulSet({ name: "db", namespace: "shop", storageClass: driver.storageClass, replicas: 3 }));
    await until(() => driver.entries("mount").length === 3);
    // Timestamps are whole seconds, and the pods' early scheduling warnings must predate the deletion.
    const second = Math.floor(Date.now() / 1000);
    await until(() => Date.now() / 1000 >= second + 1);
    // A namespace's pods are deleted one by one, and none may unmount before the driver's turn has come.
    driver.options.unmountMs = Infinity;
    await rig.api.delete(namespace("shop"));
    await until(() => driver.nodePods().length === 0);
    driver.options.unmountMs = undefined;
    await podsGone("shop", "app!=db");

    const found = await why("ns/shop", "driver-missing");
    assert.deepEqual([found.path, found.certainty, found.others], [["Namespace shop", "Pod db-0 +2"], "evidence", []]);
    assert.equal(found.cause, "CSI driver disk.example.com has no running pod on node node-1");
    for (const { id } of driver.entries("disk")) assert.ok(found.words.includes(id), found.words);
    assert.match(found.words, /Reinstall the driver in another namespace/);
    assert.doesNotMatch(found.words, /FailedScheduling/);
    await why("pvc data-db-0 -n shop", "driver-missing");
    await why("--csi-driver disk.example.com", "driver-missing");

    await rig.api.apply(namespace("rescue"), csiDriverInstall({ name: driver.name, namespace: "rescue" }));
    await drained(driver);
    await rig.api.gone(namespace("shop"));
  });

  test("a pod on a dead node", async () => {
    const node = await rig.addNode("doomed");
    const stuck = pod({ name: "stuck", namespace: "default", node: "doomed" });
    await rig.api.apply(stuck);
    await until(async () => (await rig.api.get(stuck)).status.phase === "Running");
    await node.kill();
    await rig.api.delete(stuck);

    const found = await why("pod stuck", "node-dead");
    assert.deepEqual([found.path, found.cause], [["Pod stuck"], "Node doomed is not ready"]);
    assert.match(found.words, /Only if the machine is powered off/);
    await take(found, /^kubectl taint/);
    await rig.api.gone(stuck);
  });

  test("a finished pod that pins a claim", async () => {
    const { driver, data, user } = await mounted("pinned", {}, "complete");
    await until(async () => (await rig.api.get(user)).status.phase === "Succeeded");
    await rig.api.delete(data);

    const found = await why("pvc data -n pinned", "claim-pinned");
    assert.match(found.cause, /^Pod pinned\/user has finished/);
    assert.doesNotMatch(JSON.stringify(found.advice), /release/);
    await take(found, /^kubectl delete pod\/user/);
    await drained(driver);
  });

  test("a volume that was deleted under its claim, and a claim that was deleted under its pod", async () => {
    const { driver, data, volume } = await mounted("bound");
    await rig.api.delete(manifest("v1", "PersistentVolume", { name: volume }));
    assert.equal(
      (await why(`pv ${volume}`, "claim-pinned")).cause,
      "PersistentVolumeClaim bound/data is not being deleted",
    );
    await rig.api.delete(data);

    const found = await why(`pv ${volume}`, "claim-pinned");
    assert.deepEqual(found.path, [`PersistentVolume ${volume}`, "PersistentVolumeClaim data"]);
    await take(found, /^kubectl delete pod\/user/);
    await drained(driver);
  });

  test("a detach that fails", async () => {
    const { driver, data, user } = await mounted("detach", { detachError: "the instance is locked" });
    await rig.api.delete(user);
    await rig.api.delete(data);
    await rig.api.gone(data);

    const found = await why("pvc data -n detach", "detach-error");
    assert.match(found.path.join(), /^PersistentVolume \S+,VolumeAttachment \S+$/);
    assert.match(found.words, new RegExp(`the instance is locked[^]*${driver.entries("disk")[0].id}`));
    driver.options.detachError = undefined;
    await drained(driver);
  });

  test("a released volume whose driver's controller is scaled to zero", async () => {
    const { driver, data, user, part, volume } = await mounted("idle", { attachRequired: false });
    await rig.api.patch(part("Deployment"), { spec: { replicas: 0 } });
    await until(() => !driver.running());
    await rig.api.delete(user);
    await rig.api.delete(data);

    const found = await why("--csi-driver idle.example.com", "controller-scaled-down");
    assert.deepEqual(found.path, [`PersistentVolume ${volume}`]);
    await take(found, /^kubectl scale/);
    await drained(driver);
  });

  test("a volume whose driver was uninstalled is released only as a last resort, which leaks its disk", async () => {
    const { driver, data, user, part, volume } = await mounted("leaky", { attachRequired: false });
    await rig.api.delete(part("Deployment"));
    await podsGone("leaky-system", `app=${driver.workload.name}`);
    const persistent = manifest("v1", "PersistentVolume", { name: volume });
    for (const object of [user, data, persistent]) await rig.api.delete(object);

    const found = await why(`pv ${volume}`, "controller-unseen");
    assert.ok(found.words.includes(driver.entries("disk")[0].id), found.words);
    assert.match(found.advice.at(-1).text, /last resort.*leaves behind the disk/);
    await take(found, /--release-finalizer external-provisioner/);
    await rig.api.gone(persistent);
    assert.equal(driver.entries("disk").length, 1);
  });

  test("an admission webhook with no backend, which keeps a running controller from finalizing", async () => {
    const { operator, widget, target } = await served("hooked");
    const service = { namespace: "hooked", name: "uninstalled" };
    await rig.api.apply(webhookConfiguration("hooked", { service }, onEvery(operator.group, "widgets", "UPDATE")));
    await refuses(() => rig.api.patch(widget, { metadata: { labels: { at: String(Date.now()) } } }));
    await rig.api.delete(widget);

    const found = await why(target, "webhook-down");
    assert.deepEqual(found.others, []);
    assert.match(found.cause, /hooked\.example\.com has no backend: Service hooked\/uninstalled does not exist/);
    await take(found, /^kubectl delete validatingwebhookconfiguration/);
    await drained(operator);
  });

  test("an admission policy that keeps a namespace from being emptied", async (t) => {
    const { resources } = await rig.api.request("GET", `/apis/${ADMISSION}`);
    if (!resources.some(({ kind }) => kind === "ValidatingAdmissionPolicy")) return t.skip("needs Kubernetes 1.30");
    const precious = configMap({ name: "precious", namespace: "guarded" });
    const matchConstraints = { resourceRules: [onEvery("", "configmaps", "DELETE")], ...inNamespace("guarded") };
    const validations = [{ expression: "oldObject.metadata.name != 'precious'", message: "it is precious" }];
    const binding = { policyName: "guarded", validationActions: ["Deny"] };
    await rig.api.apply(
      namespace("guarded"),
      precious,
      manifest(
        ADMISSION,
        "ValidatingAdmissionPolicy",
        { name: "guarded" },
        { spec: { matchConstraints, validations } },
      ),
      manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", { name: "guarded" }, { spec: binding }),
    );
    await refuses(() => rig.api.delete(precious, { dryRun: ["All"] }));
    await rig.api.delete(namespace("guarded"));
    await until(async () => JSON.stringify((await rig.api.get(namespace("guarded"))).status).includes("precious"));

    const found = await why("ns guarded", "admission-policy");
    assert.deepEqual([found.path, found.certainty], [["Namespace guarded", "ConfigMap precious"], "evidence"]);
    assert.match(found.words, /it is precious/);
    await take(found, /^kubectl delete validatingadmissionpolicybinding/);
    await rig.api.gone(namespace("guarded"));
  });

  test("a webhook that denies delete's own request", async () => {
    const object = configMap({ name: "audited", namespace: "denied" });
    let allowed = false;
    const { clientConfig } = await rig.webhook(() => ({ allowed, status: { message: "file a ticket first" } }));
    await rig.api.apply(namespace("denied"), object);
    await rig.api.apply(webhookConfiguration("denied", clientConfig, onEvery("", "configmaps", "DELETE")));
    await refuses(() => rig.api.delete(object, { dryRun: ["All"] }));

    const { exitCode, result, findings } = await json("delete cm audited -n denied --yes");
    assert.deepEqual([exitCode, result, findings[0].code], [1, "blocked", "admission-denied"]);
    assert.match(findings[0].notes.join(), /file a ticket first/);
    allowed = true;
    assert.equal((await cli("delete cm audited -n denied --yes")).code, 0);
  });

  test("under a role for one namespace, it says what it could not read and blames no driver or node", async () => {
    const slow = pod({
      name: "slow",
      namespace: "narrow",
      stopMs: 600_000,
      podSpec: { terminationGracePeriodSeconds: 600 },
    });
    await rig.api.apply(namespace("narrow"), slow);
    await until(async () => (await rig.api.get(slow)).status.phase === "Running");
    await rig.api.delete(slow);
    const user = await rig.user({ name: "tenant", namespaceRules: { narrow: [rule("", "pods", ["get", "list"])] } });

    const { findings, warnings } = await json(`why pod/slow -n narrow --kubeconfig ${user.kubeconfigPath}`);
    assert.deepEqual(
      findings.map(({ code }) => code),
      ["pod-stopping"],
    );
    assert.match(warnings.join(), /may not list/);
  });
});

// Each of these holds every namespace of the cluster, so they run one at a time, and last.
describe("why names an API that does not answer, and its advice clears it", () => {
  test("an unavailable APIService", async () => {
    const service = { namespace: "default", name: "uninstalled" };
    const spec = { group: "metrics.k8s.io", version: "v1beta1", service, insecureSkipTLSVerify: true };
    const fields = { spec: { ...spec, groupPriorityMinimum: 100, versionPriority: 100 } };
    const apiService = manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1beta1.metrics.k8s.io" }, fields);
    await rig.api.apply(apiService, namespace("empty"));
    await rig.api.delete(namespace("empty"));
    await until(async () => JSON.stringify((await rig.api.get(namespace("empty"))).status).includes("metrics.k8s.io"));

    const found = await why("ns empty", "api-service-down");
    assert.match(found.cause, /^APIService v1beta1\.metrics\.k8s\.io is not available: Service default\/uninstalled/);
    await take(found, /^kubectl delete apiservice/);
    await rig.api.gone(namespace("empty"));
  });

  test("a conversion webhook with no backend, under a terminating CRD", async () => {
    const definition = crd({ group: "convert.example.com", kind: "Shape" });
    await rig.api.apply(definition, manifest("convert.example.com/v1", "Shape", { name: "a", namespace: "default" }));
    const [v1] = definition.spec.versions;
    const webhook = {
      conversionReviewVersions: ["v1"],
      clientConfig: { service: { namespace: "default", name: "gone" } },
    };
    const versions = [
      { ...v1, storage: false },
      { ...v1, name: "v2" },
    ];
    await rig.api.patch(definition, { spec: { versions, conversion: { strategy: "Webhook", webhook } } });
    const read = () => rig.api.request("GET", "/apis/convert.example.com/v2/namespaces/default/shapes/a");
    await until(() =>
      read()
        .catch(String)
        .then((answer) => /conversion webhook/.test(answer)),
    );
    await rig.api.delete(definition);

    const found = await why("crd/shapes.convert.example.com", "webhook-down");
    assert.match(found.words, /conversion webhook of shapes\.convert\.example\.com has no backend[^]*strategy None/);
    await take(found, /^kubectl patch customresourcedefinition/);
    await rig.api.gone(definition);
  });
});
