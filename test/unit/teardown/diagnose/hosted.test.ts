// A platform may run a controller where no pod shows it. The plan and `why` must agree on which those are.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { warningsOf } from "../../../../provider/teardown/plan/warnings";
import { grant, manifest, rule, WRITE } from "../../../rig/manifests/basics";
import { deleted, operator, why } from "../../../support/diagnosis";
import { planOfDrain, requestOf } from "../../../support/whole-cluster";
import { finalized } from "../../../support/worlds";

const claim = finalized(manifest("karpenter.sh/v1", "NodeClaim", { name: "a" }), "karpenter.sh/termination");
const nodeWith = (labels) => manifest("v1", "Node", { name: "node-2", labels });
const idleAccount = (rules) =>
  grant({ name: "robot", namespace: undefined }, rules, { kind: "ServiceAccount", name: "robot", namespace: "shop" });

/** What the plan says of the claim's controller, and what `why` says once the claim is stuck. */
async function verdictsAmong(...others) {
  const { plan } = planOfDrain({}, [claim, ...others.flat()]);
  const warnings = warningsOf(plan, requestOf({})).filter(({ code }) => code === "controller-absent");
  const { codes, text } = await why(deleted(claim), ...others);
  return {
    plan: [...plan.refusals, ...warnings].map(({ code }) => code),
    why: /usually runs outside the cluster/.test(text) ? ["hosted"] : codes,
  };
}

test("Karpenter is absent on a cluster that no platform runs", async () => {
  assert.deepEqual(await verdictsAmong(), { plan: ["controller-absent"], why: ["controller-unseen"] });
});

test("a workload with every right is not taken for Karpenter, by the plan or by why", async () => {
  const pipeline = operator("pipeline", [rule("*", "*", "*")]);
  assert.deepEqual(await verdictsAmong(pipeline), { plan: ["controller-absent"], why: ["controller-unseen"] });
});

for (const [name, mark] of Object.entries({
  "EKS Auto Mode": nodeWith({ "eks.amazonaws.com/compute-type": "auto" }),
  "EKS Auto Mode with no node": manifest("eks.amazonaws.com/v1", "NodeClass", { name: "default" }),
  AKS: nodeWith({ "kubernetes.azure.com/cluster": "group" }),
}))
  describe(`on ${name}, Karpenter`, () => {
    test("is taken to run outside the cluster", async () => {
      assert.deepEqual(await verdictsAmong(mark), { plan: [], why: ["hosted"] });
    });

    test("is not taken for uninstalled because a pipeline's account covers its API group", async () => {
      const pipeline = idleAccount([rule("karpenter.sh", "*", WRITE)]);
      assert.deepEqual(await verdictsAmong(mark, pipeline), { plan: [], why: ["hosted"] });
    });

    test("is missing if the user's own install has left its account behind", async () => {
      const own = idleAccount([rule("karpenter.sh", ["nodeclaims", "nodeclaims/status"], WRITE)]);
      assert.deepEqual(await verdictsAmong(mark, own), { plan: ["controller-missing"], why: ["controller-missing"] });
    });
  });
