// What stacks store. These types, and those that they import, are written to the state field by field, so renaming a
// field breaks existing stacks and still compiles. test/unit/resources/state.test.ts pins every name.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { AppliedObject } from "../applyset/statuses";
import type { Owner } from "../applyset/owner";
import type { SetRecord } from "../applyset/set-record";
import type { ClusterIdentity } from "../cluster/identity";
import { InputError } from "../objects/input-error";
import type { NamespaceArgs, SetArgs } from "./owning-args";
import { STATE_FORMAT } from "./stub";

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

/** Inputs that the components which create objects add to the common ones. */
export interface OwningInputs {
  /** `organization/project/stack`. */
  stack: string;
  /** Copies of `customTimeouts.create` and `.update`. */
  applyTimeouts: { create?: string; update?: string };
}

export interface NamespaceState extends State<NamespaceArgs>, OwningInputs {
  owner: Owner;
  uid: string;
  /** The last refresh found the namespace missing, terminating, replaced or without its owner's label. */
  drifted: boolean;
}

export interface SetInputs extends Inputs<SetArgs>, OwningInputs {
  digest: string;
  /** Object keys, with a namespace only where the manifest names one. */
  keys: string[];
  /** The pre-delete hooks to run, as JSON. */
  hookManifests?: string;
}

/** What the resource that records a set hands to the resource that applies it. */
export interface SetPlan extends SetRecord {
  defaultNamespace: string;
  /** Rises with every change, so that a revert after a failed or killed update is applied too. */
  revision: number;
}

export interface SetState extends State<SetArgs>, OwningInputs {
  digest: string;
  set: SetPlan;
  /** The connection's namespace at create. A later `kubectl config set-context` must not move the set. */
  home: string;
  /** Object keys, each with a namespace whether or not its kind has one. */
  declared: string[];
  /** As in the inputs. It is always stored as a secret. */
  hookManifests?: string;
}

export interface ObjectsInputs extends State<SetArgs>, OwningInputs {
  set: SetPlan;
  /** Left out of the outputs, which would double the state's size. The set's revision changes whenever this does. */
  manifests: string;
  /** The `SecretFields` of the manifests, as JSON. It is left out of the outputs too. */
  secretFields?: string;
}

export interface ObjectsState extends State<SetArgs>, OwningInputs {
  set: SetPlan;
  resources: AppliedObject[];
  /** What the last refresh found missing or edited. */
  drift: string[];
  /** An encoded `LastApplied`, and a secret. Release 0.1.0 stored neither this nor the next. */
  lastApplied?: string;
  /** The statuses that repeat a secret, as JSON. It is a secret too. */
  secretStatuses?: string;
}

const envelope = z.looseObject({
  format: z.literal(STATE_FORMAT),
  type: z.string(),
  name: z.string(),
  logUrn: z.string(),
  args: z.looseObject({}),
  connection: z.looseObject({}),
  identity: z.unknown().refine((identity) => identity !== undefined && identity !== null),
});

export function readState(stored: Record<string, unknown>): State {
  if (typeof stored.format === "number" && stored.format > STATE_FORMAT) {
    throw new InputError([
      `This resource's state has format ${stored.format}, written by a newer pulumi-kubernetes-teardown; the ` +
        `installed one reads format ${STATE_FORMAT}. Nothing was changed. Upgrade the package and run the command again.`,
    ]);
  }
  const { error } = envelope.safeParse(stored);
  if (error) {
    const fields = error.issues.map(({ path }) => path.join(".")).join(", ");
    throw new InputError([`This resource's state is damaged (${fields}). Nothing was changed.`]);
  }
  return stored as unknown as State;
}

/** Whether any input differs from its copy in the state. An unknown one does. */
export function inputsChanged(olds: object, news: object): boolean {
  const stored: Record<string, unknown> = { ...olds };
  const given: Record<string, unknown> = { deleteTimeout: undefined, ...news };
  return Object.entries(given).some(([key, value]) => !isDeepStrictEqual(stored[key], value));
}

/** Whether the two may lead to different clusters. */
export function connectionChanged(olds: Connection, news: Connection): boolean {
  return olds.kubeconfig !== news.kubeconfig || olds.context !== news.context || olds.cluster !== news.cluster;
}
