import { createInterface } from "node:readline";
import type { Api, KubeObject } from "../api";

/** Thrown by a read of a kind whose first list has not arrived, since an empty answer would be a lie. */
export class NotSynced extends Error {}

type Copy = { objects?: Map<string, KubeObject>; following: boolean; retryAt: number };

const BUILT_IN = /^([^.]*|(storage|networking|apiextensions|coordination|rbac\.authorization)\.k8s\.io)$/;

/** A watched copy of each kind that a stand-in has asked for, so that idle stand-ins send no requests. */
export class Mirror {
  private readonly copies = new Map<string, Copy>();

  constructor(
    private readonly api: Api,
    private readonly onChange: () => void,
  ) {}

  list(apiVersion: string, kind: string): KubeObject[] {
    return [...this.objects(apiVersion, kind).values()];
  }

  get(apiVersion: string, kind: string, name: string, namespace = ""): KubeObject | undefined {
    const objects = this.objects(apiVersion, kind);
    return objects.get(`${namespace}/${name}`) ?? objects.get(`/${name}`);
  }

  find({ apiVersion, kind, metadata }: KubeObject): KubeObject | undefined {
    return this.get(apiVersion, kind, metadata.name, metadata.namespace);
  }

  private objects(apiVersion: string, kind: string): Map<string, KubeObject> {
    const group = apiVersion.split("/").at(-2) ?? "";
    let key = `${apiVersion}/${kind}`;
    if (!BUILT_IN.test(group)) {
      const crds = this.list("apiextensions.k8s.io/v1", "CustomResourceDefinition");
      const crd = crds.find(({ spec }) => spec.group === group && spec.names.kind === kind);
      if (!crd) return new Map();
      key += crd.metadata.uid;
    }
    const copy = this.copies.get(key) ?? { following: false, retryAt: 0 };
    this.copies.set(key, copy);
    if (!copy.following && Date.now() >= copy.retryAt) {
      copy.following = true;
      void this.follow(apiVersion, kind, copy)
        .catch(() => {}) // the next read starts over
        .then(() => Object.assign(copy, { following: false, retryAt: Date.now() + 200 }));
    }
    if (!copy.objects) throw new NotSynced();
    return copy.objects;
  }

  private async follow(apiVersion: string, kind: string, copy: Copy): Promise<void> {
    const keyOf = ({ metadata }: KubeObject) => `${metadata.namespace ?? ""}/${metadata.name}`;
    const path = await this.api.collection(apiVersion, kind);
    const list = await this.api.request("GET", path);
    const objects = new Map<string, KubeObject>();
    for (const item of list.items) objects.set(keyOf(item), { apiVersion, kind, ...item });
    copy.objects = objects;
    this.onChange();

    const stream = await this.api.open("GET", `${path}?watch=1&resourceVersion=${list.metadata.resourceVersion}`);
    try {
      for await (const line of createInterface({ input: stream })) {
        const { type, object } = JSON.parse(line);
        if (type === "DELETED") objects.delete(keyOf(object));
        else if (type === "ADDED" || type === "MODIFIED") objects.set(keyOf(object), object);
        else return;
        this.onChange();
      }
    } finally {
      stream.destroy();
    }
  }
}
