// Follows the commands of k8s-teardown that a refusal or an unfinished run prints.
import fc from "fast-check";
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { namespace } from "../../../rig/manifests/basics";
import { job as jobManifest } from "../../../rig/manifests/workloads";
import { blueprints, clusterOf } from "../../../support/generated-clusters";
import { assertNamed, check, offersIn, refusalOf, run } from "../../../support/printed-commands";
import { idOf } from "../../../support/worlds";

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
