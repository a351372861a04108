// The finer points of which role an object gets, what stays for the sake of what, and how a refusal words it.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../../provider/objects/world";
import * as kit from "../../../../rig";
import { manifest, type KubeObject } from "../../../../rig";
import { terminating } from "../../../../support/rounds";
import { custom, disk, SHOP } from "../../../../support/selecting";
import { EVERYTHING, ids, planOfDrain } from "../../../../support/whole-cluster";
import {
  finalized,
  idOf,
  ownedBy,
  runningPodOf,
  withSpec,
  worldOf,
  withMetadata,
  type Objects,
} from "../../../../support/worlds";
import { ARN, balancer, claim, decisionsOf, held, node, volume } from "./roles-support";

const PLATFORMS = { labels: { "addonmanager.kubernetes.io/mode": "Reconcile" } };
const KEEP_DATA = { volumes: "keep", external: "delete" } as const;
const bucket = held("Bucket.store.io", "logs");
const whyStays = (object: KubeObject, ...others: Objects) =>
  planOfDrain(EVERYTHING, object, ...others).left[idOf(object)];

describe("a part of the cluster", () => {
  test("is also what a profile or the catalogue calls one, and what the platform's own object owns", () => {
    assert.match(whyStays(held("Setting.longhorn.io", "a")), /lets it go only with its CRD/);
    const argo = finalized(custom("ArgoCD.argoproj.io", "main"), "argoproj.io/finalizer");
    assert.match(whyStays(argo), /installs or configures a part of the cluster/);
    const addon = custom("Addon.packs.io", "dns", PLATFORMS);
    assert.match(whyStays(withMetadata(bucket, ownedBy(addon)), addon), /its owner is the platform's own/);
    assert.match(whyStays(withMetadata(bucket, PLATFORMS)), /but it is the platform's own/);
  });

  test("is a node agent with a finalizer, or what installed a workload of a system priority", () => {
    assert.match(whyStays(finalized(kit.daemonSet({ name: "agent", ...SHOP }), "a.io/b")), /controllers need it$/);
    const running = (priorityClassName: string) =>
      kit.deployment({ name: "dns", ...SHOP, podSpec: { priorityClassName }, ...ownedBy(bucket) });
    assert.match(whyStays(bucket, running("system-cluster-critical")), /need its Deployment shop\/dns/);
    assert.equal(whyStays(bucket, running("high")), undefined);
  });

  test("is a chart whose release has another name, and not one that only names a namesake", () => {
    const agent = (annotations) => kit.daemonSet({ name: "agent", ...SHOP, annotations });
    const release = agent({ "meta.helm.sh/release-name": "addon" });
    const chart = (spec) => held("Package.packs.io", "main", {}, { spec: { chart: "agent", ...spec } });
    assert.match(whyStays(chart({ releaseName: "addon" }), release), /need its DaemonSet/);
    assert.equal(whyStays(chart({ sourceName: "addon" }), release), undefined);
    assert.equal(whyStays(chart({ releaseName: "addon" }), agent({ "example.com/team": "addon" })), undefined);
  });

  test("is not an object that only reaches a node agent through an object with no finalizer", () => {
    const agent = kit.daemonSet({ name: "agent", ...SHOP, labels: { "store.io/name": "notes" } });
    const owned = custom("Notes.store.io", "notes", ownedBy(bucket));
    assert.equal(whyStays(bucket, owned, agent), undefined);
    assert.match(whyStays(bucket, finalized(owned, "store.io/cleanup"), agent), /need its DaemonSet/);
  });

  test("includes the pool and the children of a control plane's machine, but of a worker's only its cluster", () => {
    const cluster = held("Cluster.fleet.io", "self");
    const pool = held("Pool.fleet.io", "pool", ownedBy(cluster));
    const machine = held("Machine.fleet.io", "m", ownedBy(pool), { spec: { providerID: "cloud://m" } });
    const login = held("Login.fleet.io", "m", ownedBy(machine));
    const leftWith = (labels) =>
      Object.keys(
        planOfDrain(EVERYTHING, cluster, pool, machine, login, node("n", { labels }, { providerID: "cloud://m" })).left,
      ).sort();
    assert.deepEqual(leftWith({ "node-role.kubernetes.io/control-plane": "" }), ids(cluster, pool, machine, login));
    assert.deepEqual(leftWith({}), ids(cluster));
  });

  test("is a refusal if an owner that goes would take it along", () => {
    const part = withMetadata(held("Part.packs.io", "a", ownedBy(bucket)), PLATFORMS);
    assert.deepEqual(planOfDrain(EVERYTHING, bucket, part).refusals, [`kept: ${idOf(part)}`]);
  });

  test("that shows something outside needs no keep if it is ignored, or if the stack deletes or retains it", () => {
    const part = held("Bundle.packs.io", "addon", {}, { status: { arn: ARN } });
    const objects = [part, kit.daemonSet({ name: "agent", ...SHOP, ...ownedBy(part) })];
    const cases = [
      { namespaces: ["other"], outOfScope: "ignore" },
      { stack: { deleted: [part] } },
      { stack: { retained: [part] } },
    ] as const;
    for (const options of cases) assert.deepEqual(planOfDrain(options, objects).refusals, []);
  });

  test("is awaited, and not reported as kept, if it is terminating", () => {
    assert.equal(whyStays(terminating(withMetadata(bucket, PLATFORMS))), undefined);
  });
});

test("a balancer that admission protects is reported as left", () => {
  const { objects, kinds } = worldOf(balancer);
  const denied = new World([{ ...objects[0], deletionDenial: "it is managed" }], kinds);
  const { result, left } = planOfDrain({}, denied);
  assert.deepEqual(
    [result, left],
    ["done", { [idOf(balancer)]: "admission protects it, so it is not deleted: it is managed" }],
  );
});

describe("the refusal of an external object", () => {
  test("says whether anything is known to be outside", () => {
    assert.match(planOfDrain({}, bucket).causes, /^It is not known what that finalizer does/);
    assert.match(
      planOfDrain({}, { ...bucket, status: { arn: ARN } }).causes,
      /^The object stands for something outside/,
    );
  });

  test("is lifted by a keep, and the reason names its key", () => {
    const reasonWith = (options) => planOfDrain(options, bucket).left[idOf(bucket)];
    assert.match(reasonWith({ external: "keep" }), /finalizer store\.io\/cleanup, but external is "keep"$/);
    assert.match(reasonWith({ externalKinds: { "store.io": "keep" } }), /"keep" for store\.io$/);
  });

  test("is keyed by kind for one of Kubernetes' own kinds", () => {
    assert.equal(decisionsOf({}, finalized(kit.job({ name: "a", ...SHOP }), "a.io/b"))[0].key, "Job.batch");
  });

  test("names the finalizer that nobody knows, and not one that only follows a balancer", () => {
    const mixed = withMetadata(bucket, { finalizers: ["elbv2.k8s.aws/resources", "store.io/cleanup"] });
    assert.match(planOfDrain({}, mixed).said, /finalizer store\.io\/cleanup/);
  });
});

describe("the decision about data", () => {
  const sized = (storage?: string) => withSpec(volume, { capacity: { storage } });

  test("reads decimal sizes as well, and has none for what states none", () => {
    assert.equal(decisionsOf({}, claim, sized("2G"))[0].bytes, 2e9);
    assert.equal(decisionsOf({}, claim, sized("unknown"))[0].bytes, undefined);
    assert.equal(decisionsOf({}, claim, sized("unknown"), disk("more", "disk.example.com")[0])[0].bytes, 2 ** 30);
  });

  test("does not offer keep for a claim whose owner the stack deletes in any case", () => {
    const owner = held("Broker.mq.io", "bus");
    const choicesWith = (stack) =>
      decisionsOf({ external: "delete", stack }, owner, withMetadata(claim, ownedBy(owner)), volume)[0].choices;
    assert.deepEqual([choicesWith({ deleted: [owner] }), choicesWith({})], [["delete"], ["keep", "delete"]]);
  });
});

describe("what stays for the sake of kept data", () => {
  const leftOf = (...objects: Objects) => planOfDrain(KEEP_DATA, ...objects).left;

  test("is a database whose finalizer would delete a labelled claim", () => {
    const database = finalized(custom("Database.db.io", "main"), "db.io/delete-pvc");
    const idle = withMetadata(claim, { labels: { "app.kubernetes.io/instance": "main" } });
    assert.equal(leftOf(database, idle, volume)[idOf(database)], `it is needed for ${idOf(claim)}, which stays`);
  });

  test("is the owner of a backup, and not that of a pod's scratch claim", () => {
    const owner = held("Database.db.io", "main");
    const backup = held("Backup.db.io", "nightly", {}, { spec: { databaseRef: { name: "main" } } });
    assert.equal(leftOf(backup)[idOf(backup)], 'it holds data, but volumes is "keep"');
    const restore = held("Restore.db.io", "test", {}, { spec: { backupRef: { name: "nightly" } } });
    assert.deepEqual(Object.keys(leftOf(backup, restore)).sort(), ids(backup, restore));
    const user = kit.pod({ name: "job", ...SHOP, volumes: [kit.ephemeralVolume("disk")], ...ownedBy(owner) });
    assert.deepEqual(leftOf(owner, user, disk("job-scratch", "disk.io", ownedBy(user))), {});
  });

  test("is not what only has the database's name in another project's label, or is of another group or its own kind", () => {
    const broker = held("Broker.mq.io", "bus");
    const others = [
      held("Topic.mq.io", "a", { labels: { "example.com/team": "bus" } }),
      held("Bucket.store.io", "b", { labels: { "store.io/cluster": "bus" } }),
      held("Broker.mq.io", "copy", { labels: { "mq.io/cluster": "bus" } }),
    ];
    assert.deepEqual(
      planOfDrain(KEEP_DATA, broker, withMetadata(claim, ownedBy(broker)), volume, others).members,
      ids(others),
    );
  });

  test("is not an owner that is being deleted already", () => {
    const broker = terminating(held("Broker.mq.io", "bus"));
    assert.ok(
      planOfDrain(KEEP_DATA, broker, withMetadata(claim, ownedBy(broker)), volume).members.includes(idOf(broker)),
    );
  });
});

describe("an object that the catalogue says is made for a balancer", () => {
  const binding = (metadata = {}) =>
    finalized(custom("TargetGroupBinding.elbv2.k8s.aws", "web", metadata), "elbv2.k8s.aws/resources");
  const labels = { "elbv2.k8s.aws/service": "web" };

  test("goes after the balancer that its label names, whatever finalizer that has", () => {
    const { stages, reasons } = planOfDrain({}, balancer, binding({ labels }));
    assert.deepEqual([stages, reasons[idOf(binding())]], [[ids(balancer)], `goes after ${idOf(balancer)}`]);
  });

  test("is deleted if a user wrote it, and only awaited if the platform's own object owns it", () => {
    assert.deepEqual(planOfDrain({}, binding()).writes, [`delete ${idOf(binding())}`]);
    const backend = kit.service({ name: "default", ...SHOP, ...PLATFORMS });
    const { writes, reasons } = planOfDrain({}, backend, binding(ownedBy(backend)));
    assert.deepEqual([writes, reasons[idOf(binding())]], [[], "was made for a load balancer that is gone"]);
  });

  test("is awaited if it is terminating, although its balancer stays", () => {
    const going = terminating(binding({ labels }));
    assert.deepEqual(planOfDrain({ dependents: "keep" }, balancer, going).members, ids(going));
  });
});

test("a finalized Secret, or a child of a backend's namesake, does not follow a balancer", () => {
  const front = finalized(kit.ingress({ name: "front", ...SHOP }), "edge.io/cleanup");
  const login = finalized(
    kit.secret({ name: "a", ...SHOP, labels: { "edge.io/ingress": "front" } }),
    "edge.io/cleanup",
  );
  const namesake = kit.configMap({ name: "front", ...SHOP });
  const child = held("Binding.edge.io", "b", ownedBy(namesake));
  assert.deepEqual(
    planOfDrain({}, front, login, namesake, child).refusals,
    ids(login, child).map((id) => `external: ${id}`),
  );
});

describe("a disruption budget on a fixed node", () => {
  const app = kit.deployment({ name: "app", ...SHOP });
  const fields = { spec: { selector: {} }, status: { desiredHealthy: 1 } };
  const budget = (metadata = {}) =>
    manifest("policy/v1", "PodDisruptionBudget", { name: "app", ...SHOP, ...metadata }, fields);
  const planWith = (options, ...objects: Objects) =>
    planOfDrain(options, app, runningPodOf(app), node("node-1"), ...objects);

  test("goes under the override for what a stack manages or a marker keeps", () => {
    const managed = budget({ labels: { "app.kubernetes.io/managed-by": "pulumi" } });
    assert.deepEqual(planWith({ evenManaged: { dependents: true, volumes: false } }, managed).members, ids(managed));
    const marked = budget({ annotations: { "helm.sh/resource-policy": "keep" } });
    assert.deepEqual(planWith({ keepMarkers: "ignore" }, marked).members, ids(marked));
  });

  test("is passed by in another tenant's namespace, and stays if the stack retains it", () => {
    assert.deepEqual(planWith({ namespaces: ["other"], outOfScope: "ignore" }, budget()).left, {});
    assert.deepEqual(planWith({ stack: { retained: [budget()] } }, budget()).left, {
      [idOf(budget())]: "the stack retains it",
    });
  });

  test("keeps its place if it goes with an owner", () => {
    const owned = budget(ownedBy(bucket));
    assert.equal(planWith(EVERYTHING, bucket, owned).reasons[idOf(owned)], `goes with ${idOf(bucket)}`);
  });
});

describe("a CRD that is established and not served", () => {
  const status = { conditions: [{ type: "Established", status: "True" }] };
  const hidden = { ...kit.crd({ group: "extra.io", kind: "Report" }), status };
  const api = (group: string) => manifest("apiregistration.k8s.io/v1", "APIService", { name: `v1.${group}` });

  test("is a refusal, and so is only that APIService whose own group failed", () => {
    const { objects, kinds } = worldOf(hidden, api("extra.io"), api("up.io"), api("down.io"));
    const failure = (group: string, type) => ({
      group,
      listedIn: [],
      denied: false,
      cause: { type, name: group },
      reason: "no",
    });
    const served = kinds.filter(({ kind }) => kind !== "Report");
    const refusalsWith = (...failures) => planOfDrain({}, new World(objects, served, failures)).refusals;
    assert.deepEqual(refusalsWith(), [`unreadable: ${idOf(hidden)}`]);
    assert.deepEqual(refusalsWith(failure("extra.io", "not-served"), failure("down.io", "api-service")), [
      "unreadable: APIService v1.down.io",
      `unreadable: ${idOf(hidden)}`,
    ]);
  });
});

test("a claim of the stack stays if volumes are kept, and is refused if the stack's object would destroy it", () => {
  const owner = held("Broker.mq.io", "bus");
  const owned = withMetadata(claim, ownedBy(owner));
  const { refusals } = planOfDrain({ volumes: "keep", stack: { deleted: [owner, owned] } }, owner, owned, volume);
  assert.deepEqual(refusals, [`data: ${idOf(claim)}`]);
});

test("a claim's reason says that its storage would outlive the cluster", () => {
  assert.match(planOfDrain(EVERYTHING, claim, volume).reasons[idOf(claim)], /storage that would outlive the cluster/);
});
