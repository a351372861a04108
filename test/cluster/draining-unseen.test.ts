import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { openCluster } from "../../provider/cluster/index";
import { DEFAULT_POLICY } from "../../provider/contract/request";
import { planTeardown } from "../../provider/teardown/index";
import type { Json, KubeObject } from "../rig";
import { claim, configMap, crd, ingress, manifest, namespace, READ, rule, service, until, useRig } from "../rig";
import { assertAlive, assertGone, assertResult, named, refsOf, runEngine, writesOf } from "./engine";

const rig = useRig({ node: false });
const ARGO = "argoproj.io";
const FLUX = "kustomize.toolkit.fluxcd.io";

async function withStatus(object: KubeObject, status: Json) {
  await rig.api.apply(object);
  return rig.api.patch(object, { status }, "status");
}

/** Each makes a parent in namespace `name` that tracks these objects. */
const PARENTS = {
  "an Argo CD Application": (name: string, tracked: KubeObject[], remote = false) => {
    const metadata = { name, namespace: name, finalizers: ["resources-finalizer.argocd.argoproj.io"] };
    const destination = { server: remote ? "https://127.0.0.1:1" : "https://kubernetes.default.svc" };
    const application = manifest(`${ARGO}/v1`, "Application", metadata, { spec: { destination } });
    return withStatus(application, { resources: refsOf(tracked) });
  },
  "a Flux Kustomization": (name: string, tracked: KubeObject[], remote = false) => {
    const metadata = { name, namespace: name, finalizers: ["finalizers.fluxcd.io"] };
    const spec = { prune: true, kubeConfig: remote ? { secretRef: { name: "other" } } : undefined };
    const entries = refsOf(tracked).map(({ namespace = "", name, group, kind }) => ({
      id: [namespace, name, group, kind].join("_"),
    }));
    return withStatus(manifest(`${FLUX}/v1`, "Kustomization", metadata, { spec }), { inventory: { entries } });
  },
};

/** Plays the parent's controller: once the parent is terminating, it deletes what that tracks and lets it go. */
async function finalize(parent: KubeObject, tracked: KubeObject[]) {
  await until(async () => (await rig.api.get(parent))?.metadata.deletionTimestamp);
  for (const object of tracked) await rig.api.delete(object);
  await rig.api.patch(parent, { metadata: { finalizers: null } });
}

describe("GitOps", { concurrency: true }, () => {
  before(() => rig.api.apply(crd({ group: ARGO, kind: "Application" }), crd({ group: FLUX, kind: "Kustomization" })));

  test("an object that keeps coming back is not chased for ever, and its manager is named", async () => {
    const annotations = { "argocd.argoproj.io/tracking-id": "storefront:heals.example.com/Widget:default/w" };
    const widget = manifest("heals.example.com/v1", "Widget", { name: "w", namespace: "default", annotations });
    await rig.api.apply(crd({ group: "heals.example.com", kind: "Widget" }), widget);
    // Healing before every read leaves no moment at which the object is seen to be absent.
    const proxy = await rig.proxy({
      hook: async ({ method, path }) => {
        if (method === "GET" && path.includes("/widgets")) await rig.api.apply(widget);
      },
    });
    const run = await runEngine(proxy, { served: { groups: ["heals.example.com"] } }, { dependents: "delete" });
    assert.match(run.result, /refused|blocked/, run.message);
    assert.equal(run.findings[0].code, "came-back");
    assert.match(run.message, /Argo CD Application storefront/);
    assert.ok(proxy.writes().length <= 5, writesOf(proxy).join());
  });

  for (const [title, parentOf] of Object.entries(PARENTS)) {
    const prefix = title.split(" ")[1].toLowerCase();

    test(`${title} is gone only with what it tracks`, async () => {
      const name = `${prefix}-tracks`;
      const [, tracked, bystander] = await rig.api.apply(
        namespace(name),
        configMap({ name: "tracked", namespace: name, finalizers: ["example.com/slow"] }),
        configMap({ name: "untracked", namespace: name }),
      );
      const parent = await parentOf(name, [tracked]);
      const timeoutWhen = (events) => events.some(({ type }) => type === "gone");
      const [stuck] = await Promise.all([runEngine(rig, named(parent), { timeoutWhen }), finalize(parent, [tracked])]);
      assertResult(stuck, "timeout");
      assert.deepEqual(stuck.left, refsOf(tracked));
      await assertAlive(rig, bystander);
    });

    test(`${title} that tracks a claim or a namespace needs consent for volumes`, async () => {
      const name = `${prefix}-data`;
      const [, space, data] = await rig.api.apply(
        namespace(name),
        namespace(`${name}-tracked`),
        claim({ name: "data", namespace: name, storageClass: "none" }),
      );
      for (const tracked of [data, space]) {
        const parent = await parentOf(name, [tracked]);
        const refused = await runEngine(rig, named(parent), { dependents: "delete" });
        assertResult(refused, "refused", "data");
        assert.equal(refused.remedy?.volumes, "delete");
        await assertAlive(rig, parent, tracked);
      }
      const parent = await parentOf(name, [data, space]);
      const [run] = await Promise.all([
        runEngine(rig, named(parent), { volumes: "delete" }),
        finalize(parent, [data, space]),
      ]);
      assertResult(run, "done");
      await assertGone(rig, parent, data, space);
    });

    test(`${title} aimed at another cluster is refused`, async () => {
      const name = `${prefix}-remote`;
      const [, namesake] = await rig.api.apply(namespace(name), configMap({ name: "tracked", namespace: name }));
      const parent = await parentOf(name, [namesake], true);
      const run = await runEngine(rig, named(parent), { dependents: "delete", volumes: "delete" });
      assertResult(run, "refused", "other-cluster");
      await assertAlive(rig, parent, namesake);
    });
  }
});

// A list that fails holds every deletion in its reach, so these tests run one at a time.
describe("a kind that cannot be listed is unknown, never empty", () => {
  async function assertUnreadable(access: { kubeconfig: string }, group: string, cause: RegExp) {
    const options = { dependents: "delete", skipsPatience: true, skipsBackoff: true } as const;
    const run = await runEngine(access, { served: { groups: [group] } }, options);
    assert.match(run.result, /refused|blocked/, run.message);
    assert.match(run.message, cause);
    assert.equal(run.written, 0);
  }

  test("for want of a right", async () => {
    await rig.api.apply(crd({ group: "forbidden.example.com", kind: "Widget" }));
    const rules = [rule(["", "apps", "apiextensions.k8s.io"], "*", READ)];
    const user = await rig.user({ name: "no-widgets", rules });
    await assertUnreadable(user, "forbidden.example.com", /list[^]*widgets/);
  });

  test("behind a dead conversion webhook, which holds no other namespace", async (t) => {
    const group = "converted.example.com";
    const definition = crd({ group, kind: "Widget" });
    await rig.api.apply(definition, manifest(`${group}/v1`, "Widget", { name: "w", namespace: "default" }));
    const webhook = await rig.webhook(() => ({}));
    webhook.stop();
    const [stored] = definition.spec.versions;
    definition.spec.versions.push({ ...stored, name: "v2", storage: false });
    const { clientConfig } = webhook;
    definition.spec.conversion = { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } };
    await rig.api.apply(definition);
    await until(() => rig.api.list(`${group}/v2`, "Widget").then(() => false, Boolean));
    await assertUnreadable(rig, group, /conversion webhook/);

    // A namespace that holds none of that kind has nothing to convert.
    await rig.api.apply(namespace("unconverted"));
    const cluster = await openCluster({ kubeconfig: rig.kubeconfig });
    t.after(cluster.close);
    const isBlocked = async (name: string) => {
      const target = { ...named(namespace(name)), drainNamespaces: true };
      const { refusals } = await planTeardown(cluster.reader, { target, policy: DEFAULT_POLICY });
      return refusals.some(({ code }) => code === "webhook-down");
    };
    assert.deepEqual(await Promise.all(["unconverted", "default"].map(isBlocked)), [false, true]);
    // While this list fails, it could hide a keep marker, and would hold the next test's deletion.
    await rig.api.patch(definition, { spec: { conversion: { strategy: "None", webhook: null } } });
    await until(() => rig.api.list(`${group}/v2`, "Widget").then(Boolean, () => false));
  });

  test("behind a dead APIService, which fails no guard of other kinds", async (t) => {
    const group = "aggregated.example.com";
    const backend = { namespace: "default", name: "aggregated" };
    const spec = { group, version: "v1", service: backend, groupPriorityMinimum: 100, versionPriority: 1 };
    const apiService = manifest("apiregistration.k8s.io/v1", "APIService", { name: `v1.${group}` }, { spec });
    await rig.api.apply(service(backend), apiService);
    // The engine reads aggregated discovery, which shows a group later than the plain list of groups does.
    const { reader, close } = await openCluster({ kubeconfig: rig.kubeconfig });
    t.after(close);
    await until(async () => (await reader.discover()).listFailures.some((failure) => failure.group === group));
    await assertUnreadable(rig, group, /aggregated\.example\.com[^]*(APIService|unavailable|503)|APIService/i);

    const web = await rig.api.apply(ingress({ name: "web", namespace: "default", className: "healthy" }));
    const run = await runEngine(rig, { served: { classes: "all" } }, { dependents: "delete" });
    assertResult(run, "done");
    assert.match(run.warnings, /aggregated\.example\.com/);
    await assertGone(rig, web);
  });
});
