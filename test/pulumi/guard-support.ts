import assert from "node:assert/strict";

/** A JavaScript program with the usual names in scope. */
export const program = (body) => `
  const pulumi = require("@pulumi/pulumi");
  const teardown = require("pulumi-kubernetes-teardown");
  const k8s = ${/\bk8s\./.test(body) ? 'require("@pulumi/kubernetes")' : "undefined"};
  const data = ${/\bdata\./.test(body) ? 'require("./data.json")' : "undefined"};
  const group = (name, objs, opts) => new k8s.yaml.v2.ConfigGroup(name, { objs }, opts);
  ${body}`;

/** The first command in the output that matches. */
export function printedCommand(output, pattern) {
  const commands = output.split("\n").filter((line) => /^\s+(K8S_TEARDOWN_\S+ )*pulumi (up|destroy)\b/.test(line));
  const command = commands.find((line) => pattern.test(line));
  assert.ok(command, `no command matches ${pattern} in:\n${output}`);
  return command.trim();
}

export async function succeeds(command) {
  const { code, output } = await command;
  assert.equal(code, 0, output);
  return output;
}

export async function fails(command) {
  const { code, output } = await command;
  assert.notEqual(code, 0, output);
  assert.doesNotMatch(output, / at .*(\/dist\/|dynamic-provider).*:\d+/, "a failure shows no stack trace of ours");
  return output;
}

/** The resources in state that do the components' work. */
export const stubs = (project) => project.resources().filter(({ type }) => type.startsWith("pulumi-nodejs:dynamic"));

export async function assertUntouched(api, ...objects) {
  for (const object of objects) {
    const live = await api.get(object);
    assert.ok(live && !live.metadata.deletionTimestamp, `${object.kind} ${object.metadata.name} must be untouched`);
  }
}
