import type { Profile } from "./profile";

const SOURCE = "https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a9a32bd0d220fc9dae5dffbf4f39a";

export const redisOperator: Profile = {
  deletesClaims: {
    names: ["Redis", "RedisCluster", "RedisReplication"].map((kind) => `${kind}.redis.redis.opstreelabs.in`),
    sources: [`${SOURCE}/internal/k8sutils/finalizer.go#L25-L63`],
  },
};
