import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import {
  checkout,
  claim,
  configMap,
  helmChart,
  loadBalancerService,
  namespace,
  statefulSet,
  toYaml,
  until,
  useRig,
} from "../rig";
import { blocks } from "../unit/docs/markdown";
import { standing, succeeds } from "./declared";

const rig = useRig();

const example = (name, options = {}) => rig.project({ folder: path.join(checkout, "examples", name), ...options });

/** KEDA as the examples see it. Its Deployment's name tells the two tests' stand-ins apart. */
const keda = (name) =>
  rig.operator({
    name,
    namespace: "keda",
    group: "keda.sh",
    finalizer: "finalizer.keda.sh",
    kinds: [{ kind: "ScaledObject", version: "v1alpha1" }],
    finalizeMs: 500,
  });

/** Once the stand-ins hold that many things outside the cluster, a destroy must take them all, and nothing else. */
async function assertCleanDestroy(project, standIns, { held, bystander }) {
  const ledger = () => standIns.flatMap((standIn) => standIn.entries());
  const count = (kind) => ledger().filter((entry) => entry.kind === kind).length;
  const untouched = await standing(rig, await rig.api.apply(bystander));
  await until(() => Object.entries(held).every(([kind, wanted]) => count(kind) === wanted), {
    what: JSON.stringify(held),
  });
  await succeeds(project.destroy());
  assert.deepEqual(ledger(), []);
  assert.deepEqual(project.resources(), []);
  await until(() => !standIns.some((standIn) => standIn.running()), { what: "the controllers to stop" });
  await untouched();
}

describe("the examples go up and down", { concurrency: 3 }, () => {
  describe("with KEDA, whose CRD a cluster can hold only once", { concurrency: 1 }, () => {
    test("platform", async () => {
      const operator = keda("keda-in-set");
      const project = await example("platform", { files: { "charts/keda.yaml": toYaml(operator.manifests) } });
      await project.up();
      const bystander = configMap({ name: "worker", namespace: "default" });
      await assertCleanDestroy(project, [operator], { held: { external: 1 }, bystander });
      for (const object of [namespace("shop"), ...operator.crds]) assert.equal(await rig.api.exists(object), false);
    });

    test("operator", async () => {
      const operator = keda("keda-in-chart");
      const project = await example("operator", { files: helmChart("charts/keda", operator.manifests) });
      await project.up();
      await rig.api.apply(operator.resource({ name: "by-hand", namespace: "default" }));
      const bystander = configMap({ name: "by-hand", namespace: "default" });
      await assertCleanDestroy(project, [operator], { held: { external: 2 }, bystander });
    });
  });

  test("the manual's program for one add-on", async () => {
    const driver = rig.csiDriver({ name: "manual.example.com", namespace: "kube-system", detachMs: 500 });
    const db = statefulSet({ name: "manual", storageClass: driver.storageClass, replicas: 1 });
    const project = await rig.project({
      typescript: true,
      program: blocks.find(({ page, code }) => page === "docs/add-ons.md" && code.includes("ControllerGuard(")).code,
      files: { ...helmChart("charts/ebs-csi-driver", driver.manifests), ...helmChart("charts/db", [db]) },
    });
    await project.up();
    const bystander = claim({ name: "data-manual-backup", namespace: "default", storageClass: "other" });
    await assertCleanDestroy(project, [driver], { held: { disk: 1, mount: 1 }, bystander });
  });

  test("csi-driver", async () => {
    const driver = rig.csiDriver({ name: "ebs.csi.aws.com", namespace: "kube-system", detachMs: 500 });
    const project = await example("csi-driver", { files: helmChart("charts/aws-ebs-csi-driver", driver.manifests) });
    await project.up();
    const bystander = claim({ name: "other", namespace: "default", labels: { app: "db" }, storageClass: "other" });
    await assertCleanDestroy(project, [driver], { held: { disk: 2, mount: 2 }, bystander });
  });

  test("load-balancers", async () => {
    const controller = rig.loadBalancerController({
      name: "alb",
      namespace: "kube-system",
      domain: "k8s.aws",
      deleteMs: 500,
    });
    const project = await example("load-balancers", {
      files: helmChart("charts/aws-load-balancer-controller", controller.manifests),
      config: { "load-balancers:clusterName": "rig" },
    });
    await project.up();
    const balancer = (name, className) => loadBalancerService({ name, namespace: "default", className });
    await rig.api.apply(balancer("by-hand", controller.loadBalancerClass));
    const bystander = balancer("other", "example.com/other");
    await assertCleanDestroy(project, [controller], { held: { "load-balancer": 3, "target-group": 1 }, bystander });
  });

  test("namespace", async () => {
    const project = await example("namespace");
    await project.up();
    const driver = rig.csiDriver({ name: "preview.example.com", namespace: "preview-dev" });
    await rig.api.apply(
      driver.manifests,
      statefulSet({ name: "db", namespace: "preview-dev", storageClass: driver.storageClass, replicas: 1 }),
    );
    await assertCleanDestroy(project, [driver], { held: { mount: 1 }, bystander: namespace("preview-other") });
    assert.equal(await rig.api.exists(namespace("preview-dev")), false);
  });
});
