import assert from "node:assert/strict";
import { it } from "node:test";
import { configMap, job, namespace, serviceAccount, useRig } from "../rig";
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

it("no hook of a delete, a rollback or a test is applied, and post-delete hooks run once the rest is gone", async () => {
  const home = namespace("afterwards");
  const settings = configMap({ name: "settings", namespace: "afterwards" });
  const hook = (event, behaviour = "complete") => {
    const made = job({ name: event, namespace: "afterwards", annotations: { "helm.sh/hook": event }, behaviour });
    return { ...made, spec: { ...made.spec, backoffLimit: 0 } };
  };
  const others = ["pre-delete", "pre-rollback", "test"].map((event) => hook(event));
  const objects = [home, settings, ...others, hook("post-delete", "fail")];
  const jobs = async () =>
    (await rig.api.list("batch/v1", "Job", { namespace: "afterwards" })).map((one) => one.metadata.name);
  const project = await projectOf(rig, { addon: { objects } });
  assert.match(await succeeds(project.up()), /will not run when the set is deleted.*Job post-delete, Job pre-delete/);
  assert.deepEqual(await jobs(), []);

  redeclare(project, { addon: { objects, hooks: "run" } });
  await project.up();
  assert.match(await fails(project.destroy()), /Job afterwards\/post-delete is a post-delete hook, and has failed/);
  await assertGone(rig, [settings]);
  assert.deepEqual(await jobs(), ["post-delete"]);
  assert.doesNotMatch(await fails(project.destroy()), /afterwards\/pre-delete/);

  redeclare(project, { addon: { objects: [home, hook("post-delete")], hooks: "run" } });
  await project.up();
  assert.match(await succeeds(project.destroy()), /post-delete hook Job afterwards\/post-delete/);
  await assertGone(rig, [home]);
});

it("a set with no choice of hooks refuses to pass over one that has a cloud's identity, until it is told to", async () => {
  const place = { name: "purge", namespace: "default" };
  const account = serviceAccount({ ...place, annotations: { "eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/x" } });
  const hook = job({ ...place, account: "purge", annotations: { "helm.sh/hook": "pre-delete" } });
  const project = await projectOf(rig, { bucket: { objects: [account, hook] } });
  await project.up();
  const untouched = await standing(rig, [account]);

  const output = await fails(project.destroy());
  assert.match(output, /Job default\/purge may clean up outside the cluster[^]*give the set hooks: "run"/);
  await untouched();
  await succeeds(project.shell(printedCommand(output, "HOOKS")));
  await assertGone(rig, [account, hook]);
});
