import fc from "fast-check";
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";
import { readManifests } from "../../../provider/manifests/read";
import { InputError } from "../../../provider/objects/input-error";
import { names, object, refusal, refuses, text } from "./manifest-support";

describe("errors", () => {
  for (const [fault, yaml, message] of [
    ["no apiVersion", "# c\nkind: A\nmetadata: {name: a}", /^yaml line 2: apiVersion is missing/],
    ["no name", `${text("a")}---\napiVersion: v1\nkind: A`, /^yaml line 6: metadata.name is missing/],
    ["generateName", text("a").replace("name", "generateName"), /^yaml line 4: .*generateName/],
    ["a numeric name", text("12"), /^yaml line 4: metadata.name must be a string/],
    ["a path as apiVersion", text("a").replace("v1", "../v1"), /^yaml line 1: apiVersion must look like/],
    ["a path as namespace", `${text("a")}  namespace: a/b`, /^yaml line 5: metadata.namespace must be/],
    ["a boolean label", `${text("a")}  labels:\n    a: b\n    c: yes`, /^yaml line 7: a value in metadata.labels/],
    ["a null annotation", `${text("a")}  annotations:\n    a:`, /^yaml line 6: a value in metadata.annotations/],
    ["a missing separator", text("a") + text("b"), /^yaml line 5: .*Is a --- line missing/],
    ["a template", `${text("a")}data:\n  a: {{ b }}`, /^yaml line 6: holds an unrendered/],
    ["a tab as indentation", `${text("a")}data:\n\ta: b`, /^yaml line 6: is not valid YAML/],
    ["a Markdown fence", `\`\`\`yaml\n${text("a")}\`\`\``, /^yaml line 1: .*Markdown fence/],
    ["a no-break space", text("a").replace(" ", "\u00A0"), /^yaml line 2: .*no-break space/],
    ["a list as a key", `${text("a")}data:\n  [a]: b`, /^yaml line 6: a key reads as null or a collection/],
    ["a JSON comment", '{\n  // why\n  "kind": "A"}', /^yaml line 2: JSON cannot hold comments/],
    ["a fault in a later JSON value", `${JSON.stringify(object("a"))}\n\n{\n"a": 1 "b": 2}`, /^yaml line 4: /],
    ["truncated JSON", `${JSON.stringify(object("a"))}\n{"kind": `, /^yaml line \d: is not valid/],
    ["a list item's fault", "kind: List\nitems:\n\n- kind: A\n  apiVersion: v1", /^yaml line 4: metadata.name/],
  ] as const) {
    it(`names the line of ${fault}`, () => refuses({ yaml }, message));
  }

  it("refuses only names that are unsafe in a URL path", () => {
    for (const name of [".", "..", "a/b", "a%2Fb", "a\nb", "a ", " a"])
      refuses({ objects: [object(name)] }, /metadata.name cannot/);
    assert.deepEqual(names({ objects: [object("system:a b")] }), ["system:a b"]);
  });

  it("never shows content", () => {
    for (const value of [
      "*hunter2",
      "!hunter2 a",
      "!hunter2!a b",
      "!!int hunter2",
      '"hunter2',
      "a: hunter2",
      "@hunter2",
    ]) {
      assert.doesNotMatch(inspect(refusal({ yaml: `${text("a")}data:\n  password: ${value}\n` })), /hunter2/);
    }
    assert.doesNotMatch(inspect(refusal({ yaml: "hunter2", files: ["a: b\nc: hunter2", "x-y://hunter2"] })), /hunter2/);
  });

  it("lists the problems of all sources at once, up to a cap", () => {
    const { problems } = refusal({ yaml: [text("a"), "a: [", text("1")], objects: [object("b"), null, object("..")] });
    assert.deepEqual(
      problems.map((problem) => problem.split(":")[0]),
      ["yaml[1] line 2", "yaml[2] line 4", "objects[1]", 'objects[2], key "name"'],
    );
    assert.equal(refusal({ objects: Array(1000).fill({}) }).problems.length, 21);
  });

  it("names both places of a duplicate, whatever the version, and fills in no namespace", () => {
    const sources = { yaml: text("a"), objects: [{ ...object("a", { namespace: "shop" }), apiVersion: "v2" }] };
    refuses({ ...sources, defaultNamespace: "shop" }, /^objects\[0\]: duplicates the object at yaml line 1/);
    assert.deepEqual(readManifests({ ...sources, defaultNamespace: "other" })[0], object("a"));
    assert.equal(readManifests({ objects: [object("a"), { ...object("a"), apiVersion: "a.io/v1" }] }).length, 2);
  });

  it("sees through the namespace of a cluster-scoped kind, built in or defined later on", () => {
    const twins = (apiVersion, kind) =>
      ["a", "b"].map((namespace) => ({ ...object("x", { namespace }), apiVersion, kind }));
    const definition = (scope) => ({
      ...object("gadgets.a.io"),
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      spec: { group: "a.io", scope, names: { kind: "Gadget" } },
    });
    const duplicate = /^objects\[1\]: duplicates the object at objects\[0\]: same cluster-scoped kind and name/;
    refuses({ objects: twins("rbac.authorization.k8s.io/v1", "ClusterRole") }, duplicate);
    refuses({ objects: [...twins("a.io/v1", "Gadget"), definition("Cluster")] }, duplicate);
    assert.equal(readManifests({ objects: [...twins("a.io/v1", "Gadget"), definition("Namespaced")] }).length, 3);
    assert.equal(readManifests({ objects: twins("a.io/v1", "Namespace") }).length, 2);
  });

  it("refuses values that JSON cannot carry, and skips undefined fields", () => {
    for (const data of [Promise.resolve(), new Map(), () => 1, [undefined]]) {
      refuses({ objects: [{ ...object("a"), data }] }, /^objects\[0\], key "data": holds something other/);
    }
    assert.deepEqual(readManifests({ objects: [object("a", { labels: { a: undefined } })] }), [object("a")]);
  });

  it("takes only objects: [] for an empty set", () => {
    assert.deepEqual(readManifests({ objects: [] }), []);
    for (const sources of [{ yaml: "" }, { yaml: "# c", objects: [] }, { files: [] }, { stdin: new Uint8Array() }]) {
      refuses(sources, /^No Kubernetes object was found/);
    }
    refuses({}, /^None of yaml, files and objects/);
  });

  it("answers damaged text with objects or an InputError, never a crash", () => {
    const whole = `${text("a")}  labels: &l {a: b}\nspec:\n  <<: *l\n  c: [1, "x"]\n`;
    const damage = fc.constantFrom(..."{}[]&*!|>'\"%@:-?,#\n\t\0", "<<: ", "---\n", "!!binary ", "!!map ", "*l");
    const property = fc.property(fc.array(fc.tuple(fc.nat(whole.length), damage), { maxLength: 4 }), (edits) => {
      const yaml = edits.reduce((result, [at, insert]) => result.slice(0, at) + insert + result.slice(at), whole);
      try {
        return readManifests({ yaml }).length > 0;
      } catch (error) {
        return error instanceof InputError;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 3000 });
  });
});

it("blames the kind of a misspelled list", () =>
  refuses({ yaml: "apiVersion: v1\nkind: list\nitems: []" }, /line 2: .*kind must end in "List"/));
