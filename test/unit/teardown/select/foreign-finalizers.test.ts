import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { claimVolume } from "../../../rig/manifests/storage";
import { deployment } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { custom, disk, fatesOf, guardOf, SHOP, written } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, runningPodOf, widget, worldOf } from "../../../support/worlds";
import { CLEANUP, guarding, heldBy, REFUSED, RIGHTS } from "./proof-support";

describe("a finalizer on somebody else's object", () => {
  const MARK = "acme.io/mark";
  const marker = controller("gizmo", [
    ...RIGHTS.status,
    rule(["", "db.io"], ["namespaces", "persistentvolumes", "persistentvolumeclaims", "databases"], WRITE),
  ]);
  const marked = (object: KubeObject) => written(object, { finalizers: { [MARK]: "gizmo" } });
  const team = [marked(namespace("team")), configMap({ name: "theirs", namespace: "team" })];

  for (const [title, target] of Object.entries({
    install: guardOf(marker),
    name: { served: { finalizers: ["acme.io/*"] } },
  })) {
    test(`never leads to deleting a namespace, or to that advice, for a guard by ${title}`, () => {
      const { refusals } = planOf(target, CONSENT, marker, team).plan;
      assert.deepEqual(fatesOf(target, [marker, team]), ["refuse Namespace team"]);
      assert.match(refusals[0].cause, /only marks/);
      assert.doesNotMatch(JSON.stringify(refusals[0].advice), /"delete"/);
    });

    test(`is expected to go with its cause, and refused if it outlasts that, for a guard by ${title}`, () => {
      const rounds = plansOf(
        target,
        CONSENT,
        worldOf(marker, team, heldBy("gizmo", widget("a", "team"))),
        worldOf(marker, team),
        worldOf(marker, team),
      );
      assert.deepEqual([rounds[0].writes, Object.keys(rounds[0].left)], [["delete Widget team/a"], ["Namespace team"]]);
      assert.deepEqual([rounds[2].writes, rounds[2].refusals], [[], ["in-use: Namespace team"]]);
    });
  }

  test("is refused before any write if what goes neither names the object, nor is in it, nor is named by the mark", () => {
    const fateOfTeam = (mark: string, spec: object = {}) =>
      guarding(marker, written(namespace("team"), { finalizers: { [mark]: "gizmo" } }), {
        ...heldBy("gizmo"),
        spec,
      })[1];
    assert.equal(fateOfTeam(MARK), "refuse Namespace team");
    assert.equal(fateOfTeam(MARK, { targetNamespace: "team" }), "leave Namespace team");
    assert.equal(fateOfTeam("acme.io/used-by-a"), "leave Namespace team");
  });

  test("selects an empty namespace only if the user names it", () => {
    assert.deepEqual(fatesOf({ served: { finalizers: [MARK] } }, [team[0]]), ["delete Namespace team"]);
    assert.deepEqual(guarding(marker, team[0]), ["refuse Namespace team"]);
  });

  test("is not explained by an object that the controller does not serve, or that may not be deleted", () => {
    const target = { install: guardOf(marker).install, served: { groups: ["queues.io"] } };
    const unrelated = written(custom("Broker.queues.io", "b"), { finalizers: { "queues.io/x": "queues" } });
    assert.ok(fatesOf(target, [marker, team, unrelated]).includes("refuse Namespace team"));
    assert.ok(fatesOf(guardOf(marker), [marker, team, marked(namespace("other"))]).includes("refuse Namespace team"));
    assert.ok(
      fatesOf(guardOf(marker), [marker, team, written(widget("a", "team"), { status: "gizmo" })]).includes(
        "leave Namespace team",
      ),
    );
  });

  test("does not select a custom resource that another controller serves", () => {
    const database = written(custom("Database.db.io", "main"), { finalizers: { [MARK]: "gizmo" }, status: "postgres" });
    const postgres = controller("postgres", [rule("db.io", ["databases", "databases/status"], WRITE)]);
    assert.deepEqual(guarding(marker, postgres, database), ["refuse Database shop/main"]);
    const ownDomain = written(custom("Database.db.io", "main"), {
      finalizers: { "db.io/backup": "gizmo" },
      status: "postgres",
    });
    assert.deepEqual(guarding(marker, postgres, ownDomain), ["refuse Database shop/main"]);
  });

  test("does not select what the CRD's annotation calls a bystander, even by name", () => {
    const annotations = { "pulumi-kubernetes-teardown/bystander-finalizers": CLEANUP };
    const objects = [marker, crd({ group: "acme.io", kind: "Widget", annotations }), heldBy("gizmo")];
    assert.deepEqual(fatesOf(guardOf(marker), objects), REFUSED);
    assert.deepEqual(fatesOf({ served: { finalizers: [CLEANUP] } }, objects), REFUSED);
  });

  test("never deletes the workload that holds up a marked claim", () => {
    const [data, volume] = disk("data", "disk.io");
    const app = deployment({ name: "app", ...SHOP, volumes: [claimVolume("data")] });
    const world = worldOf(marker, terminating(marked(data)), volume, app, runningPodOf(app));
    for (const { writes, isDone } of plansOf(guardOf(marker), CONSENT, world, world))
      assert.deepEqual([writes, isDone], [[], false]);
  });

  test("is refused on a volume, unless its claim is kept", () => {
    const [data, volume] = disk("data", "disk.io");
    assert.deepEqual(guarding(marker, data, marked(volume)), ["refuse PersistentVolume data"]);
    assert.deepEqual(fatesOf(guardOf(marker), [marker, marked(data), marked(volume)], { volumes: "keep" }), [
      "leave PersistentVolumeClaim shop/data",
    ]);
  });

  test("is not laid on a workload that may merely update that built-in kind, unless its field manager fits", () => {
    const writer = controller("gizmo", [rule("", "configmaps", WRITE)]);
    const held = (finalizer: string, author: string) =>
      written(configMap({ name: "c", ...SHOP }), { finalizers: { [finalizer]: author } });
    assert.deepEqual(guarding(writer, held("other.io/x", "manager")), ["refuse ConfigMap shop/c"]);
    assert.deepEqual(guarding(writer, held("other.io/x", "kopf")), []);
    assert.deepEqual(guarding(writer, held("cloud.kubernetes.io/x", "manager")), []);
    assert.deepEqual(guarding(controller("sync", RIGHTS.all), held("other.io/x", "manager")), []);
  });
});
