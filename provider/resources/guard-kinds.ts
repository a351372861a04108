import { z } from "zod";
import { checkedText, commonArgs, textLike } from "./common-args";
import { guardLifecycle } from "./guard";

const sorted = (names: readonly string[] = []): string[] => [...new Set(names)].sort();

const isEmptyList = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.length === 0);

export const csiDriverGuard = guardLifecycle({
  args: commonArgs.extend({
    driver: textLike(/^[a-z0-9]([-\w.]*[a-z0-9])?$/i, "a CSI driver's name, such as ebs.csi.aws.com"),
  }),
  target: ({ driver }) => ({ served: { drivers: [driver] } }),
  title: ({ driver }) => `CSI driver ${driver}`,
});

function patterns(shape: RegExp, example: string): z.ZodOptional<z.ZodArray<z.ZodString>> {
  const pattern = checkedText((text) => {
    if (text === "*") return 'must not be a bare "*", which would select what every other controller serves';
    return shape.test(text) ? undefined : `must be a name such as ${example}, or a prefix with a trailing "*"`;
  });
  return z.array(pattern).optional();
}

export const operatorGuard = guardLifecycle({
  args: commonArgs.extend({
    groups: patterns(/^[a-z0-9][-a-z0-9.]*\*?$/, "cert-manager.io"),
    crds: patterns(/^[a-z0-9][-a-z0-9]*(\*|\.[-a-z0-9.]*\*|\.[-a-z0-9.]+)$/, "certificates.cert-manager.io"),
    finalizers: patterns(/^[^\s*]+\*?$/, "example.com/cleanup"),
  }),
  check: ({ args }) =>
    [args.groups, args.crds, args.finalizers].every(isEmptyList)
      ? ["Name what the operator serves, in at least one of groups, crds and finalizers"]
      : [],
  target: ({ groups, crds, finalizers }) => ({
    served: { groups: sorted(groups), crds: sorted(crds), finalizers: sorted(finalizers) },
  }),
  title: ({ groups = [], crds = [], finalizers = [] }) =>
    `the operator of ${[...groups, ...crds, ...finalizers].join(", ")}`,
});

const classNames = z.array(textLike(/^[^\s*]+$/, "a class's exact name")).optional();

export const loadBalancerGuard = guardLifecycle({
  args: commonArgs.extend({ ingressClasses: classNames, loadBalancerClasses: classNames, gatewayClasses: classNames }),
  check: ({ args }) => {
    const given = [args.ingressClasses, args.loadBalancerClasses, args.gatewayClasses].filter((list) => list);
    return given.length > 0 && given.every(isEmptyList)
      ? ["Name a class in ingressClasses, loadBalancerClasses or gatewayClasses, or leave all three out to mean all"]
      : [];
  },
  target: ({ ingressClasses: ingress, loadBalancerClasses: loadBalancer, gatewayClasses: gateway }) => ({
    served: {
      classes:
        (ingress ?? loadBalancer ?? gateway)
          ? { ingress: sorted(ingress), loadBalancer: sorted(loadBalancer), gateway: sorted(gateway) }
          : "all",
    },
  }),
  title: () => "the load balancer controller",
});
