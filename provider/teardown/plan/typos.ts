import { distance } from "fastest-levenshtein";
import type { Notice } from "../../contract/notices";
import { distinct } from "../../objects/collections";
import { isCustom, KIND, parseKindKey } from "../../objects/kinds";
import { resourceName } from "../../objects/object";
import type { World } from "../../objects/world";
import { knownDrivers } from "../../relations/drivers";
import { classesByKind, classOf, isLoadBalancer } from "../../relations/load-balancers";
import { matchesPattern, type Served } from "../../relations/served";

/** Names that match nothing in the cluster, so that a typo does not pass for a clean drain. */
export function typoWarnings(world: World, { drivers, groups, crds, classes }: Partial<Served> = {}): Notice[] {
  const custom = world.kinds.filter(isCustom);
  // A group that cannot be discovered exists all the same.
  const unknownGroups = world.listFailures.flatMap(({ group, kind }) => (kind === undefined ? [group] : []));
  const classKinds = { [KIND.ingress]: KIND.ingressClass, [KIND.gateway]: KIND.gatewayClass } as Record<string, string>;
  const canList = (key = ""): boolean => world.listFailureFor(parseKindKey(key)) === undefined;
  return [
    ...unmatched("CSI driver", canList(KIND.csiDriver) ? drivers : [], () => knownDrivers(world)),
    ...unmatched("API group", groups, () => [...custom.map(({ group }) => group), ...unknownGroups]),
    ...unmatched("CRD", crds, () => [...custom.map(resourceName), ...world.all(KIND.crd).map(({ name }) => name)]),
    ...(classes === undefined ? [] : classesByKind(classes)).flatMap(([key, names]) =>
      // A load balancer class has no object of its own, so that it shows only while it is used.
      names === "all" || classKinds[key] === undefined || !canList(classKinds[key])
        ? []
        : unmatched(`${parseKindKey(key).kind} class`, names, () => [
            ...world.all(classKinds[key] ?? "").map(({ name }) => name),
            ...world
              .all(key)
              .filter(isLoadBalancer)
              .map((one) => classOf(world, one)),
          ]),
    ),
  ];
}

function unmatched(
  what: string,
  patterns: readonly string[] = [],
  find: () => readonly (string | undefined)[],
): Notice[] {
  const names = patterns.length === 0 ? [] : distinct(find()).sort();
  return patterns
    .filter((pattern) => !names.some((name) => matchesPattern([pattern], name)))
    .map((pattern) => {
      const known = names.toSorted((a, b) => distance(a, pattern) - distance(b, pattern));
      return { type: "unmatched", what, pattern, known };
    });
}
