import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ingress, service } from "../../../../rig";
import { withAdmission } from "../../../../support/memory-admission";
import { MemoryCluster } from "../../../../support/memory-cluster";
import { SHOP } from "../../../../support/selecting";
import { autoscaled, ids, planOfDrain, requestOf } from "../../../../support/whole-cluster";
import { finalized, idOf, ownedBy } from "../../../../support/worlds";
import { held } from "./roles-support";

describe("what a controller made for a load balancer is awaited", () => {
  const front = finalized(ingress({ name: "front", ...SHOP }), "edge.io/balancer");
  const planWith = (metadata) => planOfDrain({}, front, held("Backend.edge.io", "made", metadata));
  const links = {
    "a label in camel case": { labels: { "edge.io/ingressName": "front" } },
    "an annotation": { annotations: { "edge.io/ingress": "shop/front" } },
    "a label with the namespace in front": { labels: { "edge.io/owning-ingress": "shop.front" } },
    "a label of another namespace that says this one": {
      namespace: "edge",
      labels: { "edge.io/ingress": "front", "edge.io/home": "shop" },
    },
    "a UID": { labels: { "edge.io/owner": idOf(front) } },
  };
  for (const [link, metadata] of Object.entries(links))
    test(`if the link is ${link}`, () => {
      const { stages, members, refusals } = planWith(metadata);
      assert.deepEqual([stages, members.length, refusals], [[ids(front)], 2, []]);
    });

  test("but a name that is not said to be a balancer's is no link", () => {
    for (const key of ["edge.io/team", "edge.io/ingress-class"])
      assert.deepEqual(planWith({ labels: { [key]: "front" } }).refusals, ["external: Backend shop/made"]);
  });

  test("and neither is a label that a user or another project has set", () => {
    for (const key of ["ingress", "tags.monitor.io/ingress"])
      assert.deepEqual(planWith({ labels: { [key]: "front" } }).refusals, ["external: Backend shop/made"]);
  });

  test("if its backend owns it, unless its kind is not from that controller's project", () => {
    const backend = service({ name: "web", ...SHOP });
    const routing = { ...front, spec: { defaultBackend: { service: { name: "web" } } } };
    const refusalsFor = (kind: string) =>
      planOfDrain({}, routing, backend, finalized(held(kind, "web", ownedBy(backend)), "edge.io/cleanup")).refusals;
    assert.deepEqual(refusalsFor("Endpoints.edge.io"), []);
    assert.deepEqual(refusalsFor("Export.multicluster.x-k8s.io"), ["external: Export shop/web"]);
  });
});

describe("what a controller made for a node", () => {
  const { all, pool, machine, node } = autoscaled();
  const madeFor = (name: string, namespace?: string) =>
    held("Addresses.net.io", "made", { namespace, labels: { "net.io/node": name } });

  test("is awaited after a launched node, and is not deleted", async () => {
    const made = madeFor("launched");
    const cluster = withAdmission(new MemoryCluster(all, made));
    cluster.onDelete(pool, () => {
      cluster.clock.after(5, () => [node, machine].forEach((one) => cluster.remove(one)));
      cluster.clock.after(20, () => cluster.remove(made));
    });
    const { target, policy } = requestOf({});
    const { result, seconds } = await cluster.tearDown(target, policy);
    assert.deepEqual([result, cluster.timeOf(`delete ${idOf(made)}`)], ["done", undefined]);
    assert.ok(seconds >= 20 && seconds < 30, `${seconds}`);
  });

  test("needs a decision if its node stays, or if it may only run there", () => {
    for (const made of [madeFor("fixed"), madeFor("launched", "shop")])
      assert.deepEqual(planOfDrain({}, all, made).refusals, [`external: ${idOf(made)}`]);
  });
});
