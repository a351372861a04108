import { SYSTEM_CLOCK } from "../cluster/clock";
import type { Reader } from "../cluster/cluster";
import { poll } from "../cluster/polling";
import { isKind } from "../objects/bodies";
import { KindTable } from "../objects/kind-table";
import { nameOf, refKey, type LiveObject, type ObjectRef } from "../objects/object";
import type { AppliedObject, LastApplied } from "../objects/stored";
import { listed } from "../objects/text";
import { addressesOf, asksForBalancer, isLoadBalancer, LOAD_BALANCER_KINDS } from "../relations/network/load-balancers";
import type { ApplyStep } from "./apply-order";
import { readAsDeclared } from "./live-objects";
import { declaredRef } from "./refs";
import { textsIn } from "./secrets";
import { listing, type Session } from "./session";

/** How long a controller gets to show, by its finalizer, that it is making a load balancer. */
const CLAIM_MS = 10_000;
const ADDRESS_MS = 180_000;

export interface Statuses {
  resources: AppliedObject[];
  /** By the index in `resources`. */
  secretStatuses: Record<number, object>;
}

export function refOf({ apiVersion, kind, namespace, name }: AppliedObject): ObjectRef {
  return declaredRef({ apiVersion, kind, metadata: { namespace, name } });
}

function mayHaveAddress(ref: ObjectRef): boolean {
  return isKind(ref, ...Object.values(LOAD_BALANCER_KINDS));
}

/** Reads the status of load balancer Services, Ingresses, Gateways and objects with `pulumi.com/waitFor`. */
export async function readStatuses(
  reader: Reader,
  objects: readonly AppliedObject[],
  last: LastApplied | undefined,
): Promise<Statuses> {
  const isAwaited = (ref: ObjectRef): boolean => last?.objects[refKey(ref)]?.awaited === true;
  const wanted = objects
    .map((object) => ({ ref: refOf(object), manifest: object }))
    .filter(({ ref }) => isAwaited(ref) || mayHaveAddress(ref));
  const live =
    wanted.length > 0 ? await readAsDeclared(reader, new KindTable(await reader.discover()), wanted) : undefined;
  const secretStatuses: Statuses["secretStatuses"] = {};
  const resources = objects.map(({ apiVersion, kind, namespace, name }, index): AppliedObject => {
    const entry = { apiVersion, kind, ...(namespace !== undefined && { namespace }), name };
    const ref = refOf(entry);
    const object = live?.get(refKey(ref));
    if (!object || !(isAwaited(ref) || isLoadBalancer(object))) return entry;
    const { status = {} } = object.body as { status?: object };
    const secrets = isLoadBalancer(object) ? [] : (last?.secrets ?? []);
    if (!textsIn(status).some((text) => secrets.some((secret) => text.includes(secret)))) return { ...entry, status };
    secretStatuses[index] = status;
    return { ...entry, statusIsSecret: true };
  });
  return { resources, secretStatuses };
}

/**
 * Gives load balancers time to get an address, so that `resources` has it. This never fails the apply, because their
 * controller may be installed later, or may never publish one.
 */
export async function awaitAddresses(
  { cluster, log }: Session,
  kinds: KindTable,
  steps: readonly ApplyStep[],
  timeoutSeconds: number | undefined,
): Promise<void> {
  const objects = steps.filter(({ ref, manifest, waitFor }) => !waitFor.length && asksForBalancer(ref, manifest));
  const limitMs = 1000 * (timeoutSeconds ?? Math.max(...objects.map((step) => step.timeoutSeconds ?? Infinity)));
  const lacksAddress = (object: LiveObject): boolean => addressesOf(object).length === 0;
  const start = SYSTEM_CLOCK.now();
  const isOver = (lacking: LiveObject[]): boolean => {
    const patience = lacking.some(({ finalizers }) => finalizers.length > 0) ? ADDRESS_MS : CLAIM_MS;
    if (lacking.length === 0 || SYSTEM_CLOCK.now() - start >= Math.min(patience, limitMs)) return true;
    log.status(`Waiting for an address for ${listed(lacking.map(nameOf))}`);
    return false;
  };
  const lacking = await poll(
    async () => [...(await readAsDeclared(cluster.reader, kinds, objects)).values()].filter(lacksAddress),
    isOver,
  );
  const heading = "No address yet. `pulumi refresh` reads it later, or pulumi.com/waitFor waits for it:";
  if (lacking.length > 0) log.info(listing(heading, lacking.map(nameOf)));
}
