// A field manager is a name that a client chooses, usually that of its program. These rules say which workload it is.
import { bodyOf } from "../../objects/bodies";
import { append, distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { endingsOf } from "../../objects/text";
import { perNamespace, perObject, perWorld, type World } from "../../objects/world";
import { accountOf, containersIn, podTemplateOf, repositoryOf, topWorkloads } from "../workloads";

/**
 * How well a field manager's name fits a workload, from least to most. All the workloads of a project tend to share an
 * image and a word, so those say less than a program's or a workload's own name.
 */
export const Fit = { none: 0, generic: 1, project: 2, part: 3, program: 4, name: 5 } as const;

/** Scaffolds and tools give these names to so many clients that they identify none. */
const GENERIC = /^(manager|controller|controller-manager|operator|main|app|server|node|sh|bash|kubectl.*|helm)$/;

/** What client libraries call themselves unless they are told otherwise. */
const LIBRARY = /^(fabric8.*|okhttp|open-?api-generator|kopf|node-fetch|go-http-client|python.*|unknown)$/;

/** What follows a workload's name in the name of its pod. */
const POD_SUFFIX = /(-[a-z0-9]{6,10})?-[a-z0-9]{5}$|-\d+$/;

/** `PrometheusOperator` and `prometheus_operator` both give `prometheus-operator`. */
function dashed(name: string): string {
  return name
    .replace(/([a-z0-9])([A-Z])/g, "$1-$2")
    .replace(/[^A-Za-z0-9]+/g, "-")
    .toLowerCase();
}

/** Whether the words of `part` appear in `whole`, side by side. */
export function hasWords(whole: string, part: string): boolean {
  return `-${dashed(whole)}-`.includes(`-${dashed(part)}-`);
}

/** Whether the field manager's name is that of one program, and not of a scaffold, a tool or a library. */
export function isDistinctive(fieldManager: string | undefined): boolean {
  return fieldManager !== undefined && !GENERIC.test(dashed(fieldManager)) && !LIBRARY.test(dashed(fieldManager));
}

/** The name of the pod that holds the Lease, or held it last. */
export function holderOf(lease: LiveObject): string {
  return bodyOf(lease, KIND.lease).spec?.holderIdentity?.split("_")[0] ?? "";
}

/** The names that the workload of the Lease's holder may have. */
function holdersOf(lease: LiveObject): string[] {
  const pod = holderOf(lease);
  return distinct([pod, pod.replace(POD_SUFFIX, ""), pod.replace(/-[a-z0-9]{5}$/, "")]);
}

const leasesByHolder = perNamespace((world, namespace) => {
  const leases = new Map<string, LiveObject[]>();
  for (const lease of world.allIn([namespace], KIND.lease))
    for (const name of holdersOf(lease)) append(leases, name, lease);
  return leases;
});

/** The Leases that a pod of the workload holds, or held last. A Lease outlasts its holder's pod. */
export function leasesOf(world: World, { name, namespace }: LiveObject): LiveObject[] {
  return distinct([namespace, "kube-system"]).flatMap((place) => leasesByHolder(world, place).get(name) ?? []);
}

const namesOf = perObject((world, workload) => {
  const baseNames = (paths: (string | undefined)[]): string[] =>
    distinct(paths).map((path) => dashed(path.slice(path.lastIndexOf("/") + 1)));
  const containers = containersIn(workload);
  const programs = containers.flatMap(({ name, command = [], args = [] }) => {
    // A first argument is the program only if it is a path. Otherwise it is a subcommand of the image's entry point.
    const [program, subcommand] = command.length > 0 || args[0]?.startsWith("/") ? [...command, ...args] : [];
    return [name, program, /^[a-z]+$/.test(subcommand ?? "") ? `${program}-${subcommand}` : undefined];
  });
  return {
    // The client that renews a Lease is the one that writes the workload's other objects.
    programs: baseNames([...programs, ...leasesOf(world, workload).flatMap(({ managers }) => managers)]),
    images: baseNames(containers.map(repositoryOf)),
  };
});

/** What the workload runs, without its version and flags. Two installs of one controller give the same text. */
export function programOf(workload: LiveObject): string {
  const parts = containersIn(workload).map((container) => {
    const [first, second] = [...(container.command ?? []), ...(container.args ?? [])].map((word) =>
      word.replace(/^-.*/s, ""),
    );
    return [container.name, repositoryOf(container).split("/").pop(), first || "", (first && second) || ""];
  });
  return parts.join(" ");
}

export function fitOf(world: World, workload: LiveObject, fieldManager: string | undefined): number {
  if (fieldManager === undefined) return Fit.none;
  const manager = dashed(fieldManager);
  const { programs, images } = namesOf(world, workload);
  if (GENERIC.test(manager)) return [workload.name, ...programs, ...images].includes(manager) ? Fit.generic : Fit.none;
  if (manager === dashed(workload.name)) return Fit.name;
  if (programs.includes(manager)) return Fit.program;
  const isPart = (name: string | undefined): boolean => !!name && !GENERIC.test(name) && hasWords(manager, name);
  // Helm puts a release's name before a workload's, and some controllers add words to their field manager.
  if (workload.name.endsWith(`-${manager}`) || isPart(workload.name)) return Fit.part;
  const isOfProject =
    images.includes(manager) || hasWords(workload.name, manager) || isPart(workload.labels["app.kubernetes.io/name"]);
  return isOfProject ? Fit.project : Fit.none;
}

const distinctiveManagers = perWorld((world) => {
  const managers = new Set<string>();
  for (const object of world.objects) {
    for (const manager of object.managers) managers.add(manager);
    for (const manager of object.statusManagers ?? []) managers.add(manager);
  }
  return [...managers].filter(isDistinctive);
});

/** Whether the workload is seen to write under a name of its own, so that a field manager such as `manager` is not it. */
export const writesUnderOwnName: (world: World, workload: LiveObject) => boolean = perObject((world, workload) =>
  distinctiveManagers(world).some((manager) => fitOf(world, workload, manager) >= Fit.program),
);

/** Accounts, Leases and Services that no workload uses, by their namespace and the names that their workload went by. */
const leftovers = perWorld((world) => {
  const workloads = topWorkloads(world);
  const accounts = new Set(workloads.map((one) => `${one.namespace}/${accountOf(one)}`));
  const labels = new Set(workloads.flatMap((one) => Object.values(podTemplateOf(one).metadata?.labels ?? {})));
  const workloadNames = new Set(workloads.map(({ name }) => name));
  const isOrphaned = (lease: LiveObject): boolean =>
    POD_SUFFIX.test(holderOf(lease)) && !holdersOf(lease).some((name) => workloadNames.has(name));
  const all = [
    ...world
      .all(KIND.account)
      .filter(({ namespace, name }) => !accounts.has(`${namespace}/${name}`))
      .map((object) => ({ object, names: [object.name] })),
    ...world
      .all(KIND.lease)
      .filter(isOrphaned)
      .map((object) => ({ object, names: object.managers })),
    ...world.all(KIND.service).map((object) => ({
      object,
      names: Object.values(bodyOf(object, KIND.service).spec?.selector ?? {}).filter((value) => !labels.has(value)),
    })),
  ];
  const byName = new Map<string, LiveObject[]>();
  for (const { object, names } of all)
    for (const name of names.filter((one) => !GENERIC.test(one)))
      for (const place of ["", object.namespace]) append(byName, `${place}/${dashed(name)}`, object);
  return byName;
});

/** What shows that the workload behind this field manager has been deleted, in that namespace or in any. */
export function traceOfDeleted(world: World, fieldManager: string, namespace: string | undefined): string | undefined {
  // The field manager may have words before the workload's name.
  const found = endingsOf(dashed(fieldManager))
    .map((name) => leftovers(world).get(`${namespace ?? ""}/${name}`)?.[0])
    .find((object) => object !== undefined);
  return found && `${nameOf(found)} is left of field manager ${fieldManager}, and no workload uses it`;
}

/** Whether the workload's name or program is in that name of a field manager or a tool. */
export function goesBy(world: World, workload: LiveObject, name: string | undefined): boolean {
  return fitOf(world, workload, name) >= Fit.part;
}
