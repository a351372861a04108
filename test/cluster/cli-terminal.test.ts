import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { until, useRig } from "../rig";
import { commandLine, printedCommand } from "./command-line";
import { assertAlive, assertGone } from "./engine";

const rig = useRig({ node: false });
const { shell, cli, terminal, held } = commandLine(rig);

describe("the command's progress and question", { concurrency: true }, () => {
  test("in a pipe, progress is plain lines on change, and Ctrl-C prints a command that resumes", async () => {
    const { object, bystander, release } = await held("piped");
    const proxy = await rig.proxy();
    const run = cli(`delete cm held -n piped --yes --kubeconfig ${proxy.kubeconfigPath}`);
    await run.waitFor(/waiting for ConfigMap piped\/held/);
    // An unchanged state prints nothing, however often it is read.
    const seen = proxy.requests.length;
    await until(() => proxy.requests.length >= seen + 6);
    run.kill("SIGINT");
    const { code, stdout, stderr } = await run;
    assert.equal(code, 1);
    const states = stderr.match(/waiting for .*(?= \(\d+\/\d+ gone)/g);
    assert.deepEqual(states, [...new Set(states)]);
    assert.doesNotMatch(stdout + stderr, /(?!\n)\p{Cc}/u);
    assert.match(stdout, /^Stopped tearing down ConfigMap piped\/held/);

    const resumed = shell(printedCommand(stdout, /--yes$/).replace(/ --release-finalizer \S+/, ""));
    await resumed.waitFor(/waiting for/);
    await release();
    assert.equal((await resumed).code, 0);
    await assertGone(rig, object);
    await assertAlive(rig, bystander);
  });

  test("on a terminal, only yes deletes, and a live bar shows what it waits for", async () => {
    const { object, release } = await held("asked");
    const line = "k8s-teardown delete cm held -n asked";
    for (const keys of ["\n", "yes please\n", "\x04", "\x03"]) {
      const declined = terminal(line);
      await declined.waitFor(/Plan for ConfigMap asked\/held[^]*y\/N/);
      declined.type(keys);
      const { code, output } = await declined;
      assert.equal(code, 1, output);
      assert.match(output, /Nothing was deleted/);
    }
    assert.equal((await rig.api.get(object)).metadata.deletionTimestamp, undefined);

    const [coloured, colourless] = [terminal(line), terminal(line, { NO_COLOR: "1" })];
    for (const run of [coloured, colourless]) {
      run.type("y\n");
      await run.waitFor(/░ 0\/1 gone, \w+, waiting for:\s+ConfigMap asked\/held/);
    }
    await release();
    assert.deepEqual([(await coloured).code, (await colourless).code], [0, 0]);
    assert.ok(coloured.output().includes("\x1b[32m") && !colourless.output().includes("\x1b[32m"));
  });

  test("a reader that leaves early does not end the teardown", async () => {
    const { bystander: target } = await held("headless");
    const { stderr } = await shell(
      'exec 3>&2; (k8s-teardown delete cm bystander -n headless -y 2>&1; echo "exit $?" >&3) | true',
    );
    assert.equal(stderr, "exit 0\n");
    await assertGone(rig, target);
  });
});
