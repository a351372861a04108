// A sign is never enough to delete an object. These tests say when it is refused, awaited or passed by.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import { leftoversOf } from "../../../../provider/teardown/plan/leftovers";
import { manifest, rule, WRITE } from "../../../rig/manifests/basics";
import { ingress, service } from "../../../rig/manifests/networking";
import { claimVolume } from "../../../rig/manifests/storage";
import { pod } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf, teardownOf } from "../../../support/planning";
import { terminating } from "../../../support/rounds";
import { disk, fatesOf, guardOf, held, SHOP } from "../../../support/selecting";
import { controller, finalized, ownedBy, withMetadata, worldOf } from "../../../support/worlds";

describe("an Ingress with no class, under a guard of the default class", () => {
  const EDGE = { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } };
  const annotations = { "ingressclass.kubernetes.io/is-default-class": "true" };
  const spec = { controller: "edge.io/ingress" };
  const edge = manifest("networking.k8s.io/v1", "IngressClass", { name: "edge", annotations }, { spec });
  const web = ingress({ name: "web", ...SHOP });
  const held = finalized(web, "cloud.io/cleanup");

  test("is left with its one sign named, and with a hint to guard it elsewhere", () => {
    const [{ reason }] = planOf(EDGE, CONSENT, edge, web).plan.left;
    assert.match(reason, /^it has no class, and edge is the default class\. That is too little to select it/);
  });

  test("counts as ignored outside the guard's namespaces only if it would have been refused", () => {
    const policy = { ...CONSENT, namespaces: ["blog"], outOfScope: "ignore" as const };
    assert.deepEqual(fatesOf(EDGE, [edge, held]), ["refuse Ingress shop/web"]);
    assert.deepEqual(
      [held, web].map((one) => planOf(EDGE, policy, edge, one).plan.ignored),
      [1, 0],
    );
  });
});

test("an API group that cannot be discovered stops the guard of a class only if it could hold that class's users", () => {
  const target = { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } };
  const isStoppedBy = (group: string) => {
    const failure = { group, listedIn: [], denied: false, cause: { type: "failed" as const }, reason: "no" };
    return planOf(target, CONSENT, new World([], [], [failure])).plan.blockingListFailures.length > 0;
  };
  assert.deepEqual(["networking.k8s.io", "extra.io"].map(isStoppedBy), [true, false]);
});

describe("a refused object that someone else then deletes is only waited for", () => {
  const gizmo = controller("gizmo", [rule("", ["persistentvolumeclaims", "services"], WRITE)]);
  const [data, volume] = disk("data", "disk.io");
  const reader = pod({ name: "reader", ...SHOP, volumes: [claimVolume("data")] });
  const worldWith = (...objects) => worldOf(gizmo, volume, reader, ...objects);
  const outcomesOf = (...worlds) =>
    plansOf(guardOf(gizmo), CONSENT, ...worlds).map(({ refusals, writes, isDone }) => [
      refusals.length > 0,
      writes,
      isDone,
    ]);
  const [refused, waiting] = [true, false].map((isRefused) => [isRefused, [], false]);

  test("and the pod that mounts it stays", () => {
    const going = worldWith(terminating(held(data)));
    assert.deepEqual(outcomesOf(worldWith(held(data)), going, going), [refused, waiting, waiting]);
  });

  test("and so does the pod that mounts its claim, before and after it has gone", () => {
    const owner = held(service({ name: "web", ...SHOP }));
    const owned = withMetadata(data, ownedBy(owner));
    const first = worldWith(owner, owned);
    for (const later of [worldWith(terminating(owner), terminating(owned)), worldWith(terminating(owned))])
      assert.deepEqual(outcomesOf(first, later, later), [refused, waiting, waiting]);
  });

  test("and the run that resumes does not take it for one of its own", () => {
    const world = worldWith(terminating(held(data)));
    const { plan, request } = planOf(guardOf(gizmo), CONSENT, world);
    const leftovers = leftoversOf(plan, request, new Set());
    const { writes, isDone } = teardownOf(guardOf(gizmo), CONSENT, { leftovers })(1, world);
    assert.deepEqual([writes, isDone], [[], false]);
    assert.deepEqual(
      leftovers.map(({ kind }) => kind),
      ["PersistentVolume"],
    );
  });
});
