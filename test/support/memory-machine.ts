// A user's machine, on which the real provider and the command open kubeconfigs that lead to a cluster in memory.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { parseArguments } from "../../provider/cli/arguments";
import { runStackDelete } from "../../provider/cli/delete-stack";
import { runStackPlan } from "../../provider/cli/plan-stack";
import { SYSTEM_CLOCK } from "../../provider/cluster/clock";
import { ClusterError, openCluster } from "../../provider/cluster/index";
import { LiveReader } from "../../provider/cluster/reader";
import { LiveWriter } from "../../provider/cluster/writer";
import { ResourceProvider } from "../../provider/resources/provider";
import { operationOf } from "../../provider/stack/operation";
import type { MemoryCluster } from "./memory-cluster";
import { wordsOf } from "./printed-commands";
import { exportOf, stackOf } from "./stacks";

/** The variables and the operation in a line of a shell that runs Pulumi. */
export function pulumiLine(line: string) {
  const words = wordsOf(line);
  const at = words.indexOf("pulumi");
  assert.ok(at >= 0, `the test cannot follow ${line}`);
  const env = Object.fromEntries(words.slice(0, at).map((word) => word.split(/=(.*)/, 2)));
  const operation = operationOf({ args: words.slice(at + 1), joined: false }, env);
  assert.notEqual(operation.kind, "unknown", `the test cannot follow ${line}`);
  return { env, operation };
}

/** Only server `main` answers. No request leaves the process, since every method that would send one is replaced. */
export class Machine {
  private readonly folder = mkdtempSync(join(tmpdir(), "machine-"));
  private readonly printed = new AsyncLocalStorage<string[]>();
  private cluster?: MemoryCluster;
  /** In each, context `c` leads to the server of that name, and the current context to another one. */
  readonly kubeconfigs = {
    main: this.kubeconfig("main"),
    expired: this.kubeconfig("expired"),
    away: this.kubeconfig("away"),
  };

  constructor(t: TestContext) {
    t.after(() => rmSync(this.folder, { recursive: true }));
    const replace = (object, key: string, value) => {
      const original = object[key];
      object[key] = value;
      t.after(() => (original === undefined ? delete object[key] : (object[key] = original)));
    };
    const readerNow = () => this.cluster.reader;
    for (const method of ["discover", "list", "get", "watch", "tryDelete"])
      replace(LiveReader.prototype, method, async function (...args) {
        if (this.server.includes("expired")) throw new ClusterError("unauthenticated", "the token has expired");
        if (!this.server.includes("main")) throw new ClusterError("unreachable", `${this.server} does not answer`);
        return readerNow()[method]?.(...args);
      });
    for (const method of ["delete", "removeFinalizer", "relabel", "patch", "apply"])
      replace(LiveWriter.prototype, method, (...args) => this.cluster.writer[method](...args));
    replace(LiveReader.prototype, "now", () => this.cluster.reader.now());
    replace(SYSTEM_CLOCK, "now", () => this.cluster.clock.now());
    replace(SYSTEM_CLOCK, "sleep", (ms, signal) => this.cluster.clock.sleep(ms, signal));
    replace(process.env, "KUBECONFIG", this.kubeconfigs.away);
    for (const stream of [process.stdout, process.stderr]) {
      const write = stream.write.bind(stream);
      replace(stream, "write", (text, ...rest) => this.printed.getStore()?.push(text) ?? write(text, ...rest));
    }
  }

  reaches<Cluster extends MemoryCluster>(cluster: Cluster): Cluster {
    return (this.cluster = cluster);
  }

  /** Pulumi's calls of the provider under this line. Each gives the text of its refusal, if there is one. */
  pulumi(line: string, resources: object[] | Error) {
    const log = { status() {}, info() {}, warn() {}, async flush() {} };
    const provider = new ResourceProvider({
      ...pulumiLine(line),
      ...{ runId: "run", signal: new AbortController().signal, mayWrite: () => true, logFor: () => log },
      exportStack: async () => (resources instanceof Error ? Promise.reject(resources) : stackOf(...resources)),
    });
    return {
      delete: ({ id, outputs }): Promise<string | undefined> =>
        provider.delete(id, outputs).catch(({ message }) => message),
      check: async (olds, news) => (await provider.check(olds, news)).problems.join("\n") || undefined,
    };
  }

  /** Runs `plan` or `delete` with `--stack dev`. The state takes the place of Pulumi's export, and the question is answered. */
  onStack(line: string, resources: object[]) {
    const file = join(this.folder, "stack.json");
    writeFileSync(file, exportOf(resources));
    assert.match(line, /^k8s-teardown (plan|delete) --stack(-file)? /);
    const [, verb, ...words] = wordsOf(line.replace("--stack dev", `--stack-file ${file}`));
    const [run, ...answer] = verb === "plan" ? [runStackPlan] : [runStackDelete, "--yes"];
    const invocation = parseArguments([verb, ...words, ...answer], ["k8s-teardown"]);
    return this.outputOf(() => run(invocation as never, new AbortController().signal));
  }

  /** What a verb of the command prints, and its exit code. */
  async outputOf(verb: () => Promise<number>) {
    const lines: string[] = [];
    const code = await this.printed.run(lines, verb);
    return { code, output: lines.join("") };
  }

  /** Fills in what only the user knows, and checks that a command's own flags then lead to the cluster. */
  async filledIn(command: string): Promise<string> {
    const line = command
      .replace(/KUBECONFIG_OF_THIS_CLUSTER|(?<==)PATH\b/, this.kubeconfigs.main)
      .replace("CONTEXT_OF_THE_CLUSTER", "c");
    if (/\bpulumi |--stack/.test(line)) return line;
    const words = wordsOf(line);
    const [kubeconfig, context] = ["--kubeconfig", "--context"].map((flag) =>
      words.includes(flag) ? words[words.indexOf(flag) + 1] : undefined,
    );
    const cluster = await openCluster({ kubeconfig, context });
    cluster.close();
    assert.match(cluster.reader.server, /main/, `${command} reaches another cluster`);
    return line;
  }

  private kubeconfig(server: string): string {
    const path = join(this.folder, server);
    const servers = { c: server, current: "other" };
    const entries = Object.entries(servers);
    const config = {
      "current-context": "current",
      clusters: entries.map(([, name]) => ({ name, cluster: { server: `https://${name}.invalid` } })),
      contexts: entries.map(([name, cluster]) => ({ name, context: { cluster, user: "me" } })),
      users: [{ name: "me", user: { token: "token" } }],
    };
    writeFileSync(path, JSON.stringify(config));
    return path;
  }
}
