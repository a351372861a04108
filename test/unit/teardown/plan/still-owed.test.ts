// What has dropped out of the selection, or has come back, is awaited, refused or reported. It is never deleted.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy } from "../../../../provider/contract/request";
import { nameOf } from "../../../../provider/objects/object";
import type { KubeObject } from "../../../rig/api";
import { configMap, manifest, namespace } from "../../../rig/manifests/basics";
import { ingress, service } from "../../../rig/manifests/networking";
import { claim } from "../../../rig/manifests/storage";
import { APPLIED_BY_FLUX, kustomizationOf, named, reborn, webhookFor } from "../../../support/audit-objects";
import { CONSENT, planOf, teardownOf } from "../../../support/planning";
import { SHOP } from "../../../support/selecting";
import { refOf, terminating } from "../../../support/rounds";
import { finalized, idOf, ownedBy, worldOf, type Objects } from "../../../support/worlds";

const note = configMap({ name: "note", ...SHOP });
const child = configMap({ name: "child", ...SHOP, ...ownedBy(note) });
const groupsOf = ({ round }) =>
  round.plan.groups.map(({ action, members }) => `${action} ${members.map(({ object }) => object.name).join(", ")}`);

describe("an object that a GitOps parent listed", () => {
  const applied = configMap({ name: "applied", ...SHOP, labels: APPLIED_BY_FLUX });
  const after = (policy: Partial<Policy>, ...objects: Objects) => {
    const read = teardownOf(named(kustomizationOf(applied)), policy);
    read(0, worldOf(kustomizationOf(applied), applied));
    return read(5, worldOf(...objects));
  };

  test("is awaited while the parent terminates, even if the list is emptied", () => {
    const round = after(CONSENT, terminating(kustomizationOf()), applied);
    assert.deepEqual(
      [groupsOf(round), round.refusals, Object.keys(round.left)],
      [["wait apps", "wait applied"], [], []],
    );
  });

  test("is reported as left if the parent dropped it before its own deletion", () => {
    const { left } = after(CONSENT, kustomizationOf(), applied).round.plan;
    assert.deepEqual(
      left.map(({ object, abandoned }) => [nameOf(object), abandoned]),
      [["ConfigMap shop/applied", false]],
    );
  });

  test("is refused in the parent's name once that is gone, even if dependents are kept", () => {
    const [{ code, text, cause }] = after({ dependents: "keep" }, applied).round.plan.refusals;
    assert.deepEqual([code, text], ["not-pruned", "should have gone with Kustomization shop/apps"]);
    assert.match(cause, /^Kustomization shop\/apps is gone/);
  });
});

describe("what an earlier run left", () => {
  const resumed = (left: KubeObject[], ...others: Objects) => {
    const leftovers = left.map((object) => ({ ...refOf(object), uid: idOf(object) }));
    return teardownOf(named(), CONSENT, { leftovers })(0, worldOf(left, ...others));
  };

  test("is awaited if its namespace is being deleted, and refused if nothing deletes it", () => {
    const going = resumed([note], terminating(namespace("shop")));
    assert.deepEqual([groupsOf(going), going.refusals], [["wait note"], []]);
    const stuck = resumed([note], namespace("shop"));
    assert.deepEqual([groupsOf(stuck), stuck.refusals], [["stay note"], ["not-pruned: ConfigMap shop/note"]]);
  });

  test("counts with what only it owns", () => {
    const other = configMap({ name: "other", ...SHOP });
    const shared = configMap({ name: "shared", ...SHOP, ...ownedBy(note, other) });
    assert.deepEqual(groupsOf(resumed([note], child, other, shared)), ["stay note, child"]);
  });

  test("counts once, if its owner was left too", () => {
    assert.deepEqual(groupsOf(resumed([note, child])), ["stay note, child"]);
    assert.deepEqual(groupsOf(resumed([child, note])), ["stay child", "stay note"]);
  });

  test("is deleted if it is a claim, unless a GitOps tool applied it", () => {
    const data = (labels = {}) => claim({ name: "data", ...SHOP, storageClass: "disk", labels });
    assert.deepEqual(groupsOf(resumed([data()])), ["delete data"]);
    assert.deepEqual(groupsOf(resumed([data(APPLIED_BY_FLUX)])), ["stay data"]);
  });
});

describe("a new object under the name of a deleted one", () => {
  const after = (target, before: Objects, ...objects: Objects) => {
    const read = teardownOf(target, CONSENT);
    read(0, worldOf(...before));
    read(5, worldOf(...objects));
    return read(10, worldOf(...objects));
  };

  test("does not fail the run if it is a claim that someone made by hand", () => {
    const data = (metadata = {}) => claim({ name: "data", ...SHOP, storageClass: "disk", ...metadata });
    const withNew = (metadata) => after(named(data()), [data()], note, reborn(data(metadata)));
    const { result, refusals, left } = withNew({});
    assert.deepEqual([result, refusals, Object.keys(left)], ["done", [], []]);
    for (const metadata of [ownedBy(note), { labels: APPLIED_BY_FLUX }])
      assert.deepEqual(withNew(metadata).refusals, ["came-back: PersistentVolumeClaim shop/data"]);
  });

  test("is awaited if it is already being deleted", () => {
    const round = after(named(note), [note], terminating(reborn(note), "a.io/slow"));
    assert.deepEqual([groupsOf(round), round.refusals], [["wait note"], []]);
  });

  test("is reported as left if the old one only went with its owner", () => {
    const { result, left } = after(named(note), [note, child], reborn(configMap({ name: "child", ...SHOP })));
    assert.deepEqual([result, Object.keys(left)], ["done", ["ConfigMap shop/child"]]);
  });

  test("does not fail the run if the guard has its own reason to leave it", () => {
    const target = { served: { classes: { ingress: ["edge"], loadBalancer: [], gateway: [] } } };
    const classless = finalized(reborn(ingress({ name: "web", ...SHOP })), "cloud.io/cleanup");
    const edge = manifest(
      "networking.k8s.io/v1",
      "IngressClass",
      { name: "edge" },
      { spec: { controller: "edge.io/a" } },
    );
    const { refusals, left } = after(
      target,
      [edge, ingress({ name: "web", ...SHOP, className: "edge" })],
      edge,
      classless,
    );
    assert.deepEqual([refusals, Object.keys(left)], [[], ["Ingress shop/web"]]);
  });
});

describe("a webhook configuration that loses one of its two backends", () => {
  const [lost, other] = ["lost", "other"].map((name) => service({ name, ...SHOP }));
  const webhook = webhookFor("checks", lost, other);
  const refusalsOf = (target, policy = CONSENT) =>
    planOf(target, policy, lost, other, webhook).plan.refusals.map(({ code, patient }) => [code, patient]);

  test("is refused, after a wait in which someone may edit it", () => {
    assert.deepEqual(refusalsOf(named(lost)), [["webhook-down", true]]);
  });

  test("is not refused if it is a target too", () => {
    assert.deepEqual(refusalsOf(named(lost, webhook)), []);
  });

  test("is passed by if the policy ignores what is outside its namespaces", () => {
    assert.deepEqual(refusalsOf(named(lost), { ...CONSENT, namespaces: ["shop"], outOfScope: "ignore" }), []);
  });
});
