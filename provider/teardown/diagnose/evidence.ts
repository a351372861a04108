import type { Reader } from "../../cluster/cluster";
import { within } from "../../cluster/polling";
import { isKind } from "../../objects/bodies";
import { cached } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { containersOf } from "../../relations/containment";
import type { Evidence } from "./blocker";
import { lastSeen, reportsOn } from "./reports";

/** All that a diagnosis needs of a connection. */
export type EvidenceSource = Pick<Reader, "now" | "get" | "list">;

export const NO_EVIDENCE: Evidence = { reports: [], around: [], specFinalizers: [], nodeName: undefined };

/** An explanation is often wanted just when the cluster is in trouble, and it is of use without these reads. */
const PATIENCE_MS = 4000;

/** A custom resource can hold anything in these fields. */
interface Whole {
  spec?: { finalizers?: unknown };
  status?: { nodeName?: unknown; nodeRef?: { name?: unknown } | null } | null;
}

/** Reads what a scan leaves out: Events, and the status of kinds that it does not read whole. It never throws. */
export class EvidenceReader {
  private readonly bodies = new Map<LiveObject, Promise<Whole>>();

  constructor(
    private readonly reader: EvidenceSource,
    private readonly world: World,
  ) {}

  async about(object: LiveObject): Promise<Evidence> {
    const now = this.reader.now();
    const containers = containersOf(this.world, object).filter(isTerminating);
    const [events = [], { spec, status }, ...around] = await Promise.all([
      briefly(eventsAbout(this.reader, this.world, object, { impatient: true })),
      this.whole(object),
      ...containers.map(async (one) => reportsOn(one, (await this.whole(one)).status, [], now)),
    ]);
    const finalizers = isKind(object, KIND.namespace) ? spec?.finalizers : undefined;
    const nodeName = status?.nodeName ?? status?.nodeRef?.name;
    // Kubernetes' own conditions on a Namespace or CRD only repeat that it is being emptied, unless they are failures.
    const isContainer = isKind(object, KIND.namespace, KIND.crd);
    return {
      reports: reportsOn(object, status, events, now).filter(({ label }) => !isContainer || !isRoutine(label)),
      around: around.flat().filter(({ label, tone }) => tone === "failure" && !isRoutine(label)),
      specFinalizers: Array.isArray(finalizers) ? finalizers.map(String) : [],
      nodeName: typeof nodeName === "string" ? nodeName : undefined,
    };
  }

  private whole(object: LiveObject): Promise<Whole> {
    return cached(this.bodies, object, async () => {
      const kind = this.world.kindOf(object);
      if (kind === undefined || !(isCustom(object) || isKind(object, KIND.namespace, KIND.crd))) return {};
      const live = await briefly(this.reader.get(kind, object, { full: true }));
      return (live?.uid === object.uid ? live.body : undefined) ?? {};
    });
  }
}

/** The Events about an object, with the one that was seen last at the end. */
export async function eventsAbout(
  reader: Pick<Reader, "list">,
  world: World,
  { uid, namespace = "default" }: LiveObject,
  { impatient = false } = {},
): Promise<LiveObject[]> {
  const kind = world.kindOf(parseKindKey(KIND.event));
  const options = { namespace, fieldSelector: `involvedObject.uid=${uid}`, full: true, impatient };
  return kind ? (await reader.list(kind, options)).objects.sort((a, b) => lastSeen(a) - lastSeen(b)) : [];
}

function isRoutine(conditionType: string): boolean {
  return /^(Namespace\w+Remaining|Terminating)$/.test(conditionType);
}

function briefly<Value>(read: Promise<Value>): Promise<Value | undefined> {
  return within(PATIENCE_MS, read).catch(() => undefined);
}
