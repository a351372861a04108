import assert from "node:assert/strict";
import { test } from "node:test";
import { guardAdvice } from "../../../../provider/cli/guard-line";
import { nameOf } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { planCluster } from "../../../../provider/stack/destroy-preview/cluster-plan";
import { Walk } from "../../../../provider/stack/destroy-preview/walk";
import { drainOf } from "../../../../provider/stack/find-clusters";
import { configMap, crd } from "../../../rig/manifests/basics";
import { loadBalancerService } from "../../../rig/manifests/networking";
import { component, identityOf, resource, stackOf } from "../../../support/stacks";
import { controller, finalized, idOf, widget, worldOf } from "../../../support/worlds";

const RULES = [
  { apiGroups: ["acme.io"], resources: ["widgets", "widgets/status", "widgets/finalizers"], verbs: ["*"] },
];
const operator = controller("acme-operator", RULES);
const instance = finalized(widget("production"), "acme.io/cleanup", "acme-operator");
const live = [crd({ group: "acme.io", kind: "Widget" }), ...operator, instance];
const main = resource("aws:eks/cluster:Cluster", "main");

const after = (...others) => ({ dependencies: others.map(({ urn }) => urn) });

function managed(object, ...dependencies) {
  const { apiVersion, kind, metadata } = object;
  const type = `kubernetes:${apiVersion.includes("/") ? apiVersion : `core/${apiVersion}`}:${kind}`;
  const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
  return resource(type, id, { outputs: { metadata: { uid: idOf(object) } }, ...after(...dependencies) });
}

const guardAfter = (...others) =>
  component("ClusterGuard", "g", { args: { dependents: "delete", external: "delete" } }, after(...others));

/** The plan for cluster `main`, which the destroy of these resources deletes. */
function destroy(resources, objects = live, env = {}) {
  const stack = stackOf(main, ...resources);
  const [guard] = stack.components;
  const made = { resource: stack.get(main.urn), fate: { is: "goes" }, isProved: true } as const;
  const cluster = { connection: {}, identity: identityOf("main"), routes: [], guard, made };
  const request = drainOf(stack, cluster, env);
  const scan = { world: worldOf(objects), objects: stack.objects.filter(({ fate }) => fate === "deleted") };
  const teardowns = guard ? [{ resource: guard, state: guard.outputs as never, request, scan }] : [];
  const walk = new Walk(stack, [scan], teardowns);
  const plan = planCluster(stack, cluster, request, scan, walk);
  return { ...plan, stranded: plan.stranded.map(({ object }) => nameOf(object)) };
}

test("an object leaks unless Pulumi deletes it, and is stranded unless that comes before its controller", () => {
  const deployment = managed(operator[0], main);
  const outcome = (...resources) => {
    const { undrained, stranded } = destroy(resources);
    return [undrained.leaks.outside.length, stranded.length];
  };
  assert.deepEqual(outcome(deployment), [1, 0]);
  assert.deepEqual(outcome(deployment, managed(instance, deployment)), [0, 0]);
  assert.deepEqual(outcome(deployment, managed(instance, main)), [0, 1]);
  assert.deepEqual(outcome(deployment, managed(instance)), [0, 1]);
});

test("an object is no leak if the user keeps it or its platform deletes it, and consent to delete it changes nothing", () => {
  const leaked = (objects, env?) => {
    const { outside, balancers } = destroy([], objects, env).undrained.leaks;
    return [...outside, ...balancers].map(({ object }) => object.name);
  };
  assert.deepEqual(leaked(live, { K8S_TEARDOWN_EXTERNAL: "delete" }), ["production"]);
  assert.deepEqual(leaked(live, { K8S_TEARDOWN_EXTERNAL: "acme.io=keep" }), []);
  const web = finalized(
    loadBalancerService({ name: "web", namespace: "shop" }),
    "service.kubernetes.io/load-balancer-cleanup",
    "cloud",
  );
  const nodeWith = (labels) => ({ apiVersion: "v1", kind: "Node", metadata: { name: "node", labels } });
  assert.deepEqual(leaked([web, nodeWith({ "eks.amazonaws.com/nodegroup": "main" })]), ["web"]);
  assert.deepEqual(leaked([web, nodeWith({ "kubernetes.azure.com/cluster": "MC_shop_main" })]), []);
});

test("a guard that is declared above the add-ons cannot finish", () => {
  const early = guardAfter(main);
  assert.deepEqual(destroy([early, managed(operator[0], early)]).stranded, ["Widget shop/production"]);
  const deployment = managed(operator[0], main);
  assert.deepEqual(destroy([deployment, guardAfter(deployment)]).stranded, []);
});

test("a guard cannot finish if another stack has already removed a controller", () => {
  assert.deepEqual(destroy([guardAfter(main)]).problems, []);
  assert.match(destroy([guardAfter(main)], [live[0], instance]).problems.join(), /No controller for finalizer acme/);
});

test("a node group that the guard does not depend on is a fault if Pulumi deletes it first, and else a warning", () => {
  const nodes = resource("aws:eks/nodeGroup:NodeGroup", "general", after(main));
  const provider = resource("pulumi:providers:kubernetes", "k8s", after(main));
  const faults = (resources, objects?) => {
    const { problems, warnings } = destroy(resources, objects);
    return [problems.length, warnings.length];
  };
  assert.deepEqual(faults([nodes, guardAfter(main)]), [1, 0]);
  assert.deepEqual(faults([nodes, provider, guardAfter(provider)]), [0, 1]);
  assert.deepEqual(faults([nodes, guardAfter(nodes)]), [0, 0]);
  assert.deepEqual(faults([nodes, guardAfter(main)], []), [0, 0]);
});

test("the passes over the cluster grow with the logarithm of a stack's depth", (t) => {
  const passes = (length) => {
    const maps = Array.from({ length }, (_, n) => configMap({ name: `link-${n}`, namespace: "shop" }));
    const chain = [];
    for (const object of maps.toSpliced(length / 2, 0, operator[0])) chain.push(managed(object, chain.at(-1) ?? main));
    const { mock } = t.mock.method(World.prototype, "without");
    assert.deepEqual(destroy([...chain, managed(instance)], [...live, ...maps]).stranded, ["Widget shop/production"]);
    const count = mock.callCount();
    mock.restore();
    return count;
  };
  const [short, long] = [50, 800].map(passes);
  assert.ok(short > 0 && long <= short + 5, `${short}, then ${long}`);
});

test("the line that adds a guard is in the project's language, and a cluster's name stays text", () => {
  const cluster = { made: { resource: resource(main.type, 'a"b') }, routes: [] } as never;
  const starts = ["nodejs", "python", "go", "dotnet", "bun"].map(
    (runtime) => guardAdvice(cluster, runtime).code.split('"a\\"b"')[0],
  );
  assert.deepEqual(starts, [
    "new teardown.ClusterGuard(",
    "teardown.ClusterGuard(",
    "teardown.NewClusterGuard(ctx, ",
    "new ClusterGuard(",
    "new teardown.ClusterGuard(",
  ]);
});
