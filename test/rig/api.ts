import type { IncomingMessage } from "node:http";
import https from "node:https";
import { json, text } from "node:stream/consumers";
import { until } from "./until";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach freely into objects of any kind
export type Json = any;
export type KubeObject = { apiVersion: string; kind: string; metadata: Json; [field: string]: Json };
export type Connection = { server: string; agent: https.Agent; token?: string; user?: string; fieldManager?: string };

export function ref(apiVersion: string, kind: string, name: string, namespace?: string): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace } };
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`: turns these statuses into `undefined`. */
export function tolerate(...statuses: number[]) {
  return (error: unknown): undefined => {
    if (!(error instanceof ApiError && statuses.includes(error.status))) throw error;
  };
}

/** The tests' own client. It shares no code with the product, so that it can judge it. */
export class Api {
  constructor(
    private readonly connection: Connection,
    private readonly kinds = new Map<string, { name: string; namespaced: boolean }>(),
  ) {}

  /** A client that impersonates a user, or names another field manager. */
  as(identity: { user?: string; fieldManager?: string }): Api {
    return new Api({ ...this.connection, ...identity }, this.kinds);
  }

  /** Gives `undefined` if the object or its kind is gone. */
  async get(target: KubeObject): Promise<KubeObject | undefined> {
    return this.pathOf(target)
      .then((path) => this.request("GET", path))
      .catch(tolerate(404));
  }

  async exists(target: KubeObject): Promise<boolean> {
    return (await this.get(target)) !== undefined;
  }

  /** Waits until the objects are gone. */
  async gone(...targets: KubeObject[]): Promise<void> {
    for (const target of targets) {
      await until(async () => !(await this.exists(target)), { what: `${target.kind} ${target.metadata.name} to go` });
    }
  }

  async list(
    apiVersion: string,
    kind: string,
    { namespace, labelSelector = "" }: { namespace?: string; labelSelector?: string } = {},
  ): Promise<KubeObject[]> {
    const list = await this.collection(apiVersion, kind, namespace)
      .then((path) => this.request("GET", `${path}?${new URLSearchParams({ labelSelector })}`))
      .catch(tolerate(404));
    return (list?.items ?? []).map((item: Json) => ({ apiVersion, kind, ...item }));
  }

  create(object: KubeObject): Promise<KubeObject> {
    return this.onceAccepted(async () => {
      const path = await this.collection(object.apiVersion, object.kind, object.metadata.namespace ?? "default");
      return this.request("POST", this.managed(path), object);
    });
  }

  /** It returns once discovery shows the kinds of any CRDs among them, which a scan would otherwise miss. */
  async apply(...objects: (KubeObject | KubeObject[])[]): Promise<KubeObject[]> {
    const applied = [];
    for (const object of objects.flat()) {
      const send = async () =>
        this.request(
          "PATCH",
          `${this.managed(await this.pathOf(object))}&force=true`,
          object,
          "application/apply-patch+yaml",
        );
      applied.push(await this.onceAccepted(send));
    }
    for (const crd of applied.filter(({ kind }) => kind === "CustomResourceDefinition")) {
      await until(() => this.isDiscovered(crd), { what: `discovery to show ${crd.metadata.name}` });
    }
    return applied;
  }

  /** Sends a merge patch, or a JSON patch if the body is an array. */
  async patch(target: KubeObject, body: Json, subresource?: string): Promise<KubeObject> {
    const path = (await this.pathOf(target)) + (subresource ? `/${subresource}` : "");
    return this.request(
      "PATCH",
      this.managed(path),
      body,
      `application/${Array.isArray(body) ? "json" : "merge"}-patch+json`,
    );
  }

  /** Accepts a 404, and does not wait. */
  async delete(target: KubeObject, options: Json = {}): Promise<void> {
    await this.pathOf(target)
      .then((path) => this.request("DELETE", path, options))
      .catch(tolerate(404));
  }

  async request(method: string, path: string, body?: Json, contentType?: string): Promise<Json> {
    const response = await this.open(method, path, body, contentType);
    const raw = await text(response);
    const answer = response.headers["content-type"]?.includes("json") ? JSON.parse(raw) : raw;
    if (response.statusCode! < 300) return answer;
    throw new ApiError(response.statusCode!, answer.message ?? `${method} ${path}: ${response.statusCode} ${raw}`);
  }

  open(
    method: string,
    path: string,
    body?: Json,
    contentType = "application/json",
    accept?: string,
  ): Promise<IncomingMessage> {
    const { server, agent, token, user } = this.connection;
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      "content-type": contentType,
      "content-length": Buffer.byteLength(payload),
      ...(accept && { accept }),
      ...(token && { authorization: `Bearer ${token}` }),
      ...(user && { "impersonate-user": user }),
    };
    return new Promise((resolve, reject) => {
      https
        .request(server + path, { method, agent, headers }, resolve)
        .on("error", reject)
        .end(payload);
    });
  }

  async collection(apiVersion: string, kind: string, namespace?: string): Promise<string> {
    const base = `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;
    if (!this.kinds.has(`${apiVersion}/${kind}`)) {
      for (const resource of (await this.request("GET", base)).resources) {
        if (!resource.name.includes("/")) this.kinds.set(`${apiVersion}/${resource.kind}`, resource);
      }
    }
    const resource = this.kinds.get(`${apiVersion}/${kind}`);
    if (!resource) throw new ApiError(404, `${apiVersion} has no kind ${kind}`);
    return `${base}${resource.namespaced && namespace ? `/namespaces/${namespace}` : ""}/${resource.name}`;
  }

  private async isDiscovered({ spec }: KubeObject): Promise<boolean> {
    // Kubernetes 1.29 serves aggregated discovery only as a beta.
    const aggregated = ["v2", "v2beta1"]
      .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
      .join();
    const { items }: Json = await json(await this.open("GET", "/apis", undefined, undefined, aggregated));
    const shown = items.find(({ metadata }: Json) => metadata.name === spec.group)?.versions ?? [];
    const isShown = ({ name }: Json) =>
      shown
        .find(({ version }: Json) => version === name)
        ?.resources?.some(({ resource }: Json) => resource === spec.names.plural);
    return spec.versions.filter(({ served }: Json) => served).every(isShown);
  }

  private async pathOf({ apiVersion, kind, metadata }: KubeObject): Promise<string> {
    const collection = await this.collection(apiVersion, kind, metadata.namespace ?? "default");
    return `${collection}/${encodeURIComponent(metadata.name)}`;
  }

  private managed(path: string): string {
    return `${path}?fieldManager=${encodeURIComponent(this.connection.fieldManager ?? "rig")}`;
  }

  /** A new CRD is served, and a new namespace gets its default account, only after a moment. */
  private onceAccepted(write: () => Promise<KubeObject>): Promise<KubeObject> {
    const tooEarly = /has no kind|404 page not found|could not find the requested|serviceaccount "default" not found/;
    const deadline = Date.now() + 20_000;
    return until(() =>
      write().catch((error) => {
        if (!tooEarly.test(error.message) || Date.now() > deadline) throw error;
      }),
    ) as Promise<KubeObject>;
  }
}
