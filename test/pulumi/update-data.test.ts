import assert from "node:assert/strict";
import { test } from "node:test";
import { claim, crd, deployment, helmChart, manifest, namespace, ownedBy, statefulSet, until, useRig } from "../rig";
import { fails, standing, succeeds, UP } from "./declared";
import { commandMatching, program } from "./guard-support";
import { assertSays, inProject } from "./preview-support";

const rig = useRig();

test("an update loses data only with consent to that, whether it removes or replaces, and whatever keeps the check from running", async () => {
  const proxy = await rig.proxy();
  const annotations = { "pulumi.com/skipAwait": "true" };
  const chartWith = (size) =>
    helmChart("db", [
      claim({ name: "own", namespace: "default", storageClass: "none", annotations, labels: { size } }),
    ]);
  const source = ({ early = "shop", late = "blog" } = {}) =>
    program(`
      const space = (id, name, opts) => new k8s.core.v1.Namespace(id, { metadata: { name } }, opts);
      const transforms = [({ custom, props, opts }) => custom ? { props, opts: { ...opts, replaceOnChanges: ["metadata.labels.size"] } } : undefined];
      const dependsOn = [new k8s.helm.v4.Chart("db", { chart: "./db" }, { transforms }), ${early && `space("early", "${early}")`}];
      const args = { groups: ["acme.example.com"], dependents: "keep", kubeconfig: process.env.PROXIED };
      const guard = new teardown.OperatorGuard("guard", args, { dependsOn });
      new teardown.CsiDriverGuard("disks", { driver: "disk.example.com" }).coverStack();
      space("late", "${late}");`);
  await rig.api.apply({
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "disk" },
    provisioner: "disk.example.com",
  });
  const project = await rig.project({
    program: source(),
    files: chartWith("small"),
    env: { PROXIED: proxy.kubeconfig },
  });
  await project.up();
  const [inShop, inBlog] = await rig.api.apply([
    claim({ name: "data", namespace: "shop", storageClass: "none" }),
    claim({ name: "data", namespace: "blog", storageClass: "disk" }),
  ]);
  const untouched = await standing(rig, [inShop, inBlog]);
  const loses = (name) => new RegExp(`destroys this data:\\n(.*\\n)*? +PersistentVolumeClaim ${name} `);

  // One preview replaces a namespace that a guard holds, one that waits for a guard, and a chart's claim.
  project.setProgram(source({ early: "shop-dev", late: "blog-dev" }));
  project.write(chartWith("large"));
  const preview = await fails(project.pulumi(["preview", "--exclude", "**::unrelated"]));
  assertSays(preview, loses("shop/data"), loses("default/own"));
  project.setProgram(source({ late: "blog-dev" }));
  project.write(chartWith("small"));
  assertSays(await fails(project.pulumi(UP)), loses("blog/data"));

  proxy.hook = () => ({ status: 401 });
  project.setProgram(source());
  await succeeds(project.pulumi(UP));
  project.setProgram(source({ early: "" }));
  assertSays(await fails(project.pulumi(UP)), /Refused this update.* could not be checked/);
  proxy.hook = undefined;

  project.setProgram(source({ early: "shop-dev" }));
  const refusal = await fails(project.pulumi(UP));
  assertSays(refusal, loses("shop/data"), /replaced already.*\n.*Namespace::early/);
  await untouched();
  const agreed = await succeeds(project.shell(commandMatching(refusal, /K8S_TEARDOWN_VOLUMES=delete/)));
  assertSays(agreed, /warning: This update destroys this data/);
  assert.equal(await rig.api.get(inShop), undefined);
});

test("an update that replaces a CRD with instances, or a controller by one with no rights, is refused", async () => {
  const operator = rig.operator({ name: "bases" });
  const source = program(`
    const install = group("install", data.install);
    new teardown.ControllerGuard("bases", { controller: install });`);
  const project = await rig.project({ program: source, data: { install: operator.manifests } });
  await project.up();
  const [instance] = await rig.api.apply(operator.resource({ name: "production", namespace: "default" }));
  await until(() => operator.entries().length === 1);
  const untouched = await standing(rig, [instance, ...operator.manifests]);

  const { urn } = project.resources().find(({ type }) => type.endsWith(":CustomResourceDefinition"));
  assertSays(
    await fails(project.pulumi(["preview", "--replace", urn])),
    /destroys these live objects:\n +Widget default\/production/,
  );

  const successor = deployment({ name: "successor", namespace: "default" });
  const install = operator.manifests.map((one) => (one.kind === "Deployment" ? successor : one));
  project.write({ "data.json": JSON.stringify({ install }) });
  assertSays(await fails(project.pulumi(UP)), /must clean up after these live objects:\n +Widget default\/production/);
  await untouched();
});

test("an update, plan and plan --stack agree on a topic, an orphaned instance and a disk that an operator deletes", async () => {
  const driver = await rig.install(rig.csiDriver({ name: "agreed.example.com", namespace: "kube-system" }));
  const here = { namespace: "bases", storageClass: driver.storageClass };
  const database = manifest("db.example.com/v1", "Database", {
    name: "db",
    namespace: "bases",
    finalizers: ["db.example.com/delete-pvc"],
  });
  const gadget = manifest("orphaned.example.com/v1", "Gadget", { name: "kept", namespace: "default" });
  await rig.api.apply(
    namespace("bases"),
    crd({ group: "db.example.com", kind: "Database" }),
    crd({ group: "kafka.strimzi.io", kind: "KafkaTopic" }),
  );
  const guard = 'new teardown.OperatorGuard("guard", { groups: ["orphaned.example.com"] }, { dependsOn });';
  const project = await rig.project({
    data: { objs: [crd({ group: "orphaned.example.com", kind: "Gadget" }), namespace("streams"), database], gadget },
    program: program(`
      const dependsOn = [group("install", data.objs)];
      new teardown.ManagedSet("set", { objects: [data.gadget], deletionPolicy: "orphan" }, { dependsOn });
      ${guard}`),
  });
  await project.up();
  const ownerReferences = [ownedBy(await rig.api.get(database))];
  const [topic, data] = await rig.api.apply(
    manifest("kafka.strimzi.io/v1", "KafkaTopic", { name: "orders", namespace: "streams" }),
    claim({ name: "data-db-0", ...here, labels: { app: "db" } }),
    statefulSet({ name: "db", ...here, replicas: 0, ownerReferences }),
  );
  await until(async () => (await rig.api.get(data)).status.phase === "Bound");
  const disk = new RegExp(driver.entries("disk")[0].id);
  const untouched = await standing(rig, [topic, gadget, data]);

  for (const target of ["databases.db.example.com/db -n bases --volumes delete", "--stack dev"])
    assertSays((await inProject(project, `k8s-teardown plan ${target}`)).stdout, disk);
  project.setProgram(program(`const dependsOn = []; ${guard}`));
  const refusal = await fails(project.pulumi(UP));
  assertSays(
    refusal,
    /destroys these live objects:\n +Gadget default\/kept goes with CustomResourceDefinition/,
    /destroys this data:\n(.*\n)*? +KafkaTopic streams\/orders /,
    /destroys this data:\n(.*\n)*? +PersistentVolumeClaim bases\/data-db-0 /,
  );
  assert.doesNotMatch(refusal, /leaves these behind/);
  await untouched();
});
