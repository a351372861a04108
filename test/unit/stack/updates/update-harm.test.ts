import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Target } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import { type DeclaredResource, type ProgramView } from "../../../../provider/stack/program-view";
import { mayRemoveObjects, recordOf, Removals } from "../../../../provider/stack/updates/removals";
import type { UrnFlags } from "../../../../provider/stack/operation";
import { Stack } from "../../../../provider/stack/stack";
import { harmOf } from "../../../../provider/stack/updates/update-harm";
import type { Json, KubeObject } from "../../../rig/api";
import { crd, namespace } from "../../../rig/manifests/basics";
import { ingress } from "../../../rig/manifests/networking";
import { claimVolume, pod } from "../../../rig";
import { blindTo } from "../../../support/rounds";
import { controller, finalized, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";
import { keyOf } from "../../../../provider/stack/urn";
import { custom, disk } from "../../../support/selecting";
import { withMetadata } from "../../../support/diagnosis";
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
  /** Widgets, or that kind, cannot be listed. */
  failure?: { denied: boolean; kind?: string };
  urns?: UrnFlags;
  /** What the last run of the program said of its objects' names. */
  named?: DeclaredResource[];
  deletesOwnData?: boolean;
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
    urns,
    named = [],
    deletesOwnData = false,
    ...more
  } = scene;
  const stack = Stack.parse(JSON.stringify({ version: 3, deployment: { resources: [ROOT, ...held, ...others] } }));
  const view = { stack: "dev", isPreview: false, isWholeProgram: true, hasAllHeld: false, resources, ...more };
  const before = [...held, ...others].filter((each) => !late.includes(each)).map((each) => entry(each));
  const holds = new Set(held.map(({ urn }) => urn));
  const record = recordOf({ ...view, resources: [...before, ...named] });
  const removals = new Removals(stack, view, { record, held: holds }, urns);
  const world = worldOf(definition, operator, instance, live);
  const update = { stack, removals, held: holds, isPreview: view.isPreview, deletesOwnData };
  const found = harmOf(failure ? blindTo(world, failure.kind ?? "Widget", failure) : world, target, update);
  return [
    ...found.casualties.map(({ harm, object }) => `${harm}: ${nameOf(object)}`),
    ...found.kept.map(({ object }) => `kept: ${nameOf(object)}`),
  ];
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

test("a removed CRD whose instances cannot be listed is refused, whatever the cause", () => {
  const name = "CustomResourceDefinition widgets.acme.io";
  assert.deepEqual(harm(whole, { failure: { denied: false } }), [`unreadable: ${name}`]);
  assert.deepEqual(harm(whole, { failure: { denied: true } }), [`unreadable: ${name}`]);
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

test("a new resource that only shares the name and the kind does not take a dropped one's place", () => {
  const namesake = (from, to, more = {}) => entry({ ...storedCrd, urn: storedCrd.urn.replace(from, to) }, more);
  assert.deepEqual(harm([namesake("kubernetes:apiextensions.k8s.io/v1", "aws:rds/cluster"), ...whole]), DESTROYED);
  assert.deepEqual(harm([namesake("apiextensions.k8s.io", "other.io", { id: storedCrd.id }), ...whole]), DESTROYED);
  assert.deepEqual(harm([namesake("/v1:", "/v2:", { id: "" }), ...whole], { isPreview: true }), DESTROYED);
});

test("an object that the update removes too is no casualty, and one that it may remove is left to the update", () => {
  const others = [managed(instance)];
  assert.deepEqual(harm([], { others }), []);
  assert.deepEqual(harm([entry(others[0])], { others }), DESTROYED);
  assert.deepEqual(harm([], { others, late: others, isPreview: true }), SUSPECTED);
  assert.deepEqual(harm([], { others, late: others }), DESTROYED);
});

test("what an apply() declared and the guard held is only suspected in a preview, and the update refuses to destroy", () => {
  assert.deepEqual(harm(whole, { late: [storedCrd], isPreview: true }), SUSPECTED);
  assert.deepEqual(harm(whole, { late: [storedCrd] }), DESTROYED);
  const late = [install, ...members];
  assert.deepEqual(harm([entry(storedCrd)], { late }), SUSPECTED);
  assert.deepEqual(harm([entry(storedCrd)], { late, hasAllHeld: true }), STRANDED);
  assert.deepEqual(harm(whole, { held: [install, ...members], others: [storedCrd], late: [storedCrd] }), []);
});

test("a plugin, which does not see the program, refuses to destroy with a resource that the guard no longer depends on", () => {
  assert.deepEqual(harm(whole, { isWholeProgram: false, isPreview: true }), SUSPECTED);
  assert.deepEqual(harm(whole, { isWholeProgram: false }), DESTROYED);
  assert.deepEqual(harm([entry(storedCrd)], { isWholeProgram: false }), SUSPECTED);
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

test("a workload with the controller's rights excuses its removal only if the update adds one", () => {
  assert.deepEqual(harm([entry(storedCrd)], { live: controller("dashboard", RULES) }), STRANDED);
});

const shop = namespace("shop");
const storedShop = managed(shop);
const [claim, volume] = disk("data", "disk.io");
const DATA = ["data: PersistentVolumeClaim shop/data"];
const inShop = (...live: KubeObject[]): Scene => ({ held: [storedShop], live: [shop, ...live] });
const withClaim = inShop(claim, volume);

describe("data", () => {
  test("in a removed namespace is refused, whatever its kind", () => {
    assert.deepEqual(harm([], withClaim), DATA);
    assert.deepEqual(harm([], inShop(custom("KafkaTopic.kafka.strimzi.io", "orders"))), [
      "data: KafkaTopic shop/orders",
    ]);
    assert.deepEqual(harm([], inShop()), []);
  });

  test("that an operator deletes with a removed object is refused, and not reported as staying", () => {
    const database = finalized(custom("Database.db.io", "db"), "db.io/delete-pvc");
    const mounting = pod({ name: "db-0", namespace: "shop", volumes: [claimVolume("data")], ...ownedBy(database) });
    assert.deepEqual(harm([], { held: [managed(database)], live: [database, mounting, claim, volume] }), DATA);
  });

  test("that the stack declares goes only if the guard's arguments say so, and those reach no other data", () => {
    const own = { held: [managed(claim)], live: [claim, volume] };
    assert.deepEqual(harm([], own), DATA);
    assert.deepEqual(harm([], { ...own, deletesOwnData: true }), []);
    assert.deepEqual(harm([], { ...withClaim, deletesOwnData: true }), DATA);
  });

  test("is refused although the stack may remove it too", () => {
    const others = [managed(claim)];
    assert.deepEqual(harm([], { ...withClaim, others, late: others }), DATA);
  });

  test("that the role may not list is refused", () => {
    const failure = { kind: "PersistentVolumeClaim", denied: true };
    assert.deepEqual(harm([], { ...withClaim, failure }), ["unreadable: Namespace shop"]);
  });
});

test("a keep marker protects what goes with a removed namespace, but not what the program itself removes", () => {
  const marked = withMetadata(custom("Note.notes.io", "a"), { annotations: { "helm.sh/resource-policy": "keep" } });
  assert.deepEqual(harm([], inShop(marked)), ["marked: Note shop/a"]);
  assert.deepEqual(harm([], { held: [managed(marked)], live: [marked] }), []);
});

test("what the stack retains must not go with a removed namespace", () => {
  const note = custom("Note.notes.io", "a");
  const others = [managed(note, ROOT, { retainOnDelete: true })];
  assert.deepEqual(harm([], { ...inShop(note), others }), ["destroyed: Note shop/a"]);
});

test("deletedWith spares a namespace only if the resource that it names goes too", () => {
  const other = managed(namespace("other"));
  const scene = { ...withClaim, held: [other, { ...storedShop, deletedWith: other.urn }] };
  assert.deepEqual(harm([entry(other)], scene), DATA);
  assert.deepEqual(harm([], scene), []);
});

describe("a replacement", () => {
  test("of a namespace or a CRD deletes the old one, in a preview and in the update", () => {
    assert.deepEqual(harm([entry(storedShop, { id: "" })], { ...withClaim, isPreview: true }), DATA);
    assert.deepEqual(harm([entry(storedShop, { id: "shop-dev" })], withClaim), DATA);
    assert.deepEqual(harm([entry(storedShop, { id: "shop" })], withClaim), []);
    assert.deepEqual(harm([entry(storedCrd, { id: "" }), ...whole], { isPreview: true }), DESTROYED);
  });

  test("that an earlier update has made still deletes the old object", () => {
    const others = [{ ...storedShop, delete: true }];
    const held = [{ ...storedShop, id: "shop-dev", outputs: {} }];
    const scene = { ...withClaim, held, others };
    assert.deepEqual(harm([entry(storedShop, { id: "shop-dev" })], scene), DATA);
  });

  test("is left to the update if a preview does not know the name", () => {
    const declared = [entry(storedShop, { id: "", objectName: null })];
    assert.deepEqual(harm(declared, { ...withClaim, isPreview: true }), ["suspected: PersistentVolumeClaim shop/data"]);
  });

  test("of a resource that waits for the guard shows in its name, or in --replace", () => {
    const named = (objectName: string) => [entry(storedShop, { objectName })];
    assert.deepEqual(harm(named("/shop-dev"), { ...withClaim, named: named("/shop") }), DATA);
    // A transform gives the object another name than the program states.
    assert.deepEqual(harm(named("/app"), { ...withClaim, named: named("/app") }), []);
    assert.deepEqual(harm(named("/shop"), { ...withClaim, named: named("/app") }), []);
    assert.deepEqual(harm(named("/shop"), { ...withClaim, urns: { replace: [storedShop.urn] } }), DATA);
  });

  test("of a controller is refused unless the new one can take over", () => {
    const held = operator.map((object) => managed(object));
    const declared = held.map((each, index) => entry(each, index === 0 ? { id: "system/v2" } : {}));
    const [next] = controller("v2", RULES, { account: "acme-operator" });
    assert.deepEqual(harm(declared, { held, live: [controller("v2", [])[0]] }), STRANDED);
    assert.doesNotMatch(harm(declared, { held, live: [next] }).join(), /stranded/);
  });

  test("is not hidden by an alias", () => {
    const renamed = (id: string) => [entry({ ...storedShop, urn: `${storedShop.urn}-2` }, { isAliased: true, id })];
    assert.deepEqual(harm(renamed("shop"), withClaim), []);
    assert.deepEqual(harm(renamed("shop-dev"), withClaim), DATA);
  });
});

test("--target and --exclude excuse only the removals that they leave out", () => {
  const under = (urns: UrnFlags) => harm([], { ...withClaim, urns });
  assert.deepEqual(under({ exclude: ["**::other"] }), DATA);
  assert.deepEqual(under({ target: ["**:Namespace::*"] }), DATA);
  assert.deepEqual(under({ exclude: [storedShop.urn] }), []);
  assert.deepEqual(under({ target: ["*::shop"] }), []);
  const app = managed(namespace("app"));
  const scene = { live: withClaim.live, held: [app, { ...storedShop, dependencies: [app.urn] }] };
  assert.deepEqual(harm([entry(app)], { ...scene, urns: { target: [app.urn], targetDependents: true } }), DATA);
});

test("without the state, the last run's record tells whether an update removes or replaces an object", () => {
  const viewOf = (...resources: DeclaredResource[]) => ({ resources }) as ProgramView;
  const space = entry(storedShop, { objectName: "/shop" });
  const member = entry(members[0], { isMember: true });
  const harmless = ["aws:s3:Bucket::logs", "kubernetes:core/v1:ConfigMap::a"].map((key) => ({ key, isCertain: true }));
  const record = recordOf(viewOf(space, member, ...harmless));
  const removes = (...resources: DeclaredResource[]) => mayRemoveObjects(viewOf(...resources), record);
  assert.equal(removes(space, member, entry(storedCrd, { id: "" })), false);
  for (const changed of [[space], [member], [{ ...space, id: "" }, member], [{ ...space, objectName: "/x" }, member]])
    assert.equal(removes(...changed), true);
  // Release 0.2.0 recorded neither kinds nor names.
  const old = record.filter((digest) => !digest.includes("."));
  assert.equal(mayRemoveObjects(viewOf(space, ...harmless), old), false);
  assert.equal(mayRemoveObjects(viewOf(...harmless), old), true);
});
