import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { readManifests } from "../../../provider/manifests/read";
import { object } from "./manifest-support";

const folder = mkdtempSync(join(tmpdir(), "limits-"));
after(() => rmSync(folder, { recursive: true }));
const kubeconfig = join(folder, "config");
writeFileSync(
  kubeconfig,
  `{ current-context: a, contexts: [{ name: a, context: { cluster: a } }],
     clusters: [{ name: a, cluster: { server: "https://127.0.0.1:1" } }] }`,
);

/** Pipes the chunks to the command, which has a small heap and a minute. The refusal comes before any request. */
async function plan(chunks: Iterable<string | Buffer>) {
  const main = join(__dirname, "../../../dist/provider/cli/main.js");
  const args = ["--max-old-space-size=256", main, "plan", "-f", "-", "--kubeconfig", kubeconfig];
  const child = spawn(process.execPath, args, { timeout: 60_000, killSignal: "SIGKILL" });
  pipeline(Readable.from(chunks, { objectMode: false }), child.stdin, () => {});
  const [message, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  assert.equal(code, 2, message);
  return message;
}

test("300 MB on standard input is refused once the limit has been read", async () => {
  let mebibytes = 0;
  function* comments() {
    while (++mebibytes < 300) yield Buffer.alloc(2 ** 20, "# comment\n");
  }
  assert.match(await plan(comments()), /standard input: the manifests pass the limit of 32 MiB/);
  assert.ok(mebibytes < 40, `${mebibytes} MiB were taken`);
});

const many = (write: (n: number) => string) => Array.from({ length: 500_000 }, (_, n) => write(n));
for (const [form, content] of Object.entries({
  documents: () => many((n) => `---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: a${n}\n`).join(""),
  "items of a List": () =>
    `kind: List\nitems:\n${many((n) => `- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a${n}\n`).join("")}`,
  "a JSON array": () => `[${many((n) => `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a${n}"}}`).join()}]`,
})) {
  test(`500,000 objects as ${form} meet the limit, not the end of the heap`, async () => {
    assert.match(await plan([content()]), /limit of 50000 objects/);
  });
}

const dense = (open: string, piece: string, close: string) =>
  `apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: ${open}${piece.repeat(30e6 / piece.length)}${close}`;
for (const [limit, content] of Object.entries({
  "mappings and lists": () => dense("[", "{a: [b]},", "]"),
  "keys and values": () => dense("[", "ab,", "]"),
  "line breaks and escapes": () => dense('"', "\\n", '"'),
})) {
  test(`30 MB of ${limit} meet the limit, not the end of the heap`, async () => {
    assert.match(await plan([content()]), new RegExp(`limit of \\d+ ${limit}`));
  });
}

test("a file that never ends is refused at the limit", () => {
  assert.throws(() => readManifests({ files: "/dev/zero" }), /\/dev\/zero: the manifests pass the limit of 32 MiB/);
});

test("exactly 50,000 objects are read, and what is nested in them does not count", () => {
  const item = (n) => `- ${JSON.stringify({ ...object(`a${n}`), spec: { items: [{}] } })}\n`;
  const yaml = `kind: List\nmetadata: {}\nitems:\n${Array.from({ length: 50_000 }, (_, n) => item(n)).join("")}`;
  assert.equal(readManifests({ yaml }).length, 50_000);
});
