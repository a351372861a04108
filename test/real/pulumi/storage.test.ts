import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { succeeds } from "../../pulumi/declared";
import { program } from "../../pulumi/guard-support";
import { namespace, statefulSet, until, useRig } from "../../rig";

const rig = useRig();

/** Deploys a driver and a StatefulSet of two replicas, which depends on `between`. */
async function deploy(name: string, between: string) {
  await rig.api.apply(namespace(name), namespace(`${name}-system`));
  const driver = await rig.real.csiDriver({ name: `${name}.example.com`, namespace: `${name}-system`, detachMs: 1000 });
  const app = statefulSet({ name: "db", namespace: name, storageClass: driver.storageClass, replicas: 2 });
  const project = await rig.project({
    data: { driver: driver.manifests, app },
    program: program(`
      const driver = group("driver", data.driver);
      new k8s.apps.v1.StatefulSet("db", data.app, { dependsOn: [${between}] });`),
  });
  await project.up();
  await until(() => driver.entries("mount").length === 2);
  return { driver, project };
}

describe("pulumi destroy of the real CSI sidecars and a StatefulSet", { concurrency: true }, () => {
  test("control: with every dependsOn but no guard, it exits 0 and leaks both disks", async () => {
    const { driver, project } = await deploy("plain", "driver");
    await succeeds(project.destroy());
    await until(() => !driver.running());
    assert.equal(driver.entries("disk").length, 2);
  });

  test("with a guard, the disks are detached and deleted before the driver goes", async () => {
    const guard = `new teardown.CsiDriverGuard(
      "storage", { driver: "guarded.example.com", volumes: "delete" }, { dependsOn: [driver] })`;
    const { driver, project } = await deploy("guarded", guard);
    await succeeds(project.destroy());
    assert.deepEqual(driver.entries(), []);
    assert.deepEqual(project.resources(), []);
    await until(() => !driver.running());
  });
});
