import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { parseCommand } from "../../provider/stack/pulumi-flags";
import { pulumiCli } from "../rig/tools";

const home = fs.mkdtempSync(path.join(os.tmpdir(), "pulumi-help-"));
after(() => fs.rmSync(home, { recursive: true }));

/** These make the CLI list its experimental and debugging flags too. */
const env = { PULUMI_HOME: home, PULUMI_SKIP_UPDATE_CHECK: "1", PULUMI_EXPERIMENTAL: "1", PULUMI_DEBUG_COMMANDS: "1" };

/** These print the help or belong to a remote deployment, so the CLI runs no provider on this machine. */
const RUNS_NOTHING = /^(help|remote(-.*)?)$/;

for (const version of ["3.125", "3.277"]) {
  for (const subcommand of ["up", "destroy"]) {
    test(`every flag in the help of pulumi ${subcommand} ${version} is read as the CLI reads it`, async () => {
      const { stdout } = await promisify(execFile)(await pulumiCli(version), [subcommand, "--help"], { env });
      const flags = [...stdout.slice(stdout.indexOf("Flags:")).matchAll(/^ {2}(?:-(\w),| {3}) --([\w-]+)( \S+)?/gm)];
      assert.ok(flags.length > 25, stdout);
      for (const [, short, name, type] of flags.filter(([, , name]) => !RUNS_NOTHING.test(name))) {
        const value = type === undefined || type.includes("[=") ? undefined : "value";
        for (const spelling of [`--${name}`, ...(short ? [`-${short}`] : [])]) {
          const parsed = parseCommand([subcommand, spelling, ...(value ? [value] : [])], false);
          const read = parsed.flags.map((flag) => [flag.name, flag.value]);
          assert.deepEqual([parsed.complete, read], [true, [[name, value]]], spelling);
        }
      }
    });
  }
}
