// Follows the Pulumi commands that a component's refused delete prints.
import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { merged } from "../../../../provider/contract/policy-table";
import { overridesFor } from "../../../../provider/policy/overrides";
import { policyOf } from "../../../../provider/policy/policy";
import { stackCommands } from "../../../../provider/policy/stack-commands";
import { renderStackVerdict } from "../../../../provider/report/stack-plan";
import { runTeardown } from "../../../../provider/resources/teardown-run";
import { planTeardown } from "../../../../provider/teardown/index";
import { blueprints, clusterOf, type Generated } from "../../../support/generated-clusters";
import { Machine, pulumiLine } from "../../../support/memory-machine";
import { assertNamed, check, disksGone, jobOf, offersIn } from "../../../support/printed-commands";
import { component, identityOf, stackOf } from "../../../support/stacks";

/** A guard's delete of that target, under this line of a shell. The answer is its error message, if it fails. */
async function pulumi(machine: Machine, line: string, target: string, cluster: Generated) {
  const { operation, env } = pulumiLine(line);
  const overrides = overridesFor("g", env);
  const job = await jobOf(`k8s-teardown plan ${target}`, cluster);
  const args = merged(job.target.wholeCluster && { dependents: "delete" }, job.invocation.flags);
  const guard = component("OperatorGuard", "g", { args, identity: identityOf("Namespace-kube-system") });
  const call = {
    ...{ name: "g", env, operation, overrides, wholeDestroy: overrides.destroy || isWhole(operation) },
    exportStack: async () => stackOf(guard),
    previewRest: async () => undefined,
    receipt: { start() {}, observe() {} },
    log: { status() {}, info() {}, warn() {} },
  };
  const preview = async () => {
    const plan = await planTeardown(cluster.reader, { ...job, policy: policyOf(guard.outputs, overrides, true) });
    const components = [{ urn: guard.urn, name: "g", type: "Guard", result: { type: "plan", plan } }];
    const commands = stackCommands([{ urn: guard.urn, state: guard.outputs, planUnder: () => plan }], operation, env);
    return renderStackVerdict({ components, commands, clusters: [], unchecked: [], protectedUrns: [] } as never);
  };
  const destroy = async (): Promise<string | undefined> => {
    machine.reaches(cluster);
    if (overrides.skip) return machine.pulumi(line, [guard]).delete(guard);
    return runTeardown(cluster, call as never, { state: guard.outputs, target: job.target, title: job.title }).then(
      () => undefined,
      ({ message }) => message,
    );
  };
  return { preview, destroy };
}

const isWhole = ({ kind, whole }) => kind === "destroy" && whole;

test("a command that a delete or its preview prints goes through, and SKIP is never the only way on", async (t) => {
  const machine = new Machine(t);
  const lines = fc.constantFrom("pulumi destroy --yes", "preview", "pulumi up", "pulumi destroy --exclude-protected");
  const sorts = ["VOLUMES=keep", "VOLUMES=delete", "EXTERNAL=", "DESTROY=g pulumi up", "SKIP=g", "To lift"];
  await check(fc.tuple(blueprints, lines), sorts, async ([{ target, ...blueprint }, given], followed) => {
    // A whole cluster is drained only in a whole destroy.
    const line = given === "preview" || target.includes("--whole-cluster") ? "pulumi destroy --yes" : given;
    const first = await pulumi(machine, line, target, clusterOf(blueprint));
    const message = (await (given === "preview" ? first.preview() : first.destroy())) ?? "";
    const offers = offersIn(message);
    assert.equal(offers.flatMap(({ commands }) => commands).length, message.match(/ pulumi /g)?.length ?? 0, message);
    let lostBefore = 0;
    for (const { text, commands } of offers) {
      followed.push(text + commands[0]);
      if (commands[0].includes("SKIP=")) {
        assert.match(message, /^To lose nothing, [^]*SKIP=/m);
        assert.match(text, /- Leaves /);
        const untouched = clusterOf(blueprint);
        assert.equal(await (await pulumi(machine, commands[0], target, untouched)).destroy(), undefined);
        assert.deepEqual(untouched.writes, []);
        continue;
      }
      const cluster = clusterOf(blueprint);
      assert.equal(await (await pulumi(machine, commands[0], target, cluster)).destroy(), undefined, message);
      assertNamed(cluster.goneAt.keys(), text);
      const lost = disksGone(cluster).length;
      assert.equal(/destroys? data/.test(text), lost > 0, text);
      assert.ok(lost >= lostBefore, `the way that loses least comes first:\n${message}`);
      lostBefore = lost;
    }
  });
});
