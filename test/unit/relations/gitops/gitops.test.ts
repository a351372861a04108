import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { nameOf } from "../../../../provider/objects/object";
import { prunedWith } from "../../../../provider/relations/cascade";
import {
  gitOpsParentOf,
  healersOf,
  labelledFor,
  pruningAccountOf,
  pruningFinalizersOf,
} from "../../../../provider/relations/gitops/gitops";
import { configMap, crd, deployment, manifest, namespace, serviceAccount, type KubeObject } from "../../../rig";
import {
  annotated,
  application,
  appliedBy,
  HELM,
  helmRelease,
  kustomization,
  KUSTOMIZE,
  kustomizeController,
  labelled,
  SELF_HEALING,
  templated,
  trackedBy,
} from "../../../support/gitops-objects";
import { terminating } from "../../../support/rounds";
import { ask, idOf, ownedBy, worldOf, type Objects } from "../../../support/worlds";

const map = (name: string, metadata = {}) => configMap({ name, namespace: "shop", ...metadata });
const plain = map("plain");
const widgets = crd({ group: "acme.io", kind: "Widget" });
const SYNC_OPTIONS = "argocd.argoproj.io/sync-options";

function prunedBy(parent: KubeObject, ...objects: Objects): string[] {
  const world = worldOf(parent, ...objects);
  return prunedWith(world, world.byUid(idOf(parent))).map(({ name }) => name);
}

function isPutBack(object: KubeObject, ...others: Objects): boolean {
  const world = worldOf(object, ...others);
  return healersOf(world, world.byUid(idOf(object))).length > 0;
}

describe("an Argo CD Application", () => {
  test("spares CRDs, Helm's keep marker and Delete=false", () => {
    const objects = [
      plain,
      widgets,
      annotated(map("helm"), "helm.sh/resource-policy", "keep"),
      annotated(map("own"), SYNC_OPTIONS, "Prune=false, Delete=false"),
      annotated(map("unpruned"), SYNC_OPTIONS, "Prune=false"),
    ];
    assert.deepEqual(prunedBy(application(objects), objects), ["plain", "unpruned"]);
  });

  test("honours its own Delete=false, unless the object says otherwise", () => {
    const objects = [plain, annotated(map("asks"), SYNC_OPTIONS, "Delete=confirm")];
    const spec = { syncPolicy: { syncOptions: ["Delete=false"] } };
    assert.deepEqual(prunedBy(application(objects, { spec }), objects), ["asks"]);
  });

  test("prunes only with its finalizer, and only in this cluster", () => {
    const aimedAt = (destination) => prunedBy(application([plain], { spec: { destination } }), plain).length;
    assert.deepEqual(prunedBy(application([plain], { finalizers: [] }), plain), []);
    const places = [{ name: "in-cluster" }, { name: "prod" }, { server: "https://prod.example.com" }];
    assert.deepEqual(places.map(aimedAt), [1, 0, 0]);
    const remote = application([], { spec: { destination: { name: "prod" } } });
    assert.deepEqual(prunedBy(remote, trackedBy("apps", plain)), []);
  });

  test("prunes what bears its tracking ID, but not a copy of another object's ID or another Application's", () => {
    const tracked = trackedBy("apps", map("tracked"));
    const copy = map("copy", { annotations: tracked.metadata.annotations });
    const [moved, owned] = [trackedBy("other", map("moved")), trackedBy("apps", map("owned", ownedBy(plain)))];
    assert.deepEqual(prunedBy(application([moved]), tracked, copy, moved, owned), ["tracked"]);
  });

  test("does not take the objects of its namesake in another namespace", () => {
    const [theirs, ours] = [trackedBy("apps", map("theirs")), trackedBy("team_apps", map("ours"))];
    const [central, tenant] = [application([theirs]), application([], { namespace: "team" })];
    assert.deepEqual(prunedBy(tenant, central, theirs, ours), ["ours"]);
    assert.deepEqual(prunedBy(central, tenant, theirs, ours), ["theirs"]);
    assert.deepEqual(prunedBy(tenant, application([ours]), ours), ["ours"]);
  });

  test("puts back what is in its source, if it heals itself and is not paused", () => {
    const healing = (options = {}) => application([plain], { spec: SELF_HEALING, ...options });
    assert.equal(isPutBack(plain, healing()), true);
    const idle = [
      application([plain], { spec: { syncPolicy: { automated: {} } } }),
      application([plain], { spec: { syncPolicy: { automated: { selfHeal: true, enabled: false } } } }),
      healing({ annotations: { "argocd.argoproj.io/skip-reconcile": "True" } }),
      healing({ obsolete: [plain] }),
      terminating(healing()),
    ];
    for (const [index, parent] of idle.entries()) assert.equal(isPutBack(plain, parent), false, `parent ${index}`);
  });

  test("puts back a namespace that it creates", () => {
    const syncPolicy = { ...SELF_HEALING.syncPolicy, syncOptions: ["CreateNamespace=true"] };
    const parent = (name?: string) =>
      application([], { spec: { syncPolicy, destination: { name, namespace: "shop" } } });
    assert.deepEqual(
      [isPutBack(namespace("shop"), parent()), isPutBack(namespace("shop"), parent("prod"))],
      [true, false],
    );
  });
});

describe("a Flux Kustomization", () => {
  test("spares what is switched off, and what another Kustomization has relabelled", () => {
    const objects = [
      appliedBy(KUSTOMIZE, plain),
      widgets,
      labelled(map("a"), `${KUSTOMIZE}/reconcile`, "disabled"),
      annotated(map("b"), `${KUSTOMIZE}/ssa`, "Ignore"),
      annotated(map("c"), `${KUSTOMIZE}/prune`, "disabled"),
      appliedBy(KUSTOMIZE, map("d"), "other"),
      appliedBy(KUSTOMIZE, map("e"), "apps", "elsewhere"),
    ];
    const unlisted = appliedBy(KUSTOMIZE, map("unlisted"));
    assert.deepEqual(prunedBy(kustomization(objects), objects, unlisted), ["plain", "widgets.acme.io"]);
  });

  test("follows its deletion policy", () => {
    const specs = [
      { prune: false },
      { deletionPolicy: "Orphan" },
      { suspend: true },
      { kubeConfig: {} },
      { serviceAccountName: "gone" },
      { prune: false, deletionPolicy: "Delete" },
      { prune: false, deletionPolicy: "WaitForTermination" },
    ];
    const counts = specs.map((spec) => prunedBy(kustomization([plain], { spec }), plain).length);
    assert.deepEqual(counts, [0, 0, 0, 0, 0, 1, 1]);
  });

  test("is not among what it prunes, although it lists itself", () => {
    assert.deepEqual(prunedBy(kustomization([kustomization([]), plain]), plain), ["plain"]);
  });

  test("lists names with colons", () => {
    const role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name: "system:reader" });
    assert.deepEqual(prunedBy(kustomization([role]), role), ["system:reader"]);
  });

  test("prunes as its own ServiceAccount, or as the controller's default", () => {
    const accountOf = (spec, args: string[]) => {
      const parent = kustomization([], { spec });
      const world = worldOf(parent, kustomizeController({ args }));
      const account = pruningAccountOf(world, world.byUid(idOf(parent)));
      return account && nameOf(account);
    };
    assert.equal(accountOf({}, ["--log-level=info"]), undefined);
    assert.equal(accountOf({}, ["--default-service-account=tenant"]), "ServiceAccount shop/tenant");
    assert.equal(accountOf({}, ["--default-service-account", "tenant"]), "ServiceAccount shop/tenant");
    assert.equal(accountOf({ serviceAccountName: "own" }, ["--default-service-account=x"]), "ServiceAccount shop/own");
  });

  test("puts its objects back, unless it cannot act or has been told not to", () => {
    const asTenant = kustomization([plain], { spec: { prune: false, serviceAccountName: "tenant" } });
    assert.equal(isPutBack(plain, asTenant, serviceAccount({ name: "tenant", namespace: "shop" })), true);
    assert.equal(isPutBack(plain, asTenant), false);
    assert.equal(isPutBack(plain, kustomization([plain], { spec: { suspend: true } })), false);
    assert.equal(isPutBack(plain, kustomization([plain]), kustomizeController({ replicas: 0 })), false);
    const [stopped, running] = [kustomizeController({ replicas: 0 }), kustomizeController()];
    const shard = { ...running[0], metadata: { ...running[0].metadata, name: "shard" } };
    assert.equal(isPutBack(plain, kustomization([plain]), stopped, shard), true);
    assert.equal(
      isPutBack(plain, kustomization([plain]), stopped, deployment({ name: "web", namespace: "shop" })),
      false,
    );
    assert.equal(isPutBack(labelled(plain, `${KUSTOMIZE}/reconcile`, "disabled"), kustomization([plain])), false);
  });
});

describe("a Flux HelmRelease", () => {
  test("with no inventory uninstalls what its templates made, apart from hooks and what Helm keeps", () => {
    const objects = [
      templated(plain),
      templated(map("others"), "other"),
      appliedBy(HELM, map("copied-labels")),
      annotated(templated(map("kept")), "helm.sh/resource-policy", "Keep"),
      annotated(templated(map("hook")), "helm.sh/hook", "pre-install"),
    ];
    assert.deepEqual(prunedBy(helmRelease([]), objects), ["plain"]);
  });

  test("deletes a templated CRD, and not one from the chart's crds folder", () => {
    assert.deepEqual(prunedBy(helmRelease([widgets]), appliedBy(HELM, widgets)), []);
    assert.deepEqual(prunedBy(helmRelease([widgets]), templated(widgets)), ["widgets.acme.io"]);
  });

  test("puts objects back only with drift detection", () => {
    const inMode = (mode: string) => isPutBack(plain, helmRelease([plain], { spec: { driftDetection: { mode } } }));
    assert.deepEqual(["enabled", "warn"].map(inMode), [true, false]);
    assert.equal(isPutBack(templated(plain), helmRelease([], { spec: { driftDetection: { mode: "enabled" } } })), true);
  });
});

test("a kind of the same name in another group is no GitOps parent", () => {
  const other = { ...application([plain]), apiVersion: "app.k8s.io/v1beta1" };
  const world = worldOf(other, plain);
  assert.equal(gitOpsParentOf(world, world.byUid(idOf(other))), undefined);
});

test("a parent that deploys to another cluster manages none of the objects that have its listed names here", () => {
  const remote = application([plain], { spec: { destination: { server: "https://other.example.com" } } });
  assert.deepEqual(ask(gitOpsParentOf, remote, plain).managed, []);
});

test("an object that is no parent has nothing labelled for it", () => {
  assert.deepEqual(ask(labelledFor, map("apps"), appliedBy(KUSTOMIZE, plain)), []);
});

test("a paused Application still counts as pruning, since it cannot go until it is resumed", () => {
  const paused = annotated(application([plain]), "argocd.argoproj.io/skip-reconcile", "true");
  assert.deepEqual(ask(prunedWith, paused, plain).map(nameOf), [idOf(plain)]);
});

test("a parent prunes by the finalizers of its own project, and not by another's", () => {
  const finalizers = ["finalizers.fluxcd.io", "new.fluxcd.io/prune", "acme.io/audit"];
  assert.deepEqual(ask(pruningFinalizersOf, kustomization([], { finalizers })), finalizers.slice(0, 2));
});
