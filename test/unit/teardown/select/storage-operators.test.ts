// A storage operator keeps its pools and its CSI driver as custom resources, which no volume's handle names.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { claimVolume, manifest, pod, type KubeObject } from "../../../rig";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { boundClaim, named } from "../../../support/audit-objects";
import { withMetadata } from "../../../support/diagnosis";
import { CONSENT, declared, planOf } from "../../../support/planning";
import { ownedBy, withSpec } from "../../../support/worlds";

const KEEP = { dependents: "delete", volumes: "keep" } as const;
const DRIVER = "csi.disks.io";
const custom = (kind: string, name: string, namespace = "storage") => manifest("acme.io/v1", kind, { name, namespace });
const install = csiDriverInstall({ name: DRIVER, namespace: "storage" });
const [bound, plain] = boundClaim("data");
const volume = withSpec(plain, {
  csi: { driver: DRIVER, volumeHandle: "0001", volumeAttributes: { pool: "fast", clusterID: "main" } },
});

describe("a custom resource that a volume's attributes name", () => {
  const planWith = (object: KubeObject, policy = {}) => planOf(named(object), policy, object, install, volume, bound);

  test("is data, even if the manifests declare it", () => {
    const [pool, cluster] = [custom("BlockPool", "fast"), custom("DiskCluster", "main")];
    assert.deepEqual(planWith(pool, KEEP).refusals, ["data: BlockPool storage/fast"]);
    const { said } = planOf(declared(cluster), { dependents: "delete" }, cluster, install, volume, bound);
    assert.match(said, /holds the data of PersistentVolumeClaim shop\/data/);
  });

  test("does not select the claim", () => {
    assert.deepEqual(planWith(custom("BlockPool", "fast"), CONSENT).writes, ["delete BlockPool storage/fast"]);
  });

  test("is not data if its kind does not fit, or if it has nothing to do with the driver", () => {
    for (const object of [custom("Dashboard", "fast"), custom("NodePool", "fast", "shop")])
      assert.deepEqual(planWith(object, KEEP).refusals, []);
  });
});

describe("a dependent that runs a CSI driver", () => {
  const owner = custom("Driver", "disks");
  const owned = install.map((one) => (/Deployment|DaemonSet/.test(one.kind) ? withMetadata(one, ownedBy(owner)) : one));
  const groups = ["acme.io"];

  const objects = [owner, owned, volume, bound];

  test("goes after the driver's users if the target serves it, and those need their own consent", () => {
    assert.deepEqual(planOf({ served: { groups } }, CONSENT, ...objects).writes, [
      "delete PersistentVolumeClaim shop/data",
    ]);
    const { writes, refusals } = planOf({ served: { groups } }, { dependents: "delete" }, ...objects);
    assert.deepEqual([writes, refusals], [[], ["data: PersistentVolumeClaim shop/data"]]);
  });

  test("is refused while the driver has users, if it only goes with a dependent", () => {
    const plugin = install.find(({ kind }) => kind === "DaemonSet");
    const held = install.map((one) => (one === plugin ? withMetadata(one, { finalizers: ["acme.io/hold"] }) : one));
    const { writes, refusals, said } = planOf(
      { served: { finalizers: ["acme.io/hold"] } },
      CONSENT,
      held,
      volume,
      bound,
      pod({ name: "app", namespace: "shop", volumes: [claimVolume("data")] }),
    );
    assert.deepEqual([writes, refusals], [[], ["in-use: Pod shop/app"]]);
    assert.match(said, /DaemonSet .* runs that driver/);
  });

  test("goes if the driver has no users, or if its claims are to be kept", () => {
    const expected = ["delete Driver storage/disks"];
    assert.deepEqual(planOf({ served: { groups } }, CONSENT, owner, owned).writes, expected);
    assert.deepEqual(planOf({ served: { groups } }, KEEP, owner, owned, volume, bound).writes, expected);
  });
});
