// The tests of this file follow each other on one cluster. The last drains it.
import { loadAll } from "js-yaml";
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { before, describe, test } from "node:test";
import { commandLine } from "../cluster/command-line";
import { standing, succeeds } from "../pulumi/declared";
import { checkout, gateway, GATEWAY_API, manifest, ref, toYaml, until, useRig, type KubeObject } from "../rig";
import { inNetworkNamespace } from "../rig/aws/network-namespace";
import { awsPrograms } from "../rig/aws/programs";
import { albIngress, awsCluster, RIG_OPTIONS, shop } from "./scene";

const DRAIN = "delete --whole-cluster --context rig --volumes delete --yes";

async function gatewayApi(): Promise<KubeObject[]> {
  const folder = path.join(await awsPrograms(), "gateway-api");
  const objects = fs.readdirSync(folder).flatMap((file) => loadAll(fs.readFileSync(path.join(folder, file), "utf8")));
  return (objects as KubeObject[]).filter((object) => object?.kind === "CustomResourceDefinition");
}

function gatewayWithSettings(): KubeObject[] {
  const [settings, targets] = ["LoadBalancerConfiguration", "TargetGroupConfiguration"];
  const infrastructure = { parametersRef: { group: "gateway.k8s.aws", kind: settings, name: "edge" } };
  const route = { parentRefs: [{ name: "edge" }], rules: [{ backendRefs: [{ name: "web", port: 80 }] }] };
  const named = { name: "edge", ...shop };
  return [
    manifest(GATEWAY_API, "GatewayClass", { name: "alb" }, { spec: { controllerName: "gateway.k8s.aws/alb" } }),
    manifest("gateway.k8s.aws/v1beta1", settings, named, { spec: { scheme: "internal" } }),
    manifest("gateway.k8s.aws/v1beta1", targets, named, { spec: { targetReference: { name: "web" } } }),
    gateway({ ...named, className: "alb", spec: { infrastructure } }),
    manifest(GATEWAY_API, "HTTPRoute", named, { spec: route }),
  ];
}

inNetworkNamespace(() =>
  describe("the command, on the real AWS controllers", () => {
    const rig = useRig(RIG_OPTIONS);
    const { cli, json, shell } = commandLine(rig);
    let cluster: Awaited<ReturnType<typeof awsCluster>>;
    before(async () => {
      await rig.api.apply(await gatewayApi());
      cluster = await awsCluster(rig, (steps) => rig.api.apply(...steps));
    });

    function withAwsCli(script: string): Promise<string> {
      const { env, python, network } = cluster.cloud;
      const variables = { ...env, PYTHON: python, CLUSTER: network.cluster };
      return succeeds(shell(`set -e; aws() { "$PYTHON" -m awscli "$@"; }\n${script}`, { env: variables }));
    }

    async function refusal(args = DRAIN): Promise<string> {
      const lists = await Promise.all([
        rig.api.list("v1", "Service"),
        rig.api.list("networking.k8s.io/v1", "Ingress"),
        rig.api.list("apps/v1", "StatefulSet"),
        rig.api.list("karpenter.sh/v1", "NodePool"),
      ]);
      const untouched = await standing(rig, lists.flat());
      const { code, output } = await cli(`${args} --timeout 30s`);
      assert.equal(code, 1, output);
      assert.match(output, /Nothing was deleted/);
      await untouched();
      return output;
    }

    test("the manual's aws commands list what the cluster holds, and an interface that the VPC CNI left", async () => {
      const { cloud } = cluster;
      const tag = "ResourceType=network-interface,Tags=[{Key=cluster.k8s.amazonaws.com/name,Value=demo}]";
      const create = `aws ec2 create-network-interface --subnet-id ${cloud.network.subnet} --tag-specifications '${tag}'`;
      const leaked = (await withAwsCli(`${create} --query NetworkInterface.NetworkInterfaceId --output text`)).trim();

      const [, commands] = /```sh\n([^`]*aws ec2[^`]*)```/.exec(fs.readFileSync(`${checkout}/docs/eks.md`, "utf8"));
      const listed = await withAwsCli(commands);
      const { balancers, targetGroups, disks, instances } = await cloud.holdings();
      for (const name of [leaked, ...balancers, ...targetGroups, ...disks, ...instances]) {
        assert.ok(listed.includes(name), `${name} is not in:\n${listed}`);
      }
      await withAwsCli(`aws ec2 delete-network-interface --network-interface-id ${leaked}`);
    });

    test("a balancer whose IngressClassParams turn deletion protection on is refused", async () => {
      const loadBalancerAttributes = [{ key: "deletion_protection.enabled", value: "true" }];
      const named = { name: "guarded" };
      const params = manifest("elbv2.k8s.aws/v1beta1", "IngressClassParams", named, {
        spec: { loadBalancerAttributes },
      });
      const parameters = { apiGroup: "elbv2.k8s.aws", kind: params.kind, ...named };
      const spec = { controller: "ingress.k8s.aws/alb", parameters };
      const [backend, bank] = albIngress("bank", { className: "guarded" });
      await rig.api.apply(params, manifest("networking.k8s.io/v1", "IngressClass", named, { spec }), backend, bank);
      await cluster.untilCloudHas({ balancers: 5 });

      assert.match(await refusal(), /shop\/bank[^]*protect/i);
      await rig.api.patch(params, {
        spec: { loadBalancerAttributes: [{ ...loadBalancerAttributes[0], value: "false" }] },
      });
    });

    test("a pod under two budgets keeps Karpenter's nodes from being deleted", async () => {
      // The chart has one budget for this pod. The second stays for the drain of the whole cluster, which deletes both.
      const selector = { matchLabels: { app: "ebs-csi-controller" } };
      const spec = { maxUnavailable: 1, selector };
      const second = manifest(
        "policy/v1",
        "PodDisruptionBudget",
        { name: "second", namespace: "kube-system" },
        { spec },
      );
      await rig.api.apply(second);
      const install = path.join(rig.dir, "karpenter.yaml");
      fs.writeFileSync(install, toYaml([...cluster.karpenter.crds, ...cluster.karpenter.manifests]));
      assert.match(await refusal(`delete --controller ${install} --dependents delete --yes`), /budget/i);
    });

    test("a drain is refused while the load balancer controller is scaled to 0", async () => {
      const controller = ref("apps/v1", "Deployment", "aws-load-balancer-controller", "kube-system");
      await rig.api.patch(controller, { spec: { replicas: 0 } });
      await until(async () => !(await rig.api.get(controller)).status.replicas);
      assert.match(await refusal(), /aws-load-balancer-controller, is scaled to zero/);
      await rig.api.patch(controller, { spec: { replicas: 1 } });
      await cluster.untilWebhookAnswers();
    });

    test("bindings and a Gateway's settings need no consent, and the drain leaves nothing in the cloud", async () => {
      const { cloud, untilCloudHas } = cluster;
      const group = `--name own --protocol HTTP --port 80 --vpc-id ${cloud.network.vpc} --query 'TargetGroups[0].TargetGroupArn'`;
      const targetGroupARN = (await withAwsCli(`aws elbv2 create-target-group ${group} --output text`)).trim();
      const spec = { targetGroupARN, targetType: "instance", serviceRef: { name: "web", port: 80 } };
      const own = manifest("elbv2.k8s.aws/v1beta1", "TargetGroupBinding", { name: "own", ...shop }, { spec });
      await rig.api.apply(own, gatewayWithSettings());
      await untilCloudHas({ balancers: 6, records: 5 });
      await until(async () => (await rig.api.get(own)).metadata.finalizers);

      // With RECORDING_FILE set, the recording is kept there. That is how the one in test/fixtures was made.
      const recording = process.env.RECORDING_FILE ?? path.join(rig.dir, "cluster.json");
      await succeeds(cli(`record ${recording}`));
      const plan = "plan --whole-cluster --volumes delete";
      const [recorded, live] = [await json(`${plan} --from ${recording}`), await json(plan)];
      assert.deepEqual([recorded.exitCode, recorded.stages], [0, live.stages]);

      const output = await succeeds(cli(DRAIN));
      assert.deepEqual(await cloud.holdings(), { targetGroups: ["own"] }, output);
      assert.deepEqual(await cloud.deleteNetwork(), []);
    });
  }),
);
