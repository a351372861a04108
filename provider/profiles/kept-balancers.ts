import type { Profile } from "./profile";

const BETA = "service.beta.kubernetes.io";

/** These annotations have a controller leave a Service's load balancer, in ways that the general rule does not read. */
export const keptBalancers: Profile = {
  keepsBalancerIfTrue: {
    names: [`${BETA}/exoscale-loadbalancer-external`],
    sources: [
      "https://github.com/exoscale/exoscale-cloud-controller-manager/blob/32c9584f57222ac689baca5d8ed746367b9c14f0/exoscale/loadbalancer.go#L58",
    ],
  },
  keepsBalancerIfSet: {
    names: ["alibaba-cloud", "alicloud"].map((cloud) => `${BETA}/${cloud}-loadbalancer-preserve-lb-on-delete`),
    sources: [
      "https://github.com/kubernetes/cloud-provider-alibaba-cloud/blob/eeb0ddc687ee5ee9d3726559d6a8ec056f694947/pkg/controller/service/clbv1/model_builder.go#L67",
    ],
  },
};
