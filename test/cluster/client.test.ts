import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { kindKey } from "../../provider/objects/object";
import { openCluster } from "../../provider/teardown/connection";
import { configMap, crd, deployment, namespace, ownedBy, ref, secret, until, useRig, type Hook } from "../rig";

const rig = useRig({ node: false });
const HOLD = "example.com/hold";
const APPLY = { fieldManager: "test", force: false };

/** A connection through a fault proxy, and a namespace of the test's own. */
async function setUp(t, name: string, options = {}) {
  await rig.api.apply(namespace(name));
  const proxy = await rig.proxy();
  const { reader, writer, close } = await openCluster({ kubeconfig: proxy.kubeconfig, namespace: name }, options);
  t.after(close);
  const kind = (key: string) => until(async () => (await reader.discover()).kinds.find((k) => kindKey(k) === key));
  return {
    proxy,
    reader,
    writer,
    kind,
    maps: await kind("ConfigMap"),
    at: (n: string) => ({ name: n, namespace: name }),
  };
}

const once = (hook: Hook): Hook => {
  let fault;
  return (request) => (fault ? undefined : (fault = hook(request)));
};

describe("reading", { concurrency: true }, () => {
  test("discovery finds a kind that only an older version serves, and a dead APIService is a gap", async (t) => {
    const { reader, proxy, kind } = await setUp(t, "discovery");
    const group = "versions.example.com";
    await rig.api.apply(crd({ group, kind: "New", version: "v2" }), crd({ group, kind: "Old", version: "v1alpha1" }), {
      ...ref("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.com"),
      spec: {
        group: "dead.example.com",
        version: "v1",
        service: { namespace: "discovery", name: "absent" },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    });
    await kind(`New.${group}`);
    assert.equal((await kind(`Old.${group}`)).version, "v1alpha1");
    const aggregated = await until(async () => {
      const found = await reader.discover();
      return found.gaps.length > 0 && found;
    });
    assert.match(aggregated.gaps[0].reason, /APIService v1\.dead\.example\.com/);
    assert.ok(proxy.requests.some(({ path, status }) => path === "/api" && status === 304));

    proxy.hook = ({ headers }) => {
      headers.accept = "application/json";
      delete headers["if-none-match"];
    };
    const legacy = await reader.discover();
    const lasting = ({ kinds }) =>
      kinds
        .filter((k) => k.group === group || !k.group.endsWith("example.com"))
        .sort((a, b) => kindKey(a).localeCompare(kindKey(b)));
    assert.deepEqual(lasting(legacy), lasting(aggregated));
    assert.ok(legacy.gaps.some((gap) => gap.group === "dead.example.com"));
  });

  test("a long list is paged, and starts again when its continue token expires", async (t) => {
    const { reader, proxy, maps, at } = await setUp(t, "paged");
    const labels = { "example.com/many": "yes" };
    for (let batch = 0; batch < 520; batch += 40) {
      await Promise.all(
        Array.from({ length: 40 }, (_, n) => rig.api.create(configMap({ ...at(`m${batch + n}`), labels }))),
      );
    }
    proxy.hook = once(({ query }) => (query.continue ? { status: 410 } : undefined));
    const { objects } = await reader.list(maps, { namespace: "paged", labelSelector: "example.com/many in (yes, no)" });
    assert.equal(objects.length, 520);
    assert.equal(new Set(objects.map(({ uid }) => uid)).size, 520);
    assert.deepEqual(
      proxy.requests.filter(({ query }) => query.limit).map(({ status }) => status),
      [200, 410, 200, 200],
    );
  });

  test("an answer that is not the API server's is neither an empty list nor a missing object", async (t) => {
    const { reader, writer, proxy, maps, at } = await setUp(t, "foreign");
    await rig.api.apply(configMap(at("here")));
    const live = await reader.get(maps, at("here"));
    const answers = {
      page: { status: 200, body: "<html>Sign in</html>" },
      cut: { status: 200, body: '{"kind":"ConfigMapList","metadata":{},"items":[' },
      other: { status: 200, body: { ok: true } },
      lost: { status: 404, body: "<html>Not Found</html>" },
    };
    proxy.hook = ({ path }) => answers[/namespaces\/(\w+)/.exec(path)?.[1]];
    const attempts = Object.keys(answers).flatMap((namespace) => [
      reader.list(maps, { namespace }),
      reader.get(maps, { namespace, name: "here" }),
      writer.delete(maps, { ...live, namespace }, {}),
    ]);
    await Promise.all(attempts.map((attempt) => assert.rejects(attempt, { failure: "failed" })));
  });

  test("an object is gone with its CRD, but not with only one of its versions", async (t) => {
    const { reader, kind, at } = await setUp(t, "retired");
    const definition = crd({ group: "retired.example.com", kind: "Thing" });
    await rig.api.apply(definition, { apiVersion: "retired.example.com/v1", kind: "Thing", metadata: at("one") });
    const things = await kind("Thing.retired.example.com");
    await assert.rejects(reader.get({ ...things, version: "v0" }, at("one")), { failure: "missing" });
    await rig.api.delete(definition);
    await until(async () => !(await reader.discover()).kinds.some(({ group }) => group === things.group));
    assert.equal(await reader.get(things, at("one")), undefined);
    await until(() =>
      reader.list(things).then(
        () => false,
        (error) => error.failure === "missing",
      ),
    );
  });

  test("a kind behind a dead conversion webhook fails within seconds, and names the webhook", async (t) => {
    const { reader, kind, at } = await setUp(t, "conversion");
    const webhook = await rig.webhook(() => ({}));
    webhook.stop();
    const definition = crd({ group: "conversion.example.com", kind: "Thing" });
    await rig.api.apply(definition, { apiVersion: "conversion.example.com/v1", kind: "Thing", metadata: at("one") });
    definition.spec.versions.push({ ...definition.spec.versions[0], name: "v2", storage: false });
    const conversion = { clientConfig: webhook.clientConfig, conversionReviewVersions: ["v1"] };
    await rig.api.apply({
      ...definition,
      spec: { ...definition.spec, conversion: { strategy: "Webhook", webhook: conversion } },
    });
    const things = await until(async () => {
      const found = await kind("Thing.conversion.example.com");
      return found.version === "v2" && found;
    });
    const started = Date.now();
    await assert.rejects(reader.list(things), { failure: "webhook", message: /conversion webhook/ });
    assert.ok(Date.now() - started < 20_000);
  });

  test("an object keeps its owners, managers and finalizers' authors, and loses its bulk", async (t) => {
    const { reader, kind, at } = await setUp(t, "intake");
    const [owner] = await rig.api.apply(configMap(at("owner")));
    const [app] = await rig.api.apply(deployment({ ...at("app"), replicas: 0, ownerReferences: [ownedBy(owner)] }));
    await rig.api.as({ fieldManager: "holder" }).patch(app, { metadata: { finalizers: [HOLD] } });
    await rig.api.as({ fieldManager: "reporter" }).patch(app, { status: { collisionCount: 1 } }, "status");
    const deployments = await kind("Deployment.apps");
    const live = await reader.get(deployments, at("app"), { full: true });
    assert.deepEqual(live.owners, [
      { group: "", kind: "ConfigMap", name: "owner", uid: owner.metadata.uid, controller: false },
    ]);
    assert.deepEqual([...live.managers].sort(), ["holder", "rig"]);
    assert.deepEqual(live.finalizerManagers, { [HOLD]: "holder" });
    assert.deepEqual(live.body["spec"].template.spec.containers, [
      { name: "main", image: "registry.example.com/app:1.0" },
    ]);
    assert.equal((await reader.get(deployments, at("app"))).body, undefined);
    assert.ok(reader.now() <= Date.now() && reader.now() >= live.createdAt);
  });

  test("a watch reports changes, and ends on an expired version or a missing right", async (t) => {
    const { reader, proxy, maps, at } = await setUp(t, "watched");
    const { resourceVersion } = await reader.list(maps, { namespace: "watched" });
    const [stop, seen] = [new AbortController(), []];
    const options = { namespace: "watched", resourceVersion, signal: stop.signal, onChange: (o) => seen.push(o.name) };
    const watching = reader.watch(maps, options);
    await rig.api.apply(configMap(at("new")));
    await until(() => seen.includes("new"));
    proxy.hook = () => ({
      status: 200,
      body: '{"type":"ERROR","object":{"kind":"Status","metadata":{},"code":410}}\n',
    });
    assert.equal(await reader.watch(maps, options), "ended");
    proxy.hook = () => ({ status: 403 });
    assert.equal(await reader.watch(maps, options), "denied");
    stop.abort();
    assert.equal(await watching, "ended");
  });
});

describe("writing", { concurrency: true }, () => {
  test("no write touches an object that has changed, or another under its name", async (t) => {
    const { reader, writer, maps, at } = await setUp(t, "preconditions");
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

  test("a Foreground DELETE whose answer was lost is not repeated, and one that never arrived is", async (t) => {
    const { reader, writer, proxy, maps, at } = await setUp(t, "lost");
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
    const { reader, writer, proxy, kind, maps, at } = await setUp(t, "names");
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
    const { writer, maps, at } = await setUp(t, "applied");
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
    const { reader, writer, proxy, maps, at } = await setUp(t, "admission");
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
    const { reader, writer, proxy, kind, at } = await setUp(t, "secrets");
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
    assert.match(inspect(seen), /data\[\.dockerconfigjson\]/);
    for (const { accept } of proxy.requests.filter(({ path }) => path.includes("/secrets/secrets"))) {
      assert.match(accept, /^application\/json;as=PartialObjectMetadata[^,]*$/);
    }
  });

  test("no write is sent, or sent again, once mayWrite says no", async (t) => {
    let isAllowed = true;
    const { writer, proxy, maps, at } = await setUp(t, "stopped", { mayWrite: () => isAllowed });
    proxy.hook = ({ method }) => {
      isAllowed = false;
      return method === "PATCH" ? { status: 503 } : undefined;
    };
    await assert.rejects(writer.apply(maps, configMap(at("one")), APPLY), { failure: "aborted" });
    assert.equal(proxy.writes().length, 1);
  });

  test("32 requests run at a time, and the signal ends them and those that queue", async (t) => {
    const stop = new AbortController();
    const { reader, proxy, maps, at } = await setUp(t, "aborted", { signal: stop.signal });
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
