import assert from "node:assert/strict";
import { test } from "node:test";
import { withOtherProviders } from "../../../provider/plugin/host";
import { Stack } from "../../../provider/stack/stack";
import { TYPE_PREFIXES } from "../../../provider/stack/stub";

const guard = (id, provider, more = {}) => ({ urn: id, id, type: `${TYPE_PREFIXES.plugin}Guard`, provider, ...more });

const resources = [
  guard("leaving-too", "old::1"),
  guard("upgraded", "new::2"),
  guard("replaced", "new::2", { delete: true }),
  guard("ported", "nodejs::3", { type: `${TYPE_PREFIXES.dynamic}Guard` }),
  guard("foreign", "kubernetes::4", { type: "kubernetes:core/v1:Secret" }),
  guard("leaving", "old::1"),
  guard("no-longer-declared", "new::2"),
];
const state = Stack.parse(JSON.stringify({ version: 3, deployment: { resources } }));

test("only live resources of this package that another process serves may be successors", () => {
  assert.deepEqual(
    withOtherProviders(state, "leaving").map(({ id }) => id),
    ["upgraded", "ported"],
  );
});

test("the state of some other stack is not taken for one without successors", () => {
  assert.throws(() => withOtherProviders(state, "unheard-of"), /does not hold this resource/);
});
