import assert from "node:assert/strict";
import { configMap, namespace, secret, statefulSet, until, type Access, type Rig } from "../rig";
import { assertAlive, assertGone, named, runEngine, type RunOptions } from "./engine";

export const SECRET_VALUE = "hunter2-of-the-database";

/** A driver, an operator and their users. Removed in the wrong order, or in part, they leave entries in the ledger. */
export async function installPlatform(rig: Rig, name: string) {
  const system = { namespace: `${name}-system` };
  const driver = rig.csiDriver({ name: `${name}.csi.example.com`, ...system, deleteMs: 300 });
  const operator = rig.operator({ name, ...system, finalizeMs: 300 });
  await rig.api.apply(namespace(name), namespace(system.namespace));
  await Promise.all([rig.install(driver), rig.install(operator)]);
  const apps = [
    statefulSet({ name: "db", namespace: name, storageClass: driver.storageClass }),
    operator.resource({ name: "widget", namespace: name }),
    secret({ name: "password", namespace: name, data: { password: SECRET_VALUE } }),
  ];
  await rig.api.apply(apps);
  const bystanders = await rig.api.apply(
    [name, system.namespace].map((namespace) => configMap({ name: "db", namespace })),
  );
  await until(() => driver.entries("mount").length === 1 && operator.entries().length === 1);
  const objects = [...driver.manifests, ...operator.manifests, ...apps];

  return {
    driver,
    operator,
    apps,
    objects,
    tearDown: (access: Access, options?: RunOptions) =>
      runEngine(access, { ...named(objects), declared: true }, { volumes: "delete", skipsBackoff: true, ...options }),
    async assertGone() {
      assert.deepEqual([...driver.entries(), ...operator.entries()], []);
      await assertGone(rig, objects);
      for (const namespace of [name, system.namespace])
        assert.deepEqual(await rig.api.list("v1", "Pod", { namespace }), []);
      await assertAlive(rig, bystanders);
    },
  };
}
