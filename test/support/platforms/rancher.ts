// k3s and RKE2 install their own parts as HelmCharts, whose finalizer uninstalls the release.
import type { KubeObject } from "../../rig";
import { daemonSet, deployment } from "../../rig/manifests/workloads";
import { custom } from "../selecting";
import { finalized } from "../worlds";
import { cloudBalancer, GLOBAL, node, SYSTEM, type Platform } from "./platform";

const RELEASE = "meta.helm.sh/release-name";

function chart(name: string): KubeObject {
  const annotations = { "objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon" };
  const object = custom("HelmChart.helm.cattle.io", name, { ...SYSTEM, annotations }, { spec: { chart: name } });
  return finalized(object, "wrangler.cattle.io/on-helm-chart-remove", "helm-controller");
}

/** Nothing but these annotations ties an object to its HelmChart. */
const inRelease = (name: string) => ({
  annotations: { [RELEASE]: name, "meta.helm.sh/release-namespace": "kube-system" },
});
const packaged = (name: string) => ({ name, ...SYSTEM, ...inRelease(name) });

export const releaseOf = (object: KubeObject): string | undefined => object.metadata.annotations?.[RELEASE];

const etcdSnapshot = finalized(
  custom("ETCDSnapshotFile.k3s.cattle.io", "local-nightly", GLOBAL),
  "wrangler.cattle.io/managed-etcd-snapshots-controller",
  "supervisor",
);

export const K3S: Platform = {
  name: "k3s",
  node: node({ annotations: { "k3s.io/node-args": '["server"]' } }, { providerID: "k3s://node-1" }),
  driver: { name: "disk.example.com", namespace: "storage" },
  spared: [chart("traefik"), deployment(packaged("traefik"))],
  known: [etcdSnapshot],
  deleted: [cloudBalancer(), cloudBalancer(packaged("traefik"))],
};

export const RKE2: Platform = {
  name: "RKE2",
  node: node({ annotations: { "rke2.io/node-args": '["server"]' } }),
  driver: { name: "csi.vsphere.vmware.com", ...SYSTEM, marks: inRelease("rancher-vsphere-csi") },
  spared: [
    ...["rke2-canal", "rke2-coredns", "rancher-vsphere-csi"].map(chart),
    daemonSet(packaged("rke2-canal")),
    deployment(packaged("rke2-coredns")),
  ],
  known: [etcdSnapshot],
  deleted: [cloudBalancer()],
};
