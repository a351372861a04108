import { dump } from "js-yaml";
import { randomInt, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import { Api, ref } from "./api";
import { Authority, type KeyPair } from "./certificates";
import type { Command, Sandbox } from "./sandbox";
import { until } from "./until";

export type Credentials = { token?: string; certificate?: KeyPair };

/** One user's way into the cluster. */
export interface Access extends Credentials {
  server: string;
  api: Api;
  kubeconfig: string;
  kubeconfigPath: string;
}

export class ControlPlane {
  readonly authority: Authority;
  admin!: Access;
  private readonly agents: https.Agent[] = [];
  private apiServerFlags: string[] = [];
  private apiServer!: Command;
  private etcd!: Command;

  constructor(private readonly sandbox: Sandbox) {
    this.authority = new Authority(sandbox);
  }

  /** With `clusterIps`, the API server calls a webhook at its Service's address, which is on loopback. */
  async start({ clusterIps = false } = {}): Promise<void> {
    const { sandbox } = this;
    const { root, serving } = this.authority;
    const [port, etcdPort, peerPort] = await freePorts(3);
    const [etcdUrl, peerUrl] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
    const token = randomUUID();
    const accountKey = this.authority.issue("accounts").keyPath;
    this.admin = this.access(`https://127.0.0.1:${port}`, { token });
    fs.copyFileSync(this.admin.kubeconfigPath, sandbox.kubeconfigPath);

    this.etcd = sandbox.run("etcd", [
      `--data-dir=${sandbox.path("etcd")}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      "--unsafe-no-fsync",
    ]);
    this.apiServerFlags = [
      `--etcd-servers=${etcdUrl}`,
      `--secure-port=${port}`,
      `--tls-cert-file=${serving.certPath}`,
      `--tls-private-key-file=${serving.keyPath}`,
      `--client-ca-file=${root.certPath}`,
      `--token-auth-file=${sandbox.write("tokens.csv", `${token},admin,admin,system:masters\n`)}`,
      "--authorization-mode=RBAC",
      "--allow-privileged",
      "--service-account-issuer=https://kubernetes.default.svc",
      `--service-account-key-file=${accountKey}`,
      `--service-account-signing-key-file=${accountKey}`,
      // With these, no call to a webhook's or an APIService's Service can leave loopback.
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--service-cluster-ip-range=127.96.0.0/16",
      `--enable-aggregator-routing=${!clusterIps}`,
      "--endpoint-reconciler-type=none",
    ];
    await this.startApiServer();

    const common = [`--kubeconfig=${sandbox.kubeconfigPath}`, "--leader-elect=false", "--secure-port=0"];
    const scheduler = sandbox.run("kube-scheduler", common);
    const manager = sandbox.run("kube-controller-manager", [
      ...common,
      `--root-ca-file=${root.certPath}`,
      `--service-account-private-key-file=${accountKey}`,
      `--flex-volume-plugin-dir=${sandbox.path("flex")}`,
      "--node-monitor-grace-period=10m", // a busy test process must not pass for a dead node
    ]);
    await ready([scheduler, manager], () => this.admin.api.exists(ref("v1", "ServiceAccount", "default", "default")));
  }

  async startApiServer(): Promise<void> {
    this.apiServer = this.sandbox.run("kube-apiserver", this.apiServerFlags);
    await ready([this.etcd, this.apiServer], () => this.admin.api.request("GET", "/readyz"));
  }

  async stopApiServer(): Promise<void> {
    this.apiServer.kill();
    await this.apiServer;
  }

  access(server: string, { token, certificate }: Credentials): Access {
    const ca = this.authority.root.cert;
    const base64 = (pem: string) => Buffer.from(pem).toString("base64");
    const user = certificate
      ? { "client-certificate-data": base64(certificate.cert), "client-key-data": base64(certificate.key) }
      : { token };
    const kubeconfig = dump({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "rig",
      clusters: [{ name: "rig", cluster: { server, "certificate-authority-data": base64(ca) } }],
      users: [{ name: "rig", user }],
      contexts: [{ name: "rig", context: { cluster: "rig", user: "rig" } }],
    });
    const agent = new https.Agent({ keepAlive: true, ca, cert: certificate?.cert, key: certificate?.key });
    this.agents.push(agent);
    const kubeconfigPath = this.sandbox.write("kubeconfig", kubeconfig);
    return { server, token, certificate, kubeconfig, kubeconfigPath, api: new Api({ server, agent, token }) };
  }

  closeConnections(): void {
    for (const agent of this.agents) agent.destroy();
  }
}

async function ready(servers: Command[], probe: () => Promise<unknown>): Promise<void> {
  const check = () => {
    const dead = servers.find((server) => server.ended());
    if (dead) throw new Error(`A server of the control plane exited:\n${dead.output().slice(-3000)}`);
    return probe().catch(() => false);
  };
  await until(check, { timeoutMs: 180_000, what: "the control plane to start" });
}

/** Below the ephemeral range, so that no outgoing connection takes one while its server is down. */
async function freePorts(count: number): Promise<number[]> {
  const ports = new Set<number>();
  while (ports.size < count) {
    const port = randomInt(20_000, 32_000);
    const server = net.createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      ports.add(port);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
  return [...ports];
}
