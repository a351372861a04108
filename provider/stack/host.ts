import type { Operation } from "./operation";
import type { Stack } from "./stack";
import type { State } from "../objects/stored";

/** Writes to one resource's row in Pulumi's display. A failure to log fails nothing. */
export interface Log {
  /** Replaces the row's status line. Lines with the same `gist` say the same thing, and may be shown less often. */
  status(text: string, gist?: string): void;
  info(text: string): void;
  warn(text: string): void;
  /** Resolves once all that was written has reached Pulumi, which may stop the provider as soon as a call returns. */
  flush(): Promise<void>;
}

/** What the resources need from the process that Pulumi runs them in. `hostUnderCli` supplies it. */
export interface Host {
  logFor(urn: string): Log;
  readonly operation: Operation;
  /** The same for all processes that serve one run of the Pulumi CLI, and different for the next run. */
  readonly runId: string;
  /** Fires when the operation has been cancelled, or the Pulumi CLI is gone. */
  readonly signal: AbortSignal;
  /** Asked before every write, because a provider outlives a killed CLI and must then change nothing more. */
  readonly mayWrite: () => boolean;
  /** The state of the named stack, or else of the selected one. Only `readOwnStack` calls it, and checks the result. */
  readonly exportStack: (stack: string | undefined, options?: { showSecrets: boolean }) => Promise<Stack>;
  /**
   * The outputs of the package's resources that other processes serve, asked for before the resource with this id is
   * deleted. Only a host that may not see a whole operation has it.
   */
  readonly servedElsewhere?: (id: string, state: State) => Promise<{ id: string; outputs: Record<string, unknown> }[]>;
  readonly env: NodeJS.ProcessEnv;
}
