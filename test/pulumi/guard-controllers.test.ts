import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  gateway,
  gatewayCrds,
  helmChart,
  ingress,
  loadBalancerService,
  namespace,
  pod,
  secret,
  timedOut,
  toYaml,
  until,
  useRig,
} from "../rig";
import { assertGone, fails, standing, succeeds } from "./declared";
import { program, stubNamed } from "./guard-support";
import { inProject, namesOf, objectsIn } from "./preview-support";

const rig = useRig();

async function operatorIn(name, options = {}) {
  await rig.api.apply(namespace(name));
  return rig.operator({ name, namespace: name, ...options });
}

const isCrd = ({ kind }) => kind === "CustomResourceDefinition";

/** An operator and a load balancer controller with every dependsOn that a user could write, and what runs on them. */
async function platform(name, guards) {
  const [a, b, labels] = [`${name}-a`, `${name}-b`, { "finalized-by": name }];
  await rig.api.apply(gatewayCrds(), namespace(a), namespace(b));
  const balancer = rig.loadBalancerController({
    name: `${name}-lb`,
    namespace: name,
    gateways: true,
    gatewayOwner: "none",
    deleteMs: 500,
  });
  const { ingressClass, gatewayClass, loadBalancerClass: className } = balancer;
  const operator = await operatorIn(name, {
    kinds: [{ kind: "Widget" }, { kind: "Site", scope: "Cluster" }],
    alsoFinalizes: ["Pod", "Secret", "Namespace"].map((kind) => ({ apiVersion: "v1", kind, labels })),
    children: ({ metadata }) => (metadata.name === "exposed" ? [loadBalancerService({ name: "made", className })] : []),
    childOwner: "non-blocking",
    finalizeMs: 500,
  });
  const objects = [...operator.manifests, ...balancer.manifests];
  const annotations = { "pulumi.com/timeoutSeconds": "5" };
  const project = await rig.project({
    data: {
      crds: objects.filter(isCrd).map((crd) => ({ ...crd, metadata: { ...crd.metadata, annotations } })),
      rest: objects.filter((object) => !isCrd(object)),
      classes: { ingressClasses: [ingressClass], gatewayClasses: [gatewayClass], loadBalancerClasses: [className] },
    },
    program: program(`
      const opts = { dependsOn: [group("controllers", data.rest, { dependsOn: [group("crds", data.crds)] })] };
      ${guards}`),
  });
  await project.up();

  const users = [
    operator.resource({ name: "exposed", namespace: a }),
    operator.resource({ name: "plain", namespace: b }),
    operator.resource({ name, kind: "Site" }),
    pod({ name: "worker", namespace: a, labels }),
    secret({ name, namespace: a, labels }),
    namespace(`${name}-tenant`, { labels }),
    gateway({ name, namespace: a, className: gatewayClass }),
    ingress({ name, namespace: b, className: ingressClass }),
  ];
  await rig.api.apply(users);
  await until(() => operator.entries().length === 6 && balancer.entries().length === 4);
  return { operator, balancer, project, objects, users };
}

describe("pulumi destroy of operators and load balancer controllers", { concurrency: 3 }, () => {
  test("ControllerGuard finds what each kind of input serves, and warns if that is nothing", async () => {
    const names = ["chart", "release", "group", "file", "set", "workload", "addon", "listed", "bystander"];
    const operators = Object.fromEntries(
      await Promise.all(names.map(async (name) => [name, await operatorIn(name, { finalizeMs: 300 })])),
    );
    const { chart, release, group, file, set, workload, addon, listed, bystander } = operators;
    await Promise.all([addon, listed, bystander].map((operator) => rig.install(operator)));
    await rig.api.apply(workload.manifests.slice(0, -1));
    const bare = release.manifests.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: undefined } }));
    const project = await rig.project({
      data: {
        group: [...group.manifests, group.resource({ name: "own", namespace: "group" })],
        set: set.manifests,
        workload: workload.manifests.at(-1),
        idle: [secret({ name: "idle", namespace: "default" })],
      },
      files: {
        ...helmChart("chart", [...chart.manifests, chart.resource({ name: "chart", namespace: "chart" })]),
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
        ]);
        guard("idle", group("idle", data.idle));`),
    });
    const output = await succeeds(project.pulumi(["up", "--yes"]));
    await succeeds(project.pulumi(["preview", "--expect-no-changes"]));
    const widgets = names.map((name) => operators[name].resource({ name: "w", namespace: "default" }));
    await rig.api.apply(widgets);
    for (const name of names) {
      assert.equal(output.includes(`widgets.${name}.example.com`), name !== "bystander", `${name} in:\n${output}`);
      await until(() => operators[name].entries().length === (["chart", "group"].includes(name) ? 2 : 1));
    }
    const warned = new Set(Array.from(output.matchAll(/ControllerGuard (\w+) creating.*warning/g), ([, name]) => name));
    assert.deepEqual([...warned], ["idle"], output);
    assert.deepEqual(
      stubNamed(project, "group").outputs.args.controller.filter(({ kind }) => kind === "Widget"),
      [{ apiVersion: "group.example.com/v1", kind: "Widget", namespace: "group", name: "own" }],
    );
    for (const name of ["chart", "group", "file"]) {
      const members = project
        .resources()
        .filter(({ parent }) => parent?.endsWith(`::${name}`) && parent.includes("::kubernetes:"));
      const { dependencies } = stubNamed(project, name);
      assert.ok(
        members.length > 0 && members.every(({ urn }) => dependencies.includes(urn)),
        `a refusal must spare all of ${name}`,
      );
    }
    const untouched = await standing(rig, [...addon.manifests, ...listed.manifests, widgets.at(-1)]);

    await succeeds(project.destroy());
    assert.deepEqual(
      names.filter((name) => operators[name].entries().length > 0),
      ["bystander"],
    );
    await untouched();
  });

  test("ControllerGuard spares the objects of an install that the stack retains, and its preview agrees", async () => {
    const [retained, orphaned, dropped] = await Promise.all(
      ["retained", "orphaned-set", "dropped"].map((name) => operatorIn(name)),
    );
    const [inGroup, inSet, drained] = [retained, orphaned, dropped].map((operator) =>
      operator.resource({ name: "own", namespace: operator.options.namespace }),
    );
    const project = await rig.project({
      data: {
        retained: [...retained.manifests, inGroup],
        orphaned: [...orphaned.manifests, inSet],
        dropped: [...dropped.manifests, drained],
      },
      program: program(`
        const guard = (name, controller) => new teardown.ControllerGuard(name, { controller });
        const retain = ({ props, opts }) => ({ props, opts: { ...opts, retainOnDelete: true } });
        guard("retained", group("retained", data.retained, { transforms: [retain] }));
        guard("orphaned", new teardown.ManagedSet("set", { objects: data.orphaned, deletionPolicy: "orphan" }));
        guard("dropped", group("dropped", data.dropped));`),
    });
    await project.up();
    await until(() => [retained, orphaned, dropped].every((operator) => operator.entries().length === 1));
    const untouched = await standing(rig, [inGroup, inSet]);

    const { components } = JSON.parse((await inProject(project, "k8s-teardown plan --stack dev -o json")).stdout);
    const planned = components.flatMap(({ plan }) => (plan ? namesOf(objectsIn(plan)) : []));
    assert.deepEqual(planned, ["Widget dropped/own"]);
    await succeeds(project.destroy());
    await untouched();
    assert.deepEqual(dropped.entries(), []);
  });

  test("ControllerGuard finds the users of a Release whose CRDs are in its crds folder", async () => {
    const operator = await operatorIn("backups");
    const project = await rig.project({
      files: {
        ...helmChart(
          "backups",
          operator.manifests.filter((each) => !isCrd(each)),
        ),
        "backups/crds/all.yaml": toYaml(operator.crds),
      },
      program: program(`
        const controller = new k8s.helm.v3.Release("backups", { chart: "./backups", namespace: "backups" });
        new teardown.ControllerGuard("backups", { controller, dependents: "delete" });`),
    });
    await project.up();
    await rig.api.apply(operator.resource({ name: "nightly", namespace: "default" }));
    await until(() => operator.entries().length === 1);
    await succeeds(project.destroy());
    assert.deepEqual(operator.entries(), []);
  });

  test("[main] with guards, all that was made at run time is finalized before the controllers go", async () => {
    const { operator, balancer, project, objects, users } = await platform(
      "served",
      `const guard = (type, name, args) => new teardown[type](name, { ...args, dependents: "delete" }, opts);
       guard("OperatorGuard", "groups", { groups: ["served.example.com"] });
       guard("OperatorGuard", "finalizers", { finalizers: ["served.example.com/*"] });
       guard("LoadBalancerGuard", "balancers", data.classes);`,
    );
    balancer.options.adoptMs = 600_000;
    const late = loadBalancerService({ name: "late", namespace: "served-b", className: balancer.loadBalancerClass });
    const bystanders = [
      secret({ name: "other", namespace: "served-a", finalizers: ["other.example.com/cleanup"] }),
      loadBalancerService({ name: "other", namespace: "served-a", className: "other.example.com/nlb" }),
      ingress({ name: "other", namespace: "served-a", className: "other" }),
    ];
    await rig.api.apply(late, bystanders);
    const untouched = await standing(rig, bystanders);

    await succeeds(project.destroy());
    assert.deepEqual([...operator.entries(), ...balancer.entries()], []);
    await assertGone(rig, [...objects, ...users, late]);
    await untouched();
  });

  test("the control: without guards, the same program hangs on its CRDs and leaks its load balancers", async () => {
    const { operator, balancer, project } = await platform("orphaned", "");
    await fails(project.destroy());
    assert.ok((await rig.api.get(operator.crds[0])).metadata.deletionTimestamp);
    assert.equal(operator.entries().length, 6);
    assert.equal(balancer.entries("load-balancer").length, 3);
  });

  test("a finalizer that nobody serves is named at once, and times out before the CRD is deleted", async () => {
    const operator = await operatorIn("deadlock", { kinds: [{ kind: "Widget" }, { kind: "Gadget" }] });
    const gadget = operator.resource({ name: "unnamed", namespace: "deadlock", kind: "Gadget" });
    const project = await rig.project({
      data: { operator: operator.manifests.filter((object) => object.spec?.names?.kind !== "Gadget") },
      program: program(`
        const parent = new pulumi.ComponentResource("test:index:Platform", "platform");
        group("operator", data.operator, { parent });
        new teardown.OperatorGuard(
          "operator",
          { crds: ["widgets.deadlock.example.com"], dependents: "delete" },
          { dependsOn: [parent], customTimeouts: { delete: "10s" } });`),
    });
    await Promise.all([project.up(), rig.api.apply(operator.crds[1])]);
    const stuck = operator.resource({ name: "stuck", namespace: "deadlock", finalizers: ["nobody.example.org/hold"] });
    await rig.api.apply(stuck, gadget, operator.resource({ name: "fine", namespace: "deadlock" }));
    await until(() => operator.entries().length === 3);
    const [installed, spared] = [await standing(rig, operator.manifests), await standing(rig, [gadget])];

    const atOnce =
      /OperatorGuard operator deleting.* waiting.*deadlock\/stuck.*nobody.example.org\/hold \(.* gone, \ds\)/;
    const atTheEnd = /Timed out after[^]*Widget deadlock\/stuck[^]*nobody.example.org\/hold/;
    const both = new RegExp(`${atOnce.source}[^]*${atTheEnd.source}`);
    await fails(timedOut(() => project.destroy(["--continue-on-error"]), both));
    await installed();

    const release = { K8S_TEARDOWN_RELEASE_FINALIZERS: "nobody.example.org/hold=1s", K8S_TEARDOWN_TIMEOUT: "5m" };
    assert.match(await succeeds(project.destroy([], release)), /warning: .*nobody.example.org\/hold/);
    assert.equal(operator.entries().length, 1);
    await assertGone(rig, [operator.crds[0]]);
    await spared();
  });
});
