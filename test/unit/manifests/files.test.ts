import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, describe, it } from "node:test";
import { names, object, refuses, spec, text } from "./manifest-support";

const root = mkdtempSync(join(tmpdir(), "manifests [1] "));
after(() => rmSync(root, { recursive: true }));

function folder(files: Record<string, string>): string {
  const cwd = mkdtempSync(join(root, "case"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  return cwd;
}

describe("files", () => {
  const cwd = folder({
    "app/b.YML": text("b"),
    "app/a.yaml": text("a"),
    "app/c.json": JSON.stringify(object("c")),
    "app/notes.txt": "not a manifest",
    "app/old.yaml/d.yaml": text("d"),
    "[e].yaml": text("brackets"),
    "e.yaml": text("e"),
    "broken/f.yaml": text("1"),
    "outer/inner/g.yaml": text("g"),
  });

  it("reads a folder's manifests in order, without its subfolders", () => {
    assert.deepEqual(names({ cwd, files: "app" }), ["a", "b", "c"]);
  });

  it("expands relative and absolute globs", () => {
    assert.deepEqual(names({ cwd, files: "app/**/*.{yaml,json}" }), ["a", "c", "d"]);
    assert.deepEqual(names({ cwd: join(cwd, "app"), files: "../outer/*" }), ["g"]);
    assert.deepEqual(names({ files: join(cwd, "app/*.json") }), ["c"]);
  });

  it("prefers a path that exists to its meaning as a glob", () => {
    assert.deepEqual(names({ cwd, files: "[e].yaml" }), ["brackets"]);
  });

  it("reads a file once, however it is reached", () => {
    symlinkSync(join(cwd, "app/a.yaml"), join(cwd, "link.yaml"));
    assert.deepEqual(names({ cwd, files: ["app/c.json", "./app/", "app/a.*", "link.yaml"] }), ["c", "a", "b"]);
  });

  it("refuses each entry that yields nothing, even beside one that does", () => {
    for (const [entry, message] of [
      ["*.yamll", /^\*.yamll: matches no file/],
      ["gone.yaml", /^gone.yaml: cannot be read: no such file/],
      ["outer", /^outer: this folder holds no/],
      ["https://example.invalid/a.yaml", /^files\[1\]: is a URL/],
      ["", /^files\[1\]: is not a path/],
    ] as const) {
      refuses({ cwd, files: ["app", entry] }, message);
    }
  });

  it("names the file and line of a fault", () => refuses({ cwd, files: "broken" }, /^broken.f.yaml line 4: /));
});

describe("limits", () => {
  it("refuses the first object past 50,000", () => {
    const objects = Array.from({ length: 50_001 }, (_, index) => object(`a${index}`));
    refuses({ objects }, /^objects\[50000\]: .*limit of 50000 objects/);
  });

  it("refuses a huge file without reading it all", () => {
    const cwd = folder({ "huge.yaml": "" });
    truncateSync(join(cwd, "huge.yaml"), 2 ** 33);
    refuses({ cwd, files: "." }, /^huge.yaml: .*limit of 32 MiB/);
  });

  it("refuses aliases that expand past the size limit", () => {
    const level = (n) => `- &a${n + 1} [${Array(9).fill(`*a${n}`)}]`;
    assert.throws(() => spec(`\n- &a0 []\n${Array.from({ length: 30 }, (_, n) => level(n)).join("\n")}`), /32 MiB/);
    assert.throws(() => spec(`[&a ${"x".repeat(2 ** 20)}, ${Array(40).fill("*a")}]`), /32 MiB/);
  });

  it("refuses cycles and endless nesting", () => {
    assert.throws(() => spec("&a [*a]"), /line 5: an alias is inside its own anchor/);
    assert.throws(() => spec("[".repeat(100_000)), /nested more than 100 levels/);
    const cycle = { ...object("a"), spec: {} };
    cycle.spec = cycle;
    refuses({ objects: [cycle] }, /contains itself/);
  });
});
