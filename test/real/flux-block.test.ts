import assert from "node:assert/strict";
import { test } from "node:test";
import { openCluster } from "../../provider/cluster/index";
import { BLOCK_EXPIRES } from "../../provider/teardown/execute/block/manifests";
import { liftBlockOfStack } from "../../provider/teardown/index";
import { commandLine, printedCommand } from "../cluster/command-line";
import { assertResult, runEngine } from "../cluster/engine";
import { loadBalancerService, manifest, READ, rule, until, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";

const rig = useRig();
const { cli, shell } = commandLine(rig);
const DRAIN = "delete --whole-cluster --context rig --yes --timeout 90s";
const POLICY = manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", { name: "k8s-teardown-block" });

test("Flux cannot put a load balancer back until the block is lifted, and without a block it must be paused", async (t) => {
  const flux = await rig.install(await rig.real.flux());
  const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
  const web = loadBalancerService({ name: "web", namespace: "default", className: balancers.loadBalancerClass });
  const app = flux.app({ name: "apps", objects: [web], spec: { interval: "1s" } });
  await rig.api.apply(app.manifests);
  await untilLedgerHas(rig, { "load-balancer": 1 });

  /** Waits until Flux has been denied by this very block, and gives the command that its denial offers. */
  const untilDenied = async () => {
    const { metadata } = await rig.api.get(POLICY);
    const lift = await until(async () => {
      const said = JSON.stringify((await rig.api.get(app.kustomization)).status.conditions);
      return said.includes(metadata.annotations[BLOCK_EXPIRES]) && /kubectl delete [\w, -]+/.exec(said)?.[0];
    });
    assert.equal(rig.ledger.format(), "(empty)");
    return lift;
  };
  const untilPutBack = () => untilLedgerHas(rig, { "load-balancer": 1 });

  await t.test("by the command in the denial", async () => {
    const blocked = await cli(DRAIN);
    assert.equal(blocked.code, 0, blocked.output);
    assert.equal((await shell(await untilDenied())).code, 0);
    await untilPutBack();
  });

  await t.test("by the next update of its stack", async () => {
    assertResult(await runEngine(rig, { wholeCluster: { stackName: "shop/prod" } }, { dependents: "delete" }), "done");
    await untilDenied();
    const cluster = await openCluster({ kubeconfig: rig.kubeconfig });
    assert.equal(await liftBlockOfStack(cluster, "shop/prod").finally(() => cluster.close()), true);
    await untilPutBack();
  });

  await t.test("by a failure, and by an interrupt", async () => {
    const finalizers = ["service.kubernetes.io/load-balancer-cleanup"];
    const stuck = loadBalancerService({ name: "stuck", namespace: "default", finalizers });
    await rig.api.apply(stuck);
    const whenDenied = async () => {
      await until(async () => (await rig.api.get(POLICY)) && !(await rig.api.get(web)));
      await untilDenied();
    };
    const denied = whenDenied();
    const timeoutWhen = () => denied.then(() => true);
    assertResult(await runEngine(rig, { wholeCluster: {} }, { dependents: "delete", timeoutWhen }), "timeout");
    await denied;
    await untilPutBack();

    const run = cli(DRAIN);
    await whenDenied();
    run.kill("SIGINT");
    assert.equal((await run).code, 1);
    await untilPutBack();
    await rig.api.patch(stuck, { metadata: { finalizers: null } });
  });

  await t.test("by its expiry", async () => {
    assert.equal((await cli(DRAIN)).code, 0);
    const lift = await untilDenied();
    // A block lasts for hours, so the test moves the time in the policy that the run has left.
    const { metadata, spec } = await rig.api.get(POLICY);
    const soon = new Date(Date.now() + 3000).toISOString();
    const moved = JSON.stringify({ metadata: { annotations: metadata.annotations }, spec });
    await rig.api.patch(POLICY, JSON.parse(moved.replaceAll(metadata.annotations[BLOCK_EXPIRES], soon)));
    await untilPutBack();
    assert.ok(await rig.api.get({ ...POLICY, kind: "ValidatingAdmissionPolicyBinding" }));
    // The API cuts a creationTimestamp down to whole seconds.
    assert.ok(Date.parse((await rig.api.get(web)).metadata.creationTimestamp) > Date.parse(soon) - 1000);
    assert.equal((await shell(lift)).code, 0);
  });

  const narrow = await rig.user({ name: "narrow", rules: [rule("*", "*", [...READ, "delete"])] });
  const env = { KUBECONFIG: narrow.kubeconfigPath };
  const refused = await cli(DRAIN, { env });
  assert.match(refused.output, /Kustomization flux-system\/apps manages it[^]*Nothing was deleted/);
  assert.equal((await shell(printedCommand(refused.output, /kubectl.* patch kustomization/))).code, 0);
  await until(async () => {
    const { status } = await rig.api.get(app.kustomization);
    return !status.conditions.some(({ type }) => type === "Reconciling");
  });
  const quiet = await cli(DRAIN, { env });
  assert.deepEqual([quiet.code, rig.ledger.format()], [0, "(empty)"], quiet.output);
  assert.match(quiet.output, /Creation may not be blocked/);
});
