import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { configMap, helmChart, namespace, ref, statefulSet, toYaml, until, useRig } from "../rig";
import { fails, succeeds, UP } from "./declared";
import { guardsOnly, program, stubNamed, stubNames } from "./guard-support";

const rig = useRig();
const ambient = useRig({ node: false });

const identityOf = async ({ api }) => (await api.get(ref("v1", "Namespace", "kube-system"))).metadata.uid;

async function guardsIn(project, cluster) {
  const identity = await identityOf(cluster);
  return stubNames(project).filter((name) => stubNamed(project, name).outputs.identity.landmarks[0].uid === identity);
}

const guardsWith = (output, pattern) => [
  ...new Set(Array.from(output.matchAll(new RegExp(`Guard ([\\w-]+) .*${pattern}`, "g")), ([, name]) => name).sort()),
];

describe("a guard and Pulumi's resource options", { concurrency: 2 }, () => {
  test("dependsOn holds the members that the older components declare late", async () => {
    await rig.api.apply(namespace("late"), namespace("late-system"));
    const driver = rig.csiDriver({ name: "late.example.com", namespace: "late-system" });
    const map = (name) => toYaml([configMap({ name, namespace: "late-system" })]);
    const project = await rig.project({
      files: {
        ...helmChart("driver", driver.manifests),
        "file.yaml": map("file"),
        "group.yaml": map("group"),
        "folder/map.yaml": map("folder"),
        "folder/kustomization.yaml": "resources: [map.yaml]",
      },
      program: program(`
        const parent = new pulumi.ComponentResource("test:index:Platform", "platform");
        const dependsOn = [
          new k8s.helm.v3.Chart("driver", { path: "./driver", namespace: "late-system" }),
          pulumi.output(new k8s.yaml.ConfigFile("file", { file: "file.yaml" })),
          new k8s.kustomize.Directory("folder", { directory: "./folder" }),
          parent,
        ];
        new k8s.yaml.ConfigGroup("group", { files: ["group.yaml"] }, { parent });
        const args = { driver: "late.example.com", dependents: "delete", volumes: "delete" };
        new teardown.CsiDriverGuard("disks", args, { dependsOn });`),
    });
    await project.up();
    const { dependencies } = stubNamed(project, "disks");
    const objects = project.resources().filter(({ custom, type }) => custom && type.startsWith("kubernetes:"));
    assert.equal(objects.length, driver.manifests.length + 3);
    assert.deepEqual(
      objects.map(({ urn }) => urn).filter((urn) => !dependencies.includes(urn)),
      [],
    );

    await rig.api.apply(statefulSet({ name: "db", namespace: "late", storageClass: driver.storageClass, replicas: 1 }));
    await until(() => driver.entries("mount").length === 1);
    await succeeds(project.destroy());
    assert.deepEqual(driver.entries(), []);
  });

  test("a provider is followed through transforms and envVarMappings, or the update fails", async () => {
    const source = (more) =>
      program(`
        const guard = (name, opts, args) => new teardown.LoadBalancerGuard(name, args, opts);
        const provider = new k8s.Provider("main", { kubeconfig: process.env.MAIN });
        pulumi.runtime.registerResourceTransform(({ type, name, props, opts }) => {
          const moved = type.startsWith("kubernetes:") ? name !== "stays" : type.startsWith("kubernetes-teardown:") && name === "itself";
          return moved ? { props, opts: { ...opts, provider } } : undefined;
        });
        guard("object", { dependsOn: [new k8s.core.v1.ConfigMap("moved")] });
        guard("group", { dependsOn: [group("objects", [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "member" } }])] });
        guard("itself");
        guard("default", { dependsOn: [new k8s.core.v1.ConfigMap("stays")] });
        const mapped = new k8s.Provider("mapped", {}, { envVarMappings: { MAIN: "KUBECONFIG" } });
        guard("mapped", { provider: mapped });
        ${more}`);
    // The SDK copies KUBECONFIG into a provider's arguments, so a mapping counts only where that is unset.
    const env = { MAIN: rig.kubeconfigPath, KUBECONFIG: "" };
    const config = { "kubernetes:kubeconfig": ambient.kubeconfigPath };
    const project = await rig.project({ program: source(""), config, env });
    await project.up();
    assert.deepEqual(await guardsIn(project, rig), ["group", "itself", "mapped", "object"]);
    assert.deepEqual(await guardsIn(project, ambient), ["default"]);

    for (const [unclear, problem] of [
      [`guard("unrelated");`, /cannot be told whether a transform hands that provider out/],
      [
        `guard("home", { provider: new k8s.Provider("home", {}, { envVarMappings: { MAIN: "HOME" } }) });`,
        /envVarMappings sets HOME for provider home/,
      ],
    ]) {
      project.setProgram(source(unclear));
      assert.match(await fails(project.pulumi(UP)), problem);
    }
    assert.equal(stubNames(project).length, 5);
  });

  test("an option that skips the drain draws a warning at every update, wherever it comes from", async () => {
    const project = await guardsOnly(
      rig,
      `const guard = (name, opts) => new teardown.LoadBalancerGuard(name, {}, opts);
       const component = (name, opts) => new pulumi.ComponentResource("test:index:Home", name, {}, opts);
       const deletedWith = component("cluster");
       guard("plain");
       guard("own", { deletedWith });
       guard("inherited", { parent: component("inner", { parent: component("outer", { deletedWith }) }) });
       guard("transformed", { transforms: [({ props, opts }) => ({ props, opts: { ...opts, deletedWith } })] });
       const parent = component("kept", { retainOnDelete: true });
       guard("retained", { parent });
       guard("cleared", { parent, retainOnDelete: false });`,
    );
    for (const { output } of [await project.up(), await project.up(["--expect-no-changes"])]) {
      const skipped = (option) => guardsWith(output, `warning: .*option ${option}.*nothing will be drained`);
      assert.deepEqual(skipped("deletedWith"), ["inherited", "own", "transformed"], output);
      assert.deepEqual(skipped("retainOnDelete"), ["retained"], output);
    }
  });
});
