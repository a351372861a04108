import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/errors/cluster-error";
import { Deadline } from "../../../../provider/teardown/execute/deadline";
import { ShownPlan } from "../../../../provider/teardown/execute/gates/shown-plan";
import { Detaching } from "../../../../provider/teardown/execute/gates/detaching";
import { Settling } from "../../../../provider/teardown/execute/gates/settling";
import { configMap, crd, manifest, rule, secret, WRITE } from "../../../rig/manifests/basics";
import { deployment, pod } from "../../../rig/manifests/workloads";
import { boundClaim, named, reborn } from "../../../support/audit-objects";
import { teardownOf } from "../../../support/planning";
import { blindTo, terminating } from "../../../support/rounds";
import { controller, finalized, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";

const here = { namespace: "shop" };
const [a, b, bystander] = ["a", "b", "bystander"].map((name) => configMap({ name, ...here }));
const widgets = crd({ group: "acme.io", kind: "Widget" });
const operator = controller("manager", [
  rule("acme.io", ["widgets", "widgets/finalizers"], WRITE),
  rule(["", "other.io"], ["secrets", "widgets"], "get"),
]);
const held = finalized(widget("held"), "acme.io/cleanup");

describe("only a full scan", () => {
  test("starts a deletion", () => {
    const read = teardownOf(named(a));
    read(0, worldOf(a));
    const { decision } = read(1, worldOf(a), { isScan: false });
    assert.deepEqual(decision.type === "write" && [decision.writes, decision.next], [[], "scan"]);
  });

  test("that began after the last object went ends the run", () => {
    const read = teardownOf(named(a));
    read(0, worldOf(a));
    const { decision } = read(1, worldOf(bystander), { isScan: false });
    assert.equal(decision.type === "read" && decision.next, "scan");
    assert.equal(read(2, worldOf(bystander)).result, "done");
  });

  test("times out, and then writes nothing", () => {
    const { result, writes } = teardownOf(named(a))(0, worldOf(a), { isOutOfTime: true });
    assert.deepEqual([result, writes], ["timeout", []]);
  });
});

describe("an obstacle ends the run", () => {
  const resultsAt = (read, world, ...times) => times.map((seconds) => read(seconds, world).result);

  test("after 15 s without a break if it is a dependent that stays", () => {
    const read = teardownOf(named(widgets));
    assert.deepEqual(resultsAt(read, worldOf(widgets, held), 0, 14), [undefined, undefined]);
    read(15, worldOf(widgets, terminating(held)));
    assert.deepEqual(resultsAt(read, worldOf(widgets, held), 16, 30, 31), [undefined, undefined, "refused"]);
  });

  for (const [denied, seconds] of [
    [true, 1],
    [false, 10],
  ] as const) {
    test(`after ${seconds} s if a list ${denied ? "is forbidden" : "fails"}`, () => {
      const world = blindTo(worldOf(a), "ConfigMap", { denied });
      assert.deepEqual(resultsAt(teardownOf(named(a)), world, 0, seconds - 0.1, seconds), [
        undefined,
        undefined,
        "blocked",
      ]);
    });
  }
});

describe("an admission denial", () => {
  const deniedAt = (seconds) => {
    const failure = { error: new ClusterError("denied", "in use"), since: 0 };
    return {
      history: new Map([
        [idOf(a), new Map([["delete", { count: 1, conflicts: 0, lastAt: seconds * 1000, failure }]] as const)],
      ]),
    };
  };

  test("is final at once if nothing else is being removed", () => {
    assert.equal(teardownOf(named(a))(1, worldOf(a), deniedAt(0)).result, "blocked");
  });

  test("is tried again while other objects go, and for a while after", () => {
    const read = teardownOf(named(a, b));
    const going = worldOf(a, terminating(b));
    assert.deepEqual(read(1, going, deniedAt(0)).writes, []);
    assert.deepEqual(read(16, going, deniedAt(0)).writes, ["delete ConfigMap shop/a"]);
    assert.deepEqual(read(20, worldOf(a), deniedAt(16)).writes, ["delete ConfigMap shop/a"]);
    assert.deepEqual(read(23, worldOf(a), deniedAt(20)).writes, ["delete ConfigMap shop/a"]);
    assert.equal(read(27, worldOf(a), deniedAt(26)).result, "blocked");
  });
});

describe("an order that rests on a guess", () => {
  const user = widget("user", "shop", "other.io");
  const credentials = secret({ name: "credentials", namespace: "system" });
  const others = [user, credentials, widgets, ...operator];

  test("gives way when nothing moves, but not for the controller or what it may need", () => {
    const read = teardownOf(named(held, ...others));
    const world = worldOf(terminating(held), others);
    assert.deepEqual(
      [0, 29].flatMap((seconds) => read(seconds, world).writes),
      [],
    );
    const { writes, notices } = read(30, world);
    assert.deepEqual([writes, notices.length], [["delete Widget shop/user"], 1]);
    const rest = worldOf(terminating(held), others.slice(1));
    assert.deepEqual(
      [31, 100, 500].flatMap((seconds) => read(seconds, rest).writes),
      [],
    );
  });

  test("holds while finalizers are being removed", () => {
    const second = finalized(widget("second"), "acme.io/cleanup");
    const read = teardownOf(named(held, second, ...others));
    read(0, worldOf(terminating(held), terminating(second), others));
    assert.deepEqual(
      [20, 21, 49].flatMap((seconds) => read(seconds, worldOf(terminating(held), others)).writes),
      [],
    );
  });

  test("keeps every workload while a finalizer's controller is unknown", () => {
    const unknown = deployment({ name: "unknown", namespace: "system" });
    const read = teardownOf(named(held, unknown));
    assert.deepEqual(
      [0, 500].flatMap((seconds) => read(seconds, worldOf(terminating(held), unknown)).writes),
      [],
    );
  });
});

test("a claim waits for its volume's detach, but not for ever", () => {
  const [claim, volume] = boundClaim("data");
  const spec = { nodeName: "node-1", attacher: "disk.example.com", source: { persistentVolumeName: "pv-data" } };
  const attached = worldOf(
    claim,
    volume,
    manifest("storage.k8s.io/v1", "VolumeAttachment", { name: "csi-1" }, { spec }),
  );
  for (const [seconds, world] of [
    [20, worldOf(claim, volume)],
    [60, attached],
  ] as const) {
    const read = teardownOf(named(claim), { volumes: "delete" }, { gates: [new Detaching(60_000)] });
    assert.deepEqual(
      [0, 19].flatMap((at) => read(at, attached).writes),
      [],
    );
    assert.deepEqual(read(seconds, world).writes, ["delete PersistentVolumeClaim shop/data"]);
  }
});

test("a controller waits for the settle time after its last user", () => {
  const read = teardownOf(named(held, operator[0]), {}, { gates: [new Settling(10, 0)] });
  read(0, worldOf(held, operator));
  assert.deepEqual(
    [20, 21, 29].flatMap((seconds) => read(seconds, worldOf(operator)).writes),
    [],
  );
  assert.deepEqual(read(31, worldOf(operator)).writes, ["delete Deployment system/manager"]);
});

test("hooks run after a full scan with no refusal and no failed list, and nothing is deleted before them", () => {
  const actionOf = (target, world, isScan = true) =>
    teardownOf(target)(0, world, { isScan, hasHooksToRun: true }).decision.type;
  assert.equal(actionOf(named(a), worldOf(a)), "run-hooks");
  assert.equal(actionOf(named(a), worldOf(bystander)), "run-hooks");
  assert.equal(actionOf(named(a), worldOf(a), false), "read");
  assert.equal(actionOf(named(a, widgets), worldOf(a, widgets, held)), "wait");
  assert.equal(actionOf(named(a, widgets), blindTo(worldOf(a, widgets), "ConfigMap", { denied: false })), "wait");
});

describe("an answer to the prompt", () => {
  const agreeing = (target, shown, policy = {}) =>
    teardownOf(target, policy, { gates: [new ShownPlan(shown.map(idOf))] });

  test("covers neither a new child nor a namesake", () => {
    for (const objects of [[a, configMap({ name: "new", ...here, ...ownedBy(a) })], [reborn(a)]]) {
      const { result, writes, notices } = agreeing(named(a), [a])(0, worldOf(objects));
      assert.deepEqual([result, writes], ["interrupted", []]);
      assert.match(notices.join(), new RegExp(`not shown: ${idOf(objects.at(-1))}`));
    }
  });

  test("covers the pods that a workload has replaced", () => {
    const web = deployment({ name: "web", ...here });
    const world = worldOf(web, pod({ name: "new", ...here, ...ownedBy(web) }));
    assert.deepEqual(agreeing(named(web), [web])(0, world).writes, ["delete Deployment shop/web"]);
  });

  test("covers a late child, but not a dependent that appears during the run", () => {
    const read = agreeing(named(widgets), [widgets, held], { dependents: "delete" });
    read(0, worldOf(widgets, held));
    assert.equal(
      read(1, worldOf(widgets, terminating(held), configMap({ name: "late", ...here, ...ownedBy(held) }))).result,
      undefined,
    );
    assert.equal(read(2, worldOf(widgets, terminating(held), widget("new"))).result, "interrupted");
  });
});

test("the deadline stops writes at the timeout, and gives up on a read 5 s later", async () => {
  const timers = new Map<number, () => void>();
  const clock = { now: () => 0, sleep: (ms) => new Promise<void>((resolve) => timers.set(ms, resolve)) };
  const deadline = new Deadline(600, clock);
  const stuckRead = deadline.within(new Promise(() => {}));
  assert.equal(deadline.stop.aborted, false);
  await timers.get(600_000)();
  assert.equal(deadline.stop.aborted, true);
  deadline.throwIfOver();
  timers.get(605_000)();
  assert.equal(await stuckRead, undefined);
  assert.throws(() => deadline.throwIfOver());
});
