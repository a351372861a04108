import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { accountWithRights, crd, daemonSet, deployment, rule } from "../../../../rig";
import { disk, SHOP } from "../../../../support/selecting";
import { EVERYTHING, ids, planOfDrain, withMetadata } from "../../../../support/whole-cluster";
import { idOf, ownedBy } from "../../../../support/worlds";
import { ARN, balancer, claim, decisionsOf, held, node, volume } from "./roles-support";

const CONTROL_PLANE = { "node-role.kubernetes.io/control-plane": "" };

describe("a part of the cluster stays, whatever the consent", () => {
  const release = { annotations: { "meta.helm.sh/release-name": "addon" } };
  const chart = held("Package.packs.io", "addon", {}, { spec: { chart: "addon" } });
  const bundle = held("Bundle.packs.io", "addon");
  const parts = {
    "a Helm release of a node agent": [chart, daemonSet({ name: "agent", ...SHOP, ...release })],
    "a Helm release in kube-system": [chart, deployment({ name: "dns", namespace: "kube-system", ...release })],
    "a tracking label on a CRD": [bundle, crd({ group: "x.io", kind: "X", labels: { "packs.io/bundle": "addon" } })],
    "a list in its status": [
      { ...bundle, status: { resources: [{ kind: "DaemonSet", name: "agent", ...SHOP }] } },
      daemonSet({ name: "agent", ...SHOP }),
    ],
    "the add-on manager's label": [
      withMetadata(bundle, { labels: { "addonmanager.kubernetes.io/mode": "Reconcile" } }),
    ],
    "a control-plane node's annotation": [
      held("Machine.metal.io", "m"),
      node("n", { labels: CONTROL_PLANE, annotations: { "metal.io/machine": "shop/m" } }),
    ],
    "a reference to a control-plane node": [
      held("Machine.metal.io", "m", {}, { status: { nodeRef: { name: "n" } } }),
      node("n", { labels: CONTROL_PLANE }),
    ],
    "owning a control-plane node": [
      held("Machine.metal.io", "m"),
      node("n", { labels: CONTROL_PLANE, ...ownedBy(held("Machine.metal.io", "m")) }),
    ],
  };
  for (const [link, objects] of Object.entries(parts)) {
    test(`if the link is ${link}`, () => {
      for (const options of [{}, EVERYTHING]) {
        const { members, refusals, left } = planOfDrain(options, objects);
        assert.deepEqual([members, refusals, Object.keys(left)], [[], [], ids(objects[0])]);
      }
    });
  }

  test("but an application's release is none, and neither is the namesake of a release", () => {
    assert.deepEqual(
      planOfDrain(EVERYTHING, chart, deployment({ name: "app", ...SHOP, ...release })).members,
      ids(chart),
    );
    assert.deepEqual(
      planOfDrain(EVERYTHING, bundle, daemonSet({ name: "agent", ...SHOP, ...release })).members,
      ids(bundle),
    );
  });

  test("and so does what installed its installer, as with a GitOps tool that no profile knows", () => {
    const root = held("Sync.packs.io", "root");
    const child = withMetadata(bundle, { annotations: { "packs.io/tracking-id": "root:packs.io/Bundle:shop/addon" } });
    const agent = daemonSet({ name: "agent", ...SHOP, labels: { "sync.packs.io/name": "addon" } });
    assert.deepEqual(planOfDrain(EVERYTHING, root, child, agent).members, []);
  });

  test("and its load balancer goes without it, and its own disk after all others", () => {
    const agent = daemonSet({ name: "agent", ...SHOP, ...ownedBy(bundle) });
    const own = disk("own", "disk.example.com", ownedBy(bundle));
    const { stages } = planOfDrain(
      EVERYTHING,
      bundle,
      agent,
      withMetadata(balancer, ownedBy(bundle)),
      own,
      claim,
      volume,
    );
    assert.deepEqual(stages, [ids(claim, balancer), ids(own[0])]);
  });

  test("and needs keep if it shows something outside", () => {
    const objects = [{ ...bundle, status: { arn: ARN } }, daemonSet({ name: "agent", ...SHOP, ...ownedBy(bundle) })];
    const key = "Bundle.packs.io";
    assert.deepEqual(decisionsOf(EVERYTHING, objects), [
      { policy: "external", key, choices: ["keep"], id: ARN, count: 1 },
    ]);
    assert.equal(planOfDrain(EVERYTHING, objects).result, "refused");
    assert.equal(planOfDrain({ externalKinds: { [key]: "keep" } }, objects).result, "done");
  });

  test("and a cluster that manages itself loses only its workers, last, and the other clusters", () => {
    const network = held("Network.fleet.io", "self");
    const self = held(
      "Cluster.fleet.io",
      "self",
      {},
      { spec: { infrastructureRef: { kind: "Network", name: "self" } } },
    );
    const machine = (name: string, owner) =>
      held("Machine.fleet.io", name, ownedBy(owner), { spec: { providerID: `cloud://${name}` } });
    const other = held("Cluster.fleet.io", "other");
    const [master, worker, foreign] = [machine("master", self), machine("worker", self), machine("foreign", other)];
    const nodes = [
      node("a", { labels: CONTROL_PLANE }, { providerID: "cloud://master" }),
      node("b", {}, { providerID: "cloud://worker" }),
    ];
    const stages = planOfDrain(EVERYTHING, network, self, other, master, worker, foreign, nodes, balancer);
    assert.deepEqual(stages.members, ids(other, foreign, worker, balancer));
    assert.deepEqual(stages.refusals, [`external: ${idOf(master)}`]);
    assert.deepEqual(stages.stages.at(-1), ids(worker));
  });
});

describe("what a network plugin reads", () => {
  const subnet = held("Subnet.net.io", "pods");
  const agent = (path: string, group = "net.io", resource = "subnets") => [
    daemonSet({ name: "cni", ...SHOP, account: "cni", podSpec: { volumes: [{ name: "host", hostPath: { path } }] } }),
    ...accountWithRights("cni", SHOP.namespace, [rule(group, resource, "watch")]),
  ];

  test("is never deleted, and must be kept if nobody knows its finalizer", () => {
    const plugin = agent("/etc/cni/net.d");
    const { members, refusals } = planOfDrain(EVERYTHING, subnet, plugin);
    assert.deepEqual([members, refusals], [[], [`external: ${idOf(subnet)}`]]);
    assert.equal(planOfDrain({ externalKinds: { "Subnet.net.io": "keep" } }, subnet, plugin).result, "done");
  });

  test("does not include what another agent reads, or what a right to everything reaches", () => {
    for (const other of [agent("/var/log"), agent("/etc/cni/net.d", "*", "*")])
      assert.deepEqual(planOfDrain(EVERYTHING, subnet, other).writes, [`delete ${idOf(subnet)}`]);
  });
});
