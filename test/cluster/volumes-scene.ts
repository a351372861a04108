import assert from "node:assert/strict";
import { configMap, namespace, until, type CsiDriverOptions, type KubeObject, type Rig } from "../rig";
import { assertAlive, runEngine, type RunOptions } from "./engine";

export const DELETE_ALL = { dependents: "delete", volumes: "delete" } as const;

/** A running driver, and the namespace `name` for its users. */
export async function driverScene(rig: Rig, name: string, options: Partial<CsiDriverOptions> = {}) {
  const driver = rig.csiDriver({ name: `${name}.csi.example.com`, namespace: `${name}-system`, ...options });
  const bystanders = await rig.api.apply(namespace(name), configMap({ name: "db", namespace: name }));
  await rig.install(driver);
  return {
    driver,
    /** Options for the builders. */
    here: { namespace: name, storageClass: driver.storageClass },
    /** What a CsiDriverGuard does. */
    drain: (policy?: RunOptions, access: { kubeconfig: string } = rig) =>
      runEngine(access, { served: { drivers: [driver.options.name] } }, policy),
    /** Applies these, and waits until the driver has that many mounts. */
    async mount(count: number, ...objects: KubeObject[]) {
      const live = await rig.api.apply(objects);
      await until(() => driver.entries("mount").length === count, { what: `${count} mounts of ${name}` });
      return live;
    },
    claims: () => rig.api.list("v1", "PersistentVolumeClaim", { namespace: name }),
    /** The ledger is empty at this moment, and the driver is untouched. */
    async assertDrained() {
      assert.deepEqual(driver.entries(), []);
      await assertAlive(rig, bystanders, driver.manifests);
    },
  };
}

/** The claim's PersistentVolume, once it has one. */
export async function boundVolume(rig: Rig, claim: KubeObject): Promise<KubeObject> {
  const name = await until(async () => {
    const live = await rig.api.get(claim);
    return live?.status.phase === "Bound" && live.spec.volumeName;
  });
  return rig.api.get({ apiVersion: "v1", kind: "PersistentVolume", metadata: { name } });
}
