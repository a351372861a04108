// What a target draws in although it does not name it for deletion: its install's own objects, and a claim's users.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { crd, manifest } from "../../../rig/manifests/basics";
import { claimVolume } from "../../../rig/manifests/storage";
import { statefulSet } from "../../../rig/manifests/workloads";
import { CONSENT } from "../../../support/planning";
import { disk, fatesOf, guardOf, held, membersOf, serving, setOf, SHOP } from "../../../support/selecting";
import { idOf, ownedBy, runningPodOf, widget } from "../../../support/worlds";

const definition = crd({ group: "acme.io", kind: "Widget" });

test("an object of the install is drained only on request, and only if it needs the controller", () => {
  const install = [definition, ...serving("gizmo", "widgets.acme.io"), held(widget("a")), widget("b")];
  assert.deepEqual(membersOf(guardOf(install), [install]), []);
  assert.deepEqual(membersOf({ install: guardOf(install).install, drainInstall: true }, [install]), [
    ["Widget shop/a"],
  ]);
});

test("an object of the install that the stack retains is not drained, nor is what it owns", () => {
  const kept = held(widget("a"));
  const install = [definition, ...serving("gizmo", "widgets.acme.io"), kept];
  const child = held(widget("child", "shop", "acme.io", ownedBy(kept)));
  const retaining = (uid?: string) => {
    const retained = [{ group: "acme.io", kind: "Widget", namespace: "shop", name: "a", uid }];
    return { install: guardOf(install).install, drainInstall: true, retained };
  };
  for (const uid of [undefined, idOf(kept)]) {
    assert.deepEqual(membersOf(retaining(uid), [install, child]), []);
    assert.deepEqual(fatesOf(retaining(uid), [install, child]).sort(), [
      "leave Widget shop/a",
      "leave Widget shop/child",
    ]);
  }
  assert.deepEqual(membersOf(retaining("in another cluster"), [install, child]), [
    ["Widget shop/a", "Widget shop/child"],
  ]);
});

test("a claim or an attachment that is a target draws in the pods that hold it, and a volume its claim", () => {
  const app = statefulSet({ name: "app", ...SHOP, volumes: [claimVolume("data")] });
  const [data, volume] = disk("data", "disk.io");
  const spec = { attacher: "disk.io", nodeName: "node-1", source: { persistentVolumeName: "data" } };
  const attachment = manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "data" }, { spec });
  const objects = [app, runningPodOf(app), data, volume, attachment];
  const deletedFor = (target: KubeObject, policy = CONSENT) =>
    fatesOf(setOf(target), objects, policy).filter((fate) => !fate.startsWith("wait"));
  assert.deepEqual(deletedFor(data), ["delete StatefulSet shop/app"]);
  assert.deepEqual(deletedFor(attachment), ["delete StatefulSet shop/app"]);
  assert.deepEqual(deletedFor(volume), ["delete PersistentVolumeClaim shop/data", "delete StatefulSet shop/app"]);
  // No workload goes for the sake of a claim that may not.
  assert.deepEqual(deletedFor(volume, { dependents: "delete" }), ["refuse PersistentVolumeClaim shop/data"]);
});
