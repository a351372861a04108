import type { Reader } from "../../cluster/cluster";
import { bodyOf, isKind, type Condition } from "../../objects/bodies";
import { cached } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, nameOf, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { containersOf } from "../../relations/containment";
import type { Evidence } from "./blocker";

export const NO_EVIDENCE: Evidence = { own: [], around: [], specFinalizers: [] };

/** An explanation is often wanted just when the cluster is in trouble, and is of use without these reads. */
const PATIENCE_MS = 4000;
const MAX_CONDITIONS = 2;
const MAX_MESSAGE = 500;
const BAD_WHEN_TRUE = /Fail|Error|Degraded|Stalled|Blocked/;
const BAD_WHEN_FALSE = /Ready|Available|Synced|Healthy|Reconciled|Succeeded/;

interface Whole {
  spec?: { finalizers?: unknown };
  status?: { conditions?: unknown };
}

/** Reads what a scan leaves out: Events, and the status of kinds that it reads only the metadata of. Never throws. */
export class EvidenceReader {
  private readonly bodies = new Map<LiveObject, Promise<Whole>>();

  constructor(
    private readonly reader: Reader,
    private readonly world: World,
  ) {}

  async about(object: LiveObject): Promise<Evidence> {
    const containers = containersOf(this.world, object).filter(isTerminating);
    const [warning, body, ...around] = await Promise.all([
      orElse(this.latestWarning(object), []),
      this.whole(object),
      ...containers.map(async (one) =>
        failuresIn(await this.whole(one)).map((text) => `${nameOf(one)} reports ${text}`),
      ),
    ]);
    const finalizers = isKind(object, KIND.namespace) ? body.spec?.finalizers : undefined;
    return {
      own: [...warning, ...failuresIn(body).map((text) => `Its status has ${text}`)],
      around: around.flat(),
      specFinalizers: Array.isArray(finalizers) ? finalizers.map(String) : [],
    };
  }

  private whole(object: LiveObject): Promise<Whole> {
    return cached(this.bodies, object, async () => {
      const kind = this.world.kindOf(object);
      if (kind === undefined || !(isCustom(object) || isKind(object, KIND.namespace, KIND.crd))) return {};
      const live = await orElse(this.reader.get(kind, object, { full: true }), undefined);
      return (live?.uid === object.uid ? live.body : undefined) ?? {};
    });
  }

  private async latestWarning(object: LiveObject): Promise<string[]> {
    const kind = this.world.kindOf(parseKindKey(KIND.event));
    if (kind === undefined) return [];
    const { uid, namespace = "default" } = object;
    const fieldSelector = `involvedObject.uid=${uid},type=Warning`;
    const { objects } = await this.reader.list(kind, { namespace, fieldSelector, full: true, impatient: true });
    // Trouble that it had while it lived says nothing about its deletion.
    const recent = objects.filter((event) => lastSeen(event) >= deletionStart(object));
    const { reason, message } = bodyOf(recent.sort((a, b) => lastSeen(a) - lastSeen(b)).at(-1), KIND.event);
    return message ? [`Its latest Warning Event is ${reason ? `${reason}: ` : ""}${shortened(message)}`] : [];
  }
}

function lastSeen(event: LiveObject): number {
  const { lastTimestamp, series } = event.body as { lastTimestamp?: string; series?: { lastObservedTime?: string } };
  return Math.max(event.createdAt, Date.parse(series?.lastObservedTime ?? lastTimestamp ?? "") || 0);
}

function deletionStart(object: LiveObject): number {
  const spec: object = bodyOf(object, KIND.pod).spec ?? {};
  const { terminationGracePeriodSeconds = 0 } = spec as { terminationGracePeriodSeconds?: number };
  // A pod's deletionTimestamp is the end of its grace period.
  return (object.deletedAt ?? 0) - terminationGracePeriodSeconds * 1000;
}

/** A custom resource's status can have any shape. */
function failuresIn(body: Whole): string[] {
  const conditions = body.status?.conditions;
  return (Array.isArray(conditions) ? (conditions as (Condition | null)[]) : [])
    .flatMap((condition) => {
      const { type, status, message } = condition ?? {};
      if (typeof type !== "string" || typeof status !== "string" || typeof message !== "string" || !message) return [];
      const isBad = BAD_WHEN_TRUE.test(type) ? status === "True" : BAD_WHEN_FALSE.test(type) && status !== "True";
      return isBad ? [`${type}=${status}: ${shortened(message)}`] : [];
    })
    .slice(0, MAX_CONDITIONS);
}

function shortened(message: string): string {
  return message.length > MAX_MESSAGE ? `${message.slice(0, MAX_MESSAGE)}…` : message;
}

function orElse<Value>(read: Promise<Value>, fallback: Value): Promise<Value> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(fallback), PATIENCE_MS);
    void read.then(resolve, () => resolve(fallback)).finally(() => clearTimeout(timer));
  });
}
