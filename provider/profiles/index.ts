import { argoCd } from "./argo-cd";
import { awsLoadBalancer } from "./aws-load-balancer";
import { externalSecrets } from "./external-secrets";
import { flux } from "./flux";
import { istio } from "./istio";
import { karpenter } from "./karpenter";
import { longhorn } from "./longhorn";
import { PLATFORMS } from "./platforms";
import { postgresOperator } from "./postgres-operator";
import type { Profile } from "./profile";
import { redisOperator } from "./redis-operator";
import { rook } from "./rook";
import { statelessApis } from "./stateless-apis";
import { strimzi } from "./strimzi";

export const PROFILES: readonly Profile[] = [
  argoCd,
  awsLoadBalancer,
  externalSecrets,
  flux,
  istio,
  karpenter,
  longhorn,
  postgresOperator,
  redisOperator,
  rook,
  statelessApis,
  strimzi,
  ...PLATFORMS.map((platform) => ({ platform })),
];
