import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  claim,
  configMap,
  crd,
  deployment,
  manifest,
  namespace,
  ref,
  rule,
  statefulSet,
  toYaml,
  until,
  useRig,
} from "../rig";
import {
  assertGone,
  fails,
  inventories,
  namespaceComponent,
  printedCommand,
  projectOf,
  redeclare,
  standing,
  succeeds,
  UP,
} from "./declared";

const rig = useRig();

/** Installs a driver, an operator and their users in the namespace, behind Pulumi's back. */
async function fill(name) {
  const driver = rig.csiDriver({ name: `${name}.example.com`, namespace: name, unmountMs: 1000 });
  const operator = rig.operator({ name: `${name}-op`, namespace: name, finalizeMs: 1000, needsSecret: true });
  await rig.api.apply(driver.manifests, operator.manifests);
  await rig.api.apply(
    statefulSet({ name: "db", namespace: name, storageClass: driver.storageClass, replicas: 2 }),
    operator.resource({ name: "queue", namespace: name }),
  );
  await until(() => driver.entries("mount").length === 2 && operator.entries().length === 1, { timeoutMs: 90_000 });
  return { driver, operator, ledger: () => [...driver.entries(), ...operator.entries()] };
}

const withBoth = (body) => `
  const pulumi = require("@pulumi/pulumi");
  const k8s = require("@pulumi/kubernetes");
  const teardown = require("pulumi-kubernetes-teardown");
  ${body}`;

describe("Namespace", { concurrency: 3 }, () => {
  it("[main] drains a driver, an operator and their users, none of them in state, and leaves an empty ledger", async () => {
    const proxy = await rig.proxy();
    const declared = { shop: namespaceComponent("shop", { volumes: "delete" }) };
    const project = await projectOf(rig, declared, { name: "shop", env: { KUBECONFIG: proxy.kubeconfigPath } });
    await project.up();
    const { driver, operator, ledger } = await fill("shop");
    const neighbours = [namespace("shop-2"), configMap({ name: "bystander", namespace: "shop-2" })];
    await rig.api.apply(neighbours);
    const clusterWide = [...driver.manifests, ...operator.manifests].filter(({ metadata }) => !metadata.namespace);
    const untouched = await standing(rig, [...neighbours, ...clusterWide]);

    let heldAtItsDelete;
    proxy.hook = ({ method, path }) => {
      if (method === "DELETE" && path === "/api/v1/namespaces/shop") heldAtItsDelete ??= ledger();
    };
    await succeeds(project.destroy());
    assert.deepEqual(heldAtItsDelete, []);
    assert.deepEqual(
      proxy.requests.filter(({ path }) => path.endsWith("/finalize")),
      [],
    );
    await assertGone(rig, [namespace("shop")]);
    await untouched();
  });

  it("the control: Pulumi's own Namespace hangs on the same contents", async () => {
    const program = withBoth(
      `new k8s.core.v1.Namespace("control", { metadata: { name: "control" } }, { customTimeouts: { delete: "20s" } });`,
    );
    const project = await rig.project({ program });
    await project.up();
    const { driver, operator } = await fill("control");
    // The namespace controller takes the kinds in any order and at its own pace, so the clean-up must outlast it.
    operator.options.finalizeMs = driver.options.unmountMs = 600_000;
    const { code, output } = await project.destroy();
    assert.notEqual(code, 0, output);
    await until(() => !driver.running() && !operator.running(), { what: "the controllers to stop" });
    assert.equal((await rig.api.get(namespace("control"))).status.phase, "Terminating");
    assert.deepEqual([driver.entries("disk").length, operator.entries().length], [2, 1]);
  });

  it("refuses over a claim, a kept object, a user elsewhere, or contents under `up`, and stays Active", async () => {
    const names = ["claimed", "keeping", "serving"];
    const declared = Object.fromEntries(names.map((name) => [name, namespaceComponent(name)]));
    const project = await projectOf(
      rig,
      { ...declared, removed: namespaceComponent("removed", { dependents: "delete" }) },
      { name: "refusals" },
    );
    await project.up();
    const operator = await rig.install(rig.operator({ name: "serving", namespace: "serving" }));
    const contents = [
      claim({ name: "precious", namespace: "claimed", storageClass: "none" }),
      configMap({ name: "kept", namespace: "keeping", annotations: { "helm.sh/resource-policy": "keep" } }),
      configMap({ name: "left", namespace: "removed" }),
      operator.resource({ name: "elsewhere", namespace: "default" }),
    ];
    await rig.api.apply(contents);
    await until(() => operator.entries().length === 1);
    const spared = await standing(rig, [
      ...[...names, "removed"].map((name) => namespace(name)),
      ...contents,
      ...operator.manifests,
    ]);

    redeclare(project, declared);
    const removal = await fails(project.pulumi(UP));
    assert.match(removal, /ConfigMap removed\/left/);
    await succeeds(project.shell(printedCommand(removal, "SKIP")));
    const output = await fails(project.destroy());
    for (const blocker of [/claimed\/precious/, /keeping\/kept/, /Widget default\/elsewhere/])
      assert.match(output, blocker);
    await spared();
  });

  it("follows docs/adopting.md there and back with nothing deleted, and a label edit replaces nothing", async () => {
    const platform = [
      crd({ group: "swap.example.com", kind: "Gadget" }),
      configMap({ name: "own", namespace: "swapped" }),
    ];
    const gadget = manifest("swap.example.com/v1", "Gadget", { name: "user", namespace: "swapped" });
    const files = `files: ["platform.yaml"]`;
    const program = (ns, group, guard = "") =>
      withBoth(`
        const metadata = { name: "swapped" };
        const ns = ${ns};
        const dependsOn = [ns];
        const platform = ${group};
        ${guard && `new teardown.OperatorGuard("guard", { groups: ["swap.example.com"], ${guard} }, { dependsOn: [platform] }).coverStack();`}
        new k8s.core.v1.ConfigMap("lifted", { metadata: { name: "lifted", namespace: ns.metadata.name } });
        new k8s.core.v1.ConfigMap("applied", { metadata: { name: "applied", namespace: ns.metadata.apply((m) => m.name) } });`);
    const theirs = (nsOptions, groupOptions) =>
      program(
        `new k8s.core.v1.Namespace("ns", { metadata }, { ${nsOptions} })`,
        `new k8s.yaml.v2.ConfigGroup("platform", { ${files} }, { dependsOn, ${groupOptions} })`,
      );
    const ours = (nsArgs, setArgs) =>
      program(
        `new teardown.Namespace("ns", { ${nsArgs} })`,
        `new teardown.ManagedSet("platform", { ${files}, ${setArgs} }, { dependsOn })`,
        `dependents: "delete"`,
      );
    const project = await rig.project({ program: theirs("", ""), files: { "platform.yaml": toYaml(platform) } });
    const step = (source, args = UP, env = {}) => {
      project.setProgram(source);
      return succeeds(project.pulumi(args, env));
    };
    await project.up();
    await rig.api.apply(gadget);
    const users = ["lifted", "applied"].map((name) => ref("v1", "ConfigMap", name, "swapped"));
    const swapped = [namespace("swapped"), ...platform];
    const spared = await standing(rig, [...swapped, ...users, gadget]);

    const retain = "transforms: [({ props, opts }) => ({ props, opts: { ...opts, retainOnDelete: true } })]";
    await step(theirs("retainOnDelete: true", retain));
    const swap = await step(ours("metadata, adopt: true", "adopt: true"), ["up", "--yes"]);
    assert.match(swap, /Namespace ns delete\[retain\]/);
    assert.doesNotMatch(swap, /replace/);
    await spared();
    for (const { dependencies } of project.resources().filter(({ type }) => type.endsWith(":ConfigMap"))) {
      assert.match(dependencies.join(), /kubernetes-teardown:Namespace::ns/);
    }

    // The preview cannot know this label.
    const labels = `{ made: new k8s.core.v1.ConfigMap("other", {}).metadata.uid }`;
    const orphan = `deletionPolicy: "orphan"`;
    const edit = await step(ours(`metadata: { ...metadata, labels: ${labels} }, ${orphan}`, orphan), ["up", "--yes"]);
    assert.doesNotMatch(edit, /replace|ConfigMap (lifted|applied) +updat/);
    assert.match((await rig.api.get(swapped[0])).metadata.labels.made, /^[-0-9a-f]{36}$/);

    await step(theirs("", ""), UP, { PULUMI_K8S_UPSERT_EXISTING_OBJECTS: "true", K8S_TEARDOWN_SKIP: "guard" });
    await spared();
    for (const object of swapped) {
      const { labels, annotations } = (await rig.api.get(object)).metadata;
      assert.doesNotMatch(JSON.stringify([labels, annotations]), /teardown|applyset/);
    }
    assert.deepEqual(await inventories(rig, "platform"), []);
    assert.doesNotMatch(
      project
        .resources()
        .map(({ urn }) => urn)
        .join(),
      /kubernetes-teardown/,
    );
  });

  it("refuses bad inputs all at once, is restored after a refresh, and is replaced by a new name", async () => {
    const bad = { system: { type: "Namespace", metadata: { name: "kube-system", label: {} }, deletionPolicy: "keep" } };
    const project = await projectOf(rig, bad, { name: "inputs" });
    const output = await fails(project.pulumi(["preview"]));
    for (const problem of [/name must not be one of Kubernetes' own/, /unknown key "label"/, /"delete" or "orphan"/])
      assert.match(output, problem);

    redeclare(project, { ns: namespaceComponent("first-name") });
    await project.up();
    await rig.api.patch(namespace("first-name"), {
      metadata: { labels: { "pulumi-kubernetes-teardown/namespace-id": null } },
    });
    await project.up(["--refresh"]);
    redeclare(project, { ns: namespaceComponent("second-name") });
    await project.up();
    await standing(rig, [namespace("second-name")]);
    await assertGone(rig, [namespace("first-name")]);
  });

  it("is destroyed through the Automation API by a role that is bound to that namespace alone", async () => {
    const contents = [
      deployment({ name: "web", namespace: "pr-17" }),
      configMap({ name: "settings", namespace: "pr-17" }),
    ];
    await rig.api.apply(namespace("pr-17"), contents, namespace("pr-18"));
    const untouched = await standing(rig, [namespace("pr-18")]);
    const verbs = ["get", "list", "watch", "patch", "delete"];
    const rules = [
      rule("", ["namespaces", "pods", "configmaps", "persistentvolumeclaims"], verbs),
      rule("apps", "*", verbs),
    ];
    const user = await rig.user({ name: "preview-environment", namespaceRules: { "pr-17": rules } });
    const declared = { preview: namespaceComponent("pr-17", { adopt: true }) };
    const project = await projectOf(rig, declared, { name: "preview", env: { KUBECONFIG: user.kubeconfigPath } });
    const stack = await project.automation();
    await stack.up();

    const { stdout } = await stack.destroy();
    assert.match(stdout, /warning:.*not verified/i);
    await assertGone(rig, contents);
    // The role goes with the namespace, and cannot watch its last moments.
    await rig.api.gone(namespace("pr-17"));
    await untouched();
  });
});
