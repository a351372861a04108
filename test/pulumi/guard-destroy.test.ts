import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  checkout,
  claim,
  gateway,
  gatewayCrds,
  helmChart,
  ingress,
  loadBalancerService,
  namespace,
  statefulSet,
  toYaml,
  until,
  useRig,
} from "../rig";
import { assertUntouched, fails, printedCommand, program, stubs, succeeds } from "./guard-support";

const rig = useRig();

/** A driver and an app of two replicas, in a namespace of their own. */
async function storage(name, options = {}) {
  await rig.api.apply(namespace(name));
  const driver = rig.csiDriver({ name: `${name}.example.com`, namespace: name, ...options });
  const app = statefulSet({ name: "db", namespace: name, storageClass: driver.storageClass, replicas: 2 });
  return { driver, app, mounted: () => until(() => driver.entries("mount").length === 2) };
}

async function operatorIn(name, options = {}) {
  await rig.api.apply(namespace(name));
  return rig.operator({ name, namespace: name, ...options });
}

describe("pulumi destroy with guards", { concurrency: 3 }, () => {
  test("[main] a guarded CSI driver outlives its disks, and an unguarded one leaks them", async () => {
    const [guarded, control] = [await storage("guarded", { deleteMs: 1500 }), await storage("control")];
    const project = await rig.project({
      data: { guarded: [guarded.driver.manifests, [guarded.app]], control: [control.driver.manifests, [control.app]] },
      program: program(`
        const provider = new k8s.Provider("cluster", { kubeconfig: pulumi.secret(process.env.KUBECONFIG_TEXT) });
        const driver = group("driver", data.guarded[0], { provider });
        const guard = new teardown.CsiDriverGuard(
          "storage", { driver: "guarded.example.com", volumes: "delete" }, { dependsOn: [driver] });
        group("app", data.guarded[1], { provider, dependsOn: [guard] });

        const bare = group("bare-driver", data.control[0], { provider });
        group("bare-app", data.control[1], { provider, dependsOn: [bare] });`),
      env: { KUBECONFIG_TEXT: rig.kubeconfig },
    });
    await project.up();
    await Promise.all([guarded.mounted(), control.mounted()]);

    const [stub] = stubs(project);
    assert.equal(stub.outputs.format, 1);
    assert.ok(stub.outputs.connection.kubeconfig.ciphertext);
    assert.ok(stub.outputs.__provider.length < 1000);
    assert.ok(!JSON.stringify([stub.inputs, stub.outputs]).includes(checkout));
    assert.ok(!JSON.stringify(project.state()).includes(rig.token));

    const output = await succeeds(project.destroy());
    assert.deepEqual(guarded.driver.entries(), []);
    assert.equal(control.driver.entries("disk").length, 2);
    assert.deepEqual(project.resources(), []);
    assert.match(output, /CsiDriverGuard storage deleting.*[Ww]aiting.*PersistentVolume/);
  });

  test("coverStack orders a Release after a Chart, in the cluster of the Chart's provider", async () => {
    const { driver, app, mounted } = await storage("helm");
    const ambient = await rig.proxy({ hook: () => ({ status: 403 }) });
    const project = await rig.project({
      files: { ...helmChart("driver", driver.manifests), ...helmChart("app", [app]) },
      program: program(`
        const provider = new k8s.Provider("cluster", { kubeconfig: process.env.KUBECONFIG_TEXT });
        const chart = new k8s.helm.v4.Chart("driver", { chart: "./driver", namespace: "helm" }, { provider });
        new teardown.CsiDriverGuard("storage", { driver: "helm.example.com", volumes: "delete" }, { dependsOn: [chart] })
          .coverStack();
        new k8s.helm.v3.Release("app", { chart: "./app", namespace: "helm" }, { provider });`),
      env: { KUBECONFIG: ambient.kubeconfigPath, KUBECONFIG_TEXT: rig.kubeconfig },
    });
    await project.up();
    await mounted();
    assert.ok(!JSON.stringify(project.state()).includes(rig.token));
    await succeeds(project.pulumi(["preview", "--expect-no-changes"]));

    await succeeds(project.destroy());
    assert.deepEqual(driver.entries(), []);
    assert.deepEqual(ambient.requests, []);
  });

  test("default policies and a managed user are refused, and the printed commands finish the job", async () => {
    const [plain, managed] = [await storage("plain"), await storage("managed")];
    await Promise.all([rig.install(plain.driver), rig.install(managed.driver)]);
    const data = claim({ name: "data", namespace: "plain", storageClass: plain.driver.storageClass });
    await rig.api.apply(data);
    const otherStack = await rig.project({
      data: { app: managed.app },
      program: program(`new k8s.apps.v1.StatefulSet("db", data.app);`),
    });
    const project = await rig.project({
      program: program(`
        new teardown.CsiDriverGuard("plain", { driver: "plain.example.com" });
        new teardown.CsiDriverGuard("managed", { driver: "managed.example.com", dependents: "delete", volumes: "delete" });`),
    });
    await Promise.all([otherStack.up(), project.up(), managed.mounted()]);

    const output = await fails(project.destroy(["--stack", "dev"]));
    await assertUntouched(rig.api, data, managed.app);
    assert.equal(managed.driver.entries("mount").length, 2);
    assert.match(output, /PersistentVolumeClaim plain\/data/);
    assert.match(output, /StatefulSet managed\/db[^]*dependsOn[^]*another stack/);
    assert.equal(output.split("Diagnostics:")[1].match(/Refused to tear down CSI driver plain/g).length, 1);

    // Each command reaches only its own guard, so that the other refuses again.
    const first = await fails(project.shell(printedCommand(output, /ONLY=plain .*VOLUMES=delete .*--stack=dev/)));
    assert.deepEqual(plain.driver.entries(), []);
    await assertUntouched(rig.api, managed.app);
    await succeeds(project.shell(printedCommand(first, /ONLY=managed .*DEPENDENTS=delete/)));
    assert.deepEqual(managed.driver.entries(), []);
  });

  test("guarded operators and balancer controllers outlive run-time objects; unguarded ones leak or hang", async () => {
    await rig.api.apply(gatewayCrds(), namespace("team-a"), namespace("team-b"));
    const kinds = [{ kind: "Widget" }, { kind: "Site", scope: "Cluster" }];
    const side = async (name) => {
      const operator = await operatorIn(name, { kinds, finalizeMs: 500 });
      const balancer = rig.loadBalancerController({
        name: `${name}-lb`,
        namespace: name,
        gateways: true,
        deleteMs: 500,
      });
      const users = [
        operator.resource({ name, namespace: "team-a" }),
        operator.resource({ name, namespace: "team-b" }),
        operator.resource({ name, kind: "Site" }),
        gateway({ name, namespace: "team-a", className: balancer.gatewayClass }),
        ingress({ name, namespace: "team-b", className: balancer.ingressClass }),
        loadBalancerService({ name: `${name}-direct`, namespace: "team-b", className: balancer.loadBalancerClass }),
      ];
      const { ingressClass, gatewayClass, loadBalancerClass } = balancer;
      const classes = {
        ingressClasses: [ingressClass],
        gatewayClasses: [gatewayClass],
        loadBalancerClasses: [loadBalancerClass],
      };
      return { operator, balancer, users, data: { objs: [...operator.manifests, ...balancer.manifests], classes } };
    };
    const [guarded, control] = [await side("served"), await side("orphaned")];
    const project = await rig.project({
      data: { guarded: guarded.data, control: control.data },
      program: program(`
        const opts = { dependsOn: [group("guarded", data.guarded.objs)] };
        new teardown.OperatorGuard("operator", { groups: ["served.example.com"], dependents: "delete" }, opts);
        new teardown.LoadBalancerGuard("balancers", { ...data.guarded.classes, dependents: "delete" }, opts);

        for (const obj of data.control.objs) obj.metadata.annotations = { "pulumi.com/timeoutSeconds": "3" };
        group("control", data.control.objs);`),
    });
    await project.up();
    for (const { operator, balancer, users } of [guarded, control]) {
      await rig.api.apply(users);
      await until(() => operator.entries().length === 3 && balancer.entries("load-balancer").length === 3);
    }
    // The control's controllers go first, as they may in any destroy.
    const deployments = project.resources().filter(({ urn }) => /:Deployment::control:/.test(urn));
    await succeeds(project.destroy(deployments.flatMap(({ urn }) => ["--target", urn])));

    const output = await fails(project.destroy(["--continue-on-error"]));
    assert.deepEqual([guarded.operator.entries(), guarded.balancer.entries()], [[], []]);
    for (const crd of guarded.operator.crds) assert.equal(await rig.api.exists(crd), false, output);
    assert.equal(control.operator.entries().length, 3);
    assert.equal(control.balancer.entries("load-balancer").length, 3);
    assert.ok((await rig.api.get(control.operator.crds[0])).metadata.deletionTimestamp);
  });

  test("a finalizer that nobody serves times out before the CRD is deleted, and the next destroy resumes", async () => {
    const operator = await operatorIn("deadlock");
    const project = await rig.project({
      data: { operator: operator.manifests },
      program: program(`
        new teardown.OperatorGuard(
          "operator",
          { crds: ["widgets.deadlock.example.com"], dependents: "delete" },
          { dependsOn: [group("operator", data.operator)], customTimeouts: { delete: "4s" } });`),
    });
    await project.up();
    const stuck = operator.resource({ name: "stuck", namespace: "deadlock", finalizers: ["nobody.example.org/hold"] });
    await rig.api.apply(stuck, operator.resource({ name: "fine", namespace: "deadlock" }));
    await until(() => operator.entries().length === 2);

    const output = await fails(project.destroy());
    assert.match(output, /OperatorGuard operator deleting.*deadlock\/stuck.*nobody.example.org\/hold/);
    assert.match(output, /Timed out after[^]*Widget deadlock\/stuck[^]*nobody.example.org\/hold/);
    await assertUntouched(rig.api, ...operator.manifests);

    const resumed = await succeeds(
      project.destroy([], { K8S_TEARDOWN_RELEASE_FINALIZERS: "nobody.example.org/hold=1s" }),
    );
    assert.match(resumed, /warning: .*nobody.example.org\/hold/);
    assert.deepEqual(operator.entries(), []);
    assert.equal(await rig.api.exists(operator.crds[0]), false);
  });

  test("ControllerGuard finds what each kind of controller input serves", async () => {
    const names = ["chart", "release", "group", "file", "set", "workload", "addon", "listed", "bystander"];
    const operators = Object.fromEntries(
      await Promise.all(names.map(async (name) => [name, await operatorIn(name, { finalizeMs: 300 })])),
    );
    const { chart, release, group, file, set, workload, addon, listed, bystander } = operators;
    await Promise.all([addon, listed, bystander].map((operator) => rig.install(operator)));
    await rig.api.apply(workload.manifests.slice(0, -1));
    const bare = release.manifests.map((object) => ({
      ...object,
      metadata: { ...object.metadata, namespace: undefined },
    }));
    const project = await rig.project({
      data: {
        group: [...group.manifests, group.resource({ name: "own", namespace: "group" })],
        set: set.manifests,
        workload: workload.manifests.at(-1),
      },
      files: {
        ...helmChart("chart", chart.manifests),
        ...helmChart("release", bare),
        "file.yaml": toYaml(file.manifests),
      },
      program: program(`
        const guard = (name, controller) => new teardown.ControllerGuard(name, { controller, dependents: "delete" });
        guard("chart", new k8s.helm.v4.Chart("chart", { chart: "./chart", namespace: "chart" }));
        guard("release", new k8s.helm.v3.Release("release", { chart: "./release", namespace: "release" }));
        guard("group", group("group", data.group));
        guard("file", new k8s.yaml.v2.ConfigFile("file", { file: "file.yaml" }));
        guard("set", new teardown.ManagedSet("set", { objects: data.set }));
        guard("workload", new k8s.apps.v1.Deployment("workload", data.workload));
        guard("addons", [
          { namespace: "addon", kind: "deployments", name: pulumi.output("addon") },
          Promise.resolve({ namespace: "listed", kind: "Deployment", name: "listed" }),
        ]);`),
    });
    await succeeds(project.pulumi(["preview"]));
    const { output } = await project.up();
    for (const name of names) {
      assert.equal(output.includes(`widgets.${name}.example.com`), name !== "bystander", `${name} in:\n${output}`);
      await rig.api.apply(operators[name].resource({ name: "w", namespace: "default" }));
      await until(() => operators[name].entries().length === (name === "group" ? 2 : 1));
    }
    const stored = stubs(project).find(({ outputs }) => outputs.name === "group").outputs.args.controller;
    assert.deepEqual(
      stored.filter(({ kind }) => kind === "Widget"),
      [{ apiVersion: "group.example.com/v1", kind: "Widget", namespace: "group", name: "own" }],
    );

    await succeeds(project.destroy());
    assert.deepEqual(
      names.filter((name) => operators[name].entries().length > 0),
      ["bystander"],
    );
    await assertUntouched(rig.api, ...addon.manifests, bystander.resource({ name: "w", namespace: "default" }));
  });
});
