import { argoCd } from "./argo-cd";
import { awsLoadBalancer } from "./aws-load-balancer";
import { claimDeleters } from "./claim-deleters";
import { clusterAutoscaler } from "./cluster-autoscaler";
import { externalSecrets } from "./external-secrets";
import { flux } from "./flux";
import { istio } from "./istio";
import { karpenter } from "./karpenter";
import { keptBalancers } from "./kept-balancers";
import { longhorn } from "./longhorn";
import { PLATFORMS } from "./platforms";
import type { Profile } from "./profile";
import { rook } from "./rook";
import { statelessApis } from "./stateless-apis";
import { strimzi } from "./strimzi";

export const PROFILES: readonly Profile[] = [
  argoCd,
  awsLoadBalancer,
  claimDeleters,
  clusterAutoscaler,
  externalSecrets,
  flux,
  istio,
  karpenter,
  keptBalancers,
  longhorn,
  rook,
  statelessApis,
  strimzi,
  ...PLATFORMS.map((platform) => ({ platform })),
];
