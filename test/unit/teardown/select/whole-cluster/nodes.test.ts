import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../../provider/objects/world";
import {
  claimVolume,
  statefulSet,
  configMap,
  crd,
  daemonSet,
  deployment,
  loadBalancerService,
  manifest,
  namespace,
  pod,
  service,
} from "../../../../rig";
import { boundClaim, kustomizationOf, reborn, webhookFor } from "../../../../support/audit-objects";
import {
  autoscaled,
  database,
  EVERYTHING,
  ids,
  operatorOn,
  planOfDrain,
  requestOf,
} from "../../../../support/whole-cluster";
import { plansOf, teardownOf } from "../../../../support/planning";
import { terminating } from "../../../../support/rounds";
import {
  controller,
  finalized,
  idOf,
  ownedBy,
  runningPodOf,
  widget,
  worldOf,
  withMetadata,
} from "../../../../support/worlds";

const here = { namespace: "shop" };
const { pool, machine, node, custom, held, install, all: cluster } = autoscaled();
const balancer = loadBalancerService({ name: "web", ...here });
const hook = service({ name: "hook", namespace: "system", spec: { selector: { app: "acme" } } });
const webhook = webhookFor("acme", hook);

describe("launched nodes", () => {
  test("go from their pool, after what may need them, and their settings after them", () => {
    const [spare, template] = [custom("Pool", "spare"), held(custom("Template", "small"))];
    const { stages, reasons } = planOfDrain(EVERYTHING, cluster, spare, template, balancer);
    assert.deepEqual(stages, [ids(balancer), ids(pool, spare), ids(template)]);
    assert.deepEqual(
      [reasons[idOf(spare)], reasons[idOf(node)]],
      ["would launch more nodes", "holds a machine that would outlive the cluster"],
    );
  });

  test("follow the dependents policy", () => {
    assert.deepEqual(planOfDrain({}, cluster).members, ids(pool, machine, node));
    assert.deepEqual(planOfDrain({ dependents: "keep" }, cluster).members, []);
    assert.deepEqual(planOfDrain({ dependents: "wait" }, cluster).remedy, { dependents: "delete" });
  });

  test("need that consent even if an external object owns their pool", () => {
    const fleet = finalized(manifest("fleets.io/v1", "Fleet", { name: "fleet" }), "fleets.io/cleanup");
    const objects = [install, fleet, withMetadata(pool, ownedBy(fleet)), machine, node];
    assert.ok(
      planOfDrain({ external: "delete", dependents: "keep" }, ...objects).refusals.includes(`kept: ${idOf(node)}`),
    );
  });

  test("are not nodes that only have a finalizer, or only an owner", () => {
    const marked = held(manifest("v1", "Node", { name: "marked" }));
    const owned = manifest("v1", "Node", { name: "owned", ...ownedBy(pool) });
    assert.deepEqual(planOfDrain(EVERYTHING, install, marked, pool, owned).members, []);
  });

  test("of Karpenter are known before the first one exists, and its node class needs no consent", () => {
    const empty = manifest("karpenter.sh/v1", "NodePool", { name: "default" });
    const [used, unused] = ["used", "unused"].map((name) => manifest("karpenter.k8s.aws/v1", "EC2NodeClass", { name }));
    assert.deepEqual(planOfDrain({}, empty, finalized(used, "karpenter.k8s.aws/termination"), unused).stages, [
      ids(empty),
      ids(used),
    ]);
  });

  test("take along the class that their pool names, with no consent", () => {
    const named = { ...pool, spec: { nodeClassRef: { kind: "CloudNodeClass", name: "small" } } };
    const nodeClass = finalized(custom("CloudNodeClass", "small"), "scale.io/class", "hosted");
    const { target, policy } = requestOf({});
    // Only the pool shows what the class is, and the pool goes first.
    const reads = [[named, machine, node, nodeClass], [nodeClass], [nodeClass]].map((objects) => worldOf(objects));
    const [first, , last] = plansOf(target, policy, ...reads);
    assert.deepEqual(first.stages, [ids(pool), ids(nodeClass)]);
    assert.deepEqual([last.refusals, last.writes], [[], [`delete ${idOf(nodeClass)}`]]);
  });

  test("stay if their autoscaler has no other node", () => {
    assert.deepEqual(planOfDrain({}, autoscaled("launched").all).refusals, ["dead-end: Deployment system/scaler"]);
    const withSpare = [...autoscaled("launched").all, manifest("v1", "Node", { name: "spare" })];
    assert.deepEqual(planOfDrain({}, withSpare).refusals, []);
    assert.deepEqual(planOfDrain({}, pool, machine, node).refusals, []);
  });

  test("stay if a pod that the stack retains runs on one", () => {
    const on = (nodeName) => pod({ name: nodeName, ...here, podSpec: { nodeName } });
    const retained = [on("launched"), on("fixed")];
    assert.deepEqual(planOfDrain({ stack: { retained } }, cluster, retained).refusals, ["kept: Pod shop/launched"]);
  });

  test("stay if Pulumi needs their controller to delete a GitOps parent of another cluster", () => {
    const local = kustomizationOf();
    const remote = { ...local, spec: { kubeConfig: {} } };
    const [flux] = controller("kustomize-controller", []);
    const refusalsOf = (parent, nodeName, deleted = [parent]) =>
      planOfDrain({ stack: { deleted } }, cluster, parent, flux, runningPodOf(flux, nodeName)).refusals;
    assert.deepEqual(refusalsOf(remote, "launched"), [`other-cluster: ${idOf(remote)}`]);
    const bare = withMetadata(remote, { finalizers: [] });
    const allowed = [
      refusalsOf(remote, "fixed"),
      refusalsOf(local, "launched"),
      refusalsOf(remote, "launched", []),
      refusalsOf(bare, "launched"),
    ];
    assert.deepEqual(allowed.flat(), []);
  });
});

describe("before the nodes go", () => {
  // Nobody drains a control plane, so only the launched node counts here.
  const fixed = manifest("v1", "Node", { name: "fixed", labels: { "node-role.kubernetes.io/control-plane": "" } });
  const cleared = (options, ...objects) =>
    planOfDrain(options, cluster, fixed, ...objects)
      .stages.flat()
      .filter((id) => id !== idOf(pool));

  test("a fail-closed webhook or an APIService goes if its backend runs only on them, after the backend's users", () => {
    const api = manifest(
      "apiregistration.k8s.io/v1",
      "APIService",
      { name: "v1.metrics.io" },
      { spec: { service: hook.metadata } },
    );
    const { stages } = planOfDrain(EVERYTHING, cluster, operatorOn("launched"), hook, webhook, api, database());
    assert.deepEqual(stages, [ids(database()), ids(api, webhook), ids(pool)]);
    assert.deepEqual(cleared({}, operatorOn("fixed"), hook, webhook, api), []);
    const open = { ...webhook, webhooks: [{ ...webhook.webhooks[0], failurePolicy: "Ignore" }] };
    assert.deepEqual(cleared({}, operatorOn("launched"), hook, open), []);
    assert.deepEqual(cleared({}, hook, webhook), []);
  });

  test("a webhook goes if its Service is a load balancer", () => {
    const exposed = { ...hook, spec: { ...hook.spec, type: "LoadBalancer" } };
    assert.deepEqual(cleared({}, operatorOn("fixed"), exposed, webhook), [idOf(webhook), idOf(exposed)]);
  });

  test("a webhook goes if its backend goes for the sake of a claim", () => {
    const backend = statefulSet({ name: "acme", namespace: "system", volumes: [claimVolume("data")] });
    const objects = [backend, runningPodOf(backend, "fixed"), boundClaim("data", "system"), hook, webhook];
    assert.deepEqual(cleared(EVERYTHING, ...objects).slice(0, 2), [idOf(webhook), idOf(backend)]);
  });

  test("a webhook that its controller puts back is left until the nodes have stopped that controller", () => {
    const { target, policy } = requestOf({});
    const read = teardownOf(target, policy);
    const [workload, ...rest] = operatorOn("launched");
    assert.deepEqual(read(1, worldOf(cluster, workload, rest, hook, webhook)).writes, [`delete ${idOf(webhook)}`]);
    const back = worldOf(cluster, workload, rest, hook, reborn(webhook));
    assert.deepEqual([...read(2, back).writes, ...read(3, back).writes], [`delete ${idOf(pool)}`]);
    const after = worldOf(install, workload, hook, reborn(webhook));
    assert.deepEqual([...read(4, after).writes, ...read(5, after).writes].slice(0, 1), [`delete ${idOf(webhook)}`]);
  });

  const web = deployment({ name: "web", ...here });
  const podOn = (nodeName, metadata = {}) =>
    withMetadata(runningPodOf(web, nodeName), { name: nodeName, labels: { app: "web" }, ...metadata });
  const budget = (desiredHealthy, metadata = {}, app = "web") =>
    manifest(
      "policy/v1",
      "PodDisruptionBudget",
      { name: "web", ...here, ...metadata },
      { spec: { selector: { matchLabels: { app } } }, status: { desiredHealthy } },
    );

  test("a disruption budget goes if the other nodes do not satisfy it", () => {
    const pods = [web, podOn("launched"), podOn("fixed")];
    assert.deepEqual(cleared({}, pods, budget(2)), ids(budget(2)));
    assert.deepEqual(cleared({}, pods, budget(undefined)), ids(budget(2)));
    assert.deepEqual(cleared({}, pods, budget(1)), []);
    assert.deepEqual(
      cleared({}, web, podOn("launched"), pod({ name: "pending", ...here, labels: { app: "web" } }), budget(1)),
      ids(budget(1)),
    );
    assert.deepEqual(cleared({}, pods, { ...budget(2), spec: {} }), []);
    assert.deepEqual(cleared({}, pods, budget(2, {}, "other")), []);
    assert.deepEqual(cleared({}, web, podOn("fixed"), budget(2)), []);
    assert.deepEqual(cleared({}, web, { ...podOn("launched"), status: { phase: "Failed" } }, budget(1)), []);
    assert.deepEqual(cleared({}, web, terminating(podOn("launched")), budget(1)), []);
  });

  test("a budget that must stay, and that no other node can satisfy, is a refusal", () => {
    const pinned = podOn("launched");
    pinned.spec = { ...pinned.spec, nodeSelector: { pool: "launched" } };
    const refusalsWith = (retained) => planOfDrain({ stack: { retained } }, cluster, web, pinned, budget(1)).refusals;
    assert.deepEqual([refusalsWith([budget(1)]), refusalsWith([])], [[`eviction-blocked: ${idOf(pinned)}`], []]);
  });

  test("a budget's owner goes with it, unless the cluster needs that owner", () => {
    const site = widget("site");
    const objects = [web, podOn("launched"), site, budget(1, ownedBy(site))];
    assert.deepEqual(cleared({}, objects), ids(site));
    assert.deepEqual(cleared({}, objects, daemonSet({ name: "agent", ...here, ...ownedBy(site) })), ids(budget(1)));
  });

  test("a workload goes if its pod there may not be evicted", () => {
    const annotations = { "karpenter.sh/do-not-disrupt": "true" };
    assert.deepEqual(
      cleared(
        {},
        { ...web, kind: "StatefulSet" },
        podOn("launched", { annotations, ...ownedBy({ ...web, kind: "StatefulSet" }) }),
      ),
      ["StatefulSet shop/web"],
    );
    const agent = daemonSet({ name: "agent", ...here });
    const harmless = [
      podOn("fixed", { annotations }),
      podOn("launched", { annotations, ...ownedBy(agent) }),
      podOn("launched", { name: "mirror", annotations, ...ownedBy(manifest("v1", "Node", { name: "fixed" })) }),
      terminating(podOn("launched", { name: "old", annotations })),
    ];
    assert.deepEqual(planOfDrain({}, cluster, web, agent, harmless).members, ids(pool, machine, node));
  });

  const gadgets = crd({
    group: "acme.io",
    kind: "Widget",
    annotations: { "pulumi-kubernetes-teardown/in-cluster-finalizers": "acme.io/cleanup" },
  });
  const operator = (nodeName, definition = gadgets) => [...operatorOn(nodeName).slice(0, -1), definition];

  test("the stack's object goes if it holds the finalizer of a controller on them", () => {
    const stack = { deleted: [database()] };
    assert.deepEqual(cleared({ stack }, operator("launched"), database(), database("by-hand")), ids(database()));
    assert.deepEqual(cleared({ stack }, operator("fixed"), database()), []);
    assert.deepEqual(cleared({ stack }, operator("launched"), widget("database")), []);
  });

  test("another object with such a finalizer goes if it would hold the stack's namespace", () => {
    const stack = { deleted: [namespace("shop")] };
    assert.deepEqual(cleared({ stack }, operator("fixed"), namespace("shop"), database()), ids(database()));
    const note = finalized(configMap({ name: "note", ...here }), "acme.io/cleanup");
    const others = [note, widget("plain"), kustomizationOf(), terminating(database("going"))];
    assert.deepEqual(
      planOfDrain({ stack }, cluster, operator("fixed"), namespace("shop"), others).members,
      ids(pool, machine, node),
    );
    const retained = { ...stack, retained: [database()] };
    assert.deepEqual(cleared({ stack: retained }, operator("fixed"), namespace("shop"), database()), []);
  });

  test("the stack's object goes if its conversion webhook runs on them", () => {
    const conversion = { webhook: { clientConfig: { service: hook.metadata } } };
    const converted = { ...gadgets, spec: { ...gadgets.spec, conversion } };
    const stack = { deleted: [widget("plain")] };
    assert.deepEqual(cleared({ stack }, operator("launched", converted), hook, widget("plain")), ids(widget("plain")));
    assert.deepEqual(cleared({ stack }, operator("fixed", converted), hook, widget("plain")), []);
  });
});

test("a conversion webhook that is down stops the teardown, unless the nodes are on their way", () => {
  const unreadOf = (...objects) => {
    const world = worldOf(...objects, crd({ group: "acme.io", kind: "Widget" }));
    const failure = {
      group: "acme.io",
      kind: "Widget",
      listedIn: [],
      denied: false,
      cause: { type: "conversion-webhook" },
      reason: "no",
    };
    return planOfDrain({}, new World(world.objects, world.kinds, [failure as never])).unread;
  };
  assert.deepEqual([unreadOf(install), unreadOf(cluster)], [["Widget"], ["Widget"]]);
  assert.deepEqual(unreadOf(install, pool, machine, terminating(node)), ["Widget"]);
  assert.deepEqual(unreadOf(install, terminating(pool), machine, node), []);
});
