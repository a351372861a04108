// What a teardown's own targets bring into the selection, and what goes with each member.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import type { KubeObject } from "../../../rig/api";
import {
  configMap,
  crd,
  grant,
  manifest,
  namespace,
  rule,
  secret,
  serviceAccount,
  WRITE,
} from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { gateway, gatewayCrds, loadBalancerService } from "../../../rig/manifests/networking";
import { claimVolume, inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod, statefulSet } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf, teardownOf } from "../../../support/planning";
import { custom, disk, fatesOf, guardOf, held, setOf, SHOP, written } from "../../../support/selecting";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { controller, ownedBy, widget, worldOf, withMetadata, type Objects } from "../../../support/worlds";

const KEEP = { annotations: { "helm.sh/resource-policy": "keep" } };
const shop = namespace("shop");
const note = (name: string, metadata = {}) => configMap({ name, ...SHOP, ...metadata });
const target = (objects: KubeObject[], options = {}): Target => ({ objects: objects.map(refOf), ...options });
const membersOf = (target, objects, policy = CONSENT) =>
  planOf(target, policy, ...objects)
    .plan.groups.map(({ members }) => members.map(({ object }) => object.name).join(" "))
    .sort();
const token = (metadata = {}) =>
  secret({ name: "token", ...SHOP, annotations: { "kubernetes.io/service-account.name": "ci", ...metadata } });

describe("a namespace that is drained", () => {
  const drained = target([shop], { drainNamespaces: true });
  const access = [
    serviceAccount({ name: "ci", ...SHOP }),
    token(),
    ...grant({ name: "ci", ...SHOP }, [], { kind: "User", name: "ci" }),
  ];

  test("loses its contents with no further consent, which a namespace that is merely named does not", () => {
    assert.deepEqual(fatesOf(drained, [shop, note("a")], {}), ["delete ConfigMap shop/a"]);
    assert.deepEqual(fatesOf(target([shop]), [shop, note("a")], {}), ["refuse ConfigMap shop/a"]);
    const definition = crd({ group: "acme.io", kind: "Widget" });
    assert.deepEqual(fatesOf(target([definition], { drainNamespaces: true }), [definition, widget("a")], {}), [
      "refuse Widget shop/a",
    ]);
  });

  test("keeps the rights that the teardown may run under until the end, unless they need a controller or are kept", () => {
    assert.deepEqual(fatesOf(drained, [shop, access, secret({ name: "key", ...SHOP })]), ["delete Secret shop/key"]);
    assert.equal(fatesOf(target([shop]), [shop, access]).length, access.length);
    assert.deepEqual(fatesOf(drained, [shop, held(access[0])]), ["delete ServiceAccount shop/ci"]);
    assert.deepEqual(fatesOf(drained, [shop, withMetadata(access[0], KEEP)]), ["refuse ServiceAccount shop/ci"]);
    const tenant = custom("Tenant.acme.io", "t", { namespace: undefined });
    assert.equal(
      fatesOf(target([tenant], { drainNamespaces: true }), [tenant, namespace("shop", ownedBy(tenant)), access]).length,
      access.length,
    );
  });

  test("loses nothing if it is a system namespace", () => {
    const system = namespace("kube-system");
    assert.deepEqual(
      fatesOf(target([system], { drainNamespaces: true }), [system, note("a", { namespace: "kube-system" })]),
      ["refuse Namespace kube-system"],
    );
  });

  test("is refused over something that keeps coming back and makes a disk or mounts one", () => {
    for (const object of [
      disk("data", "disk.io")[0],
      pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")] }),
    ]) {
      const worlds = ["1", "2", "3", "4", "5", "5"].map((uid) => worldOf(shop, withMetadata(object, { uid })));
      const { writes, refusals } = plansOf(drained, CONSENT, ...worlds).at(-1)!;
      assert.deepEqual(writes, []);
      assert.match(refusals.join(), /^came-back/);
    }
  });
});

describe("a kept target", () => {
  const kept = note("a", KEEP);
  const abandoning = (...objects: KubeObject[]) => target(objects, { abandonKept: true });
  const leftBy = (target, objects, policy = CONSENT) =>
    planOf(target, policy, ...objects).plan.left.map(({ object, abandoned }) => `${object.name} ${abandoned}`);

  test("is left behind by a set, refused otherwise, and deleted if markers are ignored", () => {
    assert.deepEqual(leftBy(abandoning(kept), [shop, kept]), ["a true"]);
    assert.deepEqual(fatesOf(target([kept]), [kept]), ["refuse ConfigMap shop/a"]);
    assert.deepEqual(membersOf(abandoning(kept), [kept], { keepMarkers: "ignore" }), ["a"]);
  });

  test("keeps the targets that would take it along, and no others", () => {
    assert.deepEqual(leftBy(abandoning(shop, kept), [shop, kept]), ["a true", "shop true"]);
    const objects = [
      token(KEEP.annotations),
      serviceAccount({ name: "ci", ...SHOP }),
      serviceAccount({ name: "other", ...SHOP }),
    ];
    assert.deepEqual(leftBy(abandoning(...objects), objects), ["token true", "ci true"]);
  });

  test("keeps its children from being dependents", () => {
    const driver = csiDriverInstall({ name: "disk.io", namespace: "system" });
    const app = statefulSet({ name: "db", ...SHOP, ...KEEP });
    const child = pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(app) });
    const { left } = planOf(abandoning(...driver, app), CONSENT, driver, app, child).plan;
    assert.match(left[1].reason, /but StatefulSet shop\/db is kept$/);
  });
});

describe("a target that went before the teardown began", () => {
  const gone = widget("gone");
  const kinds = [widget("other"), custom("Tenant.acme.io", "other", { namespace: undefined })];
  const orphan = note("a", ownedBy(gone));

  test("has its children waited for, in any namespace if it had none", () => {
    assert.deepEqual(fatesOf(target([gone]), [kinds, orphan, note("b", ownedBy(widget("third")))]), [
      "wait ConfigMap shop/a",
    ]);
    const tenant = custom("Tenant.acme.io", "t", { namespace: undefined });
    assert.deepEqual(fatesOf(target([tenant]), [kinds, note("a", ownedBy(tenant))]), ["wait ConfigMap shop/a"]);
  });

  test("does not answer for the child of an earlier object of its name, or one that another owner keeps", () => {
    assert.deepEqual(fatesOf({ objects: [{ ...refOf(gone), uid: "another" }] }, [kinds, orphan]), []);
    assert.deepEqual(fatesOf(target([gone]), [kinds, note("a", ownedBy(gone, kinds[0]))]), []);
  });

  test("has what was generated for it waited for, and nothing that was generated for another", () => {
    const generated = (name: string) =>
      loadBalancerService({
        name,
        namespace: "system",
        labels: { "gateway.edge.io/gateway-name": name, "gateway.edge.io/gateway-namespace": "shop" },
      });
    const [edge, mesh] = ["edge", "mesh"].map((name) => gateway({ name, ...SHOP }));
    const services = [gatewayCrds(), generated("edge"), generated("mesh")];
    assert.deepEqual(fatesOf(target([edge]), services), ["wait Service system/edge"]);
    assert.deepEqual(fatesOf(target([edge]), [...services, edge, mesh]), ["wait Service system/edge"]);
    assert.deepEqual(
      fatesOf({ served: { classes: { ingress: [], loadBalancer: [], gateway: ["a"] } } }, [
        ...services,
        gateway({ name: "edge", ...SHOP, className: "a" }),
      ]),
      ["delete Gateway shop/edge", "wait Service system/edge"],
    );
    const kept = withMetadata(generated("edge"), KEEP);
    assert.deepEqual(fatesOf(target([edge, kept], { abandonKept: true }), [edge, kept]), ["leave Service system/edge"]);
  });

  test("is a namespace whose contents count as stranded only if it is known to be gone", () => {
    const blog = namespace("blog");
    assert.deepEqual(fatesOf(target([note("shop", { namespace: "blog" })]), [blog, note("a")]), []);
    assert.deepEqual(fatesOf(target([shop]), blindTo(worldOf(shop, note("a")), "Namespace", { denied: false })), []);
    const after = (content: KubeObject) => teardownAfter(target([shop]), [shop, blog], [blog, content]);
    assert.deepEqual(after(note("a")), []);
    assert.deepEqual(after(terminating(held(note("a")))), ["wait a"]);
  });
});

/** What the second of two reads does with the objects that still exist. */
function teardownAfter(given: Target, first: Objects, second: Objects): string[] {
  const read = teardownOf(given, CONSENT);
  read(5, worldOf(...first));
  const { groups } = read(10, worldOf(...second)).round.plan;
  return groups.filter(({ root }) => !root.tombstone).map(({ action, root }) => `${action} ${root.object.name}`);
}

describe("the claims of a target's StatefulSet", () => {
  const db = statefulSet({ name: "db", ...SHOP, storageClass: "disk" });
  const [data] = disk("data-db-0", "disk.io", { labels: { app: "db" } });
  const claimTemplates = [{ ...SHOP, statefulSet: "db", template: "data", labels: { app: "db" } }];

  test("go only on request, even once it is gone", () => {
    assert.deepEqual(fatesOf(setOf(db), [db, data]), ["delete PersistentVolumeClaim shop/data-db-0"]);
    assert.deepEqual(fatesOf(setOf(db), [db, data], {}), ["leave PersistentVolumeClaim shop/data-db-0"]);
    assert.deepEqual(fatesOf(target([], { claimTemplates }), [data]), ["delete PersistentVolumeClaim shop/data-db-0"]);
  });

  test("stay with another StatefulSet that has taken its name", () => {
    assert.deepEqual(fatesOf(target([], { claimTemplates }), [db, data]), []);
  });

  test("go with it under its retention policy, with what they own, even if it spares its pods", () => {
    const deleting = statefulSet({ name: "db", ...SHOP, storageClass: "disk", whenDeleted: "Delete" });
    const sparing = withMetadata(deleting, { annotations: { "pulumi.com/deletionPropagationPolicy": "orphan" } });
    const objects = [data, note("of-claim", ownedBy(data)), note("of-set", ownedBy(db))];
    assert.deepEqual(membersOf(target([db]), [deleting, objects]), ["db of-set data-db-0 of-claim"]);
    assert.deepEqual(membersOf(target([db]), [sparing, objects]), ["db data-db-0 of-claim"]);
  });
});

describe("a cascade", () => {
  const [first, second] = [note("first"), note("second")];
  const shared = note("shared", ownedBy(first, second));

  test("takes a child only once all of its owners are going, and then only once", () => {
    assert.deepEqual(membersOf(target([first]), [first, second, shared]), ["first"]);
    assert.deepEqual(membersOf(target([first]), [first, terminating(second, "x"), shared]), ["first shared"]);
    assert.deepEqual(membersOf(target([first, second]), [first, second, shared]), ["first", "second shared"]);
  });

  test("stops at an owner with the orphan finalizer", () => {
    const middle = note("middle", { ...ownedBy(first), finalizers: ["orphan"] });
    assert.deepEqual(membersOf(target([first]), [first, middle, note("last", ownedBy(middle))]), ["first middle"]);
  });

  test("gives a DELETE of its own to a selected child that needs a controller, or that its container owns", () => {
    const app = deployment({ name: "app", ...SHOP });
    const other = note("other", ownedBy(app));
    for (const child of [custom("Widget.acme.io", "child", ownedBy(app)), held(note("child", ownedBy(app)))]) {
      const { groups, depths } = planOf(target([app, child]), CONSENT, app, child, other).plan;
      assert.deepEqual(groups.map((group) => [depths.get(group), group.members.length]).sort(), [
        [0, 1],
        [1, 2],
      ]);
      assert.equal(membersOf(target([app]), [app, child]).length, 1);
      assert.equal(membersOf(target([app, child]), [app, terminating(child, "x")]).length, 1);
      assert.equal(membersOf(target([app, child]), [terminating(app, "foregroundDeletion"), child]).length, 1);
    }
    assert.deepEqual(membersOf(target([app, other]), [app, other]), ["app other"]);
    assert.deepEqual(membersOf(target([shop]), [shop, note("a", ownedBy(shop))]), ["a", "shop"]);
  });

  test("under a CRD includes the children of an instance that goes with it", () => {
    const [definition, database] = [crd({ group: "acme.io", kind: "Widget" }), custom("Database.db.io", "main")];
    const instance = custom("Widget.acme.io", "a", ownedBy(database));
    assert.deepEqual(membersOf(target([definition]), [definition, database, instance, note("b", ownedBy(instance))]), [
      "widgets.acme.io a b",
    ]);
  });
});

test("what was selected is waited for after the reason for selecting it has gone", () => {
  const definition = crd({ group: "acme.io", kind: "Widget" });
  const [, volume] = disk("data", "disk.io");
  const going = terminating(held(widget("a")));
  assert.deepEqual(teardownAfter(guardOf(definition), [definition, going], [going]), ["wait a"]);
  const driver = manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" });
  const kinds = disk("other", "other.io");
  assert.deepEqual(teardownAfter(guardOf(driver), [driver, kinds, volume], [kinds, volume]), ["wait data"]);
  assert.deepEqual(fatesOf(guardOf(driver, volume), [driver, kinds, volume]), []);
  assert.deepEqual(fatesOf(target([volume]), [kinds, volume]), []);
  assert.equal(planOf(target([volume]), CONSENT, kinds, volume).plan.groups[0].action, "wait");
});

describe("a guarded controller", () => {
  const driver = csiDriverInstall({ name: "disk.io", namespace: "shop" });
  const withClaim = (plugin: KubeObject) => {
    const { spec } = plugin.spec.template;
    return {
      ...plugin,
      spec: { ...plugin.spec, template: { spec: { ...spec, volumes: [...spec.volumes, claimVolume("data")] } } },
    };
  };
  const plugin = driver.find(({ kind }) => kind === "DaemonSet")!;

  test("keeps a claim that its driver's plugin mounts, which another driver's plugin does not", () => {
    const DRIVER = { served: { drivers: ["disk.io"] } };
    const [data, volume] = disk("data", "disk.io");
    assert.deepEqual(fatesOf(DRIVER, [withClaim(plugin), data, volume]), ["leave PersistentVolumeClaim shop/data"]);
    const other = csiDriverInstall({ name: "other.io", namespace: "shop" }).find(({ kind }) => kind === "DaemonSet")!;
    assert.ok(fatesOf(DRIVER, [withClaim(other), data, volume]).includes("delete PersistentVolumeClaim shop/data"));
  });

  test("loses a plugin that it runs for one of its users, and not one that belongs to its install or to a stranger", () => {
    const definition = crd({ group: "acme.io", kind: "Widget" });
    const objects = [definition, driver[0], widget("a"), withMetadata(plugin, ownedBy(widget("a")))];
    assert.deepEqual(fatesOf(guardOf(definition, driver[0]), objects), ["delete Widget shop/a"]);
    const both = { install: guardOf(driver[0]).install, served: { groups: ["acme.io"] } };
    assert.deepEqual(fatesOf(both, objects), ["refuse Widget shop/a"]);
  });

  test("drains from its install only what would be stuck without it", () => {
    const operator = controller("gizmo", [
      rule(["acme.io", "apps", ""], ["widgets", "deployments", "namespaces"], WRITE),
    ]);
    const drainedOf = (own: KubeObject[], ...others: Objects) => {
      const install = [crd({ group: "acme.io", kind: "Widget" }), ...operator, ...own];
      return membersOf({ install: install.map(refOf), drainInstall: true }, [install, ...others]);
    };
    const heldBy = (author: string) => written(widget("a"), { finalizers: { "other.io/x": author } });
    const neighbour = controller("neighbour", [rule("acme.io", "widgets", WRITE)]);
    assert.deepEqual(drainedOf([heldBy("kopf")], neighbour), ["a"]);
    assert.deepEqual(drainedOf([heldBy("neighbour")], neighbour), []);
    assert.deepEqual(drainedOf([held(namespace("system")), held(deployment({ name: "agent", ...SHOP }))]), []);
  });
});
