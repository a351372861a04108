// The properties beside this file fail on a command that they cannot follow, but only in a message that they meet.
// This reads the source, so that a new sort of command cannot be printed where they do not look.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { checkout } from "../../../rig";

/** For each call that builds a command, the words by which a property shows that it has followed one. */
const FORMS: Record<string, string[]> = {
  "cli/rerun.ts": ["To resume"],
  "policy/rerun.ts": [
    ...["VOLUMES=keep", "DESTROY=g pulumi up", "SKIP=g", "DELETE_UNREACHABLE=true"],
    // These three calls only pass the others on.
    ...["VOLUMES=delete", "VOLUMES=delete", "VOLUMES=delete"],
  ],
  "policy/stack-commands.ts": ["To lift"],
  "report/advice.ts": ["kubectl ${verb} ", "warning"],
  "report/harm.ts": ["k8s-teardown plan"],
  "resources/cluster-access.ts": ["KUBECONFIG=PATH"],
  "resources/guards/cluster-delete.ts": ["--stack dev", "--whole-cluster", "--refresh"],
  "stack/updates/update-review.ts": ["To go ahead unchecked"],
};

/** The commands that are spelled out in a message. The first only reads. */
const SPELLED_OUT = ["applyset/owned-namespace.ts", "teardown/execute/block/manifests.ts"];

function matchesByFile(pattern: RegExp): Record<string, number> {
  const folder = join(checkout, "provider");
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
  const counts = files.map((file) => {
    const code = readFileSync(join(folder, file), "utf8").replace(/^\s*(\/\/|\/?\*).*/gm, "");
    return [file, code.match(pattern)?.length];
  });
  return Object.fromEntries(counts.filter(([, count]) => count));
}

test("every place that builds a command has a property that follows it", () => {
  assert.deepEqual(
    matchesByFile(/(?<!function )\b(shellCommand|replayWith|commandWith)\(/g),
    Object.fromEntries(Object.entries(FORMS).map(([file, forms]) => [file, forms.length])),
  );
  const here = join(checkout, "test/unit/teardown/plan");
  const properties = readdirSync(here)
    .filter((file) => file.startsWith("printed-") && file !== "printed-forms.test.ts")
    .map((file) => readFileSync(join(here, file), "utf8"))
    .join();
  for (const form of Object.values(FORMS).flat()) assert.ok(properties.includes(form), `nothing follows ${form}`);
});

test("no other message spells a command out", () => {
  const found = matchesByFile(/(: |["`] {2})(npx|kubectl|k8s-teardown|pulumi|helm) /g);
  assert.deepEqual(Object.keys(found).sort(), SPELLED_OUT);
});
