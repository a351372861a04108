// An object that goes by itself is only waited for, so a wrong "yes" here is a wait that never ends.
import assert from "node:assert/strict";
import { test } from "node:test";
import { cascadeOf, isDeletionPending, tokensOf } from "../../../provider/relations/cascade";
import type { KubeObject } from "../../rig/api";
import { configMap, manifest, secret, serviceAccount } from "../../rig/manifests/basics";
import { gateway, loadBalancerService } from "../../rig/manifests/networking";
import { SHOP } from "../../support/selecting";
import { terminating } from "../../support/rounds";
import { ask, finalized, idOf, ownedBy, widget, worldOf, type Objects } from "../../support/worlds";

const isPending = (object: KubeObject, ...others: Objects) => ask(isDeletionPending, object, ...others);

const owner = configMap({ name: "owner", ...SHOP });
const child = configMap({ name: "child", ...SHOP, ...ownedBy(owner) });

test("a child goes by itself if its owner is gone or terminating", () => {
  assert.deepEqual([isPending(child), isPending(child, terminating(owner, "a.io/slow"))], [true, true]);
  assert.equal(isPending(child, owner), false);
});

test("a child stays if its terminating owner orphans it", () => {
  assert.equal(isPending(child, terminating(owner, "orphan")), false);
});

test("a child stays if the garbage collector cannot look up its owner", () => {
  assert.equal(isPending(configMap({ name: "child", ...SHOP, ...ownedBy(widget("unserved")) })), false);
  const clusterScoped = manifest("v1", "PersistentVolume", { name: "disk", ...ownedBy(owner) });
  assert.equal(isPending(clusterScoped, terminating(owner, "a.io/slow")), false);
});

test("what was generated for a Gateway goes once that Gateway is terminating", () => {
  const edge = gateway({ name: "edge", ...SHOP });
  const proxy = loadBalancerService({
    name: "proxy",
    ...SHOP,
    labels: { "gateway.networking.k8s.io/gateway-name": "edge" },
  });
  assert.deepEqual([isPending(proxy, edge), isPending(proxy, terminating(edge, "a.io/slow"))], [false, true]);
});

test("a token goes with its ServiceAccount, and not with another object of that name", () => {
  const account = serviceAccount({ name: "owner", ...SHOP });
  const token = secret({ name: "token", ...SHOP, annotations: { "kubernetes.io/service-account.name": "owner" } });
  const world = worldOf(account, owner, token);
  const counts = [account, owner].map((object) => tokensOf(world, world.byUid(idOf(object))).length);
  assert.deepEqual(counts, [1, 0]);
});

test("an owner takes its child along, unless it has the orphan finalizer", () => {
  const ways = [owner, finalized(owner, "orphan")].map((one) => ask(cascadeOf, one, child).map(({ by }) => by));
  assert.deepEqual(ways, [["owner"], []]);
});
