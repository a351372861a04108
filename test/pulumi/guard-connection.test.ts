import { dump, load } from "js-yaml";
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claim, namespace, ref, until, useRig, type Json } from "../rig";
import { fails, standing, succeeds, UP } from "./declared";
import {
  commandMatching,
  drainingGuard,
  driverInUse,
  guardsOnly,
  program,
  stubNamed,
  stubNames,
  stubs,
} from "./guard-support";

const rig = useRig();
const other = useRig({ node: false });

const identityOf = async ({ api }) => (await api.get(ref("v1", "Namespace", "kube-system"))).metadata.uid;
const recordedBy = ({ outputs }) => outputs.identity.landmarks[0].uid;

/** A proxy's hook that puts the other cluster at the proxy's address, behind the same certificate. */
const rebuilt = ({ path }) =>
  other.api.request("GET", path).then(
    (body) => ({ status: 200, body }),
    ({ status }) => ({ status }),
  );

/** One kubeconfig with the contexts `main` and `other`, of which the second is current. */
function bothClusters() {
  const section = (key, field) =>
    Object.entries({ main: rig, other }).map(([name, { kubeconfig }]) => ({
      name,
      [field]: field === "context" ? { cluster: name, user: name } : (load(kubeconfig) as Json)[key][0][field],
    }));
  return dump({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "other",
    clusters: section("clusters", "cluster"),
    users: section("users", "user"),
    contexts: section("contexts", "context"),
  });
}

describe("a guard's connection", { concurrency: 3 }, () => {
  test("an unreachable cluster is waited for once, and is forgotten only with deleteUnreachable", async () => {
    const proxy = await rig.proxy({});
    const project = await guardsOnly(
      rig,
      `new teardown.LoadBalancerGuard("strict", { deleteUnreachable: false });
       new teardown.LoadBalancerGuard("lenient", { deleteUnreachable: true });`,
      { KUBECONFIG: proxy.kubeconfigPath },
    );
    await project.up();

    proxy.hook = () => "reset";
    const seen = proxy.requests.length;
    const output = await fails(project.destroy(["--continue-on-error"]));
    // Most retries are a second or more apart, so each guard can make about 50 in the 45 seconds that it waits.
    assert.ok(proxy.requests.length - seen < 110, `${proxy.requests.length - seen} requests`);
    assert.match(output, /lenient deleting.*warning: The cluster is unreachable/);
    assert.match(output, /cannot reach https:/);
    assert.deepEqual(stubNames(project), ["strict"]);

    await succeeds(project.shell(commandMatching(output, /K8S_TEARDOWN_SKIP=strict/)));
    assert.deepEqual(project.resources(), []);
  });

  test("deleteUnreachable covers no 401 and no 403, and K8S_TEARDOWN_KUBECONFIG replaces an expired token", async () => {
    const [{ driver }, user] = [await driverInUse(rig, "expiry"), await rig.user({ name: "deployer" })];
    const binding = {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "deployer" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", name: "deployer", namespace: "rig-users" }],
    };
    const isAnswered = (status) =>
      until(() =>
        identityOf(user)
          .then(
            () => 200,
            (error) => error.status,
          )
          .then((got) => got === status),
      );
    await rig.api.apply(binding);
    await isAnswered(200);
    const guard = drainingGuard("g", "expiry", "kubeconfig: process.env.KUBECONFIG_TEXT, deleteUnreachable: true");
    const project = await guardsOnly(rig, guard, { KUBECONFIG_TEXT: user.kubeconfig });
    await project.up();

    await rig.api.delete(binding);
    await isAnswered(403);
    const forbidden = await fails(project.destroy());
    assert.match(forbidden, /cannot list/);

    await rig.api.delete(ref("v1", "ServiceAccount", "deployer", "rig-users"));
    await isAnswered(401);
    const expired = await fails(project.destroy(["--refresh"]));
    assert.match(expired, /does not accept the credentials/);
    assert.deepEqual(stubNames(project), ["g"]);
    for (const text of [forbidden, expired, JSON.stringify(project.state())]) assert.ok(!text.includes(user.token));

    const command = commandMatching(expired, /K8S_TEARDOWN_KUBECONFIG=PATH/);
    await succeeds(project.shell(command.replace("PATH", rig.kubeconfigPath)));
    assert.deepEqual(driver.entries(), []);
  });

  test("a destroy that reaches another cluster sends no write, and shows both identities", async () => {
    const [{ driver }, wrong] = [await driverInUse(rig, "twin"), await other.proxy({})];
    const namesake = claim({ name: "data", namespace: "twin", storageClass: driver.storageClass });
    await other.api.apply(namespace("twin"), driver.manifests, namesake);
    const untouched = await standing(other, [namesake]);
    const project = await guardsOnly(rig, drainingGuard("g", "twin", "deleteUnreachable: true"));
    await project.up();

    const identities = new RegExp(
      `created in: .*${await identityOf(rig)}.*\\n.*connected to: .*${await identityOf(other)}`,
    );
    assert.match(await fails(project.destroy([], { KUBECONFIG: wrong.kubeconfigPath })), identities);
    assert.match(await fails(project.destroy([], { K8S_TEARDOWN_KUBECONFIG: wrong.kubeconfigPath })), identities);
    assert.deepEqual(wrong.writes(), []);
    assert.equal(driver.entries("mount").length, 1);
    await untouched();
  });

  test("a new cluster at the old address is refused, and an update prints the command that moves the guard", async () => {
    const proxy = await rig.proxy({});
    const guard = (seconds) => drainingGuard("g", "rebuilt", `timeoutSeconds: ${seconds}`);
    const project = await guardsOnly(rig, guard(60), { KUBECONFIG: proxy.kubeconfigPath });
    await project.up();

    proxy.hook = rebuilt;
    assert.match(await fails(project.destroy()), /leads to another cluster/);
    project.setProgram(program(guard(90)));
    await succeeds(project.shell(commandMatching(await fails(project.pulumi(UP)), /--replace/)));
    assert.deepEqual(stubs(project).map(recordedBy), [await identityOf(other)]);
    assert.deepEqual(proxy.writes(), []);
  });

  test("it comes from the arguments, a provider, what the guard depends on, or the stack's configuration", async () => {
    const ambient = await rig.proxy({ hook: () => ({ status: 403 }) });
    const source = (context) =>
      program(`
        const guard = (name, opts, args) => new teardown.LoadBalancerGuard(name, args, opts);
        const kubeconfig = process.env.BOTH;
        const provider = new k8s.Provider("main", { kubeconfig, context: "main" });
        const map = new k8s.core.v1.ConfigMap("map", {}, { provider });
        const parent = new pulumi.ComponentResource("test:index:Home", "home", {}, { providers: [provider] });
        const first = guard("provider", { provider });
        guard("providers", { providers: { kubernetes: provider } });
        guard("parent", { parent });
        guard("depends-on", { dependsOn: [map] });
        const opaque = new pulumi.ComponentResource("test:index:Opaque", "opaque", {}, { providers: [provider] });
        guard("depends-on-component", { dependsOn: [opaque] });
        guard("depends-on-guard", { dependsOn: [first] });
        guard("argument", { provider }, { kubeconfig });
        guard("config");
        guard("context", { provider }, { context: "${context}" });`);
    const project = await rig.project({
      program: source("other"),
      config: { "kubernetes:kubeconfig": other.kubeconfigPath },
      env: { KUBECONFIG: ambient.kubeconfigPath, BOTH: bothClusters() },
    });
    await project.up();
    const guardsIn = async (cluster) => {
      const identity = await identityOf(cluster);
      return stubNames(project).filter((name) => recordedBy(stubNamed(project, name)) === identity);
    };
    assert.deepEqual(await guardsIn(rig), [
      "depends-on",
      "depends-on-component",
      "depends-on-guard",
      "parent",
      "provider",
      "providers",
    ]);
    assert.deepEqual(await guardsIn(other), ["argument", "config", "context"]);
    assert.ok(!JSON.stringify(stubs(project)).includes(rig.token));

    const { id } = stubNamed(project, "context");
    project.setProgram(source("main"));
    assert.match((await project.up()).output, /context updating.*warning: The connection now leads to another cluster/);
    assert.equal(stubNamed(project, "context").id, id);
    assert.deepEqual(await guardsIn(other), ["argument", "config"]);
    assert.deepEqual(ambient.requests, []);
  });

  test("nothing is written once the CLI has been killed, and the next destroy finishes", async () => {
    const { driver, users } = await driverInUse(rig, "killed");
    const [untouched, proxy] = [await standing(rig, users), await rig.proxy({})];
    const project = await guardsOnly(rig, drainingGuard("g", "killed"), { KUBECONFIG: proxy.kubeconfigPath });
    await project.up();

    // The provider is in a process group of its own, and gets the answer to its scan after the CLI has died.
    const destroy = project.destroy();
    proxy.hook = async ({ path }) => {
      if (!path.endsWith("/persistentvolumeclaims")) return;
      destroy.kill("SIGKILL");
      await destroy;
    };
    assert.equal((await destroy).signal, "SIGKILL");
    await until(async () => (await proxy.connections()) === 0, { what: "the provider to hang up" });
    assert.deepEqual(proxy.writes(), []);
    await untouched();

    await succeeds(project.pulumi(["cancel", "--yes"]));
    await succeeds(project.destroy());
    assert.deepEqual(driver.entries(), []);
  });
});
