import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, manifest } from "../../../rig";
import { boundClaim, named } from "../../../support/audit-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import * as gitOps from "../../../support/gitops-objects";
import { annotated } from "../../../support/gitops-objects";
import { terminating } from "../../../support/rounds";
import { finalized, idOf, ownedBy, withSpec } from "../../../support/worlds";
import { KEEP, refusalsOf } from "./hidden-data-support";

describe("a custom resource that a volume's handle names", () => {
  const [bound, volume] = boundClaim("data");
  const disk = (group: string, name = "vol-data") => manifest(`${group}/v1`, "Disk", { name, namespace: "storage" });
  const handled = (volumeHandle: string, base = volume) =>
    withSpec(base, { csi: { driver: "csi.acme.io", volumeHandle } });
  const [ours, ourVolume] = [disk("store.acme.io"), handled("vol-data")];
  const guard = { served: { groups: ["store.acme.io"] } };

  test('is refused under volumes "keep" and "wait", and the refusal names the claim', () => {
    for (const volumes of ["keep", "wait"] as const) {
      const { writes, refusals, said } = planOf(guard, { ...KEEP, volumes }, ours, ourVolume, bound);
      assert.deepEqual([writes, refusals[0]], [[], "data: Disk storage/vol-data"]);
      assert.match(said, /holds the data of PersistentVolumeClaim shop\/data/);
    }
  });

  test("goes after its claim, with consent", () => {
    assert.deepEqual(planOf(guard, CONSENT, ours, ourVolume, bound).writes, ["delete PersistentVolumeClaim shop/data"]);
  });

  test("of another project is data too, but its name alone does not select the claim", () => {
    const other = disk("other.dev");
    assert.deepEqual(refusalsOf(other, volume, bound), ["data: Disk storage/vol-data"]);
    assert.deepEqual(planOf(named(other), CONSENT, other, volume, bound).writes, ["delete Disk storage/vol-data"]);
    const stated = crd({
      group: "other.dev",
      kind: "Disk",
      annotations: { "pulumi-kubernetes-teardown/data": "true" },
    });
    const { writes } = planOf(named(other), CONSENT, stated, other, volume, bound);
    assert.deepEqual(writes, ["delete PersistentVolumeClaim shop/data"]);
  });

  test("may be any part of the handle in the driver's project, and only the last part in another", () => {
    const joined = handled("pool#vol-data");
    const counts = [disk("acme.io", "pool"), disk("other.dev", "pool"), disk("other.dev")].map(
      (one) => refusalsOf(one, joined, bound).length,
    );
    assert.deepEqual(counts, [1, 0, 1]);
  });

  test("selects no claim as an earlier part of the handle, or as a helper that the disk owns", () => {
    const helper = manifest("acme.io/v1", "Share", { name: "vol-data", namespace: "storage", ...ownedBy(ours) });
    for (const object of [helper, disk("acme.io", "origin")]) {
      const { members } = planOf(named(object), CONSENT, object, ours, handled("backup://origin/vol-data"), bound);
      assert.deepEqual(members, [idOf(object)]);
    }
  });

  test("selects its claim even if a pool owns it", () => {
    const pool = disk("acme.io", "pool");
    const owned = manifest("acme.io/v1", "Slice", { name: "vol-data", namespace: "storage", ...ownedBy(pool) });
    assert.ok(planOf(named(owned), CONSENT, owned, pool, ourVolume, bound).members.includes(idOf(bound)));
  });

  test("is not data if it only shares a name with a volume made by hand", () => {
    const byHand = handled("media", { ...volume, metadata: { name: volume.metadata.name } });
    assert.deepEqual(refusalsOf(disk("other.dev", "media"), byHand, bound), []);
    assert.deepEqual(refusalsOf(gitOps.helmRelease([], { name: "media" }), byHand, bound), []);
    assert.equal(refusalsOf(finalized(disk("other.dev", "media"), "other.dev/cleanup"), byHand, bound).length, 1);
  });

  test("needs no consent if the manifests declare its claim", () => {
    assert.deepEqual(planOf(declared(ours, bound), {}, ours, ourVolume, bound).refusals, []);
    assert.ok(planOf(declared(ours), {}, ours, ourVolume, bound).refusals.includes("data: Disk storage/vol-data"));
  });

  test("is protected by a keep marker on the claim or on a retained volume", () => {
    const keep = (object) => annotated(object, "helm.sh/resource-policy", "keep");
    const retained = withSpec(ourVolume, { persistentVolumeReclaimPolicy: "Retain" });
    const other = disk("other.dev");
    const byClaim = planOf(named(other), CONSENT, other, volume, keep(bound));
    assert.deepEqual(byClaim.refusals, ["kept: PersistentVolumeClaim shop/data"]);
    assert.deepEqual(planOf(guard, CONSENT, ours, keep(retained), bound).refusals, ["kept: PersistentVolume pv-data"]);
  });

  test("takes a retained volume's data along, and the plan does not say that it stays", () => {
    const retained = withSpec(ourVolume, { persistentVolumeReclaimPolicy: "Retain" });
    const leftBy = (target) => planOf(target, CONSENT, ours, retained, bound).left["PersistentVolume pv-data"];
    assert.equal(leftBy(guard), "nothing deletes it, but its data goes with Disk storage/vol-data");
    assert.equal(leftBy(named(bound)), "its policy is Retain, so vol-data stays");
  });
});

test("a kind that a profile marks is data without any volume, unless the manifests declare the object", () => {
  const backup = manifest("longhorn.io/v1beta2", "Backup", { name: "nightly", namespace: "storage" });
  assert.deepEqual(refusalsOf(backup), ["data: Backup storage/nightly"]);
  assert.deepEqual(planOf(declared(backup), {}, backup).writes, ["delete Backup storage/nightly"]);
});

test("a pool is not refused over a volume that has no claim, or whose claim is being deleted", () => {
  const finalizers = ["cephblockpool.ceph.rook.io"];
  const pool = manifest("ceph.rook.io/v1", "CephBlockPool", { name: "fast", namespace: "ceph", finalizers });
  const [bound, plain] = boundClaim("data");
  const volumeAttributes = { pool: "fast", clusterID: "ceph" };
  const volume = withSpec(plain, { csi: { driver: "rbd.csi.ceph.com", volumeAttributes } });
  const refusalsWith = (...claims) => planOf(named(pool), CONSENT, pool, volume, claims).refusals;
  assert.deepEqual(refusalsWith(bound), [`in-use: ${idOf(bound)}`]);
  assert.deepEqual([refusalsWith(), refusalsWith(terminating(bound, "a.io/slow"))], [[], []]);
});
