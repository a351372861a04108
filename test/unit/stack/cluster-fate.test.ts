import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterFate } from "../../../provider/stack/cluster-fate";
import { operationOf } from "../../../provider/stack/operation";
import { resource, stackOf } from "../../support/stacks";

const cluster = (more = {}, type = "aws:eks/cluster:Cluster") => resource(type, "main", more);
const key = (more = {}) => resource("aws:kms/key:Key", "key", { protect: true, ...more });

/** The fate of the resource named `main`. */
function fateIn(command: string, ...resources) {
  const stack = stackOf(...resources);
  const main = stack.resources.find(({ urn }) => urn.endsWith("::main"));
  const { is, reason } = clusterFate(stack, main, operationOf({ args: command.split(" "), joined: false }, {}));
  return reason ? `${is}: ${reason}` : is;
}

const COMMANDS = ["destroy", "destroy --ignore-protect", "destroy --exclude-protected", "destroy -t urn", "up"];

test("a cluster that is retained, read or abandoned stays, whatever the command", () => {
  for (const command of COMMANDS) {
    assert.match(fateIn(command, cluster({ retainOnDelete: true, delete: true })), /^stays: .*retainOnDelete/);
    assert.match(fateIn(command, cluster({ external: true })), /^stays: .*only read/);
    assert.match(fateIn(command, cluster({ outputs: { deletionPolicy: "ABANDON" } })), /^stays: .*ABANDON/);
    assert.match(fateIn(command, cluster({}, "command:local:Command")), /^stays: .*no delete/);
  }
});

test("deletedWith passes a cluster's fate on only where Pulumi is known to remove the other resource too", () => {
  const under = (command, more, own = {}) => {
    const group = resource("azure:Group", "group", more);
    return fateIn(command, group, cluster({ deletedWith: group.urn, ...own }));
  };
  assert.equal(under("destroy", {}, { outputs: { deletionProtection: true } }), "goes");
  for (const more of [{ retainOnDelete: true }, { external: true }]) {
    assert.match(under("destroy", more), /^stays/);
    for (const command of ["up", "destroy -t urn"]) assert.match(under(command, more), /^may-go/);
    assert.match(under("up", more, { delete: true }), /^replaced/);
    assert.match(under("destroy --exclude-protected", { ...more, protect: true }), /^may-go/);
  }
  assert.match(under("destroy --exclude-protected", { protect: true }), /^may-go/);
  assert.match(under("up", {}, { retainOnDelete: true }), /^stays/);
});

test("a cluster that its cloud protects cannot go, and GKE protects one unless it is told not to", () => {
  for (const command of COMMANDS) {
    for (const outputs of [{ deletionProtection: true }, { deleteProtection: true }, { deletionPolicy: "PREVENT" }])
      assert.match(fateIn(command, cluster({ outputs })), new RegExp(`^cannot-go: .*${Object.keys(outputs)[0]}`));
  }
  const gke = (outputs) => cluster({ outputs }, "gcp:container/cluster:Cluster");
  assert.match(fateIn("destroy", gke({})), /^cannot-go/);
  assert.equal(fateIn("destroy", gke({ deletionProtection: false, deletionPolicy: "DELETE" })), "goes");
});

test("a protected resource stops a plain destroy, and otherwise spares only what it depends on", () => {
  assert.equal(fateIn("destroy", key(), cluster()), "cannot-go: the stack protects key");
  assert.equal(fateIn("destroy --ignore-protect", key(), cluster({ protect: true })), "goes");
  assert.equal(fateIn("destroy --exclude-protected", key(), cluster({ dependencies: [key().urn] })), "goes");
  assert.match(fateIn("destroy --exclude-protected", cluster({ protect: true })), /^stays: .*is protected/);
  const role = resource("aws:iam/role:Role", "role", { dependencies: [cluster().urn] });
  assert.match(
    fateIn("destroy --exclude-protected", cluster(), role, key({ dependencies: [role.urn] })),
    /^stays: .*needed by a protected resource/,
  );
});

test("no update and no targeted destroy is known to delete a cluster, unless the state marks it", () => {
  for (const command of ["up", "destroy -t urn", "destroy --exclude-protected -x urn", "destroy --new-flag"]) {
    assert.match(fateIn(command, cluster()), /^may-go/);
    assert.match(fateIn(command, cluster({ protect: true })), /^may-go/);
    assert.match(fateIn(command, cluster({ delete: true, protect: true })), /^replaced/);
  }
  assert.equal(fateIn("destroy", cluster({ delete: true })), "goes");
});

test("the parts of a component must agree", () => {
  const main = resource("acme:index:Talos", "main", { custom: false });
  const part = (name, more = {}, type = "hcloud:Server") => resource(type, name, { parent: main.urn, ...more });
  const retained = { retainOnDelete: true };
  assert.equal(fateIn("destroy", main, part("a"), part("b"), part("c", {}, "command:local:Command")), "goes");
  assert.match(fateIn("destroy", main, part("a", retained), part("b", retained)), /^stays/);
  assert.match(fateIn("destroy", main, part("a"), part("b", retained)), /^may-go: only some parts/);
  assert.match(fateIn("destroy", main, part("p", {}, "pulumi:providers:kubernetes")), /^stays: nothing in main/);
  assert.match(fateIn("destroy", main, part("virtual", {}, "kubernetes:apps/v1:StatefulSet")), /^may-go/);
});
