import { dump } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, describe, test } from "node:test";
import { withChecksNotRun } from "../../../provider/cli/unrecorded";
import { DEFAULT_POLICY } from "../../../provider/contract/request";
import { kindKey } from "../../../provider/objects/object";
import { openRecording } from "../../../provider/recording/files";
import { RecordedReader } from "../../../provider/recording/recorded-reader";
import { explain, planTeardown } from "../../../provider/teardown/index";
import { manifest, namespace } from "../../rig/manifests/basics";
import { service } from "../../rig/manifests/networking";
import { pod } from "../../rig/manifests/workloads";
import { idOf, ownedBy, withMetadata } from "../../support/worlds";

const root = fs.mkdtempSync(path.join(tmpdir(), "dumps-"));
after(() => fs.rmSync(root, { recursive: true }));

const live = (object) => withMetadata(object, { uid: idOf(object), creationTimestamp: "2024-01-01T00:00:00Z" });
const untyped = ({ metadata, spec }) => ({ metadata, spec });
const list = (kind, items) => ({ apiVersion: "v1", items, kind: `${kind}List` });
const [shop, other] = ["shop", "other"].map((name) => live(namespace(name)));
const web = live(service({ name: "web", namespace: "shop", spec: { type: "LoadBalancer" } }));
const stray = live(pod({ name: "stray", namespace: "other" }));

/** Saves one file, or a folder of them. */
function save(content: string | Record<string, unknown>, name = "dump.yaml") {
  const folder = fs.mkdtempSync(path.join(root, "one-"));
  for (const [file, value] of Object.entries(typeof content === "string" ? { [name]: content } : content)) {
    const text = typeof value === "string" ? value : file.endsWith(".json") ? JSON.stringify(value) : dump(value);
    fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    fs.writeFileSync(path.join(folder, file), text);
  }
  return typeof content === "string" ? path.join(folder, name) : folder;
}

const readerOf = (content) => new RecordedReader(openRecording(save(content)).recording);

/** Where the dump shows all objects of the kind. */
function knownIn(content, key: string) {
  const { gap } = openRecording(save(content)).recording.kinds.find((kind) => kindKey(kind) === key);
  return gap?.listedIn.toSorted() ?? "everywhere";
}

const json = (...values) => values.map((value) => JSON.stringify(value, null, 4)).join("\n");
const LOG =
  "\n==== START logs for container a of pod shop/a ====\n{ ]: *x\n==== END logs for container a of pod shop/a ====\n";
const FORMS = {
  "kubectl get -o yaml": dump(list("", [shop, other, web, stray])),
  "kubectl get -o json": json(list("", [shop, other, web, stray])),
  "kubectl cluster-info dump": json(list("Service", [untyped(web)])) + LOG + json(list("Pod", [untyped(stray)])),
  "kubectl cluster-info dump --output-directory": {
    "shop/services.json": list("Service", [untyped(web)]),
    "other/pods.json": list("Pod", [untyped(stray)]),
    "other/stray/logs.txt": "{",
  },
  "a support bundle": {
    "version.yaml": { apiVersion: "troubleshoot.sh/v1beta2", kind: "SupportBundle", spec: { versionNumber: "1" } },
    "cluster-resources/namespaces.json": list("Namespace", [shop, other]),
    "cluster-resources/services/shop.json": [untyped(web)],
    "cluster-resources/custom-resources/widgets.acme.io/shop.yaml": dump([
      live(manifest("acme.io/v1", "Widget", { name: "a", namespace: "shop" }, { spec: { ip: "MASK" } })),
    ]).replace("MASK", "***HIDDEN***"),
    "cluster-resources/auth-cani-list/shop.json": [{ verbs: ["*"] }],
  },
  "a must-gather": {
    "image/namespaces/shop/shop.yaml": shop,
    "image/namespaces/shop/core/services.yaml": list("Service", [web]),
    "image/namespaces/other/pods/stray/stray.yaml": stray,
    "image/monitoring/alerts.json": "not JSON {",
  },
};

for (const [form, content] of Object.entries(FORMS)) {
  test(`${form} is planned with no refusal over what it lacks, and nothing in it counts as stranded`, async () => {
    const reader = readerOf(content);
    const request = { target: { wholeCluster: {} }, policy: { ...DEFAULT_POLICY, dependents: "delete" } } as const;
    const { balancers, refusals, warnings } = withChecksNotRun(await planTeardown(reader, request));
    assert.deepEqual([balancers.map(({ object }) => object.name), refusals], [["web"], []]);
    assert.match(warnings[0].text, /^Some checks could not run/);
    assert.deepEqual((await explain(reader, {})).findings, []);
  });
}

describe("a kind is known", () => {
  test("in the one namespace that a list shows, or everywhere if it shows several", () => {
    assert.deepEqual(knownIn(dump(list("", [web])), "Service"), ["shop"]);
    assert.equal(knownIn(FORMS["kubectl get -o yaml"], "Service"), "everywhere");
    assert.deepEqual(knownIn(FORMS["kubectl get -o yaml"], "PersistentVolumeClaim"), []);
  });

  test("where a list is empty, and everywhere once every namespace has a list", () => {
    for (const file of ["services/other.json", "other/services.json", "namespaces/other/core/services.yaml"]) {
      const files = { "a.json": list("Service", [web]), [file]: list("Service", null) };
      assert.deepEqual(knownIn(files, "Service"), ["other", "shop"], file);
      assert.equal(knownIn({ ...files, "b.json": list("Namespace", [shop, other]) }, "Service"), "everywhere");
    }
  });

  test("nowhere from single objects, or if a namespace or an owner of its kind is missing", () => {
    assert.deepEqual(knownIn(FORMS["a must-gather"], "Pod"), []);
    assert.deepEqual(knownIn(dump(list("", [shop, stray])), "Namespace"), []);
    const orphan = withMetadata(stray, ownedBy(service({ name: "gone", namespace: "other" })));
    assert.deepEqual(knownIn(dump(list("", [web, orphan])), "Service"), []);
  });
});

test("a file that is cut short, or is no dump, gets an error that names it and the cause", () => {
  const cut = (text: string) => text.slice(0, text.length / 2);
  const whole = FORMS["kubectl get -o yaml"];
  for (const [content, cause, name = "dump.yaml"] of [
    [whole.slice(0, whole.indexOf("kind: List")), /line 1: is cut short/],
    [cut(FORMS["kubectl get -o json"]), /line \d+: is not valid YAML or JSON: unexpected end/],
    [json(list("", [web])) + LOG.slice(0, 60), /is cut short: it ends inside a container's log/],
    ["apiVersion: v1\nkind: Pod\n", /is cut short, or is no object/],
    [dump(withMetadata(web, { finalizers: "one" })), /damaged object: metadata\.finalizers/],
    [dump({ ...web, kind: "service" }), /damaged object: kind/],
    ["", /holds no object/],
    ["NAME READY\nweb 1/1\n", /holds no object/],
    [dump(namespace("only-a-manifest")), /holds no object that was read from a cluster/],
    ["", /is an archive/, "bundle.tar.gz"],
    [json({ kind: "Recording", version: 2 }), /newer k8s-teardown/],
    [json({ kind: "Recording", version: 1, server: "a" }), /damaged recording: namespace/],
  ] as const) {
    const file = save(content, name);
    const isClear = (error) =>
      error.name === "InputError" && error.message.startsWith(file) && cause.test(error.message);
    assert.throws(() => openRecording(file), isClear, String(cause));
  }
  const folder = save({ ...FORMS["a must-gather"], "image/pods.json": cut(json(list("Pod", [stray]))) });
  assert.throws(() => openRecording(folder), /image\/pods\.json line/);
  assert.throws(() => openRecording(path.join(root, "absent")), /absent: cannot be read: no such file/);
});
