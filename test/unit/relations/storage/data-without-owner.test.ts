// Which claims and volumes count as an object's data although no owner reference ties them to it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { LiveObject } from "../../../../provider/objects/object";
import type { World } from "../../../../provider/objects/world";
import { claimsAtRiskWith, deletedByController } from "../../../../provider/relations/finalizer-deletes";
import { backingsStoredIn } from "../../../../provider/relations/storage/stores";
import type { KubeObject } from "../../../rig/api";
import { configMap } from "../../../rig/manifests/basics";
import { claim, claimVolume, ephemeralVolume, snapshot } from "../../../rig/manifests/storage";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { custom, disk, SHOP } from "../../../support/selecting";
import { finalized, idOf, ownedBy, worldOf, type Objects } from "../../../support/worlds";

type Relation = (world: World, object: LiveObject) => readonly LiveObject[];

const atRiskWith: Relation = (world, object) => claimsAtRiskWith(world, object).map((claim) => claim.object);

function namesOf(relation: Relation, object: KubeObject, ...others: Objects): string[] {
  const world = worldOf(object, ...others);
  return relation(world, world.byUid(idOf(object))).map(({ name }) => name);
}

const data = (name: string, metadata = {}) => claim({ name, ...SHOP, storageClass: "disk", ...metadata });
const database = custom("Database.db.io", "main");
const purging = finalized(database, "db.io/delete-pvc");

test("a volume whose handle ends in an object's name is stored in it only if that is a custom resource", () => {
  const stored = (object) => namesOf(backingsStoredIn, object, disk("data", "disk.io"));
  assert.deepEqual(stored(custom("Replica.disk.io", "vol-data")), ["data"]);
  assert.deepEqual(stored(configMap({ name: "vol-data", ...SHOP })), []);
});

describe("a finalizer that says it deletes claims", () => {
  test("takes the lasting claims of the object's pods, and not their scratch space", () => {
    const volumes = [claimVolume("data"), ephemeralVolume("disk")];
    const server = pod({ name: "server", ...SHOP, volumes, ...ownedBy(database) });
    const claims = [data("data"), data("server-scratch", ownedBy(server))];
    assert.deepEqual(namesOf(deletedByController, purging, server, claims), ["data"]);
  });

  test("counts only on a custom resource", () => {
    const web = finalized(deployment({ name: "web", ...SHOP, volumes: [claimVolume("data")] }), "db.io/delete-pvc");
    assert.deepEqual(namesOf(deletedByController, web, data("data")), []);
  });

  test("reaches an idle claim with the object's name in any label, and no such snapshot", () => {
    const labels = { cluster: "main" };
    const backup = snapshot({ name: "backup", ...SHOP, labels, claim: "idle", snapshotClass: "disk" });
    assert.deepEqual(namesOf(atRiskWith, purging, data("idle", { labels }), backup), ["idle"]);
  });
});

describe("a claim that is labelled as part of an object", () => {
  const held = finalized(database, "db.io/cleanup");
  const tracked = (object, key: string) => namesOf(atRiskWith, object, data("data", { labels: { [key]: "main" } }));

  test("may go with it only if a controller finalizes it", () => {
    assert.deepEqual(tracked(held, "db.io/database"), ["data"]);
    assert.deepEqual(tracked(database, "db.io/database"), []);
  });

  test("needs a key that says more than the object's API group", () => {
    assert.deepEqual(tracked(held, "db.io/name"), ["data"]);
    assert.deepEqual(tracked(held, "db.io"), []);
  });

  test("does not go with one of Kubernetes' own kinds", () => {
    assert.deepEqual(tracked(finalized(deployment({ name: "main", ...SHOP }), "db.io/cleanup"), "apps/name"), []);
  });
});
