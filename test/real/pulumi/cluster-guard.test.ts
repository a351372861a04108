import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { assertGone, fails, standing, succeeds } from "../../pulumi/declared";
import {
  claim,
  claimVolume,
  configMap,
  deployment,
  loadBalancerService,
  namespace,
  startRig,
  statefulSet,
} from "../../rig";
import { cloudProgram, cloudProject, untilLedgerHas } from "../../support/cluster-scene";

const here = { namespace: "shop" };

/** A cluster of its own, in which Flux manages a real CSI driver and its users. */
async function scene(t: TestContext, lastLine: string) {
  const rig = await startRig();
  t.after(() => rig.stop());
  const flux = await rig.real.flux();
  const driver = await rig.real.csiDriver({ name: "disk.example.com", namespace: "kube-system", detachMs: 2000 });
  const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
  const { storageClass } = driver;
  const users = [
    statefulSet({ name: "db", ...here, storageClass, replicas: 2 }),
    claim({ name: "uploads", ...here, storageClass }),
    deployment({ name: "web", ...here, volumes: [claimVolume("uploads")] }),
    loadBalancerService({ name: "web", ...here, className: balancers.loadBalancerClass }),
  ];
  const spec = { interval: "1s" };
  const platform = flux.app({ name: "platform", objects: driver.manifests, spec });
  const apps = flux.app({ name: "apps", objects: [namespace("shop"), ...users], spec });
  // This parent is in a namespace of the stack. Pulumi does not know of it, and would wait for its finalizer.
  const settings = configMap({ name: "settings", namespace: "default" });
  const team = flux.app({ name: "team", namespace: "team", objects: [settings] });

  const body = `
    const install = new k8s.yaml.v2.ConfigGroup("flux", { objs: data.flux }, { provider, dependsOn: [nodes] });
    new k8s.yaml.v2.ConfigGroup("platform", { objs: data.platform }, { provider, dependsOn: [install] });
    const customTimeouts = { delete: "30s" };
    new k8s.core.v1.Namespace("team", { metadata: { name: "team" } }, { provider, dependsOn: [install], customTimeouts });
    ${lastLine}`;
  // The stack takes neither Flux's CRDs nor its namespace along, so that `apps` can be seen to stay.
  const isCrd = ({ kind }) => kind === "CustomResourceDefinition";
  await rig.api.apply(namespace("flux-system"), flux.manifests.filter(isCrd));
  const data = { flux: flux.manifests.filter((one) => !isCrd(one)), platform: platform.manifests };
  const { project, cloud } = await cloudProject(rig, cloudProgram(body), { data });
  await project.up();
  await platform.applied();
  await rig.api.apply(apps.manifests, team.manifests);
  await team.applied();
  await untilLedgerHas(rig, { disk: 3, mount: 3, "load-balancer": 1 });
  return { rig, project, cloud, users, bystanders: [apps.kustomization, settings, ...driver.manifests] };
}

test("control: without a ClusterGuard, the destroy fails and leaves the disks and the load balancer", async (t) => {
  const { rig, project } = await scene(t, "");
  await fails(project.destroy());
  await untilLedgerHas(rig, { disk: 3, "load-balancer": 1 });
});

test("a ClusterGuard drains what Flux manages through the real CSI sidecars, and nothing is put back", async (t) => {
  const guard = 'new teardown.ClusterGuard("guard", { cluster, volumes: "delete" }, { provider });';
  const { rig, project, cloud, users, bystanders } = await scene(t, guard);
  const untouched = await standing(rig, bystanders);
  const changes = rig.ledger.history().length;

  await succeeds(project.destroy());
  assert.deepEqual([rig.ledger.format(), cloud.refused, project.resources()], ["(empty)", [], []]);
  assert.deepEqual(
    rig.ledger
      .history()
      .slice(changes)
      .filter(({ action }) => action === "add"),
    [],
  );
  await assertGone(rig, users);
  await untouched();
});
