import assert from "node:assert/strict";
import { test } from "node:test";
import type { LiveObject } from "../../../../provider/objects/object";
import { assertRetained } from "../../../../provider/resources/sets/adoption";
import { Stack } from "../../../../provider/stack/stack";

const live = (more = {}) =>
  ({
    group: "",
    kind: "ConfigMap",
    namespace: "shop",
    name: "a",
    uid: "1",
    annotations: {},
    managers: [],
    ...more,
  }) as LiveObject;
const old = { urn: "urn:pulumi:s::p::t::old", type: "kubernetes:core/v1:ConfigMap", id: "shop/a", custom: true };
const withUid = (uid) => ({ ...old, outputs: { metadata: { uid } } });

async function verdict(resource: object | undefined, object = live(), overrides = {}): Promise<string> {
  let result = "adopted";
  const exportStack = async () =>
    Stack.parse(resource ? JSON.stringify({ version: 3, deployment: { resources: [resource] } }) : "");
  const call = {
    exportStack,
    overrides: { variables: {}, ...overrides },
    name: "app",
    env: {},
    operation: { kind: "up", whole: true, flags: [] },
  };
  await assertRetained([object], "s", call as never).catch(
    ({ message }) => (result = /its old resource/.test(message) ? "refused" : message),
  );
  return result;
}

test("an object is not adopted while another resource of the stack would delete it", async () => {
  assert.equal(await verdict(withUid("1")), "refused");
  assert.equal(await verdict(old), "refused");
  const resourceNames = { "ClusterRole.rbac.authorization.k8s.io/rbac.authorization.k8s.io/v1": ["a"] };
  const release = { ...old, type: "kubernetes:helm.sh/v3:Release", outputs: { namespace: "shop", resourceNames } };
  const annotations = { "meta.helm.sh/release-name": "old", "meta.helm.sh/release-namespace": "shop" };
  const role = live({ group: "rbac.authorization.k8s.io", kind: "ClusterRole", namespace: undefined, annotations });
  assert.equal(await verdict(release, role), "refused");
});

test("an object is adopted from a resource that retains, reads or patches it, or that holds a namesake", async () => {
  for (const more of [{ retainOnDelete: true }, { external: true }, { type: `${old.type}Patch` }, withUid("2")])
    assert.equal(await verdict({ ...withUid("1"), ...more }), "adopted");
});

test("without the state, nothing is adopted unless the check is skipped", async () => {
  assert.match(await verdict(undefined), /state cannot be read[^]*K8S_TEARDOWN_SKIP=app/);
  assert.equal(await verdict(undefined, live(), { skip: true }), "adopted");
});
