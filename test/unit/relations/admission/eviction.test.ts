import assert from "node:assert/strict";
import { test } from "node:test";
import { blockedEvictionsOn } from "../../../../provider/relations/admission/eviction";
import { manifest } from "../../../rig/manifests/basics";
import { pod } from "../../../rig/manifests/workloads";
import { worldOf, type Objects } from "../../../support/worlds";

const nodes = ["going", "staying"].map((name) => manifest("v1", "Node", { name, labels: { pool: name } }));
const ready = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const podOn = (nodeName, { podSpec = {}, status = ready, ...metadata } = {}) => ({
  ...pod({ name: nodeName, namespace: "shop", labels: { app: "web" }, podSpec: { nodeName, ...podSpec }, ...metadata }),
  status,
});
const budget = (name, status, selector: object = { matchLabels: { app: "web" } }) =>
  manifest("policy/v1", "PodDisruptionBudget", { name, namespace: "shop" }, { spec: { selector }, status });
const LOOSE = { disruptionsAllowed: 1, currentHealthy: 1, desiredHealthy: 0 };

function blocked(...objects: Objects): string[] {
  const world = worldOf(nodes, ...objects);
  return blockedEvictionsOn(world, [world.find("Node", "going")]).map(
    ({ budgets, annotation, grade }) => `${grade} ${annotation ?? budgets.map(({ name }) => name).join()}`,
  );
}

test("a pod under two budgets cannot be evicted, whatever they allow, unless it has not started", () => {
  const budgets = [budget("a", LOOSE), budget("b", LOOSE, {})];
  assert.deepEqual(blocked(podOn("going"), budgets), ["proof a,b"]);
  assert.deepEqual(blocked(podOn("going"), budgets[0], budget("b", LOOSE, { matchLabels: { app: "db" } })), []);
  assert.deepEqual(blocked(podOn("going", { status: { phase: "Pending" } }), budgets), []);
  assert.deepEqual(blocked(podOn("staying"), budgets), []);
});

test("a budget that allows no disruption blocks a ready pod, and not a spare one that is unready", () => {
  const tight = budget("a", { disruptionsAllowed: 0, currentHealthy: 1, desiredHealthy: 1 });
  assert.deepEqual(blocked(podOn("going"), tight), ["proof a"]);
  assert.deepEqual(blocked(podOn("going", { status: { phase: "Running" } }), podOn("staying"), tight), []);
});

test("a budget that the other nodes do not meet is a sign, and proof if none of them can take the pod", () => {
  const one = budget("a", { disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1 });
  assert.deepEqual(blocked(podOn("going"), one), ["sign a"]);
  assert.deepEqual(blocked(podOn("going", { podSpec: { nodeSelector: { pool: "going" } } }), one), ["proof a"]);
  assert.deepEqual(blocked(podOn("going"), podOn("staying"), one), []);
});

test("an annotation of any autoscaler blocks an eviction", () => {
  const annotated = (value) => podOn("going", { annotations: { "scaler.acme.io/do-not-evict": value } });
  assert.deepEqual(blocked(annotated("true")), ["proof scaler.acme.io/do-not-evict"]);
  assert.deepEqual(blocked(annotated("false")), []);
});
