import assert from "node:assert/strict";
import { before, describe, test } from "node:test";
import { loadBalancerService, namespace, statefulSet, useRig, type Project } from "../rig";
import { cloudProgram, cloudProject, untilLedgerHas } from "../support/cluster-scene";
import { assertGone, fails, projectOf, standing, succeeds, UP } from "./declared";
import { stubNames } from "./guard-support";
import { inProject } from "./preview-support";

const rig = useRig();
const here = { namespace: "shop" };
const CONSENT = 'volumes: "delete", external: "delete"';
const guard = (name, cluster = "cluster") =>
  `new teardown.ClusterGuard("${name}", { cluster: ${cluster}, kubeconfig, ${CONSENT} });`;
const urnOf = (project: Project, name: string) =>
  project.resources().findLast(({ urn }) => urn.endsWith(`::${name}`)).urn;

describe("a ClusterGuard", () => {
  let driver, balancer, users, untouched;
  before(async () => {
    driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" }));
    const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
    balancer = (name) => loadBalancerService({ name, ...here, className: balancers.loadBalancerClass });
    users = [statefulSet({ name: "db", ...here, storageClass: driver.storageClass }), balancer("web")];
    await rig.api.apply(namespace("shop"), users);
    await untilLedgerHas(rig, { mount: 1, "load-balancer": 1 });
    untouched = await standing(rig, users);
  });

  describe("deletes nothing", { concurrency: 2 }, () => {
    test("if the cluster is gone, and lets the destroy go on, given deleteUnreachable", async () => {
      const proxy = await rig.proxy();
      const line = 'new teardown.ClusterGuard("g", { cluster, kubeconfig: data.kubeconfig, deleteUnreachable: true });';
      const { project, cloud } = await cloudProject(rig, cloudProgram(line), {
        data: { kubeconfig: proxy.kubeconfig },
      });
      await project.up();
      proxy.stop();
      assert.match((await inProject(project, "k8s-teardown plan --stack dev")).output, /deleteUnreachable\s+forgets/);
      assert.match((await project.destroy()).output, /The cluster is unreachable\. Forgotten/);
      // The ledger is that of the cluster behind the proxy, so the next delete is the one that fails.
      assert.deepEqual(cloud.refused, ["/NodeGroup/nodes"]);
      await untouched();
    });

    test("in an update that drops it, or once the cluster is protected", async () => {
      const { project } = await cloudProject(rig, cloudProgram(guard("g")));
      await project.up();
      const vouching = { K8S_TEARDOWN_DESTROY: "g" };
      project.setProgram(cloudProgram(""));
      const update = await fails(project.pulumi(UP, vouching));
      assert.match(update, /Destroys 1 disk[^]*k8s-teardown delete --stack dev --cluster cluster[^]*SKIP=g/);
      assert.doesNotMatch(update, /set K8S_TEARDOWN_DESTROY/);

      await succeeds(project.pulumi(["state", "protect", "--yes", urnOf(project, "cluster")]));
      assert.match(await fails(project.destroy([], vouching)), /cannot finish, because the stack protects cluster/);
      // The stand-in cloud then refuses to delete the nodes, which are still in use.
      assert.match(
        (await project.destroy(["--exclude-protected"])).output,
        /Nothing was deleted: cluster cluster is protected/,
      );
      await untouched();
    });

    test("if the cluster is read or retained, and says so at up", async () => {
      const program = `
        const pulumi = require("@pulumi/pulumi");
        const teardown = require("pulumi-kubernetes-teardown");
        const { Cluster } = require("./cloud");
        const read = new Cluster("read", {}, { id: "elsewhere" });
        const retained = new Cluster("retained", {}, { retainOnDelete: true });
        const wrapper = new pulumi.ComponentResource("test:index:Wrapper", "wrapper");
        new Cluster("inner", {}, { parent: wrapper, retainOnDelete: true });
        const { kubeconfig } = retained;
        ${guard("a", "read, server: process.env.SERVER")} ${guard("b", "retained")} ${guard("c", "wrapper")}`;
      const reasons = [
        /cluster read is only read/,
        /cluster retained has the option retainOnDelete/,
        /cluster inner has the option retainOnDelete/,
      ];
      const { project } = await cloudProject(rig, program, { env: { SERVER: rig.server } });
      const { output } = await project.up();
      const destroyed = await succeeds(project.destroy());
      for (const reason of reasons) for (const text of [output, destroyed]) assert.match(text, reason);
      await untouched();
    });

    test("and fails at up if nothing names its cluster", async () => {
      const { project } = await cloudProject(
        rig,
        cloudProgram(`new teardown.ClusterGuard("g", { cluster: new pulumi.ComponentResource("a:b:C", "c") });`),
      );
      assert.match(await fails(project.pulumi(UP)), /never uses the current kubeconfig context/);
    });
  });

  test("warns of a later controller, refuses another stack's objects, and spares what its own stack retains", async () => {
    const kept = statefulSet({ name: "kept", ...here, storageClass: driver.storageClass });
    const other = await projectOf(rig, { front: { objects: [balancer("theirs")] } }, { name: "other" });
    const body = `
      new k8s.apps.v1.StatefulSet("kept", data.kept, { provider, retainOnDelete: true });
      new teardown.ClusterGuard("g", { cluster, ${CONSENT} }, { provider });
      new k8s.storage.v1.CSIDriver("late", { metadata: { name: "late.example.com" }, spec: {} }, { provider });
      new k8s.core.v1.ConfigMap("harmless", {}, { provider });`;
    const { project } = await cloudProject(rig, cloudProgram(body), { data: { kept } });
    const [{ output }] = await Promise.all([project.up(), other.up()]);
    assert.match(output, /late is declared after this guard.* Move the guard down/);
    assert.doesNotMatch(output, /harmless is declared/);
    await untilLedgerHas(rig, { mount: 2, "load-balancer": 2 });
    const survives = await standing(rig, [kept]);

    const refusal = await fails(project.destroy());
    assert.match(refusal, /Service shop\/theirs[^]*stack organization\/other\/dev/);
    await untouched();

    await succeeds(other.destroy());
    // The retained disk then keeps the stand-in cloud from deleting the nodes.
    assert.match((await project.destroy()).output, /Kept PersistentVolumeClaim shop\/data-kept-0/);
    assert.deepEqual(stubNames(project).filter(Boolean), []);
    await assertGone(rig, users);
    await survives();
    assert.deepEqual([driver.entries("disk").length, driver.entries("mount").length], [1, 1]);
  });
});
