// What a refusal tells the reader, which change of policy it offers, and whether it waits before it counts.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy, Target } from "../../../../provider/contract/request";
import { World } from "../../../../provider/objects/world";
import { refusalsOf } from "../../../../provider/teardown/plan/refusals";
import { configMap, crd, namespace } from "../../../rig/manifests/basics";
import { loadBalancerService } from "../../../rig/manifests/networking";
import { claim, claimVolume } from "../../../rig/manifests/storage";
import { pod } from "../../../rig/manifests/workloads";
import { named } from "../../../support/audit-objects";
import { annotated, labelled } from "../../../support/gitops-objects";
import { CONSENT, planOf, teardownOf } from "../../../support/planning";
import { setOf, SHOP } from "../../../support/selecting";
import { blindTo } from "../../../support/rounds";
import { ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";

const note = configMap({ name: "note", ...SHOP });
const definition = crd({ group: "acme.io", kind: "Widget" });
const data = claim({ name: "data", ...SHOP, storageClass: "disk" });
const WIDGETS = { served: { groups: ["acme.io"] } };
const kept = (object) => annotated(object, "helm.sh/resource-policy", "keep");

describe("a finding", () => {
  const chainsOf = (target: Target, objects) =>
    refusalsOf(planOf(target, CONSENT, objects).plan).map(({ chain }) => chain.map(({ subject }) => subject.name));

  test("is one for all the kinds that a role may not list, and names each", () => {
    const { kinds } = worldOf(note, data, widget("a"));
    const forbidden = kinds.map(({ group, kind }) => {
      return { group, kind, listedIn: [], denied: true, cause: { type: "forbidden" as const }, reason: "forbidden" };
    });
    const findings = refusalsOf(planOf({ wholeCluster: {} }, CONSENT, new World([], kinds, forbidden)).plan);
    assert.deepEqual(
      findings.map(({ code }) => code),
      ["access-denied"],
    );
    assert.match(findings[0].notes.join(), /configmaps, persistentvolumeclaims, widgets.acme.io/);
  });

  test("leads from the object that would be deleted to the one that must stay", () => {
    const child = kept(configMap({ name: "child", ...SHOP, ...ownedBy(note) }));
    assert.deepEqual(chainsOf(named(note), [note, child]), [["note", "child"]]);
    assert.deepEqual(chainsOf(named(note), [kept(note)]), [["note"]]);
  });

  test("about a kind that cannot be listed names the target of that kind, if there is one", () => {
    const world = worldOf(note, definition, widget("a"));
    assert.deepEqual(chainsOf(named(note), blindTo(world, "ConfigMap", { denied: true })), [["note"]]);
    assert.deepEqual(chainsOf(WIDGETS, blindTo(world, "Widget", { denied: true })), [[]]);
  });

  test("says that a policy is suspended, and not that the user chose to wait", () => {
    const suspended = { policies: ["dependents" as const], occasion: "in an update" };
    const [{ cause }] = planOf(WIDGETS, { suspended }, definition, widget("a")).plan.refusals;
    assert.match(cause, /the dependents policy "delete" is suspended in an update/);
  });
});

describe("the remedy", () => {
  const remedyOf = (policy: Partial<Policy>, ...objects: Objects) =>
    teardownOf(named(namespace("shop")), policy)(0, worldOf(namespace("shop"), ...objects)).remedy;
  const managed = (object) => labelled(object, "app.kubernetes.io/managed-by", "pulumi");

  test("is absent if nothing is refused", () => {
    assert.equal(remedyOf({}), undefined);
  });

  test("reaches what a stack manages, as a flag does", () => {
    assert.deepEqual(remedyOf({}, managed(note)), { dependents: "delete" });
    assert.deepEqual(remedyOf({}, managed(data)), { volumes: "delete" });
  });

  test("does not ask again for a consent that a flag has given", () => {
    const objects = [managed(note), managed(data)];
    assert.deepEqual(remedyOf({ dependents: "delete", evenManaged: { dependents: true, volumes: false } }, objects), {
      volumes: "delete",
    });
    assert.deepEqual(remedyOf({ volumes: "delete", evenManaged: { dependents: false, volumes: true } }, objects), {
      dependents: "delete",
    });
  });
});

describe("a refusal", () => {
  const patienceOf = ({ refusals }) => refusals.map(({ code, patient }) => [code, patient]);

  test("over a user outside the bound waits for it to go only if the policy is to wait", () => {
    const under = (dependents: Policy["dependents"]) =>
      patienceOf(planOf(WIDGETS, { dependents, namespaces: ["blog"] }, definition, widget("a")).plan);
    assert.deepEqual(under("wait"), [["out-of-scope", true]]);
    assert.deepEqual(under("delete"), [["out-of-scope", false]]);
  });

  test("in a whole cluster counts at once, until something has been seen to go", () => {
    const [web, api] = ["web", "api"].map((name) => loadBalancerService({ name, ...SHOP }));
    const read = teardownOf({ wholeCluster: {} });
    assert.deepEqual(patienceOf(read(0, worldOf(web, api)).round.plan)[0], ["in-use", false]);
    assert.deepEqual(patienceOf(read(5, worldOf(web)).round.plan), [["in-use", true]]);
  });

  test("in a whole cluster waits from the start for an owner that cannot be read", () => {
    const web = loadBalancerService({ name: "web", ...SHOP, ...ownedBy(widget("a")) });
    const world = blindTo(worldOf(widget("a"), web), "Widget", { denied: true });
    assert.deepEqual(patienceOf(planOf({ wholeCluster: {} }, CONSENT, world).plan), [["unreadable", true]]);
  });

  test("says that a pod has finished only if it is a pod", () => {
    const mounts = { ...SHOP, volumes: [claimVolume("data")] };
    const done = { ...pod({ name: "once", ...mounts }), status: { phase: "Succeeded" } };
    const report = { ...widget("a"), status: { phase: "Succeeded" } };
    assert.match(planOf(setOf(data), {}, data, done).plan.refusals[0].text, /although it has finished/);
    assert.doesNotMatch(planOf(WIDGETS, {}, definition, report).plan.refusals[0].text, /finished/);
  });
});
