import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { planRemoval } from "../../../../provider/teardown/plan/removal";
import * as kit from "../../../rig";
import { claimVolume, configMap, manifest, namespace, rule, type KubeObject } from "../../../rig";
import { boundClaim, named, webhookFor } from "../../../support/audit-objects";
import { CONSENT, planOf } from "../../../support/planning";
import * as gitOps from "../../../support/gitops-objects";
import { annotated, application, kustomization } from "../../../support/gitops-objects";
import { refOf } from "../../../support/rounds";
import { guardOf } from "../../../support/selecting";
import { controller, finalized, ownedBy, widget, withMetadata, worldOf } from "../../../support/worlds";
import { CLEANUP, here, operator, refusalsOf, releasing, served } from "./dead-ends-support";

const APPS = "Kustomization shop/apps";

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
    const flux = { served: { groups: [gitOps.KUSTOMIZE] } };
    const outside = planOf(flux, CONSENT, kustomization(driver), driver, data, volume);
    assert.deepEqual(outside.refusals, ["dead-end: PersistentVolumeClaim shop/data"]);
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

  test("such as a file server together with a pod that mounts it, is refused", () => {
    const spec = { selector: { app: "files" } };
    const files = [kit.service({ name: "files", ...here, spec }), kit.deployment({ name: "files", ...here })];
    const volumes = [{ name: "share", nfs: { server: "files.shop.svc" } }];
    const unplaced = kit.pod({ name: "reader", ...here, volumes });
    const reader = { ...unplaced, spec: { ...unplaced.spec, nodeName: "worker" } };
    assert.deepEqual(refusalsOf(kustomization([...files, reader]), files, reader), ["dead-end: Pod shop/reader"]);
    assert.deepEqual(refusalsOf(kustomization([reader]), files, reader), []);
    assert.deepEqual(refusalsOf(kustomization([...files, unplaced]), files, unplaced), []);
  });

  test("such as a DNS publisher together with what it publishes, is refused unless it never deletes", () => {
    const annotations = { "records.example.com/hostname": "www.example.test" };
    const web = kit.loadBalancerService({ name: "web", ...here, annotations });
    const publisher = (policy: string) =>
      controller("dns", [rule("", "services", kit.READ)], { args: ["--source=service", `--policy=${policy}`] });
    const [syncing, upserting] = [publisher("sync"), publisher("upsert-only")];
    assert.deepEqual(refusalsOf(kustomization([...syncing, web]), syncing, web), ["dead-end: Service shop/web"]);
    assert.deepEqual(refusalsOf(kustomization([...upserting, web]), upserting, web), []);
    assert.deepEqual(refusalsOf(kustomization(syncing), syncing, web), []);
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
    const other = kit.service({ name: "other", ...here });
    const adviceWith = (one: KubeObject) => planOf(named(parent), CONSENT, parent, backend, other, one).advice;
    assert.match(adviceWith(webhook), /^Delete it yourself/);
    assert.match(adviceWith(webhookFor("policy", backend, other)), /^Remove that webhook from it/);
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

describe("the ServiceAccount that a parent prunes as", () => {
  const [account, role, binding] = kit.accountWithRights("tenant", "shop", [rule("*", "*", "*")]);
  const [inside, outside] = ["shop", "blog"].map((namespace) => configMap({ name: "settings", namespace }));
  const parentOf = (object: KubeObject, prune = true) =>
    kustomization([object], { spec: { serviceAccountName: "tenant", prune } });
  const shop = namespace("shop");
  const clusterWith = (parent: KubeObject) => worldOf(shop, account, role, binding, inside, outside, parent);
  const harmOf = (parent: KubeObject, ...removed: KubeObject[]) =>
    planRemoval(clusterWith(parent), removed.map(refOf), { declared: false }).casualties.map(
      ({ harm, reason }) => `${harm}: ${reason}`,
    );
  const parent = parentOf(outside);

  test("is not deleted while the parent stays, and no consent deletes the parent for its sake", () => {
    assert.deepEqual(planOf(named(account), CONSENT, clusterWith(parent)).refusals, [`in-use: ${APPS}`]);
    for (const removed of [account, shop])
      assert.deepEqual(harmOf(parent, removed), ["stranded: needs the ServiceAccount that it prunes with"]);
  });

  test("may go after the parent, under keep, or if the parent would prune nothing that stays", () => {
    const refusalsFor = (target, policy, one = parent) => planOf(target, policy, clusterWith(one)).refusals;
    assert.deepEqual(refusalsFor(named(account, parent), CONSENT), []);
    assert.deepEqual(refusalsFor(named(account), { dependents: "keep" }), []);
    assert.deepEqual(refusalsFor(named(account), CONSENT, parentOf(outside, false)), []);
    assert.deepEqual([harmOf(parent, account, parent), harmOf(parentOf(inside), shop)], [[], []]);
  });

  test("is not deleted with a dependent that owns it, unless the parent goes too or prunes nothing", () => {
    const team = finalized(widget("team"), CLEANUP);
    const target = { served: { groups: ["acme.io"] } };
    const worldWith = (one: KubeObject) =>
      worldOf(shop, operator, team, withMetadata(account, ownedBy(team)), role, binding, outside, one);
    const { refusals, writes, said } = planOf(target, CONSENT, worldWith(parent));
    assert.deepEqual([refusals, writes], [[`in-use: ${APPS}`], []]);
    assert.match(said, /Widget shop\/team takes that account along/);
    assert.deepEqual(planOf(target, CONSENT, worldWith(parentOf(outside, false))).writes, ["delete Widget shop/team"]);

    // An owner of both may remove them in the right order. If it does not, the run fails over what was not pruned.
    const together = planOf(target, CONSENT, worldWith(withMetadata(parent, ownedBy(team))));
    assert.deepEqual(together.writes, ["delete Widget shop/team"]);
    assert.ok(together.members.includes("ConfigMap blog/settings"));
  });

  test("may lose a binding, which an update replaces whenever its role changes", () => {
    assert.deepEqual(harmOf(parent, binding), []);
  });
});
