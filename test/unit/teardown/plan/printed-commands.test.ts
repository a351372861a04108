// Follows every printed command from its text, through the real parsers and the real loop.
import fc from "fast-check";
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { commandsFor } from "../../../../provider/cli/rerun";
import { SYSTEM_CLOCK } from "../../../../provider/cluster/clock";
import { merged } from "../../../../provider/contract/policy-table";
import { overridesFor } from "../../../../provider/policy/overrides";
import { policyOf } from "../../../../provider/policy/policy";
import { stackCommands } from "../../../../provider/policy/stack-commands";
import { nextSteps } from "../../../../provider/report/advice";
import { renderExplanation } from "../../../../provider/report/explanation";
import { renderFailure } from "../../../../provider/report/outcome";
import { renderStackVerdict } from "../../../../provider/report/stack-plan";
import { runTeardown } from "../../../../provider/resources/teardown-run";
import { operationOf } from "../../../../provider/stack/operation";
import { explain, planTeardown, tearDown } from "../../../../provider/teardown/index";
import { job as jobManifest } from "../../../rig/manifests/workloads";
import { namespace } from "../../../rig/manifests/basics";
import {
  blueprints,
  clusterOf,
  jobOf,
  OBSTACLES,
  offersIn,
  refusalOf,
  wordsOf,
  type Generated,
} from "../../../support/printed-commands";
import { component, identityOf, stackOf } from "../../../support/stacks";
import { idOf, runningPodOf } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 24), seed: Number(process.env.PROPERTY_SEED ?? 1) };

/** Checks the property, and that each of these sorts of command was followed at all. */
async function check<Value>(
  values: fc.Arbitrary<Value>,
  sorts: string[],
  follow: (value: Value, followed: string[]) => Promise<void>,
) {
  const followed: string[] = [];
  await fc.assert(
    fc.asyncProperty(values, (value) => follow(value, followed)),
    RUNS,
  );
  assert.deepEqual(
    sorts.filter((sort) => !followed.some((command) => command.includes(sort))),
    [],
  );
}

/** Each object is named, or is counted beside others of its kind. */
function assertNamed(gone: Iterable<string>, text: string) {
  const lists = text.match(/^( *- Deletes|Still to go:\n) .*/gm)?.join(";") ?? "";
  for (const [kind, name] of [...gone].map((id) => id.split(" "))) {
    const named = new RegExp(`\\b${kind} [^;]*(${name}\\b|and \\d+ more)|\\d+ ${kind}`);
    assert.match(lists, named, `${kind} ${name} went, after:\n${text}`);
  }
}

const disksGone = (cluster: Generated) => [...cluster.goneAt.keys()].filter((id) => /^PersistentVolume /.test(id));

async function run(command: string, cluster: Generated, signal?: AbortSignal) {
  const job = await jobOf(command, cluster);
  const outcome = await tearDown(cluster, job, { signal }, cluster.clock);
  const commands = commandsFor(job.invocation, outcome.leftovers);
  return { ...outcome, message: renderFailure(outcome, { title: job.title, ...commands }) };
}

test("a refusal's own command goes through, and deletes nothing that its text did not name", async () => {
  await check(blueprints, ["--volumes keep", "--volumes delete", "--external"], async (blueprint, followed) => {
    const { ways, json } = await refusalOf(blueprint.target, clusterOf(blueprint));
    const inJson = json.match(/k8s-teardown delete [^"]*/g) ?? [];
    assert.deepEqual(new Set(inJson), new Set(ways.map(({ command }) => command)));
    let lostBefore = 0;
    for (const { text, full, command } of ways) {
      const cluster = clusterOf(blueprint);
      const { result, message, losses, kept } = await run(command, cluster);
      assert.equal(result, "done", `${text}\n${message}`);
      assertNamed(cluster.goneAt.keys(), text);
      for (const [kind, name] of [...cluster.goneAt.keys()].map((id) => id.split(" ")))
        assert.match(full, new RegExp(`- Deletes .*\\b${kind} [^;]*${name}\\b`));
      for (const { handle } of losses.disks)
        assert.match(full, new RegExp(`^To go on and destroy data[^]*Destroys .*${handle}`));
      for (const { handle } of kept) if (handle) assert.match(full, new RegExp(`Leaves billing: .*${handle}`));
      const managed = blueprint.widgets.flatMap(({ mark }, index) =>
        mark === "managed" ? `Widget shop/w${index}` : [],
      );
      for (const id of managed) if (cluster.goneAt.has(id)) assert.match(full, new RegExp(`Managed by .*${id}`));
      assert.ok(losses.disks.length >= lostBefore, "the way that loses least comes first");
      lostBefore = losses.disks.length;
      followed.push(command);
    }
  });
});

/** A guard's delete of that target, under this line of a shell. The answer is its error message, if it fails. */
async function pulumi(t: TestContext, line: string, target: string, cluster: Generated) {
  const words = wordsOf(line);
  const at = words.indexOf("pulumi");
  const env = Object.fromEntries(words.slice(0, at).map((word) => word.split(/=(.*)/, 2)));
  const [operation, overrides] = [
    operationOf({ args: words.slice(at + 1), joined: false }, env),
    overridesFor("g", env),
  ];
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
    t.mock.restoreAll();
    t.mock.method(SYSTEM_CLOCK, "now", () => cluster.clock.now());
    t.mock.method(SYSTEM_CLOCK, "sleep", (ms, signal) => cluster.clock.sleep(ms, signal));
    return runTeardown(cluster, call as never, { state: guard.outputs, target: job.target, title: job.title }).then(
      () => undefined,
      ({ message }) => message,
    );
  };
  return { preview, destroy };
}

const isWhole = ({ kind, whole }) => kind === "destroy" && whole;

test("so does a command that Pulumi or the preview of a destroy prints, and SKIP is never the only way on", async (t) => {
  const lines = fc.constantFrom("pulumi destroy --yes", "preview", "pulumi up", "pulumi destroy --exclude-protected");
  const sorts = ["VOLUMES=keep", "VOLUMES=delete", "EXTERNAL=", "DESTROY=g pulumi up", "SKIP=g", "To lift"];
  await check(fc.tuple(blueprints, lines), sorts, async ([{ target, ...blueprint }, given], followed) => {
    // A whole cluster is drained only in a whole destroy.
    const line = given === "preview" || target.includes("--whole-cluster") ? "pulumi destroy --yes" : given;
    const first = await pulumi(t, line, target, clusterOf(blueprint));
    const message = (await (given === "preview" ? first.preview() : first.destroy())) ?? "";
    const offers = offersIn(message);
    assert.equal(offers.flatMap(({ commands }) => commands).length, message.match(/ pulumi /g)?.length ?? 0, message);
    let lostBefore = 0;
    for (const { text, commands } of offers) {
      followed.push(text + commands[0]);
      if (commands[0].includes("SKIP=")) {
        assert.match(message, /^To lose nothing, [^]*SKIP=/m);
        assert.match(text, /- Leaves /);
        continue;
      }
      const cluster = clusterOf(blueprint);
      assert.equal(await (await pulumi(t, commands[0], target, cluster)).destroy(), undefined, message);
      assertNamed(cluster.goneAt.keys(), text);
      const lost = disksGone(cluster).length;
      assert.equal(/destroys? data/.test(text), lost > 0, text);
      assert.ok(lost >= lostBefore, `the way that loses least comes first:\n${message}`);
      lostBefore = lost;
    }
  });
});

test("after an unfinished run, the commands that resume, skip the hooks or release a finalizer go through", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "printed-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const hook = jobManifest({ name: "wipe", namespace: "shop", annotations: { "helm.sh/hook": "pre-delete" } });
  const file = join(folder, "shop.json");
  writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items: [namespace("shop"), hook] }));

  const troubles = fc.constantFrom("interrupted", "failed hook", "silent operator");
  const sorts = ["To resume", "--leftover", "--hooks skip", "--release-finalizer"];
  await check(fc.tuple(blueprints, troubles, fc.nat(3)), sorts, async ([blueprint, trouble, writes], followed) => {
    const target = trouble === "failed hook" ? `-f ${file} --hooks run` : blueprint.target;
    const { ways } = await refusalOf(target, clusterOf(blueprint));
    const command = `${ways.at(-1)?.command ?? `k8s-teardown delete ${target}`} --timeout 90s`;
    const failedRun = async () => {
      const [cluster, stop] = [clusterOf(blueprint), new AbortController()];
      const mend = () => {
        cluster.operatorsWork = true;
        ending = "Complete";
      };
      let ending = "Failed";
      cluster.operatorsWork = trouble !== "silent operator";
      cluster.intercept = (request) => {
        if (trouble === "interrupted" && cluster.writes.length > writes) stop.abort();
        const status = { conditions: [{ type: ending, status: "True" }] };
        if (request === `apply ${idOf(hook)}`) cluster.clock.after(1, () => cluster.patch(hook, { status }));
      };
      return { cluster, mend, ...(await run(command, cluster, stop.signal)) };
    };
    const { result, message } = await failedRun();
    if (result === "done" || result === "refused") return;
    for (const { text, commands } of offersIn(message).filter(({ commands }) => /^k8s/.test(commands[0]))) {
      const { cluster, mend } = await failedRun();
      if (text.startsWith("To resume")) mend();
      else assert.match(message.slice(0, message.indexOf(text)), /kubectl.* describe |The next run/, message);
      const before = new Set([...cluster.goneAt.keys(), idOf(hook)]);
      const next = await run(commands[0], cluster);
      assert.equal(next.result, "done", `${message}\n\n${next.message}`);
      assertNamed(
        [...cluster.goneAt.keys()].filter((id) => !before.has(id)),
        message,
      );
      for (const { handle } of next.losses.disks) assert.match(message, new RegExp(`are left[^]*${handle}`));
      followed.push(text + commands[0]);
    }
  });
});

/** Does what kubectl, the garbage collector and the Deployment controller would. */
async function kubectl(commands: string[], cluster: Generated): Promise<string[]> {
  const remove = (id: string) => {
    const { uid } = cluster.get(id).metadata;
    cluster.delete(id);
    for (const child of cluster.objectsPut.map(idOf))
      if (cluster.get(child)?.metadata.ownerReferences?.some((owner) => owner.uid === uid)) remove(child);
  };
  const ids = commands.map((command) => {
    const [verb, address, ...flags] = wordsOf(command.replace(" --context c", "")).slice(1);
    const id = cluster.objectsPut.map(idOf).find((one) => {
      const [kind, name] = one.toLowerCase().split(/ (?:.*\/)?/);
      return new RegExp(`^${kind}(\\..*)?/${name}$`).test(address);
    });
    if (verb === "delete") remove(id);
    else if (verb === "patch") cluster.patch(id, JSON.parse(flags.at(-1).replace("--patch=", "")));
    else if (verb === "scale") {
      cluster.patch(id, { spec: { replicas: 1 } });
      const pod = runningPodOf(cluster.get(id));
      pod.metadata.ownerReferences[0].uid = cluster.get(id).metadata.uid;
      cluster.put(pod);
    } else assert.fail(`the test cannot follow ${command}`);
    return id;
  });
  await cluster.clock.sleep(10_000);
  return ids;
}

test("kubectl advice removes its cause, and deletes nothing that its text did not name", async () => {
  const TARGETS = { "parent that heals": "--api-group acme.io", "volumes deleted first": "--csi-driver disk.io" };
  const sorts = ["scale", 'suspend":true', 'suspend":false', "Retain", "delete kustomization", "delete statefulset"];
  await check(blueprints, sorts, async (generated, followed) => {
    for (const obstacle of OBSTACLES) {
      const blueprint = { ...generated, obstacle };
      const messageIn = async (cluster: Generated) => {
        const target = `${TARGETS[obstacle] ?? "namespace/shop"} --dependents delete --volumes delete`;
        if (obstacle !== "claims deleted in use") return (await refusalOf(target, cluster)).message;
        const stepsOf = ({ advice }) => nextSteps(advice, { rerun: () => undefined });
        return renderExplanation(await explain(cluster.reader, {}), stepsOf, "");
      };
      const offersFor = async (cluster: Generated) =>
        offersIn(await messageIn(cluster)).filter(({ commands }) => /^kubectl (?!logs|describe)/.test(commands[0]));
      for (const { text, commands } of await offersFor(clusterOf(blueprint))) {
        const cluster = clusterOf(blueprint);
        const named = await kubectl(commands, cluster);
        assertNamed(
          [...cluster.goneAt.keys()].filter((id) => !named.includes(id)),
          text,
        );
        assert.equal(/- Destroys/.test(text), disksGone(cluster).length > 0, text);
        const heading = (words: string) => words.split("\n")[0].replace(/^ *(Fix: )?/, "");
        const again = (await offersFor(cluster)).map((offer) => heading(offer.text));
        assert.ok(!again.includes(heading(text)), `the cause is still there after:\n${text}${commands.join("\n")}`);
        followed.push(...commands);
      }
    }
  });
});
