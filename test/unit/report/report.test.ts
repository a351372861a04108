import fc from "fast-check";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { describe, test } from "node:test";
import type { Finding, Outcome, PlannedStep, PlanSummary } from "../../../provider/contract/events";
import { elapsed } from "../../../provider/contract/policy-text";
import { renderExplanation } from "../../../provider/report/explanation";
import { outcomeFields, planFields, renderJson } from "../../../provider/report/json";
import { mermaidText, renderMermaid } from "../../../provider/report/mermaid";
import { renderFailure, renderSuccess } from "../../../provider/report/outcome";
import { plain } from "../../../provider/report/plain-text";
import { renderPlan, renderRefusedPlan } from "../../../provider/report/plan";
import { shellCommand } from "../../../provider/report/shell";
import { statusLine } from "../../../provider/report/status";
import { counted, wrapped } from "../../../provider/report/words";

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

const ref = (kind, name, namespace = "shop") => ({ group: "", kind, namespace, name });
const step = (object, more = {}): PlannedStep => ({ object, action: "delete", reason: "named", cascade: [], ...more });
const rerun = (remedy) => `again ${JSON.stringify(remedy ?? {})}`;

function finding(more: Partial<Finding> = {}): Finding {
  const pod = ref("Pod", "db-0");
  return {
    chain: [
      { subject: { group: "", kind: "Namespace", name: "shop" }, others: 0, text: "has been terminating for 14m" },
      { subject: pod, others: 2, text: "cannot unmount claim data-db-0" },
    ],
    objects: [pod, ref("Pod", "db-1"), ref("Pod", "db-2")],
    code: "driver-missing",
    cause: "CSI driver disk.example.com has no running pod on node a",
    certainty: "evidence",
    notes: [],
    advice: [],
    ...more,
  };
}

function outcome(more: Partial<Outcome> = {}): Outcome {
  return { result: "refused", gone: [], written: 0, left: [], kept: [], stages: [], seconds: 3, findings: [], ...more };
}

function plan(more: Partial<PlanSummary> = {}): PlanSummary {
  const deleted = more.stages?.flat().map(({ object }) => object) ?? [];
  return {
    deleted,
    stages: [],
    edges: [],
    uids: [],
    disks: [],
    balancers: [],
    kept: [],
    refusals: [],
    warnings: [],
    ...more,
  };
}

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

describe("a failure", () => {
  test("gives the chain, the cause, what was deleted, and commands for the user's cluster", () => {
    const advice = [{ text: "Look at the driver.", kubectl: ["get", "csinode", "a"] }];
    const findings = [finding({ notes: ["Latest warning: none"], advice })];
    assert.equal(
      renderFailure(outcome({ result: "timeout", seconds: 600, findings }), {
        title: "Namespace shop",
        rerun,
        kubectlFlags: ["--context", "my prod"],
      }),
      `Timed out after 10m tearing down Namespace shop.

Namespace shop has been terminating for 14m
└─ Pod shop/db-0 (and 2 more) cannot unmount claim data-db-0
   └─ CSI driver disk.example.com has no running pod on node a
      Latest warning: none
      Affected: shop/db-0, shop/db-1, shop/db-2

Nothing was deleted.
Look at the driver.
  kubectl --context 'my prod' get csinode a

To resume:
  again {}`,
    );
  });

  const [data, web] = [ref("PersistentVolumeClaim", "data"), ref("Deployment", "web")];
  const volume = { group: "", kind: "PersistentVolume", name: "pv" };
  const keeping = { remedy: { volumes: "keep" }, deleted: [web], disks: [], balancers: [] } as const;
  const deleting = { remedy: { volumes: "delete" }, deleted: [web, data], balancers: [], kept: [] } as const;
  const refused = outcome({
    findings: [
      finding({ advice: [{ text: "Delete the data.", remedy: deleting.remedy }] }),
      finding({ advice: [{ text: "Move it." }, { text: "Keep it.", remedy: keeping.remedy }] }),
    ],
    ways: [
      { ...keeping, kept: [{ object: data, reason: "kept", abandoned: false, handle: "vol-1" }] },
      { ...deleting, disks: [{ object: volume, handle: "vol-1" }], managed: [{ object: web, manager: "stack prod" }] },
    ],
  });

  test("ends with each way on, under all that it destroys and leaves", () => {
    const report = renderFailure(refused, { title: "x", rerun, lead: "First.", server: "https://a" });
    assert.match(
      report,
      /^Refused to tear down x\.\nCluster: https:\/\/a\n[^]*There are 2 causes[^]*Fix: Move it\.\n\n/,
    );
    assert.equal(
      report.slice(report.indexOf("Nothing was deleted.")),
      `Nothing was deleted.
First.

To go on and keep these, which then go on billing:
  - Leaves billing: PersistentVolumeClaim shop/data (vol-1)
  - Deletes Deployment shop/web
  again {"volumes":"keep"}

To go on and destroy data:
  - Destroys 1 disk: PersistentVolume pv (vol-1)
  - Deletes Deployment shop/web; PersistentVolumeClaim shop/data
  - Managed by stack prod: Deployment shop/web
  again {"volumes":"delete"}`,
    );
  });

  test("that asks for consent lists decisions, and is no longer for a larger cluster", () => {
    const reportOf = (size, more = {}) => {
      const many = (kind) => Array.from({ length: size }, (_, i) => ref(kind, `n${i}`));
      const choices = ["keep", "delete"] as const;
      const groups = Array.from({ length: size }, (_, i) =>
        finding({
          objects: many("DBInstance"),
          decision: { policy: "external", key: `g${i}.io`, choices, id: i === 0 ? "arn:orders" : undefined },
        }),
      );
      const claims = many("PersistentVolumeClaim");
      const findings = [
        finding({ objects: claims, decision: { policy: "volumes", choices, bytes: 620 * 2 ** 30 } }),
        ...groups,
      ];
      return renderFailure({ ...refused, findings }, { title: "x", rerun, ...more });
    };
    assert.equal(
      reportOf(2).split("\n").slice(1, 8).join("\n"),
      `Nothing was deleted. There are 2 decisions.
1. 2 claims hold 620 GiB of data that would go on billing: shop/n0 and 1 more.
   Keep the data with --volumes keep, or destroy it with --volumes delete.
2. 4 objects may hold something outside the cluster.
   g0.io  2 DBInstances, such as arn:orders
   g1.io  2 DBInstances, such as shop/n0 (unknown finalizer)
   Answer for each group with --external GROUP=keep or --external GROUP=delete.`,
    );
    assert.equal(reportOf(200).split("\n").length, reportOf(10).split("\n").length);
    assert.match(reportOf(2, { component: "eks" }), /volumes: "keep"[^]*externalKinds: \{ "GROUP": "keep" \}/);
  });

  test("does not mention a remedy that the caller will not offer", () => {
    assert.match(renderFailure(refused, { title: "x", rerun: () => undefined }), /\nNothing was deleted\.$/);
  });

  test("never says that nothing was deleted after a write", () => {
    const report = renderFailure(outcome({ written: 1, left: [ref("Pod", "a")] }), { title: "x", rerun });
    assert.match(report, /Deletion has begun: 0 objects gone, 1 left\./);
  });

  test("caps its findings in text, and never in JSON", () => {
    const many = outcome({ findings: Array.from({ length: 30 }, (_, i) => finding({ cause: `cause ${i}` })) });
    const report = renderFailure(many, { title: "x", rerun });
    assert.equal(report.match(/cause \d+/g).length, 20);
    assert.match(report, /and 10 more causes, about 30 objects/);
    assert.equal(JSON.parse(renderJson("Outcome", outcomeFields(many, { rerun }))).findings.length, 30);
  });
});

test("both nouns of an alternative are counted", () => {
  assert.equal(counted(2, "disk or snapshot"), "2 disks or snapshots");
});

describe("a large plan", () => {
  const maps = Array.from({ length: 1000 }, (_, i) => ref("ConfigMap", `c${i}`, `team-${i % 50}`));
  const operator = ref("Deployment", "operator");
  const large = plan({
    stages: [maps.map((object) => step(object)), [step(operator)]],
    edges: maps.map((object) => ({ before: [object], after: [operator], evidence: object.name, certainty: "guess" })),
  });

  test("folds like objects and edges", () => {
    assert.equal(
      renderPlan(large, "x", { server: "https://a" }),
      `Plan for x: 1001 objects in 2 stages.
Cluster: https://a

Would be deleted:
  ConfigMap team-0/c0, team-1/c1, team-2/c2 and 997 more
  Deployment shop/operator`,
    );
    assert.match(
      renderPlan(large, "x", { verbose: true }),
      /Stage 1\n {2}delete {2}ConfigMap team-0\/c0, .*c999\n[^]*Stage 2[^]*Why this order:\n.* before Deployment/,
    );
    assert.deepEqual(renderMermaid(large).match(/^.*->.*$/gm), ['  s1n1 -.->|"c0<br/>and 999 more like it"| s2n1']);
  });

  test("names databases, backups and other clusters before all else, in a plan and after a success", () => {
    const outside = (["database", "backup", "cluster"] as const).map((standsFor) => ({
      object: operator,
      standsFor,
      id: `arn:${standsFor}`,
    }));
    const named = /Databases.*destroyed:\n.*arn:database\)\nBackups.*\n.*arn:backup\)\nOther clusters.*\n.*arn:cluster/;
    assert.match(renderPlan({ ...large, outside }, "x").split("Would be deleted")[0], named);
    const gone = [...maps, { group: "", kind: "Node", name: "n1" }];
    const success = renderSuccess(outcome({ gone, losses: { disks: [], balancers: [], outside } }));
    assert.match(success, named);
    assert.match(success, /^Done in 3s: 1001 objects gone[^]*Nodes deleted:\n {2}n1$/);
    assert.doesNotMatch(success, /ConfigMap/);
  });

  test("lists every disk that would be destroyed", () => {
    const disks = maps.map((object, i) => ({ object, handle: `vol-${i}` }));
    assert.equal(renderPlan({ ...large, disks }, "x").match(/vol-\d+/g).length, 1000);
    for (const render of [renderPlan, renderMermaid]) {
      assert.match(render({ ...large, disks, refusals: [finding()] }, "x"), /destroyed if (it were )?not refused/);
      assert.doesNotMatch(render({ ...large, disks }, "x"), /refused/);
    }
  });
});

test("JSON holds the documented fields, whatever else the engine's objects carry", () => {
  const object = { ...ref("Secret", "a"), uid: "1", annotations: { token: "private" } };
  const fields = planFields(plan({ stages: [[step(object)]], remedy: { volumes: "delete" } }), { rerun });
  assert.deepEqual(JSON.parse(renderJson("Plan", fields)), {
    version: 1,
    kind: "Plan",
    stages: [{ steps: [{ object: ref("Secret", "a"), action: "delete", reason: "named", cascade: [] }] }],
    edges: [],
    disks: [],
    balancers: [],
    outside: [],
    kept: [],
    refusals: [],
    managed: [],
    ways: [],
    nextCommand: 'again {"volumes":"delete"}',
  });
});

test("times are rounded without a 60 in them", () => {
  assert.deepEqual([0, 0.44, 42, 59.7, 185, 3599.9, 7800].map(elapsed), "0s 0.4s 42s 1m 3m5s 1h 2h10m".split(" "));
});

test("a wrapped line hangs under its text, and no word is cut", () => {
  assert.deepEqual(wrapped("   └─ one two three", 13), ["   └─ one two", "      three"]);
  assert.deepEqual(wrapped("  a-very-long-name b", 8), ["  a-very-long-name", "    b"]);
});
