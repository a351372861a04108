import assert from "node:assert/strict";
import { test } from "node:test";
import ts from "typescript";

/** The fields that releases have stored, by type. Add a new field here. Never remove or rename one. */
const STORED = {
  "provider/resources/state.ts": {
    Connection: "kubeconfig context cluster namespace deleteUnreachable",
    Inputs: "format type name logUrn args connection deleteTimeout",
    State: "identity",
    OwningInputs: "stack applyTimeouts applyTimeouts.create applyTimeouts.update",
    NamespaceState: "owner uid drifted",
    SetInputs: "digest keys hookManifests",
    SetPlan: "defaultNamespace revision",
    SetState: "digest set home declared hookManifests",
    ObjectsInputs: "set manifests secretFields",
    ObjectsState: "set resources drift lastApplied secretStatuses",
  },
  "provider/cluster/identity.ts": {
    ClusterIdentity: "server landmarks authorities recordedAt",
    Landmark: "kind namespace name uid",
  },
  "provider/applyset/owner.ts": { Owner: "label id title stack fieldManager" },
  "provider/applyset/set-record.ts": {
    SetRecord: "name stack fieldManager parent inventoryNamespace formerNamespaces dropped",
  },
  "provider/applyset/statuses.ts": { AppliedObject: "apiVersion kind namespace name status statusIsSecret" },
  "provider/applyset/last-applied.ts": {
    LastApplied: "objects secrets",
    LastAppliedObject: "digest fields forced expires awaited sensitive",
  },
  "provider/applyset/inventory.ts": { Inventory: "objects leaving claims" },
  "provider/relations/claim-templates.ts": { ClaimTemplate: "namespace statefulSet template labels" },
};

function fieldsOf(type): string[] {
  const members = type?.members ?? type?.type?.members ?? [];
  return members.flatMap(({ name, type }) => [name.text, ...fieldsOf(type).map((inner) => `${name.text}.${inner}`)]);
}

/** The fields that each type in the file declares itself. */
function typesIn(file) {
  const { statements } = ts.createSourceFile(file, ts.sys.readFile(file), ts.ScriptTarget.Latest);
  const types = statements.filter((each) => ts.isInterfaceDeclaration(each) || ts.isTypeAliasDeclaration(each));
  return Object.fromEntries(types.map((type) => [type.name.text, fieldsOf(type).sort()]));
}

for (const [file, expected] of Object.entries(STORED)) {
  test(`the stored types in ${file} keep their field names`, () => {
    const found = typesIn(file);
    for (const [name, fields] of Object.entries(expected))
      assert.deepEqual(found[name], fields.split(" ").sort(), name);
  });
}

test("every type in state.ts is pinned", () => {
  const file = "provider/resources/state.ts";
  assert.deepEqual(Object.keys(typesIn(file)).sort(), Object.keys(STORED[file]).sort());
});
