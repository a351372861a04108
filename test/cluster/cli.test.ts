import { load } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import {
  claim,
  configMap,
  crd,
  deployment,
  namespace,
  ref,
  statefulSet,
  timedOut,
  toYaml,
  until,
  useRig,
} from "../rig";
import { commandLine, printedCommand } from "./command-line";

const rig = useRig();
const { shell, cli, json, terminal, follow, held } = commandLine(rig);

const names = (refs) => refs.map(({ name }) => name).sort();
const planned = (plan) => plan.stages.flatMap(({ steps }) => steps.map(({ object }) => object));
const exist = (...objects) => Promise.all(objects.map((object) => rig.api.exists(object)));

function write(name, content) {
  fs.writeFileSync(path.join(rig.dir, name), content);
  return name;
}

/** A driver, and a StatefulSet with two mounted disks. */
async function storage(name, home = name) {
  const driver = await rig.install(rig.csiDriver({ name: `${name}.example.com`, namespace: name }));
  const app = statefulSet({ name: "db", namespace: home, storageClass: driver.storageClass, replicas: 2 });
  await rig.api.apply(namespace(home), app);
  await until(() => driver.entries("mount").length === 2);
  return { driver, app };
}

describe("the command", { concurrency: 4 }, () => {
  test("plans and deletes a namespace that holds a driver and its app, and asks for consent to lose data", async () => {
    const { driver } = await storage("shop");
    const refused = await cli("plan ns/shop");
    assert.equal(refused.code, 1, refused.output);
    assert.match(refused.stdout, /would be refused[^]*data-db-0/);

    const plan = await json("plan ns/shop --volumes delete");
    assert.equal(plan.exitCode, 0);
    assert.deepEqual(
      plan.disks.map(({ handle }) => handle).sort(),
      driver
        .entries("disk")
        .map(({ id }) => id)
        .sort(),
    );
    const stageOf = (kind) => plan.stages.findIndex(({ steps }) => steps.some(({ object }) => object.kind === kind));
    assert.ok(stageOf("StatefulSet") >= 0 && stageOf("StatefulSet") < stageOf("DaemonSet"));
    assert.ok(plan.edges.some(({ evidence }) => evidence.includes("shop.example.com")));

    const unasked = await terminal("k8s-teardown delete ns/shop");
    assert.equal(unasked.code, 1, unasked.output);
    assert.doesNotMatch(unasked.output, /y\/N/);
    assert.equal(driver.entries("mount").length, 2);

    const output = await follow(printedCommand(refused.stdout, /--volumes delete/));
    assert.match(output, /destroying the data of 2\s+disks\?\s+\[y\/N\][^]*Done in [^]*Disks and snapshots destroyed:/);
    assert.deepEqual(driver.entries(), []);
    assert.deepEqual(await exist(namespace("shop")), [false]);
  });

  test("--csi-driver drains a driver's users and spares the driver, and -n bounds it", async () => {
    const { driver, app } = await storage("rehearsed", "tenant");
    const flags = "--csi-driver rehearsed.example.com --dependents delete --volumes delete --yes";
    const bounded = await json(`delete ${flags} -n default`);
    assert.deepEqual([bounded.exitCode, bounded.result, bounded.changed], [1, "refused", false]);
    assert.ok(bounded.findings.some(({ code }) => code === "out-of-scope"));
    assert.deepEqual(await exist(app), [true]);

    const outcome = await json(`delete ${flags} -n tenant`);
    assert.deepEqual([outcome.version, outcome.kind, outcome.result, outcome.exitCode], [1, "Outcome", "done", 0]);
    assert.deepEqual(driver.entries(), []);
    assert.ok(driver.running());
  });

  test("a misspelled driver does not pass for a clean drain in silence", async () => {
    await rig.install(rig.csiDriver({ name: "spelled.example.com", namespace: "spelled" }));
    for (const verb of ["why", "plan", "delete --yes"]) {
      assert.match((await cli(`${verb} --csi-driver speled.example.com`)).stderr, /spelled\.example\.com/, verb);
    }
  });

  test("a CRD's instances are refused by default, and finalized before it with the printed command", async () => {
    const operator = await rig.install(rig.operator({ name: "gears", namespace: "gears", kinds: [{ kind: "Gear" }] }));
    await rig.api.apply(operator.resource({ name: "a", namespace: "gears" }));
    await until(() => operator.entries().length === 1);
    const refused = await cli("delete crd/gears.gears.example.com --yes");
    assert.equal(refused.code, 1, refused.output);
    assert.match(refused.stdout, /Gear gears\/a[^]*Nothing was deleted/);

    const done = await shell(printedCommand(refused.stdout, /--dependents delete/));
    assert.equal(done.code, 0, done.output);
    assert.deepEqual(operator.entries(), []);
    assert.deepEqual(await exist(operator.crds[0]), [false]);
    assert.ok(operator.running());
  });

  test("an answer does not cover objects and disks that appeared while the question was open", async () => {
    const driver = await rig.install(rig.csiDriver({ name: "late.example.com", namespace: "late-driver" }));
    await rig.api.apply(namespace("late"));
    const line = "k8s-teardown delete ns/late --volumes delete";
    const [early, run] = [terminal(line), terminal(line)];
    await Promise.all([early.waitFor(/y\/N/), run.waitFor(/y\/N/)]);
    await rig.api.apply(configMap({ name: "new", namespace: "late" }));
    early.type("y\n");
    assert.match((await early).output, /not\s+shown:\s+ConfigMap\s+late\/new[^]*Nothing was deleted/);

    const late = claim({ name: "data", namespace: "late", storageClass: driver.storageClass });
    await rig.api.apply(
      late,
      deployment({
        name: "user",
        namespace: "late",
        volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
      }),
    );
    await until(() => driver.entries("mount").length === 1);
    run.type("y\n");
    const { code, output } = await run;
    assert.equal(code, 1, output);
    assert.match(output, /not\s+shown:[^]*PersistentVolumeClaim\s+late\/data[^]*Nothing was deleted/);
    assert.equal((await rig.api.get(late)).metadata.deletionTimestamp, undefined);
  });

  test("names objects as kubectl does", async () => {
    const web = (home, name, labels?) => deployment({ name, namespace: home, replicas: 0, labels });
    const labels = { feel: "yes" };
    await rig.api.apply(namespace("feel"), namespace("feel-2"), web("feel", "web", labels), web("feel", "api"));
    await rig.api.apply(web("feel-2", "other", labels), configMap({ name: "web", namespace: "feel" }));
    for (const [target, expected] of [
      ["DEPLOY web api -n feel", ["api", "web"]],
      ["Deployment.v1.apps/web cm/web -nfeel", ["web", "web"]],
      ["deployments --all -n feel", ["api", "web"]],
      ["deploy,cm -l 'feel in (yes)' -A", ["other", "web"]],
    ]) {
      assert.deepEqual(names(planned(await json(`plan ${target}`))), expected, String(target));
    }
    const typo = await cli("plan deplyoment/web");
    assert.equal(typo.code, 2);
    assert.match(typo.stderr, /Did you mean deployments\.apps\?/);
  });

  test("merges KUBECONFIG, uses the context's namespace, and runs as a kubectl plugin", async () => {
    const { object, bystander } = await held("merged");
    await rig.api.delete(object);
    const { cluster, user } = load(rig.kubeconfig).contexts[0].context;
    const contexts = [{ name: "my shop", context: { cluster, user, namespace: "merged" } }];
    const extra = write("extra-config", JSON.stringify({ apiVersion: "v1", kind: "Config", contexts }));
    const env = { KUBECONFIG: [rig.kubeconfigPath, extra].join(path.delimiter) };
    const { code, stdout, output } = await timedOut(
      () => shell("kubectl teardown delete cm held --context 'my shop' --timeout 2s -y", { env }),
      /^Timed out [^]*test\.example\.com\/hold/m,
    );
    assert.equal(code, 1, output);

    const release = printedCommand(stdout, /^kubectl teardown delete .*--context 'my shop'.*--release-finalizer/);
    const done = await shell(`${release.replace(" --yes", "")}=1s --yes`, { env });
    assert.equal(done.code, 0, done.output);
    assert.deepEqual(await exist(object, bystander), [false, true]);
  });

  test("deletes what manifests declare, from a file or standard input, and a rerun succeeds", async () => {
    const { bystander } = await held("files");
    const objects = [configMap({ name: "a" }), claim({ name: "b", storageClass: "none" })];
    await rig.api.apply(objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: "files" } })));
    const unserved = { apiVersion: "gone.example.com/v1", kind: "Relic", metadata: { name: "c" } };
    const text = toYaml([...objects, unserved]);
    const kept = await json("plan -f - -n files --volumes keep", { input: text });
    assert.deepEqual([kept.exitCode, kept.refusals[0].code], [1, "data"]);
    const first = await json(`delete -f ${write("saved.yaml", `\uFEFF${text.replaceAll("\n", "\r\n")}`)} -n files -y`);
    assert.deepEqual([first.exitCode, names(first.gone)], [0, ["a", "b"]]);
    assert.match(first.warnings.join(), /^The cluster does not serve Relic[^,]*, so its objects count as gone\.$/);

    const again = await cli("delete -f - -n files -y", { input: text });
    assert.deepEqual([again.code, again.stdout], [0, `Done: there was nothing to delete.\nCluster: ${rig.server}\n`]);
    assert.match(again.stderr, /Not found, so counted as gone: ConfigMap files\/a, /);
    const named = await cli("delete cm a -n files -y");
    assert.equal(named.code, 0);
    assert.match(named.stderr, /ConfigMap files\/a does not exist/);
    assert.deepEqual(await exist(bystander), [true]);
  });

  test("bad usage and bad input exit 2 and write nothing", async () => {
    const { bystander } = await held("usage");
    const proxy = await rig.proxy();
    const options = { env: { KUBECONFIG: proxy.kubeconfigPath } };
    const good = toYaml([bystander]);
    const old = toYaml([{ ...bystander, kind: "Configmap" }, ref("extensions/v1beta1", "Ingress", "web", "usage")]);
    for (const [args, message] of [
      ["delete cm bystander -n usage", /add --yes/],
      ["delete cm -l '' -n usage -y", /empty selector/],
      ["delete cm/bystander nokind/x -n usage -y", /no kind named "nokind"/],
      [`delete -f ${write("broken.yaml", `${good}---\nkind: [\n`)} -y`, /broken\.yaml line \d+/],
      [`delete -f ${write("elsewhere.yaml", good)} -n other -y`, /usage\/bystander is not in namespace other/],
      [`delete -f ${write("old.yaml", old)} -y`, /If ConfigMap is meant[^]*If Ingress\.networking/],
      ["delete cm,runtimeclass --all -n usage -y", /-n usage cannot narrow runtimeclasses/],
      ["delete cm held,bystander -n usage -y", /not one name/],
      ["delete tokenreview x -y", /does not delete tokenreviews/],
      ["delete cm bystander -n usage --context nowhere -y", /nowhere/],
    ] as const) {
      const { code, stdout, stderr } = await cli(args, options);
      assert.deepEqual([code, stdout], [2, ""], args);
      assert.match(stderr, message);
    }
    const error = await json("delete --volume x", options);
    assert.deepEqual([error.exitCode, error.version, error.kind, error.code], [2, 1, "Error", "usage"]);
    assert.deepEqual(proxy.writes(), []);
  });

  test("loads nothing of Pulumi, stacks or recordings, and for help nothing of the cluster client", async () => {
    // The build joins source files, and marks where each begins.
    const printLoaded = `process.on("exit", () => {
      for (const file of Object.keys(require.cache))
        console.error(file, String(require("fs").readFileSync(file, "utf8").match(/provider.\\S+[.]ts$/gm)));
    });`;
    const spy = path.join(rig.dir, write("spy.js", printLoaded));
    const options = { env: { NODE_OPTIONS: `--require ${spy}` } };
    const target = ref("v1", "ConfigMap", "bystander", "light");
    await held("light");
    const run = await cli("delete -f - -y", { ...options, input: toYaml([target]) });
    assert.equal(run.code, 0, run.output);
    assert.match(run.stderr, /provider\/cluster\//);
    assert.doesNotMatch(run.stderr, /@pulumi|node_modules\/zod\/|provider\/(stack|recording)\//);

    const help = await cli("delete --help", options);
    assert.equal(help.code, 0);
    assert.match(help.stdout, /--kubeconfig[^]*Examples:[^]*Exit codes:/);
    assert.doesNotMatch(help.stderr, /provider\/cluster\//);
    assert.match((await cli("--version")).stdout, /^\d+\.\d+\.\d+\n$/);
  });
});

// A namespace's plan is refused if kinds keep appearing as it scans, so no other test runs beside this one.
test("the command takes an ambiguous kind as kubectl does, and shows the group", async () => {
  const groups = ["b.twin.example.com", "a.twin.example.com"];
  const twins = groups.map((group) => ({
    apiVersion: `${group}/v1`,
    kind: "Twin",
    metadata: { name: "t", namespace: "default" },
  }));
  await rig.api.apply(
    groups.map((group) => crd({ group, kind: "Twin" })),
    twins,
  );
  const chosen = JSON.parse((await shell("kubectl get twin t -o json")).stdout).apiVersion.split("/")[0];
  const { stdout, stderr } = await cli("plan twin t");
  assert.ok(stdout.includes(`Twin.${chosen} default/t`), stdout);
  assert.match(stderr, /"twin" is taken as twins\..*, not twins\./);
});
