import fc from "fast-check";
import assert from "node:assert/strict";
import { test } from "node:test";
import { configMap, crd, READ, rule, WRITE } from "../../../rig/manifests/basics";
import { named } from "../../../support/audit-objects";
import { teardownOf } from "../../../support/planning";
import { blindTo, terminating } from "../../../support/rounds";
import { controller, finalized, idOf, ownedBy, widget, worldOf } from "../../../support/worlds";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 200), seed: Number(process.env.PROPERTY_SEED ?? 1) };
const STEPS = 16;

const RIGHTS = {
  subresource: [rule("acme.io", ["widgets", "widgets/status", "widgets/finalizers"], WRITE)],
  named: [rule("acme.io", "widgets", WRITE)],
  group: [rule("acme.io", "*", "*")],
  everything: [rule("*", "*", "*")],
  reading: [rule("acme.io", "widgets", READ)],
};

const scenarios = fc.record({
  right: fc.constantFrom("subresource", "named", "group", "everything"),
  neighbourRight: fc.constantFrom(...Object.keys(RIGHTS)),
  manager: fc.constantFrom("acme-operator", "manager"),
  dependents: fc.constantFrom("delete", "delete", "wait"),
  goes: fc.constantFrom("all", "all", "install", "install", "users"),
  users: fc.array(
    fc.record({
      isNamed: fc.boolean(),
      hasForeignOwner: fc.boolean(),
      appearsAt: fc.constantFrom(0, 0, 0, 1, 2),
      finalizeSteps: fc.constantFrom(0, 1, 3, Infinity),
    }),
    { minLength: 1, maxLength: 3 },
  ),
  outage: fc.record({
    kind: fc.constantFrom("Widget", "Deployment", "ClusterRoleBinding", "ConfigMap"),
    from: fc.nat(5),
    steps: fc.constantFrom(0, 0, 1, 2, Infinity),
  }),
});

test("whatever its rights, and whichever list fails, a controller outlives its finalizers, and success is true", () => {
  const counts = { done: 0, stopped: 0, held: 0 };
  const property = fc.property(scenarios, ({ right, neighbourRight, manager, dependents, goes, users, outage }) => {
    const install = controller("acme-operator", RIGHTS[right]);
    const definition = crd({ group: "acme.io", kind: "Widget" });
    const foreignOwner = configMap({ name: "anchor", namespace: "shop" });
    const bystanders = [foreignOwner, ...controller("dashboard", RIGHTS[neighbourRight], { namespace: "tools" })];
    const widgets = users.map((user, index) => {
      const made = widget(`w${index}`, "shop", "acme.io", user.hasForeignOwner ? ownedBy(foreignOwner) : {});
      return { ...user, object: finalized(made, "acme.io/cleanup", manager) };
    });
    const namedWidgets = widgets.flatMap(({ isNamed, appearsAt, object }) => (isNamed && !appearsAt ? object : []));
    const targets = [...{ all: [...install, definition], install, users: [] }[goes], ...namedWidgets];
    const read = teardownOf(named(...targets), { dependents } as never);

    const deletedAt = new Map<string, number>();
    const isStanding = (object) => !deletedAt.has(idOf(object));
    let hasHeld = false;
    for (let step = 0; step < STEPS; step++) {
      // Nobody makes a user once the install has begun to go: no teardown could answer for that one.
      const installGoneAt = Math.min(...[definition, ...install].map((one) => deletedAt.get(idOf(one)) ?? step));
      const live = widgets.flatMap(({ object, appearsAt, finalizeSteps }) => {
        const since = step - (deletedAt.get(idOf(object)) ?? Infinity);
        if (appearsAt > installGoneAt || since > finalizeSteps) return [];
        return since > 0 ? terminating(object) : object;
      });
      const whole = worldOf(bystanders, live, [definition, ...install].filter(isStanding));
      const isOut = step >= outage.from && step < outage.from + outage.steps;
      const isBlind = isOut && whole.kinds.some(({ kind }) => kind === outage.kind);
      const { result, decision } = read(step * 4, isBlind ? blindTo(whole, outage.kind, { denied: false }) : whole);

      if (result === "done") {
        assert.deepEqual(targets.filter(isStanding).map(idOf), []);
        assert.deepEqual(live.filter((one) => !isStanding(one)).map(idOf), []);
        counts.done++;
        counts.held += Number(hasHeld);
        return;
      }
      if (result !== undefined) return void counts.stopped++;
      hasHeld ||= live.length > 0;
      for (const { member } of decision.type === "write" ? decision.writes : []) {
        const { uid } = member.object;
        assert.ok(!bystanders.some((one) => idOf(one) === uid), `${uid} was deleted`);
        // A neighbour that may write widgets too can be taken for their controller, unless a field manager tells them apart.
        const isEvident = goes === "all" || neighbourRight === "reading" || manager === "acme-operator";
        const isLifeline = [definition, ...install].some((one) => idOf(one) === uid);
        if (isLifeline && isEvident) assert.deepEqual(live.map(idOf), [], `${uid} was deleted before its users`);
        if (!deletedAt.has(uid)) deletedAt.set(uid, step);
      }
    }
    assert.ok(
      widgets.some(({ finalizeSteps }) => finalizeSteps === Infinity),
      "The teardown never ended",
    );
  });
  fc.assert(property, RUNS);
  assert.ok(counts.done >= 10 && counts.held >= 10 && counts.stopped >= 10, JSON.stringify(counts));
});
