import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { claim, configMap, namespace, until, useRig } from "../rig";
import { commandLine } from "./command-line";

const rig = useRig();
const { cli } = commandLine(rig);

test("delete writes a receipt of a refusal, of an error and of the disks that went, and does nothing without one", async () => {
  const driver = await rig.install(rig.csiDriver({ name: "disk.example.com", namespace: "kube-system" }));
  const here = { name: "data", namespace: "shop" };
  await rig.api.apply(namespace("shop"), claim({ ...here, storageClass: driver.storageClass }), configMap(here));
  await until(() => driver.entries("disk").length === 1);
  const [disk] = driver.entries("disk");
  const file = path.join(rig.dir, "receipt.json");
  const entryOf = async (args, code, env = {}) => {
    const run = await cli(`delete ${args} --yes`, { env });
    assert.equal(run.code, code, run.output);
    const { components } = JSON.parse(fs.readFileSync(file, "utf8"));
    assert.equal(components.length, 1);
    return components[0];
  };

  const unwritable = await cli(`delete ns/shop --volumes delete --yes --receipt ${rig.dir}`);
  assert.match(
    `${unwritable.code} ${unwritable.stderr}`,
    /^2 error: The receipt cannot be written .* that is a folder/,
  );
  const failed = await entryOf(`nonsense/shop --receipt ${file}`, 2);
  assert.deepEqual([failed.result, /nonsense/.test(failed.error)], ["failed", true]);
  const refused = await entryOf("pvc/data -n shop", 1, { K8S_TEARDOWN_RECEIPT: file });
  assert.deepEqual([refused.result, refused.changed, refused.findings[0].code], ["refused", false, "data"]);
  const done = await entryOf(`pvc/data -n shop --volumes delete --receipt ${file}`, 0);
  assert.deepEqual(
    [done.result, done.cluster, done.disks.map(({ handle }) => handle)],
    ["done", rig.server, [disk.id]],
  );
});

test("plan --stack-file names what is wrong with its input", async () => {
  for (const [args, input, expected] of [
    ["--stack-file -", '{"token": "hunter2"', /^error: This is not the output of `pulumi stack export`\.\n$/],
    ["--stack-file absent.json", "", /absent\.json cannot be read: it does not exist/],
    ["--stack-file /dev/zero", "", /state passes the limit of 256 MiB/],
    ["--whole-cluster --cluster main", "", /--cluster names a resource of a stack/],
    ["--stack-file - ns/shop", "", /take no other target/],
    ["--stack a --stack-file -", "", /cannot be used with/],
  ] as const) {
    const { code, stderr } = await cli(`plan ${args}`, { input });
    assert.equal(code, 2, stderr);
    assert.match(stderr, expected);
  }
});
