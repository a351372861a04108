// A custom resource is data if a volume lives in it. A name that only happens to match must not make it so.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { backingsNamedAfter, backingsStoredIn } from "../../../../provider/relations/storage/stores";
import { configMap, crd, csiDriverInstall, type KubeObject } from "../../../rig";
import { custom, disk } from "../../../support/selecting";
import { ask, finalized, idOf, withSpec, type Objects } from "../../../support/worlds";

const DRIVER = "csi.acme.io";
const STORAGE = { namespace: "storage" };
const volumeWith = (csi: object) => withSpec(disk("pvc-1", DRIVER)[1], { csi: { driver: DRIVER, ...csi } });
const isStore = (object: KubeObject, ...others: Objects) => ask(backingsStoredIn, object, ...others).length > 0;

test("an object stands for the volume whose handle ends in its UID", () => {
  const plain = custom("Disk.other.dev", "a", { namespace: undefined });
  assert.equal(ask(backingsNamedAfter, plain, volumeWith({ volumeHandle: `pool/${idOf(plain)}` })).length, 1);
});

test("an object with a volume's name is its disk only if it has a finalizer, and the volume was provisioned", () => {
  const volume = volumeWith({ volumeHandle: "0a1b" });
  const plain = custom("Disk.acme.io", "pvc-1");
  const namesake = finalized(plain, "acme.io/cleanup");
  const byHand = { ...volume, metadata: { name: "pvc-1" } };
  assert.deepEqual(
    [isStore(namesake, volume), isStore(plain, volume), isStore(namesake, byHand)],
    [true, false, false],
  );
});

describe("a pool", () => {
  const placed = (volumeAttributes: object) => volumeWith({ volumeHandle: "0a1b", volumeAttributes });
  const pool = (group: string, fields?: object, metadata = STORAGE) =>
    custom(`Pool.${group}`, "fast", metadata, fields);
  const stated = (group: string) =>
    crd({ group, kind: "Pool", annotations: { "pulumi-kubernetes-teardown/data": "true" } });

  test("of the driver's project has the volumes that name it in a setting which fits its kind", () => {
    assert.equal(isStore(pool("acme.io"), placed({ pool: "fast" })), true);
    assert.equal(isStore(pool("acme.io"), placed({ tier: "fast" })), false);
    assert.equal(isStore(pool("acme.io"), placed({ tier: "fast" }), stated("acme.io")), true);
  });

  test("does not have a volume because its claim has the same name", () => {
    const volume = placed({ "csi.storage.k8s.io/pvc/name": "fast" });
    assert.equal(isStore(pool("acme.io"), volume, stated("acme.io")), false);
  });

  test("goes by the name in its spec, or by its namespace, only if it is known to be data", () => {
    const renamed = pool("acme.io", { spec: { name: "ssd" } });
    for (const volume of [placed({ pool: "ssd" }), placed({ pool: "storage" }), placed({ pool: "storage", a: "fast" })])
      assert.deepEqual([isStore(renamed, volume), isStore(renamed, volume, stated("acme.io"))], [false, true]);
  });

  test("of another project must share a namespace with the volume's own driver, and not a system namespace", () => {
    const volume = placed({ pool: "fast", site: "storage" });
    const beside = (name: string, namespace: string) =>
      isStore(pool("other.dev", {}, { namespace }), volume, csiDriverInstall({ name, namespace }));
    assert.deepEqual(
      [beside(DRIVER, "storage"), beside("disk.example.com", "storage"), beside(DRIVER, "kube-system")],
      [true, false, false],
    );
  });

  test("is never one of Kubernetes' own kinds", () => {
    const settings = configMap({ name: "fast", ...STORAGE });
    assert.equal(
      isStore(settings, placed({ configMap: "fast" }), csiDriverInstall({ name: DRIVER, ...STORAGE })),
      false,
    );
  });
});
