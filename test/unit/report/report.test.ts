import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { elapsed } from "../../../provider/contract/policy-text";
import { outcomeFields, planFields, renderJson } from "../../../provider/report/json";
import { renderMermaid } from "../../../provider/report/mermaid";
import { renderFailure, renderSuccess } from "../../../provider/report/outcome";
import { renderPlan } from "../../../provider/report/plan";
import { counted } from "../../../provider/report/words";
import { finding, outcome, plan, ref, rerun, step } from "./report-support";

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
