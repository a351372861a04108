// Each check that protects a claim must protect other data too. A backup stands for that here.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ShownPlan } from "../../../provider/teardown/execute/gates/shown-plan";
import { crd, namespace, rule } from "../../rig";
import { named } from "../../support/audit-objects";
import { application, kustomization, labelled } from "../../support/gitops-objects";
import { CONSENT, planOf, plansOf, teardownOf } from "../../support/planning";
import { blindTo, terminating } from "../../support/rounds";
import { custom } from "../../support/selecting";
import { planOfDrain } from "../../support/whole-cluster";
import { controller, finalized, idOf, ownedBy, widget, withMetadata, worldOf } from "../../support/worlds";

const backup = finalized(custom("Backup.db.io", "nightly"), "db.io/cleanup");
const REFUSED = [`data: ${idOf(backup)}`];
const main = finalized(widget("main"), "acme.io/cleanup", "acme");
const operatorDeleting = (group: string, resource: string) =>
  controller("acme", [rule("acme.io", ["widgets", "widgets/status"], "*"), rule(group, resource, "delete")]);

test("an answer to the prompt does not cover a backup that appears during the run", () => {
  const read = teardownOf(named(main), CONSENT, { gates: [new ShownPlan([idOf(main)])] });
  read(0, worldOf(main));
  assert.equal(read(1, worldOf(terminating(main), withMetadata(backup, ownedBy(main)))).result, "interrupted");
});

test("a parent that lists a backup which the role cannot read needs consent", () => {
  const refusalsOver = (listed) => {
    const parent = kustomization([listed]);
    return planOf(named(parent), {}, blindTo(worldOf(parent, listed), listed.kind, { denied: true })).refusals;
  };
  assert.deepEqual(refusalsOver(backup), ["data: Kustomization shop/apps"]);
  assert.deepEqual(refusalsOver(custom("BackupSchedule.db.io", "nightly")), []);
});

test("a parent that lists nothing yet may prune a backup that bears its mark", () => {
  const parent = application([]);
  const tracked = labelled(backup, "argocd.argoproj.io/instance", parent.metadata.name);
  assert.deepEqual(planOf(named(parent), {}, parent, tracked).refusals, REFUSED);
});

test("a controller that may delete a namespace named after its object may destroy a backup there", () => {
  const far = withMetadata(backup, { namespace: "tenant-main" });
  const { refusals } = planOf(named(main), {}, main, operatorDeleting("", "namespaces"), namespace("tenant-main"), far);
  assert.deepEqual(refusals, [`data: ${idOf(far)}`]);
});

test("data with no finalizer that keeps coming back is not left to its namespace's deletion", () => {
  const [shop, topic] = [namespace("shop"), custom("KafkaTopic.kafka.strimzi.io", "orders")];
  const worlds = ["1", "2", "3", "4", "5", "5"].map((uid) => worldOf(shop, withMetadata(topic, { uid })));
  const { writes, refusals } = plansOf({ ...named(shop), drainNamespaces: true }, CONSENT, ...worlds).at(-1)!;
  assert.deepEqual([writes, refusals], [[], [`came-back: ${idOf(topic)}`]]);
});

test("a kept backup keeps the object that would take its CRD along", () => {
  const operator = operatorDeleting("apiextensions.k8s.io", "customresourcedefinitions");
  const backups = crd({ group: "db.io", kind: "Backup", labels: { "app.kubernetes.io/managed-by": "acme" } });
  const { refusals, left } = planOfDrain({ volumes: "keep", external: "delete" }, main, operator, backups, backup);
  assert.deepEqual(refusals, []);
  assert.match(left[idOf(main)], /needed for Backup shop\/nightly/);
});
