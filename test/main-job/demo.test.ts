import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { checkout } from "../rig";

test("the demo empties the ledger, and prints no warning", async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", "test/rig/demo.ts"], {
    cwd: checkout,
  });
  assert.match(stdout, /outside the cluster\s[^=]*\bdisk\b[^]*after a destroy.*\s+\(empty\)/);
  assert.doesNotMatch(stdout, /warning|Kept/);
});
