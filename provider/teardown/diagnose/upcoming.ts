// What will block a deletion next. Without this, the user repairs one cause, waits, and only then hears of the next.
import { isKind } from "../../objects/bodies";
import { groupBy, sortedByName } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { isTerminating, kindKey, type LiveObject } from "../../objects/object";
import { deadWebhooksOver } from "../../relations/admission/admission";
import { goneWith } from "../../relations/cascade";
import { driversOf } from "../../relations/storage/drivers";
import { controllerFinalizers } from "../../relations/finalizers";
import { isDestroyedWithClaim } from "../../relations/storage/reclaim";
import { isVolumeOrContent } from "../../relations/storage/volumes";
import { deadWebhookBlocker } from "./admission";
import { rooted, type DiagnosisInput, type RootBlocker } from "./blocker";
import { controllerBlocker, willNotFinalize } from "./controllers";
import { NO_EVIDENCE } from "./evidence";
import { isStorageFinalizer, pluginBlocker } from "./storage";
import type { BlockerPath } from "./walk";

/** One path for each cause that awaits what goes with `stuck`, or after it. `known` has the keys of the present causes. */
export function upcomingPaths(
  input: DiagnosisInput,
  stuck: readonly LiveObject[],
  later: readonly LiveObject[],
  known: ReadonlySet<string>,
): BlockerPath[] {
  const going = goneWith(input.world, new Set([...stuck, ...later]));
  // Where one Namespace or CRD is the subject, these causes are listed under it like the present ones.
  const [container, another] = stuck.filter((one) => isKind(one, KIND.namespace, KIND.crd) && isTerminating(one));
  const inside = goneWith(input.world, new Set(container && !another ? [container] : []));
  const ends = sortedByName([...going.keys()].filter((object) => !isTerminating(object)))
    .flatMap((object) => blockersAwaiting(input, object, known).map((blocker) => ({ object, ...blocker })))
    .filter(({ root }) => !known.has(root.key));
  return [...groupBy(ends, ({ root, object }) => `${root.key} ${kindKey(object)}`).values()].flatMap(
    ([first, ...rest]): BlockerPath[] => {
      if (first === undefined) return [];
      const top =
        container && [first, ...rest].every(({ object }) => inside.has(object))
          ? { object: container, text: "" }
          : undefined;
      const levels: BlockerPath["levels"] = [...(top ? [[top] as const] : []), [{ ...first, above: top }, ...rest]];
      const judge: typeof first.root.judge = (objects, evidence) => {
        const verdict = first.root.judge(objects, evidence);
        // Nothing is stuck on this cause yet, so it is too early to offer a release.
        return { ...verdict, advice: verdict.advice.filter(({ remedy }) => remedy === undefined) };
      };
      return [{ root: { key: first.root.key, judge }, levels, tops: [] }];
    },
  );
}

function blockersAwaiting(input: DiagnosisInput, object: LiveObject, known: ReadonlySet<string>): RootBlocker[] {
  const { world } = input;
  if (isVolumeOrContent(object)) {
    return (isDestroyedWithClaim(world, object) ? driversOf(world, object) : []).flatMap((driver) => {
      const blocker = pluginBlocker(input, "will be stuck next, waiting for its driver", driver);
      const { code } = blocker.root.judge([object], NO_EVIDENCE);
      // A driver with no visible controller may be run by the cloud, and one that is reinstalled brings both of its halves.
      const isCured = known.has(`driver ${driver}`) && code === "controller-not-running";
      return code === "controller-slow" || code === "controller-unseen" || isCured ? [] : [blocker];
    });
  }
  const finalizers = controllerFinalizers(object).filter((finalizer) => !isStorageFinalizer(finalizer));
  return [
    ...(finalizers.length === 0 ? [] : deadWebhooksOver(world, object, "UPDATE")).map((registration) =>
      deadWebhookBlocker(world, "will be stuck next, as its finalizers cannot be removed", registration),
    ),
    ...finalizers
      .filter((finalizer) => willNotFinalize(world, object, finalizer))
      .map((finalizer) => {
        const { root } = controllerBlocker(input, object, finalizer);
        return rooted(`will be stuck next, on finalizer ${finalizer}`, root.key, root.judge);
      }),
  ];
}
