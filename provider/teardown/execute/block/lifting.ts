import type { Cluster, Reader } from "../../../cluster/cluster";
import { attempt } from "../../../cluster/errors/attempt";
import { ClusterError } from "../../../cluster/errors/cluster-error";
import type { Notice } from "../../../contract/notices";
import type { LiveObject } from "../../../objects/object";
import { BLOCK_BINDING, BLOCK_NAME, BLOCK_POLICY } from "../../../relations/admission/block";
import { BLOCK_EXPIRES, BLOCK_STACK, LIFT, tearingDown } from "./manifests";

export function blockNotice(stack: string | undefined, expires: string): Notice {
  const text = `${tearingDown(stack)}. Until ${expires}, a policy denies new load balancers, claims and node pools, and the return of what was deleted. If the cluster is to stay, run:`;
  return { code: "creation-blocked", text, kubectl: LIFT };
}

/** The warning about a block that is in force. There is none if the role may not read it. */
export async function blockWarnings(reader: Reader): Promise<Notice[]> {
  const policy = await readPolicy(reader);
  const { [BLOCK_STACK]: stack, [BLOCK_EXPIRES]: expires = "" } = policy?.annotations ?? {};
  return Date.parse(expires) > reader.now() ? [blockNotice(stack, expires)] : [];
}

/** Lifts the block that a destroy of this stack has left, and says whether there was one. Throws if it cannot. */
export async function liftBlockOfStack(cluster: Cluster, stack: string): Promise<boolean> {
  if ((await readPolicy(cluster.reader))?.annotations[BLOCK_STACK] !== stack) return false;
  await liftBlock(cluster, BLOCK_STACK, stack);
  return true;
}

/** Deletes the binding and the policy, if this annotation shows that they are the ones that are meant. */
export async function liftBlock({ reader, writer }: Cluster, annotation: string, value: string): Promise<void> {
  for (const kind of [BLOCK_BINDING, BLOCK_POLICY]) {
    const object = await reader.get(kind, { name: BLOCK_NAME });
    if (object?.annotations[annotation] === value) await writer.delete(kind, object, {});
  }
}

async function readPolicy(reader: Reader): Promise<LiveObject | undefined> {
  const policy = await attempt(reader.get(BLOCK_POLICY, { name: BLOCK_NAME }));
  return policy instanceof ClusterError ? undefined : policy;
}
