import assert from "node:assert/strict";
import { test } from "node:test";
import { claim, configMap, useRig } from "../rig";
import { assertGone, fails, namespaceComponent, projectOf, succeeds } from "./declared";
import { assertSays, inProject } from "./preview-support";

const rig = useRig();

test("a backend's own state file is planned, and a way on names the stack whose objects it deletes", async () => {
  const settings = configMap({ name: "settings", namespace: "shop" });
  const project = await projectOf(rig, {
    shop: namespaceComponent("shop"),
    app: { objects: [settings], after: ["shop"] },
  });
  await project.up();
  const plan = "k8s-teardown plan --stack-file ../backend/.pulumi/stacks/test/dev.json";
  assertSays(await succeeds(inProject(project, plan)), /ManagedSet app/);

  const [data] = await rig.api.apply(claim({ name: "data", namespace: "shop", storageClass: "none" }));
  assertSays(await fails(inProject(project, plan)), /PersistentVolumeClaim shop\/data/);

  const refusal = await fails(inProject(project, "k8s-teardown plan ns/shop"));
  const [, way, command] =
    /(To go on and destroy data:[^]*?)\n +(k8s-teardown delete .*)/.exec(refusal) ?? assert.fail(refusal);
  assertSays(way, /- Deletes .*ConfigMap .*shop\/settings/, /- Managed by .*test\/dev.*shop\/settings/);
  await succeeds(inProject(project, `${command} --yes`));
  await assertGone(rig, [settings, data]);
});
