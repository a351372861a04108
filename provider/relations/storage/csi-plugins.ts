import type { Container } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";
import { holderOf } from "../controllers/field-managers";
import { driversOf, driversOnNode, knownDrivers } from "./drivers";
import {
  containersIn,
  nodeOf,
  podsOf,
  podSpecOf,
  repositoryOf,
  runningPodsOf,
  settingsOf,
  topWorkloads,
} from "../workloads";

/** A workload that is part of some CSI driver. */
export interface Plugin {
  workload: LiveObject;
  role: "node" | "controller";
  /** Absent if nothing says which. */
  driver?: string;
  evidence: string;
}

type Identity = Pick<Plugin, "driver" | "evidence">;

const CONTROLLER_SIDECAR = /(csi|external)-(provisioner|attacher|snapshotter|resizer)/;
const ANY_SIDECAR = /provisioner|attacher|snapshotter|resizer|registrar|liveness|health-monitor|rbac-proxy/;
const PLUGIN_FOLDER = /[/\\](?:csi-)?plugins[/\\]([^/\\]+)/;

const describes = (pattern: RegExp, container: Container): boolean =>
  pattern.test(container.name ?? "") || pattern.test(repositoryOf(container).split("/").pop() ?? "");
/** Provisioners that predate CSI go by the same names, as `nfs-subdir-external-provisioner` does, and never mention it. */
const isControllerSidecar = (container: Container): boolean =>
  describes(CONTROLLER_SIDECAR, container) && /csi/i.test(JSON.stringify(container));
const hostPathsOf = (workload: LiveObject): string[] =>
  (podSpecOf(workload).volumes ?? []).flatMap(({ hostPath }) => hostPath?.path ?? []);
const wordsOfDriverName = (name: string): string[] => name.split(/[-._]/).filter((word) => word !== "csi");
const only = <Item>(items: readonly Item[]): Item | undefined => (items.length === 1 ? items[0] : undefined);

export type Sidecar = "provisioner" | "attacher" | "snapshotter";

export function runsSidecar(workload: LiveObject, sidecar: Sidecar): boolean {
  return containersIn(workload).some(({ name, image }) => `${name} ${image}`.includes(sidecar));
}

const registers = (workload: LiveObject): boolean =>
  hostPathsOf(workload).some((path) => path.includes("plugins_registry"));

/** The folders under kubelet's plugin directory in which the workload puts a socket. */
function pluginFolders(workload: LiveObject): string[] {
  // Monitoring agents mount kubelet's folders too, and have plugins of their own.
  const paths = registers(workload)
    ? [...hostPathsOf(workload), ...settingsOf(workload)]
    : hostPathsOf(workload).filter((path) => path.includes("kubelet"));
  const folders = distinct(paths.map((path) => PLUGIN_FOLDER.exec(path)?.[1]));
  return folders.filter((folder) => folder !== "kubernetes.io");
}

function namedDriver(world: World, workload: LiveObject): Identity | undefined {
  const values = new Set(settingsOf(workload).map((setting) => setting.slice(setting.lastIndexOf("=") + 1)));
  const driver = only(knownDrivers(world).filter((name) => values.has(name)));
  return driver === undefined ? undefined : { driver, evidence: "its arguments name the driver" };
}

function identifyNodePlugin(world: World, workload: LiveObject, folders: string[]): Identity {
  const known = knownDrivers(world);
  const exact = folders.find((folder) => known.includes(folder));
  if (exact !== undefined) return { driver: exact, evidence: "it mounts the driver's kubelet plugin path" };
  const named = namedDriver(world, workload);
  if (named !== undefined) return named;
  const evidence = `it mounts the kubelet plugin path ${folders.join(", ")}`;
  // A dotted folder is a driver's whole name; a short one only hints at it.
  const dotted = folders.find((folder) => folder.includes("."));
  const words = folders.flatMap(wordsOfDriverName);
  const alike = known.filter(
    (name) => words.length > 0 && words.every((word) => wordsOfDriverName(name).includes(word)),
  );
  return { driver: dotted ?? (registers(workload) ? only(alike) : undefined), evidence };
}

function identifyControllerPlugin(world: World, workload: LiveObject, nodePlugins: Plugin[]): Identity {
  const named = namedDriver(world, workload);
  if (named !== undefined) return named;
  const pods = podsOf(world, workload);
  const leases = world
    .allIn([workload.namespace], KIND.lease)
    .filter((lease) => pods.some(({ name }) => name === holderOf(lease)));
  const leased = only(
    knownDrivers(world).filter((name) => leases.some((lease) => lease.name.endsWith(name.replaceAll(".", "-")))),
  );
  if (leased !== undefined) return { driver: leased, evidence: "it holds the driver's leader Lease" };
  const imagesOf = (one: LiveObject): string[] =>
    containersIn(one).flatMap((container) => (describes(ANY_SIDECAR, container) ? [] : repositoryOf(container)));
  const siblings = nodePlugins.filter((plugin) =>
    imagesOf(plugin.workload).some((one) => imagesOf(workload).includes(one)),
  );
  const near = siblings.filter((plugin) => plugin.workload.namespace === workload.namespace);
  const driver = only(distinct((near.length > 0 ? near : siblings).map((plugin) => plugin.driver)));
  return { driver, evidence: `it runs CSI sidecars${driver === undefined ? "" : " beside the node plugin's image"}` };
}

export const csiPlugins: (world: World) => readonly Plugin[] = perWorld((world) => {
  const nodePlugins: Plugin[] = [];
  const controllers: LiveObject[] = [];
  for (const workload of topWorkloads(world)) {
    const folders = pluginFolders(workload);
    const hasSidecars = containersIn(workload).some(isControllerSidecar);
    if (folders.length > 0 && (registers(workload) || !hasSidecars)) {
      nodePlugins.push({ workload, role: "node", ...identifyNodePlugin(world, workload, folders) });
    }
    if (hasSidecars) controllers.push(workload);
  }
  return [
    ...nodePlugins,
    ...controllers.map((workload): Plugin => {
      const folder = pluginFolders(workload).find((name) => knownDrivers(world).includes(name));
      const identity = folder ? { driver: folder, evidence: "it runs CSI sidecars on the driver's socket" } : undefined;
      return { workload, role: "controller", ...(identity ?? identifyControllerPlugin(world, workload, nodePlugins)) };
    }),
  ];
});

/** The driver's plugins, and those that could be any driver's. */
export function possiblePlugins(world: World, driver: string): Plugin[] {
  return csiPlugins(world).filter((plugin) => plugin.driver === driver || plugin.driver === undefined);
}

/** Whether nothing on that node can unmount the driver's volumes. A driver that was killed stays listed in the CSINode. */
export function isDriverMissing(world: World, driver: string, node: string): boolean {
  if (!world.canList([KIND.pod]) || driver.includes("/")) return false;
  const listed = driversOnNode(world, node).includes(driver);
  // Some platforms build the driver into the node's image. An uninstall would have taken its CSIDriver object too.
  const hasWorkload = csiPlugins(world).some((plugin) => plugin.driver === driver);
  if (listed && !hasWorkload && world.find(KIND.csiDriver, driver) !== undefined) return false;
  return !possiblePlugins(world, driver).some(
    (plugin) =>
      plugin.role === "node" &&
      (plugin.driver === driver || listed) &&
      runningPodsOf(world, plugin.workload).some((pod) => nodeOf(pod) === node),
  );
}

export function missingDriversOf(world: World, pod: LiveObject): string[] {
  const node = nodeOf(pod);
  return driversOf(world, pod).filter((driver) => node !== undefined && isDriverMissing(world, driver, node));
}

/** Whether `csiPlugins` has the workload. Its own spec shows that, so the cluster's workloads need not be read. */
export function isCsiPlugin(workload: LiveObject): boolean {
  return pluginFolders(workload).length > 0 || containersIn(workload).some(isControllerSidecar);
}
