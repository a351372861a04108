import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { kindKey } from "../../provider/objects/object";
import { configMap, crd, deployment, ownedBy, ref, until, useRig } from "../rig";
import { HOLD, once, setUp } from "./client-scene";

const rig = useRig({ node: false });

describe("reading", { concurrency: true }, () => {
  test("discovery finds a kind that only an older version serves, and a dead APIService is a gap", async (t) => {
    const { reader, proxy, kind } = await setUp(rig, t, "discovery");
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
      return found.listFailures.length > 0 && found;
    });
    assert.match(aggregated.listFailures[0].reason, /APIService v1\.dead\.example\.com/);
    assert.ok(proxy.requests.some(({ path, status }) => path === "/api" && status === 304));

    // The older form of discovery shows a CRD's version only once another controller has made an APIService for it.
    await until(async () => {
      const { groups } = await rig.api.request("GET", "/apis");
      return groups.find(({ name }) => name === group)?.versions.length === 2;
    });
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
    assert.ok(legacy.listFailures.some((listFailure) => listFailure.group === "dead.example.com"));
  });

  test("a long list is paged, and starts again when its continue token expires", async (t) => {
    const { reader, proxy, maps, at } = await setUp(rig, t, "paged");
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
    const { reader, writer, proxy, maps, at } = await setUp(rig, t, "foreign");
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
    const { reader, kind, at } = await setUp(rig, t, "retired");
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

  test("a kind behind a dead conversion webhook fails, and names the webhook", async (t) => {
    const { reader, kind, at } = await setUp(rig, t, "conversion");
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
    await assert.rejects(reader.list(things), { failure: "webhook", message: /conversion webhook/ });
  });

  test("an object keeps its owners, managers and finalizers' authors, and loses its bulk", async (t) => {
    const { reader, kind, at } = await setUp(rig, t, "intake");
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
    const { reader, proxy, maps, at } = await setUp(rig, t, "watched");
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
