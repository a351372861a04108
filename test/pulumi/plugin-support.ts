import { dump } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { checkout, statefulSet, toYaml, until, type Json, type Project, type ProjectOptions, type Rig } from "../rig";
import { python, pythonHost, yamlHost } from "../rig/tools";
import { blocks } from "../unit/docs/markdown";
import { succeeds } from "./declared";

export const EXECUTABLE = "pulumi-resource-kubernetes-teardown";
const BUILT_PLUGIN = path.join(checkout, "dist/provider/plugin/main.js");

/** The Python blocks of the manual's page, which the tests run as they stand. */
const pythonRecipes = blocks
  .filter(({ page, language }) => page === "docs/languages.md" && language === "python")
  .map(({ code }) => code);

const sdks = new WeakMap<Rig, Promise<string>>();

/** The folder into which the Python SDK was installed. It is generated as the manual says, once for each rig. */
function pythonSdk(rig: Rig): Promise<string> {
  if (!sdks.has(rig)) sdks.set(rig, generateSdk(rig));
  return sdks.get(rig)!;
}

export async function pythonEnv(rig: Rig): Promise<Record<string, string>> {
  return { PULUMI_PYTHON_CMD: await python(), PYTHONPATH: await pythonSdk(rig) };
}

async function generateSdk(rig: Rig): Promise<string> {
  const project = await withPython(await rig.project({ link: false, kubernetesProvider: false }));
  linkPlugin(project);
  await succeeds(project.pulumi(["package", "gen-sdk", `./node_modules/.bin/${EXECUTABLE}`, "--language", "python"]));
  const target = path.join(project.dir, "site-packages");
  const offline = ["--no-index", "--no-deps", "--no-build-isolation"];
  const install = ["-m", "pip", "install", ...offline, "--target", target, "./sdk/python"];
  await succeeds(rig.run(await python(), install, { cwd: project.dir }));
  return target;
}

/** A Python project that finds the plugin as the manual says. Give it a `source`, or a `folder` that has its own. */
export async function pythonProject(rig: Rig, options: ProjectOptions & { source?: string }): Promise<Project> {
  const { source, name = "test", files, env } = options;
  const own = source && pythonFiles(name, source);
  const project = await rig.project({
    ...options,
    link: false,
    files: { ...own, ...files },
    env: { ...(await pythonEnv(rig)), ...env },
  });
  linkPlugin(project);
  return withPython(project);
}

export function pythonFiles(name: string, source: string): Record<string, string> {
  const manifest = { name, runtime: "python", plugins: pluginsIn("node_modules/.bin") };
  return { "Pulumi.yaml": dump(manifest), "__main__.py": pythonProgram(source) };
}

const pluginsIn = (folder: string) => ({ providers: [{ name: "kubernetes-teardown", path: folder }] });

/** Takes the source's indentation away, and puts the usual names in scope. */
function pythonProgram(source: string): string {
  const indent = /^ *(?=\S)/m.exec(source)![0];
  return [
    "import json, os, pulumi, pulumi_kubernetes_teardown as teardown",
    "from pulumi import ResourceOptions",
    /\bk8s\./.test(source) ? "import pulumi_kubernetes as k8s" : "",
    /\bdata\[/.test(source) ? 'data = json.load(open("data.json"))' : "",
    // A line "# recipe N" stands for that block of the manual.
    source.replace(new RegExp(`^${indent}`, "gm"), "").replace(/^# recipe (\d)$/gm, (_, n) => pythonRecipes[n - 1]),
  ].join("\n");
}

/** Python's dynamic provider stands in for a cloud. */
export async function withPython(project: Project): Promise<Project> {
  project.installPlugin("language-python", "1.0.0", await pythonHost());
  project.installPlugin("resource-pulumi-python", "1.0.0", await python(), "-u", "-m", "pulumi.dynamic");
  return project;
}

export async function yamlProject(rig: Rig, options: ProjectOptions): Promise<Project> {
  const project = await rig.project({ ...options, link: false, kubernetesProvider: false });
  project.installPlugin("language-yaml", "1.0.0", await yamlHost());
  return project;
}

/** Destroys a CSI driver and its app from a YAML program, with the plugin that a package manager installed in `dir`. */
export async function assertPluginDrains(rig: Rig, name: string, dir: string): Promise<void> {
  const driver = rig.csiDriver({ name: `${name}.example.com`, namespace: "kube-system" });
  const app = statefulSet({ name, namespace: "default", storageClass: driver.storageClass, replicas: 1 });
  const resources = {
    driver: { type: "kubernetes-teardown:ManagedSet", properties: { files: "driver.yaml" } },
    storage: {
      type: "kubernetes-teardown:CsiDriverGuard",
      properties: { driver: driver.options.name, dependents: "delete", volumes: "delete" },
      options: { dependsOn: ["${driver}"] },
    },
  };
  const plugins = pluginsIn(path.join(dir, "node_modules/.bin"));
  const files = {
    "Pulumi.yaml": dump({ name, runtime: "yaml", plugins, resources }),
    "driver.yaml": toYaml(driver.manifests),
  };
  const project = await yamlProject(rig, { files });
  await project.up();
  await rig.api.apply(app);
  await until(() => driver.entries("mount").length === 1);
  await succeeds(project.destroy());
  assert.deepEqual([driver.entries(), project.resources()], [[], []]);
}

/** The link that a package manager would make. */
export function linkPlugin(project: Project): void {
  fs.chmodSync(BUILT_PLUGIN, 0o755);
  fs.mkdirSync(path.join(project.dir, "node_modules/.bin"), { recursive: true });
  fs.symlinkSync(BUILT_PLUGIN, path.join(project.dir, "node_modules/.bin", EXECUTABLE));
}

/** The resource in state that does the work of the component with this name. */
export function workerOf(project: Project, name: string): Json {
  return project
    .resources()
    .find(
      ({ custom, type, urn }) =>
        custom && /teardown:/.test(type) && !type.endsWith("Backstop") && urn.endsWith(`::${name}`),
    );
}
