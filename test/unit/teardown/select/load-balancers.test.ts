import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { KubeObject } from "../../../rig/api";
import { manifest, rule, WRITE } from "../../../rig/manifests/basics";
import {
  GATEWAY_API,
  GATEWAY_GROUP,
  gateway,
  gatewayCrds,
  ingress,
  loadBalancerService,
  service,
} from "../../../rig/manifests/networking";
import { CONSENT, planOf, plansOf } from "../../../support/planning";
import { custom, fatesOf, guardOf, setOf, SHOP, written } from "../../../support/selecting";
import { terminating } from "../../../support/rounds";
import { controller, ownedBy, worldOf, type Objects } from "../../../support/worlds";

const ALL = { served: { classes: "all" as const } };
const classes = (names) => ({ served: { classes: { ingress: [], loadBalancer: [], gateway: [], ...names } } });
const guarding = (install: KubeObject[], ...others: Objects) => fatesOf(guardOf(install), [install, ...others]);
const web = { name: "web", ...SHOP };
const INGRESS_STATUS = [rule("networking.k8s.io", ["ingresses", "ingresses/status"], WRITE)];
const SERVICE_STATUS = [rule("", ["services", "services/status"], WRITE)];

function ingressClass(name: string, isDefault = false): KubeObject {
  const annotations = { "ingressclass.kubernetes.io/is-default-class": String(isDefault) };
  return manifest(
    "networking.k8s.io/v1",
    "IngressClass",
    { name, annotations },
    { spec: { controller: `${name}.io/ingress` } },
  );
}

describe("an Ingress with no class", () => {
  const fates = (...objects: Objects) =>
    fatesOf(classes({ ingress: ["other", "edge"] }), objects).filter((fate) => fate.endsWith("/web"));
  const old = ingress(web);
  const classed = written(ingress({ name: "new", ...SHOP, className: "edge" }), { status: "edge-proxy" });

  test("is not deleted because the guard's class is the default", () => {
    assert.deepEqual(fates(ingressClass("edge", true), old), ["leave Ingress shop/web"]);
    assert.deepEqual(fates(ingressClass("edge"), old), []);
  });

  test("is deleted if the default class's controller also writes its status, holds it, or is told to serve it", () => {
    const told = controller("proxy", INGRESS_STATUS, {
      args: ["--ingress-class=edge", "--watch-ingress-without-class"],
    });
    const held = written(old, { finalizers: { "edge.io/cleanup": "manager" } });
    for (const objects of [[classed, written(old, { status: "edge-proxy" })], [held], [told, old]])
      assert.deepEqual(fates(ingressClass("edge", true), ...objects), ["delete Ingress shop/web"]);
  });

  test("is refused on one sign if it has a finalizer, and noted on none", () => {
    const heldBy = (finalizer: string) => written(old, { finalizers: { [finalizer]: "manager" } });
    const both = [ingressClass("other"), ingressClass("edge")];
    assert.deepEqual(fates(both, heldBy("edge.io/cleanup")), ["refuse Ingress shop/web"]);
    assert.deepEqual(fates(both, heldBy("cloud.io/cleanup")), ["leave Ingress shop/web"]);
    const { left } = planOf(classes({ ingress: ["edge"] }), CONSENT, both, heldBy("cloud.io/cleanup")).plan;
    assert.match(left[0].reason, /^it has no class, and has a controller's finalizer/);
  });

  test("is deleted by a guard that names no class", () => {
    assert.deepEqual(fatesOf(ALL, [old]), ["delete Ingress shop/web"]);
  });

  test("is not one that names another class", () => {
    assert.deepEqual(
      fates(
        ingressClass("edge", true),
        written(ingress({ ...web, className: "third" }), { finalizers: { "edge.io/x": "m" } }),
      ),
      [],
    );
  });
});

describe("a Service", () => {
  const annotations = { "service.beta.kubernetes.io/cloud-load-balancer-type": "external" };
  const typed = (type: string, finalizer?: string) =>
    written(service({ ...web, annotations, spec: { type } }), {
      finalizers: finalizer ? { [finalizer]: "manager" } : {},
    });

  test("of another type has a load balancer if a finalizer shows that one was made", () => {
    for (const object of [typed("NodePort", "cloud.io/x"), typed("ClusterIP", "service.cloud.io/resources")])
      assert.deepEqual(fatesOf(ALL, [object]), ["delete Service shop/web"]);
    for (const object of [typed("NodePort"), typed("ClusterIP", "dns.io/x")])
      assert.deepEqual(fatesOf(ALL, [object]), []);
  });

  test("with no class is refused by the guard of the class whose finalizer it holds", () => {
    const target = classes({ loadBalancer: ["other.io/lb", "service.cloud.io/nlb"] });
    assert.deepEqual(fatesOf(target, [typed("NodePort", "service.cloud.io/resources")]), ["refuse Service shop/web"]);
    assert.deepEqual(fatesOf(target, [typed("LoadBalancer", "dns.io/x")]), []);
  });

  test("says which class selected it", () => {
    const reasons = planOf(
      ALL,
      CONSENT,
      loadBalancerService({ ...web, className: "cloud.io/nlb" }),
      ingress(web),
    ).plan.groups.map(({ root }) => root.reason);
    assert.deepEqual(reasons, ["has a load balancer of class cloud.io/nlb", "has a load balancer"]);
  });
});

describe("a controller's guard", () => {
  const balancer = controller("balancer", SERVICE_STATUS);
  const served = (className?: string, status = "balancer") =>
    written(loadBalancerService({ ...web, className }), {
      finalizers: { "service.cloud.io/resources": "balancer" },
      status,
    });

  test("drains the Services that it holds and reports on, as deleting the controller does", () => {
    for (const object of [served(), served("service.cloud.io/nlb")]) {
      assert.deepEqual(guarding(balancer, object), ["delete Service shop/web"]);
      assert.deepEqual(fatesOf(setOf(balancer), [balancer, object]), ["delete Service shop/web"]);
    }
  });

  test("takes the domain of its API for the second sign, where the field manager is a scaffold's", () => {
    const install = controller("balancer", [...SERVICE_STATUS, rule("elb.cloud.io", "bindings/status", WRITE)]);
    const anonymous = written(loadBalancerService(web), { finalizers: { "service.cloud.io/resources": "manager" } });
    assert.deepEqual(guarding(install, anonymous), ["delete Service shop/web"]);
    assert.deepEqual(guarding(balancer, anonymous), ["refuse Service shop/web"]);
  });

  test("does not delete a balancer of another class, or one that another program reports on", () => {
    assert.deepEqual(guarding(balancer, served("other.io/lb")), ["refuse Service shop/web"]);
    assert.deepEqual(guarding(balancer, served(undefined, "elsewhere")), ["refuse Service shop/web"]);
    const proxy = controller("proxy", INGRESS_STATUS);
    const held = written(ingress({ ...web, className: "edge.io" }), { finalizers: { "edge.io/x": "proxy" } });
    assert.deepEqual(guarding(proxy, held), ["refuse Ingress shop/web"]);
  });

  const gatewayClass = (name: string) =>
    manifest(GATEWAY_API, "GatewayClass", { name }, { spec: { controllerName: `${name}.io/gateway` } });
  const gateways = ["edge", "mesh"].map((name) => gateway({ name, ...SHOP, className: name }));
  const rights = [
    rule(GATEWAY_GROUP, ["gateways", "gateways/status", "gatewayclasses", "gatewayclasses/status"], WRITE),
  ];

  test("drains the Gateways of the class whose status it writes, and none for having the shared CRDs", () => {
    const install = [...gatewayCrds(), ...controller("edge-gateway", rights)];
    assert.deepEqual(guarding(install, gateways, gatewayClass("edge")), []);
    const accepted = written(gatewayClass("edge"), { status: "edge-gateway" });
    assert.deepEqual(guarding(install, gateways, accepted, gatewayClass("mesh")), ["delete Gateway shop/edge"]);
  });

  test("does not delete a Gateway for its finalizer or its status, nor a GatewayClass at all", () => {
    const install = controller("edge-gateway", rights);
    const authors = { finalizers: { "gateway.networking.k8s.io/x": "edge-gateway" }, status: "edge-gateway" };
    assert.deepEqual(guarding(install, written(gateways[1], { status: "edge-gateway" })), []);
    assert.deepEqual(guarding(install, written(gateway(web), authors)), ["refuse Gateway shop/web"]);
    const { refusals } = planOf(guardOf(install), CONSENT, install, written(gatewayClass("edge"), authors)).plan;
    assert.match(refusals[0].cause, /only marks/);
  });

  test("drains a class that only its workload is told to serve", () => {
    const told = (name: string) => controller(name, INGRESS_STATUS, { args: ["--controller-class=edge.io/ingress"] });
    const objects = [ingressClass("edge"), ingress({ ...web, className: "edge" })];
    assert.deepEqual(guarding(told("blue"), objects), ["delete Ingress shop/web"]);
    assert.deepEqual(guarding(told("blue"), told("green"), objects), []);
  });
});

describe("what only a label ties to its parent", () => {
  const edge = gateway({ name: "edge", ...SHOP, className: "edge" });
  const labels = { "gateway.edge.io/owning-gateway-name": "edge", "gateway.edge.io/owning-gateway-namespace": "shop" };
  const generated = loadBalancerService({ name: "proxy", namespace: "system", labels });
  const EDGE = classes({ gateway: ["edge"] });

  for (const [title, target] of Object.entries({ guard: EDGE, set: setOf(edge) })) {
    test(`is waited for by a ${title} after the Gateway has gone, and is never deleted`, () => {
      const [before, after] = [worldOf(gatewayCrds(), edge, generated), worldOf(gatewayCrds(), generated)];
      const rounds = plansOf(target, CONSENT, before, after, after, worldOf(gatewayCrds()), worldOf(gatewayCrds()));
      assert.deepEqual(
        rounds.flatMap(({ writes }) => writes),
        ["delete Gateway shop/edge"],
      );
      assert.deepEqual([rounds[2].isDone, rounds[4].isDone], [false, true]);
    });
  }

  test("is waited for by a later run once it is going, unless its parent is there or of a kind that is not guarded", () => {
    assert.deepEqual(fatesOf(EDGE, [terminating(generated)]), ["wait Service system/proxy"]);
    assert.deepEqual(fatesOf(EDGE, [generated]), []);
    assert.deepEqual(
      fatesOf(EDGE, [terminating(generated), gateway({ name: "edge", ...SHOP, className: "mesh" })]),
      [],
    );
    assert.deepEqual(fatesOf(classes({ ingress: ["edge"] }), [terminating(generated)]), []);
  });

  test("is deleted after its parent only with a finalizer from the label's project, by a guard of every class", () => {
    const binding = (finalizer: string) =>
      written(
        custom("Binding.elb.cloud.io", "b", { labels: { "ingress.cloud.io/stack-name": "web", "dns.io/zone": "a" } }),
        { finalizers: { [finalizer]: "manager" } },
      );
    assert.deepEqual(fatesOf(ALL, [binding("elb.cloud.io/resources")]), ["delete Binding shop/b"]);
    assert.deepEqual(fatesOf(ALL, [binding("dns.io/x")]), []);
    assert.deepEqual(fatesOf(classes({ ingress: ["edge"] }), [binding("elb.cloud.io/resources")]), []);
  });
});

test("the children of a balancer or a custom resource that went earlier are waited for", () => {
  const [gone, other] = [loadBalancerService(web), custom("Widget.acme.io", "gone")];
  const kinds = [service({ name: "plain", ...SHOP }), custom("Widget.acme.io", "b", { namespace: "blog" })];
  const orphans = [gone, other].map((owner) =>
    custom("Binding.elb.cloud.io", owner.kind.toLowerCase(), ownedBy(owner)),
  );
  assert.deepEqual(fatesOf(ALL, [kinds, orphans]), ["wait Binding shop/service"]);
  assert.deepEqual(fatesOf({ served: { groups: ["acme.io"] } }, [kinds, orphans]), [
    "delete Widget blog/b",
    "wait Binding shop/widget",
  ]);
});
