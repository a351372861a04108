// Pulumi's own deletes follow a drain, so the drain must not report as kept what those would destroy.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { idsOf } from "../../../../../provider/applyset/set-record";
import { refKey } from "../../../../../provider/objects/object";
import { plannedDeleteOf } from "../../../../../provider/resources/guards/cluster-delete";
import * as kit from "../../../../rig";
import { kustomization } from "../../../../support/gitops-objects";
import { planOf } from "../../../../support/planning";
import { refOf } from "../../../../support/rounds";
import { custom, disk, SHOP } from "../../../../support/selecting";
import { component, identityOf, resource, stackOf } from "../../../../support/stacks";
import { EVERYTHING, ids, planOfDrain, requestOf } from "../../../../support/whole-cluster";
import { finalized, idOf, ownedBy, withMetadata, withSpec } from "../../../../support/worlds";
import { decisionsOf, held } from "./roles-support";

const KEEP = { volumes: "keep" } as const;
const shop = kit.namespace("shop");
const database = (whenDeleted?) => kit.statefulSet({ name: "db", ...SHOP, storageClass: "disk", whenDeleted });
const [claim, volume] = disk("data-db-0", "disk.io", { labels: database().spec.selector.matchLabels });
const refused = [`data: ${idOf(claim)}`];

describe("a kept claim", () => {
  const refusalsWith = (deleted, ...objects) =>
    planOfDrain({ ...KEEP, stack: { deleted } }, deleted, objects.flat()).refusals;

  test("is refused if Pulumi deletes it, its namespace, or a StatefulSet that takes its claims along", () => {
    for (const deleted of [shop, database("Delete")]) {
      const { refusals, said } = planOfDrain({ ...KEEP, stack: { deleted: [deleted] } }, deleted, claim, volume);
      assert.deepEqual(refusals, refused);
      assert.match(said, new RegExp(`Pulumi deletes ${idOf(deleted)} next.*retainOnDelete`));
    }
    assert.deepEqual(refusalsWith([claim], volume), refused);
  });

  test("is refused if the finalizer of something in the stack's namespace may delete it", () => {
    const bundle = finalized(custom("Bundle.packs.io", "web", { namespace: "ops" }), "packs.io/cleanup");
    const tracked = withMetadata(claim, { labels: { "packs.io/bundle": "ops.web" } });
    const refusalsOf = (deleted) =>
      planOfDrain({ ...KEEP, external: "delete", stack: { deleted } }, deleted, bundle, tracked, volume).refusals;
    assert.deepEqual(refusalsOf([]), []);
    assert.ok(refusalsOf([kit.namespace("ops")]).includes(refused[0]));
  });

  test("is not refused if its disk outlives all that", () => {
    const retained = withSpec(volume, { persistentVolumeReclaimPolicy: "Retain" });
    assert.deepEqual(refusalsWith([shop], claim, retained), []);
    assert.deepEqual(refusalsWith([shop], claim), []);
    assert.deepEqual(refusalsWith([database()], claim, volume), []);
    assert.deepEqual(planOfDrain({ ...KEEP, stack: { forgotten: [shop] } }, shop, claim, volume).refusals, []);
    const owners = ["a", "b"].map((name) => kit.configMap({ name, ...SHOP }));
    const shared = withMetadata(claim, ownedBy(...owners));
    assert.deepEqual(refusalsWith([owners[0]], owners[1], shared, volume), []);
    assert.deepEqual(refusalsWith(owners, shared, volume), refused);
  });

  test("is not refused over the stack's GitOps parent, which the drain keeps from pruning", () => {
    assert.deepEqual(refusalsWith([kustomization([claim], { name: "apps", ...SHOP })], claim, volume), []);
  });

  test("is refused under any policy if the stack retains it and deletes its namespace", () => {
    const stack = { deleted: [shop], retained: [claim] };
    assert.deepEqual(planOfDrain({ ...EVERYTHING, stack }, shop, claim, volume).refusals, [`kept: ${idOf(claim)}`]);
  });

  test("is not said to outlast the destroy where its loss has consent", () => {
    const user = kit.pod({ name: "user", ...SHOP, volumes: [kit.claimVolume(claim.metadata.name)] });
    const options = { ...EVERYTHING, dependents: "keep", stack: { deleted: [shop] } } as const;
    const { refusals, left } = planOfDrain(options, shop, user, claim, volume);
    assert.deepEqual(refusals, []);
    assert.match(left[idOf(claim)], /Pulumi deletes Namespace shop next/);
  });

  test("needs no consent if the stack declares it and it only stays for a pod's sake", () => {
    const user = kit.pod({ name: "user", ...SHOP, volumes: [kit.claimVolume(claim.metadata.name)] });
    const refusalsOf = (deleted) =>
      planOfDrain({ dependents: "keep", stack: { deleted } }, shop, user, claim, volume).refusals;
    assert.deepEqual([refusalsOf([shop, claim]), refusalsOf([shop])], [[], refused]);
  });
});

test("keep is not offered where it would be refused", () => {
  const other = disk("other", "disk.io", { namespace: "blog" });
  const choicesWith = (deleted) => decisionsOf({ stack: { deleted } }, shop, claim, volume, other)[0].choices;
  assert.deepEqual([[shop], [claim], []].map(choicesWith), [["delete"], ["delete"], ["keep", "delete"]]);
});

describe("in a namespace that Pulumi deletes", () => {
  const stack = { deleted: [shop] };
  const [bucket, backup] = [held("Bucket.store.io", "logs"), held("Backup.db.io", "nightly")];

  test("a backup cannot be kept", () => {
    assert.deepEqual(planOfDrain({ ...KEEP, stack }, shop, backup).refusals, [`data: ${idOf(backup)}`]);
  });

  test("an external object cannot be kept, and still needs consent to go", () => {
    for (const external of ["keep", "wait"] as const) {
      assert.deepEqual(planOfDrain({ external, stack }, shop, bucket).refusals, [`external: ${idOf(bucket)}`]);
      assert.deepEqual(decisionsOf({ external, stack }, shop, bucket)[0].choices, ["delete"]);
    }
    assert.doesNotMatch(planOfDrain({ stack }, shop, bucket).advice, /To keep/);
    assert.deepEqual(planOfDrain({ external: "delete", stack }, shop, bucket).stages, [ids(bucket)]);
  });
});

const drainUnder = (env, ...resources) => ({
  wholeCluster: { stack: stackOf(...resources).objectsByFate({ identity: identityOf("main") }, env) },
});
const drainOf = (...resources) => drainUnder({}, ...resources);
const marked = (object, annotations = {}, labels = {}) =>
  withMetadata(object, { labels: { "app.kubernetes.io/managed-by": "pulumi", ...labels }, annotations });

describe("a claim that the stack's set declares", () => {
  const record = { parent: "app-1", inventoryNamespace: "default", formerNamespaces: [] };
  const set = (args, declared = [claim]) =>
    component("ManagedSet", "app", { args, set: record, declared: declared.map((one) => refKey(refOf(one))) });
  const member = (object, id = idsOf(record as never)[0]) =>
    marked(object, {}, { "applyset.kubernetes.io/part-of": id });
  const planned = (target, options = {}, live = member(claim)) =>
    planOf(target, requestOf(options).policy, member(shop), live, volume);

  test("can be kept only if the set keeps it too, and its namespace stays", () => {
    const refusalsOf = (...resources) => planned(drainOf(...resources), KEEP).refusals;
    assert.deepEqual(refusalsOf(set({})), refused);
    assert.deepEqual(refusalsOf(set(KEEP)), []);
    assert.deepEqual(refusalsOf(set(KEEP, [shop, claim])), []);
    assert.deepEqual(refusalsOf(set(KEEP), resource("kubernetes:core/v1:Namespace", "shop")), [`kept: ${idOf(claim)}`]);
  });

  test("can be kept by an override only if that reaches the set", async () => {
    const cluster = resource("aws:eks/cluster:Cluster", "main");
    const boundTo = { urn: cluster.urn, id: cluster.id };
    const guard = component("ClusterGuard", "guard", { args: { cluster: cluster.urn }, boundTo });
    const refusalsUnder = async (more) => {
      const view = { stack: stackOf(cluster, set({}), guard), env: { K8S_TEARDOWN_VOLUMES: "keep", ...more } };
      const drain = await plannedDeleteOf(guard.outputs as never, view as never);
      assert.ok("request" in drain);
      return planned(drain.request.target, KEEP).refusals;
    };
    assert.deepEqual(await refusalsUnder({}), []);
    assert.deepEqual(await refusalsUnder({ K8S_TEARDOWN_ONLY: "guard" }), refused);
  });

  test("is deleted without consent only if the set would delete it", () => {
    const stagesOf = (...given: Parameters<typeof planned>) => planned(...given).stages;
    assert.deepEqual(stagesOf(drainOf(set({}))), [ids(claim)]);
    assert.deepEqual(stagesOf(drainOf(set(KEEP))), []);
    assert.deepEqual(stagesOf(drainOf(set(KEEP)), EVERYTHING), []);
    assert.deepEqual(stagesOf(drainUnder({ K8S_TEARDOWN_SKIP: "app" }, set({}))), []);
    assert.deepEqual(stagesOf(drainOf(set({})), {}, member(claim, "another-set")), []);
  });
});

test("an object of another Helm release is not the stack's, although its Release lists that name", () => {
  const resourceNames = { "PersistentVolumeClaim/v1": ["shop/data-db-0"] };
  const target = drainOf(resource("kubernetes:helm.sh/v3:Release", "db", { outputs: { name: "db-1", resourceNames } }));
  const refusalsOf = (name) =>
    planOf(target, {}, marked(claim, { "meta.helm.sh/release-name": name }), volume).refusals;
  assert.deepEqual([refusalsOf("db-1"), refusalsOf("db-2")], [[], [`managed: ${idOf(claim)}`]]);
});

describe("what Helm keeps of the stack's Release", () => {
  const release = (key, id) =>
    resource("kubernetes:helm.sh/v3:Release", "chart", { outputs: { resourceNames: { [key]: [id] } } });
  const KEPT = { "helm.sh/resource-policy": "keep" };

  test("is not declared data, nor another stack's", () => {
    const target = drainOf(release("PersistentVolumeClaim/v1", "shop/data-db-0"));
    const refusalsOf = (object, policy) =>
      planOf(target, { ...requestOf(policy).policy, keepMarkers: "ignore" }, object, volume).refusals;
    assert.deepEqual(refusalsOf(marked(claim), {}), []);
    assert.deepEqual(refusalsOf(marked(claim, KEPT), {}), refused);
    assert.deepEqual(refusalsOf(marked(claim, KEPT), KEEP), []);
    assert.deepEqual(refusalsOf(marked(claim, KEPT), EVERYTHING), []);
  });

  test("takes nothing along", () => {
    const parent = kustomization([], { name: "apps", ...SHOP });
    const goes = (annotations) => {
      const target = drainOf(release("Namespace/v1", "shop"));
      const { world, exceptions } = planOf(target, {}, marked(shop, annotations), parent).plan;
      return exceptions.goesWithStack(world.byUid(idOf(parent)));
    };
    assert.deepEqual([goes({}), goes(KEPT)], [true, false]);
  });
});
