// What stacks and inventories store. These types are written out field by field, so renaming a field breaks existing
// stacks and still compiles. test/unit/objects/stored.test.ts pins every name.

/** Where the cluster is. Without a kubeconfig it is the ambient one, which is never stored. */
export interface Connection {
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  namespace?: string;
  deleteUnreachable?: boolean;
}

/** What a component hands to its resource. In a preview, any part of `args` or `connection` may be unknown. */
export interface Inputs<Args = Record<string, unknown>> {
  format: number;
  /** Selects the lifecycle, such as `CsiDriverGuard`. */
  type: string;
  /** The component's name, by which overrides address it. */
  name: string;
  /** The resource's own URN, which the host does not pass on. Pulumi reserves the key `urn`. */
  logUrn: string;
  /** Pulumi keeps an output secret only if it sits at the same path as a secret input, so state repeats these as is. */
  args: Args;
  connection: Connection;
  /** A copy of `customTimeouts.delete`, which Pulumi neither enforces nor passes on. */
  deleteTimeout?: string;
}

/** A resource's outputs: all that its delete gets to see. */
export interface State<Args = Record<string, unknown>> extends Inputs<Args> {
  identity: ClusterIdentity;
}

/** The resource that is a `ClusterGuard`'s cluster. A component has no id. */
export interface ClusterBinding {
  urn: string;
  id?: string;
}

export interface ClusterGuardState<Args> extends State<Args> {
  /** Absent in a state of release 0.2.0, and where the cluster did not answer when the guard's backstop was made. */
  boundTo?: ClusterBinding;
}

/** Inputs that the components which create objects add to the common ones. */
export interface OwningInputs {
  /** `organization/project/stack`. */
  stack: string;
  /** Copies of `customTimeouts.create` and `.update`. */
  applyTimeouts: { create?: string; update?: string };
}

export interface NamespaceStateOf<Args> extends State<Args>, OwningInputs {
  owner: Owner;
  uid: string;
  /** The last refresh found the namespace missing, terminating, replaced or without its owner's label. */
  drifted: boolean;
}

export interface SetInputsOf<Args> extends Inputs<Args>, OwningInputs {
  digest: string;
  /** Object keys, with a namespace only where the manifest names one. */
  keys: string[];
  /** The pre-delete and post-delete hooks to run or to check, as JSON. */
  hookManifests?: string;
}

/** What the resource that records a set hands to the resource that applies it. */
export interface SetPlan extends SetRecord {
  defaultNamespace: string;
  /** Rises with every change, so that a revert after a failed or killed update is applied too. */
  revision: number;
}

export interface SetStateOf<Args> extends State<Args>, OwningInputs {
  digest: string;
  set: SetPlan;
  /** The connection's namespace at create. A later `kubectl config set-context` must not move the set. */
  home: string;
  /** Object keys, each with a namespace whether or not its kind has one. */
  declared: string[];
  /** As in the inputs. It is always stored as a secret. */
  hookManifests?: string;
}

export interface ObjectsInputsOf<Args> extends State<Args>, OwningInputs {
  set: SetPlan;
  /** Left out of the outputs, which would double the state's size. The set's revision changes whenever this does. */
  manifests: string;
  /** The `SecretFields` of the manifests, as JSON. It is left out of the outputs too. */
  secretFields?: string;
  /** The set has the option `protect`, which Pulumi does not pass on. */
  isProtected?: boolean;
}

export interface ObjectsStateOf<Args> extends State<Args>, OwningInputs {
  set: SetPlan;
  resources: AppliedObject[];
  /** What the last refresh found missing or edited. */
  drift: string[];
  /** An encoded `LastApplied`, and a secret. Release 0.1.0 stored neither this nor the next. */
  lastApplied?: string;
  /** The statuses that repeat a secret, as JSON. It is a secret too. */
  secretStatuses?: string;
}

/** An object that lives as long as the cluster does, or as long as the connection's namespace. */
export type Landmark = { kind: "Namespace" | "ServiceAccount"; namespace?: string; name: string; uid: string };

/** What tells one cluster from another. It is kept in state, so its fields never change their meaning. */
export type ClusterIdentity = {
  server: string;
  /** The landmarks that could be read, the longest-lived first. The role that deletes may be able to read only some. */
  landmarks: Landmark[];
  /** SHA-256 fingerprints of the authorities that vouched for the server. */
  authorities: string[];
  /** By the cluster's clock, in milliseconds since the epoch. */
  recordedAt: number;
};

/** The component that owns an object. The label proves it, and the annotations name the component in messages. */
export interface Owner {
  label: "applyset.kubernetes.io/part-of" | "pulumi-kubernetes-teardown/namespace-id";
  id: string;
  /** Such as `ManagedSet platform`. */
  title: string;
  /** `organization/project/stack`, as it was named at create. */
  stack: string;
  fieldManager: string;
}

/** What Pulumi's state says about a set. With the declared objects' keys, it is enough to delete the set if its ConfigMap is lost. */
export interface SetRecord {
  name: string;
  stack: string;
  fieldManager: string;
  /** The name of the ApplySet parent. */
  parent: string;
  inventoryNamespace: string;
  /** Where the parent was before. Objects may still carry the id that it had there. */
  formerNamespaces: readonly string[];
  /** The keys of objects that earlier manifests declared, and that may not have been pruned. */
  dropped: readonly string[];
}

/** An entry of a set's `resources`. */
export interface AppliedObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  status?: object;
  /** Its status repeats a secret, and is in `secretStatuses` instead. */
  statusIsSecret?: boolean;
}

/** What a set remembers of one object's last apply. */
export interface LastAppliedObject {
  digest: string;
  /** What the set owned straight afterwards. A field that is missing from the live object's list has been edited. */
  fields: FieldSet;
  /** It has `pulumi.com/patchForce`. */
  forced: boolean;
  /** It is a Job that Kubernetes deletes some time after it has finished. */
  expires: boolean;
  /** It has `pulumi.com/waitFor`. */
  awaited: boolean;
  /** It holds a secret output, which may be the name of a field. */
  sensitive: boolean;
}

/** Stored as a secret, because a digest would confirm a guess at a secret value. */
export interface LastApplied {
  objects: Record<string, LastAppliedObject>;
  /** For a refresh, which must keep a status secret if it repeats one of these. Empty if no object is `awaited`. */
  secrets: readonly string[];
}

/** The fields that one manager owns, as a `managedFields` entry spells them. It holds names, and no values. */
export interface FieldSet {
  [step: string]: FieldSet;
}

/** Each object's key and its UID, which is "" while the object has yet to be created. */
export type Entries = Record<string, string>;

export interface Inventory {
  objects: Entries;
  /** No longer declared, and not yet pruned. */
  leaving: Entries;
  /** By StatefulSet. They outlast it, as its claims do. */
  claims: Record<string, readonly ClaimTemplate[]>;
}

/** Enough of a StatefulSet to find its claims, which name no owner. A set stores this in its inventory. */
export interface ClaimTemplate {
  namespace: string;
  statefulSet: string;
  template: string;
  /** The StatefulSet's selector, which Kubernetes copies to each claim. */
  labels: Readonly<Record<string, string>>;
}
