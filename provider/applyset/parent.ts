import type { Cluster, Reader } from "../cluster/cluster";
import { ClusterError, isFailure } from "../cluster/errors/cluster-error";
import type { PinnedRef } from "../contract/request";
import type { ConfigMapContent } from "../objects/bodies";
import type { Manifest } from "../objects/manifest";
import { kindKey, nameOf, type LiveObject } from "../objects/object";
import type { Inventory, SetRecord } from "../objects/stored";
import { decodeInventory, encodeInventory, inventoryText } from "./inventory";
import { coreKind } from "../objects/kind-table";
import { decodeLeftovers } from "./leftovers";
import { APPLY_SET_ID, DOMAIN } from "../objects/own-marks";
import { ownerAnnotations } from "./owner";
import { parseRefKey } from "./refs";
import { ApplyError } from "./session";
import { ownerOf } from "./set-record";

export const CONFIG_MAP = coreKind("ConfigMap", true);
/** Finds the parents of one stack's sets. */
export const FIELD_MANAGER = `${DOMAIN}/field-manager`;
const MAX_MESSAGE = 2000;

export interface SetCondition {
  type: "Reconciling" | "Stalled";
  status: "True" | "False";
  reason: string;
  message: string;
}

export function inventoryIn(parent: LiveObject): Inventory {
  return decodeInventory(parent.body ?? {}, nameOf(parent));
}

/** A set's ApplySet parent: the ConfigMap that holds its inventory and conditions. */
export class ApplySetParent {
  /** As first read: the current one, then those of former namespaces. */
  readonly inventories: readonly Inventory[];
  /** What the last delete or prune was still waiting for when it stopped. */
  readonly leftovers: readonly PinnedRef[];
  private savedInventory?: string;
  private savedReport?: string;
  private reports = Promise.resolve();

  private constructor(
    private readonly cluster: Cluster,
    private readonly record: SetRecord,
    private current: LiveObject | undefined,
    private former: readonly LiveObject[],
  ) {
    this.inventories = [...(current ? [current] : []), ...former].map(inventoryIn);
    this.savedInventory = current && inventoryText(this.inventories[0]!);
    const { conditions, leftovers } = (current?.body as ConfigMapContent | undefined)?.data ?? {};
    this.savedReport = JSON.stringify({ conditions, leftovers });
    this.leftovers = decodeLeftovers(leftovers);
  }

  static async open(cluster: Cluster, record: SetRecord): Promise<ApplySetParent> {
    const { current, former } = await readParents(cluster.reader, record);
    return new ApplySetParent(cluster, record, current, former);
  }

  async save(inventory: Inventory): Promise<void> {
    const text = inventoryText(inventory);
    if (text === this.savedInventory) return;
    const { fieldManager, inventoryNamespace } = this.record;
    const manifest = { ...this.manifest(this.marks(inventory)), ...encodeInventory(inventory) };
    try {
      this.current = await this.cluster.writer.apply(CONFIG_MAP, manifest, { fieldManager, force: true });
    } catch (cause) {
      if (!isFailure(cause, "missing", "forbidden", "denied", "rejected")) throw cause;
      const advice = "Set inventoryNamespace to a namespace that exists, and in which ConfigMaps may be written.";
      throw new ApplyError(
        `Cannot keep the inventory in namespace ${inventoryNamespace}: ${cause.message}\n${advice}`,
        { cause },
      );
    }
    this.savedInventory = text;
  }

  /** Conditions are only for people to read, so a failed write is ignored. The UID keeps it from recreating the parent. */
  report(...conditions: SetCondition[]): Promise<void> {
    return this.reportWith([], ...conditions);
  }

  /** The leftovers are kept until the next report. */
  reportWith(leftovers: readonly PinnedRef[], ...conditions: SetCondition[]): Promise<void> {
    const data = {
      conditions: JSON.stringify(conditions.map((each) => ({ ...each, message: each.message.slice(0, MAX_MESSAGE) }))),
      ...(leftovers.length > 0 && { leftovers: JSON.stringify(leftovers) }),
    };
    const text = JSON.stringify(data);
    return (this.reports = this.reports.then(async () => {
      if (!this.current || text === this.savedReport) return;
      this.savedReport = text;
      const manifest = { ...this.manifest({ uid: this.current.uid }), data };
      const fieldManager = `${this.record.fieldManager}-conditions`;
      await this.cluster.writer.apply(CONFIG_MAP, manifest, { fieldManager, force: true }).catch(ignoreClusterError);
    }));
  }

  async deleteFormer(): Promise<void> {
    for (const parent of this.former) await this.cluster.writer.delete(CONFIG_MAP, parent, { policy: "Background" });
    this.former = [];
  }

  async delete(): Promise<void> {
    await this.reports;
    await this.deleteFormer();
    if (this.current) await this.cluster.writer.delete(CONFIG_MAP, this.current, { policy: "Background" });
  }

  private manifest(metadata: object): Manifest {
    const { parent: name, inventoryNamespace: namespace } = this.record;
    return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, namespace, ...metadata } };
  }

  private marks({ objects, leaving }: Inventory): object {
    const owner = ownerOf(this.record);
    const refs = Object.keys({ ...objects, ...leaving }).map(parseRefKey);
    const listOf = (values: string[]): string => [...new Set(values)].sort().join(",");
    const elsewhere = refs.flatMap(({ namespace }) =>
      namespace && namespace !== this.record.inventoryNamespace ? [namespace] : [],
    );
    return {
      labels: { [APPLY_SET_ID]: owner.id, [FIELD_MANAGER]: owner.fieldManager },
      annotations: {
        ...ownerAnnotations(owner),
        "applyset.kubernetes.io/tooling": `${DOMAIN}/v1`,
        "applyset.kubernetes.io/contains-group-kinds": listOf(refs.map(kindKey)),
        "applyset.kubernetes.io/additional-namespaces": listOf(elsewhere),
      },
    };
  }
}

export async function readParents(
  reader: Reader,
  { parent: name, inventoryNamespace, formerNamespaces }: SetRecord,
): Promise<{ current?: LiveObject; former: LiveObject[] }> {
  const read = (namespace: string): Promise<LiveObject | undefined> =>
    reader.get(CONFIG_MAP, { namespace, name }, { full: true });
  // The inventory may have left a namespace just because it was out of reach.
  const unlessForbidden = (error: unknown): undefined => {
    if (!isFailure(error, "forbidden")) throw error;
  };
  const [current, ...former] = await Promise.all([
    read(inventoryNamespace),
    ...formerNamespaces.map((namespace) => read(namespace).catch(unlessForbidden)),
  ]);
  return { current, former: former.filter((parent) => parent !== undefined) };
}

export function ignoreClusterError(error: unknown): undefined {
  if (!(error instanceof ClusterError)) throw error;
}

export function reconciling(reason: "Initialization" | "Deployment" | "Termination", message: string): SetCondition {
  return { type: "Reconciling", status: "True", reason, message };
}

export const RECONCILED: SetCondition = { type: "Reconciling", status: "False", reason: "Applied", message: "" };

export function stalled(reason: string, message: string): SetCondition {
  return { type: "Stalled", status: "True", reason, message };
}
