import assert from "node:assert/strict";
import { it } from "node:test";
import { parseWaitFor, readinessBy } from "../../../provider/applyset/wait-for";

const parse = (text, kind = "Widget") =>
  parseWaitFor({ apiVersion: "v1", kind, metadata: { name: "a", annotations: { "pulumi.com/waitFor": text } } });
const stateOf = (text, status) =>
  readinessBy(parse(text), { group: "example.com", kind: "Widget", generation: 2, body: { status } }).state;
const ready = { type: "Ready", status: "True" };

for (const [text, met, unmet] of [
  ["condition=ready", { conditions: [ready] }, { conditions: [{ ...ready, status: "False" }] }],
  ["condition=Ready=false", { conditions: [{ ...ready, status: "False" }] }, { conditions: [ready] }],
  [
    "condition=Ready",
    { conditions: [{ ...ready, observedGeneration: 2 }], observedGeneration: 1 },
    { conditions: [ready], observedGeneration: 1 },
  ],
  ["jsonpath={.status.phase}=Up", { phase: "Up" }, { phase: "Up", observedGeneration: 1 }],
  ["jsonpath={ .status.count }=3", { count: 3 }, { count: 30 }],
  ["jsonpath={.status.list[0].host}", { list: [{ host: "a" }] }, { list: [] }],
  ['jsonpath={.status.conditions[?(@.type=="Ready")].status}=True', { conditions: [{ type: "A" }, ready] }, null],
  ['["condition=Ready", "jsonpath={.status.phase}"]', { conditions: [ready], phase: "" }, { conditions: [ready] }],
]) {
  it(`waits for ${text}`, () => assert.deepEqual([stateOf(text, met), stateOf(text, unmet)], ["ready", "waiting"]));
}

it("refuses a malformed waitFor", () => {
  for (const text of [
    "Ready",
    "[]",
    "condition=",
    "jsonpath=.status",
    "jsonpath='{.a}'",
    "jsonpath={.a}=",
    "jsonpath={.a[}",
  ])
    assert.equal(typeof parse(text)[0], "string", text);
});

it("waits for a Secret's key by its managed fields, and refuses to wait for a value", () => {
  const withKeys = (keys) => ({ group: "", kind: "Secret", managedFields: [{ fieldsV1: { "f:data": keys } }] });
  const expectations = parse("jsonpath={.data.token}", "Secret");
  assert.equal(readinessBy(expectations, withKeys({ ".": {}, "f:other": {} })).state, "waiting");
  assert.equal(readinessBy(expectations, withKeys({ "f:token": {} })).state, "ready");
  assert.match(parse("jsonpath={.data.token}=abc", "Secret")[0], /never reads/);
});
