import { bodyOf, isKind } from "../../objects/bodies";
import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import { nameOf, type LiveObject } from "../../objects/object";
import { perObject, perWorld, type World } from "../../objects/world";
import { Fit, fitOf, isDistinctive } from "../controllers/field-managers";
import { domainOf } from "../controllers/domains";
import { controllerOf } from "../controllers/controller";
import { isGatewayKind } from "../controllers/served";
import { controllerFinalizers } from "../finalizers";
import { classOf, namedClassOf } from "./load-balancers";
import { hasNamedRight } from "../controllers/rbac";
import { settingsOf, topWorkloads } from "../workloads";

export const CLASS_KINDS = { ingress: KIND.ingressClass, gateway: KIND.gatewayClass } as const;

/** How a controller is told its class, and the status that it then writes. */
const CLASS_FLAGS = {
  ingress: { flag: /^--?ingress-class(-name)?$/, group: "networking.k8s.io", resource: "ingresses/status" },
  loadBalancer: { flag: /^--?(load-?balancer|lb)-class$/, group: "", resource: "services/status" },
  gateway: { flag: /^--?gateway-?class(-name)?$/, group: "gateway.networking.k8s.io", resource: "gateways/status" },
};

function writesStatus(world: World, workload: LiveObject, type: keyof typeof CLASS_FLAGS): boolean {
  return hasNamedRight(world, workload, { ...CLASS_FLAGS[type], verbs: ["update", "patch"] });
}

/** Whether the workload may write the status of this Service or Ingress, and no other program is seen to. */
export function reportsAddressOf(world: World, workload: LiveObject, object: LiveObject): boolean {
  const authors = (object.statusManagers ?? []).filter(isDistinctive);
  if (authors.some((author) => fitOf(world, workload, author) > Fit.generic)) return true;
  // Whoever writes both the finalizer and the status is one program, whatever it calls itself.
  const others = authors.filter((author) => !Object.values(object.finalizerManagers).includes(author));
  return (
    others.length === 0 && writesStatus(world, workload, isKind(object, KIND.service) ? "loadBalancer" : "ingress")
  );
}

/** The classes that the workload's arguments name. One that writes no status, such as a DNS publisher, only filters by them. */
export function classesNamedBy(world: World, workload: LiveObject, type: keyof typeof CLASS_FLAGS): string[] {
  const { flag } = CLASS_FLAGS[type];
  if (!writesStatus(world, workload, type)) return [];
  return settingsOf(workload).flatMap((setting, index, settings) => {
    const [name = "", value = settings[index + 1]] = setting.split("=");
    return flag.test(name) && value && !/^-|\$\(/.test(value) ? [value] : [];
  });
}

function controllerNameOf(object: LiveObject | undefined): string | undefined {
  return bodyOf(object, KIND.ingressClass).spec?.controller ?? bodyOf(object, KIND.gatewayClass).spec?.controllerName;
}

/** The workloads that two signs show to serve an IngressClass or a GatewayClass: their RBAC, and a setting or a write. */
export const controllersOfClass: (world: World, object: LiveObject) => readonly LiveObject[] = perObject(
  (world, object) => {
    const type = isKind(object, KIND.ingressClass) ? "ingress" : "gateway";
    const controllerName = controllerNameOf(object);
    const told = topWorkloads(world).filter(
      (workload) =>
        writesStatus(world, workload, type) &&
        settingsOf(workload).some((setting) => setting.slice(setting.indexOf("=") + 1) === controllerName),
    );
    if (told.length > 0) return told;
    // Whoever may write the status of one GatewayClass may write that of all, so only a field manager tells them apart.
    const { best, grade, workloads } = controllerOf(world, object);
    return grade === "proof" && best?.linked ? workloads : [];
  },
);

/**
 * Many controllers share Services, Ingresses and Gateways, so a finalizer shows whose such an object is only if its class
 * is of the same project. A Service's class has no object, and may borrow the name of the project's IngressClass.
 */
export function classAgreesWith(world: World, object: LiveObject, finalizer: string): boolean {
  const name = namedClassOf(object);
  if (name === undefined) return !isGatewayKind(object);
  const domain = domainOf(finalizer);
  // A class without a domain may be a word of the finalizer's, such as the product's name under its maker's domain.
  const words = [domain, ...finalizer.replace(/\/.*/, "").split(".").slice(0, -1)];
  if (isKind(object, KIND.service) && words.includes(domainOf(name).replace(/-(operator|controller)$/, "")))
    return true;
  const classObject = classObjectOf(world, object) ?? world.find(KIND.ingressClass, name);
  return domainOf(controllerNameOf(classObject) ?? "") === domain;
}

/** For each finalizer and status manager of an Ingress that names a class, the classes that it is seen on. */
const classesByMark = perWorld((world) => {
  const classes = new Map<string, Set<string>>();
  for (const ingress of world.all(KIND.ingress)) {
    const name = namedClassOf(ingress);
    if (name !== undefined)
      for (const mark of marksOn(ingress)) classes.set(mark, (classes.get(mark) ?? new Set<string>()).add(name));
  }
  return classes;
});

function marksOn(object: LiveObject): string[] {
  return [...controllerFinalizers(object), ...(object.statusManagers ?? [])];
}

/** What suggests that the controller of that class serves this Ingress, which names no class. The signs are independent. */
export function signsOfClass(world: World, ingress: LiveObject, name: string): string[] {
  const classObject = world.find(KIND.ingressClass, name);
  const controllers = [
    ...(classObject ? controllersOfClass(world, classObject) : []),
    ...topWorkloads(world).filter((workload) => classesNamedBy(world, workload, "ingress").includes(name)),
  ];
  const told = controllers.find((one) => settingsOf(one).some((setting) => /without-class(=true)?$/.test(setting)));
  const domain = domainOf(controllerNameOf(classObject) ?? "");
  const mark =
    controllerFinalizers(ingress).find((finalizer) => domainOf(finalizer) === domain) ??
    marksOn(ingress).find((one) => [...(classesByMark(world).get(one) ?? [])].join() === name);
  // A cloud's own controller may have no IngressClass, and serve whatever names no class.
  const isBuiltIn = classObject === undefined && controllerFinalizers(ingress).length > 0;
  return distinct([
    classOf(world, ingress) === name ? `${name} is the default class` : undefined,
    told && `${nameOf(told)} is told to serve such Ingresses`,
    mark ? `shows ${mark} of class ${name}` : isBuiltIn ? `class ${name} has no IngressClass` : undefined,
  ]);
}

export function classObjectOf(world: World, user: LiveObject): LiveObject | undefined {
  if (isKind(user, KIND.ingress)) return world.find(KIND.ingressClass, classOf(world, user));
  if (isKind(user, KIND.gateway)) return world.find(KIND.gatewayClass, classOf(world, user));
  return (
    world.find(KIND.storageClass, bodyOf(user, KIND.claim, KIND.volume).spec?.storageClassName) ??
    world.find(KIND.snapshotClass, bodyOf(user, KIND.snapshot, KIND.snapshotContent).spec?.volumeSnapshotClassName)
  );
}
