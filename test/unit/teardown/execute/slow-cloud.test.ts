import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { crd, manifest, rule } from "../../../rig/manifests/basics";
import { loadBalancerService, service } from "../../../rig/manifests/networking";
import { claimVolume } from "../../../rig/manifests/storage";
import { deployment, statefulSet } from "../../../rig/manifests/workloads";
import { boundClaim } from "../../../support/audit-objects";
import { withAdmission } from "../../../support/memory-admission";
import { MemoryCluster } from "../../../support/memory-cluster";
import { autoscaled, database, operatorOn, requestOf, type Options } from "../../../support/whole-cluster";
import { controller, finalized, idOf, runningPodOf, withMetadata, type Objects } from "../../../support/worlds";

const [BALANCER, DETACH, INSTANCE] = [30, 20, 40];
const here = { namespace: "shop" };
const DRIVER = "disk.example.com";

interface Scene {
  balancers?: number;
  /** The nodes of the load balancer controller and of the CSI controller. */
  edgeOn?: string;
  csiOn?: string;
  csiRules?: ReturnType<typeof rule>[];
  balancerSeconds?: number;
  more?: Objects;
}

/** Load balancers with a binding each, and a database whose disk is attached to the one launched node. */
function slowCloud({ balancers = 1, edgeOn = "fixed", csiOn = "fixed", balancerSeconds = BALANCER, ...scene }: Scene) {
  const { csiRules = [], more = [] } = scene;
  const { pool, machine, node, all } = autoscaled();
  const edge = controller("edge", [
    rule("", ["services", "services/status"], "*"),
    rule("edge.io", ["bindings", "bindings/status"], "*"),
  ]);
  const containers = [{ name: "csi-attacher", image: "csi-attacher", args: [`--driver=${DRIVER}`] }];
  const [csi, ...rights] = controller(
    "csi",
    [rule(["", "storage.k8s.io"], ["persistentvolumes", "volumeattachments"], "*"), ...csiRules],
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

  /** When the pool and the database are deleted, in a run that the stuck object makes fail. */
  const besideStuck = async (...more: Objects) => {
    const { cluster, drain, db, pool } = slowCloud({ balancers: 0, more });
    assert.equal((await drain({ volumes: "delete", external: "delete", timeoutSeconds: 90 })).result, "timeout");
    const [poolAt, dbAt] = [pool, db].map((one) => cluster.timeOf(`delete ${idOf(one)}`));
    return { poolAt, dbAt };
  };
  const server = (name: string, namespace: string, node: string) => {
    const workload = deployment({ name, namespace });
    return [workload, runningPodOf(workload, node), service({ name, namespace, spec: { selector: { app: name } } })];
  };

  test("that shows no cloud's id holds up the nodes only until nothing else moves", async () => {
    const { poolAt } = await besideStuck(operatorOn("fixed"), database(), server("api", "other", "launched"));
    assert.ok(poolAt >= 30 && poolAt < DETACH + 40, `${poolAt}`);
  });

  const jobs = controller("jobs", [rule("batch", "jobs", "create")]).slice(1);
  const boundToAcme = (one) => (one.subjects ? { ...one, subjects: [{ ...one.subjects[0], name: "acme" }] } : one);
  const calling = { ...database(), spec: { url: "http://api.other.svc:80" } };
  const needingNodes: [string, Objects][] = [
    ["its controller runs on them", [operatorOn("launched"), database()]],
    ["its controller is not found", [database()]],
    ["its controller may start a Job", [operatorOn("fixed"), jobs.map(boundToAcme), database()]],
    ["they run a server that it names", [operatorOn("fixed"), calling, server("api", "other", "launched")]],
    ["they run a server in its namespace", [operatorOn("fixed"), database(), server("api", "shop", "launched")]],
  ];
  for (const [why, more] of needingNodes)
    test(`holds up the nodes for good if ${why}`, async () => {
      assert.equal((await besideStuck(...more)).poolAt, undefined);
    });

  test("delays a neighbour with a claim only if its finalizer could call that", async () => {
    const front = service({ name: "db", ...here, spec: { selector: { app: "db" } } });
    const inCloud = { ...database(), status: { arn: "arn:aws:rds:us-east-1:111122223333:db:orders" } };
    const dbAt = async (...more: Objects) => (await besideStuck(operatorOn("fixed"), ...more)).dbAt;
    assert.ok((await dbAt(database())) < 5);
    assert.ok((await dbAt(inCloud, front)) < 5);
    assert.ok((await dbAt(withMetadata(database(), { namespace: "other" }), front)) < 5);
    const delayed = await dbAt(database(), front);
    assert.ok(delayed >= 30 && delayed < 40, `${delayed}`);
  });
});

describe("a disk that is never deleted", () => {
  const [claim, volume] = boundClaim("stuck");
  const pinnedTo = (key: string, value: string) => {
    const matchExpressions = [{ key, operator: "In", values: [value] }];
    return { ...volume, spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } } };
  };
  const poolAt = async (scene: Scene, ...changes: Objects) => {
    const { cluster, drain, pool } = slowCloud({ balancers: 0, ...scene, more: [claim, volume, ...changes] });
    assert.equal((await drain({ volumes: "delete", timeoutSeconds: 60 })).result, "timeout");
    return cluster.timeOf(`delete ${idOf(pool)}`);
  };

  test("does not hold up the nodes, which wait only for what is attached to them", async () => {
    const at = await poolAt({}, pinnedTo("topology.kubernetes.io/zone", "a"));
    assert.ok(at >= DETACH && at < DETACH + 5, `${at}`);
  });

  test("holds up the nodes if its controller runs on them, or if its data may be on them", async () => {
    const records = [crd({ group: "disks.io", kind: "Replica" })];
    assert.equal(await poolAt({ csiOn: "launched" }), undefined);
    assert.equal(await poolAt({}, pinnedTo("kubernetes.io/hostname", "launched")), undefined);
    assert.equal(await poolAt({ csiRules: [rule("disks.io", "replicas", "*")] }, records), undefined);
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
