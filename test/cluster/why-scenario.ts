import assert from "node:assert/strict";
import { until, type Json, type KubeObject, type OperatorOptions, type Rig } from "../rig";
import { commandLine } from "./command-line";

/** The plan's only refusal, before the deletion, gave the cause that `why` finds after it. */
export function assertSaidFirst(refusals: Json[], { code, cause }: Json): void {
  assert.deepEqual(
    refusals.map((refusal) => [refusal.code, refusal.cause]),
    [[code, cause]],
  );
}

/** What the tests of `why` share: building a stuck state, asking, and following the advice. */
export function whyScenario(rig: Rig) {
  const { cli, json, follow, held } = commandLine(rig);

  /** The first finding, once the control plane has reached the state in which it has this code. */
  async function why(args: string, code: string) {
    let answer;
    const ask = async () => (answer = await json(`why ${args}`)).findings?.[0]?.code === code;
    await until(ask).catch(() => assert.fail(`No ${code}: ${JSON.stringify(answer, null, 1)}`));
    assert.equal(answer.exitCode, 1);
    const [finding, ...others] = answer.findings;
    const path = finding.chain.map(
      ({ object, others }) => `${object.kind} ${object.name}${others ? ` +${others}` : ""}`,
    );
    const words = [finding.cause, ...finding.notes, ...finding.advice.map(({ text }) => text)].join("\n");
    return { ...finding, path, words, others };
  }

  /** Runs each command of the finding that matches. A release is made due at once, to spare the test a minute. */
  async function take(finding, pattern: RegExp) {
    const commands = finding.advice.map(({ command }) => command ?? "").filter((command) => pattern.test(command));
    assert.ok(commands.length > 0, `No command matches ${pattern} in ${JSON.stringify(finding.advice, null, 1)}`);
    for (const command of commands) await follow(command.replace(/--release-finalizer \S+/, "$&=1s"));
  }

  /** An operator, and one custom resource that it has taken up. All of them have this name. */
  async function served(name: string, options: Partial<OperatorOptions> = {}) {
    const operator = await rig.install(rig.operator({ name, namespace: `${name}-system`, ...options }));
    const widget = operator.resource({ name, namespace: name });
    await rig.api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } }, widget);
    await until(() => operator.entries().length === 1);
    const part = (kind: string): KubeObject => operator.manifests.find((manifest) => manifest.kind === kind)!;
    return { operator, widget, part, target: `widgets.${operator.group}/${name} -n ${name}` };
  }

  async function podsGone(namespace: string, labelSelector?: string) {
    await until(async () => (await rig.api.list("v1", "Pod", { namespace, labelSelector })).length === 0);
  }

  return { cli, json, held, why, take, served, podsGone };
}
