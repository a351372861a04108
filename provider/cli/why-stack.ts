// `why --stack`: explains what is stuck, over the connections that the stack's state contains.
import { InputError } from "../objects/input-error";
import { listed } from "../objects/text";
import { plain } from "../report/plain-text";
import { withCluster } from "../stack/connect";
import { findClusters } from "../stack/find-clusters";
import { EXIT, type ExitCode } from "./exit-codes";
import { exitCodeOf } from "./errors";
import type { Invocation } from "./invocation";
import { prepareJob } from "./job";
import { invocationFor, loadStack } from "./stack-source";
import { print, tell, warningLine } from "./terminal";
import { runWhy, withBareName } from "./why";
import { isWithin } from "../stack/cluster-candidates";

export async function runStackWhy(invocation: Invocation, signal: AbortSignal): Promise<ExitCode> {
  const source = await loadStack(invocation.flags, signal);
  const { stack, search } = source;
  const { named } = search;
  const found = await findClusters(stack, search);
  const clusters = found.clusters.filter(({ made }) => !named || (made && isWithin(stack, made.resource, named)));
  const unreached = named && clusters.length > 0 ? [] : found.unreached;
  if (clusters.length === 0)
    throw unreached[0]?.error ?? new InputError([`The stack has no connection to ${named ? "that" : "a"} cluster.`]);
  const isJson = invocation.flags.output === "json";
  if (isJson && clusters.length > 1) {
    const servers = listed(clusters.map(({ identity }) => identity.server));
    throw new InputError([
      `-o json reports on one cluster, and the stack uses ${servers}. Name one with --cluster or --context.`,
    ]);
  }

  const codes: ExitCode[] = [];
  for (const cluster of clusters) {
    const heading = plain(`Cluster ${cluster.identity.server}, of ${cluster.routes[0]?.label}:`);
    if (!isJson) print(codes.length > 0 ? `\n${heading}` : heading);
    const access = { ...search, overrides: {}, mayWrite: () => false };
    const code = await withCluster(cluster, access, async ({ reader }) => {
      const meant = await withBareName(invocationFor(invocation, source, cluster), reader);
      return runWhy(await prepareJob(meant, reader, signal), reader);
    }).catch((error: Error) => {
      // A kind or a name may exist in only one of the clusters.
      if (clusters.length === 1 || !(error instanceof InputError)) throw error;
      print(plain(error.message));
      return EXIT.usage;
    });
    codes.push(code);
  }
  for (const { label, error } of unreached) tell(warningLine(`Not looked at: ${label}. ${error.message}`));
  const answers = codes.filter((code) => code !== EXIT.usage);
  if (answers.length === 0) return EXIT.usage;
  return (
    [...answers, ...unreached.map(({ error }) => exitCodeOf(error))].find((code) => code !== EXIT.done) ?? EXIT.done
  );
}
