import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { describe, test } from "node:test";
import { apiServerOf, bindCluster } from "../../../provider/stack/cluster-binding";
import { kubeconfigIn } from "../../../provider/stack/cluster-outputs";
import { resource, stackOf } from "../../support/stacks";

function authority(subject: string) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "/dev/null"];
  const pem = execFileSync("openssl", ["req", "-x509", ...key, "-subj", subject], { stdio: "pipe" }).toString();
  return { pem, data: base64(pem), print: new X509Certificate(pem).fingerprint256.replaceAll(":", "").toLowerCase() };
}
const base64 = (text) => Buffer.from(text).toString("base64");
const CAS = { a: authority("/CN=kubernetes"), b: authority("/CN=kubernetes") };
const NOW = Date.parse("2026-05-01T12:00:00Z");
const made = (minutesAgo) => ({ created: new Date(NOW - minutesAgo * 60_000).toISOString() });
const kubeconfig = (url, ca) =>
  `clusters:\n- cluster:\n    certificate-authority-data: ${ca.data}\n    server: ${url}\n  name: c\ncontexts: []\n`;
const one = (type, name, outputs, more = {}) => resource(type, name, { outputs, ...made(10), ...more });
const componentOf = (type, name) => resource(type, name, { custom: false, id: undefined });
const serverAt = (url, ca?, minutesAgo = 10) => ({
  url,
  authorities: ca ? [ca.print] : [],
  createdAt: NOW - minutesAgo * 60_000,
});
const bind = (resources, given, server, more = {}) =>
  bindCluster({ cluster: given.urn, server, ...more }, stackOf(...resources));
const boundTo = ({ urn, id }) => ({ urn, id });

function eks(name, more = {}) {
  const url = `https://${name.toUpperCase()}4F2A.gr7.us-east-1.eks.amazonaws.com`;
  const outputs = { endpoint: url, certificateAuthority: { data: CAS[name].data }, arn: `arn:aws:eks:::${name}` };
  const cluster = one("aws:eks/cluster:Cluster", name, outputs, more);
  return { url, cluster, resources: [cluster] };
}

/** Each makes cluster `a` or `b`. The first of `resources` is given to the guard, and `cluster` is the right answer. */
const SHAPES = {
  EKS: eks,
  "eks.Cluster"(name) {
    const given = componentOf("eks:index:Cluster", `${name}-all`);
    const parent = given.urn;
    const role = one("aws:iam/role:Role", `${name}-role`, { policy: '{"Service":"eks.amazonaws.com"}' }, { parent });
    const { url, cluster } = eks(name, { parent, dependencies: [role.urn] });
    const after = { parent, dependencies: [cluster.urn] };
    const userData = base64(
      `#!/bin/bash\nbootstrap.sh --apiserver-endpoint "${url}" --b64-cluster-ca ${CAS[name].data}`,
    );
    const others = [
      one("aws:ec2/launchTemplate:LaunchTemplate", `${name}-nodes`, { userData }, after),
      one("pulumi:providers:kubernetes", `${name}-k8s`, { kubeconfig: kubeconfig(url, CAS[name]) }, { parent }),
      one("aws:rds/cluster:Cluster", `${name}-db`, { endpoint: "db.rds.amazonaws.com", port: 5432 }, { parent }),
    ];
    return { url, cluster, resources: [given, role, cluster, ...others] };
  },
  GKE(name) {
    const endpoint = name === "a" ? "34.1.2.3" : "34.1.2.30";
    const privateClusterConfig = { privateEndpoint: "172.16.0.2", publicEndpoint: endpoint };
    const outputs = { endpoint, privateClusterConfig, masterAuth: { clusterCaCertificate: CAS[name].data } };
    const cluster = one("gcp:container/cluster:Cluster", name, outputs);
    return { url: `https://${endpoint}`, cluster, resources: [cluster] };
  },
  AKS(name) {
    const fqdn = `${name}-dns.hcp.eastus.azmk8s.io`;
    const cluster = one("azure-native:containerservice:ManagedCluster", name, { fqdn, dnsPrefix: name });
    return { url: `https://${fqdn}:443`, cluster, resources: [cluster] };
  },
  DigitalOcean(name) {
    const endpoint = `https://${name}.k8s.ondigitalocean.com`;
    const kubeConfigs = { "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", ciphertext: "x" };
    const cluster = one("digitalocean:index/kubernetesCluster:KubernetesCluster", name, { endpoint, kubeConfigs });
    return { url: endpoint, cluster, resources: [cluster] };
  },
  Linode(name) {
    const url = `https://${name}.linodelke.net:443`;
    const cluster = one("linode:index/lkeCluster:LkeCluster", name, { kubeconfig: base64(kubeconfig(url, CAS[name])) });
    return { url, cluster, resources: [cluster] };
  },
  "kind, printing its kubeconfig"(name) {
    const url = `https://127.0.0.1:${name === "a" ? 4100 : 41000}`;
    const cluster = one("command:local:Command", name, { stdout: kubeconfig(url, CAS[name]) });
    return { url, cluster, resources: [cluster] };
  },
};

for (const [title, shape] of Object.entries(SHAPES)) {
  describe(title, () => {
    const [a, b] = [shape("a"), shape("b")];
    const both = [...a.resources, ...b.resources];

    test("is bound, alone and beside a second cluster", () => {
      for (const resources of [a.resources, both])
        assert.deepEqual(bind(resources, a.resources[0], serverAt(a.url, CAS.a, 9999)), boundTo(a.cluster));
    });

    test("is not taken for another cluster, even if the connection depends on it", () => {
      for (const resources of [a.resources, both]) {
        const { problem } = bind(resources, a.resources[0], serverAt(b.url, CAS.b), { connection: [a.cluster.urn] });
        assert.match(problem, /does not lead to cluster a/);
        assert.ok(problem.includes(b.url) && problem.includes(new URL(a.url).hostname), problem);
      }
    });

    test("is found in a component that holds a second cluster too", () => {
      const platform = componentOf("acme:index:Platform", "platform");
      const resources = [platform, ...both.map((each) => ({ parent: platform.urn, ...each }))];
      assert.deepEqual(bind(resources, platform, serverAt(b.url, CAS.b)), boundTo(b.cluster));
    });
  });
}

test("a tunnel is proved by the authority, and otherwise needs the argument server", () => {
  const tunnel = "https://localhost:8443";
  const [{ cluster }, aks] = [eks("a"), SHAPES.AKS("a").cluster];
  assert.deepEqual(bind([cluster], cluster, serverAt(tunnel, CAS.a)), boundTo(cluster));
  assert.match(bind([aks], aks, serverAt(tunnel, CAS.a)).problem, /does not lead/);
  assert.deepEqual(bind([aks], aks, serverAt(tunnel, CAS.a), { statedUrl: `${tunnel}/` }), boundTo(aks));
  assert.match(
    bind([aks], aks, serverAt("https://localhost:9443"), { statedUrl: tunnel }).problem,
    /server is https:\/\/localhost:8443, but the connection leads to https:\/\/localhost:9443/,
  );
});

test("a private address that two clusters share proves nothing", () => {
  const gke = SHAPES.GKE("a").cluster;
  assert.match(bind([gke], gke, serverAt("https://172.16.0.2", CAS.b)).problem, /does not lead/);

  const machine = one("hcloud:index/server:Server", "a", { ipv4Address: "10.0.0.2" });
  assert.deepEqual(bind([machine], machine, serverAt("https://10.0.0.2:6443")), boundTo(machine));
  assert.match(bind([machine], machine, serverAt("https://10.0.0.2:6443", CAS.b, 9999)).problem, /Nothing shows/);
});

test("an authority that many clusters have proves nothing, and nor does a proxy's host", async () => {
  for (const ca of [authority("/CN=minikubeCA"), authority("/C=US/O=Public/CN=Root")]) {
    const cluster = one("command:local:Command", "a", { stdout: kubeconfig("https://192.168.49.2:8443", ca) });
    assert.match(bind([cluster], cluster, serverAt("https://192.168.58.2:8443", ca)).problem, /does not lead/);
  }
  const behind = (id) => `https://rancher.example.com/k8s/clusters/${id}`;
  const cluster = one("rancher2:index/cluster:Cluster", "a", { kubeConfig: kubeconfig(behind("c-a"), CAS.a) });
  const reached = (id) => apiServerOf({ server: behind(id), authorities: [CAS.a.print], get: async () => undefined });
  assert.match(bind([cluster], cluster, await reached("c-b")).problem, /does not lead/);
  assert.deepEqual(bind([cluster], cluster, await reached("c-a")), boundTo(cluster));
});

test("a part that was merely given another cluster's kubeconfig does not make that the component's cluster", () => {
  const platform = componentOf("acme:index:Platform", "platform");
  const [parent, hub] = [platform.urn, eks("b").url];
  const resources = [
    platform,
    eks("a", { parent }).cluster,
    one("command:local:Command", "register", { environment: { KUBECONFIG: kubeconfig(hub, CAS.b) } }, { parent }),
    one("kubernetes:core/v1:Secret", "hub", { kubeconfig: kubeconfig(hub, CAS.b) }, { parent }),
  ];
  assert.match(bind(resources, platform, serverAt(hub, CAS.b)).problem, /does not lead/);
});

describe("a kind cluster whose outputs name no server", () => {
  const kind = (name, more = {}) =>
    one("command:local:Command", name, { stdout: "" }, { inputs: { create: "kind create cluster" }, ...more });
  const [a, b] = [kind("a"), kind("b", { dependencies: [kind("a").urn] })];
  const providerAfter = ({ urn }) => resource("pulumi:providers:kubernetes", "p", { dependencies: [urn] });
  const local = (minutesAgo) => serverAt("https://127.0.0.1:4100", CAS.a, minutesAgo);

  test("is accepted if it is of the server's age, and the only cluster", () => {
    assert.deepEqual(bind([a], a, local(100)), boundTo(a));
    assert.match(bind([a], a, local(140)).problem, /not made at the same time/);
    assert.match(bind([a], a, { ...local(10), createdAt: undefined }).problem, /age is no evidence/);
    assert.match(bind([a, b], a, local(10)).problem, /second cluster, b/);
    assert.match(bindCluster({ cluster: a.urn, server: local(10) }, undefined).problem, /state cannot be read/);
  });

  test("is accepted if the connection depends on it, unless that is through a second cluster", () => {
    const provider = providerAfter(b);
    const connection = [provider.urn];
    assert.deepEqual(bind([a, b, provider], b, local(9999), { connection }), boundTo(b));
    assert.match(bind([a, b, provider], a, local(10), { connection }).problem, /second cluster, b/);
  });

  test("is not taken for a cluster that another resource is proved to be", () => {
    const { url, cluster } = eks("b");
    const provider = providerAfter(a);
    const { problem } = bind([a, cluster, provider], a, serverAt(url, CAS.b), { connection: [provider.urn] });
    assert.match(problem, /it is cluster b/);
  });
});

test("a component in which no part stands out is the cluster as a whole", () => {
  const talos = componentOf("acme:index:Talos", "talos");
  const machines = ["m1", "m2"].map((name) => one("hcloud:index/server:Server", name, {}, { parent: talos.urn }));
  assert.deepEqual(bind([talos, ...machines], talos, serverAt("https://lb.example.com:6443")), { urn: talos.urn });
});

test("a cluster's own kubeconfig is found as text, as an object, in a list and in base64", () => {
  const text = kubeconfig("https://a.example.com", CAS.a);
  const object = { clusters: [{ cluster: { server: "https://a.example.com" } }], contexts: [] };
  const given = [
    { kubeconfigRaw: text },
    { kubeconfig: object },
    { kubeConfigs: [{ host: "https://a.example.com", rawConfig: text }] },
    { kubeconfig: base64(text) },
    { stdout: "Creating cluster", environment: { KUBECONFIG: text } },
  ];
  assert.deepEqual(given.map(kubeconfigIn), [text, JSON.stringify(object), text, text, undefined]);
});
