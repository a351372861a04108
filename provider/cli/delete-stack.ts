// `delete --stack`: drains the clusters that a stack's destroy deletes, and no other.
import { ClusterError, type Cluster } from "../cluster/index";
import { merged } from "../contract/policy-table";
import { overridden } from "../contract/request";
import { InputError } from "../objects/input-error";
import { listed } from "../objects/text";
import { renderJson } from "../report/json";
import { plain } from "../report/plain-text";
import { withCluster } from "../stack/connect";
import { drainOf, findClusters, type MadeCluster, type StackCluster, type Unreached } from "../stack/find-clusters";
import { nameInUrn } from "../stack/urn";
import { planTeardown } from "../teardown/index";
import { runDelete, withReceipt } from "./delete";
import { EXIT, type ExitCode } from "./exit-codes";
import type { Invocation } from "./invocation";
import type { Job } from "./job";
import { invocationFor, loadStack, type NamedStack } from "./stack-source";
import { print, printExactly, tell, warningLine } from "./terminal";
import { envOf } from "../policy/overrides";
import { variablesOf } from "../policy/rerun";
import { isWithin } from "../stack/cluster-candidates";

const clusterNameOf = ({ made }: MadeCluster): string => nameInUrn(made.resource.urn);

export async function runStackDelete(invocation: Invocation, signal: AbortSignal): Promise<ExitCode> {
  const { flags } = invocation;
  const source = await loadStack(flags, signal);
  const { clusters, unreached } = await findClusters(source.stack, source.search);
  const going = clusters.filter(
    (each): each is MadeCluster => each.made !== undefined && each.made.fate.is !== "stays",
  );
  const chosen = going.filter(({ made }) => isAskedFor(source, made.resource));
  assertIdentified(source, { clusters, chosen, unreached });
  if (flags.output === "json" && chosen.length > 1)
    throw new InputError([
      `-o json reports on one cluster. Name one with --cluster: ${listed(chosen.map(clusterNameOf))}.`,
    ]);

  const problems = reasonsNotToDrain(source, chosen);
  if (problems.length > 0) {
    if (flags.output === "json") printExactly(renderJson("Error", { code: "refused", problems }));
    else print([...problems.map(plain), "Nothing was deleted."].join("\n"));
    return EXIT.unfinished;
  }
  for (const { identity, made } of clusters) {
    const why = made === undefined ? "the stack only connects to it" : made.fate.is === "stays" && made.fate.reason;
    if (why) tell(plain(`${identity.server} is left alone, because ${why}.`));
  }
  if (chosen.length === 0) {
    if (flags.output === "json") printExactly(renderJson("Outcome", { result: "done", changed: false }));
    else print("Nothing was deleted: the destroy of this stack deletes no cluster.");
  }

  const left = new Set(going);
  try {
    for (const cluster of await refusedFirst(chosen, invocation, source)) {
      left.delete(cluster);
      const subject = { name: clusterNameOf(cluster), urn: cluster.made.resource.urn };
      const code = await withReceipt(flags, subject, (receipt) =>
        connected(cluster, source, (live) => runDelete(jobFor(cluster, invocation, source), live, signal, receipt)),
      );
      if (code !== EXIT.done) return code;
    }
    const keeps = Object.entries(envOf(variablesOf(merged(flags), {}))).filter(([, value]) => /keep\b/.test(value));
    if (keeps.length > 0 && chosen.some(({ guard }) => guard)) {
      const variables = keeps.map(([name, value]) => `${name}=${value}`).join(" ");
      tell(plain(`The guard will ask again about what was kept. Run the next Pulumi command with ${variables}.`));
    }
    return EXIT.done;
  } finally {
    if (left.size > 0)
      tell(
        warningLine(
          `The destroy also deletes ${listed([...left].map(clusterNameOf))}, which this run has not drained.`,
        ),
      );
  }
}

function isAskedFor({ stack, search: { named } }: NamedStack, resource: MadeCluster["made"]["resource"]): boolean {
  return named === undefined || isWithin(stack, resource, named);
}

/** A success must mean that the destroy can follow, so a cluster that is not reached or not proved is an error. */
function assertIdentified(
  source: NamedStack,
  { clusters, chosen, unreached }: { clusters: StackCluster[]; chosen: MadeCluster[]; unreached: Unreached[] },
): void {
  const failures = unreached.filter(({ cluster }) => cluster === undefined || isAskedFor(source, cluster));
  const isUnknown = source.search.named === undefined && clusters.every(({ made }) => made === undefined);
  if (failures.some(({ cluster }) => cluster !== undefined || isUnknown)) {
    const lines = failures.map(({ label, error, cluster }) => (cluster ? error.message : `${label}: ${error.message}`));
    throw new ClusterError("unreachable", lines.join("\n"));
  }
  const problems = chosen
    .filter(({ made }) => !made.isProved)
    .map(
      (cluster) =>
        `Nothing proves that resource ${clusterNameOf(cluster)} is the cluster at ${cluster.identity.server}. ` +
        `If it is, so that the destroy deletes that cluster, add --cluster ${clusterNameOf(cluster)}.`,
    );
  if (isUnknown && source.stack.resources.some(({ custom }) => custom)) {
    const servers = listed(clusters.map(({ identity }) => identity.server));
    const finding = servers ? `only connects to ${servers}` : "has no cluster";
    problems.push(
      `As far as its state shows, the stack ${finding}. If one of its resources creates a cluster, name that with --cluster.`,
    );
  }
  if (problems.length > 0) throw new InputError([...problems, "Nothing was deleted."]);
}

/** A drained cluster that then stays is the worst outcome, so the destroy must be able to delete it. */
function reasonsNotToDrain({ stack, search }: NamedStack, chosen: readonly MadeCluster[]): string[] {
  const ofFates = chosen.flatMap(({ made: { fate } }) => {
    if (fate.is === "cannot-go") return `The destroy cannot finish, because ${fate.reason}. ${fate.cure}`;
    return fate.is === "goes" ? [] : `It is not known whether the destroy deletes the cluster: ${fate.reason}.`;
  });
  const names = stack.resources.filter(({ protect }) => protect).map(({ urn }) => nameInUrn(urn));
  if (ofFates.length > 0 || names.length === 0 || chosen.length === 0 || search.named) return ofFates;
  return [
    `A plain destroy cannot finish, because the stack protects ${listed(names)}. If the cluster goes all the same, ` +
      `as with --exclude-protected, name it with --cluster: ${listed(chosen.map(clusterNameOf))}.`,
  ];
}

/** No cluster is drained while another would be refused. */
async function refusedFirst(chosen: MadeCluster[], invocation: Invocation, source: NamedStack): Promise<MadeCluster[]> {
  if (chosen.length < 2) return chosen;
  const plans = await Promise.all(
    chosen.map((each) =>
      connected(each, source, ({ reader }) => planTeardown(reader, jobFor(each, invocation, source))),
    ),
  );
  const refused = chosen.filter((_, index) => plans[index]?.refusals.length !== 0);
  return [...new Set([...refused, ...chosen])];
}

function connected<T>(
  cluster: StackCluster,
  { search: { signal } }: NamedStack,
  work: (live: Cluster) => Promise<T>,
): Promise<T> {
  return withCluster(cluster, { overrides: {}, signal, mayWrite: () => true }, work);
}

function jobFor(cluster: MadeCluster, invocation: Invocation, source: NamedStack): Job {
  // The destroy that follows does not get this command's flags.
  const { target, policy } = drainOf(source.stack, cluster, source.search.env, process.env);
  const { flags } = invocation;
  return {
    invocation: invocationFor(invocation, source, cluster),
    title: `the cloud resources of cluster ${clusterNameOf(cluster)}`,
    target,
    // Some policies have a flag and no variable.
    policy: overridden(policy, merged(flags)),
    leftovers: flags.leftover,
    absent: [],
    warnings: [],
  };
}
