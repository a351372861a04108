import { InvalidArgumentError, Option } from "commander";
import { labelSelectorProblem } from "../contract/policy-checks";
import { merged, POLICIES, type PolicyRow, type Settings } from "../contract/policy-table";
import { parseDuration } from "../contract/policy-text";
import type { PinnedRef } from "../contract/request";
import { parseKindKey } from "../objects/kinds";
import { NAMESPACE_NAME, toRef } from "../objects/object";
import type { Flags, Verb } from "./invocation";

/** These may also come before the command, as with kubectl. */
export function globalOptions(): Option[] {
  return [
    new Option("-n, --namespace <name>", "the namespace (default: the context's)").argParser(once(namespace)),
    new Option("-A, --all-namespaces", "look in every namespace").conflicts("namespace"),
    new Option("--kubeconfig <file>", "the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)").argParser(filled),
    new Option("--context <name>", "the kubeconfig's context").argParser(filled),
    new Option("--verbose", "also show the stages, the evidence for their order, and every name"),
    new Option("-o, --output <format>", "the result's format; mermaid is for plan").choices([
      "text",
      "json",
      "mermaid",
    ]),
  ];
}

export function targetOptions(): Option[] {
  return [
    new Option("--all", "every object of KIND").conflicts("selector"),
    new Option("-l, --selector <selector>", "objects of KIND with these labels").argParser(once(selector)),
    new Option("-f, --filename <path>", "the objects in a file, folder or glob, or - for standard input").argParser(
      repeated(filled),
    ),
    new Option("--whole-cluster", "all that holds something outside the cluster: load balancers, disks, nodes"),
  ].map((option) => option.helpGroup("Target:"));
}

export function policyOptions(): Option[] {
  const leftovers = new Option(
    "--leftover <kind/[namespace/]name/uid>",
    "also wait for this object, which an unfinished run printed",
  ).argParser(repeated(leftover));
  return [...POLICIES.flatMap(policyOption), leftovers].map((option) => option.helpGroup("Policy:"));
}

/** Its value is the settings that all uses of the flag give. */
function policyOption({ flag, values, default: usual, read }: PolicyRow): Option[] {
  if (flag === undefined) return [];
  const notes = [...(values ? [values.join(", ")] : []), ...(usual ? [`default: ${usual}`] : [])];
  const help = notes.length > 0 ? `${flag.help} (${notes.join("; ")})` : flag.help;
  const parse = (word: string, earlier?: Settings): Settings => {
    const settings = read(word);
    return typeof settings === "string" ? invalid(`It ${settings.replace(/\.?$/, ".")}`) : merged(earlier, settings);
  };
  return [new Option(`${flag.name} <${flag.placeholder}>`, help).argParser(parse)];
}

/** The flags as Commander has parsed them, with each policy under the name of its argument. */
export function flagsOf(parsed: Record<string, unknown>): Flags {
  const names = POLICIES.flatMap(policyOption).map((option) => option.attributeName());
  const others = Object.entries(parsed).filter(([name]) => !names.includes(name));
  return { ...Object.fromEntries(others), ...merged(...names.map((name) => parsed[name] as Settings | undefined)) };
}

const STACK_HELP: Record<Verb, string> = {
  why: "use this Pulumi stack's own connections",
  plan: "what pulumi destroy of this stack would do, and what it would leak",
  delete: "drain the clusters that pulumi destroy of this stack deletes",
};

export function stackOptions(verb: Verb): Option[] {
  return [
    new Option("--stack <name>", STACK_HELP[verb]).argParser(once(filled)).conflicts("stackFile"),
    new Option(
      "--stack-file <path>",
      "the same, from the output of pulumi stack export, or - for standard input",
    ).argParser(once(filled)),
    new Option("--cluster <name>", "with a stack, the resource that is the cluster").argParser(once(filled)),
  ].map((option) => option.helpGroup("Target:"));
}

/** `delete` knows it only in order to refuse it. */
export function fromOption(verb: string): Option {
  return new Option(
    "--from <file|dir>",
    "read a recording, kubectl's output, a support bundle or a must-gather, and no cluster",
  )
    .argParser(once(filled))
    .hideHelp(verb === "delete");
}

export function receiptOption(): Option {
  return new Option(
    "--receipt <file>",
    "write what went and what stays there, as JSON (default: $K8S_TEARDOWN_RECEIPT)",
  ).argParser(once(filled));
}

export function olderThanOption(): Option {
  return new Option("--older-than <duration>", "with no target, the least age to report (default: 1m)").argParser(
    (text) => parseDuration(text) ?? invalid("Give a duration with its unit, such as 30s, 10m or 1h30m."),
  );
}

/** An unset shell variable must not widen the target or pick another cluster. */
function filled(text: string): string {
  return text.trim() === "" ? invalid("It is empty.") : text;
}

function namespace(text: string): string {
  return NAMESPACE_NAME.test(filled(text)) ? text : invalid("That is not a namespace's name.");
}

function selector(text: string): string {
  if (text.trim() === "") invalid("An empty selector would match everything. If you mean that, use --all.");
  const problem = labelSelectorProblem(text);
  return problem === undefined ? text : invalid(problem);
}

function leftover(text: string): PinnedRef {
  const [, kind = "", namespace, name = "", uid] =
    /^([A-Z][\w.-]*)\/(?:([a-z\d-]+)\/)?([^/%]+)\/([\w-]+)$/.exec(text) ?? [];
  if (uid === undefined) invalid("Give it as the unfinished run printed it, such as PersistentVolume/NAME/UID.");
  return { ...toRef({ ...parseKindKey(kind), namespace, name }), uid };
}

function once(parse: (text: string) => string): (text: string, earlier?: string) => string {
  return (text, earlier = text) => (earlier === text ? parse(text) : invalid("This flag takes one value."));
}

function repeated<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

function invalid(problem: string): never {
  throw new InvalidArgumentError(problem);
}
