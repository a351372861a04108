// What kubectl and Kubernetes' own controllers would do in a generated cluster.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { manifest } from "../rig/manifests/basics";
import { KUBELET, PROTECTION, type Generated } from "./generated-clusters";
import { wordsOf } from "./printed-commands";
import { idOf, runningPodOf } from "./worlds";

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const options = {
  ...{ namespace: { ...text, short: "n" }, patch: { ...text, short: "p" }, kubeconfig: text, context: text },
  ...{ type: text, "field-manager": text, replicas: text, wait: text, tail: text },
  ...{ overwrite: flag, "ignore-not-found": flag, "all-containers": flag, previous: flag },
};
const CREATED = { namespace: "Namespace", serviceaccount: "ServiceAccount" };

const liveIn = (cluster: Generated) => cluster.objectsPut.flatMap((one) => cluster.get(one) ?? []);

/** A plain DELETE, with what the garbage collector and the controllers of namespaces and CRDs make of it. */
export function deleteWithContents(cluster: Generated, id: string): void {
  const { kind, metadata, spec } = cluster.get(id);
  cluster.delete(id);
  for (const one of liveIn(cluster)) {
    const isChild = one.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);
    const isInside = kind === "Namespace" && one.metadata.namespace === metadata.name;
    const isInstance = kind === "CustomResourceDefinition" && one.apiVersion.startsWith(`${spec.group}/`);
    if ((isChild || isInside || isInstance) && cluster.get(one)) deleteWithContents(cluster, idOf(one));
  }
}

/** Runs one command, and returns the objects that it names. It fails on a verb, a flag or an object that it does not know. */
export function kubectl(command: string, cluster: Generated): string[] {
  const { values, positionals } = parseArgs({ args: wordsOf(command).slice(1), options, allowPositionals: true });
  const [verb, address, ...others] = positionals;
  const [kinds, name, setting] = address.includes("/") ? [...address.split("/"), ...others] : [address, ...others];
  const { namespace } = values;
  if (verb === "create") {
    const made = manifest("v1", CREATED[kinds] ?? assert.fail(`cannot follow ${command}`), { name, namespace });
    assert.equal(cluster.get(made), undefined, command);
    cluster.put(made);
    return [];
  }
  const ids = kinds.split(",").map((kind) => {
    const found = liveIn(cluster).find(({ apiVersion, kind: own, metadata }) => {
      const spellings = [own, `${own}.${apiVersion.split("/")[0]}`].map((one) => one.toLowerCase());
      return spellings.includes(kind) && metadata.name === name && metadata.namespace === namespace;
    });
    return idOf(found ?? assert.fail(`there is no such object: ${command}`));
  });
  const verbs: Record<string, (id: string) => unknown> = {
    describe: () => undefined,
    logs: () => undefined,
    delete: (id) => deleteWithContents(cluster, id),
    // The user's part: the only edit that a generated cluster calls for is to turn off a protection.
    edit(id) {
      assert.ok(cluster.get(id).metadata.annotations?.[PROTECTION], `there is nothing to edit: ${command}`);
      cluster.patch(id, { metadata: { annotations: { [PROTECTION]: "false" } } });
    },
    patch: (id) => cluster.patch(id, JSON.parse(values.patch)),
    annotate: (id) => cluster.patch(id, { metadata: { annotations: Object.fromEntries([setting.split("=")]) } }),
    scale(id) {
      cluster.patch(id, { spec: { replicas: Number(values.replicas) } });
      const pod = runningPodOf(cluster.get(id));
      pod.metadata.ownerReferences[0].uid = cluster.get(id).metadata.uid;
      cluster.put(pod);
    },
    // The taint evicts every pod that does not tolerate it, and the pod collector removes those without the kubelet.
    taint() {
      assert.match(setting, /^node\.kubernetes\.io\/out-of-service=\w+:NoExecute$/);
      for (const pod of liveIn(cluster).filter(({ spec }) => spec?.nodeName === name)) {
        cluster.patch(pod, { metadata: { finalizers: pod.metadata.finalizers?.filter((one) => one !== KUBELET) } });
        cluster.delete(pod);
      }
    },
  };
  ids.forEach(verbs[verb] ?? assert.fail(`cannot follow ${command}`));
  return ids;
}
