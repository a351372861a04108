import assert from "node:assert/strict";
import { test } from "node:test";
import { loadBalancerService, statefulSet, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";
import { standInProject } from "../support/stand-in-cluster";
import { fails, projectOf, standing, succeeds } from "./declared";
import { program } from "./guard-support";

const rig = useRig();
const here = { namespace: "default" };

test("[main] a cluster that is split over stacks is destroyed from the apps down, and in no other order", async () => {
  const driver = rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" });
  const balancers = rig.loadBalancerController({ name: "balancers", namespace: "kube-system" });
  const web = loadBalancerService({ name: "web", ...here, className: balancers.loadBalancerClass });
  const cluster = await standInProject(
    rig,
    { main: rig },
    `const cluster = cloud("main", at.main);
     cloud("nodes", {}, { dependsOn: [cluster] });
     new teardown.ClusterGuard("main", { cluster });`,
    { name: "cluster" },
  );
  const platform = await rig.project({
    name: "platform",
    kubernetesProvider: false,
    data: { controllers: [...driver.manifests, ...balancers.manifests] },
    program: program(`
      const controller = new teardown.ManagedSet("controllers", { objects: data.controllers });
      new teardown.ControllerGuard("controllers", { controller, dependents: "delete", volumes: "delete" });`),
  });
  const apps = await projectOf(rig, { shop: { objects: [web] } }, { name: "apps" });
  await Promise.all([cluster.up(), platform.up()]);
  await apps.up();
  const [unmanaged] = await rig.api.apply(statefulSet({ name: "db", ...here, storageClass: driver.storageClass }));
  await untilLedgerHas(rig, { mount: 1, "load-balancer": 1 });
  const untouched = await standing(rig, [web, unmanaged]);

  const { output } = await cluster.up(["--expect-no-changes"]);
  assert.match(output, /A destroy would now stop and ask[^]*default\/data-db-0[^]*volumes: "keep"/);
  for (const early of [cluster, platform]) assert.match(await fails(early.destroy()), /organization\/apps\/dev/);
  await untouched();

  for (const stack of [apps, platform, cluster]) await succeeds(stack.destroy());
  assert.equal(rig.ledger.format(), "(empty)");
  assert.deepEqual(cluster.deleted(), ["nodes", "main"]);
});
