// A draining guard deletes nothing unless it has read its stack's state, so each drain here shows that the export ran.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { useRig } from "../rig";
import { balancersIn, standInProject } from "../support/stand-in-cluster";
import { assertGone, fails, standing, succeeds } from "./declared";
import { drainingGuard, driverInUse, guardsOnly, program } from "./guard-support";
import { assertSays } from "./preview-support";

const rig = useRig();

/**
 * The real CLI, whose first run meets a checkpoint that is half written. To try a slow backend too, set EXPORT_SECONDS
 * for this file to how long the second run should take.
 */
const TORN_ONCE = `#!/bin/sh
[ -e first-try ] && sleep ${Number(process.env.EXPORT_SECONDS ?? 0)} && exec bin/iac "$@"
state=../backend/.pulumi/stacks/test/dev.json
mv $state whole.json && head -c 100 whole.json > $state
bin/iac "$@" 2> first-try
code=$?
mv whole.json $state
exit $code`;

describe("a guard reads its own stack's state", { concurrency: 2 }, () => {
  test("[main] with the program outside the project, and the CLI, the backend and the project at relative paths", async () => {
    const { driver } = await driverInUse(rig, "relative");
    const project = await guardsOnly(rig, drainingGuard("disks", "relative"));
    const source = path.join(project.dir, "../src");
    fs.mkdirSync(path.join(source, "deep"), { recursive: true });
    for (const name of ["index.js", "package.json", "node_modules"])
      fs.renameSync(path.join(project.dir, name), path.join(source, "deep", name));
    fs.appendFileSync(path.join(project.dir, "Pulumi.yaml"), "main: ../src/deep/\n");
    await succeeds(project.shell('cd .. && mkdir bin && ln -s "$(command -v pulumi)" bin/pulumi'));
    const env = { PULUMI_BACKEND_URL: "file://../backend" };

    await succeeds(project.shell("cd .. && bin/pulumi -C project up --yes --skip-preview", env));
    // The oldest CLI reads no flag from the environment.
    const inProject =
      process.env.RIG_PULUMI === "3.125" ? "bin/pulumi -C project" : "PULUMI_OPTION_CWD=project bin/pulumi";
    await succeeds(project.shell(`cd .. && ${inProject} destroy --yes --skip-preview`, env));
    assert.deepEqual(driver.entries(), []);
  });

  test("in an inline Automation API program that has no folder of its own", async () => {
    const { driver } = await driverInUse(rig, "inline");
    const project = await guardsOnly(
      rig,
      `const program = async () => { ${drainingGuard("disks", "inline")} };
      pulumi.automation.LocalWorkspace.createStack({ stackName: "nightly", projectName: "inline", program })
        .then(async (stack) => { await stack.up(); await stack.destroy(); })
        .catch((error) => { console.error(error.message); process.exit(1); });`,
    );
    fs.rmSync(path.join(project.dir, "Pulumi.yaml"));
    await succeeds(project.shell(`TMPDIR="$PWD/.." '${process.execPath}' index.js`));
    assert.deepEqual(driver.entries(), []);
  });

  test("and deletes nothing if that is older than the options which --run-program brings", async () => {
    const { driver, users } = await driverInUse(rig, "stale");
    const project = await rig.project({ program: program(drainingGuard("disks", "stale")), kubernetesProvider: false });
    await project.up();
    const untouched = await standing(rig, users);

    const output = await fails(project.destroy(["--run-program"], { PULUMI_SKIP_CHECKPOINTS: "true" }));
    assertSays(output, /Unset PULUMI_SKIP_CHECKPOINTS/, /suspended while the stack's state cannot be read/);
    await untouched();
    await succeeds(project.destroy(["--run-program"]));
    assert.deepEqual(driver.entries(), []);
  });
});

// This drains the whole cluster, so it comes last.
test("[main] a ClusterGuard tries a failed export again, and drains under a CLI of another name only if told to", async () => {
  const service = await (await balancersIn(rig))();
  const body = 'new teardown.ClusterGuard("g", { cluster: cloud("main", at.main), volumes: "keep" });';
  const project = await standInProject(rig, { main: rig }, body);
  await project.up();
  // A guard runs the executable of the CLI above it. Only if none is called pulumi does it look on the PATH.
  await succeeds(project.shell('mkdir bin && ln -s "$(command -v pulumi)" bin/iac'));
  const destroy = "bin/iac destroy --yes --skip-preview";
  const untouched = await standing(rig, [service]);
  assert.match(await fails(project.shell(destroy)), /If this is a whole destroy, set K8S_TEARDOWN_DESTROY to g/);
  await untouched();

  fs.writeFileSync(path.join(project.dir, "bin/pulumi"), TORN_ONCE, { mode: 0o755 });
  await succeeds(project.shell(`PATH="$PWD/bin:$PATH" K8S_TEARDOWN_DESTROY=g ${destroy}`));
  assert.match(fs.readFileSync(path.join(project.dir, "first-try"), "utf8"), /failed to load checkpoint/);
  await assertGone(rig, [service]);
});
