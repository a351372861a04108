import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { claim, configMap, job, secret, statefulSet, until, useRig } from "../rig";
import { KEEP, maps, useSets, web } from "./set-driver";

const rig = useRig();
const { newSet, assertGone } = useSets(rig);

const REPLACE = { "pulumi-kubernetes-teardown/replace-if-immutable": "true" };
const by = (fieldManager) => rig.api.as({ fieldManager });
const uidOf = async (object) => (await rig.api.get(object))?.metadata.uid;
const imageOf = async (object) => (await rig.api.get(object)).spec.template.spec.containers[0].image;
const setImage = (object, value, manager = "kubectl-set") =>
  by(manager).patch(object, [{ op: "replace", path: "/spec/template/spec/containers/0/image", value }]);
const autoscale = (object) => by("autoscaler").patch(object, { spec: { replicas: 1 } }, "scale");
const written = (proxy) => proxy.writes().flatMap(({ path }) => (path.includes("/set-") ? [] : path.split("/").at(-1)));

describe("updating a set", { concurrency: true }, () => {
  it("applies only what changed or drifted, and everything after an interrupted update", async () => {
    const proxy = await rig.proxy();
    const set = await newSet("few", { access: proxy });
    const [same, edited, removed, gone, changed] = maps("few", "same", "edited", "removed", "gone", "changed");
    const login = secret({ name: "login", namespace: "few", data: { password: "hunter2" } });
    const others = [same, edited, removed, gone, login];
    await set.apply([...others, changed]);
    await by("kubectl-label").patch(same, { metadata: { labels: { not: "declared" } } });
    await by("kubectl-edit").patch(edited, { data: { key: "theirs" } });
    await by("kubectl-edit").patch(login, { stringData: { password: "theirs" } });
    await by("kubectl-edit").patch(removed, { data: { key: null } });
    await rig.api.delete(gone);
    assert.deepEqual((await set.drift()).restore, [
      "ConfigMap few/edited: data.key was changed by kubectl-edit",
      "ConfigMap few/gone",
      "ConfigMap few/removed: data.key was removed",
      "Secret few/login: data.password was changed by kubectl-edit",
    ]);

    proxy.requests.length = 0;
    const next = [...others, { ...changed, data: { key: "new" } }];
    await set.update(next);
    assert.deepEqual([...new Set(written(proxy))].sort(), ["changed", "edited", "gone", "login", "removed"]);
    assert.match(set.said(), /Restoring:[^]*few\/edited: data\.key was changed by kubectl-edit/);
    for (const object of [edited, removed, gone]) assert.deepEqual((await rig.api.get(object)).data, { key: "ours" });
    assert.deepEqual(await set.drift(), { restore: [], conflicts: [] });

    proxy.requests.length = 0;
    await set.update(next, { interrupted: true });
    assert.equal(written(proxy).length, next.length);
  });

  it("leaves a controller its field, until the manifest changes, and then offers both ways out", async () => {
    const set = await newSet("scaled");
    const app = web("scaled", "web:1");
    const replicas = async () => (await rig.api.get(app)).spec.replicas;
    await set.apply([app]);
    await autoscale(app);
    await setImage(app, "web:hotfix");
    const { restore, conflicts } = await set.drift();
    assert.match(restore.join(), /containers\[name="main"\]\.image was changed by kubectl-set$/);
    assert.match(conflicts.join(), /spec\.replicas was changed by autoscaler.*ignoreFields: \["spec\.replicas"\]/);
    assert.deepEqual(await set.drift({ ignoreFields: ["spec.replicas", "spec.template.spec.containers[*]"] }), {
      restore: [],
      conflicts: [],
    });

    await set.update([app], { adopt: true });
    assert.deepEqual([await imageOf(app), await replicas()], ["web:1", 1]);
    await assert.rejects(set.update([web("scaled", "web:2")]), /spec\.replicas was changed by autoscaler/);
    await set.update([web("scaled", "web:2")], { ignoreFields: ["spec.replicas"], adopt: true });
    assert.deepEqual([await imageOf(app), await replicas()], ["web:2", 1]);
    await set.update([web("scaled", "web:2", { annotations: { "pulumi.com/patchForce": "true" } })]);
    assert.equal(await replicas(), 0);
  });

  it("changes a field that an earlier tool wrote too, without adopt", async () => {
    const set = await newSet("adopted");
    await by("earlier-tool").apply(web("adopted", "web:1"));
    await set.apply([web("adopted", "web:1")], { adopt: true });
    await set.update([web("adopted", "web:2")]);
    assert.equal(await imageOf(web("adopted", "")), "web:2");
  });

  it("removes a field that leaves the manifest of an adopted object, and keeps what it never declared", async () => {
    const set = await newSet("shared");
    const version = (env, ...sidecars) =>
      web("shared", "", { podSpec: { containers: [{ name: "main", image: "web:1", env }, ...sidecars] } });
    const first = version([{ name: "DEBUG", value: "1" }], { name: "sidecar", image: "sidecar:1" });
    const labelled = { ...first, metadata: { ...first.metadata, labels: { undeclared: "yes" } } };
    await by("kubectl-client-side-apply").create(labelled);
    await by("pulumi-kubernetes-0a1b2c3d").apply(first);
    await set.apply([first], { adopt: true });
    await set.update([version(undefined)]);
    const { metadata, spec } = await rig.api.get(first);
    assert.deepEqual(
      spec.template.spec.containers.map(({ name, env }) => [name, env]),
      [["main", undefined]],
    );
    assert.equal(metadata.labels.undeclared, "yes");
  });

  it("runs a Job that has gone again only if it changes, or a refresh misses one that cannot expire", async () => {
    const set = await newSet("jobs");
    const [kept, expiring] = ["kept", "expiring"].map((name) =>
      job({ name, namespace: "jobs", behaviour: "complete" }),
    );
    expiring.spec.ttlSecondsAfterFinished = 0;
    await set.apply([kept, expiring]);
    await rig.api.delete(kept, { propagationPolicy: "Background" });
    await rig.api.gone(kept, expiring);
    const { resources } = await set.update([kept, expiring, ...maps("jobs", "a")], { interrupted: true });
    assert.deepEqual(
      resources.map(({ name }) => name),
      ["a", "expiring", "kept"],
    );
    await assertGone([kept, expiring]);

    const { restore: drift } = await set.drift();
    assert.deepEqual(drift, ["Job jobs/kept"]);
    await set.update([kept, { ...expiring, spec: { ...expiring.spec, ttlSecondsAfterFinished: 600 } }], { drift });
    assert.ok((await uidOf(kept)) && (await uidOf(expiring)));
  });

  it("names no secret that serves as a key, in a rejection or a conflict", async () => {
    const set = await newSet("keys");
    const withKey = (key, value = "a") => [configMap({ name: "a", namespace: "keys", data: { [key]: value } })];
    const options = { secretFields: { "ConfigMap/keys/a": [["data"]] } };
    const failsQuietly = (manifests, pattern) =>
      assert.rejects(set.apply(manifests, options), ({ message }) => pattern.test(message) && !/hunter/.test(message));
    await failsQuietly(withKey("hunter]2!\n"), /data\[key\]/);
    await set.apply(withKey("hunter"), options);
    await rig.api.patch(withKey("hunter")[0], { data: { hunter: "theirs" } });
    await failsQuietly(withKey("hunter", "b"), /data\[secret\] was changed by/);
  });

  it("replaces an immutable object only if asked, if the new one is valid, and if it may be deleted", async () => {
    const set = await newSet("fixed");
    const version = (image, annotations = {}) =>
      job({
        name: "migrate",
        namespace: "fixed",
        behaviour: "complete",
        annotations,
        podSpec: { containers: [{ name: "main", image }] },
      });
    await set.apply([version("m:1")]);
    const uid = await uidOf(version(""));
    await assert.rejects(set.update([version("m:2")]), ({ message }) => {
      assert.match(message, /Job fixed\/migrate: spec\.template is immutable.*replace-if-immutable: "true"/);
      return message.length < 300;
    });
    await assert.rejects(set.update([version("", REPLACE)]), /image: Required value/);
    await assert.rejects(set.update([version("m:2", REPLACE)], { action: "orphan" }), /cannot replace/);
    assert.deepEqual(
      (await set.preview([version("m:2", REPLACE)])).replacements.map(({ name }) => name),
      ["migrate"],
    );
    assert.equal(await uidOf(version("")), uid);

    await set.update([version("m:2", { ...REPLACE, ...KEEP })]);
    assert.equal(await imageOf(version("")), "m:2");
    assert.equal((await rig.api.list("v1", "Pod", { namespace: "fixed" })).length, 1);
    await assert.rejects(set.update([version("m:3", { ...REPLACE, ...KEEP })]), /refused/);
    await set.delete({ policy: { keepMarkers: "ignore" }, keepMarkers: "ignore" });
    await assertGone([version("")]);
  });

  it("never replaces a claim, nor a StatefulSet that would take its claims with it", async () => {
    const set = await newSet("data");
    const here = { name: "db", namespace: "data", annotations: REPLACE };
    const objects = (a, b) => [
      claim({ ...here, storageClass: a }),
      statefulSet({ ...here, storageClass: b, whenDeleted: "Delete" }),
    ];
    await set.apply(objects("one", "one"), { skipAwait: true });
    const all = [...objects("one", "one"), claim({ name: "data-db-0", namespace: "data", storageClass: "one" })];
    await until(async () => (await rig.api.get(all[2]))?.metadata.ownerReferences);
    const uids = await Promise.all(all.map(uidOf));
    await assert.rejects(set.update(objects("two", "one")), /PersistentVolumeClaim is never replaced/);
    await assert.rejects(set.update(objects("one", "two")), /refused.*data-db-0/);
    assert.deepEqual(await Promise.all(all.map(uidOf)), uids);
  });

  it("retries a write that loses the race for a ResourceQuota", async () => {
    const losses = new Map();
    const message = 'Operation cannot be fulfilled on resourcequotas "q": the object has been modified';
    const hook = ({ method, path }) => {
      if (method !== "PATCH" || losses.set(path, (losses.get(path) ?? 0) + 1).get(path) > 2) return undefined;
      return { status: 409, body: { kind: "Status", reason: "Conflict", code: 409, message } };
    };
    const set = await newSet("quota", { access: await rig.proxy({ hook }) });
    await set.apply(maps("quota", "a"));
    assert.ok(await uidOf(maps("quota", "a")[0]));
  });
});
