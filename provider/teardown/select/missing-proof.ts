// What a refusal says when an object must go and no policy may delete it. None of these offers `dependents: "delete"`.
import type { Advice, CauseCode } from "../../contract/events";
import { isCustom } from "../../objects/kinds";
import { nameOf, resourceName, type LiveObject } from "../../objects/object";
import type { World } from "../../objects/world";
import { controllerFinalizers } from "../../relations/finalizers";
import { livingOwners } from "../../relations/owners";
import { isSharedKind } from "../../relations/controllers/served";
import { driversOf } from "../../relations/storage/drivers";
import type { MissingProof } from "./selected-object";
import { deleteByHand, leaveBehind, type RefusalReason } from "./wording";

export function withoutProof(
  world: World,
  object: LiveObject,
  text: string,
  missingProof: MissingProof,
): RefusalReason {
  const refusal = (code: CauseCode, cause: string, ...advice: Advice[]): RefusalReason => {
    return { code, object, text, cause, advice: [...advice, leaveBehind(object)] };
  };
  const withOwners = { text: "Delete it and its owners yourself, then retry." };
  switch (missingProof) {
    case "weak-evidence":
      return refusal(
        "in-use",
        "The object would be stuck without that controller, but nothing proves that the controller serves it",
        {
          text: `If the controller does serve them, name them ${howToName(world, object)}, and retry once they are gone.`,
        },
        deleteByHand("Or delete each one yourself, then retry:", object),
      );
    case "beyond-consent":
      return refusal(
        "in-use",
        "The object could no longer be cleaned up, and consent to delete the target does not reach it",
        deleteByHand("Delete each one yourself, then retry:", object),
      );
    case "marked":
      return refusal(
        "in-use",
        "The controller only marks the object, which is no reason to delete it. Once the controller is gone, nothing would remove that finalizer",
        { text: "Remove whatever makes the controller mark it, or take the finalizer off it yourself. Then retry." },
      );
    case "stranded":
      return refusal(
        "in-use",
        `Namespace ${object.namespace} was removed by force, and its contents are still stored`,
        { text: "Create the namespace again, then retry:", kubectl: ["create", "namespace", object.namespace ?? ""] },
      );
    case "recreated": {
      const owners = livingOwners(world, object).map(nameOf).join(" and ");
      return refusal(
        "came-back",
        `The object came back after it was deleted, and the target does not serve its owner ${owners}`,
        {
          text: `Change or delete ${owners} so that it stops making this object, then retry.`,
        },
      );
    }
    case "several-owners":
      return refusal(
        "in-use",
        "The object has several living owners, so there is no single top owner to delete",
        withOwners,
      );
    case "unreadable-owner":
      return refusal("unreadable", "The object's owner cannot be read, and might recreate it", withOwners);
    case "orphaning-owner":
      return refusal(
        "in-use",
        "The object's owner is set to leave its children behind, and would recreate it",
        withOwners,
      );
  }
}

function howToName(world: World, object: LiveObject): string {
  const [finalizer] = controllerFinalizers(object);
  const kind = world.kindOf(object);
  const ways = [
    ...(kind !== undefined && isCustom(kind) && !isSharedKind(kind) ? [`--crd ${resourceName(kind)}`] : []),
    ...(finalizer === undefined ? [] : [`--finalizer ${finalizer}`]),
  ];
  const [driver] = driversOf(world, object);
  if (ways.length > 0) return `with ${ways.join(" or ")} (in a program, an OperatorGuard)`;
  return driver ? `with --csi-driver ${driver} (in a program, a CsiDriverGuard)` : "in the guard by their class";
}
