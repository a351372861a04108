// Consent reaches no further than the target: an owner goes only if it runs on the object, or shares its controller.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { gateway, ingress, loadBalancerService, service } from "../../../rig/manifests/networking";
import { claimVolume, inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod, statefulSet } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import {
  custom,
  disk,
  fatesOf,
  guardOf,
  held,
  membersOf,
  serving,
  setOf,
  SHOP,
  written,
} from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import {
  controller,
  ownedBy,
  runningPodOf,
  widget,
  worldOf,
  withMetadata,
  type Objects,
} from "../../../support/worlds";

const WIDGETS = { served: { crds: ["widgets.acme.io"] } };
const DRIVER = { served: { drivers: ["disk.io"] } };
const definition = crd({ group: "acme.io", kind: "Widget" });
const database = custom("Database.db.io", "main");
const childOf = (...owners: KubeObject[]) => widget("a", "shop", "acme.io", ownedBy(...owners));
const mounting = (...owners: KubeObject[]) =>
  pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(...owners) });

describe("a custom resource that another project's object owns", () => {
  const owners = [database, service({ name: "web", ...SHOP }), ingress({ name: "web", ...SHOP })];
  for (const owner of owners) {
    test(`is left to its CRD under a ${owner.kind}, or deleted alone if it has a finalizer`, () => {
      const objects = [owner, disk("data", "disk.io", ownedBy(owner))];
      assert.deepEqual(fatesOf(WIDGETS, [...objects, childOf(owner)]), ["leave Widget shop/a"]);
      assert.deepEqual(membersOf(WIDGETS, [...objects, held(childOf(owner))]), [["Widget shop/a"]]);
    });
  }

  test("is deleted alone under an owner that makes nothing again", () => {
    const anchors = [
      configMap({ name: "anchor", ...SHOP }),
      deployment({ name: "app", ...SHOP }),
      custom("GatewayClass.gateway.networking.k8s.io", "edge", { namespace: undefined }),
    ];
    for (const owner of anchors) assert.deepEqual(fatesOf(WIDGETS, [owner, childOf(owner)]), ["delete Widget shop/a"]);
  });

  test("is deleted if a finalizer below it is the target's, and not for another's", () => {
    const below = (kind: string) => held(custom(kind, "b", ownedBy(childOf())));
    const target = { served: { groups: ["acme.io"] } };
    assert.deepEqual(membersOf(target, [database, childOf(database), below("Part.acme.io")]), [
      ["Widget shop/a", "Part shop/b"],
    ]);
    assert.deepEqual(fatesOf(target, [database, childOf(database), below("Part.other.io")]), ["leave Widget shop/a"]);
  });

  test("is refused, naming the owner, once it has come back under any name", () => {
    const first = held(childOf(database));
    for (const metadata of [{ uid: "second" }, { uid: "second", name: "b" }]) {
      const again = worldOf(database, withMetadata(first, metadata));
      const rounds = plansOf(WIDGETS, CONSENT, worldOf(database, first), again);
      assert.deepEqual(
        rounds.map(({ writes }) => writes),
        [["delete Widget shop/a"], []],
      );
      assert.match(rounds[1].refusals.join(), /^came-back: Widget/);
    }
  });

  test("goes with a CRD that is a target, under the consent that deleting it would take", () => {
    const objects = [definition, database, childOf(database)];
    assert.deepEqual(membersOf(setOf(definition), objects), [
      ["CustomResourceDefinition widgets.acme.io", "Widget shop/a"],
    ]);
    const codes = (policy, more: Objects = objects) =>
      planOf(setOf(definition), policy, ...more).plan.refusals.map(({ code }) => code);
    assert.deepEqual(codes({}), ["in-use"]);
    assert.deepEqual(codes({ ...CONSENT, namespaces: ["blog"] }), ["out-of-scope"]);
    const managed = [
      definition,
      database,
      withMetadata(childOf(database), { labels: { "app.kubernetes.io/managed-by": "pulumi" } }),
    ];
    assert.deepEqual(codes(CONSENT, managed), ["managed"]);
    assert.equal(
      membersOf(setOf(definition), managed, { ...CONSENT, evenManaged: { dependents: true, volumes: true } }).length,
      1,
    );
  });

  test("takes its owner along if the target names that kind too, or holds both in a namespace", () => {
    const objects = [database, childOf(database)];
    assert.deepEqual(fatesOf({ served: { groups: ["acme.io", "db.io"] } }, objects), ["delete Database shop/main"]);
    const reasons = planOf(setOf(namespace("shop")), CONSENT, namespace("shop"), ...objects).plan.groups.map(
      ({ root }) => root.object.uid,
    );
    assert.deepEqual(reasons, ["Namespace shop", "Database shop/main"]);
    const definitions = [definition, crd({ group: "db.io", kind: "Database" })];
    assert.deepEqual(fatesOf(setOf(definitions), [definitions, ...objects]), ["delete Database shop/main"]);
  });
});

describe("one controller serves a child and its owner", () => {
  const sibling = custom("Gadget.acme.io", "g");
  const fates = (owner: KubeObject, child: KubeObject, ...others: Objects) =>
    fatesOf(WIDGETS, [owner, child, ...others]).join();

  test("across API groups only if that is proven for both", () => {
    const both = serving("gizmo", "widgets.acme.io", "databases.db.io");
    const [owner, child] = [database, childOf(database)].map((one) => written(one, { status: "gizmo" }));
    assert.equal(fates(owner, child, both), "delete Database shop/main");
    assert.equal(fates(owner, held(childOf(database)), both), "delete Database shop/main");
    assert.equal(fates(database, child, both), "leave Widget shop/a");
    assert.equal(fates(owner, childOf(database), both), "leave Widget shop/a");
    const apart = [serving("gizmo", "widgets.acme.io"), serving("postgres", "databases.db.io")];
    assert.equal(fates(written(database, { status: "postgres" }), child, ...apart), "leave Widget shop/a");
  });

  test("within one group unless something points at two controllers", () => {
    const child = childOf(sibling);
    assert.equal(fates(sibling, child), "delete Gadget shop/g");
    assert.equal(fates(sibling, child, serving("gizmo", "widgets.acme.io", "gadgets.acme.io")), "delete Gadget shop/g");
    const [widgets, gadgets] = [serving("one", "widgets.acme.io"), serving("two", "gadgets.acme.io")];
    for (const others of [[widgets, gadgets], [widgets], [gadgets]])
      assert.equal(fates(sibling, child, ...others), "leave Widget shop/a");
    const administrator = controller("gizmo", [rule("*", "*", "*")]);
    assert.equal(fates(sibling, written(child, { status: "gizmo" }), administrator), "delete Gadget shop/g");
    assert.equal(fates(written(sibling, { status: "gizmo" }), child, administrator), "delete Gadget shop/g");
  });
});

describe("what an owner runs on", () => {
  test("takes that owner along, from the top", () => {
    const app = deployment({ name: "app", ...SHOP, ...ownedBy(database) });
    const replicas = manifest("apps/v1", "ReplicaSet", { name: "app-1", ...SHOP, ...ownedBy(app) });
    const [{ root }] = planOf(DRIVER, CONSENT, database, app, replicas, mounting(replicas)).plan.groups;
    assert.deepEqual(
      [root.object.uid, root.role, root.reason],
      ["Database shop/main", "owner", "owns Pod shop/p, which uses CSI driver disk.io"],
    );
    assert.deepEqual(fatesOf(DRIVER, [database, disk("data", "disk.io", ownedBy(database))]), [
      "delete Database shop/main",
      "wait PersistentVolume data",
    ]);
    const balancer = loadBalancerService({ name: "edge", ...SHOP, ...ownedBy(database) });
    assert.deepEqual(fatesOf({ served: { classes: "all" } }, [database, balancer]), ["delete Database shop/main"]);
    const pool = custom("NodePool.nodes.io", "pool", { namespace: undefined });
    const node = held(manifest("v1", "Node", { name: "n", ...ownedBy(pool) }));
    assert.deepEqual(fatesOf({ served: { finalizers: ["acme.io/cleanup"] } }, [pool, node]), ["delete NodePool pool"]);
  });

  test("does not take an Ingress or a Gateway that only asked for the pod's owner", () => {
    for (const asker of [ingress({ name: "web", ...SHOP }), gateway({ name: "web", ...SHOP })]) {
      assert.deepEqual(fatesOf(DRIVER, [asker, childOf(asker), mounting(childOf())]), ["delete Widget shop/a"]);
    }
    const edge = gateway({ name: "edge", ...SHOP });
    assert.deepEqual(fatesOf(DRIVER, [edge, mounting(edge)]), ["delete Gateway shop/edge"]);
  });

  test("does not take an owner that only limits its lifetime", () => {
    for (const owner of [manifest("v1", "Node", { name: "n" }), service({ name: "web", ...SHOP })])
      assert.deepEqual(fatesOf(DRIVER, [owner, mounting(owner)]), ["delete Pod shop/p"]);
  });

  test("is deleted alone if it is no workload, and another project's object owns it", () => {
    const settings = held(configMap({ name: "c", ...SHOP, ...ownedBy(database) }));
    assert.deepEqual(fatesOf({ served: { finalizers: ["acme.io/cleanup"] } }, [database, settings]), [
      "delete ConfigMap shop/c",
    ]);
  });

  test("does not take the owner of its finalizer's controller, or of the guarded one", () => {
    const provider = custom("Provider.acme.io", "p", { namespace: undefined });
    const operand = (rules) => controller("gizmo", rules, ownedBy(provider));
    const fatesWith = (rules, author: string) =>
      fatesOf(WIDGETS, [provider, operand(rules), held(childOf(provider), author)]);
    const kinds = (...resources: string[]) => [rule("acme.io", resources, WRITE)];
    assert.deepEqual(fatesWith(kinds("widgets", "providers"), "gizmo"), ["delete Widget shop/a"]);
    assert.deepEqual(fatesWith([rule("acme.io", ["widgets/status", "providers"], WRITE)], "manager"), [
      "delete Widget shop/a",
    ]);
    const guarded = deployment({ name: "op", ...SHOP, ...ownedBy(provider) });
    const target = { install: guardOf(guarded).install, ...WIDGETS };
    assert.deepEqual(fatesOf(target, [provider, guarded, childOf(provider)]), ["delete Widget shop/a"]);
  });

  test("is climbed once in a cycle of owners", () => {
    const first = custom("Widget.acme.io", "a", ownedBy(widget("b")));
    assert.equal(fatesOf(WIDGETS, [first, custom("Widget.acme.io", "b", ownedBy(first))]).length, 1);
  });
});

describe("a dependent that is going already", () => {
  const app = statefulSet({ name: "db", ...SHOP });

  test("is waited for with the owners that are going too, and takes no owner that stays", () => {
    assert.deepEqual(fatesOf(DRIVER, [app, terminating(mounting(app))]), ["wait Pod shop/p"]);
    const going = terminating(app, "foregroundDeletion");
    assert.deepEqual(fatesOf(DRIVER, [going, terminating(mounting(app))]), ["wait StatefulSet shop/db"]);
    const anchor = terminating(configMap({ name: "anchor", ...SHOP }), "foregroundDeletion");
    assert.deepEqual(fatesOf(DRIVER, [anchor, terminating(mounting(anchor))]), ["wait Pod shop/p"]);
  });

  test("is passed by only if it and its top owner are both outside the bound", () => {
    const policy = { ...CONSENT, labelSelector: "team=a", outOfScope: "ignore" as const };
    const ours = (object: KubeObject) => withMetadata(object, { labels: { team: "a" } });
    for (const make of [terminating, (one: KubeObject) => one]) {
      const { groups, ignored } = planOf(DRIVER, policy, app, make(mounting(app))).plan;
      assert.deepEqual([groups, ignored], [[], 1]);
      assert.equal(fatesOf(DRIVER, [ours(app), make(mounting(app))], policy).length, 1);
      assert.equal(fatesOf(DRIVER, [app, ours(make(mounting(app)))], policy).length, 1);
    }
  });
});

describe("what is left", () => {
  const app = deployment({ name: "app", ...SHOP, volumes: [claimVolume("data")] });
  const objects = [app, runningPodOf(app), disk("data", "disk.io")];
  const reasons = (target, objects, policy = CONSENT) =>
    planOf(target, policy, ...objects).plan.left.map(
      ({ object, reason }) => `${object.kind}: ${reason.replace(/.*, but /, "")}`,
    );

  test("names the policy that keeps it", () => {
    assert.deepEqual(reasons(DRIVER, objects, { dependents: "delete", volumes: "keep" }), [
      'PersistentVolumeClaim: volumes is "keep"',
    ]);
    assert.deepEqual(reasons(DRIVER, objects, { dependents: "keep", volumes: "delete" }), [
      'Pod: dependents is "keep"',
      "PersistentVolumeClaim: Deployment shop/app stays and mounts it",
    ]);
    const owned = [database, disk("data", "disk.io", ownedBy(database))];
    assert.deepEqual(reasons(DRIVER, owned, { dependents: "keep", volumes: "delete" }), [
      'PersistentVolumeClaim: dependents is "keep"',
    ]);
  });

  test("is not a claim whose only user is going", () => {
    const going = [terminating(runningPodOf(app)), disk("data", "disk.io")];
    assert.deepEqual(reasons(DRIVER, going, { dependents: "keep", volumes: "delete" }), []);
  });

  test("includes a claim that a workload outside the bound mounts, and one outside it that ours mounts", () => {
    const policy = { ...CONSENT, labelSelector: "team=a", outOfScope: "ignore" as const };
    const labels = { team: "a" };
    assert.deepEqual(reasons(DRIVER, [app, disk("data", "disk.io", { labels })], policy), [
      "PersistentVolumeClaim: Deployment shop/app stays and mounts it",
    ]);
    assert.deepEqual(reasons(DRIVER, [withMetadata(app, { labels }), disk("data", "disk.io")], policy), [
      "PersistentVolumeClaim: it is outside labelSelector team=a",
    ]);
    assert.deepEqual(reasons(DRIVER, [app, disk("data", "disk.io")], policy), []);
  });

  test("includes the guarded controller's own claim, and a claim that it mounts", () => {
    const driver = csiDriverInstall({ name: "disk.io", namespace: "shop" });
    const [data, volume] = disk("data", "disk.io");
    assert.deepEqual(reasons(guardOf(driver, data), [driver, data, volume]), [
      "PersistentVolumeClaim: is part of the controller's install",
    ]);
    assert.deepEqual(reasons(guardOf(driver, app), [driver, ...objects]), [
      "PersistentVolumeClaim: Deployment shop/app stays and mounts it",
    ]);
  });

  test("includes the child of a target that is kept", () => {
    const kept = withMetadata(database, { annotations: { "helm.sh/resource-policy": "keep" } });
    const target = { ...setOf(definition, kept), abandonKept: true } as never;
    assert.ok(fatesOf(target, [definition, kept, held(childOf(kept))]).every((fate) => fate.startsWith("leave")));
  });

  test("includes what its controller lets nobody delete, unless its namespace goes", () => {
    const annotations = { "pulumi-kubernetes-teardown/undeletable": "true" };
    const given = [crd({ group: "acme.io", kind: "Widget", annotations }), namespace("shop"), widget("a")];
    assert.deepEqual(fatesOf(WIDGETS, given), ["leave Widget shop/a"]);
    assert.deepEqual(fatesOf(setOf(namespace("shop")), given), ["delete Widget shop/a"]);
  });
});
