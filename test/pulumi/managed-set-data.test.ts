import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { claim, configMap, crd, manifest, namespace, statefulSet, until, useRig } from "../rig";
import { assertGone, fails, namespaceComponent, projectOf, redeclare, standing, succeeds, UP } from "./declared";

const rig = useRig();

describe("what a set lets go of", { concurrency: true }, () => {
  it("an update destroys data only under volumes: delete, and its preview names the disk", async () => {
    const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "storage" }));
    const [first, second, third] = ["first", "second", "third"].map((name) =>
      claim({ name, namespace: "shop", storageClass: driver.storageClass }),
    );
    const home = namespace("shop");
    const project = await projectOf(rig, { app: { objects: [home, first, second, third] } });
    await project.up();
    await until(async () => (await rig.api.get(first)).status.phase === "Bound");
    const { spec } = await rig.api.get(first);
    const volume = (await rig.api.list("v1", "PersistentVolume")).find((one) => one.metadata.name === spec.volumeName);
    const untouched = await standing(rig, [first]);
    const kept = await standing(rig, [home, second, third]);

    redeclare(project, { app: { objects: [home, second, third] } });
    const refused = await fails(project.pulumi(["up", "--yes"]));
    assert.match(refused, /will be refused[^]*Claim shop\/first[^]*volumes: "keep"[^]*volumes: "delete"/);
    await untouched();

    redeclare(project, { app: { objects: [home, first, second, third] } });
    await project.up();
    redeclare(project, { app: { objects: [home, second, third], volumes: "delete" } });
    const output = await succeeds(project.pulumi(["up", "--yes"]));
    assert.match(output, new RegExp(`destroys the data of:\\s+${volume.spec.csi.volumeHandle} of .* shop/first`));
    await assertGone(rig, [first, volume]);

    redeclare(project, { app: { objects: [home, third], volumes: "keep" } });
    await project.up();
    await succeeds(project.destroy());
    await kept();
  });

  it("a preview says what the update will refuse or destroy, among what it drops and what it replaces", async () => {
    const here = { namespace: "default" };
    const topics = crd({
      group: "queue.io",
      kind: "Topic",
      annotations: { "pulumi-kubernetes-teardown/data": "true" },
    });
    const size = {
      type: "integer",
      "x-kubernetes-validations": [{ rule: "self == oldSelf", message: "is immutable" }],
    };
    topics.spec.versions[0].schema.openAPIV3Schema.properties = { spec: { type: "object", properties: { size } } };
    const annotations = { "pulumi-kubernetes-teardown/replace-if-immutable": "true" };
    const topic = (name, size?) => manifest("queue.io/v1", "Topic", { name, ...here, annotations }, { spec: { size } });
    const database = statefulSet({ name: "db", ...here, storageClass: "none", whenDeleted: "Delete" });
    const data = claim({ name: "data-db-0", ...here, storageClass: "none" });
    const declare = (size: number, first: object[]) => ({
      kinds: { objects: [topics] },
      dropping: { objects: first, volumes: "delete", skipAwait: true },
      careful: { objects: [topic("spared", size)], after: ["kinds"] },
      consenting: { objects: [topic("lost", size)], volumes: "delete", after: ["kinds"] },
    });
    const project = await projectOf(rig, declare(1, [database]));
    await project.up();
    await until(async () => (await rig.api.get(data))?.metadata.ownerReferences);
    const untouched = await standing(rig, [database, data, topic("spared")]);

    redeclare(project, declare(2, []));
    const preview = await succeeds(project.pulumi(["preview"]));
    const saidOf = (set: string) => preview.split(/^ {2}(?=\S)/m).find((part) => part.includes(`(${set}):`)) ?? preview;
    assert.match(saidOf("dropping"), /will be refused[^]*Claim default\/data-db-0/);
    assert.doesNotMatch(saidOf("dropping"), /destroys the data|Give the set/);
    assert.match(
      saidOf("careful"),
      /will be refused[^]*Destroys 1 data store: Topic default\/spared[^]*volumes: "delete"/,
    );
    assert.doesNotMatch(saidOf("careful"), /volumes: "keep"/);
    assert.match(saidOf("consenting"), /destroys the data of:\s+Topic default\/lost/);

    await fails(project.pulumi([...UP, "--continue-on-error"]));
    await untouched();
    assert.equal((await rig.api.get(topic("lost"))).spec.size, 2);
  });

  it("a preview also covers what an update that failed has applied", async () => {
    const [settings, here] = [configMap({ name: "before-failure", namespace: "default" }), { namespace: "default" }];
    const data = claim({ name: "half-way", ...here, storageClass: "none" });
    const invalid = manifest("apps/v1", "Deployment", { name: "invalid", ...here });
    const project = await projectOf(rig, { app: { objects: [settings] } });
    await project.up();
    redeclare(project, { app: { objects: [settings, data, invalid] } });
    await fails(project.pulumi(UP));

    redeclare(project, { app: { objects: [settings] } });
    assert.match(await succeeds(project.pulumi(["preview"])), /will be refused[^]*Claim default\/half-way/);
    assert.match(await fails(project.pulumi(UP)), /Refused to tear down[^]*Claim default\/half-way/);
  });

  it("removing a set in an update spares its claim, and a protected set prunes nothing", async () => {
    const data = claim({ name: "uploads", namespace: "default", storageClass: "none" });
    const annotations = { "helm.sh/resource-policy": "keep" };
    const settings = configMap({ name: "settings", namespace: "default", annotations });
    const project = await projectOf(rig, { app: { objects: [data, settings] } });
    await project.up();
    const untouched = await standing(rig, [data, settings]);
    redeclare(project, {});
    assert.match(await fails(project.pulumi(UP)), /Data is deleted only on request/);

    redeclare(project, { app: { objects: [data, settings] } });
    await project.up();
    redeclare(project, { app: { objects: [data], volumes: "delete", options: { protect: true } } });
    for (const command of [["preview"], UP])
      assert.match(await fails(project.pulumi(command)), /ConfigMap default\/settings\s+(- )?The set is protected/);

    redeclare(project, {
      heir: { objects: [settings] },
      app: { objects: [data], after: ["heir"], options: { protect: true } },
    });
    assert.match(await succeeds(project.pulumi(["up", "--yes"])), /Unless another resource takes them over first/);
    await untouched();
  });

  it("a namesake stack in another backend takes nothing, while a rename within a stack takes all", async () => {
    const data = claim({ name: "namesake", namespace: "default", storageClass: "none" });
    const declare = (suffix = "") => ({
      [`set${suffix}`]: { objects: [data] },
      [`home${suffix}`]: namespaceComponent("namesake"),
    });
    const [first, second] = [await projectOf(rig, declare()), await projectOf(rig, declare())];
    await first.up();
    const untouched = await standing(rig, [data, namespace("namesake")]);
    const output = await fails(second.pulumi([...UP, "--continue-on-error"]));
    for (const object of ["PersistentVolumeClaim default/namesake", "Namespace namesake"])
      assert.match(output, new RegExp(`${object} belongs to .*\\s+.*same name in another backend`));
    await succeeds(second.destroy());
    redeclare(first, declare("-renamed"));
    await first.up();
    await untouched();
  });

  it("an object that a Pulumi resource has taken over outlives its set", async () => {
    const settings = configMap({ name: "swapped", namespace: "default", data: { key: "value" } });
    const program = `
      const k8s = require("@pulumi/kubernetes"), teardown = require("pulumi-kubernetes-teardown");
      const { object, isNative } = require("./data.json");
      if (isNative) new k8s.core.v1.ConfigMap("settings", object);
      else new teardown.ManagedSet("settings", { objects: [object] });`;
    const project = await rig.project({ program, data: { object: settings } });
    await project.up();
    const untouched = await standing(rig, [settings]);
    project.write({ "data.json": JSON.stringify({ object: settings, isNative: true }) });
    const output = await succeeds(project.pulumi(UP, { PULUMI_K8S_UPSERT_EXISTING_OBJECTS: "true" }));
    assert.match(output, /Left to the Pulumi resources that have taken them over/);
    await untouched();
  });
});
