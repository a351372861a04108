import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { checkout, type Json, type Project } from "../rig";

const COMMAND = `'${process.execPath}' '${path.join(checkout, "dist/provider/cli/main.js")}'`;

/** A shell line in the project's folder, in which `k8s-teardown` is the built command. */
export const inProject = (project: Project, line: string, env = {}) =>
  project.shell(line.replace(/(npx )?k8s-teardown /, `${COMMAND} `), env);

export const receiptIn = (project: Project, file: string): Json =>
  JSON.parse(fs.readFileSync(path.join(project.dir, file), "utf8"));

/** The entries of a list of components, by name. */
export const byName = (components: Json[]): Json => Object.fromEntries(components.map((each) => [each.name, each]));

export const namesOf = (refs: Json[]): string[] =>
  refs.map(({ kind, namespace, name }) => `${kind} ${namespace ? `${namespace}/` : ""}${name}`).sort();

export const objectsIn = (plan: Json): Json[] =>
  plan.stages.flatMap(({ steps }) => steps.flatMap(({ object, cascade }) => [object, ...cascade]));

export function assertSays(output: string, ...patterns: RegExp[]): void {
  const missing = patterns.filter((pattern) => !pattern.test(output));
  assert.ok(missing.length === 0, `These are missing:\n${missing.join("\n")}\nfrom:\n${output}`);
}

export function assertHides(text: string, secrets: string[]): void {
  assert.deepEqual(
    secrets.filter((secret) => text.includes(secret) || text.includes(btoa(secret))),
    [],
  );
}

/** The rig answers every prompt with yes, which Pulumi does not allow together with `--preview-only`. */
export const previewDestroy = (project: Project) =>
  project.pulumi(["destroy", "--preview-only", "--refresh"], { PULUMI_SKIP_CONFIRMATIONS: undefined });
