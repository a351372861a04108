apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-csi-driver-guard
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  # To wait for the driver's users.
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, persistentvolumes, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, storageclasses, volumeattachments]
    verbs: [list, watch]
  - {
      apiGroups: [snapshot.storage.k8s.io],
      resources: [volumesnapshots, volumesnapshotcontents, volumesnapshotclasses],
      verbs: [list, watch],
    }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list, watch] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch] }
  # Only for `volumes: "delete"`.
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [delete] }
  - { apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshots], verbs: [delete] }
  - { apiGroups: [snapshot.storage.k8s.io], resources: [volumesnapshotcontents], verbs: [patch, delete] }
  # Only for `dependents: "delete"`.
  - { apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [delete] }
  - { apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [delete] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [delete] }
