import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { configMap, helmChart, namespace, useRig } from "../rig";
import { fails, standing, succeeds, UP } from "./declared";
import { commandMatching, drainingGuard, driverInUse, guardsOnly, program, stubNamed, stubs } from "./guard-support";

const rig = useRig();

/** A stack with one guard that has every leave to delete, and a check that it has written nothing. */
async function tempted(name) {
  const { driver, users } = await driverInUse(rig, name);
  const [untouched, proxy] = [await standing(rig, users), await rig.proxy({})];
  const env = { KUBECONFIG: proxy.kubeconfigPath, K8S_TEARDOWN_VOLUMES: "delete", K8S_TEARDOWN_DEPENDENTS: "delete" };
  const project = await guardsOnly(rig, drainingGuard("first", name), env);
  await project.up();
  const assertNotDrained = async () => {
    assert.deepEqual(proxy.writes(), []);
    await untouched();
    assert.equal(driver.entries("mount").length, 1);
  };
  return { driver, project, proxy, assertNotDrained };
}

describe("a guard in pulumi up and preview", { concurrency: 3 }, () => {
  test("[main] a removal is refused, even in `up -m destroy`, and succeeds with the command that it prints", async () => {
    const { project, proxy, assertNotDrained } = await tempted("removed");
    project.setProgram(program(""));
    const output = await fails(project.pulumi([...UP, "--refresh", "-m", "destroy"]));
    assert.doesNotMatch(output, /K8S_TEARDOWN_\w+=delete/);
    const skip = commandMatching(output, /./);
    assert.equal(skip, "K8S_TEARDOWN_SKIP=first pulumi up --yes --skip-preview");

    const requests = proxy.requests.length;
    await succeeds(project.shell(skip));
    assert.equal(proxy.requests.length, requests);
    assert.deepEqual(stubs(project), []);
    await assertNotDrained();
  });

  test("a partial destroy is refused, and only K8S_TEARDOWN_DESTROY makes it drain", async () => {
    const { driver, project, assertNotDrained } = await tempted("partial");
    const target = ["-t", stubs(project)[0].urn];
    const output = await fails(project.destroy(target));
    assert.match(commandMatching(output, /./), /^K8S_TEARDOWN_SKIP=first pulumi destroy .*--target=/);
    assert.doesNotMatch(output, /K8S_TEARDOWN_\w+=delete/);
    await assertNotDrained();

    await succeeds(project.destroy(target, { K8S_TEARDOWN_DESTROY: "first" }));
    assert.deepEqual(driver.entries(), []);
  });

  test("renaming a guard, replacing it, changing its inputs and dropping its twin succeed and delete nothing", async () => {
    const { project, assertNotDrained } = await tempted("updated");
    const declare = (source) => {
      project.setProgram(program(source));
      return project.up();
    };

    await declare(drainingGuard("second", "updated"));
    const { urn, id } = stubNamed(project, "second");
    await project.up(["--replace", urn]);
    const replaced = stubNamed(project, "second");
    assert.notEqual(replaced.id, id);

    await declare(drainingGuard("second", "updated", "timeoutSeconds: 99") + drainingGuard("twin", "updated"));
    assert.equal(stubNamed(project, "second").id, replaced.id);
    assert.equal(stubNamed(project, "second").outputs.args.timeoutSeconds, 99);

    await declare(drainingGuard("twin", "updated"));
    assert.equal(stubs(project).length, 1);

    await declare(drainingGuard("twin", "another"));
    assert.equal(stubNamed(project, "twin").outputs.args.driver, "another.example.com");
    await assertNotDrained();
  });

  test("a preview works with unknown inputs and no cluster", async () => {
    // That CLI cannot preview a Chart whose provider is unknown.
    const helm = process.env.RIG_PULUMI === "3.125" ? "v3.Release" : "v4.Chart";
    const project = await rig.project({
      env: { KUBECONFIG: undefined },
      program: program(`
        const later = new pulumi.dynamic.Resource({ create: async () => ({ id: "x" }) }, "first", {}).id;
        const provider = new k8s.Provider("cluster", { kubeconfig: later });
        new teardown.CsiDriverGuard("a", { driver: later, namespaces: [later], timeoutSeconds: later.length }, { provider });
        new teardown.OperatorGuard("b", { groups: later.apply((id) => [id]), kubeconfig: later });
        new teardown.ControllerGuard("c", { controller: later.apply(() => provider) });
        new teardown.ControllerGuard("d", { controller: new k8s.helm.${helm}("d", { chart: "./d" }, { provider }) });
        new teardown.LoadBalancerGuard("e");`),
    });
    const output = await succeeds(project.pulumi(["preview"]));
    for (const name of "abcde") assert.match(output, new RegExp(`pulumi-nodejs:dynamic\\S*Guard ${name} create`));
  });

  test("bad inputs fail all at once, before any request", async () => {
    const proxy = await rig.proxy({});
    const project = await rig.project({
      env: { KUBECONFIG: proxy.kubeconfigPath },
      config: { "pulumi:disable-default-providers": ["kubernetes"] },
      program: program(`
        const dependsOn = ["one", "two"].map((name) => new k8s.Provider(name, { kubeconfig: "hunter2-" + name }));
        new teardown.CsiDriverGuard("bad", {
          driver: "", volumes: "destroy", timeoutSeconds: -1, dependants: "delete", namespaces: [],
          releaseFinalizers: [{ name: "kubernetes.io/pvc-protection" }], context: pulumi.output(undefined),
          labelSelector: pulumi.output(undefined),
        }, { dependsOn });`),
    });
    const output = await fails(project.pulumi(UP, { K8S_TEARDOWN_TIMEOUT: "soon", K8S_TEARDOWN_VOLUME: "delete" }));
    for (const expected of [
      /driver must not be empty/,
      /context must not be empty/,
      /labelSelector must not be empty/,
      /volumes must be "wait", "keep" or "delete"/,
      /timeoutSeconds must be more than 0/,
      /Unknown argument "dependants".*dependents/,
      /namespaces must name a namespace/,
      /releaseFinalizers\[0\].name .*never released/,
      /connected in different ways \(provider one and provider two\)/,
      /K8S_TEARDOWN_TIMEOUT must be a duration/,
      /K8S_TEARDOWN_VOLUME is not a known variable/,
    ]) {
      assert.match(output, expected);
    }
    assert.doesNotMatch(output, /hunter2/);

    project.setProgram(
      program(`
        const provider = new k8s.Provider("renderer", { renderYamlToDirectory: "rendered" });
        new teardown.LoadBalancerGuard("clusterless", {}, { provider });`),
    );
    const rendering = await fails(project.pulumi(UP, { KUBECONFIG: undefined }));
    assert.match(rendering, /renderYamlToDirectory is set on provider renderer/);

    project.setProgram(
      program(`const nothing = pulumi.output(undefined);
        new teardown.ManagedSet("hollow", { yaml: nothing, objects: [], namespace: nothing });`),
    );
    const hollow = await fails(project.pulumi(UP));
    assert.match(hollow, /yaml is an output that holds nothing/);
    assert.match(hollow, /namespace must/);

    project.setProgram(program(`new teardown.LoadBalancerGuard("all", { ingressClasses: pulumi.output(undefined) });`));
    const unbounded = await fails(project.pulumi(UP));
    assert.match(unbounded, /disable-default-providers forbids the default Kubernetes cluster/);
    assert.match(unbounded, /Name a class in ingressClasses/);
    assert.deepEqual(proxy.requests, []);
  });

  test("[main] coverStack reaches what follows it, replaces nothing, and does not hold up the controller", async () => {
    await rig.api.apply(namespace("cover"));
    const source = (cover) =>
      program(`
        const map = (name, opts) => new k8s.core.v1.ConfigMap(name, { metadata: { name, namespace: "cover" } }, opts);
        const before = map("before");
        const home = new pulumi.ComponentResource("test:index:Home", "home");
        const elder = new pulumi.ComponentResource("test:index:Elder", "elder");
        const controller = before.id.apply(() => map("controller"));
        new teardown.LoadBalancerGuard("guard", {}, { parent: home, dependsOn: controller })${cover};
        map("after");
        map("in-home", { parent: home });
        map("in-elder", { parent: elder });
        map("in-custom", { parent: before, dependsOn: before });
        map("in-new", { parent: new pulumi.ComponentResource("test:index:New", "new") });
        before.id.apply(() => map("in-apply"));
        new k8s.helm.v4.Chart("chart", { chart: "./chart", namespace: "cover" });
        new teardown.LoadBalancerGuard("second");`);
    const files = helmChart("chart", [configMap({ name: "in-chart", namespace: "cover" })]);
    const project = await rig.project({ program: source(""), files });
    await project.up();
    // Which default providers Pulumi makes depends on whether a Chart is the first to ask for one.
    const declared = () => project.resources().filter(({ type }) => !type.startsWith("pulumi:providers:"));
    const ids = () => Object.fromEntries(declared().map(({ urn, id }) => [urn, id]));
    const before = ids();

    project.setProgram(source(".coverStack()"));
    await project.up(["--expect-no-changes"]);
    assert.deepEqual(ids(), before);
    const { urn } = stubNamed(project, "guard");
    const covered = project.resources().filter(({ dependencies }) => dependencies?.includes(urn));
    assert.deepEqual(covered.map((each) => each.urn.split("::").at(-1)).sort(), [
      "after",
      "chart",
      "in-apply",
      "in-custom",
      "in-home",
      "in-new",
      "second",
    ]);
  });

  test("a mistyped driver draws a warning with the names that exist, at create and at delete", async () => {
    await rig.install(rig.csiDriver({ name: "real.example.com", namespace: "real" }));
    const project = await guardsOnly(rig, drainingGuard("g", "rael"));
    const warning = /warning: .*rael\.example\.com.*real\.example\.com/;
    assert.match((await project.up()).output, warning);
    assert.deepEqual(stubs(project)[0].outputs.connection, {}, "the ambient kubeconfig is never stored");
    assert.match(await succeeds(project.destroy()), warning);
  });

  test("a bad override, a newer state and a missing package each stop a destroy with a clear message", async () => {
    const project = await guardsOnly(rig, `new teardown.LoadBalancerGuard("g");`);
    await project.up();
    assert.match(await fails(project.destroy([], { K8S_TEARDOWN_SKIPP: "g" })), /K8S_TEARDOWN_SKIPP is not a known/);

    const state = project.state();
    for (const { outputs } of state.deployment.resources) if (outputs?.format) outputs.format = 2;
    project.write({ "state.json": JSON.stringify(state) });
    await succeeds(project.pulumi(["stack", "import", "--file", "state.json"]));
    assert.match(await fails(project.destroy()), /format 2, written by a newer pulumi-kubernetes-teardown/);

    fs.rmSync(path.join(project.dir, "node_modules/pulumi-kubernetes-teardown"));
    assert.match(await fails(project.destroy()), /needs the package pulumi-kubernetes-teardown.*Reinstall it/);
    assert.equal(stubs(project).length, 1);
  });
});
