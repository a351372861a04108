import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { World } from "../../../../../provider/objects/world";
import { claimVolume, deployment, manifest, pod, rule, service, statefulSet } from "../../../../rig";
import { disk } from "../../../../support/selecting";
import { autoscaled, EVERYTHING, ids, planOfDrain, type Options } from "../../../../support/whole-cluster";
import {
  controller,
  finalized,
  idOf,
  ownedBy,
  runningPodOf,
  worldOf,
  withMetadata,
  type Objects,
} from "../../../../support/worlds";
import { balancer, decisionsOf, held, node } from "./roles-support";

const IP = "203.0.113.9";
const status = { loadBalancer: { ingress: [{ ip: IP }] } };

function front(id: string, spec = {}, metadata = {}) {
  const [namespace, name] = id.split("/");
  const usual = { type: "LoadBalancer", selector: { app: name }, ports: [{ port: 443 }] };
  return manifest("v1", "Service", { namespace, name, ...metadata }, { spec: { ...usual, ...spec }, status });
}

const ingress = (name: string, host: string) =>
  manifest("networking.k8s.io/v1", "Ingress", { namespace: "edge", name }, { spec: { rules: [{ host }] }, status });

function drainThrough(server: string, options: Options, ...given: Objects) {
  const { objects, kinds } = worldOf(...given);
  return planOfDrain(options, new World(objects, kinds, [], undefined, undefined, server));
}

const master = node("cp");
const selector = { component: "kube-apiserver" };
const apiServer = (namespace: string, metadata = {}) =>
  pod({ name: "kube-apiserver-cp", namespace, labels: selector, ...metadata });
const [kubernetes, staticPod] = [
  service({ name: "kubernetes", namespace: "default", spec: { ports: [{ port: 443, targetPort: 6443 }] } }),
  apiServer("kube-system", ownedBy(master)),
];
const [DNS, DNS_LABEL] = [{ ports: [{ port: 53 }] }, { labels: { "k8s-app": "kube-dns" } }];
const copied = { selector: undefined, ports: [{ port: 6443, targetPort: 6443 }] };

describe("a load balancer that the cluster cannot work without", () => {
  const staying = {
    "selects the API server's pods": [front("kube-system/api", { selector })],
    "is the API server's own Service": [front("default/kubernetes")],
    "is given the endpoints of that Service": [front("default/vip", copied)],
    "is the cluster's name service": [front("kube-system/kube-dns", { ports: [{ port: 53 }] })],
    "is that service under another name": [front("kube-system/coredns", DNS, DNS_LABEL)],
    "asks for the server's name": [front("edge/proxy", {}, { annotations: { "dns.io/hostname": "a.io,api.io" } })],
    "routes the server's name, or carries that route": [ingress("api", "api.io"), front("edge/nginx")],
  };
  for (const [how, objects] of Object.entries(staying))
    test(`stays if it ${how}`, () => {
      for (const options of [{}, EVERYTHING]) {
        const rest = [master, staticPod, kubernetes, balancer];
        const { members, refusals, left } = drainThrough("https://api.io/k8s", options, rest, objects);
        assert.deepEqual([members, refusals, Object.keys(left).sort()], [ids(balancer), [], ids(objects)]);
      }
    });

  test("stays if it has the server's address and port, while the others on that address go", () => {
    const [api, others] = [front("edge/api", { ports: [{ port: 6443 }] }), [front("edge/web"), ingress("a", "a.io")]];
    assert.deepEqual(drainThrough(`https://${IP}:6443`, {}, api, others).members, ids(others));
    assert.deepEqual(drainThrough("https://203.0.113.10:6443", {}, api, others).members, ids(api, others));
  });

  test("keeps its owners", () => {
    const gateway = manifest("gateway.networking.k8s.io/v1", "Gateway", { namespace: "edge", name: "api" });
    for (const owner of [gateway, held("Proxy.edge.io", "api", { namespace: "edge" })]) {
      const { members, refusals } = drainThrough(
        `https://${IP}`,
        EVERYTHING,
        owner,
        front("edge/a", {}, ownedBy(owner)),
      );
      assert.deepEqual([members, refusals], [[], []]);
    }
  });

  test("needs keep if a finalizer shows that it would outlive the cluster, and that keeps no other", () => {
    for (const finalizer of ["service.kubernetes.io/load-balancer-cleanup", "cloud.io/cleanup"]) {
      const [api, web] = [front("default/kubernetes"), balancer].map((one) => finalized(one, finalizer));
      assert.deepEqual(planOfDrain(EVERYTHING, api, web).refusals, [`external: ${idOf(api)}`]);
      const [{ key, choices }] = decisionsOf({}, api, web);
      assert.deepEqual(choices, ["keep"]);
      assert.deepEqual(planOfDrain({ externalKinds: { [key]: "keep" } }, api, web).writes, [`delete ${idOf(web)}`]);
    }
  });

  test("is not any Service without a selector that leads to the port of HTTPS", () => {
    const ports = [{ port: 443, targetPort: 443 }];
    const proxy = front("default/proxy", { ...copied, ports });
    assert.deepEqual(planOfDrain({}, { ...kubernetes, spec: { ports } }, proxy).members, ids(proxy));
  });

  test("is not a copy of the name service that is open to the outside", () => {
    const inner = front("kube-system/coredns", { ...DNS, type: "ClusterIP" }, DNS_LABEL);
    const copy = front("kube-system/public", DNS, DNS_LABEL);
    assert.deepEqual(planOfDrain({}, inner, copy).members, ids(copy));
  });

  test("is not one for a hosted cluster's API server, or for another name server", () => {
    const others = [
      front("tenant/api", { selector }),
      front("tenant/machines", copied),
      front("default/database", { ...copied, ports: [{ port: 5432, targetPort: 5432 }] }),
      withMetadata(front("default/guest", copied), ownedBy(master)),
      front("kube-system/public-dns", { ports: [{ port: 53 }] }),
    ];
    const { members } = planOfDrain({}, master, staticPod, kubernetes, apiServer("tenant"), others);
    assert.deepEqual(members, ids(others));
  });
});

describe("a proxy that carries the teardown's own connection", () => {
  const EDGE = { namespace: "edge" };
  const proxy = deployment({ name: "proxy", ...EDGE });
  const selecting = { selector: proxy.spec.template.metadata.labels };
  const inner = front("edge/inner", { ...selecting, type: "ClusterIP" });
  const paths = [{ backend: { service: { name: "inner" } } }];
  const routing = { ...ingress("api", "api.io"), spec: { rules: [{ host: "api.io", http: { paths } }] } };
  const GATEWAY_API = "gateway.networking.k8s.io/v1";
  const gateway = manifest(
    GATEWAY_API,
    "Gateway",
    { name: "web", ...EDGE },
    { status: { addresses: [{ value: IP }] } },
  );
  const route = manifest(
    GATEWAY_API,
    "HTTPRoute",
    { name: "api", ...EDGE },
    {
      spec: {
        hostnames: ["api.io"],
        parentRefs: [{ kind: "Gateway", name: "web" }],
        rules: [{ backendRefs: [{ kind: "Service", name: "inner" }] }],
      },
    },
  );
  const dialling = (url: string, right) =>
    controller("agent", [right], {
      podSpec: { containers: [{ name: "agent", image: "agent", args: [`--to=${url}`] }] },
    });
  const [IMPERSONATES, ADMINISTERS] = [rule("", "users", "impersonate"), rule("*", "*", "*")];
  const refusalsOn = (nodes: string[], server: string, [workload, ...rest], options: Options = {}) => {
    const pods = nodes.map((name) => withMetadata(runningPodOf(workload, name), { name: `proxy-on-${name}` }));
    return drainThrough(server, options, autoscaled().all, workload, pods, rest).refusals;
  };

  const ways = {
    "behind a load balancer": [`https://${IP}`, [proxy, front("edge/api", selecting)]],
    "behind an Ingress": ["https://api.io", [proxy, inner, routing]],
    "that serves that Ingress": ["https://api.io", [proxy, routing, front("edge/nginx", selecting)]],
    "behind a Gateway's route": ["https://api.io", [proxy, inner, gateway, route]],
    "that dials out and acts as each user": ["https://api.io", dialling("wss://api.io:443", IMPERSONATES)],
    "that dials out to a hub of clusters": ["https://api.io/clusters/a", dialling("https://api.io", ADMINISTERS)],
  };
  for (const [how, [server, objects]] of Object.entries(ways))
    test(`is a dead end only if all its nodes go: one ${how}`, () => {
      assert.deepEqual(refusalsOn(["launched"], server, objects), [`dead-end: ${idOf(objects[0])}`]);
      assert.deepEqual(refusalsOn(["launched", "fixed"], server, objects), []);
      assert.deepEqual(refusalsOn([], server, objects), []);
      assert.deepEqual(refusalsOn(["launched"], "https://direct.io", objects), []);
      assert.deepEqual(refusalsOn(["launched"], server, objects, { dependents: "keep" }), []);
    });

  test("is a dead end if it would go for the sake of its claim", () => {
    const stateful = statefulSet({ name: "proxy", ...EDGE, volumes: [claimVolume("data")] });
    const objects = [stateful, inner, routing, ...disk("data", "disk.io", EDGE)];
    assert.deepEqual(refusalsOn(["fixed"], "https://api.io", objects, EVERYTHING), [`dead-end: ${idOf(stateful)}`]);
    assert.deepEqual(refusalsOn(["fixed"], "https://api.io", objects, { volumes: "keep" }), []);
  });

  test("is not a tool that only calls the same server", () => {
    assert.deepEqual(refusalsOn(["launched"], "https://api.io", dialling("https://api.io", ADMINISTERS)), []);
    const runner = dialling("https://api.io", rule("", "pods", "*"));
    assert.deepEqual(refusalsOn(["launched"], "https://api.io/clusters/a", runner), []);
  });

  test("keeps the Gateway of its route, and that Gateway's Service", () => {
    const { members } = drainThrough("https://api.io", {}, gateway, route, front("edge/envoy"), balancer);
    assert.deepEqual(members, ids(balancer));
  });
});

describe("a load balancer that only resembles one of the cluster's own goes", () => {
  const gone = (server: string, ...objects: Objects) => drainThrough(server, {}, master, ...objects).members;

  test("if it is one of two name servers with Kubernetes' label, or the one without that label", () => {
    const [first, second] = ["one", "two"].map((name) => front(`kube-system/${name}`, DNS, DNS_LABEL));
    assert.deepEqual(gone("https://api.io", first, second), ids(first, second));
    const [unlabelled, metrics] = [front("kube-system/public", DNS), front("kube-system/metrics", {}, DNS_LABEL)];
    assert.deepEqual(gone("https://api.io", first, unlabelled, metrics), ids(unlabelled, metrics));
  });

  test("if it selects another static pod, or an API server that a workload runs", () => {
    const api = front("kube-system/api", { selector });
    const hosted = statefulSet({ name: "tenant", namespace: "kube-system" });
    for (const pods of [
      [withMetadata(staticPod, { name: "etcd-cp" })],
      [hosted, apiServer("kube-system", ownedBy(hosted))],
    ])
      assert.deepEqual(gone("https://api.io", api, pods), ids(api));
  });

  test("if it is an Ingress for the server's name, and the server is not on a port of the web", () => {
    const route = ingress("api", "api.io");
    assert.deepEqual(gone("https://api.io:6443", route), ids(route));
  });

  test("if it listens on the port of HTTPS, and the connection is plain HTTP", () => {
    const [secure, plain] = [front("edge/secure"), front("edge/plain", { ports: [{ port: 80 }] })];
    assert.deepEqual(gone(`http://${IP}`, secure, plain), ids(secure));
  });
});
