// What stands between a controller and the removal of its finalizer.
import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, type LiveObject } from "../../objects/object";
import { deadWebhooksOver } from "../../relations/admission/admission";
import { cascadeOf } from "../../relations/cascade";
import { objectsNaming } from "../../relations/references";
import { heldBy, type Blocker, type DiagnosisInput } from "./blocker";
import { cleanupBlockers } from "./cleanup-jobs";
import { controllerBlocker, hasWorkingController } from "./controllers";
import { drainBlockers } from "./node-drain";
import { objectsAwaitedIn, waitsForUsers } from "./references";
import { complaintIn, soundsLikeWaiting } from "./reports";
import { snapshotPins } from "./snapshots";

export function finalizerBlockers(input: DiagnosisInput, object: LiveObject, finalizer: string): Blocker[] {
  const { world } = input;
  const own = controllerBlocker(input, object, finalizer);
  const obstacles = obstaclesTo(input, own.text, object, finalizer);
  if (!hasWorkingController(world, object, finalizer)) return [own, ...obstacles];
  // A controller that is able to work is not to blame while something else stands in its way.
  if (deadWebhooksOver(world, object, "UPDATE").length > 0) return obstacles;
  // It may have a failure of its own as well, which would otherwise show only after the obstacle is gone.
  const complaint = complaintIn(input.evidence.get(object)?.reports ?? []);
  const isFailing = complaint !== undefined && !soundsLikeWaiting(complaint) && obstacles.every((one) => "next" in one);
  return obstacles.length === 0 || isFailing ? [own, ...obstacles] : obstacles;
}

function obstaclesTo(input: DiagnosisInput, text: string, object: LiveObject, finalizer: string): Blocker[] {
  const { world } = input;
  const { reports = [], nodeName } = input.evidence.get(object) ?? {};
  const mentioned = objectsAwaitedIn(world, object, reports);
  const children = world.ownedBy(object.uid);
  const nodes = distinct([world.find(KIND.node, nodeName), ...children.filter((one) => isKind(one, KIND.node))]);
  // Some controllers cordon and drain a Node before they delete it.
  const draining = isKind(object, KIND.node)
    ? [object]
    : nodes.filter((node) => !isTerminating(node) && bodyOf(node, KIND.node).spec?.unschedulable);
  const users = waitsForUsers(object, finalizer) ? objectsNaming(world, object) : [];
  const taken = cascadeOf(world, object, ["prune", "retention", "controller"]).map((one) => one.object);
  const awaited = distinct([...taken, ...children, ...nodes, ...mentioned, ...users]);
  return [
    ...snapshotPins(world, object, finalizer),
    ...cleanupBlockers(input, text, object, mentioned),
    ...draining.flatMap((node) => drainBlockers(world, text, node)),
    ...heldBy(text, awaited.filter(isTerminating)),
  ];
}
