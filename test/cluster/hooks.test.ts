import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { claim, configMap, job, namespace, serviceAccount, toYaml, until, useRig } from "../rig";
import { commandLine, printedCommand } from "./command-line";
import { assertResult, named, runEngine } from "./engine";

const rig = useRig();
const { cli, json, shell } = commandLine(rig);

const hook = (weight = 0) => ({ "helm.sh/hook": "pre-delete", "helm.sh/hook-weight": String(weight) });

/** Installs the objects, and saves them with the hooks as one file. `writes` lists what the command has sent. */
async function chart(home, installed, hooks) {
  await rig.api.apply(namespace(home), installed);
  const file = path.join(rig.dir, `${home}.yaml`);
  const save = (latest) => fs.writeFileSync(file, toYaml([...latest, ...installed]));
  save(hooks);
  const proxy = await rig.proxy();
  const writes = () => proxy.writes().map(({ method, path }) => `${method} ${path.split("/").slice(-2).join("/")}`);
  return { flags: `-f ${file} --kubeconfig ${proxy.kubeconfigPath}`, writes, save, proxy };
}

describe("pre-delete hooks", { concurrency: 4 }, () => {
  test("run by weight before the first deletion, are deleted with the rest, and are not repeated", async () => {
    const here = { namespace: "ordered" };
    const held = configMap({ name: "held", ...here, finalizers: ["test.example.com/hold"] });
    const argo = { "argocd.argoproj.io/hook": "PreDelete", "argocd.argoproj.io/sync-wave": "10" };
    const first = job({ name: "z-first", ...here, annotations: hook(2), account: "zz", behaviour: "complete" });
    first.spec.ttlSecondsAfterFinished = 0;
    const hooks = [
      job({ name: "a-last", ...here, annotations: argo, behaviour: "complete" }),
      first,
      serviceAccount({ name: "zz", ...here, annotations: hook(2) }),
    ];
    const { flags, writes } = await chart("ordered", [held], hooks);

    const skipping = await cli(`plan ${flags}`);
    assert.match(skipping.stderr, /hooks are not run: Job ordered\/z-first, Job ordered\/a-last, /);
    assert.doesNotMatch(skipping.stderr, /counted as gone/);
    const plan = await cli(`plan ${flags} --hooks run`);
    assert.match(
      plan.stdout,
      /run +ServiceAccount ordered\/zz[^]*run +Job ordered\/z-first \(weight 2\)[^]*a-last[^]*Would be deleted/,
    );
    assert.deepEqual(writes(), []);

    const run = cli(`delete ${flags} --hooks run --yes`);
    await run.waitFor(/waiting for ConfigMap ordered\/held/);
    run.kill("SIGINT");
    const { stdout } = await run;
    assert.deepEqual(writes().slice(0, 3), ["PATCH serviceaccounts/zz", "PATCH jobs/z-first", "PATCH jobs/a-last"]);

    // The hooks themselves no longer show that they have run.
    await Promise.all(hooks.map((one) => rig.api.delete(one)));
    await until(async () => !(await Promise.all(hooks.map((one) => rig.api.exists(one)))).includes(true));
    const sent = writes().length;
    const resumed = shell(printedCommand(stdout, /--hooks run/));
    await resumed.waitFor(/skip +Job ordered\/a-last \(it has succeeded already\)/);
    await rig.api.patch(held, { metadata: { finalizers: null } });
    assert.equal((await resumed).code, 0);
    assert.equal((await cli(`delete ${flags} --hooks run --yes`)).code, 0);
    assert.deepEqual(
      writes()
        .slice(sent)
        .filter((write) => write.startsWith("PATCH")),
      [],
    );
  });

  test("that fail stop the run, and only they are run again", async () => {
    const here = { namespace: "failing" };
    const settings = configMap({ name: "settings", ...here });
    const good = job({ name: "good", ...here, annotations: hook(0), behaviour: "complete" });
    const second = (behaviour) => {
      const made = job({ name: "second", ...here, annotations: hook(1), behaviour });
      return { ...made, spec: { ...made.spec, backoffLimit: 0 } };
    };
    const { flags, writes, save } = await chart("failing", [settings], [good, second("fail")]);
    const { code, stdout, output } = await cli(`delete ${flags} --hooks run --yes`);
    assert.equal(code, 1, output);
    assert.match(
      stdout,
      /Job failing\/second is a pre-delete hook, and has failed[^]*backoff limit[^]*kubectl .* logs /,
    );
    assert.doesNotMatch(stdout, /Nothing was deleted/);
    printedCommand(stdout, /--hooks skip/);
    assert.deepEqual(writes(), ["PATCH jobs/good", "PATCH jobs/second"]);

    save([good, second("complete")]);
    const outcome = await json(`delete ${flags} --hooks run --yes`);
    assert.equal(outcome.result, "done", JSON.stringify(outcome));
    assert.deepEqual(
      outcome.plan.hooks.map(({ state }) => state),
      ["succeeded", "due"],
    );
    assert.deepEqual(writes().slice(2, 4), ["DELETE jobs/second", "PATCH jobs/second"]);
    assert.deepEqual(await Promise.all([settings, good, second("complete")].map((one) => rig.api.exists(one))), [
      false,
      false,
      false,
    ]);
  });

  test("do not start while anything is refused", async () => {
    const here = { namespace: "refused" };
    const data = claim({ name: "data", ...here, storageClass: "none" });
    const { flags, writes } = await chart("refused", [data], [job({ name: "wipe", ...here, annotations: hook() })]);
    const outcome = await json(`delete ${flags} --hooks run --volumes keep --yes`);
    assert.deepEqual([outcome.result, outcome.changed, writes()], ["refused", false, []]);
  });

  test("that cannot start are explained at the timeout", async () => {
    const here = { namespace: "stalled" };
    const stalled = job({ name: "stalled", ...here, annotations: hook(), behaviour: "missing-secret" });
    const settings = configMap({ name: "settings", ...here });
    const { proxy, writes } = await chart("stalled", [settings], [stalled]);
    const timeoutWhen = async () => (await rig.api.list("v1", "Pod", here))[0]?.status.containerStatuses;
    const run = await runEngine(
      proxy,
      { ...named(settings, stalled), hooks: [stalled] },
      { hooks: "run", timeoutWhen },
    );
    assertResult(run, "timeout", "hook-failed");
    assert.match(run.findings[0].cause, /^Pod stalled\/stalled-\w+ cannot start/);
    assert.deepEqual(writes(), ["PATCH jobs/stalled"]);
  });
});
