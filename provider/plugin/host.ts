import { messageOf } from "../objects/unknown-values";
import type { Host } from "../stack/host";
import { type Stack } from "../stack/stack";
import { isTeardownResource } from "../stack/stub";
import { hasEncrypted, type StackResource } from "../stack/export-format";
import { readOwnStack } from "../stack/own-stack";
import type { State } from "../objects/stored";
import { hostUnderCli } from "../host/pulumi-cli";

/** Unlike a dynamic provider, a plugin is told of Ctrl-C: `cancelled` fires then. */
export function pluginHost(cancelled: AbortSignal): Host {
  const host = hostUnderCli(cancelled);
  return Object.assign(host, { servedElsewhere: (id: string, state: State) => servedElsewhere(id, state, host) });
}

/**
 * Each version of a plugin runs in a process of its own. When a rename comes with an upgrade, the new version creates
 * the successor and the old one is asked for the delete, so only the stack's state shows that both belong together.
 */
async function servedElsewhere(id: string, state: State, host: Host): Promise<(StackResource & { id: string })[]> {
  if (host.operation.kind === "destroy") return [];
  const read = async (showSecrets: boolean): Promise<(StackResource & { id: string })[]> =>
    withOtherProviders(await readOwnStack(host, state, { showSecrets }), id);
  try {
    const others = await read(false);
    // Successors are matched by their arguments. Secrets are asked for only if one of those is secret.
    return others.some(({ outputs }) => hasEncrypted(outputs.args)) ? await read(true) : others;
  } catch (cause) {
    const why = "The stack's state cannot be read, so a removal cannot be told from a rename. Nothing was deleted.";
    throw new Error(`${why}\n${messageOf(cause)}`, { cause });
  }
}

/**
 * The package's resources that have another provider than the one with this id, and that have not been replaced. During
 * an update the state lists what the program has declared first, so whatever follows this resource is leaving too.
 */
export function withOtherProviders({ resources }: Stack, id: string): (StackResource & { id: string })[] {
  const ours = resources.filter(
    (each): each is StackResource & { id: string } => isTeardownResource(each.type) && each.id !== undefined,
  );
  const own = ours.find((each) => each.id === id);
  if (!own) throw new Error("The state that was exported does not hold this resource.");
  return ours.slice(0, ours.indexOf(own)).filter((each) => each.provider !== own.provider && !each.delete);
}
