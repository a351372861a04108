import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import * as kit from "../../../rig";
import { claimVolume, configMap, crd, manifest, namespace, rule, type KubeObject } from "../../../rig";
import { boundClaim, named, webhookFor } from "../../../support/audit-objects";
import { CONSENT, planOf } from "../../../support/planning";
import * as gitOps from "../../../support/gitops-objects";
import { annotated, application, kustomization, labelled } from "../../../support/gitops-objects";
import { blindTo, terminating } from "../../../support/rounds";
import { guardOf } from "../../../support/selecting";
import { controller, finalized, ownedBy, widget, worldOf, type Objects } from "../../../support/worlds";

const here = { namespace: "shop" };
const CLEANUP = "acme.io/cleanup";
const APPS = "Kustomization shop/apps";
const releasing = (name = CLEANUP) => ({ ...CONSENT, releaseFinalizers: [{ name, afterSeconds: 1 }] });
const refusalsOf = (object: KubeObject, ...others: Objects) =>
  planOf(named(object), CONSENT, object, ...others).refusals;
const operator = controller("manager", [rule("acme.io", ["widgets", "widgets/status"], "update")]);
const served = finalized(widget("w"), CLEANUP);

describe("a parent that would prune what is still needed", () => {
  const settings = configMap({ name: "settings", ...here });

  test("such as its own controller, is refused until its pruning is off or its finalizer released", () => {
    const flux = gitOps.kustomizeController();
    const parent = kustomization(flux);
    const { refusals, writes, said } = planOf(named(parent), CONSENT, parent, flux);
    assert.deepEqual([new Set(refusals), writes], [new Set([`dead-end: ${APPS}`]), []]);
    assert.match(
      said,
      /prune its controller, Deployment flux-system\/kustomize-controller[^]*its other objects[^]*"prune":false/,
    );
    assert.deepEqual(refusalsOf(kustomization(flux, { spec: { prune: false } }), flux), []);
    assert.deepEqual(planOf(named(parent), releasing(gitOps.FLUX_FINALIZER), parent, flux).refusals, []);
  });

  test("such as a CSI driver together with its users, is refused", () => {
    const driver = kit.csiDriverInstall({ name: "disk.example.com", namespace: "csi" });
    const [data, volume] = boundClaim("data");
    const reader = kit.pod({ name: "reader", ...here, volumes: [claimVolume("data")] });
    const refusals = refusalsOf(kustomization([...driver, data, reader]), driver, data, volume, reader);
    assert.deepEqual(refusals.sort(), ["dead-end: PersistentVolumeClaim shop/data", "dead-end: Pod shop/reader"]);
    assert.deepEqual(refusalsOf(kustomization([data, reader]), driver, data, volume, reader), []);
    assert.deepEqual(refusalsOf(kustomization(driver), driver), []);
  });

  test("such as the operator of an object outside it, is refused, and that object is not deleted", () => {
    const parent = kustomization(operator);
    const { refusals, writes, said } = planOf(named(parent), CONSENT, parent, operator, served);
    assert.deepEqual([refusals.some((one) => one.endsWith(": Widget shop/w")), writes], [true, []]);
    assert.match(said, /Widget shop\/w/);
    assert.deepEqual(planOf(named(parent), { dependents: "keep" }, parent, operator, served).refusals, []);
  });

  test("such as an operator with the only right on its API group, is refused, as a guard takes that for proof", () => {
    const sole = controller("gizmo", [rule("acme.io", "*", "*")]);
    assert.deepEqual(planOf(guardOf(sole), CONSENT, sole, served).writes, ["delete Widget shop/w"]);
    assert.ok(refusalsOf(kustomization([...sole, served]), sole, served).includes("dead-end: Widget shop/w"));
  });

  test("such as a controller that only a sign points at, or the class of an Ingress, is refused", () => {
    const editor = controller("gizmo", [rule("acme.io", "widgets", "update")]);
    const unsure = finalized(widget("w"), CLEANUP, "kopf");
    const parent = kustomization([...editor, unsure]);
    assert.match(
      planOf(named(parent), CONSENT, parent, editor, unsure).said,
      /Widget shop\/w seems to need its controller/,
    );
    const edge = manifest("networking.k8s.io/v1", "IngressClass", { name: "edge" });
    const plain = { ...kit.ingress({ name: "web", ...here }), spec: { ingressClassName: "edge" } };
    const web = finalized(plain, CLEANUP);
    assert.deepEqual(refusalsOf(kustomization([edge, web]), edge, web), ["dead-end: Ingress shop/web"]);
    assert.deepEqual(refusalsOf(kustomization([edge, plain]), edge, plain), []);
  });

  test("goes after a user that is a target itself", () => {
    const parent = kustomization(operator);
    const { refusals, writes } = planOf(named(parent, served), {}, parent, operator, served);
    assert.deepEqual([refusals, writes], [[], ["delete Widget shop/w"]]);
  });

  test("is fine if its waves remove the user first", () => {
    const inWave = (wave: string, key = "argocd.argoproj.io/sync-wave") => {
      const user = annotated(served, key, wave);
      return [...new Set(refusalsOf(application([...operator, user]), operator, user))];
    };
    const refused = ["dead-end: Widget shop/w"];
    assert.deepEqual(
      [inWave("1"), inWave("1", "helm.sh/hook-weight"), inWave("0"), inWave("-1")],
      [[], [], refused, refused],
    );
    const late = annotated(served, "argocd.argoproj.io/sync-wave", "1");
    const { said } = planOf(named(kustomization([])), CONSENT, kustomization([...operator, late]), operator, late);
    assert.match(said, /Widget shop\/w needs its controller[^]*Remove these objects first/);
  });

  test("is not seen where an owner reference, and no parent, takes the controller along", () => {
    const suite = manifest("suite.dev/v1", "Suite", { name: "all" });
    const [workload, account, ...rights] = operator;
    const owned = { ...account, metadata: { ...account.metadata, ...ownedBy(suite) } };
    assert.deepEqual(
      refusalsOf(suite, workload, owned, rights, served).filter((one) => one.startsWith("dead-end")),
      [],
    );
  });

  test("such as the backend of a webhook that stays, is refused", () => {
    const backend = kit.service({ name: "hook", ...here });
    const webhook = webhookFor("policy", backend);
    const parent = kustomization([backend]);
    assert.deepEqual(refusalsOf(parent, backend, webhook), ["dead-end: ValidatingWebhookConfiguration policy"]);
    assert.deepEqual(refusalsOf(kustomization([backend, webhook]), backend, webhook), []);
    assert.deepEqual(planOf(named(parent), { dependents: "keep" }, parent, backend, webhook).refusals, []);
  });

  describe("such as the account or the binding that a tenant prunes with", () => {
    const subject = { kind: "ServiceAccount", name: "tenant", ...here };
    const account = kit.serviceAccount(subject);
    const rights = kit.grant({ name: "tenant", ...here }, [rule("*", "*", "*")], subject);
    const spec = { serviceAccountName: "tenant" };
    const platform = (...listed: KubeObject[]) => kustomization(listed, { name: "tenants", namespace: "flux-system" });
    const [shop, far] = [namespace("shop"), configMap({ name: "far", namespace: "far" })];
    const all = [shop, account, ...rights, settings, far];
    const tenant = (...listed: KubeObject[]) => kustomization(listed, { spec });

    test("is refused if the tenant's objects would be left", () => {
      assert.deepEqual(refusalsOf(platform(tenant(), account), tenant(settings), all), [`dead-end: ${APPS}`]);
      assert.deepEqual(refusalsOf(platform(tenant(), ...rights), tenant(settings), all), [`dead-end: ${APPS}`]);
      assert.ok(refusalsOf(platform(tenant(), shop), tenant(settings, far), all).includes(`dead-end: ${APPS}`));
    });

    test("is fine if they go with the tenant's namespace, or if the tenant prunes nothing", () => {
      assert.deepEqual(refusalsOf(platform(tenant(), shop, account, ...rights), tenant(settings), all), []);
      assert.deepEqual(refusalsOf(platform(tenant(), account, ...rights), tenant(), all), []);
    });

    test("is fine for a tenant's own account and namespace, but not for its own binding", () => {
      assert.deepEqual(refusalsOf(tenant(account, settings), all), []);
      assert.deepEqual(refusalsOf(tenant(shop, far), all), []);
      assert.deepEqual(refusalsOf(tenant(...rights, settings), all), [`dead-end: ${APPS}`]);
    });
  });
});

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

  test("is refused if that finalizer's controller lives in it, and a release is offered", () => {
    const { refusals, writes, remedy } = planOf(named(held), CONSENT, held, agentIn("mgmt"));
    assert.deepEqual([refusals, writes], [["dead-end: Namespace mgmt"], []]);
    assert.deepEqual(
      remedy?.releaseFinalizers?.map(({ name }) => name),
      [CLEANUP],
    );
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
