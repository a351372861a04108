import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { configMap, ref, secret, until, useRig } from "../rig";
import { HOLD, once, setUp } from "./client-scene";

const rig = useRig({ node: false });
const APPLY = { fieldManager: "test", force: false };

describe("writing", { concurrency: true }, () => {
  test("no write touches an object that has changed, or another under its name", async (t) => {
    const { reader, writer, maps, at } = await setUp(rig, t, "preconditions");
    const manifest = configMap({ ...at("one"), finalizers: [HOLD, "example.com/other"], labels: { old: "x" } });
    await rig.api.apply(manifest);
    const stale = await reader.get(maps, at("one"));
    const labels = { old: null, new: "y" };
    assert.equal(await writer.relabel(maps, stale, { labels }, "test"), "accepted");
    assert.equal(await writer.relabel(maps, stale, { labels: { late: "z" } }, "test"), "conflict");
    assert.equal(await writer.removeFinalizer(maps, stale, HOLD), "conflict");
    assert.equal(await writer.delete(maps, stale, { ifUnchanged: true }), "conflict");
    const live = await reader.get(maps, at("one"));
    assert.equal(await writer.delete(maps, { ...live, uid: "another" }, {}), "conflict");
    assert.equal(await writer.removeFinalizer(maps, live, HOLD), "accepted");
    const { metadata } = await rig.api.get(manifest);
    assert.deepEqual(
      [metadata.finalizers, metadata.labels, metadata.deletionTimestamp],
      [["example.com/other"], { new: "y" }, undefined],
    );

    await rig.api.patch(manifest, { metadata: { finalizers: [] } });
    assert.equal(await writer.delete(maps, live, { policy: "Background" }), "accepted");
    assert.equal(await writer.delete(maps, live, {}), "gone");
    assert.equal(await writer.removeFinalizer(maps, live, HOLD), "gone");
    await rig.api.apply(manifest);
    assert.equal(await writer.removeFinalizer(maps, live, HOLD), "conflict");
  });

  test("[main] a DELETE that drops the last finalizer goes through only if the object is unchanged", async (t) => {
    const { reader, writer, kind, at } = await setUp(rig, t, "let-go");
    for (const [key, build] of Object.entries({ ConfigMap: configMap, Secret: secret })) {
      const [served, name] = [await kind(key), key.toLowerCase()];
      const [owner] = await rig.api.apply(build({ ...at(name), finalizers: ["foregroundDeletion"] }));
      const stale = await reader.get(served, at(name));
      await rig.api.patch(owner, { metadata: { labels: { changed: "yes" } } });
      const letGo = { policy: "Background", ifUnchanged: true } as const;
      assert.equal(await writer.delete(served, stale, letGo), "conflict");
      assert.equal(await writer.delete(served, await reader.get(served, at(name)), letGo), "accepted");
      assert.equal(await rig.api.exists(owner), false);
    }
  });

  test("a Foreground DELETE whose answer was lost is not repeated, and one that never arrived is", async (t) => {
    const { reader, writer, proxy, maps, at } = await setUp(rig, t, "lost");
    for (const [fault, deletes] of [
      ["lose-answer", 1],
      ["reset", 2],
    ] as const) {
      await rig.api.apply(configMap({ ...at(fault), finalizers: [HOLD] }));
      proxy.hook = once(({ method }) => (method === "DELETE" ? fault : undefined));
      assert.equal(await writer.delete(maps, await reader.get(maps, at(fault)), { policy: "Foreground" }), "accepted");
      assert.equal(proxy.writes().filter(({ path }) => path.endsWith(fault)).length, deletes);
      assert.ok((await reader.get(maps, at(fault))).deletedAt);
    }
  });

  test("a name stays one path segment, and one that cannot is never sent", async (t) => {
    const { reader, writer, proxy, kind, maps, at } = await setUp(rig, t, "names");
    const roles = await kind("Role.rbac.authorization.k8s.io");
    const odd = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: at("a b?c=d#é:+") };
    const live = await writer.apply(roles, odd, APPLY);
    assert.equal(live.name, odd.metadata.name);
    for (const name of ["", ".", "..", "a/b", "%2e"]) {
      await assert.rejects(writer.delete(maps, { ...live, name }, {}), { failure: "rejected" });
      await assert.rejects(reader.list(maps, { namespace: name }), { failure: "rejected" });
    }
    assert.equal(proxy.writes().length, 1);
    assert.equal(await writer.delete(roles, live, {}), "accepted");
    assert.equal(await rig.api.exists(odd), false);
  });

  test("an apply keeps every character, and names the owner of a conflicting field", async (t) => {
    const { writer, maps, at } = await setUp(rig, t, "applied");
    const data = { text: "a\u007f\u0085\u2028 \u{1F600}\ufeff\u0001/\n" };
    await writer.apply(maps, configMap({ ...at("one"), data }), APPLY);
    assert.deepEqual((await rig.api.get(configMap(at("one")))).data, data);
    const rival = writer.apply(maps, configMap({ ...at("one"), data: { text: "b" } }), {
      ...APPLY,
      fieldManager: "rival",
    });
    await assert.rejects(rival, { failure: "conflict", message: /conflict with "test"/ });
  });

  test("a denial is not retried, and is told from a webhook that is down", async (t) => {
    const { reader, writer, proxy, maps, at } = await setUp(rig, t, "admission");
    const webhook = await rig.webhook(() => ({ allowed: false, status: { code: 404, message: "not\non a Friday" } }));
    const [manifest] = await rig.api.apply(configMap(at("one")), {
      ...ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "admission"),
      webhooks: [
        {
          name: "guard.example.com",
          clientConfig: webhook.clientConfig,
          rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["DELETE"] }],
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "admission" } },
          sideEffects: "None",
          admissionReviewVersions: ["v1"],
        },
      ],
    });
    const rehearsal = `/api/v1/namespaces/admission/configmaps/${manifest.metadata.name}?dryRun=All`;
    await until(() =>
      rig.api.request("DELETE", rehearsal).then(
        () => false,
        () => true,
      ),
    );
    const live = await reader.get(maps, at("one"));
    await assert.rejects(writer.delete(maps, live, {}), {
      failure: "denied",
      message: /guard.example.com.*not on a Friday/,
    });
    assert.equal(proxy.writes().length, 1);
    webhook.stop();
    await assert.rejects(writer.delete(maps, live, {}), { failure: "webhook", message: /guard.example.com/ });
  });

  test("a Secret's data is never asked for, kept or quoted", async (t) => {
    const { reader, writer, proxy, kind, at } = await setUp(rig, t, "secrets");
    const secrets = await kind("Secret");
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": '{"stringData":{"key":"hunter2"}}' };
    const manifest = secret({ ...at("one"), data: { key: "hunter2" }, annotations, finalizers: [HOLD] });
    const seen: unknown[] = [await writer.apply(secrets, manifest, APPLY)];
    for (const fields of [
      { stringData: { key: ["hunter2"] } },
      { data: { key: "hunter2!" } },
      { type: "kubernetes.io/dockerconfigjson", stringData: { ".dockerconfigjson": "hunter2" } },
    ]) {
      const broken = writer.apply(secrets, { ...secret(at("broken")), ...fields }, APPLY);
      await assert.rejects(broken, (error) => seen.push(error) > 0);
    }
    const live = await reader.get(secrets, at("one"), { full: true });
    seen.push(live, await reader.list(secrets, { namespace: "secrets", full: true }));
    assert.equal(await writer.delete(secrets, live, {}), "accepted");
    assert.equal(await writer.removeFinalizer(secrets, await reader.get(secrets, at("one")), HOLD), "accepted");
    assert.doesNotMatch(inspect(seen, { depth: null }), /hunter2|aHVudGVy/);
    // The error names the field, but not the key in it, which may be the secret.
    assert.match(inspect(seen), /for data\[key\] \(FieldValueInvalid\)/);
    for (const { accept } of proxy.requests.filter(({ path }) => path.includes("/secrets/secrets"))) {
      assert.match(accept, /^application\/json;as=PartialObjectMetadata[^,]*$/);
    }
  });

  test("no write is sent, or sent again, once mayWrite says no", async (t) => {
    let isAllowed = true;
    const { writer, proxy, maps, at } = await setUp(rig, t, "stopped", { mayWrite: () => isAllowed });
    proxy.hook = ({ method }) => {
      isAllowed = false;
      return method === "PATCH" ? { status: 503 } : undefined;
    };
    await assert.rejects(writer.apply(maps, configMap(at("one")), APPLY), { failure: "aborted" });
    assert.equal(proxy.writes().length, 1);
  });

  test("32 requests run at a time, and the signal ends them and those that queue", async (t) => {
    const stop = new AbortController();
    const { reader, proxy, maps, at } = await setUp(rig, t, "aborted", { signal: stop.signal });
    proxy.requests.length = 0;
    proxy.hook = () => "hang";
    const reads = Array.from({ length: 100 }, (_, n) =>
      assert.rejects(reader.get(maps, at(`m${n}`)), { failure: "aborted" }),
    );
    await until(() => proxy.requests.length >= 32);
    stop.abort();
    await Promise.all(reads);
    assert.equal(proxy.requests.length, 32);
  });
});
