import assert from "node:assert/strict";
import { test } from "node:test";
import { guardAdvice } from "../../../provider/cli/guard-line";
import { displayable } from "../../../provider/host/engine-log";
import { fitted, wrapped } from "../../../provider/report/layout";
import { shellCommand } from "../../../provider/report/shell";
import { NAMES, wayParagraphs } from "../../../provider/report/ways-on";

test("a wrapped line hangs under its text, and no word is cut", () => {
  assert.deepEqual(wrapped("   └─ one two three", 13), ["   └─ one two", "      three"]);
  assert.deepEqual(wrapped("  a-very-long-name b", 8), ["  a-very-long-name", "    b"]);
});

const deleted = Array.from({ length: 60 }, (_, n) => ({ group: "acme.io", kind: `Kind${n}`, name: `object-${n}` }));
const way = { deleted, disks: [], balancers: [], kept: [], remedy: {} };
const flags = Array.from({ length: 40 }, (_, n) => `--external=group${n}.example.com=keep`);
const COMMANDS = [
  shellCommand(["k8s-teardown", "delete", ...flags]),
  shellCommand(["kubectl", "delete", ...flags]),
  shellCommand(["pulumi", "destroy", ...flags], { K8S_TEARDOWN_ONLY: "a guard" }),
  shellCommand(["pulumi", "destroy", ...flags], { K8S_TEARDOWN_ONLY: "a guard" }, "win32"),
];

for (const [place, width, shown] of [
  ["a narrow terminal", 80, (text) => fitted(text, 80)],
  ["a log", 200, fitted],
  ["Pulumi's output", 200, displayable],
] as const) {
  test(`in ${place}, only a command is wider than ${width} columns, and no word is lost`, () => {
    for (const command of COMMANDS) {
      const paragraph = wayParagraphs([way], () => command, NAMES.all)[0].join("\n");
      const text = `${paragraph}\nIf the cluster is to stay, run: ${command}`;
      const lines = shown(text).split("\n");
      assert.deepEqual(
        lines.filter((line) => line.length > width),
        [`  ${command}`, `  ${command}`],
      );
      assert.deepEqual(lines.join(" ").split(/ +/), text.split(/\s+/));
    }
  });
}

test("the code that declares a guard stays on one line", () => {
  for (const runtime of ["nodejs", "python", "go", "dotnet", "java"]) {
    const { code, lines } = guardAdvice({ routes: [] } as never, runtime);
    assert.ok(fitted(lines.join("\n"), 30).includes(code), runtime);
  }
});

test("in a log, a line breaks between clauses, so that a search for a name finds it whole", () => {
  const text = fitted(wayParagraphs([way], () => "", NAMES.all)[0].join("\n"));
  for (const { kind, name } of deleted) assert.ok(text.includes(`${kind} ${name}`), name);
});
