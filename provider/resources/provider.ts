import { randomUUID } from "node:crypto";
import { z } from "zod";
import { connectionArgs, duration } from "./common-args";
import type { Host, Log } from "./host";
import type { CallContext, Diff, Lifecycle, PreviewHints } from "./lifecycle";
import { lifecycleOf } from "./lifecycles";
import { overrideProblems, overridesFor, PREFIX } from "./overrides";
import { inputsChanged, readState, type Inputs, type State } from "./state";
import { Successors } from "./successors";
import { hasUnknown, parseWith, problemsOf } from "./validation";

/** A resource's inputs or outputs, as Pulumi sent them. */
export type Properties = Record<string, unknown>;

const resourceOptions = z.object({ "customTimeouts.delete": duration.optional() });

/** Validates each call from Pulumi and hands it to the lifecycle of the resource's type. One serves a whole operation. */
export class ResourceProvider {
  private readonly successors = new Successors();

  constructor(private readonly host: Host) {}

  /** The program sends the problems that it found itself as an input, which is reported here and never stored. */
  check(
    olds: Properties,
    { problems: found, preview, ...news }: Properties,
  ): Promise<{ inputs: Inputs; problems: string[] }> {
    const inputs = unfolded(news) as unknown as Inputs;
    return this.withLog(inputs.logUrn, async (log) => {
      const lifecycle = lifecycleOf(inputs);
      const problems = [
        ...(Array.isArray(found) ? found.filter((problem) => !hasUnknown(problem)).map(String) : []),
        ...problemsOf(lifecycle.args, inputs.args),
        ...problemsOf(connectionArgs, inputs.connection),
        ...problemsOf(resourceOptions, { "customTimeouts.delete": inputs.deleteTimeout }),
        ...((await lifecycle.check?.(inputs, unfolded(olds), log)) ?? []),
        ...overrideProblems(this.host.env),
      ];
      if (preview && lifecycle.preview && problems.length === 0) {
        const hints = preview as PreviewHints;
        problems.push(
          ...(await this.dispatch(inputs, (_, call) => lifecycle.preview!(inputs, unfolded(olds), call, hints))),
        );
      }
      this.successors.noteChecked(inputs.logUrn);
      return { inputs: news as unknown as Inputs, problems };
    });
  }

  diff(id: string, stored: Properties, given: Inputs): Promise<Diff> {
    const news = unfolded(given);
    return this.dispatch(news, async (lifecycle, call) => {
      const olds = readState(stored);
      const diff = (await lifecycle.diff?.(olds, news, call)) ?? { changes: inputsChanged(olds, news) };
      if (!diff.changes) this.successors.noteUnchanged(id, olds);
      return diff;
    });
  }

  create(given: Inputs): Promise<{ id: string; state: State }> {
    const inputs = unfolded(given);
    return this.dispatch(inputs, async (lifecycle, call) => {
      const id = randomUUID();
      const state = await lifecycle.create(validated(lifecycle, inputs), call, id);
      this.successors.noteWritten(id, state);
      return { id, state };
    });
  }

  update(id: string, stored: Properties, given: Inputs): Promise<State> {
    const news = unfolded(given);
    return this.dispatch(news, async (lifecycle, call) => {
      const state = await lifecycle.update(readState(stored), validated(lifecycle, news), call);
      this.successors.noteWritten(id, state);
      return state;
    });
  }

  async read(stored: Properties): Promise<State> {
    const state = readState(stored);
    return this.dispatch(state, async (lifecycle, call) => {
      const fresh = await lifecycle.read?.(state, call).catch((error: Error) => {
        call.log.warn(`Not refreshed: ${error.message}`);
      });
      return fresh ?? state;
    });
  }

  async delete(id: string, stored: Properties): Promise<void> {
    this.successors.noteDeleting(id);
    // Skipping needs nothing from the state, so it is a way out even when the state cannot be read.
    if (overridesFor(String(stored.name), this.host.env).skip) {
      const log = this.host.logFor(String(stored.logUrn));
      log.warn(`Forgotten without touching the cluster, as ${PREFIX}SKIP asks.`);
      return log.flush();
    }
    const state = readState(stored);
    for (const other of (await this.host.servedElsewhere?.(id)) ?? []) {
      this.successors.noteWritten(other.id, readState(other.outputs));
    }
    return this.dispatch(state, (lifecycle, call) => {
      const successors = call.inPlaceBeside(state).filter(({ type }) => type === state.type);
      return lifecycle.delete(validated(lifecycle, state), call, successors);
    });
  }

  private dispatch<T>(inputs: Inputs, work: (lifecycle: Lifecycle, call: CallContext) => Promise<T>): Promise<T> {
    return this.withLog(inputs.logUrn, (log) => {
      const { name } = inputs;
      const { operation, signal, mayWrite, exportStack, env } = this.host;
      const overrides = overridesFor(name, env);
      const wholeDestroy = overrides.destroy || (operation.kind === "destroy" && operation.whole);
      const inPlaceBeside = (state: State): State[] => this.successors.beside(state, operation);
      const call = { operation, signal, mayWrite, exportStack, env, name, log, overrides, wholeDestroy, inPlaceBeside };
      return work(lifecycleOf(inputs), call);
    });
  }

  private async withLog<T>(urn: string, work: (log: Log) => Promise<T>): Promise<T> {
    const log = this.host.logFor(urn);
    try {
      return await work(log);
    } finally {
      await log.flush();
    }
  }
}

/** A component may put inputs under `__internal`, because Pulumi's diffs leave out keys with that prefix. */
function unfolded<T extends object>(inputs: T): T {
  const { __internal, ...shown } = inputs as T & { __internal?: object };
  return { ...shown, ...__internal } as T;
}

/** The arguments are left as they came, so that secrets keep their paths and the next diff finds them equal. */
function validated<T extends Inputs>(lifecycle: Lifecycle, inputs: T): T {
  parseWith(lifecycle.args, inputs.args);
  return inputs;
}
