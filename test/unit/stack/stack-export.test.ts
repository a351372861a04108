import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import { readExport } from "../../../provider/stack/read-export";
import { Stack } from "../../../provider/stack/stack";
import { exportStack } from "../../../provider/stack/stack-export";
import { exportOf, resource } from "../../support/stacks";

const bucket = resource("aws:s3/bucket:Bucket", "logs");
const { signal } = new AbortController();

/** A stand-in for the CLI. It counts its runs in the file `runs` of its folder. */
function pulumiThat(t, script) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "export-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const executable = path.join(folder, "pulumi");
  fs.writeFileSync(executable, `#!/bin/sh\necho >> runs\n${script}`, { mode: 0o755 });
  return { executable, folder, env: process.env, runs: () => fs.readFileSync(path.join(folder, "runs")).length };
}

test("an export is tried three times, and its last error is passed on", async (t) => {
  const failure = "echo 'error: failed to load checkpoint: EOF' >&2; exit 1";
  const lucky = pulumiThat(t, `[ $(wc -l < runs) -ge 3 ] || { ${failure}; }; echo '${exportOf([bucket])}'`);
  const broken = pulumiThat(t, failure);
  const [stack] = await Promise.all([
    exportStack(lucky, "dev", { signal }),
    assert.rejects(exportStack(broken, "dev", { signal }), { message: "failed to load checkpoint: EOF" }),
  ]);
  assert.deepEqual([stack.resources.length, broken.runs()], [1, 3]);
});

test("an export that is slow or cannot start says so", async (t) => {
  const slow = pulumiThat(t, "exec sleep 600");
  await assert.rejects(exportStack(slow, "dev", { signal, timeoutSeconds: 0.1 }), /did not finish in 0.1 seconds/);
  const { mock } = t.mock.method(AbortSignal, "timeout", () => AbortSignal.abort());
  await assert.rejects(exportStack(slow, "dev", { signal }), /did not finish in 300 seconds/);
  assert.deepEqual(mock.calls[0].arguments, [300_000]);
  mock.restore();
  const absent = { ...slow, executable: "no-such-pulumi" };
  await assert.rejects(exportStack(absent, "dev", { signal }), /no-such-pulumi is not on the PATH/);
});

test("a backend's own state file is read, and other JSON with a version is not taken for an empty stack", () => {
  const stored = (latest) => JSON.stringify({ version: 3, checkpoint: { stack: "organization/shop/dev", latest } });
  assert.equal(Stack.parse(stored({ resources: [bucket] })).resources[0].urn, bucket.urn);
  assert.deepEqual(Stack.parse(stored(undefined)).resources, []);
  for (const other of [{ version: 4, resources: [{ type: "aws_s3_bucket" }] }, { version: 3, checkpoint: {} }, null])
    assert.throws(() => Stack.parse(JSON.stringify(other)), /not the output of `pulumi stack export`/);
});

test("a state that never ends or is nested too deeply is refused, with its limit", async () => {
  await assert.rejects(readExport(fs.createReadStream("/dev/zero", { highWaterMark: 2 ** 20 })), /limit of 256 MiB/);
  const deep = exportOf([{ ...bucket, outputs: { a: "DEEP" } }]).replace('"DEEP"', "[".repeat(1e5) + "]".repeat(1e5));
  assert.throws(() => Stack.parse(deep), /nested more than 1000 levels/);
  await assert.rejects(readExport(Readable.from([Buffer.from(deep)])), /nested more than 1000 levels/);
});

test("a state reads the same however it is indented or cut, and the bodies of built-in objects are not kept", async () => {
  const awkward = { text: 'a "}]\\', list: [{ é: "\\" }, "{["] };
  const outputs = { metadata: { uid: "u", managedFields: [awkward] }, spec: awkward };
  const resources = [
    { ...bucket, inputs: awkward, outputs },
    resource("kubernetes:cluster.x-k8s.io/v1beta1:Cluster", "edge", { outputs }),
    resource("kubernetes:apps/v1:Deployment", "shop/web", { inputs: awkward, outputs }),
  ];
  const whole = Stack.parse(exportOf(resources));
  for (const indentation of [0, 4]) {
    const bytes = Buffer.from(JSON.stringify(JSON.parse(exportOf(resources)), undefined, indentation));
    const read = Stack.parse(await readExport(Readable.from(Array.from(bytes, (byte) => Buffer.of(byte)))));
    assert.deepEqual(read.resources.slice(0, 2), whole.resources.slice(0, 2));
    assert.deepEqual([read.resources[2].inputs, read.resources[2].outputs], [{}, { metadata: { uid: "u" } }]);
  }
});

test("an export that PowerShell has written as UTF-16 is read", async () => {
  const text = await readExport(Readable.from([Buffer.from(`\uFEFF${exportOf([bucket])}`, "utf16le")]));
  assert.equal(Stack.parse(text).resources.length, 1);
});
