import { InvalidArgumentError, Option } from "commander";
import { labelSelectorProblem } from "../contract/policy-checks";
import { parseDuration, parseRelease } from "../contract/policy-text";
import type { FinalizerRelease, PinnedRef } from "../contract/request";
import { parseKindKey } from "../objects/kinds";
import { toRef } from "../objects/object";
import { NAMESPACE_NAME } from "../objects/object";

const CONSENTS = ["wait", "keep", "delete"];

/** These may also come before the command, as with kubectl. */
export function globalOptions(): Option[] {
  return [
    new Option("-n, --namespace <name>", "the namespace (default: the context's)").argParser(once(namespace)),
    new Option("-A, --all-namespaces", "look in every namespace").conflicts("namespace"),
    new Option("--kubeconfig <file>", "the kubeconfig (default: $KUBECONFIG, or ~/.kube/config)").argParser(filled),
    new Option("--context <name>", "the kubeconfig's context").argParser(filled),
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
  return [
    new Option(
      "--dependents <policy>",
      "for objects that depend on the target (default: wait; delete with --whole-cluster)",
    ).choices(CONSENTS),
    new Option("--volumes <policy>", "for claims and snapshots; delete destroys data (default: wait)").choices(
      CONSENTS,
    ),
    new Option(
      "--external <policy>",
      "with --whole-cluster, for other objects with a finalizer (default: wait)",
    ).choices(CONSENTS),
    new Option("--keep-markers <policy>", "for helm.sh/resource-policy: keep and its like (default: respect)").choices([
      "respect",
      "ignore",
    ]),
    new Option("--propagation <policy>", "how owners are deleted (default: auto)").choices([
      "auto",
      "foreground",
      "background",
    ]),
    new Option("--hooks <policy>", "for the pre-delete hooks in the manifests of -f (default: skip)").choices([
      "run",
      "skip",
    ]),
    new Option("--timeout <duration>", "for the whole delete (default: 10m)").argParser(timeout),
    new Option(
      "--settle <duration>",
      "wait this long after a controller's users are gone, for clean-up that the API does not show",
    ).argParser(duration),
    new Option(
      "--leftover <kind/[namespace/]name/uid>",
      "also wait for this object, which an unfinished run printed",
    ).argParser(repeated(leftover)),
    new Option(
      "--release-finalizer <name[=duration]>",
      "remove this finalizer from objects that have been terminating that long (default: 60s); may leak what it guards",
    ).argParser(repeated(release)),
  ].map((option) => option.helpGroup("Policy:"));
}

export function stackOptions(): Option[] {
  return [
    new Option("--stack <name>", "what pulumi destroy of this stack would do")
      .argParser(once(filled))
      .conflicts("stackFile"),
    new Option(
      "--stack-file <path>",
      "the same, from the output of pulumi stack export, or - for standard input",
    ).argParser(once(filled)),
  ].map((option) => option.helpGroup("Target:"));
}

export function receiptOption(): Option {
  return new Option(
    "--receipt <file>",
    "write what went and what stays there, as JSON (default: $K8S_TEARDOWN_RECEIPT)",
  ).argParser(once(filled));
}

export function duration(text: string): number {
  return parseDuration(text) ?? invalid("Give a duration with its unit, such as 30s, 10m or 1h30m.");
}

function timeout(text: string): number {
  return duration(text) || invalid("The timeout must be more than zero.");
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

function release(text: string): FinalizerRelease {
  const parsed = parseRelease(text);
  return typeof parsed === "string" ? invalid(parsed) : parsed;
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
