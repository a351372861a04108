import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { packManifests } from "../../../../provider/resources/sets/set-manifests";
import { HOOK_STARTED, HOOKS_DONE, hooksOf, successRecordOf } from "../../../../provider/teardown/plan/hooks";
import { configMap, namespace, serviceAccount } from "../../../rig/manifests/basics";
import { job } from "../../../rig/manifests/workloads";
import { named } from "../../../support/audit-objects";
import { planOf } from "../../../support/planning";

const here = { namespace: "shop" };
const marked = (events, weight?) => ({
  annotations: { "helm.sh/hook": events, ...(weight && { "helm.sh/hook-weight": weight }) },
});
const wipe = job({ name: "wipe", ...here, ...marked("pre-delete") });
const [home, settings] = [namespace("shop"), configMap({ name: "settings", ...here })];

function madeOn(day, object, annotations = {}, condition?) {
  const metadata = {
    ...object.metadata,
    creationTimestamp: `2020-01-0${day}T00:00:00Z`,
    annotations: { ...object.metadata.annotations, ...annotations },
  };
  return { ...object, metadata, status: { conditions: condition && [{ type: condition, status: "True" }] } };
}

function read(live, hooks = [wipe]) {
  const target = { ...named(home, settings, ...hooks), abandonKept: true, hooks };
  const { plan, request, round } = planOf(target, { hooks: "run" }, live);
  return { ...hooksOf(plan, request, round.tracker), plan };
}

const stateOf = (...live) => read(live).hooks[0].state;

test("hooks are ordered by weight as a number, and Jobs come after what they may need", () => {
  const hooks = [
    job({ name: "ten", ...here, ...marked("pre-delete", "10") }),
    job({ name: "nine", ...here, ...marked("pre-delete", " 9") }),
    job({ name: "a-unweighed", ...here, ...marked("pre-delete", "heavy") }),
    serviceAccount({ name: "z", ...here, ...marked("pre-delete") }),
    job({ name: "negative", ...here, ...marked("pre-delete", "-5") }),
  ];
  assert.deepEqual(
    read([settings], hooks).hooks.map(({ object }) => object.name),
    ["negative", "z", "a-unweighed", "nine", "ten"],
  );
});

describe("a hook is due", () => {
  const started = { [HOOK_STARTED]: "true" };

  test("unless a teardown has started it, and it has not failed", () => {
    const install = madeOn(1, settings);
    assert.equal(stateOf(install), "due");
    assert.equal(stateOf(install, madeOn(2, wipe, {}, "Complete")), "due");
    assert.equal(stateOf(install, madeOn(2, wipe, started, "Failed")), "due");
    assert.equal(stateOf(install, madeOn(2, wipe, started)), "running");
    assert.equal(stateOf(install, madeOn(2, wipe, started, "Complete")), "succeeded");
  });

  test("unless nothing is left to uninstall", () => {
    assert.equal(stateOf(configMap({ name: "bystander", ...here })), "unneeded");
    assert.equal(stateOf(home, madeOn(1, settings, { "helm.sh/resource-policy": "keep" })), "unneeded");
  });

  test("unless the object that goes last records the success of these very hooks", () => {
    const before = read([madeOn(1, home), madeOn(1, settings)]);
    const { value, carriers } = successRecordOf(before.plan, before.hooks, Date.parse("2020-01-02"));
    assert.deepEqual(
      carriers.map(({ kind }) => kind),
      ["Namespace"],
    );
    const recorded = madeOn(1, home, { [HOOKS_DONE]: value });
    assert.deepEqual([stateOf(recorded), read([recorded]).areOver], ["succeeded", true]);
    assert.equal(read([recorded], [job({ name: "other", ...here, ...marked("pre-delete") })]).hooks[0].state, "due");
    assert.equal(stateOf(recorded, madeOn(3, settings)), "due", "it has been installed again since");
  });

  test("again for a later install", () =>
    assert.equal(stateOf(madeOn(3, settings), madeOn(2, wipe, started, "Complete")), "due"));
});

test("a set never applies a hook that no install needs", () => {
  const shared = serviceAccount({ name: "shared", ...here, ...marked("pre-install, Pre-Delete") });
  const objects = [settings, wipe, shared, job({ name: "after", ...here, ...marked("post-delete") })];
  const skipped = { "argocd.argoproj.io/hook": "Skip", "helm.sh/hook": "test,pre-rollback" };
  objects.push(job({ name: "check", ...here, annotations: skipped }));
  const namesOf = (hooks) => {
    const packed = packManifests({ objects, hooks }, []);
    return [Object.values(JSON.parse(packed.text)), JSON.parse(packed.hooks)].map((all) =>
      all.map(({ metadata }) => metadata.name).sort(),
    );
  };
  assert.deepEqual(namesOf("run"), [
    ["settings", "shared"],
    ["after", "shared", "wipe"],
  ]);
  assert.deepEqual(namesOf(undefined), namesOf("run"), "the delete checks the hooks that nobody has decided on");
  assert.deepEqual(namesOf("skip"), [["settings", "shared"], []]);
});
