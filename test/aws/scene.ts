import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import {
  ingress,
  loadBalancerService,
  manifest,
  namespace,
  service,
  statefulSet,
  storageClass,
  until,
  type Json,
  type KubeObject,
  type Rig,
} from "../rig";
import { AwsCloud } from "../rig/aws/cloud";
import { AwsController, ON_LAUNCHED_NODES } from "../rig/aws/controllers";

export const RIG_OPTIONS = { node: false, clusterIps: true };
export const shop = { namespace: "shop" };
const PATIENCE = { timeoutMs: 300_000 };

const hostname = (name: string) => ({ "external-dns.alpha.kubernetes.io/hostname": `${name}.example.test` });
const backend = (name: string) => service({ name, ...shop, spec: { type: "NodePort", selector: { app: "db" } } });

export function albIngress(name: string, { group = undefined, className = "alb" } = {}): KubeObject[] {
  const annotations = { ...hostname(name), "alb.ingress.kubernetes.io/group.name": group };
  const path = { path: "/", pathType: "Prefix", backend: { service: { name, port: { number: 80 } } } };
  const spec = { defaultBackend: undefined, rules: [{ host: `${name}.example.test`, http: { paths: [path] } }] };
  return [backend(name), ingress({ name, ...shop, className, annotations, spec })];
}

/** What people deploy later, and no Pulumi program knows of: three balancers, two disks and their DNS names. */
const APPS = [
  storageClass({ name: "gp3", provisioner: "ebs.csi.aws.com", volumeBindingMode: "WaitForFirstConsumer" }),
  statefulSet({ name: "db", ...shop, storageClass: "gp3", replicas: 2, podSpec: { nodeSelector: ON_LAUNCHED_NODES } }),
  ...albIngress("web", { group: "front" }),
  ...albIngress("api", { group: "front" }),
  ...albIngress("admin"),
  loadBalancerService({ name: "mail", ...shop, annotations: hostname("mail"), spec: { selector: { app: "db" } } }),
];

function nodePool({ cluster, image }: AwsCloud["network"]): KubeObject[] {
  const terms = [{ tags: { "karpenter.sh/discovery": cluster } }];
  const settings = { role: "node", amiFamily: "Custom", amiSelectorTerms: [{ id: image }] };
  const nodeClassRef = { group: "karpenter.k8s.aws", kind: "EC2NodeClass", name: "default" };
  const requirements = [{ key: "karpenter.sh/capacity-type", operator: "In", values: ["on-demand"] }];
  return [
    manifest("karpenter.k8s.aws/v1", "EC2NodeClass", nodeClassRef, {
      spec: { ...settings, subnetSelectorTerms: terms, securityGroupSelectorTerms: terms },
    }),
    manifest("karpenter.sh/v1", "NodePool", nodeClassRef, {
      spec: { template: { spec: { nodeClassRef, requirements } }, disruption: { consolidateAfter: "Never" } },
    }),
  ];
}

/**
 * An EKS-like cluster with all five controllers. Those for balancers and disks run on a node that Karpenter launches.
 * `install` applies the add-ons, one step after the other.
 */
export async function awsCluster(rig: Rig, install: (steps: KubeObject[][]) => Promise<unknown>, dnsValues?: Json) {
  const cloud = await AwsCloud.start(rig);
  const controllers = await Promise.all([
    AwsController.add(rig, cloud, "aws-load-balancer-controller"),
    AwsController.add(rig, cloud, "aws-ebs-csi-driver"),
    AwsController.add(rig, cloud, "karpenter"),
    AwsController.add(rig, cloud, "aws-cloud-controller-manager"),
    AwsController.add(rig, cloud, "external-dns", dnsValues),
  ]);
  const [balancers, disks, ...others] = controllers;
  await rig.api.apply(...controllers.map(({ crds }) => crds));
  // The load balancer controller's webhook claims every later Service, so the classic balancer comes first.
  await rig.api.apply(namespace("shop"), loadBalancerService({ name: "classic", ...shop }));

  // Its webhooks come last, as a stand-in pod is ready before the program in it listens.
  const webhooks = balancers.manifests.filter(({ kind }) => kind.endsWith("WebhookConfiguration"));
  await install([
    others.flatMap(({ manifests }) => manifests),
    nodePool(cloud.network),
    [...disks.manifests, ...balancers.manifests.filter((object) => !webhooks.includes(object))],
    webhooks,
  ]);

  /** Waits until the cloud holds exactly this many of each of these sorts. */
  async function untilCloudHas(wanted: Record<string, number>): Promise<void> {
    const counts = async () => {
      const holdings = await cloud.holdings();
      return Object.fromEntries(Object.keys(wanted).map((sort) => [sort, holdings[sort]?.length ?? 0]));
    };
    await until(async () => isDeepStrictEqual(await counts(), wanted), PATIENCE).catch(async () =>
      assert.fail(`The cloud has ${JSON.stringify(await cloud.holdings())}.\n${logs()}`),
    );
  }
  const logs = () => controllers.map((one) => `--- ${one.name}\n${one.log().slice(-2500)}`).join("\n");
  const untilWebhookAnswers = () => {
    const probe = () => rig.api.request("POST", "/api/v1/namespaces/shop/services?dryRun=All", backend("probe"));
    return until(() => probe().catch(() => false), PATIENCE).catch(() => assert.fail(logs()));
  };

  await untilWebhookAnswers();
  await rig.api.apply(APPS);
  await untilCloudHas({ balancers: 4, disks: 2, records: 4 });
  const isRunning = async () => (await rig.api.get(APPS[1]))?.status.readyReplicas === 2;
  await until(isRunning, { ...PATIENCE, what: "the database to mount its disks" });
  return { cloud, karpenter: others[0], untilCloudHas, untilWebhookAnswers };
}
