import { randomUUID } from "node:crypto";
import { z } from "zod";
import { InputError } from "../objects/input-error";
import { connectionArgs, duration } from "../resources/common-args";
import type { CallContext, Lifecycle } from "../resources/lifecycle";
import { overrideProblems, overridesFor, PREFIX } from "../resources/overrides";
import { inputsChanged, readState, type Inputs } from "../resources/state";
import { Successors } from "../resources/successors";
import { hasUnknown, parseWith, problemsOf } from "../resources/validation";
import { cleanError } from "./clean-error";
import { EngineLog } from "./engine-log";
import { pulumiCli } from "./pulumi-cli";

type Properties = Record<string, unknown>;

const resourceOptions = z.object({ "customTimeouts.delete": duration.optional() });

/** What every type of resource has in common, between Pulumi's host and the type's own lifecycle. */
export class DynamicProvider {
  private readonly successors = new Successors();

  constructor(private readonly lifecycles: Readonly<Record<string, unknown>>) {}

  async check(olds: Properties, { problems: found, ...news }: Properties): Promise<object> {
    const inputs = news as unknown as Inputs;
    const lifecycle = this.lifecycleOf(inputs);
    const problems = [
      ...(Array.isArray(found) ? found.filter((problem) => !hasUnknown(problem)).map(String) : []),
      ...problemsOf(lifecycle.args, inputs.args),
      ...problemsOf(connectionArgs, inputs.connection),
      ...problemsOf(resourceOptions, { "customTimeouts.delete": inputs.deleteTimeout }),
      ...((await lifecycle.check?.(inputs, olds)) ?? []),
      ...overrideProblems(process.env),
    ];
    this.successors.noteChecked(inputs.logUrn);
    // With a property named, Pulumi would print its value.
    return { inputs, failures: problems.map((reason) => ({ property: "", reason })) };
  }

  diff(id: string, stored: Properties, news: Inputs): Promise<object> {
    return this.during(news, async (lifecycle, step) => {
      const olds = readState(stored);
      const diff = (await lifecycle.diff?.(olds, news, step)) ?? { changes: inputsChanged(olds, news) };
      if (!diff.changes) this.successors.noteUnchanged(id, olds);
      return diff;
    });
  }

  create(inputs: Inputs): Promise<object> {
    return this.during(inputs, async (lifecycle, step) => {
      const id = randomUUID();
      const outs = await lifecycle.create(validated(lifecycle, inputs), step, id);
      this.successors.noteWritten(id, outs);
      return { id, outs: asJson(outs) };
    });
  }

  update(id: string, stored: Properties, news: Inputs): Promise<object> {
    return this.during(news, async (lifecycle, step) => {
      const outs = await lifecycle.update(readState(stored), validated(lifecycle, news), step);
      this.successors.noteWritten(id, outs);
      return { outs: asJson(outs) };
    });
  }

  async read(id: string, stored: Properties): Promise<object> {
    const state = cleanly(() => readState(stored));
    return this.during(state, async (lifecycle, step) => {
      const fresh = await lifecycle.read?.(state, step).catch((error: unknown) => {
        step.log.warn(`Not refreshed: ${cleanError(error).message}`);
      });
      return { id, props: asJson(fresh ?? state) };
    });
  }

  async delete(id: string, stored: Properties): Promise<void> {
    this.successors.noteDeleting(id);
    // Skipping needs nothing from the state, so it is a way out even of one that cannot be read.
    if (cleanly(() => overridesFor(String(stored.name), process.env)).skip) {
      const log = new EngineLog(String(stored.logUrn));
      log.warn(`Forgotten without touching the cluster, as ${PREFIX}SKIP asks.`);
      return log.flush();
    }
    const state = cleanly(() => readState(stored));
    return this.during(state, (lifecycle, step) =>
      lifecycle.delete(
        validated(lifecycle, state),
        step,
        step.inPlaceBeside(state).filter(({ type }) => type === state.type),
      ),
    );
  }

  private lifecycleOf({ type }: Inputs): Lifecycle {
    if (Object.hasOwn(this.lifecycles, type)) return this.lifecycles[type] as Lifecycle;
    throw cleanError(new InputError([`The installed pulumi-kubernetes-teardown has no ${type}. Upgrade the package.`]));
  }

  private async during<T>(inputs: Inputs, work: (lifecycle: Lifecycle, step: CallContext) => Promise<T>): Promise<T> {
    const lifecycle = this.lifecycleOf(inputs);
    const log = new EngineLog(inputs.logUrn);
    try {
      const { operation } = pulumiCli();
      const overrides = overridesFor(inputs.name, process.env);
      const wholeDestroy = overrides.destroy || (operation.kind === "destroy" && operation.whole);
      const inPlaceBeside: CallContext["inPlaceBeside"] = (state) => this.successors.beside(state, operation);
      return await work(lifecycle, { name: inputs.name, log, operation, overrides, wholeDestroy, inPlaceBeside });
    } catch (error) {
      throw cleanError(error);
    } finally {
      await log.flush();
    }
  }
}

/** The arguments are left as they came, so that secrets keep their paths and the next diff finds them equal. */
function validated<T extends Inputs>(lifecycle: Lifecycle, inputs: T): T {
  parseWith(lifecycle.args, inputs.args);
  return inputs;
}

function cleanly<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw cleanError(error);
  }
}

/** The host cannot encode `undefined`. */
function asJson(value: object): unknown {
  return JSON.parse(JSON.stringify(value));
}
