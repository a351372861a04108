import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { manifest, rule } from "../../../rig/manifests/basics";
import { loadBalancerService, service } from "../../../rig/manifests/networking";
import { claimVolume } from "../../../rig/manifests/storage";
import { deployment, statefulSet } from "../../../rig/manifests/workloads";
import { boundClaim } from "../../../support/audit-objects";
import { withAdmission } from "../../../support/memory-admission";
import { MemoryCluster } from "../../../support/memory-cluster";
import {
  autoscaled,
  database,
  operatorOn,
  requestOf,
  withMetadata,
  type Options,
} from "../../../support/whole-cluster";
import { controller, finalized, idOf, runningPodOf, type Objects } from "../../../support/worlds";

const [BALANCER, DETACH, INSTANCE] = [30, 20, 40];
const here = { namespace: "shop" };
const DRIVER = "disk.example.com";

interface Scene {
  balancers?: number;
  /** The nodes of the load balancer controller and of the CSI controller. */
  edgeOn?: string;
  csiOn?: string;
  balancerSeconds?: number;
  more?: Objects;
}

/** Load balancers with a binding each, and a database whose disk is attached to the one launched node. */
function slowCloud({ balancers = 1, edgeOn = "fixed", csiOn = "fixed", balancerSeconds = BALANCER, more = [] }: Scene) {
  const { pool, machine, node, all } = autoscaled();
  const edge = controller("edge", [
    rule("", ["services", "services/status"], "*"),
    rule("edge.io", ["bindings", "bindings/status"], "*"),
  ]);
  const containers = [{ name: "csi-attacher", image: "csi-attacher", args: [`--driver=${DRIVER}`] }];
  const [csi, ...rights] = controller(
    "csi",
    [rule(["", "storage.k8s.io"], ["persistentvolumes", "volumeattachments"], "*")],
    { podSpec: { containers } },
  );
  const db = statefulSet({ name: "db", ...here, volumes: [claimVolume("data")] });
  const pod = runningPodOf(db, "launched");
  const [claim, volume] = boundClaim("data");
  const spec = { attacher: DRIVER, nodeName: "launched", source: { persistentVolumeName: volume.metadata.name } };
  const attachment = manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "data" }, { spec });
  const cluster = withAdmission(
    new MemoryCluster(all, edge, runningPodOf(edge[0], edgeOn), csi, rights, runningPodOf(csi, csiOn), ...more),
  );
  cluster.put(manifest("storage.k8s.io/v1", "CSIDriver", { name: DRIVER }), db, pod, claim, volume, attachment);
  const runs = (workload) => cluster.get(runningPodOf(workload)) !== undefined;

  for (let index = 0; index < balancers; index++) {
    const name = `web-${index}`;
    const web = finalized(loadBalancerService({ name, ...here }), "service.edge.io/resources", "edge");
    const labels = { "service.k8s.aws/stack-name": name, "service.k8s.aws/stack-namespace": "shop" };
    const binding = finalized(
      manifest("edge.io/v1", "Binding", { name, ...here, labels }),
      "edge.io/resources",
      "edge",
    );
    const finalize = () => runs(edge[0]) && [web, binding].forEach((one) => cluster.remove(one));
    cluster.put(web, binding);
    cluster.onDelete(web, () => cluster.clock.after(balancerSeconds, finalize));
  }
  cluster.onDelete(pod, () => cluster.clock.after(DETACH, () => runs(csi) && cluster.remove(attachment)));
  cluster.onDelete(claim, () => cluster.clock.after(1, () => runs(csi) && cluster.remove(volume)));
  // The autoscaler evicts the node's pods at once, and ends the instance only when its disks are detached.
  const end = () =>
    cluster.get(attachment)
      ? cluster.clock.now() < 120_000 && cluster.clock.after(1, end)
      : cluster.clock.after(INSTANCE, () => [node, machine].forEach((one) => cluster.remove(one)));
  cluster.onDelete(pool, () => {
    for (const one of [pod, runningPodOf(edge[0]), runningPodOf(csi)])
      if (cluster.get(one)?.spec.nodeName === "launched") cluster.delete(one);
    for (const one of [machine, node]) cluster.delete(one);
    end();
  });
  const drain = (options: Options = { volumes: "delete" }) => {
    const { target, policy } = requestOf({ timeoutSeconds: 120, ...options });
    return cluster.tearDown(target, policy);
  };
  return { cluster, drain, db, claim, volume, pool };
}

describe("a whole cluster in a slow cloud takes at most 1.15 times its longest serial chain", () => {
  const dns = deployment({ name: "dns", namespace: "system" });
  const resolver = service({
    name: "dns",
    namespace: "system",
    spec: { selector: { app: "dns" }, ports: [{ port: 53 }] },
  });
  const cases: [string, Scene, number][] = [
    ["with one balancer", {}, DETACH + INSTANCE],
    ["with ten, of which the last goes alone", { balancers: 10 }, 2 * BALANCER],
    ["with the CSI controller on the launched node", { balancers: 10, csiOn: "launched" }, DETACH + INSTANCE],
    ["with the balancer's controller on it", { edgeOn: "launched" }, BALANCER + INSTANCE],
    ["with the only name server on it", { more: [dns, resolver, runningPodOf(dns, "launched")] }, BALANCER + INSTANCE],
  ];
  for (const [what, scene, chain] of cases) {
    test(what, async () => {
      const { result, seconds } = await slowCloud(scene).drain();
      assert.equal(result, "done");
      assert.ok(seconds >= chain && seconds <= 1.15 * chain, `${seconds} s for a chain of ${chain} s`);
    });
  }
});

test("a pool with no node goes together with the others, since it would replace their nodes", async () => {
  const spare = autoscaled().custom("Pool", "spare");
  const { cluster, drain, pool } = slowCloud({ balancers: 10, more: [spare] });
  await drain();
  assert.equal(cluster.timeOf(`delete ${idOf(spare)}`), cluster.timeOf(`delete ${idOf(pool)}`));
});

describe("one stuck object", () => {
  test("that is a load balancer holds up neither the disks nor the nodes that its controller does not need", async () => {
    const { cluster, drain, volume, pool } = slowCloud({ balancerSeconds: 200 });
    assert.equal((await drain()).result, "timeout");
    assert.ok([volume, pool].every((one) => cluster.goneAt.get(idOf(one)) < DETACH + INSTANCE + 5));
  });

  test("that stands for a cloud resource holds up only the nodes that its controller needs", async () => {
    const orders = { ...database(), status: { arn: "arn:aws:rds:us-east-1:111122223333:db:orders" } };
    const deletesPool = async (...more) => {
      const { cluster, drain, pool } = slowCloud({
        balancers: 0,
        more: [withMetadata(orders, { namespace: "db" }), ...more],
      });
      assert.equal((await drain({ volumes: "delete", external: "delete" })).result, "timeout");
      return cluster.timeOf(`delete ${idOf(pool)}`) !== undefined;
    };
    assert.equal(await deletesPool(operatorOn("fixed")), true);
    assert.equal(await deletesPool(operatorOn("launched")), false);
    assert.equal(await deletesPool(), false);
  });

  test("of an unknown operator holds up the nodes, and a neighbour's disk only until nothing else moves", async () => {
    const goneAtBeside = async (namespace: string) => {
      const more = [operatorOn("fixed"), withMetadata(database(), { namespace })];
      const { cluster, drain, volume, pool } = slowCloud({ balancers: 0, more });
      assert.equal((await drain({ volumes: "delete", external: "delete" })).result, "timeout");
      assert.equal(cluster.timeOf(`delete ${idOf(pool)}`), undefined);
      return cluster.goneAt.get(idOf(volume));
    };
    assert.ok((await goneAtBeside("other")) < DETACH + 5);
    assert.ok((await goneAtBeside("shop")) < 30 + DETACH + 10);
  });
});

describe("a disk that is kept", () => {
  test("is detached before the node of its CSI controller goes", async () => {
    const { cluster, drain, claim, volume } = slowCloud({ csiOn: "launched" });
    assert.equal((await drain({ volumes: "keep" })).result, "done");
    assert.ok(cluster.get(claim) && cluster.get(volume));
  });

  test("keeps its workload if that controller stays", async () => {
    const { cluster, drain, db } = slowCloud({});
    assert.equal((await drain({ volumes: "keep" })).result, "done");
    assert.ok(cluster.get(db));
  });
});
