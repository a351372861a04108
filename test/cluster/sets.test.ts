import assert from "node:assert/strict";
import { after, describe, it } from "node:test";
import { refKey } from "../../provider/objects/object";
import { openCluster } from "../../provider/teardown/connection";
import { DEFAULT_POLICY } from "../../provider/teardown/request";
import { applySet, deleteSet, findDrift } from "../../provider/teardown/sets";
import { fieldManagerOf } from "../../provider/teardown/sets/owner";
import { declaredRef } from "../../provider/teardown/sets/refs";
import { applySetId } from "../../provider/teardown/sets/set-record";
import { tearDown } from "../../provider/teardown/tear-down";
import { configMap, crd, deployment, job, manifest, namespace, ref, serviceAccount, statefulSet, toYaml, until, useRig } from "../rig";

const rig = useRig();
const PART_OF = "applyset.kubernetes.io/part-of";
const KEEP = { "helm.sh/resource-policy": "keep" };
const clusters = [];
after(() => clusters.forEach((cluster) => cluster.close()));

/** A set as its two resources drive it, in a namespace `home` that exists already and holds a bystander. */
async function newSet(home, { name = home, stack = home, access = rig } = {}) {
  await rig.api.apply(namespace(home), configMap({ name: "bystander", namespace: home }));
  const cluster = await openCluster({ kubeconfig: access.kubeconfig });
  clusters.push(cluster);
  const said = [];
  const say = (text) => void said.push(text);
  const session = (policy = {}) => ({
    cluster,
    log: { status: say, info: say, warn: say },
    tearDown: async (target, onFinished) => {
      const onEvent = (event) => event.type === "warning" && say(event.text);
      const request = { target, policy: { ...DEFAULT_POLICY, timeoutSeconds: 90, ...policy } };
      const outcome = await tearDown(cluster, request, { onEvent });
      onFinished?.(outcome);
      if (outcome.result !== "done") throw new Error(`${outcome.result}: ${JSON.stringify(outcome.findings)}`);
      return outcome;
    },
  });
  const record = { name, stack, fieldManager: fieldManagerOf(stack), parent: `set-${name}`, inventoryNamespace: home, formerNamespaces: [], dropped: [] };
  const removal = { action: "delete", keepMarkers: "respect" } as const;
  const parent = () => ref("v1", "ConfigMap", record.parent, record.inventoryNamespace);
  let declared = [];
  return {
    record,
    parent,
    id: () => applySetId(record.parent, record.inventoryNamespace),
    said: () => said.join("\n"),
    conditions: async () => JSON.parse((await rig.api.get(parent()))?.data.conditions ?? "[]"),
    drift: () => findDrift(cluster.reader, record, declared),
    apply(manifests, { action = "delete", ...options } = {}) {
      declared = manifests.map((each) => refKey(declaredRef(each, home)));
      const pruning = { ...removal, action, peers: () => [] };
      const defaults = { defaultNamespace: home, adopt: false, skipAwait: false, timeoutSeconds: 90 };
      return applySet(session(), record, { manifests, ...defaults, pruning, ...options });
    },
    async delete({ policy = {}, ...options } = {}) {
      await deleteSet(session(policy), record, declared, { ...removal, ...options });
      assert.equal(await rig.api.exists(parent()), false);
      assert.ok(await rig.api.exists(configMap({ name: "bystander", namespace: home })));
    },
  };
}

const maps = (home, ...names) => names.map((name) => configMap({ name, namespace: home, data: { key: "ours" } }));
const existing = async (objects) => {
  const live = await Promise.all(objects.map((object) => rig.api.get(object)));
  return live.flatMap((object) => (object && !object.metadata.deletionTimestamp ? [object.metadata.name] : []));
};
const ownerId = async (object) => (await rig.api.get(object)).metadata.labels?.[PART_OF];
const patched = (proxy) => proxy.writes().map(({ path }) => path.split("/").at(-1));

describe("applying a set", { concurrency: true }, () => {
  it("writes the inventory before any object, and not again while nothing changes", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("first", { access: proxy });
    const objects = [...maps("first", "a"), namespace("first-more"), serviceAccount({ name: "b", namespace: "first-more" })];
    const resources = await set.apply(objects);
    assert.match(proxy.writes()[0].path, /set-first$/);
    assert.match(JSON.stringify(proxy.writes()[0].body), /ServiceAccount\/first-more\/b/);
    assert.deepEqual(resources[0], { apiVersion: "v1", kind: "Namespace", name: "first-more" });

    const { metadata, data } = await rig.api.get(set.parent());
    assert.equal(metadata.finalizers, undefined);
    assert.equal(metadata.labels["applyset.kubernetes.io/id"], await ownerId(objects[0]));
    assert.equal(metadata.annotations["applyset.kubernetes.io/contains-group-kinds"], "ConfigMap,Namespace,ServiceAccount");
    assert.equal(metadata.annotations["applyset.kubernetes.io/additional-namespaces"], "first-more");
    assert.equal(JSON.parse(data["inventory.json"]).objects["ConfigMap/first/a"], (await rig.api.get(objects[0])).metadata.uid);

    proxy.requests.length = 0;
    await set.apply(objects);
    assert.deepEqual(proxy.writes().filter(({ body }) => JSON.stringify(body).includes("inventory.json")), []);
  });

  it("derives its id as kubectl does", async () => {
    await rig.api.apply(namespace("convention"));
    const args = ["apply", "-n", "convention", "--prune", "--applyset=configmaps/theirs", "-f", "-"];
    const [member] = maps("convention", "member");
    const { code, output } = await rig.run("kubectl", args, { env: { KUBECTL_APPLYSET: "true" }, input: toYaml([member]) });
    assert.equal(code, 0, output);
    assert.equal(await ownerId(member), applySetId("theirs", "convention"));
  });

  it("names every owner before its first write, and takes their objects only with adopt", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("owners", { access: proxy });
    const objects = maps("owners", "fresh", "helm", "other", "plain");
    await (await newSet("owners", { name: "rival", stack: "elsewhere" })).apply([objects[2]]);
    await rig.api.as({ fieldManager: "an-editor" }).apply(
      configMap({ name: "helm", namespace: "owners", annotations: { "meta.helm.sh/release-name": "web" } }),
      configMap({ name: "plain", namespace: "owners", data: { key: "theirs" } }),
    );
    await assert.rejects(
      set.apply(objects),
      /helm belongs to Helm release web.*other belongs to ManagedSet rival of stack elsewhere.*plain exists already, written by an-editor.*adopt: true/s,
    );
    assert.deepEqual(patched(proxy), []);

    await set.apply(objects, { adopt: true });
    assert.equal((await rig.api.get(objects[3])).data.key, "ours");
    await set.delete();
    assert.deepEqual(await existing(objects), []);
  });

  it("names the other manager of a conflicting field, and leaves its value", async () => {
    const set = await newSet("fields");
    const objects = maps("fields", "a");
    await set.apply(objects);
    await rig.api.as({ fieldManager: "an-editor" }).patch(objects[0], { data: { key: "edited" } });
    await assert.rejects(set.apply(objects), /ConfigMap fields\/a: .*an-editor.*adopt: true/s);
    assert.equal((await rig.api.get(objects[0])).data.key, "edited");
  });

  it("refuses unknown kinds, hidden duplicates and a misplaced inventory before any object is written", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("bad", { access: proxy });
    const good = maps("bad", "a");
    const misspelled = manifest("apps/v1", "Deploymnet", { name: "x" });
    const twice = [namespace("bad-twin"), namespace("bad-twin", { namespace: "other" })];
    await assert.rejects(set.apply([...good, misspelled, ...twice]), /no kind Deploymnet\.apps.*Namespace bad-twin is declared twice/s);
    await assert.rejects(set.apply([...good, namespace("bad")]), /"bad" is one of this set's own namespaces/);
    assert.deepEqual(patched(proxy), []);
    set.record.inventoryNamespace = "nowhere";
    await assert.rejects(set.apply(good), /Cannot keep the inventory in namespace nowhere/);
    assert.deepEqual(await existing(good), []);
  });

  it("reports progress and the blocker as conditions, unless skipAwait", async () => {
    const set = await newSet("slow");
    const app = deployment({ name: "web", namespace: "slow" });
    rig.crashLoop({ name: "web", namespace: "slow" });
    await set.apply([app], { skipAwait: true });
    await until(async () => (await rig.api.get(app)).status.replicas === 1);
    await assert.rejects(set.apply([app], { timeoutSeconds: 2 }), /Not ready after 2s:\n {2}Deployment slow\/web: Replicas: 0\/1/);
    const [reconciling, stalled] = await set.conditions();
    assert.deepEqual([reconciling.status, reconciling.reason, stalled.type], ["True", "Deployment", "Stalled"]);
    assert.match(reconciling.message, /Replicas: 0\/1/);

    const applying = set.apply([app]);
    rig.crashLoop({ name: "web", namespace: "slow" }, false);
    await applying;
    assert.equal((await rig.api.get(app)).status.availableReplicas, 1);
    assert.deepEqual((await set.conditions()).map(({ type, status }) => [type, status]), [["Reconciling", "False"]]);
  });

  it("holds an object back until what it depends on is ready", async () => {
    const set = await newSet("ordered");
    const annotations = { "config.kubernetes.io/depends-on": "apps/namespaces/ordered/Deployment/db" };
    const late = configMap({ name: "late", annotations, namespace: "ordered" });
    rig.crashLoop({ name: "db", namespace: "ordered" });
    const applying = set.apply([late, deployment({ name: "db" }), job({ name: "migrate", behaviour: "complete" })]);
    await until(() => /Replicas: 0\/1/.test(set.said()));
    assert.equal(await rig.api.exists(late), false);
    rig.crashLoop({ name: "db", namespace: "ordered" }, false);
    await applying;
    assert.ok(await rig.api.exists(late));
  });

  it("retries an object whose webhook is not up yet, and goes on with the rest", async () => {
    const set = await newSet("hooked");
    const up = await rig.webhook(() => ({ allowed: true }));
    const down = await rig.webhook(() => ({ allowed: true }));
    down.stop();
    const configuration = ({ clientConfig }) => {
      const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
      const hook = { name: "hooked.example.com", clientConfig, rules, objectSelector: { matchLabels: { hooked: "yes" } } };
      const webhooks = [{ ...hook, sideEffects: "None", admissionReviewVersions: ["v1"] }];
      return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", { name: "hooked" }, { webhooks });
    };
    const checked = configMap({ name: "checked", namespace: "hooked", labels: { hooked: "yes" } });
    const backend = deployment({ name: "backend", namespace: "hooked" });
    await rig.api.apply(configuration(down));
    await until(() => rig.api.request("POST", "/api/v1/namespaces/hooked/configmaps?dryRun=All", checked).then(() => false, () => true));

    const applying = set.apply([checked, backend]);
    await until(() => /checked: .*hooked\.example\.com/.test(set.said()));
    assert.ok(await rig.api.exists(backend));
    await rig.api.apply(configuration(up));
    await applying;
    assert.ok(await rig.api.exists(checked));
  });

  it("waits for a terminating object to go, and then makes it anew", async () => {
    const set = await newSet("going");
    const [object] = maps("going", "a");
    await set.apply([object]);
    const old = await rig.api.patch(object, { metadata: { finalizers: ["example.com/hold"] } });
    await rig.api.delete(object);
    assert.deepEqual(await set.drift(), ["ConfigMap going/a"]);
    const applying = set.apply([object]);
    await until(() => /terminating, held by example.com\/hold/.test(set.said()));
    await rig.api.patch(object, { metadata: { finalizers: null } });
    await applying;
    assert.notEqual((await rig.api.get(object)).metadata.uid, old.metadata.uid);
    assert.deepEqual(await set.drift(), []);
    await set.delete();
    assert.deepEqual(await existing([object]), []);
  });

  it("waits for a kind that something else installs, if depends-on says so", async () => {
    const set = await newSet("later");
    const annotations = { "config.kubernetes.io/depends-on": "/namespaces/later/ConfigMap/installer" };
    const objects = [manifest("later.example.com/v1", "Gadget", { name: "g", annotations }), ...maps("later", "installer")];
    const applying = set.apply(objects);
    await until(() => /not served yet/.test(set.said()));
    await rig.api.apply(crd({ group: "later.example.com", kind: "Gadget", scope: "Cluster" }));
    await applying;
    await set.apply(objects);
    assert.deepEqual(await existing(objects), ["g", "installer"]);
    await set.delete();
    assert.deepEqual(await existing(objects), []);
  });
});

describe("pruning and deleting a set", { concurrency: true }, () => {
  it("spares an object that was replaced or unlabelled, and says so", async () => {
    const set = await newSet("spared");
    const objects = maps("spared", "own", "replaced", "unlabelled");
    await set.apply(objects);
    await rig.api.delete(objects[1]);
    await rig.api.create(configMap({ name: "replaced", namespace: "spared", labels: { [PART_OF]: set.id() } }));
    await rig.api.patch(objects[2], { metadata: { labels: { [PART_OF]: null } } });
    assert.deepEqual(await set.drift(), ["ConfigMap spared/replaced", "ConfigMap spared/unlabelled"]);
    await set.delete();
    assert.deepEqual(await existing(objects), ["replaced", "unlabelled"]);
    assert.match(set.said(), /replaced was replaced since.*unlabelled has lost the set's label/s);
  });

  it("deletes from the state alone once its ConfigMap is lost", async () => {
    const set = await newSet("lost");
    const objects = [...maps("lost", "a"), manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "lost:a" })];
    await set.apply(objects);
    await rig.api.delete(set.parent());
    assert.deepEqual(await set.drift(), ["ConfigMap lost/set-lost (the inventory)"]);
    await set.delete();
    assert.deepEqual(await existing(objects), []);
  });

  it("loses nothing when the inventory moves to another namespace", async () => {
    const set = await newSet("moving");
    const objects = maps("moving", "stays", "dropped");
    await set.apply(objects);
    const [before, { metadata }] = [set.parent(), await rig.api.get(objects[0])];
    await rig.api.apply(namespace("moved"));
    Object.assign(set.record, { inventoryNamespace: "moved", formerNamespaces: ["moving"] });
    await set.apply([objects[0]]);
    assert.deepEqual(await existing([...objects, before]), ["stays"]);
    assert.equal((await rig.api.get(objects[0])).metadata.uid, metadata.uid);
    await set.delete();
    assert.deepEqual(await existing(objects), []);
  });

  it("leaves objects unlabelled under orphan, in a prune and in a delete", async () => {
    const set = await newSet("orphans");
    const objects = maps("orphans", "a", "b");
    await set.apply(objects);
    await set.apply([objects[0]], { action: "orphan" });
    assert.deepEqual(await Promise.all(objects.map(ownerId)), [set.id(), undefined]);
    await set.delete({ action: "orphan" });
    assert.deepEqual(await Promise.all(objects.map(ownerId)), [undefined, undefined]);
  });

  it("abandons a kept object together with its namespace and definition", async () => {
    const set = await newSet("keeps");
    const gadget = (name, annotations?) => manifest("keeps.example.com/v1", "Gadget", { name, namespace: "keeps-own", annotations });
    const kept = [namespace("keeps-own"), crd({ group: "keeps.example.com", kind: "Gadget" }), gadget("kept", KEEP)];
    const others = [gadget("other"), ...maps("keeps-own", "other")];
    await set.apply([...others, ...kept]);
    await set.delete();
    assert.deepEqual(await existing([...kept, ...others]), ["keeps-own", "gadgets.keeps.example.com", "kept"]);
    assert.deepEqual(await Promise.all(kept.map(ownerId)), [undefined, undefined, undefined]);
  });

  it("hands an object to the set that also declares it, even if the label has flipped back", async () => {
    const [a, b, c] = await Promise.all(["a", "b", "c"].map((name) => newSet("shared", { name })));
    const [shared, own] = maps("shared", "shared", "own");
    await b.apply([shared]);
    await a.apply([shared, own]);
    const { uid } = (await rig.api.get(shared)).metadata;
    assert.equal(await ownerId(shared), a.id());
    await a.apply([own]);
    assert.equal(await ownerId(shared), b.id());

    await c.apply([shared]);
    assert.equal((await rig.api.get(shared)).metadata.uid, uid);
    await Promise.all([b, c].map((set) => set.delete({ peers: () => [] })));
    assert.deepEqual(await existing([shared, own]), ["own"]);
  });

  it("deletes a StatefulSet's claims only with consent, pruned or not, and never once another set has it", async () => {
    const driver = await rig.install(rig.csiDriver({ name: "claims.example.com", namespace: "claims-driver" }));
    const db = (name) => statefulSet({ name, namespace: "claims", storageClass: driver.storageClass });
    const claims = (...names) => names.map((name) => ref("v1", "PersistentVolumeClaim", `data-${name}-0`, "claims"));
    const [timid, bold] = await Promise.all(["timid", "bold"].map((name) => newSet("claims", { name })));
    const rival = await newSet("claims", { name: "rival", stack: "elsewhere" });
    await Promise.all([timid.apply([db("stays")]), bold.apply([db("own"), db("pruned"), db("taken")])]);

    await Promise.all([timid.delete(), bold.apply([db("own"), db("taken")])]);
    assert.deepEqual(await existing(claims("stays", "pruned")), ["data-stays-0", "data-pruned-0"]);
    assert.match(timid.said(), /data-stays-0/);
    await rival.apply([db("taken")], { adopt: true });
    await bold.delete({ policy: { volumes: "delete" } });
    assert.deepEqual(await existing(claims("stays", "own", "pruned", "taken")), ["data-stays-0", "data-taken-0"]);
    assert.equal(driver.entries("disk").length, 2);
  });

  it("refuses over a StatefulSet's claims if their driver is in the set", async () => {
    const driver = rig.csiDriver({ name: "own.example.com", namespace: "own-driver" });
    const set = await newSet("own-driver");
    await set.apply([statefulSet({ name: "db", storageClass: driver.storageClass }), ...driver.manifests]);
    await assert.rejects(set.delete(), /refused.*data-db-0/);
    assert.ok(driver.running());
    const [reconciling, stalled] = await set.conditions();
    assert.deepEqual([reconciling.reason, stalled.type, stalled.reason], ["Termination", "Stalled", "Refused"]);
    await set.delete({ policy: { volumes: "delete" } });
    assert.deepEqual(driver.entries(), []);
  });

  it("finishes a delete although its conditions cannot be written", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("mute", { access: proxy });
    const objects = maps("mute", "a");
    await set.apply(objects);
    proxy.hook = ({ method }) => (method === "PATCH" ? { status: 403 } : undefined);
    await set.delete();
    assert.deepEqual(await existing(objects), []);
    assert.ok(proxy.writes().some(({ status }) => status === 403));
  });
});

it("a set of 1,000 objects takes about one request for each to apply, and leaves none", async () => {
  const proxy = await rig.proxy();
  const set = await newSet("many", { access: proxy });
  await set.apply(maps("many", ...Array.from({ length: 1000 }, (_, index) => `a-fairly-long-name-${index}`)));
  assert.ok(proxy.requests.length < 1030, `${proxy.requests.length} requests`);
  assert.ok((await rig.api.get(set.parent())).binaryData["inventory.json.gz"]);
  await set.delete();
  assert.deepEqual(await rig.api.list("v1", "ConfigMap", { namespace: "many", labelSelector: PART_OF }), []);
});
