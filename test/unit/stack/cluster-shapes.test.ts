// The binding and the fate together, for the outputs that providers other than the main clouds' give.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { bindCluster } from "../../../provider/stack/cluster-binding";
import { clusterFate } from "../../../provider/stack/cluster-fate";
import { SECRET, SIGNATURE } from "../../../provider/stack/export-format";
import { operationOf } from "../../../provider/stack/operation";
import { resource, stackOf } from "../../support/stacks";

const secret = { [SIGNATURE]: SECRET, ciphertext: "x" };
const kubeconfig = (url) => `clusters:\n- cluster:\n    server: ${url}\n  name: ${"c".repeat(40)}\ncontexts: []\n`;
const platform = resource("acme:index:Platform", "platform", { custom: false, id: undefined });
const part = (type, name, outputs, more = {}) => resource(type, name, { parent: platform.urn, outputs, ...more });
const RETAINED = { retainOnDelete: true };

/** What a guard that is given the first resource, and whose connection depends on it, finds in a destroy. */
function outcome(url, given, resources, command = "destroy") {
  const stack = stackOf(platform, ...resources);
  const bound = bindCluster({ cluster: given.urn, server: { url, authorities: [] }, connection: [given.urn] }, stack);
  if ("problem" in bound) return "unbound";
  return clusterFate(stack, stack.get(bound.urn), operationOf({ args: command.split(" "), joined: false }, {})).is;
}

/** By type, the outputs of a cluster on that host, and the port of its API server. */
const MANAGED = {
  "aws-native:eks:Cluster": [(host) => ({ endpoint: `https://${host}` }), 443],
  "azure-native:containerservice/v20240901:ManagedCluster": [(host) => ({ privateFQDN: host }), 443],
  "azure:containerservice/kubernetesCluster:KubernetesCluster": [
    (host) => ({ fqdn: "", privateFqdn: host, kubeConfigRaw: secret }),
    443,
  ],
  "google-native:container/v1:Cluster": [
    (host) => ({ endpoint: "10.0.0.2", controlPlaneEndpointsConfig: { dnsEndpointConfig: { endpoint: host } } }),
    443,
  ],
  "linode:index/lkeCluster:LkeCluster": [
    (host) => ({ apiEndpoints: [`https://${host}:443`], kubeconfig: secret }),
    443,
  ],
  "civo:index/kubernetesCluster:KubernetesCluster": [(host) => ({ apiEndpoint: `https://${host}:6443` }), 6443],
  "scaleway:kubernetes/cluster:Cluster": [(host) => ({ apiserverUrl: `https://${host}:6443` }), 6443],
  "vultr:index/kubernetes:Kubernetes": [(host) => ({ endpoint: host, kubeConfig: secret }), 6443],
  "oci:ContainerEngine/cluster:Cluster": [(host) => ({ endpoints: [{ publicEndpoint: `${host}:6443` }] }), 6443],
  "alicloud:cs/managedKubernetes:ManagedKubernetes": [
    (host) => ({ connections: { apiServerInternet: `https://${host}:6443` } }),
    6443,
  ],
  "exoscale:index/sksCluster:SksCluster": [(host) => ({ endpoint: `https://${host}` }), 443],
  "rancher2:index/clusterV2:ClusterV2": [(host) => ({ kubeConfig: kubeconfig(`https://${host}`) }), 443],
};

for (const [type, [outputsAt, port]] of Object.entries(MANAGED)) {
  describe(type, () => {
    const cluster = (name, more = {}) => part(type, name, outputsAt(`${name}.example.com`), more);
    const at = (name) => `https://${name}.example.com:${port}`;
    const database = part("aws:rds/cluster:Cluster", "db", { endpoint: "db.example.com", port: 5432 }, RETAINED);

    test("has its own fate, beside a second cluster and a database", () => {
      const all = [cluster("a"), cluster("b", RETAINED), cluster("c", { external: true }), database];
      assert.deepEqual(
        ["a", "b", "c"].map((name) => outcome(at(name), platform, all)),
        ["goes", "stays", "stays"],
      );
    });

    test("is not taken for another cluster", () => {
      assert.equal(outcome(at("b"), cluster("a"), [cluster("a")]), "unbound");
    });
  });
}

describe("what only names a cluster does not decide its fate:", () => {
  const [ip, url] = ["203.0.113.7", "https://203.0.113.7:6443"];
  const machine = (more = {}, outputs = {}) => part("hcloud:index/server:Server", "machine", outputs, more);
  const after = { dependencies: [machine().urn] };
  const talos = { endpoint: "10.0.0.2", clientConfiguration: secret };
  const naming = (type, outputs) => (more) => part(type, "naming", outputs, { ...after, ...more });
  const NAMING = {
    "Talos's kubeconfig": naming("talos:cluster/kubeconfig:Kubeconfig", { ...talos, kubeconfigRaw: kubeconfig(url) }),
    "Talos's bootstrap": naming("talos:machine/bootstrap:Bootstrap", talos),
    "Rancher's sync": naming("rancher2:index/clusterSync:ClusterSync", { kubeConfig: kubeconfig(url) }),
    "a remote command": naming("command:remote:Command", { stdout: kubeconfig(url) }),
    "an elastic address": naming("aws:ec2/eip:Eip", { publicIp: ip }),
    "a load balancer": naming("hcloud:index/loadBalancer:LoadBalancer", { ipv4: ip }),
  };

  const ADDRESSES = ["an elastic address", "a load balancer"];

  test("an address that is given as the cluster shows nothing of its machines", () => {
    for (const given of ADDRESSES.map((title) => NAMING[title]({})))
      assert.equal(outcome(url, given, [machine(), given]), "may-go");
  });

  test("what only registers a cluster with another service does not show that the cluster goes", () => {
    const fateOf = (type, inputs = {}) => {
      const given = { ...naming(type, { kubeConfig: kubeconfig(url) })({}), inputs };
      return outcome(url, given, [machine(), given]);
    };
    const rancher = "rancher2:index/cluster:Cluster";
    const registrations = ["argocd:index/cluster:Cluster", "azure-native:kubernetes:ConnectedCluster", rancher];
    for (const type of registrations) assert.equal(fateOf(type), "may-go", type);
    assert.equal(fateOf(rancher, { eksConfigV2: { imported: true } }), "may-go");
    assert.equal(fateOf(rancher, { eksConfigV2: { region: "eu-west-1" } }), "goes");
  });

  for (const [title, named] of Object.entries(NAMING)) {
    const ways = {
      "in a component": platform,
      ...(!ADDRESSES.includes(title) && { "given as the cluster": named({}) }),
    };
    for (const [how, given] of Object.entries(ways)) {
      const fate = (...resources) => outcome(url, given, resources);
      test(`${title}, ${how}, goes with its machine`, () => assert.equal(fate(machine(), named({})), "goes"));
      test(`${title}, ${how}, does not keep it`, () => assert.equal(fate(machine(), named(RETAINED)), "goes"));
      test(`${title}, ${how}, stays with it`, () => assert.equal(fate(machine(RETAINED), named({})), "stays"));
    }
  }

  test("a kubeconfig leads to its own machines, whatever else the component keeps", () => {
    const others = [part("aws:s3/bucket:Bucket", "backups", {}, RETAINED), part("tls:index:Cert", "ca", { ip })];
    assert.equal(outcome(url, platform, [...others, machine(), NAMING["Talos's kubeconfig"]({})]), "goes");
  });

  test("with no machine in the stack, nothing is drained and nothing is let go", () => {
    const alone = NAMING["Talos's kubeconfig"]({ dependencies: [] });
    for (const given of [platform, alone]) assert.equal(outcome(url, given, [alone]), "may-go");
  });

  test("but one whose delete uninstalls the cluster does", () => {
    const k3s = NAMING["a remote command"]({ inputs: { delete: "k3s-uninstall.sh" } });
    const reset = { ...after, inputs: { onDestroy: { reset: true } } };
    const config = part("talos:machine/configurationApply:ConfigurationApply", "config", talos, reset);
    for (const given of [k3s, config]) assert.equal(outcome(url, given, [machine(RETAINED), given]), "goes");
  });

  for (const name of ["disableApiTermination", "destroyProtected", "protected", "protection"]) {
    test(`a machine with ${name} cannot go`, () => {
      const fateWith = (value) => outcome(url, platform, [machine({}, { ip, [name]: value })]);
      assert.deepEqual([true, false].map(fateWith), ["cannot-go", "goes"]);
    });
  }

  test("a setting that is an encrypted secret may be on", () => {
    for (const name of ["deletionProtection", "deletionPolicy"])
      assert.equal(outcome(url, platform, [machine({}, { ip, [name]: secret })]), "may-go");
  });
});
