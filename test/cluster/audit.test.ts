import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { claim, configMap, crd, manifest, namespace, ownedBy, ref, rule, toYaml, until, useRig } from "../rig";
import { commandLine, printedCommand } from "./command-line";
import { assertAlive } from "./engine";

const rig = useRig();
const { cli, json, shell, terminal } = commandLine(rig);

const HOLD = ["test.example.com/hold"];
const release = (object) => rig.api.patch(object, { metadata: { finalizers: null } });

function saved(name, objects) {
  const file = path.join(rig.dir, `${name}.yaml`);
  fs.writeFileSync(file, toYaml(objects));
  return file;
}

async function boundClaim(home) {
  const driver = await rig.install(rig.csiDriver({ name: `${home}.example.com`, namespace: home }));
  const data = claim({ name: "data", namespace: home, labels: { app: "db" }, storageClass: driver.storageClass });
  await rig.api.apply(data);
  await until(async () => (await rig.api.get(data)).status.phase === "Bound");
  const name = (await rig.api.get(data)).spec.volumeName;
  return { driver, volume: ref("v1", "PersistentVolume", name) };
}

/** Interrupts the command once it waits for `awaited`. The printed command must then wait for it too. */
async function assertResumeWaits(args, awaited: RegExp, isReady: () => Promise<boolean>, letGo: () => unknown) {
  const run = cli(args);
  await until(isReady);
  await run.waitFor(awaited);
  run.kill("SIGINT");
  const resumed = shell(printedCommand((await run).stdout, /--yes$/));
  await resumed.waitFor(awaited);
  await letGo();
  const { code, output } = await resumed;
  assert.equal(code, 0, output);
}

describe("no false success", { concurrency: 4 }, () => {
  test("the resume command waits for a volume whose claim has gone, and why finds that volume", async () => {
    const { driver, volume } = await boundClaim("resumed");
    driver.options.deleteMs = Infinity;
    const isReleased = async () => (await rig.api.get(volume)).status.phase === "Released";
    const awaited = /waiting for PersistentVolume pvc-/;
    await assertResumeWaits("delete pvc -l app=db -n resumed --volumes delete --yes", awaited, isReleased, async () => {
      const { findings } = await json("why --older-than 0s");
      assert.ok(JSON.stringify(findings).includes(volume.metadata.name), JSON.stringify(findings));
      driver.options.deleteMs = 0;
    });
    assert.deepEqual([await rig.api.exists(volume), driver.entries()], [false, []]);
  });

  test("the resume command waits for a grandchild", async () => {
    const here = { namespace: "family" };
    await rig.api.apply(namespace("family"));
    let owner;
    for (const name of ["top", "child", "grandchild"]) {
      const object = configMap({
        name,
        ...here,
        ownerReferences: owner && [ownedBy(owner, false)],
        finalizers: name === "grandchild" ? HOLD : undefined,
      });
      await rig.api.apply(object);
      owner = await rig.api.get(object);
    }
    const isOrphaned = async () => !(await rig.api.exists(configMap({ name: "child", ...here })));
    await assertResumeWaits(
      "delete cm top -n family --propagation background --yes",
      /waiting for ConfigMap family\/grandchild/,
      isOrphaned,
      () => release(owner),
    );
    assert.equal(await rig.api.exists(owner), false);
  });

  test("a CRD that serves no version does not make its instances count as gone", async () => {
    const definition = crd({ group: "hidden.example.com", kind: "Relic" });
    const relic = manifest("hidden.example.com/v1", "Relic", { name: "a", namespace: "default" });
    await rig.api.apply(definition, relic);
    await rig.api.patch(definition, { spec: { versions: [{ ...definition.spec.versions[0], served: false }] } });
    await until(async () => !(await shell("kubectl get --raw /apis")).stdout.includes("hidden.example.com"));
    const outcome = await json(`delete -f ${saved("relic", [relic])} --yes`);
    assert.deepEqual([outcome.exitCode, outcome.result], [1, "blocked"]);
    assert.match(JSON.stringify(outcome.findings), /no version of it is served/);
  });

  test("an API server that is still starting does not make custom resources count as gone", async () => {
    const gadget = manifest("early.example.com/v1", "Gadget", { name: "a", namespace: "default" });
    await rig.api.apply(crd({ group: "early.example.com", kind: "Gadget" }), gadget);
    // Until it is ready, the server's discovery leaves out the custom kinds. The CRDs are left out too, as for a role that may not read them.
    const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    const body = { kind: "APIGroupDiscoveryList", apiVersion: "apidiscovery.k8s.io/v2", items: [] };
    let checks = 0;
    const proxy = await rig.proxy({
      hook({ path }) {
        if (path === "/readyz") return ++checks < 2 ? { status: 500 } : undefined;
        return path === "/apis" && checks < 2 ? { status: 200, body, headers: { "content-type": accept } } : undefined;
      },
    });
    const outcome = await json(`delete -f ${saved("gadget", [gadget])} --kubeconfig ${proxy.kubeconfigPath} --yes`);
    assert.deepEqual([outcome.result, outcome.warnings, await rig.api.exists(gadget)], ["done", [], false]);
  });

  test("Ctrl-C with a delete in flight does not say that nothing was deleted", async () => {
    const target = configMap({ name: "in-flight", namespace: "default" });
    await rig.api.apply(target);
    const proxy = await rig.proxy({ hook: ({ method }) => (method === "DELETE" ? "hang" : undefined) });
    const run = cli(`delete cm in-flight -n default --kubeconfig ${proxy.kubeconfigPath} --yes`);
    await until(() => proxy.writes().length > 0);
    run.kill("SIGINT");
    assert.match((await run).stdout, /^Stopped[^]*Deletion has begun/);
  });

  test("a role that cannot see volumes is told so, in a warning of its own", async () => {
    const { volume } = await boundClaim("blind");
    const user = await rig.user({ name: "blind", namespaceRules: { blind: [rule("*", "*", "*")] } });
    const outcome = await json(`delete pvc data -n blind --volumes delete --kubeconfig ${user.kubeconfigPath} --yes`);
    assert.equal(outcome.result, "done", JSON.stringify(outcome));
    assert.match(outcome.warnings[0], new RegExp(`^Disks may be left.* ${volume.metadata.name} `));
  });
});

describe("an answer to the prompt covers only what was shown", { concurrency: 2 }, () => {
  async function answerAfter(args, change: () => Promise<unknown>) {
    const run = terminal(`k8s-teardown delete ${args}`);
    await run.waitFor(/y\/N/);
    await change();
    run.type("y\n");
    const { code, output } = await run;
    assert.equal(code, 1, output);
    return output;
  }

  test("not an object of -f that was recreated meanwhile", async () => {
    const target = configMap({ name: "recreated", namespace: "default" });
    await rig.api.apply(target);
    const recreate = () => rig.api.delete(target).then(() => rig.api.apply(target));
    const output = await answerAfter(`-f ${saved("recreated", [target])}`, recreate);
    assert.match(output, /not\s+shown:\s+ConfigMap\s+default\/recreated[^]*Nothing was deleted/);
    await assertAlive(rig, target);
  });

  test("nor the children that the target has gained", async () => {
    const [target] = await rig.api.apply(configMap({ name: "growing", namespace: "default" }));
    const children = ["one", "two"].map((name) =>
      configMap({ name, namespace: "default", ownerReferences: [ownedBy(target)] }),
    );
    const output = await answerAfter("cm growing -n default", () => rig.api.apply(children));
    assert.match(output, /not\s+shown:\s+ConfigMap\s+default\/one[^]*two[^]*Nothing was deleted/);
    await assertAlive(rig, target, children);
  });
});
