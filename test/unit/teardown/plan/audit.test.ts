import fc from "fast-check";
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../provider/objects/world";
import { leftoversOf } from "../../../../provider/teardown/plan/leftovers";
import { unreadVolumesWarning } from "../../../../provider/teardown/plan/required-lists";
import { configMap, crd } from "../../../rig/manifests/basics";
import { service } from "../../../rig/manifests/networking";
import { deployment } from "../../../rig/manifests/workloads";
import {
  APPLIED_BY_FLUX,
  boundClaim,
  kustomizationOf,
  named,
  reborn,
  webhookFor,
} from "../../../support/audit-objects";
import { teardownOf } from "../../../support/planning";
import { blindTo, refOf, terminating } from "../../../support/rounds";
import { finalized, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";

const here = { namespace: "shop" };
const settings = configMap({ name: "settings", ...here });
const bystander = configMap({ name: "bystander", ...here });
const pinned = (object) => ({ ...refOf(object), uid: idOf(object) });

describe("what a GitOps parent should prune", () => {
  const applied = configMap({ name: "applied", ...here, labels: APPLIED_BY_FLUX });
  const parent = kustomizationOf(applied);
  const afterParent = () => {
    const read = teardownOf(named(parent), { dependents: "delete" });
    assert.deepEqual(read(0, worldOf(parent, applied)).writes, ["delete Kustomization shop/apps"]);
    return read;
  };

  test("fails the run if it survives, and is not deleted in the parent's place", () => {
    const read = afterParent();
    const rounds = [1, 5, 17].map((seconds) => read(seconds, worldOf(applied)));
    assert.deepEqual(
      rounds.map(({ result }) => result),
      [undefined, undefined, "blocked"],
    );
    assert.deepEqual(
      rounds.flatMap(({ writes }) => writes),
      [],
    );
    assert.deepEqual(rounds[2].refusals, ["not-pruned: ConfigMap shop/applied"]);
    const [leftover] = leftoversOf(rounds[2].round.plan, rounds[2].request, new Set());
    assert.deepEqual(leftover, { ...pinned(applied), isFoundByName: false });
  });

  test("may go a little after the parent", () => {
    const read = afterParent();
    for (const [seconds, object] of [
      [1, applied],
      [9, terminating(applied, "a.io/slow")],
      [60, terminating(applied, "a.io/slow")],
    ] as const) {
      assert.equal(read(seconds, worldOf(object)).result, undefined);
    }
    read(61, worldOf(bystander));
    assert.equal(read(62, worldOf(bystander)).result, "done");
  });

  test("is reported as left once another parent has taken it over", () => {
    const read = afterParent();
    const labels = { ...APPLIED_BY_FLUX, "kustomize.toolkit.fluxcd.io/name": "other" };
    const world = worldOf(configMap({ name: "applied", ...here, labels }));
    read(1, world);
    const { result, left } = read(2, world);
    assert.deepEqual([result, Object.keys(left)], ["done", ["ConfigMap shop/applied"]]);
  });
});

describe("an object under the name of a target", () => {
  test("fails the run if we deleted the target", () => {
    const read = teardownOf(named(settings));
    read(0, worldOf(settings));
    read(1, worldOf(reborn(settings)));
    const { result, refusals, writes } = read(2, worldOf(reborn(settings)));
    assert.deepEqual([result, refusals, writes], ["refused", ["came-back: ConfigMap shop/settings"], []]);
  });

  test("does not, if someone else replaced the target first", () => {
    const read = teardownOf(named(settings));
    read(0, worldOf(settings), { history: new Map([[idOf(settings), new Map()]]) });
    read(1, worldOf(reborn(settings)));
    assert.equal(read(2, worldOf(reborn(settings))).result, "done");
  });
});

describe("a fail-closed webhook", () => {
  const backend = deployment({ name: "engine", ...here });
  const front = service({ name: "engine", ...here, spec: { selector: backend.spec.template.metadata.labels } });
  const webhook = webhookFor("policy", front);
  const DELETE_WEBHOOK = ["delete ValidatingWebhookConfiguration policy"];

  test("that is put back after its Service has gone is deleted again", () => {
    const read = teardownOf(named(backend, front), { dependents: "delete" });
    assert.deepEqual(read(0, worldOf(backend, front, webhook)).writes, DELETE_WEBHOOK);
    read(1, worldOf(backend, front));
    assert.equal(read(2, worldOf(backend, front)).writes.length, 2);
    read(3, worldOf(reborn(webhook)));
    const again = read(6, worldOf(reborn(webhook)));
    assert.deepEqual([again.result, again.writes], [undefined, DELETE_WEBHOOK]);
  });

  test("that keeps being put back goes after its backend", () => {
    const read = teardownOf(named(backend, front), { dependents: "delete" });
    const writes = [1, 2, 3, 3].flatMap(
      (generation, index) => read(index * 5, worldOf(backend, front, reborn(webhook, generation))).writes,
    );
    assert.equal(writes.filter((write) => write === DELETE_WEBHOOK[0]).length, 2);
    assert.ok(writes.includes("delete Deployment shop/engine"), writes.join());
    assert.deepEqual(
      [20, 25].flatMap((seconds) => read(seconds, worldOf(reborn(webhook, 3))).writes),
      DELETE_WEBHOOK,
    );
  });

  test("keeps a rerun from succeeding once the Service is gone", () => {
    assert.deepEqual(teardownOf(named(front))(0, worldOf(webhook)).refusals, [
      "in-use: ValidatingWebhookConfiguration policy",
    ]);
    assert.equal(teardownOf(named(settings))(0, worldOf(webhook)).result, "done");
  });

  test("beside a working one holds its backend, and is never deleted", () => {
    const other = service({ name: "other", namespace: "elsewhere" });
    const world = worldOf(front, other, webhookFor("shared", front, other));
    const { writes, refusals } = teardownOf(named(front), { dependents: "delete" })(0, world);
    assert.deepEqual([writes, refusals], [[], ["webhook-down: ValidatingWebhookConfiguration shared"]]);
    assert.deepEqual(teardownOf(named(front), { dependents: "keep" })(0, world).writes, ["delete Service shop/engine"]);
  });
});

test("a kind that is not served counts as gone only if its CRD is gone", () => {
  const status = { conditions: [{ type: "Established", status: "True" }] };
  const { objects, kinds } = worldOf({ ...crd({ group: "acme.io", kind: "Widget" }), status });
  const served = kinds.filter(({ kind }) => kind !== "Widget");
  const read = teardownOf(named(widget("w")));
  assert.deepEqual(
    [0, 11].map((seconds) => read(seconds, new World(objects, served)).result),
    [undefined, "blocked"],
  );
  assert.equal(read(12, new World([], served)).result, "done");
});

describe("a volume that cannot be listed", () => {
  const [claim, volume] = boundClaim("data");
  const lastRound = (denied) => {
    const read = teardownOf(named(claim), { volumes: "delete" });
    read(0, worldOf(claim));
    const world = blindTo(worldOf(volume), "PersistentVolume", { denied });
    read(1, world);
    return read(2, world);
  };

  test("is named in a warning of its own if the role lacks the right", () => {
    const { result, round } = lastRound(true);
    assert.equal(result, "done");
    assert.match(unreadVolumesWarning(round.plan.world, round.tracker.data).text, /^Disks may be left.* pv-data /);
  });

  test("is waited for otherwise", () => assert.equal(lastRound(false).result, undefined));
});

describe("a rerun", () => {
  const owner = configMap({ name: "owner", ...here });
  const child = configMap({ name: "child", ...here, ...ownedBy(owner) });
  const grandchild = finalized(service({ name: "web", ...here, ...ownedBy(child) }), "a.io/balancer");

  test("is told of a grandchild, and waits for it", () => {
    const { round, request } = teardownOf(named(owner))(0, worldOf(owner, child, grandchild));
    assert.deepEqual(leftoversOf(round.plan, request, new Set()), []);
    const leftovers = leftoversOf(round.plan, request, new Set([idOf(owner)]));
    assert.deepEqual(leftovers, [{ ...pinned(grandchild), isFoundByName: false }]);
    const read = teardownOf(named(owner), {}, { leftovers });
    assert.equal(read(100, worldOf(bystander, terminating(grandchild))).result, undefined);
    read(101, worldOf(bystander));
    assert.equal(read(102, worldOf(bystander)).result, "done");
  });

  test("deletes a leftover claim only with consent, and never another object or a namesake", () => {
    const [claim, volume] = boundClaim("data");
    const rerun = (policy, ...objects) =>
      teardownOf({ objects: [] }, policy, { leftovers: [claim, settings].map(pinned) })(0, worldOf(...objects));
    const all = { volumes: "delete", dependents: "delete" };
    assert.deepEqual(rerun(all, claim, volume).writes, ["delete PersistentVolumeClaim shop/data"]);
    assert.deepEqual(rerun({}, claim, volume).refusals, ["data: PersistentVolumeClaim shop/data"]);
    assert.deepEqual([rerun(all, settings).writes, rerun(all, settings).result], [[], undefined]);
    const keeping = rerun({ dependents: "keep" }, settings);
    assert.deepEqual([keeping.result, Object.keys(keeping.left)], ["done", ["ConfigMap shop/settings"]]);
    assert.equal(rerun(all, reborn(claim), reborn(settings)).result, "done");
  });
});

test("whatever the cluster does, success means that all is gone or reported, and that nothing came back", () => {
  const fate = fc.constantFrom("goes", "goes", "goes", "goes", "lingers", "returns", "escapes");
  const counts = { done: 0, failed: 0, reported: 0 };
  const property = fc.property(fc.array(fate, { minLength: 6, maxLength: 6 }), fc.boolean(), (fates, hasWebhook) => {
    const child = configMap({ name: "child", ...here, ...ownedBy(settings) });
    const applied = configMap({ name: "applied", ...here, labels: APPLIED_BY_FLUX });
    const [parent, front] = [kustomizationOf(applied), service({ name: "front", ...here })];
    const planned = [settings, child, parent, applied, front, ...(hasWebhook ? [webhookFor("policy", front)] : [])];
    const fateOf = (object) => fates[planned.findIndex((one) => idOf(one) === idOf(object))];
    const deletedAt = new Map<string, number>();
    const stateOf = (object, step) => {
      const since = step - (deletedAt.get(idOf(object)) ?? Infinity);
      if (since < 0) return [object];
      if (fateOf(object) === "escapes" && object === applied) return [object];
      if (fateOf(object) === "escapes" && object === child)
        return [configMap({ name: "child", ...here, ...ownedBy(bystander) })];
      if (fateOf(object) === "lingers" && since < 4) return [terminating(object, "a.io/slow")];
      return fateOf(object) === "returns" && since > 0 && !deletedAt.has(reborn(object).metadata.uid)
        ? [reborn(object)]
        : [];
    };

    const read = teardownOf(named(settings, parent, front), { dependents: "delete" });
    for (let step = 0; step < 30; step++) {
      const objects = planned.flatMap((object) => stateOf(object, step));
      const { result, left, decision } = read(step * 4, worldOf(bystander, objects));
      if (result !== undefined && result !== "done") return void counts.failed++;
      if (result === "done") {
        for (const object of objects) {
          assert.ok(idOf(object) in left, `${idOf(object)} is there, and is not reported`);
          assert.ok(
            object.metadata.name === "child" || (object.metadata.name === "applied" && object !== applied),
            idOf(object),
          );
        }
        counts.reported += Number(objects.length > 0);
        return void counts.done++;
      }
      for (const { member } of decision.type === "write" ? decision.writes : []) {
        assert.ok(!["bystander", "applied"].includes(member.object.name), `${member.object.name} was deleted`);
        const taken = { settings: [child], apps: [applied] }[member.object.name] ?? [];
        for (const uid of [member.object.uid, ...taken.map(idOf)])
          if (!deletedAt.has(uid)) deletedAt.set(uid, step + 1);
      }
    }
    assert.fail("The teardown never ended");
  });
  fc.assert(property, {
    numRuns: Number(process.env.PROPERTY_RUNS ?? 100),
    seed: Number(process.env.PROPERTY_SEED ?? 1),
  });
  assert.ok(counts.done >= 10 && counts.failed >= 10 && counts.reported >= 3, JSON.stringify(counts));
});
