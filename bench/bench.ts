import fs from "node:fs";
import path from "node:path";
import { checkout, ref, rule, until, type Access, type Result, type Rig } from "../test/rig";
import { RawClient } from "./raw-client";

export interface Measurement {
  name: string;
  seconds: number;
  requests: number;
  /** Of its largest process. Absent for what runs inside the benchmark, and without GNU time. */
  peakMegabytes?: number;
  /** Of all its processes, user and system time together. Absent when `peakMegabytes` is. */
  cpuSeconds?: number;
  ours?: boolean;
}

export type Run = {
  program: string;
  args: string[];
  cwd?: string;
  env?: Record<string, string>;
  exitCode?: number;
  /** A proxy to use. */ through?: Access;
};
export type Label = Pick<Measurement, "name" | "ours">;

export type Settings = { runs: number; slowPeers: boolean; shrink: number };

const GNU_TIME = process.platform === "linux" && fs.existsSync("/usr/bin/time") ? "/usr/bin/time" : undefined;

/** Runs contenders as one user, whose requests the API server counts itself, so that no proxy slows them. */
export class Bench {
  readonly raw: RawClient;
  /** For checks, which must not count as a contender's requests. */
  readonly uncounted: RawClient;
  private readonly disturbances: Promise<unknown>[] = [];

  private constructor(
    readonly rig: Rig,
    readonly settings: Settings,
    readonly user: Access,
    private readonly name: string,
  ) {
    this.raw = new RawClient(user, rig.ca);
    this.uncounted = new RawClient(rig, rig.ca);
  }

  static async on(rig: Rig, settings: Settings, name = "bench"): Promise<Bench> {
    const user = await rig.user({ name, rules: [rule("*", "*", "*")] });
    const everything = { verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true };
    await rig.api.apply({
      ...ref("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", name),
      spec: {
        matchingPrecedence: 2,
        priorityLevelConfiguration: { name: "exempt" }, // as for an administrator
        rules: [
          {
            subjects: [{ kind: "ServiceAccount", serviceAccount: { name, namespace: "rig-users" } }],
            resourceRules: [everything],
            nonResourceRules: [{ verbs: ["*"], nonResourceURLs: ["*"] }],
          },
        ],
      },
    });
    const bench = new Bench(rig, settings, user, name);
    await until(async () => (await user.api.request("GET", "/version")) && bench.requests());
    return bench;
  }

  /** Nothing is timed until this has ended. Whoever started it reports its failure. */
  holdTimingFor(work: Promise<unknown>): void {
    this.disturbances.push(work.catch(() => {}));
  }

  async requests(): Promise<number> {
    const metrics: string = await this.rig.api.request("GET", "/metrics");
    const counter = new RegExp(
      `^apiserver_flowcontrol_dispatched_requests_total{flow_schema="${this.name}".*} (.+)$`,
      "m",
    );
    return Number(counter.exec(metrics)?.[1] ?? 0);
  }

  async measure(label: Label, work: () => Promise<unknown>): Promise<Measurement> {
    await Promise.all(this.disturbances);
    const before = await this.requests();
    const started = performance.now();
    await work();
    const seconds = (performance.now() - started) / 1000;
    console.error(`  ${label.name}: ${seconds.toFixed(2)} s`);
    return { ...label, seconds, requests: (await this.requests()) - before };
  }

  async measureProcess(label: Label, run: Run): Promise<Measurement> {
    const report = this.write("memory", "");
    const timed = GNU_TIME && { program: GNU_TIME, args: ["-f", "%M %U %S", "-o", report, run.program, ...run.args] };
    const measurement = await this.measure(label, () => this.run({ ...run, ...timed }));
    const [kilobytes, user, system] = fs.readFileSync(report, "utf8").trim().split("\n").at(-1).split(" ").map(Number);
    return kilobytes
      ? { ...measurement, peakMegabytes: Math.round(kilobytes / 1024), cpuSeconds: user + system }
      : measurement;
  }

  async run({ program, args, cwd, env, through, exitCode = 0 }: Run): Promise<Result> {
    // The rig's compile cache would make our start-up faster than a user's.
    const own = { KUBECONFIG: (through ?? this.user).kubeconfigPath, NODE_COMPILE_CACHE: undefined };
    const result = await this.rig.run(program, args, { cwd, env: { ...env, ...own } });
    if (result.code !== exitCode) throw new Error(`${[program, ...args].join(" ")} failed:\n${result.output}`);
    return result;
  }

  /**
   * For each measurement that the contenders return, the run that took the median time. They take turns, so that a slow
   * spell hits all alike.
   */
  async medians(...contenders: (() => Promise<Measurement | Measurement[]>)[]): Promise<Measurement[]> {
    const { runs } = this.settings;
    const rounds: Measurement[][] = [];
    while (rounds.length < runs) {
      const round = [];
      for (const once of contenders) round.push(await once());
      rounds.push(round.flat());
    }
    const median = (each: Measurement[]) => each.sort((a, b) => a.seconds - b.seconds)[Math.floor(runs / 2)];
    return rounds[0].map((_, index) => median(rounds.map((round) => round[index])));
  }

  write(name: string, content: string): string {
    const file = path.join(fs.mkdtempSync(path.join(this.rig.dir, "bench-")), name);
    fs.writeFileSync(file, content);
    return file;
  }
}

export function teardownCommand(...args: string[]): Run {
  return { program: process.execPath, args: [path.join(checkout, "dist/provider/cli/main.js"), ...args] };
}
