import { loadAll } from "js-yaml";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { parseArguments } from "../../../provider/cli/arguments";
import { overrideProblems, PREFIX } from "../../../provider/policy/overrides";
import { checkout } from "../../rig/tools";
import { blocks, pages, proseOf, read } from "./markdown";

const blocksIn = (wanted) => blocks.filter(({ language }) => language === wanted);
const shellLines = blocksIn("sh").flatMap(({ code }) => code.replaceAll("\\\n", "").split("\n"));

/** The words of a line's first command, with their quotes removed. */
function wordsOf(line: string): string[] {
  const words = line.replace(/ [#|>&].*/, "").match(/(?:[^\s'"]|'[^']*'|"[^"]*")+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
}

function eachOf<T>(items: T[], check: (item: T) => unknown): void {
  assert.ok(items.length > 0, "there is nothing to check");
  const failures = items.flatMap((item) => {
    try {
      check(item);
      return [];
    } catch (error) {
      return [`${JSON.stringify(item).slice(0, 160)}: ${error.message}`];
    }
  });
  assert.deepEqual(failures, []);
}

test("every block is in a language that is checked, or is output or a diagram", () => {
  eachOf(blocks, ({ language }) => assert.match(language, /^(ts|python|sh|yaml|json|text|mermaid)$/));
});

test("shell, YAML and JSON blocks parse", () => {
  eachOf(blocksIn("sh"), ({ code }) => execFileSync("sh", ["-n"], { input: code, stdio: "pipe" }));
  for (const { code, page } of blocksIn("yaml")) loadAll(code, null, { filename: page });
  for (const { code } of blocksIn("json")) JSON.parse(code);
});

test("the command accepts every use of it that the docs show", () => {
  const uses = shellLines.flatMap(
    (line) => /(?:^|npx |\| )(?:k8s-teardown|kubectl teardown) (.*)/.exec(line)?.[1] ?? [],
  );
  eachOf(uses, (args) => parseArguments(wordsOf(args), ["k8s-teardown"]));
});

test("the overrides that the docs show are valid", () => {
  eachOf(
    shellLines.filter((line) => line.includes(PREFIX)),
    (line) => {
      const assignments = wordsOf(line).filter((word) => word.startsWith(PREFIX));
      assert.deepEqual(overrideProblems(Object.fromEntries(assignments.map((word) => word.split(/=(.*)/)))), []);
    },
  );
});

test("the npm scripts that the docs name exist", () => {
  const { scripts } = JSON.parse(read("package.json"));
  const named = pages.flatMap((page) => read(page).match(/(?<=npm run )[\w:-]+/g) ?? []);
  eachOf(named, (script) => assert.ok(script in scripts));
});

test("every link within the repository leads to a file, and to a heading in it", () => {
  const links = pages.flatMap((page) =>
    Array.from(proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g), ([, target]) => ({ page, target })),
  );
  eachOf(links, ({ page, target }) => {
    const [relative, anchor] = target.split("#");
    const file = relative ? path.join(path.dirname(page), relative) : page;
    assert.ok(fs.existsSync(path.join(checkout, file)), "no such file");
    if (anchor === undefined) return;
    const headings = proseOf(file).match(/(?<=^#+ ).*/gm) ?? [];
    const anchors = headings.map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
    assert.ok(anchors.includes(anchor), "no such heading");
  });
});

test("the README leads to every page of the manual", () => {
  eachOf(
    pages.filter((page) => page.startsWith("docs/")),
    (page) => assert.ok(read("README.md").includes(`(${page})`)),
  );
});
