import path from "node:path";
import type { Json, KubeObject } from "../api";
import type { ControlPlane } from "../control-plane";
import type { Command, Sandbox } from "../sandbox";
import { AddOn, type Workload } from "../stand-ins/controller";
import type { World } from "../stand-ins/world";

/** With no answer, the caller gets a 404. A thrown error becomes a 500. */
type Answer = Json | Buffer | undefined;
export type Request = { method: string; url: URL; body: Json };
export type CommandLine = [program: string, ...args: string[]];

export interface Host {
  world: World;
  plane: ControlPlane;
  sandbox: Sandbox;
  /** The folder of the built programs. */
  programs: string;
  /** The address of a loopback HTTP server that only this controller uses. */
  url: string;
}

const RESTART_MS = 1000;

/**
 * Runs real programs in the place of a pod's containers: only while the workload has a running pod that is not being
 * deleted, and with a token of that pod. So deleting the Deployment or its RBAC really stops the controller.
 */
export abstract class Supervisor extends AddOn {
  private current?: { podUid: string; processes: Command[] };
  private readonly started: Command[] = [];

  constructor(
    protected readonly host: Host,
    name: string,
    workload: Workload,
  ) {
    super(host.world, name, workload);
    host.world.add(() => this.supervise());
  }

  running(): boolean {
    return this.current?.processes.every((process) => !process.ended()) ?? false;
  }

  /** Everything that its programs have printed. */
  log(): string {
    return this.started.map((process) => process.output()).join("\n");
  }

  /** Answers the requests to `host.url`. That server is also the programs' HTTP proxy, and it forwards nothing. */
  answer?(request: Request): Answer | Promise<Answer>;

  /** Each container's program and arguments. No program may listen on an address other than loopback. */
  protected abstract commands(kubeconfigPath: string, pod: KubeObject): CommandLine[];

  private supervise(): void {
    const pod = this.pod();
    const { current, world } = this;
    if (!current) {
      if (pod) world.work(`start ${this.name}`, () => this.start(pod));
      return;
    }
    const crashed =
      current.processes.some((process) => process.ended()) && world.elapsed(`restart ${this.name}`, RESTART_MS);
    if (current.podUid === pod?.metadata.uid && !crashed) return;
    if (crashed) console.error(`${this.name} exited, and will be restarted:\n${this.log().slice(-2000)}`);
    for (const process of current.processes) process.kill();
    this.current = undefined;
  }

  private async start(pod: KubeObject): Promise<void> {
    const { name, namespace, uid } = pod.metadata;
    const { plane, sandbox, programs, url } = this.host;
    const { status } = await this.world.api.request(
      "POST",
      `/api/v1/namespaces/${namespace}/serviceaccounts/${pod.spec.serviceAccountName}/token`,
      { spec: { boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid } } },
    );
    const { kubeconfigPath } = plane.access(plane.admin.server, { token: status.token });
    const env = {
      KUBECONFIG: kubeconfigPath,
      POD_NAMESPACE: namespace,
      HTTP_PROXY: url,
      HTTPS_PROXY: url,
      KUBE_FEATURE_WatchListClient: "false", // the rig's etcd is too old to stream lists
    };
    const processes = this.commands(kubeconfigPath, pod).map(([program, ...args]) =>
      sandbox.run(path.resolve(programs, program), args, { env }),
    );
    this.started.push(...processes);
    this.current = { podUid: uid, processes };
  }
}
