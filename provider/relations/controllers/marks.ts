// Controllers also put finalizers on other people's objects, such as a Secret or a Namespace that they work with. Such a
// finalizer is called a mark here. It is no reason to delete the object.
import { isKind } from "../../objects/bodies";
import { isCustom, KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { endingsOf } from "../../objects/text";
import type { World } from "../../objects/world";
import { contentsOf } from "../containment";
import { isBystanderFinalizer } from "../facts";
import { controllerFinalizers } from "../finalizers";
import { reportsAddressOf } from "../network/classes";
import { isLoadBalancer } from "../network/load-balancers";
import { objectsCalled, objectsNaming } from "../references";
import { controllerOf } from "./controller";
import { isForeign } from "./domains";
import { Right } from "./rbac";

/** Whether `workload` has only marked the object, and none of the workloads that go with it serves the object itself. */
export function isMark(
  world: World,
  object: LiveObject,
  finalizer: string,
  workload: LiveObject,
  isGoing: (workload: LiveObject) => boolean,
): boolean {
  if (isBystanderFinalizer(world, finalizer) || isKind(object, KIND.gatewayClass)) return true;
  // Only the controller that makes a load balancer reports its address. A DNS publisher, say, does not.
  if (!isCustom(object)) return !isLoadBalancer(object) || !reportsAddressOf(world, workload, object);
  const { contenders } = controllerOf(world, object);
  const going = contenders.filter((one) => isGoing(one.workload));
  if (!isForeign(object, finalizer)) return going.length === 0 && contenders.length > 0;
  return !going.some(({ linked, right }) => linked || (right >= Right.group && going.length === contenders.length));
}

/** The objects for whose sake a controller may have marked this one: they name it, are in it, or gave the mark its name. */
export function causesOfMarkOn(world: World, object: LiveObject): LiveObject[] {
  const names = controllerFinalizers(object).flatMap((finalizer) => endingsOf(finalizer.replace(/.*\//, "")));
  return [
    ...objectsNaming(world, object),
    ...contentsOf(world, object),
    ...names.flatMap((name) => objectsCalled(world, name)),
  ];
}

/** Whether the order rules keep the workload running until that object is gone. */
export function outlasts(world: World, workload: LiveObject, object: LiveObject): boolean {
  const finalizers = controllerFinalizers(object);
  if (finalizers.length > 0)
    return finalizers.some((one) => controllerOf(world, object, one).workloads.includes(workload));
  return controllerOf(world, object).contenders.some(
    (one) => one.workload === workload && one.right === Right.subresource,
  );
}
