import assert from "node:assert/strict";
import { test } from "node:test";
import ts from "typescript";

/** The fields that releases have stored, by type. Add a new field here. Never remove or rename one. */
const STORED = {
  Connection: "kubeconfig context cluster namespace deleteUnreachable",
  Inputs: "format type name logUrn args connection deleteTimeout",
  State: "identity",
  ClusterBinding: "urn id",
  ClusterGuardState: "boundTo",
  OwningInputs: "stack applyTimeouts applyTimeouts.create applyTimeouts.update",
  NamespaceStateOf: "owner uid drifted",
  SetInputsOf: "digest keys hookManifests",
  SetPlan: "defaultNamespace revision",
  SetStateOf: "digest set home declared hookManifests",
  ObjectsInputsOf: "set manifests secretFields isProtected",
  ObjectsStateOf: "set resources drift lastApplied secretStatuses",
  ClusterIdentity: "server landmarks authorities recordedAt",
  Landmark: "kind namespace name uid",
  Owner: "label id title stack fieldManager",
  SetRecord: "name stack fieldManager parent inventoryNamespace formerNamespaces dropped",
  AppliedObject: "apiVersion kind namespace name status statusIsSecret",
  LastApplied: "objects secrets",
  LastAppliedObject: "digest fields forced expires awaited sensitive",
  Inventory: "objects leaving claims",
  ClaimTemplate: "namespace statefulSet template labels",
};
/** Their keys are data, so they have no field names to pin. */
const MAPS = ["Entries", "FieldSet"];

function fieldsOf(type): string[] {
  const members = type?.members ?? type?.type?.members ?? [];
  return members
    .filter(ts.isPropertySignature)
    .flatMap(({ name, type }) => [name.text, ...fieldsOf(type).map((inner) => `${name.text}.${inner}`)]);
}

/** The fields that each type in the file declares itself. */
function typesIn(file) {
  const { statements } = ts.createSourceFile(file, ts.sys.readFile(file), ts.ScriptTarget.Latest);
  const types = statements.filter((each) => ts.isInterfaceDeclaration(each) || ts.isTypeAliasDeclaration(each));
  return Object.fromEntries(types.map((type) => [type.name.text, fieldsOf(type).sort()]));
}

test("every stored type is pinned, and keeps its field names", () => {
  const expected = [
    ...Object.entries(STORED).map(([name, fields]) => [name, fields.split(" ").sort()]),
    ...MAPS.map((name) => [name, []]),
  ];
  assert.deepEqual(typesIn("provider/objects/stored.ts"), Object.fromEntries(expected));
});
