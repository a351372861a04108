// The flags that name the users of a controller, as the guards do.
import { InvalidArgumentError, Option } from "commander";
import { existsSync } from "node:fs";
import type { Target } from "../contract/request";
import { controllerKindOf, NAME_PROBLEMS } from "../contract/target-checks";
import { InputError } from "../objects/input-error";
import { NAMESPACE_NAME, toRef, type ObjectRef } from "../objects/object";
import { listed } from "../objects/text";

/** The flags that take a value, under the names that commander gives them. Each can be repeated. */
const FLAGS = {
  controller: {
    usage: "--controller <install>",
    help: "the users of a controller, given as a file, -, or KIND/NAMESPACE/NAME",
    problemOf: () => undefined,
  },
  csiDriver: { usage: "--csi-driver <name>", help: "the users of a CSI driver", problemOf: NAME_PROBLEMS.driver },
  apiGroup: { usage: "--api-group <group>", help: "the custom resources of a group", problemOf: NAME_PROBLEMS.group },
  crd: { usage: "--crd <name>", help: "the instances of a CRD", problemOf: NAME_PROBLEMS.crd },
  finalizer: { usage: "--finalizer <name>", help: "whatever has a finalizer", problemOf: NAME_PROBLEMS.finalizer },
  ingressClass: { usage: "--ingress-class <name>", help: "the Ingresses of a class", problemOf: NAME_PROBLEMS.class },
  gatewayClass: { usage: "--gateway-class <name>", help: "the Gateways of a class", problemOf: NAME_PROBLEMS.class },
  loadBalancerClass: {
    usage: "--load-balancer-class <name>",
    help: "the Services of a class",
    problemOf: NAME_PROBLEMS.class,
  },
};

const KEYS = Object.keys(FLAGS) as (keyof typeof FLAGS)[];

export type GuardFlags = Partial<Record<keyof typeof FLAGS, readonly string[]>> & { loadBalancers?: boolean };

export function guardOptions(): Option[] {
  const options = Object.values(FLAGS).map(({ usage, help, problemOf }) =>
    new Option(usage, help).argParser((text, earlier: string[] = []) => {
      // An unset shell variable must not pass for a target that matches nothing.
      const problem = text.trim() === "" ? "is empty" : problemOf(text);
      if (problem !== undefined) throw new InvalidArgumentError(`It ${problem}.`);
      return [...new Set([...earlier, text])];
    }),
  );
  const balancers = new Option("--load-balancers", "every load balancer, or only those of the classes below");
  options.splice(KEYS.indexOf("ingressClass"), 0, balancers);
  return options.map((option) => option.helpGroup("The users of a controller, which itself stays (can be combined):"));
}

/** The guard's flags as they are typed. It is empty if none was given. */
export function guardWords(flags: GuardFlags): string[] {
  const words = KEYS.flatMap((key) =>
    (flags[key] ?? []).flatMap((value) => [FLAGS[key].usage.replace(/ .*/, ""), value]),
  );
  return flags.loadBalancers ? ["--load-balancers", ...words] : words;
}

/** All but `--controller`, which must be looked up. As in a LoadBalancerGuard, naming one class leaves out all others. */
export function servedOf(flags: GuardFlags): Target["served"] {
  const { ingressClass: ingress = [], gatewayClass: gateway = [], loadBalancerClass: loadBalancer = [] } = flags;
  const hasClass = [...ingress, ...gateway, ...loadBalancer].length > 0;
  const classes = hasClass ? { ingress, gateway, loadBalancer } : flags.loadBalancers ? "all" : undefined;
  return { drivers: flags.csiDriver, groups: flags.apiGroup, crds: flags.crd, finalizers: flags.finalizer, classes };
}

/** The workload that a value of `--controller` addresses. Undefined means that it is a path. */
export function workloadRefIn(text: string): ObjectRef | undefined {
  const [spelling = "", namespace = "", name, ...rest] = text.split("/");
  const kind = controllerKindOf(spelling);
  const isAddress = name !== undefined && rest.length === 0 && /^[a-z0-9][-a-z0-9.]*$/.test(name);
  if (kind === undefined || !isAddress || !NAMESPACE_NAME.test(namespace) || /\.(ya?ml|json)$/.test(name))
    return undefined;
  if (existsSync(text)) {
    throw new InputError([
      `"${text}" is both a workload's address and a path. Write ./${text} for the path, or ${kind}.apps/${namespace}/${name} for the workload.`,
    ]);
  }
  return toRef({ group: "apps", kind, namespace, name });
}

export function guardTitle(flags: GuardFlags): string {
  const named = (noun: string, names: readonly string[] = []): string[] => names.map((name) => `${noun} ${name}`);
  const controllers = (flags.controller ?? []).map((text) => (text === "-" ? "standard input" : text));
  return `the users of ${listed([
    ...named("the controller in", controllers),
    ...named("CSI driver", flags.csiDriver),
    ...named("API group", flags.apiGroup),
    ...named("CRD", flags.crd),
    ...named("finalizer", flags.finalizer),
    ...(servedOf(flags)?.classes === "all" ? ["every load balancer controller"] : []),
    ...named("Ingress class", flags.ingressClass),
    ...named("Gateway class", flags.gatewayClass),
    ...named("load balancer class", flags.loadBalancerClass),
  ])}`;
}
