import assert from "node:assert/strict";
import { groupOf } from "../../provider/objects/object";
import { openCluster } from "../../provider/teardown/connection";
import type { Outcome } from "../../provider/teardown/events";
import { DEFAULT_POLICY, type Policy, type Target } from "../../provider/teardown/request";
import { tearDown } from "../../provider/teardown/tear-down";
import { configMap, namespace, secret, statefulSet, until, type KubeObject, type Rig } from "../rig";

export const SECRET_VALUE = "hunter2-of-the-database";

export function targetOf(objects: KubeObject[]): Target {
  const refs = objects.map(({ apiVersion, kind, metadata: { name, namespace } }) => {
    return { group: groupOf(apiVersion), kind, name, namespace };
  });
  return { objects: refs, declared: true };
}

export type Options = Partial<Policy> & { patienceSeconds?: number; checkCluster?: (reader) => Promise<void> };

/** One teardown on a connection of its own. `told` is everything that it said. */
export async function runTeardown(kubeconfig: string, target: Target, options: Options = {}) {
  const { patienceSeconds, checkCluster, ...policy } = options;
  const cluster = await openCluster({ kubeconfig }, { patienceSeconds });
  const events = [];
  try {
    const outcome = await tearDown(
      cluster,
      { target, policy: { ...DEFAULT_POLICY, timeoutSeconds: 150, ...policy } },
      { onEvent: (event) => events.push(event), checkCluster: checkCluster && (() => checkCluster(cluster.reader)) },
    );
    const warnings = events.filter(({ type }) => type === "warning").map(({ text }) => text);
    return { ...outcome, warnings: warnings.join("\n"), told: JSON.stringify(events) };
  } finally {
    cluster.close();
  }
}

export function assertDone({ result, findings }: Outcome): void {
  assert.equal(result, "done", `${result}: ${JSON.stringify(findings)}`);
}

export function causesOf({ findings }: Outcome): string {
  return findings.flatMap(({ cause, notes }) => [cause, ...notes]).join("\n");
}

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
    tearDown: (kubeconfig: string, options?: Options) =>
      runTeardown(kubeconfig, targetOf(objects), { volumes: "delete", ...options }),
    async assertGone() {
      assert.deepEqual([...driver.entries(), ...operator.entries()], []);
      for (const object of objects)
        assert.equal(await rig.api.exists(object), false, `${object.kind} ${object.metadata.name}`);
      for (const namespace of [name, system.namespace])
        assert.deepEqual(await rig.api.list("v1", "Pod", { namespace }), []);
      await assertUntouched(rig, bystanders);
    },
  };
}

export async function assertUntouched(rig: Rig, objects: KubeObject[]): Promise<void> {
  for (const object of objects) {
    const live = await rig.api.get(object);
    assert.deepEqual([live?.metadata.uid, live?.metadata.deletionTimestamp], [object.metadata.uid, undefined]);
  }
}
