import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { UNIDENTIFIED } from "../../../../provider/cluster/identity";
import { overridesFor } from "../../../../provider/policy/overrides";
import { clusterGuard, clusterGuardBackstop } from "../../../../provider/resources/guards/cluster-guard";
import { absentControllersIn, storedClusterOf } from "../../../../provider/stack/guarded-cluster";
import { component, identityOf, resource, stackOf, urn } from "../../../support/stacks";

const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
const cluster = resource("aws:eks/cluster:Cluster", "main");
const boundTo = { urn: cluster.urn, id: cluster.id };
const guardOf = (outputs = {}, more = {}) =>
  component("ClusterGuard", "g", { args: { cluster: cluster.urn }, boundTo, ...outputs }, more);
const guard = guardOf();

function destroy(exportStack) {
  const env = { K8S_TEARDOWN_DESTROY: "g", K8S_TEARDOWN_VOLUMES: "delete" };
  const operation = { kind: "destroy", whole: true, replay: ["pulumi", "destroy"] };
  const call = { name: "g", operation, env, overrides: overridesFor("g", env), exportStack, receipt: { start() {} } };
  return clusterGuard.delete(guard.outputs, call as never, []);
}

test("no override lets the guard go on without its own stack's state, and the way that leaks comes last", async () => {
  await assert.rejects(
    destroy(() => Promise.reject(new Error("no backend"))),
    /state cannot be read.*no backend\nNothing was deleted[^]*delete --whole-cluster[^]*go on billing[^]*SKIP=g/,
  );
  const ofAnotherStack = guardOf({ logUrn: urn("guard", "g", "prod") });
  await assert.rejects(
    destroy(async () => stackOf(cluster, ofAnotherStack)),
    /shows a stack without g/,
  );
  await assert.rejects(
    destroy(async () => stackOf({ ...cluster, protect: true }, guard)),
    /stack protects main/,
  );
});

test("cluster must be a resource, and not a name or a provider, and server must be a URL", () => {
  const isValid = (args) => clusterGuard.args.safeParse({ cluster: cluster.urn, ...args }).success;
  const others = [urn("pulumi:providers:kubernetes", "main"), urn("pulumi:pulumi:StackReference", "infra")];
  for (const given of ["main", "", undefined, ...others]) assert.equal(isValid({ cluster: given }), false, given);
  for (const server of ["localhost:8443", "", "https://user:secret@host"]) assert.equal(isValid({ server }), false);
  assert.ok(isValid({ server: "https://localhost:8443" }));
});

test("of a plan's warnings, only an absent controller means that the drain may never finish", () => {
  const warnings = (["disk-leaks", "controller-absent", "will-release"] as const).map((code) => ({ code, text: code }));
  assert.deepEqual(absentControllersIn({ warnings }), ["controller-absent"]);
});

describe("the guard's cluster is found in the state", () => {
  const found = (own, ...resources) => storedClusterOf(stackOf(...resources, own), own.outputs);

  test("after the stack or the resource is renamed, but not by an id that another resource shares", () => {
    assert.equal(
      found(guardOf({ boundTo: { ...boundTo, urn: urn(cluster.type, "main", "old") } }), cluster).id,
      "main",
    );
    const renamed = { ...cluster, urn: urn(cluster.type, "prod") };
    assert.equal(found(guardOf({}, { propertyDependencies: { __cluster: [renamed.urn] } }), renamed).urn, renamed.urn);
    assert.equal(found(guard, renamed), undefined);
  });

  test("beside its replacement, also by a guard of release 0.2.0", () => {
    const both = [
      { ...cluster, id: "new" },
      { ...cluster, delete: true },
    ];
    assert.equal(found(guard, ...both).id, "main");
    assert.equal(found(guardOf({ boundTo: undefined }, { delete: true }), ...both).id, "main");
  });
});

describe("the guard is replaced", () => {
  async function diff(olds, changes, lifecycle = clusterGuard) {
    const { format, type, name, logUrn, args, connection } = olds;
    const news = { format, type, name, logUrn, args, connection, __cluster: [boundTo], ...changes };
    const { changes: isChanged, replaces } = await lifecycle.diff(olds, news, { log: { warn() {} } } as never);
    return replaces ? "replace" : isChanged ? "update" : "same";
  }
  const connection = { kubeconfig: "another" };

  test("when its cluster's id changes or is unknown, and not for a rename, another part or new credentials", async () => {
    for (const lifecycle of [clusterGuard, clusterGuardBackstop]) {
      const given = [
        {},
        { __cluster: [boundTo, { urn: urn("aws:iam/role:Role", "role"), id: "" }] },
        { __cluster: [{ ...boundTo, urn: urn(cluster.type, "prod") }] },
        { connection },
        {
          __cluster: [
            { ...boundTo, id: "new" },
            { urn: urn("aws:iam/role:Role", "role"), id: "main" },
          ],
        },
        { __cluster: [{ ...boundTo, id: "" }] },
        { __cluster: UNKNOWN },
      ];
      assert.deepEqual(await Promise.all(given.map((changes) => diff(guard.outputs, changes, lifecycle))), [
        "same",
        "same",
        "update",
        "update",
        "replace",
        "replace",
        "replace",
      ]);
    }
  });

  test("when it has no id to follow and its connection changes", async () => {
    const [old, whole] = [undefined, { urn: cluster.urn }].map((boundTo) => guardOf({ boundTo }).outputs);
    assert.deepEqual([await diff(old, {}), await diff(old, { connection })], ["update", "replace"]);
    assert.deepEqual([await diff(whole, {}), await diff(whole, { connection })], ["same", "replace"]);
  });
});

test("a backstop counts only while its cluster has no guard, whichever component declares it", () => {
  const backstop = (outputs) => component("ClusterGuardBackstop", "early", outputs);
  const counts = (...resources) => stackOf(...resources).components.some(({ type }) => type.endsWith("Backstop"));
  assert.equal(counts(backstop({})), true);
  assert.equal(counts(backstop({}), guard), false);
  assert.equal(counts(backstop({ name: "g", identity: identityOf("other") }), guard), true);
  // The cluster did not answer when these were made.
  assert.equal(counts(backstop({ name: "g", identity: UNIDENTIFIED }), guard), false);
  assert.equal(counts(backstop({ identity: UNIDENTIFIED }), guard), true);
});
