import type { Manifest } from "../objects/manifest";
import type { ObjectRef } from "../objects/object";
import type { ClaimTemplate } from "../objects/stored";
import type { DeleteEvent } from "../relations/gitops/hooks";
import type { Served } from "../relations/controllers/served";
import { groupOfExternalKey, merged, POLICIES, settingsFrom, type Settings } from "./policy-table";

export { claimTemplatesOf } from "../relations/storage/claim-templates";
export { helmReleaseOf } from "../relations/gitops/helm";
export { isDeleteHook, isPartOfInstall } from "../relations/gitops/hooks";

/** The settings that always have a value. */
type Defaulted = Required<Omit<Settings, "externalKinds" | "hooks" | "settleSeconds">>;

/** What a teardown may do, with defaults and overrides applied. */
export interface Policy extends Defaulted, Omit<Settings, keyof Defaulted> {
  /** Whether `delete` also reaches what a Pulumi stack or a set manages, as an override or a flag does. */
  evenManaged: { dependents: boolean; volumes: boolean };
  /** The policies that the user set to `delete`, and that count as `wait` on this occasion, such as "in an update". */
  suspended?: { policies: readonly ("dependents" | "volumes")[]; occasion: string };
  /** The objects in the state of the stack that is being destroyed, if that could be read. They count as managed. */
  uidsInState?: ReadonlySet<string>;
  namespaces?: readonly string[];
  labelSelector?: string;
}

export const DEFAULT_POLICY: Policy = {
  ...(merged(...POLICIES.map((row) => settingsFrom(row, row.default ? [row.default] : []))) as Defaulted),
  releaseFinalizers: [],
  evenManaged: { dependents: false, volumes: false },
};

/** The policy under a flag, a variable or a remedy. Unlike a program's, their `delete` reaches what a stack manages. */
export function overridden(policy: Policy, override: Settings): Policy {
  const reaches = (key: "dependents" | "volumes"): boolean =>
    override[key] === undefined ? policy.evenManaged[key] : override[key] === "delete";
  // An override that keeps a group, or everything, also beats the program's more exact `delete` for a kind in it.
  const isSpared = (key: string): boolean =>
    (override.externalKinds?.[groupOfExternalKey(key)] ?? override.external ?? "delete") !== "delete";
  const externalKinds = Object.entries(policy.externalKinds ?? {}).filter(
    ([key, consent]) => consent !== "delete" || !isSpared(key),
  );
  return {
    ...policy,
    externalKinds: undefined,
    ...merged(
      { ...policy, externalKinds: externalKinds.length > 0 ? Object.fromEntries(externalKinds) : undefined },
      override,
    ),
    evenManaged: { dependents: reaches("dependents"), volumes: reaches("volumes") },
  };
}

/** Without a UID, it means whichever object has that name at the first read. */
export interface TargetRef extends ObjectRef {
  uid?: string;
}

/** An object that gets a plain DELETE request. */
export interface PlainRef extends TargetRef {
  /** It is part of a Helm release, so Helm spares it if it is marked to be kept. */
  isHelms?: boolean;
  /** The name of that release. */
  release?: string;
  /** It is declared by a set, which spares what its policies keep. All references of one set share this object. */
  set?: DeclaringSet;
}

export type DeclaringSet = Pick<Policy, "volumes" | "keepMarkers"> & Pick<ObjectsTarget, "labelled">;

/** What a teardown must see gone. Components and the command differ only in this. */
export type Target =
  | Without<ObjectsTarget, UsersTarget & ClusterTarget>
  | Without<UsersTarget, ObjectsTarget & ClusterTarget>
  | Without<ClusterTarget, ObjectsTarget & UsersTarget>;

/** One case of a union, in which the other case's fields can be read but not set. */
type Without<Case, Other> = Case & { [Field in keyof Other]?: undefined };

/** Objects to delete. */
interface ObjectsTarget {
  /** A namespace on a cluster-scoped kind is ignored. */
  objects: readonly TargetRef[];
  /** Only those of `objects` that carry this label with one of these values count, as of the first read. */
  labelled?: { key: string; values: readonly string[] };
  /** The objects come from manifests, so that claims among them need no further consent. */
  declared?: boolean;
  /** One of `objects` with a keep marker, or that is data under `volumes: "keep"`, is left behind instead of refused. */
  abandonKept?: boolean;
  /** The contents of a Namespace among `objects` go with it. Otherwise they are dependents. */
  drainNamespaces?: boolean;
  /** The claims of these StatefulSets go under `volumes: "delete"`, even once the StatefulSets are gone. */
  claimTemplates?: readonly ClaimTemplate[];
  /** The manifests of those of `objects` that are hooks, each with its namespace. */
  hooks?: readonly Manifest[];
  /** Which of them run before this deletion. Only the engine sets it, for the last part of a teardown. */
  hookEvent?: DeleteEvent;
  /** The hooks may hold secrets, so an error must not quote their values. */
  secretHooks?: boolean;
}

/** The users of controllers that stay. `served` and `install` add up. */
interface UsersTarget {
  /** What the controllers serve. */
  served?: Partial<Served>;
  /** The objects of the controllers' installs, from which what they serve is inferred. */
  install?: readonly ObjectRef[];
  /** Objects of `install` that have the controller's own finalizer are deleted. */
  drainInstall?: boolean;
  /** What the stack retains or protects. `drainInstall` spares these. */
  retained?: readonly TargetRef[];
}

/** Everything in the cluster that holds something outside it. */
interface ClusterTarget {
  wholeCluster: WholeCluster;
}

export interface WholeCluster {
  /** The objects of the stack that is about to delete the cluster, if a stack is. */
  stack?: StackObjects;
  /** That stack's name, which the block on creation carries. */
  stackName?: string;
}

export interface StackObjects {
  /** Pulumi deletes these next, unless Helm or their set spares them, so deleting them first takes no consent. */
  deleted: readonly PlainRef[];
  /** These have the option `deletedWith`, or their component is skipped. Pulumi only forgets them, so they follow the policies. */
  forgotten: readonly PlainRef[];
  /** These are never deleted, and neither is what they own or mount. */
  retained: readonly TargetRef[];
}

/** One object, and not a later one under its name. */
export interface PinnedRef extends ObjectRef {
  uid: string;
}

export interface TeardownRequest {
  target: Target;
  policy: Policy;
  /** What an earlier run left. Claims and snapshots among them follow `volumes`, and the rest are only waited for. */
  leftovers?: readonly PinnedRef[];
  /** It is planned on a recording or a dump. What that lacks does not keep a command from being offered. */
  isRecorded?: boolean;
}
