import { once } from "node:events";
import net from "node:net";
import { pipeline } from "node:stream";

type Handshake = (client: net.Socket) => Promise<unknown>;

/** A TCP relay on loopback. Whatever a client asks for, it connects to `server`, which may be changed. */
export async function startRelay(t, server: string, handshake?: Handshake) {
  const listener = net.createServer(async (client) => {
    t.after(() => client.destroy());
    await handshake?.(client.on("error", () => {}));
    relay.connections++;
    pipeline(client, net.connect(Number(new URL(relay.server).port), "127.0.0.1"), client, () => {});
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  t.after(() => void listener.close());
  const relay = { server, connections: 0, address: `127.0.0.1:${(listener.address() as net.AddressInfo).port}` };
  return relay;
}

export const httpConnect: Handshake = async (client) => {
  const [request] = await once(client, "data");
  client.write(
    `HTTP/1.1 ${request.toString().startsWith("CONNECT 127.0.0.1:") ? "200 OK" : "400 Bad Request"}\r\n\r\n`,
  );
};

export const socks5: Handshake = async (client) => {
  await once(client, "data");
  client.write(Buffer.from([5, 0]));
  await once(client, "data");
  client.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
};
