import assert from "node:assert/strict";
import { test } from "node:test";
import type { Policy, Target } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import type { World } from "../../../../provider/objects/world";
import type { MissingProof } from "../../../../provider/teardown/select/selected-object";
import type * as wording from "../../../../provider/teardown/select/wording";
import { configMap, crd, manifest, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { gateway, GATEWAY_GROUP } from "../../../rig/manifests/networking";
import { claimVolume, inlineVolume } from "../../../rig/manifests/storage";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, teardownOf } from "../../../support/planning";
import { custom, disk, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { blindTo, refOf } from "../../../support/rounds";
import { controller, ownedBy, widget, worldOf, withMetadata } from "../../../support/worlds";

type Wording = typeof wording;
type Worded = {
  [Name in keyof Wording]: ReturnType<Wording[Name]> extends wording.RefusalReason ? Name : never;
}[keyof Wording];

interface Case {
  target: Target;
  policy?: Partial<Policy>;
  /** What the scans show in turn. The last one is refused. */
  worlds: World[];
  /** The code, the object, the cause, and then each step that is advised. */
  says: RegExp;
}

const WIDGETS = { served: { groups: ["acme.io"] } };
const DRIVER = { served: { drivers: ["disk.io"] } };
const named = (...objects) => ({ objects: objects.map(refOf) });
const labelled = (metadata) => widget("a", "shop", "acme.io", metadata);
const mounting = (...owners) => pod({ name: "p", ...SHOP, volumes: [inlineVolume("disk.io")], ...ownedBy(...owners) });
const [data, volume] = disk("data", "disk.io");
const database = custom("Database.db.io", "main");
const held = (object, author = "manager") => written(object, { finalizers: { "acme.io/cleanup": author } });
const writer = controller("gizmo", [rule(["acme.io", ""], ["widgets", "configmaps"], WRITE)]);
const tenant = custom("Tenant.acme.io", "t", { namespace: undefined });
const operator = deployment({ name: "op", namespace: "system" });
const remote = custom(
  "Kustomization.kustomize.toolkit.fluxcd.io",
  "apps",
  { finalizers: ["finalizers.fluxcd.io"] },
  {
    spec: { prune: true, kubeConfig: { secretRef: { name: "edge" } } },
  },
);
const recreated = (object, ...uids: string[]) => uids.map((uid) => worldOf(database, withMetadata(object, { uid })));

/** A new refusal in `wording.ts` or a new kind of missing proof does not compile until it has a case. */
const CASES: Record<Worded | Exclude<MissingProof, "marked"> | "only-marked", Case> = {
  inUse: {
    target: WIDGETS,
    policy: {},
    worlds: [worldOf(widget("a"))],
    says: /^in-use Widget shop\/a: .*"wait" .*{"dependents":"delete"}/,
  },
  data: {
    target: DRIVER,
    policy: {},
    worlds: [worldOf(data, volume)],
    says: /^data PersistentVolumeClaim shop\/data: .*{"volumes":"delete"}/,
  },
  unreadableClaims: {
    target: named(namespace("shop")),
    policy: {},
    worlds: [blindTo(worldOf(namespace("shop"), data), "PersistentVolumeClaim", { denied: true })],
    says: /^unreadable Namespace shop: .*claims cannot be read.*{"volumes":"delete"}/,
  },
  managed: {
    target: WIDGETS,
    worlds: [worldOf(labelled({ labels: { "app.kubernetes.io/managed-by": "pulumi" } }))],
    says: /^managed Widget shop\/a: .*a Pulumi stack.*{"dependents":"delete"}/,
  },
  marked: {
    target: WIDGETS,
    worlds: [worldOf(labelled({ annotations: { "helm.sh/resource-policy": "keep" } }))],
    says: /^kept Widget shop\/a: .*helm.sh\/resource-policy: keep.*{"keepMarkers":"ignore"}/,
  },
  kept: {
    target: setOf(data),
    policy: { dependents: "keep" },
    worlds: [worldOf(data, pod({ name: "p", ...SHOP, volumes: [claimVolume("data")] }))],
    says: /^kept Pod shop\/p: .*dependents is "keep".*{"dependents":"delete"}/,
  },
  outOfScope: {
    target: DRIVER,
    policy: { ...CONSENT, namespaces: ["blog"] },
    worlds: [worldOf(data, volume)],
    says: /^out-of-scope PersistentVolumeClaim shop\/data: .*namespaces blog.*{"volumes":"keep"}/,
  },
  cameBack: {
    target: WIDGETS,
    worlds: recreated(written(widget("a"), { spec: "sync" }), "1", "2", "3", "4"),
    says: /^came-back Widget shop\/a: .*and field manager sync manages it.*Stop field manager sync/,
  },
  otherCluster: {
    target: named(remote),
    worlds: [worldOf(remote)],
    says: /^other-cluster Kustomization shop\/apps: .*"delete","kustomization.*"-n","shop"/,
  },
  systemNamespace: {
    target: named(namespace("kube-system")),
    worlds: [worldOf(namespace("kube-system"))],
    says: /^protected Namespace kube-system: A system namespace/,
  },
  isController: {
    target: { install: [refOf(operator)], ...WIDGETS },
    worlds: [worldOf(tenant, namespace("system", ownedBy(tenant)), operator)],
    says: /^protected Deployment system\/op: The controller must outlive/,
  },
  dynamicVolume: {
    target: named(volume),
    worlds: [worldOf({ ...volume, spec: { ...volume.spec, claimRef: undefined } })],
    says: /^protected PersistentVolume data: .*leak vol-data.*"persistentvolume\/data","--wait=false"/,
  },
  "weak-evidence": {
    target: guardOf(writer),
    worlds: [worldOf(writer, held(widget("a")))],
    says: /^in-use Widget shop\/a: .*nothing proves.*with --crd widgets.acme.io or --finalizer acme.io\/cleanup /,
  },
  "only-marked": {
    target: guardOf(writer),
    worlds: [worldOf(writer, held(configMap({ name: "c", ...SHOP }), "gizmo"))],
    says: /^in-use ConfigMap shop\/c: The controller only marks/,
  },
  stranded: {
    target: named(namespace("shop")),
    worlds: [worldOf(namespace("blog"), widget("a"))],
    says: /^in-use Widget shop\/a: Namespace shop was removed by force.*"create","namespace","shop"/,
  },
  recreated: {
    target: WIDGETS,
    worlds: recreated(held(labelled(ownedBy(database))), "1", "2"),
    says: /^came-back Widget shop\/a: .*does not serve its owner Database shop\/main/,
  },
  "several-owners": {
    target: DRIVER,
    worlds: [worldOf(database, widget("a"), mounting(database, widget("a")))],
    says: /^in-use Pod shop\/p: .*several living owners/,
  },
  "unreadable-owner": {
    target: DRIVER,
    worlds: [blindTo(worldOf(database, mounting(database)), "Database", { denied: true })],
    says: /^unreadable Pod shop\/p: .*owner cannot be read/,
  },
  "orphaning-owner": {
    target: DRIVER,
    worlds: [worldOf(withMetadata(database, { finalizers: ["orphan"] }), mounting(database))],
    says: /^in-use Pod shop\/p: .*leave its children behind/,
  },
};

for (const [name, { target, policy = CONSENT, worlds, says }] of Object.entries(CASES)) {
  test(`refusal ${name} names the object, the cause and the way out, and nothing is deleted`, () => {
    const read = teardownOf(target, policy);
    const { round, writes } = worlds.map((world, index) => read((index + 1) * 5, world)).at(-1)!;
    const said = round.plan.refusals.map(
      ({ code, object, cause, advice }) => `${code} ${nameOf(object)}: ${cause} ${JSON.stringify(advice)}`,
    );
    assert.equal(said.length, 1, said.join("\n"));
    assert.match(said[0], says);
    assert.deepEqual(writes, []);
    // No policy makes up for missing proof, so none may be offered as the cure.
    if (/-|^stranded|^recreated/.test(name)) assert.doesNotMatch(said[0], /"dependents":"delete"/);
  });
}

test("a refusal on a sign does not advise naming a CRD that several controllers share", () => {
  const install = controller("gizmo", [rule(GATEWAY_GROUP, "gateways/status", WRITE)]);
  const [{ advice }] = planOf(guardOf(install), CONSENT, install, held(gateway({ name: "g", ...SHOP }), "gizmo")).plan
    .refusals;
  assert.match(advice[0].text, /name them with --finalizer acme.io\/cleanup \(/);
});

test("missing proof about the top owner is raised on that owner", () => {
  const app = manifest("apps/v1", "StatefulSet", { name: "db", ...SHOP, ...ownedBy(database, widget("a")) });
  const objects = [crd({ group: "acme.io", kind: "Widget" }), database, widget("a"), app, mounting(app)];
  assert.deepEqual(
    planOf(DRIVER, CONSENT, ...objects).plan.refusals.map(({ object }) => nameOf(object)),
    ["StatefulSet shop/db"],
  );
});
