// What a managed platform destroys with the cluster, and what it leaves behind.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { lossesOf } from "../../../../provider/teardown/plan/outside";
import { withoutProfiles } from "../../../support/no-profiles";
import { AKS, disksIn } from "../../../support/platforms/aks";
import { DIGITALOCEAN } from "../../../support/platforms/digitalocean";
import { BURST, clusterAutoscaler, HETZNER } from "../../../support/platforms/hetzner";
import { cloudBalancer, node } from "../../../support/platforms/platform";
import { disk } from "../../../support/selecting";
import { EVERYTHING, ids, planOfDrain, type Options } from "../../../support/whole-cluster";
import { idOf, withMetadata } from "../../../support/worlds";

const [claim, volume] = disk("data", "disk.example.com");
const balancer = cloudBalancer();

describe("a disk that AKS deletes with its node resource group", () => {
  const stored = (volumeHandle: string, persistentVolumeReclaimPolicy = "Delete", driver = "disk.csi.azure.com") => ({
    ...volume,
    spec: { ...volume.spec, csi: { driver, volumeHandle }, persistentVolumeReclaimPolicy },
  });
  const diskIn = (group: string) => `${disksIn(group)}data`;
  const inGroup = diskIn("mc_shop_nightly");

  test("cannot be kept, by the policy or by Retain, and the refusal does not offer that", () => {
    const cases = [
      [{ volumes: "keep" }, stored(inGroup)],
      [{ volumes: "keep" }, stored("#account#share", "Delete", "file.csi.azure.com")],
      [{}, stored(inGroup)],
      [{ stack: { deleted: [claim] } }, stored(inGroup, "Retain")],
    ] as const;
    for (const [options, backing] of cases) {
      const { result, causes, remedy } = planOfDrain(options, AKS.node, claim, backing);
      assert.deepEqual([result, remedy], ["refused", { volumes: "delete" }]);
      assert.match(causes, /AKS deletes this storage together with the cluster/);
    }
  });

  test("is not said to stay", () => {
    const { left } = planOfDrain(EVERYTHING, AKS.node, claim, stored(inGroup, "Retain"));
    assert.match(left[idOf(volume)], /AKS deletes its storage together with the cluster/);
  });

  test("is not one in another group than the nodes", () => {
    assert.equal(planOfDrain({ volumes: "keep" }, AKS.node, claim, stored(diskIn("lasting"))).result, "done");
    assert.equal(planOfDrain({ volumes: "keep" }, node(), claim, stored(inGroup)).result, "done");
  });

  test("is kept on an unknown platform only once the user has answered for its group", () => {
    const machine = node({}, { providerID: "azure:///subscriptions/0/resourceGroups/MC_shop_nightly/providers/vm/1" });
    const answer = { externalKinds: { PersistentVolume: "keep" } } as const;
    for (const one of [AKS.node, machine]) {
      const drain = (options: Options) => withoutProfiles(() => planOfDrain(options, one, claim, stored(inGroup)));
      const { result, causes, remedy } = drain({ volumes: "keep" });
      assert.deepEqual([result, remedy], ["refused", { external: "keep" }]);
      assert.match(causes, /in the nodes' resource group/);
      assert.equal(drain({ volumes: "keep", ...answer }).result, "done");
      const kept = drain({ volumes: "keep", ...remedy });
      assert.equal(kept.result, "done");
      assert.match(kept.left[idOf(claim)], /holds storage in the nodes' resource group/);
      assert.deepEqual(drain({ volumes: "delete" }).refusals, []);
    }
  });
});

test("a balancer that its controller was told to leave is reported as staying, and not as deleted", () => {
  const drain = (key: string, value: string) => {
    const annotated = withMetadata(balancer, { annotations: { [key]: value } });
    const { plan, stages, warnings } = planOfDrain({}, DIGITALOCEAN.node, annotated);
    const { balancers } = lossesOf(plan.world, plan.world.objects);
    return [stages, balancers.length, /load balancer of Service shop\/web stays/.test(warnings)];
  };
  const disown = "service.kubernetes.io/do-loadbalancer-disown";
  const stays = [[ids(balancer)], 0, true];
  for (const key of [disown, "example.com/loadbalancer-preserve"])
    assert.deepEqual(
      withoutProfiles(() => drain(key, "true")),
      stays,
    );
  assert.deepEqual(drain("service.beta.kubernetes.io/exoscale-loadbalancer-external", "true"), stays);
  assert.deepEqual(drain(disown, "false"), [[ids(balancer)], 1, false]);
  // Alibaba Cloud's controller only asks whether the annotation has a value.
  const preserve = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-preserve-lb-on-delete";
  assert.deepEqual(drain(preserve, "false"), stays);
  assert.deepEqual(drain(preserve, ""), [[ids(balancer)], 1, false]);
});

describe("servers that cluster-autoscaler made outside any scaling group", () => {
  const labels = { "node-role.kubernetes.io/control-plane": "" };
  const nodes = [
    ...["burst-1a2b", "burst-fixed", "k8s-shop-burst-qwhzkxlm"].map((name) => withMetadata(HETZNER.node, { name })),
    withMetadata(HETZNER.node, { name: "main-1a2b", labels }),
  ];
  const made = ["external: Node burst-1a2b", "external: Node k8s-shop-burst-qwhzkxlm"];

  test("are refused until they are kept, also with no profile", () => {
    const drain = () => planOfDrain(EVERYTHING, clusterAutoscaler("hetzner", BURST), nodes, balancer);
    for (const { refusals, causes, remedy, writes } of [drain(), withoutProfiles(drain)]) {
      assert.deepEqual([refusals, writes, remedy], [made, [], { externalKinds: { Node: "keep" } }]);
      assert.match(causes, /Deployment system\/scaler may have made its server outside any scaling group/);
    }
  });

  test("may be any worker if the groups are named in a file", () => {
    assert.deepEqual(
      planOfDrain({}, clusterAutoscaler("kamatera"), nodes).refusals,
      [...made, "external: Node burst-fixed"].sort(),
    );
  });

  test("do not exist on a cloud with scaling groups", () => {
    for (const install of [clusterAutoscaler("aws", BURST), clusterAutoscaler("digitalocean")])
      assert.equal(planOfDrain({}, install, nodes).result, "done");
  });
});
