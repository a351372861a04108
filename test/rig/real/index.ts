import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../control-plane";
import type { Sandbox } from "../sandbox";
import type { World } from "../stand-ins/world";
import { RealCsiDriver, type RealCsiDriverOptions } from "./csi-driver";
import { Flux } from "./flux";
import { KubeRay } from "./kuberay";
import { realPrograms } from "./programs";
import { SnapshotController } from "./snapshot-controller";
import type { Host, Supervisor } from "./supervisor";

/** The real controllers. Like a stand-in, each does nothing until its `manifests` are applied and its pod runs. */
export class RealControllers {
  private readonly servers: http.Server[] = [];

  constructor(
    private readonly world: World,
    private readonly plane: ControlPlane,
    private readonly sandbox: Sandbox,
  ) {}

  /** Runs the CSI provisioner, attacher and snapshotter. */
  csiDriver(options: RealCsiDriverOptions): Promise<RealCsiDriver> {
    return this.add((host) => new RealCsiDriver(host, options));
  }

  /**
   * Install it before a driver with `snapshots`. A snapshot whose class has the parameter `neverReady` stays unready.
   */
  snapshotController(): Promise<SnapshotController> {
    return this.add((host) => new SnapshotController(host));
  }

  /** Runs Flux's kustomize-controller, and serves it the artifacts. */
  flux(): Promise<Flux> {
    return this.add((host) => new Flux(host));
  }

  /** Runs KubeRay, with a mock of Ray's dashboard. A cluster's keys in Redis and a running job are ledger entries. */
  kubeRay(): Promise<KubeRay> {
    return this.add((host) => new KubeRay(host));
  }

  stop(): void {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  /** Gives any supervised controller its programs and its proxy. */
  async add<T extends Supervisor>(create: (host: Host) => T): Promise<T> {
    const { world, plane, sandbox } = this;
    const programs = await realPrograms();
    const server = http.createServer().listen(0, "127.0.0.1");
    this.servers.push(server);
    await once(server, "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const controller = create({ world, plane, sandbox, programs, url });
    server.on("request", async (request, response) => {
      try {
        const body = JSON.parse((await text(request)) || "{}");
        const answer = await controller.answer?.({ method: request.method!, url: new URL(request.url!, url), body });
        response.writeHead(answer ? 200 : 404).end(Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
      } catch (error) {
        response.writeHead(500).end((error as Error).message);
      }
    });
    return controller;
  }
}
