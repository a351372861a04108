import { distinct } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perObject, type World } from "../../objects/world";
import { aggregatedInto, grantsOf } from "./rbac";
import { accountOf, containersIn, podSpecOf } from "../workloads";

/** What a workload needs in order to run and act: its account, RBAC, Secrets, ConfigMaps and classes. */
export const podDependenciesOf: (world: World, workload: LiveObject) => readonly LiveObject[] = perObject(
  (world, workload) => {
    const { volumes = [], imagePullSecrets = [], priorityClassName, runtimeClassName } = podSpecOf(workload);
    const containers = containersIn(workload);
    const variables = containers.flatMap(({ env = [] }) => env.map(({ valueFrom }) => valueFrom));
    const imports = containers.flatMap(({ envFrom = [] }) => envFrom);
    const projections = volumes.flatMap(({ projected }) => projected?.sources ?? []);
    const secrets = [
      ...imagePullSecrets.map(({ name }) => name),
      ...volumes.map(({ secret, csi }) => secret?.secretName ?? csi?.nodePublishSecretRef?.name),
      ...projections.map(({ secret }) => secret?.name),
      ...variables.map((from) => from?.secretKeyRef?.name),
      ...imports.map(({ secretRef }) => secretRef?.name),
    ];
    const configMaps = [
      ...[...volumes, ...projections].map(({ configMap }) => configMap?.name),
      ...variables.map((from) => from?.configMapKeyRef?.name),
      ...imports.map(({ configMapRef }) => configMapRef?.name),
    ];
    return distinct([
      world.find(KIND.account, accountOf(workload), workload.namespace),
      ...grantsOf(world, workload).flatMap(({ binding, role }) => [binding, role, ...aggregatedInto(world, role)]),
      ...secrets.map((name) => world.find(KIND.secret, name, workload.namespace)),
      ...configMaps.map((name) => world.find(KIND.configMap, name, workload.namespace)),
      world.find(KIND.priorityClass, priorityClassName),
      world.find(KIND.runtimeClass, runtimeClassName),
    ]);
  },
);
