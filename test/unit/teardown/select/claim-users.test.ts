// A claim stays for as long as something that stays mounts it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy } from "../../../../provider/contract/request";
import { configMap, manifest } from "../../../rig/manifests/basics";
import { claimVolume, ephemeralVolume } from "../../../rig/manifests/storage";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { labelled } from "../../../support/gitops-objects";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, fatesOf, setOf, SHOP } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { finalized, ownedBy, type Objects } from "../../../support/worlds";

const DRIVER = { served: { drivers: ["disk.io"] } };
const mounts = { ...SHOP, volumes: [claimVolume("data")] };
const CLAIM = "PersistentVolumeClaim shop/data";
const fateOfClaim = (policy: Partial<Policy>, ...objects: Objects) =>
  fatesOf(DRIVER, objects, policy).filter((fate) => fate.endsWith(CLAIM));

describe("if dependents are kept and volumes are deleted", () => {
  const policy = { dependents: "keep", volumes: "delete" } as const;

  test("a claim stays with the pod that mounts it, unless that pod is going", () => {
    const user = pod({ name: "web", ...mounts });
    assert.deepEqual(fateOfClaim(policy, disk("data", "disk.io"), user), [`leave ${CLAIM}`]);
    assert.deepEqual(fateOfClaim(policy, disk("data", "disk.io"), terminating(user)), [`delete ${CLAIM}`]);
  });
});

test("a pod's scratch claim follows the dependents policy, even if volumes are kept", () => {
  const user = pod({ name: "web", ...SHOP, volumes: [ephemeralVolume("disk")] });
  const { groups, left } = planOf(
    DRIVER,
    {
      dependents: "delete",
      volumes: "keep",
    },
    user,
    disk("web-scratch", "disk.io", ownedBy(user)),
  ).plan;
  assert.deepEqual([groups[0].action, groups[0].root.object.name, left], ["delete", "web", []]);
});

describe("if what a label selector does not match is ignored", () => {
  const policy = { ...CONSENT, labelSelector: "team=a", outOfScope: "ignore" } as const;
  const ours = (object) => labelled(object, "team", "a");
  const data = disk("data", "disk.io", { labels: { team: "a" } });
  const web = deployment({ name: "web", ...SHOP });
  const replicas = manifest("apps/v1", "ReplicaSet", { name: "web-1", ...SHOP, ...ownedBy(web) });
  const user = pod({ name: "web-1-a", ...mounts, ...ownedBy(replicas) });

  test("a claim stays with a pod of another team", () => {
    assert.deepEqual(fateOfClaim(policy, data, web, replicas, user), [`leave ${CLAIM}`]);
  });

  test("a claim is not left for a pod that matches, or whose top owner does", () => {
    assert.deepEqual(fateOfClaim(policy, data, ours(web), replicas, user), [`delete ${CLAIM}`]);
    assert.deepEqual(fateOfClaim(policy, data, web, replicas, ours(user)), [`delete ${CLAIM}`]);
  });
});

test("a claim is not left for a pod that goes with the same owner", () => {
  const database = custom("Database.db.io", "main", { labels: { team: "a" } });
  const objects = [
    database,
    disk("data", "disk.io", ownedBy(database)),
    pod({ name: "db", ...mounts, ...ownedBy(database) }),
  ];
  assert.ok(fatesOf(DRIVER, objects).includes("delete Database shop/main"));
});

test("the pods of a claim that is already being deleted must go, whatever the volumes policy", () => {
  const definition = custom("Database.db.io", "main");
  const [data] = disk("data", "other.io", ownedBy(definition));
  const objects = [terminating(definition, "foregroundDeletion"), data, pod({ name: "web", ...mounts })];
  assert.ok(fatesOf(setOf(definition), objects, { dependents: "delete" }).includes("delete Pod shop/web"));
});

describe("data that only a label ties to a target", () => {
  const database = finalized(custom("Database.db.io", "main"), "db.io/cleanup");
  const [data] = disk("data", "other.io", { labels: { "db.io/database": "main" } });
  const codesOf = (...objects: Objects) =>
    planOf(setOf(database), {}, database, ...objects).plan.groups[0].hazards.map(({ code }) => code);

  test("takes consent, unless it is already being deleted", () => {
    assert.deepEqual([codesOf(data), codesOf(terminating(data))], [["data"], []]);
  });
});

test("a claim is as protected as another stack's workload that mounts it, even if that is a dependent too", () => {
  const web = labelled(deployment({ name: "web", ...mounts }), "app.kubernetes.io/managed-by", "pulumi");
  const objects = [disk("data", "disk.io"), web, pod({ name: "web-a", ...mounts })];
  const shop = manifest("v1", "Namespace", { name: "shop" });
  const policy = { ...CONSENT, evenManaged: { dependents: true, volumes: false } };
  assert.ok(fatesOf(setOf(shop), [shop, ...objects], policy).includes(`refuse ${CLAIM}`));
});

test("only a volume is spared for having been provisioned, and not an object that copies its annotation", () => {
  const copy = configMap({ name: "copy", ...SHOP, annotations: { "pv.kubernetes.io/provisioned-by": "disk.io" } });
  assert.equal(planOf(setOf(copy), CONSENT, copy).plan.groups[0].action, "delete");
});
