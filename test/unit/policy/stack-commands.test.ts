import assert from "node:assert/strict";
import { test } from "node:test";
import type { Remedy } from "../../../provider/contract/events";
import type { Policy } from "../../../provider/contract/request";
import { stackCommands, type Planned } from "../../../provider/policy/stack-commands";

/** A component whose plan takes a claim along under `volumes: "delete"`, if it has one. */
function planned(name: string, args: object, hasClaim = false): Planned {
  const planUnder = ({ volumes }: Policy) => ({
    uids: hasClaim && volumes === "delete" ? ["claim"] : [],
    refusals: [],
  });
  return { urn: name, state: { name, args, connection: {} }, planUnder } as never;
}

function lift(components: Planned[], remedies: Record<string, Remedy>, env = {}) {
  const operation = { kind: "destroy", whole: true, replay: ["pulumi", "destroy"] } as const;
  return stackCommands(components, operation, env).lift(new Map(Object.entries(remedies)));
}

const REMEDIES = { disks: { dependents: "delete", volumes: "delete" }, app: { dependents: "delete" } } as const;
const disks = planned("disks", {}, true);

test("one command lifts the refusals of several components, and names only those", () => {
  assert.equal(
    lift([disks, planned("app", {}), planned("other", {}, true)], REMEDIES),
    "K8S_TEARDOWN_ONLY=disks,app K8S_TEARDOWN_DEPENDENTS=delete K8S_TEARDOWN_VOLUMES=delete pulumi destroy",
  );
});

test("no command is shared if one component's consent would destroy data that another keeps", () => {
  for (const args of [{}, { volumes: "keep" }])
    assert.equal(lift([disks, planned("app", args, true)], REMEDIES), undefined);
});

test("an override that restrains every component stays in force, or no command is shared", () => {
  const other = planned("other", { volumes: "delete" }, true);
  const env = { K8S_TEARDOWN_VOLUMES: "keep" };
  assert.equal(lift([disks, planned("app", {}), other], REMEDIES, env), undefined);
  assert.equal(
    lift([disks, planned("app", {}), other], { disks: REMEDIES.app, app: REMEDIES.app }, env),
    "K8S_TEARDOWN_VOLUMES=keep K8S_TEARDOWN_DEPENDENTS=delete pulumi destroy",
  );
});
