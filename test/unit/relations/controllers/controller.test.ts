import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { controllerOf } from "../../../../provider/relations/controllers/controller";
import type { KubeObject } from "../../../rig/api";
import { configMap, manifest, rule, WRITE } from "../../../rig/manifests/basics";
import { controller, idOf, ownedBy, widget, worldOf, withMetadata, type Objects } from "../../../support/worlds";

const RBAC = "rbac.authorization.k8s.io/v1";
const CLEANUP = "acme.io/cleanup";
const plain = [rule("acme.io", "widgets", WRITE)];
const full = [rule("acme.io", ["widgets", "widgets/finalizers"], WRITE)];
const everything = [rule("*", "*", "*")];

/** The object with one finalizer, and the record of who wrote that and each other field. */
function written(
  by: { finalizer: string; status?: string; spec?: string[]; data?: string[] },
  finalizer = CLEANUP,
  object = widget("a"),
) {
  const entry = (field: string) => (manager: string) => ({ manager, fieldsV1: { [field]: {} } });
  const managedFields = [
    { manager: by.finalizer, fieldsV1: { "f:metadata": { "f:finalizers": { [`v:"${finalizer}"`]: {} } } } },
    ...(by.status ? [entry("f:status")(by.status)] : []),
    ...(by.spec ?? []).map(entry("f:spec")),
    ...(by.data ?? []).map(entry("f:data")),
  ];
  return withMetadata(object, { finalizers: [finalizer], managedFields });
}

/** Such as `proof gizmo`, or `none`. */
function verdict(object: KubeObject, ...others: Objects): string {
  const world = worldOf(object, ...others);
  const live = world.byUid(idOf(object))!;
  const { grade, best, workloads } = controllerOf(world, live, live.finalizers[0]);
  return best ? `${workloads.length > 1 ? "sign" : grade} ${best.workload.name}` : grade;
}

const anonymous = written({ finalizer: "manager" });

describe("among the workloads of one project, the controller is", () => {
  test("the one that writes the status", () => {
    assert.equal(
      verdict(written({ finalizer: "manager", status: "two" }), controller("one", full), controller("two", full)),
      "proof two",
    );
  });

  test("the one with a right on finalizers, before one with a plain right", () => {
    assert.equal(verdict(anonymous, controller("one", plain), controller("two", full)), "proof two");
  });

  test("the one that is named like the field manager, before one whose image is", () => {
    const neighbour = controller("one", full, { podSpec: { containers: [{ name: "web", image: "acme/gizmo:1" }] } });
    assert.equal(verdict(written({ finalizer: "gizmo" }), neighbour, controller("gizmo", full)), "proof gizmo");
  });

  test("not one that the finalizer's author runs for another of its objects", () => {
    const fleet = manifest("acme.io/v1", "Fleet", { name: "main", namespace: "system" });
    const agent = (manager: string) => {
      const [workload, ...rights] = controller("gizmo-agent", full, ownedBy(fleet));
      return [withMetadata(workload, { managedFields: [{ manager, fieldsV1: { "f:spec": {} } }] }), ...rights];
    };
    const object = written({ finalizer: "gizmo", status: "gizmo" });
    assert.equal(verdict(object, fleet, agent("gizmo"), controller("gizmo-operator", full)), "proof gizmo-operator");
    assert.equal(verdict(object, fleet, agent("gizmo")), "none");
    assert.equal(verdict(object, fleet, agent("installer")), "proof gizmo-agent");
  });

  test("probably the one that holds the kind's Lease", () => {
    const spec = { holderIdentity: "two-5d8f7c9b6-x2k4p_1" };
    const lease = manifest("coordination.k8s.io/v1", "Lease", { name: "lock.acme.io", namespace: "system" }, { spec });
    assert.equal(verdict(anonymous, controller("one", full), controller("two", full), lease), "sign two");
  });

  test("probably the one with a Role in the object's own namespace", () => {
    const [workload, account] = controller("two", []);
    const local = { name: "two", namespace: "shop" };
    const role = manifest(RBAC, "Role", local, { rules: full });
    const subjects = [{ kind: "ServiceAccount", name: "two", namespace: "system" }];
    const binding = manifest(RBAC, "RoleBinding", local, { roleRef: { kind: "Role", name: "two" }, subjects });
    assert.equal(verdict(anonymous, controller("one", full), workload, account, role, binding), "sign two");
  });

  test("probably the one whose right is not aggregated", () => {
    const aggregated = controller("one", full).map((one) =>
      one.kind === "ClusterRole" ? { ...one, aggregationRule: {} } : one,
    );
    assert.equal(verdict(anonymous, aggregated, controller("two", full)), "sign two");
  });
});

describe("proof is not claimed", () => {
  test("for a plain right alone, or between equals", () => {
    assert.equal(verdict(anonymous, controller("one", plain)), "sign one");
    assert.equal(verdict(anonymous, controller("one", full), controller("two", full)), "sign one");
    assert.equal(verdict(anonymous, controller("one", everything)), "none");
  });

  test("for a tool that applied the finalizer with the object, even once others have written to the spec", () => {
    const syncer = controller("syncer", everything);
    const applied = written({ finalizer: "syncer", spec: ["syncer", "manager"] });
    assert.equal(verdict(applied, syncer, controller("gizmo", full)), "proof gizmo");
    assert.equal(verdict(applied, syncer), "none");
    const settings = configMap({ name: "a", namespace: "shop" });
    assert.equal(verdict(written({ finalizer: "syncer", data: ["syncer"] }, CLEANUP, settings), syncer), "none");
    assert.equal(verdict(written({ finalizer: "syncer", data: ["helm"] }, CLEANUP, settings), syncer), "proof syncer");
  });

  test("for a dashboard that created the object with its finalizer", () => {
    const created = written({ finalizer: "console", spec: ["console"] });
    assert.equal(verdict(created, controller("console", plain), controller("gizmo", full)), "proof gizmo");
    assert.equal(verdict(created, controller("console", plain)), "sign console");
    assert.equal(verdict(written({ finalizer: "gizmo", spec: ["gizmo"] }), controller("gizmo", full)), "proof gizmo");
  });

  test("for the kind's controller, over a finalizer that another project's program added", () => {
    const gizmo = controller("gizmo", full);
    const guarded = written({ finalizer: "archiver", status: "gizmo" }, "backups.net/hold");
    assert.equal(verdict(guarded, gizmo), "none");
    assert.equal(verdict(guarded, gizmo, controller("archiver", plain)), "proof archiver");
    assert.equal(
      verdict(written({ finalizer: "binary", status: "binary" }, "old-name.net/hold"), gizmo),
      "proof gizmo",
    );
  });
});
