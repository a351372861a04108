import { bodyOf } from "../../objects/bodies";
import { distinct, groupBy } from "../../objects/collections";
import { KIND } from "../../objects/kinds";
import type { LiveObject } from "../../objects/object";
import { perWorld, type World } from "../../objects/world";

/** A host name or an IPv4 address, with the `//` before it and the port after it, if it has them. */
const HOST = /(\/\/)?([a-z0-9][-a-z0-9.]*)(:\d)?/g;
const ADDRESS_FIELD = /host|addr|server|endpoint|portal|monitor|source/i;

const servicesByIp = perWorld((world) =>
  groupBy(world.all(KIND.service), (service) => bodyOf(service, KIND.service).spec?.clusterIP),
);

/** Reads `NAME`, `NAME.NAMESPACE.svc` and the like, or the same after the name of a StatefulSet's pod. */
function servicesAt(world: World, host: string, home: string | undefined): (LiveObject | undefined)[] {
  const labels = host.replace(/\.svc(\..*)?$/, "").split(".");
  const readings = [labels, labels.slice(1)].filter(({ length }) => length === 1 || length === 2);
  return [
    ...((/^[\d.]+$/.test(host) ? servicesByIp(world).get(host) : undefined) ?? []),
    ...readings.map(([name, namespace = home]) => world.find(KIND.service, name, namespace)),
  ];
}

/**
 * The Services whose addresses stand in a setting. A bare word is an address only in a field that is named like one,
 * since `image: redis` calls no Service.
 */
export function servicesAddressedIn(
  world: World,
  text: string,
  { field = "", namespace }: { field?: string; namespace: string | undefined },
): LiveObject[] {
  return distinct(
    [...text.matchAll(HOST)].flatMap(([, slashes, host = "", port]) =>
      slashes || port || /\.svc(\.|$)/.test(host) || ADDRESS_FIELD.test(field)
        ? servicesAt(world, host, namespace)
        : [],
    ),
  );
}
