import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import { claim, configMap, crd, loadBalancerService, manifest, namespace, rule, statefulSet } from "../../../rig";
import { plansOf } from "../../../support/planning";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { controller, finalized, ownedBy, widget, worldOf } from "../../../support/worlds";

const here = { namespace: "shop" };
const named = (...objects) => ({ objects: objects.map(refOf) });
const declared = (...objects) => ({ ...named(...objects), declared: true, abandonKept: true });
const database = widget("database");
const data = (metadata = {}) => claim({ name: "data", ...here, storageClass: "disk", ...metadata });
const widgets = crd({ group: "acme.io", kind: "Widget" });
const writtenBy = (object, ...managers) => {
  const managedFields = [...(object.metadata.managedFields ?? []), ...managers.map((manager) => ({ manager }))];
  return { ...object, metadata: { ...object.metadata, managedFields } };
};

describe("data", () => {
  test("holds its owner's deletion while the claims fail to list", () => {
    const world = worldOf(database, data(ownedBy(database)));
    const [seen, blind] = plansOf(
      named(database),
      {},
      world,
      blindTo(world, "PersistentVolumeClaim", { denied: false }),
    );
    assert.deepEqual([seen.refusals, seen.remedy], [["data: PersistentVolumeClaim shop/data"], { volumes: "delete" }]);
    const [first] = plansOf(named(database), {}, blindTo(world, "PersistentVolumeClaim", { denied: false }));
    assert.deepEqual([seen.writes, blind.writes, first.writes], [[], [], []]);
  });

  test("that a StatefulSet's teardown must delete is not taken for gone when it cannot be listed", () => {
    const db = statefulSet({ name: "db", ...here, storageClass: "disk" });
    const world = blindTo(worldOf(db, data({ name: "data-db-0" })), "PersistentVolumeClaim", { denied: true });
    const empty = new World([], world.kinds, world.listFailures);
    assert.equal(plansOf(declared(db), { volumes: "delete" }, world, empty, empty).at(-1).isDone, false);
    assert.equal(plansOf(declared(db), {}, world, empty, empty).at(-1).isDone, true);
  });

  for (const labels of [{}, { "app.kubernetes.io/managed-by": "pulumi" }]) {
    test(`with labels ${JSON.stringify(labels)} keeps its owner's finalizer from being released`, () => {
      const stuck = terminating(finalized(database, "acme.io/cleanup"));
      const policy = { releaseFinalizers: [{ name: "acme.io/cleanup", afterSeconds: 1 }] };
      const target = { served: { groups: ["acme.io"] } };
      const [held] = plansOf(target, policy, worldOf(stuck, data({ ...ownedBy(database), labels })));
      assert.deepEqual(held.writes, []);
      assert.match(held.notices.join(), /PersistentVolumeClaim shop\/data would go/);
      assert.deepEqual(plansOf(target, policy, worldOf(stuck))[0].writes, ["release Widget shop/database"]);
    });
  }
});

describe("a namespace that a set declares", () => {
  const shop = namespace("shop");

  test("is emptied without deleting a cluster-wide owner of its contents", () => {
    const bundle = manifest("trust.example.com/v1", "Bundle", { name: "ca" });
    const copies = ["shop", "prod"].map((namespace) => configMap({ name: "ca", namespace, ...ownedBy(bundle) }));
    const [{ writes }] = plansOf(declared(shop), { dependents: "delete" }, worldOf(shop, bundle, copies));
    assert.deepEqual(writes, ["delete ConfigMap shop/ca"]);
  });

  test("goes in the end although something keeps putting a ConfigMap back", () => {
    const refilled = (uid) => {
      const injected = configMap({ name: "mesh-ca", ...here });
      return worldOf(shop, { ...injected, metadata: { ...injected.metadata, uid } });
    };
    const rounds = plansOf(declared(shop), { dependents: "delete" }, ...["a", "b", "c", "d", "d"].map(refilled));
    assert.deepEqual(
      rounds.flatMap(({ refusals }) => refusals),
      [],
    );
    assert.deepEqual(rounds.at(-1).writes, ["delete Namespace shop"]);
  });
});

describe("a cascade", () => {
  test("does not follow a reference that the collector would not", () => {
    const role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "shared", ...ownedBy(database) });
    const before = worldOf(database, role);
    const after = new World(before.all("ClusterRole.rbac.authorization.k8s.io"), before.kinds);
    const going = worldOf(terminating(database, "foregroundDeletion"), role);
    const rounds = plansOf(named(database), {}, before, going, after, after);
    assert.deepEqual(
      rounds.flatMap(({ writes }) => writes),
      ["delete Widget shop/database", "finish-foreground Widget shop/database"],
    );
    assert.ok(rounds.at(-1).isDone);
  });

  test("that reaches the guarded controller's namespace is refused", () => {
    const tenant = manifest("acme.io/v1", "Tenant", { name: "platform" });
    const install = [
      crd({ group: "acme.io", kind: "Tenant", scope: "Cluster" }),
      ...controller("operator", [rule("acme.io", "tenants", "update")]),
    ];
    const world = worldOf(tenant, namespace("system", ownedBy(tenant)), install);
    const [{ writes, refusals }] = plansOf({ install: install.map(refOf) }, { dependents: "delete" }, world);
    assert.deepEqual(writes, []);
    assert.ok(refusals.includes("protected: Deployment system/operator"), refusals.join());
  });
});

describe("a dependent that stays", () => {
  test("holds every deletion", () => {
    const own = [
      widgets,
      loadBalancerService({ name: "edge", ...here }),
      manifest("db.example.com/v1", "Instance", { name: "db" }),
    ];
    const [{ writes, refusals }] = plansOf(declared(...own), {}, worldOf(own, widget("theirs", "other")));
    assert.deepEqual([writes, refusals], [[], ["in-use: Widget other/theirs"]]);
  });

  test("lets the parent go that its controller generated it for, and nothing else", () => {
    const parent = writtenBy(finalized(database, "acme.io/cleanup", "acme-operator"), "pulumi-teardown-1");
    const own = [widgets, parent, configMap({ name: "settings", ...here })];
    const writesWith = (...managers) =>
      plansOf(declared(...own), {}, worldOf(own, writtenBy(widget("child"), ...managers)))[0].writes;
    assert.deepEqual(writesWith("acme-operator"), ["delete Widget shop/database"]);
    assert.deepEqual(writesWith("acme-operator", "kubectl"), []);
  });
});

describe("an object that only its finalizer ties to a controller", () => {
  const install = controller("balancer", [rule("", "services", "update"), rule("acme.io", "pools/status", "update")]);
  const service = finalized(loadBalancerService({ name: "edge", ...here }), "acme.io/balancer", "unknown");
  const world = worldOf(install, service);

  test("is refused by that controller's guard, and never selected", () => {
    const [{ writes, isDone, refusals }] = plansOf({ install: install.map(refOf) }, { dependents: "delete" }, world);
    assert.deepEqual([writes, isDone, refusals], [[], false, ["in-use: Service shop/edge"]]);
  });

  test("keeps a set from deleting that controller, and is not deleted either", () => {
    const [{ writes, refusals }] = plansOf(declared(...install), { dependents: "delete" }, world);
    assert.deepEqual([writes, refusals], [[], ["in-use: Service shop/edge"]]);
  });
});
