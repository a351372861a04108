import assert from "node:assert/strict";
import { claim, claimVolume, deployment, until, type Project, type Rig } from "../rig";

/** A JavaScript program with the usual names in scope. */
export const program = (body) => `
  const pulumi = require("@pulumi/pulumi");
  const teardown = require("pulumi-kubernetes-teardown");
  const k8s = ${/\bk8s\.|\bgroup\(/.test(body) ? 'require("@pulumi/kubernetes")' : "undefined"};
  const data = ${/\bdata\./.test(body) ? 'require("./data.json")' : "undefined"};
  const group = (name, objs, opts) => new k8s.yaml.v2.ConfigGroup(name, { objs }, opts);
  ${body}`;

/** A project whose program declares no Kubernetes resource. */
export function guardsOnly(rig: Rig, body: string, env = {}): Promise<Project> {
  return rig.project({ program: program(body), kubernetesProvider: false, env });
}

/** A guard of the driver of `driverInUse`, with leave to delete everything that uses it. */
export const drainingGuard = (name, driver, more = "", opts = "") =>
  `new teardown.CsiDriverGuard(
    "${name}", { driver: "${driver}.example.com", dependents: "delete", volumes: "delete", ${more} }, { ${opts} });`;

/** A running driver, and a workload with a mounted claim that is in no stack. */
export async function driverInUse(rig: Rig, name: string) {
  const driver = await rig.install(rig.csiDriver({ name: `${name}.example.com`, namespace: name }));
  const users = [
    claim({ name: "data", namespace: name, storageClass: driver.storageClass }),
    deployment({ name: "app", namespace: name, volumes: [claimVolume("data")] }),
  ];
  await rig.api.apply(users);
  await until(() => driver.entries("mount").length === 1);
  return { driver, users };
}

/** The first printed Pulumi command that matches. */
export function commandMatching(output: string, pattern: RegExp): string {
  const commands = output.split("\n").filter((line) => /^\s+(\w+=\S+ )*pulumi (up|destroy)\b/.test(line));
  const command = commands.find((line) => pattern.test(line));
  assert.ok(command, `no command matches ${pattern} in:\n${output}`);
  return command.trim();
}

/** The resources in state that do the components' work. */
export const stubs = (project: Project) =>
  project.resources().filter(({ type }) => type.startsWith("pulumi-nodejs:dynamic"));

export const stubNamed = (project: Project, name: string) =>
  stubs(project).find(({ urn }) => urn.endsWith(`::${name}`));

export const stubNames = (project: Project) =>
  stubs(project)
    .map(({ outputs }) => outputs.name)
    .sort();
