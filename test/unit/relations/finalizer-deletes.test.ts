// A wrong "no" here loses data in silence, and a wrong "yes" refuses a deletion that harms nothing.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { nameOf } from "../../../provider/objects/object";
import { claimsAtRiskWith, deletedByController } from "../../../provider/relations/finalizer-deletes";
import { claimVolume, configMap, crd, deployment, pod, rule, type KubeObject } from "../../rig";
import { kustomization } from "../../support/gitops-objects";
import { custom, disk, SHOP } from "../../support/selecting";
import { ask, controller, finalized, ownedBy, widget, withMetadata, type Objects } from "../../support/worlds";

describe("the claims at risk", () => {
  const reasonsFor = (object: KubeObject, ...others: Objects) =>
    ask(claimsAtRiskWith, object, ...others).map(({ reason }) => reason);
  const database = finalized(widget("db"), "acme.io/cleanup");
  const labelled = (key: string) => disk("data", "disk.io", { labels: { [key]: "db" } });
  const mounting = (owner: KubeObject) =>
    pod({ name: "db-0", ...SHOP, volumes: [claimVolume("data")], ...ownedBy(owner) });

  test("include one whose label names the object's kind, or is a name in its API group", () => {
    for (const key of ["acme.io/widget", "acme.io/name", "widget.acme.io/name"])
      assert.deepEqual(reasonsFor(database, labelled(key)), ["is labelled as part of Widget shop/db"], key);
    assert.deepEqual(reasonsFor(database, labelled("acme.io")), []);
  });

  test("include those of a database that is labelled as the object's part, and that deletes its claims", () => {
    const ring = finalized(custom("K8ssandraCluster.k8ssandra.io", "ring"), "k8ssandracluster.k8ssandra.io/finalizer");
    const partOf = (name: string) => ({ "k8ssandra.io/cluster-name": name, "k8ssandra.io/cluster-namespace": "shop" });
    const withClaim = (part: KubeObject) => {
      const { namespace } = part.metadata;
      return [part, withMetadata(mounting(part), { namespace }), disk("data", "disk.io", { namespace })[0]];
    };
    const datacenter = (metadata) => withClaim(custom("CassandraDatacenter.cassandra.datastax.com", "dc", metadata));
    for (const namespace of ["shop", "east"])
      assert.deepEqual(reasonsFor(ring, datacenter({ namespace, labels: partOf("ring") })), [
        `goes with CassandraDatacenter ${namespace}/dc, which is labelled as part of K8ssandraCluster shop/ring`,
      ]);
    const unknown = (finalizer: string) =>
      withClaim(finalized(widget("db", "shop", "acme.io", { labels: partOf("ring") }), finalizer));
    assert.equal(reasonsFor(ring, unknown("acme.io/delete-pvc")).length, 1);

    assert.deepEqual(reasonsFor(ring, unknown("acme.io/cleanup")), []);
    const owner = configMap({ name: "owner", ...SHOP });
    assert.deepEqual(reasonsFor(ring, owner, datacenter({ labels: partOf("ring"), ...ownedBy(owner) })), []);
    for (const labels of [partOf("other"), { team: "ring" }])
      assert.deepEqual(reasonsFor(ring, datacenter({ labels })), []);
    const serves = rule("k8ssandra.io", "k8ssandraclusters/status", "update");
    const under = (...rules) =>
      reasonsFor(ring, datacenter({ labels: partOf("ring") }), controller("manager", [serves, ...rules]));
    assert.deepEqual(under(), []);
    assert.equal(under(rule("cassandra.datastax.com", "cassandradatacenters", "delete")).length, 1);
  });

  test("include one of the Helm release that the object's spec names", () => {
    const spec = { releaseName: "shop" };
    const chart = finalized(custom("Chart.helm.packs.io", "addon-1", {}, { spec }), "helm.packs.io/uninstall");
    const of = (release: string) => disk("data", "disk.io", { annotations: { "meta.helm.sh/release-name": release } });
    assert.deepEqual(reasonsFor(chart, of("shop")), ["is labelled as part of Chart shop/addon-1"]);
    assert.deepEqual(reasonsFor(chart, of("other")), []);
  });

  test("include one that the object's status lists or whose manifest it holds, and not one that it only names", () => {
    const [claim] = disk("data", "disk.io");
    const ref = { kind: "PersistentVolumeClaim", name: "data", ...SHOP };
    for (const fields of [{ status: { resources: [ref] } }, { spec: { manifest: claim } }])
      assert.deepEqual(reasonsFor({ ...database, ...fields }, claim), ["is listed as part of Widget shop/db"]);
    for (const fields of [{ status: { source: ref } }, { spec: { claimRefs: [ref] } }])
      assert.deepEqual(reasonsFor({ ...database, ...fields }, claim), []);
    assert.deepEqual(reasonsFor({ ...widget("db"), status: { resources: [ref] } }, claim), []);
  });

  describe("of an object whose status an unknown program writes", () => {
    const written = withMetadata(database, {
      managedFields: [{ manager: "bundler", subresource: "status", fieldsV1: { "f:status": {} } }],
    });

    test("include a labelled one, although a dashboard that may edit the object may not delete claims", () => {
      const dashboard = controller("dashboard", [rule("acme.io", "widgets", "patch")]);
      assert.deepEqual(reasonsFor(written, labelled("acme.io/widget"), dashboard), [
        "is labelled as part of Widget shop/db",
      ]);
    });

    test("include a mounted one if a workload that may be its controller may delete claims", () => {
      const unproven = controller("acme", [rule("*", "*", "*")]);
      const [reason] = reasonsFor(written, disk("data", "disk.io"), mounting(written), unproven);
      assert.match(reason, /Deployment system\/acme may delete claims/);
    });
  });

  test("include those of a Helm release that is named as the object's part, if its operator bundles releases", () => {
    const milvus = finalized(custom("Milvus.milvus.io", "db"), "milvus.milvus.io/finalizer");
    const of = (release: string, key = "release") => disk("data", "disk.io", { labels: { [key]: release } });
    assert.deepEqual(reasonsFor(milvus, of("db-etcd", "app.kubernetes.io/instance")), [
      "belongs to Helm release db-etcd, which seems to be part of Milvus shop/db",
    ]);
    assert.equal(reasonsFor(milvus, of("db-minio"), mounting(milvus)).length, 1);
    assert.deepEqual(reasonsFor(custom("Milvus.milvus.io", "db"), of("db-minio")), []);
    for (const release of ["db-test-etcd", "dbx-etcd", "etcd"]) assert.deepEqual(reasonsFor(milvus, of(release)), []);
    assert.deepEqual(reasonsFor(milvus, of("db-test"), custom("Milvus.milvus.io", "db-test")), []);
    const mayDelete = (resource: string) =>
      controller("acme", [rule("acme.io", "widgets", "update"), rule("", resource, "delete")]);
    assert.equal(reasonsFor(database, of("db-etcd"), mayDelete("persistentvolumeclaims")).length, 1);
    assert.deepEqual(reasonsFor(database, of("db-etcd"), mayDelete("pods")), []);

    const scaler = finalized(custom("ScaledObject.keda.sh", "db"), "finalizer.keda.sh");
    const keda = controller("keda", [
      rule("keda.sh", "scaledobjects", "update"),
      rule("", "persistentvolumeclaims", "delete"),
    ]);
    assert.deepEqual(reasonsFor(scaler, of("db-etcd"), keda), []);
    const backup = finalized(custom("Backup.acme.io", "db"), "acme.io/cleanup");
    const ofBackups = controller("acme", [
      rule("acme.io", "backups", "update"),
      rule("", "persistentvolumeclaims", "delete"),
    ]);
    assert.deepEqual(reasonsFor(backup, of("db-etcd"), ofBackups), []);
    const cache = custom("Redis.cache.io", "db-cache");
    assert.deepEqual(
      reasonsFor(database, of("db-cache"), mayDelete("persistentvolumeclaims"), cache, mounting(cache)),
      [],
    );
  });

  test("do not include a labelled one that the object's own pod mounts", () => {
    assert.deepEqual(reasonsFor(database, labelled("acme.io/widget"), mounting(database)), []);
  });

  test("do not include a labelled one in use, if the object has no finalizer that could prune it", () => {
    const postgres = custom("postgresql.acid.zalan.do", "db");
    const user = deployment({ name: "web", ...SHOP, volumes: [claimVolume("data")] });
    assert.deepEqual(reasonsFor(postgres, labelled("acid.zalan.do/name"), user), []);
  });

  test("are none for one of Kubernetes' own kinds, whatever its finalizer is called", () => {
    const settings = finalized(configMap({ name: "db", ...SHOP }), "acme.io/delete-pvc");
    assert.deepEqual(reasonsFor(settings, labelled("app.kubernetes.io/instance")), []);
    assert.deepEqual(ask(deletedByController, settings, mounting(settings), disk("data", "disk.io")), []);
    const tracking = disk("data", "disk.io", { labels: { "/configmap": "db" } });
    assert.deepEqual(reasonsFor(settings, tracking), []);
  });

  test("include a mounted one if the controller may delete claims, unless the catalogue knows its finalizer", () => {
    const reasonsOf = (object: KubeObject) => {
      const rights = [rule(object.apiVersion.split("/")[0], "*", "*"), rule("", "persistentvolumeclaims", "delete")];
      return reasonsFor(object, mounting(object), disk("data", "disk.io"), controller("manager", rights));
    };
    assert.match(reasonsOf(database).join(), /Deployment system\/manager may delete claims/);
    const known = finalized(custom("RestoreSession.stash.appscode.com", "db"), "stash.appscode.com");
    assert.deepEqual(reasonsOf(known), []);
  });
});

describe("the CRDs that an operator deletes with an object", () => {
  const takenWith = (object: KubeObject, ...others: Objects) => ask(deletedByController, object, ...others).map(nameOf);
  const installedBy = (name: string, kind: string, more = {}, labels = {}) =>
    crd({ group: "acme.io", kind, labels: { "app.kubernetes.io/managed-by": name, ...labels }, ...more });
  const operator = controller("acme", [
    rule("acme.io", ["widgets", "widgets/status"], "*"),
    rule("", "configmaps", "update"),
    rule("apiextensions.k8s.io", "customresourcedefinitions", "delete"),
  ]);
  const main = finalized(widget("main"), "acme.io/cleanup", "acme");

  test("do not include one that has an owner, or the object's own", () => {
    assert.deepEqual(takenWith(main, operator, installedBy("acme", "Part")), [
      "CustomResourceDefinition parts.acme.io",
    ]);
    assert.deepEqual(takenWith(main, operator, installedBy("acme", "Part", ownedBy(operator[2]))), []);
    assert.deepEqual(takenWith(main, operator, installedBy("acme", "Widget", {}, { "acme.io/widget": "main" })), []);
  });

  test("are none for one of Kubernetes' own kinds, or for a GitOps parent, which has its own list", () => {
    const settings = finalized(configMap({ name: "main", ...SHOP }), "acme.io/cleanup", "acme");
    assert.deepEqual(takenWith(settings, operator, installedBy("acme", "Part")), []);
    const flux = controller("kustomize-controller", [
      rule("kustomize.toolkit.fluxcd.io", "*", "*"),
      rule("apiextensions.k8s.io", "*", "*"),
    ]);
    assert.deepEqual(takenWith(kustomization([]), flux, installedBy("kustomize-controller", "Part")), []);
  });
});
