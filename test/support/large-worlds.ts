import type { KubeObject } from "../rig/api";
import { configMap, crd, namespace, rule, secret, serviceAccount, WRITE } from "../rig/manifests/basics";
import { service } from "../rig/manifests/networking";
import { deployment } from "../rig/manifests/workloads";
import { controller, finalized, ownedBy, widget } from "./worlds";

type Shape = (size: number) => { objects: KubeObject[]; targets: KubeObject[] };

const range = (count: number) => [...Array(count).keys()];
const everything = (objects: KubeObject[]) => ({ objects, targets: objects });

/** A namespace with an app and its load balancer. */
function tenant(name: string, finalizer: string, manager: string): KubeObject[] {
  const place = { name: "web", namespace: name };
  const balancer = service({ ...place, spec: { type: "LoadBalancer", selector: { app: "web" } } });
  return [
    namespace(name),
    finalized(balancer, finalizer, manager),
    deployment({ ...place, account: "web" }),
    serviceAccount(place),
    secret(place),
  ];
}

/** Clusters whose plans would grow with the square of their size, if a rule were careless. */
export const shapes: Record<string, Shape> = {
  /** The load balancers' controller runs outside the cluster, so it may need any credential. */
  balancers: (size) =>
    everything(range(size).flatMap((n) => tenant(`t${n}`, "service.kubernetes.io/load-balancer-cleanup", "cloud"))),

  /** Their controller goes too, and watches a kind of which each namespace has one. */
  "served-balancers": (size) =>
    everything([
      ...controller("balancer", [
        rule("", ["services", "services/status"], WRITE),
        rule("acme.io", "widgets", "watch"),
      ]),
      crd({ group: "acme.io", kind: "Widget" }),
      ...range(size).flatMap((n) => [...tenant(`t${n}`, "acme.io/balancer", "balancer"), widget("web", `t${n}`)]),
    ]),

  /** Each object owns the next. */
  chain(size) {
    const link = (n: number) => ({ name: `link-${n}`, namespace: "shop" });
    const objects = range(size).map((n) => configMap({ ...link(n), ...(n > 0 && ownedBy(configMap(link(n - 1)))) }));
    return { objects, targets: objects.slice(0, 1) };
  },
};
