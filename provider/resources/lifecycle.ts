import type { z } from "zod";
import type { EngineLog } from "../host/engine-log";
import type { Operation } from "./operation";
import type { Overrides } from "./overrides";
import type { Inputs, State } from "./state";

/** The circumstances of one call from Pulumi. */
export interface CallContext {
  /** The component's name. */
  name: string;
  log: EngineLog;
  operation: Operation;
  overrides: Overrides;
  /** Only then may policies drain, force or release anything. */
  wholeDestroy: boolean;
  /** The resources of any type, in that one's cluster, that the operation has left in place so far. */
  inPlaceBeside: (state: State) => State[];
}

/**
 * What one type of resource does. The provider has already checked the state's format, validated `args` (except that
 * `check` and `diff` may see unknown or invalid ones) and honoured `K8S_TEARDOWN_SKIP`. Whatever is thrown is shown as
 * one message.
 */
export interface Lifecycle<Args = Record<string, unknown>, Stored extends State<Args> = State<Args>> {
  args: z.ZodType<Args>;
  /** Problems that the schema cannot express. `olds` are the earlier inputs, and empty before a create. */
  check?(inputs: Inputs, olds: Record<string, unknown>): string[] | Promise<string[]>;
  /** By default, any change of the inputs is an update. */
  diff?(olds: Stored, news: Inputs, step: CallContext): Promise<{ changes: boolean; replaces?: string[] }>;
  create(inputs: Inputs<Args>, step: CallContext, id: string): Promise<Stored>;
  update(olds: Stored, news: Inputs<Args>, step: CallContext): Promise<Stored>;
  /** If it throws, the state stays as it is, with a warning. */
  read?(state: Stored, step: CallContext): Promise<Stored>;
  /** `successors` are the resources of this type, in this cluster, that the operation has left in place. */
  delete(state: Stored, step: CallContext, successors: readonly Stored[]): Promise<void>;
}
