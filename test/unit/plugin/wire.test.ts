import assert from "node:assert/strict";
import { test } from "node:test";
import { withoutWrappers, withSecretsOf } from "../../../provider/plugin/wire";
import { SECRET, SIGNATURE } from "../../../provider/stack/export-format";

const secret = (value) => ({ [SIGNATURE]: SECRET, value });

const given = {
  connection: { kubeconfig: secret("token"), context: "prod" },
  args: secret({ driver: secret("a") }),
  list: ["plain", { deep: secret("b") }],
  dropped: secret("c"),
};

test("lifecycles see secrets bare, at any depth", () => {
  assert.deepEqual(withoutWrappers(given), {
    connection: { kubeconfig: "token", context: "prod" },
    args: { driver: "a" },
    list: ["plain", { deep: "b" }],
    dropped: "c",
  });
});

test("what they return is secret wherever the input was, and nowhere else", () => {
  const returned = { ...(withoutWrappers(given) as object), dropped: undefined, identity: { server: "s" } };
  assert.deepEqual(withSecretsOf(given, returned), {
    connection: { kubeconfig: secret("token"), context: "prod" },
    args: secret({ driver: "a" }),
    list: secret(["plain", { deep: "b" }]),
    dropped: undefined,
    identity: { server: "s" },
  });
});
