// A whole cluster's teardown on each managed platform, with stand-ins for the platform's controllers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { claim, ref, snapshot, storageClass, until } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { AKS, aksAddOns } from "../support/platforms/aks";
import { DIGITALOCEAN } from "../support/platforms/digitalocean";
import {
  autoBinding,
  autoIngress,
  autoNodeClass,
  AWS_BALANCERS,
  cniNode,
  EKS,
  EKS_AUTO_MODE,
} from "../support/platforms/eks";
import { defaultBackend, GKE, gkeIngress, network, networkParameters } from "../support/platforms/gke";
import { HETZNER } from "../support/platforms/hetzner";
import { OPENSHIFT, routerBalancer } from "../support/platforms/openshift";
import { node, SYSTEM } from "../support/platforms/platform";
import { K3S, releaseOf, RKE2 } from "../support/platforms/rancher";
import { SHOP } from "../support/selecting";
import { idOf } from "../support/worlds";
import { platformScene } from "./platform-scene";

const subjectsOf = ({ findings }) =>
  findings.flatMap(({ objects }) => objects.map(({ kind, name }) => `${kind} ${name}`)).sort();

test("EKS: the bindings of a grouped Ingress need no consent, and a node's CNINode stays", async (t) => {
  const scene = await platformScene(t, EKS, {
    standIns(rig) {
      rig.loadBalancerController(AWS_BALANCERS);
      return /^(service|group\.ingress|elbv2)\.k8s\.aws\//;
    },
  });
  await scene.putsBack("vpc-resource-controller", cniNode);
  await scene.assertAsksOnlyAboutData();
  await scene.assertDrains();
  await scene.assertDrainsWithoutProfiles();
});

test("EKS Auto Mode: the nodes and their class go last, and nothing is missing for having no pod", async (t) => {
  const api = { group: "karpenter.sh", pool: "NodePool", machine: "NodeClaim" };
  const scene = await platformScene(t, EKS_AUTO_MODE, {
    pool: "general-purpose",
    async standIns(rig) {
      await rig.api.apply(rig.autoscaler({ name: "eks-compute", ...SYSTEM, api, podless: true }).manifests);
    },
  });
  const { rig, driver, command } = scene;
  scene.controller("eks-load-balancing").collects(autoBinding, autoIngress);
  scene.onFinalize(autoNodeClass, async () => assert.deepEqual(await rig.api.list("karpenter.sh/v1", "NodeClaim"), []));
  await untilLedgerHas(rig, { machine: 2 });
  await scene.assertAsksOnlyAboutData();

  driver.options.unmountMs = Infinity;
  await scene.assertDrains(async () => {
    await until(async () => (await rig.api.get(ref("v1", "Pod", "db-0", "shop"))).status.phase === "Succeeded");
    const { findings } = await command.json("why pod/db-0 -n shop");
    assert.deepEqual(
      findings.map(({ code }) => code),
      ["pod-stopping"],
    );
    driver.options.unmountMs = 0;
  });
  const lastToGo = rig.ledger.history().slice(-3);
  assert.deepEqual(
    lastToGo.map(({ kind }) => kind),
    ["machine", "machine", "external"],
  );
  await scene.assertDrainsWithoutProfiles();
});

test("GKE: endpoint groups that outlive their Ingress are awaited, and the default backend and network stay", async (t) => {
  const scene = await platformScene(t, GKE);
  const { rig } = scene;
  await scene.putsBack("kube-addon-manager", defaultBackend, networkParameters);
  scene.onFinalize(networkParameters, async () => assert.ok(!(await rig.api.exists(network))));
  await scene.assertAsksOnlyAboutData();

  // GKE's collector runs every two minutes. Here it runs once all else has gone and the command waits for it.
  await scene.assertDrains(async (drain) => {
    await untilLedgerHas(rig, { "load-balancer": 0, disk: 0, external: 2 });
    await until(() => drain.ended() || /^waiting for ServiceNetworkEndpointGroup/m.test(drain.output()));
    for (const group of drain.ended() ? [] : GKE.awaited) scene.controller("glbc").collects(group, gkeIngress);
  });
  await scene.assertDrainsWithoutProfiles();
});

test("AKS: a disk in the node resource group cannot be kept, and what the add-ons put back stays away", async (t) => {
  const scene = await platformScene(t, AKS);
  const { rig, driver } = scene;
  await scene.putsBack("aks-add-ons", ...aksAddOns);
  await scene.assertAsksOnlyAboutData();

  const keeping = await scene.refusal("--volumes keep");
  assert.deepEqual(subjectsOf(keeping), ["PersistentVolumeClaim data-db-0"]);
  assert.match(keeping.findings[0].cause, /^AKS deletes this storage together with the cluster/);
  assert.match(keeping.ways.map(({ command }) => command).join("\n"), /^[^\n]*--volumes delete[^\n]*$/);

  // The claim of a Retain disk is gone already, so only the platform would destroy this data.
  const archive = claim({ name: "archive", ...SHOP, storageClass: "retained" });
  await rig.api.apply(storageClass({ name: "retained", provisioner: driver.name, reclaimPolicy: "Retain" }), archive);
  const volume = ref("v1", "PersistentVolume", await until(async () => (await rig.api.get(archive)).spec.volumeName));
  await rig.api.delete(archive);
  const { spec } = await until(async () => {
    const live = await rig.api.get(volume);
    return live.status.phase === "Released" && live;
  });
  assert.ok(subjectsOf(await scene.refusal()).includes(idOf(volume)));
  // Azure deletes this disk with the resource group, so it is no leak.
  rig.ledger.remove({ kind: "disk", owner: driver.name, id: spec.csi.volumeHandle });

  const output = await scene.assertDrains();
  assert.match(output, new RegExp(`${volume.metadata.name}[^]*AKS deletes its storage together with the cluster`));
  await scene.assertDrainsWithoutProfiles();
});

for (const platform of [K3S, RKE2]) {
  test(`${platform.name}: no packaged chart is uninstalled`, async (t) => {
    const scene = await platformScene(t, platform);
    for (const chart of platform.spared.filter(({ kind }) => kind === "HelmChart")) {
      const release = scene.staying.filter((one) => releaseOf(one) === chart.metadata.name);
      scene.onFinalize(chart, () => Promise.all(release.map((one) => scene.rig.api.delete(one))));
    }
    await scene.assertAsksOnlyAboutData();
    await scene.assertDrains();
    await scene.assertDrainsWithoutProfiles();
  });
}

test("OpenShift: no Machine is deleted, and the operator cannot put the router's load balancer back", async (t) => {
  const scene = await platformScene(t, OPENSHIFT);
  await scene.putsBack("ingress-operator", routerBalancer);
  await scene.assertAsksOnlyAboutData();
  await scene.assertDrains();
  await scene.assertDrainsWithoutProfiles();
});

test("DigitalOcean: a Gateway's load balancer and a snapshot go, through controllers that have no pod", async (t) => {
  const scene = await platformScene(t, DIGITALOCEAN);
  const { rig, driver } = scene;
  await rig.api.apply(snapshot({ name: "nightly", ...SHOP, claim: "data-db-0", snapshotClass: driver.snapshotClass }));
  await untilLedgerHas(rig, { snapshot: 1 });
  await scene.assertAsksOnlyAboutData();
  assert.deepEqual(subjectsOf(await scene.refusal()), ["PersistentVolumeClaim data-db-0", "VolumeSnapshot nightly"]);
  await scene.assertDrains();
  await scene.assertDrainsWithoutProfiles();
});

test("Hetzner: a server that cluster-autoscaler made is named before the first write", async (t) => {
  const scene = await platformScene(t, HETZNER);
  const { rig } = scene;
  const [server] = await rig.api.apply(node({ name: "burst-1a2b3c" }, { providerID: "hcloud://2" }));
  const refusal = await scene.refusal("--volumes delete --external delete");
  assert.deepEqual(subjectsOf(refusal), ["Node burst-1a2b3c"]);
  assert.equal(refusal.findings[0].decision.id, "hcloud://2");
  const { output } = await scene.command.cli("plan --whole-cluster --volumes delete");
  assert.match(output, /Answer for each group with --external GROUP=keep\./);

  await rig.api.delete(server);
  await scene.assertAsksOnlyAboutData();
  await scene.assertDrains();
  await scene.assertDrainsWithoutProfiles();
});
