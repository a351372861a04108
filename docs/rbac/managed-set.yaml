apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-managed-set
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
---
# Bind this one in the set's namespaces. Give the set's cluster-scoped kinds the same verbs in the role above.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-managed-set-contents
rules:
  # The inventory.
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, delete] }
  # Replace these with the kinds that the set declares.
  - { apiGroups: [""], resources: [secrets, services], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch, delete] }
  # Replace these with the kinds that those objects own.
  - { apiGroups: [apps], resources: [replicasets], verbs: [list, watch] }
  - { apiGroups: [""], resources: [pods], verbs: [list, watch] }
