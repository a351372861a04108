// What a stack retains is never counted as something that Pulumi is about to delete.
import assert from "node:assert/strict";
import { test } from "node:test";
import { LiveStack } from "../../../../../provider/teardown/select/whole-cluster/stack-objects";
import { configMap, namespace } from "../../../../rig/manifests/basics";
import { labelled } from "../../../../support/gitops-objects";
import { SHOP } from "../../../../support/selecting";
import { refOf } from "../../../../support/rounds";
import { idOf, worldOf } from "../../../../support/worlds";

const note = labelled(configMap({ name: "note", ...SHOP }), "app.kubernetes.io/managed-by", "pulumi");
const shop = namespace("shop");
const world = worldOf(shop, note);
const live = world.byUid(idOf(note));

test("a name that the stack both retains and deletes is retained, unless a UID says otherwise", () => {
  const isDeleted = (ref) => new LiveStack(world, { deleted: [ref], retained: [refOf(note)] }).deletesNext(live);
  assert.deepEqual([isDeleted(refOf(note)), isDeleted({ ...refOf(note), uid: idOf(note) })], [false, true]);
});

test("the contents of the stack's namespace count as going with it, unless the stack retains them", () => {
  const deleted = [{ ...refOf(shop), uid: idOf(shop) }];
  assert.equal(new LiveStack(world, { deleted }).takesAlong(live), true);
  assert.equal(new LiveStack(world, { deleted, retained: [refOf(note)] }).takesAlong(live), false);
});
