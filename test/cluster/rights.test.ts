import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertSameCluster, identify } from "../../provider/teardown/identity";
import { openCluster } from "../../provider/teardown/connection";
import { claim, configMap, deployment, namespace, rule, secret, until, useRig } from "../rig";
import { assertDone, assertUntouched, causesOf, installPlatform, runTeardown, targetOf } from "./fault-scenario";

const rig = useRig();
const ALL = ["get", "list", "watch", "delete", "patch"];

/** An operator with one widget in each of these namespaces. */
async function widgetsIn(name: string, ...namespaces: string[]) {
  const operator = await rig.install(rig.operator({ name, namespace: `${name}-system`, finalizeMs: 500 }));
  await rig.api.apply(namespaces.map((name) => namespace(name)));
  const widgets = await rig.api.apply(namespaces.map((namespace) => operator.resource({ name: "widget", namespace })));
  await until(() => operator.entries().length === widgets.length);
  return { operator, widgets, guarded: { duties: { groups: [operator.group] } } };
}

describe("a teardown with a limited role", { concurrency: 4 }, () => {
  test("polls when it may not watch, and does not keep asking", async () => {
    const platform = await installPlatform(rig, "unwatched");
    const proxy = await rig.proxy({
      as: await rig.user({ name: "unwatched", rules: [rule("*", "*", ["get", "list", "delete"])] }),
    });
    assertDone(await platform.tearDown(proxy.kubeconfig));
    await platform.assertGone();
    const watches = proxy.requests.filter(({ watch }) => watch).map(({ path }) => path);
    assert.ok(watches.length > 0 && watches.length <= 2 * new Set(watches).size);
  });

  test("reads within `namespaces` when it may not list across the cluster", async () => {
    const { operator, widgets, guarded } = await widgetsIn("bounded", "mine", "theirs");
    const { kubeconfig } = await rig.user({ name: "bounded", namespaceRules: { mine: [rule("*", "*", ALL)] } });
    const policy = { dependents: "delete", namespaces: ["mine"] } as const;

    const unsure = await runTeardown(kubeconfig, guarded, policy);
    assert.notEqual(unsure.result, "done", "the operator may have users that this role cannot see");
    assert.match(causesOf(unsure), /list widgets\.bounded\.example\.com/);

    assertDone(await runTeardown(kubeconfig, guarded, { ...policy, outOfScope: "ignore" }));
    assert.equal(await rig.api.exists(widgets[0]), false);
    assert.equal(operator.entries().length, 1);
    await assertUntouched(rig, [widgets[1]]);
  });

  test("drains named objects with only get and delete, and leaves their children to the collector", async () => {
    const { operator, widgets } = await widgetsIn("named", "named");
    const [bystander, app] = await rig.api.apply(
      configMap({ name: "app", namespace: "named" }),
      deployment({ name: "app", namespace: "named", stopMs: 1500 }),
    );
    const pods = () => rig.api.list("v1", "Pod", { namespace: "named" });
    await until(async () => (await pods())[0]?.status.phase === "Running");
    const { kubeconfig } = await rig.user({ name: "named", rules: [rule("*", "*", ["get", "delete"])] });
    const outcome = await runTeardown(kubeconfig, targetOf([app, ...widgets]));
    assertDone(outcome);
    assert.deepEqual([await pods(), operator.entries()], [[], []]);
    assert.match(outcome.warnings, /list/);
    await assertUntouched(rig, [bystander]);
  });

  test("names a missing right by verb and resource, and leaves the controllers running", async () => {
    const platform = await installPlatform(rig, "lacking");
    const core = [
      "pods",
      "persistentvolumeclaims",
      "secrets",
      "serviceaccounts",
      "configmaps",
      "services",
      "nodes",
      "namespaces",
    ];
    const groups = ["apps", "batch", "storage.k8s.io", "rbac.authorization.k8s.io", "apiextensions.k8s.io"];
    const cases: [object[], RegExp][] = [
      [[rule("", core, ALL), rule([...groups, platform.operator.group], "*", ALL)], /cannot list persistentvolumes/],
      [
        [rule("*", "*", ["get", "list", "watch"]), rule(["", ...groups], "*", "delete")],
        /cannot delete widgets\.lacking\.example\.com/,
      ],
    ];
    const lacking = async (index: number) => {
      const [rules, right] = cases[index];
      const outcome = await platform.tearDown((await rig.user({ name: `lacking-${index}`, rules })).kubeconfig);
      assert.match(causesOf(outcome), right);
      assert.ok(outcome.findings.some(({ code }) => code === "access-denied"));
      assert.ok(outcome.result === "blocked" || outcome.result === "refused", outcome.result);
    };
    await lacking(0);
    assert.ok(platform.driver.running());
    assert.equal(platform.driver.entries("disk").length, 1);
    await lacking(1);
    assert.ok(platform.operator.running());
    assert.equal(platform.operator.entries().length, 1);
  });

  test("removes its own namespace, saying what it could not verify, and refuses while claims are unreadable", async (t) => {
    const here = { name: "app", namespace: "preview" };
    await rig.api.apply(namespace("preview"), deployment(here), secret({ ...here, data: { key: "value" } }));
    const data = await rig.api.apply(claim({ ...here, storageClass: "none" }));
    const bystanders = await rig.api.apply(namespace("neighbour"), configMap({ ...here, namespace: "neighbour" }));
    const { kubeconfig } = await rig.user({
      name: "preview",
      rules: [{ ...rule("", "namespaces", ["get", "delete"]), resourceNames: ["preview"] }],
      namespaceRules: { preview: [rule("", ["pods", "configmaps", "services"], ALL), rule("apps", "*", ALL)] },
    });
    const { reader, close } = await openCluster({ kubeconfig, namespace: "preview" });
    t.after(close);
    const identity = await identify(reader);
    const checkCluster = (reader) => assertSameCluster(reader, identity);
    const target = { objects: [{ group: "", kind: "Namespace", name: "preview" }], drainNamespaces: true };

    const refused = await runTeardown(kubeconfig, target, { checkCluster });
    assert.deepEqual([refused.result === "done", refused.written], [false, 0]);
    assert.match(causesOf(refused), /list persistentvolumeclaims/);
    await assertUntouched(rig, data);

    const outcome = await runTeardown(kubeconfig, target, { checkCluster, volumes: "delete" });
    assertDone(outcome);
    assert.equal(await rig.api.exists(namespace("preview")), false);
    assert.match(outcome.warnings, /secrets|Secret|kinds/);
    await assertUntouched(rig, bystanders);
  });
});
