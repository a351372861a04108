import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertSameCluster, identify } from "../../provider/cluster/identity";
import { openCluster } from "../../provider/cluster/index";
import { claim, configMap, deployment, namespace, rule, secret, until, useRig } from "../rig";
import { assertAlive, assertGone, assertResult, named, runEngine } from "./engine";
import { installPlatform } from "./fault-scenario";

const rig = useRig();
const ALL = ["get", "list", "watch", "delete", "patch"];

/** An operator with one widget in each of these namespaces. */
async function widgetsIn(name: string, ...namespaces: string[]) {
  const operator = await rig.install(rig.operator({ name, namespace: `${name}-system`, finalizeMs: 500 }));
  await rig.api.apply(namespaces.map((name) => namespace(name)));
  const widgets = await rig.api.apply(namespaces.map((namespace) => operator.resource({ name: "widget", namespace })));
  await until(() => operator.entries().length === widgets.length);
  return { operator, widgets, guarded: { served: { groups: [operator.group] } } };
}

describe("a teardown with a limited role", { concurrency: 4 }, () => {
  test("[main] polls when it may not watch, and does not keep asking", async () => {
    const platform = await installPlatform(rig, "unwatched");
    const proxy = await rig.proxy({
      as: await rig.user({ name: "unwatched", rules: [rule("*", "*", ["get", "list", "delete"])] }),
    });
    assertResult(await platform.tearDown(proxy), "done");
    await platform.assertGone();
    const watches = proxy.requests.filter(({ watch }) => watch).map(({ path }) => path);
    assert.ok(watches.length > 0 && watches.length <= 2 * new Set(watches).size);
  });

  for (const outOfScope of ["refuse", "ignore"] as const) {
    test(`reads within \`namespaces\`, and warns of the rest, under outOfScope ${outOfScope}`, async () => {
      const [mine, theirs] = [`${outOfScope}-mine`, `${outOfScope}-theirs`];
      const { operator, widgets, guarded } = await widgetsIn(outOfScope, mine, theirs);
      const user = await rig.user({ name: outOfScope, namespaceRules: { [mine]: [rule("*", "*", ALL)] } });

      for (const namespaces of [undefined, [mine, theirs]]) {
        const unsure = await runEngine(user, guarded, { dependents: "delete", outOfScope, namespaces });
        assertResult(unsure, "blocked", "access-denied");
        assert.ok(unsure.message.includes(`list widgets.${operator.group}`), unsure.message);
        await assertAlive(rig, widgets);
      }

      const outcome = await runEngine(user, guarded, { dependents: "delete", outOfScope, namespaces: [mine] });
      assertResult(outcome, "done");
      assert.match(outcome.warnings, new RegExp(`not verified.*outside ${mine}`));
      await assertGone(rig, widgets[0]);
      assert.equal(operator.entries().length, 1);
      await assertAlive(rig, widgets[1]);
    });
  }

  test("drains named objects with only get and delete, and leaves their children to the collector", async () => {
    const { operator, widgets } = await widgetsIn("named", "named");
    const [bystander, app] = await rig.api.apply(
      configMap({ name: "app", namespace: "named" }),
      deployment({ name: "app", namespace: "named", stopMs: 1500 }),
    );
    const pods = () => rig.api.list("v1", "Pod", { namespace: "named" });
    await until(async () => (await pods())[0]?.status.phase === "Running");
    const user = await rig.user({ name: "named", rules: [rule("*", "*", ["get", "delete"])] });
    const outcome = await runEngine(user, named(app, widgets));
    assertResult(outcome, "done");
    assert.deepEqual([await pods(), operator.entries()], [[], []]);
    assert.match(outcome.warnings, /list/);
    await assertAlive(rig, bystander);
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
      [[rule("", core, ALL), rule([...groups, platform.operator.group], "*", ALL)], /Cannot list persistentvolumes/],
      [
        [rule("*", "*", ["get", "list", "watch"]), rule(["", ...groups], "*", "delete")],
        /cannot delete widgets\.lacking\.example\.com/i,
      ],
    ];
    const lacking = async (index: number) => {
      const [rules, right] = cases[index];
      const outcome = await platform.tearDown(await rig.user({ name: `lacking-${index}`, rules }));
      assert.match(outcome.message, right);
      assert.deepEqual([...new Set(outcome.findings.map(({ code }) => code))], ["access-denied"], outcome.message);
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
    const user = await rig.user({
      name: "preview",
      rules: [{ ...rule("", "namespaces", ["get", "delete"]), resourceNames: ["preview"] }],
      namespaceRules: { preview: [rule("", ["pods", "configmaps", "services"], ALL), rule("apps", "*", ALL)] },
    });
    const { reader, close } = await openCluster({ kubeconfig: user.kubeconfig, namespace: "preview" });
    t.after(close);
    const identity = await identify(reader);
    const checkCluster = (reader) => assertSameCluster(reader, identity);
    const target = { objects: [{ group: "", kind: "Namespace", name: "preview" }], drainNamespaces: true };

    const refused = await runEngine(user, target, { checkCluster });
    assert.deepEqual([refused.result === "done", refused.written], [false, 0]);
    assert.match(refused.message, /list persistentvolumeclaims/);
    await assertAlive(rig, data);

    const outcome = await runEngine(user, target, { checkCluster, volumes: "delete" });
    assertResult(outcome, "done");
    assert.equal(await rig.api.exists(namespace("preview")), false);
    assert.match(outcome.warnings, /not verified/);
    await assertAlive(rig, bystanders);
  });

  test("takes a 401 for the end of a namespace only if its own account lived there", async () => {
    const lockedOutOf = async (name: string, home?: string) => {
      await rig.api.apply(namespace(name), configMap({ name: "settings", namespace: name }));
      const user = await rig.user({ name, home, rules: [rule("*", "*", ALL)] });
      const proxy = await rig.proxy({ as: user });
      const isDeleted = () => proxy.writes().some(({ path, status }) => path.endsWith(`/${name}`) && status === 200);
      proxy.hook = () => (isDeleted() ? { status: 401 } : undefined);
      return runEngine(proxy, { ...named(namespace(name)), drainNamespaces: true });
    };
    const [resident] = await Promise.all([
      lockedOutOf("resident", "resident"),
      assert.rejects(lockedOutOf("expired"), /does not accept the credentials/),
    ]);
    assertResult(resident, "done");
    assert.match(resident.warnings, /Namespace resident .* was not verified/);
  });
});
