import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { claim, configMap, loadBalancerService, namespace, until, useRig } from "../rig";
import { commandLine, printedCommand } from "./command-line";

const rig = useRig();
const { cli, shell } = commandLine(rig);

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

test("a receipt outlasts a kill, names what still bills after a failure, and is added to by the command that resumes", async () => {
  const finalizers = ["service.kubernetes.io/load-balancer-cleanup"];
  const services = ["first", "second"].map((name) => loadBalancerService({ name, namespace: "edge", finalizers }));
  await rig.api.apply(namespace("edge"), services);
  for (const one of services) {
    const ingress = [{ hostname: `${one.metadata.name}.example.com` }];
    await rig.api.patch(one, { status: { loadBalancer: { ingress } } }, "status");
  }
  const finalize = (one) => rig.api.patch(one, { metadata: { finalizers: null } });
  const isDeleted = async (one) => (await rig.api.get(one)).metadata.deletionTimestamp;
  const file = path.join(rig.dir, "resumed.json");
  const entry = () => JSON.parse(fs.readFileSync(file, "utf8")).components.at(-1);
  const addressesIn = (key: string) => JSON.stringify(entry()[key] ?? []).match(/\w+(?=\.example\.com)/g);
  const line = `delete services --all -n edge --yes --receipt ${file}`;

  const killed = cli(line);
  await until(() => isDeleted(services[0]));
  await finalize(services[0]);
  await until(() => addressesIn("balancers"));
  killed.kill();
  await killed;
  assert.deepEqual([entry().result, entry().changed], ["started", true]);

  const interrupted = cli(line);
  await until(() => /second/.test(interrupted.output()) && isDeleted(services[1]));
  interrupted.kill("SIGINT");
  const { output } = await interrupted;
  assert.deepEqual([entry().result, addressesIn("remaining")], ["interrupted", ["second"]]);

  const resumed = shell(printedCommand(output, /^k8s-teardown delete .*--receipt/));
  await until(() => /second/.test(resumed.output()) && entry().result === "started");
  await finalize(services[1]);
  assert.equal((await resumed).code, 0);
  assert.deepEqual([entry().result, addressesIn("balancers")], ["done", ["first", "second"]]);
});

test("plan names what is wrong with its input", async () => {
  for (const [args, input, expected] of [
    ["--stack-file -", '{"token": "hunter2"', /^error: This is not the output of `pulumi stack export`\.\n$/],
    ["--stack-file absent.json", "", /absent\.json cannot be read: it does not exist/],
    ["--stack-file /dev/zero", "", /state passes the limit of 256 MiB/],
    ["--stack-file -", "[".repeat(100_000) + "]".repeat(100_000), /1000 levels/],
    ["ns/shop --kubeconfig /dev/zero", "", /16 MiB/],
    ["--whole-cluster --cluster main", "", /--cluster names a resource of a stack/],
    ["--stack-file - ns/shop", "", /take no other target/],
    ["--stack a --stack-file -", "", /cannot be used with/],
  ] as const) {
    const { code, stderr } = await cli(`plan ${args}`, { input });
    assert.equal(code, 2, stderr);
    assert.match(stderr, expected);
  }
});
