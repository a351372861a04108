import { DEFAULT_POLICY, type Policy, type StackObjects } from "../../provider/contract/request";
import type { World } from "../../provider/objects/world";
import type { Json, KubeObject } from "../rig/api";
import { crd, manifest, rule } from "../rig/manifests/basics";
import { planOf } from "./planning";
import { refOf } from "./rounds";
import { controller, finalized, idOf, ownedBy, runningPodOf, widget, type Objects } from "./worlds";

export type Options = Partial<Policy> & { stack?: Partial<Record<keyof StackObjects, KubeObject[]>> };

export const EVERYTHING: Options = { volumes: "delete", external: "delete" };

/** The request of a ClusterGuard with these arguments, in a stack that holds these objects. */
export function requestOf({ stack, ...policy }: Options) {
  const refs = (objects: KubeObject[] = []) => objects.map((object) => ({ ...refOf(object), uid: idOf(object) }));
  const held = stack && {
    deleted: refs(stack.deleted),
    forgotten: refs(stack.forgotten),
    retained: refs(stack.retained),
  };
  return {
    target: { wholeCluster: { stack: held } },
    policy: { ...DEFAULT_POLICY, dependents: "delete", ...policy } as Policy,
  };
}

/** `planOf` for such a ClusterGuard, with each refusal once and sorted. */
export function planOfDrain(options: Options, ...given: Objects | [World]) {
  const { target, policy } = requestOf(options);
  const result = planOf(target, policy, ...given);
  return { ...result, refusals: [...new Set(result.refusals)].sort() };
}

export const ids = (...objects: Objects): string[] => objects.flat().map(idOf).sort();

/** A Widget that stands for something outside the cluster. */
export function database(name = "database", metadata: Json = {}): KubeObject {
  return finalized(widget(name, "shop", "acme.io", metadata), "acme.io/cleanup", "acme");
}

/** The operator of Widgets, with a pod on that node. Its Deployment comes first. */
export function operatorOn(node: string, metadata: Json = {}): KubeObject[] {
  const [workload, ...rights] = controller("acme", [rule("acme.io", ["widgets", "widgets/status"], "*")], metadata);
  return [workload, ...rights, runningPodOf(workload, node), crd({ group: "acme.io", kind: "Widget" })];
}

/** An autoscaler that no profile knows, on a node of its own, and the node `launched` that it has made. */
export function autoscaled(home = "fixed") {
  const custom = (kind: string, name: string, metadata = {}) => manifest("scale.io/v1", kind, { name, ...metadata });
  const held = (object: KubeObject) => finalized(object, "scale.io/termination", "scaler");
  const pool = custom("Pool", "pool");
  const machine = held(custom("Machine", "machine", ownedBy(pool)));
  const node = held(manifest("v1", "Node", { name: "launched", ...ownedBy(machine) }));
  const [workload, ...rights] = controller("scaler", [
    rule("scale.io", ["machines", "machines/status", "templates", "templates/status"], "*"),
  ]);
  const fixed = home === "fixed" ? [manifest("v1", "Node", { name: home })] : [];
  const install = [workload, ...rights, runningPodOf(workload, home), ...fixed];
  return { pool, machine, node, custom, held, install, all: [pool, machine, node, ...install] };
}
