import type { Json, KubeObject } from "./api";
import { ControlPlane, type Access } from "./control-plane";
import { namespace } from "./manifests/basics";
import { Project, type ProjectOptions } from "./project";
import { startProxy, type FaultProxy, type ProxyOptions } from "./proxy";
import { RealControllers } from "./real/index";
import { Sandbox, type Command, type Env, type RunOptions } from "./sandbox";
import { Autoscaler, type AutoscalerOptions } from "./stand-ins/autoscaler";
import { startCloud, type Cloud } from "./stand-ins/cloud";
import type { Workload } from "./stand-ins/controller";
import { CsiDriver, type CsiDriverOptions } from "./stand-ins/csi-driver";
import { Ledger } from "./stand-ins/ledger";
import { LoadBalancerController, type LoadBalancerOptions } from "./stand-ins/load-balancer-controller";
import { Node } from "./stand-ins/node";
import { Operator, type OperatorOptions } from "./stand-ins/operator";
import { World } from "./stand-ins/world";
import { kubernetesPath } from "./tools";
import { until } from "./until";
import { createUser, type UserOptions } from "./users";
import { startWebhook, type Webhook } from "./webhook";

export type RigOptions = { node?: boolean; clusterIps?: boolean };
type Installable = { options: { name: string; namespace?: string }; manifests: KubeObject[]; running(): boolean };

let hasAmbientRig = false;

/** A control plane with its stand-ins. No process that it starts outlives it. */
export class Rig implements Access {
  readonly ledger = new Ledger();
  api!: Access["api"];
  server!: string;
  token?: string;
  kubeconfig!: string;
  kubeconfigPath!: string;
  ca!: string;
  dir!: string;
  real!: RealControllers;
  private sandbox!: Sandbox;
  private plane!: ControlPlane;
  world!: World;
  private readonly cleanUps: (() => unknown)[] = [];

  async start({ node = true, clusterIps }: RigOptions = {}): Promise<this> {
    try {
      this.sandbox = new Sandbox(await kubernetesPath());
      this.cleanUps.push(() => this.sandbox.dispose());
      this.plane = new ControlPlane(this.sandbox);
      this.cleanUps.push(() => this.plane.closeConnections());
      await this.plane.start({ clusterIps });
      Object.assign(this, this.plane.admin, { ca: this.plane.authority.root.cert, dir: this.sandbox.dir });
      this.becomeAmbient();
      this.world = this.keep(new World(this.api, this.ledger));
      this.real = this.keep(new RealControllers(this.world, this.plane, this.sandbox));
      if (node) await new Node(this.world, "node-1").register({ dedicated: false });
      return this;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  async stop(): Promise<void> {
    for (const cleanUp of this.cleanUps.splice(0).reverse()) await cleanUp();
  }

  env(extra?: Env): Record<string, string> {
    return this.sandbox.env(extra);
  }

  run(program: string, args: string[], options?: RunOptions): Command {
    return this.sandbox.run(program, args, options);
  }

  stopApiServer(): Promise<void> {
    return this.plane.stopApiServer();
  }

  startApiServer(): Promise<void> {
    return this.plane.startApiServer();
  }

  /** Makes an account, or a certificate user, with these rights. */
  user(options: UserOptions): Promise<Access> {
    return createUser(this.plane, options);
  }

  async proxy(options: ProxyOptions = {}): Promise<FaultProxy> {
    return this.keep(await startProxy(this.plane, options));
  }

  /** Serves an admission or conversion webhook. */
  async webhook(answer: (request: Json) => Json): Promise<Webhook> {
    return this.keep(await startWebhook(this.plane.authority, answer));
  }

  project(options: ProjectOptions): Promise<Project> {
    return Project.create(this.sandbox, options);
  }

  /** Adds a node for the pods that are built with `node: name`. */
  addNode(name: string): Promise<Node> {
    return new Node(this.world, name).register({ dedicated: true });
  }

  csiDriver(options: CsiDriverOptions): CsiDriver {
    return new CsiDriver(this.world, options);
  }

  operator(options: OperatorOptions): Operator {
    return new Operator(this.world, options);
  }

  loadBalancerController(options: LoadBalancerOptions): LoadBalancerController {
    return new LoadBalancerController(this.world, options);
  }

  autoscaler(options: AutoscalerOptions): Autoscaler {
    return new Autoscaler(this.world, options);
  }

  async cloud(): Promise<Cloud> {
    return this.keep(await startCloud(this.ledger, this.kubeconfig));
  }

  /** Applies a controller's namespace and manifests, and waits until it runs. */
  async install<T extends Installable>(standIn: T): Promise<T> {
    const { name, namespace: home } = standIn.options;
    await this.api.apply(home ? [namespace(home)] : [], standIn.manifests);
    await until(() => standIn.running(), { what: `${name} to run` });
    return standIn;
  }

  /** Makes that workload's pods crash-loop, or recover. */
  crashLoop({ name, namespace }: Workload, on = true): void {
    const others = this.world.crashing.filter((other) => other.name !== name || other.namespace !== namespace);
    this.world.crashing = on ? [...others, { name, namespace }] : others;
  }

  private keep<T extends { stop(): void }>(part: T): T {
    this.cleanUps.push(() => part.stop());
    return part;
  }

  /** Code that runs inside the test process must not find the user's kubeconfig either. */
  private becomeAmbient(): void {
    if (hasAmbientRig) return;
    hasAmbientRig = true;
    process.env.KUBECONFIG = this.kubeconfigPath;
    this.cleanUps.push(() => (hasAmbientRig = false));
  }
}

export function startRig(options?: RigOptions): Promise<Rig> {
  return new Rig().start(options);
}
