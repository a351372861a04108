import { dump } from "js-yaml";
import fs from "node:fs";
import path from "node:path";
import { checkout, type Json, type Project, type ProjectOptions, type Rig } from "../rig";
import { python, pythonHost, yamlHost } from "../rig/tools";
import { blocks } from "../unit/markdown";
import { succeeds } from "./declared";

export const EXECUTABLE = "pulumi-resource-kubernetes-teardown";
export const BUILT_PLUGIN = path.join(checkout, "dist/provider/plugin/main.js");

/** The Python blocks of the manual's page, which the tests run as they stand. */
export const pythonRecipes = blocks
  .filter(({ page, language }) => page === "docs/languages.md" && language === "python")
  .map(({ code }) => code);

const sdks = new WeakMap<Rig, Promise<string>>();

/** The folder into which the Python SDK was installed. It is generated as the manual says, once for each rig. */
export function pythonSdk(rig: Rig): Promise<string> {
  if (!sdks.has(rig)) sdks.set(rig, generateSdk(rig));
  return sdks.get(rig)!;
}

async function generateSdk(rig: Rig): Promise<string> {
  const project = await withHosts(await rig.project({ link: false, kubernetesProvider: false }));
  linkPlugin(project);
  await succeeds(project.pulumi(["package", "gen-sdk", `node_modules/.bin/${EXECUTABLE}`, "--language", "python"]));
  const target = path.join(project.dir, "site-packages");
  const offline = ["--no-index", "--no-deps", "--no-build-isolation"];
  const install = ["-m", "pip", "install", ...offline, "--target", target, "./sdk/python"];
  await succeeds(rig.run(await python(), install, { cwd: project.dir }));
  return target;
}

/** A Python project that finds the plugin as the manual says. Give it a `source`, or a `folder` that has its own. */
export async function pythonProject(rig: Rig, options: ProjectOptions & { source?: string }): Promise<Project> {
  const { source, name = "test", files, env } = options;
  const plugins = { providers: [{ name: "kubernetes-teardown", path: "node_modules/.bin" }] };
  const own = source && {
    "Pulumi.yaml": dump({ name, runtime: "python", plugins }),
    "__main__.py": pythonProgram(source),
  };
  const project = await rig.project({
    ...options,
    link: false,
    files: { ...own, ...files },
    env: { PULUMI_PYTHON_CMD: await python(), PYTHONPATH: await pythonSdk(rig), ...env },
  });
  linkPlugin(project);
  return withHosts(project);
}

/** Takes the source's indentation away, and puts the usual names in scope. */
export function pythonProgram(source: string): string {
  const indent = /^ *(?=\S)/m.exec(source)![0];
  return [
    "import json, os, pulumi, pulumi_kubernetes_teardown as teardown",
    "from pulumi import ResourceOptions",
    /\bk8s\./.test(source) ? "import pulumi_kubernetes as k8s" : "",
    /\bdata\[/.test(source) ? 'data = json.load(open("data.json"))' : "",
    source.replace(new RegExp(`^${indent}`, "gm"), ""),
  ].join("\n");
}

export async function withHosts(project: Project): Promise<Project> {
  project.installPlugin("language-python", "1.0.0", await pythonHost());
  project.installPlugin("language-yaml", "1.0.0", await yamlHost());
  return project;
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
    .find(({ custom, type, urn }) => custom && /teardown:/.test(type) && urn.endsWith(`::${name}`));
}
