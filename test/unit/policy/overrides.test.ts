import assert from "node:assert/strict";
import { test } from "node:test";
import { operationOf } from "../../../provider/stack/operation";
import { overrideProblems, overridesFor } from "../../../provider/policy/overrides";
import { policyOf } from "../../../provider/policy/policy";
import { kubectlFlags, rerunCommand, restraintWarning, skipCommand } from "../../../provider/policy/rerun";
import { Successors } from "../../../provider/stack/successors";

const env = (variables) => Object.fromEntries(Object.entries(variables).map(([k, v]) => [`K8S_TEARDOWN_${k}`, v]));
const overrides = (variables = {}) => overridesFor("ebs", env(variables));
const operation = (line) => operationOf({ args: line.split(" "), joined: false }, {});
const step = (line, variables = {}) => ({
  name: "ebs",
  operation: operation(line),
  overrides: overrides(variables),
  env: {},
  wholeDestroy: line.startsWith("destroy"),
});

const FORCEFUL = {
  dependents: "delete",
  volumes: "delete",
  keepMarkers: "ignore",
  releaseFinalizers: [{ name: "a.io/x" }],
};
const FORCEFUL_VARIABLES = {
  DEPENDENTS: "delete",
  VOLUMES: "delete",
  KEEP_MARKERS: "ignore",
  RELEASE_FINALIZERS: "a.io/x",
};

test("outside a whole destroy, neither arguments nor overrides delete, force or release", () => {
  const cautious = policyOf({ args: {} }, overrides(), true);
  assert.deepEqual(policyOf({ args: FORCEFUL }, overrides(), false), cautious);
  assert.deepEqual(policyOf({ args: {} }, overrides(FORCEFUL_VARIABLES), false), cautious);
  assert.equal(policyOf({ args: { volumes: "keep" } }, overrides(), false).volumes, "keep");
});

test("only an override reaches what a stack manages", () => {
  const policy = policyOf({ args: FORCEFUL }, overrides({ VOLUMES: "delete" }), true);
  assert.deepEqual(policy.evenManaged, { dependents: false, volumes: true });
  assert.deepEqual([policy.dependents, policy.keepMarkers], ["delete", "ignore"]);
  assert.deepEqual(policy.releaseFinalizers, [{ name: "a.io/x", afterSeconds: 60 }]);
});

test("the timeout comes from the override, the argument, customTimeouts or the default, in that order", () => {
  const timeout = (inputs, variables?) => policyOf(inputs, overrides(variables), true).timeoutSeconds;
  assert.equal(timeout({ args: { timeoutSeconds: 5 }, deleteTimeout: "2m" }, { TIMEOUT: "1h" }), 3600);
  assert.equal(timeout({ args: { timeoutSeconds: 5 }, deleteTimeout: "2m" }), 5);
  assert.equal(timeout({ args: {}, deleteTimeout: "2m" }), 120);
  assert.equal(timeout({ args: {} }), 600);
});

test("ONLY, SKIP and DESTROY match whole names", () => {
  assert.equal(overrides({ ONLY: "lb, ebs", VOLUMES: "delete" }).volumes, "delete");
  const others = overrides({ ONLY: "ebs-2", VOLUMES: "delete", KUBECONFIG: "/k", SKIP: "eb,bs", DESTROY: "ebs" });
  assert.deepEqual(
    [others.volumes, others.kubeconfig, others.skip, others.destroy],
    [undefined, undefined, false, true],
  );
});

test("every bad override is reported at once, and a kubeconfig is not echoed", () => {
  const problems = overrideProblems(
    env({
      VOLUMES: "Delete",
      TIMEOUT: "10",
      RELEASE_FINALIZERS: "a.io/x=soon,kubernetes.io/pvc-protection",
      KUBECONFIG: "users:\n- token: hunter2",
      ONLY: "",
      VOLUME: "delete",
      DEPENDENTS: "",
    }),
  );
  const expected = [
    /^K8S_TEARDOWN_VOLUMES must be "wait", "keep" or "delete"/,
    /^K8S_TEARDOWN_TIMEOUT must be a duration/,
    /^K8S_TEARDOWN_RELEASE_FINALIZERS .*soon.*pvc-protection is never released/,
    /^K8S_TEARDOWN_KUBECONFIG must be a path/,
    /^K8S_TEARDOWN_ONLY must not be empty/,
    /^K8S_TEARDOWN_VOLUME is not a known variable.*VOLUMES/,
  ];
  assert.equal(problems.length, expected.length);
  expected.forEach((pattern, index) => assert.match(problems[index], pattern));
  assert.doesNotMatch(problems.join(), /hunter2/);
});

test("a printed command is for this component alone, and carries the overrides in force", () => {
  assert.equal(
    rerunCommand(step("destroy -ys dev", { ONLY: "ebs,lb", TIMEOUT: "1m", SKIP: "old" }), { volumes: "delete" }),
    "K8S_TEARDOWN_ONLY=ebs K8S_TEARDOWN_TIMEOUT=1m K8S_TEARDOWN_VOLUMES=delete K8S_TEARDOWN_SKIP=old pulumi destroy --yes --stack=dev",
  );
  assert.equal(
    rerunCommand(step("destroy", { ONLY: "lb", DEPENDENTS: "delete" }), { volumes: "keep" }),
    "K8S_TEARDOWN_ONLY=ebs K8S_TEARDOWN_VOLUMES=keep pulumi destroy",
  );
  assert.equal(rerunCommand(step("destroy")), "pulumi destroy");
});

test("a printed command never silently lifts an override that holds other components back", () => {
  const all = step("destroy", { VOLUMES: "keep" });
  assert.equal(rerunCommand(all), "K8S_TEARDOWN_VOLUMES=keep pulumi destroy");
  assert.equal(skipCommand(all), "K8S_TEARDOWN_VOLUMES=keep K8S_TEARDOWN_SKIP=ebs pulumi destroy");
  const another = step("destroy", { DEPENDENTS: "wait", ONLY: "lb" });
  assert.equal(rerunCommand(another), "K8S_TEARDOWN_DEPENDENTS=wait K8S_TEARDOWN_ONLY=lb pulumi destroy");

  assert.match(rerunCommand(all, { dependents: "delete" }), /^K8S_TEARDOWN_ONLY=ebs /);
  assert.match(restraintWarning(all).join(), /lifts K8S_TEARDOWN_VOLUMES=keep from the other components/);
  assert.match(restraintWarning(another).join(), /lifts K8S_TEARDOWN_DEPENDENTS=wait/);
  for (const variables of [{ VOLUMES: "keep", ONLY: "ebs" }, { VOLUMES: "delete" }]) {
    assert.deepEqual(restraintWarning(step("destroy", variables)), []);
  }
});

test("a printed command keeps the variables that chose the stack and the targets", () => {
  assert.equal(
    skipCommand({ ...step("destroy"), env: { PULUMI_STACK: "dev", PULUMI_OPTION_TARGET: "urn:a" } }),
    "K8S_TEARDOWN_SKIP=ebs PULUMI_STACK=dev PULUMI_OPTION_TARGET=urn:a pulumi destroy",
  );
});

test("a printed kubectl command cannot reach another cluster than the component's", () => {
  const flags = (connection, override?) =>
    kubectlFlags(connection, { overrides: { kubeconfig: override }, env: {} }).join(" ");
  assert.equal(flags({}), "");
  assert.equal(flags({ context: "a", cluster: "b" }), "--context a --cluster b");
  assert.equal(flags({ kubeconfig: __filename }), `--kubeconfig ${__filename}`);
  assert.equal(flags({ kubeconfig: "users:\n- token: hunter2" }), "--kubeconfig KUBECONFIG_OF_THIS_CLUSTER");
  assert.equal(flags({ kubeconfig: "users: []", context: "a" }, __filename), `--kubeconfig ${__filename} --context a`);
});

test("a printed release repeats those that the program asks for", () => {
  const remedy = { releaseFinalizers: [{ name: "b.io/y", afterSeconds: 0 }] };
  assert.match(
    rerunCommand(step("destroy"), remedy, [{ name: "a.io/x", afterSeconds: 30 }]),
    /=a.io\/x=30s,b.io\/y=0s /,
  );
});

test("outside a whole destroy, no printed command deletes or forces", () => {
  const up = step("up", { ...FORCEFUL_VARIABLES, SKIP: "old" });
  for (const [key, value] of Object.entries(FORCEFUL)) assert.equal(rerunCommand(up, { [key]: value }), undefined, key);
  assert.equal(skipCommand(up), "K8S_TEARDOWN_SKIP=old,ebs pulumi up");
});

test("a successor is another resource, in the same cluster, that the program still declares", () => {
  const state = (logUrn, uid = "a") => ({ type: "CsiDriverGuard", logUrn, identity: { landmarks: [{ uid }] } });
  const successors = new Successors();
  const found = (line = "up") => successors.beside(state("old"), operation(line)).map(({ logUrn }) => logUrn);

  successors.noteWritten("old", state("old"));
  successors.noteDeleting("old");
  successors.noteWritten("elsewhere", state("elsewhere", "b"));
  successors.noteUnchanged("refreshed", state("refreshed"));
  assert.deepEqual(found(), []);

  successors.noteChecked("declared");
  successors.noteUnchanged("declared", state("declared"));
  assert.deepEqual(found(), ["declared"]);
  assert.deepEqual(found("destroy -t urn"), []);

  successors.noteDeleting("declared");
  assert.deepEqual(found(), []);
});
