import assert from "node:assert/strict";
import { after } from "node:test";
import { fieldManagerOf } from "../../provider/objects/own-marks";
import { declaredRef } from "../../provider/applyset/refs";
import { applySetId, ownerOf } from "../../provider/applyset/set-record";
import { openCluster } from "../../provider/cluster/index";
import { refKey } from "../../provider/objects/object";
import { applySet, deleteSet, findDrift, previewSet } from "../../provider/applyset/index";
import { configMap, deployment, namespace, ref, type Access, type Rig } from "../rig";
import { runEngineOn } from "./engine";

export const PART_OF = "applyset.kubernetes.io/part-of";
export const KEEP = { "helm.sh/resource-policy": "keep" };

export const maps = (home: string, ...names: string[]) =>
  names.map((name) => configMap({ name, namespace: home, data: { key: "ours" } }));

export const web = (namespace, image, more = {}) =>
  deployment({ name: "web", namespace, replicas: 0, podSpec: { containers: [{ name: "main", image }] }, ...more });

/** Drives sets and namespaces as their Pulumi resources do, without the cost of Pulumi. */
export function useSets(rig: Rig) {
  const clusters = [];
  after(() => clusters.forEach((cluster) => cluster.close()));

  async function connect(access: Access = rig) {
    const cluster = await openCluster({ kubeconfig: access.kubeconfig });
    clusters.push(cluster);
    const said = [];
    const say = (text) => void said.push(text);
    const session = (policy = {}) => ({
      cluster,
      log: { status: say, info: say, warn: say },
      tearDown: async (target, onFinished, leftovers) => {
        const onEvent = (event) => event.type === "warning" && say(event.notice.text);
        const outcome = await runEngineOn(cluster, { target, leftovers }, { ...policy, onEvent });
        onFinished?.(outcome);
        if (outcome.result !== "done") throw new Error(`${outcome.result}: ${JSON.stringify(outcome.findings)}`);
        return outcome;
      },
    });
    return { cluster, session, said: () => said.join("\n") };
  }

  /** A set in a namespace `home` that exists already and holds a bystander. */
  async function newSet(home: string, { name = home, stack = home, access = rig as Access } = {}) {
    const bystander = configMap({ name: "bystander", namespace: home });
    await rig.api.apply(namespace(home), bystander);
    const { cluster, session, said } = await connect(access);
    const place = { parent: `set-${name}`, inventoryNamespace: home, formerNamespaces: [] };
    const record = { name, stack, fieldManager: fieldManagerOf(stack), ...place, dropped: [] };
    const removal = { action: "delete", keepMarkers: "respect" } as const;
    const parent = () => ref("v1", "ConfigMap", record.parent, record.inventoryNamespace);
    let declared = [];
    let last;
    return {
      record,
      parent,
      said,
      id: () => applySetId(record.parent, record.inventoryNamespace),
      conditions: async () => JSON.parse((await rig.api.get(parent()))?.data.conditions ?? "[]"),
      drift: (rules = {}) => findDrift(cluster.reader, record, declared, { last, ...rules }),
      preview(manifests, options = {}) {
        const defaults = {
          defaultNamespace: home,
          adopt: false,
          mayDelete: true,
          changesUnseen: false,
          secretFields: {},
        };
        return previewSet(cluster, { manifests, changing: manifests, owner: ownerOf(record), ...defaults, ...options });
      },
      /** As `apply`, but knowing what the last successful one did. */
      update(manifests, { drift = [], interrupted = false, ...options } = {}) {
        return this.apply(manifests, { previous: { last, drift, interrupted }, ...options });
      },
      async apply(manifests, { action = "delete", deletesData = false, ...options } = {}) {
        declared = manifests.map((each) => refKey(declaredRef(each, home)));
        const pruning = { ...removal, action, deletesData, peers: () => [] };
        const defaults = {
          defaultNamespace: home,
          adopt: false,
          skipAwait: false,
          timeoutSeconds: 90,
          isInStack: async () => true,
        };
        const applied = await applySet(session(), record, { manifests, ...defaults, pruning, ...options });
        last = applied.last;
        return applied;
      },
      async delete({ policy = {}, ...options } = {}) {
        await deleteSet(session(policy), record, declared, { ...removal, deletesData: true, ...options });
        assert.equal(await rig.api.exists(parent()), false);
        assert.ok(await rig.api.exists(bystander));
      },
    };
  }

  /** The names of those that exist and are not terminating. */
  async function existing(objects) {
    const live = await Promise.all(objects.map((object) => rig.api.get(object)));
    return live.flatMap((object) => (object && !object.metadata.deletionTimestamp ? [object.metadata.name] : []));
  }

  async function assertGone(objects) {
    const live = await Promise.all(objects.map((object) => rig.api.get(object)));
    assert.deepEqual(
      live.flatMap((object) => object?.metadata.name ?? []),
      [],
    );
  }

  const ownerId = async (object) => (await rig.api.get(object)).metadata.labels?.[PART_OF];
  return { connect, newSet, existing, assertGone, ownerId };
}
