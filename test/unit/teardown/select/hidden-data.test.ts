import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  claim,
  crd,
  deployment,
  ephemeralVolume,
  claimVolume,
  manifest,
  namespace,
  pod,
  rule,
  statefulSet,
} from "../../../rig";
import type { Json, KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import * as gitOps from "../../../support/gitops-objects";
import { annotated, labelled } from "../../../support/gitops-objects";
import { blindTo, terminating } from "../../../support/rounds";
import { controller, finalized, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";
import { KEEP, refusalsOf } from "./hidden-data-support";

const here = { namespace: "shop" };
const data = (metadata = {}) => claim({ name: "data", ...here, storageClass: "disk", ...metadata });
const DATA = ["data: PersistentVolumeClaim shop/data"];
const operator = (...rules: Json[]) => controller("manager", [rule("acme.io", "widgets/status", "update"), ...rules]);
const mayDelete = (resource: string) => rule("", resource, "delete");

describe("the claims of a database's workloads", () => {
  const parts = (owner?: KubeObject) => {
    const set = statefulSet({ name: "db", ...here, storageClass: "disk", ...(owner && ownedBy(owner)) });
    const running = pod({ name: "db-0", ...here, volumes: [claimVolume("data-db-0")], ...ownedBy(set) });
    return [set, running, data({ name: "data-db-0", labels: { app: "db" } })];
  };
  const CLAIM = "PersistentVolumeClaim shop/data-db-0";
  const holding = (finalizer: string) => finalized(widget("db"), finalizer);

  test("need consent if its finalizer's name says that it deletes storage", () => {
    const saying = ["acme.io/delete-pvc", "cleanUpDbPVC", "storage.finalizers.acme.io", "acme.io/deletepvcs"];
    const silent = ["acme.io/cleanup", "storage.acme.io/cleanup", "acme.io/volume-protection", "acme.io/keep-data"];
    for (const name of saying)
      assert.deepEqual(refusalsOf(holding(name), parts(widget("db"))), [`data: ${CLAIM}`], name);
    for (const name of silent) assert.deepEqual(refusalsOf(holding(name), parts(widget("db"))), [], name);
  });

  test("are no concern of a finalizer that only repeats its kind", () => {
    const store = (name) => finalized(manifest("acme.io/v1", "DataPlane", { name: "db", ...here }), name);
    assert.deepEqual(refusalsOf(store("acme.io/data-plane"), parts(store(""))), []);
    assert.deepEqual(refusalsOf(store("acme.io/delete-data"), parts(store(""))), [`data: ${CLAIM}`]);
  });

  test("are not those of a StatefulSet that only shares its name", () => {
    assert.deepEqual(refusalsOf(holding("acme.io/delete-pvc"), parts()), []);
  });

  test("are left for the controller to delete", () => {
    const database = holding("acme.io/delete-pvc");
    const { writes, members } = planOf(named(database), CONSENT, database, parts(database));
    assert.deepEqual([writes, members.includes(CLAIM)], [["delete Widget shop/db"], true]);
  });

  test("are found by the StatefulSet's name where a profile's operator sets no owner", () => {
    const database = manifest("acid.zalan.do/v1", "postgresql", { name: "db", ...here });
    assert.deepEqual(refusalsOf(database, parts()), [`data: ${CLAIM}`]);
    assert.deepEqual(refusalsOf(database, parts(widget("other")), widget("other")), []);
    assert.deepEqual(planOf(named(database), CONSENT, database, parts()).writes, ["delete postgresql shop/db"]);
    const reader = pod({ name: "reader", ...here, volumes: [claimVolume("data-db-0")] });
    const pinned = planOf(named(database), CONSENT, database, parts(), reader);
    assert.deepEqual(pinned.refusals, ["in-use: Pod shop/reader"]);
    const exporter = statefulSet({ name: "export", ...here });
    const owned = pod({ name: "export-0", ...here, volumes: [claimVolume("data-db-0")], ...ownedBy(exporter) });
    const { refusals } = planOf(named(database), CONSENT, database, parts(), exporter, owned);
    assert.deepEqual(refusals, ["in-use: Pod shop/export-0"]);
  });

  test("are found by their labels while the database is paused", () => {
    const idle = labelled(data(), "app.kubernetes.io/instance", "db");
    const user = deployment({ name: "web", ...here, volumes: [claimVolume("data")] });
    assert.deepEqual(refusalsOf(holding("acme.io/delete-pvc"), idle), DATA);
    assert.deepEqual(refusalsOf(holding("acme.io/delete-pvc"), idle, user), []);
    assert.deepEqual(refusalsOf(holding("acme.io/cleanup"), idle), []);
    const far = labelled(data({ namespace: "far" }), "app.kubernetes.io/instance", "db");
    assert.deepEqual(refusalsOf(holding("acme.io/delete-pvc"), far), []);
    assert.deepEqual(refusalsOf(manifest("acid.zalan.do/v1", "postgresql", { name: "db", ...here }), idle), DATA);
  });

  test("need consent if the controller merely may delete claims, unless their disks are retained or the CRD denies it", () => {
    const database = holding("acme.io/cleanup");
    const [set, running, stored] = parts(database);
    const planWith = (policy, ...more) => planOf(named(database), policy, database, set, running, stored, ...more);
    const deleter = operator(mayDelete("persistentvolumeclaims"));
    const refused = [`data: ${idOf(stored)}`];
    for (const one of [deleter, operator(rule("*", "*", "*"))]) assert.deepEqual(planWith(KEEP, one).refusals, refused);
    assert.match(planWith(CONSENT, deleter).warnings, /at risk.*shop\/data-db-0.*Deployment system\/manager/);

    const spec = { claimRef: stored.metadata, persistentVolumeReclaimPolicy: "Retain" };
    const retained = manifest("v1", "PersistentVolume", { name: "retained" }, { spec });
    const denying = annotated(
      crd({ group: "acme.io", kind: "Widget" }),
      "pulumi-kubernetes-teardown/deletes-claims",
      "false",
    );
    for (const more of [[operator()], [deleter, retained], [deleter, denying]])
      assert.deepEqual(planWith(KEEP, ...more).refusals, []);
  });
});

describe("a namespace that an operator may delete with its object", () => {
  const tenant = finalized(widget("blue", "tenants"), "acme.io/cleanup");
  const deleter = operator(mayDelete("namespaces"));
  const filled = (name: string, metadata = {}) => [namespace(name, metadata), data({ namespace: name })];

  test("needs consent if it holds a claim, and is named or labelled after the object", () => {
    const spaces = [
      filled("blue"),
      filled("team-blue-prod"),
      filled("a", { labels: { tenant: "blue" } }),
      filled("b", { annotations: { "acme.io/owner": "Widget tenants/blue" } }),
      filled("bluebird"),
      filled("c", { annotations: { colour: "blue" } }),
      filled("tenants", { labels: { tenant: "blue" } }),
      filled("default", { labels: { tenant: "blue" } }),
    ];
    const expected = ["a", "b", "blue", "team-blue-prod"].map((name) => `data: PersistentVolumeClaim ${name}/data`);
    assert.deepEqual(refusalsOf(tenant, deleter, ...spaces), expected);
  });

  test("is no obstacle if it has no claim, or if the right is only a wildcard", () => {
    const job = pod({ name: "job", namespace: "blue", volumes: [ephemeralVolume("disk")] });
    const scratch = data({ name: "job-scratch", namespace: "blue", ...ownedBy(job) });
    assert.deepEqual(refusalsOf(tenant, deleter, namespace("blue"), job, scratch), []);
    assert.deepEqual(refusalsOf(tenant, deleter, namespace("blue"), terminating(data({ namespace: "blue" }))), []);
    assert.deepEqual(refusalsOf(tenant, operator(rule("*", "*", "*")), filled("blue")), []);
  });

  test("is never deleted by the teardown itself, and a keep marker in it counts", () => {
    const [space, stored] = filled("blue");
    const { writes, warnings } = planOf(named(tenant), CONSENT, tenant, deleter, space, stored);
    assert.deepEqual(writes, ["delete Widget tenants/blue"]);
    assert.match(warnings, /at risk.*blue\/data/);
    const kept = annotated(stored, "helm.sh/resource-policy", "keep");
    const { refusals } = planOf(named(tenant), CONSENT, tenant, deleter, space, kept);
    assert.deepEqual(refusals, ["kept: PersistentVolumeClaim blue/data"]);
  });

  test("counts once if the teardown names its claim too", () => {
    const [space, stored] = filled("blue");
    assert.deepEqual(planOf(declared(tenant, stored), {}, tenant, deleter, space, stored).refusals, []);
  });
});

describe("a claim with the tracking labels of a parent that no profile knows", () => {
  const parent = finalized(widget("apps"), "acme.io/cleanup");
  const pruner = operator(rule("*", "*", "*"));

  test("needs consent", () => {
    for (const key of ["acme.io/name", "widget.acme.io/name", "acme.io/owner-name", "apps.acme.io/widget-name"])
      assert.deepEqual(refusalsOf(parent, pruner, labelled(data(), key, "apps")), DATA, key);
    assert.deepEqual(refusalsOf(parent, annotated(data(), "acme.io/part-of", "shop/apps")), DATA);
  });

  test("in another namespace must name the parent's namespace too", () => {
    const far = labelled(data({ namespace: "far" }), "acme.io/name", "apps");
    assert.deepEqual(refusalsOf(parent, pruner, far), []);
    assert.equal(refusalsOf(parent, pruner, labelled(far, "acme.io/namespace", "shop")).length, 1);
  });

  test("is told from one whose label means something else", () => {
    for (const key of ["app", "app.kubernetes.io/name", "acme.io/cluster", "other.acme.io/name", "other.dev/widget"])
      assert.deepEqual(refusalsOf(parent, pruner, labelled(data(), key, "apps")), [], key);
    assert.deepEqual(
      refusalsOf(parent, pruner, labelled(data(ownedBy(widget("other"))), "acme.io/name", "apps"), widget("other")),
      [],
    );
    const restore = finalized(manifest("acme.io/v1", "Restore", { name: "apps", ...here }), "acme.io/cleanup");
    assert.deepEqual(refusalsOf(restore, labelled(data(), "acme.io/restore-name", "apps")), []);
    const source = manifest("source.toolkit.fluxcd.io/v1", "HelmRepository", { name: "apps", ...here });
    assert.deepEqual(refusalsOf(finalized(source, gitOps.FLUX_FINALIZER), gitOps.templated(data())), []);
  });

  test("is safe if the parent has no finalizer, or its controller may not delete claims", () => {
    const tracked = labelled(data(), "acme.io/name", "apps");
    assert.deepEqual([refusalsOf(widget("apps"), pruner, tracked), refusalsOf(parent, operator(), tracked)], [[], []]);
  });

  test("may have only Helm's annotation, if the parent runs Helm", () => {
    const release = finalized(manifest("helm.acme.io/v1", "Release", { name: "apps" }), "acme.io/cleanup");
    const installed = annotated(data(), "meta.helm.sh/release-name", "apps");
    assert.deepEqual(refusalsOf(release, installed), DATA);
    assert.deepEqual(refusalsOf(release, annotated(installed, "helm.sh/resource-policy", "keep")), []);
    assert.deepEqual(
      refusalsOf(release, annotated(labelled(data(), "app", "apps"), "meta.helm.sh/release-name", "other")),
      [],
    );
    for (const other of [
      { ...release, apiVersion: "acme.io/v1" },
      { ...release, kind: "Repository" },
    ])
      assert.deepEqual(refusalsOf(other, installed), []);
  });
});

describe("data that the role may not list", () => {
  const refusalsBlindTo = (kind: string, object: KubeObject, ...others: KubeObject[]) =>
    planOf(declared(object), KEEP, blindTo(worldOf(object, others), kind, { denied: true })).refusals;

  test("refuses a custom resource whose spec asks for storage, and no other", () => {
    const database = { ...widget("db"), spec: { storage: { size: "1Gi" } } };
    assert.deepEqual(refusalsBlindTo("PersistentVolumeClaim", database, data()), ["unreadable: Widget shop/db"]);
    assert.deepEqual(refusalsBlindTo("PersistentVolumeClaim", widget("db"), data()), []);
  });

  test("refuses a namespace, also where the data is of an operator's kind", () => {
    const topic = manifest("kafka.strimzi.io/v1", "KafkaTopic", { name: "orders", namespace: "shop" });
    assert.deepEqual(refusalsBlindTo("KafkaTopic", namespace("shop"), topic), ["unreadable: Namespace shop"]);
    assert.deepEqual(refusalsBlindTo("Widget", namespace("shop"), widget("a")), []);
  });
});
