import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { namespace, statefulSet, until, useRig } from "../rig";

const rig = useRig();

/** A dynamic resource whose delete prints the command line of the process two above its own. */
const dynamicProgram = `
  import * as pulumi from "@pulumi/pulumi";
  const provider: pulumi.dynamic.ResourceProvider = {
    create: async () => ({ id: "one", outs: {} }),
    delete: async () => {
      const ps = (field, pid) => require("child_process").execSync("ps -o " + field + "= -p " + pid).toString().trim();
      console.log("started by: " + ps("args", ps("ppid", process.ppid)));
    },
  };
  class Thing extends pulumi.dynamic.Resource {}
  new Thing(provider, "thing", {});
  export const greeting = new pulumi.Config().require("greeting");`;

describe("Pulumi on the rig", { concurrency: true }, () => {
  test("plain @pulumi/kubernetes goes up and down, and leaks a StatefulSet's disks", async () => {
    const driver = rig.csiDriver({ name: "disk.example.com", namespace: "storage" });
    const app = statefulSet({ name: "db", namespace: "shop", storageClass: driver.storageClass, replicas: 2 });
    await rig.api.apply(namespace("storage"), namespace("shop"));
    const project = await rig.project({
      data: { driver: driver.manifests, app: [app] },
      program: `
        const k8s = require("@pulumi/kubernetes");
        const data = require("./data.json");
        const driver = new k8s.yaml.v2.ConfigGroup("driver", { objs: data.driver });
        new k8s.yaml.v2.ConfigGroup("app", { objs: data.app }, { dependsOn: [driver] });`,
    });
    await project.up();
    await until(() => driver.entries("mount").length === 2);

    const { code, output } = await project.destroy();
    assert.equal(code, 0, output);
    assert.deepEqual(project.resources(), []);
    assert.equal(await rig.api.exists(app), false);
    assert.equal(driver.running(), false);
    assert.equal(driver.entries("disk").length, 2);
  });

  test("a TypeScript program's dynamic provider runs below the CLI, from the Automation API and a shell", async () => {
    const config = { "test:greeting": "hello" };
    const project = await rig.project({ program: dynamicProgram, typescript: true, kubernetesProvider: false, config });
    const { outputs } = await (await project.automation()).up();
    assert.equal(outputs.greeting?.value, "hello");
    assert.equal(project.resources().filter(({ id }) => id === "one").length, 1);

    const { code, output } = await project.shell("pulumi destroy");
    assert.equal(code, 0, output);
    assert.match(output, /started by: pulumi destroy/);
  });

  test("a program that throws fails the command with its message", async () => {
    const program = `throw Object.assign(new Error("no such luck"), { stack: undefined });`;
    const project = await rig.project({ program, kubernetesProvider: false });
    await assert.rejects(project.up(), /no such luck/);
  });
});
