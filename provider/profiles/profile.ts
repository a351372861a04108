import type { LiveObject, ObjectRef } from "../objects/object";
import type { Platform } from "./platforms";

/** What no object in the cluster shows about one add-on. */
export interface Profile {
  /** Objects, as `Kind.group/name`, that a controller puts into new namespaces. They go with their namespace. */
  injected?: Fact;
  /** Kinds whose objects are data, so that deleting one needs `volumes: "delete"`. */
  data?: Fact;
  /** Kinds whose objects the add-on does not let anyone delete. They go with their CRD. */
  undeletable?: Fact;
  /** Kinds whose controller deletes the claims of an object's workloads along with the object. */
  deletesClaims?: Fact;
  /** Kinds whose controller installs Helm releases named `NAME-PART` for an object, and may delete their claims with it. */
  bundlesReleases?: Fact;
  /** Finalizers that a controller puts on someone else's object, and removes when its own object goes. */
  bystanderFinalizers?: Fact;
  /** Kinds that launch nodes, or that stand for a node's machine. */
  nodeMakers?: Fact;
  /** Kinds that only hold the settings from which nodes are launched. */
  nodeClasses?: Fact;
  /** Annotations that keep an autoscaler from evicting a pod. */
  evictionBlockers?: Fact;
  /** The `NAME` of labels such as `ingress.example.com/NAME`, which name the balancer that an object was made for. */
  parentLabels?: Fact;
  /** The `NAME` of finalizers such as `service.example.com/NAME`, which show that a Service has a balancer. */
  balancerFinalizers?: Fact;
  /** Annotations that have a controller leave a Service's balancer in the cloud, if their value reads as true. */
  keepsBalancerIfTrue?: Fact;
  /** The same, for annotations of which any value counts, even "false". */
  keepsBalancerIfSet?: Fact;
  /** Aggregated API groups that store no objects, so that nothing is hidden while one is down. */
  statelessApis?: Fact;
  /** cluster-autoscaler's names for the clouds on which it resizes a group, whose servers go with that group. */
  cloudsWithScalingGroups?: Fact;
  platform?: Platform;
  gitOps?: readonly GitOpsTool[];
}

interface Fact {
  /** Kinds as `Kind.group`, or finalizers. A trailing `*` matches a prefix. */
  names: readonly string[];
  /** Links to the upstream source that shows it. */
  sources: readonly string[];
}

/** A kind of parent that applies objects and deletes them again, with no owner reference to show it. */
export interface GitOpsTool {
  /** Stands before the kind in messages. */
  name: string;
  /** As `Kind.group`. A scan reads these objects whole. */
  kind: string;
  /** How the name of its controller's workload, or of that workload's image, ends. */
  controller: string;
  /** The controller's flag that names the ServiceAccount for parents that name none. */
  defaultAccountFlag?: string;
  /** Whether it lets a paused parent go, without pruning. Otherwise a paused parent keeps its finalizer. */
  finalizesWhilePaused: boolean;
  read(parent: LiveObject): Tracking;
  /** The parent that the object's own labels or annotations name. */
  parentNamedBy(object: LiveObject): { namespace?: string; name: string } | undefined;
  /** Whether it deletes an object that names the parent, although the parent does not list it. */
  prunesUnlisted(object: LiveObject): boolean;
  /** Whether it leaves the object alone when the parent is deleted. */
  skips(object: LiveObject, parent: LiveObject): boolean;
  /** Whether it has been told not to apply the object again. */
  ignores(object: LiveObject): boolean;
  /** It deletes a higher wave, and waits until that is gone, before a lower one. Absent if it never waits. */
  waveOf?(object: LiveObject): number;
  /** JSON merge patches for a parent. With `orphan`, its objects outlive it. */
  patches: { pause: object; resume: object; orphan: object };
  sources: readonly string[];
}

/** What one GitOps parent says about the objects that it applied. */
export interface Tracking {
  listed: ObjectRef[];
  /** Those of them that have left its source, so that it would not put them back. */
  obsolete?: ObjectRef[];
  /** A setting by which it asks a person before it deletes them. It counts as a keep marker. */
  confirmation?: { key: string; value: string };
  /** Whether it is set to delete them when it is deleted. */
  prunes: boolean;
  /** Whether it is set to put back one that someone else deletes. */
  heals: boolean;
  /** A paused parent puts nothing back. */
  paused: boolean;
  /** The ServiceAccount in the parent's namespace that the controller acts as. */
  account?: string;
  /** A namespace that it creates without listing it. */
  createsNamespace?: string;
  /** The other cluster that it deploys to, if any. */
  remote?: string;
}
