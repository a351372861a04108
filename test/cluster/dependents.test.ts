import assert from "node:assert/strict";
import { describe, test } from "node:test";
import {
  claim,
  claimVolume,
  configMap,
  crd,
  daemonSet,
  deployment,
  inlineVolume,
  job,
  manifest,
  namespace,
  ownedBy,
  pod,
  ref,
  service,
  statefulSet,
  until,
  useRig,
} from "../rig";
import { webhookFor } from "../support/audit-objects";
import { assertAlive, assertGone, assertResult, named, runEngine, writesOf, type RunOptions } from "./engine";
import { boundVolume, DELETE_ALL, driverScene } from "./volumes-scene";

const rig = useRig();

/** Users of a driver that hold no data. */
async function usersScene(name: string) {
  const scene = await driverScene(rig, name);
  const volumes = [inlineVolume(scene.driver.options.name)];
  return {
    ...scene,
    using: { namespace: name, volumes },
    async assertRefuses(policy: RunOptions, code, message: RegExp) {
      const proxy = await rig.proxy();
      const run = await scene.drain({ ...policy, skipsPatience: true }, proxy);
      assertResult(run, "refused", code);
      assert.deepEqual(writesOf(proxy), []);
      assert.match(run.message, message);
      assert.match(run.message, /Nothing was deleted/);
      return run;
    },
  };
}

describe("a guard's dependents", { concurrency: 6 }, () => {
  test("are refused by default, and go by the remedy", async () => {
    const { here, mount, assertRefuses, drain, assertDrained } = await usersScene("patient");
    await mount(1, statefulSet({ name: "db", ...here }));
    const run = await assertRefuses({}, "in-use", /patient\/(data-)?db/);
    assert.deepEqual(run.remedy, DELETE_ALL);
    assertResult(await drain(run.remedy), "done");
    await assertDrained();
  });

  test("[main] go from their top owner, with all that it owns", async () => {
    const { using, mount, drain, assertDrained } = await usersScene("top");
    const [, release] = await rig.api.apply(
      crd({ group: "top.example.com", kind: "Release" }),
      manifest("top.example.com/v1", "Release", { name: "release", ...using }),
    );
    const ownerReferences = [{ ...ownedBy(release), controller: true }];
    const users = await mount(
      5,
      deployment({ name: "web", ...using, replicas: 2, ownerReferences }),
      configMap({ name: "settings", ...using, ownerReferences }),
      daemonSet({ name: "agent", ...using }),
      job({ name: "batch", ...using }),
      pod({ name: "bare", ...using }),
    );
    const bystanders = await rig.api.apply(deployment({ name: "other", namespace: "top" }));
    const proxy = await rig.proxy();

    assertResult(await drain({ dependents: "delete" }, proxy), "done");
    await assertDrained();
    await assertGone(rig, release, users);
    await assertAlive(rig, bystanders);
    const chain = writesOf(proxy).filter((write) => /\/(release|web)/.test(write));
    assert.match(chain[0], /releases\/release/);
  });

  test("do not take an owner that only anchors them, such as a Node or a ConfigMap", async () => {
    const { using, mount, drain, assertDrained } = await usersScene("static");
    const node = await rig.api.get(ref("v1", "Node", "node-1"));
    const [anchor] = await rig.api.apply(configMap({ name: "anchor", ...using }));
    const under = (owner, name) => pod({ name, ...using, ownerReferences: [{ ...ownedBy(owner), controller: true }] });
    await mount(2, under(node, "mirror"), under(anchor, "anchored"));
    assertResult(await drain({ dependents: "delete" }), "done");
    await assertDrained();
    await assertAlive(rig, node, anchor);
  });

  test("outside `namespaces` are a refusal, or with outOfScope ignored, are left with their disks", async () => {
    const { driver, here, mount, drain, assertRefuses } = await usersScene("tenant");
    const [ours, , theirs] = await mount(
      2,
      statefulSet({ name: "db", ...here }),
      namespace("neighbour"),
      statefulSet({ name: "db", ...here, namespace: "neighbour" }),
    );
    const bounded = { ...DELETE_ALL, namespaces: ["tenant"] };
    await assertRefuses(bounded, "out-of-scope", /neighbour\//);

    assertResult(await drain({ ...bounded, outOfScope: "ignore" }), "done");
    assert.deepEqual(
      driver.entries().map(({ kind }) => kind),
      ["disk", "attachment", "staged", "mount"],
    );
    await assertGone(rig, ours);
    await assertAlive(rig, theirs, ref("v1", "PersistentVolumeClaim", "data-db-0", "neighbour"));
  });

  test("outside `labelSelector` are a refusal, or with outOfScope ignored, are left", async () => {
    const { driver, using, mount, drain, assertRefuses } = await usersScene("labelled");
    const [ours, ...theirs] = await mount(
      3,
      deployment({ name: "ours", ...using, labels: { team: "a" } }),
      deployment({ name: "theirs", ...using, labels: { team: "b" } }),
      deployment({ name: "unlabelled", ...using }),
    );
    const bounded = { ...DELETE_ALL, labelSelector: "team in (a, c)" };
    await assertRefuses(bounded, "out-of-scope", /labelled\/(theirs|unlabelled)/);

    assertResult(await drain({ ...bounded, outOfScope: "ignore" }), "done");
    assert.equal(driver.entries("mount").length, 2);
    await assertGone(rig, ours);
    await assertAlive(rig, theirs);
  });

  test("within the bound do not take an owner that is outside it", async () => {
    const { using, mount, assertRefuses } = await usersScene("climber");
    const [, owner] = await rig.api.apply(
      crd({ group: "climber.example.com", kind: "Platform", scope: "Cluster" }),
      manifest("climber.example.com/v1", "Platform", { name: "climber-owner" }),
    );
    await mount(1, deployment({ name: "web", ...using, ownerReferences: [{ ...ownedBy(owner), controller: true }] }));
    await assertRefuses({ ...DELETE_ALL, namespaces: ["climber"] }, "out-of-scope", /climber-owner/);
  });

  test("with any keep marker are a refusal, unless markers are ignored", async () => {
    const { using, mount, drain, assertRefuses, assertDrained } = await usersScene("marked");
    const [kept] = await mount(2, deployment({ name: "kept", ...using }), deployment({ name: "plain", ...using }));
    const markers = {
      "helm.sh/resource-policy": " Keep ",
      "kapp.k14s.io/delete-strategy": "orphan",
      "client.lifecycle.config.k8s.io/deletion": "detach",
      "cli-utils.sigs.k8s.io/on-remove": "keep",
      "argocd.argoproj.io/sync-options": "Prune=false, Delete=false",
      "kustomize.toolkit.fluxcd.io/prune": "disabled",
    };
    for (const [key, value] of Object.entries(markers)) {
      await rig.api.patch(kept, [{ op: "replace", path: "/metadata/annotations", value: { [key]: value } }]);
      const run = await assertRefuses(DELETE_ALL, "kept", RegExp(`marked/kept[^]*${key}`));
      assert.equal(run.remedy.keepMarkers, "ignore");
    }
    assertResult(await drain({ ...DELETE_ALL, keepMarkers: "ignore" }), "done");
    await assertDrained();
  });

  test("are a refusal when their owner's cascade reaches a kept object", async () => {
    const { using, mount, assertRefuses } = await usersScene("cascade");
    const [web] = await mount(1, deployment({ name: "web", ...using }));
    const annotations = { "helm.sh/resource-policy": "keep" };
    await rig.api.apply(configMap({ name: "precious", ...using, annotations, ownerReferences: [ownedBy(web, false)] }));
    await assertRefuses(DELETE_ALL, "kept", /cascade\/precious/);
  });

  test("are a refusal when their cascade would take a claim, be it another driver's", async () => {
    const { using, mount, drain, assertRefuses, assertDrained } = await usersScene("owning");
    const other = await driverScene(rig, "owning-other", { deleteMs: 1000 });
    const foreign = { namespace: "owning", storageClass: other.driver.storageClass };
    const [web] = await mount(1, deployment({ name: "web", ...using }));
    const [data] = await rig.api.apply(claim({ name: "data", ...foreign, ownerReferences: [ownedBy(web)] }));
    await boundVolume(rig, data);

    const run = await assertRefuses({ dependents: "delete" }, "data", /owning\/data/);
    assert.equal(run.remedy.volumes, "delete");
    assertResult(await drain(DELETE_ALL), "done");
    await assertDrained();
    await other.assertDrained();
  });

  test("are a refusal when a StatefulSet would destroy its claims, even if volumes are to be kept", async () => {
    const { here, mount, assertRefuses } = await usersScene("retention");
    await mount(1, statefulSet({ name: "db", ...here, whenDeleted: "Delete" }));
    await assertRefuses({ dependents: "delete" }, "data", /retention\/data-db-0/);
    await assertRefuses({ dependents: "delete", volumes: "keep" }, undefined, /retention\/data-db-0/);
  });

  test("that are a fail-closed webhook's backend go after that webhook, and leave no request failing", async () => {
    const { using, mount, drain, assertDrained } = await usersScene("admitting");
    const backend = service({ name: "policy", ...using, spec: { selector: { app: "policy" } } });
    await mount(1, deployment({ name: "policy", ...using }), backend, webhookFor("policy", backend));
    const template = { spec: { containers: [{ name: "main", image: "web" }] } };
    const probe = manifest("v1", "PodTemplate", { name: "probe" }, { template });
    const isAdmitted = () =>
      rig.api.request("POST", "/api/v1/namespaces/admitting/podtemplates?dryRun=All", probe).catch(() => false);
    // The rig's pods serve nothing, so the webhook fails each request for as long as it is registered.
    await until(async () => !(await isAdmitted()));

    const proxy = await rig.proxy();
    assertResult(await drain(DELETE_ALL, proxy), "done");
    assert.match(writesOf(proxy).join(), /^DELETE validatingwebhookconfigurations\/policy.*DELETE deployments\/policy/);
    await assertDrained();
    await until(isAdmitted);
  });

  test("stay, with a warning, under `keep`", async () => {
    const { driver, here, mount, drain, claims } = await usersScene("keeping");
    const [db] = await mount(1, statefulSet({ name: "db", ...here }));
    const data = await claims();
    const proxy = await rig.proxy();

    const run = await drain({ dependents: "keep", volumes: "keep" }, proxy);
    assertResult(run, "done");
    assert.deepEqual(writesOf(proxy), []);
    assert.match(run.warnings, /keeping\/db/);
    assert.match(run.warnings, /keeping\/data-db-0/);

    assertResult(await drain({ dependents: "delete", volumes: "keep" }), "done");
    assert.deepEqual(
      driver.entries().map(({ kind }) => kind),
      ["disk"],
    );
    await assertGone(rig, db);
    await assertAlive(rig, data);
  });

  test("that stay keep their claims from being deleted under them", async () => {
    const { here, mount, drain, assertRefuses } = await usersScene("in-use");
    const users = await mount(
      1,
      claim({ name: "data", ...here }),
      deployment({ name: "web", ...here, volumes: [claimVolume("data")] }),
    );
    await assertRefuses({ volumes: "delete" }, "in-use", /in-use\/web/);
    assertResult(await drain({ dependents: "keep", volumes: "delete" }), "done");
    await assertAlive(rig, users);
  });

  test("that a stack manages go only by an override", async () => {
    const { using, mount, drain, assertRefuses, assertDrained } = await usersScene("managed");
    await rig.api.as({ fieldManager: "pulumi-kubernetes-0a1b2c3d" }).apply(deployment({ name: "web", ...using }));
    await mount(2, deployment({ name: "plain", ...using }));
    await assertRefuses(DELETE_ALL, "managed", /managed\/web/);
    assertResult(await drain({ ...DELETE_ALL, evenManaged: { dependents: true, volumes: false } }), "done");
    await assertDrained();
  });

  test("include a finished pod that still holds its claim", async () => {
    const { driver, here, drain, assertDrained } = await usersScene("finished");
    const [, batch] = await rig.api.apply(
      claim({ name: "data", ...here }),
      job({ name: "batch", ...here, volumes: [claimVolume("data")], behaviour: "complete" }),
    );
    await until(async () => (await rig.api.get(batch)).status.succeeded && driver.entries().length === 1);
    assertResult(await drain(DELETE_ALL), "done");
    await assertDrained();
    await assertGone(rig, batch);
  });

  test("of a named claim are refused, and the claim is left whole", async () => {
    const { here, mount, assertDrained } = await usersScene("named");
    const [data, web] = await mount(
      1,
      claim({ name: "data", ...here }),
      deployment({ name: "web", ...here, volumes: [claimVolume("data")] }),
    );
    assertResult(await runEngine(rig, named(data), { volumes: "delete", skipsPatience: true }), "refused", "in-use");
    await assertAlive(rig, data, web);
    assertResult(await runEngine(rig, named(data), DELETE_ALL), "done");
    await assertDrained();
  });
});
