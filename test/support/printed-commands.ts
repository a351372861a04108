// Reads the commands in a message as a user would, and follows the command's own through the real parsers and loop.
import fc from "fast-check";
import assert from "node:assert/strict";
import { parseArguments } from "../../provider/cli/arguments";
import { prepareJob } from "../../provider/cli/job";
import { commandsFor } from "../../provider/cli/rerun";
import { planFields } from "../../provider/report/json";
import { renderFailure } from "../../provider/report/outcome";
import { renderRefusedPlan } from "../../provider/report/plan";
import { planTeardown, tearDown } from "../../provider/teardown/index";
import type { Generated } from "./generated-clusters";
import type { MemoryCluster } from "./memory-cluster";

const RUNS = { numRuns: Number(process.env.PROPERTY_RUNS ?? 24), seed: Number(process.env.PROPERTY_SEED ?? 1) };

/** Checks the property, and that each of these sorts of command was followed at all. */
export async function check<Value>(
  values: fc.Arbitrary<Value>,
  sorts: string[],
  follow: (value: Value, followed: string[]) => Promise<void>,
) {
  const followed: string[] = [];
  await fc.assert(
    fc.asyncProperty(values, (value) => follow(value, followed)),
    RUNS,
  );
  const unreached = sorts.filter((sort) => !followed.some((command) => command.includes(sort)));
  assert.deepEqual(unreached, []);
}

/** Each object is named, or is counted beside others of its kind. */
export function assertNamed(gone: Iterable<string>, text: string) {
  const lists = text.match(/^( *- Deletes|Still to go:\n) .*/gm)?.join(";") ?? "";
  for (const [kind, name] of [...gone].map((id) => id.split(" "))) {
    const named = new RegExp(`\\b${kind} [^;]*(${name}\\b|and \\d+ more)|\\d+ ${kind}`);
    assert.match(lists, named, `${kind} ${name} went, after:\n${text}`);
  }
}

export const disksGone = (cluster: Generated) =>
  [...cluster.goneAt.keys()].filter((id) => /^PersistentVolume /.test(id));

export async function run(command: string, cluster: Generated, signal?: AbortSignal) {
  const job = await jobOf(command, cluster);
  const outcome = await tearDown(cluster, job, { signal }, cluster.clock);
  const commands = commandsFor(job.invocation, outcome.leftovers);
  return { ...outcome, message: renderFailure(outcome, { title: job.title, ...commands }) };
}

/** The words of a line, as a POSIX shell splits it. */
export const wordsOf = (line: string): string[] =>
  line.match(/('[^']*'|[^ '])+/g).map((word) => word.replaceAll("'", ""));

export async function jobOf(line: string, cluster: MemoryCluster) {
  const invocation = parseArguments(wordsOf(line.replace(/^npx /, "")).slice(1), ["k8s-teardown"]);
  return prepareJob(invocation, cluster.reader, new AbortController().signal);
}

const COMMAND = String.raw`(?:kubectl|k8s-teardown|npx|pulumi|helm|[A-Z][A-Z0-9_]+=\S*) [^\n]*`;

/**
 * The commands in a message, each with the words that stand over it. Those that share their words are together. It fails
 * if the message has a command that it cannot read, so that no test passes over one.
 */
export function offersIn(message: string): { text: string; commands: string[] }[] {
  const lines = `${message.replace(new RegExp(`: (${COMMAND})`, "g"), ":\n  $1")}\n`;
  const offer = new RegExp(String.raw`(^.*:\n)?((?: +- .*\n)*)(^(?: +${COMMAND}\n)+)`, "gm");
  let heading: string;
  return [...lines.matchAll(offer)].map(({ 1: own, 2: effects, 3: commands }) => {
    // Commands with effects of their own may share a heading.
    assert.ok(own ?? (effects && heading), `no words stand over${commands}in:\n${message}`);
    heading = own ?? heading;
    return { text: heading + effects, commands: commands.trim().split(/\n +/) };
  });
}

/** What `plan` prints for this target, and each of its ways on, with its words as they are and under `--verbose`. */
export async function refusalOf(target: string, cluster: MemoryCluster) {
  const job = await jobOf(`k8s-teardown plan ${target}`, cluster);
  const plan = await planTeardown(cluster.reader, job);
  const commands = commandsFor(job.invocation);
  const [message, verbose] = [false, true].map((verbose) => renderRefusedPlan(plan, job.title, commands, { verbose }));
  const waysIn = (text: string) => offersIn(text).filter(({ commands }) => commands[0].startsWith("k8s-teardown"));
  const ways = waysIn(message).map(({ text, commands: [command] }, index) => ({
    text,
    full: waysIn(verbose)[index].text,
    command,
  }));
  return { message, ways, json: JSON.stringify(planFields(plan, commands)) };
}
