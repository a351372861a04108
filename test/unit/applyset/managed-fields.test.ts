import assert from "node:assert/strict";
import { test } from "node:test";
import { fieldsBeyond, isListed } from "../../../provider/applyset/managed-fields";

test("taking one manager's fields from another's leaves what only that one owns", () => {
  const item = (...fields) => ({ 'k:{"name":"a"}': Object.fromEntries(fields.map((field) => [field, {}])) });
  assert.deepEqual(fieldsBeyond(item(".", "f:name", "f:policy"), item(".", "f:name")), item("f:policy"));
  assert.deepEqual(fieldsBeyond(item(".", "f:name"), item("f:name")), item());
  assert.deepEqual(fieldsBeyond(item(".", "f:name"), { "f:other": {} }), item(".", "f:name"));
  assert.equal(fieldsBeyond(item(".", "f:name"), item(".", "f:name", "f:more")), undefined);
});

test("an ignored field covers what it holds, and no field that merely starts alike", () => {
  const image = 'spec.containers[name="web"].image';
  for (const pattern of ["spec", "spec.containers", "spec.containers[*].image", image])
    assert.ok(isListed(image, [pattern]), pattern);
  for (const pattern of ["spe", "containers", 'spec.containers[name="db"]', ".*"])
    assert.ok(!isListed(image, [pattern]), pattern);
});
