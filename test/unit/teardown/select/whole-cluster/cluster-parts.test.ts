import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, daemonSet, deployment, secret, service } from "../../../../rig";
import { custom, disk, SHOP } from "../../../../support/selecting";
import { EVERYTHING, ids, planOfDrain } from "../../../../support/whole-cluster";
import { finalized, idOf, ownedBy, withMetadata } from "../../../../support/worlds";
import { ARN, balancer, claim, decisionsOf, held, node, volume } from "./roles-support";

const CONTROL_PLANE = { "node-role.kubernetes.io/control-plane": "" };

describe("a part of the cluster stays, whatever the consent", () => {
  const release = { annotations: { "meta.helm.sh/release-name": "addon" } };
  const chart = held("Package.packs.io", "addon", {}, { spec: { chart: "addon" } });
  const bundle = held("Bundle.packs.io", "addon");
  const host = held("Host.metal.io", "h");
  const agent = (metadata = {}) => daemonSet({ name: "agent", ...SHOP, ...metadata });
  const releasedAs = (name: string) => ({ annotations: { "meta.helm.sh/release-name": name } });
  const instanceOf = (tool: string) => ({
    labels: { "app.kubernetes.io/instance": "addon", "app.kubernetes.io/managed-by": tool },
  });
  const master = (labels = {}, providerID = "metal://1") =>
    node("n", { labels: { ...CONTROL_PLANE, ...labels } }, { providerID });
  const parts = {
    "a Helm release of a node agent": [chart, daemonSet({ name: "agent", ...SHOP, ...release })],
    "a Helm release in kube-system": [chart, deployment({ name: "dns", namespace: "kube-system", ...release })],
    "a tracking label on a CRD": [bundle, crd({ group: "x.io", kind: "X", labels: { "packs.io/bundle": "addon" } })],
    "a list in its status": [
      { ...bundle, status: { resources: [{ kind: "DaemonSet", name: "agent", ...SHOP }] } },
      daemonSet({ name: "agent", ...SHOP }),
    ],
    "a release that its status names": [{ ...chart, status: { releaseName: "cni" } }, agent(releasedAs("cni"))],
    "a release with its namespace in front": [chart, agent(releasedAs("shop-addon"))],
    "a label with its namespace in front": [bundle, agent({ labels: { "packs.io/owner": "shop.addon" } })],
    "an annotation with its kind in front": [bundle, agent({ annotations: { "packs.io/of": "Bundle/shop/addon" } })],
    "a label in another namespace": [
      bundle,
      agent({ namespace: "kube-system", labels: { "packs.io/bundle": "addon" } }),
    ],
    "its UID under any key": [bundle, agent({ annotations: { "other.io/source": idOf(bundle) } })],
    "a release, if it speaks of Helm": [held("Addon.helm.packs.io", "addon"), agent(release)],
    "a label's key": [bundle, agent({ labels: { "bundle.packs.io/addon": "" } })],
    "the recommended labels": [bundle, agent(instanceOf("packs-operator"))],
    "an id in its status": [{ ...bundle, status: { entries: [{ id: "shop_agent_apps_DaemonSet" }] } }, agent()],
    "a manifest in its spec": [{ ...bundle, spec: { manifest: agent() } }, agent()],
    "a control-plane node's name": [held("Host.metal.io", "n"), master()],
    "the name of a control-plane node in its status": [{ ...host, status: { nodeName: "n" } }, master()],
    "the id of a control-plane node in its status": [{ ...host, status: { providerId: "metal://1" } }, master()],
    "a part of a control-plane node's id": [host, master({}, "metal://shop/h/machine")],
    "the end of a control-plane node's id": [held("Instance.vm.io", "i"), master({}, "gce://prod/zone/i")],
    "a control-plane node's label for its server": [held("Server.vm.io", "s"), master({ "vm.io/server": "s" })],
    "a control-plane node's label": [host, master({ "metal.io/host-name": "h" })],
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

  const dashboard = held("Dashboard.graphs.io", "addon", {}, { spec: { panels: [{ chart: "line" }] } });
  const coincidences = {
    "a release of its name, and a field called chart": [dashboard, agent(release)],
    "a release of its name, and a kind called Chart": [held("Chart.graphs.io", "addon"), agent(release)],
    "a label of its project that does not say its kind": [bundle, agent({ labels: { "packs.io/tier": "addon" } })],
    "such a label on its own CRD too": [
      bundle,
      agent({ labels: { "packs.io/sync": "addon" } }),
      crd({ group: "packs.io", kind: "Bundle", labels: { "packs.io/sync": "addon" } }),
    ],
    "such a label, beside a sure link to its own application": [
      bundle,
      agent({ labels: { "packs.io/tier": "addon" } }),
      deployment({ name: "app", ...SHOP, labels: { "packs.io/bundle": "addon" } }),
    ],
    "such a release of something that it owns": [bundle, withMetadata(dashboard, ownedBy(bundle)), agent(release)],
  };
  for (const [link, objects] of Object.entries(coincidences))
    test(`but it needs keep if the link is only ${link}`, () => {
      for (const options of [{}, EVERYTHING]) {
        const { members, refusals } = planOfDrain(options, objects);
        assert.deepEqual([members, refusals.includes(`external: ${idOf(objects[0])}`)], [[], true]);
      }
      assert.equal(planOfDrain({ external: "keep" }, objects).result, "done");
    });

  test("and such a coincidence asks for nothing if there is proof as well", () => {
    assert.equal(planOfDrain({}, dashboard, agent({ ...release, ...ownedBy(dashboard) })).result, "done");
  });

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

  const strangers = {
    "another project's label": [bundle, agent({ labels: { "other.io/owner": "shop.addon" } })],
    "another tool's instance": [bundle, agent(instanceOf("Helm"))],
    "the marked object's own name": [held("Bundle.packs.io", "agent"), agent({ labels: { "packs.io/id": "x_agent" } })],
    "a reference in its spec": [
      { ...bundle, spec: { targetRef: { kind: "DaemonSet", name: "agent", ...SHOP } } },
      agent(),
    ],
    "the platform's own label": [
      held("VirtualNetwork.network.azure.com", "aks"),
      agent({ labels: { "kubernetes.azure.com/managedby": "aks" } }),
    ],
    "a label that its own CRD has too": [
      held("Database.db.io", "beta"),
      ...["Database", "Queue"].map((kind) => crd({ group: "db.io", kind, labels: { "db.io/stability": "beta" } })),
    ],
    "a flag that its own CRD has too": [
      held("Database.db.io", "system"),
      crd({ group: "db.io", kind: "Database", labels: { "db.io/system": "true" } }),
      agent({ labels: { "db.io/system": "true" } }),
    ],
    "a label that names a namespace": [
      held("Database.db.io", "team"),
      agent({ labels: { "db.io/scoped-namespace": "team" } }),
    ],
    "a node's pool, for a database": [held("Server.sql.cloud.io", "prod"), master({ "k8s.cloud.io/pool": "prod" })],
    "the id of a server that it only uses": [
      held("Instance.db.io", "db", {}, { status: { peerId: "8f1c" } }),
      master({}, "cloud:///8f1c"),
    ],
    "a backup's list": [held("Backup.packs.io", "b", {}, { status: { items: ["DaemonSet/shop/agent"] } }), agent()],
    "a node's name, for a database": [held("DBInstance.db.io", "n"), master()],
    "the project in a node's id, for a database": [held("Instance.db.io", "prod"), master({}, "gce://prod/zone/n")],
    "a node's name, for a machine with another id": [
      held("Host.metal.io", "n", {}, { spec: { providerID: "metal://2" } }),
      master(),
    ],
    "the node that it runs on": [held("VirtualMachine.virt.io", "vm", {}, { status: { nodeName: "n" } }), master()],
  };
  for (const [link, objects] of Object.entries(strangers))
    test(`but not if the link is only ${link}`, () => {
      assert.deepEqual(planOfDrain(EVERYTHING, objects).members, ids(objects[0]));
    });

  test("but an installer that may have installed into another cluster is never left in silence", () => {
    const [knative, karmada, klusterlet] = [
      ["KnativeServing.operator.knative.dev", "knativeservings.operator.knative.dev"],
      ["Karmada.operator.karmada.io", "operator.karmada.io/finalizer"],
      [
        "Klusterlet.operator.open-cluster-management.io",
        "operator.open-cluster-management.io/klusterlet-cleanup",
        "operator.open-cluster-management.io/klusterlet-hosted-cleanup",
      ],
    ].map(([kind, ...finalizers]) => custom(kind, "remote", { finalizers }));
    for (const installer of [knative, karmada, klusterlet])
      assert.deepEqual(planOfDrain({}, installer).refusals, [`external: ${idOf(installer)}`]);
    assert.equal(planOfDrain({}, knative, agent(ownedBy(knative))).result, "done");
  });

  test("and neither is an unknown installer that names a cluster, whose release may only share a name", () => {
    for (const target of [{ clusterRef: { name: "other" } }, { kubeConfigSecret: "other" }]) {
      const objects = [{ ...chart, spec: { ...chart.spec, ...target } }, agent(release)];
      const { members, refusals } = planOfDrain(EVERYTHING, objects);
      assert.deepEqual([members, refusals], [[], [`external: ${idOf(chart)}`]]);
      assert.equal(planOfDrain({ external: "keep" }, objects).result, "done");
    }
  });

  test("and a server that shows only its cloud's id for a control-plane node stays, and needs keep", () => {
    const [own, other] = ["8f1c", "77ab"].map((id) => held("Server.vm.io", `vm-${id}`, {}, { status: { id } }));
    const { members, refusals } = planOfDrain(EVERYTHING, own, other, master({}, "cloud:///8f1c"));
    assert.deepEqual([members, refusals], [ids(other), [`external: ${idOf(own)}`]]);
  });

  test("and so does the host that a control-plane node's machine has claimed", () => {
    const machine = held("Machine.metal.io", "m", {}, { spec: { providerID: "metal://1" } });
    const claimedBy = (name: string) => ({ ...host, spec: { consumerRef: { kind: "Machine", name } } });
    assert.deepEqual(planOfDrain(EVERYTHING, claimedBy("m"), machine, master()).members, []);
    assert.deepEqual(planOfDrain(EVERYTHING, claimedBy("other"), machine, master()).members, ids(host));
  });

  test("and so do the settings and credentials that a control-plane node's machine reaches through others", () => {
    const naming = (kind: string, name: string) => ({ spec: { ref: { kind, name } } });
    const machine = held("Machine.metal.io", "m", {}, { spec: { providerID: "metal://1", failureDomain: "east" } });
    const needed = [
      held("DeploymentZone.vendor.io", "east"),
      held("Server.vendor.io", "s", ownedBy(machine), naming("Site", "site")),
      held("Site.vendor.io", "site", {}, naming("Identity", "login")),
      held("Identity.vendor.io", "login", {}, naming("Secret", "keys")),
      finalized(secret({ name: "keys", ...SHOP }), "vendor.io/in-use"),
    ];
    const other = held("Site.vendor.io", "other", {}, naming("Identity", "login"));
    assert.deepEqual(planOfDrain(EVERYTHING, machine, needed, other, master()).members, ids(other));
  });

  test("and so do the Services of the name servers and the API server, which need keep for an unknown finalizer", () => {
    const [dns, api, app] = [
      service({ name: "dns", namespace: "kube-system", spec: { ports: [{ port: 53 }] } }),
      service({ name: "kubernetes", namespace: "default" }),
      service({ name: "app", ...SHOP }),
    ].map((one) => finalized(one, "mesh.io/export"));
    const { members, refusals } = planOfDrain(EVERYTHING, dns, api, app);
    assert.deepEqual([members, refusals], [ids(app), ids(dns, api).map((id) => `external: ${id}`)]);
    assert.equal(planOfDrain({ external: "keep" }, dns, api).result, "done");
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

test("the disk of a custom resource that is no part of the cluster goes with the other disks", () => {
  const site = custom("Site.sites.io", "site");
  const own = disk("own", "disk.example.com", ownedBy(site));
  assert.deepEqual(planOfDrain(EVERYTHING, site, own, claim, volume).stages, [ids(site, claim)]);
});
