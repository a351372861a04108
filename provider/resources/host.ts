import type { Operation } from "../stack/operation";
import type { StackState } from "../stack/stack-state";

/** Writes to one resource's row in Pulumi's display. A failure to log fails nothing. */
export interface Log {
  /** Replaces the row's status line. Lines with the same `gist` say the same thing, and may be shown less often. */
  status(text: string, gist?: string): void;
  info(text: string): void;
  warn(text: string): void;
  /** Resolves once all that was written has reached Pulumi, which may stop the provider as soon as a call returns. */
  flush(): Promise<void>;
}

/** What the resources need from the process that Pulumi runs them in. `provider/host/` is the dynamic provider's. */
export interface Host {
  logFor(urn: string): Log;
  readonly operation: Operation;
  /** The same for all processes that serve one run of the Pulumi CLI, and different for the next run. */
  readonly runId: string;
  /** Fires when the operation has been cancelled, or the Pulumi CLI is gone. */
  readonly signal: AbortSignal;
  /** Asked before every write, because a provider outlives a killed CLI and must then change nothing more. */
  readonly mayWrite: () => boolean;
  /** The state of the named stack, or else of the selected one. It rejects if the state cannot be read. */
  readonly exportStack: (stack: string | undefined) => Promise<StackState>;
  /**
   * The outputs of the package's resources that other processes serve, asked for before the resource with this id is
   * deleted. Only a host that may not see a whole operation has it.
   */
  readonly servedElsewhere?: (id: string) => Promise<{ id: string; outputs: Record<string, unknown> }[]>;
  readonly env: NodeJS.ProcessEnv;
}
