// The general rules by which a whole cluster's teardown tells what a finalizer stands for. No profile knows these kinds.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../../provider/objects/world";
import { claimVolume, crd, deployment, manifest, service, snapshot, statefulSet } from "../../../../rig";
import { kustomizationOf } from "../../../../support/audit-objects";
import { plansOf } from "../../../../support/planning";
import { custom, disk, SHOP } from "../../../../support/selecting";
import { EVERYTHING, ids, planOfDrain, requestOf, type Options } from "../../../../support/whole-cluster";
import { finalized, idOf, ownedBy, runningPodOf, worldOf, withMetadata } from "../../../../support/worlds";
import { ARN, balancer, claim, decisionsOf, held, node, volume } from "./roles-support";

describe("data", () => {
  const backup = held("Backup.db.io", "nightly");

  test("follows the volumes policy, unless external is told to keep it", () => {
    assert.deepEqual(planOfDrain({ external: "delete" }, backup).refusals, [`data: ${idOf(backup)}`]);
    assert.deepEqual(planOfDrain({ volumes: "delete", dependents: "wait" }, backup).stages, [ids(backup)]);
    for (const options of [{ volumes: "keep" }, { volumes: "delete", external: "keep" }] as const) {
      const { result, left } = planOfDrain(options, backup);
      assert.deepEqual([result, Object.keys(left)], ["done", ids(backup)]);
    }
  });

  const copy = snapshot({ name: "copy", ...SHOP, claim: "data", snapshotClass: "disk" });
  const keyed = {
    "Backup.db.io": [backup],
    "db.io": [backup],
    "snapshot.storage.k8s.io": [copy],
    PersistentVolume: [volume, claim],
  };
  for (const [key, objects] of Object.entries(keyed)) {
    test(`is held back by the key ${key}, which never consents in the place of volumes`, () => {
      const planWith = (consent, volumes = "delete") =>
        planOfDrain({ volumes, external: "delete", externalKinds: { [key]: consent } } as Options, objects);
      const waiting = planWith("wait");
      assert.deepEqual([waiting.refusals, waiting.writes], [[`external: ${idOf(objects[0])}`], []]);
      assert.deepEqual(waiting.remedy, { externalKinds: { [key]: "keep" } });
      assert.deepEqual([planWith("keep").result, Object.keys(planWith("keep").left)], ["done", ids(objects.at(-1))]);
      assert.deepEqual(planWith("delete").stages, [ids(objects.at(-1))]);
      assert.deepEqual(planWith("delete", "wait").refusals, [`data: ${idOf(objects.at(-1))}`]);
    });
  }

  test("stays with a database that has no finalizer, if a key names that", () => {
    const store = custom("Store.db.io", "main");
    const objects = [store, withMetadata(claim, ownedBy(store)), volume];
    for (const key of ["db.io", "Store.db.io"]) {
      const planWith = (consent) => planOfDrain({ ...EVERYTHING, externalKinds: { [key]: consent } }, objects);
      assert.deepEqual(
        [planWith("keep").members, Object.keys(planWith("keep").left)],
        [[], ids(claim, store).reverse()],
      );
      assert.deepEqual(planWith("wait").refusals, [`external: ${idOf(store)}`]);
      assert.deepEqual(planWith("delete").stages, [ids(store)]);
    }
  });

  test("is all that a group's key holds back, but a kind's key also keeps the owner of a load balancer", () => {
    const proxy = custom("Proxy.db.io", "main");
    const membersWith = (key: string) =>
      planOfDrain({ externalKinds: { [key]: "keep" } }, proxy, withMetadata(balancer, ownedBy(proxy))).members;
    assert.deepEqual([membersWith("db.io"), membersWith("Proxy.db.io")], [ids(proxy, balancer), []]);
  });

  const longhorn = (kind: string, name = "theirs") => finalized(custom(`${kind}.longhorn.io`, name), "longhorn.io");
  const sharedBackups = {
    "a backup that Longhorn mirrors from its store": [longhorn("Backup")],
    "a system backup that Longhorn mirrors": [longhorn("SystemBackup")],
    "backups that are named after a volume": [longhorn("BackupVolume", "vol-data"), claim, volume],
    "a repository of a project that makes backups": [
      held("Repository.db.io", "bucket"),
      crd({ group: "db.io", kind: "BackupSession" }),
    ],
  };
  for (const [title, [shared, ...others]] of Object.entries(sharedBackups)) {
    test(`that may be another cluster's needs both consents: ${title}`, () => {
      const planWith = (options) => planOfDrain(options, shared, others);
      assert.deepEqual(planWith({ volumes: "delete" }).refusals, [`external: ${idOf(shared)}`]);
      assert.equal(planWith({ volumes: "delete" }).writes.length, 0);
      assert.ok(planWith({ external: "delete" }).refusals.includes(`data: ${idOf(shared)}`));
      assert.ok(planWith(EVERYTHING).stages.flat().includes(idOf(shared)));
      for (const options of [
        { volumes: "keep" },
        { volumes: "keep", external: "delete" },
        { volumes: "delete", external: "keep" },
      ]) {
        const { refusals, left } = planWith(options);
        assert.deepEqual([refusals, idOf(shared) in left], [[], true]);
      }
    });
  }

  test("is not seen in a repository of a project that makes no backups", () => {
    const repository = held("Repository.git.io", "code");
    assert.deepEqual(planOfDrain({ external: "delete" }, repository, crd({ group: "db.io", kind: "Backup" })).writes, [
      `delete ${idOf(repository)}`,
    ]);
  });

  test("that its driver removes is awaited, even once its volume is gone, and stays with a volume that stays", () => {
    const store = held("Store.example.com", "vol-data");
    const { target, policy } = requestOf(EVERYTHING);
    const [first, , third] = plansOf(target, policy, worldOf(store, claim, volume), worldOf(store), worldOf(store));
    assert.deepEqual([first.stages, first.members], [[ids(claim)], ids(store, claim, volume)]);
    assert.deepEqual([third.members, third.writes, third.result], [ids(store), [], undefined]);
    const retained = { ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy: "Retain" } };
    assert.deepEqual(planOfDrain(EVERYTHING, store, claim, retained).members, ids(claim));
  });
});

describe("what a controller made for a load balancer", () => {
  const backend = service({ name: "api", ...SHOP });
  const paths = [{ backend: { service: { name: "api" } } }];
  const bare = manifest(
    "networking.k8s.io/v1",
    "Ingress",
    { name: "front", ...SHOP },
    { spec: { rules: [{ http: { paths } }] } },
  );
  const front = finalized(bare, "group.edge.io/shared");
  const followers = {
    "its name in a label": held("Binding.edge.io", "b", { labels: { "edge.io/ingress": "front" } }),
    "its group in a label": held("Binding.edge.io", "b", { labels: { "ingress.edge.io/group": "shared" } }),
    "its backend as the owner": held("Binding.edge.io", "b", ownedBy(backend)),
  };
  for (const [link, follower] of Object.entries(followers)) {
    test(`is awaited and never deleted, with ${link}`, () => {
      const { target, policy } = requestOf(EVERYTHING);
      const after = worldOf(backend, follower);
      const [first, , third] = plansOf(target, policy, worldOf(front, backend, follower), after, after);
      assert.deepEqual([first.stages, first.members], [[ids(front)], ids(front, follower)]);
      assert.deepEqual([third.members, third.writes, third.result], [ids(follower), [], undefined]);
      assert.equal(planOfDrain({ dependents: "keep" }, front, backend, follower).result, "done");
    });
  }

  test("is not another project's object, or one whose label only has the same value", () => {
    const others = [
      held("Bucket.store.io", "a", { ...ownedBy(backend), labels: { "store.io/ingress": "front" } }),
      held("Bucket.edge.io", "b", { labels: { "edge.io/team": "front" } }),
    ];
    assert.deepEqual(
      planOfDrain({}, front, backend, others).refusals,
      ids(others).map((id) => `external: ${id}`),
    );
  });
});

describe("consent by kind", () => {
  const status = { roleArn: "arn:aws:iam::111122223333:role/monitor", metadata: { arn: ARN } };
  const databases = [held("Instance.db.io", "a", {}, { status }), held("Instance.db.io", "b"), held("User.db.io", "c")];
  const bucket = held("Bucket.store.io", "logs");

  test("goes by the most exact key", () => {
    const externalKinds = { "db.io": "keep", "User.db.io": "delete" } as const;
    const { members, refusals } = planOfDrain({ external: "delete", externalKinds }, databases, bucket);
    assert.deepEqual([members, refusals], [ids(databases[2], bucket), []]);
  });

  test("is asked for with one decision about data, and one for each API group", () => {
    const sized = { ...volume, spec: { ...volume.spec, capacity: { storage: "2Gi" } } };
    const choices = ["keep", "delete"];
    assert.deepEqual(decisionsOf({}, databases, bucket, claim, sized, disk("more", "disk.example.com")[0]), [
      { policy: "volumes", choices, id: "vol-data", bytes: 3 * 2 ** 30, count: 2 },
      { policy: "external", key: "store.io", choices, count: 1 },
      { policy: "external", key: "db.io", choices, id: ARN, count: 3 },
    ]);
  });
});

describe("what is kept", () => {
  const broker = held("Broker.mq.io", "bus", {}, { spec: { accountRef: { kind: "Account", name: "main" } } });
  const account = held("Account.cloud.io", "main");
  const queue = held("Queue.topology.mq.io", "orders", {}, { spec: { brokerRef: { name: "bus" } } });
  const topic = held("Topic.mq.io", "events", { labels: { "mq.io/cluster": "bus" } });
  const network = held("Network.cloud.io", "vpc", {}, { spec: { accountRef: { kind: "Account", name: "main" } } });
  const server = statefulSet({ name: "bus", ...SHOP, volumes: [claimVolume("data")], ...ownedBy(broker) });
  const exposed = withMetadata(balancer, ownedBy(broker));
  const links = { owns: [withMetadata(claim, ownedBy(broker))], mounts: [claim, server] };

  for (const [link, data] of Object.entries(links)) {
    test(`keeps the database that ${link} its claim, what lives in that and what that needs, and no more`, () => {
      const objects = [data, volume, broker, account, queue, topic, network, exposed];
      const { members, refusals, left } = planOfDrain({ volumes: "keep", external: "delete" }, ...objects);
      assert.deepEqual([members, refusals], [ids(network, exposed), []]);
      assert.deepEqual(Object.keys(left).sort(), ids(claim, broker, account, queue, topic));
      assert.equal(left[idOf(queue)], `it lives in ${idOf(broker)}, which stays`);
    });
  }

  const parent = held("Stack.stacks.io", "top");
  const tenant = held("Tenant.stacks.io", "top", { namespace: undefined });
  const listing = (field: string, { kind, metadata: { name } }) => ({
    ...parent,
    status: { [field]: [{ kind, name, ...SHOP }] },
  });
  const keepingBoth = { volumes: "keep", external: "delete", externalKinds: { "cloud.io": "keep" } } as const;
  const destroyers = {
    "a back reference": [parent, { ...account, spec: { claimRef: { kind: "Stack", name: "top", ...SHOP } } }],
    "a label of its project": [parent, withMetadata(account, { labels: { "stacks.io/stack": "top" } })],
    "a Helm release": [
      { ...parent, spec: { chart: "db" } },
      withMetadata(account, { annotations: { "meta.helm.sh/release-name": "top" } }),
    ],
    "its list of resources": [listing("resources", account), account],
    "its list of claims": [listing("resources", claim), claim, volume],
    "a claim's label": [parent, withMetadata(claim, { labels: { "stacks.io/owner": "shop.top" } }), volume],
    "a claim's namespace": [tenant, manifest("v1", "Namespace", { name: "shop", ...ownedBy(tenant) }), claim, volume],
  };
  for (const [link, objects] of Object.entries(destroyers))
    test(`keeps what would delete it with no owner reference, if the link is ${link}`, () => {
      const { members, refusals, left } = planOfDrain(keepingBoth, objects);
      assert.deepEqual([members, refusals, idOf(objects[0]) in left], [[], [], true]);
    });

  test("does not keep an object whose status only says that it uses it", () => {
    assert.deepEqual(planOfDrain(keepingBoth, listing("accountRefs", account), account).members, ids(parent));
  });

  test("is still asked about if nobody has decided about its kind", () => {
    assert.deepEqual(planOfDrain({ volumes: "keep" }, links.owns, volume, broker).refusals, [
      `external: ${idOf(broker)}`,
    ]);
  });

  test("by its kind keeps what lives in it from its own group, unless that kind is named for deletion", () => {
    const membersWith = (more) =>
      planOfDrain(
        { external: "delete", externalKinds: { "Broker.mq.io": "keep", ...more } },
        broker,
        account,
        queue,
        topic,
      ).members;
    assert.deepEqual([membersWith({}), membersWith({ "Topic.mq.io": "delete" })], [ids(queue), ids(queue, topic)]);
  });
});

describe("a disruption budget on nodes that nothing here launched", () => {
  const app = deployment({ name: "app", ...SHOP });
  const site = custom("Site.sites.io", "site");
  const fields = { spec: { selector: { matchLabels: { app: "app" } } }, status: { desiredHealthy: 1 } };
  const budget = manifest("policy/v1", "PodDisruptionBudget", { name: "app", ...SHOP, ...ownedBy(site) }, fields);
  const rest = [app, site, node("node-1"), withMetadata(runningPodOf(app), { labels: { app: "app" } })];

  test("goes last and without its owner, so that the next tool can drain them", () => {
    assert.deepEqual(planOfDrain({}, rest, budget, balancer).stages, [ids(balancer), ids(budget)]);
    assert.deepEqual(planOfDrain({}, rest, { ...budget, status: { desiredHealthy: 0 } }).members, []);
    assert.deepEqual(planOfDrain({ stack: { deleted: [budget] } }, rest, budget).members, []);
  });

  test("is reported, and is no refusal, if it may not be deleted", () => {
    const cases = [
      [{ dependents: "wait" }, budget],
      [{ namespaces: ["other"] }, budget],
      [{ stack: { retained: [site] } }, budget],
      [{}, withMetadata(budget, { labels: { "app.kubernetes.io/managed-by": "pulumi" } })],
      [{}, withMetadata(budget, { annotations: { "helm.sh/resource-policy": "keep" } })],
    ] as const;
    // This server cannot block creation, so the parent would put the budget back.
    const parent = {
      ...kustomizationOf(),
      status: { inventory: { entries: [{ id: "shop_app_policy_PodDisruptionBudget" }] } },
    };
    for (const [options, one, ...more] of [...cases, [{}, budget, parent]] as const) {
      const { result, left } = planOfDrain(options, rest, one, more);
      assert.equal(result, "done");
      assert.match(left[idOf(budget)], /would block the eviction of Pod shop\/app-0/);
    }
  });
});

describe("an API that nothing serves", () => {
  const down = (group: string, ...more) => {
    const api = manifest("apiregistration.k8s.io/v1", "APIService", { name: `v1.${group}` });
    const { objects, kinds } = worldOf(api, ...more);
    const cause = { type: "api-service", name: `v1.${group}` } as const;
    return new World(objects, kinds, [{ group, listedIn: [], denied: false, cause, reason: "no endpoints" }]);
  };

  test("is a refusal that holds every deletion, and that keeping its group lifts", () => {
    const { refusals, writes, remedy } = planOfDrain(EVERYTHING, down("extra.io", balancer));
    assert.deepEqual([refusals, writes], [["unreadable: APIService v1.extra.io"], []]);
    assert.deepEqual(remedy, { externalKinds: { "extra.io": "keep" } });
    assert.equal(planOfDrain({}, down("extra.io")).result, undefined);
  });

  test("is none if it stores nothing, or if it stops after the teardown has read it", () => {
    for (const group of ["metrics.k8s.io", "external.metrics.k8s.io", "subresources.kubevirt.io", "stats.antrea.io"])
      assert.equal(planOfDrain({}, down(group)).result, "done");
    const { target, policy } = requestOf({});
    assert.equal(plansOf(target, policy, worldOf(balancer), down("extra.io"), down("extra.io"))[2].result, "done");
  });
});
