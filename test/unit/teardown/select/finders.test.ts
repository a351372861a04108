import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { kindKey, nameOf, type ListFailure } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { installOf } from "../../../../provider/relations/controllers/install";
import {
  dependentsOf,
  describeServed,
  FINDERS,
  kindsNeededBy,
  servedBy,
  unmatchedNames,
  type Specs,
} from "../../../../provider/teardown/select/finders/index";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, manifest, rule, WRITE } from "../../../rig/manifests/basics";
import { csiDriverInstall } from "../../../rig/manifests/csi-driver-install";
import { gateway, ingress, loadBalancerService } from "../../../rig/manifests/networking";
import { claimVolume, snapshot, SNAPSHOT_API } from "../../../rig/manifests/storage";
import { pod } from "../../../rig/manifests/workloads";
import { CONSENT, plansOf } from "../../../support/planning";
import { custom, disk, fatesOf, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { blindTo } from "../../../support/rounds";
import { controller, idOf, runningPodOf, waiting, widget, worldOf, withMetadata } from "../../../support/worlds";

const web = { name: "web", ...SHOP };
const held = (object: KubeObject) => written(object, { finalizers: { "acme.io/cleanup": "gizmo" } });
const operator = controller("gizmo", [
  rule(["acme.io", "", "networking.k8s.io"], ["widgets/status", "services/status", "ingresses/status"], WRITE),
]);
const noClasses = { ingress: [], loadBalancer: [], gateway: [] };
const world = worldOf(
  operator,
  held(widget("a")),
  custom("Gadget.acme.io", "g"),
  custom("Database.db.io", "main"),
  configMap(web),
  held(loadBalancerService(web)),
  held(ingress(web)),
  gateway({ ...web, className: "edge" }),
  disk("data", "disk.io"),
  pod({ ...web, volumes: [claimVolume("data")] }),
  snapshot({ ...web, claim: "data", snapshotClass: "disk" }),
  manifest(SNAPSHOT_API, "VolumeSnapshotContent", { name: "web" }, { spec: { driver: "disk.io" } }),
  manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "web" }, { spec: { attacher: "disk.io" } }),
);
const inferred = (install: KubeObject[], from = world) =>
  servedBy(from, installOf(from, new Set(install.map((one) => from.byUid(idOf(one))!)), { leaving: false }));

/** A new finder fails the first test until it has an entry here. */
const SPECS: Specs = {
  drivers: ["disk.io"],
  groups: ["acme.io"],
  crds: ["widgets.acme.io"],
  finalizers: ["acme.io/*"],
  classes: "all",
  controllers: inferred(operator).controllers,
};

function undiscovered(group: string): World {
  const listFailure: ListFailure = { group, listedIn: [], denied: false, cause: { type: "failed" }, reason: "no" };
  const isElsewhere = (one: { group: string }) => one.group !== group;
  return new World(world.objects.filter(isElsewhere), world.kinds.filter(isElsewhere), [listFailure]);
}

for (const key of Object.keys(FINDERS)) {
  test(`finder ${key} lets nothing be deleted or count as done while any list that it finds objects in fails`, () => {
    const specs = { [key]: SPECS[key] };
    const target = key === "controllers" ? guardOf(operator) : { served: specs };
    const kinds = new Set(dependentsOf(world, [specs]).map(({ object }) => object.kind));
    assert.ok(kinds.size > 0);
    assert.notDeepEqual(plansOf(target, CONSENT, world)[0].writes, []);
    const rest = world.objects.filter(({ kind }) => !kinds.has(kind));
    assert.ok(plansOf(target, CONSENT, new World(rest, world.kinds))[0].isDone);
    for (const kind of kinds) {
      for (const denied of [true, false]) {
        for (const seen of [world, new World(rest, world.kinds)]) {
          const [{ writes, isDone }] = plansOf(target, CONSENT, blindTo(seen, kind, { denied }));
          assert.deepEqual([writes, isDone], [[], false], kind);
        }
      }
    }
  });
}

describe("a finder needs", () => {
  const needed = (specs: Partial<Specs>) => world.kinds.filter(kindsNeededBy(world, [specs])).map(({ kind }) => kind);

  test("no more than it reads", () => {
    assert.deepEqual(needed({ groups: ["acme.io", "apps"] }), ["Gadget", "Widget"]);
    assert.deepEqual(needed({ crds: SPECS.crds }), ["Widget"]);
    assert.deepEqual(needed({ classes: { ...noClasses, ingress: ["edge"] } }), ["Ingress"]);
    assert.deepEqual(needed({ classes: { ...noClasses, gateway: ["edge"] } }), ["Gateway", "Service"]);
    assert.deepEqual(needed({ controllers: SPECS.controllers }), ["Ingress", "Service", "Widget"]);
    assert.deepEqual(needed(inferred([configMap(web)])), []);
  });

  test("the kinds under a wildcard only if the workload is named after their project", () => {
    const neededBy = (name: string, rules) => {
      const install = controller(name, rules);
      const small = worldOf(install, widget("a"), loadBalancerService(web), pod(web));
      return small.kinds.filter(kindsNeededBy(small, [inferred(install, small)])).map(kindKey);
    };
    assert.deepEqual(neededBy("sync", [rule("*", "*", "*")]), []);
    assert.deepEqual(neededBy("acme-op", [rule("*", "*", "*")]), ["Widget.acme.io"]);
    assert.deepEqual(neededBy("acme-ui", [rule("", ["services", "pods/status"], WRITE)]), []);
  });

  test("a group that cannot be discovered, if its kinds may lie there", () => {
    const needs = (specs: Partial<Specs>, group: string, from = undiscovered(group)) =>
      kindsNeededBy(from, [specs])({ group });
    for (const specs of [
      { groups: ["acme.*"] },
      { crds: ["x.other.io", "widgets.acme.io"] },
      { crds: ["wid*"] },
      { finalizers: ["x"] },
    ])
      assert.ok(needs(specs, "acme.io"), JSON.stringify(specs));
    for (const specs of [
      { groups: ["db.io"] },
      { crds: ["databases.db.io"] },
      { drivers: ["disk.io"] },
      { controllers: SPECS.controllers },
    ])
      assert.ok(!needs(specs, "acme.io"), JSON.stringify(specs));
    assert.ok(needs({ drivers: ["disk.io"] }, "snapshot.storage.k8s.io"));
    assert.ok(!needs({ drivers: ["disk.io"] }, "snapshot.storage.k8s.io", world));
  });
});

test("a pattern selects no built-in kind, and a finalizer's name only its holders", () => {
  assert.deepEqual(dependentsOf(world, [{ groups: ["apps"], crds: ["deployments.apps"] }]), []);
  const holders = dependentsOf(world, [{ finalizers: ["acme.io/*"] }]).map(
    ({ object, reason }) => `${nameOf(object)} ${reason}`,
  );
  assert.deepEqual(
    holders,
    ["Ingress shop/web", "Service shop/web", "Widget shop/a"].map((name) => `${name} has finalizer acme.io/cleanup`),
  );
  assert.deepEqual(dependentsOf(world, [{ finalizers: ["other.io/*"], drivers: ["other.io"] }]), []);
});

test("every finder describes what it looks for, and is silent if that is nothing", () => {
  assert.deepEqual(describeServed(world, { ...SPECS, classes: { ...noClasses, ingress: ["a", "b"] } }), [
    "CSI driver disk.io",
    "gadgets.acme.io, widgets.acme.io",
    "widgets.acme.io",
    "finalizer acme.io/*",
    "Ingress class a, b",
    "those of widgets.acme.io that show its writes",
  ]);
  assert.deepEqual(describeServed(world, inferred([configMap(web)])), []);
});

describe("a name that matches nothing", () => {
  const unmatched = (specs: Partial<Specs>, from = world) =>
    unmatchedNames(from, specs).map(({ text }) =>
      text.replace(/^No (.*) in the cluster matches (\S+)\. It has:? ([^,]*?)(,.*|\.)$/, "$1 $2: $3"),
    );

  test("is reported with the nearest one that exists", () => {
    const classes = { ingress: ["x"], gateway: ["edgy", "edge"], loadBalancer: ["any"] };
    assert.deepEqual(
      unmatched({ drivers: ["disc.io"], groups: ["db.oi", "apps"], crds: ["widget.acme.io", "pods"], classes })
        .map(String)
        .filter((one) => !/apps:|pods:/.test(one)),
      [
        "CSI driver disc.io: disk.io",
        "API group db.oi: db.io",
        "CRD widget.acme.io: widgets.acme.io",
        "Ingress class x: none",
        "Gateway class edgy: edge",
      ],
    );
    assert.equal(unmatched({ groups: ["apps"], crds: ["pods"] }).length, 2);
    assert.deepEqual(unmatched(SPECS), []);
  });

  test("is not reported if a list that could hold it failed", () => {
    assert.deepEqual(unmatched({ groups: ["acme.io"] }, undiscovered("acme.io")), []);
    const classed = worldOf(
      manifest("networking.k8s.io/v1", "IngressClass", { name: "a" }),
      manifest("storage.k8s.io/v1", "CSIDriver", { name: "a" }),
    );
    assert.deepEqual(unmatched({ drivers: ["a"] }, blindTo(classed, "CSIDriver", { denied: true })), []);
    assert.deepEqual(
      unmatched({ classes: { ...noClasses, ingress: ["a"] } }, blindTo(classed, "IngressClass", { denied: true })),
      [],
    );
  });
});

describe("an install", () => {
  const driver = csiDriverInstall({ name: "disk.io", namespace: "system" });
  const kindOf = (install: KubeObject[], kind: string) => install.find((one) => one.kind === kind)!;
  const data = disk("data", "disk.io");
  const DRAINED = ["delete PersistentVolumeClaim shop/data", "wait PersistentVolume data"];

  test("proves no shared kind by its CRD", () => {
    const definitions = [
      crd({ group: "snapshot.storage.k8s.io", kind: "VolumeSnapshot" }),
      crd({ group: "acme.io", kind: "Widget" }),
    ];
    assert.deepEqual(inferred(definitions, worldOf(definitions)).crds, ["widgets.acme.io"]);
  });

  test("that is a driver's controller plugin alone drains it, unless a second one stays", () => {
    const plugin = kindOf(driver, "Deployment");
    assert.deepEqual(fatesOf(guardOf(plugin), [driver, data]), DRAINED);
    assert.deepEqual(fatesOf(guardOf(plugin), [driver, data, withMetadata(plugin, { name: "second" })]), []);
    assert.deepEqual(fatesOf(setOf(plugin), [driver, data]), DRAINED);
  });

  test("that is a driver's plugin drains nothing if another of that driver and role takes over", () => {
    const plugin = kindOf(driver, "DaemonSet");
    const pluginOf = (name: string) => kindOf(csiDriverInstall({ name, namespace: "new" }), "DaemonSet");
    const accounts = csiDriverInstall({ name: "disk.io", namespace: "new" }).filter(
      ({ kind }) => kind === "ServiceAccount",
    );
    const [next, node] = [pluginOf("disk.io"), manifest("v1", "Node", { name: "node-1" })];
    const fates = (...others: KubeObject[]) => fatesOf(setOf(plugin), [driver, data, accounts, node, others]);
    assert.deepEqual(fates(next), []);
    assert.deepEqual(fatesOf(guardOf(plugin), [driver, data, next]), DRAINED);
    assert.deepEqual(fates(next, runningPodOf(next), runningPodOf(plugin)), []);
    assert.deepEqual(fates(next, waiting(runningPodOf(next), "ContainerCreating"), runningPodOf(plugin)), []);
    assert.deepEqual(fates(next, waiting(runningPodOf(next)), runningPodOf(plugin)), DRAINED);
    assert.deepEqual(fates(pluginOf("other.io")), DRAINED);
  });
});

describe("a guard does not pass with a warning and leave disks behind", () => {
  const REFUSED = ["refuse PersistentVolumeClaim shop/data", "wait PersistentVolume data"];
  const deletesVolumes = [rule("", "persistentvolumes", WRITE)];

  test("if the name of its driver is a typo for one that has users", () => {
    const guardOfDriver = (driver: string) => ({ served: { drivers: [driver] } });
    assert.deepEqual(fatesOf(guardOfDriver("dsik.io"), disk("data", "disk.io")), REFUSED);
    assert.deepEqual(fatesOf(guardOfDriver("files.io"), disk("data", "disk.io")), []);
  });

  test("if it stands before CSI sidecars whose driver has no name", () => {
    const podSpec = { containers: [{ name: "csi-provisioner", image: "sig-storage/csi-provisioner" }] };
    const install = controller("storage", deletesVolumes, { podSpec });
    const fates = (...others) => fatesOf(guardOf(install), [install, disk("data", "disk.io"), ...others]);
    assert.deepEqual(fates(), REFUSED);
    assert.deepEqual(fates(csiDriverInstall({ name: "disk.io", namespace: "csi" })), []);
    const nodePluginIn = (namespace: string) => csiDriverInstall({ name: "disk.io", namespace, hosted: true });
    assert.deepEqual([fates(nodePluginIn("system")), fates(nodePluginIn("csi"))], [REFUSED, []]);
  });

  test("if it stands before a provisioner that does not use CSI, and that made the volume", () => {
    const install = controller("folders", deletesVolumes);
    const [data, volume] = disk("data", "acme.io/folders");
    const fates = (spec: string) => fatesOf(guardOf(install), [install, data, written(volume, { spec })]);
    assert.deepEqual([fates("folders"), fates("other")], [REFUSED, []]);
  });
});
