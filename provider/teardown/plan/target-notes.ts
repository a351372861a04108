import type { Notice } from "../../contract/notices";
import type { Target } from "../../contract/request";
import { parseKindKey } from "../../objects/kinds";
import { resourceName, toRef } from "../../objects/object";
import type { World } from "../../objects/world";
import { csiPlugins } from "../../relations/csi-plugins";
import { classesByKind } from "../../relations/load-balancers";
import type { Served } from "../../relations/served";
import { guardedBy } from "../select/guarded";
import { servedKinds } from "../select/served";
import { typoWarnings } from "./typos";

export interface TargetNotes {
  info: Notice[];
  warnings: Notice[];
}

/** What a guard answers for in this World, or that it matches nothing. */
export function describeTarget(world: World, target: Target): TargetNotes {
  if (target.install === undefined) return { info: [], warnings: typoWarnings(world, target.served) };
  const { served, install } = guardedBy(world, target);
  const found = describeServed(world, served);
  const warnings = csiPlugins(world)
    .filter(({ workload, driver = "" }) => install.has(workload) && !served.drivers.includes(driver))
    .map(({ workload, driver }): Notice => ({ type: "unguarded-driver", workload: toRef(workload), driver }));
  if (found.length > 0) return { info: [{ type: "serves", descriptions: found }], warnings };
  return { info: [], warnings: [{ type: "serves-nothing", isInstalled: install.size > 0 }, ...warnings] };
}

function describeServed(world: World, served: Served): string[] {
  const crds = servedKinds(world, served).map(resourceName);
  return [
    ...served.drivers.map((driver) => `CSI driver ${driver}`),
    ...(crds.length > 0 ? [crds.join(", ")] : []),
    ...classesByKind(served.classes).map(
      ([key, names]) => `${parseKindKey(key).kind} class ${[names].flat().join(", ")}`,
    ),
  ];
}
