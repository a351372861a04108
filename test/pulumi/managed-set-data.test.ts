import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { claim, configMap, namespace, until, useRig } from "../rig";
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
    assert.match(await fails(project.pulumi(["up", "--yes"])), /will be refused[^]*PersistentVolumeClaim shop\/first/);
    await untouched();

    redeclare(project, { app: { objects: [home, first, second, third] } });
    await project.up();
    redeclare(project, { app: { objects: [home, second, third], volumes: "delete" } });
    const output = await succeeds(project.pulumi(["up", "--yes"]));
    assert.match(output, new RegExp(`destroys the data of:\\s+.* shop/first, on disk ${volume.spec.csi.volumeHandle}`));
    await assertGone(rig, [first, volume]);

    redeclare(project, { app: { objects: [home, third], volumes: "keep" } });
    await project.up();
    await succeeds(project.destroy());
    await kept();
  });

  it("removing a set in an update spares its claim, and a protected set prunes nothing", async () => {
    const data = claim({ name: "uploads", namespace: "default", storageClass: "none" });
    const settings = configMap({ name: "settings", namespace: "default" });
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
