import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { crd, manifest, READ, rule } from "../../../rig/manifests/basics";
import { gateway, GATEWAY_GROUP, ingress, loadBalancerService } from "../../../rig/manifests/networking";
import { claim, storageClass } from "../../../rig/manifests/storage";
import { withAdmission } from "../../../support/memory-admission";
import { MemoryCluster } from "../../../support/memory-cluster";
import { planOf } from "../../../support/planning";
import { refOf } from "../../../support/rounds";
import { autoscaled, planOfDrain, requestOf, type Options } from "../../../support/whole-cluster";
import {
  controller,
  finalized,
  idOf,
  ownedBy,
  runningPodOf,
  waiting,
  widget,
  withMetadata,
  withSpec,
} from "../../../support/worlds";

const here = { namespace: "shop" };
const named = (...objects) => ({ objects: objects.map(refOf) });
const deletedAt = (cluster: MemoryCluster, object) => cluster.timeOf(`delete ${idOf(object)}`);

function drain(cluster: MemoryCluster, options: Options = {}) {
  const { target, policy } = requestOf(options);
  return withAdmission(cluster).tearDown(target, policy);
}

describe("a controller's last load balancer", () => {
  const [a, b] = ["a", "b"].map((name) =>
    finalized(loadBalancerService({ name, ...here }), "service.edge.io/resources"),
  );
  const front = finalized(ingress({ name: "front", ...here }), "ingress.edge.io/resources");
  const foreign = finalized(loadBalancerService({ name: "foreign", ...here }), "other.io/cleanup");
  const clusterOf = (...balancers) => {
    const cluster = new MemoryCluster(balancers);
    for (const one of balancers) cluster.finalizeAfter(45, one);
    return cluster;
  };
  const times = (cluster, ...objects) => objects.map((one) => Math.floor(deletedAt(cluster, one))).sort();

  test("goes alone, whatever its kind, and another controller's does not wait", async () => {
    const cluster = clusterOf(a, b, front, foreign);
    assert.equal((await cluster.tearDown(named(a, b, front, foreign))).result, "done");
    assert.deepEqual([times(cluster, a, b, front), times(cluster, foreign)], [[0, 0, 45], [0]]);
  });

  test("does not wait for one that a refusal holds back, when its own deletion lifts that refusal", async () => {
    const bindings = crd({ group: "acme.io", kind: "Widget" });
    const binding = widget("front", "shop", "acme.io", { labels: { "ingress.edge.io/stack-name": "front" } });
    const cluster = new MemoryCluster(bindings, binding, a, front);
    cluster.finalizeAfter(1, a);
    cluster.finalizeAfter(1, front, () => cluster.remove(binding));
    assert.equal((await cluster.tearDown(named(bindings, a, front))).result, "done");
  });

  test("is not held back if Kubernetes' own service controller serves it", async () => {
    const balancers = ["c", "d"].map((name) =>
      finalized(loadBalancerService({ name, ...here }), "service.kubernetes.io/load-balancer-cleanup"),
    );
    const cluster = clusterOf(...balancers);
    await cluster.tearDown(named(...balancers));
    assert.deepEqual(times(cluster, ...balancers), [0, 0]);
  });

  test("waits for one that an earlier run deleted", async () => {
    const cluster = clusterOf(a, b);
    cluster.delete(b);
    await cluster.tearDown(named(a, b));
    assert.deepEqual(times(cluster, a), [45]);
  });

  test("is not among those that go while another stays", async () => {
    const cluster = clusterOf(a, b, front);
    await cluster.tearDown(named(a, b));
    assert.deepEqual(times(cluster, a, b), [0, 0]);
  });

  test("does not wait for the Service that was generated for it, which goes only afterwards", async () => {
    const edge = finalized(gateway({ name: "edge", ...here }), "gateway.edge.io/resources");
    const generated = withMetadata(a, { labels: { [`${GATEWAY_GROUP}/gateway-name`]: "edge" } });
    const cluster = clusterOf(edge, generated);
    cluster.onDelete(edge, () => cluster.delete(generated));
    assert.equal((await cluster.tearDown(named(edge))).result, "done");
  });

  test("does not wait for one that may not be deleted", async () => {
    const cluster = clusterOf(a, b);
    cluster.intercept = (request) =>
      request === `delete ${idOf(a)}` && Promise.reject(new ClusterError("forbidden", "no"));
    const { result, seconds } = await cluster.tearDown(named(a, b));
    assert.deepEqual([result, seconds < 60], ["blocked", true]);
  });
});

describe("a DNS publisher", () => {
  const annotations = { "records.example.com/hostname": "www.example.com, shop.example.com" };
  const web = loadBalancerService({ name: "web", ...here, annotations });
  const publisherOn = (node: string, ...args: string[]) => {
    const install = controller("dns", [rule("", "services", READ)], { args: ["--source=service", ...args] });
    return [...install, runningPodOf(install[0], node)];
  };
  /** For how long after the Service had gone the pool was deleted, and the run ended. */
  const delays = async (publisher, options?: Options) => {
    const { pool, machine, node, all } = autoscaled();
    const cluster = new MemoryCluster(web, publisher, all);
    cluster.onDelete(pool, () => [machine, node].forEach((one) => cluster.remove(one)));
    const run = await drain(cluster, options);
    const after = (seconds) => Math.floor(seconds - cluster.goneAt.get(idOf(web)));
    return { ...run, after: [after(deletedAt(cluster, pool)), after(run.seconds)] };
  };

  test("keeps its node for one interval after its last object, and the plan names the records", async () => {
    const { result, after, warnings } = await delays(publisherOn("launched", "--interval", "2m"));
    assert.deepEqual([result, after], ["done", [130, 130]]);
    assert.match(
      warnings,
      /system\/dns publishes the DNS records of www.example.com, shop.example.com\. It gets 2m10s/,
    );
  });

  test("on another node delays only the end, by a minute unless it says otherwise", async () => {
    assert.deepEqual((await delays(publisherOn("fixed"))).after, [0, 70]);
    assert.deepEqual((await delays(publisherOn("fixed", "--interval=1h", "--events"))).after, [0, 70]);
  });

  test("gets the settle time instead, with a warning if that is too short", async () => {
    const { after, warnings } = await delays(publisherOn("launched"), { settleSeconds: 0 });
    assert.deepEqual(after, [0, 0]);
    assert.match(warnings, /They may stay: it needs up to 1m10s/);
    assert.deepEqual((await delays(publisherOn("launched"), { settleSeconds: 25 })).after[0], 25);
  });

  test("that never deletes is not waited for, and its records are reported as left", async () => {
    const { after, warnings } = await delays(publisherOn("launched", "--policy=upsert-only"));
    assert.deepEqual(after, [0, 0]);
    assert.match(warnings, /records of www.example.com, shop.example.com are left, .* policy upsert-only/);
  });

  test("gets an interval even if its last object went just before the run", async () => {
    const { result, seconds, warnings } = await drain(new MemoryCluster(publisherOn("fixed", "--interval=20s")));
    assert.deepEqual([result, Math.floor(seconds), warnings], ["done", 30, ""]);
  });

  test("may be configured by variables, and publishes a Gateway through its routes", async () => {
    const env = Object.entries({ SOURCE: "service\ngateway-httproute", INTERVAL: "5s" }).map(([name, value]) => ({
      name: `EXTERNAL_DNS_${name}`,
      value,
    }));
    const podSpec = { containers: [{ name: "dns", image: "dns", env }] };
    const front = gateway({ name: "front", ...here });
    const publisher = controller("dns", [rule(GATEWAY_GROUP, "gateways", READ)], { podSpec });
    const cluster = new MemoryCluster(front, publisher);
    await cluster.tearDown(named(front, publisher[0]));
    assert.equal(Math.floor(deletedAt(cluster, publisher[0])), 15);
  });

  test("whose interval is longer than the timeout is a refusal", async () => {
    const cluster = new MemoryCluster(web, publisherOn("fixed", "--interval=1h"));
    const { result, findings } = await drain(cluster);
    assert.deepEqual([result, findings[0].cause, cluster.writes], ["refused", "The timeout is too short for that", []]);
    const { refusals, remedy } = planOfDrain({}, web, publisherOn("fixed", "--interval=1h"));
    assert.deepEqual([refusals, remedy], [["dead-end: Deployment system/dns"], { timeoutSeconds: 4210 }]);
  });

  describe("that does not run", () => {
    const node = manifest("v1", "Node", { name: "fixed" });
    const [workload, ...others] = publisherOn("fixed", "--interval=5s");
    const pod = others.pop();
    const run = (target, objects, policy = {}) => {
      const cluster = new MemoryCluster(web, node, others, objects);
      return cluster.tearDown(target, policy).then((outcome) => ({ ...outcome, writes: cluster.writes }));
    };

    test("is a refusal before the first write if it crashes, and goes too", async () => {
      const { result, findings, writes } = await run(named(web, workload), [workload, waiting(pod)]);
      assert.deepEqual([result, findings[0].code, writes], ["refused", "controller-crashing", []]);
      assert.match(findings[0].cause, /keeps failing to start \(CrashLoopBackOff\)/);
    });

    test("is only reported if it stays, is scaled to zero, never deletes or gets no time", async () => {
      const [keeping] = publisherOn("fixed", "--policy=upsert-only");
      for (const { result, warnings } of [
        await run(named(web), [workload, waiting(pod)]),
        await run(named(web, workload), withSpec(workload, { replicas: 0 })),
        await run(named(web, workload), [keeping, waiting(pod)]),
        await run(named(web, workload), [workload, waiting(pod)], { settleSeconds: 0 }),
      ]) {
        assert.equal(result, "done");
        assert.match(warnings, /The DNS records of www.example.com, shop.example.com are left, because/);
      }
    });

    test("is neither refused nor reported while its pod is only starting", () => {
      const { refusals, warnings } = planOf(
        named(web, workload),
        {},
        web,
        node,
        others,
        workload,
        waiting(pod, "ContainerCreating"),
      );
      assert.deepEqual(refusals, []);
      assert.match(warnings, /It gets 15s/);
    });

    test("gets its time again after a crash during the run, and fails the run if it does not recover", async () => {
      for (const recovers of [true, false]) {
        const cluster = new MemoryCluster(web, node, others, workload, pod);
        cluster.onDelete(web, () => cluster.put(waiting(pod)));
        if (recovers) cluster.clock.after(60, () => cluster.patch(pod, { status: { containerStatuses: [] } }));
        const { result } = await cluster.tearDown(named(web, workload));
        assert.equal(result === "done", recovers);
        assert.ok(
          recovers ? deletedAt(cluster, workload) >= 75 : deletedAt(cluster, workload) === undefined,
          `${deletedAt(cluster, workload)}`,
        );
      }
    });
  });

  test("is itself deleted after that interval, and delays nothing if it stays", async () => {
    const publisher = publisherOn("fixed", "--interval=5s");
    const cluster = new MemoryCluster(web, publisher);
    await cluster.tearDown(named(web, publisher[0]));
    assert.equal(Math.floor(deletedAt(cluster, publisher[0])), 15);
    const { seconds, warnings } = await new MemoryCluster(web, publisher).tearDown(named(web));
    assert.deepEqual([seconds < 1, warnings], [true, ""]);
  });
});

describe("a claim whose disk is being made", () => {
  const driver = [
    manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.example.com" }),
    storageClass({ name: "fast", provisioner: "disk.example.com" }),
  ];
  const pending = (metadata = {}) => ({
    ...claim({
      name: "data",
      ...here,
      storageClass: "fast",
      annotations: { "volume.kubernetes.io/storage-provisioner": "disk.example.com" },
      ...metadata,
    }),
    status: { phase: "Pending" },
  });
  const event = (type: string, reason: string, message = "", minute = 1) =>
    manifest(
      "v1",
      "Event",
      { name: `${reason}-${minute}`, ...here },
      { type, reason, message, lastTimestamp: `2030-01-01T00:0${minute}:00Z` },
    );
  const DELETE = { volumes: "delete", timeoutSeconds: 200 } as const;

  test("goes with its disk once it is bound, however late", async () => {
    const cluster = new MemoryCluster(pending(), driver);
    cluster.clock.after(180, () => cluster.patch(pending(), { status: { phase: "Bound" } }));
    assert.equal((await drain(cluster, DELETE)).result, "done");
    assert.ok(deletedAt(cluster, pending()) >= 180);
  });

  test("is kept at the timeout, with its owner, and the run fails and says why", async () => {
    const owner = widget("database");
    const cluster = new MemoryCluster(owner, pending(ownedBy(owner)), driver);
    const { result, written, findings } = await drain(cluster, DELETE);
    assert.deepEqual([result, written, findings[0].objects], ["timeout", 0, [refOf(pending())]]);
    assert.match(findings[0].cause, /may still be being made/);
  });

  test("is kept in any teardown while the last word of its provisioner is that it is at work", async () => {
    const failed = event("Warning", "ProvisioningFailed", "quota exceeded");
    // The newer API for Events records a repetition here, and sets no lastTimestamp.
    const series = { lastObservedTime: "2030-01-01T00:02:00Z" };
    for (const events of [
      [event("Normal", "Provisioning")],
      [event("Warning", "ProvisioningFailed", "DeadlineExceeded", 2), failed],
      [{ ...event("Warning", "Slow", "DeadlineExceeded"), lastTimestamp: null, series }, failed],
    ])
      assert.equal((await new MemoryCluster(pending(), events).tearDown(named(pending()), DELETE)).result, "timeout");
  });

  test("goes after 15 seconds, with a warning, if provisioning has failed or there is no such driver", async () => {
    for (const others of [[...driver, event("Warning", "ProvisioningFailed", "quota exceeded")], []]) {
      const cluster = new MemoryCluster(pending(), others);
      const { result, events } = await drain(cluster, DELETE);
      assert.deepEqual([result, deletedAt(cluster, pending()) < 20], ["done", true]);
      assert.ok(events.some((one) => one.type === "warning" && one.notice.code === "deleted-unbound"));
    }
  });
});
