import type { Inputs } from "../objects/stored";
import { messageOf } from "../objects/unknown-values";
import { ResourceProvider, type Properties } from "../resources/provider";
import { displayable } from "./engine-log";
import { hostUnderCli } from "./pulumi-cli";

/** Stands in for a stack, and marks the host's echo of the error. */
const NO_STACK = "(pulumi-kubernetes-teardown)";

let muted = false;

/** Translates between the calls of Pulumi's dynamic provider and the `ResourceProvider`. */
export class DynamicProvider {
  private readonly resources = new ResourceProvider(hostUnderCli());

  async check(olds: Properties, news: Properties): Promise<object> {
    const { inputs, problems } = await this.resources.check(olds, news).catch(rethrow);
    // With a property named, Pulumi would print its value.
    return { inputs, failures: problems.map((reason) => ({ property: "", reason: displayable(reason) })) };
  }

  diff(id: string, stored: Properties, news: Inputs): Promise<object> {
    return this.resources.diff(id, stored, news).catch(rethrow);
  }

  async create(inputs: Inputs): Promise<object> {
    const { id, state } = await this.resources.create(inputs).catch(rethrow);
    return { id, outs: asJson(state) };
  }

  async update(id: string, stored: Properties, news: Inputs): Promise<object> {
    return { outs: asJson(await this.resources.update(id, stored, news).catch(rethrow)) };
  }

  async read(id: string, stored: Properties): Promise<object> {
    return { id, props: asJson(await this.resources.read(stored).catch(rethrow)) };
  }

  delete(id: string, stored: Properties): Promise<void> {
    return this.resources.delete(id, stored).catch(rethrow);
  }
}

/** Pulumi's dynamic provider cannot encode `undefined`. */
function asJson(value: object): unknown {
  return JSON.parse(JSON.stringify(value));
}

/**
 * Throws the error as Pulumi should show it: its message, once. The host also prints whatever a provider throws, with
 * its stack, so that echo is dropped. A fault of our own keeps its stack, which a bug report needs.
 */
function rethrow(error: unknown): never {
  if (error instanceof TypeError || error instanceof RangeError || error instanceof ReferenceError) throw error;
  if (!muted) {
    const print = console.error.bind(console);
    console.error = (...args: unknown[]): void => {
      if (typeof args[0] !== "string" || !args[0].endsWith(NO_STACK)) print(...args);
    };
    muted = true;
  }
  const message = displayable(messageOf(error));
  throw Object.assign(new Error(message, { cause: error }), { stack: NO_STACK });
}
