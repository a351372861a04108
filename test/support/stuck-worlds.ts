import type { KubeObject } from "../rig/api";
import { accountWithRights, grant, manifest, namespace, rule, serviceAccount, WRITE } from "../rig/manifests/basics";
import { csiDriverInstall } from "../rig/manifests/csi-driver-install";
import { service } from "../rig/manifests/networking";
import { claimVolume } from "../rig/manifests/storage";
import { deployment, job, pod } from "../rig/manifests/workloads";
import { deleted, operator, stuck } from "./diagnosis";
import { disk } from "./selecting";
import { controller, finalized, ownedBy, runningPodOf, widget, worldOf, withMetadata } from "./worlds";

const node = (name: string, metadata = {}) => manifest("v1", "Node", { name, ...metadata });
const base = [namespace("system"), namespace("shop"), node("node-1")];
const rights = [rule("acme.io", ["widgets", "widgets/status"], WRITE)];

/** An app with rights of its own, a leader Lease, a role that nothing binds, and a clean-up Job for something else. */
function app(name: string, home: string): KubeObject[] {
  const place = { name, namespace: home };
  const web = deployment({ ...place, account: name });
  const [unbound] = grant({ ...place, name: `${name}-spare` }, rights, { kind: "User", name: "nobody" });
  const lease = { spec: { holderIdentity: `${name}-5d8f7b6c9-x2x4z_1` } };
  return [
    web,
    runningPodOf(web),
    serviceAccount(place),
    ...grant(place, [rule("", "configmaps", WRITE)], { kind: "ServiceAccount", ...place }),
    unbound,
    manifest("coordination.k8s.io/v1", "Lease", place, lease),
    service({ ...place, spec: { selector: { app: name } } }),
    job({ ...place, name: `${name}-cleanup` }),
  ];
}

/** Clusters whose diagnosis would grow with the square of their size if a rule were careless. */
export const stuckShapes: Record<string, { shared: KubeObject[]; each: (n: number) => KubeObject[] }> = {
  /** Each tenant's namespace is held by an object whose controller was uninstalled. */
  tenants: {
    shared: [...base, ...accountWithRights("acme-operator", "system", rights)],
    each: (n) => [
      deleted(namespace(`t${n}`)),
      deleted(finalized(widget("w", `t${n}`), "acme.io/cleanup", "manager")),
      ...app("web", `t${n}`),
    ],
  },

  /** Each tenant runs its own operator. */
  operators: {
    shared: [...base],
    each: (n) => {
      const place = { name: "acme-manager", namespace: `t${n}` };
      const [workload] = controller(place.name, [], place);
      return [
        namespace(`t${n}`),
        workload,
        runningPodOf(workload),
        serviceAccount(place),
        ...grant(place, rights, { kind: "ServiceAccount", ...place }),
        deleted(finalized(widget("w", `t${n}`), "acme.io/cleanup", "acme")),
      ];
    },
  },

  /** One namespace has all the objects. Their controller runs, and each names a Secret that is missing. */
  neighbours: {
    shared: [...base, ...operator()],
    each: (n) => [{ ...stuck(widget(`w${n}`)), spec: { secretName: `keys-${n}` } }, ...app(`web${n}`, "shop")],
  },

  /** Pods on many nodes cannot unmount, because their driver has no pod. */
  volumes: {
    shared: [...base, ...csiDriverInstall({ name: "disk.io", namespace: "system" })],
    each: (n) => {
      const [data, volume] = disk(`data-${n}`, "disk.io");
      const place = { name: `db-${n}`, namespace: "shop" };
      const user = pod({ ...place, volumes: [claimVolume(`data-${n}`)], podSpec: { nodeName: `n${n}` } });
      const claim = withMetadata(deleted(data), { finalizers: ["kubernetes.io/pvc-protection"] });
      return [node(`n${n}`), claim, volume, { ...deleted(user), status: { phase: "Succeeded" } }];
    },
  },

  /** A budget keeps each node from being drained. */
  nodes: {
    shared: [...base, ...operator()],
    each: (n) => {
      const machine = stuck(manifest("acme.io/v1", "Machine", { name: `m${n}` }));
      const place = { name: `web${n}`, namespace: "shop" };
      const labels = { tier: "web", app: place.name };
      const budget = {
        spec: { selector: { matchLabels: labels } },
        status: { disruptionsAllowed: 0, desiredHealthy: 1 },
      };
      return [
        machine,
        stuck(node(`n${n}`, ownedBy(machine))),
        pod({ ...place, labels, podSpec: { nodeName: `n${n}` } }),
        manifest("policy/v1", "PodDisruptionBudget", place, budget),
      ];
    },
  },
};

/** A cluster with `size` of the shape's parts. They are decoded one by one, as a scan decodes pages. */
export function stuckCluster(shape: string, size: number) {
  const { shared, each } = stuckShapes[shape];
  const parts = [...Array(size).keys()].flatMap((n) => worldOf(each(n)).objects);
  return { objects: [...worldOf(shared).objects, ...parts], kinds: worldOf(shared, each(0)).kinds };
}
