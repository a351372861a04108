import { bodyOf } from "../objects/bodies";
import { cached, distinct } from "../objects/collections";
import { KIND } from "../objects/kinds";
import { kindKey, resourceName, type LiveObject } from "../objects/object";
import { perObject, perWorld, type World } from "../objects/world";
import { grantsOf, Right, rightOf, writingRules } from "./rbac";
import { containersIn, repositoryOf, settingsOf, topWorkloads } from "./workloads";

/** A workload that may act on an object. */
export interface FinalizerController {
  workload: LiveObject;
  right: number;
  /** Whether something besides RBAC ties it to this very finalizer. */
  linked: boolean;
  evidence: string;
}

/** Scaffolds give these names to so many controllers that they identify none. */
const COMMON_NAMES = /^(manager|controller|controller-manager|operator|main|app|server|node|sh|bash|kubectl.*|helm)$/;
const COMMON_DOMAINS = /^(k8s\.io|x-k8s\.io|kubernetes\.io|github\.(com|io)|example\.(com|org))$/;

/** The names under which the workload's writes may be recorded in managedFields. */
const managerNamesOf = perObject((_world, workload) => {
  const paths = containersIn(workload).flatMap((one) => [one.name, repositoryOf(one), one.command?.[0]]);
  const names = distinct([workload.name, ...paths.map((path) => path?.split("/").pop())]);
  return new Set(names.filter((name) => !COMMON_NAMES.test(name)));
});

/** `service.k8s.aws/resources` gives `k8s.aws`. Under a domain that many share, one more label is kept. */
function domainOf(name: string): string {
  const labels = (name.split("/")[0] ?? "").split(".");
  return labels.slice(COMMON_DOMAINS.test(labels.slice(-2).join(".")) ? -3 : -2).join(".");
}

/** The domains of the API groups whose status it writes, and of the classes that its arguments name. */
const domainsOf = perObject((world, workload) => {
  const groups = grantsOf(world, workload)
    .flatMap(writingRules)
    .filter(({ resources = [] }) => resources.some((resource) => /\/(status|finalizers)$/.test(resource)))
    .flatMap(({ apiGroups = [] }) => apiGroups);
  const controllers = settingsOf(workload).map(
    (setting) => bodyOf(world.find(KIND.ingressClass, setting.split("=")[1]), KIND.ingressClass).spec?.controller,
  );
  const domains = distinct([...groups, ...controllers]).map(domainOf);
  // Many controllers write the status of Kubernetes' own kinds.
  return new Set(domains.filter((domain) => domain.includes(".") && !/(^|\.)(k8s|kubernetes)\.io$/.test(domain)));
});

/** What ties the workload to the finalizer, apart from its right to remove it. */
export function linkTo(world: World, workload: LiveObject, object: LiveObject, finalizer: string): string | undefined {
  const manager = object.finalizerManagers[finalizer];
  if (manager !== undefined && managerNamesOf(world, workload).has(manager)) return `field manager ${manager} set it`;
  const domain = domainOf(finalizer);
  return domainsOf(world, workload).has(domain) ? `it serves APIs under ${domain}` : undefined;
}

const writerCache = perWorld(() => new Map<string, FinalizerController[]>());
const privilegedWorkloads = perWorld((world) => topWorkloads(world).filter((one) => grantsOf(world, one).length > 0));

/** Every workload whose account may change the object. */
export function writersOf(world: World, object: LiveObject): readonly FinalizerController[] {
  const kind = world.kindOf(object);
  if (kind === undefined) return [];
  return cached(writerCache(world), `${kindKey(kind)}/${object.namespace ?? ""}`, () =>
    privilegedWorkloads(world).flatMap((workload) => {
      const right = rightOf(world, workload, kind, object.namespace);
      const what = right === Right.subresource ? "the status or finalizers of " : "";
      const how = right === Right.wildcard ? ", by a wildcard" : "";
      const evidence = `its account may update ${what}${resourceName(kind)}${how}`;
      return right === Right.none ? [] : [{ workload, right, linked: false, evidence }];
    }),
  );
}

/** Objects with the same key have the same servers. */
export function controllerKey(object: LiveObject, finalizer: string): string {
  return [kindKey(object), object.namespace, finalizer, object.finalizerManagers[finalizer]].join(" ");
}

/** The workloads that may be the one to remove the finalizer, likeliest first. */
export function controllersOfFinalizer(
  world: World,
  object: LiveObject,
  finalizer: string,
): readonly FinalizerController[] {
  return cached(writerCache(world), controllerKey(object, finalizer), () => {
    const candidates = writersOf(world, object).map((controller) => {
      const link = linkTo(world, controller.workload, object, finalizer);
      return link === undefined
        ? controller
        : { ...controller, linked: true, evidence: `${controller.evidence}, and ${link}` };
    });
    const anyLinked = candidates.some(({ linked }) => linked);
    return candidates
      .filter(({ linked, right }) => !anyLinked || linked || right === Right.subresource)
      .sort((a, b) => Number(b.linked) - Number(a.linked) || b.right - a.right);
  });
}
