// Several workloads have rights on a kind, or a finalizer is on an object that its controller does not serve.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../rig";
import { accountWithRights, deployment, manifest, namespace, rule, until, useRig, WRITE } from "../rig";
import { assertGone, assertResult, named, refsOf, runEngine, writesOf } from "./engine";
import { whyScenario } from "./why-scenario";

const rig = useRig();
const { why, served, podsGone } = whyScenario(rig);
const DELETE = { dependents: "delete" } as const;

describe("a plan", { concurrency: true }, () => {
  test("keeps a controller whose objects a dashboard may write too", async () => {
    const { operator, part, widget } = await served("rivalled");
    const [name, home] = ["dashboard", "rivalled"];
    await rig.api.apply(
      accountWithRights(name, home, part("ClusterRole").rules),
      deployment({ name, namespace: home, account: name }),
    );
    await until(async () => (await rig.api.list("v1", "Pod", { namespace: home }))[0]?.status.phase === "Running");
    const run = await runEngine(rig, named(part("Deployment")), { skipsPatience: true });
    assertResult(run, "refused", "in-use");
    assert.match(run.message, new RegExp(`Widget rivalled/${widget.metadata.name} .*${operator.finalizer}`));
    assert.equal(run.written, 0);
  });

  test("is refused before the first write over a finalizer that nothing going explains", async () => {
    const labels = { exposed: "true" };
    const { operator } = await served("marking", { alsoFinalizes: [{ apiVersion: "v1", kind: "Service", labels }] });
    const [marked] = await rig.api.apply(kit.service({ name: "admin", namespace: "marking", labels }));
    await until(async () => (await rig.api.get(marked)).metadata.finalizers);
    const run = await runEngine(rig, { install: refsOf(operator.manifests) }, { ...DELETE, skipsPatience: true });
    assertResult(run, "refused");
    assert.match(run.message, /Service marking\/admin/);
    assert.equal(run.written, 0);
  });

  test("takes a load balancer class with the controller's own name for proof", async () => {
    const labels = { balanced: "true" };
    const { operator } = await served("tailnet", {
      ...{ group: "tailnet.com", rules: [rule("", "services/status", WRITE)] },
      alsoFinalizes: [{ apiVersion: "v1", kind: "Service", labels }],
    });
    const [web] = await rig.api.apply(
      kit.loadBalancerService({ name: "web", namespace: "tailnet", labels, className: "tailnet" }),
    );
    await until(() => operator.entries().length === 2);
    assertResult(await runEngine(rig, { install: refsOf(operator.manifests) }, DELETE), "done");
    await assertGone(rig, web);
    assert.deepEqual(operator.entries(), []);
  });

  test("deletes an object before the one whose finalizer is named after its kind", async () => {
    const group = "network.example.com";
    await rig.api.apply(["Installation", "WebConsole"].map((kind) => kit.crd({ group, kind })));
    const here = { name: "main", namespace: "default" };
    const [installation, webConsole] = await rig.api.apply(
      manifest(`${group}/v1`, "Installation", { ...here, finalizers: [`${group}/webconsole-controller`] }),
      manifest(`${group}/v1`, "WebConsole", here),
    );
    const proxy = await rig.proxy();
    const running = runEngine(proxy, { served: { groups: [group] } }, DELETE);
    await until(async () => (await rig.api.get(installation)).metadata.deletionTimestamp);
    await assertGone(rig, webConsole);
    await rig.api.patch(installation, { metadata: { finalizers: null } });
    assertResult(await running, "done");
    assert.match(writesOf(proxy)[0], /webconsoles/);
  });
});

describe("why", { concurrency: true }, () => {
  test("blames a stopped controller, and not a helper pod that may only patch", async () => {
    const { operator, part, widget, target } = await served("helped");
    const helper = { name: "helper", namespace: "helped" };
    const mayPatch = [rule(operator.group, ["widgets", "widgets/status"], "patch")];
    await rig.api.apply(accountWithRights("helper", "helped", mayPatch), kit.pod({ ...helper, account: "helper" }));
    await rig.api.patch(part("Deployment"), { spec: { replicas: 0 } });
    await podsGone("helped-system");
    await rig.api.delete(widget);
    assert.doesNotMatch((await why(target, "controller-scaled-down")).words, /helper/);
  });

  test("does not blame another install for having a role that is not bound", async () => {
    const labels = { "app.kubernetes.io/name": "activator" };
    const here = { namespace: "stranger", labels };
    const rules = [rule("", "services", WRITE)];
    const [, web] = await rig.api.apply(
      namespace("stranger"),
      kit.service({ name: "web", namespace: "stranger", finalizers: ["gone.example.org/cleanup"] }),
      accountWithRights("activator", "stranger", [rule("", "pods", "get")]),
      deployment({ name: "activator", ...here, account: "activator" }),
      manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "activator-admin", labels }, { rules }),
    );
    await rig.api.delete(web);
    assert.doesNotMatch((await why("service/web -n stranger", "controller-unseen")).words, /activator/);
  });

  test("looks for a Secret in the namespace that the spec gives", async () => {
    const { widget, target } = await served("reported", { forgets: () => true });
    await rig.api.apply(kit.secret({ name: "keys", namespace: "reported" }));
    await rig.api.patch(widget, { spec: { secretName: "keys", secretNamespace: "default" } });
    await rig.api.delete(widget);
    assert.match((await why(target, "reference-missing")).words, /Secret default\/keys, which does not/);
  });
});
