import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { claim, claimVolume, deployment, namespace, until, useRig } from "../rig";
import { assertUntouched, fails, printedCommand, program, stubs, succeeds } from "./guard-support";

const rig = useRig();

const UP = ["up", "--yes", "--skip-preview"];
const guardsOnly = (body, options = {}) =>
  rig.project({ program: program(body), kubernetesProvider: false, ...options });

/** A running driver, and a workload with a mounted claim that is in no stack. */
async function driverInUse(name, options = {}) {
  const driver = rig.csiDriver({ name: `${name}.example.com`, namespace: name, ...options });
  await rig.install(driver);
  const users = [
    claim({ name: "data", namespace: name, storageClass: driver.storageClass }),
    deployment({ name: "app", namespace: name, volumes: [claimVolume("data")] }),
  ];
  await rig.api.apply(users);
  await until(() => driver.entries("mount").length === 1);
  return { driver, users };
}

/** A proxy's hook that gives the cluster another identity. */
function asAnotherCluster({ path }) {
  const name = /\/(?:namespaces|serviceaccounts)\/([^/]+)$/.exec(path)?.[1];
  const metadata = { name, uid: `another-cluster-${name}`, resourceVersion: "1", creationTimestamp: new Date() };
  return name && { status: 200, body: { metadata } };
}

async function editState(project, edit) {
  const state = project.state();
  for (const { outputs } of state.deployment.resources) if (outputs?.format) edit(outputs);
  project.write({ "state.json": JSON.stringify(state) });
  await succeeds(project.pulumi(["stack", "import", "--file", "state.json"]));
}

describe("a guard's life in Pulumi", { concurrency: 3 }, () => {
  test("a changed connection is an update, and an unreachable cluster is forgotten only on request", async () => {
    const proxy = await rig.proxy({});
    const project = await guardsOnly(
      `new teardown.LoadBalancerGuard("strict");
       new teardown.LoadBalancerGuard("lenient", { deleteUnreachable: true, kubeconfig: process.env.KUBECONFIG });`,
    );
    await project.up();
    const lenient = () => stubs(project).find(({ outputs }) => outputs.name === "lenient");
    const { id } = lenient();
    proxy.hook = asAnotherCluster;
    await project.up([], { KUBECONFIG: proxy.kubeconfigPath });
    assert.equal(lenient().id, id);
    assert.equal(lenient().outputs.identity.landmarks[0].uid, "another-cluster-kube-system");

    proxy.hook = () => "reset";
    const output = await fails(project.destroy(["--continue-on-error"], { KUBECONFIG: proxy.kubeconfigPath }));
    printedCommand(output, /K8S_TEARDOWN_SKIP=strict/);
    assert.deepEqual(
      stubs(project).map(({ outputs }) => outputs.name),
      ["strict"],
    );
  });

  test("no update and no partial destroy drains, whatever the policies and overrides", async () => {
    const { driver, users } = await driverInUse("updates");
    const proxy = await rig.proxy({});
    const guard = (name, more = "timeoutSeconds: 2") =>
      `new teardown.CsiDriverGuard("${name}", { driver: "updates.example.com", dependents: "delete", volumes: "delete", ${more} });`;
    const env = { KUBECONFIG: proxy.kubeconfigPath, K8S_TEARDOWN_VOLUMES: "delete", K8S_TEARDOWN_DEPENDENTS: "delete" };
    const project = await guardsOnly(guard("first"), { env });
    await project.up();

    project.setProgram(program(guard("second")));
    await project.up();
    const [{ urn, id }] = stubs(project);
    await project.up(["--replace", urn]);
    const [replaced] = stubs(project);
    assert.notEqual(replaced.id, id);

    project.setProgram(program(guard("second", "") + guard("twin")));
    await project.up();
    assert.equal(stubs(project).find((stub) => stub.urn === urn).id, replaced.id);
    project.setProgram(program(guard("twin")));
    await project.up();

    const partial = await fails(project.destroy(["-t", stubs(project)[0].urn]));
    printedCommand(partial, /SKIP=twin pulumi destroy .*--target=/);

    project.setProgram(program(""));
    const removal = await fails(project.pulumi([...UP, "--refresh", "-m", "destroy"]));
    for (const output of [partial, removal]) assert.doesNotMatch(output, /K8S_TEARDOWN_\w+=delete/);
    const skip = printedCommand(removal, /./);
    assert.equal(skip, "K8S_TEARDOWN_SKIP=twin pulumi up --yes --skip-preview");
    const requests = proxy.requests.length;
    await succeeds(project.shell(skip));

    assert.equal(proxy.requests.length, requests);
    assert.deepEqual(stubs(project), []);
    assert.deepEqual(proxy.writes(), []);
    await assertUntouched(rig.api, ...users);
    assert.equal(driver.entries("mount").length, 1);
  });

  test("K8S_TEARDOWN_DESTROY lets a removed guard drain", async () => {
    const { driver } = await driverInUse("asked");
    const project = await guardsOnly(
      `new teardown.CsiDriverGuard("g", { driver: "asked.example.com", dependents: "delete", volumes: "delete" });`,
    );
    await project.up();
    project.setProgram(program(""));
    await project.up([], { K8S_TEARDOWN_DESTROY: "g" });
    assert.deepEqual(driver.entries(), []);
  });

  test("a preview needs no cluster, and bad inputs fail all at once before any request", async () => {
    const proxy = await rig.proxy({});
    const project = await rig.project({
      env: { KUBECONFIG: proxy.kubeconfigPath },
      program: program(`
        const later = new pulumi.dynamic.Resource({ create: async () => ({ id: "x" }) }, "first", {}).id;
        const provider = new k8s.Provider("cluster", { kubeconfig: later });
        new teardown.CsiDriverGuard("a", { driver: later, namespaces: [later], timeoutSeconds: later.length }, { provider });
        new teardown.OperatorGuard("b", { groups: later.apply((id) => [id]), kubeconfig: later });
        new teardown.ControllerGuard("c", { controller: later.apply(() => provider) });`),
    });
    assert.match(await succeeds(project.pulumi(["preview"])), /9 to create/);

    project.setProgram(
      program(`
        const dependsOn = ["one", "two"].map((name) => new k8s.Provider(name, { kubeconfig: "hunter2-" + name }));
        new teardown.CsiDriverGuard("bad", {
          driver: "", volumes: "destroy", timeoutSeconds: -1, dependants: "delete", namespaces: [],
          releaseFinalizers: [{ name: "kubernetes.io/pvc-protection" }],
        }, { dependsOn });`),
    );
    const output = await fails(project.pulumi(UP, { K8S_TEARDOWN_TIMEOUT: "soon", K8S_TEARDOWN_VOLUME: "delete" }));
    for (const expected of [
      /driver must not be empty/,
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
    assert.deepEqual(proxy.requests, []);
  });

  test("coverStack reaches what follows it, replaces nothing, and does not hold up the controller", async () => {
    await rig.api.apply(namespace("cover"));
    const source = (cover) =>
      program(`
        const map = (name, opts) => new k8s.core.v1.ConfigMap(name, { metadata: { name, namespace: "cover" } }, opts);
        const before = map("before");
        const home = new pulumi.ComponentResource("test:index:Home", "home");
        const controller = before.id.apply(() => map("controller"));
        new teardown.LoadBalancerGuard("guard", {}, { parent: home, dependsOn: controller })${cover};
        map("after");
        map("in-home", { parent: home });
        map("in-custom", { parent: before, dependsOn: before });
        map("in-new", { parent: new pulumi.ComponentResource("test:index:New", "new") });
        before.id.apply(() => map("in-apply"));
        new teardown.LoadBalancerGuard("second");`);
    const project = await rig.project({ program: source("") });
    await project.up();
    const ids = () => Object.fromEntries(project.resources().map(({ urn, id }) => [urn, id]));
    const before = ids();

    project.setProgram(source(".coverStack()"));
    await project.up(["--expect-no-changes"]);
    assert.deepEqual(ids(), before);
    const guard = stubs(project).find(({ urn }) => urn.endsWith("::guard"));
    const covered = project.resources().filter(({ dependencies }) => dependencies?.includes(guard.urn));
    assert.deepEqual(covered.map(({ urn }) => urn.split("::").at(-1)).sort(), [
      "after",
      "in-apply",
      "in-custom",
      "in-home",
      "in-new",
      "second",
    ]);
  });

  test("a mistyped driver draws a warning, and state that cannot be used is a clear refusal", async () => {
    await rig.install(rig.csiDriver({ name: "real.example.com", namespace: "real" }));
    const project = await guardsOnly(`new teardown.CsiDriverGuard("g", { driver: "rael.example.com" });`);
    assert.match((await project.up()).output, /warning: .*rael.example.com.*real.example.com/);
    assert.deepEqual(stubs(project)[0].outputs.connection, {});

    assert.match(await fails(project.destroy([], { K8S_TEARDOWN_SKIPP: "g" })), /K8S_TEARDOWN_SKIPP is not a known/);

    await editState(project, (outputs) => (outputs.format = 2));
    assert.match(await fails(project.destroy()), /format 2, written by a newer pulumi-kubernetes-teardown/);

    fs.rmSync(path.join(project.dir, "node_modules/pulumi-kubernetes-teardown"));
    assert.match(await fails(project.destroy()), /needs the package pulumi-kubernetes-teardown.*Reinstall it/);
    assert.equal(stubs(project).length, 1);
  });

  test("an expired credential is replaced from the environment, and only by one for the same cluster", async () => {
    const { driver } = await driverInUse("expiry");
    const [stored, other] = [await rig.proxy({}), await rig.proxy({})];
    const project = await guardsOnly(
      `new teardown.CsiDriverGuard("g", {
        driver: "expiry.example.com", dependents: "delete", volumes: "delete",
        kubeconfig: process.env.KUBECONFIG_TEXT, deleteUnreachable: true,
      });`,
      { env: { KUBECONFIG_TEXT: stored.kubeconfig } },
    );
    await project.up();

    stored.hook = () => ({ status: 401 });
    await succeeds(project.pulumi(["refresh", "--yes", "--skip-preview", "--expect-no-changes"]));
    const command = printedCommand(await fails(project.destroy()), /K8S_TEARDOWN_KUBECONFIG=PATH/);

    other.hook = asAnotherCluster;
    const wrong = await fails(project.shell(command.replace("PATH", other.kubeconfigPath)));
    assert.match(wrong, new RegExp(`${stubs(project)[0].outputs.identity.landmarks[0].uid}[^]*another-cluster`));
    assert.deepEqual(other.writes(), []);

    await succeeds(project.shell(command.replace("PATH", rig.kubeconfigPath)));
    assert.deepEqual(driver.entries(), []);
  });

  test("an update finds a rebuilt cluster, and prints the command that moves the guard", async () => {
    const proxy = await rig.proxy({});
    const guard = (seconds) =>
      `new teardown.OperatorGuard("g", { groups: ["rebuilt.example.com"], timeoutSeconds: ${seconds} });`;
    const project = await guardsOnly(guard(1), { env: { KUBECONFIG: proxy.kubeconfigPath } });
    await project.up();

    proxy.hook = asAnotherCluster;
    project.setProgram(program(guard(2)));
    await succeeds(project.shell(printedCommand(await fails(project.pulumi(UP)), /--replace/)));
    assert.deepEqual(
      stubs(project).map(({ outputs }) => outputs.identity.landmarks[0].uid),
      ["another-cluster-kube-system"],
    );
  });

  test("nothing is written once the CLI has been killed", async () => {
    const { users } = await driverInUse("killed");
    const proxy = await rig.proxy({});
    const project = await guardsOnly(
      `new teardown.CsiDriverGuard("g", { driver: "killed.example.com", dependents: "delete", volumes: "delete" });`,
      { env: { KUBECONFIG: proxy.kubeconfigPath } },
    );
    await project.up();

    // The provider is in a process group of its own, and gets the answer to its scan after the CLI has died.
    const destroy = project.destroy();
    proxy.hook = async ({ path }) => {
      if (!path.endsWith("/persistentvolumeclaims")) return;
      destroy.kill("SIGKILL");
      await destroy;
    };
    assert.equal((await destroy).signal, "SIGKILL");
    await until(() => Date.now() - proxy.requests.at(-1).time > 4000, { what: "the provider to fall silent" });
    assert.deepEqual(proxy.writes(), []);
    await assertUntouched(rig.api, ...users);
  });
});
