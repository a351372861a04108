import assert from "node:assert/strict";
import { test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { Pausing } from "../../../../provider/teardown/execute/gates/pausing";
import { loadBalancerService, manifest } from "../../../rig";
import { boundClaim, kustomizationOf } from "../../../support/audit-objects";
import { application } from "../../../support/cluster-scene";
import { requestOf, withMetadata, type Options } from "../../../support/whole-cluster";
import { teardownOf } from "../../../support/planning";
import { ownedBy, worldOf, type Objects } from "../../../support/worlds";

const balancer = loadBalancerService({ name: "web", namespace: "shop" });
const flux = kustomizationOf(balancer);
const suspended = { ...withMetadata(flux, { resourceVersion: "2" }), spec: { ...flux.spec, suspend: true } };

/** Each read gives the gate's writes and the teardown's deletes, or else the result. */
function teardown(options: Options = {}, error?: ClusterError) {
  let sent: string[] = [];
  let now = 0;
  const write =
    (verb) =>
    async (_, { name }, detail) => {
      if (error) throw error;
      sent.push(`${verb} ${typeof detail === "string" ? detail : name}`);
    };
  const patch = (kind, object, change) =>
    write("pause")(kind, object, kind.kind === "ApplicationSet" ? JSON.stringify(change.spec) : undefined);
  const writer = { patch, delete: write("delete"), removeFinalizer: write("remove") };
  const gate = new Pausing(writer as never, { now: () => now } as never);
  const { target, policy } = requestOf(options);
  const read = teardownOf(target, policy, { gates: [gate] });
  return async (seconds: number, ...objects: Objects) => {
    [sent, now] = [[], seconds * 1000];
    const { round, result, writes } = read(seconds, worldOf(...objects));
    if (result === undefined) await gate.check(round, now).write?.();
    return result ?? [...sent, ...writes];
  };
}

test("nothing is deleted until the pause is seen, and a running reconciliation has had time to end", async () => {
  const read = teardown();
  const applying = { ...suspended, status: { conditions: [{ type: "Reconciling", status: "True" }] } };
  assert.deepEqual(await read(1, flux, balancer), ["pause apps"]);
  assert.deepEqual(await read(2, suspended, balancer), []);
  assert.deepEqual(await read(5, applying, balancer), []);
  assert.deepEqual(await read(6, suspended, balancer), ["delete Service shop/web"]);
});

test("nothing is paused if anything is refused, if there is nothing to delete, or for another cluster", async () => {
  assert.equal(await teardown()(1, flux, balancer, boundClaim("data")), "refused");
  assert.equal(await teardown()(1, flux), "done");
  assert.deepEqual(await teardown()(1, application("far", "https://far.example.com"), balancer), [
    "delete Service shop/web",
  ]);
});

test("nothing is deleted if a parent may not be paused", async () => {
  const read = teardown({}, new ClusterError("forbidden", "no"));
  for (const seconds of [1, 2, 3]) assert.deepEqual(await read(seconds, flux, balancer), []);
  assert.equal(await read(4, flux, balancer), "blocked");
});

test("a paused parent of the stack loses only its own tool's finalizer, which would hold Pulumi", async () => {
  const finalizers = ["other.example.com/audit", "resources-finalizer.argocd.argoproj.io"];
  const paused = withMetadata(application("app"), {
    finalizers,
    annotations: { "argocd.argoproj.io/skip-reconcile": "true" },
  });
  const read = teardown({ stack: { deleted: [paused] } });
  assert.deepEqual(await read(1, paused), [`remove ${finalizers[1]}`]);
  assert.equal(await read(2, withMetadata(paused, { finalizers: [finalizers[0]] })), "done");
  assert.equal(await teardown({ stack: {} })(1, paused), "done");
});

test("an ApplicationSet is first told to leave the pause alone, and the finalizers of what goes with the stack", async () => {
  const spec = { preservedFields: { annotations: ["mine"] } };
  const set = manifest("argoproj.io/v1alpha1", "ApplicationSet", { name: "all", namespace: "shop" }, { spec });
  const made = [application("near"), application("far", "https://far.example.com")].map((one) =>
    withMetadata(one, ownedBy(set)),
  );
  const annotations = ["mine", "argocd.argoproj.io/skip-reconcile", "pulumi-kubernetes-teardown/paused"];
  const tolerant = { preservedFields: { annotations } };
  const read = teardown();
  assert.deepEqual(await read(1, set, made, balancer), [`pause ${JSON.stringify(tolerant)}`]);
  assert.deepEqual(await read(2, set, made, balancer), ["pause near"]);
  assert.deepEqual(await teardown()(1, { ...set, spec: tolerant }, made, balancer), ["pause near"]);

  const ignoreApplicationDifferences = [{ name: "near", jsonPointers: ["/metadata/finalizers"] }];
  const inStack = await teardown({ stack: { deleted: [set] } })(1, set, made);
  assert.deepEqual(inStack, [`pause ${JSON.stringify({ ...tolerant, ignoreApplicationDifferences })}`]);
});
