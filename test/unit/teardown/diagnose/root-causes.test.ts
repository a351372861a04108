import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { manifest, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { claim, snapshot, SNAPSHOT_API, SNAPSHOT_GROUP } from "../../../rig/manifests/storage";
import { job, pod } from "../../../rig/manifests/workloads";
import { ago, deleted, event, operator, stuck, why } from "../../../support/diagnosis";
import { ownedBy, widget, withMetadata } from "../../../support/worlds";

const held = stuck(widget("a"));
const WAIT_OR_RELEASE = /more time|last resort/;

describe("a class", () => {
  const poolClass = stuck(manifest("acme.io/v1", "PoolClass", { name: "fast" }));
  const user = { ...widget("a"), spec: { poolClassName: "fast" } };

  test("waits for a user that nobody is deleting", async () => {
    const { codes, text } = await why(poolClass, user, operator());
    assert.deepEqual(codes, ["still-referenced"]);
    assert.match(text, /Widget shop\/a still names PoolClass fast/);
    assert.doesNotMatch(text, WAIT_OR_RELEASE);
  });

  test("leads to a user that is stuck itself", async () => {
    assert.deepEqual((await why(poolClass, stuck(user), operator())).paths, ["PoolClass fast > Widget a"]);
  });
});

describe("a node's drain", () => {
  const machine = { ...stuck(widget("m")), status: { nodeRef: { name: "worker" } } };
  const node = manifest("v1", "Node", { name: "worker" }, { spec: { unschedulable: true } });
  const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
  const dns = { ...pod({ name: "dns", namespace: "system", podSpec: { nodeName: "worker" } }), status };
  const budget = (disruptionsAllowed, app = "dns", name = "keep") =>
    manifest(
      "policy/v1",
      "PodDisruptionBudget",
      { name, namespace: "system" },
      {
        spec: { selector: { matchLabels: { app } } },
        status: { disruptionsAllowed, currentHealthy: 1, desiredHealthy: 1 },
      },
    );

  test("is blocked by a budget that allows no disruption, by two budgets, or by the pod's own annotation", async () => {
    const optedOut = withMetadata(dns, { annotations: { "scaler.io/do-not-disrupt": "true" } });
    for (const [objects, cause] of [
      [[dns, budget(0), event(dns, "Warning", "FailedScheduling", "x")], /keep allows no disruption.*\nFix: /],
      [[dns, budget(1), budget(1, "dns", "more")], /several budgets/],
      [[optedOut], /scaler.io\/do-not-disrupt forbids/],
    ] as const) {
      const { paths, text } = await why(machine, node, operator(), [...objects]);
      assert.deepEqual(paths, ["Widget m > Pod dns"]);
      assert.match(text, cause);
      assert.doesNotMatch(text, WAIT_OR_RELEASE);
    }
  });

  test("is not blocked by a budget with room or for other pods, by a DaemonSet's pod, or before the cordon", async () => {
    const daemon = withMetadata(dns, ownedBy(manifest("apps/v1", "DaemonSet", { name: "dns", namespace: "system" })));
    for (const objects of [
      [node, dns, budget(1)],
      [node, dns, budget(0, "web")],
      [node, daemon, budget(0)],
      [{ ...node, spec: {} }, dns, budget(0)],
    ]) {
      assert.deepEqual((await why(machine, operator(), objects)).codes, ["controller-slow"]);
    }
  });
});

describe("a clean-up Job", () => {
  const made = (name, metadata) =>
    withMetadata(job({ name, namespace: "shop" }), { creationTimestamp: ago(800), ...metadata });
  const owned = made("wipe", ownedBy(held));
  const podOf = (owner, status) => ({
    ...withMetadata(pod({ name: "p", namespace: "shop" }), ownedBy(owner)),
    status: { phase: "Pending", ...status },
  });
  const unscheduled = { conditions: [{ type: "PodScheduled", status: "False", message: "0/1 nodes are available" }] };

  test("is followed to what keeps it from succeeding", async () => {
    const waiting = { reason: "CreateContainerConfigError", message: 'secret "redis" not found' };
    const failed = {
      ...owned,
      status: { conditions: [{ type: "Failed", status: "True", message: "too many tries" }] },
    };
    for (const [objects, cause] of [
      [[owned, podOf(owned, unscheduled)], /Pod shop\/p cannot be scheduled: 0\/1 nodes/],
      [
        [owned, podOf(owned, { initContainerStatuses: [{ state: { waiting } }] })],
        /cannot start .*secret "redis" not found/,
      ],
      [[owned, event(owned, "Warning", "FailedCreate", "exceeded quota")], /Job shop\/wipe has no pod.*exceeded quota/],
      [[failed], /Job shop\/wipe has failed: too many tries/],
    ] as const) {
      const { codes, findings, text } = await why(held, operator(), [...objects]);
      assert.deepEqual(codes, ["cleanup-job"]);
      assert.match(findings[0].cause, cause);
      assert.doesNotMatch(text, WAIT_OR_RELEASE);
    }
  });

  test("is found with no owner, by a label, or as the hook of the object's Helm release", async () => {
    const labelled = made("cleanup", { labels: { "acme.io/widget": "a" } });
    assert.deepEqual((await why(held, operator(), labelled)).paths, ["Widget a > Job cleanup"]);
    const hook = made("hook", { annotations: { "helm.sh/hook": "pre-delete" } });
    const record = secret({
      name: "r",
      namespace: "shop",
      labels: { owner: "helm", name: "a", status: "uninstalling" },
    });
    assert.deepEqual((await why(held, operator(), hook, record)).paths, ["Widget a > Job hook"]);
    assert.match(
      (await why(record, hook, podOf(hook, unscheduled))).text,
      /Helm release a [^]*Job shop\/hook[^]*cannot be scheduled[^]*helm uninstall of release a/,
    );
    assert.deepEqual((await why(record)).codes, ["uninstall-unfinished"]);
  });

  test("is not one that has succeeded, the object's ordinary work, or another object's clean-up", async () => {
    const complete = { ...owned, status: { conditions: [{ type: "Complete", status: "True" }] } };
    for (const other of [complete, withMetadata(owned, { creationTimestamp: ago(9000) }), made("b-cleanup", {})]) {
      assert.deepEqual((await why(held, operator(), other)).codes, ["controller-slow"]);
    }
  });
});

describe("snapshots", () => {
  const PREFIX = "snapshot.storage.kubernetes.io";
  const snapshotter = operator("acme-operator", [
    rule(["", SNAPSHOT_GROUP], ["persistentvolumeclaims", "volumesnapshots"], WRITE),
  ]);
  const copy = snapshot({ name: "copy", namespace: "shop", claim: "data", snapshotClass: "x" });

  test("one that is not ready pins its claim, and one that is ready does not", async () => {
    const data = stuck(
      claim({ name: "data", namespace: "shop", storageClass: "x" }),
      `${PREFIX}/pvc-as-source-protection`,
    );
    const { paths, text } = await why(data, { ...copy, status: { error: { message: "quota exceeded" } } }, snapshotter);
    assert.deepEqual(paths, ["PersistentVolumeClaim data > VolumeSnapshot copy"]);
    assert.match(text, /quota exceeded/);
    assert.doesNotMatch(text, WAIT_OR_RELEASE);
    assert.deepEqual((await why(data, { ...copy, status: { readyToUse: true } }, snapshotter)).codes, [
      "controller-slow",
    ]);
  });

  test("a Pending claim pins the snapshot that it restores, and a bound one does not", async () => {
    const source = stuck({ ...copy, spec: {} }, `${PREFIX}/volumesnapshot-as-source-protection`);
    const restored = (phase) => ({
      ...claim({ name: "new", namespace: "shop", storageClass: "x", fromSnapshot: "copy" }),
      status: { phase },
    });
    assert.deepEqual((await why(source, restored("Pending"), snapshotter)).paths, [
      "VolumeSnapshot copy > PersistentVolumeClaim new",
    ]);
    assert.deepEqual((await why(source, restored("Bound"), snapshotter)).codes, ["controller-slow"]);
  });

  test("a content whose snapshot is gone needs the annotation that its driver waits for", async () => {
    const spec = {
      driver: "disk.io",
      deletionPolicy: "Delete",
      volumeSnapshotRef: { namespace: "shop", name: "gone", uid: "1" },
    };
    const content = manifest(
      SNAPSHOT_API,
      "VolumeSnapshotContent",
      { name: "c" },
      { spec, status: { snapshotHandle: "snap-1" } },
    );
    const { codes, text } = await why(content, copy);
    assert.deepEqual(codes, ["snapshot-orphaned"]);
    assert.match(
      text,
      /VolumeSnapshot shop\/gone no longer exists[^]*destroys snap-1[^]*kubectl annotate .*being-deleted=yes.*\n.*kubectl delete/,
    );
    assert.deepEqual((await why(deleted(content), copy)).codes, ["snapshot-orphaned"]);
    const marked = withMetadata(deleted(content), {
      annotations: { [`${PREFIX}/volumesnapshot-being-deleted`]: "yes" },
    });
    assert.deepEqual((await why(marked, copy)).codes, ["controller-unseen"]);
  });
});
