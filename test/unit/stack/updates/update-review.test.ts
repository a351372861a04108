import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ClusterError } from "../../../../provider/cluster/index";
import { overridesFor } from "../../../../provider/policy/overrides";
import { operationOf } from "../../../../provider/stack/operation";
import type { ProgramView } from "../../../../provider/stack/program-view";
import { recordOf } from "../../../../provider/stack/updates/removals";
import { UpdateReview } from "../../../../provider/stack/updates/update-review";
import { keyOf } from "../../../../provider/stack/urn";
import { component, resource, stackOf } from "../../../support/stacks";

const guard = component("OperatorGuard", "main");
const shop = resource("kubernetes:core/v1:Namespace", "shop");
const viewOf = (...resources): ProgramView => ({
  ...{ stack: "dev", isPreview: false, isWholeProgram: true, hasAllHeld: true },
  resources: resources.map(({ urn }) => ({ key: keyOf(urn), isCertain: true })),
});

/** The problems with an update that now declares these resources, after one that declared the guard and a namespace. */
async function problemsOf(exportStack, declared, { env = {}, args = {}, connection = {} } = {}) {
  const operation = operationOf({ args: ["up", "--yes"], joined: false }, env);
  const call = { name: "main", operation, env, overrides: overridesFor("main", env), log: { warn: () => undefined } };
  const reviewed = {
    inputs: { ...guard.outputs, args, connection },
    formerUrn: guard.urn,
    target: {},
    view: viewOf(...declared),
    record: recordOf(viewOf(guard, shop)),
  };
  return (await new UpdateReview({ exportStack, operation }).problemsOf(reviewed as never, call as never)).join("\n");
}

describe("while the state cannot be read", () => {
  const failing = async () => assert.fail("the backend is down");
  const UNCHECKED = /could not be checked[^]*the backend is down/;

  test("an update that removes an object is refused, and one that removes nothing is not", async () => {
    assert.match(await problemsOf(failing, [guard]), UNCHECKED);
    assert.equal(await problemsOf(failing, [guard, shop]), "");
  });

  test("only the printed variables let it go ahead, and no argument does", async () => {
    const printed = [...(await problemsOf(failing, [guard])).matchAll(/(K8S_TEARDOWN_\w+)=(\S+)/g)];
    const env = Object.fromEntries(printed.map(([, name, value]) => [name, value]));
    assert.deepEqual(env, {
      K8S_TEARDOWN_ONLY: "main",
      K8S_TEARDOWN_DEPENDENTS: "keep",
      K8S_TEARDOWN_VOLUMES: "delete",
    });
    assert.equal(await problemsOf(failing, [guard], { env }), "");
    assert.match(await problemsOf(failing, [guard], { args: { dependents: "keep", volumes: "delete" } }), UNCHECKED);
  });
});

test("deleteUnreachable does not let an update remove objects unchecked during an outage", async () => {
  const away = () => Promise.reject(new ClusterError("unreachable", "no answer"));
  const lenient = { connection: { deleteUnreachable: true } };
  assert.match(await problemsOf(away, [guard], lenient), /could not be checked/);
  assert.equal(await problemsOf(away, [guard, shop], lenient), "");
});

test("an export without the guard is no proof that nothing is removed", async () => {
  assert.match(await problemsOf(async () => stackOf(), [guard]), /shows a stack without main/);
});
