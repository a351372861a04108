import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as teardown from "pulumi-kubernetes-teardown";

const controller = new k8s.helm.v4.Chart("controller", {
  chart: "./charts/aws-load-balancer-controller",
  namespace: "kube-system",
  values: { clusterName: new pulumi.Config().require("clusterName") },
});

new teardown.LoadBalancerGuard(
  "balancers",
  { ingressClasses: ["alb"], loadBalancerClasses: ["service.k8s.aws/nlb"], dependents: "delete" },
  { dependsOn: [controller] },
).coverStack();

// Nothing serves this Service, so Pulumi is told not to wait for endpoints.
const skipAwait = { "pulumi.com/skipAwait": "true" };

const web = new k8s.core.v1.Service("web", {
  metadata: { annotations: skipAwait },
  spec: {
    type: "LoadBalancer",
    loadBalancerClass: "service.k8s.aws/nlb",
    selector: { app: "web" },
    ports: [{ port: 80 }],
  },
});

new k8s.networking.v1.Ingress("web", {
  metadata: { annotations: skipAwait },
  spec: {
    ingressClassName: "alb",
    defaultBackend: { service: { name: web.metadata.name, port: { number: 80 } } },
  },
});
