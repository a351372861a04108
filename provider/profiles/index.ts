import { argoCd } from "./argo-cd";
import { externalSecrets } from "./external-secrets";
import { flux } from "./flux";
import { istio } from "./istio";
import { karpenter } from "./karpenter";
import { longhorn } from "./longhorn";
import { postgresOperator } from "./postgres-operator";
import type { Profile } from "./profile";
import { redisOperator } from "./redis-operator";
import { rook } from "./rook";
import { strimzi } from "./strimzi";

export const PROFILES: readonly Profile[] = [
  argoCd,
  externalSecrets,
  flux,
  istio,
  karpenter,
  longhorn,
  postgresOperator,
  redisOperator,
  rook,
  strimzi,
];
