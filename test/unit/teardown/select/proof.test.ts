// Only proof selects an object for deletion. A sign leads to a wait, a note or a refusal.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { configMap, crd, grant, manifest, namespace, rule, WRITE } from "../../../rig/manifests/basics";
import { claimVolume } from "../../../rig/manifests/storage";
import { deployment } from "../../../rig/manifests/workloads";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { custom, disk, fatesOf, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, ownedBy, runningPodOf, widget, worldOf, type Objects } from "../../../support/worlds";

const CLEANUP = "acme.io/cleanup";
const RIGHTS = {
  status: [rule("acme.io", ["widgets", "widgets/status"], WRITE)],
  group: [rule("acme.io", "*", "*")],
  named: [rule("acme.io", "widgets", WRITE)],
  all: [rule("*", "*", "*")],
};
const [DELETED, REFUSED, LEFT] = ["delete", "refuse", "leave"].map((fate) => [`${fate} Widget shop/a`]);

/** Its container is not called `manager`, so that only its own name can fit a field manager. */
function program(name: string, right: keyof typeof RIGHTS, options = {}): KubeObject[] {
  return controller(name, RIGHTS[right], {
    podSpec: { containers: [{ name: "web", image: `x/${name}` }] },
    ...options,
  });
}

const heldBy = (author: string | undefined, object = widget("a")) =>
  written(object, { finalizers: { [CLEANUP]: author } });
const guarding = (install: KubeObject[], ...others: Objects) => fatesOf(guardOf(install), [install, ...others]);
const removing = (install: KubeObject[], ...others: Objects) => fatesOf(setOf(install), [install, ...others]);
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
    assert.equal(planWith().groups[0].root.reason, `holds finalizer ${CLEANUP}, which Deployment system/blue serves`);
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

describe("an object with no finalizer", () => {
  const install = program("gizmo", "status");

  test("is not selected by a right on its status alone", () => {
    assert.deepEqual(guarding(install, widget("a")), LEFT);
    assert.deepEqual(guarding(install, written(widget("a"), { status: "elsewhere" })), LEFT);
  });

  test("does not go with the namespace of a workload that only has that right", () => {
    const system = namespace("system");
    assert.deepEqual(
      fatesOf({ ...setOf(system), drainNamespaces: true } as never, [system, install, widget("a")]).filter((one) =>
        /Widget/.test(one),
      ),
      [],
    );
  });

  test("is selected by that right and the writer of its status, unless a second install stays", () => {
    const reconciled = written(widget("a"), { status: "gizmo" });
    assert.deepEqual(guarding(install, reconciled), DELETED);
    assert.deepEqual(removing(install, reconciled), DELETED);
    const twin = program("second", "status", { podSpec: { containers: install[0].spec.template.spec.containers } });
    assert.deepEqual(removing(install, reconciled, twin), []);
  });

  test("is selected by a guard that is proven to serve others of its group, and by no set", () => {
    const proven = heldBy("gizmo", widget("b"));
    assert.deepEqual(guarding(install, widget("a"), proven), [...DELETED, "delete Widget shop/b"]);
    assert.deepEqual(removing(install, widget("a"), proven), ["delete Widget shop/b"]);
  });

  test("is not selected through a group that it shares, if the other project's controller reads it", () => {
    const definition = crd({ group: "acme.io", kind: "Flow" });
    const watches = rule("acme.io", "widgets", ["list", "watch"]);
    const fatesBeside = (rules) =>
      guarding(
        program("gizmo", "group"),
        definition,
        controller("flows", rules),
        widget("a"),
        heldBy("gizmo", widget("b")),
      );
    assert.deepEqual(fatesBeside([watches, rule("acme.io", "flows/status", "update")]).sort(), [
      "delete Widget shop/b",
      ...LEFT,
    ]);
    assert.deepEqual(fatesBeside([watches]), [...DELETED, "delete Widget shop/b"]);
  });

  test("is not selected through its group on a sign, or if another program has written to it", () => {
    const foreign = [
      written(widget("a"), { status: "other" }),
      written(widget("a"), { finalizers: { "other.io/x": "other" }, status: "other" }),
    ];
    for (const object of foreign)
      assert.notEqual(guarding(install, object, program("op", "all"), heldBy("gizmo", widget("b")))[0], DELETED[0]);
    assert.deepEqual(guarding(program("acme-ui", "named"), widget("a"), heldBy("kopf", widget("b"))), [
      ...LEFT,
      "refuse Widget shop/b",
    ]);
  });

  test("is not noted for a plain right, or beside a rival, but is beside a wildcard", () => {
    assert.deepEqual(guarding(program("gizmo", "named"), widget("a")), []);
    assert.deepEqual(guarding(install, widget("a"), program("other", "status")), []);
    assert.deepEqual(guarding(program("acme-op", "all"), widget("a"), program("sync", "all")), LEFT);
    assert.deepEqual(guarding(program("acme-op", "all"), widget("a"), program("acme-ui", "all")), []);
  });

  test("is selected by a CRD that the controller made, and not by one that a GitOps tool applied", () => {
    const definition = (spec: string) => written(crd({ group: "acme.io", kind: "Widget" }), { spec });
    const maker = controller("gizmo", [rule("apiextensions.k8s.io", "customresourcedefinitions", "create")]);
    assert.deepEqual(guarding(maker, definition("gizmo"), widget("a")), DELETED);
    assert.deepEqual(guarding(program("sync", "all"), definition("sync"), widget("a")), []);
  });
});

test("the users of a driver that the controller registered at run time are selected", () => {
  const maker = controller("gizmo", [rule("storage.k8s.io", "csidrivers", "create")]);
  const registered = (spec: string) =>
    written(manifest("storage.k8s.io/v1", "CSIDriver", { name: "disk.io" }), { spec });
  assert.ok(
    guarding(maker, registered("gizmo"), disk("data", "disk.io")).includes("delete PersistentVolumeClaim shop/data"),
  );
  assert.deepEqual(guarding(maker, registered("helm"), disk("data", "disk.io")), []);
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

describe("a finalizer on somebody else's object", () => {
  const MARK = "acme.io/mark";
  const marker = controller("gizmo", [
    ...RIGHTS.status,
    rule(["", "db.io"], ["namespaces", "persistentvolumes", "persistentvolumeclaims", "databases"], WRITE),
  ]);
  const marked = (object: KubeObject) => written(object, { finalizers: { [MARK]: "gizmo" } });
  const team = [marked(namespace("team")), configMap({ name: "theirs", namespace: "team" })];

  for (const [title, target] of Object.entries({
    install: guardOf(marker),
    name: { served: { finalizers: ["acme.io/*"] } },
  })) {
    test(`never leads to deleting a namespace, or to that advice, for a guard by ${title}`, () => {
      const { refusals } = planOf(target, CONSENT, marker, team).plan;
      assert.deepEqual(fatesOf(target, [marker, team]), ["refuse Namespace team"]);
      assert.match(refusals[0].cause, /only marks/);
      assert.doesNotMatch(JSON.stringify(refusals[0].advice), /"delete"/);
    });

    test(`is expected to go with its cause, and refused if it outlasts that, for a guard by ${title}`, () => {
      const rounds = plansOf(
        target,
        CONSENT,
        worldOf(marker, team, heldBy("gizmo", widget("a", "team"))),
        worldOf(marker, team),
        worldOf(marker, team),
      );
      assert.deepEqual([rounds[0].writes, Object.keys(rounds[0].left)], [["delete Widget team/a"], ["Namespace team"]]);
      assert.deepEqual([rounds[2].writes, rounds[2].refusals], [[], ["in-use: Namespace team"]]);
    });
  }

  test("is refused before any write if what goes neither names the object, nor is in it, nor is named by the mark", () => {
    const fateOfTeam = (mark: string, spec: object = {}) =>
      guarding(marker, written(namespace("team"), { finalizers: { [mark]: "gizmo" } }), {
        ...heldBy("gizmo"),
        spec,
      })[1];
    assert.equal(fateOfTeam(MARK), "refuse Namespace team");
    assert.equal(fateOfTeam(MARK, { targetNamespace: "team" }), "leave Namespace team");
    assert.equal(fateOfTeam("acme.io/used-by-a"), "leave Namespace team");
  });

  test("selects an empty namespace only if the user names it", () => {
    assert.deepEqual(fatesOf({ served: { finalizers: [MARK] } }, [team[0]]), ["delete Namespace team"]);
    assert.deepEqual(guarding(marker, team[0]), ["refuse Namespace team"]);
  });

  test("is not explained by an object that the controller does not serve, or that may not be deleted", () => {
    const target = { install: guardOf(marker).install, served: { groups: ["queues.io"] } };
    const unrelated = written(custom("Broker.queues.io", "b"), { finalizers: { "queues.io/x": "queues" } });
    assert.ok(fatesOf(target, [marker, team, unrelated]).includes("refuse Namespace team"));
    assert.ok(fatesOf(guardOf(marker), [marker, team, marked(namespace("other"))]).includes("refuse Namespace team"));
    assert.ok(
      fatesOf(guardOf(marker), [marker, team, written(widget("a", "team"), { status: "gizmo" })]).includes(
        "leave Namespace team",
      ),
    );
  });

  test("does not select a custom resource that another controller serves", () => {
    const database = written(custom("Database.db.io", "main"), { finalizers: { [MARK]: "gizmo" }, status: "postgres" });
    const postgres = controller("postgres", [rule("db.io", ["databases", "databases/status"], WRITE)]);
    assert.deepEqual(guarding(marker, postgres, database), ["refuse Database shop/main"]);
    const ownDomain = written(custom("Database.db.io", "main"), {
      finalizers: { "db.io/backup": "gizmo" },
      status: "postgres",
    });
    assert.deepEqual(guarding(marker, postgres, ownDomain), ["refuse Database shop/main"]);
  });

  test("does not select what the CRD's annotation calls a bystander, even by name", () => {
    const annotations = { "pulumi-kubernetes-teardown/bystander-finalizers": CLEANUP };
    const objects = [marker, crd({ group: "acme.io", kind: "Widget", annotations }), heldBy("gizmo")];
    assert.deepEqual(fatesOf(guardOf(marker), objects), REFUSED);
    assert.deepEqual(fatesOf({ served: { finalizers: [CLEANUP] } }, objects), REFUSED);
  });

  test("never deletes the workload that holds up a marked claim", () => {
    const [data, volume] = disk("data", "disk.io");
    const app = deployment({ name: "app", ...SHOP, volumes: [claimVolume("data")] });
    const world = worldOf(marker, terminating(marked(data)), volume, app, runningPodOf(app));
    for (const { writes, isDone } of plansOf(guardOf(marker), CONSENT, world, world))
      assert.deepEqual([writes, isDone], [[], false]);
  });

  test("is refused on a volume, unless its claim is kept", () => {
    const [data, volume] = disk("data", "disk.io");
    assert.deepEqual(guarding(marker, data, marked(volume)), ["refuse PersistentVolume data"]);
    assert.deepEqual(fatesOf(guardOf(marker), [marker, marked(data), marked(volume)], { volumes: "keep" }), [
      "leave PersistentVolumeClaim shop/data",
    ]);
  });

  test("is not laid on a workload that may merely update that built-in kind, unless its field manager fits", () => {
    const writer = controller("gizmo", [rule("", "configmaps", WRITE)]);
    const held = (finalizer: string, author: string) =>
      written(configMap({ name: "c", ...SHOP }), { finalizers: { [finalizer]: author } });
    assert.deepEqual(guarding(writer, held("other.io/x", "manager")), ["refuse ConfigMap shop/c"]);
    assert.deepEqual(guarding(writer, held("other.io/x", "kopf")), []);
    assert.deepEqual(guarding(writer, held("cloud.kubernetes.io/x", "manager")), []);
    assert.deepEqual(guarding(controller("sync", RIGHTS.all), held("other.io/x", "manager")), []);
  });
});
