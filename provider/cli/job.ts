import { addAbortSignal } from "node:stream";
import type { Reader } from "../cluster/cluster";
import { attempt } from "../cluster/errors/attempt";
import { ClusterError } from "../cluster/errors/cluster-error";
import { DEFAULT_POLICY, overridden, type Policy, type Target, type TeardownRequest } from "../contract/request";
import { CONTROLLER_KINDS } from "../contract/target-checks";
import { isKind } from "../objects/bodies";
import { InputError } from "../objects/input-error";
import { KindTable } from "../objects/kind-table";
import type { Manifest } from "../objects/manifest";
import { nameOf, refKey, type ApiKind, type LiveObject, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";
import { REGISTRATIONS } from "../relations/controllers/install";
import { counted } from "../report/words";
import { guardTitle, servedOf, workloadRefIn } from "./guard-target";
import type { Flags, Invocation } from "./invocation";
import { declared, distinctRefs, lookUp, type Lookup } from "./lookup";

/** An invocation, with its target looked up in the cluster. */
export interface Job extends TeardownRequest {
  invocation: Invocation;
  /** How messages name the target. */
  title: string;
  /** Named objects that do not exist. */
  absent: readonly ObjectRef[];
  warnings: readonly string[];
}

export async function prepareJob(invocation: Invocation, reader: Reader, signal: AbortSignal): Promise<Job> {
  const lookup = await find(invocation, reader, signal);
  const { selection, flags } = invocation;
  const title = selection.type === "users" ? guardTitle(flags) : titleOf(lookup.target);
  return {
    ...lookup,
    invocation,
    title,
    policy: policyFromFlags(invocation, lookup.target),
    leftovers: flags.leftover,
  };
}

async function find({ selection, flags }: Invocation, reader: Reader, signal: AbortSignal): Promise<Lookup> {
  switch (selection.type) {
    case "none":
    case "stack":
      return { target: {}, absent: [], warnings: [] };
    case "cluster":
      return { target: { wholeCluster: {} }, absent: [], warnings: [] };
    case "users":
      return findUsers(flags, reader, signal);
    case "files": {
      const manifests = await readFiles(selection.paths, flags.namespace ?? reader.namespace, signal);
      return lookUp(reader, { type: "declared", manifests }, flags.namespace);
    }
    default:
      return lookUp(reader, selection, flags.namespace);
  }
}

async function findUsers(flags: Flags, reader: Reader, signal: AbortSignal): Promise<Lookup> {
  const { controller, namespace = reader.namespace } = flags;
  const served = servedOf(flags);
  if (controller === undefined) return { target: { served }, absent: [], warnings: [] };
  const paths = controller.filter((text) => workloadRefIn(text) === undefined);
  const manifests = paths.length > 0 ? await readFiles(paths, namespace, signal) : [];
  const addresses = controller.flatMap((text) => workloadRefIn(text) ?? []);
  const { install, warnings } = await lookUpInstall(reader, { manifests, addresses, namespace });
  return { target: { served, install }, absent: [], warnings };
}

async function readFiles(paths: readonly string[], defaultNamespace: string, signal: AbortSignal): Promise<Manifest[]> {
  const { readManifests, readUpToLimit } = await import("../manifests/read.js");
  const files = paths.filter((path) => path !== "-");
  const stdin = paths.includes("-") ? await readUpToLimit(addAbortSignal(signal, process.stdin)) : undefined;
  return readManifests({ files: files.length > 0 ? files : undefined, stdin, defaultNamespace });
}

function policyFromFlags({ flags }: Invocation, { served, objects = [], wholeCluster }: Target): Policy {
  const isCrd = ({ group, kind }: ObjectRef): boolean =>
    group === "apiextensions.k8s.io" && kind === "CustomResourceDefinition";
  // These two reach into every namespace, so that -n can only mean a bound.
  const isBounded = served !== undefined || objects.some(isCrd);
  const namespaces = isBounded && flags.namespace !== undefined ? [flags.namespace] : undefined;
  return overridden({ ...DEFAULT_POLICY, ...(wholeCluster && { dependents: "delete" }), namespaces }, flags);
}

function titleOf({ objects = [], wholeCluster }: Target): string {
  if (wholeCluster) return "the cluster's cloud resources";
  const [first, ...rest] = objects;
  if (!first) return "an empty selection";
  return rest.length === 0 ? nameOf(first) : `${nameOf(first)} and ${counted(rest.length, "other object")}`;
}

/** The objects of a controller's install. `namespace` is for manifests that name none. */
async function lookUpInstall(
  reader: Reader,
  given: { manifests: readonly Manifest[]; addresses: readonly ObjectRef[]; namespace: string },
): Promise<{ install: ObjectRef[]; warnings: string[] }> {
  const discovery = await reader.discover();
  const kinds = new KindTable(discovery);
  const { objects = [] } = declared(discovery, given.manifests, given.namespace).target;
  const install = distinctRefs([...given.addresses, ...objects]);
  const workloads = install.filter((ref) => Object.hasOwn(CONTROLLER_KINDS, ref.kind) && kinds.served(ref));
  const live = await Promise.all(workloads.map((ref) => reader.get(kinds.served(ref) as ApiKind, ref)));
  const missing = workloads.filter((_, index) => live[index] === undefined);
  // A controller that is not found must not pass for one that nothing needs.
  const hasNothingElse = missing.length === workloads.length && !install.some((ref) => isKind(ref, ...REGISTRATIONS));
  const problemsOf = async (ref: ObjectRef): Promise<string[]> => {
    const namesakes = isUnplaced(given.manifests, ref) ? await namesakesOf(reader, kinds, ref) : [];
    const addresses = namesakes.map(({ kind, namespace, name }) => `--controller ${kind}/${namespace}/${name}`);
    if (namesakes.some((one) => given.addresses.some((address) => refKey(address) === refKey(one)))) return [];
    if (namesakes.length > 0)
      return [`${nameOf(ref)} does not exist, and its manifest names no namespace. Add ${addresses.join(" or ")}.`];
    return hasNothingElse || given.addresses.some((address) => refKey(address) === refKey(ref))
      ? [`${nameOf(ref)} does not exist. Name what it served with --api-group, --crd or --finalizer.`]
      : [];
  };
  const problems = (await Promise.all(missing.map(problemsOf))).flat();
  if (problems.length > 0) throw new InputError(problems);
  const unseen = missing.filter((ref) => !given.addresses.some(({ name }) => name === ref.name)).map(nameOf);
  const warning = `Not found, so only the rest of the install shows what the controller serves: ${listed(unseen)}.`;
  return { install, warnings: unseen.length > 0 ? [warning] : [] };
}

/** Many charts leave the namespace out of their manifests, for Helm to fill in. */
function isUnplaced(manifests: readonly Manifest[], ref: ObjectRef): boolean {
  return manifests.some(({ kind, metadata }) => kind === ref.kind && metadata.name === ref.name && !metadata.namespace);
}

async function namesakesOf(reader: Reader, kinds: KindTable, ref: ObjectRef): Promise<readonly LiveObject[]> {
  const listing = await attempt(reader.list(kinds.served(ref) as ApiKind));
  return listing instanceof ClusterError ? [] : listing.objects.filter(({ name }) => name === ref.name);
}
