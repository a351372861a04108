import assert from "node:assert/strict";
import { it } from "node:test";
import { configMap, job, namespace, useRig } from "../rig";
import { assertGone, fails, inventories, printedCommand, projectOf, redeclare, standing, succeeds } from "./declared";

const rig = useRig();

it("a set holds its pre-delete hooks back from the apply, and runs them before it deletes anything", async () => {
  const home = namespace("hooked");
  const settings = configMap({ name: "settings", namespace: "hooked" });
  const hook = (name, behaviour) => {
    const made = job({ name, namespace: "hooked", annotations: { "helm.sh/hook": "pre-delete" }, behaviour });
    return { ...made, spec: { ...made.spec, backoffLimit: 0 } };
  };
  const setWith = (second) => ({ app: { objects: [settings, hook("first", "complete"), second], hooks: "run" } });
  const jobs = async () => (await rig.api.list("batch/v1", "Job", { namespace: "hooked" })).map((one) => one.metadata);
  await rig.api.apply(home);
  const project = await projectOf(rig, setWith(hook("second", "fail")));
  await project.up();
  assert.deepEqual(await jobs(), []);
  const untouched = await standing(rig, [settings]);

  const output = await fails(project.destroy());
  assert.match(output, /Job hooked\/second is a pre-delete hook, and has failed/);
  assert.match(printedCommand(output, "HOOKS"), /K8S_TEARDOWN_HOOKS=skip/);
  await untouched();

  const [first, second] = await jobs();
  await fails(project.destroy());
  const isRepeated = ({ uid }) => uid !== first.uid && uid !== second.uid;
  assert.deepEqual((await jobs()).map(isRepeated), [false, true]);

  // An update puts the set back in use, so it removes the hooks' Jobs, and the next destroy runs them all.
  redeclare(project, setWith(hook("second", "complete")));
  await project.up();
  assert.deepEqual(await jobs(), []);
  assert.match(await succeeds(project.destroy()), /Job hooked\/first[^]*Job hooked\/second/);
  await assertGone(rig, [settings]);
  assert.deepEqual([await jobs(), await inventories(rig, "app")], [[], []]);
});
