import assert from "node:assert/strict";
import { test } from "node:test";
import { parseArguments } from "../../../provider/cli/arguments";
import { commandsFor } from "../../../provider/cli/rerun";
import { externalConsentOf, hasConsent, merged, POLICIES } from "../../../provider/contract/policy-table";
import { DEFAULT_POLICY } from "../../../provider/contract/request";
import { overrideProblems, overridesFor } from "../../../provider/policy/overrides";
import { policyOf } from "../../../provider/policy/policy";
import { rerunCommand, restraintWarning } from "../../../provider/policy/rerun";

const DATABASE = { group: "rds.aws", kind: "DBInstance" };
const SUBNETS = { group: "rds.aws", kind: "DBSubnetGroup" };
const BUCKET = { group: "s3.aws", kind: "Bucket" };
const consents = (settings) => [DATABASE, SUBNETS, BUCKET].map((kind) => externalConsentOf(settings, kind)).join(" ");
const parse = (line) => parseArguments(line.split(" "), ["k8s-teardown"]);
const overrides = (external?) => overridesFor("eks", { K8S_TEARDOWN_EXTERNAL: external });
const destroy = (external) => ({
  ...{ name: "eks", env: {}, wholeDestroy: true, overrides: overrides(external) },
  operation: { kind: "destroy", whole: true, replay: ["pulumi", "destroy"] },
});

test("the defaults delete nothing by policy and force nothing", () => {
  assert.deepEqual(merged(DEFAULT_POLICY), {
    ...{ dependents: "wait", volumes: "wait", external: "wait", outOfScope: "refuse", keepMarkers: "respect" },
    ...{ propagation: "auto", timeoutSeconds: 600, releaseFinalizers: [] },
  });
});

test("every value of every policy reads back as it is printed", () => {
  for (const { values = [], read, write } of POLICIES)
    for (const word of values) assert.deepEqual(write(read(word)), [word]);
});

test("a row says where its flag may stand, and whether its value keeps something", () => {
  for (const { values = [], read, flag, onlyFor } of POLICIES) {
    for (const word of values) assert.equal(hasConsent(read(word), "keep"), word === "keep");
    if (onlyFor === "cluster") assert.throws(() => parse(`plan ns/a ${flag.name} ${values[0]}`), /only with --whole/);
  }
  assert.ok(hasConsent({ externalKinds: { "rds.aws": "keep" } }, "keep"));
  assert.ok(!hasConsent({ externalKinds: { "rds.keep": "delete" } }, "keep"));
});

test("the more exact consent wins, as flags, as a variable and as arguments", () => {
  const words = ["DBSubnetGroup.rds.aws=delete", "rds.aws=keep", "wait"];
  const args = { external: "wait", externalKinds: { "DBSubnetGroup.rds.aws": "delete", "rds.aws": "keep" } };
  for (const settings of [
    parse(`plan --whole-cluster ${words.map((word) => `--external ${word}`).join(" ")}`).flags,
    policyOf({ args: {} }, overrides(words.join(", ")), true),
    policyOf({ args }, overrides(), true),
  ])
    assert.equal(consents(settings), "keep delete wait");
  assert.equal(externalConsentOf({}, { group: "constructor", kind: "A" }), "wait");
});

test("a variable's delete spares the kinds that the program keeps, and its keep holds back those that it deletes", () => {
  const args = {
    externalKinds: { "DBInstance.rds.aws": "keep", "DBSubnetGroup.rds.aws": "delete", "s3.aws": "delete" },
  };
  const under = (variable, isWhole = true) => consents(policyOf({ args }, overrides(variable), isWhole));
  assert.equal(under("delete"), "keep delete delete");
  assert.equal(under("keep"), "keep keep keep");
  assert.equal(under("rds.aws=keep"), "keep keep delete");
  assert.equal(under("DBInstance.rds.aws=delete"), "delete delete delete");
  assert.equal(under("delete", false), "keep wait wait");
});

test("a printed command repeats the consents in force beside the one that it adds", () => {
  const remedy = { externalKinds: { "s3.aws": "delete" } };
  assert.equal(
    commandsFor(parse("plan --whole-cluster --context c --external rds.aws=keep")).rerun(remedy),
    "k8s-teardown delete --whole-cluster --context c --external rds.aws=keep --external s3.aws=delete",
  );
  assert.equal(
    rerunCommand(destroy("rds.aws=keep"), remedy),
    "K8S_TEARDOWN_ONLY=eks K8S_TEARDOWN_EXTERNAL=rds.aws=keep,s3.aws=delete pulumi destroy",
  );
  assert.equal(rerunCommand({ ...destroy(undefined), wholeDestroy: false }, remedy), undefined);
  assert.match(restraintWarning(destroy("delete,rds.aws=keep")).join(), /lifts K8S_TEARDOWN_EXTERNAL=delete,rds/);
});

test("a consent that names no group, or no policy, is refused", () => {
  for (const word of ["rds.aws", "rds.aws=", "=keep", "*.aws=keep", "rds.aws/v1=keep", "a=b=keep", "rds.aws=Keep"]) {
    assert.throws(() => parse(`plan --whole-cluster --external ${word}`), /It must /, word);
    assert.match(overrideProblems({ K8S_TEARDOWN_EXTERNAL: `keep,${word}` }).join(), /^K8S_TEARDOWN_EXTERNAL must/);
  }
  assert.throws(() => parse("plan ns/a --external rds.aws=keep"), /only with --whole-cluster/);
});
