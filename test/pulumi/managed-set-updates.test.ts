import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, it } from "node:test";
import { configMap, namespace, ref, secret, startRig, toYaml, useRig } from "../rig";
import {
  assertGone,
  fails,
  inventories,
  namespaceComponent,
  projectOf,
  redeclare,
  standing,
  succeeds,
  UP,
} from "./declared";

const rig = useRig();

describe("updating sets", { concurrency: 2 }, () => {
  it("says what changes, prunes, restores, writes nothing for no change, and keeps secrets", async () => {
    const map = (name, data?) => configMap({ name, data });
    const live = (name) => ref("v1", "ConfigMap", name, "life");
    const passwords = ["first-hunter2", "second-hunter2"];
    const files = (password, ...objects) => ({
      "k8s/app.yaml": `\ufeff${toYaml([secret({ name: "login", data: { password } }), ...objects])}`.replaceAll(
        "\n",
        "\r\n",
      ),
    });
    await rig.api.apply(namespace("life"), configMap({ name: "bystander", namespace: "life" }));
    const untouched = await standing(rig, [live("bystander")]);
    const proxy = await rig.proxy();
    const program = (namespace) => `
      const teardown = require("pulumi-kubernetes-teardown");
      exports.resources = new teardown.ManagedSet("life", { files: "k8s", namespace: "${namespace}" }).resources;`;
    const project = await rig.project({
      name: "life",
      kubernetesProvider: false,
      env: { KUBECONFIG: proxy.kubeconfigPath },
      files: files(passwords[0], map("edited"), map("dropped")),
      program: program("life"),
    });
    const seen = [];
    const run = async (...args) => {
      seen.push(await succeeds(project.pulumi(args)), JSON.stringify(project.state()));
      return seen.at(-2);
    };

    assert.match(await run("up", "--yes", "--diff"), /3 added: ConfigMap dropped, ConfigMap edited, Secret login/);
    const { outputs } = project.resources().find(({ type }) => type === "pulumi:pulumi:Stack");
    assert.deepEqual(outputs.resources[0], { apiVersion: "v1", kind: "ConfigMap", namespace: "life", name: "dropped" });

    const second = files(passwords[1], map("edited", { key: "new" }), map("added"));
    project.write(second);
    proxy.requests.length = 0;
    const summary =
      /1 added: ConfigMap added\s+2 changed: ConfigMap edited, Secret login\s+1 removed: ConfigMap dropped/;
    assert.match(await run("preview", "--diff"), summary);
    assert.deepEqual(proxy.writes(), []);
    assert.match(await run(...UP), summary);
    await assertGone(rig, [live("dropped")]);
    assert.deepEqual((await rig.api.get(live("edited"))).data, { key: "new" });

    proxy.requests.length = 0;
    await run(...UP, "--refresh", "--expect-no-changes");
    assert.deepEqual(proxy.writes(), []);

    await rig.api.delete(live("added"));
    assert.match(await run("refresh", "--yes", "--skip-preview"), /ConfigMap life\/added/);
    await run(...UP);
    const spared = await standing(rig, [live("added"), live("edited")]);

    project.write({ "k8s/app.yaml": `${toYaml([map("edited")])}---\nkind: [\n` });
    assert.match(await fails(project.pulumi(UP)), /k8s\/app\.yaml line 7/);
    await spared();

    // The revert matches the last successful apply, and must undo the failed one all the same.
    project.write(
      files(passwords[1], map("edited", { key: "half" }), map("extra"), map("invalid", { "not a key": "" })),
    );
    assert.match(await fails(project.pulumi(UP)), /ConfigMap life\/invalid/);
    await standing(rig, [live("extra")]);
    project.write(second);
    await run(...UP);
    await assertGone(rig, [live("extra")]);
    assert.deepEqual((await rig.api.get(live("edited"))).data, { key: "new" });
    await spared();

    project.setProgram(program("elsewhere"));
    assert.match(await run("preview"), /3 removed, and added again in namespace elsewhere: ConfigMap life\/added/);

    const everything = seen.join("\n");
    for (const password of passwords) {
      for (const form of [password, btoa(password), createHash("sha256").update(password).digest("hex")]) {
        assert.ok(!everything.includes(form), form);
      }
    }
    const stored = JSON.stringify(project.resources());
    assert.doesNotMatch(stored, /"digest":"|app\.yaml/);
    await run("destroy", "--yes", "--skip-preview");
    await assertGone(rig, [live("added"), live("edited"), ref("v1", "Secret", "login", "life")]);
    await untouched();
  });

  it("previews unknown inputs with no cluster, keeps a secret output secret, and follows coverStack()", async () => {
    const program = `
      const pulumi = require("@pulumi/pulumi");
      const teardown = require("pulumi-kubernetes-teardown");
      new teardown.OperatorGuard("first", { groups: ["none.example.com"] }).coverStack();
      const ns = new teardown.Namespace("ns", { metadata: { name: "outputs" } });
      const data = { uid: ns.uid, token: pulumi.secret("hunter2") };
      new teardown.ManagedSet("outputs", {
        objects: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "made" }, data }],
        namespace: ns.metadata.name,
        kubeconfig: ns.uid.apply(() => process.env.KUBECONFIG),
      });`;
    const project = await rig.project({ name: "outputs", program, kubernetesProvider: false });
    const preview = await succeeds(project.pulumi(["preview", "--diff"], { KUBECONFIG: `${rig.dir}/absent` }));
    const { output } = await project.up(["--diff"]);
    assert.doesNotMatch([preview, output, JSON.stringify(project.state())].join(), /hunter2/);
    const [made, home] = [ref("v1", "ConfigMap", "made", "outputs"), await rig.api.get(namespace("outputs"))];
    assert.deepEqual((await rig.api.get(made)).data, { uid: home.metadata.uid, token: "hunter2" });
    const record = project.resources().find(({ type }) => type.endsWith("/kubernetes-teardown:ManagedSet"));
    for (const earlier of [/OperatorGuard::first/, /Namespace::ns/]) assert.match(record.dependencies.join(), earlier);
  });

  it("renaming a set or a Namespace deletes nothing, with --target or --continue-on-error either", async () => {
    const inner = configMap({ name: "data", namespace: "renamed" });
    const named = (suffix) => ({
      [`ns-${suffix}`]: namespaceComponent("renamed", { dependents: "delete", volumes: "delete" }),
      [`empty-${suffix}`]: namespaceComponent("renamed-empty"),
      [`set-${suffix}`]: { objects: [inner, namespace("renamed-own")], dependents: "delete", after: [`ns-${suffix}`] },
    });
    const project = await projectOf(rig, named("a"), { name: "renamed" });
    await project.up();
    const objects = [inner, ...["renamed", "renamed-empty", "renamed-own"].map((name) => namespace(name))];
    const spared = await standing(rig, objects);
    const urns = (suffix) => project.resources().flatMap(({ urn }) => (urn.endsWith(`-${suffix}`) ? [urn] : []));
    const targets = (list) => list.flatMap((urn) => ["--target", urn]);

    redeclare(project, named("b"));
    await project.up();
    assert.deepEqual(urns("a"), []);
    await spared();

    redeclare(project, named("c"));
    await project.up(["--continue-on-error"]);
    assert.deepEqual(urns("b"), []);
    await spared();

    // Only the old names are targeted, so that their successors go unseen.
    redeclare(project, named("d"));
    const refusal = await fails(project.pulumi([...UP, "--continue-on-error", ...targets(urns("c"))]));
    assert.match(refusal, /Refused to delete:\s+ConfigMap renamed\/data[^]*K8S_TEARDOWN_SKIP=set-c/);
    assert.match(refusal, /Refused to delete:\s+Namespace renamed-empty/);
    await spared();

    // The new names take over, and the rename is then undone before the old ones have gone.
    await project.up(["--target", "**::*-d"]);
    assert.notDeepEqual(urns("d"), []);
    redeclare(project, named("c"));
    await project.up();
    assert.deepEqual(urns("d"), []);
    await spared();

    await succeeds(project.destroy());
    await assertGone(rig, objects);
    assert.deepEqual(await inventories(rig, "set-a", "set-b", "set-c", "set-d"), []);
  });

  it("an object that is added to one set and then dropped from another stays, and a removed set deletes its own", async () => {
    const [moved, own] = ["moved", "own"].map((name) => configMap({ name, namespace: "default" }));
    const project = await projectOf(rig, { from: { objects: [moved, own] }, to: { objects: [] } }, { name: "moving" });
    await project.up();
    const spared = await standing(rig, [moved]);

    // `from` applies last, so that the object ends up with its label again.
    redeclare(project, {
      to: { objects: [moved] },
      from: { objects: [moved, { ...own, data: { a: "b" } }], after: ["to"] },
    });
    await project.up();
    redeclare(project, { from: { objects: [own] }, to: { objects: [moved], after: ["from"] } });
    assert.match((await project.up()).output, /Handed over:\s+ConfigMap default\/moved, to ManagedSet to/);
    await spared();

    redeclare(project, { to: { objects: [moved], inventoryNamespace: "kube-public" } });
    await project.up();
    await assertGone(rig, [own]);
    await spared();
    assert.deepEqual(
      (await inventories(rig, "from", "to")).map(({ metadata }) => metadata.namespace),
      ["kube-public"],
    );
    await succeeds(project.destroy());
    await assertGone(rig, [moved]);
  });

  it("moves to a new cluster, but not to another address of the same one", async (t) => {
    const [other, proxy] = await Promise.all([startRig({ node: false }), rig.proxy()]);
    t.after(() => other.stop());
    const objects = [namespace("travelling"), configMap({ name: "luggage", namespace: "travelling" })];
    const on = ({ kubeconfig }) => ({
      home: namespaceComponent("travelling", { kubeconfig }),
      luggage: { objects: [objects[1]], after: ["home"] },
    });
    const project = await projectOf(rig, on({ kubeconfig: undefined }), { name: "travelling" });
    await project.up([], { KUBECONFIG: other.kubeconfigPath });
    const leftBehind = await standing(other, objects);

    // Pulumi cannot see that the ambient kubeconfig has changed, and has to be told.
    const records = project.resources().filter(({ type }) => /teardown:(ManagedSet|Namespace)$/.test(type));
    await project.up(
      records.flatMap(({ urn }) => ["--replace", urn]),
      { K8S_TEARDOWN_SKIP: "home,luggage" },
    );
    const spared = await standing(rig, objects);
    await leftBehind();
    await other.api.delete(objects[0]);

    redeclare(project, on(proxy));
    assert.doesNotMatch((await project.up()).output, /replac/);
    await spared();

    redeclare(project, on(other));
    await project.up();
    await standing(other, objects);
    await assertGone(rig, objects);
    assert.deepEqual(await inventories(rig, "luggage"), []);
    await succeeds(project.destroy());
    await assertGone(other, objects);
  });
});
