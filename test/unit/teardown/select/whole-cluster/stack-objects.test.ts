import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { database, EVERYTHING, ids, planOfDrain, requestOf } from "../../../../support/whole-cluster";
import { planOf } from "../../../../support/planning";
import { refOf } from "../../../../support/rounds";
import { idOf, ownedBy, runningPodOf, widget, withMetadata } from "../../../../support/worlds";
import { app, backup, balancer, byPulumi, claim, volume } from "./whole-cluster-support";

describe("the stack's own objects", () => {
  const own = [claim, balancer, database(), app].map(byPulumi);
  const objects = [...own, volume, runningPodOf(app)];

  test("go with no consent, since Pulumi deletes them next", () => {
    const { refusals, stages } = planOfDrain({ dependents: "wait", stack: { deleted: own } }, objects);
    assert.deepEqual([refusals, stages.flat().sort()], [[], ids(own)]);
  });

  test("stay if a policy keeps their kind of data", () => {
    const { members } = planOfDrain(
      { volumes: "keep", dependents: "keep", stack: { deleted: own } },
      claim,
      volume,
      balancer,
    );
    assert.deepEqual(members, []);
  });

  test("follow the policies if Pulumi only forgets them", () => {
    const stack = { forgotten: own };
    assert.deepEqual(planOfDrain({ stack }, objects).refusals, [
      `data: ${idOf(claim)}`,
      `external: ${idOf(database())}`,
    ]);
    assert.deepEqual(planOfDrain({ ...EVERYTHING, stack }, objects).refusals, []);
  });

  test("take along an external child only if Pulumi's delete would", () => {
    const [site, other] = [widget("site"), widget("other")];
    const refusalsOf = (parent, ...owners) =>
      planOfDrain({ stack: { deleted: [site] } }, parent, other, byPulumi(database("child", ownedBy(...owners))))
        .refusals;
    assert.deepEqual(refusalsOf(site, site), []);
    assert.ok(refusalsOf(site, site, other).includes("external: Widget shop/child"));
    assert.ok(refusalsOf(withMetadata(site, { finalizers: ["orphan"] }), site).includes("external: Widget shop/child"));
    const kept = planOfDrain(
      { external: "keep", stack: { deleted: [site] } },
      site,
      database("child", ownedBy(site)),
      database(),
    );
    assert.deepEqual([kept.stages, Object.keys(kept.left)], [[ids(site)], ids(database())]);
  });

  test("include a snapshot of a retained claim", () => {
    const stack = { deleted: [backup], retained: [claim] };
    assert.deepEqual(planOfDrain({ stack }, claim, volume, backup).stages, [ids(backup)]);
  });

  test("are known by UID, or by name together with a stack's mark", () => {
    const refusalsOf = (stack, object) => {
      const { policy } = requestOf({});
      const target = { wholeCluster: { stack: { deleted: [], forgotten: [], retained: [], ...stack } } };
      const { refusals, groups } = planOf(target, policy, object).plan;
      return groups.length === 0 ? "left" : refusals.map(({ code }) => code).join();
    };
    const [name, same] = [refOf(claim), { ...refOf(claim), uid: idOf(claim) }];
    assert.equal(refusalsOf({ deleted: [name] }, byPulumi(claim)), "");
    assert.equal(refusalsOf({ deleted: [name] }, claim), "data");
    assert.equal(refusalsOf({ deleted: [{ ...name, name: "gone" }] }, claim), "data");
    assert.equal(refusalsOf({ deleted: [{ ...name, uid: "of another cluster" }] }, byPulumi(claim)), "managed");
    assert.equal(refusalsOf({ deleted: [name], retained: [name] }, byPulumi(claim)), "left");
    assert.equal(refusalsOf({ deleted: [same], retained: [name] }, claim), "");
  });
});
