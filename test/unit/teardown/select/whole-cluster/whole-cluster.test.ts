import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { roleOf } from "../../../../../provider/teardown/select/whole-cluster/roles";
import {
  claimVolume,
  configMap,
  crd,
  csiDriverInstall,
  daemonSet,
  deployment,
  ingress,
  job,
  manifest,
} from "../../../../rig";
import { namespace, pod, secret, service, serviceAccount, snapshot, statefulSet, storageClass } from "../../../../rig";
import { boundClaim, kustomizationOf, webhookFor } from "../../../../support/audit-objects";
import { database, EVERYTHING, ids, operatorOn, planOfDrain, requestOf } from "../../../../support/whole-cluster";
import { teardownOf } from "../../../../support/planning";
import { blindTo, terminating } from "../../../../support/rounds";
import { finalized, idOf, ownedBy, runningPodOf, widget, worldOf, withMetadata } from "../../../../support/worlds";
import { app, backup, balancer, byPulumi, claim, here, volume } from "./whole-cluster-support";

describe("a whole cluster's teardown does not delete", () => {
  test("what holds nothing outside the cluster", () => {
    const held = (object) => finalized(object, "acme.io/tracking");
    const { members, refusals, left } = planOfDrain(
      EVERYTHING,
      operatorOn("node-1"),
      [
        deployment({ name: "idle", ...here }),
        service({ name: "inner", ...here }),
        configMap({ name: "settings", ...here }),
        widget("plain"),
      ],
      [namespace("shop"), serviceAccount({ name: "app", ...here }), manifest("v1", "Node", { name: "node-1" })].map(
        held,
      ),
      held(storageClass({ name: "disk", provisioner: "disk.example.com" })),
      held(kustomizationOf()),
      finalized(
        manifest("source.toolkit.fluxcd.io/v1", "GitRepository", { name: "apps", ...here }),
        "finalizers.fluxcd.io",
      ),
    );
    assert.deepEqual([members, refusals, left], [[], [], {}]);
  });

  test("claims, snapshots or external objects by default, and one remedy lifts all three refusals", () => {
    const { refusals, remedy } = planOfDrain({}, claim, volume, backup, database(), balancer);
    assert.deepEqual(refusals, [`data: ${idOf(claim)}`, `data: ${idOf(backup)}`, `external: ${idOf(database())}`]);
    assert.deepEqual(remedy, { volumes: "keep", external: "keep" });
  });

  test("anything at first sight of a refusal, since nobody else is about to lift it", () => {
    const { target, policy } = requestOf({});
    assert.equal(teardownOf(target, policy)(1, worldOf(claim, volume, balancer)).result, "refused");
  });

  test("what a policy keeps, or the workloads that use it", () => {
    const { members, left } = planOfDrain(
      { volumes: "keep", external: "keep", dependents: "keep" },
      [claim, volume, app, runningPodOf(app), database(), balancer],
      manifest(
        "storage.k8s.io/v1",
        "VolumeAttachment",
        { name: "va" },
        { spec: { source: { persistentVolumeName: "pv-data" } } },
      ),
    );
    assert.deepEqual([members, Object.keys(left).sort()], [[], ids(claim, database(), balancer)]);
  });

  test("the claims of a kept external object", () => {
    const owned = withMetadata(app, ownedBy(database()));
    const { members } = planOfDrain({ volumes: "delete", external: "keep" }, database(), owned, claim, volume);
    assert.deepEqual(members, []);
  });

  test("an external object for the sake of its load balancer, without consent", () => {
    const objects = [database(), withMetadata(balancer, ownedBy(database()))];
    assert.deepEqual(planOfDrain({}, objects).refusals, [`external: ${idOf(database())}`]);
    assert.deepEqual(planOfDrain({ external: "keep" }, objects).members, []);
  });

  test("a load balancer for the sake of the external object that owns it, without consent", () => {
    const objects = [database(), withMetadata(balancer, ownedBy(database()))];
    const refusalsWith = (options) => planOfDrain({ external: "delete", ...options }, objects).refusals;
    assert.deepEqual(refusalsWith({ dependents: "keep" }), [`kept: ${idOf(balancer)}`]);
    assert.deepEqual(refusalsWith({ dependents: "wait" }), [`in-use: ${idOf(balancer)}`]);
    assert.deepEqual(refusalsWith({ dependents: "wait", stack: { deleted: [database()] } }), []);
    assert.deepEqual(refusalsWith({}), []);
    assert.deepEqual(planOfDrain({ external: "delete", dependents: "keep" }, database()).stages, [ids(database())]);
  });

  test("the owner of a kept external object, although the load balancer of that owner goes", () => {
    const owner = widget("site");
    const objects = [owner, database("database", ownedBy(owner)), withMetadata(balancer, ownedBy(owner))];
    const { refusals, members } = planOfDrain({ external: "keep" }, objects);
    assert.deepEqual([refusals, members], [[], ids(balancer)]);
  });

  for (const workload of [app, job({ name: "once", ...here, volumes: [claimVolume("data")] })]) {
    test(`a retained ${workload.kind}, its claim or that claim's snapshot`, () => {
      const [other, otherVolume] = boundClaim("other");
      const copy = snapshot({ name: "copy", ...here, claim: "other", snapshotClass: "disk" });
      const objects = [workload, claim, volume, backup, other, otherVolume, copy];
      const { members, left, refusals } = planOfDrain({ ...EVERYTHING, stack: { retained: [workload] } }, objects);
      assert.deepEqual([members, refusals], [ids(other, otherVolume, copy), []]);
      assert.equal(left[idOf(workload)], "the stack retains it");
      assert.equal(left[idOf(claim)], `it holds data of ${idOf(workload)}, which the stack retains`);
    });
  }

  test("the claims of a retained object's StatefulSet, or the claim of a retained volume", () => {
    const db = statefulSet({ name: "db", ...here, storageClass: "disk", replicas: 0, ...ownedBy(database()) });
    const stack = { retained: [database(), volume] };
    const ofDb = boundClaim("data-db-0").map((one) => withMetadata(one, { labels: { app: "db" } }));
    assert.deepEqual(planOfDrain({ ...EVERYTHING, stack }, database(), db, ofDb, claim, volume).members, []);
  });

  test("the owner of a retained object, and it refuses if Pulumi is about to delete that owner", () => {
    const child = configMap({ name: "child", ...here, ...ownedBy(database()) });
    const { members, left } = planOfDrain({ ...EVERYTHING, stack: { retained: [child] } }, database(), child);
    assert.deepEqual([members, left[idOf(database())]], [[], `it is needed for ${idOf(child)}, which stays`]);
    const { refusals, remedy, advice } = planOfDrain(
      { ...EVERYTHING, stack: { retained: [child], deleted: [database()] } },
      database(),
      child,
    );
    assert.match(advice, /stop keeping it/);
    assert.deepEqual([refusals, remedy], [[`kept: ${idOf(child)}`], undefined]);
  });

  test("what another stack manages, or the data of that, and it names the stack where it can", () => {
    const annotations = { "pulumi-kubernetes-teardown/stack": "acme/shop/prod" };
    const ofSet = withMetadata(balancer, { labels: { "applyset.kubernetes.io/part-of": "id" }, annotations });
    const { refusals, causes } = planOfDrain(
      { ...EVERYTHING, stack: {} },
      ofSet,
      byPulumi(app),
      claim,
      volume,
      byPulumi(database()),
    );
    assert.deepEqual(
      refusals,
      ids(ofSet, claim, database()).map((id) => `managed: ${id}`),
    );
    assert.match(causes, /managed by stack acme\/shop\/prod/);
    assert.match(causes, /managed by a Pulumi stack/);
  });

  test("a GitOps parent, even if its owner goes", () => {
    const parent = withMetadata(kustomizationOf(), ownedBy(database()));
    const owned = planOfDrain(EVERYTHING, database(), parent, withMetadata(balancer, ownedBy(database())));
    assert.deepEqual(owned.stages, [ids(balancer)]);
    const tenant = finalized(manifest("acme.io/v1", "Tenant", { name: "shop" }), "acme.io/cleanup");
    const inside = planOfDrain(EVERYTHING, tenant, namespace("shop", ownedBy(tenant)), kustomizationOf());
    assert.deepEqual(inside.refusals, [`dead-end: ${idOf(kustomizationOf())}`]);
  });

  test("anything while a kind cannot be listed", () => {
    const world = worldOf(database(), balancer);
    assert.deepEqual(planOfDrain(EVERYTHING, blindTo(world, "Widget", { denied: true })).unread, ["Widget"]);
  });
});

describe("an object with a finalizer that the cluster's controllers need", () => {
  const install = finalized(manifest("install.io/v1", "Install", { name: "addon" }), "install.io/cleanup");
  const backend = deployment({ name: "hook", ...here, ...ownedBy(install) });
  const hook = service({ name: "hook", ...here, spec: { selector: { app: "hook" } } });
  const parts = {
    "a node agent": [daemonSet({ name: "agent", ...here, ...ownedBy(install) })],
    "a CSI driver's controller": csiDriverInstall({ name: "disk.example.com", ...here })
      .filter(({ kind }) => kind === "Deployment")
      .map((one) => withMetadata(one, ownedBy(install))),
    "a CRD": [crd({ group: "other.io", kind: "Gadget", ...ownedBy(install) })],
    "a webhook's backend": [backend, runningPodOf(backend), hook, webhookFor("hook", hook)],
  };
  for (const [what, objects] of Object.entries(parts)) {
    test(`is left and reported if it owns ${what}`, () => {
      const { members, left } = planOfDrain(EVERYTHING, install, objects);
      assert.deepEqual(members, []);
      assert.equal(
        left[idOf(install)],
        `it has finalizer install.io/cleanup, but the cluster's controllers need its ${idOf(objects[0])}`,
      );
    });
  }

  test("is left if a controller mounts it, and awaited if it is terminating already", () => {
    const credentials = finalized(secret({ name: "credentials", namespace: "system" }), "vault.io/lease");
    const operator = operatorOn("node-1", {
      volumes: [{ name: "key", secret: { secretName: "credentials" } }],
      podSpec: {},
    });
    const { members, left } = planOfDrain(EVERYTHING, operator, database(), credentials);
    assert.deepEqual(members, ids(database()));
    assert.match(left[idOf(credentials)], /controllers need it$/);
    assert.deepEqual(
      planOfDrain(EVERYTHING, operator, database(), terminating(credentials)).members,
      ids(database(), credentials),
    );
  });

  test("is still left, and not refused, once its controller's users have gone", () => {
    const operator = operatorOn("node-1", ownedBy(install));
    const { target, policy } = requestOf({ stack: { deleted: [database()] } });
    const read = teardownOf(target, policy);
    assert.deepEqual(read(1, worldOf(install, operator, database())).writes, [`delete ${idOf(database())}`]);
    read(2, worldOf(install, operator));
    const { result, left } = read(3, worldOf(install, operator));
    assert.deepEqual([result, Object.keys(left)], ["done", ids(install)]);
  });

  test("is not deleted as the owner of an external object", () => {
    const agent = daemonSet({ name: "agent", ...here, ...ownedBy(install) });
    assert.deepEqual(planOfDrain(EVERYTHING, install, agent, database("database", ownedBy(install))).stages, [
      ids(database()),
    ]);
  });

  test("goes if its controller serves only what goes with it", () => {
    const objects = [install, operatorOn("node-1", ownedBy(install)), database("database", ownedBy(install))];
    assert.ok(
      planOfDrain(EVERYTHING, ...objects)
        .stages.flat()
        .includes(idOf(install)),
    );
  });
});

describe("a whole cluster's teardown deletes", () => {
  test("every kind of load balancer, and the workloads in the way of a claim", () => {
    const front = ingress({ name: "front", ...here });
    const { stages, members } = planOfDrain(EVERYTHING, balancer, front, app, runningPodOf(app), claim, volume);
    assert.deepEqual(stages, [ids(app, balancer, front), ids(claim)]);
    assert.ok(members.includes(idOf(volume)));
  });

  test("a Secret with a finalizer after the load balancers, whatever it owns", () => {
    const key = finalized(secret({ name: "key", namespace: "other" }), "acme.io/in-use");
    const copy = serviceAccount({ name: "copy", namespace: "other", ...ownedBy(key) });
    assert.deepEqual(planOfDrain(EVERYTHING, key, copy, balancer).stages, [ids(balancer), ids(key)]);
  });

  test("only with consent under dependents: wait", () => {
    assert.deepEqual(planOfDrain({ dependents: "wait" }, balancer).refusals, [`in-use: ${idOf(balancer)}`]);
    assert.deepEqual(planOfDrain({ dependents: "wait" }, database()).refusals, [`external: ${idOf(database())}`]);
  });

  test("a released volume, by waiting for it", () => {
    const { members, stages } = planOfDrain({}, volume);
    assert.deepEqual([members, stages], [ids(volume), []]);
  });

  test("what GitOps would put back, but only if the server can block that", () => {
    const policy = manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", { name: "any" });
    assert.deepEqual(planOfDrain({}, balancer, kustomizationOf(balancer), policy).stages, [ids(balancer)]);
    assert.deepEqual(planOfDrain({}, balancer, kustomizationOf(balancer)).refusals, [`came-back: ${ids(balancer)}`]);
  });

  test("the owner that would make an external object again", () => {
    const inner = service({ name: "inner", ...here });
    const site = manifest("sites.io/v1", "Site", { name: "site", ...here });
    const objects = [inner, site, database("group", ownedBy(inner)), database("bucket", ownedBy(site))];
    assert.deepEqual(planOfDrain(EVERYTHING, objects).stages, [ids(inner, site)]);
  });

  test("a Secret with a finalizer after the objects that may use it", () => {
    const key = finalized(secret({ name: "key", namespace: "other" }), "acme.io/in-use");
    const runner = finalized(pod({ name: "runner", ...here }), "acme.io/result");
    assert.deepEqual(planOfDrain(EVERYTHING, key, balancer, runner).stages, [ids(balancer, runner), ids(key)]);
  });

  test("a controller's record of a load balancer, or a claim's snapshot, with no consent for external objects", () => {
    const labels = { "service.k8s.aws/stack-name": "web" };
    const children = [database("labelled", { labels }), database("owned", ownedBy(balancer))];
    const storage = [claim, volume, backup].map((one) => finalized(one, "disk.example.com/protection"));
    const isExternal = (object) => roleOf(worldOf(object), worldOf(object).objects[0]) !== undefined;
    assert.deepEqual([storage[1], children[0]].map(isExternal), [false, true]);
    assert.deepEqual(
      planOfDrain({ volumes: "delete" }, finalized(balancer, "acme.io/balancer"), children, storage).refusals,
      [],
    );
  });
});
