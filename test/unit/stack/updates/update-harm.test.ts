import assert from "node:assert/strict";
import { test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import { type DeclaredResource, type ProgramView } from "../../../../provider/stack/program-view";
import { recordOf, Removals } from "../../../../provider/stack/updates/removals";
import { Stack } from "../../../../provider/stack/stack";
import { harmOf } from "../../../../provider/stack/updates/update-harm";
import { Forecast } from "../../../../provider/teardown/index";
import type { Json, KubeObject } from "../../../rig/api";
import { crd } from "../../../rig/manifests/basics";
import { ingress } from "../../../rig/manifests/networking";
import { blindTo } from "../../../support/rounds";
import { controller, finalized, idOf, widget, worldOf } from "../../../support/worlds";
import { keyOf } from "../../../../provider/stack/urn";
import { component } from "../../../support/stacks";

const ROOT = { urn: "urn:pulumi:dev::p::pulumi:pulumi:Stack::p-dev", type: "pulumi:pulumi:Stack" };
const CHART = "kubernetes:helm.sh/v4:Chart";
const chart = (name) => ({ urn: `urn:pulumi:dev::p::${CHART}::${name}`, type: CHART, parent: ROOT.urn });

/** The object as a resource of the stack. */
function managed(object: KubeObject, parent: Json = ROOT, more: Json = {}): Json {
  const { apiVersion, kind, metadata } = object;
  const type = `kubernetes:${apiVersion.includes("/") ? apiVersion : `core/${apiVersion}`}:${kind}`;
  const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
  const urn = `urn:pulumi:dev::p::${parent === ROOT ? `${type}::${id}` : `${CHART}$${type}::${parent.urn.split("::").at(-1)}:${id}`}`;
  return { urn, type, id, custom: true, parent: parent.urn, outputs: { metadata: { uid: idOf(object) } }, ...more };
}

const entry = (resource: Json, more: Partial<DeclaredResource> = {}): DeclaredResource => ({
  key: keyOf(resource.urn),
  isCertain: resource.parent === ROOT.urn,
  ...more,
});

const RULES = [
  { apiGroups: ["acme.io"], resources: ["widgets", "widgets/status", "widgets/finalizers"], verbs: ["*"] },
];
const definition = crd({ group: "acme.io", kind: "Widget" });
const operator = controller("acme-operator", RULES);
const instance = finalized(widget("production"), "acme.io/cleanup", "acme-operator");
const install = chart("acme");
const members = operator.map((object) => managed(object, install));
const storedCrd = managed(definition);

interface Scene extends Partial<Omit<ProgramView, "resources">> {
  /** The state, all of which the guard held. */
  held?: Json[];
  /** More of the state. */
  others?: Json[];
  /** Those of the state that an `apply()` declared. */
  late?: Json[];
  live?: KubeObject[];
  target?: Target;
  /** Widgets cannot be listed. */
  failure?: { denied: boolean };
}

/** What becomes of live objects if the program now declares only these resources. */
function harm(resources: DeclaredResource[], scene: Scene = {}) {
  const {
    held = [storedCrd, install, ...members],
    others = [],
    late = [],
    live = [],
    target = {},
    failure,
    ...more
  } = scene;
  const stack = Stack.parse(JSON.stringify({ version: 3, deployment: { resources: [ROOT, ...held, ...others] } }));
  const view = { stack: "dev", isPreview: false, isWholeProgram: true, hasAllHeld: false, resources, ...more };
  const before = [...held, ...others].filter((each) => !late.includes(each)).map((each) => entry(each));
  const holds = new Set(held.map(({ urn }) => stack.get(urn)!));
  const removals = new Removals(stack, view, new Set(recordOf({ ...view, resources: before })), holds);
  const world = worldOf(definition, operator, instance, live);
  const forecast = new Forecast(failure ? blindTo(world, "Widget", failure) : world);
  const found = harmOf(forecast, target, { stack, removals, held: holds, isPreview: view.isPreview });
  return Object.entries(found).flatMap(([grade, all]) => all.map(({ object }) => `${grade}: ${nameOf(object)}`));
}

const whole = [entry(install, { members: "all" }), ...members.map((each) => entry(each))];
const [STRANDED, DESTROYED, SUSPECTED] = ["stranded", "destroyed", "suspected"].map((grade) => [
  `${grade}: Widget shop/production`,
]);

test("an update that removes nothing harms nothing", () => {
  assert.deepEqual(harm([entry(storedCrd), ...whole]), []);
});

test("a removed chart strands what its controller finalizes, and a removed CRD destroys its instances", () => {
  assert.deepEqual(harm([entry(storedCrd)]), STRANDED);
  assert.deepEqual(harm([entry(storedCrd)], { isPreview: true }), STRANDED);
  assert.deepEqual(harm(whole), DESTROYED);
});

test("a removed CRD whose instances cannot be listed is refused, or draws a warning if the role lacks that right", () => {
  const name = "CustomResourceDefinition widgets.acme.io";
  assert.deepEqual(harm(whole, { failure: { denied: false } }), [`destroyed: ${name}`]);
  assert.deepEqual(harm(whole, { failure: { denied: true } }), [`suspected: ${name}`]);
  assert.deepEqual(harm([entry(storedCrd), ...whole], { failure: { denied: false } }), []);
});

test("a chart that stays loses members only if all of them are known", () => {
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "all" })]), STRANDED);
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "unknown" })]), []);
});

test("a resource that is retained, renamed by an alias or moved to another API version removes nothing", () => {
  assert.deepEqual(harm(whole, { held: [{ ...storedCrd, retainOnDelete: true }, install, ...members] }), []);
  assert.deepEqual(harm([entry(storedCrd), entry(chart("renamed"), { isAliased: true, members: "unknown" })]), []);
  assert.deepEqual(harm([entry({ ...storedCrd, urn: storedCrd.urn.replace("/v1:", "/v2:") }), ...whole]), []);
});

test("an object that the update removes too is no casualty, and one that it may remove is a warning", () => {
  const others = [managed(instance)];
  assert.deepEqual(harm([], { others }), []);
  assert.deepEqual(harm([entry(others[0])], { others }), DESTROYED);
  assert.deepEqual(harm([], { others, late: others }), SUSPECTED);
});

test("what an apply() declared counts as removed only if the guard has waited for all that it holds", () => {
  assert.deepEqual(harm(whole, { late: [storedCrd] }), SUSPECTED);
  assert.deepEqual(harm(whole, { late: [storedCrd], hasAllHeld: true }), DESTROYED);
  assert.deepEqual(harm(whole, { held: [install, ...members], others: [storedCrd], late: [storedCrd] }), []);
});

test("a plugin, which does not see the program, only warns of a resource that the guard no longer depends on", () => {
  assert.deepEqual(harm(whole, { isWholeProgram: false }), SUSPECTED);
  assert.deepEqual(harm([entry(storedCrd), entry(install, { members: "all" })], { isWholeProgram: false }), STRANDED);
});

test("a controller that is replaced is never refused: not in a preview, and not once its successor runs", () => {
  const next = controller("acme-operator-v2", RULES);
  const declared = [
    entry(storedCrd),
    entry(install, { members: "all" }),
    ...next.map((one) => entry(managed(one, install))),
  ];
  assert.deepEqual(harm(declared, { isPreview: true }), SUSPECTED);
  assert.doesNotMatch(harm(declared, { live: next }).join(), /stranded|destroyed/);
});

test("what the leaving controller made for itself is a warning, and what it generated for a removed object is nothing", () => {
  const others = [managed(instance)];
  const managedFields = [{ manager: "acme-operator", fieldsV1: { "f:spec": {} } }];
  const own = { ...widget("default"), metadata: { name: "default", namespace: "system", managedFields } };
  assert.deepEqual(harm([], { others, live: [own] }), ["suspected: Widget system/default"]);

  const site = ingress({ name: "site", namespace: "shop", className: "acme" });
  const labels = { "ingress.k8s.aws/stack-name": "site", "ingress.k8s.aws/stack-namespace": "shop" };
  const live = [site, widget("binding", "shop", "acme.io", { labels })];
  assert.deepEqual(harm([], { others: [...others, managed(site)], live }), []);
  assert.deepEqual(harm([], { others, live }), ["destroyed: Widget shop/binding"]);
});

test("a CRD that is dropped together with a set destroys the instances that the set orphans", () => {
  const set = (deletionPolicy) =>
    component(
      "ManagedSet",
      "s",
      { args: { deletionPolicy }, declared: ["Widget.acme.io/shop/production"] },
      { parent: ROOT.urn },
    );
  assert.deepEqual(harm(whole, { others: [set("delete")] }), []);
  assert.deepEqual(harm(whole, { others: [set("orphan")] }), DESTROYED);
});

test("an unrelated new workload does not excuse the update itself", () => {
  const [app] = controller("shop", []);
  assert.deepEqual(harm([entry(storedCrd), entry(managed(app))], { live: [app] }), STRANDED);
});

test("a Release's objects are not taken for removed while a Release for another cluster has the same ones", () => {
  const type = "kubernetes:helm.sh/v3:Release";
  const resourceNames = {
    "CustomResourceDefinition.apiextensions.k8s.io/apiextensions.k8s.io/v1": ["widgets.acme.io"],
  };
  const [here, there] = ["here", "there"].map((name) => ({
    ...{ urn: `urn:pulumi:dev::p::${type}::${name}`, type, custom: true, parent: ROOT.urn },
    outputs: { resourceNames },
  }));
  const scene = { held: [here], others: [there], target: { served: { groups: ["acme.io"] } } };
  assert.deepEqual(harm([entry(here)], scene), []);
  assert.deepEqual(harm([entry(there)], scene), DESTROYED);
});

test("of what it did not hold, a guard protects only its own users, unless it guards the whole cluster", () => {
  const scene = { held: [install, ...members], others: [storedCrd] };
  assert.deepEqual(harm(whole, { ...scene, target: { served: { groups: ["other.io"] } } }), []);
  assert.deepEqual(harm(whole, { ...scene, target: { served: { groups: ["acme.io"] } } }), DESTROYED);
  assert.deepEqual(harm(whole, { ...scene, target: { wholeCluster: {} } }), DESTROYED);
});
