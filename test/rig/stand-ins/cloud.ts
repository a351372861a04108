import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import type { Ledger } from "./ledger";

/** The API behind `examples/demo/cloud.ts`, whose resources stand for a network, a cluster and a node group. */
export interface Cloud {
  /** What a program needs in order to use it. */
  env: Record<string, string>;
  /** The paths of the resources that exist, such as `/Cluster/main`. */
  existing: Set<string>;
  /** The paths of the resources whose delete has failed. */
  refused: string[];
  stop(): void;
}

/** As in a real cloud, nothing can be deleted while a disk, a load balancer or a machine still uses it. */
export async function startCloud(ledger: Ledger, kubeconfig: string): Promise<Cloud> {
  const existing = new Set<string>();
  const refused: string[] = [];
  const server = http.createServer(({ method, url }, response) => {
    if (method === "PUT") {
      existing.add(url);
      response.end(kubeconfig);
    } else if (ledger.entries().length > 0) {
      refused.push(url);
      response.writeHead(409).end(`It is still in use by:\n${ledger.format()}`);
    } else {
      existing.delete(url);
      response.end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = { DEMO_CLOUD: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  return { env, existing, refused, stop: () => server.close().closeAllConnections() };
}
