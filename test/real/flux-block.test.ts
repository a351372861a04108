import assert from "node:assert/strict";
import { test } from "node:test";
import { commandLine, printedCommand } from "../cluster/command-line";
import { loadBalancerService, READ, rule, until, useRig } from "../rig";
import { untilLedgerHas } from "../support/cluster-scene";

const rig = useRig();
const { cli, shell } = commandLine(rig);
const DRAIN = "delete --whole-cluster --context rig --yes --timeout 90s";

test("Flux cannot put a load balancer back until the block is lifted, and without a block it must be paused", async () => {
  const flux = await rig.install(await rig.real.flux());
  const balancers = await rig.install(rig.loadBalancerController({ name: "balancers", namespace: "kube-system" }));
  const web = loadBalancerService({ name: "web", namespace: "default", className: balancers.loadBalancerClass });
  const app = flux.app({ name: "apps", objects: [web], spec: { interval: "1s" } });
  await rig.api.apply(app.manifests);
  await untilLedgerHas(rig, { "load-balancer": 1 });

  const blocked = await cli(DRAIN);
  assert.equal(blocked.code, 0, blocked.output);
  const lift = await until(async () => {
    const { status } = await rig.api.get(app.kustomization);
    return /kubectl delete [\w, -]+/.exec(JSON.stringify(status.conditions))?.[0];
  });
  assert.equal(rig.ledger.format(), "(empty)");
  assert.equal((await shell(lift)).code, 0);
  await untilLedgerHas(rig, { "load-balancer": 1 });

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
