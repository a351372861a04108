import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { configMap, crd, deployment, job, manifest, secret, service, until, useRig } from "../rig";
import { maps, useSets } from "./set-driver";

const rig = useRig();
const { newSet } = useSets(rig);

describe("waiting for a set to be ready", { concurrency: true }, () => {
  it("reports progress and the blocker as conditions, unless skipAwait", async () => {
    const set = await newSet("slow");
    const app = deployment({ name: "web", namespace: "slow" });
    rig.crashLoop({ name: "web", namespace: "slow" });
    await set.apply([app], { skipAwait: true });
    await until(async () => (await rig.api.get(app)).status.replicas === 1);
    // On a slow machine the time may run out before the first report of progress.
    await until(async () => {
      await assert.rejects(
        set.apply([app], { timeoutSeconds: 2 }),
        /Not ready after 2s:\n {2}Deployment slow\/web: Replicas: 0\/1/,
      );
      return (await set.conditions())[0].reason !== "Initialization";
    });
    const [reconciling, stalled] = await set.conditions();
    assert.deepEqual([reconciling.status, reconciling.reason, stalled.type], ["True", "Deployment", "Stalled"]);
    assert.match(reconciling.message, /Replicas: 0\/1/);

    const applying = set.apply([app]);
    rig.crashLoop({ name: "web", namespace: "slow" }, false);
    await applying;
    assert.equal((await rig.api.get(app)).status.availableReplicas, 1);
    assert.deepEqual(
      (await set.conditions()).map(({ type, status }) => [type, status]),
      [["Reconciling", "False"]],
    );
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

  it("fails on a Job that fails, though it would expire at once, and lets it expire afterwards", async () => {
    const set = await newSet("expiring");
    const failing = job({ name: "migrate", namespace: "expiring", behaviour: "fail" });
    Object.assign(failing.spec, { ttlSecondsAfterFinished: 0, backoffLimit: 0 });
    await assert.rejects(set.apply([failing]), /Job expiring\/migrate: .*backoff limit/);
    await rig.api.gone(failing);
  });

  it("gives a pod's reason at the object's own timeout, and does not wait for it in an unrelated update", async () => {
    const set = await newSet("nowhere");
    const annotations = { "pulumi.com/timeoutSeconds": "2" };
    const app = deployment({
      name: "web",
      namespace: "nowhere",
      annotations,
      podSpec: { nodeSelector: { no: "node" } },
    });
    await set.apply([app], { skipAwait: true });
    await until(async () => {
      const [pod] = await rig.api.list("v1", "Pod", { namespace: "nowhere" });
      return pod?.status.conditions && (await rig.api.get(app)).status.replicas === 1;
    });
    await assert.rejects(
      set.apply([app], { timeoutSeconds: undefined }),
      /Not ready after 2s:\s+Deployment nowhere\/web: Replicas: 0\/1\. Pod nowhere\/web-\S+: Unschedulable: 0\/\d+ nodes/,
    );
    await assert.rejects(set.apply([app], { timeoutSeconds: 1 }), /Not ready after 1s/);
    await set.apply([app], { skipAwait: true });
    await set.update([app, ...maps("nowhere", "a")]);
    const waiter = configMap({
      name: "b",
      annotations: { "config.kubernetes.io/depends-on": "apps/namespaces/nowhere/Deployment/web" },
    });
    await assert.rejects(set.update([app, waiter], { timeoutSeconds: 1 }), /Not ready after 1s/);
  });

  it("waits as waitFor says, and keeps a status that repeats a secret apart", async () => {
    const set = await newSet("awaited");
    const annotations = { "pulumi.com/waitFor": "jsonpath={.status.phase}=Up" };
    const gadgets = ["open", "telling"].map((name) =>
      manifest("awaited.example.com/v1", "Gadget", { name, namespace: "awaited", annotations }),
    );
    const login = secret({ name: "login", data: { password: "hunter2" } });
    const applying = set.apply([
      crd({ group: "awaited.example.com", kind: "Gadget" }),
      ...gadgets,
      login,
      service({ name: "plain" }),
    ]);
    await until(() => /no such field yet/.test(set.said()));
    await rig.api.patch(gadgets[0], { status: { phase: "Up" } }, "status");
    await rig.api.patch(gadgets[1], { status: { phase: "denied hunter2" } }, "status");
    await until(() => /it is denied \[secret\]/.test(set.said()));
    const status = { phase: "Up", url: "db://root:hunter2@db" };
    await rig.api.patch(gadgets[1], { status }, "status");
    const { resources, secretStatuses } = await applying;
    assert.deepEqual(
      resources.flatMap(({ name, status }) => (status ? [[name, status]] : [])),
      [["open", { phase: "Up" }]],
    );
    assert.deepEqual(Object.values(secretStatuses), [status]);
    assert.doesNotMatch(set.said() + JSON.stringify(resources), /hunter2/);
  });
});
