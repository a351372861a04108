import type { Profile } from "./profile";

const SOURCE = "https://github.com/rook/rook/blob/d0c3b9ce6d64ff0c47074437aab7314b7adf7f2c/pkg/operator/ceph";

export const rook: Profile = {
  // Their finalizers wipe the disks, or delete the pool, the file system or the bucket. No volume need name them.
  // Those of a cluster, a block pool and a file system first wait until it has no volumes.
  data: {
    names: [
      "CephCluster.ceph.rook.io",
      "CephBlockPool.ceph.rook.io",
      "CephFilesystem.ceph.rook.io",
      "CephObjectStore.ceph.rook.io",
      "ObjectBucketClaim.objectbucket.io",
    ],
    sources: [
      `${SOURCE}/cluster/controller.go#L434`,
      `${SOURCE}/cluster/controller.go#L579`,
      `${SOURCE}/pool/controller.go#L463`,
      `${SOURCE}/pool/controller.go#L587`,
      `${SOURCE}/file/dependent.go#L106`,
      `${SOURCE}/file/filesystem.go#L128`,
      `${SOURCE}/object/objectstore.go#L220`,
      `${SOURCE}/object/bucket/rgw-handlers.go#L116`,
    ],
  },
};
