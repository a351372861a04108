import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import * as teardown from "../../index";
import { STATE_FORMAT } from "../../provider/stack/stub";
import { startRig } from "../rig";
import { fails, standing, succeeds } from "./declared";
import { fixture, fixtures, restore } from "./recordings";
import { allComponents, SET_OBJECTS, sixComponents } from "./six-components";

/** Each folder that scripts/record-state.ts has written. Several may have the same state format. */
const RECORDINGS = fs.readdirSync(fixtures).filter((name) => fs.existsSync(path.join(fixtures, name, "stack.json")));
const resourcesIn = (recording) => JSON.parse(fixture(recording, "stack.json")).deployment.resources;
const formatOf = (recording) => resourcesIn(recording).find(({ outputs }) => outputs?.format).outputs.format;
const componentsIn = (recording) =>
  resourcesIn(recording).flatMap(({ type }) => /^kubernetes-teardown:index:(\w+)$/.exec(type)?.[1] ?? []);

test("every component is in a recording, and so is every state format", () => {
  // A ClusterGuardBackstop stores the same resource as a ClusterGuard's own backstop.
  const components = Object.keys(teardown).filter((name) => name !== "ClusterGuardBackstop");
  assert.deepEqual([...new Set(RECORDINGS.flatMap(componentsIn))].sort(), components.sort());
  const formats = Array.from({ length: STATE_FORMAT }, (_, index) => index + 1);
  assert.deepEqual(new Set(RECORDINGS.map(formatOf)), new Set(formats));
});

for (const recording of RECORDINGS) {
  test(`the recorded state ${recording} is destroyed, and refused if it claims a newer format`, async (t) => {
    // Recordings use the same names in the cluster, so each needs its own.
    const rig = await startRig();
    t.after(() => rig.stop());
    const format = formatOf(recording);
    const setUp = componentsIn(recording).includes("ClusterGuard") ? allComponents : sixComponents;
    const { project, users, assertDestroyed } = await setUp(rig);
    const { created, state } = await restore(rig, recording);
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

test("a set that release 0.1.0 made is unchanged by the upgrade, and updates with nothing replaced", async (t) => {
  const rig = await startRig();
  t.after(() => rig.stop());
  const proxy = await rig.proxy();
  const { project, assertDestroyed } = await sixComponents(rig, () => proxy.kubeconfig);
  const { created, state } = await restore(rig, "format-1");
  project.write({ "stack.json": state });
  await succeeds(project.pulumi(["stack", "import", "--file", "stack.json"]));
  const spared = await standing(rig, created);
  const idsOf = (resources) => resources.map(({ urn, id }) => `${urn} ${id}`).sort();

  await project.up(["--refresh", "--expect-no-changes"]);
  assert.deepEqual(proxy.writes(), []);

  const [map, ...others] = SET_OBJECTS;
  for (const colour of ["green", "red"]) {
    proxy.requests.length = 0;
    project.write({ "data.json": JSON.stringify([{ ...map, data: { colour } }, ...others]) });
    assert.match((await project.up()).output, /1 changed: ConfigMap apps\/app/);
    assert.deepEqual((await rig.api.get(map)).data, { colour });
  }
  // The first update has recorded what it applied, so the second could leave the other objects alone.
  assert.deepEqual(
    proxy.writes().filter(({ path }) => !path.includes("/configmaps/")),
    [],
  );
  await spared();
  assert.deepEqual(idsOf(project.resources()), idsOf(JSON.parse(state).deployment.resources));
  await succeeds(project.destroy());
  await assertDestroyed();
});

test("a ClusterGuard of release 0.2.0 must prove its cluster, and its first update drains and replaces nothing", async (t) => {
  const rig = await startRig();
  t.after(() => rig.stop());
  const { project, users, assertDestroyed } = await allComponents(rig);
  const { created, state } = await restore(rig, "release-0.2.0");
  const load = (text) => {
    project.write({ "stack.json": text });
    return succeeds(project.pulumi(["stack", "import", "--file", "stack.json"]));
  };
  const untouched = await standing(rig, [...created, ...users]);

  const old = JSON.parse(state);
  old.deployment.resources = old.deployment.resources.filter(({ urn }) =>
    /Stack::|providers:|::(cluster|whole)$/.test(urn),
  );
  await load(JSON.stringify(old).replace(/"created":"[^"]+"/g, '"created":"2020-01-01T00:00:00Z"'));
  assert.match(await fails(project.destroy()), /Nothing shows that .* is cluster cluster[^]*delete --whole-cluster/);

  await load(state);
  await project.up();
  await untouched();
  const ids = project.resources().map(({ id }) => id);
  for (const { id } of JSON.parse(state).deployment.resources) assert.ok(ids.includes(id), id);
  assert.equal(
    project.resources().find(({ type }) => type.endsWith("teardown:ClusterGuard")).outputs.boundTo.id,
    "cluster",
  );
  await succeeds(project.destroy());
  await assertDestroyed();
});
