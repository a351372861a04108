import assert from "node:assert/strict";
import { test } from "node:test";
import { DEFAULT_POLICY } from "../../../../provider/contract/request";
import { lossLines } from "../../../../provider/report/outside";
import { destroysData } from "../../../../provider/report/ways-on";
import { planOn } from "../../../../provider/teardown/index";
import { lossesOf } from "../../../../provider/teardown/plan/outside";
import { crd, manifest } from "../../../rig/manifests/basics";
import { annotated } from "../../../support/gitops-objects";
import { MemoryCluster } from "../../../support/memory-cluster";
import { declared } from "../../../support/planning";
import { disk } from "../../../support/selecting";
import { finalized, widget, worldOf } from "../../../support/worlds";

const custom = (group: string, kind: string) => manifest(`${group}/v1`, kind, { name: "orders", namespace: "shop" });
const held = (object) => finalized(object, "acme.io/cleanup");
const stating = (kind: string, data: string) =>
  annotated(crd({ group: "acme.io", kind }), "pulumi-kubernetes-teardown/data", data);
const planFor = (object, ...others) =>
  planOn(worldOf(object, ...others), { target: declared(object), policy: DEFAULT_POLICY });
const sortsOf = ({ outside }) => outside.map(({ standsFor }) => standsFor);

test("whatever is data is among a plan's losses, with or without a finalizer", () => {
  const topic = custom("kafka.strimzi.io", "KafkaTopic");
  const plan = planFor(topic);
  assert.deepEqual(
    lossLines(plan, (verb) => verb),
    ["Data stores destroyed:", "  KafkaTopic shop/orders"],
  );
  assert.ok(destroysData(plan));
  assert.deepEqual(sortsOf(planFor(widget("orders"), stating("Widget", "true"))), ["data"]);
  assert.deepEqual(sortsOf(planFor(held(custom("acme.io", "RecoveryPoint")))), ["backup"]);
});

test("what is not data is no loss", () => {
  assert.deepEqual(sortsOf(planFor(held(widget("orders")))), []);
  assert.deepEqual(sortsOf(planFor(held(custom("acme.io", "BackupSchedule")))), []);
  assert.deepEqual(sortsOf(planFor(held(custom("acme.io", "Backup")), stating("Backup", "false"))), []);
});

const [, volume] = disk("data", "csi.acme.io");
const logical = held(manifest("acme.io/v1", "LogicalVolume", { name: "vol-data" }));

test("a driver's own object for a disk is a loss only if that disk is not listed", () => {
  const world = worldOf(volume, logical, held(manifest("acme.io/v1", "Backup", { name: "vol-data" })));
  const together = lossesOf(world, world.objects);
  assert.deepEqual([together.disks.length, sortsOf(together)], [1, ["backup"]]);
  assert.deepEqual(sortsOf(lossesOf(world, world.all("LogicalVolume.acme.io"))), ["data"]);
});

test("an outcome names data that stopped looking like data while it was being deleted", async () => {
  const backup = held(custom("acme.io", "Backup"));
  const cluster = new MemoryCluster(backup);
  cluster.onDelete(backup, () => cluster.patch(backup, { metadata: { finalizers: ["foregroundDeletion"] } }));
  cluster.finalizeAfter(5, backup);
  const { result, losses } = await cluster.tearDown(declared(backup));
  assert.deepEqual([result, sortsOf(losses)], ["done", ["backup"]]);
});
