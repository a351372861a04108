import type { z } from "zod";
import type { Target } from "../contract/request";
import type { Inputs, State } from "../objects/stored";
import type { StackPreview } from "../report/stack-plan";
import type { Host, Log } from "../stack/host";
import type { Overrides } from "../policy/overrides";
import type { ProgramView } from "../stack/program-view";
import type { Receipt } from "./receipt";
import type { WiringCheck } from "../stack/wiring";
import type { DestroyView, PlannedDelete } from "../stack/destroy-preview/planned-delete";

/** The circumstances of one call from Pulumi. */
export interface CallContext extends Omit<Host, "logFor" | "runId"> {
  /** The component's name. */
  name: string;
  log: Log;
  overrides: Overrides;
  /** Policies may drain, force or release something only when the whole stack is being destroyed. */
  wholeDestroy: boolean;
  /** The resources of any type, in the same cluster as `state`, that the operation has left in place so far. */
  inPlaceBeside: (state: State) => State[];
  /** Whether the operation has deleted the `ClusterGuard` of this backstop. */
  hasDeletedGuardOf: (backstop: State) => boolean;
  /** What the program has said of itself in this operation, if the resource is a guard's. */
  view?: ProgramView;
  /** What the rest of a whole destroy would do. It is undefined if `state` is the last of the package's resources. */
  previewRest: (state: State) => Promise<StackPreview | undefined>;
  receipt: Receipt;
  /** Prepares the search for faults in how the program orders this guard. */
  wiringCheck: () => Promise<WiringCheck>;
}

/** What the program tells the provider in a preview. It is never stored. */
export interface PreviewHints {
  /** The component depends on resources whose changes the provider does not see, such as a chart. */
  followsOthers: boolean;
}

export interface Diff {
  changes: boolean;
  /** The inputs whose change replaces the resource. */
  replaces?: string[];
}

/**
 * What one type of resource does. The provider has already checked the state's format, validated `args` (except that
 * `check` and `diff` may see unknown or invalid ones) and honoured `K8S_TEARDOWN_SKIP`. Whatever is thrown is shown as
 * one message.
 */
export interface Lifecycle<Args = Record<string, unknown>, Stored extends State<Args> = State<Args>> {
  args: z.ZodType<Args>;
  /** Problems that the schema cannot express. `olds` are the earlier inputs, and empty before a create. */
  check?(inputs: Inputs, olds: Record<string, unknown>, log: Log): string[] | Promise<string[]>;
  /** Problems that the cluster finds with valid inputs. It is called only in a preview, and only if the component asks. */
  preview?(inputs: Inputs, olds: Record<string, unknown>, call: CallContext, hints: PreviewHints): Promise<string[]>;
  /** Called for a guard's valid inputs in every update and its preview, even if they have not changed. */
  afterCheck?(inputs: Inputs, call: CallContext): Promise<void>;
  /** What a guard protects from the removals of an update. */
  guarded?(args: Args): Target;
  /** By default, any change of the inputs is an update. */
  diff?(olds: Stored, news: Inputs, call: CallContext): Diff | Promise<Diff>;
  create(inputs: Inputs<Args>, call: CallContext, id: string): Promise<Stored>;
  update(olds: Stored, news: Inputs<Args>, call: CallContext): Promise<Stored>;
  /** If it throws, the state stays as it is, with a warning. */
  read?(state: Stored, call: CallContext): Promise<Stored>;
  /** Finds, by reading only, what `delete` would do in a whole destroy. It throws where `delete` would, before a write. */
  planDelete?(state: Stored, view: DestroyView): PlannedDelete | Promise<PlannedDelete>;
  /** `successors` are the resources of this type, in this cluster, that the operation has left in place. */
  delete(state: Stored, call: CallContext, successors: readonly Stored[]): Promise<void>;
}
