import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import * as kit from "../../../rig";
import { configMap, crd, manifest, namespace, rule, type KubeObject } from "../../../rig";
import { named } from "../../../support/audit-objects";
import { CONSENT, planOf } from "../../../support/planning";
import { annotated, labelled } from "../../../support/gitops-objects";
import { blindTo, terminating } from "../../../support/rounds";
import { controller, finalized, ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";
import { CLEANUP, here, operator, refusalsOf, releasing, served } from "./dead-ends-support";

describe("deletion protection", () => {
  const web = finalized(kit.ingress({ name: "web", ...here }), CLEANUP);
  const PROTECTED = ["protected: Ingress shop/web"];
  const guarded = annotated(web, "lb.acme.io/attributes", "idle=60, deletion_protection.enabled=true");

  test("is read from an annotation, a list of attributes or a label", () => {
    const { refusals, writes, said } = planOf(named(web), {}, guarded);
    assert.deepEqual([refusals, writes], [PROTECTED, []]);
    assert.match(said, /annotation lb\.acme\.io\/attributes/);
    for (const key of ["acme.io/deletion-protection", "acme.io/deleteProtection", "acme.io/prevent-destroy"])
      assert.deepEqual(refusalsOf(annotated(web, key, "True")), PROTECTED, key);
    assert.deepEqual(
      refusalsOf(annotated(web, "acme.io/attributes", "deletion_protection.enabled=true,a=b")),
      PROTECTED,
    );
    assert.match(planOf(named(web), {}, labelled(web, "acme.io/deletion-protected", "true")).said, /label acme\.io/);
  });

  test("is read from the parameters of a class or a Gateway, which the advice then edits", () => {
    const settings = (value: string) =>
      kit.manifest(
        "lb.acme.io/v1",
        "Settings",
        { name: "s", ...here },
        { spec: { attributes: [{ key: "deletion_protection.enabled", value }] } },
      );
    const ref = { kind: "Settings", name: "s" };
    const parameters = { apiGroup: "lb.acme.io", ...ref, ...here };
    const ingressClass = kit.manifest(
      "networking.k8s.io/v1",
      "IngressClass",
      { name: "edge" },
      { spec: { parameters } },
    );
    const spec = { infrastructure: { parametersRef: { group: "lb.acme.io", ...ref } } };
    const gateway = finalized(kit.manifest("gateway.networking.k8s.io/v1", "Gateway", web.metadata, { spec }), CLEANUP);
    for (const object of [{ ...web, spec: { ingressClassName: "edge" } }, gateway]) {
      const saidWith = (value) => planOf(named(object), {}, object, ingressClass, settings(value)).said;
      assert.match(saidWith("true"), /Settings shop\/s sets deletion_protection[^]* edit settings\.lb\.acme\.io\/s/);
      assert.equal(saidWith("false"), "");
    }
  });

  test("is off if it says so", () => {
    assert.deepEqual(refusalsOf(annotated(web, "acme.io/attributes", "deletion_protection.enabled=false")), []);
    assert.deepEqual(refusalsOf(annotated(web, "acme.io/disable-deletion-protection", "true")), []);
  });

  test("holds nothing without a finalizer, or once that is released", () => {
    assert.deepEqual(refusalsOf({ ...guarded, metadata: { ...guarded.metadata, finalizers: [] } }), []);
    assert.deepEqual(planOf(named(web), releasing(), guarded).refusals, []);
  });

  test("holds the owner of a protected object, unless that is being deleted already", () => {
    const child = { ...guarded, metadata: { ...guarded.metadata, ...ownedBy(widget("owner")) } };
    assert.deepEqual(refusalsOf(widget("owner"), child), PROTECTED);
    assert.deepEqual(refusalsOf(widget("owner"), terminating(child)), []);
  });
});

describe("a namespace with a finalizer", () => {
  const agentIn = (namespace: string) => controller("agent", [rule("", "namespaces", "update")], { namespace });
  const held = finalized(namespace("mgmt"), CLEANUP, "agent");

  test("is refused if that finalizer's controller lives in it, and a release is offered last", () => {
    const { refusals, writes, advice } = planOf(named(held), CONSENT, held, agentIn("mgmt"));
    assert.deepEqual([refusals, writes], [["dead-end: Namespace mgmt"], []]);
    assert.match(advice, /^Have Deployment mgmt\/.* remove the finalizer first.*\nAs a last resort, release acme\.io/);
  });

  test("goes if the controller lives elsewhere or is unknown", () => {
    assert.deepEqual([refusalsOf(held, agentIn("system")), refusalsOf(held)], [[], []]);
    assert.deepEqual(refusalsOf(finalized(widget("system"), CLEANUP), operator), []);
  });

  test("goes if the finalizer only marks it", () => {
    const annotations = { "pulumi-kubernetes-teardown/bystander-finalizers": CLEANUP };
    assert.deepEqual(refusalsOf(held, agentIn("mgmt"), crd({ group: "acme.io", kind: "Widget", annotations })), []);
  });
});

describe("an APIService that is not available", () => {
  const group = "metrics.k8s.io";
  const apiService = (status: string, name = group) =>
    manifest(
      "apiregistration.k8s.io/v1",
      "APIService",
      { name: `v1.${name}` },
      {
        spec: { group: name, service: { namespace: "system", name: "metrics" } },
        status: { conditions: [{ type: "Available", status, message: "no endpoints" }] },
      },
    );
  const [shop, down] = [namespace("shop"), apiService("False")];
  const settings = configMap({ name: "settings", ...here });

  test("refuses a namespace before any of its contents go", () => {
    const { refusals, writes, said } = planOf(named(shop), CONSENT, shop, settings, down);
    assert.deepEqual([refusals, writes], [["api-service-down: Namespace shop"], []]);
    assert.match(said, /APIService v1\.metrics\.k8s\.io is not available: Service system\/metrics does not exist/);
  });

  test("holds nothing else, and nothing if it is going too", () => {
    assert.deepEqual(refusalsOf(settings, down), []);
    assert.deepEqual([refusalsOf(shop, apiService("True")), refusalsOf(shop, terminating(down))], [[], []]);
    assert.deepEqual(planOf(named(shop, down), {}, shop, down).refusals, []);
  });

  test("is named once if its group fails to list", () => {
    const refusalsWith = (failing: string) => {
      const { objects, kinds } = worldOf(shop, apiService("False", "acme.io"));
      const cause = { type: "api-service", name: `v1.${failing}` } as const;
      const world = new World(objects, kinds, [{ group: failing, listedIn: [], denied: false, cause, reason: "down" }]);
      const { plan, writes } = planOf(named(shop), {}, world);
      return [plan.refusals.length, plan.blockingListFailures.length, writes.length];
    };
    assert.deepEqual(
      [refusalsWith("acme.io"), refusalsWith("other.dev")],
      [
        [0, 1, 0],
        [1, 1, 0],
      ],
    );
  });
});

describe("a finalizer whose controller has no workload", () => {
  const [, ...leftovers] = operator;
  const MISSING = ["controller-missing: Widget shop/w"];
  const finalizing = [rule("acme.io", "widgets/finalizers", "update")];
  const grantTo = (subject, metadata = {}, rules = finalizing) =>
    kit.grant({ name: "manager", ...metadata }, rules, subject);
  const accountIn = (namespace: string) => ({ kind: "ServiceAccount", name: "manager", namespace });

  test("is refused if the RBAC that it left behind shows that it was uninstalled", () => {
    const { refusals, said } = planOf(named(served), {}, served, leftovers);
    assert.deepEqual(refusals, MISSING);
    assert.match(said, /no workload runs as system\/manager/);
    assert.deepEqual(refusalsOf(served, grantTo(accountIn("shop"), here)), MISSING);
    assert.deepEqual(refusalsOf(served, grantTo(accountIn("kube-system"))), MISSING);
    assert.deepEqual(refusalsOf(served, leftovers, controller("backup", [rule("*", "*", "*")])), MISSING);
    assert.deepEqual(planOf(named(served), releasing(), served, leftovers).refusals, []);
  });

  test("is refused if only a right on its API group is left, unless an administrator may be the controller", () => {
    const left = grantTo(accountIn("system"), {}, [rule("acme.io", "*", "*")]);
    assert.deepEqual(refusalsOf(served, left), MISSING);
    const { refusals, warnings } = planOf(named(served), {}, served, left, controller("admin", [rule("*", "*", "*")]));
    assert.deepEqual(refusals, []);
    assert.match(warnings, /may never be removed. The finalizer's controller was probably uninstalled/);
  });

  test("only draws a warning if no trace of a controller is visible", () => {
    const { writes, warnings } = planOf(named(served), {}, served);
    assert.deepEqual(writes, ["delete Widget shop/w"]);
    assert.match(warnings, /No controller for finalizer acme\.io\/cleanup/);
  });

  test("goes on if the controller may run outside the cluster, or under other rights", () => {
    const reinstalled = finalized(widget("w"), CLEANUP, "acme-operator");
    const cases = [
      [served, grantTo({ kind: "User", name: "cloud:manager" })],
      [served, grantTo(accountIn("kube-system")), kit.serviceAccount(accountIn("kube-system"))],
      [served, grantTo(accountIn("far"), { namespace: "far" })],
      [served, grantTo(accountIn("system"), {}, [rule("acme.io", "widgets", "update")])],
      [served, leftovers, controller("successor", [rule("acme.io", "widgets", "update")])],
      [reinstalled, leftovers, controller("acme-operator", [rule("*", "*", "*")])],
      [
        finalized(kit.ingress({ name: "w", ...here }), CLEANUP),
        grantTo(accountIn("system"), {}, [rule("networking.k8s.io", "ingresses/status", "update")]),
      ],
    ] as [KubeObject, ...Objects][];
    for (const [index, objects] of cases.entries()) assert.deepEqual(refusalsOf(...objects), [], `case ${index}`);
  });

  test("is not judged while workloads cannot be listed", () => {
    const world = worldOf(served, operator, configMap({ name: "other", ...here }));
    assert.deepEqual(planOf(named(served), {}, blindTo(world, "Deployment", { denied: true })).refusals, []);
    const uninstalled = worldOf(served, leftovers, configMap({ name: "other", ...here }));
    assert.deepEqual(planOf(named(served), {}, blindTo(uninstalled, "ConfigMap", { denied: true })).refusals, MISSING);
  });
});
