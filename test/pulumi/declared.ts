import assert from "node:assert/strict";
import { until, type Command, type Json, type KubeObject, type Project, type ProjectOptions, type Rig } from "../rig";

/** A component's arguments, with the names of earlier components that it depends on and its other options. */
type Declaration = { type?: "ManagedSet" | "Namespace"; after?: string[]; options?: Json } & Json;
export type Declarations = Record<string, Declaration>;

const program = `
  const teardown = require("pulumi-kubernetes-teardown");
  const made = {};
  for (const [name, { type = "ManagedSet", after = [], options, ...args }] of Object.entries(require("./data.json"))) {
    made[name] = new teardown[type](name, args, { dependsOn: after.map((other) => made[other]), ...options });
  }`;

/** A project whose program declares these components, by name. */
export function projectOf(rig: Rig, data: Declarations, options: ProjectOptions = {}): Promise<Project> {
  return rig.project({ program, data, kubernetesProvider: false, ...options });
}

export function redeclare(project: Project, data: Declarations): void {
  project.write({ "data.json": JSON.stringify(data) });
}

export function namespaceComponent(name: string, args: Json = {}): Declaration {
  return { type: "Namespace", metadata: { name }, ...args };
}

export async function succeeds(command: Promise<{ code: number | null; output: string }>): Promise<string> {
  const { code, output } = await command;
  assert.equal(code, 0, output);
  return output;
}

export async function fails(command: Promise<{ code: number | null; output: string }>): Promise<string> {
  const { code, output } = await command;
  assert.notEqual(code, 0, output);
  assert.doesNotMatch(output, /^\s+at .*\.[jt]s:\d+/m);
  return output;
}

/** Waits for a state that a running command brings about, which can take minutes under load. Fails if it ends first. */
export async function untilReached(command: Command, condition: () => unknown): Promise<void> {
  const isReached = async () => {
    assert.ok(!command.ended(), `The command ended before ${condition}:\n${command.output()}`);
    return condition();
  };
  await until(isReached, { timeoutMs: 300_000, what: String(condition) });
}

export const UP = ["up", "--yes", "--skip-preview"];

/** The printed command that sets this variable. */
export function printedCommand(output: string, variable: string): string {
  const line = output.split("\n").findLast((each) => each.includes(`K8S_TEARDOWN_${variable}=`));
  assert.ok(line, output);
  return line.trim();
}

/** Undefined for an object that is gone or terminating. */
function uids(rig: Rig, objects: KubeObject[]): Promise<(string | undefined)[]> {
  const uid = async (object: KubeObject) => {
    const { metadata } = (await rig.api.get(object)) ?? {};
    return metadata?.deletionTimestamp ? undefined : metadata?.uid;
  };
  return Promise.all(objects.map(uid));
}

/** Returns a check that the objects are still the same ones, and not terminating. */
export async function standing(rig: Rig, objects: KubeObject[]): Promise<() => Promise<void>> {
  const before = await uids(rig, objects);
  assert.ok(before.every(Boolean), `not all of ${objects.map(({ metadata }) => metadata.name)} exist`);
  return async () => assert.deepEqual(await uids(rig, objects), before);
}

export async function assertGone(rig: Rig, objects: KubeObject[]): Promise<void> {
  const left = await Promise.all(objects.map((object) => rig.api.get(object)));
  assert.deepEqual(
    left.flatMap((object) => (object ? [`${object.kind} ${object.metadata.name}`] : [])),
    [],
  );
}

/** The inventories of the sets with these names. */
export async function inventories(rig: Rig, ...names: string[]): Promise<KubeObject[]> {
  const all = await rig.api.list("v1", "ConfigMap", { labelSelector: "applyset.kubernetes.io/id" });
  const titles = names.map((name) => `ManagedSet ${name}`);
  return all.filter(({ metadata }) => titles.includes(metadata.annotations["pulumi-kubernetes-teardown/owner"]));
}
