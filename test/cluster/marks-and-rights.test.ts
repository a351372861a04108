// What an annotation or an RBAC rule may and may not make the engine do, with objects as the API server records them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../rig";
import { crd, manifest, namespace, rule, until, useRig } from "../rig";
import { assertAlive, assertResult, hasWaited, named, refsOf, runEngine } from "./engine";

const rig = useRig();

/** Ignoring the cause, or waiting on it, would show as a write or as another result. */
async function assertRefused(code, target, options = {}) {
  const run = await runEngine(rig, target, { skipsPatience: true, ...options });
  assertResult(run, "refused", code);
  assert.equal(run.written, 0);
}

async function home(name) {
  await rig.api.apply(namespace(name));
  return { namespace: name };
}

describe("an annotation", { concurrency: true }, () => {
  test("that keeps a token Secret protects its ServiceAccount", async () => {
    const here = await home("token");
    const annotations = { "kubernetes.io/service-account.name": "robot", "helm.sh/resource-policy": "keep" };
    const [account] = await rig.api.apply(kit.serviceAccount({ name: "robot", ...here }));
    const type = "kubernetes.io/service-account-token";
    const token = await rig.api.create(manifest("v1", "Secret", { name: "token", ...here, annotations }, { type }));
    await assertRefused("kept", named(account));
    await assertAlive(rig, account, token);
  });

  test("of Argo CD's that asks for confirmation is a keep marker", async () => {
    const here = await home("confirm");
    const [owner] = await rig.api.apply(kit.configMap({ name: "owner", ...here }));
    const annotations = { "argocd.argoproj.io/sync-options": "Prune=true,Delete=confirm" };
    const [child] = await rig.api.apply(
      kit.configMap({ name: "child", ...here, annotations, ownerReferences: [kit.ownedBy(owner)] }),
    );
    await assertRefused("kept", named(owner));
    await assertAlive(rig, owner, child);
  });

  test("that turns on a load balancer's deletion protection is refused before the DELETE", async () => {
    const here = await home("protected");
    const annotations = { "lb.acme.io/attributes": "idle=60,deletion_protection.enabled=true" };
    const [site] = await rig.api.apply(
      kit.ingress({ name: "site", ...here, annotations, finalizers: ["lb.acme.io/resources"] }),
    );
    await assertRefused("protected", named(site));
    await assertAlive(rig, site);
  });

  test("that gives a NodePort Service a load balancer makes it a guard's concern", async () => {
    const here = await home("ports");
    const spec = { type: "NodePort" };
    const annotations = { "service.beta.kubernetes.io/cloud-load-balancer-type": "external" };
    const [balanced, plain] = await rig.api.apply(
      kit.service({ name: "balanced", ...here, spec, annotations, finalizers: ["cloud.io/x"] }),
      kit.service({ name: "plain", ...here, spec }),
    );
    const policy = { dependents: "delete", namespaces: ["ports"], outOfScope: "ignore" } as const;
    const running = runEngine(rig, { served: { classes: "all" } }, policy);
    await until(async () => (await rig.api.get(balanced)).metadata.deletionTimestamp);
    await rig.api.patch(balanced, { metadata: { finalizers: null } });
    assertResult(await running, "done");
    await assertAlive(rig, plain);
  });
});

describe("an RBAC rule", { concurrency: true }, () => {
  const workloadWith = (name, rules) =>
    rig.api.apply(kit.accountWithRights(name, name, rules), kit.deployment({ name, namespace: name, account: name }));

  test("on a kind's status does not alone let a namespace take that kind's objects elsewhere", async () => {
    const group = "monitoring.example.com";
    const there = await home("watched");
    await rig.api.apply(namespace("viewer"), crd({ group, kind: "Monitor" }));
    await workloadWith("viewer", [rule(group, ["monitors", "monitors/status"], kit.WRITE)]);
    const [monitor] = await rig.api.apply(manifest(`${group}/v1`, "Monitor", { name: "web", ...there }));
    const target = { objects: refsOf(namespace("viewer")), drainNamespaces: true };
    assertResult(await runEngine(rig, target, { dependents: "delete" }), "done");
    await assertAlive(rig, monitor);
  });

  test("on every resource of a group keeps the operator while an object holds its finalizer", async () => {
    const group = "starred.example.com";
    const there = await home("held");
    await rig.api.apply(namespace("starred"), crd({ group, kind: "Widget" }));
    const install = await workloadWith("starred", [rule(group, "*", "*")]);
    const [widget] = await rig.api.apply(
      manifest(`${group}/v1`, "Widget", { name: "w", ...there, finalizers: [`${group}/cleanup`] }),
    );
    await assertRefused("in-use", named(install));
    await assertAlive(rig, install, widget);
  });
});

test("the pod of a claim that a controller only marks stays, although someone else deletes that claim", async () => {
  const here = await home("marking");
  const rights = kit.accountWithRights("gizmo", "marking", [rule("", "persistentvolumeclaims", kit.WRITE)]);
  const gizmo = kit.deployment({ name: "gizmo", ...here, account: "gizmo" });
  const data = kit.claim({ name: "data", ...here, storageClass: "none" });
  const reader = kit.pod({ name: "reader", ...here, volumes: [kit.claimVolume("data")] });
  await rig.api.apply(rights, gizmo, data, reader);
  await rig.api
    .as({ fieldManager: "gizmo" })
    .patch(data, [{ op: "add", path: "/metadata/finalizers/-", value: "acme.io/cleanup" }]);

  // The claim is deleted between the read that refuses over it and the next one.
  const proxy = await rig.proxy();
  const onEvent = (event) => {
    if (event.type === "planned") proxy.hook = () => rig.api.delete(data);
  };
  const guard = { install: refsOf(rights, gizmo) };
  const run = await runEngine(proxy, guard, { dependents: "delete", onEvent, timeoutWhen: hasWaited });
  assert.match(JSON.stringify(run.plan.refusals), /only marks/);
  assertResult(run, "timeout");
  assert.equal(run.written, 0);
  await assertAlive(rig, reader);
});
