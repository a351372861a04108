// Generated clusters that a teardown refuses.
import fc from "fast-check";
import { ClusterError } from "../../provider/cluster/index";
import { BEING_DELETED } from "../../provider/relations/storage/reclaim";
import type { KubeObject } from "../rig/api";
import { crd, manifest, namespace, rule } from "../rig/manifests/basics";
import { loadBalancerService } from "../rig/manifests/networking";
import { SNAPSHOT_API, snapshotCrds } from "../rig/manifests/storage";
import { appliedBy, kustomization, KUSTOMIZE, kustomizeController } from "./gitops-objects";
import { MemoryCluster } from "./memory-cluster";
import { disk } from "./selecting";
import { controller, finalized, idOf, ownedBy, runningPodOf, widget } from "./worlds";

export const GROUPS = ["acme.io", "bolt.io"];
export const WHOLE = "--whole-cluster --context c";
export const KUBELET = "example.com/kubelet";
export const PROTECTION = "acme.io/deletion-protection";
const TERMINATING = { deletionTimestamp: "2029-12-31T23:00:00Z" };
const START_FAILURES = { "acme.io": "CrashLoopBackOff", "bolt.io": "ImagePullBackOff" };
const LOST_SERVICE = { namespace: "system", name: "lost" };
const MARKS = {
  none: {},
  kept: { annotations: { "helm.sh/resource-policy": "keep" } },
  managed: { labels: { "app.kubernetes.io/managed-by": "pulumi" } },
};

const mark = fc.constantFrom<keyof typeof MARKS>("none", "none", "none", "kept", "managed");
export const blueprints = fc.record({
  target: fc.constantFrom(
    ...[
      "namespace/shop",
      "customresourcedefinition/widgets.acme.io",
      "--api-group acme.io",
      "--csi-driver disk.io",
      "--load-balancers",
    ],
    ...[WHOLE, WHOLE, `${WHOLE} --external Widget.acme.io=delete`, `${WHOLE} --volumes keep`],
  ),
  widgets: fc.array(fc.record({ group: fc.constantFrom(...GROUPS), mark }), { maxLength: 5 }),
  claims: fc.array(fc.record({ mark, owner: fc.option(fc.nat(), { freq: 2 }), isMounted: fc.boolean() }), {
    maxLength: 4,
  }),
  balancers: fc.array(mark, { maxLength: 2 }),
});

/** What no policy lifts, so that the advice is a kubectl command. */
export const OBSTACLES = [
  "stopped operator",
  "parent that heals",
  "suspended parent",
  "parents of another cluster",
  "volumes deleted first",
  "claims deleted in use",
  "dead node",
  "crashing operator",
  "lost account",
  "lost namespace",
  "lost snapshots",
  "lost converter",
  "lost API",
  "deletion protection",
] as const;

export type Blueprint = Omit<typeof blueprints extends fc.Arbitrary<infer Value> ? Value : never, "target"> & {
  obstacle?: (typeof OBSTACLES)[number];
};

/** A printed command spells out a UID, so it must look like one. */
const withPlainUids = (object: KubeObject): KubeObject =>
  JSON.parse(
    JSON.stringify({ ...object, metadata: { ...object.metadata, uid: idOf(object) } }, (key, value) =>
      key === "uid" ? value.replace(/\W/g, "-") : value,
    ),
  );

/** Its controllers finalize everything while they work, and a claim's volume goes with the claim. */
export function clusterOf(blueprint: Blueprint) {
  const { obstacle } = blueprint;
  const cluster = Object.assign(new MemoryCluster(), {
    objectsPut: [] as KubeObject[],
    operatorsWork: obstacle !== "lost namespace",
  });
  const put = (...objects: KubeObject[]) => {
    cluster.objectsPut.push(...objects);
    cluster.put(objects.map(withPlainUids));
  };
  /** Once the object is deleted, the action runs as soon as the condition holds. */
  const afterDelete = (object: KubeObject, condition: () => boolean, action: () => unknown) => {
    const attempt = (left: number) =>
      cluster.clock.after(3, () => (condition() ? action() : left > 0 && attempt(left - 1)));
    cluster.onDelete(object, () => attempt(120));
  };
  const finalizeWhen = (object: KubeObject, condition: () => boolean, then?: () => unknown) =>
    afterDelete(object, condition, () => (then?.(), cluster.remove(object)));

  put(namespace("kube-system"), ...(obstacle === "lost namespace" ? [] : [namespace("shop")]));
  cluster.serve("ServiceAccount", true);
  for (const group of GROUPS) {
    const replicas = obstacle === "stopped operator" ? 0 : 1;
    const install = controller(group.split(".")[0], [rule(group, ["widgets", "widgets/status"], "*")], { replicas });
    const pod = runningPodOf(install[0]);
    if (obstacle === "crashing operator")
      pod.status.containerStatuses = [{ state: { waiting: { reason: START_FAILURES[group] } } }];
    put(...install.filter(({ kind }) => kind !== "ServiceAccount" || obstacle !== "lost account"));
    put(crd({ group, kind: "Widget" }), ...(replicas ? [pod] : []));
  }
  const hasParent = obstacle === "parent that heals" || obstacle === "suspended parent";
  const home = obstacle === "suspended parent" ? "shop" : "flux-system";
  const widgets = blueprint.widgets
    .map(({ group, mark }, index) =>
      finalized(widget(`w${index}`, "shop", group, MARKS[mark]), `${group}/cleanup`, group.split(".")[0]),
    )
    .map((one) => (hasParent ? appliedBy(KUSTOMIZE, one, "apps", home) : one));
  const balancers = blueprint.balancers.map((mark, index) =>
    finalized(
      loadBalancerService({ name: `web${index}`, namespace: "shop", ...MARKS[mark] }),
      "service.kubernetes.io/load-balancer-cleanup",
    ),
  );
  put(...widgets, ...balancers);
  for (const object of widgets) finalizeWhen(object, () => cluster.operatorsWork);
  for (const object of balancers) cluster.finalizeAfter(1, object);

  const remote = { kubeConfig: { secretRef: { name: "edge" } } };
  const outside = manifest("v1", "ConfigMap", { name: "settings", namespace: "flux-system" });
  const parents = hasParent
    ? [kustomization([...widgets, outside], { namespace: home, spec: { suspend: obstacle === "suspended parent" } })]
    : obstacle === "parents of another cluster"
      ? ["east", "west"].map((name) => kustomization([], { name, spec: remote }))
      : [];
  if (parents.length > 0) {
    const flux = kustomizeController();
    put(namespace("flux-system"), ...flux, runningPodOf(flux[0]), crd({ group: KUSTOMIZE, kind: "Kustomization" }));
    put(...parents, ...(hasParent ? [appliedBy(KUSTOMIZE, outside, "apps", home)] : []));
  }
  for (const parent of parents) {
    const pruned = () => (hasParent && !cluster.get(parent).spec.suspend ? [...widgets, outside] : []);
    finalizeWhen(
      parent,
      () => true,
      () => pruned().forEach((one) => cluster.delete(one)),
    );
  }

  for (const [index, { mark, owner, isMounted }] of blueprint.claims.entries()) {
    const parent: KubeObject | undefined = owner === null ? undefined : widgets[owner % widgets.length];
    const isPinned = isMounted && (obstacle === "claims deleted in use" || obstacle === "dead node");
    const finalizers = isPinned ? ["kubernetes.io/pvc-protection"] : undefined;
    const [claim, volume] = disk(`data${index}`, "disk.io", {
      ...MARKS[mark],
      ...(parent && ownedBy(parent)),
      finalizers,
    });
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: claim.metadata.name } }];
    const app = manifest("apps/v1", "StatefulSet", { name: `app${index}`, namespace: "shop" }, { spec: {} });
    const pod = manifest(
      "v1",
      "Pod",
      { name: `app${index}`, namespace: "shop", ...(isPinned && ownedBy(app)) },
      { spec: { volumes, nodeName: isPinned ? "node-2" : undefined } },
    );
    put(claim, volume, ...(isMounted ? [pod] : []), ...(isPinned ? [app] : []));
    const isReclaimed = () => cluster.get(volume)?.spec.persistentVolumeReclaimPolicy !== "Retain";
    finalizeWhen(
      claim,
      () => !isPinned || !cluster.get(pod),
      () => isReclaimed() && cluster.remove(volume),
    );
    if (parent)
      afterDelete(
        parent,
        () => !cluster.get(parent),
        () => cluster.delete(claim),
      );
    if (isPinned) cluster.delete(claim);
    // The store removes a deleted object that has no finalizer, so one stands in for the kubelet.
    if (isPinned && obstacle === "dead node")
      cluster.patch(pod, { metadata: { ...TERMINATING, finalizers: [KUBELET] } });
    if (obstacle === "volumes deleted first") {
      cluster.patch(volume, { metadata: { finalizers: ["kubernetes.io/pv-protection"] } });
      cluster.delete(volume);
    }
  }
  put(...troubleFor(obstacle));
  if (obstacle === "lost namespace") for (const one of widgets) cluster.patch(one, { metadata: TERMINATING });
  if (obstacle === "deletion protection")
    for (const one of widgets) cluster.patch(one, { metadata: { annotations: { [PROTECTION]: "true" } } });
  if (obstacle === "lost converter") breakConversion(cluster);
  for (const content of cluster.objectsPut.filter(({ kind }) => kind === "VolumeSnapshotContent"))
    finalizeWhen(content, () => cluster.get(content)?.metadata.annotations?.[BEING_DELETED] === "yes");
  cluster.delete("VolumeSnapshotContent c1");
  return cluster;
}

/** The objects that an obstacle adds to the generated ones. */
function troubleFor(obstacle: Blueprint["obstacle"]): KubeObject[] {
  switch (obstacle) {
    case "dead node":
      return [
        manifest("v1", "Node", { name: "node-2" }, { status: { conditions: [{ type: "Ready", status: "Unknown" }] } }),
        manifest("v1", "Pod", { name: "bystander", namespace: "kube-system" }, { spec: { nodeName: "node-2" } }),
      ];
    case "lost snapshots": {
      const contents = [0, 1].map((index) => {
        const finalizers = ["snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"];
        const volumeSnapshotRef = { namespace: "shop", name: `gone${index}`, uid: `gone${index}` };
        const spec = { driver: "disk.io", deletionPolicy: "Delete", volumeSnapshotRef };
        const fields = { spec, status: { snapshotHandle: `snap-${index}` } };
        return manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: `c${index}`, finalizers }, fields);
      });
      return [...snapshotCrds(), ...contents];
    }
    case "lost API": {
      const spec = { group: "lost.io", version: "v1", service: LOST_SERVICE };
      const status = { conditions: [{ type: "Available", status: "False" }] };
      return [manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1.lost.io" }, { spec, status })];
    }
    default:
      return [];
  }
}

/** Widgets cannot be listed for as long as their CRD has a conversion webhook. */
function breakConversion(cluster: MemoryCluster) {
  const id = "CustomResourceDefinition widgets.acme.io";
  const webhook = { clientConfig: { service: LOST_SERVICE } };
  cluster.patch(id, { spec: { conversion: { strategy: "Webhook", webhook } } });
  const { list } = cluster.reader;
  cluster.reader.list = async (kind, options) => {
    if (kind.group !== "acme.io" || !cluster.get(id).spec.conversion.webhook) return list(kind, options);
    throw new ClusterError("webhook", "conversion webhook failed", { culprit: { type: "conversion-webhook" } });
  };
}

export type Generated = ReturnType<typeof clusterOf>;
