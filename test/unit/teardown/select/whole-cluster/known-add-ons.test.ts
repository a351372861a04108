import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { accountWithRights, configMap, daemonSet, rule } from "../../../../rig";
import { custom, SHOP } from "../../../../support/selecting";
import { EVERYTHING, ids, planOfDrain } from "../../../../support/whole-cluster";
import { finalized, idOf, ownedBy } from "../../../../support/worlds";
import { held } from "./roles-support";

describe("what a network plugin reads", () => {
  const subnet = held("Subnet.net.io", "pods");
  const agent = (path: string, group = "net.io", resource = "subnets") => [
    daemonSet({ name: "cni", ...SHOP, account: "cni", podSpec: { volumes: [{ name: "host", hostPath: { path } }] } }),
    ...accountWithRights("cni", SHOP.namespace, [rule(group, resource, "watch")]),
  ];

  test("is never deleted, and must be kept if nobody knows its finalizer", () => {
    const plugin = agent("/etc/cni/net.d");
    const { members, refusals } = planOfDrain(EVERYTHING, subnet, plugin);
    assert.deepEqual([members, refusals], [[], [`external: ${idOf(subnet)}`]]);
    assert.equal(planOfDrain({ externalKinds: { "Subnet.net.io": "keep" } }, subnet, plugin).result, "done");
  });

  test("does not include one of Kubernetes' own kinds", () => {
    const settings = finalized(configMap({ name: "settings", ...SHOP }), "acme.io/cleanup");
    assert.deepEqual(
      planOfDrain(EVERYTHING, settings, agent("/etc/cni/net.d", "", "configmaps")).members,
      ids(settings),
    );
  });

  test("does not include what another agent reads, or what a right to everything reaches", () => {
    for (const other of [agent("/var/log"), agent("/etc/cni/net.d", "*", "*")])
      assert.deepEqual(planOfDrain(EVERYTHING, subnet, other).writes, [`delete ${idOf(subnet)}`]);
  });
});

test("a storage cluster that may have made its own cloud drives is not left in silence", () => {
  const cluster = custom("StorageCluster.core.libopenstorage.org", "px", {
    finalizers: ["operator.libopenstorage.org/delete"],
  });
  const { members, refusals } = planOfDrain(
    EVERYTHING,
    cluster,
    daemonSet({ name: "api", ...SHOP, ...ownedBy(cluster) }),
  );
  assert.deepEqual([members, refusals], [[], [`external: ${idOf(cluster)}`]]);
});

test("a storage pool and a claimed bucket are data, which consent to external objects does not reach", () => {
  const stores = [
    ["DiskPool.openebs.io", "openebs.io/diskpool-protection"],
    ["BucketClaim.objectstorage.k8s.io", "cosi.objectstorage.k8s.io/bucketclaim-protection"],
    ["Bucket.objectstorage.k8s.io", "cosi.objectstorage.k8s.io/bucket-protection"],
  ].map(([kind, finalizer]) => finalized(custom(kind, "store"), finalizer));
  assert.deepEqual(planOfDrain({ external: "delete", volumes: "keep" }, stores).members, []);
  assert.deepEqual(planOfDrain({ volumes: "delete" }, stores).stages, [ids(stores)]);
});

test("k0s's charts and Koperator's brokers ask for nothing, and its topics are data", () => {
  const KAFKA = "kafka.banzaicloud.io";
  const [chart, brokers, user, topic] = [
    ["Chart.helm.k0sproject.io", "helm.k0sproject.io/uninstall-helm-release"],
    [`KafkaCluster.${KAFKA}`, ...["finalizer", "topics", "users"].map((part) => `${part}.kafkaclusters.${KAFKA}`)],
    [`KafkaUser.${KAFKA}`, `finalizer.kafkausers.${KAFKA}`],
    [`KafkaTopic.${KAFKA}`, `finalizer.kafkatopics.${KAFKA}`],
  ].map(([kind, ...finalizers]) => custom(kind, "app", { finalizers }));
  assert.deepEqual(planOfDrain({}, chart, brokers, user, topic).refusals, [`data: ${idOf(topic)}`]);
  assert.deepEqual(planOfDrain({ external: "delete", volumes: "keep" }, chart, brokers, user, topic).members, []);
});

test("Submariner's entries in its broker are not left in silence", () => {
  const submariner = finalized(custom("Submariner.submariner.io", "main"), "controllers.submariner.io/cleanup");
  const gateway = daemonSet({ name: "gateway", ...SHOP, ...ownedBy(submariner) });
  assert.deepEqual(planOfDrain({}, submariner, gateway).refusals, [`external: ${idOf(submariner)}`]);
});
