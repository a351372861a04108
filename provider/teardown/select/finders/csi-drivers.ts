import { distinct } from "../../../objects/collections";
import { KIND, parseKindKey } from "../../../objects/kinds";
import { csiPlugins, isCsiPlugin, type Plugin } from "../../../relations/storage/csi-plugins";
import { DRIVER_USER_KINDS, driversOf, knownDrivers } from "../../../relations/storage/drivers";
import { runVitalSidecarsOf } from "../../../relations/storage/sidecars";
import { namesIn } from "../../../relations/controllers/install";
import { canTakeOver } from "../../../relations/running";
import { ofKinds, unmatchedIn, type DependentFinder } from "./finder";

/** The pods, claims, snapshots and volumes of the CSI drivers with these names. */
export const csiDrivers: DependentFinder<readonly string[]> = {
  inferFrom(world, install) {
    const plugins = [...install.workloads].some(isCsiPlugin) ? csiPlugins(world) : [];
    const isOurs = ({ workload }: Plugin): boolean => install.workloads.has(workload);
    const hasSuccessor = ({ workload, driver, role }: Plugin): boolean => {
      const others = plugins
        .filter((other) => !isOurs(other) && other.driver === driver && other.role === role)
        .map((other) => other.workload)
        .filter((other) => canTakeOver(world, other, [workload]));
      return others.length > 0 && runVitalSidecarsOf(others, workload);
    };
    // A guard answers for its node plugin's users even beside a second plugin, since the socket path names the driver.
    const own = plugins.filter(isOurs).filter((one) => !hasSuccessor(one) || (!install.leaving && one.role === "node"));
    return distinct([...namesIn(install, KIND.csiDriver), ...own.map(({ driver }) => driver)]);
  },

  needs: (world, drivers) => ofKinds(world, drivers.length > 0 ? DRIVER_USER_KINDS : []),

  *find(world, drivers) {
    for (const object of drivers.length > 0 ? world.all(...DRIVER_USER_KINDS) : []) {
      const driver = driversOf(world, object).find((name) => drivers.includes(name));
      if (driver !== undefined) yield { object, reason: `uses CSI driver ${driver}` };
    }
  },

  describe: (_world, drivers) => drivers.map((driver) => `CSI driver ${driver}`),

  unmatched: (world, drivers) =>
    world.listFailureFor(parseKindKey(KIND.csiDriver)) ? [] : unmatchedIn("CSI driver", drivers, knownDrivers(world)),
};
