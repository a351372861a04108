import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import * as teardown from "../../index";
import { STATE_FORMAT } from "../../provider/resources/stub";
import { checkout, useRig } from "../rig";
import { fails, standing, succeeds } from "./declared";
import { sixComponents } from "./six-components";

const rig = useRig();

const fixture = (format, name) => fs.readFileSync(path.join(checkout, `test/fixtures/format-${format}`, name), "utf8");

/** Makes the recorded objects again, and returns the recorded state with this cluster's UIDs as its only change. */
async function restore(format: number) {
  const { found, created } = JSON.parse(fixture(format, "cluster.json"));
  const uids = new Map<string, string>();
  const translate = (text) => text.replace(/[0-9a-f-]{36}/g, (uid) => uids.get(uid) ?? uid);
  for (const object of found) uids.set(object.metadata.uid, (await rig.api.get(object)).metadata.uid);
  for (const object of created) {
    const copy = JSON.parse(translate(JSON.stringify(object)));
    for (const field of ["uid", "resourceVersion"]) delete copy.metadata[field];
    for (const field of ["clusterIP", "clusterIPs"]) delete copy.spec?.[field];
    uids.set(object.metadata.uid, (await rig.api.create(copy)).metadata.uid);
  }
  return { created, state: translate(fixture(format, "stack.json")) };
}

test("the current format has a record of every component", () => {
  const { resources } = JSON.parse(fixture(STATE_FORMAT, "stack.json")).deployment;
  const recorded = resources.flatMap(({ type }) => /^kubernetes-teardown:index:(\w+)$/.exec(type)?.[1] ?? []);
  assert.deepEqual(recorded.sort(), Object.keys(teardown).sort());
});

for (let format = 1; format <= STATE_FORMAT; format++) {
  test(`a recorded state of format ${format} is destroyed, and refused if it claims a newer one`, async () => {
    const { project, users, assertDestroyed } = await sixComponents(rig);
    const { created, state } = await restore(format);
    const load = (text) => {
      project.write({ "stack.json": text });
      return succeeds(project.pulumi(["stack", "import", "--file", "stack.json"]));
    };

    const untouched = await standing(rig, [...created, ...users]);
    await load(state.replaceAll(`"format": ${format},`, `"format": ${STATE_FORMAT + 1},`));
    const refusal = await fails(project.destroy());
    assert.match(refusal, new RegExp(`format ${STATE_FORMAT + 1}, written by a newer .* Upgrade the package`));
    await untouched();

    await load(state);
    await succeeds(project.destroy());
    await assertDestroyed();
  });
}
