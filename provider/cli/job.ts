import { addAbortSignal } from "node:stream";
import type { Reader } from "../cluster/index";
import { DEFAULT_POLICY, overridden, type Policy, type Target, type TeardownRequest } from "../contract/request";
import type { Manifest } from "../objects/manifest";
import { nameOf, type ObjectRef } from "../objects/object";
import { counted } from "../report/words";
import { workloadRefIn, guardTitle, servedOf } from "./guard-target";
import { lookUpInstall } from "./install-lookup";
import type { Flags, Invocation } from "./invocation";
import { lookUp, type Lookup } from "./lookup";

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
  return { ...lookup, invocation, title, policy: policyOf(invocation, lookup.target), leftovers: flags.leftover };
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

function policyOf({ flags }: Invocation, { served, objects = [], wholeCluster }: Target): Policy {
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
