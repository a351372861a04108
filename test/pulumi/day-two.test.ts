import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  helmChart,
  ingress,
  loadBalancerService,
  manifest,
  namespace,
  operatorInstall,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { cloudProgram, cloudProject } from "../support/cluster-scene";
import { fails, standing, succeeds, UP } from "./declared";
import { commandMatching, program } from "./guard-support";
import { pythonProject } from "./plugin-support";
import { assertSays, byName, inProject, namesOf, objectsIn } from "./preview-support";

const rig = useRig();
const isCrd = ({ kind }) => kind === "CustomResourceDefinition";
const withoutCrds = (manifests) => manifests.filter((each) => !isCrd(each));

describe("an ordinary update of a stack with a guard", { concurrency: 2 }, () => {
  test("is refused if it strands load balancers or destroys custom resources, and reports the disks that it leaves", async () => {
    const home = { namespace: "charts" };
    await rig.api.apply(namespace("charts"));
    const balancers = rig.loadBalancerController({ name: "edge", ...home });
    // Pulumi would wait until its timeout for a CRD whose instances have lost their controller, so the chart does not hold it.
    await rig.api.apply(balancers.manifests.filter(isCrd));
    const operator = rig.operator({ name: "bases", ...home, kinds: [{ kind: "Database" }, { kind: "Unused" }] });
    const driver = await rig.install(rig.csiDriver({ name: "charts.example.com", ...home }));
    const without = (kind) => operator.manifests.filter((each) => !isCrd(each) || each.spec.names.kind !== kind);
    const source = ({ edge = true, db = true } = {}) =>
      program(`
        const chart = (name) => new k8s.helm.v4.Chart(name, { chart: "./" + name, namespace: "charts" });
        const classes = { ingressClasses: ["edge"], loadBalancerClasses: ["${balancers.loadBalancerClass}"] };
        new teardown.LoadBalancerGuard("edge", classes, { dependsOn: [${edge ? 'chart("edge")' : ""}] });
        new teardown.ControllerGuard("bases", { controller: chart("bases") }).coverStack();
        ${db ? 'chart("db");' : ""}`);
    const project = await rig.project({
      program: source(),
      files: {
        ...helmChart("edge", withoutCrds(balancers.manifests)),
        ...helmChart("bases", operator.manifests),
        ...helmChart("db", [statefulSet({ name: "db", ...home, storageClass: driver.storageClass, replicas: 2 })]),
      },
    });
    const created = (await project.up()).output;
    assertSays(created, /Covers the load balancer controller\. A destroy would now have nothing to delete\./);
    assert.doesNotMatch(created, /Guard .*warning/);
    const users = [
      loadBalancerService({ name: "web", ...home, className: balancers.loadBalancerClass }),
      ingress({ name: "site", ...home, className: "edge" }),
      operator.resource({ name: "production", ...home, kind: "Database" }),
    ];
    await rig.api.apply(users);
    await until(() => balancers.entries("load-balancer").length === 2 && operator.entries().length === 1);
    const untouched = await standing(rig, [...users, ...balancers.manifests, ...without("Unused")]);

    const stranding =
      /must clean up after these live objects:\n(?=[^]*Service charts\/web)(?=[^]*Ingress charts\/site)/;
    const destroying = /destroys these live objects:\n +Database charts\/production goes with CustomResourceDefinition/;
    project.setProgram(source({ edge: false }));
    assertSays(
      await fails(project.pulumi(["preview"])),
      stranding,
      /- Deletes 2 load balancers: [^]*npx k8s-teardown delete .*service\/web.* -n charts/,
    );
    project.setProgram(source());
    project.write(helmChart("bases", without("Database")));
    assertSays(await fails(project.pulumi(["preview"])), destroying);
    const upgrade = await fails(project.pulumi([...UP, "--continue-on-error"]));
    assertSays(upgrade, destroying);
    await untouched();

    // The install still serves all that is in use, and the database's chart goes.
    project.setProgram(source({ db: false }));
    project.write(helmChart("bases", without("Unused")));
    const handles = driver.entries("disk").map(({ id }) => new RegExp(`PersistentVolumeClaim charts/\\S+ \\(${id}\\)`));
    assert.equal(handles.length, 2);
    const upgraded = (await project.up()).output;
    assertSays(upgraded, /leaves these behind, with their disks/, ...handles);
    assert.doesNotMatch(upgraded, /may strand/);
    await untouched();

    project.setProgram(source({ db: false, edge: false }));
    const refusal = await fails(project.pulumi(UP));
    await untouched();
    const agreed = await succeeds(project.shell(commandMatching(refusal, /K8S_TEARDOWN_DEPENDENTS=keep/)));
    assertSays(agreed, /warning: This update removes the controller/);
    assert.equal(await rig.api.get(balancers.manifests.at(-1)), undefined);
    await succeeds(inProject(project, `${/npx k8s-teardown delete .*/.exec(upgrade)} --yes`));
    assert.deepEqual(operator.entries(), []);
  });

  test("is refused while a CRD's instances cannot be listed, and only warned of on a sign or under keep", async () => {
    const home = { namespace: "unsure" };
    await rig.api.apply(namespace("unsure"));
    const install = operatorInstall({ name: "unsure", ...home });
    const proxy = await rig.proxy();
    const source = (groups: string[], dependents = "wait") =>
      program(`
        const dependsOn = [${groups.map((name) => `group("${name}", data.${name})`).join()}];
        const args = { groups: ["unsure.example.com"], dependents: "${dependents}", kubeconfig: process.env.PROXIED };
        new teardown.OperatorGuard("unsure", args, { dependsOn });`);
    const project = await rig.project({
      data: { crds: install.filter(isCrd), controller: withoutCrds(install) },
      env: { PROXIED: proxy.kubeconfig },
      program: source(["crds", "controller"]),
    });
    await project.up();
    await rig.api.apply(manifest("unsure.example.com/v1", "Widget", { name: "w", ...home }));
    const preview = (...args: Parameters<typeof source>) => {
      project.setProgram(source(...args));
      return project.pulumi(["preview"]);
    };

    // With no finalizer on the object, nothing proves that it needs the controller.
    assertSays(await succeeds(preview(["crds"])), /warning: This update may strand or destroy.*\n +Widget unsure\/w/);
    assertSays(await succeeds(preview(["controller"], "keep")), /warning: This update destroys.*\n +Widget unsure\/w/);
    proxy.hook = ({ path }) => (path.endsWith("/widgets") ? { status: 500 } : undefined);
    assertSays(
      await fails(preview(["controller"])),
      /CustomResourceDefinition widgets\.unsure\.example\.com goes with contents that cannot be read/,
      /warning: Could not check all that this update removes\. .*widgets\.unsure\.example\.com/,
    );
  });

  test("is refused if, in Python, the guarded chart loses a CRD that has an instance", async () => {
    const home = { namespace: "python" };
    await rig.api.apply(namespace("python"));
    const operator = rig.operator({ name: "python", ...home });
    const project = await pythonProject(rig, {
      files: helmChart("chart", operator.manifests),
      source: `teardown.ControllerGuard("operator", controller=k8s.helm.v4.Chart("operator", chart="./chart"))`,
    });
    await project.up();
    const untouched = await standing(rig, await rig.api.apply(operator.resource({ name: "w", ...home })));
    project.write(helmChart("chart", withoutCrds(operator.manifests)));
    assertSays(await fails(project.pulumi(UP)), /destroys these live objects:\n +Widget python\/w goes with/);
    await untouched();
  });

  test("is checked by a ClusterGuard for the whole stack, which passes a rename, and is in the stack's preview", async () => {
    const home = { namespace: "whole" };
    await rig.api.apply(namespace("whole"));
    const [grouped, released] = ["grouped", "released"].map((name) => rig.operator({ name, ...home }));
    const source = (name, values = "{}") =>
      cloudProgram(`
        ${name ? `new k8s.yaml.v2.ConfigGroup("${name}", { objs: data.objs, resourcePrefix: "" }, { provider, aliases: [{ name: "old" }] });` : ""}
        new k8s.helm.v3.Release("released", { chart: "./released", namespace: "whole", values: ${values} }, { provider });
        new teardown.ClusterGuard("all", { cluster, external: "delete" }, { provider });`);
    const files = helmChart("released", released.manifests);
    const { project } = await cloudProject(rig, source("old"), { data: { objs: grouped.manifests }, files });
    assertSays((await project.up()).output, /Guards cluster \w+ at https:/);
    const widgets = [grouped, released].map((operator) => operator.resource({ name: "w", ...home }));
    await rig.api.apply(widgets);
    await until(() => grouped.entries().length + released.entries().length === 2);
    const untouched = await standing(rig, [...widgets, ...grouped.manifests]);

    const plan = await inProject(project, "k8s-teardown plan --stack dev -o json");
    const { all } = byName(JSON.parse(plan.stdout).components);
    assert.ok(namesOf(objectsIn(all.plan)).includes("Widget whole/w"), plan.output);

    project.setProgram(source(""));
    assertSays(
      await fails(project.pulumi(UP)),
      /destroys these live objects:\n +Widget whole\/w goes with .*widgets\.grouped/,
    );
    project.setProgram(source("new", "{ changed: true }"));
    const renamed = await succeeds(project.pulumi(["up", "--yes"]));
    assertSays(
      renamed,
      /Release released changes, and Helm applies that before.*\n +Widget whole\/w goes with .*widgets\.released/,
    );
    assert.doesNotMatch(renamed, /widgets\.grouped\.example\.com\n|may strand/);
    await untouched();
  });

  test("warns at the first up of a controller that the guard does not hold and of an early user, and then stays quiet", async () => {
    const home = { namespace: "wiring" };
    await rig.api.apply(namespace("wiring"));
    const driver = rig.csiDriver({ name: "wiring.example.com", ...home });
    const app = (name) => statefulSet({ name, ...home, storageClass: driver.storageClass, replicas: 1 });
    const project = await rig.project({
      data: { driver: driver.manifests, early: app("early"), late: app("late") },
      program: program(`
        const early = new k8s.apps.v1.StatefulSet("early", data.early, { dependsOn: [group("driver", data.driver)] });
        const guard = new teardown.CsiDriverGuard("disks", { driver: "wiring.example.com" }).coverStack();
        new k8s.core.v1.ConfigMap("after", { metadata: { namespace: "wiring" } }).id.apply(() => {
          new k8s.apps.v1.StatefulSet("late", data.late);
        });`),
    });
    const { output } = await project.up();
    assertSays(
      output,
      /warning: The stack has .*DaemonSet wiring\/.*seems to be the controller, but this guard does not depend on it/,
      /warning: The stack has StatefulSet wiring\/early, which needs the controller but is declared before this guard/,
    );
    // What a late apply() declares is not known to the guard, and must not be taken for removed.
    assert.doesNotMatch((await project.up(["--expect-no-changes"])).output, /Guard \(disks\):/);
  });
});
