import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { noticeText } from "../../../../provider/report/advice";
import { blockWarnings, liftBlockOfStack } from "../../../../provider/teardown/index";
import { loadBalancerService } from "../../../rig/manifests/networking";
import { claimVolume } from "../../../rig/manifests/storage";
import { deployment } from "../../../rig/manifests/workloads";
import { boundClaim } from "../../../support/audit-objects";
import * as gitOps from "../../../support/gitops-objects";
import { BINDING, BLOCK, withAdmission } from "../../../support/memory-admission";
import { MemoryCluster } from "../../../support/memory-cluster";
import { autoscaled, database, operatorOn, planOfDrain, requestOf, type Options } from "../../../support/whole-cluster";
import { finalized, runningPodOf } from "../../../support/worlds";

const web = finalized(
  loadBalancerService({ name: "web", namespace: "shop" }),
  "service.kubernetes.io/load-balancer-cleanup",
);
const blockable = (...objects) => withAdmission(new MemoryCluster(...objects));
const writesOf = (cluster: MemoryCluster) => cluster.writes.map(({ write }) => write);

function drain(cluster: MemoryCluster, options: Options = {}, signal?: AbortSignal) {
  const { target, policy } = requestOf(options);
  return cluster.tearDown({ wholeCluster: { ...target.wholeCluster, stackName: "shop/prod" } }, policy, { signal });
}

function forbid(cluster: MemoryCluster, pattern: RegExp) {
  const { intercept } = cluster;
  cluster.intercept = (request) =>
    pattern.test(request) ? Promise.reject(new ClusterError("forbidden", `cannot ${request}`)) : intercept(request);
}

describe("a whole cluster's block", () => {
  test("is in force before the first deletion, outlives a success, and is lifted only by its own stack", async () => {
    const cluster = blockable(web);
    cluster.finalizeAfter(3, web);
    const run = await drain(cluster, { timeoutSeconds: 600 });
    assert.deepEqual(writesOf(cluster), [`apply ${BLOCK}`, `apply ${BINDING}`, "delete Service shop/web"]);
    assert.ok(cluster.timeOf("delete Service shop/web") >= cluster.timeOf(`apply ${BINDING}`) + 1);
    assert.deepEqual([run.result, run.written, run.warnings, run.seconds < 6], ["done", 1, "", true]);
    const [block] = await blockWarnings(cluster.reader);
    assert.match(
      noticeText(block),
      /by stack shop\/prod\. Until 2030-01-01T02:10:00.*kubectl delete validatingadmissionpolicy/,
    );

    assert.equal(await liftBlockOfStack(cluster, "shop/staging"), false);
    assert.ok(cluster.get(BINDING));
    assert.equal(await liftBlockOfStack(cluster, "shop/prod"), true);
    assert.deepEqual([cluster.get(BLOCK), cluster.get(BINDING)], [undefined, undefined]);
  });

  test("is placed even if there is nothing to delete, and is not mentioned once it has expired", async () => {
    const cluster = blockable();
    assert.equal((await drain(cluster)).result, "done");
    assert.equal((await blockWarnings(cluster.reader)).length, 1);
    await cluster.clock.sleep(3 * 3_600_000);
    assert.deepEqual(await blockWarnings(cluster.reader), []);
  });

  test("is not placed while anything is refused", async () => {
    const cluster = blockable(web, boundClaim("data"));
    assert.deepEqual([(await drain(cluster)).result, cluster.writes], ["refused", []]);
  });

  test("is lifted after a timeout or an interrupt, or else the outcome says how to lift it", async () => {
    for (const result of ["timeout", "interrupted"]) {
      const cluster = blockable(web);
      const interrupt = new AbortController();
      if (result === "interrupted") cluster.clock.after(9, () => interrupt.abort());
      const run = await drain(cluster, { timeoutSeconds: 30 }, interrupt.signal);
      assert.deepEqual([run.result, run.undo], [result, undefined]);
      assert.deepEqual(writesOf(cluster).slice(-2), [`delete ${BINDING}`, `delete ${BLOCK}`]);
    }
    const cluster = blockable(web);
    forbid(cluster, /^delete Validating/);
    assert.equal((await drain(cluster, { timeoutSeconds: 30 })).undo[0].kubectl[2], "k8s-teardown-block");
  });

  test("lets a finalizer's object own a new claim until it is gone, and keeps an earlier run's names", async () => {
    const cluster = blockable(operatorOn("fixed"), database());
    const valueOf = (name) => cluster.get(BLOCK).spec.variables.find((one) => one.name === name)?.expression;
    let owners;
    cluster.finalizeAfter(3, database(), () => (owners = valueOf("claimOwners0")));
    assert.equal((await drain(cluster, { external: "delete" })).result, "done");
    assert.deepEqual([owners, valueOf("claimOwners")], ['["Widget shop/database"]', "[]"]);

    cluster.put(database("another"));
    cluster.finalizeAfter(3, database("another"));
    await drain(cluster, { external: "delete" });
    assert.equal(valueOf("names0"), '["Widget.acme.io/shop/database","Widget.acme.io/shop/another"]');
  });
});

describe("where creation cannot be blocked", () => {
  const servers = {
    "the server is too old": (...objects) => new MemoryCluster(...objects),
    "the role is too narrow": (...objects) => {
      const cluster = blockable(...objects);
      forbid(cluster, /^apply ValidatingAdmissionPolicyBinding/);
      return cluster;
    },
  };
  for (const [why, clusterOf] of Object.entries(servers)) {
    test(`because ${why}, success takes ten quiet seconds, and a balancer that comes back in them fails the run`, async () => {
      const quiet = clusterOf(web);
      quiet.finalizeAfter(3, web);
      const run = await drain(quiet);
      assert.deepEqual([run.result, Math.round(run.seconds), quiet.get(BLOCK)], ["done", 13, undefined]);
      assert.match(run.warnings, /Creation may not be blocked/);

      const cluster = clusterOf(web);
      cluster.finalizeAfter(3, web, () => cluster.clock.after(9, () => cluster.put(web)));
      const { result, findings } = await drain(cluster);
      assert.deepEqual([result, findings[0].code, findings[0].objects[0].name], ["refused", "came-back", "web"]);
    });

    test(`because ${why}, an Argo CD that heals is refused, under whatever name it knows the cluster`, async () => {
      const destination = { server: "arn:aws:eks:us-west-2:111122223333:cluster/shop" };
      const parent = gitOps.application([web], { spec: { destination, ...gitOps.SELF_HEALING } });
      const cluster = clusterOf(gitOps.trackedBy("apps", web), parent);
      const { result, written, findings } = await drain(cluster);
      assert.deepEqual([result, written, cluster.get(BLOCK)], ["refused", 0, undefined]);
      assert.match(findings[0].advice[0].kubectl.join(" "), /^patch application.*skip-reconcile":"true"/);

      const elsewhere = clusterOf(web, parent);
      elsewhere.finalizeAfter(1, web);
      assert.equal((await drain(elsewhere)).result, "done");
    });
  }

  test("because someone has lifted the block, the run falls back on the quiet seconds", async () => {
    const cluster = blockable(web);
    cluster.finalizeAfter(3, web, () => cluster.remove(BINDING));
    const { result, seconds, warnings } = await drain(cluster);
    assert.deepEqual([result, seconds > 14], ["done", true]);
    assert.match(warnings, /someone has lifted the block/);
  });

  test("a workload that comes back without its claim is no failure", async () => {
    const app = {
      ...deployment({ name: "app", namespace: "shop", volumes: [claimVolume("data")] }),
      kind: "ReplicaSet",
    };
    const [claim, volume] = boundClaim("data");
    const cluster = new MemoryCluster(app, runningPodOf(app), claim, volume);
    cluster.onDelete(claim, () => (cluster.remove(volume), cluster.clock.after(2, () => cluster.put(app))));
    assert.equal((await drain(cluster, { volumes: "delete" })).result, "done");
    assert.match(cluster.get(app).metadata.uid, /#/);
  });
});

describe("after a drain, a GitOps parent", () => {
  const parent = gitOps.kustomization([]);
  const flux = gitOps.kustomizeController();
  const running = [...flux, runningPodOf(flux[0])];
  const changes = async (cluster: MemoryCluster, options?: Options) => {
    assert.equal((await drain(cluster, options)).result, "done");
    return writesOf(cluster).flatMap((write) => (write.includes("Validating") ? [] : write.split(" ")[0]));
  };

  test("is left alone while its controller can finalize it, and loses its finalizer once that has no pod", async () => {
    assert.deepEqual(await changes(blockable(parent, running)), []);
    assert.deepEqual(await changes(blockable(parent, flux)), ["release"]);
  });

  test("that Argo CD skips loses Argo CD's finalizer and no other, unless it deploys to another cluster", async () => {
    const finalizers = ["other.example.com/audit", gitOps.ARGO_FINALIZER];
    const annotations = { "argocd.argoproj.io/skip-reconcile": "true" };
    const spec = { destination: { server: "https://far.example.com" } };
    const near = gitOps.application([], { finalizers, annotations });
    const far = gitOps.application([], { name: "far", finalizers, annotations, spec });
    const cluster = blockable(near, far);
    assert.deepEqual(await changes(cluster), ["release"]);
    assert.deepEqual(cluster.get(near).metadata.finalizers, ["other.example.com/audit"]);
  });

  test("of the stack goes without pruning", async () => {
    assert.deepEqual(await changes(blockable(parent, running), { stack: { deleted: [parent] } }), [
      "release",
      "delete",
    ]);
  });

  test("is named in the plan if the run will release it, also if its controller stops only with the nodes", () => {
    const said = (options: Options, ...more) => planOfDrain(options, parent, autoscaled().all, ...more).warnings;
    assert.match(said({}, flux, runningPodOf(flux[0], "launched")), /lose their pruning finalizer, .*shop\/apps/);
    assert.match(said({ stack: { deleted: [parent] } }, running), /finalizer and are deleted, .*shop\/apps/);
    assert.doesNotMatch(said({}, running), /pruning/);
  });

  test("that deploys to another cluster is named in the plan, with what becomes of its objects there", () => {
    const far = gitOps.application([web], { spec: { destination: { server: "https://far.example.com" } } });
    const said = (options: Options, ...more) => planOfDrain(options, far, ...more).warnings;
    assert.match(said({}), /another cluster stays there: Application argocd\/apps \(https:..far.example.com\)/);
    assert.match(said({ stack: { deleted: [far] } }), /another cluster is pruned when the rest of the destroy/);
    assert.doesNotMatch(said({}, gitOps.trackedBy("apps", web)), /another cluster/);
  });

  test("is not touched outside the namespaces that the policy is limited to", async () => {
    const limits = { namespaces: ["elsewhere"], outOfScope: "ignore" } as const;
    assert.deepEqual(await changes(blockable(parent, flux), limits), []);
    assert.deepEqual(await changes(blockable(parent, running), { ...limits, stack: { deleted: [parent] } }), []);
  });

  test("whose finalizer keeps coming back is deleted first, unless it might prune what is kept", async () => {
    const stubborn = (...objects) => {
      const cluster = blockable(running, ...objects);
      const { intercept } = cluster;
      const { finalizers } = parent.metadata;
      cluster.intercept = (request) =>
        request.startsWith("get Kustomization")
          ? cluster.patch(parent, { metadata: { finalizers } })
          : intercept(request);
      return cluster;
    };
    const options = { stack: { deleted: [parent] }, volumes: "keep" } as const;
    assert.deepEqual((await changes(stubborn(parent), options)).slice(-2), ["delete", "release"]);

    const [claim, volume] = boundClaim("data");
    const cluster = stubborn(gitOps.kustomization([claim]), claim, volume);
    assert.equal((await drain(cluster, options)).result, "blocked");
    assert.equal(cluster.get(parent).metadata.deletionTimestamp, undefined);

    const limits = { namespaces: [parent.metadata.namespace], outOfScope: "ignore" } as const;
    const theirs = loadBalancerService({ name: "web", namespace: "blog" });
    const shared = stubborn(gitOps.kustomization([theirs]), theirs);
    assert.equal((await drain(shared, { ...options, ...limits })).result, "blocked");
    assert.equal(shared.get(parent).metadata.deletionTimestamp, undefined);
  });
});
