// The preview of a whole destroy, as a provider makes it during that destroy.
import { cached } from "../../objects/collections";
import type { State } from "../../objects/stored";
import type { StackPreview } from "../../report/stack-plan";
import type { Host } from "../host";
import { planDestroy, lacksSecrets, type DestroyOptions } from "./plan-destroy";
import { type Stack } from "../stack";
import { inSameCluster } from "../successors";
import { hasEncrypted } from "../export-format";
import { ownResourceIn, readOwnStack } from "../own-stack";

const LIMIT_MS = 120_000;

/** The export has its secrets encrypted, so a preview uses the connection of the resource that asks for it. */
export class DestroyPreviews {
  private stack?: Promise<Stack>;
  private readonly shared = new Map<string, Promise<StackPreview>>();

  constructor(
    private readonly host: Host,
    private readonly planDelete: DestroyOptions["planDelete"],
  ) {}

  /** For a refresh, before which nothing has been deleted. Components with one connection share a preview. */
  async beforeDestroy(own: State): Promise<StackPreview> {
    const stack = await (this.stack ??= readOwnStack(this.host, own, { isPreview: true }));
    const exported = ownResourceIn(stack, own);
    const hasOwnSecrets = lacksSecrets({ ...exported?.outputs, connection: {} });
    const key = JSON.stringify([own.connection, own.identity.server, hasOwnSecrets && own.logUrn]);
    return cached(this.shared, key, () => this.plan(stack, own));
  }

  /** What is left of the destroy. It is undefined if no other component is. */
  async fromNowOn(own: State): Promise<StackPreview | undefined> {
    const stack = await readOwnStack(this.host, own);
    return stack.components.length > 1 ? this.plan(stack, own) : undefined;
  }

  private plan(stack: Stack, own: State): Promise<StackPreview> {
    const { operation, env } = this.host;
    const signal = AbortSignal.any([this.host.signal, AbortSignal.timeout(LIMIT_MS)]);
    const complete = (other: State): State => {
      if (other.logUrn === own.logUrn) return own;
      const canBorrow = hasEncrypted(other.connection) && inSameCluster(other, own);
      return canBorrow ? { ...other, connection: own.connection } : other;
    };
    return planDestroy(stack, { operation, env, signal, complete, planDelete: this.planDelete });
  }
}
