import { groupOf } from "../../provider/objects/object";
import { World } from "../../provider/objects/world";
import type { KubeObject } from "../rig/api";

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject) {
  return { group: groupOf(apiVersion), kind, name, namespace };
}

export function terminating(object: KubeObject, ...finalizers: string[]): KubeObject {
  const all = [...(object.metadata.finalizers ?? []), ...finalizers];
  return { ...object, metadata: { ...object.metadata, deletionTimestamp: "2020-01-01T00:00:00Z", finalizers: all } };
}

/** The same World, if that kind could not be listed. */
export function blindTo(world: World, kind: string, { denied }: { denied: boolean }): World {
  const listFailure = {
    group: world.kinds.find((one) => one.kind === kind).group,
    kind,
    listedIn: [],
    denied,
    cause: { type: denied ? "forbidden" : "failed" } as const,
    reason: "no",
  };
  return new World(
    world.objects.filter((object) => object.kind !== kind),
    world.kinds,
    [listFailure],
  );
}
