// A target names objects. These tests say which object a name means, so that no other is deleted in its place.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import { configMap } from "../../../rig/manifests/basics";
import { claim } from "../../../rig/manifests/storage";
import { statefulSet } from "../../../rig/manifests/workloads";
import { named, reborn } from "../../../support/audit-objects";
import { annotated, labelled } from "../../../support/gitops-objects";
import { CONSENT, teardownOf } from "../../../support/planning";
import { fatesOf, SHOP } from "../../../support/selecting";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { idOf, worldOf } from "../../../support/worlds";

const note = configMap({ name: "note", ...SHOP });
const DELETE_NOTE = ["delete ConfigMap shop/note"];

describe("a name", () => {
  test("with a UID means only the object that has that UID", () => {
    const target = { objects: [{ ...refOf(note), uid: idOf(note) }] };
    assert.deepEqual(teardownOf(target)(0, worldOf(note)).writes, DELETE_NOTE);
    assert.deepEqual(teardownOf(target)(0, worldOf(reborn(note))).writes, []);
  });

  test("whose kind could not be listed means the object that the first good read finds", () => {
    const read = teardownOf(named(note));
    assert.deepEqual(read(0, blindTo(worldOf(note), "ConfigMap", { denied: false })).writes, []);
    assert.deepEqual(read(1, worldOf(note)).writes, DELETE_NOTE);
  });

  test("that passes to another object is reported as replaced, and that object is not deleted", () => {
    const read = teardownOf(named(note));
    read(0, worldOf(note));
    const { writes, round } = read(5, worldOf(reborn(note)));
    assert.deepEqual(writes, []);
    assert.deepEqual(round.tracker.targetUids.replaced.map(nameOf), ["ConfigMap shop/note"]);
  });

  test("that was free at the first read does not mean an object that someone makes later", () => {
    const read = teardownOf(named(note));
    read(0, worldOf());
    const { writes, round } = read(5, worldOf(note));
    assert.deepEqual([writes, round.tracker.targetUids.replaced], [[], []]);
  });

  test("means an object that the teardown itself has made under it", () => {
    const read = teardownOf(named(note));
    const later = worldOf(note);
    read(0, worldOf()).round.tracker.targetUids.pin(later.objects[0]);
    assert.deepEqual(read(5, later).writes, DELETE_NOTE);
  });
});

describe("a target that asks for a label", () => {
  const target: Target = { ...named(note), labelled: { key: "set", values: ["ours"] } };
  const [ours, theirs] = ["ours", "theirs"].map((value) => labelled(note, "set", value));

  test("deletes only what carries it", () => {
    const writes = [ours, theirs, note].map((object) => teardownOf(target)(0, worldOf(object)).writes);
    assert.deepEqual(writes, [DELETE_NOTE, [], []]);
  });

  test("does not take an object that gets the label after the first read", () => {
    const read = teardownOf(target);
    read(0, worldOf(theirs));
    assert.deepEqual(read(5, worldOf(ours)).writes, []);
  });

  test("lets go of an object that loses the label, unless its deletion has begun", () => {
    const targetsAfter = (object) => {
      const read = teardownOf(target);
      read(0, worldOf(ours));
      return read(5, worldOf(object)).round.tracker.targets.map(nameOf);
    };
    assert.deepEqual(targetsAfter(theirs), []);
    assert.deepEqual(targetsAfter(terminating(theirs, "a.io/slow")), ["ConfigMap shop/note"]);
  });
});

test("the claims of a StatefulSet that is marked to be kept are not the target's", () => {
  const database = statefulSet({ name: "db", ...SHOP, storageClass: "disk" });
  const data = claim({ name: "data-db-0", ...SHOP, storageClass: "disk", labels: { app: "db" } });
  const policy = { ...CONSENT, keepMarkers: "ignore" as const };
  const fates = (object) => fatesOf(named(object), [object, data], policy);
  assert.deepEqual(fates(database), ["delete PersistentVolumeClaim shop/data-db-0"]);
  assert.deepEqual(fates(annotated(database, "helm.sh/resource-policy", "keep")), []);
});
