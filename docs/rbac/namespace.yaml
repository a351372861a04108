# Replace shop with the namespace's name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-namespace
rules:
  # To tell this cluster from any other.
  - { apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
  - { apiGroups: [""], resources: [namespaces], resourceNames: [shop], verbs: [get, create, patch, delete] }
---
# Bind this one in that namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: teardown-namespace-contents
rules:
  - { apiGroups: ["*"], resources: ["*"], verbs: [list, watch, delete] }
