import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import * as exported from "../../../index";
import { POLICIES } from "../../../provider/contract/policy-table";
import { DEFAULT_POLICY } from "../../../provider/contract/request";
import schema from "../../../provider/plugin/schema.json";
import { lifecycleOf } from "../../../provider/resources/lifecycles";
import { deriveSchema } from "../../../scripts/schema";
import type { Json } from "../../rig";

const components = Object.entries<Json>(schema.resources).map(([token, spec]) => [token.split(":")[2], spec] as const);
const choicesOf = ({ $ref = "" }: Json) => schema.types[$ref.replace("#/types/", "")]?.enum?.map(({ value }) => value);

test("the schema is the one that the TypeScript arguments give", () => {
  const isCurrent = JSON.stringify(schema) === JSON.stringify(deriveSchema());
  assert.ok(isCurrent, "A component's arguments or their comments have changed. Run `npm run schema`.");
});

test("it offers every component, and describes every argument and output", () => {
  assert.deepEqual(
    components.map(([name]) => name),
    Object.keys(exported).sort(),
  );
  for (const [name, { description, inputProperties, properties }] of components) {
    assert.ok(description, name);
    for (const [key, each] of Object.entries<Json>({ ...inputProperties, ...properties })) {
      assert.ok(each.description, `${name}.${key} has no description`);
    }
  }
});

test("its arguments and their choices are those that the provider accepts", () => {
  for (const [name, { inputProperties }] of components) {
    const { properties } = z.toJSONSchema(lifecycleOf({ type: name } as Json).args, {
      io: "input",
      unrepresentable: "any",
    });
    const accepted = Object.entries<Json>(properties!).map(([key, each]) => [key, each.enum]);
    const offered = Object.entries<Json>(inputProperties).map(([key, each]) => [key, choicesOf(each)]);
    assert.deepEqual({ [name]: Object.fromEntries(offered) }, { [name]: Object.fromEntries(accepted) });
  }
});

// An SDK sends the schema's defaults as if the program had written them.
test("its defaults are the engine's, and leave customTimeouts in force", () => {
  const { inputProperties } = schema.resources["kubernetes-teardown:index:CsiDriverGuard"];
  for (const [name, { inputProperties: offered }] of components) {
    const defaults = { ...DEFAULT_POLICY, ...(name.startsWith("ClusterGuard") && { dependents: "delete" }) };
    for (const { keys, values } of POLICIES.filter(({ keys }) => keys[0] in offered))
      assert.equal(offered[keys[0]].default, values && defaults[keys[0]], `${name}.${keys[0]}`);
  }
  assert.equal(inputProperties.kubeconfig.secret, true);
});
