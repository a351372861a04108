import type { Inputs } from "../objects/stored";
import { ResourceProvider, type Properties } from "../resources/provider";
import { cleanError } from "./clean-error";
import { hostUnderCli } from "./pulumi-cli";

/** Translates between the calls of Pulumi's dynamic provider and the `ResourceProvider`. */
export class DynamicProvider {
  private readonly resources = new ResourceProvider(hostUnderCli());

  async check(olds: Properties, news: Properties): Promise<object> {
    const { inputs, problems } = await this.resources.check(olds, news).catch(rethrow);
    // With a property named, Pulumi would print its value.
    return { inputs, failures: problems.map((reason) => ({ property: "", reason })) };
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

function rethrow(error: unknown): never {
  throw cleanError(error);
}

/** Pulumi's dynamic provider cannot encode `undefined`. */
function asJson(value: object): unknown {
  return JSON.parse(JSON.stringify(value));
}
