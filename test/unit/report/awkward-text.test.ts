import fc from "fast-check";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";
import type { Finding } from "../../../provider/contract/events";
import { renderExplanation } from "../../../provider/report/explanation";
import { renderJson } from "../../../provider/report/json";
import { mermaidText, renderMermaid } from "../../../provider/report/mermaid";
import { renderFailure, renderSuccess } from "../../../provider/report/outcome";
import { plain } from "../../../provider/report/plain-text";
import { renderPlan, renderRefusedPlan } from "../../../provider/report/plan";
import { shellCommand } from "../../../provider/report/shell";
import { statusLine } from "../../../provider/report/status";
import { finding, outcome, plan, ref, rerun, step } from "./report-support";

const seed = 20_26;
const awkward = fc.constantFrom(
  ..."'\"`$\\!*?~#&;|<>(){}[]%=,@- \t\r\n\x1b\x07\x7f\x9b\u202e\u2066\u200b\u2028\u2019é日😀",
  "$(echo x)",
  "\x1b[2J",
  "<{%reset%}>",
  "direction LR",
);
const text = fc.string({ unit: fc.oneof(awkward, fc.string({ minLength: 1, maxLength: 1 })), maxLength: 12 });
/** Anything that a terminal or Pulumi would act on, apart from our own line breaks. */
const ACTIVE = /(?!\n)[\p{Cc}\p{Cf}\u2028\u2029]|<\{%/u;

describe("commands to copy", () => {
  const roundTrip = (shell, words) => {
    const command = shellCommand(["printf", "%s\\0", ...words], {}, "linux");
    assert.doesNotMatch(command, /[\p{Cc}\p{Cf}]/u);
    assert.deepEqual(execFileSync(shell, ["-c", command], { encoding: "utf8" }).split("\0").slice(0, -1), words);
  };

  test("sh reads back every argument", () => {
    const word = text.filter((each) => !each.endsWith("\n"));
    fc.assert(
      fc.property(fc.array(word, { minLength: 10, maxLength: 20 }), (words) => roundTrip("sh", words)),
      { seed, numRuns: 60 },
    );
  });

  test("bash reads back final newlines too", () => roundTrip("bash", ["a\n", "\n\n", "'\x1b\n", "-a\nb"]));

  test("a variable reaches the command unchanged", () => {
    const command = shellCommand(["printenv", "ONLY"], { ONLY: "~/it's $HOME" }, "linux");
    assert.equal(execFileSync("sh", ["-c", command], { encoding: "utf8" }), "~/it's $HOME\n");
  });

  test("ordinary words get no quotes", () => {
    const argv = ["kubectl", "-n", "shop", "scale", "deploy/web", "--replicas=1"];
    assert.equal(shellCommand(argv, {}, "linux"), argv.join(" "));
    assert.equal(shellCommand(argv, {}, "win32"), argv.join(" "));
  });

  test("PowerShell gets its own quotes, and keeps no variable afterwards", () => {
    assert.equal(
      shellCommand(["pulumi", "a,b", "it's \u2019", "@x", "$y\x1b"], { ONLY: "ebs" }, "win32"),
      "try { $env:ONLY='ebs'; pulumi 'a,b' 'it''s \u2019\u2019' '@x' \"$([char]36)y$([char]27)\" } finally { $env:ONLY=$null }",
    );
  });
});

describe("text from the cluster", () => {
  test("escapes are spelled out, and ordinary text in any script is left alone", () => {
    assert.equal(plain("a\x1b[2J\r\nb\u202e"), "a\\u{1b}[2J b\\u{202e}");
    assert.equal(plain("größe 日本 😀"), "größe 日本 😀");
  });

  test("no report lets it act on a terminal or add a line", () => {
    const reports = (value) => {
      const object = ref(`K${value}`, value, value);
      const found = finding({
        chain: [{ subject: object, others: 1, text: value }],
        objects: [object, object],
        cause: value,
        notes: [value],
        advice: [{ text: `Do ${value}`, kubectl: ["get", value] }],
      });
      const kept = [{ object, reason: value, abandoned: false }];
      const planned = plan({
        stages: [[step(object, { reason: value, cascade: [object] })]],
        edges: [{ before: [object], after: [object], evidence: value, certainty: "guess" }],
        disks: [{ object, handle: value, claim: object }],
        kept,
        refusals: [found],
      });
      const managed = [{ object, manager: value }];
      const way = { ...planned, remedy: {}, deleted: [object], managed, outside: [{ object, id: value }] };
      const asked: Finding = { ...found, decision: { policy: "external", key: value, id: value, choices: ["keep"] } };
      return [
        renderFailure(outcome({ findings: [found] }), { title: value, rerun }),
        renderSuccess(outcome({ gone: [object], kept })),
        renderPlan(planned, value),
        renderPlan(planned, value, { server: value, verbose: true }),
        renderRefusedPlan({ ...planned, ways: [way], refusals: [found, asked] }, value, { rerun }, { server: value }),
        renderMermaid(planned),
        renderExplanation({ findings: [found], healthy: [object], absent: [object], warnings: [] }, () => [], value),
        statusLine({
          type: "progress",
          gone: 0,
          total: 1,
          seconds: 1,
          waiting: [{ example: object, count: 1, reason: value }],
        }),
      ].join("\n");
    };
    const lines = reports("x").split("\n").length;
    fc.assert(
      fc.property(text, (value) => {
        assert.doesNotMatch(reports(value), ACTIVE);
        assert.equal(reports(value).split("\n").length, lines);
      }),
      { seed },
    );
  });

  test("JSON carries it unchanged, with nothing for a terminal to act on", () => {
    fc.assert(
      fc.property(text, (value) => {
        const json = renderJson("Error", { problems: [value] });
        assert.doesNotMatch(json, /(?!\n)[\p{Cc}\p{Cf}]/u);
        assert.deepEqual(JSON.parse(json), { version: 1, kind: "Error", problems: [value] });
      }),
      { seed },
    );
  });

  test("a Mermaid label holds only plain words and entities, and decodes to the text", () => {
    fc.assert(
      fc.property(text, (value) => {
        const label = mermaidText(value);
        assert.match(label, /^([a-zA-Z\d ,./()-]|#\d+;)*$/);
        assert.doesNotMatch(label, /direction /);
        assert.equal(
          label.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(Number(code))),
          plain(value),
        );
      }),
      { seed, numRuns: 500 },
    );
  });
});
