import type { Target } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import { type DeclaredResource, type ProgramView } from "../../../../provider/stack/program-view";
import { recordOf, Removals } from "../../../../provider/stack/updates/removals";
import type { UrnFlags } from "../../../../provider/stack/operation";
import { Stack } from "../../../../provider/stack/stack";
import { harmOf } from "../../../../provider/stack/updates/update-harm";
import type { Json, KubeObject } from "../../../rig/api";
import { crd, namespace } from "../../../rig/manifests/basics";
import { blindTo } from "../../../support/rounds";
import { controller, finalized, idOf, widget, worldOf } from "../../../support/worlds";
import { keyOf } from "../../../../provider/stack/urn";
import { disk } from "../../../support/selecting";

export const ROOT = { urn: "urn:pulumi:dev::p::pulumi:pulumi:Stack::p-dev", type: "pulumi:pulumi:Stack" };
const CHART = "kubernetes:helm.sh/v4:Chart";
export const chart = (name) => ({ urn: `urn:pulumi:dev::p::${CHART}::${name}`, type: CHART, parent: ROOT.urn });

/** The object as a resource of the stack. */
export function managed(object: KubeObject, parent: Json = ROOT, more: Json = {}): Json {
  const { apiVersion, kind, metadata } = object;
  const type = `kubernetes:${apiVersion.includes("/") ? apiVersion : `core/${apiVersion}`}:${kind}`;
  const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
  const urn = `urn:pulumi:dev::p::${parent === ROOT ? `${type}::${id}` : `${CHART}$${type}::${parent.urn.split("::").at(-1)}:${id}`}`;
  return { urn, type, id, custom: true, parent: parent.urn, outputs: { metadata: { uid: idOf(object) } }, ...more };
}

export const entry = (resource: Json, more: Partial<DeclaredResource> = {}): DeclaredResource => ({
  key: keyOf(resource.urn),
  isCertain: resource.parent === ROOT.urn,
  ...more,
});

export const RULES = [
  { apiGroups: ["acme.io"], resources: ["widgets", "widgets/status", "widgets/finalizers"], verbs: ["*"] },
];
const definition = crd({ group: "acme.io", kind: "Widget" });
export const operator = controller("acme-operator", RULES);
export const instance = finalized(widget("production"), "acme.io/cleanup", "acme-operator");
export const install = chart("acme");
export const members = operator.map((object) => managed(object, install));
export const storedCrd = managed(definition);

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
export function harm(resources: DeclaredResource[], scene: Scene = {}) {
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

export const whole = [entry(install, { members: "all" }), ...members.map((each) => entry(each))];
export const [STRANDED, DESTROYED, SUSPECTED] = ["stranded", "destroyed", "suspected"].map((grade) => [
  `${grade}: Widget shop/production`,
]);

const shop = namespace("shop");
export const storedShop = managed(shop);
export const [claim, volume] = disk("data", "disk.io");
export const DATA = ["data: PersistentVolumeClaim shop/data"];
export const inShop = (...live: KubeObject[]): Scene => ({ held: [storedShop], live: [shop, ...live] });
export const withClaim = inShop(claim, volume);
