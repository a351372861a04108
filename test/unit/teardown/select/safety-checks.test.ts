import assert from "node:assert/strict";
import { describe, test } from "node:test";
import * as kit from "../../../rig";
import { claimVolume, configMap, crd, manifest, namespace, rule, statefulSet, type KubeObject } from "../../../rig";
import { boundClaim, named } from "../../../support/audit-objects";
import { CONSENT, declared, planOf } from "../../../support/planning";
import { annotated, labelled } from "../../../support/gitops-objects";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { controller, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";

const here = { namespace: "shop" };
const keep = (object: KubeObject) => annotated(object, "helm.sh/resource-policy", "keep");
const inStack = (object: KubeObject) => labelled(object, "app.kubernetes.io/managed-by", "pulumi");
const childOf = (owner: KubeObject, object: KubeObject) => ({
  ...object,
  metadata: { ...object.metadata, ...ownedBy(owner) },
});
const [data, volume] = boundClaim("data");
const CLAIM = idOf(data);
const owner = widget("owner");
const widgets = crd({ group: "acme.io", kind: "Widget" });
const web = kit.deployment({ name: "web", ...here, volumes: [claimVolume("data")] });
const reader = kit.pod({ name: "reader", ...here, volumes: [claimVolume("data")] });
const driverGuard = { served: { drivers: ["disk.example.com"] } };

describe("a keep marker", () => {
  const secret = keep(kit.secret({ name: "key", ...here, ...ownedBy(owner) }));

  test("on a child protects its owner, unless markers are ignored", () => {
    const { refusals, writes, remedy } = planOf(named(owner), CONSENT, owner, secret);
    assert.deepEqual([refusals, writes, remedy], [["kept: Secret shop/key"], [], { keepMarkers: "ignore" }]);
    assert.deepEqual(planOf(named(owner), { keepMarkers: "ignore" }, owner, secret).writes, [
      "delete Widget shop/owner",
    ]);
  });

  test("may be in a list that fails, so the delete waits, unless the role may never list it", () => {
    const writesIf = (denied: boolean) =>
      planOf(named(owner), {}, blindTo(worldOf(owner, secret), "Secret", { denied })).writes;
    assert.deepEqual([writesIf(false), writesIf(true)], [[], ["delete Widget shop/owner"]]);
  });

  test("on a token Secret protects its ServiceAccount, and no other", () => {
    const [account, other] = ["robot", "other"].map((name) => kit.serviceAccount({ name, ...here }));
    const token = keep(
      kit.secret({ name: "token", ...here, annotations: { "kubernetes.io/service-account.name": "robot" } }),
    );
    assert.deepEqual(planOf(named(account), {}, account, token).refusals, ["kept: Secret shop/token"]);
    assert.deepEqual(planOf(named(other), {}, other, token).refusals, []);
    const { writes, left } = planOf(declared(account, token), {}, account, token);
    assert.deepEqual([writes, Object.keys(left)], [[], ["Secret shop/token", "ServiceAccount shop/robot"]]);
  });

  test("on a workload protects its claim, unless the claim is named or the workload is being deleted", () => {
    const refusalsOf = (target, workload) => planOf(target, CONSENT, owner, childOf(owner, data), workload).refusals;
    assert.deepEqual(refusalsOf(named(owner), keep(web)), ["kept: Deployment shop/web"]);
    assert.deepEqual(refusalsOf(named(data), keep(web)), []);
    const { plan } = planOf(named(owner), CONSENT, owner, childOf(owner, data), terminating(keep(web)));
    assert.deepEqual(
      plan.groups.flatMap(({ hazards }) => hazards),
      [],
    );
  });
});

describe("what is never deleted", () => {
  test("is a system namespace, and not another object of that name", () => {
    const [system, namesake] = [namespace("kube-system"), configMap({ name: "kube-system", ...here })];
    assert.deepEqual(planOf(named(system), CONSENT, system).refusals, ["protected: Namespace kube-system"]);
    assert.deepEqual(planOf(named(namesake), {}, namesake).refusals, []);
  });

  test("is the guarded controller, and whatever else of its install a namespace would take along", () => {
    const tenant = manifest("acme.io/v1", "Tenant", { name: "platform" });
    const [workload, ...rest] = controller("operator", [rule("acme.io", "tenants", "update")]);
    const install = [crd({ group: "acme.io", kind: "Tenant", scope: "Cluster" }), workload, ...rest];
    const running = manifest("apps/v1", "ReplicaSet", {
      name: "operator-1",
      namespace: "system",
      ...ownedBy(workload),
    });
    const world = [tenant, namespace("system", ownedBy(tenant)), install, running];
    const { refusals } = planOf({ install: install.map(refOf) }, CONSENT, ...world);
    const expected = ["Deployment system/operator", "ReplicaSet system/operator-1", "ServiceAccount system/operator"];
    assert.deepEqual(
      refusals,
      expected.map((name) => `protected: ${name}`),
    );
  });

  test("is a guarded controller that belongs to one of its own objects", () => {
    const [workload, ...rest] = controller("operator", [rule("acme.io", "widgets", "update")], here);
    const install = [widgets, childOf(owner, workload), ...rest];
    const { writes } = planOf({ install: install.map(refOf) }, CONSENT, install, owner);
    assert.deepEqual(writes, []);
  });
});

describe("an object that must stay", () => {
  test("holds the namespace, the CRD or the claim that it needs", () => {
    const saidFor = (target, ...objects) => planOf(target, { dependents: "keep", volumes: "delete" }, ...objects).said;
    assert.match(
      saidFor(named(namespace("shop")), namespace("shop"), owner),
      /owner would be deleted with it: .* is kept/,
    );
    assert.match(saidFor(named(widgets), widgets, owner), /owner would be deleted with it: .* is kept/);
    assert.match(saidFor(named(data), data, reader), /reader mounts claim data: .* is kept/);
  });

  test("because it is another tenant's holds its CRD", () => {
    const policy = { ...CONSENT, namespaces: ["other"], outOfScope: "ignore" } as const;
    assert.deepEqual(planOf(named(widgets), policy, widgets, owner).refusals, ["out-of-scope: Widget shop/owner"]);
  });
});

describe("an object that its add-on lets nobody delete", () => {
  const settings = annotated(widgets, "pulumi-kubernetes-teardown/undeletable", "true");
  const CRD = `delete ${idOf(widgets)}`;

  test("is left by a guard", () => {
    const { writes, left } = planOf({ served: { groups: ["acme.io"] } }, CONSENT, settings, owner);
    assert.deepEqual([writes, Object.keys(left)], [[], ["Widget shop/owner"]]);
  });

  test("goes with its CRD, which takes the same consent as deleting it", () => {
    assert.deepEqual(planOf(named(settings), CONSENT, settings, owner).writes, [CRD]);
    assert.deepEqual(planOf(named(settings), {}, settings, owner).refusals, ["in-use: Widget shop/owner"]);
    assert.deepEqual(planOf(declared(settings, owner), {}, settings, owner).writes, [CRD]);
  });
});

describe("a claim", () => {
  test("needs consent when it is named, and none when it is declared or ephemeral", () => {
    assert.deepEqual(planOf(named(data), {}, data).refusals, [`data: ${CLAIM}`]);
    assert.deepEqual(planOf(declared(data), {}, data).writes, [`delete ${CLAIM}`]);
    assert.deepEqual(planOf(declared(owner), {}, owner, childOf(owner, data)).refusals, [`data: ${CLAIM}`]);
    const job = kit.pod({ name: "job", ...here, volumes: [kit.ephemeralVolume("disk")] });
    const scratch = kit.claim({ name: "job-scratch", ...here, storageClass: "disk", ...ownedBy(job) });
    assert.deepEqual(planOf(named(job), {}, job, scratch).writes, ["delete Pod shop/job"]);
  });

  test("outside the policy's namespaces is refused, even under a target", () => {
    const { refusals } = planOf(named(owner), { ...CONSENT, namespaces: ["other"] }, owner, childOf(owner, data));
    assert.deepEqual(refusals, [`out-of-scope: ${CLAIM}`]);
  });

  test("is as protected as the workload that a stack manages, unless an override says otherwise", () => {
    const MANAGED = [`managed: ${CLAIM}`];
    const refusalsOf = (policy, ...objects) =>
      planOf(driverGuard, { ...CONSENT, ...policy }, volume, ...objects).refusals;
    const evenManaged = { dependents: true, volumes: false };
    assert.deepEqual(refusalsOf({}, inStack(data)), MANAGED);
    assert.deepEqual(refusalsOf({ evenManaged }, data, inStack(web)), MANAGED);
    assert.deepEqual(refusalsOf({ evenManaged }, data, childOf(owner, web), inStack(owner)), MANAGED);
    assert.deepEqual(refusalsOf({ evenManaged: { dependents: true, volumes: true } }, data, inStack(web)), []);
    assert.deepEqual(refusalsOf({ evenManaged }, data, terminating(childOf(owner, web)), inStack(owner)), []);
    assert.deepEqual(refusalsOf({ evenManaged }, data, childOf(owner, web), terminating(inStack(owner))), []);
    assert.deepEqual(planOf(named(web, data), CONSENT, inStack(web), data).refusals, []);
    assert.deepEqual(planOf(named(data), CONSENT, inStack(web), data).refusals, MANAGED);
  });

  test("that the role cannot list may go with a namespace, or with a StatefulSet that deletes its claims", () => {
    const refusalsOf = (object: KubeObject, denied = true) =>
      planOf(named(object), {}, blindTo(worldOf(object, data), "PersistentVolumeClaim", { denied })).refusals;
    const db = (whenDeleted) => statefulSet({ name: "db", ...here, storageClass: "disk", whenDeleted });
    assert.deepEqual(refusalsOf(namespace("shop")), ["unreadable: Namespace shop"]);
    assert.deepEqual(refusalsOf(db("Delete")), ["unreadable: StatefulSet shop/db"]);
    assert.deepEqual([refusalsOf(db("Retain")), refusalsOf(db("Delete"), false)], [[], []]);
  });
});

test("a volume needs consent if an owner takes it along, and none if it is named", () => {
  const pool = manifest("acme.io/v1", "Pool", { name: "fast" });
  const spare = manifest("v1", "PersistentVolume", { name: "spare" }, { spec: {} });
  assert.deepEqual(planOf(named(pool), {}, pool, childOf(pool, spare)).refusals, ["data: PersistentVolume spare"]);
  assert.deepEqual(planOf(named(spare), {}, spare).writes, ["delete PersistentVolume spare"]);
});
