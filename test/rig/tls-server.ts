import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import type { Authority } from "./certificates";

export type TlsServer = { url: string; connections(): Promise<number>; stop(): void };

/** Serves on loopback, with a certificate that the rig's kubeconfigs trust. */
export async function serveTls(
  { root, serving }: Authority,
  handle: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<TlsServer> {
  const tls = { cert: serving.cert, key: serving.key, ca: root.cert, requestCert: true, rejectUnauthorized: false };
  const server = https.createServer(tls, (request, response) => {
    handle(request, response).catch((error) => {
      const clientLeft = request.socket.destroyed;
      response.destroy();
      if (!clientLeft) throw error; // a fault in a test's own hook must fail that test file
    });
  });
  server.keepAliveTimeout = 0; // closing idle connections would inject faults that nobody asked for
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    connections: promisify(server.getConnections.bind(server)),
    stop: () => server.close().closeAllConnections(),
  };
}
