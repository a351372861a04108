// A list that fails is unknown, never empty. These tests say which failures stop a teardown, and which only draw a warning.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Policy, Target } from "../../../../provider/contract/request";
import type { ListFailure } from "../../../../provider/objects/object";
import { World } from "../../../../provider/objects/world";
import { notVerified } from "../../../../provider/teardown/plan/required-lists";
import { configMap, crd, manifest, namespace, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, disk, guardOf, setOf, SHOP } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, widget, worldOf } from "../../../support/worlds";

const shop = namespace("shop");
const note = configMap({ name: "note", ...SHOP });
const definition = crd({ group: "acme.io", kind: "Widget" });
const driver = manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" });
const apiService = manifest("apiregistration.k8s.io/v1", "APIService", { name: "v1.extra.io" });
const operator = controller("gizmo", [rule("acme.io", "widgets/status", WRITE)]);
const unserved = {
  ...crd({ group: "old.io", kind: "Relic" }),
  status: { conditions: [{ type: "Established", status: "True" }] },
};
const going = terminating(configMap({ name: "going", namespace: "blog" }), "x");
const whole = worldOf(
  shop,
  note,
  going,
  definition,
  driver,
  apiService,
  operator,
  unserved,
  widget("a"),
  disk("data", "other.io", { namespace: "blog" }),
  secret({ name: "key", namespace: "blog" }),
  custom("Database.db.io", "main", { namespace: "blog" }),
);
const WIDGETS = { served: { groups: ["acme.io"] } };

function failure(
  kind: string,
  type: "forbidden" | "failed" | "conversion-webhook",
  listedIn: string[] = [],
): ListFailure {
  const { group } = whole.kinds.find((one) => one.kind === kind)!;
  return { group, kind, listedIn, denied: type === "forbidden", cause: { type }, reason: `no ${kind}` };
}

const down = (group: string): ListFailure => ({
  group,
  listedIn: [],
  denied: false,
  cause: { type: "api-service", name: `v1.${group}` },
  reason: `no ${group}`,
});

function worldWith(...failures: ListFailure[]): World {
  const seen = whole.objects.filter(({ kind, namespace = "" }) =>
    failures.every((one) => one.kind !== kind || one.listedIn.includes(namespace)),
  );
  return new World(
    seen,
    whole.kinds.filter(({ kind }) => kind !== "Relic"),
    failures,
  );
}

const blocking = (target: Target, failures: ListFailure[], policy: Partial<Policy> = CONSENT) =>
  planOf(target, policy, worldWith(...failures)).plan.blockingListFailures.map(({ listFailure }) => listFailure.reason);

describe("a missing right", () => {
  test("stops a controller's guard if it hides the install or the evidence, and not otherwise", () => {
    for (const kind of ["Deployment", "ClusterRole", "CustomResourceDefinition"])
      assert.deepEqual(blocking(guardOf(note), [failure(kind, "forbidden")]), [`no ${kind}`]);
    assert.deepEqual(blocking(guardOf(driver), [failure("CSIDriver", "forbidden")]), ["no CSIDriver"]);
    assert.deepEqual(blocking(guardOf(note), [failure("ConfigMap", "forbidden")]), []);
    assert.deepEqual(blocking(WIDGETS, [failure("Deployment", "forbidden")]), []);
  });

  test("does not stop a guard that can list inside all of its namespaces", () => {
    const partly = [failure("Widget", "forbidden", ["shop"])];
    assert.deepEqual(blocking(WIDGETS, partly, { namespaces: ["shop"] }), []);
    assert.deepEqual(blocking(WIDGETS, partly, { namespaces: ["shop", "blog"] }), ["no Widget"]);
    assert.deepEqual(blocking(WIDGETS, partly, {}), ["no Widget"]);
  });

  test("stops a CRD's deletion if it hides the instances, and no namespace's", () => {
    assert.deepEqual(
      blocking(setOf(definition), [failure("Widget", "forbidden", ["shop"])], { namespaces: ["shop"] }),
      ["no Widget"],
    );
    assert.deepEqual(blocking(setOf(shop), [failure("Database", "forbidden")]), []);
  });
});

describe("a list that fails for another reason", () => {
  test("stops a bounded guard that would refuse over users elsewhere", () => {
    const partly = [failure("Widget", "failed", ["shop"])];
    assert.deepEqual(blocking(WIDGETS, partly, { namespaces: ["shop"] }), ["no Widget"]);
    assert.deepEqual(blocking(WIDGETS, partly, { namespaces: ["shop"], outOfScope: "ignore" }), []);
  });

  test("stops a deletion that could take a kept object of that kind along, and no mere wait", () => {
    for (const type of ["failed", "conversion-webhook"] as const)
      assert.deepEqual(blocking(setOf(note), [failure("Database", type)]), ["no Database"]);
    assert.deepEqual(blocking(setOf(note), [failure("PersistentVolume", "failed")]), ["no PersistentVolume"]);
    for (const target of [setOf(note), setOf(shop)])
      assert.deepEqual(blocking(target, [failure("Database", "failed", ["shop"])]), []);
    assert.deepEqual(
      blocking(setOf(going), [failure("Database", "failed"), failure("PersistentVolume", "failed")]),
      [],
    );
  });

  test("names the target that it hides", () => {
    const [{ subject }] = planOf(setOf(note, shop), CONSENT, worldWith(failure("ConfigMap", "failed"))).plan
      .blockingListFailures;
    assert.equal(subject?.name, "note");
  });
});

test("an aggregated API that is down stops only a namespace, and not if its APIService goes too", () => {
  assert.deepEqual(blocking(setOf(shop), [down("extra.io")]), ["no extra.io"]);
  assert.deepEqual(blocking(setOf(shop, apiService), [down("extra.io"), down("other.io")]), ["no other.io"]);
  assert.deepEqual(blocking(setOf(note), [down("extra.io")]), []);
});

test("a CRD that is not served stops a teardown that deletes it or names it", () => {
  const NOT_SERVED = ["cannot list relics.old.io: no version of it is served"];
  for (const target of [setOf(unserved), { served: { crds: ["relics.old.io"] } }, { served: { groups: ["old.io"] } }])
    assert.deepEqual(blocking(target, []), NOT_SERVED);
  assert.deepEqual(blocking(WIDGETS, []), []);
  assert.deepEqual(blocking(setOf(unserved), [down("extra.io"), down("old.io")]), ["no old.io"]);
  const [{ listFailure }] = planOf(setOf(unserved), CONSENT, worldWith()).plan.blockingListFailures;
  assert.deepEqual([listFailure.denied, listFailure.cause.type], [false, "not-served"]);
});

test("the warning says what was read nowhere, namespaced kinds first, and what only in some namespaces", () => {
  assert.equal(notVerified(whole), undefined);
  const failures = [
    failure("Secret", "forbidden", ["shop"]),
    failure("CSIDriver", "forbidden"),
    failure("Widget", "forbidden"),
    down("extra.io"),
  ];
  assert.deepEqual(notVerified(worldWith(...failures)), {
    code: "not-verified",
    text:
      "These were not verified, as they could not be listed: widgets.acme.io, API group extra.io, csidrivers.storage.k8s.io; " +
      "and, outside shop, secrets (no CSIDriver). Children of those kinds are left to Kubernetes.",
  });
});
