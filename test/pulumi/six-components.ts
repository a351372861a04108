import assert from "node:assert/strict";
import {
  configMap,
  deployment,
  ingress,
  loadBalancerService,
  namespace,
  secret,
  service,
  statefulSet,
  until,
  type Rig,
} from "../rig";
import { assertGone, inventories, standing } from "./declared";

export const COMPONENTS = [
  "ControllerGuard",
  "CsiDriverGuard",
  "LoadBalancerGuard",
  "ManagedSet",
  "Namespace",
  "OperatorGuard",
];

const here = { name: "app", namespace: "apps" };

/** What the set declares. */
export const SET_OBJECTS = [
  configMap({ ...here, data: { colour: "blue" } }),
  secret({ ...here, data: { key: "not-a-real-key" } }),
  service(here),
  deployment(here),
];

/** One of each component. Each reads the kubeconfig that is named after its type, in the project's folder. */
const programAfter = (first: string) => `
  const teardown = require("pulumi-kubernetes-teardown");
  const declare = (type, name, args) => new teardown[type](name, { kubeconfig: type + ".kubeconfig", ...args });
  ${first}
  declare("CsiDriverGuard", "storage", { driver: "disk.example.com", dependents: "delete", volumes: "delete" });
  declare("OperatorGuard", "widgets", {
    groups: ["widgets.example.com"],
    dependents: "delete",
    namespaces: ["users"],
    releaseFinalizers: [{ name: "example.com/never-served", afterSeconds: 120 }],
  });
  declare("LoadBalancerGuard", "edge", { dependents: "delete", timeoutSeconds: 120 });
  declare("ControllerGuard", "gadgets", {
    controller: { namespace: "controllers", kind: "Deployment", name: "gadgets" },
    dependents: "delete",
  });
  declare("Namespace", "shop", { metadata: { name: "shop", labels: { team: "shop" } }, volumes: "delete" });
  declare("ManagedSet", "app", { objects: require("./data.json"), inventoryNamespace: "apps" });`;

/** It is declared first and so destroyed last. Otherwise it would do the work of all the others. */
const CLUSTER_GUARD = `
  const { dynamic } = require("@pulumi/pulumi");
  const cluster = new dynamic.Resource({ create: async () => ({ id: "cluster" }) }, "cluster", {});
  declare("ClusterGuard", "whole", { cluster, external: "delete" });`;

/** Work for all six: running controllers, and users of theirs that are in no stack. */
export async function sixComponents(rig: Rig, kubeconfigOf: (type: string) => string = () => rig.kubeconfig) {
  const home = { namespace: "controllers" };
  const [driver, widgets, gadgets, edge] = await Promise.all([
    rig.install(rig.csiDriver({ name: "disk.example.com", ...home })),
    rig.install(rig.operator({ name: "widgets", ...home })),
    rig.install(rig.operator({ name: "gadgets", kinds: [{ kind: "Gadget" }], ...home })),
    rig.install(rig.loadBalancerController({ name: "edge", ...home })),
  ]);
  const user = { name: "user", namespace: "users" };
  await rig.api.apply(namespace("users"), namespace("apps"));
  const users = await rig.api.apply(
    statefulSet({ ...user, storageClass: driver.storageClass, replicas: 1 }),
    widgets.resource(user),
    gadgets.resource(user),
    loadBalancerService({ ...user, className: edge.loadBalancerClass }),
    ingress({ ...user, className: edge.ingressClass }),
  );
  const bystanders = await rig.api.apply(configMap(user), configMap({ ...here, name: "other" }));
  const controllers = [driver, widgets, gadgets, edge];
  const untouched = await standing(rig, [...bystanders, ...controllers.flatMap(({ manifests }) => manifests)]);
  const holds = (kind, count) => rig.ledger.entries(undefined, kind).length === count;
  await until(() => holds("mount", 1) && holds("external", 2) && holds("load-balancer", 2) && holds("target-group", 1));

  const files = Object.fromEntries(COMPONENTS.map((type) => [`${type}.kubeconfig`, kubeconfigOf(type)]));
  const project = await rig.project({
    program: programAfter(""),
    data: SET_OBJECTS,
    files,
    kubernetesProvider: false,
    cli: "3.125",
  });

  async function assertDestroyed() {
    assert.deepEqual([rig.ledger.entries(), project.resources(), await inventories(rig, "app")], [[], [], []]);
    await assertGone(rig, [...users, ...SET_OBJECTS, namespace("shop")]);
    await untouched();
  }
  return { project, users, assertDestroyed };
}

/** The six and a ClusterGuard, with an object that none of the six covers. */
export async function allComponents(rig: Rig) {
  const six = await sixComponents(rig);
  const buckets = await rig.install(
    rig.operator({ name: "buckets", kinds: [{ kind: "Bucket" }], namespace: "controllers" }),
  );
  const bucket = await rig.api.create(buckets.resource({ name: "user", namespace: "users" }));
  await until(() => buckets.entries().length === 1);
  six.project.setProgram(programAfter(CLUSTER_GUARD));
  six.project.write({ "ClusterGuard.kubeconfig": rig.kubeconfig });
  return { ...six, users: [...six.users, bucket] };
}
