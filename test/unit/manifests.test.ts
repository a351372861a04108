import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, describe, it } from "node:test";
import { inspect } from "node:util";
import fc from "fast-check";
import { dump } from "js-yaml";
import { type ManifestSources, readManifests } from "../../provider/manifests/read";
import { InputError } from "../../provider/objects/input-error";

const object = (name, metadata = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata } });
/** Four lines long. */
const text = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
const names = (sources: ManifestSources) => readManifests(sources).map(({ metadata }) => metadata.name);
const spec = (yaml) => readManifests({ yaml: `${text("a")}spec: ${yaml}` })[0].spec;

function refusal(sources: ManifestSources): InputError {
  try {
    readManifests(sources);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
  assert.fail("the input was accepted");
}

const refuses = (sources: ManifestSources, message: RegExp) => assert.match(refusal(sources).message, message);

const root = mkdtempSync(join(tmpdir(), "manifests [1] "));
after(() => rmSync(root, { recursive: true }));

function folder(files: Record<string, string>): string {
  const cwd = mkdtempSync(join(root, "case"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  return cwd;
}

describe("saved text", () => {
  const clean = `${text("a")}data:\n  script: |\n    é\n    😀\n---\n${text("b")}`;
  const expected = [{ ...object("a"), data: { script: "é\n😀\n" } }, object("b")];
  const utf16 = (content) => Buffer.from(content, "utf16le");

  for (const [form, bytes] of Object.entries({
    CRLF: Buffer.from(clean.replaceAll("\n", "\r\n")),
    "byte order marks from joined files": Buffer.from(`\uFEFF${clean.replace("---\n", "\uFEFF---\n\uFEFF")}`),
    "UTF-16 LE": utf16(`\uFEFF${clean}`),
    "UTF-16 BE": utf16(`\uFEFF${clean}`).swap16(),
    "UTF-16 LE with no mark": utf16(clean),
    "UTF-16 BE with no mark": utf16(clean).swap16(),
    "empty and comment-only documents": Buffer.from(`# top\n---\n---\n# none\n---# one\n${clean}...\n---\nnull\n---`),
    "a JSON array with tabs": Buffer.from(JSON.stringify(expected, null, "\t")),
    "JSON objects in a row": Buffer.from(expected.map((item) => JSON.stringify(item, null, 2)).join("\uFEFF")),
    "JSON between separators": Buffer.from(expected.map((item) => JSON.stringify(item)).join("\n---\n")),
  })) {
    it(`reads ${form} like a clean file`, () => assert.deepEqual(readManifests({ stdin: bytes }), expected));
  }

  it("refuses other encodings instead of guessing", () => {
    refuses({ stdin: Buffer.from(clean, "latin1") }, /^standard input line 7: is not valid UTF-8/);
    refuses({ stdin: utf16(`\uFEFF${clean}`).subarray(0, -1) }, /not valid UTF-16LE/);
    refuses({ stdin: Buffer.from([0xff, 0xfe, 0, 0, 97, 0, 0, 0]) }, /UTF-32/);
  });

  it("returns any data unchanged from YAML and from a JSON stream", () => {
    const property = fc.property(fc.jsonValue({ stringUnit: "binary" }), (value) => {
      const items = JSON.parse(JSON.stringify(["a", "b"].map((name) => ({ ...object(name), spec: value }))));
      fc.pre(!/\d{16}/.test(JSON.stringify(items)));
      assert.deepEqual(readManifests({ yaml: items.map((item) => JSON.stringify(item)).join("") }), items);
      assert.deepEqual(readManifests({ yaml: dump(items, { forceQuotes: true }) }), items);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("values, as kubectl 1.34 reads them", () => {
  it("reads numbers", () => {
    assert.deepEqual(
      spec("[0644, 0o644, 0x1F, 0b11, -017, 089, 1_000, 1e3, .5, +1., 1000000000000000000, 18446744073709551615]"),
      [420, 420, 31, 3, -15, 89, 1000, 1000, 0.5, 1, 1e18, 2 ** 64],
    );
  });

  it("reads YAML 1.1 booleans", () => {
    assert.deepEqual(spec("[y, Yes, ON, n, no, Off, ~]"), [true, true, true, false, false, false, null]);
  });

  it("leaves dates, sexagesimals and near misses as strings", () => {
    const words = ["2024-01-02", "2024-01-02T03:04:05Z", "1:30", "yEs", "1.2.3", "1e999", "_1", "0x", "=", "<<"];
    assert.deepEqual(spec(`\n- ${words.join("\n- ")}`), words);
    assert.deepEqual(spec(`["yes", '0644', !!str 1, !!binary aGk=]`), ["yes", "0644", "1", "hi"]);
  });

  it("spells keys that are not strings", () => {
    assert.deepEqual(spec("{on: a, 0x10: b, 1.10: c, 1e7: d}"), { true: "a", 16: "b", 1.1: "c", "1e+07": "d" });
    assert.deepEqual(spec("{12e91: a, -0.0: b}"), { ".inf": "a", "-0": "b" });
    assert.throws(() => spec("{~: a}"), /line 5: a key reads as null/);
  });

  it("keeps __proto__ as data", () => {
    assert.equal(JSON.stringify(spec("{<<: {__proto__: {a: 1}}}")), '{"__proto__":{"a":1}}');
  });

  it("refuses a number that it would change, except a schema's bound", () => {
    assert.throws(() => spec("\n  id: 9007199254740993"), /line 6: holds an integer too large/);
    assert.throws(() => spec(".inf"), /line 5: holds infinity/);
    const yaml = `${text("a").replace("ConfigMap", "CustomResourceDefinition")}spec: {maximum: 9223372036854775807}`;
    assert.deepEqual(readManifests({ yaml })[0].spec, { maximum: 2 ** 63 });
  });

  it("lets the last of repeated keys and merges win, and the first in a merged list", () => {
    assert.deepEqual(spec("{a: 1, a: 2}"), { a: 2 });
    assert.deepEqual(spec("{a: 1, <<: {a: 2, 80: 2, c: 2}, <<: {c: 3}, 80: 4}"), { a: 2, 80: 4, c: 3 });
    assert.deepEqual(spec("\n- &x {a: 1}\n- &y {a: 2, b: 2}\n- <<: [*x, *y]")[2], { a: 1, b: 2 });
  });

  it("gives each use of an anchor its own copy", () => {
    const yaml = `${text("a")}  labels: &labels {applyset.kubernetes.io/part-of: x}\nspec: *labels`;
    assert.deepEqual(readManifests({ yaml }), [{ ...object("a"), spec: { "applyset.kubernetes.io/part-of": "x" } }]);
  });
});

describe("lists", () => {
  it("opens nested lists, and gives a typed list's items its kind", () => {
    const typed = { apiVersion: "v1", kind: "ConfigMapList", items: [{ metadata: { name: "b" } }] };
    const empty = { apiVersion: "a.io/v1", kind: "WidgetList", items: null };
    const yaml = dump({ apiVersion: "v1", kind: "List", metadata: { name: "x" }, items: [object("a"), typed, empty] });
    assert.deepEqual(readManifests({ yaml }), [object("a"), object("b")]);
  });

  it("takes a custom kind that ends in List for an object", () => {
    const objects = [{ apiVersion: "a.io/v1", kind: "AllowList", metadata: { name: "a" }, items: [object("b")] }];
    assert.deepEqual(readManifests({ objects }), objects);
  });

  it("refuses a list with no items field", () => {
    refuses({ yaml: `${text("a")}---\napiVersion: v1\nkind: List\nitem: []` }, /line 6: a list needs an array/);
  });
});

describe("kubectl get output", () => {
  const ownerReferences = [{ apiVersion: "v1", kind: "Secret", name: "o", uid: "1" }];
  const reread = (apiVersion, kind, fields, metadata = {}) =>
    readManifests({ objects: [{ ...object("a", { uid: "2", ...metadata }), apiVersion, kind, ...fields }] })[0];

  it("loses what the cluster wrote, keeps the rest, and leaves the input alone", () => {
    const exported = {
      ...object("a", {
        uid: "2",
        resourceVersion: "3",
        generation: 4,
        creationTimestamp: "2024-01-02T03:04:05Z",
        deletionTimestamp: "2024-01-02T03:04:06Z",
        deletionGracePeriodSeconds: 0,
        managedFields: [{}],
        ownerReferences,
        finalizers: ["foregroundDeletion", "a.io/mine"],
        labels: { app: "a", "applyset.kubernetes.io/part-of": "x" },
        annotations: { "kubectl.kubernetes.io/last-applied-configuration": "{}" },
      }),
      status: {},
    };
    const before = structuredClone(exported);
    const expected = object("a", { finalizers: ["a.io/mine"], labels: { app: "a" } });
    assert.deepEqual(readManifests({ objects: [exported] }), [expected]);
    assert.deepEqual(exported, before);
  });

  it("keeps an owner and a cluster IP that an author wrote", () => {
    const objects = [{ ...object("a", { ownerReferences }), kind: "Service", spec: { clusterIP: "10.0.0.10" } }];
    assert.deepEqual(readManifests({ objects }), objects);
  });

  it("loses an assigned cluster IP, but stays headless", () => {
    assert.deepEqual(reread("v1", "Service", { spec: { clusterIP: "10.0.0.1", clusterIPs: ["10.0.0.1"] } }).spec, {});
    assert.deepEqual(reread("v1", "Service", { spec: { clusterIP: "None" } }).spec, { clusterIP: "None" });
  });

  it("loses a binding that the controller made, but not one that the author chose", () => {
    const fields = { spec: { volumeName: "v" } };
    const annotations = { "pv.kubernetes.io/bound-by-controller": "yes" };
    const claim = reread("v1", "PersistentVolumeClaim", fields, { annotations });
    assert.deepEqual([claim.metadata, claim.spec], [{ name: "a" }, {}]);
    assert.deepEqual(reread("v1", "PersistentVolumeClaim", fields).spec, fields.spec);
    const volume = reread("v1", "PersistentVolume", { spec: { claimRef: { name: "c", uid: "1" } } });
    assert.deepEqual(volume.spec, { claimRef: { name: "c" } });
  });

  it("loses a Job's generated selector and a role's aggregated rules", () => {
    const labels = { "batch.kubernetes.io/controller-uid": "2" };
    const job = { selector: { matchLabels: labels }, template: { metadata: { labels } } };
    assert.deepEqual(reread("batch/v1", "Job", { spec: job }).spec, { template: { metadata: { labels: {} } } });
    const manual = { ...job, manualSelector: true };
    assert.deepEqual(reread("batch/v1", "Job", { spec: manual }).spec, manual);
    const role = (fields) => reread("rbac.authorization.k8s.io/v1", "ClusterRole", { rules: [], ...fields }).rules;
    assert.deepEqual([role({ aggregationRule: {} }), role({})], [undefined, []]);
  });
});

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

describe("files", () => {
  const cwd = folder({
    "app/b.YML": text("b"),
    "app/a.yaml": text("a"),
    "app/c.json": JSON.stringify(object("c")),
    "app/notes.txt": "not a manifest",
    "app/old.yaml/d.yaml": text("d"),
    "[e].yaml": text("brackets"),
    "e.yaml": text("e"),
    "broken/f.yaml": text("1"),
    "outer/inner/g.yaml": text("g"),
  });

  it("reads a folder's manifests in order, without its subfolders", () => {
    assert.deepEqual(names({ cwd, files: "app" }), ["a", "b", "c"]);
  });

  it("expands relative and absolute globs", () => {
    assert.deepEqual(names({ cwd, files: "app/**/*.{yaml,json}" }), ["a", "c", "d"]);
    assert.deepEqual(names({ cwd: join(cwd, "app"), files: "../outer/*" }), ["g"]);
    assert.deepEqual(names({ files: join(cwd, "app/*.json") }), ["c"]);
  });

  it("prefers a path that exists to its meaning as a glob", () => {
    assert.deepEqual(names({ cwd, files: "[e].yaml" }), ["brackets"]);
  });

  it("reads a file once, however it is reached", () => {
    symlinkSync(join(cwd, "app/a.yaml"), join(cwd, "link.yaml"));
    assert.deepEqual(names({ cwd, files: ["app/c.json", "./app/", "app/a.*", "link.yaml"] }), ["c", "a", "b"]);
  });

  it("refuses each entry that yields nothing, even beside one that does", () => {
    for (const [entry, message] of [
      ["*.yamll", /^\*.yamll: matches no file/],
      ["gone.yaml", /^gone.yaml: cannot be read: no such file/],
      ["outer", /^outer: this folder holds no/],
      ["https://example.invalid/a.yaml", /^files\[1\]: is a URL/],
      ["", /^files\[1\]: is not a path/],
    ] as const) {
      refuses({ cwd, files: ["app", entry] }, message);
    }
  });

  it("names the file and line of a fault", () => refuses({ cwd, files: "broken" }, /^broken.f.yaml line 4: /));
});

describe("limits", () => {
  it("refuses the first object past 50,000", () => {
    const objects = Array.from({ length: 50_001 }, (_, index) => object(`a${index}`));
    refuses({ objects }, /^objects\[50000\]: .*limit of 50000 objects/);
  });

  it("refuses a huge file without reading it all", () => {
    const cwd = folder({ "huge.yaml": "" });
    truncateSync(join(cwd, "huge.yaml"), 2 ** 33);
    refuses({ cwd, files: "." }, /^huge.yaml: .*limit of 32 MiB/);
  });

  it("refuses aliases that expand past the size limit", () => {
    const level = (n) => `- &a${n + 1} [${Array(9).fill(`*a${n}`)}]`;
    assert.throws(() => spec(`\n- &a0 []\n${Array.from({ length: 30 }, (_, n) => level(n)).join("\n")}`), /32 MiB/);
    assert.throws(() => spec(`[&a ${"x".repeat(2 ** 20)}, ${Array(40).fill("*a")}]`), /32 MiB/);
  });

  it("refuses cycles and endless nesting", () => {
    assert.throws(() => spec("&a [*a]"), /line 5: an alias is inside its own anchor/);
    assert.throws(() => spec("[".repeat(100_000)), /nested more than 100 levels/);
    const cycle = { ...object("a"), spec: {} };
    cycle.spec = cycle;
    refuses({ objects: [cycle] }, /contains itself/);
  });
});
