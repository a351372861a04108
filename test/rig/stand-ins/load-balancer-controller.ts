import type { Api, KubeObject } from "../api";
import { manifest } from "../manifests/basics";
import {
  loadBalancerInstall,
  loadBalancerNames,
  type LoadBalancerInstallOptions,
} from "../manifests/load-balancer-install";
import { GATEWAY_API, GATEWAY_GROUP, loadBalancerService } from "../manifests/networking";
import { Controller, holds, isTerminating, setFinalizer, type Duty, type Workload } from "./controller";
import { ownerReferences, type Ownership } from "./operator";
import type { World } from "./world";

export interface LoadBalancerOptions extends LoadBalancerInstallOptions {
  /** Also serves LoadBalancer Services with no class, as a cloud's controller does. */
  classless?: boolean;
  /** The owner reference of the Service that is generated for a Gateway. */
  gatewayOwner?: Ownership;
  /** The time before it adds its finalizer. */
  adoptMs?: number;
  deleteMs?: number;
  workload?: Workload;
}

/**
 * Gives a Service or Ingress of its class a finalizer and a `load-balancer` entry in the ledger. An Ingress also gets
 * a TargetGroupBinding, and a Gateway a Service. It cannot clean up an Ingress or Gateway whose class is gone.
 */
export class LoadBalancerController extends Controller {
  readonly manifests: KubeObject[];
  readonly loadBalancerClass: string;
  readonly ingressClass = this.name;
  readonly gatewayClass = this.name;
  readonly bindingApiVersion: string;
  /** Stands for the security group that all its balancers share. It goes with a balancer that sees no other. */
  hasSharedGroup = false;
  private readonly looked = new Set<string>();
  private readonly names: ReturnType<typeof loadBalancerNames>;

  constructor(
    world: World,
    readonly options: LoadBalancerOptions,
  ) {
    super(world, options.name, options.workload ?? { name: options.name });
    this.names = loadBalancerNames(options);
    this.manifests = loadBalancerInstall(options);
    this.loadBalancerClass = this.names.loadBalancerClass;
    this.bindingApiVersion = `${this.names.bindingGroup}/v1beta1`;
  }

  protected reconcile(api: Api): void {
    const { mirror } = this.world;
    for (const service of mirror.list("v1", "Service")) this.reconcileService(api, service);
    for (const ingress of mirror.list("networking.k8s.io/v1", "Ingress")) this.reconcileIngress(api, ingress);
    for (const gateway of mirror.list(GATEWAY_API, "Gateway")) this.reconcileGateway(api, gateway);
    for (const binding of mirror.list(this.bindingApiVersion, "TargetGroupBinding")) {
      const finalizer = `${this.names.bindingGroup}/resources`;
      this.serve(api, binding, { finalizer, entry: "target-group", finalizeMs: this.options.deleteMs });
    }
  }

  private reconcileService(api: Api, service: KubeObject): void {
    const { type, loadBalancerClass } = service.spec;
    if (type !== "LoadBalancer") return;
    if (loadBalancerClass === this.loadBalancerClass) {
      this.serveBalancer(api, service, `service.${this.names.domain}/resources`);
    } else if (!loadBalancerClass && this.options.classless) {
      this.serveBalancer(api, service, "service.kubernetes.io/load-balancer-cleanup");
    }
  }

  private reconcileIngress(api: Api, ingress: KubeObject): void {
    const ingressClass = this.world.mirror.get("networking.k8s.io/v1", "IngressClass", ingress.spec.ingressClassName);
    if (ingressClass?.spec.controller !== this.names.ingressController) return;
    const { name, namespace, uid, annotations } = ingress.metadata;
    const group = annotations?.["alb.ingress.kubernetes.io/group.name"];
    const domain = `ingress.${this.names.domain}`;
    const finalizer = group ? `group.${domain}/${group}` : `${domain}/resources`;
    // As on AWS, only labels tie a binding to its Ingress, or to the group that shares a balancer.
    const labels = group
      ? { [`${domain}/stack`]: group }
      : { [`${domain}/stack-name`]: name, [`${domain}/stack-namespace`]: namespace };
    const spec = { serviceRef: { name, port: 80 }, targetGroupARN: `target-group/${uid}` };
    const binding = manifest(this.bindingApiVersion, "TargetGroupBinding", { name, namespace, labels }, { spec });
    if (holds(ingress, finalizer)) this.generate(api, ingress, binding);
    this.serveBalancer(api, ingress, finalizer, () => api.delete(binding));
  }

  private reconcileGateway(api: Api, gateway: KubeObject): void {
    const gatewayClass = this.world.mirror.get(GATEWAY_API, "GatewayClass", gateway.spec.gatewayClassName);
    if (gatewayClass?.spec.controllerName !== this.names.gatewayController) return;
    const { name, namespace, uid } = gateway.metadata;
    const { gatewayOwner = "non-blocking" } = this.options;
    const service = loadBalancerService({
      name: `${name}-gateway`,
      namespace,
      className: this.loadBalancerClass,
      labels: { [`${GATEWAY_GROUP}/gateway-name`]: name },
      ownerReferences: ownerReferences(gateway, gatewayOwner),
    });
    // With no owner reference, it takes a finalizer to get the Service deleted.
    const finalizer = `gateway.${this.names.domain}/resources`;
    if (gatewayOwner === "none" && holds(gateway, finalizer) === isTerminating(gateway)) {
      this.world.work(uid, async () => {
        if (isTerminating(gateway)) await api.delete(service);
        await setFinalizer(api, gateway, finalizer, !isTerminating(gateway));
      });
    } else {
      this.generate(api, gateway, service);
    }
  }

  private generate(api: Api, parent: KubeObject, child: KubeObject): void {
    if (isTerminating(parent) || this.world.mirror.find(child)) return;
    this.world.work(`generate ${parent.metadata.uid}`, async () => {
      const live = await api.get(parent); // the mirror may have seen the child go before it sees the parent go
      if (live && !isTerminating(live)) await api.create(child);
    });
  }

  private serveBalancer(api: Api, object: KubeObject, finalizer: string, cleanUp?: Duty["cleanUp"]): void {
    const { adoptMs = 0, deleteMs } = this.options;
    const { mirror } = this.world;
    if (!holds(object, finalizer) && !this.world.elapsed(`adopt ${object.metadata.uid}`, adoptMs)) return;
    const status = { loadBalancer: { ingress: [{ hostname: `${object.metadata.name}.balancer.test` }] } };
    const seenAsLast = () => {
      const balancers = [mirror.list("v1", "Service"), mirror.list("networking.k8s.io/v1", "Ingress")].flat();
      const isOurs = ({ metadata }: KubeObject) =>
        metadata.finalizers?.some((name) => name.includes(this.names.domain));
      return balancers.filter(isOurs).length === 1;
    };
    // It looks as soon as a deletion begins, so two balancers that go together each see the other.
    if (!isTerminating(object)) this.hasSharedGroup = true;
    else if (!this.looked.has(object.metadata.uid) && seenAsLast()) this.hasSharedGroup = false;
    if (isTerminating(object)) this.looked.add(object.metadata.uid);
    this.serve(api, object, { finalizer, entry: "load-balancer", status, finalizeMs: deleteMs, cleanUp });
  }
}
