import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { catalogue } from "../../../provider/profiles/catalogue";
import { finalizerRowOf } from "../../../provider/relations/facts";
import { deletedByController } from "../../../provider/relations/finalizer-deletes";
import { pod } from "../../rig/manifests/workloads";
import { custom, disk, SHOP } from "../../support/selecting";
import { finalized, idOf, ownedBy, worldOf } from "../../support/worlds";

const patterns = z.array(z.string().regex(/^(\*?[\w./-]+|[\w./-]+\*)$/)).min(1);
const row = z.strictObject({
  project: z.string().min(1),
  names: patterns,
  kinds: patterns.optional(),
  role: z.enum(["inside", "outside", "data", "cluster", "follows"]),
  removes: z.string().regex(/[^.]$/),
  standsFor: z.enum(["database", "backup", "cluster"]).optional(),
  hosted: z.literal(true).optional(),
  caution: z.string().endsWith(".").optional(),
  source: z.string().regex(/^https:\/\/github\.com\/[^/]+\/[^/]+\/blob\/[0-9a-f]{40}\/\S+$/),
});

function roleOf(kindKey: string, finalizer: string) {
  const [kind, ...group] = kindKey.split(".");
  return finalizerRowOf(worldOf(), { kind, group: group.join(".") }, finalizer)?.role;
}

test("every row has the catalogue's form, and links to a fixed commit", () => {
  assert.ok(new Set(catalogue().map(({ project }) => project)).size > 100);
  for (const one of catalogue()) assert.ok(row.safeParse(one).success, JSON.stringify(one));
});

test("no two rows speak of the same finalizer on the same kind", () => {
  const keys = catalogue().flatMap(({ names, kinds = ["*"] }) =>
    names.flatMap((name) => kinds.map((kind) => `${name} on ${kind}`)),
  );
  assert.deepEqual(
    keys.filter((key, index) => keys.indexOf(key) !== index),
    [],
  );
});

test("a name matches whole, by prefix or by suffix, and only on the row's kinds", () => {
  assert.equal(roleOf("VolumeAttachment.storage.k8s.io", "external-attacher/ebs-csi-aws-com"), "outside");
  assert.equal(roleOf("CephClient.ceph.rook.io", "cephclient.ceph.rook.io"), "outside");
  assert.equal(roleOf("Queue.sqs.services.k8s.aws", "finalizers.sqs.services.k8s.aws/Queue"), "outside");
  assert.equal(roleOf("GitRepository.source.toolkit.fluxcd.io", "finalizers.fluxcd.io"), "inside");
  assert.equal(roleOf("Widget.example.com", "finalizers.fluxcd.io"), undefined);
  for (const name of ["longhorn.io/other", "finalizers.example.com", ""])
    assert.equal(roleOf("Widget.example.com", name), undefined, name);
});

test("a row for one kind wins over a row for all", () => {
  const kinds = ["Volume", "Replica", "Node", "NotYetInvented"];
  assert.deepEqual(
    kinds.map((kind) => roleOf(`${kind}.longhorn.io`, "longhorn.io")),
    ["data", "inside", "cluster", "outside"],
  );
});

test("an operator whose row says that it deletes claims is expected to", () => {
  const finalizers = {
    "CassandraDatacenter.cassandra.datastax.com": "finalizer.cassandra.datastax.com",
    "ClickHouseInstallation.clickhouse.altinity.com": "finalizer.clickhouseinstallation.altinity.com",
    "EventBus.argoproj.io": "eventbus-controller",
    "Milvus.milvus.io": "milvus.milvus.io/finalizer",
    "PerconaPGCluster.pgv2.percona.com": "percona.com/delete-pvc",
    "PerconaServerMongoDB.psmdb.percona.com": "percona.com/delete-psmdb-pvc",
    "PerconaXtraDBCluster.pxc.percona.com": "percona.com/delete-pxc-pvc",
    "SolrCloud.solr.apache.org": "storage.finalizers.solr.apache.org",
    "Standalone.enterprise.splunk.com": "enterprise.splunk.com/delete-pvc",
    "ZookeeperCluster.zookeeper.pravega.io": "cleanUpZookeeperPVC",
  };
  const [claim] = disk("data", "disk.example.com");
  const podSpec = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };
  for (const [kind, finalizer] of Object.entries(finalizers)) {
    const database = finalized(custom(kind, "db"), finalizer);
    const world = worldOf(database, pod({ name: "db-0", ...SHOP, podSpec, ...ownedBy(database) }), claim);
    const deleted = deletedByController(world, world.byUid(idOf(database))!);
    assert.deepEqual(
      deleted.map(({ uid }) => uid),
      [idOf(claim)],
      kind,
    );
  }
});
