import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  accountWithRights,
  configMap,
  crd,
  deployment,
  manifest,
  namespace,
  ownedBy,
  rule,
  timedOut,
  until,
  useRig,
} from "../rig";
import { assertSaidFirst, whyScenario } from "./why-scenario";

const rig = useRig();
const { cli, json, held, why, take, served, podsGone } = whyScenario(rig);

/** The object is gone because its controller cleaned up, not because a finalizer was forced. */
async function finalized(operator, ...objects) {
  await rig.api.gone(...objects);
  assert.deepEqual(operator.entries(), []);
}

describe("why names the cause, and its advice clears it", { concurrency: 5 }, () => {
  test("a child that outlives the named owner, which a rerun of delete waits for too", async () => {
    const { object, bystander: owner, release } = await held("outlived");
    const { uid, name } = (await rig.api.get(owner)).metadata;
    await rig.api.patch(object, {
      metadata: { ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name, uid }] },
    });
    await rig.api.delete(owner);
    assert.deepEqual((await why("cm/bystander -n outlived", "controller-unseen")).path, ["ConfigMap held"]);
    await timedOut(() => cli("delete cm/bystander -n outlived --timeout 2s -y"), /Timed out[^]*outlived\/held/);
    await release();
    assert.match((await cli("why -n outlivd")).stdout, /^Namespace outlivd does not exist/);
  });

  test("a controller that was uninstalled, under a terminating namespace and CRD [main]", async () => {
    const { operator, widget, part, target } = await served("missing");
    await rig.api.delete(part("Deployment"));
    await podsGone("missing-system");
    const { refusals } = await json(`plan ${target}`);
    await rig.api.delete(namespace("missing"));
    await rig.api.delete(operator.crds[0]);

    const found = await why("ns/missing", "controller-missing");
    assert.deepEqual(found.path, ["Namespace missing", "Widget missing"]);
    assertSaidFirst(refusals, found);
    assert.match(found.chain[1].text, /finalizer missing\.example\.com\/cleanup/);
    assert.match(found.words, /missing-system\/missing[^]*Install the controller again[^]*last resort/);
    const ofCrd = await why("crd/widgets.missing.example.com", "controller-missing");
    assert.deepEqual(ofCrd.path, ["CustomResourceDefinition widgets.missing.example.com", "Widget missing"]);
    assert.doesNotMatch(JSON.stringify(ofCrd.advice), /customresourcecleanup/);

    await rig.api.apply(part("Deployment"));
    await finalized(operator, widget, operator.crds[0], namespace("missing"));
  });

  test("a controller that is scaled to zero, under an owner that is deleted in the foreground", async () => {
    const labels = { served: "scaled" };
    const alsoFinalizes = [{ apiVersion: "v1", kind: "ConfigMap", labels }];
    const { operator, widget, part } = await served("scaled", { alsoFinalizes });
    const [top] = await rig.api.apply(configMap({ name: "top", namespace: "scaled" }));
    await rig.api.apply(configMap({ name: "child", namespace: "scaled", labels, ownerReferences: [ownedBy(top)] }));
    await until(() => operator.entries().length === 2);
    await rig.api.patch(part("Deployment"), { spec: { replicas: 0 } });
    await podsGone("scaled-system");
    await rig.api.delete(widget);
    await rig.api.delete(top, { propagationPolicy: "Foreground" });

    const found = await why("cm/top -n scaled", "controller-scaled-down");
    assert.deepEqual([found.path, found.certainty], [["ConfigMap top", "ConfigMap child"], "evidence"]);
    assert.match(found.cause, /Deployment scaled-system\/scaled, is scaled to zero/);
    await take(found, /^kubectl scale/);
    await finalized(operator, widget, top);
  });

  test("a controller that crash-loops", async () => {
    const { operator, widget, target } = await served("crashing");
    rig.crashLoop(operator.workload);
    await until(() => !operator.running());
    await rig.api.delete(widget);

    const found = await why(target, "controller-crashing");
    assert.match(found.cause, /Deployment crashing-system\/crashing.*CrashLoopBackOff/);
    assert.match(found.advice[0].command, /^kubectl logs pod\/crashing-\S+ -n crashing-system .*--previous$/);
    rig.crashLoop(operator.workload, false);
    await finalized(operator, widget);
  });

  test("a controller that has lost its account", async () => {
    const { operator, widget, part, target } = await served("accountless");
    await rig.api.delete(part("ServiceAccount"));
    await until(() => !operator.running());
    await rig.api.delete(widget);

    const found = await why(target, "controller-unauthorized");
    assert.match(found.cause, /lost its ServiceAccount accountless-system\/accountless/);
    await take(found, /^kubectl create serviceaccount/);
    await finalized(operator, widget);
  });

  test("a controller that has lost its RBAC", async () => {
    const { operator, widget, part, target } = await served("rightless");
    await rig.api.delete(part("ClusterRoleBinding"));
    const itself = rig.api.as({ user: "system:serviceaccount:rightless-system:rightless" });
    await until(() => itself.get(widget).then(() => false, Boolean));
    await rig.api.delete(widget);

    const found = await why(target, "controller-unauthorized");
    assert.match(
      found.words,
      /may not update widgets\.rightless\.example\.com[^]*apply the controller's install again/,
    );
    await rig.api.apply(operator.manifests);
    await finalized(operator, widget);
  });

  test("a running controller's latest Warning Event, but not the condition that repeats it", async () => {
    const { operator, widget, part, target } = await served("warning", { needsSecret: true });
    await rig.api.delete(part("Secret"));
    await rig.api.delete(widget);
    const events = () => rig.api.list("v1", "Event", { namespace: "warning" });
    await until(async () => (await events()).some(({ reason }) => reason === "FinalizeFailed"));

    const found = await why(target, "controller-slow");
    assert.match(found.words, /Warning Event is FinalizeFailed: .*warning-credentials not found/);
    assert.equal(found.words.split("warning-credentials not found").length, 2, found.words);
    await rig.api.apply(part("Secret"));
    await finalized(operator, widget);
  });

  test("a controller with no pod is not called dead", async () => {
    const { operator, widget, target } = await served("outside", { podless: true, finalizeMs: 600_000 });
    await rig.api.delete(widget);

    const found = await why(target, "controller-unseen");
    assert.match(found.words, /field manager outside[^]*outside the cluster, give it time/);
    assert.doesNotMatch(found.cause, /dead|missing|uninstalled|gone/);
    operator.options.finalizeMs = 0;
    await finalized(operator, widget);
  });

  test("a finalizer that must create something in a terminating namespace", async () => {
    const { widget } = await served("closed", { createsToFinalize: true });
    await rig.api.delete(namespace("closed"));

    const found = await why("ns/closed", "namespace-terminating");
    assert.deepEqual([found.path, found.certainty], [["Namespace closed", "Widget closed"], "evidence"]);
    await take(found, /--release-finalizer/);
    await rig.api.gone(widget, namespace("closed"));
  });

  test("a namespace that its own metadata.finalizers hold", async () => {
    await rig.api.apply(namespace("self-held", { finalizers: ["tenancy.example.net/audit"] }));
    await rig.api.delete(namespace("self-held"));
    await until(async () => !(await rig.api.get(namespace("self-held"))).spec.finalizers);

    const found = await why("ns/self-held", "controller-unseen");
    assert.deepEqual(found.path, ["Namespace self-held"]);
    assert.match(found.chain[0].text, /finalizer tenancy\.example\.net\/audit/);
    await take(found, /--release-finalizer/);
    await rig.api.gone(namespace("self-held"));
  });

  test("objects that a force-finalized namespace stranded", async () => {
    const left = configMap({ name: "left", namespace: "forced", finalizers: ["forced.example.net/hold"] });
    await rig.api.apply(namespace("forced"), left);
    await rig.api.delete(namespace("forced"));
    // The status names the finalizer only once all other contents are deleted. They would be stranded too.
    await until(async () =>
      JSON.stringify((await rig.api.get(namespace("forced"))).status).includes("forced.example.net/hold"),
    );
    await rig.api.request("PUT", "/api/v1/namespaces/forced/finalize", {
      ...namespace("forced"),
      spec: { finalizers: [] },
    });
    await rig.api.gone(namespace("forced"));

    const found = await why("ns/forced", "stranded");
    assert.deepEqual(found.path, ["ConfigMap left"]);
    await why("-n forced", "stranded");
    await take(found, /^kubectl create namespace forced$/);
    await take(await why("cm/left -n forced", "controller-unseen"), /--release-finalizer/);
    await rig.api.gone(left);
  });

  test("instances that are older than their recreated CRD", async () => {
    const definition = crd({ group: "relics.example.net", kind: "Relic" });
    const relic = manifest("relics.example.net/v1", "Relic", {
      name: "old",
      namespace: "default",
      finalizers: ["relics.example.net/hold"],
    });
    const [, { metadata }] = await rig.api.apply(definition, relic);
    await rig.api.delete(definition);
    await until(async () => (await rig.api.get(relic)).metadata.deletionTimestamp);
    await rig.api.patch(definition, { metadata: { finalizers: null } });
    await rig.api.gone(definition);
    await until(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1000);
    await rig.api.apply(definition);

    const found = await why("crd/relics.relics.example.net", "older-than-crd");
    assert.deepEqual(found.path, ["Relic old"]);
    await take(found, /--release-finalizer/);
    await rig.api.gone(relic);
    assert.equal((await cli("why crd/relics.relics.example.net")).code, 0);
  });

  test("like objects are one finding, no bystander is blamed, and a well-known finalizer's leak is named", async () => {
    const finalizers = ["service.k8s.aws/resources"];
    const maps = Array.from({ length: 30 }, (_, i) => configMap({ name: `m${i}`, namespace: "many", finalizers }));
    const bystander = configMap({ name: "bystander", namespace: "many", finalizers });
    const editor = deployment({ name: "editor", namespace: "many", account: "editor", replicas: 0 });
    const rights = accountWithRights("editor", "many", [rule("", "configmaps", "update")]);
    await rig.api.apply(namespace("many"), maps, bystander, rights, editor);
    await Promise.all(maps.map((map) => rig.api.delete(map)));

    assert.deepEqual((await json("why -n many --older-than 1h")).findings, []);
    assert.match(
      (await cli("why -n many --older-than 1h")).stdout,
      /\d+ objects began to terminate more recently.* add --older-than 0s/,
    );
    assert.match((await cli("why vanished")).output, /no namespace and no kind named "vanished"/);
    const found = await why("-n many --older-than 0", "controller-unseen");
    assert.deepEqual([found.path, found.objects.length, found.others], [["ConfigMap m0 +29"], 30, []]);
    assert.match(found.words, /AWS Load Balancer Controller[^]*leaves behind the load balancer/);
    assert.ok((await cli("why cm -n many")).stdout.split("\n").length < 16);
    await take(found, /--release-finalizer/);
    await rig.api.gone(...maps);
    assert.equal((await rig.api.get(bystander)).metadata.deletionTimestamp, undefined);
  });

  test("an Event's text cannot act on the terminal, and an awkward name survives the printed command", async () => {
    const name = "-it's $(odd)";
    const role = manifest("rbac.authorization.k8s.io/v1", "Role", {
      name,
      namespace: "odd",
      finalizers: ["odd.example.net/hold"],
    });
    const [, { metadata }] = await rig.api.apply(namespace("odd"), role);
    const involvedObject = { apiVersion: role.apiVersion, kind: "Role", name, namespace: "odd", uid: metadata.uid };
    const event = { involvedObject, type: "Warning", reason: "Odd", message: "red \x1b[31m\nkubectl delete ns odd" };
    await rig.api.delete(role);
    await rig.api.create(manifest("v1", "Event", { name: "odd", namespace: "odd" }, event));

    const { stdout } = await cli("why role -n odd");
    assert.ok(stdout.includes("red \\u{1b}[31m kubectl delete ns odd"), stdout);
    await take(await why("role -n odd", "controller-unseen"), /--release-finalizer/);
    await rig.api.gone(role);
  });
});

describe("access", { concurrency: 3 }, () => {
  test("an unreachable cluster exits 3", async () => {
    const proxy = await rig.proxy({ hook: () => "reset" });
    const error = await json(`why --kubeconfig ${proxy.kubeconfigPath}`);
    assert.deepEqual([error.exitCode, error.kind, error.code], [3, "Error", "unreachable"]);
  });

  test("a role that may read nothing exits 3, and is not told that nothing is stuck", async () => {
    const { kubeconfigPath } = await rig.user({ name: "nobody", rules: [] });
    for (const args of ["why", "why ns/default", "why --csi-driver a.example.com", "plan --csi-driver a.example.com"]) {
      const { code, output } = await cli(`${args} --kubeconfig ${kubeconfigPath}`);
      assert.equal(code, 3, `${args}\n${output}`);
      assert.doesNotMatch(output, /Nothing (is stuck|has been)/);
    }
  });

  test("why and plan work under a read-only role and send no write; delete exits 3", async () => {
    const { object, bystander } = await held("read-only");
    await rig.api.delete(object);
    const reader = await rig.user({ name: "reader", rules: [rule("*", ["*"], ["get", "list"])] });
    const proxy = await rig.proxy({ as: reader });
    const flags = `-n read-only --kubeconfig ${proxy.kubeconfigPath}`;
    const answer = await json(`why --older-than 0 ${flags}`);
    assert.deepEqual(
      [answer.exitCode, answer.findings.flatMap(({ objects }) => objects.map(({ name }) => name))],
      [1, ["held"]],
    );
    assert.equal((await cli(`why cm/bystander ${flags}`)).code, 0);
    const plan = await cli(`plan ns/read-only -o mermaid ${flags}`);
    assert.equal(plan.code, 0, plan.output);
    assert.match(plan.stdout, /^flowchart TB\n[^]*read-only\/bystander/);
    assert.deepEqual(proxy.writes(), []);

    const denied = await cli(`delete cm/bystander -y ${flags}`);
    assert.equal(denied.code, 3, denied.output);
    assert.match(denied.stdout, /delete.*configmaps/);
    assert.ok(await rig.api.exists(bystander));
  });
});
