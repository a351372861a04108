import { z } from "zod";
import { NAME_PROBLEMS } from "../../contract/target-checks";
import { checkedText, commonArgs } from "../../policy/common-args";
import { guardLifecycle } from "./guard";

const sorted = (names: readonly string[] = []): string[] => [...new Set(names)].sort();

const isEmptyList = (value: unknown): boolean => value === undefined || (Array.isArray(value) && value.length === 0);

export const csiDriverGuard = guardLifecycle({
  args: commonArgs.extend({
    driver: checkedText(NAME_PROBLEMS.driver),
  }),
  target: ({ driver }) => ({ served: { drivers: [driver] } }),
  title: ({ driver }) => `CSI driver ${driver}`,
});

export const operatorGuard = guardLifecycle({
  args: commonArgs.extend({
    groups: z.array(checkedText(NAME_PROBLEMS.group)).optional(),
    crds: z.array(checkedText(NAME_PROBLEMS.crd)).optional(),
    finalizers: z.array(checkedText(NAME_PROBLEMS.finalizer)).optional(),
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

const classNames = z.array(checkedText(NAME_PROBLEMS.class)).optional();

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
