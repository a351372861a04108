// Only proof selects an object for deletion. A sign leads to a wait, a note or a refusal.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { configMap, grant, manifest } from "../../../rig/manifests/basics";
import { CONSENT, planOf } from "../../../support/planning";
import { custom, fatesOf, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, ownedBy, widget, type Objects } from "../../../support/worlds";
import { CLEANUP, DELETED, guarding, heldBy, LEFT, program, REFUSED, removing, RIGHTS } from "./proof-support";

const outside = (rules) => grant({ name: "cloud" }, rules, { kind: "User", name: "cloud:controller" });
const secondInstall = controller("green", RIGHTS.status, {
  podSpec: { containers: controller("blue", [])[0].spec.template.spec.containers },
});
const leaseOf = (name: string) =>
  written(
    manifest(
      "coordination.k8s.io/v1",
      "Lease",
      { name: "lock", namespace: "system" },
      { spec: { holderIdentity: `${name}-0_x` } },
    ),
    { spec: "manager" },
  );

describe("an object with a finalizer", () => {
  const cases: [title: string, install: KubeObject[], others: Objects, fates: string[]][] = [
    ["a right and the field manager's name", program("gizmo", "named"), [heldBy("gizmo")], DELETED],
    ["a wildcard and the field manager's name", program("gizmo", "all"), [heldBy("gizmo")], DELETED],
    ["the only right on its status", program("gizmo", "status"), [heldBy("manager"), program("ui", "named")], DELETED],
    [
      "the only right on its group, and the scaffold's name",
      controller("gizmo", RIGHTS.group),
      [heldBy("manager")],
      DELETED,
    ],
    [
      "the only right on its group, and the project's name",
      program("acme-op", "group"),
      [heldBy("kopf"), program("sync", "all")],
      DELETED,
    ],
    ["a plain right alone", program("gizmo", "named"), [heldBy("manager")], REFUSED],
    ["a plain right and the project's name", program("acme-ui", "named"), [heldBy("kopf")], REFUSED],
    ["a right on its group alone", program("gizmo", "group"), [heldBy("kopf")], REFUSED],
    ["the project's name, where another program set it", program("acme-ui", "group"), [heldBy("elsewhere")], REFUSED],
    [
      "a right on its group, beside another writer",
      program("acme-op", "group"),
      [heldBy("kopf"), program("ui", "named")],
      REFUSED,
    ],
    [
      "a right on its group, beside the project's administrator",
      program("acme-ui", "group"),
      [heldBy("kopf"), program("acme-op", "all")],
      REFUSED,
    ],
    [
      "a right on its group, beside a cloud's controller",
      program("acme-op", "group"),
      [heldBy("kopf"), outside(RIGHTS.status)],
      REFUSED,
    ],
    [
      "a right on its group, beside a cloud's controller that is seen to write it",
      program("acme-op", "group"),
      [heldBy("cloud-widgets"), outside(RIGHTS.status)],
      LEFT,
    ],
    [
      "a right on its status, beside a cloud's controller",
      program("gizmo", "status"),
      [heldBy("manager"), outside(RIGHTS.status)],
      REFUSED,
    ],
    [
      "a right on its status, beside people who may edit it",
      program("gizmo", "status"),
      [heldBy("manager"), outside(RIGHTS.named)],
      DELETED,
    ],
    [
      "a right on its status, beside a writer that fits better",
      program("ui", "status"),
      [heldBy("manager"), controller("op", RIGHTS.named)],
      REFUSED,
    ],
    [
      "a right on its status, beside the project's own writer",
      program("ui", "status"),
      [heldBy("kopf"), program("acme-op", "named")],
      REFUSED,
    ],
    [
      "a project's name that fits its operator as well",
      program("acme-ui", "named"),
      [heldBy("acme"), program("acme-op", "all")],
      REFUSED,
    ],
    [
      "a right on its status, beside an administrator that fits better",
      program("ui", "status"),
      [heldBy("manager"), controller("op", RIGHTS.all)],
      REFUSED,
    ],
    [
      "a right on its status, beside an administrator that may be the author",
      program("ui", "status"),
      [heldBy("cog"), program("op", "all")],
      REFUSED,
    ],
    [
      "a right on its status, beside an administrator that nothing points at",
      program("op", "status"),
      [heldBy("kopf"), program("ci", "all")],
      DELETED,
    ],
    ["the only wildcard", program("gizmo", "all"), [heldBy("kopf")], REFUSED],
    ["the only wildcard, and no record of the author", program("gizmo", "all"), [heldBy(undefined)], REFUSED],
    [
      "a wildcard and the scaffold's name",
      controller("gizmo", RIGHTS.all),
      [heldBy("manager"), program("sync", "all")],
      REFUSED,
    ],
    ["one of two wildcards", program("gizmo", "all"), [heldBy("kopf"), program("sync", "all")], REFUSED],
    [
      "a right that another workload has too",
      program("blue", "status"),
      [heldBy("manager"), program("green", "status")],
      REFUSED,
    ],
    [
      "a right that a workload has too which is seen to write another such object",
      program("blue", "status"),
      [heldBy("manager"), program("green", "status"), heldBy("green", widget("b"))],
      LEFT,
    ],
    [
      "a right that a workload has too which has only created such an object",
      program("blue", "status"),
      [heldBy("manager"), program("green", "status"), written(widget("b"), { spec: "green" })],
      REFUSED,
    ],
    [
      "a right that a second install of the same program has too",
      controller("blue", RIGHTS.status),
      [heldBy("manager"), secondInstall],
      LEFT,
    ],
    [
      "a right that a workload has too whose Lease is renewed under the finalizer's field manager",
      program("ui", "status"),
      [heldBy("manager"), program("green", "status"), leaseOf("green")],
      LEFT,
    ],
    [
      "a right that an idle workload has too",
      program("blue", "status"),
      [heldBy("manager"), program("green", "status", { replicas: 0 })],
      REFUSED,
    ],
    [
      "a right that a likelier workload has too",
      program("ui", "status"),
      [heldBy("manager"), program("widget-op", "status")],
      REFUSED,
    ],
    [
      "a right, where another workload is proven",
      program("ui", "status"),
      [written(widget("a"), { finalizers: { [CLEANUP]: "gizmo" }, status: "gizmo" }), program("gizmo", "named")],
      [],
    ],
    ["a wildcard, where another program set it", program("sync", "all"), [heldBy("elsewhere")], []],
    ["a wildcard, beside a cloud's controller", program("sync", "all"), [heldBy("kopf"), outside(RIGHTS.status)], []],
    [
      "a wildcard of a tool that writes under its own name",
      controller("sync", RIGHTS.all),
      [heldBy("manager"), written(configMap({ name: "applied", ...SHOP }), { spec: "sync" })],
      [],
    ],
  ];
  for (const [title, install, others, fates] of cases) {
    test(`on ${title}: ${fates[0] ?? "nothing"}`, () => {
      assert.deepEqual(guarding(install, ...others), fates);
      assert.deepEqual(removing(install, ...others), fates);
    });
  }

  test("is noted when a workload goes that may merely edit it, and refused if that one may have set the finalizer", () => {
    assert.deepEqual(removing(program("acme-ui", "named"), heldBy("kopf"), program("op", "status")), LEFT);
    assert.deepEqual(removing(controller("op", RIGHTS.named), heldBy("manager"), program("ui", "status")), REFUSED);
    assert.deepEqual(
      removing(program("ui", "status"), heldBy("kopf"), program("widget-op", "status", { replicas: 0 })),
      REFUSED,
    );
  });

  test("is noted when a workload goes that merely may update what a cloud's controller serves", () => {
    assert.deepEqual(removing(program("ui", "named"), heldBy("manager"), outside(RIGHTS.status)), LEFT);
  });

  test("is the operator's, and not that of a workload which the operator runs for it", () => {
    const object = heldBy("acme");
    const agent = program("acme-widget-agent", "status", { ...SHOP, ...ownedBy(object) });
    assert.deepEqual(guarding(program("acme-op", "status"), object, agent), DELETED);
  });

  test("is deleted if every workload that may serve it is in the target", () => {
    assert.deepEqual(
      guarding([...program("blue", "status"), ...program("green", "status")], heldBy("manager")),
      DELETED,
    );
  });

  test("says whether its controller is proven, and who else it may be", () => {
    const install = program("blue", "status");
    const planWith = (...others: Objects) =>
      planOf(guardOf(install), CONSENT, install, heldBy("manager"), ...others).plan;
    assert.equal(planWith().groups[0].root.reason, `has finalizer ${CLEANUP}, which Deployment system/blue serves`);
    assert.match(
      planWith(program("green", "status"), heldBy("green", widget("b"))).left[0].reason,
      /blue seems to serve, as may Deployment system\/green/,
    );
  });

  test("holds back a dependent that is the last to be able to remove it, and is not deleted for that one's sake", () => {
    const broker = custom("Broker.queues.io", "events");
    const operand = program("gizmo", "status", ownedBy(broker));
    const objects = [broker, operand, heldBy("gizmo")];
    assert.deepEqual(fatesOf({ served: { groups: ["queues.io"] } }, objects), [
      "delete Broker shop/events",
      ...REFUSED,
    ]);
    assert.deepEqual(fatesOf(setOf(broker), objects), DELETED);
  });
});

describe("a sign", () => {
  const install = program("gizmo", "named");
  const fatesUnder = (policy, object = heldBy("manager")) => fatesOf(guardOf(install), [install, object], policy);

  test("refuses nothing that the user has said to keep, to release or to ignore", () => {
    assert.deepEqual(fatesUnder({ dependents: "keep" }), LEFT);
    const releaseFinalizers = [
      { name: CLEANUP, afterSeconds: 1 },
      { name: "other.io/x", afterSeconds: 1 },
    ];
    assert.deepEqual(fatesUnder({ releaseFinalizers }), LEFT);
    assert.deepEqual(fatesUnder({ releaseFinalizers: releaseFinalizers.slice(1) }), REFUSED);
    const elsewhere = { namespaces: ["blog"], outOfScope: "ignore" as const };
    assert.deepEqual(fatesUnder(elsewhere), []);
    assert.equal(planOf(guardOf(install), elsewhere, install, heldBy("manager")).plan.ignored, 1);
  });

  test("is reason to wait for an object that is going already", () => {
    assert.deepEqual(fatesUnder(CONSENT, terminating(heldBy("manager"))), ["wait Widget shop/a"]);
  });

  test("gives way to proof", () => {
    assert.deepEqual(
      fatesOf({ install: guardOf(install).install, served: { groups: ["acme.io"] } }, [install, heldBy("manager")]),
      DELETED,
    );
  });
});
