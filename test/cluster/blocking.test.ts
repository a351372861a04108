import { load } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { openCluster } from "../../provider/cluster/index";
import { manifestsOf, type Block } from "../../provider/teardown/execute/block/manifests";
import * as kit from "../rig";
import { configMap, loadBalancerService, manifest, service, until, useRig, type KubeObject } from "../rig";
import { commandLine } from "./command-line";

const rig = useRig();
const { cli, json, shell } = commandLine(rig);
const here = { namespace: "default" };
const balancer = loadBalancerService({ name: "another", ...here });
const role = (name: string) => manifest("rbac.authorization.k8s.io/v1", "ClusterRole", { name });

/** The denial of a dry run that creates the object, or nothing if it is allowed. */
async function denialOf(object: KubeObject): Promise<string | undefined> {
  const collection = await rig.api.collection(object.apiVersion, object.kind, object.metadata.namespace);
  return denialIn(rig.api.request("POST", `${collection}?dryRun=All`, object));
}

async function denialIn(request: Promise<unknown>): Promise<string | undefined> {
  const error = await request.then(
    () => undefined,
    (thrown) => thrown,
  );
  if (error && !error.message.includes("k8s-teardown-block")) throw error;
  return error?.message;
}

test("with the documented role, a success leaves a block that stops a CronJob's disk, is mentioned, and can be lifted", async () => {
  const rulesOf = (name) =>
    (load(fs.readFileSync(path.join(kit.checkout, `docs/rbac/${name}.yaml`), "utf8")) as KubeObject).rules;
  const rules = [...rulesOf("read-all"), ...rulesOf("block-creation"), kit.rule("", "services", "delete")];
  const env = { KUBECONFIG: (await rig.user({ name: "narrow", rules })).kubeconfigPath };
  const jobTemplate = { spec: kit.job({ name: "report", volumes: [kit.ephemeralVolume("any")] }).spec };
  const spec = { schedule: "* * * * *", suspend: true, concurrencyPolicy: "Forbid", jobTemplate };
  const cronJob = manifest("batch/v1", "CronJob", { name: "report", ...here }, { spec });
  await rig.api.apply(loadBalancerService({ name: "web", ...here }), cronJob);

  assert.match((await cli("plan --whole-cluster")).stdout, /^First, an admission policy would block new/m);
  const outcome = await json("delete --whole-cluster --context rig --yes", { env });
  assert.deepEqual([outcome.result, outcome.warnings, outcome.plan.blocksCreation], ["done", [], true]);
  const denial = await denialOf(balancer);
  assert.match(denial, /being torn down by k8s-teardown delete --whole-cluster/);
  for (const verb of ["plan --whole-cluster", "why"]) assert.match((await cli(verb)).output, /is being torn down by/);

  // A CronJob that has missed its time starts at once. Its pod is allowed, and the claim for that pod's disk is not.
  const missed = { status: { lastScheduleTime: new Date(Date.now() - 120_000).toISOString() } };
  await shell(
    `kubectl patch cronjob report -n default --subresource status --type merge -p '${JSON.stringify(missed)}'`,
  );
  await rig.api.patch(cronJob, { spec: { suspend: false } });
  const claims = async () => (await shell("kubectl get pvc -n default -o name")).stdout;
  await until(async () => /FailedBinding.*being torn down/.test((await shell("kubectl get events -n default")).stdout));
  assert.equal(await claims(), "");

  assert.equal((await shell(/kubectl delete [\w, -]+/.exec(denial)[0])).code, 0);
  await until(async () => !(await denialOf(balancer)));
  await until(async () => (await claims()).includes("report"));
  assert.doesNotMatch((await cli("plan --whole-cluster")).output, /is being torn down by/);
});

test("a block denies only what could outlive the cluster, takes names as text, and expires", async (t) => {
  const machine = (kind: string, metadata = {}) => manifest("scale.io/v1", kind, { name: "new", ...metadata });
  await rig.api.apply(["Pool", "Machine"].map((kind) => kit.crd({ group: "scale.io", kind, scope: "Cluster" })));
  const [inner] = await rig.api.apply(
    service({ name: "inner", ...here }),
    loadBalancerService({ name: "old", ...here }),
  );
  const cluster = await openCluster({ kubeconfig: rig.kubeconfig });
  t.after(() => cluster.close());
  const kinds = await until(async () => {
    const { kinds } = await cluster.reader.discover();
    return kinds.filter(({ group }) => group === "scale.io").length === 2 && kinds;
  });

  const hostile = String.raw`a"] || true || ["\n é 🙂`;
  const many = Array.from({ length: 3000 }, (_, index) => `ConfigMap/default/${"x".repeat(50)}-${index}`);
  const block: Block = {
    stack: 'shop/"prod"',
    expires: "2100-01-01T00:00:00.000Z",
    names: [...many, "ConfigMap/default/gone", `ClusterRole.rbac.authorization.k8s.io//${hostile}`],
    poolKinds: ["Pool.scale.io", "Machine.scale.io"],
    claimOwners: ["finalizing"],
  };
  const place = async (change: Partial<Block>) => {
    const { policy, binding, probe } = manifestsOf({ ...block, ...change }, kinds);
    await rig.api.apply(policy, binding);
    await until(async () => (change.expires ? !(await denialOf(balancer)) : await denialOf(probe)));
  };
  const ownedBy = (kind: string, uid: string) => ({
    ownerReferences: [{ apiVersion: "v1", kind, name: "owner", uid }],
  });
  const claim = (metadata = {}) => kit.claim({ name: "data", ...here, storageClass: "any", ...metadata });
  const forFinalizers = [claim(ownedBy("Widget", "finalizing")), claim(ownedBy("Pod", "any"))];
  const denied = [
    balancer,
    kit.ingress({ name: "front", ...here }),
    claim(),
    claim(ownedBy("Widget", "living")),
    machine("Pool"),
    configMap({ name: "gone", ...here }),
    role(hostile),
  ];
  const allowed = [
    ...forFinalizers,
    service({ name: "plain", ...here }),
    kit.pod({ name: "clean-up", ...here }),
    kit.job({ name: "clean-up", ...here }),
    machine("Machine", ownedBy("Pool", "any")),
    configMap({ name: "gone", namespace: "kube-system" }),
    role("a"),
  ];
  const areDenied = (objects: KubeObject[]) => Promise.all(objects.map(async (one) => !!(await denialOf(one))));
  const turnIntoBalancer = () => denialIn(rig.api.patch(inner, { spec: { type: "LoadBalancer" } }));

  await place({});
  assert.deepEqual(await areDenied([...denied, ...allowed]), [...denied.map(() => true), ...allowed.map(() => false)]);
  assert.match(await turnIntoBalancer(), /by stack shop\/\\?"prod/);
  await rig.api.patch(service({ name: "old", ...here }), { metadata: { labels: { still: "writable" } } });

  await place({ claimOwners: [] });
  assert.deepEqual(await areDenied(forFinalizers), [true, true]);

  await place({ expires: new Date(Date.parse(inner.metadata.creationTimestamp)).toISOString() });
  assert.ok(!(await areDenied(denied)).includes(true));
  assert.equal(await turnIntoBalancer(), undefined);
});
