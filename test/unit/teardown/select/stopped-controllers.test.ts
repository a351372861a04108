// A controller or driver that cannot work is a refusal only where the deletion would really get stuck on it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import { manifest, type KubeObject } from "../../../rig";
import { named, webhookFor } from "../../../support/audit-objects";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { terminating } from "../../../support/rounds";
import { custom, disk, held, serving, SHOP } from "../../../support/selecting";
import { autoscaled } from "../../../support/whole-cluster";
import {
  controller,
  finalized,
  ownedBy,
  runningPodOf,
  waiting,
  widget,
  withSpec,
  worldOf,
  withMetadata,
  type Objects,
} from "../../../support/worlds";
import { refusalsOf } from "./dead-ends-support";

const stopped = (one: KubeObject) => (one.kind === "Deployment" ? withSpec(one, { replicas: 0 }) : one);
const node = manifest("v1", "Node", { name: "node-1" });

describe("a CSI driver that is stopped", () => {
  const install = kit.csiDriverInstall({ name: "disk.io", namespace: "csi" });
  const [data, volume] = disk("data", "disk.io");

  test("refuses a claim over its controller, once, whatever finalizers the driver has put on it", () => {
    const guarded = finalized(data, "snapshot.storage.kubernetes.io/pvc-as-source-protection", "csi-snapshotter");
    const { refusals, causes } = planOf(named(guarded), CONSENT, guarded, volume, node, install.map(stopped));
    assert.deepEqual(refusals, ["controller-scaled-down: PersistentVolumeClaim shop/data"]);
    assert.match(causes, /^The driver's controller, Deployment csi\/disk-io-controller/);
  });

  test("is not blamed for another controller that is stopped", () => {
    const operator = controller("gizmo", [
      kit.rule("", ["persistentvolumeclaims", "persistentvolumeclaims/finalizers"], "*"),
    ]);
    const { causes } = planOf(named(data), CONSENT, held(data), volume, node, install, operator.map(stopped));
    assert.match(causes, /system\/gizmo/);
    assert.doesNotMatch(causes, /driver/);
  });

  test("refuses a pod over its node plugin, unless the pod has no node yet", () => {
    const idle = install.map((one) => (one.kind === "DaemonSet" ? { ...one, status: { observedGeneration: 1 } } : one));
    const user = kit.pod({ name: "user", ...SHOP, volumes: [kit.inlineVolume("disk.io")] });
    const { refusals, causes } = planOf(named(user), CONSENT, withSpec(user, { nodeName: "node-1" }), node, idle);
    assert.deepEqual(refusals, ["driver-missing: Pod shop/user"]);
    assert.match(causes, /^The driver's node plugin, DaemonSet csi\/disk-io-node/);
    assert.deepEqual(refusalsOf(user, node, idle), []);
  });
});

describe("a controller that is scaled to zero", () => {
  const [running, ...rights] = serving("gizmo", "widgets.acme.io");
  const user = held(widget("a"));

  test("is no refusal if an operator made it, and it is going with that operator's object", () => {
    const suite = custom("Suite.suites.io", "all", { namespace: "system" });
    const made = withMetadata(stopped(running), ownedBy(suite));
    const isRefusedWith = (...objects: KubeObject[]) =>
      planOf(named(suite, user), CONSENT, objects, rights, node, user).refusals.includes(
        "controller-scaled-down: Widget shop/a",
      );
    assert.deepEqual([isRefusedWith(terminating(suite, "a.io/slow"), made), isRefusedWith(suite, made)], [false, true]);
    assert.deepEqual(refusalsOf(user, terminating(suite, "a.io/slow"), made, rights, node), [
      "controller-scaled-down: Widget shop/a",
    ]);
  });

  test("is refused at once before the first deletion, and is waited for after it", () => {
    const first = held(widget("first"));
    const before = worldOf(running, rights, node, first);
    const late = worldOf(stopped(running), rights, node, terminating(first), user);
    const guard = { served: { groups: ["acme.io"] } };
    assert.equal(planOf(guard, CONSENT, late).result, "refused");
    assert.equal(planOf(named(user), CONSENT, late).plan.groups[0].ours, false);
    const [, second] = plansOf(guard, CONSENT, before, late);
    assert.deepEqual([second.refusals, second.result], [["controller-scaled-down: Widget shop/a"], undefined]);
  });
});

test("a webhook with no backend is no refusal if its configuration is being deleted", () => {
  const backend = kit.service({ name: "policy", namespace: "system", spec: { selector: { app: "policy" } } });
  const configuration = webhookFor("policy", backend);
  configuration.webhooks[0].rules = [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"] }];
  const settings = kit.configMap({ name: "settings", ...SHOP });
  assert.deepEqual(refusalsOf(settings, configuration), ["webhook-down: ConfigMap shop/settings"]);
  assert.deepEqual(refusalsOf(settings, terminating(configuration, "a.io/slow")), []);
});

test("a webhook whose only pod is on a node that is not ready has no backend, once that pod is not ready either", () => {
  const workload = kit.deployment({ name: "policy", namespace: "system" });
  const selector = workload.spec.selector.matchLabels;
  const configuration = webhookFor("policy", kit.service({ name: "policy", namespace: "system" }));
  configuration.webhooks[0].rules = [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"] }];
  const backend = [workload, kit.service({ name: "policy", namespace: "system", spec: { selector } })];
  const ready = (object: KubeObject, status: string) => ({
    ...object,
    status: { ...object.status, conditions: [{ type: "Ready", status }] },
  });
  const refusalsWith = (ofNode: string, ofPod: string) => {
    const objects = [configuration, ...backend, ready(node, ofNode), ready(runningPodOf(workload), ofPod)];
    const settings = kit.configMap({ name: "settings", ...SHOP });
    return planOf(named(settings), CONSENT, settings, objects).plan.refusals.map(({ code, patient }) => [
      code,
      patient,
    ]);
  };
  // A patient refusal counts only once it has lasted, so a node that is back within seconds stops nothing.
  assert.deepEqual(refusalsWith("Unknown", "False"), [["webhook-down", true]]);
  assert.deepEqual([refusalsWith("Unknown", "True"), refusalsWith("True", "False")], [[], []]);
});

test("a second install that crashes takes over from no controller, and one that is starting does", () => {
  const rules = [kit.rule("acme.io", ["widgets", "widgets/status"], "*")];
  const containers = [{ name: "manager", image: "registry.example.com/gizmo:1.0" }];
  const [old, next] = ["old", "next"].map((name) => controller(name, rules, { podSpec: { containers } }));
  const isSpared = (reason: string) =>
    !planOf(
      named(old[0]),
      CONSENT,
      old,
      runningPodOf(old[0]),
      next,
      waiting(runningPodOf(next[0]), reason),
      node,
      held(widget("a")),
    ).members.includes("Widget shop/a");
  assert.deepEqual([isSpared("CrashLoopBackOff"), isSpared("ContainerCreating")], [false, true]);
});

describe("two budgets over one pod", () => {
  const { pool, machine, node: launched, install } = autoscaled();
  const budgets = ["a", "b"].map((name) =>
    manifest("policy/v1", "PodDisruptionBudget", { name, ...SHOP }, { spec: { selector: {} } }),
  );
  const podOn = (nodeName: string) => kit.pod({ name: "web", ...SHOP, podSpec: { nodeName } });

  test("do not keep a node that nothing drains", () => {
    assert.deepEqual(refusalsOf(node, budgets, podOn("node-1")), []);
  });

  test("are no refusal once the drain of another node has begun", () => {
    const other = withMetadata(machine, { name: "other" });
    const second = withMetadata(launched, { name: "second", ...ownedBy(other) });
    const refusalsWith = (...more: Objects) =>
      refusalsOf(pool, machine, launched, install, budgets, podOn("launched"), other, ...more);
    assert.deepEqual(refusalsWith(second), ["eviction-blocked: Pod shop/web"]);
    assert.deepEqual(refusalsWith(terminating(second)), []);
  });
});

describe("a dependent that runs another CSI driver", () => {
  const guard = { served: { drivers: ["base.io"] } };
  const upper = kit.csiDriverInstall({ name: "upper.io", namespace: "csi" }).map((one) => {
    if (one.kind !== "Deployment") return one;
    one.spec.template.spec.volumes.push(kit.inlineVolume("base.io"));
    return { ...one, kind: "StatefulSet" };
  });
  const running = runningPodOf(upper.find(({ kind }) => kind === "StatefulSet"));
  const [data, volume] = disk("data", "upper.io");
  const refusalsWith = (policy, claim = data) => planOf(guard, policy, upper, running, claim, volume).refusals;

  test("is refused over that driver's users, unless they are going or the policy keeps them", () => {
    assert.deepEqual(refusalsWith(CONSENT), ["in-use: PersistentVolumeClaim shop/data"]);
    assert.deepEqual(refusalsWith(CONSENT, terminating(data, "a.io/slow")), []);
    assert.deepEqual(refusalsWith({ dependents: "delete", volumes: "keep" }), []);
  });
});
