// Whatever `why` could say after a deletion, the plan says before it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import { manifest, rule, WRITE, type KubeObject } from "../../../rig";
import { boundClaim, named, webhookFor } from "../../../support/audit-objects";
import { deleted, why } from "../../../support/diagnosis";
import { CONSENT, planOf } from "../../../support/planning";
import { disk, SHOP } from "../../../support/selecting";
import { controller, finalized, ownedBy, runningPodOf, widget, withSpec, type Objects } from "../../../support/worlds";

const node = manifest("v1", "Node", { name: "node-1" });
const CLEANUP = "acme.io/cleanup";
const rights = [rule("acme.io", ["widgets", "widgets/status"], WRITE)];
const served = finalized(widget("w"), CLEANUP, "acme-operator");
const [workload, account, role, binding] = controller("acme-operator", rights);
const rbac = [account, role, binding];
const stopped = (one: KubeObject) => withSpec(one, { replicas: 0 });
const observed = (one: KubeObject) => ({ ...one, status: { observedGeneration: 1 } });
const podWith = (status: object) => ({ ...runningPodOf(workload), status });
const waiting = (reason: string) => [{ state: { waiting: { reason } } }];
const refusalsOf = (object: KubeObject, ...others: Objects) =>
  planOf(named(object), CONSENT, object, node, ...others).refusals;

describe("a finalizer whose controller cannot work", () => {
  const cases: [title: string, code: string, ...objects: Objects][] = [
    ["is scaled to zero", "controller-scaled-down", stopped(workload), rbac],
    ["has no pod", "controller-not-running", observed(workload), rbac],
    ["crashes", "controller-crashing", workload, rbac, podWith({ containerStatuses: waiting("CrashLoopBackOff") })],
    [
      "fails to initialize",
      "controller-crashing",
      workload,
      rbac,
      podWith({ initContainerStatuses: waiting("InvalidImageName") }),
    ],
    ["has lost its account", "controller-unauthorized", workload, role, binding, runningPodOf(workload)],
    ["has lost its binding", "controller-unauthorized", workload, account, role, runningPodOf(workload)],
    ["was uninstalled", "controller-missing", rbac],
    [
      "was uninstalled, with a right on its group",
      "controller-missing",
      controller("old", [rule("acme.io", "*", "*")]).slice(1),
    ],
  ];
  for (const [title, code, ...objects] of cases) {
    test(`because it ${title} is refused with the cause that why would give`, async () => {
      const { refusals, writes, causes } = planOf(named(served), CONSENT, served, node, ...objects);
      assert.deepEqual([refusals, writes], [[`${code}: Widget shop/w`], []]);
      const { findings } = await why(deleted(served), ...objects);
      assert.deepEqual(
        findings.map(({ code, cause }) => [code, cause]),
        [[code, causes]],
      );
    });
  }

  test("is not refused while the controller starts, if a second install runs, or if the finalizer is released", () => {
    const starting = podWith({ phase: "Pending", containerStatuses: waiting("ContainerCreating") });
    assert.deepEqual(refusalsOf(served, observed(workload), rbac, starting), []);
    const twin = { ...workload, metadata: { ...workload.metadata, name: "standby" } };
    assert.deepEqual(refusalsOf(served, stopped(workload), rbac, twin, runningPodOf(twin)), []);
    const releaseFinalizers = [{ name: CLEANUP, afterSeconds: 1 }];
    assert.deepEqual(planOf(named(served), { releaseFinalizers }, served, stopped(workload), rbac).refusals, []);
  });

  test("is not refused if a workload that never had a role may sign in another way", () => {
    assert.deepEqual(refusalsOf(served, workload, account, runningPodOf(workload)), []);
  });

  test("is refused on a load balancer, by a guard and in a whole cluster", () => {
    const [balancers, ...access] = controller("balancers", [
      rule(["", "acme.io"], ["services/status", "targets/status"], WRITE),
    ]);
    const web = finalized(kit.loadBalancerService({ name: "web", ...SHOP }), "service.acme.io/resources");
    for (const target of [{ served: { classes: "all" as const } }, { wholeCluster: {} }]) {
      const { refusals, writes, said } = planOf(target, CONSENT, web, stopped(balancers), access);
      assert.deepEqual([refusals, writes], [["controller-scaled-down: Service shop/web"], []]);
      assert.match(said, /scale deployment.apps\/balancers -n system --replicas=1/);
    }
  });
});

describe("a CSI driver that is stopped", () => {
  const install = kit.csiDriverInstall({ name: "disk.example.com", namespace: "csi" });
  const having = (kind: string, change) => install.map((one) => (one.kind === kind ? change(one) : one));
  const [data, volume] = boundClaim("data");

  test("refuses a claim whose disk it would have to delete", () => {
    const driver = having("Deployment", stopped);
    assert.deepEqual(refusalsOf(data, volume, driver), ["controller-scaled-down: PersistentVolumeClaim shop/data"]);
    assert.deepEqual(refusalsOf(data, withSpec(volume, { persistentVolumeReclaimPolicy: "Retain" }), driver), []);
  });

  test("refuses a pod that it would have to unmount", () => {
    const reader = kit.pod({
      name: "reader",
      ...SHOP,
      volumes: [kit.claimVolume("data")],
      podSpec: { nodeName: "node-1" },
    });
    const rest = [data, volume, ...having("DaemonSet", observed)];
    assert.deepEqual(refusalsOf(reader, rest), ["driver-missing: Pod shop/reader"]);
    assert.deepEqual(refusalsOf({ ...reader, status: { phase: "Succeeded" } }, rest), []);
  });
});

describe("a fail-closed webhook", () => {
  const backend = kit.service({ name: "hook", ...SHOP, spec: { selector: { app: "policy" } } });

  test("with no backend refuses what it would keep from going, unless it goes too or may exempt the request", () => {
    const dead = (more = {}) => {
      const configuration = webhookFor("policy", backend);
      const rules = [{ operations: ["UPDATE"], apiGroups: ["acme.io"], resources: ["widgets"] }];
      return { ...configuration, webhooks: [{ ...configuration.webhooks[0], rules, ...more }] };
    };
    assert.deepEqual(refusalsOf(served, dead()), ["webhook-down: Widget shop/w"]);
    assert.deepEqual(refusalsOf(widget("w"), dead()), []);
    assert.deepEqual(refusalsOf(served, dead({ matchConditions: [{ name: "some", expression: "false" }] })), []);
    assert.deepEqual(planOf(named(served, dead()), CONSENT, served, dead()).refusals, []);
  });

  describe("whose backend a guard deletes as a dependent", () => {
    const policy = {
      ...kit.deployment({ name: "policy", ...SHOP, volumes: [kit.inlineVolume("disk.io")] }),
      kind: "StatefulSet",
    };
    const objects = [policy, runningPodOf(policy), backend];
    const guard = { served: { drivers: ["disk.io"] } };
    const configuration = webhookFor("policy", backend);

    test("goes before that backend", () => {
      const { stages } = planOf(guard, CONSENT, objects, configuration);
      assert.deepEqual(stages, [["ValidatingWebhookConfiguration policy"], ["StatefulSet shop/policy"]]);
    });

    test("is refused if its configuration has another webhook, which would still work", () => {
      const other = { name: "other", clientConfig: { url: "https://example.com" } };
      const shared = { ...configuration, webhooks: [...configuration.webhooks, other] };
      const { refusals, writes } = planOf(guard, CONSENT, objects, shared);
      assert.deepEqual([refusals, writes], [["webhook-down: ValidatingWebhookConfiguration policy"], []]);
    });
  });
});

describe("a guard on an autoscaler", () => {
  const pool = manifest("scaler.io/v1", "Pool", { name: "general" });
  const machine = finalized(
    manifest("scaler.io/v1", "Machine", { name: "m", ...ownedBy(pool) }),
    "scaler.io/termination",
  );
  const launched = manifest("v1", "Node", { name: "launched", ...ownedBy(machine) });
  const web = kit.pod({ name: "web", ...SHOP, labels: { app: "web" }, podSpec: { nodeName: "launched" } });
  const budget = (name: string, desiredHealthy = 0) =>
    manifest(
      "policy/v1",
      "PodDisruptionBudget",
      { name, ...SHOP },
      { spec: { selector: {} }, status: { disruptionsAllowed: 1, desiredHealthy } },
    );
  const planWith = (...others: Objects) =>
    planOf({ served: { groups: ["scaler.io"] } }, CONSENT, pool, machine, launched, web, ...others);

  test("is refused while two budgets cover a pod on its nodes, with the cause that why would give", async () => {
    const budgets = [budget("a"), budget("b")];
    const { refusals, writes, causes } = planWith(node, budgets);
    assert.deepEqual([refusals, writes], [["eviction-blocked: Pod shop/web"], []]);
    const { findings } = await why(deleted(finalized(launched, "scaler.io/termination")), web, budgets);
    assert.ok(findings.some(({ cause }) => cause === causes));
  });

  test("is refused over one budget only if its pods would have no node to move to", () => {
    assert.deepEqual(planWith(node, budget("a", 1)).writes, ["delete Pool general"]);
    assert.deepEqual(planWith(budget("a", 1)).refusals, ["eviction-blocked: Pod shop/web"]);
  });
});

describe("a controller that has left no trace may run outside the cluster, and draws a warning", () => {
  const warningsFor = (object: KubeObject, ...others: Objects) =>
    planOf(named(object), CONSENT, object, ...others).warnings;

  test("for a load balancer, unless the cloud usually runs it", () => {
    const web = (finalizer: string) => finalized(kit.loadBalancerService({ name: "web", ...SHOP }), finalizer);
    assert.match(warningsFor(web("service.k8s.aws/resources")), /No controller for finalizer service.k8s.aws/);
    assert.equal(warningsFor(web("service.kubernetes.io/load-balancer-cleanup")), "");
  });

  test("for a built-in object, once it is terminating", () => {
    const settings = finalized(kit.configMap({ name: "settings", ...SHOP }), "nobody.example.net/hold");
    assert.match(warningsFor(deleted(settings)), /No controller for finalizer nobody.example.net\/hold is visible/);
    assert.equal(warningsFor(settings), "");
  });

  test("for a disk, unless its driver is registered", () => {
    const [data, volume] = disk("data", "disk.io");
    assert.match(warningsFor(data, volume), /No controller for CSI driver disk.io is visible/);
    assert.equal(warningsFor(data, volume, manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" })), "");
  });
});
