import type { Notice } from "../../contract/notices";
import type { Target } from "../../contract/request";
import type { World } from "../../objects/world";
import { csiPlugins } from "../../relations/storage/csi-plugins";
import { describeServed, unmatchedNames } from "../select/finders/index";
import { guardedBy } from "../select/guarded";

export interface TargetNotes {
  info: Notice[];
  warnings: Notice[];
}

/** What a guard answers for in this World, or that it matches nothing. */
export function describeTarget(world: World, target: Target): TargetNotes {
  const typos = unmatchedNames(world, target.served ?? {});
  const { inferred, install } = target.install ? guardedBy(world, target) : {};
  if (inferred === undefined || install === undefined) return { info: [], warnings: typos };
  const drivers = [...inferred.drivers, ...(target.served?.drivers ?? [])];
  const unguarded = csiPlugins(world)
    .filter(({ workload, driver = "" }) => install.has(workload) && !drivers.includes(driver))
    .map(({ workload, driver }): Notice => ({
      code: "unguarded-driver",
      text: `${workload.kind} ${workload.name} seems to be part of ${driver ? `CSI driver ${driver}` : "some CSI driver"}, which is not guarded. Add a CsiDriverGuard.`,
    }));
  const warnings = [...unguarded, ...typos];
  const descriptions = describeServed(world, inferred);
  if (descriptions.length > 0)
    return { info: [{ code: "serves", text: `The controller serves ${descriptions.join("; ")}.` }], warnings };
  const why = install.size > 0 ? "no CRD, CSI driver or class is its own" : "none of its objects is in the cluster";
  const text = `Found nothing that the controller serves: ${why}.`;
  return { info: [], warnings: [{ code: "serves-nothing", text }, ...warnings] };
}
