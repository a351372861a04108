import { load } from "js-yaml";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import type { Access, Json, Rig } from "../rig";

/** That kubeconfig as JSON, with another user and with more fields in its cluster and context. */
export function kubeconfigOf({ kubeconfig }: Access, { user = undefined, cluster = {}, context = {} }) {
  const config: Json = load(kubeconfig);
  config.users[0].user = user ?? config.users[0].user;
  Object.assign(config.clusters[0].cluster, cluster);
  Object.assign(config.contexts[0].context, context);
  return JSON.stringify(config);
}

const LOOPBACK = "subjectAltName=IP:127.0.0.1,IP:::1";

/** A certificate that `signer` signs, or else its own key. */
export function certificate(rig: Rig, name: string, signer, extensions = LOOPBACK) {
  const [keyPath, certPath, extensionPath] = ["key", "crt", "ext"].map((end) => path.join(rig.dir, `${name}.${end}`));
  const openssl = (args: string[], input?: Buffer) => execFileSync("openssl", args, { input, stdio: "pipe" });
  fs.writeFileSync(extensionPath, extensions);
  openssl(["ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", keyPath]);
  const request = openssl(["req", "-new", "-key", keyPath, "-subj", `/CN=${name}`]);
  const signing = signer ? ["-CA", signer.certPath, "-CAkey", signer.keyPath] : ["-signkey", keyPath];
  openssl(
    ["x509", "-req", ...signing, "-sha256", "-set_serial", "1", "-extfile", extensionPath, "-out", certPath],
    request,
  );
  return { cert: fs.readFileSync(certPath, "utf8"), key: fs.readFileSync(keyPath, "utf8"), certPath, keyPath };
}

export const selfSigned = (rig: Rig, name: string) => certificate(rig, name, undefined);

async function listen<Server extends net.Server>(t, server: Server, scheme: string) {
  server.on("connection", (socket) => t.after(() => socket.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => void server.close());
  const { port } = server.address() as net.AddressInfo;
  return { server, port, url: `${scheme}://127.0.0.1:${port}` };
}

/** An HTTP server on loopback, with TLS if it is given a key pair. */
export function serve(t, handle: http.RequestListener, keyPair?: { cert: string; key: string }) {
  const server = keyPair ? https.createServer(keyPair, handle) : http.createServer(handle);
  return listen(t, server, keyPair ? "https" : "http");
}

/** Passes requests on to the API server, with `headers` added. */
export function forwardTo(rig: Rig, headers = {}): http.RequestListener {
  return (request, response) => {
    const { pathname, search } = new URL(request.url, rig.server);
    const options = {
      method: request.method,
      ca: rig.ca,
      headers: { ...request.headers, host: "localhost", ...headers },
    };
    const upstream = https.request(rig.server + pathname + search, options, (answer) => {
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {});
    });
    pipeline(request, upstream, () => {});
  };
}

/** Whatever host a proxy's client asks for, the tunnel leads to that port on loopback. */
const splice = (client, port: number) => pipeline(client, net.connect(port, "127.0.0.1"), client, () => {});

/** An HTTP proxy that opens tunnels. `login` is the `user:password` that it demands. */
export async function connectProxy(t, { keyPair = undefined, login = undefined, handle = undefined } = {}) {
  const proxy = await serve(t, handle, keyPair);
  proxy.server.on("connect", ({ url, headers }, client) => {
    client.on("error", () => {});
    const target = URL.parse(`tcp://${url}`);
    if (login && headers["proxy-authorization"] !== `Basic ${btoa(login)}`)
      return client.end("HTTP/1.1 407 No\r\n\r\n");
    if (!target) return client.end("HTTP/1.1 400 Bad Request\r\n\r\n");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(client, Number(target.port));
  });
  return proxy;
}

export function socksProxy(t, login?: string) {
  const server = net.createServer(async (client) => {
    const next = () => new Promise<Buffer>((resolve) => client.once("data", resolve));
    client.on("error", () => {});
    await next();
    client.write(Buffer.from([5, login ? 2 : 0]));
    if (login) {
      const sent = await next();
      const isRight = `${sent.subarray(2, 2 + sent[1])}:${sent.subarray(3 + sent[1])}` === login;
      client.write(Buffer.from([1, isRight ? 0 : 1]));
      if (!isRight) return;
    }
    const request = await next();
    client.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
    splice(client, request.readUInt16BE(request.length - 2));
  });
  return listen(t, server, "socks5");
}

const expiredJwt = `e30.${Buffer.from('{"exp":1}').toString("base64url")}.c2ln`;

/** An OIDC issuer whose refresh tokens each work once, starting with `refresh-0`. It always issues `idToken`. */
export async function oidcIssuer(t, keyPair, idToken: string, secretIn: "header" | "form" = "header") {
  const issued = { count: 0 };
  const issuer = await serve(
    t,
    async (request, response) => {
      const answer = (status, body) =>
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
      if (request.url === "/.well-known/openid-configuration")
        return answer(200, { token_endpoint: `${issuer.url}/token` });
      const form = new URLSearchParams(await text(request));
      const isKnown =
        secretIn === "header"
          ? request.headers.authorization === `Basic ${btoa("client:s3cr3t")}`
          : form.get("client_secret") === "s3cr3t";
      if (!isKnown) return answer(401, { error: "invalid_client" });
      if (form.get("refresh_token") !== `refresh-${issued.count}`) return answer(400, { error: "invalid_grant" });
      answer(200, { access_token: "unused", id_token: idToken, refresh_token: `refresh-${++issued.count}` });
    },
    keyPair,
  );
  const user = (config = {}) => ({
    "auth-provider": {
      name: "oidc",
      config: {
        "idp-issuer-url": issuer.url,
        "idp-certificate-authority-data": btoa(keyPair.cert),
        "client-id": "client",
        "client-secret": "s3cr3t",
        "id-token": expiredJwt,
        "refresh-token": "refresh-0",
        ...config,
      },
    },
  });
  return { issued, user };
}
