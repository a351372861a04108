// What a teardown remembers of an object that it only waits for must never select another object for deletion.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { leftoversOf } from "../../../../provider/teardown/plan/leftovers";
import { claimVolume, deployment, manifest, pod, rule, service, WRITE } from "../../../rig";
import { webhookFor } from "../../../support/audit-objects";
import { appliedBy, kustomization, KUSTOMIZE } from "../../../support/gitops-objects";
import { CONSENT, plansOf, teardownOf } from "../../../support/planning";
import { terminating } from "../../../support/rounds";
import { custom, disk, guardOf, held, setOf, SHOP } from "../../../support/selecting";
import { controller, finalized, ownedBy, withMetadata, withSpec, worldOf, type Objects } from "../../../support/worlds";

const gizmo = controller("gizmo", [rule(["", "apps"], ["persistentvolumeclaims", "services", "deployments"], WRITE)]);
const [data, volume] = disk("data", "disk.io");
const reader = pod({ name: "reader", ...SHOP, volumes: [claimVolume("data")] });

/** What a run does at each of these states, then at the last one again, and what its rerun does there. */
function stepsOf(target, ...states: Objects[]): string[] {
  const worlds = [...states, states.at(-1)].map((objects) => worldOf(gizmo, volume, reader, ...objects));
  const reads = plansOf(target, CONSENT, ...worlds);
  const leftovers = leftoversOf(reads.at(-1).plan, reads.at(-1).request, new Set());
  const rerun = teardownOf(target, CONSENT, { leftovers });
  return [...reads, rerun(1, worlds.at(-1)), rerun(5, worlds.at(-1))].map(
    ({ writes, refusals, isDone }) => writes.join() || (refusals.length > 0 ? "refuse" : isDone ? "done" : "wait"),
  );
}

const WAITS = ["wait", "wait", "wait", "wait"];

describe("once someone else deletes an object that was refused for lack of proof, nothing is deleted", () => {
  const assertOnlyWaits = (before: Objects, after: Objects) =>
    assert.deepEqual(stepsOf(guardOf(gizmo), before, after), ["refuse", ...WAITS]);
  const owner = held(service({ name: "web", ...SHOP }));

  test("such as the pod that mounts it", () => {
    assertOnlyWaits([held(data)], [terminating(held(data))]);
  });

  test("such as the pod that mounts its claim, before or after it has gone", () => {
    const owned = withMetadata(data, ownedBy(owner));
    assertOnlyWaits([owner, owned], [terminating(owner), owned]);
    assertOnlyWaits([owner, owned], [terminating(owner), terminating(owned)]);
    assertOnlyWaits([owner, owned], [terminating(owned)]);
  });

  test("such as its claim, if that is orphaned before the rerun", () => {
    const world = worldOf(gizmo, volume, terminating(owner), withMetadata(data, ownedBy(owner)));
    const [{ plan, request }] = plansOf(guardOf(gizmo), CONSENT, world);
    const rerun = teardownOf(guardOf(gizmo), CONSENT, { leftovers: leftoversOf(plan, request, new Set()) });
    const { writes, stages } = rerun(1, worldOf(gizmo, volume, data));
    assert.deepEqual([writes, stages], [[], []]);
  });

  test("such as the claim that is stored in its child", () => {
    const slice = manifest("disk.io/v1", "Slice", { name: "vol-data", ...SHOP, ...ownedBy(owner) });
    assertOnlyWaits([owner, slice, data], [terminating(owner), slice, data]);
  });

  test("such as the webhook that it serves", () => {
    const backend = held(deployment({ name: "hook", ...SHOP }));
    const front = withSpec(service({ name: "hook", ...SHOP, ...ownedBy(backend) }), { selector: { app: "hook" } });
    const others = [data, front, webhookFor("policy", front)];
    assertOnlyWaits([backend, others], [terminating(backend), others]);
  });
});

test("the pod of a claim that a GitOps parent has pruned stays, also once that parent has gone", () => {
  const pruned = appliedBy(KUSTOMIZE, data);
  const parent = kustomization([pruned]);
  const steps = stepsOf(setOf(parent), [terminating(parent), terminating(pruned)], [terminating(pruned)]);
  assert.deepEqual(steps, ["wait", ...WAITS]);
});

describe("the pod of a claim that has proof is still selected", () => {
  const FINALIZER = "x.io/y";
  const target = { served: { finalizers: [FINALIZER] } };

  test("once someone else deletes an owner that the teardown could not", () => {
    const apps = ["a", "b"].map((name) => custom("App.other.io", name));
    const database = custom("Database.other.io", "db", ownedBy(...apps));
    const claim = finalized(withMetadata(data, ownedBy(database)), FINALIZER);
    const steps = stepsOf(target, [apps, database, claim], [terminating(claim)]);
    assert.deepEqual(steps.slice(0, 2), ["refuse", "delete Pod shop/reader"]);
  });

  test("when the owners that linked it to the target have gone", () => {
    const app = terminating(finalized(custom("App.other.io", "a"), FINALIZER));
    const database = custom("Database.other.io", "db", ownedBy(app));
    const claim = withMetadata(data, ownedBy(database));
    const [, { stages }] = plansOf(
      target,
      CONSENT,
      worldOf(app, database, claim, volume),
      worldOf(terminating(claim), volume, reader),
    );
    assert.deepEqual(stages, [["Pod shop/reader"]]);
  });
});
