import * as pulumi from "@pulumi/pulumi";
import fc from "fast-check";
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { secretPathsIn } from "../../../components/sdk/secret-paths";
import { describeChanges, describeMove } from "../../../provider/applyset/changes";
import { declaredRef } from "../../../provider/applyset/refs";
import { declarationIn, packManifests } from "../../../provider/resources/sets/set-manifests";

const object = (kind, name, fields = {}, namespace?) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, ...(namespace && { namespace }) },
  ...fields,
});
const plain = (...manifests) => ({ manifests, secretFields: {} });
const fieldsChanged = (before, after) =>
  describeChanges(plain(object("Pod", "a", before)), plain(object("Pod", "a", after)))
    .split("\n")
    .slice(2)
    .map((line) => line.slice(4));

/** As the component packs them. */
async function declared(sources) {
  const known = await new Promise((resolve) => pulumi.output(sources).apply(resolve));
  const { text, secretFields, problems } = packManifests(known, await secretPathsIn(sources));
  assert.deepEqual(problems, []);
  return declarationIn({ manifests: text, secretFields });
}

describe("the description of an update", () => {
  it("names the objects, and a Secret's changed keys without their values", () => {
    const secret = (name, password) => object("Secret", name, { stringData: { user: "root", password } });
    const before = [secret("same", "x"), secret("edited", "old"), secret("dropped", "x")];
    const after = [secret("fresh", "x"), secret("edited", "new"), secret("same", "x")];
    assert.deepEqual(describeChanges(plain(...before), plain(...after)).split("\n"), [
      "1 added: Secret fresh",
      "1 changed: Secret edited",
      "1 removed: Secret dropped",
      "~ Secret edited",
      "    stringData.password: [secret] changed",
    ]);
    assert.equal(describeChanges(plain(...before), plain(...before.toReversed())), "");
  });

  it("pairs list items by name, and tells a new order", () => {
    const [web, side] = ["web", "side"].map((name) => ({ name, image: `${name}:1` }));
    assert.deepEqual(fieldsChanged({ containers: [web] }, { containers: [side, { ...web, image: "web:2" }] }), [
      'containers[name="side"]: added {"name":"side","image":"side:1"}',
      'containers[name="web"].image: "web:1" => "web:2"',
    ]);
    assert.deepEqual(fieldsChanged({ containers: [web, side] }, { containers: [side, web] }), [
      "containers: reordered",
    ]);
    assert.deepEqual(fieldsChanged({ args: ["a", "b"] }, { args: ["a"] }), ['args[1]: removed "b"']);
  });

  it("shows the lines of a file that differ, and the part of a long value that does", () => {
    assert.deepEqual(fieldsChanged({ data: { "a.conf": "x\ny\nz" } }, { data: { "a.conf": "x\nY\nz" } }), [
      'data["a.conf"]:',
      "  - y",
      "  + Y",
    ]);
    const long = "x".repeat(5000);
    assert.match(fieldsChanged({ a: `${long}1` }, { a: `${long}2` }).join(), /^a: "…x{50}1" => "…x{50}2"$/);
  });

  it("hides a secret output and shows the rest of its object", async () => {
    const map = (token, colour) => declared({ objects: [object("ConfigMap", "a", { data: { token, colour } })] });
    const text = describeChanges(await map(pulumi.secret("one"), "red"), await map(pulumi.output("two"), "blue"));
    assert.match(text, /data\.token: \[secret\] changed\n {4}data\.colour: "red" => "blue"$/);
  });

  it("never shows a secret, however it reaches the set", async () => {
    const map = (value) => object("ConfigMap", "a", { data: { key: value } });
    const sources = [
      (value) => ({ objects: [map(pulumi.secret(value))] }),
      (value) => ({ objects: [map(Promise.resolve(pulumi.secret(value)))] }),
      (value) => ({ objects: [object("ConfigMap", "a", { data: pulumi.secret({ [value]: "x" }) })] }),
      (value) => ({ objects: [pulumi.secret(map(value))] }),
      (value) => ({ objects: pulumi.secret([map(value)]) }),
      (value) => ({ objects: [[map(pulumi.secret(value))]] }),
      (value) => ({ objects: [{ apiVersion: "v1", kind: "List", items: [map(pulumi.secret(value))] }] }),
      (value) => ({ objects: [object("ConfigMap", "a", { data: [{ name: pulumi.secret(value) }] })] }),
      (value) => ({
        objects: [object("ConfigMap", "a", { items: [object("Secret", "b", { data: { key: value } })] })],
      }),
      (value) => ({ objects: [object("ConfigMap", "a", { items: [object("Secret", "b", { stringData: value })] })] }),
      (value) => ({ yaml: pulumi.secret(JSON.stringify(map(value))) }),
      (value) => ({ yaml: [pulumi.secret("# empty"), pulumi.secret(JSON.stringify(map(value)))] }),
      () => ({ objects: [map("harmless")] }),
    ];
    const source = fc.constantFrom(...sources);
    const staysHidden = async (before, after) =>
      assert.doesNotMatch(
        describeChanges(await declared(before("hunter1")), await declared(after("hunter2"))),
        /hunter/,
      );
    await fc.assert(fc.asyncProperty(source, source, staysHidden), { seed: 3, numRuns: 600 });
  });

  it("shows no old value if the earlier release did not record which were secret", () => {
    const map = (data) => object("ConfigMap", "a", { data });
    const text = describeChanges({ manifests: [map({ a: "hunter1", b: "hunter2" })] }, plain(map({ a: "new" })));
    assert.match(text, /~ ConfigMap (\w+\/)?a\n {4}\[secret\] changed$/);
  });

  it("sees a new default namespace, and not one that is only spelled out", () => {
    const map = (name, namespace?) => object("ConfigMap", name, {}, namespace);
    assert.match(describeChanges(plain(map("a")), plain(map("a", "shop")), "shop"), /^1 changed: ConfigMap a\n/);

    const role = { ...object("ClusterRole", "wide"), apiVersion: "rbac.authorization.k8s.io/v1" };
    const applied = [map("follows", "old"), map("pinned", "old"), role].map((each) => declaredRef(each));
    assert.equal(
      describeMove(applied, [map("follows"), map("pinned", "old"), role], { from: "old", to: "new" }),
      "1 removed, and added again in namespace new: ConfigMap old/follows",
    );
  });
});
