import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claim, configMap, helmChart, namespace, until, useRig } from "../rig";
import { assertGone, fails, projectOf, standing, succeeds } from "./declared";
import { drainingGuard, program } from "./guard-support";

const rig = useRig();

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });

async function driverWithClaims(name) {
  const driver = await rig.install(rig.csiDriver({ name: `${name}.example.com`, namespace: name }));
  const claimNamed = (claimName) => claim({ name: claimName, namespace: name, storageClass: driver.storageClass });
  return { driver, claimNamed };
}

describe("what a stack manages", { concurrency: 2 }, () => {
  test("a claim is spared if it was imported, has its own field manager, or was forgotten by deletedWith", async () => {
    const { claimNamed } = await driverWithClaims("spared");
    const [imported, forgotten] = ["imported", "forgotten"].map(claimNamed);
    const renamed = annotated(claimNamed("renamed"), { "pulumi.com/patchFieldManager": "platform" });
    await rig.api.apply(imported);
    const Claim = "k8s.core.v1.PersistentVolumeClaim";
    const another = await rig.project({
      name: "another",
      data: { renamed },
      program: program(`new ${Claim}("renamed", data.renamed);`),
    });
    const project = await rig.project({
      data: { imported, forgotten },
      program: program(`
        const first = new k8s.core.v1.ConfigMap("first");
        const asItIs = { import: "spared/imported", ignoreChanges: ["metadata", "spec"], retainOnDelete: true };
        const kept = new ${Claim}("imported", data.imported, asItIs);
        ${drainingGuard("g", "spared", "timeoutSeconds: 30", "dependsOn: [first, kept]").replace(";", ".coverStack();")}
        new ${Claim}("forgotten", data.forgotten, { deletedWith: first });`),
    });
    await Promise.all([another.up(), project.up()]);
    assert.doesNotMatch(JSON.stringify((await rig.api.get(imported)).metadata), /pulumi/);
    const untouched = await standing(rig, [imported, renamed, forgotten]);

    const output = await fails(project.destroy());
    await untouched();
    for (const name of ["imported", "renamed", "forgotten"]) assert.match(output, new RegExp(`spared/${name}`));
    assert.match(output, /option deletedWith or retainOnDelete, so Pulumi has forgotten it/);
  });

  test("an object that it retains is spared under a flag that we do not know, while another stack is selected", async () => {
    const operator = rig.operator({ name: "flagged", namespace: "default" });
    await rig.api.apply(operator.crds);
    const [retained, dropped] = ["retained", "dropped"].map((name) =>
      operator.resource({ name, namespace: "default" }),
    );
    const project = await rig.project({
      data: { install: [...operator.manifests.filter((one) => !operator.crds.includes(one)), retained, dropped] },
      program: program(`
        const retain = ({ name, props, opts }) => ({ props, opts: { ...opts, retainOnDelete: name.endsWith("/retained") } });
        new teardown.ControllerGuard("g", { controller: group("install", data.install, { transforms: [retain] }) });`),
    });
    await project.up();
    await until(() => operator.entries().length === 2);
    const untouched = await standing(rig, [retained]);
    await succeeds(project.pulumi(["stack", "init", "other"]));

    // This stands for a flag of a later CLI. Pulumi accepts it, and our table of flags lacks it.
    const flags = ["--help=false", "--stack", "dev"];
    await succeeds(project.destroy(flags, { K8S_TEARDOWN_DESTROY: "g" }));
    await untouched();
    await assertGone(rig, [dropped]);
  });

  test("a hook that a Release leaves behind is drained", async () => {
    const { driver, claimNamed } = await driverWithClaims("hooks");
    const hook = annotated(claimNamed("scratch"), { "helm.sh/hook": "pre-install" });
    const project = await rig.project({
      files: helmChart("app", [hook, configMap({ name: "app", namespace: "hooks" })]),
      program: program(`
        ${drainingGuard("g", "hooks").replace(";", ".coverStack();")}
        new k8s.helm.v3.Release("app", { chart: "./app", namespace: "hooks" });`),
    });
    await project.up();
    await standing(rig, [hook]);

    await succeeds(project.destroy());
    await assertGone(rig, [hook]);
    assert.deepEqual(driver.entries(), []);
  });
});

test("a set's Namespace goes by default although every namespace is given a ConfigMap", async () => {
  const project = await projectOf(rig, { app: { objects: [namespace("meshed")] } });
  await project.up();
  const namespaces = await rig.api.list("v1", "Namespace");
  const copies = namespaces.map(({ metadata }) => configMap({ name: "mesh-root", namespace: metadata.name }));
  await rig.api.apply(copies);
  const untouched = await standing(
    rig,
    copies.filter(({ metadata }) => metadata.namespace !== "meshed"),
  );

  await succeeds(project.destroy());
  await assertGone(rig, [namespace("meshed")]);
  await untouched();
});
