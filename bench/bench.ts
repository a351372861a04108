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
  ours?: boolean;
  /** Set for a removal of the standard workload, which the chart compares. */
  waitsForChildren?: boolean;
}

export type Run = { program: string; args: string[]; cwd?: string; env?: Record<string, string>; exitCode?: number };
type Label = Pick<Measurement, "name" | "ours" | "waitsForChildren">;

const USER = "bench";
const GNU_TIME = process.platform === "linux" && fs.existsSync("/usr/bin/time") ? "/usr/bin/time" : undefined;

/** Every contender acts as one user, whose requests the API server counts itself, so that no proxy slows them. */
export class Bench {
  private files = 0;

  private constructor(
    readonly rig: Rig,
    readonly user: Access,
    readonly raw: RawClient,
    readonly runs: number,
    readonly withSlowPeers: boolean,
  ) {}

  static async on(rig: Rig, runs: number, withSlowPeers: boolean): Promise<Bench> {
    const user = await rig.user({ name: USER, rules: [rule("*", "*", "*")] });
    const everything = { verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true };
    await rig.api.apply({
      ...ref("flowcontrol.apiserver.k8s.io/v1", "FlowSchema", USER),
      spec: {
        matchingPrecedence: 2,
        priorityLevelConfiguration: { name: "exempt" }, // as for an administrator
        rules: [
          {
            subjects: [{ kind: "ServiceAccount", serviceAccount: { name: USER, namespace: "rig-users" } }],
            resourceRules: [everything],
            nonResourceRules: [{ verbs: ["*"], nonResourceURLs: ["*"] }],
          },
        ],
      },
    });
    const bench = new Bench(rig, user, new RawClient(user, rig.ca), runs, withSlowPeers);
    await until(async () => (await user.api.request("GET", "/version")) && bench.requests());
    return bench;
  }

  async requests(): Promise<number> {
    const metrics: string = await this.rig.api.request("GET", "/metrics");
    const counter = new RegExp(`^apiserver_flowcontrol_dispatched_requests_total{flow_schema="${USER}".*} (.+)$`, "m");
    return Number(counter.exec(metrics)?.[1] ?? 0);
  }

  async measure(label: Label, work: () => Promise<unknown>): Promise<Measurement> {
    const before = await this.requests();
    const started = performance.now();
    await work();
    const seconds = (performance.now() - started) / 1000;
    return { ...label, seconds, requests: (await this.requests()) - before };
  }

  async measureProcess(label: Label, run: Run): Promise<Measurement> {
    const report = this.write("memory", "");
    const timed = GNU_TIME && { program: GNU_TIME, args: ["-f", "%M", "-o", report, run.program, ...run.args] };
    const measurement = await this.measure(label, () => this.run({ ...run, ...timed }));
    const kilobytes = Number(fs.readFileSync(report, "utf8").trim().split("\n").at(-1));
    return { ...measurement, peakMegabytes: kilobytes ? Math.round(kilobytes / 1024) : undefined };
  }

  async run({ program, args, cwd, env, exitCode = 0 }: Run): Promise<Result> {
    const result = await this.rig.run(program, args, { cwd, env: { ...env, KUBECONFIG: this.user.kubeconfigPath } });
    if (result.code !== exitCode) throw new Error(`${[program, ...args].join(" ")} failed:\n${result.output}`);
    return result;
  }

  /** The run that took the median time. */
  async median(once: () => Promise<Measurement>, runs = this.runs): Promise<Measurement> {
    const all: Measurement[] = [];
    while (all.length < runs) {
      all.push(await once());
      console.error(`  ${all.at(-1).name}: ${all.at(-1).seconds.toFixed(2)} s`);
    }
    return all.sort((a, b) => a.seconds - b.seconds)[Math.floor(runs / 2)];
  }

  write(name: string, content: string): string {
    const file = path.join(this.rig.dir, `bench-${++this.files}`, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    return file;
  }
}

export function teardownCommand(...args: string[]): Run {
  return { program: process.execPath, args: [path.join(checkout, "dist/provider/cli/main.js"), ...args] };
}
