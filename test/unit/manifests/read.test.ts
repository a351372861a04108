import fc from "fast-check";
import { dump } from "js-yaml";
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { readManifests } from "../../../provider/manifests/read";
import { object, refuses, spec, text } from "./manifest-support";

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
        finalizers: ["foregroundDeletion", "a.io/mine", "gke.networking.io/l4-ilb-v1"],
        labels: { app: "a", "applyset.kubernetes.io/part-of": "x" },
        annotations: {
          "kubectl.kubernetes.io/last-applied-configuration": '{"metadata":{"finalizers":["a.io/mine"]}}',
        },
      }),
      status: {},
    };
    const before = structuredClone(exported);
    const expected = object("a", { finalizers: ["a.io/mine"], labels: { app: "a" } });
    assert.deepEqual(readManifests({ objects: [exported] }), [expected]);
    assert.deepEqual(exported, before);
  });

  it("keeps a dumped custom resource's own finalizer, and drops another project's", () => {
    const own = "resources-finalizer.argocd.argoproj.io";
    const finalizers = [own, "cloud.example.com/cleanup", "notargoproj.io/cleanup"];
    const kind = { apiVersion: "argoproj.io/v1alpha1", kind: "Application" };
    const finalizersOf = (metadata) => readManifests({ objects: [{ ...kind, metadata }] })[0].metadata.finalizers;
    assert.deepEqual(finalizersOf({ name: "a", uid: "1", finalizers }), [own]);
    assert.deepEqual(finalizersOf({ name: "a", finalizers }), finalizers);
  });

  it("drops a dump's finalizer that shares no more than a Kubernetes domain with its kind", () => {
    const metadata = { name: "a", uid: "1", finalizers: ["gateway-exists-finalizer.gateway.networking.k8s.io"] };
    const objects = [{ apiVersion: "gateway.networking.k8s.io/v1", kind: "GatewayClass", metadata }];
    assert.deepEqual(readManifests({ objects })[0].metadata, { name: "a" });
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
