// Any kind may hold something outside the cluster. These tests say which unread kinds a whole cluster can go without.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { ListFailure } from "../../../../../provider/objects/object";
import { World } from "../../../../../provider/objects/world";
import { loadBalancerService } from "../../../../rig/manifests/networking";
import { CONSENT, planOf, teardownOf } from "../../../../support/planning";
import { SHOP } from "../../../../support/selecting";
import { autoscaled } from "../../../../support/whole-cluster";
import { terminating } from "../../../../support/rounds";
import { widget, worldOf, type Objects } from "../../../../support/worlds";

const CLUSTER = { wholeCluster: {} };
const { pool, machine, node, install } = autoscaled();
const balancer = loadBalancerService({ name: "web", ...SHOP });
const goingNodes = [pool, machine, node].map((object) => terminating(object));

/** A cluster with these objects, whose Reports cannot be listed. */
function unread(type: ListFailure["cause"]["type"], ...objects: Objects): World {
  const { objects: seen, kinds } = worldOf(install, ...objects);
  const cause = { type, name: "v1.extra.io" } as ListFailure["cause"];
  const failure = { group: "extra.io", kind: "Report", listedIn: [], denied: false, cause, reason: "no" };
  return new World(seen, kinds, [failure]);
}

const isStopped = (world: World) => planOf(CLUSTER, CONSENT, world).plan.blockingListFailures.length > 0;

test("a list that fails stops a whole cluster, and an API that nothing serves is left to a refusal of its own", () => {
  const types = ["api-service", "not-served", "failed"] as const;
  assert.deepEqual(
    types.map((type) => isStopped(unread(type))),
    [false, false, true],
  );
});

describe("a conversion webhook that is down", () => {
  test("stops a whole cluster until its nodes are going", () => {
    assert.equal(isStopped(unread("conversion-webhook", pool, machine, node)), true);
    assert.equal(isStopped(unread("conversion-webhook", goingNodes)), false);
  });

  test("is not excused by other objects that are going", () => {
    assert.equal(isStopped(unread("conversion-webhook", terminating(balancer, "a.io/slow"))), true);
  });

  test("is the only failure that going nodes excuse", () => {
    assert.equal(isStopped(unread("failed", goingNodes)), true);
  });

  test("is still excused once the nodes have gone, and not once something else has", () => {
    const isStoppedAfter = (...gone: Objects) => {
      const read = teardownOf(CLUSTER, { dependents: "delete" });
      read(0, worldOf(install, ...gone));
      read(5, worldOf(install));
      return read(30, unread("conversion-webhook")).round.plan.blockingListFailures.length > 0;
    };
    assert.deepEqual([isStoppedAfter(pool, machine, node), isStoppedAfter(balancer)], [false, true]);
  });

  test("stops a guard that needs that kind, whatever happens to the nodes", () => {
    const world = unread("conversion-webhook", goingNodes, widget("a"));
    assert.equal(planOf({ served: { groups: ["extra.io"] } }, CONSENT, world).plan.blockingListFailures.length, 1);
  });
});
