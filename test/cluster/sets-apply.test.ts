import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { applySetId } from "../../provider/applyset/set-record";
import { configMap, crd, deployment, manifest, namespace, secret, serviceAccount, toYaml, until, useRig } from "../rig";
import { maps, useSets } from "./set-driver";

const rig = useRig();
const { newSet, existing, assertGone, ownerId } = useSets(rig);
const patched = (proxy) => proxy.writes().map(({ path }) => path.split("/").at(-1));

describe("applying a set", { concurrency: true }, () => {
  it("writes the inventory before any object, and not again while nothing changes", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("first", { access: proxy });
    const objects = [
      ...maps("first", "a"),
      namespace("first-more"),
      serviceAccount({ name: "b", namespace: "first-more" }),
    ];
    const { resources } = await set.apply(objects);
    assert.match(proxy.writes()[0].path, /set-first$/);
    assert.match(JSON.stringify(proxy.writes()[0].body), /ServiceAccount\/first-more\/b/);
    assert.deepEqual(resources[0], { apiVersion: "v1", kind: "Namespace", name: "first-more" });

    const { metadata, data } = await rig.api.get(set.parent());
    assert.equal(metadata.finalizers, undefined);
    assert.equal(metadata.labels["applyset.kubernetes.io/id"], await ownerId(objects[0]));
    assert.equal(
      metadata.annotations["applyset.kubernetes.io/contains-group-kinds"],
      "ConfigMap,Namespace,ServiceAccount",
    );
    assert.equal(metadata.annotations["applyset.kubernetes.io/additional-namespaces"], "first-more");
    assert.equal(
      JSON.parse(data["inventory.json"]).objects["ConfigMap/first/a"],
      (await rig.api.get(objects[0])).metadata.uid,
    );

    proxy.requests.length = 0;
    await set.apply(objects);
    assert.deepEqual(
      proxy.writes().filter(({ body }) => JSON.stringify(body).includes("inventory.json")),
      [],
    );
  });

  it("derives its id as kubectl does", async () => {
    await rig.api.apply(namespace("convention"));
    const args = ["apply", "-n", "convention", "--prune", "--applyset=configmaps/theirs", "-f", "-"];
    const [member] = maps("convention", "member");
    const { code, output } = await rig.run("kubectl", args, {
      env: { KUBECTL_APPLYSET: "true" },
      input: toYaml([member]),
    });
    assert.equal(code, 0, output);
    assert.equal(await ownerId(member), applySetId("theirs", "convention"));
  });

  it("names every owner before its first write, and takes their objects only with adopt", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("owners", { access: proxy });
    const objects = maps("owners", "fresh", "helm", "other", "plain");
    await (await newSet("owners", { name: "rival", stack: "elsewhere" })).apply([objects[2]]);
    await rig.api
      .as({ fieldManager: "an-editor" })
      .apply(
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
    await assertGone(objects);
  });

  it("names the other manager of a conflicting field, and leaves its value", async () => {
    const set = await newSet("fields");
    const objects = maps("fields", "a");
    await set.apply(objects);
    await rig.api.as({ fieldManager: "an-editor" }).patch(objects[0], { data: { key: "edited" } });
    await assert.rejects(set.apply(objects), /ConfigMap fields\/a: data.key .*an-editor.*ignoreFields.*patchForce/s);
    assert.equal((await rig.api.get(objects[0])).data.key, "edited");
  });

  it("refuses unknown kinds, hidden duplicates and a misplaced inventory before any object is written", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("bad", { access: proxy });
    const good = maps("bad", "a");
    const misspelled = manifest("apps/v1", "Deploymnet", { name: "x" });
    const twice = [namespace("bad-twin"), namespace("bad-twin", { namespace: "other" })];
    await assert.rejects(
      set.apply([...good, misspelled, ...twice]),
      /no kind Deploymnet\.apps.*Namespace bad-twin is declared twice/s,
    );
    await assert.rejects(set.apply([...good, namespace("bad")]), /"bad" is one of this set's own namespaces/);
    assert.deepEqual(patched(proxy), []);
    set.record.inventoryNamespace = "nowhere";
    await assert.rejects(set.apply(good), /Cannot keep the inventory in namespace nowhere/);
    await assertGone(good);
  });

  it("retries an object whose webhook is not up yet, and goes on with the rest", async () => {
    const set = await newSet("hooked");
    const up = await rig.webhook(() => ({ allowed: true }));
    const down = await rig.webhook(() => ({ allowed: true }));
    down.stop();
    const configuration = ({ clientConfig }) => {
      const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }];
      const hook = {
        name: "hooked.example.com",
        clientConfig,
        rules,
        objectSelector: { matchLabels: { hooked: "yes" } },
      };
      const webhooks = [{ ...hook, sideEffects: "None", admissionReviewVersions: ["v1"] }];
      return manifest(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        { name: "hooked" },
        { webhooks },
      );
    };
    const checked = configMap({ name: "checked", namespace: "hooked", labels: { hooked: "yes" } });
    const backend = deployment({ name: "backend", namespace: "hooked" });
    await rig.api.apply(configuration(down));
    await until(() =>
      rig.api.request("POST", "/api/v1/namespaces/hooked/configmaps?dryRun=All", checked).then(
        () => false,
        () => true,
      ),
    );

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
    assert.deepEqual((await set.drift()).restore, ["ConfigMap going/a"]);
    const applying = set.apply([object]);
    await until(() => /terminating, blocked by example.com\/hold/.test(set.said()));
    await rig.api.patch(object, { metadata: { finalizers: null } });
    await applying;
    assert.notEqual((await rig.api.get(object)).metadata.uid, old.metadata.uid);
    assert.deepEqual((await set.drift()).restore, []);
    await set.delete();
    await assertGone([object]);
  });

  it("waits for a kind that something else installs, if depends-on says so", async () => {
    const set = await newSet("later");
    const annotations = { "config.kubernetes.io/depends-on": "/namespaces/later/ConfigMap/installer" };
    const objects = [
      manifest("later.example.com/v1", "Gadget", { name: "g", annotations }),
      ...maps("later", "installer"),
    ];
    const applying = set.apply(objects);
    await until(() => /not served yet/.test(set.said()));
    await rig.api.apply(crd({ group: "later.example.com", kind: "Gadget", scope: "Cluster" }));
    await applying;
    await set.apply(objects);
    assert.deepEqual(await existing(objects), ["g", "installer"]);
    await set.delete();
    await assertGone(objects);
  });

  it("sees a duplicate that only the cluster reveals, even in a kind that is served late", async () => {
    const set = await newSet("twins");
    const annotations = { "config.kubernetes.io/depends-on": "/namespaces/twins/ConfigMap/installer" };
    const twins = ["a", "b"].map((namespace) =>
      manifest("twins.example.com/v1", "Gadget", { name: "g", namespace, annotations }),
    );
    const refused = assert.rejects(
      set.apply([...twins, ...maps("twins", "installer")]),
      /Gadget g is declared twice: .*cluster-scoped/,
    );
    await until(() => /not served yet/.test(set.said()));
    await rig.api.apply(crd({ group: "twins.example.com", kind: "Gadget", scope: "Cluster" }));
    await refused;
    await assertGone(twins);
    await assert.rejects(
      set.apply([...maps("twins", "a"), configMap({ name: "a" })]),
      /ConfigMap twins\/a is declared twice/,
    );
  });

  it("removes a key that leaves a Secret's stringData", async () => {
    const set = await newSet("keys");
    const login = (data) => secret({ name: "login", namespace: "keys", data });
    await set.apply([login({ user: "é", revoked: "x" })]);
    await set.apply([login({ user: "é" })]);
    assert.deepEqual((await rig.api.get(login({}))).data, { user: Buffer.from("é").toString("base64") });
  });
});
