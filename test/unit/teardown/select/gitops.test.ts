import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import * as kit from "../../../rig";
import { claimVolume, configMap, crd, namespace, rule, statefulSet, type KubeObject } from "../../../rig";
import { boundClaim, named } from "../../../support/audit-objects";
import { CONSENT, declared, planOf, plansOf } from "../../../support/planning";
import * as gitOps from "../../../support/gitops-objects";
import { annotated, application, appliedBy, helmRelease, kustomization } from "../../../support/gitops-objects";
import { blindTo, terminating } from "../../../support/rounds";
import { finalized, ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";

const here = { namespace: "shop" };
const settings = configMap({ name: "settings", ...here });
const [data, volume] = boundClaim("data");
const DATA = ["data: PersistentVolumeClaim shop/data"];
const APPS = "Kustomization shop/apps";
const widgets = crd({ group: "acme.io", kind: "Widget" });
const planFor = (parent: KubeObject, policy: object, ...others: Objects) =>
  planOf(named(parent), policy, parent, ...others);

describe("a claim that a parent would prune", () => {
  test("needs consent, whether an inventory or a label shows it", () => {
    const pairs = [
      [kustomization([data]), data],
      [application([data]), data],
      [helmRelease([]), gitOps.templated(data)],
      [helmRelease([]), appliedBy(gitOps.HELM, data)],
    ];
    for (const [parent, claim] of pairs) {
      const { refusals, writes } = planFor(parent, { volumes: "keep" }, claim, volume);
      assert.deepEqual([refusals, writes], [DATA, []], parent.kind);
      assert.equal(planFor(parent, { volumes: "delete" }, claim, volume).writes.length, 1);
    }
  });

  test("is no obstacle if the parent spares it, does not list it, or does not prune", () => {
    const copied = appliedBy(gitOps.HELM, data);
    const cases = [
      [helmRelease([]), annotated(copied, "helm.sh/resource-policy", "keep")],
      [helmRelease([settings]), copied, settings],
      [helmRelease([], { finalizers: [] }), copied],
      [helmRelease([], { spec: { suspend: true } }), copied],
      [helmRelease([]), appliedBy(gitOps.HELM, settings)],
    ];
    for (const [parent, ...others] of cases) assert.deepEqual(planFor(parent, {}, others).refusals, []);
  });

  test("needs consent if the role cannot read it", () => {
    const unseen = (parent, policy = {}) =>
      planOf(named(parent), policy, blindTo(worldOf(parent, data), "PersistentVolumeClaim", { denied: true }));
    assert.match(unseen(kustomization([data])).said, /apps tracks PersistentVolumeClaim shop\/data/);
    assert.deepEqual(unseen(kustomization([data]), { volumes: "delete" }).writes, [`delete ${APPS}`]);
    assert.deepEqual(unseen(kustomization([data], { spec: { prune: false } })).writes, [`delete ${APPS}`]);
    assert.deepEqual(unseen(kustomization([settings])).writes, [`delete ${APPS}`]);
  });

  test("is a dead end while a pod that stays mounts it", () => {
    const reader = kit.pod({ name: "reader", ...here, volumes: [claimVolume("data")] });
    const refusalsWith = (listed, ...others) => planFor(kustomization(listed), CONSENT, ...others).refusals;
    assert.deepEqual(refusalsWith([data], data, reader), ["in-use: Pod shop/reader"]);
    assert.deepEqual(refusalsWith([data, reader], data, reader), []);
    assert.deepEqual(refusalsWith([data], data, terminating(reader)), []);
    assert.deepEqual(refusalsWith([data], terminating(data), reader), []);
    const db = statefulSet({ name: "db", ...here, storageClass: "disk" });
    const stored = kit.claim({ name: "data-db-0", ...here, storageClass: "disk", labels: { app: "db" } });
    const running = kit.pod({ name: "db-0", ...here, volumes: [claimVolume("data-db-0")], ...ownedBy(db) });
    assert.deepEqual(refusalsWith([stored], stored, db, running), ["in-use: Pod shop/db-0"]);
  });
});

describe("what a parent lists", () => {
  test("is awaited, and never deleted in the parent's place", () => {
    const parent = kustomization([settings]);
    const worlds = [[parent, settings], [terminating(parent), settings], [settings], [settings]].map((all) =>
      worldOf(all),
    );
    const rounds = plansOf(named(parent), CONSENT, ...worlds);
    assert.deepEqual(
      rounds.flatMap(({ writes }) => writes),
      [`delete ${APPS}`],
    );
    assert.deepEqual([rounds.at(-1).isDone, rounds.at(-1).refusals], [false, ["not-pruned: ConfigMap shop/settings"]]);
  });

  test("is reported as left if the parent spares it, and a spared CRD keeps its instances", () => {
    const { writes, members, left } = planFor(
      application([widgets, settings]),
      CONSENT,
      widgets,
      widget("w"),
      settings,
    );
    assert.deepEqual(writes, ["delete Application argocd/apps"]);
    assert.deepEqual(members, ["Application argocd/apps", "ConfigMap shop/settings"]);
    assert.deepEqual(left, { "CustomResourceDefinition widgets.acme.io": "Application argocd/apps does not prune it" });
  });

  test("is not reported if the parent is not set to prune, or if it goes with a namespace", () => {
    assert.deepEqual(planFor(kustomization([settings], { spec: { prune: false } }), {}, settings).left, {});
    const [far, parent] = [namespace("far"), (listed) => kustomization([far, listed])];
    const spared = annotated(
      configMap({ name: "kube-root-ca.crt", namespace: "far" }),
      `${gitOps.KUSTOMIZE}/ssa`,
      "Ignore",
    );
    assert.deepEqual(planFor(parent(spared), CONSENT, far, spared).left, {});
  });

  test("holds the parent while a list of it fails", () => {
    const role = kit.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "reader" });
    const writesOf = (parent) =>
      planOf(named(parent), {}, blindTo(worldOf(parent, role), "ClusterRole", { denied: false })).writes;
    assert.deepEqual([writesOf(kustomization([role])), writesOf(kustomization([]))], [[], [`delete ${APPS}`]]);
  });

  test("is protected by Delete=confirm, on the object or on the Application", () => {
    const asking = annotated(settings, "argocd.argoproj.io/sync-options", "Delete=confirm");
    assert.deepEqual(planFor(application([asking]), {}, asking).refusals, ["kept: ConfigMap shop/settings"]);
    const spec = { syncPolicy: { syncOptions: ["Delete=confirm"] } };
    assert.deepEqual(planFor(application([], { spec }), {}).refusals, ["kept: Application argocd/apps"]);
    assert.deepEqual(planFor(application([], { spec }), { keepMarkers: "ignore" }).refusals, []);
    assert.deepEqual(planFor(application([], { spec, finalizers: [] }), {}).refusals, []);
  });

  test("cannot be checked in another cluster, which matters only if the parent prunes", () => {
    const remote = (prune: boolean) =>
      planFor(kustomization([], { spec: { prune, kubeConfig: {} } }), CONSENT).refusals;
    assert.deepEqual([remote(true), remote(false)], [[`other-cluster: ${APPS}`], []]);
  });
});

describe("a Namespace or CRD that a parent prunes", () => {
  const far = namespace("far");
  const theirs = configMap({ name: "theirs", namespace: "far" });

  test("takes other people's objects along only with consent, and the teardown deletes none of them", () => {
    const parent = kustomization([widgets]);
    assert.deepEqual(planFor(parent, {}, widgets, widget("w")).refusals, ["in-use: Widget shop/w"]);
    assert.deepEqual(planFor(parent, { dependents: "keep" }, widgets, widget("w")).refusals, ["kept: Widget shop/w"]);
    assert.deepEqual(planFor(parent, CONSENT, widgets, widget("w")).writes, [`delete ${APPS}`]);
  });

  test("needs no such consent for what the parent lists, or for what another object owns", () => {
    const child = configMap({ name: "child", namespace: "far", ...ownedBy(widget("owner")) });
    const { refusals, members } = planFor(
      kustomization([far, theirs]),
      { volumes: "delete" },
      far,
      theirs,
      child,
      widget("owner"),
    );
    assert.deepEqual([refusals, members.includes("ConfigMap far/child")], [[], true]);
  });

  test("is refused for an object that the manifests leave behind", () => {
    const [parent, kept] = [kustomization([widgets]), annotated(widget("w"), "helm.sh/resource-policy", "keep")];
    assert.match(planOf(declared(parent, kept), CONSENT, parent, widgets, kept).said, /w would be deleted with it/);
  });

  test("may hold claims by the time it goes", () => {
    assert.match(planFor(kustomization([far]), {}, far).said, /apps tracks Namespace far/);
    const parent = kustomization([far]);
    const { refusals } = planOf(named(parent), {}, blindTo(worldOf(parent, far), "Namespace", { denied: true }));
    assert.deepEqual(refusals, [`data: ${APPS}`]);
  });

  test("is refused for an object with a keep marker, or outside the policy's namespaces", () => {
    const kept = annotated(theirs, `${gitOps.KUSTOMIZE}/prune`, "disabled");
    assert.deepEqual(planFor(kustomization([far, kept]), CONSENT, far, kept).refusals, ["kept: ConfigMap far/theirs"]);
    const bounded = { ...CONSENT, namespaces: ["shop"], outOfScope: "ignore" };
    const { refusals, plan } = planFor(kustomization([far]), bounded, far, theirs);
    assert.deepEqual([refusals, plan.ignored], [["out-of-scope: ConfigMap far/theirs"], 1]);
  });
});

describe("a parent that would go without pruning", () => {
  const suspended = kustomization([settings], { spec: { suspend: true } });
  const LEFT = ["dead-end: ConfigMap shop/settings"];

  test("is refused, and the advice names what stops it", () => {
    const paused = planFor(suspended, CONSENT, settings);
    const orphaned = planFor(kustomization([settings], { spec: { serviceAccountName: "tenant" } }), CONSENT, settings);
    assert.deepEqual([paused.refusals, orphaned.refusals, paused.writes, orphaned.writes], [LEFT, LEFT, [], []]);
    assert.match(paused.said, /is suspended[^]*Resume it.* patch .*"suspend":false[^]*yourself: delete kustomization/);
    assert.match(orphaned.said, /prunes as ServiceAccount shop\/tenant, which is gone[^]*Restore ServiceAccount/);
  });

  test('goes under dependents "keep", and its objects are reported as left', () => {
    const { writes, left } = planFor(suspended, { dependents: "keep" }, settings);
    assert.deepEqual([writes, Object.keys(left)], [[`delete ${APPS}`], ["ConfigMap shop/settings"]]);
  });

  test("goes if its objects go anyway", () => {
    assert.deepEqual(planOf(named(suspended, settings), {}, suspended, settings).refusals, []);
    assert.deepEqual(planFor(suspended, {}, terminating(settings)).refusals, []);
  });

  test("is not assumed where accounts cannot be listed", () => {
    const parent = kustomization([settings], { spec: { serviceAccountName: "tenant" } });
    const world = worldOf(parent, settings, kit.serviceAccount({ name: "tenant", ...here }));
    assert.deepEqual(planOf(named(parent), {}, blindTo(world, "ServiceAccount", { denied: true })).refusals, []);
  });
});

test("a paused Argo CD Application would never go, unless its finalizer is released", () => {
  const paused = application([], { annotations: { "argocd.argoproj.io/skip-reconcile": "true" } });
  assert.deepEqual(planFor(paused, {}).refusals, ["dead-end: Application argocd/apps"]);
  assert.deepEqual(
    planFor(paused, { releaseFinalizers: [{ name: gitOps.ARGO_FINALIZER, afterSeconds: 1 }] }).refusals,
    [],
  );
});

describe("an object that a parent would put back", () => {
  const db = statefulSet({ name: "db", ...here, storageClass: "disk" });
  const shop = namespace("shop");
  const outside = (...listed: KubeObject[]) => kustomization(listed, { namespace: "flux-system" });

  test("is refused before the first deletion, also as a dependent", () => {
    const { refusals, said } = planOf(
      named(settings),
      {},
      settings,
      application([settings], { spec: gitOps.SELF_HEALING }),
    );
    assert.deepEqual(refusals, ["came-back: ConfigMap shop/settings"]);
    assert.match(said, /Application argocd\/apps manages it[^]*patch application.*skip-reconcile":"true"/);

    const running = kit.pod({ name: "db-0", ...here, volumes: [claimVolume("data")], ...ownedBy(db) });
    const guarded = planOf(
      { served: { drivers: ["disk.example.com"] } },
      CONSENT,
      outside(db),
      db,
      running,
      data,
      volume,
    );
    assert.deepEqual([guarded.refusals, guarded.writes], [["came-back: StatefulSet shop/db"], []]);
  });

  test("goes after a parent that is a target too, or that is going already", () => {
    const parent = kustomization([settings], { spec: { prune: false } });
    const both = planOf(named(settings, parent), {}, parent, settings);
    assert.deepEqual([both.refusals, both.writes], [[], [`delete ${APPS}`]]);
    const going = planOf(named(settings), {}, outside(settings), terminating(namespace("flux-system")), settings);
    assert.deepEqual(going.refusals, []);
  });

  test("is no obstacle in a namespace that goes, unless each copy would make a disk or the like", () => {
    const mounting = kit.deployment({ name: "web", ...here, volumes: [claimVolume("data")] });
    const balancer = finalized(kit.loadBalancerService({ name: "edge", ...here }), "acme.io/cleanup");
    for (const target of [named(shop), { ...declared(shop), drainNamespaces: true }]) {
      const refused = (object) => planOf(target, CONSENT, shop, outside(object), object, data).refusals.length;
      assert.deepEqual([settings, mounting, balancer, data].map(refused), [0, 1, 1, 1]);
    }
    const { refusals } = planOf(named(shop, settings), CONSENT, shop, outside(settings), settings);
    assert.deepEqual(refusals, ["came-back: ConfigMap shop/settings"]);
  });

  test("is refused as a dependent in a namespace that stays", () => {
    const { refusals } = planOf(named(widgets), CONSENT, shop, widgets, widget("w"), outside(widget("w")));
    assert.deepEqual(refusals, ["came-back: Widget shop/w"]);
  });
});

test("a flat Flux tenant loses its Kustomization first, and keeps its account and rights until that is gone", () => {
  const subject = { kind: "ServiceAccount", name: "tenant", ...here };
  const access = [
    kit.serviceAccount(subject),
    ...kit.grant({ name: "tenant", ...here }, [rule("*", "*", "*")], subject),
  ];
  const parent = kustomization([settings], { spec: { serviceAccountName: "tenant" } });
  const rest = [namespace("shop"), ...access];
  const flux = gitOps.kustomizeController();
  const { kinds } = worldOf(parent, settings, rest, flux);
  const worlds = [[parent, settings], [terminating(parent), settings], [], []].map(
    (objects) => new World(worldOf(objects, rest, flux).objects, kinds),
  );
  const rounds = plansOf(declared(parent, rest), {}, ...worlds);
  assert.deepEqual(
    rounds.flatMap(({ refusals }) => refusals),
    [],
  );
  assert.deepEqual([rounds[0].writes, rounds[1].writes], [[`delete ${APPS}`], []]);
  assert.ok(rounds.slice(2).some(({ writes }) => writes.includes("delete ServiceAccount shop/tenant")));
});
