// What the planner makes of each managed platform. `test/cluster/platforms.test.ts` drains the same ones.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { platformsOf } from "../../../../provider/relations/platform";
import { absentControllersIn } from "../../../../provider/stack/guarded-cluster";
import { warningsOf } from "../../../../provider/teardown/plan/warnings";
import { loadBalancerService, manifest, snapshot, SNAPSHOT_API, type KubeObject } from "../../../rig";
import { withoutProfiles } from "../../../support/no-profiles";
import { AKS } from "../../../support/platforms/aks";
import { DIGITALOCEAN } from "../../../support/platforms/digitalocean";
import { EKS, EKS_AUTO_MODE } from "../../../support/platforms/eks";
import { endpointGroupOf, GKE, gkeIngress } from "../../../support/platforms/gke";
import { HETZNER } from "../../../support/platforms/hetzner";
import { OPENSHIFT } from "../../../support/platforms/openshift";
import { backend, driverOf, front, GLOBAL, node } from "../../../support/platforms/platform";
import { K3S, RKE2 } from "../../../support/platforms/rancher";
import { custom, disk, SHOP } from "../../../support/selecting";
import { EVERYTHING, ids, planOfDrain, requestOf } from "../../../support/whole-cluster";
import { finalized, idOf, worldOf, withMetadata } from "../../../support/worlds";

const held = (finalizer: string, ...given: Parameters<typeof custom>) => finalized(custom(...given), finalizer);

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
  const { deleted } = EKS_AUTO_MODE;
  assert.deepEqual(
    platformsOf(worldOf(deleted)).map(({ name }) => name),
    ["EKS Auto Mode"],
  );
  assert.deepEqual(absentControllersOf(deleted), []);
});

for (const platform of [EKS, EKS_AUTO_MODE, GKE, AKS, K3S, RKE2, OPENSHIFT, DIGITALOCEAN, HETZNER]) {
  const { name, node, driver, spared = [], known = [], deleted, awaited = [] } = platform;
  const [claim, volume] = disk("data", driver.name);
  const parts = [node, ...driverOf(platform), ...spared];
  const objects = [...parts, ...known, ...deleted, ...awaited, claim, volume];
  describe(`on ${name}`, () => {
    test("the platform is recognised, and only data needs consent", () => {
      assert.deepEqual(
        platformsOf(worldOf(objects)).map((one) => one.name),
        [name],
      );
      const { stages, members, refusals } = planOfDrain({ volumes: "delete" }, objects);
      assert.deepEqual([refusals, stages.flat().sort()], [[], ids(claim, deleted)]);
      assert.deepEqual(members, ids(claim, volume, deleted, awaited));
    });

    test("no controller that the platform runs is taken for missing", () => {
      assert.deepEqual(absentControllersOf(objects), []);
    });

    test("no consent does harm, even with no profile and no catalogue", () => {
      const drain = () => planOfDrain(EVERYTHING, objects);
      for (const { members, stages } of [drain(), withoutProfiles(drain)]) {
        assert.deepEqual(
          ids(parts).filter((id) => members.includes(id)),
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
  const served = finalized(loadBalancerService({ name: "web", ...SHOP }), "service.cloud.example.com/resources");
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
    [exposed, gkeIngress],
    [backend, finalized(front(), "other.io/balancer")],
  ];
  for (const objects of cases) {
    const { stages, refusals } = planOfDrain({}, objects, endpointGroupOf(backend));
    assert.deepEqual([stages.flat().sort(), refusals], [ids(objects), []]);
  }
});

test("a snapshot on DigitalOcean is data, and is kept with its disk", () => {
  const { node, driver } = DIGITALOCEAN;
  const [claim, volume] = disk("uploads", driver.name);
  const nightly = snapshot({ name: "nightly", ...SHOP, claim: "uploads", snapshotClass: "do-block-storage" });
  const volumeSnapshotRef = { name: "nightly", ...SHOP, uid: idOf(nightly) };
  const spec = { driver: driver.name, deletionPolicy: "Delete", volumeSnapshotRef };
  const status = { snapshotHandle: "snapshot-1" };
  const content = manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: "nightly" }, { spec, status });
  const objects = [node, claim, volume, nightly, content];
  assert.deepEqual(
    planOfDrain({}, objects).refusals,
    ids(claim, nightly).map((id) => `data: ${id}`),
  );
  const { result, members } = planOfDrain({ volumes: "keep" }, objects);
  assert.deepEqual([result, members], ["done", []]);
});

test("Hetzner is recognised by its dedicated servers too", () => {
  assert.equal(platformsOf(worldOf(node({}, { providerID: "hrobot://1" })))[0]?.name, "Hetzner");
});
