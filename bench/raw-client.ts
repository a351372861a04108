import type { IncomingMessage } from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import pLimit from "p-limit";
import type { Access, Json } from "../test/rig";

const METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const DISCOVERY = ["v2", "v2beta1"].map(
  (v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`,
);

export function inParallel<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(32);
  return Promise.all(items.map((item) => limit(work, item)));
}

/** Bare requests with no checks or retries: what the floors are made of. */
export class RawClient {
  private readonly agent: https.Agent;

  constructor(
    private readonly user: Pick<Access, "server" | "token">,
    ca: string,
  ) {
    this.agent = new https.Agent({ keepAlive: true, ca });
  }

  async delete(path: string, uid: string, propagationPolicy: string): Promise<void> {
    await this.send("DELETE", path, "application/json", { propagationPolicy, preconditions: { uid } });
  }

  async listMetadata(path: string): Promise<Json[]> {
    const items = [];
    let token = "";
    do {
      const page = await this.send("GET", `${path}?limit=500&continue=${encodeURIComponent(token)}`, METADATA);
      items.push(...(page.items ?? []).map(({ metadata }) => metadata));
      token = page.metadata.continue;
    } while (token);
    return items;
  }

  /** Discovery, then every kind that can be listed, at its preferred version. */
  async listEverything(): Promise<Json[]> {
    const roots = await Promise.all(["/api", "/apis"].map((root) => this.send("GET", root, DISCOVERY.join())));
    const paths = roots
      .flatMap(({ items }) => items)
      .flatMap(({ metadata: { name }, versions: [{ version, resources }] }) =>
        resources
          .filter(({ verbs }) => verbs.includes("list") && verbs.includes("delete"))
          .map(({ resource }) => `${name ? `/apis/${name}` : "/api"}/${version}/${resource}`),
      );
    return (await inParallel(paths, (path) => this.listMetadata(path))).flat();
  }

  private async send(method: string, path: string, accept: string, body?: Json): Promise<Json> {
    const payload = body ? JSON.stringify(body) : "";
    const headers = {
      accept,
      authorization: `Bearer ${this.user.token}`,
      "content-type": "application/json",
      "content-length": payload.length,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      https
        .request(this.user.server + path, { method, headers, agent: this.agent }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const answer: Json = await json(response);
    const isGone = method === "DELETE" && response.statusCode === 404;
    if (response.statusCode >= 300 && !isGone) throw new Error(`${method} ${path}: ${answer.message}`);
    return answer;
  }
}
