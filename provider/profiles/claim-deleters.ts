import type { Profile } from "./profile";

/** Operators that delete claims which no owner reference ties to their object, and whose finalizer's name does not say so. */
export const claimDeleters: Profile = {
  deletesClaims: {
    names: [
      "postgresql.acid.zalan.do",
      ...["Redis", "RedisCluster", "RedisReplication"].map((kind) => `${kind}.redis.redis.opstreelabs.in`),
      "CassandraDatacenter.cassandra.datastax.com",
      "ClickHouseInstallation.clickhouse.altinity.com",
      "EventBus.argoproj.io",
      "Milvus.milvus.io",
    ],
    sources: [
      "https://github.com/zalando/postgres-operator/blob/a7aaad0a0b9517bb46077f2925eb80ae8ebe1a0c/pkg/cluster/resources.go#L267-L295",
      "https://github.com/OT-CONTAINER-KIT/redis-operator/blob/5dd04e17419a9a32bd0d220fc9dae5dffbf4f39a/internal/k8sutils/finalizer.go#L25-L63",
      "https://github.com/k8ssandra/cass-operator/blob/d56972905e8b67502578bdbd832a09e653fa8e16/pkg/reconciliation/reconcile_datacenter.go#L121",
      "https://github.com/Altinity/clickhouse-operator/blob/50e8d0490678185f290336acbdfbf9534d60367d/pkg/controller/chi/worker-deleter.go#L261",
      "https://github.com/argoproj/argo-events/blob/6478ece495f951dde9f183ae58fde134c52f41a5/pkg/reconciler/eventbus/controller.go#L83",
      "https://github.com/zilliztech/milvus-operator/blob/a6dcc6386adfa195780315ee0f2d2fcf5086fb23/pkg/controllers/milvus.go#L97",
    ],
  },
  bundlesReleases: {
    names: ["Milvus.milvus.io"],
    sources: [
      "https://github.com/zilliztech/milvus-operator/blob/a6dcc6386adfa195780315ee0f2d2fcf5086fb23/pkg/controllers/milvus.go#L97",
    ],
  },
};
