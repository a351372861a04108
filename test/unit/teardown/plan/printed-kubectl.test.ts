// Follows the kubectl commands that a refusal, `why` and the block on creation print.
import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { runWhy } from "../../../../provider/cli/why";
import { KUBECTL_VERBS } from "../../../../provider/contract/kubectl";
import { noticeText } from "../../../../provider/report/advice";
import { renderUndo } from "../../../../provider/report/outcome";
import { ClusterError } from "../../../../provider/cluster/index";
import { blockWarnings } from "../../../../provider/teardown/index";
import { blueprints, clusterOf, OBSTACLES, WHOLE, type Generated } from "../../../support/generated-clusters";
import { BINDING, BLOCK, withAdmission } from "../../../support/memory-admission";
import { kubectl } from "../../../support/memory-kubectl";
import { Machine } from "../../../support/memory-machine";
import { assertNamed, check, disksGone, jobOf, offersIn, refusalOf, run } from "../../../support/printed-commands";

/** The obstacles with no target here are put to `why`. */
const TARGETS: Partial<Record<(typeof OBSTACLES)[number], string>> = {
  "stopped operator": "namespace/shop",
  "parent that heals": "--api-group acme.io",
  "suspended parent": "namespace/shop",
  "parents of another cluster": "namespace/shop",
  "volumes deleted first": "--csi-driver disk.io",
  "crashing operator": "namespace/shop",
  "lost account": "namespace/shop",
  "lost converter": "--api-group acme.io",
  "lost API": "namespace/shop",
  "deletion protection": "namespace/shop",
};

async function offersFor(machine: Machine, obstacle: string, cluster: Generated) {
  machine.reaches(cluster);
  const target = TARGETS[obstacle];
  if (target) return offersIn((await refusalOf(`${target} --dependents delete --volumes delete`, cluster)).message);
  const job = await jobOf("k8s-teardown why --older-than 0s", cluster);
  return offersIn((await machine.outputOf(() => runWhy(job, cluster.reader))).output);
}

test("kubectl advice removes its cause, and deletes nothing that its text did not name", async (t) => {
  const machine = new Machine(t);
  const forms = [
    'suspend":true',
    'suspend":false',
    "Retain",
    "conversion",
    "create namespace",
    "create serviceaccount",
    "--release-finalizer",
  ];
  const deleted = ["kustomization", "statefulset", "volumesnapshotcontent", "apiservice"].map((one) => `delete ${one}`);
  const sorts = [...KUBECTL_VERBS.map((verb) => `kubectl ${verb} `), ...forms, ...deleted];
  const obstacles = fc.shuffledSubarray([...OBSTACLES], { minLength: 5, maxLength: 5 });
  await check(fc.tuple(blueprints, obstacles), sorts, async ([generated, some], followed) => {
    for (const obstacle of some) {
      const blueprint = { ...generated, obstacle };
      for (const { text, commands } of await offersFor(machine, obstacle, clusterOf(blueprint))) {
        const cluster = clusterOf(blueprint);
        followed.push(...commands);
        if (commands[0].startsWith("k8s-teardown")) {
          assert.equal((await run(commands[0], cluster)).result, "done", text + commands[0]);
          continue;
        }
        const named = commands.flatMap((command) => kubectl(command, cluster));
        if (/^kubectl (describe|logs) /.test(commands[0])) continue;
        await cluster.clock.sleep(10_000);
        const gone = [...cluster.goneAt.keys()];
        assertNamed(
          gone.filter((id) => !named.includes(id)),
          text,
        );
        const isDataLost = disksGone(cluster).length > 0 || gone.some((id) => id.startsWith("VolumeSnapshotContent"));
        assert.equal(/- Destroys|That destroys/.test(text), isDataLost, text);
        const again = (await offersFor(machine, obstacle, cluster)).flatMap((offer) => offer.commands);
        assert.ok(!again.includes(commands[0]), `the cause is still there after:\n${text}${commands.join("\n")}`);
      }
    }
  });
});

test("each command that lifts the block on creation does so, and deletes nothing else", async () => {
  const flags = ["--context", "c"];
  const drain = `k8s-teardown delete ${WHOLE} --dependents delete --volumes delete --external delete --keep-markers ignore --timeout 90s`;
  const places = {
    warning: async (cluster: Generated) => noticeText((await blockWarnings(cluster.reader))[0], flags),
    denial: async (cluster: Generated) => cluster.get(BLOCK).spec.validations[0].message,
    failure: async (_: Generated, { undo }) => renderUndo(undo, { kubectlFlags: flags }),
  };
  const values = fc.tuple(blueprints, fc.constantFrom(...Object.entries(places)));
  await check(values, Object.keys(places), async ([blueprint, [place, messageOf]], followed) => {
    const cluster = withAdmission(clusterOf(blueprint)) as Generated;
    const admit = cluster.intercept;
    cluster.intercept = (request) => {
      if (place === "failure" && request.startsWith("delete ")) throw new ClusterError("forbidden", "no right");
      return admit(request);
    };
    const outcome = await run(drain, cluster);
    if (place === "failure" && outcome.result === "done") return;
    const [{ commands }, ...others] = offersIn(await messageOf(cluster, outcome));
    assert.deepEqual(others, []);
    // Whoever reads a denial has just sent a request to that cluster.
    if (place !== "denial") assert.match(commands[0], /^kubectl --context c /);
    const before = new Set(cluster.goneAt.keys());
    cluster.objectsPut.push(cluster.get(BLOCK), cluster.get(BINDING));
    for (const command of commands) kubectl(command, cluster);
    assert.deepEqual(new Set(cluster.goneAt.keys()), new Set([...before, BLOCK, BINDING]));
    assert.deepEqual(await blockWarnings(cluster.reader), []);
    followed.push(place);
  });
});
