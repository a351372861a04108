// What each managed platform puts into a cluster, beside one ordinary application.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { platformsOf } from "../../../../provider/relations/platform";
import { absentControllersIn } from "../../../../provider/stack/guarded-cluster";
import { warningsOf } from "../../../../provider/teardown/plan/warnings";
import type { KubeObject } from "../../../rig/api";
import {
  daemonSet,
  deployment,
  gateway,
  GATEWAY_API,
  loadBalancerService,
  manifest,
  rule,
  service,
  snapshot,
  SNAPSHOT_API,
  storageClass,
} from "../../../rig";
import { withoutProfiles } from "../../../support/no-profiles";
import { custom, disk, SHOP } from "../../../support/selecting";
import { EVERYTHING, ids, planOfDrain, requestOf } from "../../../support/whole-cluster";
import { controller, finalized, idOf, ownedBy, worldOf, withMetadata } from "../../../support/worlds";
import {
  aksNode,
  balancer,
  BURST,
  claim,
  CLEANUP,
  doksNode,
  hetznerNode,
  node,
  scaler,
  volume,
} from "./managed-platforms-support";

const GLOBAL = { namespace: undefined };
const SYSTEM = { namespace: "kube-system" };
const held = (finalizer: string, ...given: Parameters<typeof custom>) => finalized(custom(...given), finalizer);
const backend = service({ name: "api", ...SHOP });
const ingress = (finalizer: string) =>
  finalized(
    manifest(
      "networking.k8s.io/v1",
      "Ingress",
      { name: "front", ...SHOP },
      { spec: { defaultBackend: { service: { name: "api" } } } },
    ),
    finalizer,
  );

interface Model {
  node: KubeObject;
  /** Each gets a DELETE. */
  deleted?: KubeObject[];
  /** Each goes by itself, and the teardown waits for that. */
  awaited?: KubeObject[];
  /** No consent and no missing profile may delete one of these. */
  spared?: KubeObject[];
  /** These hold nothing outside. Only the catalogue knows that, and deleting them does no harm. */
  harmless?: KubeObject[];
}

function packaged(program: string): Model {
  const annotations = { "objectset.rio.cattle.io/owner-gvk": "k3s.cattle.io/v1, Kind=Addon" };
  const chart = (name: string) =>
    held("wrangler.cattle.io/on-helm-chart-remove", "HelmChart.helm.cattle.io", name, { ...SYSTEM, annotations });
  const of = (name: string) => ({ name, ...SYSTEM, annotations: { "meta.helm.sh/release-name": name } });
  return {
    node: node({ annotations: { [`${program}.io/node-args`]: "[]" } }),
    spared: [chart("network"), daemonSet(of("network")), chart("dns"), deployment(of("dns"))],
    harmless: [
      held("wrangler.cattle.io/managed-etcd-snapshots-controller", "ETCDSnapshotFile.k3s.cattle.io", "s", GLOBAL),
    ],
  };
}

const ADDON = { "addonmanager.kubernetes.io/mode": "Reconcile" };
const defaultBackend = service({ name: "default-http-backend", ...SYSTEM, labels: ADDON });
const endpointGroup = (owner: KubeObject) =>
  held(
    "networking.gke.io/neg-finalizer",
    "ServiceNetworkEndpointGroup.networking.gke.io",
    `k8s1-${owner.metadata.name}`,
    {
      namespace: owner.metadata.namespace,
      ...ownedBy(owner),
    },
  );
const AKS = { labels: { "kubernetes.azure.com/managedby": "aks" } };
const DOKS = { labels: { "doks.digitalocean.com/managed": "true" } };
const ciliumGateway = gateway({ name: "public", ...SHOP, className: "cilium" });
const [doksClaim, doksVolume] = disk("uploads", "dobs.csi.digitalocean.com");
const doksSnapshot = snapshot({ name: "nightly", ...SHOP, claim: "uploads", snapshotClass: "do-block-storage" });
const doksContent = manifest(
  SNAPSHOT_API,
  "VolumeSnapshotContent",
  { name: "nightly" },
  {
    spec: {
      driver: "dobs.csi.digitalocean.com",
      deletionPolicy: "Delete",
      volumeSnapshotRef: { name: "nightly", ...SHOP, uid: idOf(doksSnapshot) },
    },
    status: { snapshotHandle: "snapshot-1" },
  },
);
const [hetznerClaim, hetznerVolume] = disk("uploads", "csi.hetzner.cloud");

const MODELS: Record<string, Model> = {
  EKS: {
    node: node({ labels: { "eks.amazonaws.com/nodegroup": "main" } }),
    deleted: [
      ingress("group.ingress.k8s.aws/shared"),
      held("elbv2.k8s.aws/resources", "TargetGroupBinding.elbv2.k8s.aws", "written-by-hand"),
    ],
    awaited: [
      held("elbv2.k8s.aws/resources", "TargetGroupBinding.elbv2.k8s.aws", "k8s-shop", {
        labels: { "ingress.k8s.aws/stack": "shared" },
      }),
    ],
    spared: [
      held("networking.k8s.aws/resource-cleanup", "CNINode.vpcresources.k8s.aws", "node-1", {
        ...GLOBAL,
        ...ownedBy(node()),
      }),
    ],
    harmless: [held("gateway.k8s.aws/loadbalancerconfigurations", "LoadBalancerConfiguration.gateway.k8s.aws", "web")],
  },
  "EKS Auto Mode": {
    node: node({ labels: { "eks.amazonaws.com/compute-type": "auto" } }),
    deleted: [
      ingress("ingress.eks.amazonaws.com/resources"),
      custom("NodePool.karpenter.sh", "system", { ...GLOBAL, labels: { "app.kubernetes.io/managed-by": "eks" } }),
      held("eks.amazonaws.com/termination", "NodeClass.eks.amazonaws.com", "default", GLOBAL),
    ],
    awaited: [
      held("elbv2.eks.amazonaws.com/resources", "TargetGroupBinding.eks.amazonaws.com", "b", {
        labels: { "ingress.eks.amazonaws.com/stack-name": "front" },
      }),
    ],
  },
  GKE: {
    node: node({ labels: { "cloud.google.com/gke-nodepool": "main" } }),
    deleted: [ingress("networking.gke.io/ingress-finalizer-V2")],
    awaited: [endpointGroup(backend), endpointGroup(defaultBackend)],
    spared: [
      defaultBackend,
      held("networking.gke.io/gnp-controller", "GKENetworkParamSet.networking.gke.io", "default", {
        ...GLOBAL,
        labels: ADDON,
      }),
    ],
  },
  AKS: {
    node: aksNode,
    deleted: [loadBalancerService({ name: "mesh", namespace: "aks-istio-ingress", ...AKS })],
    spared: [
      held("finalizers.acn.azure.com/dnc-operations", "NodeNetworkConfig.acn.azure.com", "node-1", {
        ...SYSTEM,
        ...ownedBy(aksNode),
      }),
    ],
    harmless: [
      held("finalizers.acn.azure.com/dnc-operations", "OverlayExtensionConfig.acn.azure.com", "gateway", SYSTEM),
    ],
  },
  k3s: packaged("k3s"),
  RKE2: packaged("rke2"),
  OpenShift: {
    node: node({
      labels: { "node.openshift.io/os_id": "rhcos", "node-role.kubernetes.io/master": "" },
      annotations: { "machine.openshift.io/machine": "shop/master-0" },
    }),
    spared: [
      held(
        "machine.machine.openshift.io",
        "Machine.machine.openshift.io",
        "master-0",
        {},
        { spec: { providerID: "aws:///i-1" } },
      ),
    ],
    harmless: [
      held("operator.openshift.io/ingress-dns", "DNSRecord.ingress.operator.openshift.io", "wildcard"),
      held("cloudcredential.openshift.io/deprovision", "CredentialsRequest.cloudcredential.openshift.io", "ingress", {
        annotations: { "include.release.openshift.io/single-node-developer": "true" },
      }),
    ],
  },
  // The cloud runs its controllers, and only the driver's half on the nodes has pods.
  DigitalOcean: {
    node: doksNode,
    deleted: [ciliumGateway, doksClaim, doksSnapshot],
    awaited: [
      finalized(loadBalancerService({ name: "cilium-gateway-public", ...SHOP, ...ownedBy(ciliumGateway) }), CLEANUP),
      doksVolume,
      doksContent,
    ],
    spared: [
      daemonSet({ name: "csi-do-node", ...SYSTEM, ...DOKS }),
      manifest("storage.k8s.io/v1", "CSIDriver", { name: "dobs.csi.digitalocean.com", ...DOKS }),
      storageClass({ name: "do-block-storage", provisioner: "dobs.csi.digitalocean.com", ...DOKS }),
      finalized(
        manifest(GATEWAY_API, "GatewayClass", { name: "cilium", ...DOKS }),
        "gateway-exists-finalizer.gateway.networking.k8s.io",
      ),
    ],
  },
  // The user installs every controller. The autoscaler has made no server yet.
  Hetzner: {
    node: hetznerNode,
    deleted: [finalized(loadBalancerService({ name: "ingress", namespace: "traefik" }), CLEANUP), hetznerClaim],
    awaited: [hetznerVolume],
    spared: [
      ...controller("hcloud-cloud-controller-manager", [rule("", ["services", "services/status", "nodes"], "*")], {
        ...SYSTEM,
        args: ["--cloud-provider=hcloud"],
      }),
      ...scaler("hetzner", BURST),
      daemonSet({ name: "hcloud-csi-node", ...SYSTEM }),
      manifest("storage.k8s.io/v1", "CSIDriver", { name: "csi.hetzner.cloud" }),
      manifest("v1", "Secret", { name: "hcloud", ...SYSTEM }),
    ],
  },
};

function absentControllersOf(objects: KubeObject[]): string[] {
  const { plan } = planOfDrain({ volumes: "delete" }, objects);
  const warnings = warningsOf(plan, requestOf({ volumes: "delete" }));
  return absentControllersIn({ warnings }).filter((text) => text.includes("finalizer"));
}

test("a controller of EKS Auto Mode is missing on a cluster that is not one", () => {
  const claim = held("karpenter.sh/termination", "NodeClaim.karpenter.sh", "a", GLOBAL);
  assert.match(absentControllersOf([node(), claim]).join(), /finalizer karpenter.sh\/termination is visible/);
});

test("EKS Auto Mode is recognised by its NodeClass kind while it has no node", () => {
  const { deleted } = MODELS["EKS Auto Mode"];
  assert.deepEqual(
    platformsOf(worldOf(deleted)).map(({ name }) => name),
    ["EKS Auto Mode"],
  );
  assert.deepEqual(absentControllersOf(deleted), []);
});

for (const [name, { node, deleted = [], awaited = [], spared = [], harmless = [] }] of Object.entries(MODELS)) {
  const objects = [node, backend, balancer, claim, volume, ...deleted, ...awaited, ...spared, ...harmless];
  describe(`on ${name}`, () => {
    test("the platform is recognised, and only data needs consent", () => {
      assert.deepEqual(
        platformsOf(worldOf(objects)).map((one) => one.name),
        [name],
      );
      const { stages, members, refusals } = planOfDrain({ volumes: "delete" }, objects);
      assert.deepEqual([refusals, stages.flat().sort()], [[], ids(balancer, claim, deleted)]);
      assert.deepEqual(members, ids(balancer, claim, volume, deleted, awaited));
    });

    test("no controller that the platform runs is taken for missing", () => {
      // The AWS Load Balancer Controller is an add-on, which the model of EKS does not install.
      const missing = absentControllersOf(objects).filter((text) => !/(ingress|elbv2)\.k8s\.aws/.test(text));
      assert.deepEqual(missing, []);
    });

    test("no consent does harm, even with no profile and no catalogue", () => {
      const drain = () => planOfDrain(EVERYTHING, objects);
      for (const { members, stages } of [drain(), withoutProfiles(drain)]) {
        assert.deepEqual(
          ids(node, backend, spared).filter((id) => members.includes(id)),
          [],
        );
        assert.deepEqual(
          ids(awaited).filter((id) => !members.includes(id) || stages.flat().includes(id)),
          [],
        );
      }
    });
  });
}

test("a binding that names its Service is awaited after it, also with no profile", () => {
  const served = finalized(balancer, "service.cloud.example.com/resources");
  const binding = held(
    "bindings.cloud.example.com/resources",
    "Binding.cloud.example.com",
    "b",
    { labels: { "service.cloud.example.com/made-for": "web" } },
    { spec: { serviceRef: { name: "web" } } },
  );
  const { members, writes } = withoutProfiles(() => planOfDrain({}, served, binding));
  assert.deepEqual([members, writes], [ids(served, binding), [`delete ${idOf(served)}`]]);
});

test("an endpoint group of GKE that would outlast the Ingress goes with its Service", () => {
  const exposed = withMetadata(backend, { annotations: { "cloud.google.com/neg": '{"exposed_ports":{"80":{}}}' } });
  const cases = [
    [exposed, ingress("networking.gke.io/ingress-finalizer-V2")],
    [backend, ingress("other.io/balancer")],
  ];
  for (const objects of cases) {
    const { stages, refusals } = planOfDrain({}, objects, endpointGroup(backend));
    assert.deepEqual([stages.flat().sort(), refusals], [ids(objects), []]);
  }
});

test("a snapshot on DigitalOcean is data, and is kept with its disk", () => {
  const objects = [doksNode, doksClaim, doksVolume, doksSnapshot, doksContent];
  assert.deepEqual(
    planOfDrain({}, objects).refusals,
    ids(doksClaim, doksSnapshot).map((id) => `data: ${id}`),
  );
  const { result, members } = planOfDrain({ volumes: "keep" }, objects);
  assert.deepEqual([result, members], ["done", []]);
});

test("Hetzner is recognised by its dedicated servers too", () => {
  assert.equal(platformsOf(worldOf(node({}, { providerID: "hrobot://1" })))[0]?.name, "Hetzner");
});
